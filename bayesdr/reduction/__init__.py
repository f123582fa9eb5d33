"""Reductions from many genes to a few terms. Each is a scikit-learn transformer."""

from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.discriminant import LDA, OLS, SIR, Canonical
from bayesdr.reduction.classical.efficiency import (
    efficiency_bound,
    naive_efficiency,
    whitening_gain,
)
from bayesdr.reduction.classical.pls import PLS
from bayesdr.reduction.classical.scores import Adaptive, LinearScore, Naive, Ridge
from bayesdr.reduction.classical.scout import Scout
from bayesdr.reduction.classical.svd import SVD
from bayesdr.reduction.crossfit import CrossFit
from bayesdr.reduction.empty import NoGenes
from bayesdr.reduction.names import NAMES, as_reduction
from bayesdr.reduction.screened import Screened
from bayesdr.reduction.stack import Stack

#: Every built-in class of reduction, by its name.
REDUCTIONS: dict[str, type[Reduction]] = {
    kind.__name__: kind for kind in (*NAMES.values(), LinearScore, Screened)
}

__all__ = [
    "LDA",
    "OLS",
    "PLS",
    "REDUCTIONS",
    "SIR",
    "SVD",
    "Adaptive",
    "Canonical",
    "CrossFit",
    "LinearScore",
    "Naive",
    "NoGenes",
    "Reduction",
    "Ridge",
    "Scout",
    "Screened",
    "Stack",
    "as_reduction",
    "efficiency_bound",
    "naive_efficiency",
    "whitening_gain",
]
