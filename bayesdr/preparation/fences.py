"""Wild values: those that cannot be measurements of their gene, such as −999 or a stray zero.

Real genes have outliers, so distance from the gene's other values is not enough. A value is wild
if it is far from them and also outside the range of every gene, or is exactly zero where zeros
do not otherwise occur; or if it is absurdly far. It becomes a gap, since the nearest plausible
value would still argue strongly for one class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayesdr._util.arrays import Array
from bayesdr.preparation.evidence import MOST_TIED_SLIPS
from bayesdr.preparation.logs import few_per_sample
from bayesdr.preparation.steps import Batch, Step

# Distances beyond a gene's range in training, in its standard deviations. The first two are
# raised where the training samples have heavier tails.
FAR_FOR_ZERO = 1.0
FAR = 5.0
ABSURD = 30.0
FEWEST_VALUES = 5


@dataclass(frozen=True, eq=False)
class Fences(Step):
    """Makes gaps of values outside [`low`, `high`], and of zeros in the genes `never_zero`.

    `zero` is what the earlier steps made of a zero. A sample with many such values is left alone:
    it has shifted as a whole, which its distance shows.
    """

    low: Array
    high: Array
    never_zero: Array
    zero: float

    @classmethod
    def learn(cls, batch: Batch, zero: float) -> "Fences":
        """Learn from each gene's range without its lowest and its highest value."""
        lowest, low, high, highest, counts = np.hstack([_ends(part) for _, part in batch.parts()])
        known = counts >= FEWEST_VALUES
        # The second largest of n normal values is about Φ⁻¹((n − 11/8) / (n + 1/4)) deviations up.
        counts = np.maximum(counts, FEWEST_VALUES)
        sd = (high - low) / (2 * ndtri((counts - 1.375) / (counts + 0.25)))
        varying = known & (sd > 0)
        if not varying.any():
            unbounded = np.full(len(sd), np.inf)
            return cls(-unbounded, unbounded, np.zeros(len(sd), bool), zero)
        sd = np.maximum(sd, np.median(sd[varying])) * (1 + FEWEST_VALUES / counts)
        leaps = np.concatenate([(low - lowest) / sd, (highest - high) / sd])[np.tile(known, 2)]
        far = min(max(FAR, _usual_limit(leaps[leaps < ABSURD])), ABSURD)
        low_fence = np.clip(low[known].min(), low - ABSURD * sd, low - far * sd)
        high_fence = np.clip(high[known].max(), high + far * sd, high + ABSURD * sd)
        above_zero = np.where(known, (low - zero) / sd, 0)
        far_for_zero = max(FAR_FOR_ZERO, _usual_limit(above_zero[_is_zero(lowest, zero)]))
        return cls(
            np.where(known, low_fence, -np.inf),
            np.where(known, high_fence, np.inf),
            above_zero > far_for_zero,
            zero,
        )

    def apply(self, batch: Batch) -> None:
        found = []
        for genes, part in batch.parts():
            wild = (part < self.low[genes]) | (part > self.high[genes])
            if self.never_zero[genes].any():
                wild |= _is_zero(part, self.zero) & self.never_zero[genes]
            if wild.any():
                found.append(np.argwhere(wild) + np.array([0, genes.start]))
        if found:
            rows, columns = np.vstack(found).T
            slips = few_per_sample(rows, batch.X.shape)
            batch.set_aside(rows[slips], columns[slips])

    def sentence(self) -> str:
        return (
            "Treat x as missing if it is below `lowest` or above `highest`, or if it was measured "
            "as 0 and `never_zero` is true."
        )

    def columns(self) -> dict[str, Array]:
        return {"lowest": self.low, "highest": self.high, "never_zero": self.never_zero}


def _usual_limit(leaps: Array) -> float:
    """Twice the third largest leap: what several genes do is part of the measurement."""
    return 2 * float(np.partition(leaps, -3)[-3]) if len(leaps) >= 3 else 0.0


def _ends(part: Array) -> Array:
    """Each gene's two lowest and two highest values in order, and its number of values."""
    ordered = np.array(part.T, order="C")
    ordered.sort(axis=1)  # gaps go last
    counts = np.full(len(ordered), len(part))
    gappy = np.isnan(ordered[:, -1])
    counts[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    # A slip such as −999 may have been made more than once in a gene.
    ties = (ordered[:, : MOST_TIED_SLIPS + 1] == ordered[:, :1]).sum(axis=1)
    second = np.where((ties <= MOST_TIED_SLIPS) & (counts >= FEWEST_VALUES * ties), ties, 1)
    places = np.array(np.broadcast_arrays(0, second, counts - 2, counts - 1))
    ends = ordered[np.arange(len(ordered)), places.clip(0, len(part) - 1)]
    return np.vstack([ends, counts]).astype(float)


def _is_zero(values: Array, zero: float) -> Array:
    return values == 0 if zero == 0 else np.abs(values - zero) < 1e-5
