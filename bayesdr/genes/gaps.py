"""Missing values: left out where they fall at random, and censored where they are low values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.design import Design
from bayesdr.genes.weighted import fit_weighted, residual_df

#: The z statistic above which a block's gaps are not random.
CLEAR = 3.5
#: The chance that any gene's random gaps are taken to follow y.
FALSE_ALARM = 0.01
STEPS = 8
#: The typical gene's variance counts for this many degrees of freedom in each gene's own.
PRIOR_DF = 2


@dataclass(frozen=True)
class GapPattern:
    """How the gaps of one block of genes arise.

    Attributes
    ----------
    low : whether low values go missing more often than others.
    random_rate : if so, the chance that any other value is missing.
    variance : the residual variance of a typical gene.
    n_genes : how many genes the block has.
    """

    low: bool
    random_rate: float
    variance: float
    n_genes: int


def learn_gap_pattern(design: Design, values: Array, missing: Array, n_genes: int) -> GapPattern:
    """Gaps are low values if scarce genes have more, or if they sit where y lowers a gene."""
    seen = (~missing).astype(float)
    fit, df = fit_weighted(design, values, seen), residual_df(design, seen)
    variance = divide_or_zero(squares(seen * (values - fit.fitted)), np.maximum(df, 0))
    usable = variance > 0
    if not usable.any():
        return GapPattern(False, 0.0, 1.0, n_genes)
    typical = float(np.median(variance[usable]))

    rate = missing.mean(axis=0)[usable]
    level = divide_or_zero((seen * values).sum(axis=0), seen.sum(axis=0))[usable]
    place = (np.argsort(np.argsort(level)) + 0.5) / len(level)
    if _z_of_sum((0.5 - place) * (rate - rate.mean())) > CLEAR:
        return GapPattern(True, float(rate[place > 0.75].mean()), typical, n_genes)
    shift = divide_or_zero(fit.effects, fit.lengths * np.sqrt(variance + typical))
    against = -(shift * (design.directions.T @ missing)).sum(axis=0)
    return GapPattern(_z_of_sum(against) > CLEAR, 0.0, typical, n_genes)


def _z_of_sum(terms: Array) -> float:
    """The z statistic of a sum of independent terms whose means would be zero."""
    return float(divide_or_zero(terms.sum(), np.sqrt(terms @ terms)))


def censored_genes(design: Design, missing: Array, pattern: GapPattern) -> Array:
    """Which genes' gaps may be low values: all, or else those whose gaps clearly follow y."""
    partly = missing.any(axis=0) & ((~missing).sum(axis=0) >= 2)
    if pattern.low:
        return partly
    adjusted = design.adjusted(missing.astype(float))
    # The score test, which unlike t stays finite if the gaps of a small study happen to split it.
    variance = squares(adjusted) / (design.df + design.response.shape[1])
    z = divide_or_zero(np.abs(design.directions.T @ adjusted).max(axis=0), np.sqrt(variance))
    tests = 2 * design.directions.shape[1] * pattern.n_genes
    return partly & (z > -ndtri(FALSE_ALARM / tests))


def fill_censored(
    design: Design, values: Array, missing: Array, wild: Array, pattern: GapPattern
) -> tuple[Array, Array, Array]:
    """Fit each gene by EM, with its gaps below its least value or else missing at random.

    With a = (limit − μ) / σ and λ = φ(a) / Φ(a), a value below the limit has mean μ − σλ and holds
    the share λ·(λ + a) of the information on μ that a measured value holds.

    Returns
    -------
    values : with each gap at its mean, if it is a low value.
    weights : for a gap, the probability that it is one; 0 for a `wild` value; else 1.
    worth : the share of an observation that each value is worth.
    """
    limit, kept = np.where(missing | wild, np.inf, values).min(axis=0), 1.0 - wild
    values, weights = np.where(missing, limit, values), np.where(missing, 0.5, kept)
    worth, rate = weights, pattern.random_rate
    for _ in range(STEPS):
        fitted = fit_weighted(design, values, weights).fitted
        sum_of_squares = (weights * (values - fitted) ** 2).sum(axis=0)
        df = np.maximum(residual_df(design, worth), 0)
        sd = np.sqrt((sum_of_squares + PRIOR_DF * pattern.variance) / (df + PRIOR_DF))
        a = ((limit - fitted) / sd).clip(-8, 8)
        ratio = np.exp(-(a**2) / 2 - log_ndtr(a)) / np.sqrt(2 * np.pi)
        low = (1 - rate) * ndtr(a)
        values = np.where(missing, fitted - sd * ratio, values)
        weights = np.where(missing, low / (low + rate), kept)
        worth = np.where(missing, weights * ratio * (ratio + a), kept)
    return values, weights, worth
