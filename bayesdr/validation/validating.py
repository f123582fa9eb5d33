"""`validate`: a frozen model, scored on a labelled cohort that it has not seen."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayesdr import cohorts
from bayesdr._util.arrays import Array
from bayesdr._util.intervals import check_probability
from bayesdr._util.spelling import listed, option
from bayesdr._util.text import counted
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import NewSamples, new_covariates
from bayesdr.evaluation.quick import targets_of
from bayesdr.evaluation.result import Performance
from bayesdr.evaluation.scoring import Scorer, Tables, at_once, training_draws
from bayesdr.preparation import DataWarning, Matrix
from bayesdr.responses import Response
from bayesdr.study.study import Aligned, align, covariate_table
from bayesdr.validation.overlap import seen_in_training
from bayesdr.validation.page import write_validation
from bayesdr.validation.references import References
from bayesdr.validation.scored import ScoredCohort

#: With fewer unseen samples than this, those of training are scored too, and the result says so.
FEWEST_UNSEEN = 10


class Validation(ScoredCohort):
    """The result of `validate`; `Performance` and `ScoredCohort` describe its tables."""

    def report(self, path: str | PathLike[str], title: str | None = None) -> Path:
        """Write one self-contained HTML page.

        Returns
        -------
        The page's path.

        Examples
        --------
        >>> bdr.validate(model, X_new, y_new).report("validation.html")
        """
        return write_validation(self, path, title)


def validate(
    model: BayesDR,
    X: Any,
    y: Any,
    covariates: Any = None,
    *,
    groups: Any = None,
    adapt: bool | Literal["auto"] = "auto",
    threshold: float | None = None,
    times: Any = None,
    prob: float = 0.9,
) -> Validation:
    """Score a fitted model on another cohort. No label of that cohort enters a prediction.

    Parameters
    ----------
    model : a fitted estimator, which may have been saved without its samples. It is not changed.
    X, y, groups : as in `fit`. Unlabelled samples help to adapt, and are not scored. Samples that
        the model was trained on are left out.
    covariates : those that the model needs, and any others that it should be judged against.
    adapt : "auto" adapts the model if the cohort has shifted; True always does, and False never.
    threshold : for two classes, the probability from which a sample is called positive.
    times : for survival, when to report risks; by default the quartiles of the training events.
    prob : the probability of all intervals.

    Returns
    -------
    Validation
        Print it, read its `metrics` and other tables, or write its `report`.

    Examples
    --------
    >>> study = bdr.datasets.simulate(60, 300)
    >>> model, other = bdr.BayesDRClassifier().fit(study.X, study.y), study.draw(100)
    >>> bdr.validate(model, other.X, other.y).metrics

    References
    ----------
    Collins, Reitsma, Altman and Moons (2015). Transparent reporting of a multivariable prediction
    model for individual prognosis or diagnosis (TRIPOD). BMJ 350, g7594.
    """
    if not isinstance(model, BayesDR):
        raise ValueError(f"validate needs a fitted bayesdr estimator, not {model!r}.")
    check_is_fitted(model)
    check_probability(prob)
    if adapt not in ("auto", True, False):
        raise ValueError(f"{option('adapt')} must be 'auto', True or False, not {adapt!r}.")
    matrix, own, data = _read(model, X, y, covariates, groups)
    local, adapted, notes, cautions = _frozen(model, matrix, own, adapt)
    assert data.rows is not None
    new = local._new(matrix, own).take(data.rows)
    unseen, said = _unseen(model, new)
    notes, cautions = data.reading.lines + notes, cautions + said
    data, new = data.take(unseen), new.take(unseen)
    cautions += _about_unusual(new)

    response, targets = _response(local), local.encoding_.targets(data)
    for doubt in response.doubts(data.y, targets[0]):
        warnings.warn(doubt, DataWarning, stacklevel=2)
        cautions.append(doubt)
    options = response.scoring_options(targets[0], threshold=threshold, times=times)
    scorer = Scorer(prob, options | response.fixed_in_training())
    method = "external validation" + (", adapted without labels" if adapted else "")

    def result(tables: Tables, **parts: Any) -> Validation:
        rows = at_once(tables, data, targets[0].weights, response.names)
        return Validation(rows, response, method, prob, options=scorer.options, **parts)

    def rival(tables: Tables, said: list[str], base: Performance | None = None) -> Performance:
        """One that was fitted to this very cohort has no calibration to speak of."""
        found = result(tables, base=base)
        notes.extend(said)
        if not said:
            return found
        return Performance(found.predictions, response, method, prob, base, options=found.options)

    references, alone = References(model, response, targets, scorer), None
    base = rival(*references.base_rate())
    if data.covariates.shape[1] and model.uses_genes:
        alone = rival(*references.covariates_only(new, data.covariates), base)
    return result(
        scorer.predicted(local, new, targets),
        base=base,
        covariates_only=alone,
        notes=cautions + notes,
        cautions=cautions,
        model=local,
        adapted=adapted,
        clinical=data.covariates,
    )


def _read(
    model: BayesDR, X: Any, y: Any, covariates: Any, groups: Any
) -> tuple[Matrix, pd.DataFrame, Aligned]:
    """All samples, their values of the model's own covariates, and the labelled samples."""
    encoding = model.encoding_
    if isinstance(X, pd.DataFrame):
        named = [_columns_named(X, each) for each in (y, covariates, groups)]
        y, covariates, groups = (
            X[names] if names else given
            for names, given in zip(named, (y, covariates, groups), strict=True)
        )
        X = X.drop(columns=[k for names in named for k in names if k not in encoding.columns])
    matrix = encoding.matrix(X)
    given = None if covariates is None else covariate_table(covariates, matrix, needed=False)
    own = new_covariates(given if encoding.covariates else None, matrix, encoding)
    data = align(matrix, y, covariates, groups, model.kind, training=False)
    if encoding.covariates:
        data = replace(data, covariates=own.iloc[data.rows])
    return matrix, own, data


