"""Ridge regression on one subset of the samples, with the covariates as fixed effects."""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrs, dtrtri

from bayesdr._util.arrays import Array, squares
from bayesdr.reduction.stack_genes import over, root
from bayesdr.samples.target import Target

# Penalties are in units of a sample's mean squared length: the noise variance over the signal's.
PENALTIES = np.logspace(-6, 0, 25)
EVIDENCE_SAMPLES = 300
# The prior deviation of a fixed effect, in the same units: as good as flat.
FIXED = 10.0
# A sample whose residual is r deviations counts in proportion to 1 / (TAILS + r²).
TAILS = 2.0


class Subset:
    """Training rows, multiplied by the roots of their weights and freed of the covariates.

    Survival takes one Newton step of a Cox model: a regression of observed over expected events,
    in which a sample weighs as much as its expected events.
    """

    def __init__(self, target: Target, rows: Array) -> None:
        self.rows, self.part, self.design = rows, target.take(rows), target.design
        weights, y = self.part.weights, self.part.columns
        self.total = weights.sum()
        if target.kind == "survival":
            expected = np.maximum(self.part.expected_events, 1e-6)
            weights = weights * expected / np.average(expected, weights=weights)
            y = y / expected[:, None]
        self.root = np.sqrt(weights)[:, None]
        left, size, right = np.linalg.svd(self.root * self.part.design, full_matrices=False)
        kept = size > 1e-10 * size[0]
        self.basis, self.lift = left[:, kept], right[kept].T / size[kept]
        self.y = self.free(self.root * y)
        self.y *= squares(self.y) > 1e-24 * squares(y)
        self.unit_y = over(self.y, np.sqrt(squares(self.y)))

    def free(self, values: Array) -> Array:
        return values - self.basis @ (self.basis.T @ values)

    def spread(self, values: Array) -> Array:
        """Values on all samples, whose product with a gene is that with its weighted rows."""
        out = np.zeros((len(self.design), values.shape[1]))
        out[self.rows] = self.root * values
        return out

    def ridge(self, features: Array, penalty: float | None, robust: bool) -> tuple[Array, ...]:
        """Regress y on these features of all samples. A penalty of None is learned.

        Returns coef, dual and shift: a sample's score is features·coef − [1, covariates]·shift,
        and coef is featuresᵀ·dual.
        """
        weighted = self.root * features[self.rows]
        explained = self.basis.T @ weighted
        A = np.hstack([weighted - self.basis @ explained, self.basis])
        m = features.shape[1]
        size = squares(A[:, :m]).sum()
        unit = np.sqrt(self.total / size) if size > 1e-9 * squares(explained).sum() else 0.0
        fixed = FIXED * np.sqrt(self.total)
        A[:, :m] *= unit
        A[:, m:] *= fixed
        problem = _Problem(A, self.y)
        noise = np.full(len(A), self._penalty(A) if penalty is None else penalty)
        if robust:
            miss = np.sqrt(squares(problem.left_out(noise).T)) / self.root[:, 0]
            deviation = 1.25 * np.mean(miss, keepdims=True)
            noise = noise * (TAILS + over(miss, deviation) ** 2) / (TAILS + 0.5)
        coef, dual = problem.solve(noise)
        shift = self.lift @ (unit * explained @ coef[:m] - fixed * coef[m:])
        return unit * coef[:m], unit**2 * self.spread(self.free(dual)), shift

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        """One row from each set of replicates, and the root of their number."""
        level = np.unique(self.part.y, return_inverse=True)[1]
        key = level * (self.part.groups.max() + 1) + self.part.groups
        _, rows, count = np.unique(key, return_index=True, return_counts=True)
        step = -(-len(rows) // EVIDENCE_SAMPLES)
        return rows[::step], np.sqrt(count[::step, None])

    def _penalty(self, A: Array) -> float:
        """The posterior geometric mean of the penalty, by restricted marginal likelihood."""
        rows, count = self._distinct
        A, y = A[rows] * count, self.y[rows] * count
        values, vectors = np.linalg.eigh(A @ A.T)
        variance = np.maximum(values, 0) + PENALTIES[:, None]
        misfit = (1 / variance) @ squares(y.T @ vectors) + 1e-300
        deviance = (len(A) - self.basis.shape[1]) * np.log(misfit) + np.log(variance).sum(axis=1)
        weights = np.exp((deviance.min() - deviance) / 2)
        return float(np.exp(weights @ np.log(PENALTIES) / weights.sum()))


class _Problem:
    """y = A·coef + error, with standard normal coefficients; solved on the smaller side of A."""

    def __init__(self, A: Array, y: Array) -> None:
        self.A, self.y = A, y
        self.gram = A @ A.T if len(A) <= A.shape[1] else None

    def solve(self, noise: Array) -> tuple[Array, Array]:
        """The coefficients and the dual ones, given each sample's error variance."""
        if self.gram is not None:
            dual = dpotrs(root(self.gram, noise), self.y, lower=True)[0]
            return self.A.T @ dual, dual
        A = self.A / np.sqrt(noise)[:, None]
        coef = dpotrs(root(A.T @ A, 1.0), self.A.T @ (self.y / noise[:, None]), lower=True)[0]
        return coef, (self.y - self.A @ coef) / noise[:, None]

    def left_out(self, noise: Array) -> Array:
        """Each sample's residual from the fit to all others."""
        if self.gram is not None:
            inverse = dtrtri(root(self.gram, noise), lower=True, overwrite_c=True)[0]
            return inverse.T @ (inverse @ self.y) / squares(inverse)[:, None]
        sd = np.sqrt(noise)[:, None]
        A = self.A / sd
        hat = dtrtri(root(A.T @ A, 1.0), lower=True, overwrite_c=True)[0] @ A.T
        return over(self.y - sd * (hat.T @ (hat @ (self.y / sd))), 1 - squares(hat)[:, None])
