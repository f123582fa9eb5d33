"""From the user's inputs to one reading of the study: the steps, in their order."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from bayesdr._util.arrays import Array
from bayesdr._util.limits import check_size
from bayesdr._util.spelling import listed
from bayesdr.preparation import Matrix
from bayesdr.preparation.inputs import DataWarning
from bayesdr.responses import Kind, response_table
from bayesdr.study import checks, design
from bayesdr.study.aligned import Aligned
from bayesdr.study.codes import coded_as_missing
from bayesdr.study.columns import split_named
from bayesdr.study.patients import joined, sets_of
from bayesdr.study.reading import Finding, Reading
from bayesdr.study.sketch import sketch
from bayesdr.study.tables import match_table, per_sample
from bayesdr.study.treatments import is_named_like_batch

FEWEST_SAMPLES = 6
MOST_BATCH_COLUMNS = 3


def align(
    X: Any,
    y: Any,
    covariates: Any = None,
    groups: Any = None,
    kind: Kind | None = None,
    *,
    cohorts: Any = None,
    scale: Any = "auto",
    training: bool = True,
    as_levels: Collection[str] = (),
    patients: pd.Series | None = None,
) -> Aligned:
    """Put the inputs in one row order, and read the study.

    Parameters
    ----------
    X, y, covariates, groups, cohorts : as for an estimator's `fit`. An `Aligned` X is returned.
    kind : the kind of response; by default, what y looks like.
    scale : what the numbers of X are, as for `read_scale`.
    training : False for new samples that are to be scored. Their ids are matched and their
        patients grouped, but X, y and the covariates are taken as they are.
    as_levels : covariates that are levels whatever they hold, and however many.
    patients : each sample's patient, where the ids were matched elsewhere.

    Returns
    -------
    Aligned, whose `reading` tells what was decided. Its warnings are also raised as `DataWarning`.
    """
    if isinstance(X, Aligned):
        return X
    if y is None:
        raise ValueError("The model requires y to be passed, but the target y is None.")
    data = _matched(X, y, covariates, groups, cohorts, kind, patients)
    if kind != "classes":
        which = "whose response is a code for missing, such as 999,"
        data = checks.leaving_out(data, coded_as_missing(data.y), which)
    data = checks.without_normal_tissue(data)
    is_checked = training and len(data.y) >= FEWEST_SAMPLES
    if is_checked:
        data = checks.without_other_columns(data, kind)
        data = checks.without_broken_samples(data, scale)
    genes = sketch(data.matrix.values, data.cohort_codes)
    data = checks.with_patients_and_copies(data, genes, kind)
    if is_checked:
        data = design.read_design(data, genes, kind, as_levels)
    for line in data.reading.warnings:
        warnings.warn(line, DataWarning, stacklevel=3)
    return data


def _matched(
    X: Any,
    y: Any,
    covariates: Any,
    groups: Any,
    cohorts: Any,
    kind: Kind | None,
    patients: pd.Series | None,
) -> Aligned:
    """The inputs row for row, without the unlabelled samples."""
    roles = {"y": y, "covariates": covariates, "groups": groups, "cohorts": cohorts}
    matrix, other_columns = split_named(X, roles)
    check_size(matrix.values.shape, fitting=True)
    if kind == "classes" and isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    matched = match_table(y, matrix, "y")
    y = response_table(matched.table, kind)
    labelled = ~y.astype(object).map(is_blank).any(axis=1).to_numpy(dtype=bool)
    if not labelled.any():
        raise ValueError("y is missing (NaN) for every sample.")
    table = covariate_table(covariates, matrix, labelled)
    cohort = None if cohorts is None else _labels(cohorts, matrix, labelled, "cohorts")
    if groups is None:
        if patients is None:
            # Samples that share a row of y are one patient's.
            patients = pd.Series(matched.matching.rows).where(matched.matching.found)
        group = joined(_own_labels(matrix.samples, cohort), sets_of(patients))
    else:
        group = _labels(groups, matrix, labelled, "groups")
    findings = [Finding("ids", "", note) for note in matched.matching.notes]
    data = Aligned(
        matrix,
        y,
        table,
        group,
        [],
        cohorts=cohort,
        reading=Reading(findings, has_groups=groups is not None),
        other_columns=other_columns,
        rows=np.arange(len(y)),
        batches=_unused_batches(matrix.obs, [matched.table, table, group, cohort]),
    )
    return checks.leaving_out(data, ~labelled, "without a response")


def is_blank(value: Any) -> bool:
    return bool(pd.isna(value)) or not str(value).strip()


def covariate_table(covariates: Any, matrix: Matrix, needed: Array | bool = True) -> pd.DataFrame:
    """The covariates of the matrix's samples, with no columns if there are none."""
    if covariates is None or getattr(covariates, "shape", ())[1:] == (0,):
        return pd.DataFrame(index=matrix.samples)
    table, found = per_sample(covariates, matrix, "covariates")
    if (absent := matrix.samples[needed & ~found]).size:
        raise ValueError(f"covariates has no row for sample {listed(absent)}.")
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise ValueError(f"The covariates need different names, not {listed(table.columns, 20)}.")
    return table


def _labels(values: Any, matrix: Matrix, needed: Array, what: str) -> pd.Series:
    table = per_sample(values, matrix, what)[0]
    if table.shape[1] != 1:
        raise ValueError(f"{what} must be one column, not {table.shape[1]}.")
    if (absent := matrix.samples[needed & table.iloc[:, 0].isna().to_numpy()]).size:
        raise ValueError(
            f"{what} has no value for sample {listed(absent)}. Give a sample that belongs with no "
            "other a label of its own."
        )
    return table.iloc[:, 0].astype(str)


def _own_labels(samples: pd.Index, cohorts: pd.Series | None) -> pd.Series:
    """Each sample's id, so that a repeated id is one group; but cohorts may number theirs alike."""
    labels = pd.Series([str(name) for name in samples.tolist()], samples)
    if cohorts is None or samples.is_unique:
        return labels
    return labels + " in " + cohorts.to_numpy()


def _unused_batches(obs: pd.DataFrame | None, used: list[Any]) -> pd.DataFrame | None:
    """The columns of the sample table that are named like a batch, and have no role."""
    if obs is None:
        return None
    taken = {name for table in used if table is not None for name in pd.DataFrame(table).columns}
    columns = {
        str(name): column
        for name, column in obs.items()
        if name not in taken and is_named_like_batch(name) and 1 < column.nunique() <= len(obs) / 2
    }
    return pd.DataFrame(columns).iloc[:, :MOST_BATCH_COLUMNS] if columns else None
