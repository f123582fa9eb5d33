"""Reductions by name."""

from typing import Any

from sklearn.base import clone

from bayesdr._util.spelling import hint
from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.discriminant import LDA, OLS, SIR
from bayesdr.reduction.classical.pls import PLS
from bayesdr.reduction.classical.scores import Adaptive, Naive, Ridge
from bayesdr.reduction.classical.scout import Scout
from bayesdr.reduction.classical.svd import SVD
from bayesdr.reduction.empty import NoGenes
from bayesdr.reduction.stack import Stack

NAMES: dict[str, type[Reduction]] = {
    "auto": Stack,
    "stack": Stack,
    "svd": SVD,
    "pcr": SVD,
    "lda": LDA,
    "sir": SIR,
    "ols": OLS,
    "pls": PLS,
    "naive": Naive,
    "dlda": Naive,
    "ridge": Ridge,
    "adaptive": Adaptive,
    "scout": Scout,
    "none": NoGenes,
}


def as_reduction(reduction: str | Reduction, **params: Any) -> Reduction:
    """A new, unfitted reduction from a name in any letter case, or from an instance.

    Returns
    -------
    Reduction
        With `params` set.

    Examples
    --------
    >>> as_reduction("sir", n_components=10)
    """
    if isinstance(reduction, Reduction):
        fresh = clone(reduction)
    elif not isinstance(reduction, str):
        raise ValueError(
            "The reduction must be a name, such as 'sir', or an instance from bayesdr.reduction, "
            f"such as SIR(); got {reduction!r}."
        )
    elif reduction.lower() in NAMES:
        fresh = NAMES[reduction.lower()]()
    else:
        raise ValueError(f"Unknown reduction {reduction!r}. {hint(reduction, NAMES)}")
    known = fresh.get_params()
    for name in params:
        if name not in known:
            raise ValueError(
                f"{type(fresh).__name__} has no parameter {name!r}. {hint(name, known)}"
            )
    return fresh.set_params(**params)
