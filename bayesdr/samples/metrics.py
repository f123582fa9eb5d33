"""Measures of prediction on plain arrays, each with a standard error that counts groups once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesdr._util.arrays import Array, gene_blocks

N_BINS = 10


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and each sample's first-order share of its sampling error."""

    value: float
    influence: Array

    def se(self, groups: Array) -> float:
        """The cluster-robust standard error, from integer group codes."""
        return float(np.linalg.norm(np.bincount(groups, self.influence)))


def mean(values: Array, weights: Array) -> Estimate:
    """The weighted mean; not a number if nothing has weight."""
    shares = weights / (weights.sum() or np.nan)
    value = shares @ values
    return Estimate(float(value), shares * (values - value))


def total(values: Array, groups: Array) -> Estimate:
    """The sum over groups, whose number is taken as fixed."""
    size = np.bincount(groups)
    typical = values.sum() / np.count_nonzero(size)
    return Estimate(float(values.sum()), values - typical / size[groups])


def average(estimates: list[Estimate]) -> Estimate:
    """The plain mean of those estimates that are defined."""
    known = [e for e in estimates if np.isfinite(e.value)] or estimates
    return Estimate(
        float(np.mean([e.value for e in known])), np.mean([e.influence for e in known], axis=0)
    )


def ordered_pairs(time: Array, event: Array, risk: Array, weights: Array) -> Estimate:
    """Among pairs in which one sample is known to fail first, the share where its risk is higher.

    Tied risks count a half. A time censored at an event's time is taken to be the later one.
    """
    n = len(time)
    pairs, right = np.zeros((2, n))
    for block in gene_blocks(n, n):
        first = time[block, None]
        usable = event[block, None] & ((first < time) | ((first == time) & ~event))
        counted = usable * weights[block, None] * weights
        ordered = counted * (1 + np.sign(risk[block, None] - risk)) / 2
        for sums, matrix in (pairs, counted), (right, ordered):
            sums[block] += matrix.sum(axis=1)
            sums += matrix.sum(axis=0)
    count = pairs.sum() or np.nan
    value = right.sum() / count
    return Estimate(float(value), 2 * (right - value * pairs) / count)


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Harrell's C, a higher risk meaning an earlier event; NaN if no pair can be compared."""
    times, events, risks = np.asarray(time, float), np.asarray(event, bool), np.asarray(risk, float)
    if times.ndim != 1 or not times.shape == events.shape == risks.shape:
        raise ValueError("time, event and risk must each have one value for every sample.")
    return ordered_pairs(times, events, risks, np.ones(len(times))).value


def auc(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """The area under the ROC curve; with many classes, the mean of each against the rest."""
    classes = range(probabilities.shape[1]) if probabilities.shape[1] > 2 else [1]
    never = np.zeros(len(y))
    return average([ordered_pairs(never, y == h, probabilities[:, h], weights) for h in classes])


def claims(y: Array, probabilities: Array) -> tuple[Array, Array, Array]:
    """The probabilities that calibration judges, whether each came true, and its bin.

    They are those of the positive class of two, or else of the most probable class.
    """
    shown = probabilities.argmax(axis=1) if probabilities.shape[1] > 2 else np.ones_like(y)
    claimed = probabilities[np.arange(len(y)), shown]
    return claimed, y == shown, np.minimum(claimed * N_BINS, N_BINS - 1).astype(int)


def calibration_error(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """The mean gap between probability and frequency, over ten bins of equal width."""
    claimed, true, bins = claims(y, probabilities)
    gaps = true - claimed
    return mean(np.sign(np.bincount(bins, weights * gaps))[bins] * gaps, weights)


def brier(y: Array, probabilities: Array, weights: Array) -> Estimate:
    """The squared error of the positive class's probability, or its sum over three or more."""
    squares = np.square(probabilities - np.eye(probabilities.shape[1])[y])
    return mean(squares.sum(axis=1) if squares.shape[1] > 2 else squares[:, 1], weights)


def rmse(y: Array, prediction: Array, weights: Array) -> Estimate:
    error = mean(np.square(y - prediction), weights)
    root = np.sqrt(error.value)
    return Estimate(float(root), error.influence / (2 * root or 1))


def r2(y: Array, prediction: Array, weights: Array) -> Estimate:
    """One minus the squared error over the variance of the held-out y."""
    error = mean(np.square(y - prediction), weights)
    spread = mean(np.square(y - mean(y, weights).value), weights)
    variance = spread.value if np.ptp(y) else np.nan
    ratio = error.value / variance
    return Estimate(1 - ratio, (ratio * spread.influence - error.influence) / variance)
