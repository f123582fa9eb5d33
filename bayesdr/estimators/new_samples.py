"""New samples, checked against what a fitted model needs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed
from bayesdr.estimators.fit import Fit, Training
from bayesdr.estimators.profile import NEAREST_LIMIT
from bayesdr.estimators.profiling import profile_of
from bayesdr.preparation import DataWarning, Matrix, Prepared
from bayesdr.preparation.cohorts import AlignedPreparation
from bayesdr.study.covariates import encode
from bayesdr.study.study import Aligned, Encoding, covariate_table

CHUNK = 1000
# scikit-learn refuses a 1-D X, which might be one gene. With this many it can only be one sample.
MANY_GENES = 20


@dataclass(frozen=True, eq=False)
class NewSamples:
    """Prepared genes, encoded covariates, and what is known about their quality.

    Attributes
    ----------
    table : the covariates as the user gave them.
    distance : from the training samples; above 1 is unusual.
    departure : the part of that which suggests another platform; above 1 it is held back.
    absent_blocks : samples × blocks, True where a sample lacks one.
    wild_cells : samples × genes, True where an impossible value was treated as missing.
    far : samples × columns of `covariates`, True where one is far outside the training range.
    cohorts : each sample's training cohort, if the model has cohorts; None for a sample of none.
    encoding : what prepared them. It is None for the training samples, which are taken as they are.
    """

    X: Array
    covariates: Array
    table: pd.DataFrame | None
    samples: pd.Index
    distance: Array
    departure: Array
    absent_blocks: Array
    wild_cells: csr_array
    far: Array
    cohorts: Array | None
    encoding: Encoding | None

    @property
    def unusual(self) -> Array:
        return (self.distance > 1) | (self.wild_cells.sum(axis=1) > 0) | self.far.any(axis=1)

    def take(self, rows: Array | slice) -> "NewSamples":
        return NewSamples(
            self.X[rows],
            self.covariates[rows],
            None if self.table is None else self.table.iloc[rows],
            self.samples[rows],
            self.distance[rows],
            self.departure[rows],
            self.absent_blocks[rows],
            self.wild_cells[rows],
            self.far[rows],
            None if self.cohorts is None else self.cohorts[rows],
            self.encoding,
        )

    def chunks(self) -> Iterator["NewSamples"]:
        for start in range(0, len(self.X), CHUNK):
            yield self.take(slice(start, start + CHUNK))


def training_samples(training: Training, samples: pd.Index) -> NewSamples:
    """The training samples, to be predicted as if they were new."""
    inputs, n = training.inputs, len(samples)
    return NewSamples(
        training.X,
        inputs.covariates,
        inputs.table,
        samples,
        distance=np.zeros(n),
        departure=np.zeros(n),
        absent_blocks=np.zeros((n, 0), bool),
        wild_cells=csr_array(training.X.shape, dtype=bool),
        far=np.zeros(inputs.covariates.shape, bool),
        cohorts=inputs.cohorts,
        encoding=None,
    )


def held_out_samples(encoding: Encoding, test: Aligned) -> NewSamples:
    """The held-out part of a study, prepared as its training part was."""
    stated = None if test.cohorts is None else test.cohorts.to_numpy()
    prepared = prepare(test.matrix, encoding, [], cohorts=stated)
    return assembled(prepared, test.covariates, test.matrix.samples, encoding, stated)


def new_samples(
    X: Any, covariates: Any, encoding: Encoding, fits: list[Fit], fill: bool, owner: str, warn: bool
) -> NewSamples:
    """The user's samples. `fill` allows absent genes, and `owner` names the model in errors."""
    if getattr(X, "shape", None) == (n_genes := len(encoding.columns),):
        X = X[None] if isinstance(X, np.ndarray) and n_genes >= MANY_GENES else X
    matrix = encoding.matrix(X)
    prepared = prepare(matrix, encoding, fits, owner)
    if lacks_all(prepared) or (prepared.absent.any() and not fill):
        _refuse_absent(prepared, encoding.preparation.genes, fits)
    table = new_covariates(covariates, matrix, encoding)
    new = with_far_covariates(fits[0], assembled(prepared, table, matrix.samples, encoding))
    if warn and new.unusual.any():
        said = _about_unusual(new, encoding) + encoding.preparation.wild_note(prepared, new.samples)
        warnings.warn(" ".join([*said, "predict_summary marks them."]), DataWarning, stacklevel=5)
    return new


def prepare(
    matrix: Matrix,
    encoding: Encoding,
    fits: list[Fit],
    owner: str = "the model",
    cohorts: Array | None = None,
) -> Prepared:
    """The genes. With several training cohorts, a sample goes by its own, or else the nearest.

    A cohort of one class is never the nearest: its alignment cannot tell its platform from its
    class, and would put any sample in that class.
    """
    preparation = encoding.preparation
    if not isinstance(preparation, AlignedPreparation):
        return preparation.apply(matrix, owner)
    names = preparation.cohort_names
    if len(names) > 1:
        barred = {name for fit in fits for name in profile_of(fit, encoding).one_class_cohorts}
        names = [name for name in names if name not in barred]
    return preparation.apply(matrix, owner, cohorts, names)


