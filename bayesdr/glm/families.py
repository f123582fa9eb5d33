"""Response families: each one's PyMC likelihood, with its NumPy twin for predictions.

In the NumPy methods `eta` is draws × samples (× classes, for softmax), and `p` maps names to the
posterior's flattened draws and to the family's constants.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy import special
from scipy.linalg import helmert

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Kind, Target

type Values = Mapping[str, Array]
type Data = dict[str, tuple[tuple[str, ...], Any]]

MOST_INTERVALS = 20


class Family:
    """A likelihood, with any parameters that it adds to the linear predictor's."""

    name: ClassVar[str]
    kind: ClassVar[Kind]
    per_class: ClassVar[bool] = False  # whether each class has its own linear predictor

    def data(self, target: Target) -> Data:
        """Check the response, and return what the model needs besides y, as (dims, values).

        Entries `centre` and `unit` give the location and scale of the linear predictor. Those
        without a sample dimension are kept with the posterior, as its constants.
        """
        return {}

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        """Add "y" to the current PyMC model. The last axis of `eta` is the samples."""
        raise NotImplementedError

    def log_density(self, eta: Array, target: Target, p: Values) -> Array:
        raise NotImplementedError

    def simulate(self, eta: Array, rng: Generator, p: Values) -> Array:
        raise NotImplementedError


class Classes(Family):
    kind = "classes"

    def data(self, target: Target) -> Data:
        if target.n_classes < 2 or (target.n_classes > 2 and not self.per_class):
            raise ValueError(f"The {self.name} family cannot model {target.n_classes} classes.")
        if not np.isin(target.y, np.arange(target.n_classes)).all():
            raise ValueError(f"Class codes must run from 0 to {target.n_classes - 1}.")
        return {}

    def log_proba(self, eta: Array) -> Array:
        raise NotImplementedError

    def log_density(self, eta: Array, target: Target, p: Values) -> Array:
        return self.log_proba(eta)[:, np.arange(len(target)), target.y]

    def simulate(self, eta: Array, rng: Generator, p: Values) -> Array:
        below = np.exp(self.log_proba(eta)[..., :-1]).cumsum(axis=-1)
        return (rng.random((*below.shape[:-1], 1)) > below).sum(axis=-1)


class Logit(Classes):
    name = "logit"

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm

        def dist(eta: Any, size: Any) -> Any:
            return pm.Bernoulli.dist(logit_p=eta, size=size)

        def logp(y: Any, eta: Any) -> Any:  # one exp and one log serve value and gradient
            z = (2.0 * y - 1) * eta
            return (z - abs(z)) / 2 - pm.math.log(1 + pm.math.exp(-abs(z)))

        pm.CustomDist("y", eta, dist=dist, logp=logp, observed=data["y"], dims="obs")

    def log_proba(self, eta: Array) -> Array:
        return special.log_expit(np.stack([-eta, eta], axis=-1))


class Probit(Classes):
    name = "probit"

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        def dist(eta: Any, size: Any) -> Any:
            return pm.Bernoulli.dist(p=pm.math.invprobit(eta), size=size)

        def logp(y: Any, eta: Any) -> Any:  # past 35, where erfc underflows, follow its asymptote
            z = (1 - 2.0 * y) * eta
            near, excess = pt.minimum(z, 35), pt.maximum(z - 35, 0)
            return pt.log(pt.erfc(near / np.sqrt(2)) / 2) - excess * (excess / 2 + 35 + 1 / 35)

        pm.CustomDist("y", eta, dist=dist, logp=logp, observed=data["y"], dims="obs")

    def log_proba(self, eta: Array) -> Array:
        return special.log_ndtr(np.stack([-eta, eta], axis=-1))


class Softmax(Classes):
    name = "softmax"
    per_class = True

    def data(self, target: Target) -> Data:
        return super().data(target) | {
            "codes": (("class",), np.arange(target.n_classes)),
            "contrasts": (("contrast", "class"), helmert(target.n_classes)),
        }

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt
        from pytensor.gradient import disconnected_grad

        def dist(eta: Any, codes: Any, size: Any) -> Any:
            return pm.Categorical.dist(logit_p=eta, size=size)

        def logp(y: Any, eta: Any, codes: Any) -> Any:
            z = eta - disconnected_grad(eta.max(axis=-1, keepdims=True))
            return (pt.eq(y[:, None], codes) * z).sum(axis=-1) - pt.log(pt.exp(z).sum(axis=-1))

        pm.CustomDist(
            "y",
            eta.T,
            data["codes"],
            dist=dist,
            logp=logp,
            signature="(h),(h)->()",
            observed=data["y"],
            dims="obs",
        )

    def log_proba(self, eta: Array) -> Array:
        return special.log_softmax(eta, axis=-1)


class Normal(Family):
    name = "normal"
    kind = "continuous"

    def data(self, target: Target) -> Data:
        if np.ptp(target.y) == 0:
            raise ValueError("y is constant, so there is nothing to model.")
        centre = np.average(target.y, weights=target.weights)
        unit = np.sqrt(np.average((target.y - centre) ** 2, weights=target.weights))
        return {"centre": ((), centre), "unit": ((), unit)}

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm

        # The floor keeps the posterior proper when the terms reproduce y exactly.
        sigma = pm.Deterministic("sigma", data["unit"] * (1e-4 + pm.HalfNormal("sigma_raw", 1.0)))
        pm.Normal("y", eta, self.vary(sigma, eta, data), observed=data["y"], dims="obs")

    def vary(self, sigma: Any, eta: Any, data: Mapping[str, Any]) -> Any:
        """Each sample's σ in the PyMC model."""
        return sigma

    def sigma(self, eta: Array, p: Values) -> Array:
        return p["sigma"][:, None] * np.ones_like(eta)

    def log_density(self, eta: Array, target: Target, p: Values) -> Array:
        sigma = self.sigma(eta, p)
        return -(((target.y - eta) / sigma) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sigma)

    def simulate(self, eta: Array, rng: Generator, p: Values) -> Array:
        return rng.normal(eta, self.sigma(eta, p))


