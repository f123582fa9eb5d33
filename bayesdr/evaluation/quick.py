"""Estimates of a fitted model's performance that do not refit its genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.intervals import check_probability
from bayesdr._util.spelling import listed
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import training_samples
from bayesdr.evaluation.references import (
    base_rate_left_out,
    has_formula,
    quietly,
    reference,
    without_genes,
)
from bayesdr.evaluation.result import CrossValidation
from bayesdr.evaluation.scoring import Scorer, Tables, at_once, training_draws
from bayesdr.responses import Response
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned

QUICK = "importance-sampling leave-one-out on cross-fitted terms"
APPARENT = "apparent"


def loo(model: BayesDR, prob: float = 0.9) -> CrossValidation:
    """Approximate cross-validation of a fitted model, with no refitting.

    Each sample's terms come from reductions that did not see its group, and importance sampling
    takes that group out of the GLM's posterior.

    Returns
    -------
    CrossValidation
        With the same tables as `cross_validate` gives.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> bdr.evaluation.loo(bdr.BayesDRClassifier().fit(X, y)).metrics
    """
    if not isinstance(model, BayesDR):
        raise ValueError(
            f"loo needs a fitted bayesdr estimator, not {model!r}. Use cross_validate."
        )
    check_is_fitted(model)
    check_probability(prob)
    if not model.settings_.crossfit:
        raise ValueError(
            "With crossfit=False the terms have seen y, so leave-one-out on them would flatter the "
            "model. Use cross_validate."
        )
    return _with_references(left_out(model, scorer_for(model, prob)), model)


def apparent(model: BayesDR, prob: float) -> CrossValidation:
    """The model's scores on the very samples that it was fitted to."""
    data, targets, scorer = model.training_data(), targets_of(model), scorer_for(model, prob)
    samples = training_samples(model.fits_[0].trained(), data.matrix.samples)
    tables = scorer.predicted(model, samples, targets)
    result = as_result(tables, data, targets[0], model.encoding_.response, scorer)
    return _with_references(replace(result, method=APPARENT), model)


def targets_of(model: BayesDR) -> list[Target]:
    return [fit.trained().target for fit in model.fits_]


def scorer_for(model: BayesDR, prob: float) -> Scorer:
    return Scorer(prob, model.encoding_.response.scoring_options(targets_of(model)[0]))


def left_out(model: BayesDR, scorer: Scorer) -> CrossValidation:
    """The model's own rows, with nothing to judge them against."""
    response, targets = model.encoding_.response, targets_of(model)
    tables = [
        scorer.left_out(training_draws(fit), target, response)
        for fit, target in zip(model.fits_, targets, strict=True)
    ]
    return as_result(tables, model.training_data(), targets[0], response, scorer)


def as_result(
    tables: Tables, data: Aligned, target: Target, response: Response, scorer: Scorer
) -> CrossValidation:
    rows = at_once(tables, data, target.weights, response.names)
    rows["fold"] = np.tile(target.groups, len(tables))
    return CrossValidation(rows, response, QUICK, scorer.prob, options=scorer.options)


def _with_references(result: CrossValidation, model: BayesDR) -> CrossValidation:
    data, targets, response = model.training_data(), targets_of(model), result.response
    scorer = Scorer(result.prob, result.options)

    def without(covariates: bool) -> CrossValidation:
        estimator = reference(model, model.kind, covariates)
        with quietly():
            return left_out(estimator._fit(without_genes(data, covariates), rough=True), scorer)

    if has_formula(response, targets):
        tables = base_rate_left_out(response, targets, result.prob)
        base = as_result(tables, data, targets[0], response, scorer)
    else:
        base = without(covariates=False)
    cohorts = np.tile(targets[0].cohorts, len(targets))
    base = replace(base, predictions=response.base_rate_calls(base.predictions, cohorts))
    has_covariates = model.uses_genes and data.covariates.shape[1]
    alone = replace(without(covariates=True), base=base) if has_covariates else None
    return replace(result, base=base, covariates_only=alone)


def difference_in_data(one: BayesDR, other: BayesDR) -> str | None:
    """What the two models' training data differ in, apart from genes, covariates and row order."""
    a, b = (_by_id(model.training_data()) for model in (one, other))
    if not a.index.equals(b.index):
        odd = a.index.symmetric_difference(b.index)
        return f"samples ({listed(odd)} in only one)" if odd.size else "samples"
    if one.kind != other.kind or not np.array_equal(a.iloc[:, 1:], b.iloc[:, 1:]):
        return "responses"
    return None if a.iloc[:, 0].equals(b.iloc[:, 0]) else "groups"


def _by_id(data: Aligned) -> pd.DataFrame:
    table = pd.DataFrame(np.column_stack([data.groups, data.y.astype(object)]))
    return table.set_axis([str(name) for name in data.matrix.samples]).sort_index(kind="stable")
