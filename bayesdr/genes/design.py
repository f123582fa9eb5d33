"""The linear model behind every gene's contrasts: replicates, blocks, covariates and y."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayesdr._util.arrays import Array, squares
from bayesdr.samples.target import Target

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """A regression on units: the samples of a group that share a response are one unit.

    A group with several units (a matched pair) is a block with its own mean. All other units
    share one block.

    Attributes
    ----------
    first : each unit's first sample.
    units, blocks : sparse matrices that average samples into units, and units into blocks.
    block : each unit's block.
    covariates, response : orthonormal bases, units × rank, orthogonal to what comes before.
    contrasts : units × contrasts; ``contrasts.T @ values`` are the least-squares effects.
    """

    first: Array
    units: sparse.csr_array
    blocks: sparse.csr_array
    block: Array
    covariates: Array
    response: Array
    contrasts: Array

    @classmethod
    def of(cls, target: Target) -> Self:
        keys = np.column_stack([target.groups, target.columns])
        _, first, unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        group = target.groups[first]
        paired = np.bincount(group)[group] > 1
        block = np.unique(np.where(paired, group, -1), return_inverse=True)[1]
        units, blocks = _averaging(unit), _averaging(block)

        def within(columns: Array) -> tuple[Array, Array]:
            size = columns.std(axis=0)
            size[size == 0] = 1
            values = units @ ((columns - columns[0]) / size)
            return values - (blocks @ values)[block], size

        covariates = _decompose(within(target.covariates)[0])[0]
        columns, size = within(target.columns)
        response, singular, right = _decompose(columns - covariates @ (covariates.T @ columns))
        wanted = _comparisons(target.columns[first]) / size[:, None]
        if not np.allclose(right.T @ (right @ wanted), wanted, atol=1e-6 * np.abs(wanted).max()):
            raise ValueError(
                "Genes cannot be compared: y is constant, or fully confounded with the "
                "covariates or groups."
            )
        design = cls(
            first, units, blocks, block, covariates, response, response / singular @ right @ wanted
        )
        if design.df < 1:
            raise ValueError(
                f"Genes cannot be compared: {len(first)} independent samples leave nothing "
                "to measure the noise by, once y, covariates and groups are fitted."
            )
        return design

    @property
    def df(self) -> int:
        """Residual degrees of freedom."""
        fitted = self.blocks.shape[0] + self.covariates.shape[1] + self.response.shape[1]
        return len(self.block) - fitted

    @cached_property
    def lengths(self) -> Array:
        """Each contrast's standard error for noise of variance 1."""
        return np.sqrt(squares(self.contrasts))

    @cached_property
    def exposure(self) -> Array:
        """Units × contrasts: weights on squared residuals that give a contrast's variance (HC2).

        They are for contrasts of unit length, and hold even if units differ in variance.
        """
        bases = np.column_stack([self.covariates, self.response])
        leverage = 1 / np.bincount(self.block)[self.block] + (bases**2).sum(axis=1)
        return (self.contrasts / self.lengths) ** 2 / np.maximum(1 - leverage, 1e-3)[:, None]

    def adjusted(self, X: Array) -> Array:
        """Units × genes, without blocks and covariates; exactly zero if they explain a gene."""
        values = self.units @ np.subtract(X, X[0], dtype=float)
        fitted = (self.blocks @ values)[self.block] + self.covariates @ (self.covariates.T @ values)
        return _difference(values, fitted)

    def residuals(self, adjusted: Array) -> Array:
        """What y leaves of adjusted values; exactly zero if it explains a gene."""
        return _difference(adjusted, self.response @ (self.response.T @ adjusted))


def _difference(values: Array, fitted: Array) -> Array:
    left = values - fitted
    left[:, squares(left) <= ROUNDING**2 * squares(values)] = 0
    return left


def _averaging(codes: Array) -> sparse.csr_array:
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))


def _decompose(columns: Array) -> tuple[Array, Array, Array]:
    """The SVD of standardised columns, without the directions that are only rounding."""
    left, singular, right = np.linalg.svd(columns, full_matrices=False)
    keep = singular > 1e-7 * np.sqrt(len(columns))
    return left[:, keep], singular[keep], right[keep]


def _comparisons(columns: Array) -> Array:
    """Coefficients × contrasts: the one slope, or each class against the units of the others."""
    if columns.shape[1] == 1:
        return np.ones((1, 1))
    own = np.eye(columns.shape[1])
    others = (1 - own) * columns.sum(axis=0)[:, None]
    return own - others / others.sum(axis=0)