def _columns_named(X: pd.DataFrame, given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else given
    is_names = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return list(names) if is_names and set(names) <= set(X.columns) else []


def _frozen(
    model: BayesDR, matrix: Matrix, own: pd.DataFrame, adapt: bool | str
) -> tuple[BayesDR, bool, list[str], list[str]]:
    """The model that predicts, whether it was adapted here, and the notes and cautions on that."""
    has_shifted = adapt is not True and cohorts.has_shifted(model, matrix)
    if adapt is True or (adapt == "auto" and has_shifted):
        local = cohorts.adapt(model, matrix, covariates=own)
        said = "The model was adapted to this cohort, using its genes but none of its labels."
        return local, True, [" ".join([said, *cohorts.adaptation(local)])], []
    notes = [f"The model had been adapted before. {' '.join(cohorts.adaptation(model))}"]
    notes = notes if cohorts.adaptation(model) else []
    if has_shifted:
        said = f"The cohort has shifted, but {option('adapt', False)} kept the model as it is."
        return model, False, notes, [said]
    is_small = len(matrix.samples) < cohorts.FEWEST_SAMPLES
    reason = "is too small to adapt to" if is_small else "has not shifted"
    return model, False, [*notes, f"The cohort {reason}, so the model was used as it is."], []


def _unseen(model: BayesDR, new: NewSamples) -> tuple[Array, list[str]]:
    """The rows to score, and what to say about those that the model was trained on."""
    everyone, training = np.arange(len(new.X)), model.fits_[0].training
    if training is None or not model.uses_genes:
        return everyone, []
    seen = seen_in_training(training.X, model.training_data().matrix.samples, new.X, new.samples)
    if not seen.any():
        return everyone, []
    found = f"{seen.sum():,} of the {len(seen):,} samples were in the model's training data"
    if (~seen).sum() >= FEWEST_UNSEEN:
        rows, said = everyone[~seen], f"{found}, and were left out: {listed(new.samples[seen])}."
    else:
        rows = everyone
        said = f"{found}, so this is no validation: the figures flatter it. Cross-validate instead."
    warnings.warn(said, DataWarning, stacklevel=3)
    return rows, [said]


def _about_unusual(new: NewSamples) -> list[str]:
    if not new.unusual.any():
        return []
    return [
        f"Unlike the training data, and so predicted with caution: "
        f"{counted(int(new.unusual.sum()), 'sample')} ({listed(new.samples[new.unusual])})."
    ]


def _response(model: BayesDR) -> Response:
    """With all that it can know of training, which files of earlier versions did not keep."""
    response, fit = model.encoding_.response, model.fits_[0]
    if fit.training is None:
        return response
    if response.totals is None:
        response = response.with_totals(*targets_of(model))
    if not response.fixed_in_training():
        response = response.with_scores(training_draws(fit).eta.mean(axis=0))
    return response
