"""A site's slope and offset, from class probabilities or from labels.

The parameters θ are the log of the slope on the genes' part of η, then an offset for each of its
columns, then any tilt (see `Site`). The likelihood is the model's own family, so this serves every
kind of response.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, ndtri

from bayesdr._util.arrays import Array
from bayesdr.cohorts.class_mix import Guesses
from bayesdr.estimators.prediction import posterior_at
from bayesdr.estimators.profile import normal_errors
from bayesdr.estimators.profiling import at_mean
from bayesdr.estimators.site import Site, Tilted
from bayesdr.glm import Posterior
from bayesdr.samples.target import Target

STEP = 1e-3
MOST_ITERATIONS = 50
N_ERRORS = 200
#: Priors on θ have heavy tails, so that labels can overrule them.
FREEDOM = 4.0
#: The deviation of the log of the site's noise, and the number of points that average over it.
NOISE_SD, NOISE_POINTS = 0.7, 15
#: The precision of a faint prior, which keeps θ finite where the classes do not overlap.
FAINT = 0.02


@dataclass(frozen=True, eq=False)
class Scores:
    """Some samples' η at the posterior mean, as the genes' part and the rest: samples × columns."""

    posterior: Posterior
    genes: Array
    rest: Array

    def take(self, rows: Array) -> "Scores":
        return replace(self, genes=self.genes[rows], rest=self.rest[rows])

    def eta(self, theta: Array) -> Array:
        """η for each row of θ, in the shape of as many draws."""
        offsets = theta[:, None, 1 : 1 + self.genes.shape[1]]
        eta = self.rest + np.exp(theta[:, :1, None]) * self.genes + offsets
        return eta if self.posterior.family.per_class else eta[..., 0]

    def log_proba(self, theta: Array) -> Array:
        """The log class probabilities for each row of θ."""
        posterior = at_mean(self.posterior, len(theta))
        family: Any = posterior.family
        if (tilts := theta[:, None, 1 + self.genes.shape[1] :]).size:
            family = Tilted(family, tilts)
        return family.log_proba(self.eta(theta), posterior.values)

    def probabilities(self, site: Site) -> Array:
        """Samples × classes, at this site."""
        theta = np.concatenate([[np.log(site.slope)], site.offset, site.tilt])
        return np.exp(self.log_proba(theta[None])[0])


def matched_to(scores: Scores, wanted: Array, fixed_slope: bool = False) -> tuple[Array, Array]:
    """The θ whose class probabilities are nearest to those wanted, by cross-entropy.

    Also returns how θ moves with them, to first order: parameters × samples × classes. Fisher
    scoring, with J the slope of the log probabilities P in θ, steps by (Σ P·J·Jᵀ)⁻¹ Σ wanted·J.
    """
    size = max(1 + scores.genes.shape[1], wanted.shape[1])
    theta, precision = np.zeros(size), np.full(size, FAINT)
    precision[0] = 1e9 if fixed_slope else 0.5
    for _ in range(MOST_ITERATIONS):
        logs = scores.log_proba(theta + STEP * np.vstack([np.zeros(size), np.eye(size)]))
        P = np.exp(logs[0])
        J = (logs[1:] - logs[0]) / STEP
        J -= (J * P).sum(axis=2, keepdims=True)
        inverse = np.linalg.inv(np.tensordot(J * P, J, ((1, 2), (1, 2))) + np.diag(precision))
        step = inverse @ (np.tensordot(J, wanted, 2) - precision * theta)
        theta += step / max(1, np.abs(step[0]) / 0.5, np.abs(step).max() / 1.5)
        if np.abs(step).max() < 1e-3:
            break
    return theta, np.tensordot(inverse, J, 1)


def with_prevalence(site: Site, scores: Scores, ratio: Array) -> Site:
    """The site, with each class's prior probability multiplied by its `ratio`."""
    wanted = scores.probabilities(site) * ratio
    sloped = replace(scores, genes=site.slope * scores.genes)
    theta = matched_to(sloped, wanted / wanted.sum(axis=1, keepdims=True), fixed_slope=True)[0]
    offset, tilt = np.split(theta[1:], [len(site.offset)])
    return replace(site, offset=offset, tilt=tilt)


