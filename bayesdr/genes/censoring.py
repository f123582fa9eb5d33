"""The regression of genes whose low values go missing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from bayesdr._util.arrays import Array
from bayesdr.genes.design import Design
from bayesdr.genes.weighted import fit_weighted, residual_df

STEPS = 10
#: The typical gene's variance counts for this many degrees of freedom in each gene's own.
PRIOR_DF = 2


@dataclass(frozen=True)
class Detection:
    """A value x is missing at random, or else if x + softness·σ·ε is below its gene's limit.

    Here σ is the gene's residual deviation, and ε is standard normal.

    Attributes
    ----------
    random_rate : the chance that a value is missing at random.
    variance : σ² in a typical gene.
    """

    random_rate: float
    softness: float
    variance: float


class Censored(NamedTuple):
    """Units × genes, but for `score`.

    Attributes
    ----------
    values : with each gap at its expected value, if it is a low one.
    weights : for a gap, the probability that it is a low one; 0 for a wild value; else 1.
    worth : the share of an observation that each value is worth.
    information : the weights for the standard error of a contrast; as a rule, `worth`.
    score : the log likelihood of all the genes, up to a constant.
    """

    values: Array
    weights: Array
    worth: Array
    information: Array
    score: float


def fit_censored(
    design: Design,
    values: Array,
    missing: Array,
    wild: Array,
    detection: Detection,
    highest_limit: Array | float = np.inf,
) -> Censored:
    """Fit each gene by EM, with its limit set so that it expects as many gaps as it has.

    With ρ² = 1 / (1 + softness²), a = ρ·(limit − μ) / σ and λ = φ(a) / Φ(a), a value goes missing
    as a low one with probability Φ(a). It then has mean μ − ρσλ, and holds the share ρ²λ·(λ + a)
    of the information on μ that a measured value holds.
    """
    rate, rho = detection.random_rate, (1 + detection.softness**2) ** -0.5
    low_share = np.maximum((missing.mean(axis=0) - rate) / (1 - rate), 0.1 / len(values))
    limit = np.minimum(np.where(missing | wild, np.inf, values).min(axis=0), highest_limit)
    kept = 1.0 - wild
    values, weights = np.where(missing, limit, values), np.where(missing, 0.5, kept)
    worth = weights
    for _ in range(STEPS):
        fitted = fit_weighted(design, values, weights).fitted
        sum_of_squares = (weights * (values - fitted) ** 2).sum(axis=0)
        df = np.maximum(residual_df(design, worth), 0)
        sd = np.sqrt((sum_of_squares + PRIOR_DF * detection.variance) / (df + PRIOR_DF))
        # One Newton step, of at most a deviation, toward mean Φ(a) = low_share.
        a = rho * (limit - fitted) / sd
        step = (low_share - ndtr(a).mean(axis=0)) / (_density(a).mean(axis=0) + 1e-3)
        limit = np.minimum(limit + step.clip(-1, 1) * sd / rho, highest_limit)

        a = (rho * (limit - fitted) / sd).clip(-8, 8)
        below = ndtr(a)
        ratio, chance = _density(a) / below, rate + (1 - rate) * below
        values = np.where(missing, fitted - rho * sd * ratio, values)
        weights = np.where(missing, 1 - rate / chance, kept)
        worth = np.where(missing, weights * rho**2 * ratio * (ratio + a), kept)

    detected = log_ndtr((values - limit) / (detection.softness * sd))
    measured = detected - ((values - fitted) / sd) ** 2 / 2 - np.log(sd)
    score = np.where(missing, np.log(chance), measured).sum()
    return Censored(values, weights, worth, worth, score)


def _density(z: Array) -> Array:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
