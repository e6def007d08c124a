import json
from itertools import combinations

import numpy as np
import pytest
import torch
from benchmark_trees import deblur_raw, flat, put, run, scene
from hypothesis import example, given, settings
from hypothesis import strategies as st
from networks_under_test import random_tiles, tiny_network
from PIL import Image

from frenet import FrenetError, weights
from frenet.datasets import list_pairs
from frenet.evaluation.methods import read_from
from frenet.plots.comparison import plot_comparison
from frenet.plots.cost import plot_cost
from frenet.plots.curves import plot_curves
from frenet.plots.spectra import view_stages


def test_curves_show_the_log_and_names_stay_text(tmp_path):
    folder = tmp_path / "_a$^$b"
    folder.mkdir()
    records = [{"step": step, "seconds": 60 * step, "loss": 1 / step, "rate": 0.1} for step in (1, 2, 4)]
    (folder / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records) + '{"step')
    loss, _ = plot_curves([folder], by_time=True).axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 1], [2, 0.5], [4, 0.25]]
    run("plot", "curves", folder, "-o", tmp_path / "curves.svg")
    assert "Learning rate" in (tmp_path / "curves.svg").read_text("utf-8")


def test_the_comparison_finds_the_error_and_maps_it_on_one_scale(tmp_path):
    damaged = scene(0)
    damaged[20:30, 30:40] = 0
    put(tmp_path / "input/a.png", damaged)
    put(tmp_path / "target/a.png", scene(0))
    pairs = list_pairs("paired", tmp_path, "test", print)
    figure = plot_comparison(pairs[0], {"exact": read_from(tmp_path / "target", pairs)}, 10)
    blurred, exact = (axes.images[0] for axes in figure.axes[3:5])
    np.testing.assert_allclose(blurred.get_array(), scene(0)[20:30, 30:40].mean(2), atol=0.003)
    assert not exact.get_array().any() and exact.get_clim() == blurred.get_clim()


def test_stages_show_afpms_own_gain_and_kernels():
    network = tiny_network()
    afpm = network.encoders[0][0].facm.afpm
    torch.nn.init.zeros_(afpm.mix.weight)
    torch.nn.init.constant_(afpm.mix.bias, 2)
    views = view_stages(network, random_tiles(network)[0])
    assert list(views) == ["Encoder 1", "Encoder 2", "Bottleneck", "Decoder 2", "Decoder 1"]
    assert [len(view.output) for view in views.values()] == [16, 8, 4, 8, 16]
    np.testing.assert_allclose(views["Encoder 1"].after, 2 * views["Encoder 1"].before, rtol=1e-5)
    np.testing.assert_array_equal(views["Encoder 1"].kernels[3], afpm.generate()[0][3, 3].detach())


def test_published_points_are_marked_apart_from_measured_ones(tmp_path):
    report = {"benchmark": "deblur-raw", "psnr": 41, "macs": 1e9, "window": 32, "parameters": 2e6, "pairs": 9}
    (tmp_path / "mine.json").write_text(json.dumps(report))
    figure = plot_cost([tmp_path / "mine.json"])
    places = {text.get_text().split("\n")[0]: text.xy for text in figure.axes[0].texts}
    assert (places["FrENet"], places["mine (9 pairs), 2 M"]) == ((2.22, 44.73), (4, 41))
    assert [text.get_text().split()[0] for text in figure.legends[0].texts] == ["Published", "Measured"]
    (tmp_path / "mine.json").write_text(json.dumps(report | {"benchmark": "gopro"}))
    with pytest.raises(FrenetError, match="scores are on gopro"):
        plot_cost([tmp_path / "mine.json"])


def test_the_commands_draw_from_a_model(tmp_path):
    model, output = tmp_path / "model.safetensors", tmp_path / "figure.png"
    weights.save(tiny_network(encoder_blocks=(1,), decoder_blocks=(0,)), model)
    photo = deblur_raw(tmp_path) / "M03-1318/blur_raw/0.dng"
    for arguments in (("spectra", photo), ("compare", "deblur-raw", tmp_path, "--pair", "m03-1318/1")):
        run("plot", *arguments, "--model", model, "-o", output)
        with Image.open(output) as figure:
            assert np.array(figure.convert("L")).std() > 20


def test_a_figure_never_replaces_a_photo(tmp_path):
    with pytest.raises(FrenetError, match="is not one of these figures"):
        run("plot", "cost", "-o", flat(tmp_path) / "input/0.png")


@settings(max_examples=3)
@given(st.lists(st.tuples(st.floats(44.3, 44.8), st.floats(2.1, 2.3)), max_size=7))
@example([(44.73, 2.22)] * 7)
def test_no_label_covers_another_even_with_ablations_on_one_spot(tmp_path_factory, places):
    paths = [
        tmp_path_factory.mktemp("reports") / f"ablation-no-branch-{index}.json"
        for index in range(len(places))
    ]
    for path, (psnr, macs) in zip(paths, places, strict=True):
        sizes = {"macs": 1e9 * macs, "window": 64, "parameters": 2e7, "pairs": 1500}
        path.write_text(json.dumps({"benchmark": "deblur-raw", "psnr": psnr} | sizes))
    (axes,) = plot_cost(paths).axes
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 8 + len(places) and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(box.contains(*axes.transData.transform(text.xy)) for box in boxes for text in axes.texts)
