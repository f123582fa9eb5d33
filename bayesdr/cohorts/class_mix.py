"""A cohort's class probabilities, averaged over what its class mix may be.

Centring in the cohort loses the level of its scores, and the level depends on the mix. So many
*guesses* at the cohort are drawn: its mix, how well the classes separate in it, and how widely each
scatters. Each guess makes the centred scores a mixture of Student-t distributions, one for each
class. Guesses are weighed by how well they fit the scores' shape, their level before centring, and
any labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayesdr._util.arrays import Array
from bayesdr.estimators.profile import Profile

#: The number of guesses is this many cells of guesses × samples × classes, within these limits.
CELLS, FEWEST_GUESSES, MOST_GUESSES = 500_000, 300, 2000
#: The mix is Dirichlet, with this weight for each class. Some guesses allow a batch of one class.
MIX_WEIGHT, LOPSIDED_WEIGHT, LOPSIDED_SHARE = 3.0, 0.3, 0.08
#: The log of the classes' separation, relative to training: its mean; how it falls with the log
#: of the scores' spread, where that has fallen; and its deviation.
SEPARATION_MEAN, SEPARATION_SLOPE, SEPARATION_SD = -0.1, 0.75, 0.35
#: The deviation of a random distortion of the class means, and of each class's log spread.
DISTORTION, SPREAD_SD = 0.2, 0.15
FREEDOM = 5.0
#: The scale of the log of the scores' spread over that in training, above and below zero.
GROWTH_SD = (0.25, 0.6)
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

    # Scores that scatter less than this mix would have in training have lost some of the signal.
    observed = max(z.var(axis=0).sum(), 1e-12)
    usual = _variance(mixes, means[None], profile.class_spreads)
    fallen = np.minimum(np.log(observed / usual) / 2, 0)
    separation = rng.normal(SEPARATION_MEAN + SEPARATION_SLOPE * fallen, SEPARATION_SD)
    turn = np.eye(width) + np.zeros((count, 1, 1))
    if width > 1:
        turn += rng.normal(0, DISTORTION * np.sqrt(2 / width), turn.shape)
    centres = np.exp(separation)[:, None, None] * means @ turn
    spreads = profile.class_spreads * np.exp(rng.normal(0, SPREAD_SD, mixes.shape))
    # Each guess takes the unit that gives it the scores' variance.
    units = np.sqrt(observed / _variance(mixes, centres, spreads))
    centres, spreads = centres * units[:, None, None], spreads * units[:, None]
    middles = np.einsum("gh,ghk->gk", mixes, centres)

    joint = np.log(mixes)[..., None] + _log_t(z, centres - middles[:, None], spreads)
    highest = joint.max(axis=1, keepdims=True)
    probabilities = np.exp(joint - highest)
    totals = probabilities.sum(axis=1, keepdims=True)
    probabilities /= totals
    fit = (highest + np.log(totals)).mean(axis=(1, 2))

    growth = np.log(observed / usual) / 2
    prior = (
        -(FREEDOM + 1) / 2 * np.log1p((growth / np.where(growth > 0, *GROWTH_SD)) ** 2 / FREEDOM)
    )
    if level is not None:
        drift = middles - np.einsum("h,ghk->gk", profile.shares, centres)
        sd = level.error * np.sqrt(profile.variance_along(slopes @ whiten) / width)
        seen = (level.shift @ whiten)[None]
        prior += _log_t(seen, drift[:, None], np.full((count, 1), sd)).ravel()
    shaped = softmax(prior + fit * min(n_samples, SHAPE_SAMPLES))
    weights = SHAPE_DOUBT * softmax(prior) + (1 - SHAPE_DOUBT) * shaped
    known = np.flatnonzero(labels >= 0)
    said = np.log(probabilities[:, labels[known], known] + 1e-4).sum(axis=1)
    weights = softmax(np.log(weights + 1e-300) + said)
    return Guesses(weights, mixes, probabilities.transpose(0, 2, 1))


def _variance(mixes: Array, centres: Array, spreads: Array) -> Array:
    """Each guess's variance between and within classes, summed over the scores' columns."""
    offsets = centres - (mixes[..., None] * centres).sum(axis=1, keepdims=True)
    return (mixes * (np.square(offsets).sum(axis=2) + centres.shape[2] * spreads**2)).sum(axis=1)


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
    """Guesses × classes × points: spherical Student-t log densities, but for a constant."""
    squares = np.square(centres).sum(axis=2, keepdims=True) + np.square(points).sum(axis=1)
    squares -= 2 * centres @ points.T
    width, sd = points.shape[1], sd[..., None]
    standard = np.maximum(squares, 0) / (sd**2 * (FREEDOM - 2))
    return -(FREEDOM + width) / 2 * np.log1p(standard) - width * np.log(sd)