class NormalVarying(Normal):
    """log σ is linear in the standardised mean; `sigma` is its value at the mean of y."""

    name = "normal_varying"

    def vary(self, sigma: Any, eta: Any, data: Mapping[str, Any]) -> Any:
        import pymc as pm

        slope = pm.Normal("sigma_slope", sigma=0.5)
        return sigma * pm.math.exp(slope / data["unit"] * (eta - data["centre"]))

    def sigma(self, eta: Array, p: Values) -> Array:
        standard = (eta - p["centre"]) / p["unit"]
        return p["sigma"][:, None] * np.exp(p["sigma_slope"][:, None] * standard)


class Survival(Family):
    """Proportional hazards: exp(η + log_hazard[j]) in the j-th interval of time.

    Intervals hold equal numbers of events. A priori the log hazard is a line in log time, as a
    Weibull's is, plus a random walk.
    """

    name = "survival"
    kind = "survival"

    def data(self, target: Target) -> Data:
        time, weights = target.y, target.weights
        if target.event is None or not target.event.any():
            raise ValueError("A survival model needs at least one observed event.")
        if time.min() < 0 or time.max() == 0:
            raise ValueError("Survival times must not be negative, nor all zero.")
        events = weights @ target.event
        n = min(int(np.ceil(1.5 * np.sqrt(events))), MOST_INTERVALS)
        cuts = np.quantile(time[target.event], np.arange(1, n) / n, method="inverted_cdf")
        start = np.unique([0, *cuts[cuts < time.max()]])
        trend = np.log(start + np.diff(start, append=time.max()) / 2)
        steps = np.tri(len(start)) / np.sqrt(len(start))
        factors = np.column_stack([trend, steps])
        # On its principal axes the prior, and nearly the posterior, has independent coordinates.
        axes, lengths, _ = np.linalg.svd(factors - factors.mean(axis=0), full_matrices=False)
        axes = (axes * lengths * np.where(axes[0] < 0, -1, 1))[:, :-1]
        return {
            "event": (("obs",), target.event),
            "start": (("interval",), start),
            "hazard_axes": (("hazard_axis", "interval"), axes.T),
            "log_rate": ((), np.log(events / (weights @ time))),
            "end": (("interval",), np.append(start[1:], np.inf)),
        }

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        shape = pm.Normal("log_hazard_raw", dims="hazard_axis")[:, None] * data["hazard_axes"]
        baseline = data["log_rate"] + shape.sum(axis=0)
        baseline = pm.Deterministic("log_hazard", baseline, dims="interval")

        def dist(eta: Any, event: Any, baseline: Any, start: Any, end: Any, size: Any) -> Any:
            rate = pt.exp(eta[:, None] + baseline)
            time = start + pm.Exponential.dist(rate, size=rate.shape)
            return pt.where(time < end, time, np.inf).min(axis=-1)

        def logp(y: Any, eta: Any, event: Any, baseline: Any, start: Any, end: Any) -> Any:
            baseline, start, end = baseline[:, None], start[:, None], end[:, None]
            exposure = pt.maximum(pt.minimum(y, end) - start, 0)
            inside = ((y > start) | pt.eq(start, 0)) & (y <= end)
            log_hazard = eta + (inside * baseline).sum(axis=0)
            return event * log_hazard - pt.exp(eta) * (exposure * pt.exp(baseline)).sum(axis=0)

        given = eta, data["event"], baseline, data["start"], data["end"]
        pm.CustomDist(
            "y",
            *given,
            dist=dist,
            logp=logp,
            signature="(t),(t),(j),(j),(j)->(t)",
            observed=data["y"],
            dims="obs",
        )

    def cumulative_hazard(self, times: Array, p: Values) -> Array:
        """The baseline's, draws × times."""
        exposure = np.clip(times[:, None], p["start"], p["end"]) - p["start"]
        return np.exp(p["log_hazard"]) @ exposure.T

    def time_at(self, hazard: Array, p: Values) -> Array:
        """When the baseline's cumulative hazard reaches the given draws × samples values."""
        reached = self.cumulative_hazard(p["start"], p)
        interval = np.zeros(hazard.shape, dtype=int)
        for level in reached.T[1:]:
            interval += hazard > level[:, None]
        left = hazard - np.take_along_axis(reached, interval, axis=1)
        rate = np.take_along_axis(np.exp(p["log_hazard"]), interval, axis=1)
        return p["start"][interval] + left / rate

    def log_density(self, eta: Array, target: Target, p: Values) -> Array:
        log_hazard = eta + p["log_hazard"][:, np.searchsorted(p["end"], target.y)]
        return log_hazard * target.event - np.exp(eta) * self.cumulative_hazard(target.y, p)

    def simulate(self, eta: Array, rng: Generator, p: Values) -> Array:
        return self.time_at(rng.exponential(size=eta.shape) * np.exp(-eta), p)


FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Logit(), Probit(), Softmax(), Normal(), NormalVarying(), Survival())
}
