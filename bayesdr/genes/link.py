"""How a contrast is linked to the factors, and whether that link is more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr.genes.shrinkage import log_t
from bayesdr.reduction.factors import FactorModel

ROBUST_STEPS = 5
MIXTURE_STEPS = 20
#: What the regression leaves is a mixture: noise; less than noise, in genes that sit at a floor;
#: and noise plus an effect of the gene's own. Columns: mean, own variance, noise, starting share.
PARTS = np.array(
    [
        [0, 0, 1, 60],
        [0, 0, 0.25, 3],
        [0, 400, 1, 1],
        *([mean, (0.3 * mean) ** 2, 1, 1] for mean in (2.5, -2.5, 4, -4, 7, -7)),
    ]
)
#: The theoretical width of the noise counts for this many genes.
THEORY_COUNT = 100

PRIOR_REAL = 0.5
#: Variances of a real link's t statistic, and how fast its chance falls with a factor's rank.
REAL_VARIANCES = np.array([9.0, 33.0, 129.0])[:, None]
DECAYS = np.array([2.0, 1.0, 0.5, 0.0])[:, None, None]
#: Variances of a gene's t statistic along its loadings: by chance, then under a real link.
GENE_VARIANCES = np.array([1.0, 3.0, 9.0, 33.0, 129.0])[:, None]
SHARE_STEPS = 50


@dataclass(frozen=True, eq=False)
class Link:
    """The regression, across genes, of a contrast on the genes' projections on the factors.

    `width` is the variance that it leaves in genes with no effect, over its value in theory.
    """

    slopes: Array
    covariance: Array
    width: float


def fit_link(t: Array, projections: Array, t_df: float, factors: FactorModel) -> Link:
    """Fit the link on the genes with no effect of their own, without knowing which they are.

    `t` and `projections` (factors × genes) are in units of each gene's specific noise. A
    redescending regression gives the start, and EM on a mixture refines it, which matters when
    many effects share a sign.
    """
    left = t
    for _ in range(ROBUST_STEPS):
        noise = max(float(np.median(left**2)) / 0.455, 0.25)  # 0.455 is the median of χ²(1)
        weighted = projections / (noise * (1 + (left**2 / (9 * noise)) ** 2))
        covariance = np.linalg.inv(weighted @ projections.T + np.eye(len(projections)))
        slopes = covariance @ (weighted @ t)
        left = t - slopes @ projections
    width, (means, own, noises, counts) = 1.0, PARTS.T[:, :, None]
    for _ in range(MIXTURE_STEPS):
        distance, variance = left - means, width * noises + own
        member = special.softmax(np.log(counts) + log_t(distance**2, variance, t_df), axis=0)
        counts = member.sum(axis=1, keepdims=True) + 1e-9
        pull = member * distance * (t_df + 1) / (t_df * variance + distance**2)
        slopes += min(width / noise, 1) * covariance @ (projections @ pull.sum(axis=0) - slopes)
        width = (width * pull[0] @ left + THEORY_COUNT) / (counts[0, 0] + THEORY_COUNT)
        width = max(width, 1 / factors.slack)
        left = t - slopes @ projections
    # A strong link carries the loadings' error into every gene. Width beyond that is signal.
    widest = factors.slack * max(1, (1 + slopes @ slopes) * factors.precision.mean())
    return Link(slopes, covariance, min(width, widest))


def probability_real(by_factor: Array, by_gene: Array, df: int) -> Array:
    """For each gene, the probability that what it has through the factors is more than chance.

    The arguments are the link's t statistics along each factor and along each gene's loadings.
    The genes' statistics are too alike to count as separate evidence. So one Bayes factor says
    whether any of the link is real, on some factors or along one gene's loadings (a module), and
    only then does a learned prior say for which genes.
    """

    def log_ratio(t: Array) -> Array:
        return log_t(t**2, REAL_VARIANCES, df) - log_t(t**2, 1.0, df)

    prior = 0.7 / np.arange(1, len(by_factor) + 1) ** DECAYS
    on_factors = np.logaddexp(np.log1p(-prior), np.log(prior) + log_ratio(by_factor)).sum(axis=-1)
    evidence = [
        special.logsumexp(part, b=0.5 / part.size) for part in (on_factors, log_ratio(by_gene))
    ]
    anywhere = special.expit(np.logaddexp(*evidence) + special.logit(PRIOR_REAL))
    ratios = special.softmax(log_t(by_gene**2, GENE_VARIANCES, df), axis=0)
    shares = np.full(len(ratios), 1 / len(ratios))
    for _ in range(SHARE_STEPS):
        shares *= ratios @ (1 / (shares @ ratios)) / len(by_gene)
    return anywhere * (1 - shares[0] * ratios[0] / (shares @ ratios))
