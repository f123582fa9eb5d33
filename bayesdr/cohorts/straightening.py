"""The linear score that comes nearest to a fit's predictions."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from bayesdr._util.arrays import Array
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.prediction import at_site, posterior_at, with_site_slope
from bayesdr.estimators.profile import Profile
from bayesdr.estimators.profiling import feature_slopes, features_of, profile_of
from bayesdr.glm import Inputs
from bayesdr.glm.predictive import Predictive
from bayesdr.preparation.steps import spread_evenly
from bayesdr.study.study import Encoding

N_SAMPLES, N_DRAWS = 400, 1000
#: The sum of the errors to this power is made least, which is nearly to make the largest least.
POWER = 6
#: Beside real samples, the error in a made-up one counts this much.
MADE_UP_WEIGHT = 0.85


class Line(NamedTuple):
    """Scores as intercept + prepared genes · `genes` + encoded covariates · `covariates`."""

    intercept: Array
    genes: Array
    covariates: Array
    error: Array


def straightened(fit: Fit, encoding: Encoding, cohort: str | None) -> Line:
    """The fit's prediction, or for classes the log odds of a softmax that is nearest to it."""
    site, profile = fit.site, profile_of(fit, encoding)
    n_terms, slope = fit.terms.centre.size, site.slope if site else 1.0
    features, importance = _examples(fit, profile)
    terms = features[:, :n_terms].reshape(len(features), *fit.terms.centre.shape)
    cohorts = None if cohort is None else np.full(len(features), cohort, dtype=object)
    inputs = Inputs(with_site_slope(fit, encoding, terms), features[:, n_terms:], cohorts=cohorts)
    posterior = posterior_at(site, fit.posterior.thin(N_DRAWS))
    eta = posterior.eta(inputs)
    if site is not None:
        eta = at_site(fit, encoding, inputs, eta)[0]

    # The posterior mean of η is a constant, plus a part for the genes and one for the covariates.
    gene_slopes, covariate_slopes = feature_slopes(replace(fit, posterior=posterior))
    parts = np.hstack([features @ gene_slopes * slope, features @ covariate_slopes])
    width = gene_slopes.shape[1]
    weights = np.vstack([np.eye(width)] * 2)
    constant = (eta.mean(axis=0).reshape(-1, width) - parts @ weights).mean(axis=0)
    response: Any = encoding.response
    error = 0.0
    if len(response.levels):
        constant, weights, error = _nearest_softmax(
            parts, response.mean(Predictive(posterior, eta)), importance
        )

    projection = (site and site.projection) or fit.reduction.projection
    to_genes = slope * gene_slopes[:n_terms] @ weights[:width]
    # The terms are affine in the reduction's columns, and those in the genes and the covariates.
    n_columns = projection.directions.shape[1]
    origin, *units = fit.terms(np.eye(n_columns + 1, n_columns, -1)).reshape(n_columns + 1, -1)
    to_columns = np.reshape([unit - origin for unit in units], (n_columns, n_terms)) @ to_genes
    adjustment = projection.adjustment @ to_columns
    return Line(
        constant + origin @ to_genes - adjustment[0],
        projection.directions @ to_columns,
        covariate_slopes[n_terms:] @ weights[width:] - adjustment[1:],
        np.array([error]),
    )


def _examples(fit: Fit, profile: Profile) -> tuple[Array, Array]:
    """Features of samples such as the equation will meet, and how much the error in each counts."""
    site, training = fit.site, fit.training
    is_elsewhere = site is not None and site.projection is not None
    # A site with a slope below 1 has terms that scatter more.
    spread = 1 / min(site.slope, 1.0) if site is not None and is_elsewhere else 1.0
    made_up = profile.mean + spread * profile.typical(N_SAMPLES)
    if training is None or is_elsewhere:
        return made_up, np.ones(N_SAMPLES)
    rows = spread_evenly(len(training.X), N_SAMPLES)
    covariates = training.inputs.covariates[rows]
    refitted = Inputs(fit.terms(fit.reduction.projection(training.X[rows], covariates)), covariates)
    real = np.vstack([features_of(training.inputs)[rows], features_of(refitted)])
    return np.vstack([made_up, real]), np.repeat([MADE_UP_WEIGHT, 1], [N_SAMPLES, len(real)])


def _nearest_softmax(parts: Array, wanted: Array, importance: Array) -> tuple[Array, Array, float]:
    """The constants and weights that make softmax(constants + parts·weights) nearest to the wanted
    probabilities, and the largest error. Of two classes, only the second has a score.
    """
    centre = parts.mean(axis=0)
    _, sizes, axes = np.linalg.svd(parts - centre, full_matrices=False)
    used = sizes > 1e-8 * sizes.max()
    whiten = axes[used].T / sizes[used] * np.sqrt(len(parts))
    design = np.column_stack([np.ones(len(parts)), (parts - centre) @ whiten])
    shape = design.shape[1], wanted.shape[1]

    def cross_entropy(flat: Array) -> tuple[float, Array]:
        P = softmax(design @ flat.reshape(shape), axis=1)
        return -np.sum(wanted * np.log(P + 1e-300)), (design.T @ (P - wanted)).ravel()

    def worst(flat: Array) -> tuple[float, Array]:
        P = softmax(design @ flat.reshape(shape), axis=1)
        errors = (P - wanted) * importance[:, None]
        total = np.sum(errors**POWER) + 1e-30
        pull = P * importance[:, None] * errors ** (POWER - 1)
        gradient = design.T @ (pull - P * pull.sum(axis=1, keepdims=True))
        return np.log(total) / POWER, gradient.ravel() / total

    found = np.zeros(shape).ravel()
    for cost in (cross_entropy, worst):
        found = minimize(cost, found, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x
    scores = found.reshape(shape)
    error = float(np.abs(softmax(design @ scores, axis=1) - wanted)[importance == 1].max())
    scores = np.diff(scores) if shape[1] == 2 else scores - scores.mean(axis=1, keepdims=True)
    weights = whiten @ scores[1:]
    return scores[0] - centre @ weights, weights, error
