import torch
from hypothesis import given
from hypothesis import strategies as st

from frenet.encoding import Encoding
from frenet.solve.agenda import Agenda
from frenet.solve.blocks import blocks_of, part_of

WINDOW, REACH = (6, 10, 420, 570), 20


def agenda_after(before, after, encoding):
    agenda = Agenda(WINDOW, encoding, REACH)
    for block in blocks_of(WINDOW, 300):
        agenda.note(block, *(part_of(planes, block, WINDOW, encoding.cell) for planes in (before, after)))
    agenda.advance()
    return agenda


@given(st.integers(0, 200), st.integers(0, 275), st.sampled_from(["bayer", "srgb"]))
def test_a_changed_lamp_gets_another_pass_and_far_parts_do_not(y, x, kind):
    encoding = Encoding(kind)
    cell = encoding.cell
    before = torch.full((3, 420 // cell, 570 // cell), 0.2)
    after, (y, x) = before.clone(), (2 * y // cell, 2 * x // cell)
    after[:, y : y + 8 // cell, x : x + 8 // cell] = 3
    agenda = agenda_after(before, after, encoding)

    weights, near = agenda.weights(WINDOW), REACH // cell
    assert weights[max(y - near, 0) : y + near, max(x - near, 0) : x + near].min() > 0.999
    assert weights.mean() < 0.15 and weights.diff().abs().max() < 0.07
    computed = torch.zeros_like(weights)
    for part in filter(None, map(agenda.within, blocks_of(WINDOW, 200))):
        assert min(part[2:]) >= 128 and not any(value % 2 for value in part)
        torch.testing.assert_close(
            agenda.weights(part), part_of(weights, part, WINDOW, cell), atol=1e-4, rtol=0
        )
        part_of(computed, part, WINDOW, cell).fill_(1)
    assert (weights * (1 - computed)).max() < 1e-4


def test_no_pass_is_spent_without_lights_or_inside_a_blown_sky():
    for before, after in ((0.2, 0.6), (1.0, 2.0)):
        planes = [torch.full((3, 420, 570), value) for value in (before, after)]
        assert agenda_after(*planes, Encoding("srgb")).within(WINDOW) is None


def test_a_pass_everywhere_is_followed_by_none_without_lights():
    agenda = Agenda(WINDOW, Encoding("srgb"), REACH)
    agenda.advance(everywhere=True)
    assert agenda.within(WINDOW) == WINDOW and agenda.weights(WINDOW).min() == 1
    agenda.advance()
    assert agenda.within(WINDOW) is None


@given(st.floats(0.8, 1.1))
def test_a_bright_surface_or_an_overshoot_is_no_light(peak):
    before, after = (torch.full((3, 420, 570), value) for value in (0.7, peak))
    assert agenda_after(before, after, Encoding("srgb")).within(WINDOW) is None
