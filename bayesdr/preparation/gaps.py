"""Missing values, filled so that "too low to detect" is kept and a random gap does little harm.

A gene's gaps are filled with its mean, lowered as far as they seem to be low values. Either of two
things shows that: the gene has many more gaps than abundant genes have, or the genes with gaps
have lost their lower tails.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, ndtri

from bayesdr._util.arrays import Array, squares
from bayesdr.preparation.steps import Batch, Step

# If a normal's lower tail is cut off, the tail's mean is about this many of the remaining
# values' deviations below their mean: 2.2 for a tenth or a fifth, and 2.6 for a half.
LOW_SHIFT = 2.5
FEWEST_FOR_SKEW = 8
# How often a study with only random gaps may have a gene that seems to have too many.
FALSE_ALARMS = 0.02


class Observed(NamedTuple):
    """Each gene's share of gaps, and the moments of its other values."""

    share: Array
    mean: Array
    sd: Array
    skew: Array


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Fills each gene's gaps with its `value`. `low` is the share of them taken as low values."""

    value: Array
    low: Array

    @classmethod
    def learn(cls, batch: Batch, others: Array | None = None) -> "Fill":
        """Learn from the batch. For a panel, `others` holds more genes, to show what is usual."""
        mean = np.concatenate([part.mean(axis=0, dtype=float) for _, part in batch.parts()])
        if not np.isnan(mean).any():
            return cls(mean, np.zeros(len(mean)))
        n_samples = len(batch.X)
        genes = Observed(*np.hstack([observed(part) for _, part in batch.parts()]))
        background = genes if others is None else observed(others)
        low_gaps = np.maximum(
            _in_excess(genes.share, background, n_samples),
            _cut_off(genes.share, background, n_samples),
        )
        low = np.where(genes.share < 1, low_gaps / np.maximum(genes.share, 1 / n_samples), 0)
        # A deviation from few values is unreliable, so the typical gene's counts as two more.
        n_values = (1 - genes.share) * n_samples
        variance = (n_values * genes.sd**2 + 2 * np.median(background.sd) ** 2) / (n_values + 2)
        return cls(genes.mean - low * LOW_SHIFT * np.sqrt(variance), low)

    def apply(self, batch: Batch) -> None:
        if not any(np.isnan(part).any() for _, part in batch.parts()):
            return
        batch.gaps = np.zeros(batch.X.shape, bool)
        for genes, part in batch.writable_parts():
            rows, columns = np.nonzero(np.isnan(part))
            part[rows, columns] = self.value[genes][columns]
            batch.gaps[rows, genes.start + columns] = True

    def sentence(self) -> str:
        return "If x is missing, use `if_missing`."

    def columns(self) -> dict[str, Array]:
        return {"if_missing": self.value}


def observed(part: Array) -> Observed:
    gaps = np.isnan(part)
    counts = len(part) - gaps.sum(axis=0)
    # Measured from the least value, a constant gene's mean is exact.
    least = np.nan_to_num(np.fmin.reduce(part, axis=0).astype(float))
    centred = np.fmax(part - least, 0)
    rise = centred.sum(axis=0) / np.maximum(counts, 1)
    centred -= rise
    centred[gaps] = 0
    sd = np.sqrt(squares(centred) / np.maximum(counts - 1, 1))
    # skew = n / ((n − 1)(n − 2)) Σ ((x − mean) / sd)³
    cubes = np.einsum("ij,ij,ij->j", centred, centred, centred) / np.where(sd > 0, sd**3, np.inf)
    skew = cubes * counts / np.maximum((counts - 1) * (counts - 2), 1)
    return Observed(1 - counts / len(part), least + rise, sd, skew)


def _in_excess(share: Array, background: Observed, n_samples: int) -> Array:
    """Each gene's share of gaps beyond the abundant genes' share, if that cannot be chance."""
    seen = background.share < 1
    if not seen.any():
        return np.zeros(len(share))
    abundant = seen & (background.mean >= np.median(background.mean[seen]))
    usual, upper = np.quantile(background.share[abundant], [0.5, 0.84])
    rate = max(usual, 2 / n_samples)
    deviation = max(upper - usual, np.sqrt(rate * (1 - rate) / n_samples))
    # None of the excess counts at 2.5 deviations, and all of it at 4.5.
    excess = np.maximum(share - usual, 0)
    counted = excess * np.clip((excess / deviation - 2.5) / 2, 0, 1)
    # Among many genes, some have many gaps by chance alone.
    fewer_gaps = np.maximum(np.rint(share * n_samples) - 1, 0)
    chance = bdtrc(fewer_gaps, n_samples, background.share[abundant].mean())
    return np.where(chance * len(background.share) < FALSE_ALARMS, counted, 0)


def _cut_off(share: Array, background: Observed, n_samples: int) -> Array:
    """Each gene's share of gaps that the block's skewness attributes to a limit of detection.

    Across genes, skew = a + w × (the skew of a normal that has lost that share of its lower tail).
    The weight w is 1 under a sharp limit and 0 for random gaps. The genes' own skew a has a prior
    as wide as their skews truly differ. Only as much of w is used as the data make sure of.
    """
    n_values = (1 - background.share) * n_samples
    usable = (n_values >= FEWEST_FOR_SKEW) & (background.sd > 0)
    shares, skew = background.share[usable], background.skew[usable]
    if len(shares) < FEWEST_FOR_SKEW or not shares.any():
        return np.zeros(len(share))
    average = shares.mean()
    by_chance = average * (1 - average) / n_samples
    shares = average + (shares - average) * (1 - by_chance / max(shares.var(), by_chance))

    design = np.column_stack([np.ones(len(shares)), _skew_if_cut(shares)])
    noise = np.var(skew - design @ np.linalg.lstsq(design, skew)[0]) + 1e-12
    own_variance = max(noise - np.mean(6 / n_values[usable]), 0.1**2)
    covariance = np.linalg.inv(design.T @ design / noise + np.diag([1 / own_variance, 1e-2]))
    weight = (covariance @ design.T @ skew / noise)[1] - 2.5 * np.sqrt(covariance[1, 1])

    # Where some genes have far fewer gaps than the rest, those few are random ones.
    fewest = np.quantile(shares, 0.1)
    random = max(fewest if fewest < average / 2 else 0, 1 / n_samples)
    return np.clip(2 * weight, 0, 1) * np.maximum(share - random, 0)


def _skew_if_cut(share: Array) -> Array:
    """The skew of a standard normal above a = Φ⁻¹(share), with h = φ(a) / (1 − share).

    skew = h ((h − a)(2h − a) − 1) / (1 + a h − h²)^(3/2)
    """
    cut = ndtri(np.maximum(share, 1e-9))
    hazard = np.exp(-(cut**2) / 2) / np.sqrt(2 * np.pi) / (1 - share)
    third_moment = hazard * ((hazard - cut) * (2 * hazard - cut) - 1)
    return third_moment / (1 + cut * hazard - hazard**2) ** 1.5
