"""Least squares on a few covariates, and other small pieces of linear algebra."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from bayesdr._util.arrays import Array, squares

#: A singular value below this share of the largest is rounding error.
RANK_TOLERANCE = 1e-10


class ColumnSpace:
    """The span of a design's columns, which may be collinear.

    For weighted least squares, multiply the rows of the design and of the values by the square
    roots of the weights first.

    Attributes
    ----------
    basis : samples × rank, orthonormal.
    to_coefficients : columns × rank, such that design·to_coefficients = basis.
    """

    def __init__(self, design: Array) -> None:
        left, values, right = np.linalg.svd(design, full_matrices=False)
        kept = values > RANK_TOLERANCE * values.max(initial=0)
        self.basis, self.to_coefficients = left[:, kept], right[kept].T / values[kept]

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    def residuals(self, values: Array) -> Array:
        """What the design leaves unexplained in each column."""
        return values - self.basis @ (self.basis.T @ values)

    def coefficients(self, values: Array) -> Array:
        """The least-squares coefficients of each column; the shortest, if there are many."""
        return self.to_coefficients @ (self.basis.T @ values)


def regress_out(values: Array, design: Array) -> tuple[Array, Array]:
    """The float64 residuals of each column on the design, and the coefficients.

    A column that the design explains becomes exactly zero.
    """
    residuals = np.array(values, dtype=float)
    before = squares(residuals)
    coefficients = ColumnSpace(design).coefficients(residuals)
    residuals -= design @ coefficients
    residuals[:, squares(residuals) <= 1e-24 * before] = 0
    return residuals, coefficients


def divide_or_zero(top: Array | float, bottom: Array | float) -> Array:
    """top / bottom, and zero where bottom is zero."""
    return top / np.where(bottom == 0, np.inf, bottom)


def unit_length(columns: Array) -> Array:
    """Each column at length one, unless it is zero."""
    return divide_or_zero(columns, np.linalg.norm(columns, axis=0))


class RidgeFactor:
    """The Cholesky factor L of gram + penalty·I, for a positive semi-definite gram."""

    def __init__(self, gram: Array, penalty: float) -> None:
        matrix = np.array(gram.T, order="F")
        matrix.flat[:: len(matrix) + 1] += penalty
        self.lower, failed = dpotrf(matrix, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The penalised matrix is not positive definite.")

    def solve(self, values: Array) -> Array:
        """(gram + penalty·I)⁻¹·values."""
        return dpotrs(self.lower, values, lower=True)[0]

    def inverse_root(self) -> Array:
        """L⁻¹. Its columns' sums of squares are the diagonal of (gram + penalty·I)⁻¹."""
        return dtrtri(self.lower, lower=True)[0]
