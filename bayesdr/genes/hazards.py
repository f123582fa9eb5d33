"""Cox models of one gene at a time, which turn slopes on martingale residuals into log hazards.

Ties are handled as by Breslow, and each cohort has its own baseline hazard.
"""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import ColumnSpace, divide_or_zero
from bayesdr.samples.target import Target

MOST_STEPS = 8
#: In log hazard for one standard deviation: a step that ends the search, and the longest step.
SMALL_STEP, LONGEST_STEP = 0.1, 1.0


@dataclass(frozen=True, eq=False)
class RiskSets:
    """One cohort's samples, latest first, so that those at risk at any time are the first few.

    Attributes
    ----------
    rows : the samples, in that order.
    last : for each time with events, the position of the last sample at risk.
    deaths : the weighted number of events at each of those times.
    """

    rows: Array
    last: Array
    deaths: Array

    def totals(self, values: Array) -> Array:
        """Times × columns: the sums over those at risk, of values in the order of `rows`."""
        return values.cumsum(axis=0)[self.last]

    def cumulative_hazard(self, risk: Array) -> Array:
        """The baseline's, at the time of each sample in the order of `rows`."""
        steps = np.zeros(len(risk))
        steps[self.last] = self.deaths / self.totals(risk)
        return steps[::-1].cumsum()[::-1]


@dataclass(frozen=True, eq=False)
class Hazards:
    """The Cox model of the covariates alone.

    Attributes
    ----------
    events : each sample's weight if its event was seen, else 0.
    risk : each sample's weight times its relative hazard.
    """

    cohorts: list[RiskSets]
    events: Array
    risk: Array

    def expected(self) -> Array:
        """The weighted number of events that the model expects of each sample."""
        expected = np.empty(len(self.risk))
        for cohort in self.cohorts:
            risk = self.risk[cohort.rows]
            expected[cohort.rows] = risk * cohort.cumulative_hazard(risk)
        return expected

    def mean_information(self, X: Array) -> Array:
        """For each column x, the score at zero over the estimate of its log hazard ratio.

        That is the information averaged between zero and the estimate, so the estimate is
        x'(events − expected) / this. The covariates' coefficients are held fixed.
        """
        sd = X.std(axis=0)
        X = divide_or_zero(X - X.mean(axis=0), sd)
        score, information = self._derivatives(X, np.ones((1, X.shape[1])))
        estimate = divide_or_zero(score, information).clip(-LONGEST_STEP, LONGEST_STEP)
        active = moved = np.flatnonzero(np.abs(estimate) > SMALL_STEP)
        for _ in range(MOST_STEPS):
            part = X[:, active]
            relative = np.exp((part * estimate[active]).clip(-50, 50))
            step = divide_or_zero(*self._derivatives(part, relative))
            estimate[active] += step.clip(-LONGEST_STEP, LONGEST_STEP)
            active = active[np.abs(step) > SMALL_STEP]
        secant = divide_or_zero(score[moved], estimate[moved])
        information[moved] = np.where(secant > 0, secant, information[moved])
        return information * sd**2

    def _derivatives(self, X: Array, relative: Array) -> tuple[Array, Array]:
        """Each column's score and information, where it multiplies the hazards by `relative`."""
        score, information = self.events @ X, np.zeros(X.shape[1])
        risks = self.risk[:, None] * relative
        for cohort in self.cohorts:
            risk, x = risks[cohort.rows], X[cohort.rows]
            total = cohort.totals(risk)
            mean = cohort.totals(risk * x) / total
            score -= cohort.deaths @ mean
            information += cohort.deaths @ (cohort.totals(risk * x**2) / total - mean**2)
        return score, information


def fit_hazards(target: Target) -> Hazards:
    """Fit the covariates by Newton's method, with a unit normal prior on each standardised one."""
    events = target.weights * target.event
    cohorts = [
        _risk_sets(np.flatnonzero(target.cohorts == code), target.y, events)
        for code in np.unique(target.cohorts)
    ]
    hazards = Hazards(cohorts, events, target.weights)
    centred = target.covariates - target.covariates.mean(axis=0)
    W = ColumnSpace(divide_or_zero(centred, centred.std(axis=0))).basis * np.sqrt(len(target))
    coefficients = np.zeros(W.shape[1])
    for _ in range(3 * MOST_STEPS if W.size else 0):
        expected = hazards.expected()
        information = (W.T * expected) @ W + np.eye(W.shape[1])
        for cohort in cohorts:
            risk = hazards.risk[cohort.rows, None]
            means = cohort.totals(risk * W[cohort.rows]) / cohort.totals(risk)
            information -= (means.T * cohort.deaths) @ means
        step = np.linalg.solve(information, W.T @ (events - expected) - coefficients)
        coefficients += step / max(np.abs(step).max() / LONGEST_STEP, 1)
        hazards = Hazards(cohorts, events, target.weights * np.exp(W @ coefficients))
    return hazards


def _risk_sets(rows: Array, time: Array, events: Array) -> RiskSets:
    rows = rows[np.argsort(-time[rows], kind="stable")]
    last_tied = np.searchsorted(-time[rows], -time[rows], side="right") - 1
    deaths = np.bincount(last_tied, events[rows])
    last = np.flatnonzero(deaths)
    return RiskSets(rows, last, deaths[last])
