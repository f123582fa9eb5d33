"""From the user's inputs to a checked study: rows matched by id, everything as arrays."""

import hashlib
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import column_or_1d

from bayesdr._util.arrays import Array
from bayesdr._util.limits import check_size
from bayesdr._util.spelling import listed
from bayesdr.preparation.inputs import DataWarning, Matrix, as_matrix
from bayesdr.preparation.preparation import Preparation
from bayesdr.responses import Kind, Response, learn_response, response_table
from bayesdr.samples.target import Target
from bayesdr.study.covariates import Covariate, check_confounding, encode
from bayesdr.study.tables import per_sample

FEWEST_SAMPLES = 6
FEWEST_GROUPS = 3
# With fewer genes, equal rows can be a coincidence.
FEWEST_GENES_FOR_COPIES = 20


@dataclass(frozen=True, eq=False)
class Aligned:
    """The inputs in one row order, without the unlabelled samples; nothing is learned yet.

    `groups` has a label for every sample, and joins identical samples. In the training part of a
    study that has passed its checks, `whole` is that study's y: it names the classes, and the part
    may then be short of one. The models fitted to such a part share its prepared matrix.
    """

    matrix: Matrix
    y: pd.DataFrame
    covariates: pd.DataFrame
    groups: pd.Series
    left_out: list[str]
    whole: pd.DataFrame | None = None
    cohorts: pd.Series | None = None

    @cached_property
    def _prepared(self) -> dict[str, Any]:
        return {}

    @property
    def cohort_codes(self) -> Array:
        return np.zeros(len(self.y), int) if self.cohorts is None else self.cohorts.factorize()[0]

    def take(self, rows: Array) -> "Aligned":
        tables = self.y.iloc[rows], self.covariates.iloc[rows], self.groups.iloc[rows]
        cohorts = None if self.cohorts is None else self.cohorts.iloc[rows]
        return Aligned(self.matrix.take(rows), *tables, [], cohorts=cohorts)

    def detached(self) -> "Aligned":
        """The same, safe from later changes to the user's X. A memory map stays on disk."""
        X = self.matrix.values
        values = X if isinstance(X, np.memmap) else np.array(X, order="C")
        return replace(self, matrix=replace(self.matrix, values=values, obs=None))


@dataclass(frozen=True, eq=False)
class Encoding:
    """What turns the user's inputs into arrays. It holds nothing about single samples."""

    preparation: Preparation
    covariates: list[Covariate]
    response: Response
    notes: list[str]

    def targets(self, data: Aligned) -> list[Target]:
        covariates = encode(self.covariates, data.covariates)
        return self.response.targets(
            data.y, covariates, data.groups.factorize()[0], data.cohort_codes
        )


@dataclass(frozen=True, eq=False)
class Study:
    """The training samples, ready for a reduction."""

    X: Array
    targets: list[Target]
    samples: pd.Index
    encoding: Encoding

    @property
    def target(self) -> Target:
        if len(self.targets) > 1:
            raise ValueError(f"This takes one response, not {len(self.targets)}.")
        return self.targets[0]

    @property
    def genes(self) -> pd.Index:
        return self.encoding.preparation.genes


