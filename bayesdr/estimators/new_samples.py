"""New samples, checked against what a fitted model needs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.estimators.fit import Fit, Training
from bayesdr.preparation.inputs import DataWarning, Matrix, as_matrix
from bayesdr.study.covariates import encode
from bayesdr.study.study import Aligned, Encoding, covariate_table

CHUNK = 1000
# scikit-learn refuses a 1-D X, which might be one gene. With this many it can only be one sample.
MANY_GENES = 20


@dataclass(frozen=True, eq=False)
class NewSamples:
    """Prepared genes, encoded covariates, and those covariates as the user gave them."""

    X: Array
    covariates: Array
    table: pd.DataFrame | None
    samples: pd.Index
    distance: Array

    @property
    def unusual(self) -> Array:
        return self.distance > 1

    def take(self, rows: Array | slice) -> "NewSamples":
        table = None if self.table is None else self.table.iloc[rows]
        parts = self.X[rows], self.covariates[rows], table
        return NewSamples(*parts, self.samples[rows], self.distance[rows])

    def chunks(self) -> Iterator["NewSamples"]:
        for start in range(0, len(self.X), CHUNK):
            yield self.take(slice(start, start + CHUNK))


def training_samples(training: Training, samples: pd.Index) -> NewSamples:
    """The training samples, to be predicted as if they were new."""
    inputs = training.inputs
    return NewSamples(training.X, inputs.covariates, inputs.table, samples, np.zeros(len(samples)))


def held_out_samples(encoding: Encoding, test: Aligned) -> NewSamples:
    """The held-out part of a study, prepared as its training part was."""
    X, _, distance = encoding.preparation.apply(test.matrix, "the model")
    covariates = encode(encoding.covariates, test.covariates)
    return NewSamples(X, covariates, test.covariates, test.matrix.samples, distance)


def new_samples(
    X: Any, covariates: Any, encoding: Encoding, fits: list[Fit], fill: bool, owner: str, warn: bool
) -> NewSamples:
    if getattr(X, "shape", None) == (n_genes := len(encoding.preparation.columns),):
        X = X[None] if isinstance(X, np.ndarray) and n_genes >= MANY_GENES else X
    matrix = as_matrix(X)
    values, absent, distance = encoding.preparation.apply(matrix, owner)
    if absent.any() and (absent.all() or not fill):
        _refuse_absent(absent, encoding.preparation.genes, fits)
    table = new_covariates(covariates, matrix, encoding)
    new = NewSamples(values, encode(encoding.covariates, table), table, matrix.samples, distance)
    if warn and new.unusual.any():
        warnings.warn(
            f"{new.unusual.sum()} sample(s) are unlike the training data (another platform or "
            f"scale, or outliers), so their predictions cannot be trusted: "
            f"{listed(new.samples[new.unusual])}. predict_summary marks them.",
            DataWarning,
            stacklevel=5,
        )
    return new


def new_covariates(covariates: Any, matrix: Matrix, encoding: Encoding) -> pd.DataFrame:
    """The covariates by name; an array goes by position, and an AnnData brings its own."""
    names = [covariate.name for covariate in encoding.covariates]
    if covariates is not None and not names and np.size(covariates):
        raise ValueError("Covariates were given, but the model was fitted without any.")
    if covariates is None and matrix.obs is not None and names:
        covariates = names
    if (
        isinstance(covariates, pd.Series)
        and len(matrix.samples) == 1
        and set(names) <= set(covariates.index)
    ):
        covariates = covariates.to_frame(matrix.samples[0]).T.infer_objects()
    table = covariate_table(covariates, matrix)
    unnamed = all(re.fullmatch(r"covariates\d*", name) for name in table.columns)
    return table.set_axis(names, axis=1) if unnamed and table.shape[1] == len(names) else table


def _refuse_absent(absent: Array, genes: pd.Index, fits: list[Fit]) -> None:
    relevance = np.sum([fit.relevance() for fit in fits], axis=0)
    if not relevance[absent].any():
        return
    worst = np.flatnonzero(absent)[np.argsort(-relevance[absent], kind="stable")]
    raise ValueError(
        f"X lacks {absent.sum():,} of the model's {len(genes):,} genes, which carry "
        f"{100 * relevance[absent].sum() / relevance.sum():.3g}% of its relevance: "
        f"{listed(genes[worst], 10)}. "
        + (
            "Are the genes named in the same way as in training?"
            if absent.all()
            else "To fill them with their training means, set missing_genes='fill'."
        )
    )
