"""Prepared samples: the blocks' values side by side, with what is known about their quality."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr.preparation.steps import Batch


@dataclass(frozen=True, eq=False)
class Prepared:
    """Samples as a reduction takes them.

    Attributes
    ----------
    X : samples × kept genes, without gaps. It is the user's array if no step changed anything.
    gaps : which values of X were filled in, for any reason; None if none was.
    library_sizes : each sample's, if X is one matrix of counts or abundances; else None.
    absent : which kept genes had no column, in the blocks that were given.
    absent_blocks : samples × blocks, True where a sample lacks one; no columns without blocks.
    wild : which samples had an impossible value, which was treated as missing.
    wild_cells : the rows and the columns of those values.
    distance : from the training samples, for which it is zero. Above 1 is unusual; it is infinite
        for a sample that lacks most of its values.
    departure : likewise, but by the signs of another platform alone; see `Novelty.distances`.
    """

    X: Array
    gaps: Array | None
    library_sizes: Array | None
    absent: Array
    absent_blocks: pd.DataFrame
    wild: Array
    wild_cells: tuple[Array, Array]
    distance: Array
    departure: Array


@dataclass(frozen=True, eq=False)
class Piece:
    """One block's `batch`, which holds the samples `present` and is None if there are none.

    For each gene, `absent` says that it had no column, and `low` how far its gaps are low values.
    """

    batch: Batch | None
    present: Array
    absent: Array
    low: Array


def assemble(pieces: list[Piece], mean: Array, block_names: list[str]) -> tuple[Prepared, Array]:
    """The pieces as one, and the share of each sample's values that is known, in its own blocks.

    What was not measured at all, be it a gene or a block, gets the training mean.
    """
    present = np.column_stack([piece.present for piece in pieces])
    widths = [len(piece.absent) for piece in pieces]
    absent = np.concatenate([piece.absent for piece in pieces])
    first, n_samples = pieces[0].batch, len(present)
    if len(pieces) == 1 and first is not None and present.all():
        X, gaps, wild_cells = first.X, first.gaps, first.wild
    else:
        X, gaps, wild_cells = _side_by_side(pieces, mean)
    if absent.any():
        X[:, absent] = mean[absent]

    known = present @ np.array(widths, dtype=float)
    if gaps is not None:
        low = np.where(absent, 0, np.concatenate([piece.low for piece in pieces]))
        unknown = sum(gaps[:, genes] @ (1 - low[genes]) for genes in gene_blocks(*X.shape))
        in_absent_blocks = ~present @ np.add.reduceat(1 - low, np.cumsum([0, *widths[:-1]]))
        known = known - (unknown - in_absent_blocks)
    known = known / np.maximum(present @ np.array(widths), 1)

    sizes = None
    if not block_names and first is not None and first.library_sizes is not None:
        sizes = np.full(n_samples, np.median(first.library_sizes))
        sizes[pieces[0].present] = first.library_sizes
    absent_blocks = pd.DataFrame(~present[:, : len(block_names)], columns=block_names)
    wild = np.bincount(wild_cells[0], minlength=n_samples) > 0
    zero = np.zeros(n_samples)
    return Prepared(X, gaps, sizes, absent, absent_blocks, wild, wild_cells, zero, zero), known


def _side_by_side(
    pieces: list[Piece], mean: Array
) -> tuple[Array, Array | None, tuple[Array, Array]]:
    X = np.tile(mean, (len(pieces[0].present), 1))
    gaps = np.ones(X.shape, bool)
    wild, start = [np.zeros((2, 0), int)], 0
    for piece in pieces:
        genes = slice(start, start + len(piece.absent))
        if (batch := piece.batch) is not None:
            rows = np.flatnonzero(piece.present)
            X[rows, genes] = batch.X
            gaps[rows, genes] = False if batch.gaps is None else batch.gaps
            wild.append(np.array([rows[batch.wild[0]], start + batch.wild[1]]))
        start = genes.stop
    wild_rows, wild_columns = np.hstack(wild)
    return X, gaps if gaps.any() else None, (wild_rows, wild_columns)
