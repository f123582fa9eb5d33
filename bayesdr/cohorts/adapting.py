"""`adapt`: a fitted model made over for a new cohort."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option
from bayesdr._util.text import counted
from bayesdr.cohorts.platform import learn_platform
from bayesdr.cohorts.shift import FEWEST_SAMPLES, Shift, shift_of
from bayesdr.cohorts.sites import Cohort, site_elsewhere, site_on_same_platform
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import assembled, new_covariates
from bayesdr.estimators.profiling import profile_of
from bayesdr.preparation import Matrix
from bayesdr.preparation.cohorts import AlignedPreparation
from bayesdr.responses import response_table
from bayesdr.samples.target import Target
from bayesdr.study.alignment import is_blank
from bayesdr.study.codes import coded_as_missing
from bayesdr.study.covariates import encode
from bayesdr.study.study import Encoding
from bayesdr.study.tables import match_table

#: Beside this many other labels, a far-off 999 is a code for missing.
FEWEST_LABELS = 3


class SmallCohortError(ValueError):
    """A cohort has too few samples to adapt to."""


def adapt(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    covariates: Any = None,
    prevalence: Any = None,
    scale: Any = "auto",
) -> Any:
    """A model for the cohort X, which may be on another platform or scale, or lack genes.

    The cohort's genes are aligned with the training data's, and the level of its predictions is
    averaged over what its mix of y may be. A cohort that has not shifted keeps the model's genes
    as they are, and its predictions too unless y or a prevalence is given.

    Parameters
    ----------
    model : a fitted estimator; it is not changed. It does better if it has its training samples.
    X : ten or more samples of the cohort, not chosen by their y if that can be helped.
    y : the response of some or all of them, matched by id; a gap is an unlabelled sample.
    covariates : those that the model was fitted with, for every sample.
    prevalence : the cohort's class mix, if known, as for `predict_proba`.
    scale : what the numbers in X are, as for the estimator.

    Returns
    -------
    A fitted estimator that takes the cohort's samples as they come, later ones and single ones
    too. Its `adaptation_` says what was done.

    Examples
    --------
    >>> local = model.adapt(X_new, y_new.iloc[:10])
    >>> local.predict_summary(X_later)
    """
    fitted: Fitted = model._fitted
    encoding, matrix = fitted.encoding, fitted.encoding.matrix(X)
    _refuse_small(len(matrix.samples))
    table = new_covariates(covariates, matrix, encoding)
    mix = _class_mix(encoding, prevalence)
    for fit in fitted.fits:
        profile_of(fit, encoding)
    shift = shift_of(fitted, matrix)

    rows, prepared = np.arange(len(matrix.samples)), shift.prepared
    notes = ["The cohort has not shifted, so its genes are taken as they are."]
    if shift.reasons:
        preparation, prepared, rows, said = learn_platform(fitted, matrix, scale)
        _refuse_small(len(rows))
        notes = [
            f"Adapted to a cohort of {len(rows):,} samples: {'; '.join(shift.reasons)}.",
            *said,
        ]
        encoding = replace(encoding, preparation=preparation)
    assert prepared is not None
    new = assembled(prepared, table.iloc[rows], matrix.samples[rows], encoding)
    labelled, targets, about_labels = _labels(y, matrix, rows, table, encoding)
    notes += about_labels

    fits, learn = [], site_elsewhere if shift.reasons else site_on_same_platform
    unaligned = _unaligned(fitted, shift, rows)
    for fit, target in zip(fitted.fits, targets, strict=True):
        cohort = Cohort(new, labelled, target, mix, unaligned, shift.size)
        site, shares = learn(fit, cohort)
        fits.append(replace(fit, site=replace(site, notes=notes + site.notes)))
        if shares is not None:
            response: Any = encoding.response
            encoding = replace(encoding, response=replace(response, shares=shares))
    local = copy(model)
    local.fits_, local._cache = fits, {}
    earlier = [note for note in encoding.notes if note not in adaptation(model)]
    local.encoding_ = replace(encoding, notes=earlier + adaptation(local))
    return local


def adaptation(model: Any) -> list[str]:
    """What `adapt` did to make this model, in sentences; none if it is as it was fitted."""
    sites = [fit.site for fit in model._fitted.fits if fit.site is not None]
    return list(dict.fromkeys(note for site in sites for note in site.notes))


def _refuse_small(n_samples: int) -> None:
    if n_samples < FEWEST_SAMPLES:
        raise SmallCohortError(
            f"The cohort is too small to adapt to: it has {n_samples} usable sample(s), and at "
            f"least {FEWEST_SAMPLES} are needed to tell its platform from its patients. Add more "
            "of its samples, which need no labels; or predict these without adapting."
        )


def _class_mix(encoding: Encoding, prevalence: Any) -> Array | None:
    response: Any = encoding.response
    if prevalence is None:
        return None
    if "prevalence" not in response.options:
        raise ValueError(
            f"{option('prevalence')} is a mix of classes, but the model is for {response.noun}."
        )
    return response.class_mix(prevalence)


def _labels(
    y: Any, matrix: Matrix, rows: Array, table: pd.DataFrame, encoding: Encoding
) -> tuple[Array, list[Any], list[str]]:
    """Which of these rows have a response; a target of those for each response, or None; notes."""
    response = encoding.response
    if y is None:
        return np.arange(0), [None] * len(response.names), []
    matched = match_table(y, matrix, "y")
    given = response_table(matched.table, response.kind).iloc[rows]
    blank = given.astype(object).map(is_blank)
    labelled = np.flatnonzero(~blank.to_numpy(dtype=bool).any(axis=1))
    if not labelled.size:
        raise ValueError("y is missing (NaN) for every sample. Leave it out to adapt without it.")
    values, notes = given.iloc[labelled].infer_objects(), []
    if response.kind != "classes" and (coded := coded_as_missing(values, FEWEST_LABELS)).any():
        notes.append(f"{counted(coded.sum(), 'label')} like 999 counted as missing.")
        labelled, values = labelled[~coded], values[~coded]
    values, mended = response.mended(values)
    notes += [f"{sentence}." for sentence in mended]
    covariates = encode(encoding.covariates, table.iloc[rows[labelled]])
    # Samples that share a row of y are one patient's.
    groups = pd.factorize(matched.matching.rows[rows[labelled]])[0]
    targets: list[Target] = response.targets(values, covariates, groups, np.zeros_like(groups))
    return labelled, targets, notes


def _unaligned(fitted: Fitted, shift: Shift, rows: Array) -> Array | None:
    """The cohort's mean less the training mean, where they are in the same units."""
    preparation = fitted.encoding.preparation
    if shift.prepared is None or isinstance(preparation, AlignedPreparation):
        return None
    X = shift.prepared.X if len(rows) == len(shift.prepared.X) else shift.prepared.X[rows]
    return X.mean(axis=0, dtype=float) - preparation.mean
