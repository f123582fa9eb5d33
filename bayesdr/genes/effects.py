"""Which genes differ with y, and by how much, allowing for the correlation between genes.

A gene's least-squares contrast is its effect, plus what it gets through the factors that it shares
with other genes, plus its own noise. Where y's link to the factors is chance, removing the second
part leaves a sharper estimate. Where the link is real, that part belongs to the effect. Each
gene's posterior is a mixture of the two accounts.
"""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks, squares
from bayesdr.genes.design import Design
from bayesdr.genes.link import Link, fit_link, probability_real
from bayesdr.genes.posterior import Effects, select
from bayesdr.genes.shrinkage import Posterior, blend, moderated, shrink
from bayesdr.reduction.factors import FactorModel, fit_factors, training_genes
from bayesdr.samples.target import Target

__all__ = ["Effects", "gene_effects", "select"]

#: Imaginary genes with no effect, for each real one: without factors, and with them. What factors
#: leave of correlated genes has heavier tails than t.
DOUBT, DOUBT_WITH_FACTORS = 0.1, 0.2
#: How far a gene's shared error replaces its posterior variance, rather than adding to it.
OVERLAP = 0.5


def gene_effects(
    X: Array,
    target: Target,
    gaps: Array | None = None,
    library_sizes: Array | None = None,
    blocks: Array | None = None,
) -> Effects:
    """The posterior of each gene's contrasts, one per column of `target.columns`."""
    design = Design.of(target)
    factors, links = _learn(X, design)
    genes = _Summary.of(X, design, factors, links)
    null = np.ones((len(design.lengths), X.shape[1]))
    center, spread = np.zeros((2, *null.shape))
    if genes.varies.any():
        total = _variances(genes, genes.total, design.df)
        specific = _variances(genes, genes.specific, factors.specific_df)
        for c, length in enumerate(design.lengths):
            posterior = _posterior(genes, c, total, specific, design.exposure[:, c], factors, links)
            unit = length * np.sqrt(total[0])
            null[c, genes.varies] = posterior.null
            center[c, genes.varies] = unit * posterior.mean
            spread[c, genes.varies] = unit * np.sqrt(posterior.variance)
    scale = np.zeros(X.shape[1])
    scale[genes.varies] = np.sqrt(genes.total)
    return Effects(null, center, spread, scale)


def _learn(X: Array, design: Design) -> tuple[FactorModel, list[Link]]:
    """The factors and, if there are any, each contrast's link to them."""
    adjusted = design.adjusted(X[:, training_genes(*X.shape)])
    residuals = design.residuals(adjusted)
    factors = fit_factors(residuals, design.df)
    if not len(factors.strength):
        return factors, []
    noisy = residuals.any(axis=0)
    noise = factors.noise(factors.specific(residuals))[noisy]
    variance, df = moderated(noise, factors.specific_df)
    contrasts = ((design.contrasts / design.lengths).T @ adjusted)[:, noisy] / np.sqrt(variance)
    projections = (factors.scores.T @ residuals)[:, noisy] / np.sqrt(variance)
    return factors, [fit_link(t, projections, float(np.median(df)), factors) for t in contrasts]