def assembled(
    prepared: Prepared,
    table: pd.DataFrame,
    samples: pd.Index,
    encoding: Encoding,
    stated: Array | None = None,
) -> NewSamples:
    """Prepared genes with their covariates. `stated` has the samples' cohorts, if known."""
    covariates = encode(encoding.covariates, table)
    far = np.zeros(covariates.shape, bool)
    for name, column in _quantities(encoding).items():
        covariate = next(each for each in encoding.covariates if each.name == name)
        far[:, column] = covariate.wild(table[name])
    cohorts: Any = getattr(prepared, "cohorts", None)
    if cohorts is not None:
        cohorts = np.where((prepared.distance <= 1) | (cohorts == stated), cohorts, None)
    rows, columns = prepared.wild_cells
    wild = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=prepared.X.shape)
    blocks = prepared.absent_blocks.to_numpy(dtype=bool)
    return NewSamples(
        prepared.X,
        covariates,
        table,
        samples,
        prepared.distance,
        prepared.departure,
        blocks,
        wild,
        far,
        cohorts,
        encoding,
    )


def with_far_covariates(fit: Fit, new: NewSamples) -> NewSamples:
    """The samples with each quantity far outside the fit's range marked, and set to its mean."""
    if new.encoding is None or new.table is None:
        return new
    if not (new.far.any() or (np.abs(new.covariates) > NEAREST_LIMIT).any()):
        return new
    lowest, highest = profile_of(fit, new.encoding).covariate_limits
    outside = (new.covariates < lowest) | (new.covariates > highest)
    far, table = new.far.copy(), new.table.copy()
    slopes = {each.name: each.slope for each in new.encoding.covariates if each.slope}
    for name, column in _quantities(new.encoding).items():
        far[:, column] |= outside[:, column]
        table[name] = np.where(far[:, column], slopes[name].mean, table[name])
    return replace(new, covariates=np.where(far, 0.0, new.covariates), table=table, far=far)


def _quantities(encoding: Encoding) -> dict[str, int]:
    """The encoded column of each covariate that has a slope."""
    starts = np.cumsum([0, *(len(each.columns) for each in encoding.covariates)])
    pairs = zip(encoding.covariates, starts, strict=False)
    return {covariate.name: int(start) for covariate, start in pairs if covariate.slope}


def _about_unusual(new: NewSamples, encoding: Encoding) -> list[str]:
    said = []
    if (distant := new.distance > 1).any():
        remedy = advice("use model.adapt(X)", "give ten or more of its samples at once, to adapt")
        said.append(
            f"{distant.sum()} sample(s) are unlike the training data (another platform or scale, "
            f"or outliers), so their predictions may be moved toward the base rate: "
            f"{listed(new.samples[distant])}. For another cohort, {remedy}."
        )
    for name, column in _quantities(encoding).items():
        if new.far[:, column].any():
            said.append(
                f"Covariate {name!r} is far outside its range in training, and was treated as "
                f"unknown, in sample {listed(new.samples[new.far[:, column]])}. Is its unit right?"
            )
    return said


def lacks_all(prepared: Prepared) -> bool:
    """Whether none of the model's genes has a column."""
    return bool(prepared.absent.any() and prepared.gaps is not None and prepared.gaps.all())


def new_covariates(covariates: Any, matrix: Matrix, encoding: Encoding) -> pd.DataFrame:
    """The covariates by name; an array goes by position, and an AnnData brings its own."""
    names = [covariate.name for covariate in encoding.covariates]
    if covariates is not None and not names and np.size(covariates):
        raise ValueError("Covariates were given, but the model was fitted without any.")
    if covariates is None and matrix.obs is not None and names:
        covariates = [name for name in names if name in matrix.obs] or None
    if (
        isinstance(covariates, pd.Series)
        and len(matrix.samples) == 1
        and set(names) <= set(covariates.index)
    ):
        covariates = covariates.to_frame(matrix.samples[0]).T.infer_objects()
    table = covariate_table(covariates, matrix)
    unnamed = all(re.fullmatch(r"covariates\d*", name) for name in table.columns)
    return table.set_axis(names, axis=1) if unnamed and table.shape[1] == len(names) else table


def _refuse_absent(prepared: Prepared, genes: pd.Index, fits: list[Fit]) -> None:
    absent, relevance = prepared.absent, np.sum([fit.relevance() for fit in fits], axis=0)
    if not relevance[absent].any():
        return
    worst = np.flatnonzero(absent)[np.argsort(-relevance[absent], kind="stable")]
    remedy = "To fill them with their training means, "
    remedy += advice("set missing_genes='fill'.", "add --fill-missing-genes.")
    remedy += advice(" For a cohort that lacks them, model.adapt(X) does better.", "")
    raise ValueError(
        f"X lacks {absent.sum():,} of the model's {len(genes):,} genes, which carry "
        f"{100 * relevance[absent].sum() / relevance.sum():.3g}% of its relevance: "
        f"{listed(genes[worst], 10)}. "
        + ("Are the genes named in the same way as in training?" if lacks_all(prepared) else remedy)
    )
