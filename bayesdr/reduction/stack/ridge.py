"""Ridge regression on weighted rows, with the covariates as fixed effects."""

from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import ColumnSpace, RidgeFactor, divide_or_zero

#: The candidates for a learned penalty.
PENALTIES = np.logspace(-6, 0, 25)
#: The prior variance of a fixed effect, in the units of a penalty: as good as flat.
FIXED = 100.0


class Rows:
    """Some samples, times the square roots of their weights, with the covariates regressed out."""

    def __init__(self, index: Array, weights: Array, columns: Array, design: Array) -> None:
        """`weights` and `columns` are those of the rows; `design` is that of all samples."""
        self.index, self.weights, self.columns, self.design = index, weights, columns, design
        self.root_weights = np.sqrt(weights)[:, None]
        self.total_weight = float(weights.sum())
        self.covariates = ColumnSpace(self.root_weights * design[index])
        self.y = self.adjusted(columns)
        self.y *= squares(self.y) > 1e-24 * squares(columns)

    def reweighted(self, factors: Array) -> "Rows":
        """The same rows, with their weights multiplied; those with a factor of zero are dropped."""
        kept = factors > 0
        weights = self.weights[kept] * factors[kept]
        return Rows(self.index[kept], weights, self.columns[kept], self.design)

    def adjusted(self, values: Array) -> Array:
        return self.covariates.residuals(self.root_weights * values)

    def coefficient_probe(self) -> Array:
        """The probe whose products with a gene are its coefficients on the design."""
        return self.probe(self.covariates.basis @ self.covariates.to_coefficients.T)

    def probe(self, values: Array) -> Array:
        """Values on all samples, whose product with a gene is that with its weighted rows."""
        probe = np.zeros((len(self.design), values.shape[1]))
        probe[self.index] = self.root_weights * values
        return probe


def prior_variance(total_weight: float, adjusted_squares: float, raw_squares: float) -> float:
    """Of each slope, such that the signal has variance one; zero if the features are constant."""
    return total_weight / adjusted_squares if adjusted_squares > 1e-9 * raw_squares else 0.0


class Ridge:
    """y = A·slopes + error, where A holds the adjusted features; solved on A's smaller side.

    Give the rows' `features`, or the `kernel` of their products between rows.
    """

    def __init__(self, rows: Rows, features: Array | None = None, kernel: Array | None = None):
        self.rows, self._kernel = rows, None
        if features is not None and 0 < features.shape[1] < len(features):
            self._A = rows.adjusted(features)
            raw = float(rows.weights @ squares(features.T))
            self.variance = prior_variance(rows.total_weight, squares(self._A).sum(), raw)
            self._A *= np.sqrt(self.variance)
            return
        if features is not None:
            kernel = features @ features.T
        assert kernel is not None
        adjusted = rows.adjusted(rows.adjusted(kernel).T)
        raw = float(rows.weights @ kernel.diagonal())
        self.variance = prior_variance(rows.total_weight, adjusted.trace(), raw)
        self._kernel = self._with_fixed_effects(self.variance * adjusted)

    def _with_fixed_effects(self, kernel: Array) -> Array:
        basis = self.rows.covariates.basis
        kernel += (FIXED * self.rows.total_weight * basis) @ basis.T
        return kernel

    @cached_property
    def _gram(self) -> Array:
        return self._A.T @ self._A

    def residuals(self, y: Array, penalty: float) -> Array:
        if self._kernel is not None:
            dual = RidgeFactor(self._kernel, penalty).solve(y)
            return penalty * self.rows.covariates.residuals(dual)
        return y - self._A @ RidgeFactor(self._gram, penalty).solve(self._A.T @ y)

    def dual(self, y: Array, penalty: float) -> Array:
        """The probe whose products with the features are their slopes."""
        return self.rows.probe(self.variance / penalty * self.residuals(y, penalty))

    def left_out_errors(self, penalty: float) -> Array:
        """Each row's error in the fit to all others: its residual over 1 − its leverage."""
        y = self.rows.y
        if self._kernel is not None:
            W = RidgeFactor(self._kernel, penalty).inverse_root()
            return W.T @ (W @ y) / squares(W)[:, None]
        hat_root = RidgeFactor(self._gram, penalty).inverse_root() @ self._A.T
        leverage = squares(hat_root) + squares(self.rows.covariates.basis.T)
        return (y - hat_root.T @ (hat_root @ y)) / np.maximum(1 - leverage, 1e-9)[:, None]

    def learned_penalty(self) -> float:
        """The penalty's posterior geometric mean, by restricted marginal likelihood.

        With the kernel's eigenpairs (d, u), −2·log L = dof·log Σ (uᵀy)²/(d + λ) + Σ log(d + λ).
        """
        kernel = self._kernel
        if kernel is None:
            kernel = self._with_fixed_effects(self._A @ self._A.T)
        values, vectors = np.linalg.eigh(kernel)
        variances = np.maximum(values, 0) + PENALTIES[:, None]
        misfit = divide_or_zero(1.0, variances) @ squares(self.rows.y.T @ vectors) + 1e-300
        dof = len(values) - self.rows.covariates.rank
        deviance = dof * np.log(misfit) + np.log(variances).sum(axis=1)
        posterior = np.exp((deviance.min() - deviance) / 2)
        return float(np.exp(np.average(np.log(PENALTIES), weights=posterior)))
