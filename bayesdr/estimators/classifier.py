"""Two or more classes, with or without an order."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.glm import Family
from bayesdr.responses import Response
from bayesdr.responses.classes import Classes, Prevalence


@dataclass(repr=False, eq=False)
class BayesDRClassifier(ClassifierMixin, BayesDR):
    """Posterior predictive classification from many genes.

    If y is an ordered pandas Categorical, the model uses its order, and every output keeps it.

    `predict`, `predict_summary` and `fitted_summary` take a `prevalence` (the positive class's
    share among the new samples, or a share for each class) and, with two classes, a `threshold` on
    the positive class's probability. An exact tie goes to the first of `classes_`.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    link : "logit" or "probit"
        More than two classes take "logit".
    positive : class label, optional
        Of two classes, the one that is the event. By default it is the last of `classes_`, unless
        that is named like a control.
    {shared}

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> bdr.BayesDRClassifier().fit(X[::2], y).predict_summary(X[1::2])
    """

    kind = "classes"

    link: str = "logit"
    prior: Any = None
    _: KW_ONLY
    positive: Any = None

    def _family(self, response: Response) -> str | Family | None:
        if self.link not in ("logit", "probit"):
            raise ValueError(f"link must be 'logit' or 'probit', not {self.link!r}.")
        if self.link == "logit":
            return self.family
        if self.family not in (None, "probit"):
            raise ValueError(f"link='probit' contradicts family={self.family!r}; give one.")
        if (n_classes := len(response.levels)) > 2:
            raise ValueError(
                f"Only binary classification is supported by link='probit', and y has {n_classes} "
                "classes. Use link='logit', which becomes a softmax."
            )
        return "probit"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.link != "probit"
        return tags

    @property
    def _response(self) -> Classes:
        response = self._fitted.encoding.response
        assert isinstance(response, Classes)
        return response

    @property
    def classes_(self) -> Array:
        """The columns of `predict_proba`: the classes in their own order, or else sorted."""
        return self._response.classes

    @property
    def positive_(self) -> Any:
        """The class that is the event; None with more than two classes."""
        levels = self._response.levels
        return levels[1] if len(levels) == 2 else None

    def predict_proba(self, X: Any, covariates: Any = None, prevalence: Prevalence = None) -> Array:
        """The posterior predictive probabilities, samples × `classes_`."""
        mean = self._mean(X, covariates, prevalence=prevalence)
        return mean[:, self._response.codes(self.classes_)]

    def predict(
        self,
        X: Any,
        covariates: Any = None,
        prevalence: Prevalence = None,
        threshold: float | None = None,
    ) -> Array:
        """The most probable class, or the positive one where its probability passes `threshold`."""
        mean = self._mean(X, covariates, prevalence=prevalence)
        return self._response.levels[self._response.calls(mean, threshold)]

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """The share of samples that are called rightly."""
        data = self._labelled(X, y, covariates)
        called = self.predict(data.matrix, data.covariates)
        return float(np.mean(called == data.y.iloc[:, 0].to_numpy()))
