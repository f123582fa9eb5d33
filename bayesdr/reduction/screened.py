"""Screening of genes before any reduction, redone in every fold."""

from typing import Self

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.spectral import checked_count
from bayesdr.reduction.names import as_reduction
from bayesdr.reduction.screening import explained_shares, higher_criticism_threshold, share_pvalues
from bayesdr.samples.target import Target


class Screened(Reduction):
    """Another reduction, on the genes with the largest between/within ratio.

    Parameters
    ----------
    reduction : a name or an instance.
    keep : how many genes, at most; or "hc" for those that pass the higher-criticism threshold.

    Attributes
    ----------
    kept_ : the columns of X that were kept, in their order in X.
    reduction_ : the reduction fitted to them.

    Examples
    --------
    >>> Screened("dlda", keep=40).fit(X, y).kept_

    References
    ----------
    Donoho and Jin (2008). Higher criticism thresholding: optimal feature selection when useful
    features are rare and weak. PNAS 105, 14790–14795.
    """

    reduction_: Reduction
    _fitted_inner: Reduction | None = None

    def __init__(self, reduction: str | Reduction = "naive", keep: int | str = 40):
        self.reduction = reduction
        self.keep = keep

    @property
    def stacked(self) -> bool:  # type: ignore[override]
        return as_reduction(self.reduction).stacked

    def copy_for_refit(self) -> Self:
        copy = super().copy_for_refit()
        copy._fitted_inner = vars(self).get("reduction_", self._fitted_inner)
        return copy

    def term_names(self) -> list[str]:
        return self.reduction_.term_names()

    def describe_weights(self, weights: Array) -> str:
        """What the weights of a stacked reduction say about the signal in the kept genes."""
        return self.reduction_.describe_weights(weights)

    def _directions(self, X: Array, target: Target) -> Array:
        self.kept_ = self._kept(X, target)
        inner = self._fitted_inner or as_reduction(self.reduction)
        self.reduction_ = inner.copy_for_refit() if self._refitting else inner
        blocks = None if self._blocks is None else self._blocks[self.kept_]
        projection = self.reduction_.learner(X[:, self.kept_], target.covariates, blocks).fit(
            target
        )
        directions = np.zeros((X.shape[1], projection.directions.shape[1]))
        directions[self.kept_] = projection.directions
        return directions

    def _kept(self, X: Array, target: Target) -> Array:
        shares = explained_shares(X, target)
        if self.keep == "hc":
            pvalues = share_pvalues(shares[X.any(axis=0)], target)
            count = np.sum(pvalues <= higher_criticism_threshold(pvalues)) if X.any() else 1
        else:
            count = checked_count(self.keep, "keep", "'hc'")
        return np.sort(np.argsort(-shares, kind="stable")[:count])
