"""How well a score puts samples in order: concordance, AUC and the ROC curve, all by sorting."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.samples.estimates import PAIR_SHARE, Estimate


def ordered_pairs(
    time: Array, event: Array, risk: Array, weights: Array, strata: Array | None = None
) -> Estimate:
    """Among pairs in which one sample is known to fail first, the share where its risk is higher.

    Tied risks count a half. A time censored at an event's time is taken to be the later one.
    With `strata`, integer codes, only samples of the same stratum are paired.
    """
    strata = np.zeros(len(time), dtype=int) if strata is None else strata
    pairs, right = np.zeros((2, len(time)))
    for stratum in np.unique(strata):
        rows = strata == stratum
        pairs[rows], right[rows] = _pair_sums(time[rows], event[rows], risk[rows], weights[rows])
    count = pairs.sum() if pairs.sum() > 1e-9 * weights.mean() ** 2 else np.nan
    value = float(np.clip(right.sum() / count, 0, 1))
    return Estimate(value, 2 * (right - value * pairs) / count, PAIR_SHARE, event & (weights > 0))


def _pair_sums(time: Array, event: Array, risk: Array, weights: Array) -> tuple[Array, Array]:
    """For each sample, the weight of the pairs that it is in, and of those in the right order."""
    step = _ranks(2 * _ranks(time) + ~event)
    rank, failing = _ranks(risk), weights * event
    later, later_and_lower = _later(step, rank, weights)
    earlier, earlier_and_higher = _later(step.max() - step, rank.max() - rank, failing)
    return (
        failing * later + weights * earlier,
        failing * later_and_lower + weights * earlier_and_higher,
    )


def _later(step: Array, rank: Array, weights: Array) -> tuple[Array, Array]:
    """For each sample, the weight of those at later steps, and of those with a lower rank too.

    As in a merge sort, the steps are cut into runs of 2, 4, 8, …, and the first half of each run
    is looked up in its sorted second half. Every pair meets in exactly one run.
    """
    later, lower = np.zeros((2, len(step)))
    n_ranks, half = rank.max() + 1, 1
    while half <= step.max():
        run, second = step // (2 * half), step // half % 2 == 1
        keys = run * n_ranks + rank
        order = np.argsort(keys[second])
        ordered, sums = keys[second][order], np.append(0, weights[second][order].cumsum())
        start, asked = run[~second] * n_ranks, keys[~second]
        before, below, through, end = (
            sums[np.searchsorted(ordered, key)]
            for key in (start, asked, asked + 1, start + n_ranks)
        )
        later[~second] += end - before
        lower[~second] += (below + through) / 2 - before
        half *= 2
    return later, lower


def _ranks(values: Array) -> Array:
    """0, 1, 2, … in the order of the values, with ties equal."""
    return np.unique(values, return_inverse=True)[1]


def separation(
    positive: Array, score: Array, weights: Array, strata: Array | None = None
) -> Estimate:
    """The AUC: the chance that a positive sample scores above a negative one."""
    found = ordered_pairs(np.zeros(len(score)), positive, score, weights, strata)
    sides = positive & (weights > 0), ~positive & (weights > 0)
    return Estimate(found.value, found.influence, found.scale, min(sides, key=np.count_nonzero))


def roc_curve(positive: Array, score: Array, weights: Array) -> tuple[Array, Array]:
    """The false and the true positive rate, as the threshold falls through every score."""
    place = _ranks(-score)
    false, true = (np.bincount(place, weights * side).cumsum() for side in (~positive, positive))
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def levelled(score: Array, level: Array) -> Array:
    """Scores from several fitted models, each measured from its own model's `level`.

    Holding samples out tilts a fit's level against them, so pooled scores would be ranked by the
    make-up of the folds. Samples with equal scores share their mean level: otherwise the levels
    alone would break their tie, and in the model's favour.
    """
    tie = _ranks(score)
    return (score - (np.bincount(tie, level) / np.bincount(tie))[tie]).round(9)
