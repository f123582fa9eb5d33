"""What is measured on held-out predictions. Each kind of response has a subclass of `Scores`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.samples import regression
from bayesdr.samples.estimates import UNBOUNDED, Estimate, Scale, mean, total

#: For each bin of a calibration table: what was claimed, what came true, and who is in the bin.
type Bins = dict[str, tuple[Array, Array, Array]]


@dataclass(frozen=True, eq=False)
class Event:
    """Something that a user may act on: its predicted risk, and whether it happened.

    `factor` multiplies the samples' weights, where some outcomes are censored.
    """

    risk: Array
    happened: Array
    factor: Array | float = 1.0


@dataclass(frozen=True, eq=False)
class Scores:
    """The held-out rows of one response, in which each sample occurs once.

    Attributes
    ----------
    levels : the response's class labels, if it has any.
    options : what the rows were made with, from `Response.scoring_options`.
    """

    #: What to call each metric in a report, in the report's order.
    titles: ClassVar[dict[str, str]] = {
        "calibration_slope": "Calibration slope",
        "calibration_intercept": "Calibration intercept",
        "log_loss": "Log loss",
    }
    #: How they were measured, for a methods section.
    methods: ClassVar[str] = ""
    loss_scale: ClassVar[Scale] = UNBOUNDED
    #: What `effect` is, and whether it is reported as a ratio.
    effect_name: ClassVar[str] = "difference"
    effect_is_ratio: ClassVar[bool] = False

    rows: pd.DataFrame
    levels: Array
    options: dict[str, Any]

    def __getitem__(self, column: str) -> Array:
        return self.rows[column].to_numpy()

    @cached_property
    def weights(self) -> Array:
        return self["weight"]

    @cached_property
    def groups(self) -> Array:
        return self.rows["group"].factorize()[0]

    @cached_property
    def cohorts(self) -> Array:
        """Integer codes. Samples are only ranked against others of their cohort."""
        if "cohort" not in self.rows:
            return np.zeros(len(self.rows), dtype=int)
        return self.rows["cohort"].factorize()[0]

    def measures(self) -> dict[str, Estimate]:
        """The metrics of every result."""
        return {
            "elpd": total(self.weights * self["log_density"], self.groups, self.loss_scale),
            "log_loss": mean(-self["log_density"], self.weights, self.loss_scale),
        }

    def external_measures(self) -> dict[str, Estimate]:
        """The further metrics of one frozen model in a new cohort."""
        raise NotImplementedError

    def calibration(self, prob: float) -> Bins:
        raise NotImplementedError

    def effect(self, covariates: Array) -> Estimate:
        """The coefficient of one standard deviation of the score, in a regression with these."""
        raise NotImplementedError

    def standardised(self, score: Array, covariates: Array) -> Array:
        """The score, over the standard deviation of what the covariates leave of it."""
        design = np.column_stack([np.ones(len(score)), covariates])
        left = regression.remainder(score, design, self.weights)
        return score / (np.sqrt(np.average(np.square(left), weights=self.weights)) or 1.0)

    def events(self) -> dict[str, Event]:
        """The events that get a decision curve, by name."""
        return {}

    def counts(self) -> dict[str, int]:
        """The size of the cohort, by what is counted."""
        return {"sample": len(self.rows)}

    # Only some kinds of response have the following.

    def confusion(self) -> pd.DataFrame | None:
        """Counts of samples, observed × predicted."""
        return None

    def class_errors(self) -> dict[Any, Estimate]:
        return {}

    def class_measures(self) -> dict[tuple[Any, str], Estimate]:
        """Metrics of each class against the rest."""
        return {}

    def time_measures(self) -> dict[tuple[float, str], Estimate]:
        """Metrics at fixed times."""
        return {}

    def risk_groups(self, prob: float) -> pd.DataFrame | None:
        return None

    def kaplan_meier(self, prob: float) -> pd.DataFrame | None:
        return None
