"""A study's inputs in one row order."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.preparation import Matrix, Scale, ScaleReading
from bayesdr.preparation.inputs import ONLY_BLOCK
from bayesdr.study.columns import OtherColumns
from bayesdr.study.reading import Reading


@dataclass(frozen=True, eq=False)
class Aligned:
    """The inputs in one row order, as they were read; nothing is learned yet.

    Attributes
    ----------
    groups : a label for every sample. It joins one patient's samples, and copies.
    left_out : the ids of the samples that are not here; `reading` says why.
    whole : in the training part of a study that has passed its checks, that study's y. It names
        the classes, and the part may then be short of one. The models fitted to such a part share
        its prepared matrix.
    cohorts : each sample's cohort, if they were given.
    other_columns : what was taken out of X.
    rows : each sample's position in X as it was given, if that is known.
    batches : columns of the sample table that are named like a batch and have no role in the model.
    """

    matrix: Matrix
    y: pd.DataFrame
    covariates: pd.DataFrame
    groups: pd.Series
    left_out: list[str]
    whole: pd.DataFrame | None = None
    cohorts: pd.Series | None = None
    reading: Reading = field(default_factory=Reading)
    other_columns: OtherColumns = field(default_factory=OtherColumns)
    rows: Array | None = None
    batches: pd.DataFrame | None = None

    @cached_property
    def _prepared(self) -> dict[Any, Any]:
        return {}

    @property
    def group_codes(self) -> Array:
        return self.groups.factorize()[0]

    @property
    def cohort_codes(self) -> Array:
        if self.cohorts is None:
            return np.zeros(len(self.y), dtype=int)
        return self.cohorts.factorize(sort=True)[0]

    def take(self, rows: Array) -> "Aligned":
        """Some of the samples, under the whole study's reading."""
        return replace(
            self,
            matrix=self.matrix.take(rows),
            y=self.y.iloc[rows],
            covariates=self.covariates.iloc[rows],
            groups=self.groups.iloc[rows],
            left_out=[],
            whole=None,
            cohorts=None if self.cohorts is None else self.cohorts.iloc[rows],
            rows=None if self.rows is None else self.rows[rows],
            batches=None if self.batches is None else self.batches.iloc[rows],
        )

    def without_genes(self, covariates: bool = True) -> "Aligned":
        """The samples with one stand-in column for X, which spares preparing the real one."""
        samples = self.matrix.samples
        values = np.arange(len(samples), dtype=float)[:, None]
        as_is = ScaleReading({ONLY_BLOCK: Scale("as_is")}, {}, [])
        return replace(
            self,
            matrix=Matrix(values, samples, pd.RangeIndex(1), self.matrix.labelled),
            covariates=self.covariates if covariates else self.covariates.iloc[:, :0],
            reading=replace(self.reading, scale=as_is, scale_setting="as_is"),
            other_columns=OtherColumns(),
        )

    def detached(self) -> "Aligned":
        """The same, safe from later changes to the user's X. A memory map stays on disk."""
        X = self.matrix.values
        values = X if isinstance(X, np.memmap) else np.array(X, order="C")
        return replace(self, matrix=replace(self.matrix, values=values, obs=None))
