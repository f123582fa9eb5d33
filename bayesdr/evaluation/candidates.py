"""From what users call a model to an estimator for their response, and the reference models."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.specs import ESTIMATORS, Spec, mismatch
from bayesdr.glm.priors import Distribution
from bayesdr.preparation.inputs import Matrix
from bayesdr.responses import Kind, Response, kind_of
from bayesdr.study.study import Aligned, Study, align, as_study

BASE_RATE = "base rate"
COVARIATES_ONLY = "covariates only"


def as_candidate(model: Any) -> Any:
    """A `Spec` for a name or path; an estimator as it is."""
    model = Spec.read(model) if isinstance(model, str | PathLike) else model
    kinds_of(model)
    return model


def kinds_of(model: Any) -> tuple[Kind, ...]:
    if isinstance(model, Spec):
        return model.kinds
    if isinstance(model, BayesDR):
        return (model.kind,)
    if hasattr(model, "__sklearn_tags__") and not isinstance(model, type):
        if is_classifier(model):
            return ("classes",)
        if is_regressor(model):
            return ("continuous",)
    raise ValueError(
        "A model must be a bayesdr estimator, a scikit-learn classifier or regressor, or the name "
        f"or path of a model file, not {model!r}."
    )


def checked(
    models: list[Any], X: Any, y: Any, covariates: Any, groups: Any, kind: Kind | None = None
) -> tuple[Aligned, Study]:
    """The aligned inputs, and the whole study's checked response.

    Unless it is given, the kind of response is the only one that the models suit, or else the one
    that y looks like.
    """
    if kind is not None and kind not in ESTIMATORS:
        raise ValueError(f"kind must be one of {tuple(ESTIMATORS)}, not {kind!r}.")
    suited = {each for model in models for each in kinds_of(model)}
    kind = kind or (suited.pop() if len(suited) == 1 else None)
    data = align(X, y, covariates, groups, kind)
    return data, as_study(without_genes(data), None, kind=kind or kind_of(data.y), counts=False)


def unsuited(model: Any, response: Response) -> str | None:
    """Why the model cannot be used for this response, if it cannot."""
    if response.kind not in kinds_of(model):
        return mismatch(kinds_of(model), response.kind)
    estimator = model.estimator(response.kind) if isinstance(model, Spec) else model
    tags = get_tags(estimator).classifier_tags
    if len(response.levels) > 2 and tags is not None and not tags.multi_class:
        return f"is for two classes, not {len(response.levels)}."
    return None


def as_estimator(model: Any, kind: Kind, random_state: int | None) -> Any:
    """An unfitted copy, with a seed wherever it had none."""
    estimator = clone(model.estimator(kind) if isinstance(model, Spec) else model)
    if isinstance(estimator, BayesDR):
        Recipe.checked(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if value is None and name.split("__")[-1] == "random_state"
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, random_state))


def reference(like: Any, kind: Kind) -> BayesDR:
    """The model without genes. It takes the family and prior of `like`, which are compiled."""
    if not isinstance(like, BayesDR):
        like = ESTIMATORS[kind]()
    like = getattr(like, "settings_", like)
    prior = Recipe.checked(like).prior
    family = {
        k: v
        for k, v in like.get_params().items()
        if k in ("link", "positive", "variance", "family")
    }
    prior = "stacking" if isinstance(prior, Distribution) else prior
    return ESTIMATORS[kind]("none", prior=prior, counts=False, draws=500, **family)


def without_genes(data: Aligned, covariates: bool = True) -> Aligned:
    """The samples with one stand-in column for X, which spares preparing the real one."""
    samples = data.matrix.samples
    values = np.arange(len(samples), dtype=float)[:, None]
    matrix = Matrix(values, samples, pd.RangeIndex(1), data.matrix.labelled)
    kept = data.covariates if covariates else data.covariates.iloc[:, :0]
    return replace(data, matrix=matrix, covariates=kept)
