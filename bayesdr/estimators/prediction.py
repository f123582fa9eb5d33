"""From prepared samples to draws of the linear predictor η."""

from dataclasses import replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.estimators import caution
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import NewSamples, with_far_covariates
from bayesdr.estimators.profiling import feature_slopes, features_of, profile_of
from bayesdr.estimators.site import Site, Tilted
from bayesdr.glm import Inputs, Posterior, RandomIntercept
from bayesdr.glm.predictive import Predictive
from bayesdr.reduction.base import Projection
from bayesdr.responses import Response
from bayesdr.responses.classes import ClassFamily
from bayesdr.study.study import Encoding

PREDICTIVE_DRAWS = 1000
LEAST_RELIABILITY = 0.25


def inputs_of(fit: Fit, new: NewSamples) -> Inputs:
    """What η is a function of: the terms of the whole reduction, or of the site's version of it."""
    site = _site(fit, new)
    projection = (site and site.projection) or fit.reduction.projection
    terms = fit.terms(projection(new.X, new.covariates))
    if new.encoding is not None:
        terms = with_site_slope(fit, new.encoding, terms)
    return Inputs(terms, new.covariates, new.table, new.cohorts)


def with_site_slope(fit: Fit, encoding: Encoding, terms: Array) -> Array:
    """The terms, stretched about their training mean by the slope of the fit's site."""
    if fit.site is None or fit.site.slope == 1:
        return terms
    centre = profile_of(fit, encoding).mean[: fit.terms.centre.size].reshape(terms.shape[1:])
    return centre + fit.site.slope * (terms - centre)


def predictive(
    fit: Fit,
    response: Response,
    new: NewSamples,
    spread: bool = False,
    n_draws: int = PREDICTIVE_DRAWS,
) -> Predictive:
    """For new samples. `spread` adds the reduction's own uncertainty.

    Samples that are unlike the training data, or lack a block, are held back; see `caution`.
    """
    site = _site(fit, new)
    posterior = posterior_at(site, fit.posterior.thin(n_draws))
    new, explained = caution.with_blocks_made_up(fit, with_far_covariates(fit, new))
    inputs, doubt, widening = caution.held_back(fit, new, inputs_of(fit, new), explained)
    eta = posterior.eta(inputs)
    errors = np.zeros(())
    if spread:
        errors = _errors(fit, response, posterior, new.X, new.covariates)
        # They grow with the distance, but a far sample is no longer taken at its word.
        factors = (site.slope if site else 1.0) / np.maximum(new.departure, 1)
        errors *= factors.reshape(-1, *[1] * (eta.ndim - 2))
    if site is not None and new.encoding is not None:
        eta, site_errors = at_site(fit, new.encoding, inputs, eta)
        errors = errors + site_errors
    if doubt is not None:
        eta += doubt.noise(fit, new, len(eta)).reshape(eta.shape)
        if spread and fit.hidden_size and fit.terms.names:
            errors = errors + doubt.hidden(fit, len(eta))
    if widening is not None and spread:
        errors = errors + widening.noise(fit, new, len(eta)).reshape(eta.shape)
    return Predictive(posterior, eta, errors if spread else None)


def posterior_at(site: Site | None, posterior: Posterior) -> Posterior:
    """The posterior as the site uses it.

    A site on another platform has a level of its own, in place of a training cohort's.
    """
    if site is not None and site.tilt.size and isinstance(posterior.family, ClassFamily):
        posterior = replace(posterior, family=Tilted(posterior.family, site.tilt))
    by_cohort = [
        part
        for part in posterior.components
        if isinstance(part, RandomIntercept) and not part.column
    ]
    if site is None or site.projection is None or not by_cohort:
        return posterior
    level = posterior.draws["intercept"] + posterior.draws["cohort_effect"].mean(axis=2)
    others = [part for part in posterior.components if part is not by_cohort[0]]
    return replace(posterior, components=others, draws=posterior.draws | {"intercept": level})


def _site(fit: Fit, new: NewSamples) -> Site | None:
    return None if new.encoding is None else fit.site


