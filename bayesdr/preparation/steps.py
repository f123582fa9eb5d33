"""What a step of preparation is, and the samples that it works on."""

import mmap
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdr._util.arrays import BLOCK_CELLS, Array, gene_blocks


@dataclass(eq=False)
class Batch:
    """Samples on their way through the steps of one block.

    X starts as the user's own array, and is copied only when a step has something to change.

    Attributes
    ----------
    X : the values so far, samples × kept genes.
    library_sizes : of counts and abundances.
    gaps : which values were missing and have been filled, if any.
    wild : the rows and columns of values that were set aside as impossible.
    """

    X: Array
    samples: pd.Index
    library_sizes: Array | None = None
    gaps: Array | None = None
    wild: tuple[Array, Array] = (np.zeros(0, int), np.zeros(0, int))
    copied: bool = False

    def writable(self) -> Array:
        """X, safe to change in place."""
        if not self.copied:
            self.X, self.copied = _copy(self.X), True
        return self.X

    def parts(self) -> Iterator[tuple[slice, Array]]:
        """Ranges of genes with their values, to read in bounded memory."""
        for genes in gene_blocks(*self.X.shape):
            yield genes, self.X[:, genes]

    def writable_parts(self) -> Iterator[tuple[slice, Array]]:
        """The same, to change in place."""
        self.writable()
        return self.parts()

    def set_aside(self, rows: Array, columns: Array) -> None:
        """Record these values as wild, and make gaps of them."""
        if rows.size:
            self.writable()[rows, columns] = np.nan
            self.wild = np.append(self.wild[0], rows), np.append(self.wild[1], columns)


def _copy(X: Array) -> Array:
    """A copy in memory, or in a temporary file if X is large and on disk itself."""
    if not isinstance(X, np.memmap) or X.size <= BLOCK_CELLS:
        return np.array(X)
    with tempfile.TemporaryFile() as file:
        for row in X:
            file.write(row.tobytes())
        file.flush()
        return np.ndarray(X.shape, X.dtype, buffer=mmap.mmap(file.fileno(), 0))


class Step(ABC):
    """One change to the values, learned from the training samples without y.

    What it does to a sample depends on that sample alone. A new step is a frozen dataclass of
    numbers and per-gene arrays, with a line in `learning.learn_steps` and one in
    `saving.preparation.STEPS`.
    """

    @abstractmethod
    def apply(self, batch: Batch) -> None:
        """Change the batch."""

    @abstractmethod
    def sentence(self) -> str:
        """What to do to a gene's value x, for someone with a spreadsheet. It names `columns`."""

    def columns(self) -> dict[str, Array]:
        """The numbers that the sentence needs, one for each kept gene."""
        return {}


def spread_evenly(count: int, most: int) -> slice:
    """At most `most` of `count` positions, at equal steps."""
    return slice(None, None, max(1, int(np.ceil(count / most))))
