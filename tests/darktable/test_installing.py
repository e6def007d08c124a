import pytest
from memory_card import command, contents


@pytest.mark.parametrize("luarc", [b"", b'require "mine"\r\n', b"-- caf\xe9, with no line's end"])
def test_installing_twice_adds_one_line_and_uninstalling_leaves_the_user_s_own(settings, monkeypatch, luarc):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(settings.parent))
    (settings / "luarc").write_bytes(luarc)
    assert [command("darktable", "install").code for _ in range(2)] == [0, 0]
    *own, added = (settings / "luarc").read_bytes().splitlines()
    assert (own, b"frenet.lua" in added) == (luarc.splitlines(), True)
    assert [command("darktable", "uninstall").code for _ in range(2)] == [0, 0]
    left = contents(settings)
    assert (list(left), left["luarc"].splitlines()) == (["darktablerc", "luarc"], own)


def test_a_folder_that_is_not_darktable_s_is_refused(tmp_path):
    ran = command("darktable", "install", "--configdir", tmp_path)
    assert (ran.code, "start it once" in ran.err, contents(tmp_path)) == (1, True, {})


@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_a_script_of_the_user_s_own_by_that_name_is_kept(settings, verb):
    (settings / "frenet.lua").write_text("-- mine")
    before = contents(settings)
    assert (command("darktable", verb, "--configdir", settings).code, contents(settings)) == (1, before)
