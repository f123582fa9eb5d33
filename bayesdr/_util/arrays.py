"""The array type, and passes over a samples × genes matrix in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

BLOCK_CELLS = 4_000_000


def gene_blocks(n_rows: int, n_genes: int) -> Iterator[slice]:
    """Column ranges of about `BLOCK_CELLS` cells each."""
    width = max(BLOCK_CELLS // max(n_rows, 1), 1)
    for start in range(0, n_genes, width):
        yield slice(start, min(start + width, n_genes))


def product(X: Array, directions: Array) -> Array:
    """``X @ directions`` in double precision, without converting X whole."""
    out = np.zeros((X.shape[0], directions.shape[1]))
    for block in gene_blocks(*X.shape):
        out += np.asarray(X[:, block], dtype=float) @ directions[block]
    return out


def squares(matrix: Array) -> Array:
    """Each column's sum of squares."""
    return np.einsum("ij,ij->j", matrix, matrix)


def moments(X: Array) -> tuple[Array, Array]:
    """Each gene's mean and standard deviation; exactly zero for a constant gene."""
    mean, sd = np.empty((2, X.shape[1]))
    for block in gene_blocks(*X.shape):
        part = np.asarray(X[:, block], dtype=float)
        shifted = part - part[0]
        mean[block] = part[0] + shifted.mean(axis=0)
        sd[block] = shifted.std(axis=0, ddof=int(len(part) > 1))
    return mean, sd
