"""The class L of linear scores Z′(h ⊙ γ), which differ only in how they weigh dependence.

With the genes scaled, (λ, U) are the eigenpairs of their covariance given y, Z = U′X and
γ = cov(Z, y). With more genes than samples, part of cov(X, y) lies where λ = 0.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero, unit_length
from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.spectral import (
    Spectrum,
    checked_count,
    degrees_of_freedom,
    eigenpairs,
    gene_factors,
    independent_residuals,
    signs,
    times,
)
from bayesdr.reduction.classical.tuning import (
    best_correlated,
    inner_folds,
    left_out_errors,
    simplest_best,
    tuning_spectrum,
)
from bayesdr.samples.target import Target

#: Ridge's candidates for κ, simplest first, as multiples of the mean non-zero eigenvalue.
KAPPAS = np.logspace(3, -6, 37)


@dataclass(frozen=True, eq=False)
class Dependence:
    """The eigenpairs of the covariance of W given Y, and cov(W, Y) in their coordinates."""

    values: Array  # λ, largest first
    vectors: Array  # U
    gamma: Array  # eigenpairs × responses
    variance: Array  # of each response
    dof: int  # of the residuals

    @classmethod
    def estimate(cls, W: Array, Y: Array, target: Target) -> Self:
        """W and Y are centred, and free of the covariates."""
        basis = unit_length(independent_residuals(Y, target.design))
        total = degrees_of_freedom(target)
        dof = max(total - basis.shape[1], 1)
        noise = W - basis @ (basis.T @ W)
        values, vectors = eigenpairs(noise.T @ noise / total)
        gamma = vectors.T @ (W.T @ Y) / total
        return cls(values, vectors, gamma, np.square(Y).sum(axis=0) / total, dof)

    def directions(self, h: Array) -> Array:
        """U·(h ⊙ γ); h is eigenpairs × responses, and may have axes before those."""
        return times(self.vectors, h * self.gamma)


def responses(X: Array, target: Target) -> Array:
    """The centred response as one column or, for H classes, H − 1 contrasts of unit variance.

    The contrasts are the principal axes of the class means, so no class is singled out. A
    response that does not vary gives a column of zeros.
    """
    Y = independent_residuals(target.columns, target.design)
    if Y.shape[1] < 2:
        return Y if Y.size else np.zeros((len(Y), 1))
    means = unit_length(Y).T @ X
    Y = unit_length(Y) @ eigenpairs(means @ means.T)[1] * np.sqrt(len(Y))
    return Y * signs(Y[np.argsort(target.y)])


def rescaled(directions: Array, X: Array, Y: Array) -> Array:
    """Scale each direction by the simple regression of its response on its score."""
    scores = times(X, directions)
    slopes = divide_or_zero((scores * Y).sum(axis=-2), np.square(scores).sum(axis=-2))
    return directions * slopes[..., None, :]


class Score(Reduction):
    """A member of L. A subclass implements `_weights`.

    Each term is rescaled by a simple regression, so that it predicts the centred y.

    Attributes
    ----------
    eigenvalues_ : λ, largest first.
    h_ : the weight of each, at unit length; with more than two classes, one column for each term.
    """

    scale: bool | str

    def _weights(
        self, dependence: Dependence, spectrum: Spectrum, Y: Array, target: Target
    ) -> Array:
        """Return h, as eigenpairs × 1 or eigenpairs × responses."""
        raise NotImplementedError

    def _directions(self, X: Array, target: Target) -> Array:
        factors = gene_factors(X, target, self.scale)
        X *= factors
        spectrum, Y = Spectrum.decompose(X), responses(X, target)
        dependence = Dependence.estimate(spectrum.scores, Y, target)
        h = self._weights(dependence, spectrum, Y, target) * np.ones(Y.shape[1])
        self.eigenvalues_, self.h_ = (
            dependence.values,
            unit_length(h if h.shape[1] > 1 else h[:, 0]),
        )
        directions = rescaled(dependence.directions(h), spectrum.scores, Y)
        return spectrum.to_genes(directions) * factors[:, None]


class LinearScore(Score):
    """The member of L with your own weights.

    Parameters
    ----------
    h : a weight for each eigenvalue, from the largest. Those past its end get zero. If it is
        longer than the non-zero eigenvalues, its last entry weighs the part where λ = 0.
    scale : "residual" divides each gene by its deviation given y, True by its total deviation.

    Examples
    --------
    >>> LinearScore(h=[0, 1, 1]).fit(X, y).transform(X_new)
    """

    def __init__(self, h: Any = (1.0,), *, scale: bool | str = "residual"):
        self.h = h
        self.scale = scale

    def _weights(
        self, dependence: Dependence, spectrum: Spectrum, Y: Array, target: Target
    ) -> Array:
        given = np.asarray(self.h, dtype=float)
        if given.ndim != 1 or not np.isfinite(given).all() or not given.any():
            raise ValueError("h must be a list of finite weights, not all zero.")
        rank = np.count_nonzero(dependence.values)
        h = np.full(spectrum.rank, given[-1] if len(given) > rank else 0.0)
        h[: len(given[:rank])] = given[:rank]
        return h[:, None]


class Naive(Reduction):
    """The score that ignores dependence, h = 1: for classes, diagonal discriminant analysis.

    It needs no decomposition. `scale` is as in `LinearScore`, and `h_` has an entry for each gene.

    Examples
    --------
    >>> Naive().fit(X, y).transform(X_new)

    References
    ----------
    Dudoit, Fridlyand and Speed (2002). Comparison of discrimination methods for the classification
    of tumors using gene expression data. Journal of the American Statistical Association 97, 77–87.
    """

    def __init__(self, *, scale: bool | str = "residual"):
        self.scale = scale

    def _directions(self, X: Array, target: Target) -> Array:
        factors = gene_factors(X, target, self.scale)
        X *= factors
        Y = responses(X, target)
        self.h_ = unit_length(np.ones(X.shape[1]))
        return rescaled(X.T @ Y, X, Y) * factors[:, None]


class Ridge(Score):
    """The member of L with h = 1 / (λ + κ): for classes, the ridge discriminant.

    Parameters
    ----------
    kappa : κ, on the scale of λ. Infinity gives `Naive`. Zero gives h = 1/λ where λ > 0, and
        h = 0 elsewhere. "auto" minimises the error of leaving out one sample, or group, at a time.
    scale : as in `LinearScore`.

    Attributes
    ----------
    kappa_ : the κ used.

    Examples
    --------
    >>> Ridge().fit(X, y).kappa_

    References
    ----------
    Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems.
    Technometrics 12, 55–67.
    """

    def __init__(self, kappa: float | str = "auto", *, scale: bool | str = "residual"):
        self.kappa = kappa
        self.scale = scale

    def _weights(
        self, dependence: Dependence, spectrum: Spectrum, Y: Array, target: Target
    ) -> Array:
        values = dependence.values[:, None]
        if self.kappa == "auto":
            self.kappa_ = _tuned_kappa(tuning_spectrum(spectrum, self.scale), Y, target)
        elif isinstance(self.kappa, Real) and float(self.kappa) >= 0:
            self.kappa_ = float(self.kappa)
        else:
            raise ValueError(f"kappa must be 'auto' or a number of at least 0, not {self.kappa!r}.")
        return 1 / (1 + values / self.kappa_) if self.kappa_ else divide_or_zero(1.0, values)


def _tuned_kappa(spectrum: Spectrum, Y: Array, target: Target) -> float:
    if spectrum.rank == 0:
        return np.inf
    penalties = KAPPAS * np.mean(spectrum.values**2)
    best = simplest_best(left_out_errors(spectrum, Y, target, penalties))
    return float(penalties[best] / degrees_of_freedom(target))


class Adaptive(Score):
    """The member of L that estimates the best h: V⁻¹γ², with V = diag(λγ²) + γ²γ²′ / var(y).

    Parameters
    ----------
    k : the inverse is restricted to V's top k eigenvectors. "auto" cross-validates it.
    scale : as in `LinearScore`.

    Attributes
    ----------
    k_ : the k used.

    Examples
    --------
    >>> Adaptive(k=3).fit(X, y).h_
    """

    def __init__(self, k: int | str = "auto", *, scale: bool | str = "residual"):
        self.k = k
        self.scale = scale

    def _weights(
        self, dependence: Dependence, spectrum: Spectrum, Y: Array, target: Target
    ) -> Array:
        path = adaptive_path(dependence)
        if self.k == "auto":
            products = []
            for fold in inner_folds(tuning_spectrum(spectrum, self.scale).scores, Y, target):
                inner = Dependence.estimate(fold.X, fold.Y, fold.target)
                directions = inner.directions(adaptive_path(inner))
                products.append(fold.products(rescaled(directions, fold.X, fold.Y)))
            k = best_correlated(products) + 1
        else:
            k = checked_count(self.k, "k", "'auto'")
            if k > len(path) and not self._refitting:
                raise ValueError(f"k={k} is too many: at most {len(path)}, the rank given y.")
        self.k_ = min(k, len(path))
        return path[self.k_ - 1]


def adaptive_path(dependence: Dependence) -> Array:
    """The adaptive h for k = 1, 2, …, as k × eigenpairs × responses.

    The part where λ = 0 counts as one eigenpair. The published score drops it where it arises
    only from having more genes than samples. Several classes keep it, for they differ most there.
    """
    gamma, rank = dependence.gamma, int(np.count_nonzero(dependence.values))
    size = rank + (rank < len(gamma) and (gamma.shape[1] > 1 or rank < dependence.dof))
    pair = np.minimum(np.arange(len(gamma)), rank)
    path = np.zeros((max(size, 1), rank + 1, gamma.shape[1]))
    for column, variance in enumerate(dependence.variance):
        squares = np.bincount(pair, gamma[:, column] ** 2)[:size]
        V = np.diag(dependence.values[:size] * squares) + divide_or_zero(
            np.outer(squares, squares), variance
        )
        values, vectors = eigenpairs(V)
        path[:size, :size, column] = np.cumsum(
            vectors * divide_or_zero(squares @ vectors, values), axis=1
        ).T
    return path[:, pair]
