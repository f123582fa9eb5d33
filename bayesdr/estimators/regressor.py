"""One or several continuous responses."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.glm import Family
from bayesdr.responses import Response


@dataclass(repr=False, eq=False)
class BayesDRRegressor(RegressorMixin, BayesDR):
    """A linear model of a continuous response, from many genes.

    y may have several columns. Each then gets its own reduction and GLM, and every result is
    labelled by response. Errors are normal, unless ``family="student_t"``.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    variance : "constant" or "mean"
        With "mean", log σ is linear in the mean.
    {shared}

    Examples
    --------
    >>> data = bdr.datasets.simulate(80, 500, "continuous")
    >>> bdr.BayesDRRegressor().fit(data.X, data.y).predict_summary(data.draw(5).X)
    """

    kind = "continuous"

    prior: Any = None
    _: KW_ONLY
    variance: str = "constant"

    def _family(self, response: Response) -> str | Family | None:
        if self.variance not in ("constant", "mean"):
            raise ValueError(f"variance must be 'constant' or 'mean', not {self.variance!r}.")
        if self.variance == "constant":
            return self.family
        if self.family not in (None, "normal_varying"):
            raise ValueError(f"variance='mean' contradicts family={self.family!r}; give one.")
        return "normal_varying"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """The posterior predictive mean; samples × responses if there are several."""
        return self._mean(X, covariates)

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """R², averaged over the responses."""
        from sklearn.metrics import r2_score  # slow to import

        data = self._labelled(X, y, covariates)
        predicted = self.predict(data.matrix, data.covariates)
        observed = np.column_stack([target.y for target in self.encoding_.targets(data)])
        return float(r2_score(observed, predicted))
