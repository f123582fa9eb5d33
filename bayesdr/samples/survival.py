"""Measures for right-censored times, on plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayesdr._util.arrays import Array
from bayesdr.samples.estimates import SHARE, Estimate, undefined
from bayesdr.samples.ranking import separation


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """The product-limit estimate of survival, at each distinct time.

    Attributes
    ----------
    at_risk, events : the weight still followed just before each time, and failing at it.
    """

    times: Array
    at_risk: Array
    events: Array

    @classmethod
    def from_samples(cls, time: Array, event: Array, weights: Array) -> "KaplanMeier":
        times, step = np.unique(time, return_inverse=True)
        at_risk = np.bincount(step, weights)[::-1].cumsum()[::-1]
        return cls(times, at_risk, np.bincount(step, weights * event))

    @property
    def survival(self) -> Array:
        return np.cumprod(np.maximum(1 - self.events / self.at_risk, 0))

    @property
    def censored(self) -> Array:
        return (self.at_risk - self.events - np.append(self.at_risk[1:], 0)).round(9)

    @property
    def greenwood(self) -> Array:
        """The variance of log survival: the sum of d / (n·(n − d)) so far."""
        return np.cumsum(self.events / (self.at_risk * self.survivors))

    @property
    def survivors(self) -> Array:
        """n − d, as a divisor: infinite once nobody is left."""
        left = self.at_risk - self.events
        return np.where(left > 1e-9, left, np.inf)

    def band(self, prob: float) -> tuple[Array, Array]:
        """Pointwise limits, normal in log(−log S); not numbers where the curve is 0 or 1."""
        survival = np.where((self.survival > 1e-12) & (self.survival < 1), self.survival, np.nan)
        power = np.exp(ndtri((1 + prob) / 2) * np.sqrt(self.greenwood) / -np.log(survival))
        return survival**power, survival ** (1 / power)

    def survival_at(self, times: Array | float) -> Array:
        return np.append(1, self.survival)[np.searchsorted(self.times, times, side="right")]


def risk_by(horizon: float, time: Array, event: Array, weights: Array) -> Estimate:
    """One minus Kaplan–Meier at the horizon, among the samples that have weight.

    Without groups its standard error is Greenwood's. It is undefined past their follow-up.
    """
    used = weights > 0
    if not used.any():
        return undefined(len(time))
    curve = KaplanMeier.from_samples(time[used], event[used], weights[used])
    survival = float(curve.survival_at(horizon))
    if horizon > curve.times[-1] and survival > 1e-12:
        return undefined(len(time))
    step = np.searchsorted(curve.times, np.minimum(time, horizon), side="right")
    failed = event & (time <= horizon)
    jump = failed / np.append(np.inf, curve.survivors)[step]
    influence = survival * weights * (jump - np.append(0, curve.greenwood)[step])
    return Estimate(1 - survival, influence, SHARE, used)


def known_outcomes(
    horizon: float, time: Array, event: Array, weights: Array
) -> tuple[Array, Array]:
    """Who failed by the horizon, and a factor for each sample's weight that allows for censoring.

    A sample censored by the horizon gets 0. Any other gets the inverse of its chance of staying
    uncensored until its outcome was known. At a tied time, events come before censoring.
    """
    curve = KaplanMeier.from_samples(time, event, weights)
    followed = np.append(1, np.cumprod(1 - curve.censored / curve.survivors))
    failed, free = event & (time <= horizon), time > horizon
    factor = np.zeros(len(time))
    factor[failed] = 1 / followed[np.searchsorted(curve.times, time[failed])]
    if free.any():
        factor[free] = 1 / followed[np.searchsorted(curve.times, horizon, side="right")]
    return failed, factor


def auc_at(
    horizon: float,
    time: Array,
    event: Array,
    risk: Array,
    weights: Array,
    strata: Array | None = None,
) -> Estimate:
    """The chance that a sample that failed by the horizon has a higher risk than one that did not.

    This is the cumulative/dynamic AUC, with censoring weights that are taken as known.
    """
    failed, factor = known_outcomes(horizon, time, event, weights)
    return separation(failed, risk, weights * factor, strata)


def log_observed_over_expected(event: Array, expected: Array, weights: Array) -> Estimate:
    """The log of the events seen over the sum of the predicted cumulative hazards."""
    seen, foreseen = weights @ event, weights @ expected
    if not seen or not foreseen:
        return undefined(len(event))
    influence = weights * (event / seen - expected / foreseen)
    return Estimate(float(np.log(seen / foreseen)), influence)
