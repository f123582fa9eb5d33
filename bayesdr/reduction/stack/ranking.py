"""Which genes a term favours, and by how much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.stack.terms import Ranking, Term

#: A term weighs this many genes, shared among the columns of y, each of which has LEAST_POOL.
POOL, LEAST_POOL = 250, 25
#: The term on co-expressed genes weighs this many.
COEXPRESSED_POOL = 1000
#: It drops a gene that has less than this share of the best gene's variance.
NEGLIGIBLE = 1e-3
#: How fast `doubt` falls as the best gene passes what chance gives.
DOUBT_POWER = 4


@dataclass(frozen=True, eq=False)
class GeneStatistics:
    """What the training rows say about each gene, once the covariates are regressed out.

    Attributes
    ----------
    unit_y : the columns of y, at length one.
    marginal : columns of y × genes, their products.
    spread : each gene's sum of squares.
    total_weight : of the rows.
    """

    genes: ScaledGenes
    unit_y: Array
    marginal: Array
    spread: Array
    total_weight: float

    @cached_property
    def varies(self) -> Array:
        return self.spread > 1e-11 * self.genes.n_samples * self.genes.sd**2

    @cached_property
    def within(self) -> Array:
        """Each gene's deviation given y; zero if it is constant."""
        values, vectors = np.linalg.eigh(self.unit_y.T @ self.unit_y)
        to_orthonormal = divide_or_zero(vectors, np.sqrt(values * (values > 1e-10)))
        unexplained = self.spread - squares(to_orthonormal.T @ self.marginal)
        unexplained = np.maximum(unexplained, 1e-6 * np.abs(self.spread))
        return np.sqrt(self.varies * unexplained / self.total_weight)

    def pool(self, ranking: Ranking, all_genes_slopes: Array) -> "Pool":
        """The best genes by one statistic. A t statistic's denominator also scales its genes."""
        if ranking == "coexpression":
            # It ignores y. What a gene shares with others is less likely to be measurement error.
            shared = self.varies * divide_or_zero(self.genes.sd, self.genes.whitened_sd)
            return Pool(shared[None], self.varies, COEXPRESSED_POOL)
        if ranking == "whitened":
            # A gene's slope in the fit on all genes is its product with that fit's residuals.
            denominator = divide_or_zero(self.varies, self.genes.whitened_sd)
            return Pool(np.abs(all_genes_slopes.T) * denominator, self.varies)
        deviation = self.within + self.genes.typical if ranking == "moderated" else self.within
        scale = divide_or_zero(self.varies, deviation)
        return Pool(np.abs(self.marginal) * scale, scale)


class Pool:
    """The best genes for each column of y, by a statistic that is columns of y × genes."""

    def __init__(self, statistic: Array, scale: Array, size: int = POOL) -> None:
        n_columns, n_genes = statistic.shape
        cut = max(n_genes - max(size // n_columns, LEAST_POOL), 0)
        least = np.partition(statistic, cut, axis=1)[:, cut, None]
        # Copies of a gene differ by rounding only, and are in or out together.
        self.genes = np.flatnonzero((statistic > least * (1 - 1e-9)).any(axis=0))
        best = statistic.max(axis=1, keepdims=True)
        self.strength = divide_or_zero(statistic[:, self.genes], best)
        self.scale, self._statistic = scale[self.genes], statistic

    @cached_property
    def doubt(self) -> float:
        """1 if the best gene leads by no more than chance would give; near 0 if by far more.

        Of p null genes, the largest z² is about 2·log p, and the median 0.455.
        """
        z2 = np.square(self._statistic[self._statistic > 0])
        if z2.size < 2:
            return 1.0
        chance = 2 * np.log(z2.size) * np.median(z2) / 0.455
        return float(min(chance / z2.max(), 1) ** DOUBT_POWER)

    def prior(self, term: Term) -> tuple[Array, Array]:
        """The genes that matter to the term, and the prior deviations of their slopes.

        Each column of y brings the same total of variance.
        """
        variance = self.strength**term.power
        variance = divide_or_zero(variance, variance.sum(axis=1, keepdims=True)).sum(axis=0)
        kept = variance > NEGLIGIBLE * variance.max(initial=0)
        return self.genes[kept], np.sqrt(variance[kept]) * self.scale[kept]
