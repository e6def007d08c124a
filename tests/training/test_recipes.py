from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frenet import FrenetError, NetworkConfig
from frenet.training.recipe import Optimiser, Schedule
from frenet.training.recipe_files import SHIPPED, load_recipe, parse_recipe, shipped_recipes
from frenet.training.tables import flatten

FIXTURE = Path(__file__).parent / "fixtures/format-1.toml"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("recipes") / "mine.toml"


def test_the_papers_settings():
    raw, plus, gopro = map(load_recipe, ("frenet-raw", "frenet-plus-raw", "frenet-plus-gopro"))
    assert (raw.network, raw.batch, raw.data.augment) == (NetworkConfig.preset("frenet"), 16, False)
    assert raw.optimiser == Optimiser("adam", 1e-3, (0.9, 0.999))
    assert raw.schedule == Schedule("cosine", epochs=1000, final_rate=1e-6)
    assert (plus.network, plus.batch, plus.optimiser.rate) == (NetworkConfig.preset("frenet-plus"), 8, 5e-4)
    assert (gopro.network, gopro.batch, gopro.data.augment) == (
        NetworkConfig.preset("frenet-plus-rgb"),
        64,
        True,
    )
    assert gopro.optimiser == Optimiser("adamw", 1e-3, (0.9, 0.9), weight_decay=1e-3, clip=0.01)
    assert gopro.schedule == Schedule("cosine", steps=400_000, final_rate=1e-7)
    for name in ("realblur-j", "realblur-r"):
        expected = replace(raw, network=gopro.network, data=replace(raw.data, dataset=name))
        assert load_recipe(f"frenet-plus-{name}") == expected


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("no-frequency-skip", {"frequency_skip": False}),
        ("average-pooling", {"average_pooling": True}),
        ("grid-2", {"grid": 2}),
        ("grid-4", {"grid": 4}),
        ("patch-4", {"patch": 4}),
        ("no-local-branch", {"local_branch": False}),
        ("no-global-branch", {"global_branch": False}),
    ],
)
def test_an_ablation_changes_one_thing(name, change):
    base = load_recipe("frenet-raw")
    assert load_recipe(f"ablation-{name}") == replace(base, network=replace(base.network, **change))


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_survive_being_stored(name):
    recipe = load_recipe(name)
    assert parse_recipe(recipe.as_table()) == recipe == load_recipe(SHIPPED / f"{name}.toml")


def test_bases_are_found_beside_their_recipe_and_settings_come_last(tmp_path):
    (tmp_path / "a.toml").write_text('format = 1\nbase = "frenet-raw"\nseed = 3\n[schedule]\nminutes = 20')
    (tmp_path / "b.toml").write_text('format = 1\nbase = "a.toml"\nbatch = 2')
    recipe = load_recipe(tmp_path / "b.toml", ["batch = 6", "loss.name=Log"], data=Path("here"))
    assert (recipe.seed, recipe.batch, recipe.loss.name, recipe.data.root) == (3, 6, "log", "here")
    assert recipe.schedule == Schedule(minutes=20, final_rate=1e-6)


def test_a_setting_for_a_path_may_look_like_a_number():
    assert load_recipe("frenet-raw", ["data.cache=2024"]).data.cache == "2024"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[optimizer]\nrate = 1", "unknown key 'optimizer': did you mean 'optimiser'"),
        ("[network]\nwidht = 8", "unknown key 'network.widht': did you mean 'network.width'"),
        ("[network]\npreste = 'frenet'", "did you mean 'network.preset'"),
        ("[schedule]\nbatch = 8", "unknown key 'schedule.batch'"),
        ("batch = 1.5", "batch must be a whole number"),
        ("batch = 0", "batch must be at least 1"),
        ("[loss]\nname = 'papr'", "loss.name cannot be 'papr': did you mean 'paper'"),
        ("[optimiser]\nbetas = [0.9]", "optimiser.betas must have 2 values"),
        ("[schedule]\nsteps = 5\nminutes = 5", "exactly one of"),
        ("[module]\n", "module.path is missing"),
        ("batch = ", "Invalid value"),
    ],
)
def test_a_fault_is_named(file, text, message):
    file.write_text(f'format = 1\nbase = "frenet-raw"\n{text}')
    with pytest.raises(FrenetError, match=rf"mine\.toml: .*{message}"):
        load_recipe(file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "format = 1"),
        (b"format = 2\nnovelty = true", "newer than this release"),
        (b"format = 1\nbase = 'mine.toml'", "its own base"),
        (b"format = 1\nbase = 'frenet-rwa'", "did you mean 'frenet-raw'"),
        ("format = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(file, content, message):
    file.write_bytes(content)
    with pytest.raises(FrenetError, match=message):
        load_recipe(file)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_format_1_recipe_opens_however_it_was_saved(file, end):
    file.write_bytes(b"\xef\xbb\xbf" + end.join(FIXTURE.read_bytes().splitlines()))
    recipe = load_recipe(file)
    assert recipe == load_recipe(FIXTURE)
    assert (recipe.network.width, recipe.optimiser.name, recipe.ema, recipe.schedule.steps) == (
        2,
        "muon",
        0.9,
        4,
    )


@settings(max_examples=100)
@given(st.integers(0, len(FIXTURE.read_bytes())), st.binary(max_size=8))
def test_a_cut_off_or_damaged_recipe_is_read_or_gets_one_line(file, length, tail):
    file.write_bytes(FIXTURE.read_bytes()[:length] + tail)
    try:
        assert load_recipe(file).batch >= 1
    except FrenetError as error:
        assert "mine.toml" in str(error) and "\n" not in str(error)


KEYS = [key for key, _ in flatten(load_recipe(FIXTURE).as_table())]


@settings(max_examples=300)
@given(
    st.sampled_from(
        [*KEYS, "network", "schedule", "data", "synthetic", "module", "module.arguments", "batch.x"]
    ),
    st.sampled_from(
        ["-1", "0", "2", "0.5", "nan", "true", "x", "[]", "[[1], 2]", "{}", "2020-01-01", "1" * 400]
    ),
)
def test_any_value_for_any_key_gives_a_sound_recipe_or_a_refusal(key, value):
    with suppress(FrenetError):
        recipe = load_recipe(FIXTURE, [f"{key}={value}"], data=Path("here"))
        assert parse_recipe(recipe.as_table()) == recipe
