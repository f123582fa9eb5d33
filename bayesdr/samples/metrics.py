"""Measures of prediction on plain arrays, each with a standard error that counts groups once."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, ndtri

from bayesdr._util.arrays import Array
from bayesdr.samples import regression
from bayesdr.samples.estimates import POSITIVE, Bounded, Estimate, Scale, Uncertain, mean
from bayesdr.samples.ranking import ordered_pairs

N_BINS = 10
#: Probabilities are kept this far from 0 and 1 before their logit is taken.
LEAST_PROBABILITY = 1e-12


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Harrell's C, a higher risk meaning an earlier event; NaN if no pair can be compared."""
    times, events, risks = np.asarray(time, float), np.asarray(event, bool), np.asarray(risk, float)
    if times.ndim != 1 or not times.shape == events.shape == risks.shape:
        raise ValueError("time, event and risk must each have one value for every sample.")
    return ordered_pairs(times, events, risks, np.ones(len(times))).value


def log_odds(probabilities: Array) -> Array:
    kept = np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log(kept) - np.log1p(-kept)


def claims(y: Array, probabilities: Array) -> tuple[Array, Array, Array]:
    """The probabilities that calibration judges, whether each came true, and its bin.

    They are those of the positive class of two, or else of the most probable class.
    """
    shown = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones_like(y)
    claimed = probabilities[np.arange(len(y)), shown]
    return claimed, y == shown, np.minimum(claimed * N_BINS, N_BINS - 1).astype(int)


@dataclass(frozen=True, eq=False)
class _AbsoluteGaps(Scale):
    """A sum of absolute gaps, which noise alone makes positive.

    The interval holds each true sum under which the one observed would be no surprise, if the true
    gaps were in proportion to `shape`. Each bin's gap is taken as normal with deviation `noise`.
    """

    shape: Array
    noise: Array

    def interval(self, found: Uncertain, prob: float) -> tuple[float, float]:
        truths = np.linspace(0, 1, 2001)
        gaps = truths[:, None] * self.shape / self.shape.sum()
        # The mean and variance of a folded normal.
        z = gaps / self.noise
        means = self.noise * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + gaps * erf(z / np.sqrt(2))
        spread = np.sqrt(np.maximum(gaps**2 + self.noise**2 - means**2, 0).sum(axis=1))
        plausible = np.abs(found.value - means.sum(axis=1)) <= ndtri((1 + prob) / 2) * spread
        held = np.append(truths[plausible], found.value)
        return (held.min() if plausible.any() else 0.0), held.max()


def calibration_error(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """The mean gap between probability and frequency, over ten bins of equal width."""
    claimed, true, bins = claims(y, probabilities)
    bins, shares = np.unique(bins, return_inverse=True)[1], weights / weights.sum()
    gaps = np.bincount(bins, shares * (true - claimed))
    # A bin's frequency is judged with two more samples that behave as claimed.
    size = np.bincount(bins, weights)
    expected = np.bincount(bins, weights * claimed) / size
    frequency = (np.bincount(bins, weights * true) + 2 * expected) / (size + 2)
    noise = np.sqrt(size * np.maximum(frequency * (1 - frequency), 1e-6)) / weights.sum()
    scale = _AbsoluteGaps(np.abs(gaps) + noise, noise)
    return mean(np.sign(gaps)[bins] * (true - claimed), weights, scale)


def calibration_slope(true: Array, claimed: Array, weights: Array) -> Estimate:
    """The slope of the outcome's log odds in the predicted ones: under 1 if those are too extreme.

    The arguments are samples × events, for one or more events that each get an intercept.
    """
    return stacked_logistic(true, log_odds(claimed), np.empty((len(true), 0)), weights)


def stacked_logistic(true: Array, scores: Array, covariates: Array, weights: Array) -> Estimate:
    """The one slope of several events (samples × events) in their scores, given the covariates."""
    varies = true.any(axis=0) & ~true.all(axis=0)
    if varies.any():
        true, scores = true[:, varies], scores[:, varies]
    n, n_events = true.shape
    others = np.kron(np.eye(n_events), np.column_stack([np.ones(n), covariates]))
    found = regression.logistic(
        true.T.ravel(), scores.T.ravel(), others, np.tile(weights, n_events)
    )
    return replace(found, influence=found.influence.reshape(n_events, n).sum(axis=0))


def calibration_intercept(true: Array, claimed: Array, weights: Array) -> Estimate:
    """What must be added to every predicted log odds (samples × events) to be right on average."""
    n, n_events = true.shape
    found = regression.logistic(
        true.T.ravel(),
        np.ones(true.size),
        np.empty((true.size, 0)),
        np.tile(weights, n_events),
        offset=log_odds(claimed).T.ravel(),
    )
    return replace(found, influence=found.influence.reshape(n_events, n).sum(axis=0))


def net_benefit(
    threshold: float, treated: Array, positive: Array, weights: Array, factor: Array | float = 1.0
) -> Estimate:
    """True positives per sample, less false ones at the odds of the threshold.

    `factor` reweighs the samples whose outcome is known, where some are censored.
    """
    worth = np.where(positive, 1, -threshold / (1 - threshold))
    return mean(treated * worth * factor, weights)


def brier(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """The squared error of the positive class's probability, or its sum over three or more."""
    squares = np.square(probabilities - np.eye(probabilities.shape[1])[y])
    return mean(squares.sum(axis=1) if squares.shape[1] > 2 else squares[:, 1], weights, POSITIVE)


def ranked_probability_score(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """For ordered classes: the Brier score of "this class or a lower one", averaged over cuts."""
    gaps = (probabilities - np.eye(probabilities.shape[1])[y]).cumsum(axis=1)[:, :-1]
    return mean(np.square(gaps).mean(axis=1), weights, POSITIVE)


def weighted_kappa(y: Array, calls: Array, weights: Array) -> Estimate:
    """Cohen's kappa for ordered codes: 1 − E(y − c)² / (the same for calls independent of y)."""
    observed = mean(np.square(y - calls), weights)
    mean_y, mean_call = np.average(y, weights=weights), np.average(calls, weights=weights)
    chance = np.average(y**2 + calls**2, weights=weights) - 2 * mean_y * mean_call
    chance = chance if chance > 1e-12 else np.nan
    moves = mean(np.square(y - mean_call) + np.square(calls - mean_y), weights).influence
    ratio = observed.value / chance
    return Estimate(1 - ratio, (ratio * moves - observed.influence) / chance, Bounded(1))


def rmse(y: Array, prediction: Array, weights: Array) -> Estimate:
    squared = mean(np.square(y - prediction), weights)
    value = float(np.sqrt(squared.value))
    return Estimate(value, squared.influence / (2 * value or 1), POSITIVE)


def r2(y: Array, prediction: Array, weights: Array) -> Estimate:
    """One minus the squared error over the variance of the held-out y."""
    error = mean(np.square(y - prediction), weights)
    spread = mean(np.square(y - mean(y, weights).value), weights)
    variance = spread.value if np.ptp(y) else np.nan
    ratio = error.value / variance
    return Estimate(1 - ratio, (ratio * spread.influence - error.influence) / variance, Bounded(1))
