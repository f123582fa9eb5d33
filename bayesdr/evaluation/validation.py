"""Cross-validation by refitting everything, and its quick approximation for a fitted model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.intervals import check_probability
from bayesdr._util.tasks import run_tasks
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import NewSamples, held_out_samples
from bayesdr.estimators.prediction import out_of_fold
from bayesdr.evaluation.candidates import (
    BASE_RATE,
    as_candidate,
    as_estimator,
    checked,
    reference,
    unsuited,
    without_genes,
)
from bayesdr.evaluation.foreign import Matrices
from bayesdr.evaluation.result import CrossValidation
from bayesdr.evaluation.scoring import rows, score
from bayesdr.evaluation.splitting import Fold, make_folds
from bayesdr.preparation.inputs import DataWarning
from bayesdr.preparation.preparation import Preparation
from bayesdr.responses import Kind, Response, learn_response
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned, Study

QUICK = "importance-sampling leave-one-out on cross-fitted terms"

#: One model in one fold: a table for each response, and the first warning of each class.
type Outcome = tuple[list[pd.DataFrame], dict[str, str]]


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    covariates: Any = None,
    groups: Any = None,
    repeats: int = 1,
    prob: float = 0.9,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> CrossValidation:
    """Refit the whole pipeline in every split, and score the held-out samples.

    Parameters
    ----------
    model : a bayesdr or scikit-learn estimator, or the name or path of a model file.
    X, y, covariates, groups : as in `fit`.
    cv : a number of stratified folds, "loo", a fraction to hold out, a scikit-learn splitter or a
        list of (training rows, test rows). Groups and identical samples are never separated.
    repeats : how many times folds or a holdout are drawn.
    prob : the probability of predictive intervals for a continuous y.
    n_jobs : joblib workers. Results do not depend on it.
    random_state : seeds the splits, and any estimator that has no seed.
    """
    candidate = as_candidate(model)
    data, study = checked([candidate], X, y, covariates, groups)
    response = study.encoding.response
    if reason := unsuited(candidate, response):
        raise ValueError(f"The model {reason}")
    estimator = as_estimator(candidate, response.kind, random_state)
    models = {"model": estimator, BASE_RATE: reference(estimator, response.kind)}
    folds, method = make_folds(cv, data, study.targets[0], repeats, random_state)
    return validate(models, data, study, folds, method, prob, n_jobs)["model"]


def validate(
    models: dict[str, Any],
    data: Aligned,
    study: Study,
    folds: list[Fold],
    method: str,
    prob: float,
    n_jobs: int | None,
) -> dict[str, CrossValidation]:
    """Every model on the same folds. One of them is named `BASE_RATE`."""
    check_probability(prob)
    kind, target = study.encoding.response.kind, study.targets[0]
    responses = {
        name: learn_response(
            data.y, kind, getattr(model, "positive", None) if isinstance(model, BayesDR) else None
        )
        for name, model in models.items()
    }
    # Tasks in threads share the warning filters that each of them changes; this puts them back.
    with warnings.catch_warnings():
        outcomes = list(run_tasks(_fold, _Job(models, data, kind, prob), folds, n_jobs, "Folds"))
    results: dict[str, CrossValidation] = {}
    for name in sorted(models, key=lambda name: name != BASE_RATE):
        tables, caught = zip(*(outcome[name] for outcome in outcomes), strict=True)
        predictions = labelled(list(tables), folds, data, target, responses[name])
        if not np.isfinite(predictions["log_density"]).all():
            raise ValueError(
                f"{name!r} gave a held-out sample a density that is zero or undefined."
            )
        base = results.get(BASE_RATE)
        results[name] = _result(predictions, responses[name], method, prob, base, _notes(caught))
    return results


def loo(model: BayesDR, prob: float = 0.9) -> CrossValidation:
    """Approximate cross-validation of a fitted model, with no refitting.

    Each sample's terms come from reductions that did not see its group, and importance sampling
    takes that group out of the GLM's posterior.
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
    data = without_genes(model.training_data(), covariates=False)
    with quietly():
        base = reference(model, model.kind).fit(data)
    return held_out(model, prob, held_out(base, prob, None))