@dataclass(frozen=True, eq=False)
class _Summary:
    """One pass over X. Besides the mask `varies`, the last axis holds the genes that vary.

    Attributes
    ----------
    discrete : whether a gene that y does not explain takes only two values.
    explained, total, common : variances: y's part, the residuals, and the factors' part of those.
    specific : the variance that a contrast keeps once the factors are removed.
    estimate : contrasts × genes, each contrast scaled to unit length.
    shift, shift_variance : the part of the estimate that comes through the factors; its error.
    uneven, uneven_specific : the contrast's variance where samples may differ in variance, over
        that where they don't; before and after the factors are removed.
    """

    varies: Array
    discrete: bool
    explained: Array
    total: Array
    common: Array
    specific: Array
    estimate: Array
    shift: Array
    shift_variance: Array
    uneven: Array
    uneven_specific: Array

    @classmethod
    def of(cls, X: Array, design: Design, factors: FactorModel, links: list[Link]) -> "_Summary":
        variances = np.empty((4, X.shape[1]))
        contrasts = np.zeros((5, len(design.lengths), X.shape[1]))
        discrete = False
        for block in gene_blocks(4 * len(X), X.shape[1]):
            values = X[:, block]
            adjusted = design.adjusted(values)
            residuals = design.residuals(adjusted)
            projections, specific = factors.scores.T @ residuals, factors.specific(residuals)
            variances[:, block] = (
                squares(design.response.T @ adjusted) / design.df,
                squares(residuals) / design.df,
                factors.common @ projections**2 / design.df,
                factors.noise(specific),
            )
            extreme = (values == values.min(axis=0)) | (values == values.max(axis=0))
            discrete |= bool(np.any(extreme.all(axis=0) & (variances[1, block] > 0)))
            estimate, shift, shift_variance, *uneven = contrasts[:, :, block]
            estimate[:] = (design.contrasts / design.lengths).T @ adjusted
            for c, link in enumerate(links):
                shift[c] = link.slopes @ projections
                shift_variance[c] = (link.covariance @ projections * projections).sum(axis=0)
            for out, part in zip(uneven, (residuals**2, specific**2), strict=True):
                even = part.sum(axis=0) / design.df
                out[:] = np.divide(design.exposure.T @ part, even, out=out + 1, where=even > 0)
        varies = variances[:2].any(axis=0)
        return cls(varies, discrete, *variances[:, varies], *contrasts[:, :, varies])


def _variances(genes: _Summary, variance: Array, df: float) -> tuple[Array, Array]:
    """Moderated variances with their degrees of freedom.

    A gene that y explains exactly is all but free of noise. In discrete data that can be an
    accident of ties, so there it gets the variance of rounding to its own step.
    """
    noisy = genes.total > 0
    out = genes.explained * (1 / 3 if genes.discrete else 1e-6)
    dfs = np.full(len(out), df if genes.discrete else df + 100.0, dtype=float)
    out[noisy], dfs[noisy] = moderated(variance[noisy], df)
    return out, dfs


def _inflation(uneven: Array, exposure: Array) -> Array:
    """What to multiply variances by, for genes that are noisiest where the contrast weighs most.

    The ratios are drawn toward 1 as far as they vary only as they would with even noise.
    """
    by_chance, seen = 2 * len(exposure) * exposure.var(), np.mean((uneven - 1) ** 2)
    trust = np.sqrt(1 - by_chance / seen) if seen > by_chance else 0.0
    return 1 + trust * np.maximum(uneven - 1, 0)


def _posterior(
    genes: _Summary,
    c: int,
    total: tuple[Array, Array],
    specific: tuple[Array, Array],
    exposure: Array,
    factors: FactorModel,
    links: list[Link],
) -> Posterior:
    """Contrast c's posterior, in units of each gene's moderated residual deviation."""
    (variance, df), (noise, noise_df) = total, specific
    unit = np.sqrt(variance)
    estimate, inflation = genes.estimate[c] / unit, _inflation(genes.uneven[c], exposure)
    doubters = (DOUBT_WITH_FACTORS if links else DOUBT) * len(estimate)
    if not links:
        return shrink(estimate, inflation, df, doubters)

    link, shift = links[c], genes.shift[c] / unit
    common, shift_variance = genes.common / variance, genes.shift_variance[c] / variance
    noise = link.width * noise / variance * _inflation(genes.uneven_specific[c], exposure)
    if_chance = shrink(estimate - shift, noise + shift_variance, noise_df, doubters)

    if_real = shrink(estimate, inflation, df)
    # The factors' chance part is the same in many genes, so the prior cannot average it away.
    shared = np.minimum(common, 1)
    if_real = if_real._replace(
        variance=shared * inflation + (1 - OVERLAP * shared) * if_real.variance
    )

    chance = np.maximum(exposure @ factors.scores**2, 1 / factors.df)
    by_factor = link.slopes / np.sqrt(chance + np.diag(link.covariance))
    by_gene = shift / np.sqrt(np.maximum(common * inflation + shift_variance, 1e-300))
    return blend(if_chance, if_real, probability_real(by_factor, by_gene, factors.df))
