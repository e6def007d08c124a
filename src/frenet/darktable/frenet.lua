-- frenet's buttons in darktable. `frenet darktable install` writes this file anew.
--
-- No photo's name reaches a shell. The names go to frenet in one file, the request, and its progress and
-- results come back in another, the events. frenet.darktable.working describes both.

local dt = require "darktable"

local PYTHON = "@PYTHON@"
local POLL_MS = 250
local NO_SUCH_FILE = 2
local EVENT = "^" .. ("([^\0]*)\0"):rep(4) .. "()"

local queue = {} -- of runs, the first of which is in progress
local borrowed = {} -- the paths of sidecars that exist only for those

local function quoted(word)
  if dt.configuration.running_os == "windows" then
    -- No name there holds a quote. cmd expands %NAME% even between quotes, unless a caret breaks it up.
    return '"' .. word:gsub("%%", '"^%%"') .. '"'
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function command(run)
  -- With -P, no module is taken from the folder that darktable happens to be in.
  local line = ("%s -P -m frenet darktable work %s %s%s 2> %s"):format(
    quoted(PYTHON), quoted(run.request), quoted(run.events), run.force and " --force" or "", quoted(run.log)
  )
  -- cmd takes off a line's first and last quote.
  return dt.configuration.running_os == "windows" and '"' .. line .. '"' or line
end

local function read(path, offset)
  local file <close> = io.open(path, "rb")
  return file and file:seek("set", offset or 0) and file:read("a")
end

-- A history reaches the result through its sidecar. Where darktable is set never to write those, it is asked
-- for the missing ones, which last until the work is done.
local function borrow_sidecars(images)
  local setting = dt.preferences.read("darktable", "write_sidecar_files", "string")
  if setting == "on import" or setting == "after edit" then return end
  local lacking = {}
  for _, image in ipairs(images) do
    local file <close>, _, errno = io.open(image.sidecar)
    if errno == NO_SUCH_FILE then
      table.insert(lacking, image)
      table.insert(borrowed, image.sidecar)
    end
  end
  if #lacking == 0 then return end
  local selection = dt.gui.selection(lacking)
  dt.gui.action("lib/copy_history/write sidecar files", 0, "", "", 1)
  dt.gui.selection(selection)
end

local function write_request(run, images)
  local file <close> = assert(io.open(run.request, "wb"))
  local listed = {}
  for _, image in ipairs(images) do
    local path = image.path .. "/" .. image.filename
    if not listed[path] then -- duplicates share a file
      listed[path] = true
      table.insert(run.originals, image)
      assert(file:write(path, "\0"))
    end
  end
end

local function import(path, original)
  local result = dt.database.import(path)
  -- Its duplicates come in its group, but so may a twin of another format.
  for _, member in ipairs(result:get_group_members()) do
    if member.filename == result.filename then member:group_with(original) end
  end
end

local function count(run, kind, number, result, message)
  local original = run.originals[tonumber(number)]
  if result ~= "" then
    local imported, reason = pcall(import, result, original)
    if not imported then kind, message = "failed", ("%s was not imported: %s"):format(result, reason) end
  end
  local remark = original.filename .. ": " .. message
  dt.print_log("frenet: " .. remark)
  run.counts[kind] = (run.counts[kind] or 0) + 1
  if kind == "failed" then run.failure = run.failure or remark end
  run.remark = remark
end

local function take_events(run)
  local text, at = read(run.events, run.taken) or "", 1
  while true do
    local kind, number, result, message, after = text:match(EVENT, at)
    if not kind then break end -- the rest is still being written
    if kind == "progress" then
      run.job.percent = tonumber(number) / 100
    else
      count(run, kind, number, result, message)
    end
    at = after
  end
  run.taken = run.taken + at - 1
end

local function summary(run)
  if run.status ~= 0 then
    local last_line = (read(run.log) or ""):match("([^\r\n]+)%s*$") or "it did not start"
    return last_line:gsub("^frenet: ", "") .. "\nIf frenet has moved, run: frenet darktable install"
  end
  local parts = {}
  for _, kind in ipairs { "sharpened", "already sharp", "left alone", "skipped", "failed" } do
    if run.counts[kind] then table.insert(parts, run.counts[kind] .. " " .. kind) end
  end
  if run.cancelled then table.insert(parts, "cancelled") end
  local remark = run.failure or #run.originals == 1 and run.remark
  return table.concat(parts, ", ") .. (remark and "\n" .. remark or "")
end

local function follow(run, images)
  write_request(run, images)
  local title = ("frenet: deblurring %d photo%s"):format(#run.originals, #run.originals == 1 and "" or "s")
  run.job = dt.gui.create_job(title, true, function()
    run.cancelled = true
    os.remove(run.request)
  end)
  dt.control.dispatch(function() run.status = dt.control.execute(command(run)) end)
  repeat
    dt.control.sleep(POLL_MS)
    if dt.control.ending then return "cancelled" end
    local ended = run.status ~= nil
    take_events(run)
  until ended
  return summary(run)
end

local function remove(paths)
  while #paths > 0 do os.remove(table.remove(paths)) end
end

local function deblur(images, force)
  if #images == 0 then return dt.print("frenet: select the photos first") end
  borrow_sidecars(images)
  local stem = ("%s/frenet-%d-%d"):format(dt.configuration.cache_dir, os.time(), math.random(1 << 30))
  local run = { request = stem .. ".request", events = stem .. ".events", log = stem .. ".log" }
  run.scratch = { run.request, run.events, run.log }
  run.force, run.originals, run.counts, run.taken = force, {}, {}, 0
  table.insert(queue, run)
  if #queue > 1 then dt.print("frenet: these photos wait their turn") end
  while queue[1] ~= run and not dt.control.ending do dt.control.sleep(POLL_MS) end
  if dt.control.ending then return end

  local _, words = pcall(follow, run, images) -- an error's message is shown as a summary is
  table.remove(queue, 1)
  remove(run.scratch)
  if #queue == 0 then remove(borrowed) end
  if dt.control.ending then return end
  if run.job then run.job.valid = false end
  dt.print("frenet: " .. words)
end

dt.gui.libs.image.register_action(
  "frenet_deblur", "deblur", function(_, images) deblur(images, false) end,
  "remove camera shake with frenet, and import each result beside its original"
)
dt.gui.libs.image.register_action(
  "frenet_deblur_anyway", "deblur anyway", function(_, images) deblur(images, true) end,
  "also correct photos that frenet judges sharp, doubtful or out of focus"
)
dt.register_event("frenet", "exit", function()
  if queue[1] then remove(queue[1].scratch) end -- without its request, frenet stops
  remove(borrowed)
end)

return deblur
