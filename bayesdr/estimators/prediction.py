"""From prepared samples to draws of the linear predictor η."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.glm import Inputs, Posterior
from bayesdr.glm.predictive import Predictive
from bayesdr.reduction.base import Projection
from bayesdr.responses import Response

PREDICTIVE_DRAWS = 1000
LEAST_RELIABILITY = 0.25


def inputs_of(fit: Fit, new: NewSamples) -> Inputs:
    """What η is a function of, with the terms of the reduction fitted to all training samples."""
    terms = fit.terms(fit.reduction.projection(new.X, new.covariates))
    return Inputs(terms, new.covariates, new.table)


def predictive(
    fit: Fit,
    response: Response,
    new: NewSamples,
    spread: bool = False,
    n_draws: int = PREDICTIVE_DRAWS,
) -> Predictive:
    """For new samples. `spread` adds the reduction's own uncertainty."""
    posterior = fit.posterior.thin(n_draws)
    eta = posterior.eta(inputs_of(fit, new))
    if not spread:
        return Predictive(posterior, eta)
    return Predictive(posterior, eta, _errors(fit, response, posterior, new.X, new.covariates))


def out_of_fold(fit: Fit, response: Response, spread: bool = False) -> Predictive:
    """For the training samples: out of fold in the reduction, and left out of the GLM."""
    data, posterior = fit.trained(), fit.posterior.thin(PREDICTIVE_DRAWS)
    errors = None
    if spread:
        unseen = ~fit.resampled().inside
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

    so each posterior draw gets the error at its own size |γ| = Σ|γ_k|. `usable` (halves × samples)
    keeps a training sample to the halves that left it out.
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
    return (_size(gamma)[:, None] * z @ scaled).reshape(shape)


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
