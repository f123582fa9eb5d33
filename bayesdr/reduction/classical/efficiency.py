"""What ignoring the dependence between genes costs: in theory, and on the data at hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import regress_out
from bayesdr.reduction.base import Reduction, validated
from bayesdr.reduction.classical.scores import Naive, Ridge
from bayesdr.reduction.crossfit import cross_fitted
from bayesdr.samples.target import Target


def naive_efficiency(eigenvalues: Any, gamma: Any, r2: float) -> float:
    """The naive score's R² as a share of the best score's, when the parameters are known.

    It is (f + 1) / (f + g), with f = r2 / (1 − r2) and g = (γ′Λγ)·(γ′Λ⁻¹γ) / (γ′γ)².

    Parameters
    ----------
    eigenvalues : λ, of the genes' correlation matrix given y.
    gamma : the covariances of the scaled genes with y, in the coordinates of the eigenvectors.
    r2 : the R² of the best linear score.

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> naive_efficiency([3.0, 0.5], gamma=[1, 1], r2=0.5)
    """
    values, squares = _positive(eigenvalues), np.asarray(gamma, dtype=float) ** 2
    if squares.shape != values.shape or not squares.sum() > 0:
        raise ValueError("gamma must have one number for each eigenvalue, not all zero.")
    return _efficiency((squares @ values) * (squares @ (1 / values)) / squares.sum() ** 2, r2)


def efficiency_bound(eigenvalues: Any, r2: float) -> float:
    """The least `naive_efficiency` over all γ (Kantorovich's inequality). The greatest is 1.

    The least is reached when γ lies equally on the first and last eigenvectors, and the greatest
    when it lies on any one.

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> efficiency_bound([3.0, 0.5], r2=0.5)
    """
    values = _positive(eigenvalues)
    return _efficiency((values.max() + values.min()) ** 2 / (4 * values.max() * values.min()), r2)


def _positive(eigenvalues: Any) -> Array:
    values = np.asarray(eigenvalues, dtype=float)
    if values.ndim != 1 or not values.size or not np.all(values > 0):
        raise ValueError("eigenvalues must be a list of positive numbers.")
    return values


def _efficiency(g: float, r2: float) -> float:
    if not 0 <= r2 <= 1:
        raise ValueError(f"r2 must lie between 0 and 1, not {r2}.")
    return float(1 / (r2 + (1 - r2) * g))


@dataclass(frozen=True)
class WhiteningGain:
    """The result of `whitening_gain`; print it for the verdict.

    Attributes
    ----------
    naive_r2, whitened_r2 : the out-of-fold R² of `Naive` and of the tuned `Ridge`.
    standard_error : of their difference.
    bound : `efficiency_bound` at the sample's non-zero eigenvalues and the better R².
    """

    naive_r2: float
    whitened_r2: float
    standard_error: float
    bound: float

    @property
    def efficiency(self) -> float:
        """The naive score's R² as a share of the better one."""
        return self.naive_r2 / self.whitened_r2 if self.whitened_r2 > self.naive_r2 else 1.0

    @property
    def pays(self) -> bool:
        """Whether whitening gains more than two standard errors."""
        return self.whitened_r2 - self.naive_r2 > 2 * self.standard_error

    def __str__(self) -> str:
        return (
            f"{'Whitening pays' if self.pays else 'Whitening brings no clear gain'}: out-of-fold "
            f"R² is {self.whitened_r2:.2f} with it and {self.naive_r2:.2f} without (standard error "
            f"of the difference {self.standard_error:.2f}). The naive score's efficiency is "
            f"{self.efficiency:.0%}; with this dependence it could be as low as {self.bound:.0%}."
        )


def whitening_gain(
    X: Any, y: Any, covariates: Any = None, groups: Any = None, *, random_state: int = 0
) -> WhiteningGain:
    """Does allowing for the dependence between genes predict y better than ignoring it?

    Sample eigenvalues overstate the gain, so it is measured: both scores are cross-fitted on the
    same folds, and Ridge is tuned inside each.

    Returns
    -------
    WhiteningGain

    Examples
    --------
    >>> print(whitening_gain(X, y))
    """
    ridge = Ridge()
    X, target = validated(ridge, X, y, covariates, groups)
    naive, whitened = (_unexplained(score, X, target, random_state) for score in (Naive(), ridge))
    gains = naive - whitened
    r2 = np.clip([1 - naive.sum(), 1 - whitened.sum()], 0, 1)
    values = ridge.eigenvalues_[ridge.eigenvalues_ > 0]
    error = np.sqrt(len(gains)) * gains.std(ddof=1)
    return WhiteningGain(
        float(r2[0]), float(r2[1]), float(error), efficiency_bound(values, r2.max())
    )


def _unexplained(reduction: Reduction, X: Array, target: Target, seed: int) -> Array:
    """Each group's part of 1 − R², for y on the out-of-fold terms, beyond the covariates."""
    Y = regress_out(target.columns, target.design)[0]
    if not Y.any() or np.ptp(target.groups) == 0:
        raise ValueError("y must vary beyond the covariates, and there must be several groups.")
    learner = reduction.learner(X, target.covariates)
    terms = cross_fitted(learner, target, np.random.default_rng(seed))
    errors = regress_out(Y, np.hstack([target.design, terms]))[0]
    squares = np.bincount(target.groups, target.weights * np.square(errors).sum(axis=1))
    return squares / (target.weights @ np.square(Y).sum(axis=1))
