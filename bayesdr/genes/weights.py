"""Which values weigh less: low counts, and wild values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bayesdr._util.arrays import Array, squares
from bayesdr.genes.design import Design

GENES_PER_BIN = 50
MOST_BINS = 30
#: A wild value is this many standard deviations from what the other samples predict, and so far
#: out that only this share of normal genes would have one.
WILD_DEVIATIONS, WILD_CHANCE = 5.0, 1e-3
#: It is also this many times as far from the gene's median as any other value.
WILD_LEAD = 1.5
#: A sample that is wild in more than this share of the genes, and this many, is an odd one.
ODD_SHARE, ODD_COUNT = 0.1, 20


@dataclass(frozen=True, eq=False)
class CountTrend:
    """The variance of a log count, as a function of its expected size.

    Attributes
    ----------
    levels, log_variances : points of the curve. A level is a value of X at the usual depth.
    depth : each unit's log2 library size, less the mean of those.

    References
    ----------
    Law, Chen, Shi and Smyth (2014). voom: precision weights unlock linear model analysis tools
    for RNA-seq read counts. Genome Biology 15, R29.
    """

    levels: Array
    log_variances: Array
    depth: Array

    def precision(self, fitted: Array) -> Array:
        """One over the variance of each value, from its fitted value: units × genes."""
        return np.exp(-np.interp(fitted + self.depth[:, None], self.levels, self.log_variances))


def learn_count_trend(design: Design, values: Array, library_sizes: Array) -> CountTrend | None:
    """The median variance in bins of genes of like abundance; None if no gene has any."""
    variance = squares(design.residuals(design.adjusted(values))) / design.df
    level, variance = values.mean(axis=0)[variance > 0], variance[variance > 0]
    if not len(level):
        return None
    n_bins = np.clip(len(level) // GENES_PER_BIN, 1, MOST_BINS)
    bins = np.array_split(np.argsort(level), n_bins)
    levels, variances = np.transpose([(level[b].mean(), np.median(variance[b])) for b in bins])
    # Zeros all look alike, but that does not make the lowest counts precise.
    variances = np.maximum.accumulate(variances[::-1])[::-1]
    depth = design.units @ np.log2(library_sizes)
    return CountTrend(levels, np.log(variances), depth - depth.mean())


def wild_values(design: Design, values: Array, residuals: Array) -> tuple[Array, Array]:
    """The units and the genes of values that stand alone, far from all others; one in a gene."""
    n_units = len(values)
    if design.df < 2:
        return np.empty(0, int), np.empty(0, int)
    limit = max(WILD_DEVIATIONS, -stdtrit(design.df - 1, WILD_CHANCE / (2 * n_units)))
    # Leaving out a unit lowers the sum of squares by r² / (1 − leverage), and its t statistic is
    # given by t² = (df − 1)·that / (what is left).
    removed, total = residuals**2 / design.residual_share[:, None], squares(residuals)
    least = total * limit**2 / (design.df - 1 + limit**2)
    genes = np.flatnonzero(removed.max(axis=0) > least)
    distance = np.abs(values[:, genes] - np.median(values[:, genes], axis=0))
    runner_up, farthest = np.partition(distance, n_units - 2, axis=0)[-2:]
    units = distance.argmax(axis=0)
    wild = (farthest > WILD_LEAD * runner_up) & (removed[units, genes] > least[genes])
    return units[wild], genes[wild]


def odd_units(design: Design, values: Array) -> Array:
    """Which units stand out in many genes at once.

    That is variation which genes share, and not a slip in one value. It is left to the factors,
    which could not learn it if it were removed from some genes and not from others.
    """
    units, _ = wild_values(design, values, design.residuals(design.adjusted(values)))
    return np.bincount(units, minlength=len(values)) > max(ODD_SHARE * values.shape[1], ODD_COUNT)
