"""Held-out predictions, and every summary that is computed from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.responses import Kind, Response
from bayesdr.samples import metrics
from bayesdr.samples.metrics import Estimate

#: Proportions, whose usual standard error is zero when they are 0 or 1.
PROPORTIONS = {"error_rate", "balanced_error", "auc", "coverage", "concordance"}


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """How well one model predicted samples that it had not seen.

    Attributes
    ----------
    predictions : a row for each held-out sample and repeat (and response, if there are several).
    method : how the samples were held out, in words.
    prob : the probability of the predictive intervals.
    base : the same for the base-rate model; None if this is that model.
    notes : warnings from the folds, each kind once.
    """

    predictions: pd.DataFrame
    response: Response
    method: str
    prob: float
    base: "CrossValidation | None"
    notes: list[str] = field(default_factory=list)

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
        return summed(self.pointwise)[0]

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return summed(self.pointwise)[1]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Each metric's `estimate` and `se`, with the `base_rate` model's value beside it."""
        table = self._by_response(lambda rows: _over_repeats(rows, self._measure, "metric"))
        return table.assign(base_rate=(self.base.metrics if self.base else table)["estimate"])

    @property
    def headline(self) -> dict[str, float]:
        """The one or two metrics that say most, averaged over responses."""
        names = list(self.response.headline)
        return self.metrics["estimate"].groupby("metric").mean()[names].to_dict()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Counts of samples, observed × predicted, averaged over repeats. For classes only."""
        counts, repeats = self.response.confusion(self.predictions), self.predictions["repeat"]
        return counts if counts is None or repeats.nunique() == 1 else counts / repeats.nunique()

    @property
    def class_errors(self) -> pd.DataFrame | None:
        """Each class's error rate: `estimate` and `se`. For classes only."""
        if not len(self.response.levels):
            return None
        return _over_repeats(self.predictions, self.response.class_errors, "class")

    @property
    def calibration(self) -> pd.DataFrame:
        """What was `predicted` beside what was `observed`, with its `se` and the count `n`.

        Classes: frequencies, by bin of probability. Continuous: the coverage of central intervals.
        Survival: events per sample, by third of risk.
        """
        return self._by_response(self._calibration)

    def _by_response(self, make: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        rows, names = self.predictions, self.response.names
        if len(names) == 1:
            return make(rows)
        parts = {name: make(part) for name, part in rows.groupby(level=0, sort=False)}
        return pd.concat(parts, names=["response"])

    def _measure(self, rows: pd.DataFrame) -> dict[str, Estimate]:
        weights, density = rows["weight"].to_numpy(), rows["log_density"].to_numpy()
        found = {
            "elpd": metrics.total(weights * density, _groups(rows)),
            "log_loss": metrics.mean(-density, weights),
        }
        # The base-rate model ranks nobody; its values differ between folds only by their make-up.
        return found | self.response.measure(rows, ranks=self.base is not None)

    def _calibration(self, rows: pd.DataFrame) -> pd.DataFrame:
        cells = self.response.calibration(rows, self.prob)
        weights, repeat, table = rows["weight"].to_numpy(), rows["repeat"].to_numpy(), {}
        units = _groups(rows) * (repeat.max() + 1) + repeat
        repeats = len(np.unique(repeat))
        for label, (claimed, true, inside) in cells.items():
            seen = metrics.mean(true, weights * inside)
            se = seen.se(units) * np.sqrt(len(np.unique(repeat[inside])))
            table[label] = {
                "n": inside.sum() / repeats,
                "predicted": metrics.mean(claimed, weights * inside).value,
                "observed": seen.value,
                "se": se if se > 1e-12 else min(1 / len(np.unique(_groups(rows)[inside])), 0.5),
            }
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("bin")

    def __repr__(self) -> str:
        rows = self.predictions
        n = len(rows) / rows["repeat"].nunique() / len(self.response.names)
        lines = [f"{self.method[0].upper()}{self.method[1:]}: {n:,.0f} held-out samples."]
        lines += self.response.legend(self.prob)
        lines += ["", self.metrics.to_string(float_format="{:.3f}".format)]
        if (confusion := self.confusion) is not None and self.class_errors is not None:
            confusion["error rate"] = self.class_errors["estimate"]
            lines += ["", confusion.to_string(float_format="{:.2f}".format)]
        return "\n".join([*lines, *(f"\n{note}" for note in self.notes)])


def summed(pointwise: pd.Series) -> tuple[float, float]:
    """The sum over groups and its standard error, both those of one typical repeat."""
    repeats = pointwise.groupby(level="repeat")
    return float(repeats.sum().mean()), float(
        np.sqrt((repeats.size() * repeats.var(ddof=0)).mean())
    )


def _groups(rows: pd.DataFrame) -> Array:
    return rows["group"].factorize()[0]


def _over_repeats(
    rows: pd.DataFrame, measure: Callable[[pd.DataFrame], dict[Any, Estimate]], label: str
) -> pd.DataFrame:
    """Estimates and variances are averaged: repeats bring no new samples."""
    records = []
    for _, part in rows.reset_index(drop=True).groupby("repeat"):
        groups = _groups(part)
        for name, estimate in measure(part).items():
            se = estimate.se(groups)
            if se < 1e-12 and label == "class":
                se = 1 / part.loc[part["observed"] == name, "group"].nunique()
            elif se < 1e-12 and name in {*PROPORTIONS, "errors"}:
                se = 1 if name == "errors" else 1 / (groups.max() + 1)
            records.append((name, estimate.value, se**2))
    table = pd.DataFrame(records, columns=[label, "estimate", "se"])
    return table.groupby(label, sort=False).mean().assign(se=lambda t: np.sqrt(t["se"]))
