"""Expression in any container as one labelled matrix, and tables matched to its samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.limits import check_size
from bayesdr._util.spelling import listed

GENE_DIMS = {"gene", "genes", "feature", "features", "var", "probe"}


class DataWarning(UserWarning):
    """Samples were left out, or are unlike those that the model was trained on."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """Samples × genes values with their labels. Missing values are NaN; none is infinite."""

    values: Array
    samples: pd.Index
    genes: pd.Index
    labelled: bool = True  # False for a bare array, whose rows go by position
    obs: pd.DataFrame | None = None  # an AnnData's sample table

    def take(self, rows: Array) -> "Matrix":
        obs = None if self.obs is None else self.obs.iloc[rows]
        return Matrix(self.values[rows], self.samples[rows], self.genes, self.labelled, obs)


def as_matrix(X: Any) -> Matrix:
    """Accept an array, sparse matrix, DataFrame, DataArray, AnnData, or a Series for one sample."""
    if isinstance(X, Matrix):
        return X
    samples = genes = obs = None
    if hasattr(X, "dims") and hasattr(X, "to_pandas"):
        X = (X.T if str(X.dims[0]).lower() in GENE_DIMS else X).to_pandas()
    if isinstance(X, pd.Series):
        X = X.to_frame().T.infer_objects()
    if isinstance(X, pd.DataFrame):
        samples, genes, X = X.index, X.columns, _numbers(X)
        if genes.nlevels > 1:
            genes = pd.Index(["|".join(map(str, names)) for names in genes])
    elif hasattr(X, "obs_names"):
        samples, genes, obs = X.obs_names, X.var_names, X.obs
        X = X.X.to_memory() if hasattr(X.X, "to_memory") else X.X
    if len(getattr(X, "shape", ())) == 2:
        check_size(X.shape, held=isinstance(X, np.ndarray))
    values = check_array(
        X.toarray() if issparse(X) else X,
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name="X",
    )
    matrix = Matrix(
        X if isinstance(X, np.memmap) and X.dtype == values.dtype else values,
        pd.RangeIndex(len(values), name="sample") if samples is None else samples,
        pd.RangeIndex(values.shape[1]) if genes is None else genes,
        samples is not None,
        obs,
    )
    _refuse_infinite(matrix)
    return matrix


def _numbers(frame: pd.DataFrame) -> Array:
    kinds = set(frame.dtypes)
    if not all(pd.api.types.is_numeric_dtype(kind) for kind in kinds):
        frame = frame.infer_objects()
        text = [
            name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)
        ]
        if text:
            raise ValueError(
                f"X must hold numbers only, but these columns do not: {listed(text)}. Move ids to "
                "the index, and pass clinical variables as y or as covariates."
            )
    if all(isinstance(kind, np.dtype) and kind.kind != "b" for kind in kinds):
        return frame.to_numpy()
    return frame.to_numpy(dtype=float, na_value=np.nan)


def _refuse_infinite(matrix: Matrix) -> None:
    for block in gene_blocks(*matrix.values.shape):
        infinite = np.isinf(matrix.values[:, block])
        if infinite.any():
            row, column = np.argwhere(infinite)[0]
            raise ValueError(
                f"X has an infinite value for gene {listed([matrix.genes[block][column]])} in "
                f"sample {listed([matrix.samples[row]])}. If it is the log of zero, use "
                "log2(x + 1), or pass the raw counts."
            )


def is_default(index: pd.Index) -> bool:
    """Whether the labels are just 0 … n − 1."""
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def id_keys(ids: pd.Index, other: pd.Index) -> pd.Index:
    """Ids as text to match on. Beside ids that were read as numbers, '007' and 7.0 are both '7'."""
    keys = pd.Index([str(name).strip() for name in ids.tolist()], dtype=object)
    if ids.dtype.kind in "iuf" or other.dtype.kind in "iuf":
        keys = keys.str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
    return keys


def per_sample(values: Any, matrix: Matrix, what: str) -> tuple[pd.DataFrame, Array]:
    """A table with one row for each sample of the matrix, and which samples were found in it."""
    table, labelled = _as_table(values, matrix, what)
    ids, n = matrix.samples, len(matrix.samples)
    rows = np.arange(n)
    if labelled and matrix.labelled and not table.index.equals(ids):
        theirs, ours = id_keys(table.index, ids), id_keys(ids, table.index)
        known = ours.isin(theirs)
        default = is_default(table.index) or is_default(ids)
        if not default or (known.all() if len(table) >= n else False):
            if not known.any():
                turned = id_keys(matrix.genes, table.index).isin(theirs).any()
                raise ValueError(
                    _transposed(matrix, what, len(table))
                    if turned
                    else f"No sample id of X ({listed(ids, 3)}) is among those of {what} "
                    f"({listed(table.index, 3)}). To match by position, pass an array."
                )
            repeated = theirs.duplicated(keep=False)
            if (clash := theirs[repeated & theirs.isin(ours)]).size:
                raise ValueError(f"{what} has more than one row for {listed(clash.unique())}.")
            rows = theirs[~repeated].get_indexer(ours)
            found = table[~repeated].reset_index(drop=True).reindex(rows)
            return found.set_axis(ids), rows >= 0
    if len(table) != n:
        raise ValueError(
            _transposed(matrix, what, len(table))
            if len(table) == len(matrix.genes)
            else f"X has {n} samples but {what} has {len(table)}: inconsistent numbers of samples."
        )
    return table.set_axis(ids), rows >= 0


def _transposed(matrix: Matrix, what: str, n: int) -> str:
    rows, columns = matrix.values.shape
    return (
        f"X looks transposed: it has {rows:,} rows and {columns:,} columns, and the {n:,} samples "
        f"of {what} match its columns. X must be samples × genes; pass X.T."
    )


def _as_table(values: Any, matrix: Matrix, what: str) -> tuple[pd.DataFrame, bool]:
    names = [values] if isinstance(values, str) else values
    if matrix.obs is not None and isinstance(names, list | tuple):
        if all(isinstance(name, str) and name in matrix.obs for name in names):
            return matrix.obs[list(names)], True
        if len(names) != len(matrix.samples):
            absent = [name for name in names if name not in matrix.obs]
            raise ValueError(
                f"obs has no column {listed(absent)}; it has {listed(matrix.obs.columns, 20)}."
            )
    if isinstance(values, str):
        raise ValueError(f"{what} can be a column name only when X is an AnnData.")
    if hasattr(values, "dims") and hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, dict):
        values = pd.DataFrame(values) if any(map(np.ndim, values.values())) else pd.Series(values)
    if isinstance(values, pd.Series):
        return values.to_frame(what if values.name is None else values.name), True
    if isinstance(values, pd.DataFrame):
        return values, True
    if not isinstance(values, pd.api.extensions.ExtensionArray | list):
        values = np.asarray(values)
    table = pd.DataFrame(values).infer_objects()
    if is_default(table.columns):
        one = table.shape[1] == 1
        table.columns = [what] if one else [f"{what}{k + 1}" for k in table.columns]
    return table, False
