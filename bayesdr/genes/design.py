"""The linear model behind every gene's contrasts: replicates, strata, covariates and y."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.samples.target import Target

ROUNDING = 1e-9
#: A value of y weighs at most as if it were this many standard deviations from the mean.
MOST_PULL = 3.5


@dataclass(frozen=True, eq=False)
class Design:
    """A regression on units: the samples of a group that share a response are one unit.

    That holds across cohorts too, where a patient was measured on two platforms. A group with
    several units (a matched pair) is a stratum, with its own mean. So are the other units of each
    cohort.

    Attributes
    ----------
    unit, first : each sample's unit, and each unit's first sample.
    units, strata : sparse matrices that average samples into units, and units into strata.
    stratum, cohort : each unit's.
    covariates, response : orthonormal bases, units × rank, orthogonal to what comes before.
    contrasts : units × contrasts; ``contrasts.T @ values`` are the estimated effects. The column
        is zero for a class that cannot be compared with any other.
    """

    unit: Array
    first: Array
    units: sparse.csr_array
    strata: sparse.csr_array
    stratum: Array
    cohort: Array
    covariates: Array
    response: Array
    contrasts: Array

    @cached_property
    def basis(self) -> Array:
        """The covariates, then the response."""
        return np.column_stack([self.covariates, self.response])

    @property
    def df(self) -> int:
        """Residual degrees of freedom."""
        return int(len(self.stratum) - self.strata.shape[0] - self.basis.shape[1])

    @cached_property
    def lengths(self) -> Array:
        """Each contrast's standard error for noise of variance 1."""
        return np.sqrt(squares(self.contrasts))

    @cached_property
    def directions(self) -> Array:
        """The contrasts, scaled to length 1."""
        return divide_or_zero(self.contrasts, self.lengths)

    @cached_property
    def residual_share(self) -> Array:
        """The share of each unit's noise that stays in its residual: 1 − its leverage."""
        leverage = 1 / np.bincount(self.stratum)[self.stratum] + (self.basis**2).sum(axis=1)
        return np.maximum(1 - leverage, 1e-3)

    @cached_property
    def exposure(self) -> Array:
        """Units × contrasts: weights on squared residuals that give a direction's variance (HC2).

        They hold even if units differ in variance.
        """
        return self.directions**2 / self.residual_share[:, None]

    def averaged(self, X: Array) -> Array:
        """Units × genes: the mean of each unit's samples."""
        return self.units @ np.asarray(X, dtype=float)

    def adjusted(self, values: Array) -> Array:
        """Values of the units without strata and covariates; zero if those explain a gene."""
        values = difference(values, values[:1], 1e-14)
        fitted = (self.strata @ values)[self.stratum]
        if self.covariates.size:
            fitted += self.covariates @ (self.covariates.T @ values)
        return difference(values, fitted)

    def residuals(self, adjusted: Array) -> Array:
        """What y leaves of adjusted values; exactly zero if it explains a gene."""
        return difference(adjusted, self.response @ (self.response.T @ adjusted))


def build_design(target: Target, columns: Array | None = None) -> Design:
    """The design for a target's columns, or for `columns` exactly as they are given.

    A target's single column y is tempered into z, so that no few samples decide every gene. The
    slope is then z'x / z'y, which is unbiased if x is linear in y.
    """
    tempered = columns
    if columns is None or tempered is None:
        columns = target.columns
        tempered = _tempered(columns, target.weights) if columns.shape[1] == 1 else columns
    keys = np.column_stack([target.groups, target.columns])
    _, first, unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    group, cohort = target.groups[first], _codes(target.cohorts[first])
    paired = np.bincount(group)[group] > 1
    stratum = _codes(np.where(paired, group, -1 - cohort))
    units, strata = _averaging(unit), _averaging(stratum)

    def within_strata(values: Array) -> Array:
        means = units @ (values - values[0])
        return means - (strata @ means)[stratum]

    covariates = _basis(divide_or_zero(within_strata(target.covariates), target.covariates.std(0)))
    varying = divide_or_zero(within_strata(tempered), tempered.std(axis=0))
    response = _basis(varying - covariates @ (covariates.T @ varying))
    compared = np.abs(varying).max(axis=1) > ROUNDING
    contrasts = _contrasts(response, within_strata(columns), _comparisons(columns[first][compared]))
    if not contrasts.any():
        raise ValueError(
            "Genes cannot be compared: y is constant, or fully confounded with the "
            "covariates, groups or cohorts."
        )
    design = Design(unit, first, units, strata, stratum, cohort, covariates, response, contrasts)
    if design.df < 1:
        raise ValueError(
            f"Genes cannot be compared: {len(first)} independent samples leave nothing "
            "to measure the noise by, once y, covariates and groups are fitted."
        )
    return design


def difference(values: Array, fitted: Array, rounding: float = ROUNDING) -> Array:
    """values − fitted, with zeros in a column that is only rounding error."""
    left = values - fitted
    left[:, squares(left) <= rounding**2 * squares(values)] = 0
    return left


def _tempered(column: Array, weights: Array) -> Array:
    """The column with its tails pulled in. One with two values is only rescaled."""
    for _ in range(5):
        mean = np.average(column, axis=0, weights=weights)
        reach = MOST_PULL * np.sqrt(np.average((column - mean) ** 2, axis=0, weights=weights))
        column = column.clip(mean - reach, mean + reach)
    return column


def _codes(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def _averaging(codes: Array) -> sparse.csr_array:
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))


def _basis(columns: Array) -> Array:
    """An orthonormal basis of standardised columns, without directions that are only rounding."""
    left, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, singular > 1e-7 * np.sqrt(len(columns))]


def _comparisons(columns: Array) -> Array:
    """Coefficients × contrasts: the one slope, or each class against the units of the others."""
    if columns.shape[1] == 1:
        return np.ones((1, 1))
    own = np.eye(columns.shape[1])
    others = (1 - own) * columns.sum(axis=0)[:, None]
    return own - divide_or_zero(others, others.sum(axis=0))


def _contrasts(response: Array, columns: Array, wanted: Array) -> Array:
    """The weights c, in the span of `response`, with columns'c = wanted; else zeros."""
    seen = columns.T @ response
    solution = np.linalg.lstsq(seen, wanted)[0]
    possible = np.abs(seen @ solution - wanted).max(axis=0) < 1e-6
    return response @ (solution * possible)
