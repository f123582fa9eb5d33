"""From what users call a model to an estimator for their response."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils import get_tags

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.references import BASE_RATE, COVARIATES_ONLY, without_genes
from bayesdr.evaluation.specs import Spec, mismatch
from bayesdr.responses import Kind, Response, kind_of
from bayesdr.study.study import Aligned, Study, align, as_study


def as_candidate(model: Any) -> Any:
    """A `Spec` for a name or path; an estimator as it is."""
    model = Spec.read(model) if isinstance(model, str | PathLike) else model
    kinds_of(model)
    return model


def by_name(models: Any) -> dict[str, Any]:
    if isinstance(models, str | PathLike | Spec | BaseEstimator):
        models = [models]
    named: dict[str, Any] = {}
    given = models.items() if isinstance(models, Mapping) else [(None, m) for m in models]
    for key, model in given:
        candidate = as_candidate(model)
        name = stem = _name(candidate) if key is None else str(key)
        if name in (BASE_RATE, COVARIATES_ONLY):
            raise ValueError(f"{name!r} is the name of a model that compare adds. Choose another.")
        copies = 1
        while name in named:
            copies += 1
            name = f"{stem} {copies}"
        named[name] = candidate
    if not named:
        raise ValueError("There are no models to compare.")
    return named


def _name(model: Any) -> str:
    if isinstance(model, Spec):
        return model.name
    if isinstance(model, BayesDR):
        reduction = model.reduction
        name = reduction if isinstance(reduction, str) else type(reduction).__name__
        return f"{name} probit" if getattr(model, "link", None) == "probit" else name
    return type(model[-1] if hasattr(model, "steps") else model).__name__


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
    models: list[Any],
    X: Any,
    y: Any,
    covariates: Any,
    groups: Any,
    cohorts: Any,
    kind: Kind | None = None,
) -> tuple[Aligned, Study]:
    """The study's one reading, and its checked response.

    Unless it is given, the kind of response is the only one that the models suit, or else the one
    that y looks like.
    """
    if kind is not None and kind not in ESTIMATORS:
        raise ValueError(f"kind must be one of {tuple(ESTIMATORS)}, not {kind!r}.")
    suited = {each for model in models for each in kinds_of(model)}
    kind = kind or (suited.pop() if len(suited) == 1 else None)
    estimators = [model.estimator() if isinstance(model, Spec) else model for model in models]
    ours = [model for model in estimators if isinstance(model, BayesDR)]
    if covariates is None:
        covariates = next((each.covariates for each in ours if each.covariates is not None), None)
    scales = [model.named_scale for model in ours if model.uses_genes]
    scale = scales[0] if scales and all(each == scales[0] for each in scales) else "auto"
    levels = {name for model in ours for part in model.components or [] for name in part.replaces}
    data = align(X, y, covariates, groups, kind, cohorts=cohorts, scale=scale, as_levels=levels)
    return data, as_study(without_genes(data), None, kind=kind or kind_of(data.y), scale="as_is")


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
