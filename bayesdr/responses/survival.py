"""Right-censored survival times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval_around
from bayesdr._util.spelling import advice, listed
from bayesdr._util.text import cell, counted
from bayesdr.glm.family import Data, Family, Values
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import Bins, Response, finite_numbers
from bayesdr.samples import metrics
from bayesdr.samples.metrics import Estimate
from bayesdr.samples.target import Target

EVENT_WORDS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "dead", "deceased", "died", "event"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "alive", "living", "censored"], False),
}
#: Words that say what happened, whatever their column is called.
PLAIN_WORDS = ["dead", "deceased", "died", "event", "alive", "living", "censored"]
RISK_GROUPS = ("low", "middle", "high")
MOST_INTERVALS = 20


class SurvivalTarget(Target):
    kind = "survival"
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


class ProportionalHazards(Family):
    """The hazard is exp(η + log_hazard[j]) in the j-th interval of time.

    Intervals hold equal numbers of events. A priori the log hazard is a line in log time, as a
    Weibull's is, plus a random walk.

    A time at which several events were recorded is a visit: they happened at some time since the
    event before. That is right for yearly check-ups, and changes next to nothing for exact times.
    """

    name = "survival"
    description = "proportional hazards model with a piecewise constant baseline"

    def data(self, target: Target) -> Data:
        time, weights, event = target.y, target.weights, target.event
        if event is None or not event.any():
            raise ValueError("A survival model needs at least one observed event.")
        if time.min() < 0 or time.max() == 0:
            raise ValueError("Survival times must not be negative, nor all zero.")
        events = weights @ event
        n = min(int(np.ceil(1.5 * np.sqrt(events))), MOST_INTERVALS)
        cuts = np.quantile(time[event], np.arange(1, n) / n, method="inverted_cdf")
        start = np.unique([0, *cuts[cuts < time.max()]])
        trend = np.log(start + np.diff(start, append=time.max()) / 2)
        steps = np.tri(len(start)) / np.sqrt(len(start))
        factors = np.column_stack([trend, steps])
        # On its principal axes the prior, and nearly the posterior, has independent coordinates.
        axes, lengths, _ = np.linalg.svd(factors - factors.mean(axis=0), full_matrices=False)
        axes = (axes * lengths * np.where(axes[0] < 0, -1, 1))[:, :-1]

        recorded, place = np.unique(time[event], return_inverse=True)
        tied = np.bincount(place, weights[event]) > 1.5
        visits = {"visit_time": recorded[tied], "visit_gap": np.diff(recorded, prepend=0)[tied]}
        return {
            "event": (("obs",), event),
            "window": (("obs",), _windows(target, visits)),
            "start": (("interval",), start),
            "end": (("interval",), np.append(start[1:], np.inf)),
            "hazard_axes": (("hazard_axis", "interval"), axes.T),
            "log_rate": ((), np.log(events / (weights @ time))),
        } | {name: (("visit",), values) for name, values in visits.items()}

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        shape = pm.Normal("log_hazard_raw", dims="hazard_axis")[:, None] * data["hazard_axes"]
        baseline = data["log_rate"] + shape.sum(axis=0)
        baseline = pm.Deterministic("log_hazard", baseline, dims="interval")

        def dist(eta: Any, event: Any, window: Any, baseline: Any, *rest: Any) -> Any:
            start, end, _ = rest
            rate = pt.exp(eta[:, None] + baseline)
            time = start + pm.Exponential.dist(rate, size=rate.shape)
            return pt.where(time < end, time, np.inf).min(axis=-1)

        def logp(y: Any, eta: Any, event: Any, window: Any, *by_interval: Any) -> Any:
            # The formula is that of `log_density`.
            baseline, start, end = (values[:, None] for values in by_interval)
            exposure = pt.maximum(pt.minimum(y, end) - start, 0)
            inside = ((y > start) | pt.eq(start, 0)) & (y <= end)
            log_hazard = eta + (inside * baseline).sum(axis=0)
            cumulative = pt.exp(eta) * (exposure * pt.exp(baseline)).sum(axis=0)
            x = pt.exp(log_hazard) * window + pt.eq(window, 0)
            earlier = (window > 0) * (x + pt.log(-pt.expm1(-x) / x))
            return event * log_hazard - cumulative + earlier

        given = eta, data["event"], data["window"], baseline, data["start"], data["end"]
        pm.CustomDist(
            "y",
            *given,
            dist=dist,
            logp=logp,
            signature="(t),(t),(t),(j),(j),(j)->(t)",
            observed=data["y"],
            dims="obs",
        )

    def cumulative_hazard(self, times: Array, values: Values) -> Array:
        """The baseline's, draws × times."""
        exposure = np.clip(times[:, None], values["start"], values["end"]) - values["start"]
        return np.exp(values["log_hazard"]) @ exposure.T

    def survival(self, eta: Array, times: Any, values: Values) -> Array:
        """The probability of no event by each time: draws × samples × times."""
        hazard = self.cumulative_hazard(np.atleast_1d(times), values)
        return np.exp(-np.exp(eta)[..., None] * hazard[:, None])

    def median_time(self, eta: Array, values: Values) -> Array:
        """When survival falls to a half. The last interval's hazard goes on for ever."""
        return self.time_at(np.log(2) * np.exp(-eta), values)

    def time_at(self, hazard: Array, values: Values) -> Array:
        """When the baseline's cumulative hazard reaches the given draws × samples values."""
        reached = self.cumulative_hazard(values["start"], values)
        interval = np.zeros(hazard.shape, dtype=int)
        for level in reached.T[1:]:
            interval += hazard > level[:, None]
        left = hazard - np.take_along_axis(reached, interval, axis=1)
        rate = np.take_along_axis(np.exp(values["log_hazard"]), interval, axis=1)
        return values["start"][interval] + left / rate

    def log_density(self, eta: Array, target: Target, values: Values) -> Array:
        """log h(t) − H(t) for an event, and −H(t) for a censored time.

        Averaged over the window w before a visit, an event's density is (eˣ − 1) / x times that at
        the visit itself, where x = h·w.
        """
        log_hazard = eta + values["log_hazard"][:, np.searchsorted(values["end"], target.y)]
        cumulative = np.exp(eta) * self.cumulative_hazard(target.y, values)
        density, window = log_hazard * target.event - cumulative, _windows(target, values)
        x = np.exp(log_hazard[:, window > 0]) * window[window > 0]
        density[:, window > 0] += x + np.log(-np.expm1(-x) / x)
        return density

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        return self.time_at(rng.exponential(size=eta.shape) * np.exp(-eta), values)