def align(
    X: Any,
    y: Any,
    covariates: Any = None,
    groups: Any = None,
    kind: Kind | None = None,
    *,
    cohorts: Any = None,
    scale: Any = "auto",
) -> Aligned:
    """Match y, covariates and groups to the rows of X, and leave out unlabelled samples."""
    if isinstance(X, Aligned):
        return X
    if y is None:
        raise ValueError("The model requires y to be passed, but the target y is None.")
    matrix = as_matrix(X)
    check_size(matrix.values.shape, fitting=True)
    if kind == "classes" and isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    y = per_sample(y, matrix, "y")[0]
    y = response_table(y, kind)
    unlabelled = (
        y.map(lambda value: pd.isna(value) or not str(value).strip()).any(axis=1).to_numpy()
    )
    if unlabelled.all():
        raise ValueError("y is missing (NaN) for every sample.")
    tables = [
        covariate_table(covariates, matrix, ~unlabelled),
        _groups(groups, matrix, ~unlabelled),
    ]
    aligned = Aligned(matrix, y, tables[0], tables[1], [])
    if cohorts is not None:
        aligned = replace(aligned, cohorts=_labels(cohorts, matrix, ~unlabelled, "cohorts"))
    left_out = [str(name) for name in matrix.samples[unlabelled]]
    if left_out:
        warnings.warn(
            f"{len(left_out)} sample(s) without a response were left out: {listed(left_out, 10)}.",
            DataWarning,
            stacklevel=3,
        )
        aligned = aligned.take(np.flatnonzero(~unlabelled))
    joined = _join_copies(aligned.matrix.values, aligned.groups)
    return replace(aligned, y=aligned.y.infer_objects(), groups=joined, left_out=left_out)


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


def _groups(groups: Any, matrix: Matrix, needed: Array) -> pd.Series:
    if groups is None:
        names = matrix.samples if matrix.samples.is_unique else range(len(matrix.samples))
        return pd.Series([str(name) for name in names], index=matrix.samples)
    return _labels(groups, matrix, needed, "groups")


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


def _join_copies(X: Array, groups: pd.Series) -> pd.Series:
    """Merge the groups of samples whose rows of X are identical."""
    if X.shape[1] < FEWEST_GENES_FOR_COPIES:
        return groups
    keys = pd.Series([row.tobytes() for row in X[:, :: -(-X.shape[1] // 200)]])
    alike = np.flatnonzero(keys.duplicated(keep=False))
    if not alike.size:
        return groups
    keys.iloc[alike] = [hashlib.sha256(X[row].tobytes()).digest() for row in alike]
    n = len(X)
    links = coo_array(
        (np.ones(n), (groups.factorize()[0], n + keys.factorize()[0])), (2 * n, 2 * n)
    )
    component = connected_components(links, directed=False)[1][groups.factorize()[0]]
    return groups.groupby(component).transform("first")


def as_study(
    X: Any,
    y: Any,
    covariates: Any = None,
    groups: Any = None,
    *,
    kind: Kind | None = None,
    positive: Any = None,
    counts: bool | str = "auto",
    genes: Any = None,
) -> Study:
    """Check the training data, and learn how to encode it."""
    data = align(X, y, covariates, groups, kind)
    n_samples = len(data.y)
    codes, labels = data.groups.factorize()
    if n_samples < FEWEST_SAMPLES or len(labels) < FEWEST_GROUPS:
        raise ValueError(
            f"Found {n_samples} sample(s) in {len(labels)} independent group(s); at least "
            f"{FEWEST_SAMPLES} samples in {FEWEST_GROUPS} groups are needed."
        )
    response = learn_response(data.y if data.whole is None else data.whole, kind, positive)
    variables = [Covariate.learn(column) for _, column in data.covariates.items()]
    targets = response.targets(data.y, encode(variables, data.covariates), codes, data.cohort_codes)
    if data.whole is None:
        response.check(targets)
        for target in targets:
            check_confounding(variables, data.covariates, target)
    known = data._prepared if data.whole is not None and genes is None else {}
    if str(counts) not in known:
        known[str(counts)] = Preparation.learn(data.matrix, codes, counts, genes)
    preparation, values, notes = known[str(counts)]
    notes = list(notes)
    if len(labels) < n_samples:
        notes.append(
            f"The samples form {len(labels):,} groups (pairs, replicates or identical samples), "
            "which stay together in every split."
        )
    if gaps := int(data.covariates.isna().sum().sum()):
        notes.append(f"{gaps:,} missing covariate values were filled with the training average.")
    encoding = Encoding(preparation, variables, response.with_totals(targets[0]), notes)
    return Study(values, targets, data.matrix.samples, encoding)