def at_site(fit: Fit, encoding: Encoding, inputs: Inputs, eta: Array) -> tuple[Array, Array]:
    """η at the site, and the errors that only its intervals are to carry.

    For classes, the site's slope and offset were fitted to probabilities that are averaged over
    the errors already. To average over them again would make the model too timid. On another
    platform they also take the place of the posterior's own scale and intercept.
    """
    site = fit.site
    assert site is not None
    gene_part = (features_of(inputs) - profile_of(fit, encoding).mean) @ feature_slopes(fit)[0]
    errors = site.errors_in(gene_part, len(eta))
    errors, eta = errors.reshape(eta.shape), eta + site.offset.reshape(eta.shape[2:])
    if not len(encoding.response.levels):
        return eta + errors, np.zeros(eta.shape)
    if site.projection is None:
        return eta, errors
    return np.repeat(eta.mean(axis=0, keepdims=True), len(eta), axis=0), errors


def out_of_fold(fit: Fit, response: Response, spread: bool = False) -> Predictive:
    """For the training samples: out of fold in the reduction, and left out of the GLM."""
    data, posterior = fit.trained(), fit.posterior.thin(PREDICTIVE_DRAWS)
    errors = None
    if spread:
        unseen = ~np.asarray(fit.resampled().inside)
        errors = _errors(fit, response, posterior, data.X, data.target.covariates, unseen)
    return Predictive(posterior, posterior.eta(data.inputs), errors).leaving_out(data.target)


def _errors(
    fit: Fit,
    response: Response,
    posterior: Posterior,
    X: Array,
    covariates: Array,
    usable: Array | None = None,
) -> Array:
    """Draws of the reduction's error in η: normal, with the covariance of η over half-samples.

    A half-sample's estimate varies around the whole sample's about as much as that varies between
    studies. With d_b the deviation of η in half b, per unit of |γ| and centred over the B halves,

        error = |γ| · Σ_b z_b·d_b / √(B − 1),  z_b ~ Normal(0, 1),

    so each posterior draw gets the error at its own size |γ| = Σ|γ_k|, joined in quadrature by
    any size that the study could miss. `usable` (halves × samples) keeps a training sample to the
    halves that left it out.
    """
    gamma = posterior.flat("gamma")
    shape = len(gamma), len(X), *posterior.flat("intercept").shape[1:]
    if not fit.terms.names:
        return np.zeros(shape)
    deviations = _deviations(fit, X, covariates) / _size(fit.paired_draws())[:, None, None]
    if response.bounds_truth:
        # An estimate that is shrunk by its reliability b misses the truth by 1/√b times its spread.
        deviations /= np.sqrt(max(fit.resampled().reliability, LEAST_RELIABILITY))
    n_halves = len(deviations)
    used = (np.ones((n_halves, len(X)), dtype=bool) if usable is None else usable)[:, :, None]
    centred = (deviations - deviations.mean(axis=0, where=used)) * used
    scaled = (centred / np.sqrt(used.sum(axis=0) - 1)).reshape(n_halves, -1)
    z = np.random.default_rng([fit.seed, 2]).standard_normal((len(gamma), n_halves))
    size = np.hypot(_size(gamma), fit.hidden_size)
    return (size[:, None] * z @ scaled).reshape(shape)


def _deviations(fit: Fit, X: Array, covariates: Array) -> Array:
    """Halves × samples × outputs: η by each half's reduction, minus η by the whole sample's."""
    resamples, whole = fit.resampled(), fit.reduction.projection(X, covariates)
    n_halves, width = resamples.directions.shape[1:]
    side_by_side = Projection(
        resamples.directions.reshape(-1, n_halves * width),
        resamples.adjustment.reshape(-1, n_halves * width),
    )
    redone = side_by_side(X, covariates).reshape(-1, n_halves, width).transpose(1, 0, 2)
    pairs = zip(redone, fit.paired_draws(), strict=True)
    if fit.combined:  # the halves' directions hold their γ already
        return np.array([half - whole @ fit.mix(gamma) for half, gamma in pairs])
    return np.array(
        [(fit.terms(half) - fit.terms(whole)) @ np.column_stack([gamma]) for half, gamma in pairs]
    )


def _size(gamma: Array) -> Array:
    """The sum of each draw's absolute coefficients: τ, under the stacking prior."""
    return np.abs(gamma).reshape(len(gamma), -1).sum(axis=1)