def held_out(model: BayesDR, prob: float, base: CrossValidation | None) -> CrossValidation:
    data, response = model.training_data(), model.encoding_.response
    targets = [fit.trained().target for fit in model.fits_]
    tables = [
        rows(out_of_fold(fit, response), target, response, prob)
        for fit, target in zip(model.fits_, targets, strict=True)
    ]
    everyone = np.arange(len(data.y))
    predictions = labelled([tables], [Fold(0, 0, everyone, everyone)], data, targets[0], response)
    predictions["fold"] = np.tile(targets[0].groups, len(tables))
    return _result(predictions, response, QUICK, prob, base, [])


def labelled(
    tables: list[list[pd.DataFrame]],
    folds: list[Fold],
    data: Aligned,
    target: Target,
    response: Response,
) -> pd.DataFrame:
    """Each fold's table for each response, joined: by repeat, and then in the order of X."""
    test = np.concatenate([fold.test for fold in folds])
    sizes = [len(fold.test) for fold in folds]
    labels = pd.DataFrame(
        {
            "repeat": np.repeat([fold.repeat for fold in folds], sizes),
            "fold": np.repeat([fold.number for fold in folds], sizes),
            "group": data.groups.to_numpy()[test],
            "weight": target.weights[test],
        }
    )
    order, samples = np.lexsort([test, labels["repeat"]]), data.matrix.samples[test]
    parts = [
        labels.join(pd.concat(part, ignore_index=True)).set_axis(samples).iloc[order]
        for part in zip(*tables, strict=True)
    ]
    return (
        parts[0] if len(parts) == 1 else pd.concat(parts, keys=response.names, names=["response"])
    )


def _result(
    predictions: pd.DataFrame,
    response: Response,
    method: str,
    prob: float,
    base: CrossValidation | None,
    notes: list[str],
) -> CrossValidation:
    if base is None:
        predictions = response.base_rate_rows(predictions)
    return CrossValidation(predictions, response, method, prob, base, notes)


@dataclass(frozen=True, eq=False)
class _Job:
    models: dict[str, Any]
    data: Aligned
    kind: Kind
    prob: float


def parts(data: Aligned, fold: Fold) -> tuple[Aligned, Aligned]:
    """The training and the held-out samples."""
    return replace(data.take(fold.train), whole=data.y), data.take(fold.test)


@contextmanager
def quietly() -> Iterator[None]:
    """For inner fits. They only give means, and the user has heard about the data already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", DataWarning)
        yield


def _fold(job: _Job, fold: Fold) -> dict[str, Outcome]:
    whole, matrices, outcomes = parts(job.data, fold), None, {}
    new: dict[Preparation, NewSamples] = {}
    for name, model in job.models.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                if isinstance(model, BayesDR):
                    train, test = whole
                    if not model.uses_genes:
                        train, test = (without_genes(p, name != BASE_RATE) for p in whole)
                        model = clone(model).set_params(genes=None, counts=False)
                    fitted = clone(model).fit(train)
                    if (key := fitted.encoding_.preparation) not in new:
                        new[key] = held_out_samples(fitted.encoding_, test)
                    tables = score(fitted, new[key], test, job.prob)
                else:
                    matrices = matrices or Matrices(*whole, job.kind)
                    tables = matrices.score(model, job.prob)
            except ValueError as error:
                where = f"in fold {fold.number}, with {len(fold.train)} training samples"
                raise ValueError(f"Could not fit {name!r} {where}: {error}") from error
        outcomes[name] = tables, {w.category.__name__: str(w.message) for w in caught[::-1]}
    return outcomes


def _notes(caught: tuple[dict[str, str], ...]) -> list[str]:
    notes = []
    for category in sorted(set().union(*caught)):
        texts = [fold[category] for fold in caught if category in fold]
        notes.append(f"{category} in {len(texts)} of {len(caught)} folds, first: {texts[0]}")
    return notes
