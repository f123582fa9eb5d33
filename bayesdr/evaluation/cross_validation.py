"""Cross-validation by refitting everything that reads y."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayesdr._util.intervals import check_probability
from bayesdr._util.tasks import run_tasks
from bayesdr.estimators.base import BayesDR
from bayesdr.evaluation.candidates import as_candidate, as_estimator, checked, unsuited
from bayesdr.evaluation.foreign import Matrices
from bayesdr.evaluation.parts import Parts
from bayesdr.evaluation.references import (
    BASE_RATE,
    COVARIATES_ONLY,
    base_rate_in_fold,
    has_formula,
    reference,
)
from bayesdr.evaluation.result import CrossValidation
from bayesdr.evaluation.scoring import Scorer, Tables, labelled
from bayesdr.evaluation.splitting import Fold, make_folds
from bayesdr.responses import Kind, Response, learn_response
from bayesdr.study.study import Aligned, Study

#: One model in one fold: its rows, and the first warning of each class.
type Outcome = tuple[Tables, dict[str, str]]


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    covariates: Any = None,
    groups: Any = None,
    cohorts: Any = None,
    repeats: int = 1,
    times: Any = None,
    prob: float = 0.9,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> CrossValidation:
    """Refit the whole pipeline in every split, and score the held-out samples.

    Parameters
    ----------
    model : a bayesdr or scikit-learn estimator, or the name or path of a model file.
    X, y, covariates, groups, cohorts : as in `fit`.
    cv : a number of stratified folds, "loo", a fraction to hold out, a scikit-learn splitter or a
        list of (training rows, test rows). Groups and identical samples are never separated.
        "cohorts" leaves out each cohort in turn, and adapts to it without its labels.
    repeats : how many times folds or a holdout are drawn.
    times : for survival, when to report risks; by default the quartiles of the event times.
    prob : the probability of all intervals.
    n_jobs : joblib workers. Results do not depend on it.
    random_state : seeds the splits, and any estimator that has no seed.

    Returns
    -------
    CrossValidation
        Print it, or read its `metrics`, `predictions` and other tables.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> bdr.cross_validate(bdr.BayesDRClassifier(), X, y, cv=5).metrics
    """
    candidate = as_candidate(model)
    data, study = checked([candidate], X, y, covariates, groups, cohorts)
    response = study.encoding.response
    if reason := unsuited(candidate, response):
        raise ValueError(f"The model {reason}")
    models = {"model": as_estimator(candidate, response.kind, random_state)}
    trial = Trial.planned(data, study, cv, repeats, times, prob, random_state)
    return trial.run(models, n_jobs)["model"]


@dataclass(frozen=True, eq=False)
class Trial:
    """A study with its splits. `study` has its responses, but a stand-in for its genes."""

    data: Aligned
    study: Study
    folds: list[Fold]
    method: str
    scorer: Scorer

    @classmethod
    def planned(
        cls,
        data: Aligned,
        study: Study,
        cv: Any,
        repeats: int,
        times: Any,
        prob: float,
        random_state: int | None,
    ) -> "Trial":
        check_probability(prob)
        options = study.encoding.response.scoring_options(study.targets[0], times=times)
        folds, method = make_folds(cv, data, study.targets[0], repeats, random_state)
        return cls(data, study, folds, method, Scorer(prob, options))

    @property
    def holds_out_everyone(self) -> bool:
        """Whether each repeat scores every sample."""
        repeats = len({fold.repeat for fold in self.folds})
        return sum(len(fold.test) for fold in self.folds) == repeats * len(self.data.y)

    @property
    def knows_cohorts(self) -> bool:
        """Whether the folds are trained on some of the cohorts that they score."""
        cohorts = self.study.targets[0].cohorts
        return all(np.isin(cohorts[fold.test], cohorts[fold.train]).any() for fold in self.folds)

    def run(self, models: dict[str, Any], n_jobs: int | None) -> dict[str, CrossValidation]:
        """Every model on the same folds, then `BASE_RATE` and any `COVARIATES_ONLY`."""
        kind = self.study.encoding.response.kind
        first = next((each for each in models.values() if isinstance(each, BayesDR)), None)
        sampled = dict(models)
        if self.data.covariates.shape[1]:
            sampled[COVARIATES_ONLY] = reference(first, kind)
        if not has_formula(self.study.encoding.response, self.study.targets):
            sampled[BASE_RATE] = reference(first, kind, covariates=False)
        job = _Job(sampled, self.data, kind, self.scorer)
        # Tasks in threads share the warning filters that each of them changes; this puts them back.
        with warnings.catch_warnings():
            outcomes = list(run_tasks(_fold, job, self.folds, n_jobs, "Folds"))
        results = {
            name: self._result(name, self._response(model), [each[name] for each in outcomes])
            for name, model in sampled.items()
        }
        base = results.pop(BASE_RATE, None) or self._by_formula(self._response(first))
        base = replace(base, predictions=self._commonest(base))
        alone = results.pop(COVARIATES_ONLY, None)
        alone = alone and replace(alone, base=base)
        results = {k: replace(v, base=base, covariates_only=alone) for k, v in results.items()}
        return results | {BASE_RATE: base} | ({COVARIATES_ONLY: alone} if alone else {})

    def _response(self, model: Any) -> Response:
        positive = getattr(model, "positive", None) if isinstance(model, BayesDR) else None
        return learn_response(self.data.y, self.study.encoding.response.kind, positive)

    def _by_formula(self, response: Response) -> CrossValidation:
        targets = replace(self.study.encoding, response=response).targets(self.study.data)
        tables = [base_rate_in_fold(response, targets, f, self.scorer.prob) for f in self.folds]
        return self._result(BASE_RATE, response, [(each, {}) for each in tables])

    def _commonest(self, base: CrossValidation) -> pd.DataFrame:
        """The base rate knows a sample's cohort only if it was trained on some of it."""
        rows = base.predictions
        codes = np.zeros(len(rows), dtype=int)
        if self.knows_cohorts and "cohort" in rows:
            codes = rows["cohort"].factorize()[0]
        return base.response.base_rate_calls(rows, codes)

    def _result(self, name: str, response: Response, outcomes: list[Outcome]) -> CrossValidation:
        tables, caught = zip(*outcomes, strict=True)
        weights, prob = self.study.targets[0].weights, self.scorer.prob
        rows = labelled(list(tables), self.folds, self.data, weights, response.names)
        if not np.isfinite(rows["log_density"]).all():
            raise ValueError(
                f"{name!r} gave a held-out sample a density that is zero or undefined."
            )
        notes, options = _notes(caught), self.scorer.options
        return CrossValidation(rows, response, self.method, prob, notes=notes, options=options)


