"""What the user says about the samples, in any container, as a table in the matrix's row order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed
from bayesdr.preparation import Matrix
from bayesdr.preparation.labels import is_default
from bayesdr.study.ids import Matching, match_ids


@dataclass(frozen=True, eq=False)
class Matched:
    """A table with one row for each sample, and how its rows were found."""

    table: pd.DataFrame
    matching: Matching


def per_sample(values: Any, matrix: Matrix, what: str) -> tuple[pd.DataFrame, Array]:
    """A table with one row for each sample of the matrix, and which samples were found in it."""
    matched = match_table(values, matrix, what)
    return matched.table, matched.matching.found


def match_table(values: Any, matrix: Matrix, what: str) -> Matched:
    """Match by id where both sides have ids, and otherwise by position."""
    table, labelled = _as_table(values, matrix, what)
    table = _in_days(table)
    samples = matrix.samples
    if labelled and matrix.labelled and not table.index.equals(samples):
        named_alike = samples.name is not None and samples.name == table.index.name
        if (is_default(table.index) or is_default(samples)) and not named_alike:
            matching = _by_row_number(table, samples, what)
        else:
            matching = _by_id(table, matrix, what)
        if matching is not None:
            return Matched(_rows_of(table, matching).set_axis(samples), matching)
    if len(table) == len(samples):
        return Matched(table.set_axis(samples), Matching(np.arange(len(samples)), []))
    if len(table) == len(matrix.genes):
        raise ValueError(_transposed(matrix, what, len(table)))
    raise ValueError(
        f"X has {len(samples)} samples but {what} has {len(table)}: "
        "inconsistent numbers of samples."
    )


def _in_days(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each difference of dates as a number of days."""
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "m":
            table = table.copy()
            table.isetitem(position, table.iloc[:, position] / pd.Timedelta(days=1))
    return table


def _rows_of(table: pd.DataFrame, matching: Matching) -> pd.DataFrame:
    if not matching.found.all():
        # The gaps must not turn integers into floats, which would be read differently.
        table = table.astype(
            {name: object for name, kind in table.dtypes.items() if kind.kind in "iu"}
        )
    return table.reset_index(drop=True).reindex(matching.rows)


def _by_id(table: pd.DataFrame, matrix: Matrix, what: str) -> Matching:
    repeats = "first" if _repeats_agree(table) else "error"
    matching = match_ids(matrix.samples, table.index, what, repeats)
    if matching.found.any():
        return matching
    if match_ids(matrix.genes, table.index, what, "first").found.any():
        raise ValueError(_transposed(matrix, what, len(table)))
    raise ValueError(
        f"No sample id of X ({listed(matrix.samples, 3)}) is among those of {what} "
        f"({listed(table.index, 3)}). To match by position, pass an array."
    )


def _repeats_agree(table: pd.DataFrame) -> bool:
    """Whether rows that share an id hold the same values."""
    if table.index.is_unique:
        return False
    values = table.set_axis(range(table.shape[1]), axis=1)
    n_values = values.groupby(table.index.factorize()[0]).nunique(dropna=False)
    return bool((n_values == 1).all(axis=None))


def _by_row_number(table: pd.DataFrame, samples: pd.Index, what: str) -> Matching | None:
    """One side is indexed 0 … n − 1, which may be ids or only pandas' default. None: by position.

    The numbers are ids if the table has a row for each of the samples' ids.
    """
    if len(table) < len(samples):
        return None
    matching = match_ids(samples, table.index, what, "first")
    if matching.notes or not matching.found.all():
        return None
    if len(table) == len(samples) and (matching.rows != np.arange(len(samples))).any():
        plain, shuffled = ("X", what) if is_default(samples) else (what, "X")
        order = table.index if is_default(samples) else samples
        raise ValueError(
            f"{plain} is indexed 0, 1, 2 …, and {shuffled} by the same numbers in another order "
            f"({listed(order, 3)}), so the rows could be matched in two ways. If they are in the "
            f"same order already, match by position: pass {what}.to_numpy(), or reset the index "
            f"of {shuffled}. If the numbers are ids, match by id: pass {what}.loc[X.index]."
        )
    return match_ids(samples, table.index, what)


def _transposed(matrix: Matrix, what: str, n: int) -> str:
    rows, columns = matrix.values.shape
    remedy = advice("pass X.T", "change --genes-in")
    return (
        f"X looks transposed: it has {rows:,} rows and {columns:,} columns, and the {n:,} samples "
        f"of {what} match its columns. X must be samples × genes; {remedy}."
    )


def _as_table(values: Any, matrix: Matrix, what: str) -> tuple[pd.DataFrame, bool]:
    """The values as a table, and whether its index came with them."""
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
        raise ValueError(f"{what} can be a column name only when X is a DataFrame or an AnnData.")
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
