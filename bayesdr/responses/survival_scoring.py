"""What is measured on held-out predictions of survival."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.text import cell
from bayesdr.responses.scoring import Bins, Event, Scores
from bayesdr.samples import regression, survival
from bayesdr.samples.estimates import POSITIVE, Estimate, mean, undefined
from bayesdr.samples.ranking import ordered_pairs

RISK_GROUPS = ("low", "middle", "high")


def risk_cuts(risk: Array) -> Array:
    """The scores that cut these samples into equal risk groups."""
    return np.quantile(risk, np.arange(1, len(RISK_GROUPS)) / len(RISK_GROUPS))


def risk_column(time: float) -> str:
    """The column that holds each sample's probability of an event by this time."""
    return f"risk[{time:.10g}]"


class SurvivalScores(Scores):
    """The options are the `times` to report at, and any `cuts` that training fixed."""

    titles: ClassVar[dict[str, str]] = {
        "concordance": "Concordance",
        "hazard_ratio": "Hazard ratio, high against low risk",
        "observed_over_expected": "Events observed over expected",
    } | Scores.titles
    methods = (
        "Discrimination is Harrell's concordance, and the cumulative/dynamic AUC with inverse "
        "probability of censoring weights. The calibration slope and the hazard ratios are from "
        "Cox regressions, and the intercept is the log of the events observed over those expected."
    )
    effect_name = "hazard ratio"
    effect_is_ratio = True

    @cached_property
    def risk_group(self) -> Array:
        """Places in `RISK_GROUPS`: by the cuts of training, or else thirds of these samples."""
        cuts = self.options.get("cuts")
        cuts = risk_cuts(self["prediction"]) if cuts is None else cuts
        return np.searchsorted(cuts, self["prediction"])

    def measures(self) -> dict[str, Estimate]:
        given = self["time"], self["event"], self["prediction"], self.weights, self.cohorts
        return super().measures() | {"concordance": ordered_pairs(*given)}

    def external_measures(self) -> dict[str, Estimate]:
        excess = survival.log_observed_over_expected(
            self["event"], self["expected_events"], self.weights
        )
        return {
            "hazard_ratio": self._hazard_ratio(len(RISK_GROUPS) - 1),
            "observed_over_expected": excess.exp(),
            "calibration_slope": self._cox(self["prediction"], np.empty((len(self.rows), 0))),
            "calibration_intercept": excess,
        }

    def _cox(self, column: Array, others: Array) -> Estimate:
        others = np.column_stack([others, np.eye(self.cohorts.max() + 1)[self.cohorts]])
        return regression.cox(self["time"], self["event"], column, others, self.weights)

    def _hazard_ratio(self, k: int) -> Estimate:
        """That of the k-th risk group against the lowest."""
        members = np.eye(len(RISK_GROUPS))[self.risk_group]
        if k == 0 or not members[:, 0].any():
            return undefined(len(members))
        return self._cox(members[:, k], np.delete(members, [0, k], axis=1)).exp()

    def effect(self, covariates: Array) -> Estimate:
        return self._cox(self.standardised(self["prediction"], covariates), covariates)

    def counts(self) -> dict[str, int]:
        return super().counts() | {"event": int(self["event"].sum())}

    def calibration(self, prob: float) -> Bins:
        return {
            name: (self["expected_events"], self["event"], self.risk_group == k)
            for k, name in enumerate(RISK_GROUPS)
        }

    @cached_property
    def _by_time(self) -> dict[float, Event]:
        """An event by each of the times that the follow-up passes."""
        return {
            time: Event(
                self[risk_column(time)],
                *survival.known_outcomes(time, self["time"], self["event"], self.weights),
            )
            for time in self.options["times"]
            if time < self["time"].max()
        }

    def events(self) -> dict[str, Event]:
        return {f"an event by {cell(time)}": event for time, event in self._by_time.items()}

    def time_measures(self) -> dict[tuple[float, str], Estimate]:
        found: dict[tuple[float, str], Estimate] = {}
        outcome, weights = (self["time"], self["event"]), self.weights
        for time, event in self._by_time.items():
            squares = np.square(event.happened - event.risk)
            found |= {
                (time, "observed_risk"): survival.risk_by(time, *outcome, weights),
                (time, "expected_risk"): mean(event.risk, weights, POSITIVE),
                (time, "auc"): survival.auc_at(
                    time, *outcome, self["prediction"], weights, self.cohorts
                ),
                (time, "brier"): mean(squares, weights * event.factor, POSITIVE),
            }
        return found

    def _curves(self) -> dict[int, survival.KaplanMeier]:
        return {
            k: survival.KaplanMeier.from_samples(
                *(self[name][self.risk_group == k] for name in ("time", "event", "weight"))
            )
            for k in np.unique(self.risk_group)
        }

    def risk_groups(self, prob: float) -> pd.DataFrame:
        table = {}
        for k, curve in self._curves().items():
            inside, ratio = self.risk_group == k, self._hazard_ratio(k)
            lower, upper = ratio.interval(self.groups, prob)
            table[RISK_GROUPS[k]] = {
                "samples": int(inside.sum()),
                "events": int(self["event"][inside].sum()),
                "expected_events": self["expected_events"][inside].sum(),
                "median_time": np.append(curve.times[curve.survival <= 0.5], np.nan)[0],
                "hazard_ratio": ratio.value if k else 1.0,
                "lower": lower,
                "upper": upper,
            }
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("risk_group")

    def kaplan_meier(self, prob: float) -> pd.DataFrame:
        tables = {}
        for k, curve in self._curves().items():
            lower, upper = curve.band(prob)
            columns = {"at_risk": curve.at_risk, "events": curve.events, "censored": curve.censored}
            columns |= {"survival": curve.survival, "lower": lower, "upper": upper}
            tables[RISK_GROUPS[k]] = pd.DataFrame(columns, pd.Index(curve.times, name="time"))
        return pd.concat(tables, names=["risk_group"])
