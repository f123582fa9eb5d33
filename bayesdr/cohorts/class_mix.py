"""A cohort's class probabilities, averaged over what its class mix may be.

Centring in the cohort loses the level of its scores, and the level depends on the mix. So many
*guesses* at the cohort are drawn: its mix, how well the classes separate in it, and how widely each
scatters. Each guess makes the centred scores a mixture of Student-t distributions, one for each
class. Guesses are weighed by how well they fit the scores' shape, their level before centring, and
any labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bayesdr._util.arrays import Array
from bayesdr.estimators.profile import Profile

#: The number of guesses is this many cells of guesses × samples × classes, within these limits.
CELLS, FEWEST_GUESSES, MOST_GUESSES = 600_000, 300, 3000
#: The mix is Dirichlet, with this weight for each class. Some guesses allow a batch of one class.
MIX_WEIGHT, LOPSIDED_WEIGHT, LOPSIDED_SHARE = 3.5, 0.3, 0.08
#: The log of the classes' separation, relative to training: its mean; how it falls with the log
#: of the scores' spread, where that has fallen; and its deviation.
SEPARATION_MEAN, SEPARATION_SLOPE, SEPARATION_SD = -0.1, 0.75, 0.25
#: The deviation of a random distortion of the class means, and of each class's log spread.
DISTORTION, SPREAD_SD = 0.25, 0.2
FREEDOM = 5.0
#: Scores are seldom quite such a mixture. So their shape counts as at most this many samples, and
#: has this probability of meaning nothing.
SHAPE_SAMPLES, SHAPE_DOUBT = 25, 0.35


@dataclass(frozen=True, eq=False)
class Level:
    """The scores' mean before centring, less that in training; its error, in their deviations."""

    shift: Array
    error: float


@dataclass(frozen=True, eq=False)
class Guesses:
    """Each guess's weight, its class mix, and its samples × classes probabilities."""

    weights: Array
    mixes: Array
    probabilities: Array

    def mean(self) -> Array:
        return np.tensordot(self.weights, self.probabilities, 1)


def guess_classes(
    scores: Array,
    profile: Profile,
    slopes: Array,
    *,
    expected: Array,
    prevalence: Array | None,
    level: Level | None,
    labels: Array,
    n_samples: int,
    rng: np.random.Generator,
) -> Guesses:
    """Weigh guesses at a cohort.

    Parameters
    ----------
    scores : samples × columns of η, centred in the cohort.
    slopes : what makes such scores of the profile's features.
    expected : the mix to expect, knowing nothing of the genes.
    prevalence : the mix, if it is known. The cohort is then a sample of `n_samples` from it.
    labels : each sample's class, or −1.
    """
    whiten = _whitening(slopes.T @ profile.covariance @ slopes, scores)
    z, means = scores @ whiten, (profile.means - profile.mean) @ slopes @ whiten
    n_classes, width = means.shape
    count = int(np.clip(CELLS // (len(z) * n_classes), FEWEST_GUESSES, MOST_GUESSES))
    mixes = _mixes(expected, prevalence, n_samples, count, rng)

    fallen = min(np.log(max(scores.var(axis=0).sum() / profile.variance_along(slopes), 1e-6)), 0)
    separation = rng.normal(SEPARATION_MEAN + SEPARATION_SLOPE * fallen / 2, SEPARATION_SD, count)
    turn = np.eye(width) + np.zeros((count, 1, 1))
    if width > 1:
        turn += rng.normal(0, DISTORTION * np.sqrt(2 / width), turn.shape)
    centres = np.exp(separation)[:, None, None] * means @ turn
    middles = np.einsum("gh,ghk->gk", mixes, centres)
    spreads = profile.class_spreads * np.exp(rng.normal(0, SPREAD_SD, mixes.shape))
    # Each guess's unit makes its variance, between and within classes, that of the scores.
    offsets = centres - middles[:, None]
    variance = (mixes * (np.square(offsets).sum(axis=2) + width * spreads**2)).sum(axis=1)
    units = np.sqrt(max(z.var(axis=0).sum(), 1e-12) / variance)

    joint = np.log(mixes)[:, None] + _log_t(
        z, offsets * units[:, None, None], spreads * units[:, None]
    )
    total = logsumexp(joint, axis=2)
    log_probabilities = joint - total[..., None]
    prior = np.zeros(count)
    if level is not None:
        drift = (middles - np.einsum("h,ghk->gk", profile.shares, centres)) * units[:, None]
        sd = level.error * np.sqrt(profile.variance_along(slopes @ whiten) / width)
        prior = _log_t((level.shift @ whiten)[None], drift[:, None], np.full((count, 1), sd))[
            :, 0, 0
        ]
    shaped = softmax(prior + total.mean(axis=1) * min(n_samples, SHAPE_SAMPLES))
    weights = SHAPE_DOUBT * softmax(prior) + (1 - SHAPE_DOUBT) * shaped
    known = np.flatnonzero(labels >= 0)
    said = np.logaddexp(log_probabilities[:, known, labels[known]], np.log(1e-4)).sum(axis=1)
    return Guesses(softmax(np.log(weights + 1e-300) + said), mixes, np.exp(log_probabilities))


def _mixes(
    expected: Array, prevalence: Array | None, n_samples: int, count: int, rng: np.random.Generator
) -> Array:
    n_classes = len(expected)
    if prevalence is not None:
        # The stated prevalence is often the cohort's own, so half of its sampling error is allowed.
        mixes = rng.dirichlet(4 * n_samples * prevalence, count)
    else:
        mixes = rng.dirichlet(MIX_WEIGHT * n_classes * (expected + 1 / n_classes) / 2, count)
        lopsided = round(LOPSIDED_SHARE * count)
        mixes[:lopsided] = rng.dirichlet(np.full(n_classes, LOPSIDED_WEIGHT), lopsided)
    mixes = np.maximum(mixes, 0.005 / n_classes)
    return mixes / mixes.sum(axis=1, keepdims=True)


def _whitening(within: Array, scores: Array) -> Array:
    """Columns of η × directions in which the scores scatter by 1 within a training class."""
    variances, axes = np.linalg.eigh(within)
    used = variances > 1e-8 * variances.max()
    if not used.any():
        return np.eye(scores.shape[1])
    return axes[:, used] / np.sqrt(np.maximum(variances[used], 0.01 * variances.max()))


def _log_t(points: Array, centres: Array, sd: Array) -> Array:
    """Guesses × points × classes: spherical Student-t log densities, but for a constant."""
    squares = (
        np.square(points).sum(axis=1)[:, None]
        - 2 * points @ centres.transpose(0, 2, 1)
        + np.square(centres).sum(axis=2)[:, None]
    )
    width, sd = points.shape[1], sd[:, None]
    standard = np.maximum(squares, 0) / (sd**2 * (FREEDOM - 2))
    return -(FREEDOM + width) / 2 * np.log1p(standard) - width * np.log(sd)
