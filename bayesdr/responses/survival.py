"""Right-censored survival times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval_around
from bayesdr._util.spelling import option
from bayesdr._util.text import cell, counted
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import Response
from bayesdr.responses.survival_columns import survival_table, times_and_events
from bayesdr.responses.survival_family import ProportionalHazards
from bayesdr.responses.survival_scoring import SurvivalScores, risk_column, risk_cuts
from bayesdr.samples.target import Target

#: Times that differ by this factor from those of training may be in another unit.
OTHER_UNIT = 6

#: Signal that is spread over many genes can be this many standard errors, and go unseen.
HIDDEN_ERRORS = 5.0


class SurvivalTarget(Target):
    kind = "survival"
    noise_ratio = 3.0
    has_outliers = False  # an early event has a large residual, and tells the most
    event: Array

    @cached_property
    def expected_events(self) -> Array:
        """The Nelson–Aalen cumulative hazard at each sample's time, within its cohort."""
        expected = np.empty(len(self))
        for cohort in np.unique(self.cohorts):
            rows = self.cohorts == cohort
            place, weights = np.unique(self.y[rows], return_inverse=True)[1], self.weights[rows]
            at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
            events = np.bincount(place, weights * self.event[rows])
            expected[rows] = np.cumsum(events / at_risk)[place]
        return expected

    @cached_property
    def columns(self) -> Array:
        """Martingale residuals: events observed minus events expected."""
        return (self.event - self.expected_events)[:, None]

    def working(self) -> tuple[Array, Array]:
        """A Newton step of a Cox model: (observed − expected) / expected, weighted by expected."""
        expected = np.maximum(self.expected_events, 1e-6)
        weights = self.weights * expected / np.average(expected, weights=self.weights)
        return weights, self.columns / expected[:, None]

    @property
    def sort_keys(self) -> list[Array]:
        return [self.y, self.event]


