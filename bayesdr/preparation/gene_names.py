"""One rule for gene names, at fit and at prediction.

Columns that share a name are averaged. Columns with a blank name are called "(unnamed 1)" and so
on, in order; in new samples they are recognised only if the other genes keep their order.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.preparation.inputs import Matrix, id_keys, is_default

UNNAMED = "(unnamed "


def with_unique_genes(matrix: Matrix) -> Matrix:
    """The matrix with one column for each name."""
    genes = matrix.genes
    if is_default(genes):
        return matrix
    keys = id_keys(genes, genes)
    blank = genes.isna() | (keys == "")
    if blank.any():
        numbered = [f"{UNNAMED}{k})" for k in blank.cumsum()]
        genes = pd.Index(np.where(blank, numbered, genes.astype(str)), name=genes.name)
        keys = id_keys(genes, genes)
    repeated = keys.duplicated(keep=False)
    if not repeated.any():
        return replace(matrix, genes=genes)
    first = ~keys.duplicated()
    values = matrix.values[:, first]
    means = pd.DataFrame(matrix.values[:, repeated].T).groupby(keys[repeated], sort=False).mean()
    values[:, repeated[first]] = means.to_numpy().T
    return replace(matrix, values=values, genes=genes[first])


def positions(wanted: pd.Index, given: pd.Index) -> Array:
    """Where each wanted gene is among the given ones, or −1."""
    if wanted.equals(given):
        return np.arange(len(wanted))
    keys, theirs = id_keys(wanted, given), id_keys(given, wanted)
    single = np.flatnonzero(~theirs.duplicated(keep=False))
    found = np.append(single, -1)[theirs[single].get_indexer(keys)]
    unnamed = np.asarray(keys.str.startswith(UNNAMED))
    moved = np.any(np.diff(found[found >= 0]) < 0) and unnamed.sum() > 1
    if moved or unnamed.sum() != theirs.str.startswith(UNNAMED).sum():
        found[unnamed] = -1
    return found
