import io

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from shaken_scenes import CENTRE, error, light, raw
from skimage import data
from typer.testing import CliRunner

import frenet
from frenet.cli.main import app
from frenet.datasets import list_pairs
from frenet.network import NetworkConfig
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import draw_shake
from frenet.synthesis.panoramas import read_panoramas
from frenet.synthesis.photos import Photos, pack_photos
from frenet.synthesis.tone import Tone
from frenet.training.synthetic import SyntheticData, SyntheticSamples

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    Image.fromarray(data.astronaut()[:200, 100:330]).save(folder / "A [1].JPG", quality=95)
    Image.fromarray(data.camera()[:150, 150:300]).save(folder / "grey.png")
    (folder / "._A [1].JPG").write_bytes(b"resource fork")
    return folder


def crookedness(points):
    """A path's length over its span: 1 for a straight stroke, and more if it hooks or doubles back."""
    return float(points.diff(dim=0).norm(dim=1).sum() / torch.cdist(points, points).max())


def drawn_crookedness():
    return [crookedness(draw_shake(np.random.default_rng(seed), 20).poses[:, :2]) for seed in range(200)]


@given(st.integers(0, 10**6), st.floats(1, 100))
def test_a_shake_is_as_long_as_asked(seed, length):
    assert float(draw_shake(np.random.default_rng(seed), length).extents(CENTRE)[0]) == pytest.approx(
        length, 1e-3
    )


def test_some_shakes_are_strokes_and_some_double_back():
    low, high = np.quantile(drawn_crookedness(), [0.2, 0.8])
    assert low < 1.1 < 1.6 < high


def test_drawn_shake_is_as_crooked_as_a_recorded_hand(shared):
    path = torch.tensor(np.loadtxt(shared / "data/motion/gyro.txt")[:, 1:3].cumsum(0))
    rng = np.random.default_rng(0)
    stretches = zip(rng.integers(len(path) - 120, size=200), rng.choice([10, 20, 50, 100], 200), strict=True)
    recorded = [crookedness(path[start : start + count]) for start, count in stretches]
    assert np.median(drawn_crookedness()) == pytest.approx(np.median(recorded), rel=0.25)


def test_simulated_compression_loses_as_much_as_a_real_jpeg():
    pixels = data.astronaut()
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=80)
    picture = torch.from_numpy(pixels).permute(2, 0, 1) / 255
    ours = Finish(Tone(), 0, 0, 0, quality=80, subsampled=True).compress(picture) - picture
    assert 255 * float(ours.std()) == pytest.approx(
        (np.array(Image.open(file)) - pixels.astype(float)).std(), 0.15
    )


@pytest.mark.parametrize("planes", [(4, 0), (3, 0), (4, 8), (12, 16)])
@settings(max_examples=3)
@given(start=st.integers(0, 100), count=st.integers(1, 40))
def test_a_sample_depends_only_on_its_seed_and_number(photos, planes, start, count):
    network = NetworkConfig(*planes, tile=32)
    samples = SyntheticSamples(SyntheticData(str(photos), lamps=0.5, subjects=0.5), network, CPU)
    inputs, targets = samples.batch(7, range(start, start + count))
    assert inputs.shape == (count, sum(planes), 32, 32)
    assert targets.shape == (count, planes[0], 32, 32)
    assert inputs.isfinite().all()
    assert not torch.equal(samples.batch(8, range(start, start + 1))[0][0], inputs[0])
    assert torch.equal(samples.batch(7, range(start + count - 1, start + count))[0][0], inputs[-1])


def test_a_pack_holds_the_same_photos(photos, tmp_path):
    pack_photos(photos, tmp_path / "pack.zip", quality=95)
    for packed, loose in zip(
        *(Photos(p, CPU).pictures for p in (tmp_path / "pack.zip", photos)), strict=True
    ):
        assert (packed.float() - loose).abs().mean() < 3


def test_a_pack_holds_lamps_at_their_brightness(photos, tmp_path):
    light = np.tile(np.geomspace(0.02, 1, 128, dtype=np.float32)[:, None], (64, 1, 3))
    light[20:24, 30:36] = 3000
    cv2.imwrite(str(tmp_path / "hall.hdr"), light)
    pack_photos(photos, tmp_path / "pack.zip", 90, tmp_path)
    (packed,), (loose,) = read_panoramas(tmp_path / "pack.zip"), read_panoramas(tmp_path)
    ratio = (packed / loose).log()
    assert (ratio - ratio.median()).abs().quantile(0.99) < 0.15
    assert float(packed.sum() / loose.sum()) == pytest.approx(float(ratio.median().exp()), rel=0.05)
    assert len(Photos(tmp_path / "pack.zip", CPU).pictures) == len(Photos(photos, CPU).pictures)


def synthesize(*arguments):
    return CliRunner().invoke(app, ["synthesize", *map(str, arguments)])


@pytest.mark.parametrize("kind", ["raw", "RGB"])
def test_the_command_writes_seeded_pairs_that_training_can_read(photos, tmp_path, kind):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert (
            synthesize(photos, tmp_path / name, "--kind", kind, "--count", 2, "--seed", seed).exit_code == 0
        )
    a, b, c = ([frenet.read(p).planes() for p in sorted((tmp_path / n / "blur").iterdir())] for n in "abc")
    assert len(list_pairs("paired", tmp_path / "a", "train", print)) == 4
    assert all(map(np.array_equal, a, b))
    assert not any(map(np.array_equal, a, c))


def test_a_raw_file_keeps_its_camera_and_a_bad_file_is_named(tmp_path):
    frenet.write(source := raw(light(), "GRBG"), tmp_path / "in" / "good.dng")
    (tmp_path / "in" / "bad.jpg").write_bytes(b"")
    result = synthesize(tmp_path / "in", tmp_path / "out", "--shortest", 10)
    blurred, sharp = (
        frenet.read(tmp_path / "out" / folder / "good-dng-0.dng") for folder in ("blur", "sharp")
    )
    assert result.exit_code == 1
    assert "bad.jpg" in result.stderr
    assert np.array_equal(sharp.mosaic, source.mosaic)
    assert (blurred.order, blurred.black) == (source.order, source.black)
    assert -35 < error(blurred, sharp) < -15
    assert "empty folder" in str(synthesize(tmp_path / "in", tmp_path / "out").exception)
