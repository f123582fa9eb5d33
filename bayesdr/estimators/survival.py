"""Right-censored survival times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval_around
from bayesdr.estimators import tables
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.inference import coordinate
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.survival import Survival
from bayesdr.samples.metrics import concordance

CURVE_POINTS = 50


@dataclass(repr=False, eq=False)
class BayesDRSurvival(BayesDR):
    """Proportional hazards from many genes.

    y is a DataFrame with the columns `time` and `event`, or scikit-survival's structured array.

    Parameters
    ----------
    reduction : name or transformer from `bayesdr.reduction`
        "auto" is `Stack`; "none" uses no genes.
    {shared}

    Examples
    --------
    >>> data = bdr.datasets.simulate(120, 500, "survival")
    >>> bdr.BayesDRSurvival().fit(data.X, data.y).predict_survival(data.draw(5).X, times=[1, 2])
    """

    kind = "survival"

    prior: Any = None

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """The risk score, a log hazard ratio: higher means earlier."""
        return self._mean(X, covariates)

    def score(self, X: Any, y: Any, covariates: Any = None) -> float:
        """Harrell's concordance."""
        data = self._labelled(X, y, covariates)
        (target,) = self.encoding_.targets(data)
        risk = self.predict(data.matrix, data.covariates)
        return float(concordance(target.y, np.asarray(target.event), risk))

    def predict_survival(
        self, X: Any, times: Any = None, prob: float = 0.9, covariates: Any = None
    ) -> xr.Dataset:
        """Survival curves with pointwise bands.

        Returns
        -------
        A Dataset of `survival`, `lower` and `upper` over (sample, time). By default the times run
        from zero to the longest follow-up in training.
        """
        new, response = self._new(X, covariates, spread=True), self.encoding_.response
        assert isinstance(response, Survival)
        if times is None:
            times = np.linspace(0, response.longest, CURVE_POINTS)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim > 1 or not np.all(times >= 0):
            raise ValueError("times must be a list of numbers, none of them negative.")

        def curves(draws: Predictive) -> Array:
            points, repeated = [], draws.repeated()
            for time in times[:, None]:
                mean = response.curves(draws, time).mean(axis=0)
                points.append([mean, *interval_around(mean, response.curves(repeated, time), prob)])
            return np.concatenate(points, axis=-1)

        values = np.concatenate(tables.summaries(self._fitted, new, curves, spread=True)[0], axis=1)
        names = ["survival", "lower", "upper"]
        return xr.Dataset(
            {name: (("sample", "time"), part) for name, part in zip(names, values, strict=True)},
            {"sample": coordinate(new.samples), "time": times},
            {"prob": prob},
        )
