"""Right-censored survival times."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval_around
from bayesdr.estimators.base import BayesDR, Describe
from bayesdr.estimators.inference import coordinate
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import survival_columns
from bayesdr.study.study import Encoding

CURVE_POINTS = 50


class BayesDRSurvival(BayesDR):
    """Proportional hazards from many genes.

    y is a DataFrame with the columns `time` and `event`, or scikit-survival's structured array.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    {shared}
    """

    kind = "survival"

    def __init__(
        self,
        reduction: Any = "auto",
        prior: Any = None,
        *,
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
        return "survival"

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """The risk score, a log hazard ratio: higher means earlier."""
        return self._array(X, covariates, lambda predictive: predictive.linear().mean(axis=0))

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """Harrell's concordance."""
        from bayesdr.samples.metrics import concordance

        data = self._labelled(X, y, covariates)
        risk = self.predict(data.matrix, data.covariates)
        return float(concordance(*survival_columns(data.y), risk))

    def predict_survival(
        self, X: Any, times: Any = None, prob: float = 0.9, covariates: Any = None
    ) -> xr.Dataset:
        """Survival curves with pointwise bands: `survival`, `lower`, `upper` over (sample, time).

        By default the times run from zero to the longest follow-up in training.
        """
        new = self._new(X, covariates)
        if times is None:
            times = np.linspace(0, self.encoding_.response.longest, CURVE_POINTS)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim > 1 or not np.all(times >= 0):
            raise ValueError("times must be a list of numbers, none of them negative.")

        def curves(predictive: Predictive) -> Array:
            points = []
            for time in times[:, None]:
                mean = predictive.survival(time).mean(axis=0)
                points.append(
                    [mean, *interval_around(mean, predictive.repeated().survival(time), prob)]
                )
            return np.concatenate(points, axis=-1)

        values = np.concatenate(self._rows(new, curves, spread=True)[0], axis=1)
        names = ["survival", "lower", "upper"]
        return xr.Dataset(
            {name: (("sample", "time"), part) for name, part in zip(names, values, strict=True)},
            {"sample": coordinate(new.samples), "time": times},
            {"prob": prob},
        )

    def _describe(self, prob: float) -> Describe:
        def describe(predictive: Predictive) -> pd.DataFrame:
            risk = predictive.linear().mean(axis=0)
            median = np.median(predictive.median_time(), axis=0)
            lower, upper = interval_around(risk, predictive.repeated().linear(), prob)
            early, late = interval_around(median, predictive.repeated().median_time(), prob)
            return pd.DataFrame(
                {
                    "prediction": risk,
                    "lower": lower,
                    "upper": upper,
                    "median_time": median,
                    "median_lower": early,
                    "median_upper": late,
                    "extrapolated": median > self.encoding_.response.longest,
                }
            )

        return describe