@dataclass(frozen=True, eq=False)
class _Job:
    models: dict[str, Any]
    data: Aligned
    kind: Kind
    scorer: Scorer


def _fold(job: _Job, fold: Fold) -> dict[str, Outcome]:
    parts, matrices, outcomes = Parts.split(job.data, fold), None, {}
    for name, model in job.models.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                if not isinstance(model, BayesDR):
                    matrices = matrices or Matrices(parts, job.kind)
                    tables = matrices.score(model, job.scorer.prob)
                elif model.uses_genes:
                    tables = parts.score(clone(model), job.scorer)
                else:
                    plain = clone(model).set_params(genes=None, counts="auto", scale="as_is")
                    tables = parts.without_genes(name != BASE_RATE).score(plain, job.scorer)
            except ValueError as error:
                where = f"{parts.name}, with {len(fold.train)} training samples"
                raise ValueError(f"Could not fit {name!r} {where}: {error}") from error
        outcomes[name] = tables, {w.category.__name__: str(w.message) for w in caught[::-1]}
    return outcomes


def _notes(caught: tuple[dict[str, str], ...]) -> list[str]:
    notes = []
    for category in sorted(set().union(*caught)):
        texts = [fold[category] for fold in caught if category in fold]
        notes.append(f"{category} in {len(texts)} of {len(caught)} folds, first: {texts[0]}")
    return notes
