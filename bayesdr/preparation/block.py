"""One block's preparation: find its genes in a matrix, and take them through the steps."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.spelling import advice
from bayesdr.preparation.gene_names import positions, with_unique_genes
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.labels import is_default
from bayesdr.preparation.libraries import LIBRARY_SIZE, Libraries, checked_sizes, stated_sizes
from bayesdr.preparation.steps import Batch, Step


@dataclass(frozen=True, eq=False)
class Block:
    """What was learned about one omic, or about the whole of X if it is one matrix.

    Attributes
    ----------
    name : the block's name; "" if X is one matrix.
    scale : what its numbers were taken for.
    columns : the training matrix's columns, as given.
    offered : its genes, one for each name.
    kept : the positions of those that the model uses.
    libraries : how a library's size is measured, for counts and abundances.
    steps : what is done to the kept genes, in order.
    labels : the kept genes' names, made distinct from other blocks'; None if X is one matrix.
    """

    name: str
    scale: str
    columns: pd.Index
    offered: pd.Index
    kept: Array
    libraries: Libraries | None
    steps: list[Step]
    labels: pd.Index | None = None

    @property
    def genes(self) -> pd.Index:
        return self.offered[self.kept]

    def find(self, matrix: Matrix, owner: str) -> tuple[Matrix, Array]:
        """The matrix with one column for each name, and where each offered gene is, or −1."""
        matrix = with_unique_genes(self.named(matrix, owner))
        return matrix, positions(self.offered, matrix.genes)

    def apply(self, matrix: Matrix, found: Array) -> Batch:
        """Take the samples through the steps. The arguments come from `find`."""
        X = select_columns(matrix.values, found[self.kept])
        batch = Batch(X, matrix.samples, copied=X is not matrix.values)
        if self.libraries is not None:
            batch.library_sizes = checked_sizes(self._sizes(self.libraries, matrix, found), matrix)
        for step in self.steps:
            step.apply(batch)
        return batch

    def named(self, matrix: Matrix, owner: str) -> Matrix:
        """Give the training names to columns that can only be matched by position."""
        given, turn = matrix.genes, advice("pass X.T", "change --genes-in")
        subject = f"Block {self.name!r}" if self.name else "X"
        if not is_default(given):
            if given.equals(self.columns) or (positions(self.genes, given) >= 0).any():
                return matrix
            if not is_default(self.columns):
                if (positions(self.genes, matrix.samples) >= 0).mean() > 0.5:
                    raise ValueError(f"{subject} looks transposed: its rows are the genes; {turn}.")
                return matrix
        for names in (self.columns, self.genes):
            if len(names) == len(given):
                return replace(matrix, genes=names)
        turned = f" It looks transposed: {turn}." if len(matrix.values) == len(self.columns) else ""
        raise ValueError(
            f"{subject} has {len(given)} features, but {owner} is expecting {len(self.columns)} "
            f"features as input, and without gene names they are matched by position.{turned}"
        )

    def _sizes(self, libraries: Libraries, matrix: Matrix, found: Array) -> Array:
        if not libraries.anchors.size:
            if (stated := stated_sizes(matrix)) is not None:
                return stated
            if (found < 0).any() and (found[self.kept] >= 0).all():
                raise ValueError(
                    f"The model needs each sample's total count. Add a column {LIBRARY_SIZE!r} to "
                    f"{f'block {self.name!r}' if self.name else 'X'}, or give all "
                    f"{len(self.offered):,} genes of the training data."
                )
        return libraries.sizes(select_columns(matrix.values, found))


def select_columns(X: Array, found: Array) -> Array:
    """These columns, with gaps for −1. It is X itself if that is all of them in order."""
    if np.array_equal(found, np.arange(X.shape[1])):
        return X
    X = np.asarray(X)[:, found]
    X[:, found < 0] = np.nan
    return X


def has_values(X: Array) -> Array:
    """Which samples have any value."""
    found = ~np.isnan(X[:, 0])
    for genes in gene_blocks(*X.shape):
        if not found.all():
            found[~found] = ~np.isnan(X[~found, genes]).all(axis=1)
    return found
