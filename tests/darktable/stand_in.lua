-- As much of darktable as the script uses. Each call that a user would notice is printed as a line.

local tasks, buttons, events = {}, {}, {}
local dt = { configuration = { config_dir = arg[1], cache_dir = arg[2], running_os = arg[3] } }
package.loaded.darktable = dt

function start(task, ...) table.insert(tasks, table.pack(coroutine.create(task), ...)) end
function press(label, images) start(buttons[label], "", images) end
function quit() dt.control.ending = true; events.exit() end

function finish()
  while #tasks > 0 do
    local task = table.remove(tasks, 1)
    assert(coroutine.resume(table.unpack(task)))
    if coroutine.status(task[1]) ~= "dead" then table.insert(tasks, { task[1] }) end
  end
end

function image(folder, name)
  local self = { path = folder, filename = name, sidecar = folder .. "/" .. name .. ".xmp" }
  function self:get_group_members() return { self, image(folder, "twin.jpg") } end
  function self:group_with(other) print("group", self.filename, other.filename) end
  return self
end

dt.control = { dispatch = start, sleep = function() coroutine.yield() end }
function dt.control.execute(line) return select(3, os.execute(line)) end
function dt.print(text) print("print", (text:gsub("\n", "\t"))) end
function dt.print_log() end
function dt.register_event(_, name, callback) events[name] = callback end
dt.preferences = { read = function() return "on import" end }
dt.database = { import = function(path) return image(assert(path:match("(.*)/(.*)"))) end }
dt.gui = { libs = { image = { register_action = function(_, label, action) buttons[label] = action end } } }

function dt.gui.create_job(_, _, on_cancel)
  cancel = on_cancel
  return setmetatable({}, { __newindex = function(_, key, value) print(key, value) end })
end

dofile(arg[1] .. "/luarc")
return dt
