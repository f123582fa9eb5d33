"""One model's predictions for held-out samples, as a table for each response."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.glm.predictive import Predictive
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned, Encoding


def score(model: BayesDR, X: Array, test: Aligned, prob: float) -> list[pd.DataFrame]:
    """The rows of a fitted model for held-out samples, whose prepared matrix is X."""
    encoding = model.encoding_
    return [
        rows(fit.predictive(X, target.covariates), target, encoding.response.levels, prob)
        for fit, target in zip(model.fits_, encoding.targets(test), strict=True)
    ]


def prepared(encoding: Encoding, test: Aligned) -> Array:
    """The held-out samples' genes, prepared as the training samples' were."""
    return encoding.preparation.apply(test.matrix, "the model")[0]


def rows(predictive: Predictive, target: Target, levels: Array, prob: float) -> pd.DataFrame:
    columns: dict[str, Any]
    if target.kind == "classes":
        columns = class_columns(target.y, predictive.probabilities().mean(axis=0), levels)
    elif target.kind == "continuous":
        eta, (lower, upper) = predictive.eta, predictive.value_interval(prob)
        below = predictive._picked(ndtr((target.y - eta) / predictive.posterior.sigma(eta)))
        columns = {
            "observed": target.y,
            "prediction": predictive.linear().mean(axis=0),
            "lower": lower,
            "upper": upper,
            "quantile": below.mean(axis=0),
        }
    else:
        censored = Target.of(target.y, event=np.zeros(len(target)))
        columns = {
            "time": target.y,
            "event": target.event,
            "prediction": predictive.linear().mean(axis=0),
            "median_time": np.median(predictive.median_time(), axis=0),
            "expected_events": -predictive.log_density(censored),
        }
    return pd.DataFrame(columns | {"log_density": predictive.log_density(target)})


def class_columns(y: Array, probabilities: Array, levels: Array) -> dict[str, Any]:
    """`probability` is that of the positive class of two, or else of the most probable one."""
    order = np.argsort(levels)
    return {
        "observed": levels[y],
        "prediction": levels[order[probabilities[:, order].argmax(axis=1)]],
        "probability": probabilities[:, 1] if len(levels) == 2 else probabilities.max(axis=1),
        **{f"p[{level}]": column for level, column in zip(levels, probabilities.T, strict=True)},
    }