def _windows(target: Target, visits: Values) -> Array:
    """For an event at a visit, the time since the event before; else zero."""
    visit = pd.Index(visits["visit_time"]).get_indexer(target.y)
    return np.append(visits["visit_gap"], 0)[visit] * target.event


@dataclass(frozen=True, eq=False)
class Survival(Response):
    """`longest` is the longest time in training."""

    name = "survival"
    kind = "survival"
    noun = "survival"
    families = (ProportionalHazards(),)
    family_base = ProportionalHazards
    bounds_truth = True
    headline = ("concordance",)
    figures = ("risk_groups", "event_calibration", "survival_curves")

    longest: float = 0.0

    @classmethod
    def table(cls, y: pd.DataFrame) -> pd.DataFrame:
        """The columns time and event, found by name or, of two, by which holds only two values."""
        names = [str(name).strip().lower() for name in y.columns]
        if "time" in names and "event" in names:
            order = [names.index("time"), names.index("event")]
        elif y.shape[1] == 2:
            order = [1, 0] if y.iloc[:, 0].nunique() <= 2 < y.iloc[:, 1].nunique() else [0, 1]
        else:
            raise ValueError(
                "A survival response needs the columns 'time' and 'event', or a structured array "
                f"as scikit-survival makes; got {listed(y.columns)}."
            )
        _refuse_misleading(y.iloc[:, order[0]], y.iloc[:, order[1]])
        return y.iloc[:, order].set_axis(["time", "event"], axis=1)

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        return cls(["survival"])

    def targets(
        self, y: pd.DataFrame, covariates: Array, groups: Array, cohorts: Array
    ) -> list[Target]:
        y = self.table(y)
        time, words = finite_numbers(y["time"]), _event_words(y["event"])
        if (time < 0).any():
            raise ValueError(
                f"The survival time is negative for sample {listed(y.index[time < 0])}."
            )
        if (unknown := y["event"][~words.isin(EVENT_WORDS)]).size:
            remedy = advice("", " Name the value that marks an event: --event COLUMN=VALUE.")
            raise ValueError(
                "event must be 1 (or True) for an event and 0 for a censored time, "
                f"not {listed(unknown.unique())}.{remedy}"
            )
        event = words.map(EVENT_WORDS).to_numpy(dtype=bool)
        return [SurvivalTarget(time, covariates, groups, cohorts, event=event)]

    def check(self, targets: list[Target]) -> None:
        if np.count_nonzero(np.asarray(targets[0].event)) < 2:
            raise ValueError("Survival needs at least 2 events; the other times are censored.")
        super().check(targets)

    def with_totals(self, target: Target) -> Self:
        return replace(self, longest=float(target.y.max()))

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

    def held_out(self, predictive: Predictive, target: Target, prob: float) -> dict[str, Any]:
        censored = replace(target, event=np.zeros(len(target), dtype=bool))
        return self.observed(target) | {
            "prediction": self.mean(predictive),
            "median_time": np.median(self.median_times(predictive), axis=0),
            "expected_events": -predictive.log_density(censored),
        }

    def measure(self, rows: pd.DataFrame, ranks: bool) -> dict[str, Estimate]:
        time, event, risk, weights = (
            rows[name].to_numpy() for name in ("time", "event", "prediction", "weight")
        )
        return {"concordance": metrics.ordered_pairs(time, event, risk * ranks, weights)}

    def calibration(self, rows: pd.DataFrame, prob: float) -> Bins:
        place = rows["prediction"].rank().to_numpy() - 1
        third = (place * len(RISK_GROUPS) // len(rows)).astype(int)
        expected, event = rows["expected_events"].to_numpy(), rows["event"].to_numpy()
        return {RISK_GROUPS[k]: (expected, event, third == k) for k in np.unique(third)}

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
        return ["per excess event"]

    def effect_meaning(self, response: int, unit: str) -> str:
        return f"the change per excess event (positive: higher where events come early), in {unit}"

    def gene_link(self, response: int) -> str:
        return "move with survival"

    def axis_title(self, response: int) -> str:
        return "follow-up time"

    def marks(self, target: Target) -> tuple[Array, list[Any]]:
        return np.asarray(target.event, dtype=int), ["censored", "event"]


def _event_words(event: pd.Series) -> pd.Series:
    """cBioPortal writes "1:DECEASED"."""
    return event.astype(str).str.split(":").str[0].str.strip().str.lower()


def _refuse_misleading(time: pd.Series, event: pd.Series) -> None:
    """Stop at two tables that would be fitted without complaint, and wrongly."""
    words, name = _event_words(event.dropna()), str(event.name)
    if "cens" in name.lower() and not words.isin(PLAIN_WORDS).all():
        remedy = advice(
            "Give a column named 'event' that is 1 for an event",
            f"Say which value marks an event: --event {name}=0, or --event {name}=1",
        )
        raise ValueError(
            f"By its name, the event column {name!r} may be 1 for a censored time; yet some "
            f"studies write 1 there for an event. {remedy}."
        )
    happened, timeless = words.map(EVENT_WORDS).to_numpy(), time.isna()[event.notna().to_numpy()]
    censored, events = (timeless[happened == value] for value in (False, True))
    if censored.sum() > len(censored) / 2 and events.sum() <= len(events) / 2:
        raise ValueError(
            f"{censored.sum():,} of the {len(censored):,} censored samples have no time in "
            f"{str(time.name)!r}, which looks like the time of the event alone. Leaving them out "
            "would make survival look far worse. Give a time that is also the last follow-up of "
            "those without an event (in GDC's tables: days_to_death, else days_to_last_follow_up)."
        )
