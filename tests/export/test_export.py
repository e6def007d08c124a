import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from benchmark_trees import run
from doc_examples import blocks
from networks_under_test import GUIDED, random_tiles, tiny_network
from shaken_scenes import error, known, light, line, picture, raw

import frenet
from frenet import FrenetError, weights
from frenet.export import export_onnx
from frenet.solve.planes import NETWORK_PLANES
from frenet.synthesis.exposure import expose
from frenet.training.checkpoint import CHECKPOINT, load_checkpoint

FIXTURE = Path(__file__).parents[1] / "training/fixtures/format-1.safetensors"


@pytest.mark.parametrize(("options", "tolerance"), [((), 0), (("--half",), 1e-3)])
def test_a_run_becomes_release_weights(tmp_path, options, tolerance):
    shutil.copy(FIXTURE, tmp_path / CHECKPOINT)
    run("export", tmp_path, tmp_path / "out/model.safetensors", *options)
    ours, expected = weights.load(tmp_path / "out/model.safetensors"), load_checkpoint(FIXTURE).result()
    torch.testing.assert_close(ours.state_dict(), expected.state_dict(), rtol=0, atol=tolerance)
    assert ours.intro.weight.equal(ours.intro.weight.half().float()) == bool(options)
    assert weights.read_notes(tmp_path / "out/model.safetensors")["samples"] == "4"


def test_an_authors_checkpoint_becomes_release_weights(tmp_path, shared):
    run("export", shared / "reference/raw.pth", tmp_path / "model.safetensors")
    reference = np.load(shared / "reference/raw.npz")
    output = weights.load(tmp_path / "model.safetensors")(torch.from_numpy(reference["input"]))
    np.testing.assert_allclose(output.detach(), reference["output"], atol=2e-5)


def test_onnx_takes_any_batch_and_matches_pytorch(tmp_path):
    network = tiny_network(**GUIDED, encoder_blocks=(1,), bottleneck_blocks=0, decoder_blocks=(0,))
    weights.save(network, tmp_path / "model.safetensors")
    run("export", tmp_path / "model.safetensors", tmp_path / "model.onnx")
    tiles = random_tiles(network, 5)
    (output,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        ["restored"], {"tiles": tiles.numpy()}
    )
    np.testing.assert_allclose(output, network(tiles).detach(), atol=1e-4)
    assert b"unet.py" not in (tmp_path / "model.onnx").read_bytes()


def test_a_graph_that_disagrees_is_not_kept(tmp_path):
    class TwoFaced(torch.nn.Module):
        def forward(self, tiles):
            return tiles * (2 if torch.compiler.is_exporting() else 3)

    with pytest.raises(FrenetError, match="differs from PyTorch"):
        export_onnx(TwoFaced(), (1, 4, 4), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_by_accident(tmp_path):
    shutil.copy(FIXTURE, tmp_path / CHECKPOINT)
    model = tmp_path / "model.safetensors"
    run("export", FIXTURE, model)
    with pytest.raises(FrenetError, match="--overwrite"):
        run("export", FIXTURE, model)
    for source, output in ((model, model), (tmp_path, tmp_path / CHECKPOINT)):
        with pytest.raises(FrenetError, match="choose another name"):
            run("export", source, output, "--half", "--overwrite")
    assert run("export", FIXTURE, model, "--overwrite").exit_code == 0


@pytest.mark.parametrize(("kind", "record"), [("raw", raw), ("rgb", picture)])
def test_the_documented_example_deblurs_with_a_guided_graph(tmp_path, monkeypatch, kind, record):
    """With the shipped model's planes, but no blocks, which take long to convert."""
    monkeypatch.chdir(tmp_path)
    channels, guides = NETWORK_PLANES[kind]
    stages = {"encoder_blocks": (0,), "bottleneck_blocks": 0, "decoder_blocks": (0,)}
    network = tiny_network(**GUIDED | {"guide_channels": guides}, channels=channels, **stages)
    for parameter in network.ending.parameters():
        parameter.data *= 0.01
    export_onnx(network, (channels + guides, 16, 16), Path("raw.onnx"))
    suffix, scene, shake = ".dng" if kind == "raw" else ".png", light()[:, 50:201, 150:317], line(9, 30)
    frenet.write(blurred := record(expose(scene, shake)), f"shaky{suffix}")
    monkeypatch.setattr("frenet.deblurrer.planes.measure_blur", lambda frame, **_: known(shake, frame))
    exec(blocks("weights.md", "python")[1].replace(".dng", suffix), {})
    assert error(frenet.read(f"sharp{suffix}"), record(scene)) < error(blurred, record(scene)) - 3
