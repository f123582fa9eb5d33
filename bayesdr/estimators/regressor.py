"""One or several continuous responses."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR, Describe
from bayesdr.glm.predictive import Predictive
from bayesdr.study.study import Encoding

FAMILY_OF_VARIANCE = {"constant": "normal", "mean": "normal_varying"}


class BayesDRRegressor(RegressorMixin, BayesDR):
    """A normal model of a continuous response, from many genes.

    y may have several columns. Each then gets its own reduction and GLM, and every result is
    labelled by response.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    variance : "constant" or "mean"
        With "mean", log σ is linear in the mean.
    {shared}
    """

    kind = "continuous"
    variance: str
    # σ is learned on cross-fitted terms, so it holds the reduction's error already.
    _spread = False

    def __init__(
        self,
        reduction: Any = "auto",
        prior: Any = None,
        *,
        variance: str = "constant",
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
        if self.variance not in FAMILY_OF_VARIANCE:
            raise ValueError(f"variance must be 'constant' or 'mean', not {self.variance!r}.")
        return FAMILY_OF_VARIANCE[self.variance]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """The posterior predictive mean; samples × responses if there are several."""
        return self._array(X, covariates, lambda predictive: predictive.linear().mean(axis=0))

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """R², averaged over the responses."""
        from sklearn.metrics import r2_score  # slow to import

        data = self._labelled(X, y, covariates)
        predicted = self.predict(data.matrix, data.covariates)
        observed = np.column_stack([target.y for target in self.encoding_.targets(data)])
        return float(r2_score(observed, predicted))

    def _describe(self, prob: float) -> Describe:
        def describe(predictive: Predictive) -> pd.DataFrame:
            lower, upper = predictive.value_interval(prob)
            mean = predictive.linear().mean(axis=0)
            return pd.DataFrame({"prediction": mean, "lower": lower, "upper": upper})

        return describe
