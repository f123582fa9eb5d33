"""The likelihood for right-censored survival times."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesdr._util.arrays import Array
from bayesdr.glm.family import Data, Family, Values
from bayesdr.samples.target import Target

MOST_INTERVALS = 20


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
        axes = (axes * lengths * np.where(axes[0] < 0, -1, 1))[:, :-1].round(8) + 0.0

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

    def in_own_units(self, data: dict[str, Array]) -> tuple[dict[str, Array], dict[str, float]]:
        """Times as multiples of the mean time to an event, rounded.

        NUTS magnifies differences in the last digits, so days and years would otherwise give
        different draws, and near a threshold different verdicts.
        """
        log_rate = float(data["log_rate"])
        times = {name: data[name] * np.exp(log_rate) for name in ("y", "start", "end", "window")}
        rounded = {name: values.astype(np.float32).astype(float) for name, values in times.items()}
        return data | rounded | {"log_rate": np.zeros(())}, {"log_hazard": log_rate}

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
