"""The reduction that keeps nothing, for base-rate and covariates-only models."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Reduction
from bayesdr.samples.target import Target


class NoGenes(Reduction):
    """No terms at all. Its name is "none"."""

    supervised = False

    def _directions(self, X: Array, target: Target) -> Array:
        return np.empty((X.shape[1], 0))