@dataclass(frozen=True, eq=False)
class Survival(Response):
    """Times with their events.

    Attributes
    ----------
    longest : the longest time in training.
    quartiles : those of the training samples' event times, if they are known.
    cuts : the risk scores that divided the training samples into thirds, if they are known.
    """

    name = "survival"
    kind = "survival"
    noun = "survival"
    families = (ProportionalHazards(),)
    family_base = ProportionalHazards
    bounds_truth = True
    scores_type = SurvivalScores
    headline = ("concordance",)
    discrimination = "concordance"
    figures = ("risk_groups", "event_calibration", "survival_curves")

    longest: float = 0.0
    quartiles: Array | None = None
    cuts: Array | None = None

    @classmethod
    def table(cls, y: pd.DataFrame) -> pd.DataFrame:
        return survival_table(y)

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        return cls(["survival"])

    def targets(
        self, y: pd.DataFrame, covariates: Array, groups: Array, cohorts: Array
    ) -> list[Target]:
        time, event = times_and_events(y)
        return [SurvivalTarget(time, covariates, groups, cohorts, event=event)]

    def hidden_size(self, target: Target) -> float:
        """Some standard errors of a log hazard ratio per standard deviation, 1 / √events."""
        events = target.weights @ np.asarray(target.event)
        return float(HIDDEN_ERRORS / np.sqrt(events))

    def check(self, targets: list[Target]) -> None:
        if np.count_nonzero(np.asarray(targets[0].event)) < 2:
            raise ValueError("Survival needs at least 2 events; the other times are censored.")
        super().check(targets)

    def with_totals(self, *targets: Target) -> Self:
        (target,) = targets
        return replace(self, longest=float(target.y.max()), quartiles=_quartiles(target))

    def with_scores(self, scores: Array) -> Self:
        return replace(self, cuts=risk_cuts(scores))

    def curves(self, predictive: Predictive, times: Array) -> Array:
        """The probability of no event by each time: draws × samples × times."""
        return predictive.picked(
            predictive.family.survival(predictive.eta, times, predictive.values)
        )

    def median_times(self, predictive: Predictive) -> Array:
        return predictive.picked(predictive.family.median_time(predictive.eta, predictive.values))

    def describe(self, predictive: Predictive, prob: float, **options: Any) -> pd.DataFrame:
        risk, median = self.mean(predictive), np.median(self.median_times(predictive), axis=0)
        repeated = predictive.repeated()
        lower, upper = interval_around(risk, repeated.linear(), prob)
        early, late = interval_around(median, self.median_times(repeated), prob)
        return pd.DataFrame(
            {
                "prediction": risk,
                "lower": lower,
                "upper": upper,
                "median_time": median,
                "median_lower": early,
                "median_upper": late,
                "extrapolated": median > self.longest,
            }
        )

    def observed(self, target: Target) -> dict[str, Any]:
        return {"time": target.y, "event": target.event}

    def scoring_options(self, target: Target, **given: Any) -> dict[str, Any]:
        """The `times` to report at; by default, the quartiles of the training events."""
        if (times := given.pop("times", None)) is None:
            times = _quartiles(target) if self.quartiles is None else self.quartiles
        else:
            times = np.asarray(pd.to_numeric(np.ravel(times), errors="coerce"), dtype=float)
            if not times.size or not np.all((times > 0) & (times < target.y.max())):
                raise ValueError(
                    f"{option('times')} must be numbers between 0 and the longest follow-up, "
                    f"{cell(target.y.max())}."
                )
        return super().scoring_options(target, **given) | {"times": np.unique(times).tolist()}

    def fixed_in_training(self) -> dict[str, Any]:
        return {} if self.cuts is None else {"cuts": self.cuts}

    def doubts(self, y: pd.DataFrame, target: Target) -> list[str]:
        here = _quartiles(target)
        if self.quartiles is None or not here.size or not min(here[1], self.quartiles[1]) > 0:
            return []
        if max(here[1] / self.quartiles[1], self.quartiles[1] / here[1]) < OTHER_UNIT:
            return []
        return [
            f"The median time of an event is {cell(here[1])} here, and was "
            f"{cell(self.quartiles[1])} in training. Is the unit the same? If not, only the "
            "concordance, the slope and the hazard ratios hold."
        ]

    def held_out(
        self, predictive: Predictive, target: Target, prob: float, options: dict[str, Any]
    ) -> dict[str, Any]:
        censored = replace(target, event=np.zeros(len(target), dtype=bool))
        risks = 1 - self.curves(predictive, np.array(options["times"])).mean(axis=0)
        return self.observed(target) | {
            "prediction": self.mean(predictive),
            "median_time": np.median(self.median_times(predictive), axis=0),
            "expected_events": -predictive.log_density(censored),
            **dict(zip(map(risk_column, options["times"]), risks.T, strict=True)),
        }

    def ranked_by(self, predictive: Predictive) -> Array:
        return predictive.linear()[..., None]

    def with_level(self, rows: pd.DataFrame, level: Array) -> pd.DataFrame:
        """A risk score has no zero of its own, so it is measured from the level."""
        return rows.assign(prediction=(rows["prediction"] - level[:, 0]).round(9))

    def introduction(self, target: Target | None) -> str:
        if target is None or target.event is None:
            return "The response is survival."
        return (
            f"The response is survival, with {counted(target.event.sum(), 'event')}, "
            f"{counted((~target.event).sum(), 'censored time')} and follow-up to "
            f"{cell(target.y.max())}."
        )

    def performance(self, ours: pd.Series, base: pd.Series, n_samples: float) -> str:
        return (
            "Of two samples, the one with the earlier event gets the higher risk "
            f"{ours['concordance']:.0%} of the time; chance gives 50%."
        )

    def score(self, ours: pd.Series) -> str:
        return f"C = {ours['concordance']:.2f}"

    def contrasts(self, response: int = 0) -> list[str]:
        return ["log hazard ratio"]

    def effect_meaning(self, response: int, unit: str) -> str:
        return (
            "the log hazard ratio for one more unit of the gene (positive: higher where events "
            f"come early), with genes in {unit}"
        )

    def gene_link(self, response: int) -> str:
        return "move with survival"

    def axis_title(self, response: int) -> str:
        return "follow-up time"

    def marks(self, target: Target) -> tuple[Array, list[Any]]:
        return np.asarray(target.event, dtype=int), ["censored", "event"]


def _quartiles(target: Target) -> Array:
    times = target.y[target.event]
    return np.quantile(times, [0.25, 0.5, 0.75], method="inverted_cdf") if times.size else times
