"""A network may return its result at several scales, all of which the loss sees."""

from torch import Tensor

from frenet.errors import FrenetError


def scales_of(output: object, tiles: Tensor) -> list[Tensor]:
    """A network's output for `tiles`, with the scale of their size first."""
    scales = list(output) if isinstance(output, list | tuple) else [output]
    tensors = [scale for scale in scales if isinstance(scale, Tensor) and scale.ndim == 4]
    full = [scale for scale in tensors if scale.shape[2:] == tiles.shape[2:]]
    if len(tensors) < len(scales) or len(full) != 1:
        found = ", ".join(str(tuple(s.shape)) if isinstance(s, Tensor) else type(s).__name__ for s in scales)
        raise FrenetError(
            "the network must return a batch of tiles, or a list of scales of which just one is "
            f"{tiles.shape[2]}×{tiles.shape[3]}, but it returned {found or 'nothing'}"
        )
    return full + [scale for scale in tensors if scale is not full[0]]
