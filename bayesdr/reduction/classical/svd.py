"""Stage 1: the singular value decomposition of X, alone or as the base of a second stage."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero
from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.spectral import (
    Spectrum,
    checked_count,
    degrees_of_freedom,
    gene_factors,
    signs,
)
from bayesdr.samples.target import Target


class TwoStage(Reduction):
    """A reduction that scales the genes, keeps some components, and combines those.

    Attributes
    ----------
    n_components_ : the rank that stage 1 kept.
    singular_values_ : of the kept components.
    """

    n_components: int | str | None
    scale: bool | str

    def _second_stage(self, spectrum: Spectrum, target: Target) -> Array:
        """Return directions in the coordinates of the components."""
        raise NotImplementedError

    def _directions(self, X: Array, target: Target) -> Array:
        spectrum, factors = self._first_stage(X, target)
        self.n_components_, self.singular_values_ = spectrum.rank, spectrum.values
        directions = spectrum.to_genes(self._second_stage(spectrum, target)) * factors[:, None]
        return directions if directions.size else np.zeros((X.shape[1], 1))

    def _first_stage(self, X: Array, target: Target) -> tuple[Spectrum, Array]:
        factors = gene_factors(X, target, self.scale)
        X *= factors
        spectrum = Spectrum.decompose(X)
        return spectrum.head(self._rank(spectrum, target, int(np.count_nonzero(factors)))), factors

    def _rank(self, spectrum: Spectrum, target: Target, n_genes: int) -> int:
        if self.n_components in ("exact", None):
            return spectrum.rank
        if self.n_components == "significant":
            return significant_rank(spectrum.values, degrees_of_freedom(target), n_genes)
        if self.n_components == "auto":
            return default_rank(target)
        count = checked_count(self.n_components, "n_components", "'auto', 'exact' or 'significant'")
        return self._at_most(count, spectrum.rank, "n_components", "the rank of the centred X")

    def _at_most(self, count: int, limit: int, name: str, reason: str) -> int:
        """Refuse a count past its limit on the whole data; lower it in a refit."""
        if count > limit and not self._refitting:
            raise ValueError(f"{name}={count} is too many: at most {limit}, {reason}.")
        return min(count, limit)


def default_rank(target: Target) -> int:
    """Half the samples for classes, otherwise a third, and never so many that E is singular.

    Replicates count once. The rule reads no gene's link to y, so the rank tests stay valid.
    """
    units = round(target.weights.sum()) - target.covariates.shape[1]
    contrasts = max(target.n_classes - 1, 1)
    wanted = max(units // (3 if target.strata is None else 2), contrasts)
    return max(min(wanted, degrees_of_freedom(target) - contrasts), 1)


def significant_rank(values: Array, n_rows: int, n_genes: int) -> int:
    """How many singular values stand above noise of unknown level; at least one.

    The threshold is Gavish and Donoho's: the median singular value times ω(aspect ratio).
    """
    if len(values) < 2:
        return len(values)
    beta = min(n_rows, n_genes) / max(n_rows, n_genes)
    omega = 0.56 * beta**3 - 0.95 * beta**2 + 1.82 * beta + 1.43
    return max(int(np.sum(values > omega * np.median(values))), 1)


class SVD(TwoStage):
    """Principal components, with no second stage. Under a GLM: principal component regression.

    Parameters
    ----------
    n_components : a count; "exact" (or None) for the rank of the centred X; "significant" for the
        components that stand above noise; "auto" for half the samples (a third without classes).
    scale : whether genes are scaled to unit variance first.

    Attributes
    ----------
    eigenvalues_ : the variance of each component.
    shares_ : each component's share of the variance of all genes.

    Examples
    --------
    >>> SVD(n_components=5).fit(X).shares_

    References
    ----------
    Gavish and Donoho (2014). The optimal hard threshold for singular values is 4/√3. IEEE
    Transactions on Information Theory 60, 5040–5053.
    """

    supervised = False

    def __init__(self, n_components: int | str | None = "significant", *, scale: bool = True):
        self.n_components = n_components
        self.scale = scale

    def _second_stage(self, spectrum: Spectrum, target: Target) -> Array:
        squares = spectrum.values**2
        self.eigenvalues_ = squares / degrees_of_freedom(target)
        self.shares_ = divide_or_zero(squares, np.einsum("ij,ij->", spectrum.X, spectrum.X))
        return np.eye(spectrum.rank)

    def _directions(self, X: Array, target: Target) -> Array:
        directions = super()._directions(X, target)
        return directions * signs(directions)
