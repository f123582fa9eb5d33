"""What the posterior needs of each gene: its contrasts with and without the factors' part."""

from dataclasses import dataclass, fields

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.design import Design
from bayesdr.genes.factors import FactorModel, fit_factors
from bayesdr.genes.link import Contrast, Link, fit_link
from bayesdr.genes.regression import GeneFits
from bayesdr.genes.variances import moderated

#: The variance of all cohorts counts for this many samples in that of each.
POOLED_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class Shared:
    """What the genes of a block share: factors and, if there are any, each contrast's link."""

    design: Design
    factors: FactorModel
    links: list[Link]


@dataclass(frozen=True, eq=False)
class Statistics:
    """The last axis holds the genes; an axis before it, the contrasts.

    Attributes
    ----------
    estimate, to_effect, to_units, df, two_valued : as in `GeneFits`.
    shift, shift_variance : the part of the estimate that comes through the factors; its error.
    total, common, specific : the residual variance, the factors' part of it, and the variance
        that an estimate keeps once its shift is removed.
    uneven : 2 × contrasts × genes. The estimate's variance if samples may differ in variance, over
        that if they don't; with the factors' part, then without.
    disagreement : likewise, Cochran's Q between the cohorts over its degrees of freedom.
    """

    estimate: Array
    to_effect: Array
    to_units: Array
    df: Array
    two_valued: Array
    shift: Array
    shift_variance: Array
    total: Array
    common: Array
    specific: Array
    uneven: Array
    disagreement: Array

    def take(self, genes: Array) -> "Statistics":
        return Statistics(*(getattr(self, field.name)[..., genes] for field in fields(self)))


def joined(parts: list[Statistics]) -> Statistics:
    """The statistics of all the parts' genes."""
    names = [field.name for field in fields(Statistics)]
    return Statistics(*(np.concatenate([getattr(p, n) for p in parts], axis=-1) for n in names))


def learn_shared(fits: GeneFits, design: Design) -> Shared:
    """Learn the factors from the residuals, then each contrast's link to them."""
    factors = fit_factors(fits.residuals, design.df)
    if not len(factors.strength):
        return Shared(design, factors, [])
    noise = factors.noise(factors.specific(fits.residuals))
    noisy = noise > 0
    specific, df = moderated(noise[noisy], factors.specific_df * fits.df[noisy] / design.df)
    total, total_df = moderated(squares(fits.residuals)[noisy] / design.df, fits.df[noisy])
    projections = (factors.scores.T @ fits.residuals)[:, noisy] / np.sqrt(specific)
    ratios, links = _unevenness(fits.residuals, design)[:, noisy], []
    for estimate, ratio in zip(fits.estimate[:, noisy], ratios, strict=True):
        contrast = Contrast(
            estimate / np.sqrt(specific),
            float(np.median(df)),
            estimate / np.sqrt(total * np.maximum(ratio, 1)),
            float(np.median(total_df)),
            max(float(np.median(ratio)), 1),
        )
        links.append(fit_link(contrast, projections, factors))
    return Shared(design, factors, links)


def summarise(fits: GeneFits, shared: Shared) -> Statistics:
    """The statistics of these genes, which need not be those that `shared` was learned from."""
    design, factors = shared.design, shared.factors
    projections = factors.scores.T @ fits.residuals
    specific = fits.residuals - (factors.scores * factors.common) @ projections
    shift, shift_variance = np.zeros((2, *fits.estimate.shape))
    for c, link in enumerate(shared.links):
        shift[c] = link.slopes @ projections
        shift_variance[c] = (link.covariance @ projections * projections).sum(axis=0)
    both = fits.residuals, specific
    return Statistics(
        fits.estimate,
        fits.to_effect,
        fits.to_units,
        fits.df,
        fits.two_valued,
        shift,
        shift_variance,
        total=squares(fits.residuals) / design.df,
        common=factors.common @ projections**2 / design.df,
        specific=factors.noise(specific),
        uneven=np.array([_unevenness(part, design) for part in both]),
        disagreement=np.array([_disagreement(part, design) for part in both]),
    )


def _unevenness(residuals: Array, design: Design) -> Array:
    even = squares(residuals) / design.df
    return np.where(even > 0, divide_or_zero(design.exposure.T @ residuals**2, even), 1)


def cohort_shares(design: Design) -> Array:
    """Cohorts × contrasts: the share of the evidence that each holds; zero if next to none."""
    members = design.cohort == np.arange(design.cohort.max() + 1)[:, None]
    shares = members @ design.directions**2
    return np.where(shares > 1e-3, shares, 0)


def _disagreement(residuals: Array, design: Design) -> Array:
    """Q / (cohorts − 1), with Q = Σ (cohort's estimate − pooled estimate)² / its variance.

    That difference is c'r / c'c, for the cohort's part c of the contrast and its residuals r.
    """
    shares = cohort_shares(design)
    q = np.zeros((shares.shape[1], residuals.shape[1]))
    if len(shares) == 1:
        return q
    pooled = squares(residuals) / design.df
    for cohort, share in enumerate(shares):
        rows = design.cohort == cohort
        own = divide_or_zero((design.directions[rows].T @ residuals[rows]) ** 2, share[:, None])
        left = np.maximum(squares(residuals[rows]) - own, 0)
        df = max(design.residual_share[rows].sum() - 1, 0)
        q += divide_or_zero(own, (left + POOLED_SAMPLES * pooled) / (df + POOLED_SAMPLES))
    return divide_or_zero(q, np.maximum((shares > 0).sum(axis=0) - 1, 0)[:, None])
