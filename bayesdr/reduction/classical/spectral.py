"""The decomposition that the classical reductions share, with its scalings and sign rule."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import ColumnSpace, divide_or_zero, unit_length
from bayesdr.samples.target import Target

#: A share of variance below this is rounding error.
TINY = 1e-12
#: The least residual deviation of a gene, as a share of its total deviation.
LEAST_RESIDUAL = 1e-3


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The thin SVD X = left·diag(values)·V′ at its exact rank. V is never formed."""

    X: Array
    left: Array  # samples × rank
    values: Array

    @classmethod
    def decompose(cls, X: Array) -> Self:
        if X.shape[0] < X.shape[1]:
            eigenvalues, left = eigenpairs(X @ X.T)
            values = np.sqrt(eigenvalues)
        else:
            left, values, _ = np.linalg.svd(X, full_matrices=False)
        rank = np.count_nonzero(values**2 > TINY * values[0] ** 2)
        return cls(X, left[:, :rank] * signs(left[:, :rank]), values[:rank])

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def scores(self) -> Array:
        """W = X·V: the samples in the coordinates of the components."""
        return self.left * self.values

    def head(self, rank: int) -> Self:
        """The first `rank` components."""
        return type(self)(self.X, self.left[:, :rank], self.values[:rank])

    def to_genes(self, directions: Array) -> Array:
        """V·directions: from the coordinates of the components to those of the genes."""
        return self.X.T @ (self.left @ (directions / self.values[:, None]))


def eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """Of a covariance matrix, largest first; an eigenvalue lost in rounding is exactly zero."""
    values, vectors = np.linalg.eigh(matrix)
    values[values <= TINY * values.max(initial=0)] = 0
    return values[::-1], vectors[:, ::-1]


def signs(columns: Array) -> Array:
    """For each column, the sign that makes its entry of largest size positive."""
    if columns.size == 0:
        return np.ones(columns.shape[1])
    size = np.abs(columns)
    largest = (size >= (1 - 1e-8) * size.max(axis=0)).argmax(axis=0)
    return np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def times(matrix: Array, stack: Array) -> Array:
    """``matrix @ stack`` for a stack of thin matrices, as one product instead of many."""
    return np.moveaxis(np.tensordot(matrix, stack, (1, -2)), 0, -2)


def independent_residuals(columns: Array, design: Array) -> Array:
    """The residuals of the columns on the design, as orthogonal columns of full rank.

    One column stays as it is, or vanishes if the design explains it.
    """
    columns = columns - columns.mean(axis=0)
    size = np.linalg.norm(columns)
    columns = ColumnSpace(design).residuals(columns)
    _, values, turn = np.linalg.svd(columns, full_matrices=False)
    turn = turn[values > 1e-9 * size].T
    return columns @ (turn * signs(turn))


def standardised(X: Array) -> Array:
    """Each centred gene at unit variance, unless it is constant."""
    return unit_length(X) * np.sqrt(len(X) - 1)


def response_basis(target: Target) -> Array:
    """An orthonormal basis of what the response adds to the intercept and covariates."""
    return unit_length(independent_residuals(target.columns, target.design))


def degrees_of_freedom(target: Target) -> int:
    """The samples, less one for the intercept and each independent covariate; at least one."""
    return max(len(target) - ColumnSpace(target.design).rank, 1)


def gene_factors(X: Array, target: Target, scale: bool | str) -> Array:
    """What each centred gene is multiplied by: 1 / its deviation, or 1; 0 if it is constant."""
    total = squares(X)
    dof = degrees_of_freedom(target)
    if scale == "residual":
        residual = total - np.square(response_basis(target).T @ X).sum(axis=0)
        return divide_or_zero(1.0, np.sqrt(np.maximum(residual, LEAST_RESIDUAL**2 * total) / dof))
    if scale not in (True, False):
        raise ValueError(f"scale must be True, False or 'residual', not {scale!r}.")
    return divide_or_zero(1.0, np.sqrt(total / dof)) if scale else (total > 0).astype(float)


def checked_count(value: object, name: str, others: str = "", least: int = 1) -> int:
    """The argument as a whole number; `others` lists what else it might have been."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        alternatives = f", or {others}" if others else ""
        raise ValueError(
            f"{name} must be a whole number of at least {least}{alternatives}, not {value!r}."
        )
    return int(value)