def with_guesses(site: Site, scores: Scores, guesses: Guesses, labels: Array) -> Site:
    """The site with the θ of the guesses' mean probabilities, and its errors over them.

    A labelled sample counts with its label, so with many labels this is a plain recalibration.
    """
    mean = guesses.mean()
    wanted = np.where(labels[:, None] < 0, mean, np.eye(mean.shape[1])[labels])
    theta, response = matched_to(scores, wanted)
    # The cohort is itself a sample, as if its classes had been drawn from these probabilities.
    sampling = np.tensordot(response * mean, response, ((1, 2), (1, 2)))
    chosen = np.searchsorted(guesses.weights.cumsum(), (np.arange(N_ERRORS) + 0.5) / N_ERRORS)
    # A change δ in the log probabilities changes the probabilities by P·δ, to first order.
    logs = np.log(guesses.probabilities[chosen] + 1e-9)
    changes = np.exp(scores.log_proba(theta[None])) * (logs - logs.mean(axis=0))
    moves = np.tensordot(changes, response, ((1, 2), (1, 2)))
    size = 1 + len(site.offset)
    errors = np.random.default_rng(0).permutation(moves + normal_errors(sampling, N_ERRORS))
    slope, offset, tilt = float(np.exp(theta[0])), theta[1:size], theta[size:]
    return replace(site, slope=slope, offset=offset, tilt=tilt, errors=errors[:, :size])


def with_labels(site: Site, scores: Scores, target: Target) -> Site:
    """The site, given these samples' y: the posterior's mode, and the covariance at it."""
    variances, axes = np.linalg.eigh(site.covariance)
    factor = axes * np.sqrt(np.maximum(variances, 0))
    start, size = np.append(np.log(site.slope), site.offset), len(factor)
    points = ndtri((np.arange(NOISE_POINTS) + 0.5) / NOISE_POINTS) if site.noise else np.zeros(1)
    points = points / (points.std() or 1.0)
    posterior = at_mean(posterior_at(replace(site, projection=None), scores.posterior), len(points))

    def cost(standard: Array) -> float:
        """Minus the log posterior of θ and the log noise, in units of their prior deviations."""
        thetas = np.tile(start + factor @ standard[:size], (len(points), 1))
        thetas[:, 1:] += site.noise * np.exp(NOISE_SD * standard[size]) * points[:, None]
        each = logsumexp(posterior.log_density(scores.eta(thetas), target), axis=0)
        prior = (FREEDOM + 1) / 2 * np.log1p(standard**2 / FREEDOM).sum()
        return float(prior - target.weights @ each)

    bounds = [(-100.0, 100.0)] * size + [(-5.0, 5.0)]
    with np.errstate(over="ignore", invalid="ignore"):
        mode = minimize(cost, np.zeros(size + 1), method="L-BFGS-B", bounds=bounds).x
    curvatures, turn = np.linalg.eigh(_hessian(cost, mode))
    covariance = (turn / np.maximum(curvatures, 0.5) @ turn.T)[:size, :size]
    theta = start + factor @ mode[:size]
    return replace(
        site,
        slope=float(np.exp(theta[0])),
        offset=theta[1:],
        errors=normal_errors(factor @ covariance @ factor.T),
        noise=float(site.noise * np.exp(NOISE_SD * mode[size])),
    )


def _hessian(function: Callable[[Array], float], point: Array) -> Array:
    steps = 10 * STEP * np.eye(len(point))
    centre, singly = function(point), [function(point + step) for step in steps]
    hessian = np.empty((len(point), len(point)))
    for i, j in zip(*np.triu_indices(len(point)), strict=True):
        both = function(point + steps[i] + steps[j])
        hessian[i, j] = hessian[j, i] = both - singly[i] - singly[j] + centre
    return hessian / (10 * STEP) ** 2
