"""Two or more classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import check_probability, interval_around
from bayesdr._util.spelling import listed
from bayesdr.estimators.base import BayesDR, Describe
from bayesdr.glm.predictive import Predictive
from bayesdr.study.study import Encoding

type Prevalence = float | Mapping[Any, float] | None


class BayesDRClassifier(ClassifierMixin, BayesDR):
    """Posterior predictive classification from many genes.

    `predict`, `predict_summary` and `fitted_summary` take a `prevalence` (the positive class's
    share among the new samples, or a share for each class) and, with two classes, a `threshold` on
    the positive class's probability. An exact tie goes to the class that sorts first.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    link : "logit" or "probit"
        More than two classes take "logit", as a softmax.
    positive : class label, optional
        Of two classes, the one that is the event. By default the last in sorted order.
    {shared}
    """

    kind = "classes"
    link: str
    positive: Any

    def __init__(
        self,
        reduction: Any = "auto",
        link: str = "logit",
        prior: Any = None,
        *,
        positive: Any = None,
        screen: int | str | None = None,
        degree: int = 1,
        crossfit: bool = True,
        counts: bool | str = "auto",
        genes: Any = None,
        missing_genes: str = "error",
        draws: int = 1000,
        chains: int = 4,
        n_resamples: int = 100,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self._store(locals())

    def _family(self, encoding: Encoding) -> str:
        if self.link not in ("logit", "probit"):
            raise ValueError(f"link must be 'logit' or 'probit', not {self.link!r}.")
        n_classes = len(encoding.response.levels)
        if n_classes > 2 and self.link == "probit":
            raise ValueError(
                f"Only binary classification is supported by link='probit', and y has {n_classes} "
                "classes. Use link='logit', which becomes a softmax."
            )
        return self.link if n_classes == 2 else "softmax"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.link != "probit"
        return tags

    @property
    def classes_(self) -> Array:
        """The classes in sorted order, as in the columns of `predict_proba`."""
        return np.sort(self.encoding_.response.levels)

    @property
    def positive_(self) -> Any:
        """The class that is the event; None with more than two classes."""
        levels = self.encoding_.response.levels
        return levels[1] if len(levels) == 2 else None

    def predict_proba(self, X: Any, covariates: Any = None, prevalence: Prevalence = None) -> Array:
        """The posterior predictive probability of each class in `classes_`."""
        mean = self._mean_probabilities(X, covariates, prevalence)
        return mean[:, np.argsort(self.encoding_.response.levels)]

    def predict(
        self,
        X: Any,
        covariates: Any = None,
        prevalence: Prevalence = None,
        threshold: float | None = None,
    ) -> Array:
        """The most probable class, or the positive one where its probability passes `threshold`."""
        calls = self._calls(self._mean_probabilities(X, covariates, prevalence), threshold)
        return self.encoding_.response.levels[calls]

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """The share of samples that are called rightly."""
        data = self._labelled(X, y, covariates)
        return float(np.mean(self.predict(data.matrix, data.covariates) == data.y.iloc[:, 0]))

    def _mean_probabilities(self, X: Any, covariates: Any, prevalence: Prevalence) -> Array:
        return self._array(
            X, covariates, lambda p: p.probabilities(self._log_ratio(prevalence)).mean(axis=0)
        )

    def _log_ratio(self, prevalence: Prevalence) -> Array | float:
        if prevalence is None:
            return 0.0
        response = self.encoding_.response
        if isinstance(prevalence, Mapping | pd.Series):
            given = {str(name): share for name, share in prevalence.items()}
            shares = np.array([given.pop(str(level), np.nan) for level in response.levels])
        else:
            given, shares = {}, np.array([1 - prevalence, prevalence])
        if given or len(shares) != len(response.levels) or not np.all(shares > 0):
            raise ValueError(
                "prevalence must be the positive class's share, between 0 and 1, or a dict with a "
                f"positive share for each of {listed(response.levels, 20)}; got {prevalence!r}."
            )
        return np.log(shares / response.shares)

    def _calls(self, probabilities: Array, threshold: float | None) -> Array:
        """Class codes, from probabilities whose last axis is the class."""
        order = np.argsort(self.encoding_.response.levels)
        if threshold is not None:
            check_probability(threshold, "threshold")
            if len(order) > 2:
                raise ValueError("A threshold needs two classes; with more, use prevalence.")
            probabilities = probabilities * [threshold, 1 - threshold]
        return order[np.argmax(probabilities[..., order], axis=-1)]

    def _describe(
        self, prob: float, prevalence: Prevalence = None, threshold: float | None = None
    ) -> Describe:
        levels, log_ratio = self.encoding_.response.levels, self._log_ratio(prevalence)

        def describe(predictive: Predictive) -> pd.DataFrame:
            mean = predictive.probabilities(log_ratio).mean(axis=0)
            draws = predictive.repeated().probabilities(log_ratio)
            lower, upper = interval_around(mean, draws, prob)
            calls, rows = self._calls(mean, threshold), np.arange(len(mean))
            if len(levels) == 2:
                shown, cut = np.ones_like(calls), threshold or 0.5
                uncertain = (lower[:, 1] <= cut) & (cut <= upper[:, 1])
            else:
                shown = calls
                uncertain = np.mean(self._calls(draws, None) == calls, axis=0) < (1 + prob) / 2
            columns = {
                "prediction": levels[calls],
                "probability": mean[rows, shown],
                "lower": lower[rows, shown],
                "upper": upper[rows, shown],
                "probability_of": levels[shown],
                "uncertain": uncertain,
            }
            for h, level in enumerate(levels if len(levels) > 2 else []):
                for suffix, values in {"": mean, "_lower": lower, "_upper": upper}.items():
                    columns[f"p[{level}]{suffix}"] = values[:, h]
            return pd.DataFrame(columns)

        return describe
