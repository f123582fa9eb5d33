"""Missing values, filled so that "too low to detect" is kept and a random gap does little harm.

A gene's gaps are filled with its mean, lowered as far as they seem to be low values. Two things
show that: the gene has more gaps than abundant genes have, or its values run into the limit of
detection.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayesdr._util.arrays import Array
from bayesdr.preparation.steps import Batch, Step

# If a normal's lower tail is cut off, the tail's mean is about this many of the remaining
# values' deviations below their mean: 2.2 for a tenth or a fifth, and 2.6 for a half.
LOW_SHIFT = 2.3


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Fills each gene's gaps with its `value`. `low` is the share of them taken as low values."""

    value: Array
    low: Array

    @classmethod
    def learn(cls, batch: Batch, others: Array | None = None) -> "Fill":
        """Learn from the batch. For a panel, `others` holds more genes, to show what is usual."""
        observed = np.hstack([_observed(part) for _, part in batch.parts()])
        share, mean, sd, _ = observed
        if not share.any():
            return cls(mean, np.zeros(len(mean)))
        background = observed if others is None else _observed(others)
        explained = np.maximum(
            share - _most_by_chance(background, len(batch.X)), _share_cut_off(observed, background)
        )
        low = np.clip(explained / np.where(share > 0, share, np.inf), 0, 1)
        # A deviation from few values is unreliable, so the typical gene's counts as two more.
        n_values = (1 - share) * len(batch.X)
        sd = np.sqrt((n_values * sd**2 + 2 * np.median(background[2]) ** 2) / (n_values + 2))
        return cls(mean - low * LOW_SHIFT * sd, low)

    def apply(self, batch: Batch) -> None:
        if not any(np.isnan(part).any() for _, part in batch.parts()):
            return
        batch.gaps = np.empty(batch.X.shape, bool)
        for genes, part in batch.writable_parts():
            batch.gaps[:, genes] = np.isnan(part)
            np.copyto(part, self.value[genes], where=batch.gaps[:, genes], casting="same_kind")

    def sentence(self) -> str:
        return "If x is missing, use `if_missing`."

    def columns(self) -> dict[str, Array]:
        return {"if_missing": self.value}


def _observed(part: Array) -> Array:
    """Each gene's share of gaps, and the mean, deviation and least of its other values."""
    mean = part.mean(axis=0, dtype=float)
    gappy = np.isnan(mean)
    share, sd, least = np.zeros((3, len(mean)))
    if gappy.any():
        seen = ~np.isnan(part)
        counts = seen.sum(axis=0)
        least = np.fmin.reduce(part, axis=0)
        # Measured from the least value, a constant gene's mean is exact.
        above = np.where(seen, part - least, 0).astype(float)
        rise = above.sum(axis=0) / np.maximum(counts, 1)
        squares = np.where(seen, (above - rise) ** 2, 0).sum(axis=0)
        mean, sd = np.nan_to_num(least + rise), np.sqrt(squares / np.maximum(counts - 1, 1))
        share = 1 - counts / len(part)
    else:
        sd, least = part.std(axis=0), part.min(axis=0)
    return np.array([share, mean, sd, least])


def _most_by_chance(background: Array, n_samples: int) -> float:
    """The largest share of gaps that is usual in the more abundant half of the genes."""
    share, mean = background[:2, background[0] < 1]
    if not share.size:
        return 1.0
    share = share[mean >= np.median(mean)]
    usual, upper = np.quantile(share, [0.5, 0.84])
    rate = max(usual, 1 / n_samples)
    binomial = np.sqrt(rate * (1 - rate) / n_samples)
    return float(usual + 2.5 * max(upper - usual, binomial))


def _share_cut_off(observed: Array, background: Array) -> Array:
    """The share of each gene's values that a limit at the block's least value would have hidden.

    A normal cut off below at a, with h = φ(a) / (1 − Φ(a)), is left with its mean
    (h − a) / √(1 + a h − h²) deviations above the cut. That is solved for Φ(a).
    """
    _, mean, sd, _ = observed
    limit = np.fmin.reduce(background[3])
    if (background[3] == limit).mean() > 0.5:
        return np.zeros(len(mean))  # low values are recorded, as this floor
    cut = np.linspace(2, -5, 71)
    hazard = np.exp(-(cut**2) / 2) / np.sqrt(2 * np.pi) / ndtr(-cut)
    height = (hazard - cut) / np.sqrt(1 + cut * hazard - hazard**2)
    heights = np.divide(mean - limit, sd, out=np.full(len(sd), np.inf), where=sd > 0)
    return np.interp(heights, height, ndtr(cut), right=0)
