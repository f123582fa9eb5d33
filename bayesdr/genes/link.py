"""How a contrast is linked to the factors, and whether that link is more than chance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr.genes.factors import FactorModel
from bayesdr.genes.shrinkage import log_t

ROBUST_STEPS = 8
#: A gene this many standard deviations from the regression has an effect of its own.
OUTLYING = 3.0
#: The genes within this many standard deviations show the width of the noise.
CENTRE = 2.5
LEAST_WIDTH = 0.25

#: The odds, before the data, that y moves the genes broadly, and so their factors too.
PRIOR_ODDS = 4.0
#: If it does: the variance that it adds, over that of the noise. Each is as likely as the others.
BREADTHS = np.array([0.5, 1, 2, 4, 8, 16, 64])[:, None]
#: The chance that it moves nothing but the factors, and so adds no width.
FACTORS_ONLY = 0.05
#: The leading factors are judged together, and any factor alone, at this variance of its t.
LEADING, ALONE = 10, 33.0
#: The most that the strongest few genes can add to the log odds.
MOST_LEAD = 3.0


@dataclass(frozen=True, eq=False)
class Link:
    """The regression, across genes, of a contrast on the genes' projections on the factors.

    Attributes
    ----------
    slopes, covariance : its coefficients, and their error.
    width : the variance that it leaves in a gene with no effect, over that variance in theory,
        as far as chance can explain it.
    real : the probability that y really moves the factors.
    """

    slopes: Array
    covariance: Array
    width: float
    real: float


class Contrast(NamedTuple):
    """One contrast in the genes that the link is learned from.

    Attributes
    ----------
    t, t_df : the estimates over each gene's specific deviation, and its degrees of freedom.
    plain_t, plain_df : the estimates over each gene's whole deviation, and those of that.
    uneven : how many times unequal variances between samples multiply the variance of t.
    """

    t: Array
    t_df: float
    plain_t: Array
    plain_df: float
    uneven: float


def fit_link(contrast: Contrast, projections: Array, factors: FactorModel) -> Link:
    """Fit the link robustly, so that a minority of genes with their own effects do not bend it.

    `projections` (factors × genes) are in units of each gene's specific deviation.
    """
    t, t_df, plain_t, plain_df, uneven = contrast
    left = t
    for _ in range(ROBUST_STEPS):
        width = _width(left, t_df)
        weighted = projections / (width * (1 + (left**2 / (OUTLYING**2 * width)) ** 2))
        covariance = np.linalg.inv(weighted @ projections.T + np.eye(len(projections)))
        slopes = covariance @ (weighted @ t)
        left = t - slopes @ projections
    # The regression has used up one gene's worth of freedom for each factor.
    width = _width(left, t_df) * len(t) / (len(t) - len(slopes))
    plausible = float(np.clip(width, 1, uneven * factors.slack))
    # Genes that stand out only with their shift speak for its being real.
    lead = _standing_out(plain_t, plain_df) - _standing_out(left / np.sqrt(plausible), t_df)
    log_odds = (
        np.log(PRIOR_ODDS)
        + _evidence_of_width(width, uneven, len(t), factors)
        + _evidence_of_slopes(slopes / np.sqrt(uneven), covariance, factors)
        + max(lead, 0)
    )
    return Link(slopes, covariance, plausible, float(special.expit(log_odds)))


def _width(values: Array, df: float) -> float:
    """The squared scale of Student's t, fitted to the median of the values near the centre."""
    ordered = np.sort(values**2)
    central_share = 2 * special.stdtr(df, CENTRE) - 1
    usual_median = special.stdtrit(df, 0.5 + central_share / 4) ** 2
    width = np.inf
    for _ in range(ROBUST_STEPS):
        count = np.searchsorted(ordered, CENTRE**2 * width)
        width = max(ordered[count // 2] / usual_median, LEAST_WIDTH)
    return float(width)


def _evidence_of_width(width: float, uneven: float, n_genes: int, factors: FactorModel) -> float:
    """The log Bayes factor for broad effects, which widen what the factors leave.

    By chance, the log of the width varies with the contrast, and as a median of n genes does.
    What `uneven` explains of it is known to about a third.
    """
    width /= uneven
    by_chance = factors.width_sd**2 + 2.33**2 / n_genes + (np.log(uneven) / 3) ** 2
    gaps = np.log(width) - np.log1p(BREADTHS)
    # The added variance fills the spaces between the breadths.
    ratios = log_t(gaps**2, by_chance + 0.1, 8) - log_t(np.log(width) ** 2, by_chance, 8)
    return float(np.log(FACTORS_ONLY + (1 - FACTORS_ONLY) * np.exp(ratios).mean()))


def _evidence_of_slopes(slopes: Array, covariance: Array, factors: FactorModel) -> float:
    """The log Bayes factor for a real link: on the leading factors together, or on any one.

    For random labels a slope has variance common / df, besides its own error.
    """
    t_squared = slopes**2 / (factors.common / factors.df + np.diag(covariance))
    by_chance = log_t(t_squared, 1.0, factors.df)
    # Effects may favour the stronger factors not at all, somewhat, or in proportion.
    favour = (factors.strength / factors.strength[0]) ** np.array([0, 0.5, 1])[:, None, None]
    ratios = log_t(t_squared, 1 + 2 * BREADTHS * favour, factors.df) - by_chance
    together = _log_mean(ratios[..., :LEADING].sum(axis=-1))
    prior = 1 / np.arange(1, len(slopes) + 1)
    alone = special.logsumexp(
        log_t(t_squared, ALONE, factors.df) - by_chance, b=prior / prior.sum()
    )
    return _log_mean(np.array([together, alone]))


def _standing_out(t: Array, df: float) -> float:
    """The log Bayes factor for an effect in one gene, whichever that is; from 0 to `MOST_LEAD`."""
    return float(np.clip(_log_mean(log_t(t**2, ALONE, df) - log_t(t**2, 1.0, df)), 0, MOST_LEAD))


def _log_mean(logs: Array) -> float:
    return float(special.logsumexp(logs) - np.log(logs.size))
