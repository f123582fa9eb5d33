"""Which genes differ with y, and by how much, allowing for the correlation between genes.

A gene's estimate is its effect, plus noise of its own, plus a shift that it gets through the
factors that it shares with other genes. There are two accounts of a study. If y moves few genes,
its link to the factors is chance, and removing the shift leaves a sharper estimate. If y moves
genes broadly, the shift belongs to the effect. In each account the effects have a prior that is
learned from all genes, and the posterior is the mean of the two, weighted by their probabilities.
"""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.posterior import Effects, select
from bayesdr.genes.regression import Regression
from bayesdr.genes.shrinkage import Shrunken, blend, shrink
from bayesdr.genes.statistics import (
    Shared,
    Statistics,
    cohort_shares,
    joined,
    learn_shared,
    summarise,
)
from bayesdr.genes.variances import moderated
from bayesdr.samples.target import Target

__all__ = ["Effects", "gene_effects", "select"]

#: Imaginary genes with no effect, for each real one, that join in learning the prior.
DOUBT = 0.02
#: How far a gene's shared error replaces its posterior variance, rather than adding to it.
OVERLAP = 0.5


def gene_effects(
    X: Array,
    target: Target,
    gaps: Array | None = None,
    library_sizes: Array | None = None,
    blocks: Array | None = None,
) -> Effects:
    """The posterior of each gene's effects, one for each column of `target.columns`.

    Parameters
    ----------
    X : samples × genes, with any finite number in a gap.
    gaps : which values of X were not measured.
    library_sizes : each sample's, if X holds log2 counts per million.
    blocks : a label for each gene. Each block has its own factors and priors.

    Returns
    -------
    Effects
        Differences or slopes in the units of X; for survival, log hazard ratios per unit of X.

    References
    ----------
    Stephens (2017). False discovery rates: a new deal. Biostatistics 18, 275–294.
    """
    codes = np.zeros(X.shape[1]) if blocks is None else np.asarray(blocks)
    null, center, spread, heterogeneity = np.zeros((4, target.columns.shape[1], X.shape[1]))
    null[:], scale = 1, np.zeros(X.shape[1])
    for code in np.unique(codes):
        genes = np.flatnonzero(codes == code)
        shared, statistics = _measure(Regression(X, target, genes, gaps, library_sizes))
        scale[genes] = np.sqrt(statistics.total) * statistics.to_units
        # I² = 1 − (cohorts − 1) / Q.
        heterogeneity[:, genes] = 1 - 1 / np.maximum(statistics.disagreement[0], 1)
        null[:, genes], center[:, genes], spread[:, genes] = posteriors(statistics, shared)
    pooled = len(np.unique(target.cohorts)) > 1
    return Effects(null, center, spread, scale, heterogeneity if pooled else None)


def _measure(regression: Regression) -> tuple[Shared, Statistics]:
    """Learn what the genes share from some of them; then pass over the others."""
    fits = regression.fit(regression.training)
    shared = learn_shared(fits, regression.design)
    others = np.setdiff1d(np.arange(len(regression.genes)), regression.training)
    parts = [summarise(fits, shared)]
    del fits
    parts += [summarise(regression.fit(others[p]), shared) for p in regression.parts(len(others))]
    return shared, joined(parts).take(np.argsort(np.r_[regression.training, others]))


def posteriors(
    statistics: Statistics, shared: Shared, doubt: float = DOUBT, extra: Array | float = 0.0
) -> Array:
    """Each effect's probability of being zero, and its mean and deviation if not.

    The result is 3 × contrasts × genes. `extra` is added to the variance of each estimate.
    """
    design, factors = shared.design, shared.factors
    out = np.zeros((3, *statistics.estimate.shape))
    out[0] = 1
    varies = (statistics.total > 0) | statistics.estimate.any(axis=0)
    if not varies.any():
        return out
    extra = np.broadcast_to(extra, statistics.estimate.shape)[:, varies]
    genes, cohorts = statistics.take(varies), (cohort_shares(design) > 0).sum(axis=0)
    total, total_df = _variances(genes, genes.total, genes.df)
    if shared.links:
        share_of_df = factors.specific_df / design.df
        specific, specific_df = _variances(genes, genes.specific, share_of_df * genes.df)
    # From here on, each gene is in units of its moderated residual deviation.
    sd = np.sqrt(total)
    for c in np.flatnonzero(design.lengths).tolist():
        inflation = _inflation(genes, c, design.exposure[:, c], cohorts[c])
        doubters = doubt * len(sd)
        result = shrink(
            genes.estimate[c] / sd, inflation[0] + extra[c] / total, total_df, doubters / 2
        )
        if shared.links:
            link = shared.links[c]
            # The factors' chance part is the same in many genes, so no prior can average it away.
            common = np.minimum(genes.common / total, 1)
            variance = common * inflation[0] + (1 - OVERLAP * common) * result.variance
            result = result._replace(variance=variance)
            if link.real < 1 - 1e-4:
                noise = link.width * specific * inflation[1] + genes.shift_variance[c] + extra[c]
                own = (genes.estimate[c] - genes.shift[c]) / sd
                result = blend(shrink(own, noise / total, specific_df, doubters), result, link.real)
        out[:, c, varies] = _in_units(result, sd * genes.to_effect[c])
    return out


def _in_units(result: Shrunken, unit: Array) -> tuple[Array, Array, Array]:
    return np.where(unit > 0, result.null, 1), unit * result.mean, unit * np.sqrt(result.variance)


def _variances(genes: Statistics, variance: Array, df: Array) -> tuple[Array, Array]:
    """Moderated variances with their degrees of freedom.

    A gene that y explains exactly is all but free of noise. In discrete data, or in a gene with
    few values left, that can be an accident of ties: it then gets the variance of rounding to its
    own step.
    """
    noisy = genes.total > 0
    accident = genes.two_valued.any() | (genes.df < genes.df.max() / 2)
    explained = divide_or_zero((genes.estimate**2).max(axis=0), genes.df)
    result, result_df = (
        explained * np.where(accident, 1 / 3, 1e-6),
        np.where(accident, df, df + 100),
    )
    result[noisy], result_df[noisy] = moderated(variance[noisy], df[noisy])
    return result, result_df


def _inflation(genes: Statistics, c: int, exposure: Array, n_cohorts: int) -> Array:
    """What to multiply contrast c's variances by: with the factors' part, then without.

    It exceeds 1 in genes that are noisiest where the contrast weighs most, as in a small class,
    and in genes on which the cohorts disagree.
    """
    inflation = _beyond_chance(genes.uneven[:, c], 2 * len(exposure) * exposure.var())
    if n_cohorts < 2:
        return inflation
    return np.maximum(inflation, _beyond_chance(genes.disagreement[:, c], 2 / (n_cohorts - 1)))


def _beyond_chance(ratios: Array, by_chance: float) -> Array:
    """Each ratio less two of its deviations by chance, but at least 1 and its row's median."""
    usual = np.maximum(np.median(ratios, axis=-1, keepdims=True), 1)
    return np.maximum(ratios - 2 * np.sqrt(by_chance), usual)
