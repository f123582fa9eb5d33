"""Steps that put values on a log scale, or recognise a code for "missing"."""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed, option
from bayesdr.preparation.steps import Batch, Step

# A sample with more than this share of impossible values is on another scale, not mistyped.
MOST_WILD = 0.05


def few_per_sample(rows: Array, shape: tuple[int, ...]) -> Array:
    """For values in these rows, whether their sample has few enough to take them for slips."""
    n_samples, n_genes = shape
    most = max(MOST_WILD * n_genes, 2 if n_genes > 4 else 1)
    return np.bincount(rows, minlength=n_samples)[rows] <= most


@dataclass(frozen=True, eq=False)
class MissingCode(Step):
    """Makes gaps of a value that stands for "not measured", such as 0 among intensities.

    It is `wild` if the training samples had no such value and no gap.
    """

    code: float
    wild: bool = False

    def apply(self, batch: Batch) -> None:
        if not any((part == self.code).any() for _, part in batch.parts()):
            return
        if self.wild:
            batch.set_aside(*np.nonzero(np.equal(batch.X, self.code)))
            return
        for _, part in batch.writable_parts():
            part[part == self.code] = np.nan

    def sentence(self) -> str:
        return f"Treat a value of {self.code:g} as missing."


@dataclass(frozen=True, eq=False)
class Log(Step):
    """log2(x + offset), where x is first made per million of its library if `per_million`."""

    offset: float
    per_million: bool

    def apply(self, batch: Batch) -> None:
        self._set_negatives_aside(batch)
        if self.per_million and batch.X.dtype != np.float64 and not isinstance(batch.X, np.memmap):
            batch.X, batch.copied = batch.X.astype(float), True
        for _, part in batch.writable_parts():
            if self.per_million and batch.library_sizes is not None:
                part *= 1e6 / batch.library_sizes[:, None]
            part += self.offset
            np.log2(part, out=part)

    def _set_negatives_aside(self, batch: Batch) -> None:
        if not any((part < 0).any() for _, part in batch.parts()):
            return
        rows, columns = np.nonzero(batch.X < 0)
        slips = few_per_sample(rows, batch.X.shape)
        if not slips.all():
            raise ValueError(
                f"The model takes {'counts' if self.per_million else 'unlogged values'}, but "
                f"sample {listed(batch.samples[np.unique(rows[~slips])])} has negative values. "
                f"A model for logged values is fitted with {option('scale', 'logged')}."
            )
        batch.set_aside(rows, columns)

    def sentence(self) -> str:
        value = "1,000,000 × x / the sample's library size" if self.per_million else "x"
        offset = f" + {self.offset:.6g}" if self.offset else ""
        return f"Replace x by log2({value}{offset})."
