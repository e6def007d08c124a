"""The one place where frames meet tensors."""

from frenet.deblurrer.deblurrer import Deblurrer, model_for
from frenet.deblurrer.measuring import measure_blur
from frenet.deblurrer.planes import even_planes, network_input, network_result

__all__ = ["Deblurrer", "even_planes", "measure_blur", "model_for", "network_input", "network_result"]
