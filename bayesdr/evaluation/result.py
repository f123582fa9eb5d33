"""Held-out predictions, and every summary that is computed from them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesdr._util.text import percent
from bayesdr.evaluation import summaries
from bayesdr.responses import Kind, Response
from bayesdr.responses.scoring import Scores
from bayesdr.samples.estimates import Estimate

#: The tables that `Performance.tables` gathers.
TABLES = (
    "metrics",
    "predictions",
    "calibration",
    "confusion",
    "by_class",
    "by_cohort",
    "by_time",
    "risk_groups",
    "kaplan_meier",
    "decision_curve",
    "added_value",
    "beyond_covariates",
)


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """How well one model predicted samples that it had not seen.

    A table is None where the response or the study has nothing to put in it. With several
    responses, each table has an outer level `response`.

    Attributes
    ----------
    predictions : a row for each held-out sample and repeat (and response, if there are several).
    method : how the samples were held out, in words.
    prob : the probability of all intervals.
    base : the same for the base-rate model; None if this is that model.
    notes : what the tables do not show, in sentences.
    covariates_only : the same for a model of the covariates alone, if there are any.
    options : what the predictions were made with, such as the `times` of survival's tables.
    """

    predictions: pd.DataFrame
    response: Response
    method: str
    prob: float
    base: "Performance | None" = None
    notes: list[str] = field(default_factory=list)
    covariates_only: "Performance | None" = None
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        """ "classes", "continuous" or "survival"."""
        return self.response.kind

    @cached_property
    def pointwise(self) -> pd.Series:
        """The log density of each repeat and group, with replicates counted once."""
        rows = self.predictions.reset_index(drop=True)
        return (rows["weight"] * rows["log_density"]).groupby([rows["repeat"], rows["group"]]).sum()

    @property
    def elpd(self) -> float:
        """The held-out log density, summed over groups and responses and averaged over repeats."""
        return summaries.summed(self.pointwise)[0]

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return summaries.summed(self.pointwise)[1]

    @cached_property
    def scores(self) -> dict[str, list[Scores]]:
        """For each response, the rows of each repeat."""
        rows, names = self.predictions, self.response.names
        parts = {names[0]: rows} if len(names) == 1 else {name: rows.loc[name] for name in names}
        return {
            name: [self.response.scores(each, self.options) for _, each in part.groupby("repeat")]
            for name, part in parts.items()
        }

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Each metric's `estimate`, interval (`lower`, `upper`) and `se`.

        Beside them are the values of the `base_rate` model, and of the `covariates_only` one.
        """
        table = self._estimates(self._measure, ["metric"])
        assert table is not None
        table["base_rate"] = (self.base.metrics if self.base else table)["estimate"]
        if self.covariates_only:
            table["covariates_only"] = self.covariates_only.metrics["estimate"]
        return table

    @staticmethod
    def _measure(scores: Scores) -> dict[str, Estimate]:
        return scores.measures()

    @property
    def titles(self) -> dict[str, str]:
        """What to call the metrics that a reader needs, in the order to show them."""
        known = self.metrics.index.unique("metric")
        return {
            name: title.format(prob=percent(self.prob))
            for name, title in self.response.scores_type.titles.items()
            if name in known
        }

    @property
    def headline(self) -> dict[str, float]:
        """The one or two metrics that say most, averaged over responses."""
        measured = [each.measures() for repeats in self.scores.values() for each in repeats]
        return {
            name: float(pd.Series([each[name].value for each in measured]).mean())
            for name in self.response.headline
        }

    @property
    def confusion(self) -> pd.DataFrame | None:
        """For classes: counts of samples, observed × predicted, averaged over repeats."""
        return self._by_response(
            lambda repeats: summaries.mean_table(r.confusion() for r in repeats)
        )

    @property
    def class_errors(self) -> pd.DataFrame | None:
        """Each class's error rate."""
        return self._estimates(lambda scores: scores.class_errors(), ["class"])

    @property
    def by_class(self) -> pd.DataFrame | None:
        """Each class against the rest: `sensitivity`, `specificity`, `ppv`, `npv` and `auc`."""
        return self._estimates(lambda scores: scores.class_measures(), ["class", "metric"])

    @property
    def by_time(self) -> pd.DataFrame | None:
        """For survival, at each time: `observed_risk`, `expected_risk`, `auc` and `brier`."""
        return self._estimates(lambda scores: scores.time_measures(), ["time", "metric"])

    @cached_property
    def by_cohort(self) -> pd.DataFrame | None:
        """Each cohort's metrics, with those of `validate` and the number of `samples`."""
        if "cohort" not in self.predictions:
            return None
        table = self._by_response(lambda repeats: summaries.by_cohort(repeats, self.prob))
        assert table is not None
        base = self.base.by_cohort if self.base else table
        return table if base is None else table.assign(base_rate=base["estimate"])

    @property
    def calibration(self) -> pd.DataFrame:
        """What was `predicted` beside what was `observed`, with its `se` and the count `n`.

        Classes: frequencies, by bin of probability. Continuous: the coverage of central intervals.
        Survival: events per sample, by risk group.
        """
        table = self._by_response(lambda repeats: summaries.calibration(repeats, self.prob))
        assert table is not None
        return table

    @property
    def risk_groups(self) -> pd.DataFrame | None:
        """For survival: each risk group's events, and its `hazard_ratio` against the lowest."""
        return self._by_response(lambda repeats: repeats[0].risk_groups(self.prob))

    @property
    def kaplan_meier(self) -> pd.DataFrame | None:
        """For survival: each risk group's curve, with its band and the number `at_risk`."""
        return self._by_response(lambda repeats: repeats[0].kaplan_meier(self.prob))

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """The net benefit of acting on each `event` whose risk reaches a `threshold`.

        Beside it is that of acting on everyone (`treat_all`); acting on nobody gives zero.
        """
        table = self._by_response(lambda repeats: summaries.decision_curve(repeats, self.prob))
        other = self.covariates_only.decision_curve if self.covariates_only else None
        if table is not None and other is not None:
            table["covariates_only"] = other["estimate"]
        return table

    @property
    def added_value(self) -> pd.DataFrame | None:
        """The model's discrimination and log loss minus those of the covariates alone, paired."""
        return None if self.covariates_only is None else self.minus(self.covariates_only)

    def minus(self, other: "Performance") -> pd.DataFrame:
        """The paired differences from another result for the same rows."""
        names = [self.response.discrimination, "log_loss"]
        tables = {
            response: summaries.differences(repeats, other.scores[response], names, self.prob)
            for response, repeats in self.scores.items()
        }
        return summaries.joined_by_response(tables)

    def of_response(self, name: str | None) -> Self:
        """The same for one of several responses."""
        names = self.response.names
        if len(names) == 1 and name in (None, names[0]):
            return self
        if name not in names:
            raise ValueError(f"response must be one of {', '.join(map(repr, names))}.")
        return replace(
            self,
            predictions=self.predictions.loc[name],
            response=replace(self.response, names=[name]),
            base=self.base and self.base.of_response(name),
            covariates_only=self.covariates_only and self.covariates_only.of_response(name),
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that this result has, by the name of its attribute."""
        found = {name: getattr(self, name, None) for name in TABLES}
        return {name: table for name, table in found.items() if table is not None}

    def _estimates(self, measure: summaries.Measure, labels: list[str]) -> pd.DataFrame | None:
        return self._by_response(lambda each: summaries.estimates(each, measure, labels, self.prob))

    def _by_response(
        self, make: Callable[[list[Scores]], pd.DataFrame | None]
    ) -> pd.DataFrame | None:
        made = {name: make(repeats) for name, repeats in self.scores.items()}
        tables = {name: table for name, table in made.items() if table is not None}
        return summaries.joined_by_response(tables) if tables else None

    def __repr__(self) -> str:
        n = np.mean([len(each.rows) for each in self.scores[self.response.names[0]]])
        lines = [f"{self.method[0].upper()}{self.method[1:]}: {n:,.0f} held-out samples."]
        lines += [*self.response.legend(self.prob), f"Intervals are {percent(self.prob)}."]
        for table in self._printed():
            if table is not None:
                lines += ["", table.to_string(float_format="{:.3f}".format, na_rep="")]
        return "\n".join([*lines, *(f"\n{note}" for note in self.notes)])

    def _printed(self) -> list[pd.DataFrame | None]:
        confusion, errors, cohorts = self.confusion, self.class_errors, self.by_cohort
        if confusion is not None and errors is not None:
            confusion["error rate"] = errors["estimate"]
        if cohorts is not None:
            shown = [self.response.discrimination, "log_loss"]
            cohorts = cohorts[cohorts.index.isin(shown, level="metric")]
        return [self.metrics, confusion, self.risk_groups, cohorts]


class CrossValidation(Performance):
    """The result of `cross_validate` and of `loo`; `Performance` describes its tables."""

    def _estimates(self, measure: summaries.Measure, labels: list[str]) -> pd.DataFrame | None:
        table = super()._estimates(measure, labels)
        return None if table is None else _intervals_last(table)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return _intervals_last(super().metrics)


def _intervals_last(table: pd.DataFrame) -> pd.DataFrame:
    """They leave out the variation between training sets, and so are only a guide."""
    ends = ["lower", "upper"]
    return table[[*table.columns.drop(ends), *ends]]
