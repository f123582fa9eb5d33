"""What is measured on held-out predictions of a quantity."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr.responses.continuous_families import student_t_log_density
from bayesdr.responses.scoring import Bins, Scores
from bayesdr.samples import metrics, regression
from bayesdr.samples.estimates import Estimate, mean, share

#: The central intervals whose coverage a calibration table shows.
NOMINAL = (0.5, 0.8, 0.9, 0.95)


class ContinuousScores(Scores):
    titles: ClassVar[dict[str, str]] = {
        "r2": "R²",
        "rmse": "Root mean squared error",
        "coverage": "Coverage of {prob} intervals",
    } | Scores.titles
    methods = (
        "R² is one minus the squared error over the cohort's variance. The calibration slope is "
        "that of observed values on predicted ones, and the intercept is their mean difference."
    )

    def measures(self) -> dict[str, Estimate]:
        y, guess = self["observed"], self["prediction"]
        return super().measures() | {
            "r2": metrics.r2(y, guess, self.weights),
            "rmse": metrics.rmse(y, guess, self.weights),
            "coverage": share((self["lower"] <= y) & (y <= self["upper"]), self.weights),
        }

    def external_measures(self) -> dict[str, Estimate]:
        y, guess = self["observed"], self["prediction"]
        return {
            "calibration_slope": regression.linear(y, guess, np.ones((len(y), 1)), self.weights),
            "calibration_intercept": mean(y - guess, self.weights),
        }

    def calibration(self, prob: float) -> Bins:
        reach, everyone = np.abs(2 * self["quantile"] - 1), np.ones(len(self.rows), dtype=bool)
        return {
            f"{level:.0%}": (level * everyone, reach <= level, everyone)
            for level in sorted({*NOMINAL, prob})
        }

    def effect(self, covariates: Array) -> Estimate:
        score = self.standardised(self["prediction"], covariates)
        others = np.column_stack([np.ones(len(score)), covariates])
        return regression.linear(self["observed"], score, others, self.weights)


def student_t_rows(y: Array, centre: Array, scale: Any, nu: Any, prob: float) -> pd.DataFrame:
    """The held-out rows of predictions whose errors follow Student's t."""
    reach = scale * special.stdtrit(nu, (1 + prob) / 2)
    return pd.DataFrame(
        {
            "observed": y,
            "prediction": centre,
            "lower": centre - reach,
            "upper": centre + reach,
            "quantile": special.stdtr(nu, (y - centre) / scale),
            "log_density": student_t_log_density(y, centre, scale, nu),
        }
    )
