"""Expression in any container as one labelled matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.limits import check_size
from bayesdr._util.spelling import listed
from bayesdr.preparation.labels import match_blocks

GENE_DIMS = {"gene", "genes", "feature", "features", "var", "probe"}
#: The block's name where X is one matrix.
ONLY_BLOCK = ""


class DataWarning(UserWarning):
    """Samples were left out, or are unlike those that the model was trained on."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """Samples × genes values with their labels. Missing values are NaN; none is infinite.

    Several omics lie side by side, and a sample that lacks one has only NaN there.

    Attributes
    ----------
    genes : the columns' names as given, which may repeat.
    labelled : False for a bare array, whose rows go by position.
    obs : an AnnData's or MuData's sample table.
    blocks : the name of each column's block, or None if X was one matrix.
    hints : the scale that a file declared, by block. One matrix is the block "".
    """

    values: Array
    samples: pd.Index
    genes: pd.Index
    labelled: bool = True
    obs: pd.DataFrame | None = None
    blocks: Array | None = None
    hints: dict[str, str] = field(default_factory=dict)

    def take(self, rows: Array) -> "Matrix":
        """Some of the samples."""
        obs = None if self.obs is None else self.obs.iloc[rows]
        return replace(self, values=self.values[rows], samples=self.samples[rows], obs=obs)

    def take_genes(self, columns: Array) -> "Matrix":
        """Some of the columns, by position or by a mask."""
        blocks = None if self.blocks is None else self.blocks[columns]
        return replace(
            self, values=self.values[:, columns], genes=self.genes[columns], blocks=blocks
        )

    def split(self) -> dict[str, "Matrix"]:
        """Each block as a matrix of its own, which shares these values."""
        if self.blocks is None:
            return {ONLY_BLOCK: self}
        parts = {}
        for name in pd.unique(self.blocks):
            columns = np.flatnonzero(self.blocks == name)
            span = slice(columns[0], columns[-1] + 1)
            genes = self.genes[span].infer_objects()
            parts[str(name)] = Matrix(self.values[:, span], self.samples, genes, self.labelled)
        return parts


def as_matrix(X: Any) -> Matrix:
    """Convert and check X. A `Matrix` is returned as it is, so this work is done only once.

    X may be an array, sparse matrix, DataFrame, DataArray or AnnData, a Series for one sample, a
    dict of those by block, a DataFrame whose first level of columns is named "block", or a MuData.
    """
    if isinstance(X, Matrix):
        return X
    if isinstance(X, Mapping) and not issparse(X):  # SciPy's dok arrays are dicts
        return _joined(X)
    if isinstance(getattr(X, "mod", None), Mapping):
        return _from_mudata(X)
    hint = _declared(X)
    if isinstance(X, pd.Series):
        X = X.to_frame().T.infer_objects()
    if isinstance(X, pd.DataFrame) and X.columns.nlevels > 1 and X.columns.names[0] == "block":
        return _from_block_columns(X)
    samples = genes = obs = None
    if hasattr(X, "dims") and hasattr(X, "to_pandas"):
        X = (X.T if str(X.dims[0]).lower() in GENE_DIMS else X).to_pandas()
        X = X.to_frame().T if isinstance(X, pd.Series) else X
    if isinstance(X, pd.DataFrame):
        samples, genes, X = X.index, X.columns, _numbers(X)
        if genes.nlevels > 1:
            genes = pd.Index(["|".join(map(str, names)) for names in genes])
    elif hasattr(X, "obs_names"):
        samples, genes, obs = X.obs_names, X.var_names, getattr(X, "obs", None)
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
        hints={ONLY_BLOCK: hint} if isinstance(hint, str) else {},
    )
    _refuse_infinite(matrix)
    return matrix


def _declared(X: Any) -> Any:
    """What a reader said of the scale: a name, a dict of them by block, or None."""
    attrs = getattr(X, "attrs", None)
    return attrs.get("scale") if isinstance(attrs, Mapping) else None


def _from_block_columns(frame: pd.DataFrame) -> Matrix:
    matrix = _joined({name: frame[name] for name in frame.columns.unique("block")})
    declared = _declared(frame)
    if not isinstance(declared, Mapping):
        return matrix
    return replace(matrix, hints={str(name): hint for name, hint in declared.items() if hint})


def _joined(blocks: Mapping[Any, Any]) -> Matrix:
    """The blocks side by side, with a row for every sample that any of them has."""
    parts = {str(name): _block(name, X) for name, X in blocks.items() if X is not None}
    if not parts:
        raise ValueError("X is a dict without any block.")
    ids = {name: part.samples if part.labelled else None for name, part in parts.items()}
    samples, rows = match_blocks(ids, {name: len(part.values) for name, part in parts.items()})
    widths = [len(part.genes) for part in parts.values()]
    check_size((len(samples), sum(widths)), held=False)
    dtype = np.result_type(*(part.values.dtype for part in parts.values()))
    values = np.full((len(samples), sum(widths)), np.nan, dtype)
    for (name, part), end in zip(parts.items(), np.cumsum(widths), strict=True):
        values[rows[name], end - len(part.genes) : end] = part.values
    return Matrix(
        values,
        samples,
        pd.Index([gene for part in parts.values() for gene in part.genes], dtype=object),
        labelled=any(part.labelled for part in parts.values()),
        obs=_joined_obs(parts, rows, samples),
        blocks=np.repeat(np.array(list(parts), dtype=object), widths),
        hints={name: part.hints[ONLY_BLOCK] for name, part in parts.items() if part.hints},
    )


def _block(name: Any, X: Any) -> Matrix:
    try:
        matrix = as_matrix(X)
    except ValueError as error:
        raise ValueError(f"In block {str(name)!r}: {error}") from error
    if matrix.blocks is not None or str(name) == ONLY_BLOCK:
        raise ValueError(f"Each block of X needs a name and one matrix; {str(name)!r} has not.")
    return matrix


def _joined_obs(
    parts: dict[str, Matrix], rows: dict[str, Array], samples: pd.Index
) -> pd.DataFrame | None:
    tables = [part.obs.set_axis(rows[name]) for name, part in parts.items() if part.obs is not None]
    if not tables:
        return None
    obs = reduce(pd.DataFrame.combine_first, tables)
    return obs.reindex(range(len(samples))).set_axis(samples)


def _from_mudata(data: Any) -> Matrix:
    """The modalities as blocks, in the MuData's row order, and with its sample table."""
    matrix, obs = _joined(data.mod), getattr(data, "obs", None)
    if obs is None or not (obs.index.is_unique and matrix.samples.is_unique):
        return matrix
    order = matrix.samples.get_indexer(obs.index)
    if len(order) == len(matrix.samples) and (order >= 0).all():
        matrix = matrix.take(order)
    obs = obs.reindex(matrix.samples)
    if matrix.obs is not None:
        obs = obs.join(matrix.obs.drop(columns=obs.columns, errors="ignore"))
    return replace(matrix, obs=obs)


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
