"""From a study as it was read to arrays: checked, encoded and prepared."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option
from bayesdr.preparation import Matrix, Preparation, Prepared, chosen_scale
from bayesdr.preparation.cohorts_learning import learn_preparation
from bayesdr.responses import Kind, Response, learn_response
from bayesdr.samples.target import Target
from bayesdr.study.aligned import Aligned
from bayesdr.study.alignment import FEWEST_SAMPLES, align, covariate_table
from bayesdr.study.checks import with_scale
from bayesdr.study.columns import OtherColumns
from bayesdr.study.confounding import check_cohorts, check_confounding
from bayesdr.study.covariates import Covariate, encode
from bayesdr.study.reading import Finding, Reading

__all__ = ["Aligned", "Encoding", "Study", "align", "as_study", "covariate_table"]

FEWEST_GROUPS = 3


@dataclass(frozen=True, eq=False)
class Encoding:
    """What turns the user's inputs into arrays. It holds nothing about single samples.

    `notes` are the lines of the study's reading, without any sample's id.
    """

    preparation: Preparation
    covariates: list[Covariate]
    response: Response
    notes: list[str]
    other_columns: OtherColumns = field(default_factory=OtherColumns)

    @property
    def columns(self) -> pd.Index:
        """The columns of the training X, be they genes or not."""
        others = self.other_columns
        return others.given if others.positions.size else self.preparation.columns

    def matrix(self, X: Any) -> Matrix:
        """New samples' genes. Columns that were not genes in training become its `obs`."""
        return self.other_columns.matrix(X)

    def targets(self, data: Aligned) -> list[Target]:
        covariates = encode(self.covariates, data.covariates)
        return self.response.targets(data.y, covariates, data.group_codes, data.cohort_codes)


@dataclass(frozen=True, eq=False)
class Study:
    """The training samples, ready for a reduction.

    `data` is the study as it was read, and its reading also tells what the preparation found.
    """

    data: Aligned
    prepared: Prepared
    targets: list[Target]
    encoding: Encoding

    @property
    def X(self) -> Array:
        return self.prepared.X

    @property
    def samples(self) -> pd.Index:
        return self.data.matrix.samples

    @property
    def target(self) -> Target:
        if len(self.targets) > 1:
            raise ValueError(f"This takes one response, not {len(self.targets)}.")
        return self.targets[0]

    @property
    def genes(self) -> pd.Index:
        return self.encoding.preparation.genes


def as_study(
    X: Any,
    y: Any,
    covariates: Any = None,
    groups: Any = None,
    *,
    kind: Kind | None = None,
    positive: Any = None,
    scale: Any = "auto",
    counts: bool | str = "auto",
    genes: Any = None,
) -> Study:
    """Check the training data, and learn how to encode it.

    X may be `Aligned`. With the scale "auto" it then keeps the scale that it was read on.
    """
    scale = chosen_scale(scale, counts)
    data = align(X, y, covariates, groups, kind, scale=scale)
    _check_size(data)
    response = learn_response(data.y if data.whole is None else data.whole, kind, positive)
    treatments = data.reading.treatments
    variables = [
        Covariate.learn(column, treatments.get(name)) for name, column in data.covariates.items()
    ]
    targets = response.targets(
        data.y, encode(variables, data.covariates), data.group_codes, data.cohort_codes
    )
    if data.whole is None:
        response.check(targets)
        for target in targets:
            check_cohorts(target)
            check_confounding(variables, data.covariates, target)
    known = data._prepared if data.whole is not None and genes is None else {}
    if str(scale) not in known:
        known[str(scale)] = _prepare(data, scale, genes)
    preparation, prepared, reading = known[str(scale)]
    encoding = Encoding(
        preparation,
        variables,
        response.with_totals(*targets),
        reading.anonymous_lines,
        data.other_columns,
    )
    return Study(replace(data, reading=reading), prepared, targets, encoding)


def _check_size(data: Aligned) -> None:
    n_samples, n_groups = len(data.y), data.groups.nunique()
    if n_samples >= FEWEST_SAMPLES and n_groups >= FEWEST_GROUPS:
        return
    # The smallest study must still be able to spare a group for cross-validation.
    if data.whole is not None and n_samples >= FEWEST_SAMPLES - 2 and n_groups >= FEWEST_GROUPS - 1:
        return
    remedy = ""
    if data.reading.has_groups and n_samples >= FEWEST_SAMPLES:
        remedy = f" If the groups are studies or sites, give them as {option('cohorts')}."
    raise ValueError(
        f"Found {n_samples} sample(s) in {n_groups} independent group(s); at least "
        f"{FEWEST_SAMPLES} samples in {FEWEST_GROUPS} groups are needed.{remedy}"
    )


def _prepare(data: Aligned, scale: Any, panel: Any) -> tuple[Preparation, Prepared, Reading]:
    reading = data.reading
    found = reading.scale
    is_read = found is not None and set(found.scales) == set(data.matrix.split())
    if not is_read or scale not in ("auto", reading.scale_setting):
        reading = with_scale(data, scale)[0]
    assert reading.scale is not None
    if panel is not None and data.other_columns.positions.size:
        not_genes = data.other_columns.names.difference(data.matrix.genes, sort=False)
        panel = pd.Index(panel)[np.logical_not(pd.Index(panel).isin(not_genes))]
    preparation, prepared, notes = learn_preparation(
        data.matrix, data.group_codes, reading.scale, panel, cohorts=data.cohorts
    )
    findings = [Finding("values", note) for note in notes]
    wild = preparation.wild_note(prepared, data.matrix.samples)
    findings += [Finding("values", "", note, is_warning=True) for note in wild]
    return preparation, prepared, reading.saying("values", findings)
