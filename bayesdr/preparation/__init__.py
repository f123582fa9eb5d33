"""From the user's X to the numbers that a reduction takes.

`as_matrix` converts X, `read_scale` decides what its numbers are, and `Preparation.learn` learns
each block's steps from the training samples.
"""

from bayesdr.preparation.inputs import DataWarning, Matrix, as_matrix
from bayesdr.preparation.preparation import Preparation
from bayesdr.preparation.prepared import Prepared
from bayesdr.preparation.scales import SCALES, Scale, ScaleReading, chosen_scale, read_scale

__all__ = [
    "SCALES",
    "DataWarning",
    "Matrix",
    "Preparation",
    "Prepared",
    "Scale",
    "ScaleReading",
    "as_matrix",
    "chosen_scale",
    "read_scale",
]
