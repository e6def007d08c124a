"""The calls that take and give planes."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import known, line, picture, raw

import frenet

RECORDS = {"bayer": lambda scene: raw(scene, "GBRG"), "rgb": picture, "grey": lambda s: picture(s[:1])}


@settings(max_examples=9)
@given(st.sampled_from(list(RECORDS)), st.integers(40, 45), st.integers(40, 45))
def test_a_flat_frame_of_any_size_comes_back_from_the_network_s_planes(kind, height, width):
    frame = RECORDS[kind](torch.full((3, height, width), 0.3))
    planes = frenet.network_input(frame, known(line(5, 0), frame))
    assert len(planes) == (12 if kind == "bayer" else 28)
    result = frenet.network_result(frame, planes[: 4 if kind == "bayer" else 12])
    assert result.size == frame.size
    np.testing.assert_allclose(result.planes().mean((1, 2)), frame.planes().mean((1, 2)), atol=0.005)
    with pytest.raises(frenet.FrenetError, match="has the shape"):
        frenet.network_result(frame, planes)
