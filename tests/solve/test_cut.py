import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from frenet.solve.regions import cut

starts, lengths = st.integers(-30, 30), st.integers(1, 30)


@given(lengths, lengths, starts, starts, lengths, lengths, st.sampled_from([1, 2]))
def test_any_window_is_that_of_the_endlessly_mirrored_planes(rows, columns, top, left, height, width, cell):
    planes = np.arange(2 * rows * columns).reshape(2, rows, columns)
    place = np.s_[..., 60 + top : 60 + top + height, 60 + left : 60 + left + width]
    part, outside = cut(
        torch.from_numpy(planes), (top * cell, left * cell, height * cell, width * cell), cell
    )
    assert np.array_equal(part, np.pad(planes, ((0, 0), (60, 60), (60, 60)), "symmetric")[place])
    beyond = np.pad(np.zeros((rows, columns), bool), 60, constant_values=True)[place]
    assert np.array_equal(outside, beyond.repeat(cell, 0).repeat(cell, 1))
