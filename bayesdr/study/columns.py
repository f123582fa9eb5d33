"""The columns of the user's X that are not genes, and how new samples are rid of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.preparation import Matrix, as_matrix
from bayesdr.preparation.labels import is_default


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """Where the training X held something else than genes.

    Attributes
    ----------
    given : all of X's columns; empty if all were genes.
    positions : those among them that were not genes.
    """

    given: pd.Index = field(default_factory=lambda: pd.Index([]))
    positions: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    @property
    def names(self) -> pd.Index:
        return self.given[self.positions]

    def matrix(self, X: Any) -> Matrix:
        """New samples' genes. The other columns, if X has them, become the matrix's `obs`."""
        if not self.positions.size:
            return as_matrix(X)
        if isinstance(X, pd.Series):
            X = X.to_frame().T.infer_objects()
        if isinstance(X, np.ndarray) and X.shape[-1:] == self.given.shape and X.dtype == object:
            frame = pd.DataFrame(np.atleast_2d(X), columns=self.given).infer_objects()
            return replace(self.matrix(frame), labelled=False)
        # A name that a gene has too says nothing about a column.
        names = self.names.difference(self.given.delete(self.positions), sort=False)
        if _has_plain_names(X):
            by_name = X.columns.isin(names)
            if X.columns.equals(self.given):
                by_name = np.isin(np.arange(X.shape[1]), self.positions)
            return without_columns(X, by_name)
        matrix = as_matrix(X)
        is_unnamed = matrix.genes.equals(pd.RangeIndex(len(self.given)))
        if not (is_unnamed or matrix.genes.equals(self.given)):
            return matrix
        others = pd.DataFrame(matrix.values[:, self.positions], matrix.samples, self.names)
        obs = others.rename(columns=str) if matrix.obs is None else matrix.obs
        genes = np.delete(np.arange(len(self.given)), self.positions)
        return replace(matrix.take_genes(genes), genes=self.given[genes], obs=obs)


def _has_plain_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.columns.nlevels == 1 and not is_default(X.columns)


def without_columns(X: pd.DataFrame, is_other: Array) -> Matrix:
    """The matrix of a frame's genes, with its other columns as `obs`."""
    if not is_other.any():
        return as_matrix(X)
    return replace(as_matrix(X.loc[:, ~is_other]), obs=X.loc[:, is_other])


def split_named(X: Any, roles: dict[str, Any]) -> tuple[Matrix, OtherColumns]:
    """Take out of a DataFrame the columns that y, covariates, groups or cohorts name."""
    if not _has_plain_names(X):
        return as_matrix(X), OtherColumns()
    names = [name for what, values in roles.items() for name in _named(X, values, what)]
    if not names:
        return as_matrix(X), OtherColumns()
    is_other = X.columns.isin(names)
    return without_columns(X, is_other), OtherColumns(X.columns, np.flatnonzero(is_other))


def _named(X: pd.DataFrame, values: Any, what: str) -> list[str]:
    """The columns that an argument names; none if it holds values, one for each sample."""
    names = [values] if isinstance(values, str) else values
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return []
    absent = [name for name in names if name not in X.columns]
    if len(set(names)) < len(names) or (absent and 2 * len(names) > len(X)):
        return []
    if absent:
        raise ValueError(f"{what} names the column {listed(absent)}, which X does not have.")
    return list(names)


def with_more(others: OtherColumns, genes: pd.Index, found: Iterable[int]) -> OtherColumns:
    """Add some of the remaining columns, `genes`, by their positions there."""
    given = others.given if others.positions.size else genes
    remaining = np.delete(np.arange(len(given)), others.positions)
    return OtherColumns(given, np.union1d(others.positions, remaining[list(found)]))
