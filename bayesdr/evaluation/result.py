"""Held-out predictions, and every summary that is computed from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.responses.base import Response
from bayesdr.samples import metrics
from bayesdr.samples.metrics import Estimate
from bayesdr.samples.target import Kind

#: Proportions, whose usual standard error is zero when they are 0 or 1.
PROPORTIONS = {"error_rate", "balanced_error", "auc", "coverage", "concordance"}
NOMINAL = (0.5, 0.8, 0.9, 0.95)
RISK_GROUPS = ("low", "middle", "high")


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
        names = {
            "classes": ["error_rate", "auc"],
            "continuous": ["r2", "coverage"],
            "survival": ["concordance"],
        }
        return self.metrics["estimate"].groupby("metric").mean()[names[self.kind]].to_dict()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Counts of samples, observed × predicted, averaged over repeats. For classes only."""
        if self.kind != "classes":
            return None
        levels, repeats = self.response.levels, self.predictions["repeat"].nunique()
        counts = np.zeros((len(levels), len(levels)), dtype=int)
        np.add.at(counts, self._codes(self.predictions), 1)
        return pd.DataFrame(
            counts if repeats == 1 else counts / repeats,
            pd.Index(levels, name="observed"),
            pd.Index(levels, name="prediction"),
        )

    @property
    def class_errors(self) -> pd.DataFrame | None:
        """Each class's error rate: `estimate` and `se`. For classes only."""
        if self.kind != "classes":
            return None
        return _over_repeats(self.predictions, self._class_errors, "class")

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

    def _codes(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        levels = pd.Index(self.response.levels)
        return levels.get_indexer(rows["observed"]), levels.get_indexer(rows["prediction"])

    def _probabilities(self, rows: pd.DataFrame) -> Array:
        return rows[[f"p[{level}]" for level in self.response.levels]].to_numpy()

    def _class_errors(self, rows: pd.DataFrame) -> dict[Any, Estimate]:
        (y, calls), weights = self._codes(rows), rows["weight"].to_numpy()
        return {
            level: metrics.mean(calls != y, weights * (y == h))
            for h, level in enumerate(self.response.levels)
        }

    def _measure(self, rows: pd.DataFrame) -> dict[str, Estimate]:
        column = {name: values.to_numpy() for name, values in rows.items()}
        weights, groups, guess = column["weight"], _groups(rows), column["prediction"]
        found = {
            "elpd": metrics.total(weights * column["log_density"], groups),
            "log_loss": metrics.mean(-column["log_density"], weights),
        }
        # The base-rate model ranks nobody; its values differ between folds only by their make-up.
        ranks = self.base is not None
        if self.kind == "survival":
            pairs = metrics.ordered_pairs(column["time"], column["event"], guess * ranks, weights)
            return found | {"concordance": pairs}
        if self.kind == "continuous":
            y = column["observed"]
            return found | {
                "r2": metrics.r2(y, guess, weights),
                "rmse": metrics.rmse(y, guess, weights),
                "coverage": metrics.mean((column["lower"] <= y) & (y <= column["upper"]), weights),
            }
        (y, calls), probabilities = self._codes(rows), self._probabilities(rows)
        return found | {
            "errors": metrics.total(calls != y, groups),
            "error_rate": metrics.mean(calls != y, weights),
            "balanced_error": metrics.average(list(self._class_errors(rows).values())),
            "brier": metrics.brier(y, probabilities, weights),
            "auc": metrics.auc(y, probabilities * ranks, weights),
            "calibration_error": metrics.calibration_error(y, probabilities, weights),
        }

    def _calibration(self, rows: pd.DataFrame) -> pd.DataFrame:
        n = len(rows)
        cells: dict[Any, tuple[Array, Array, Array]] = {}
        if self.kind == "classes":
            claimed, true, bins = metrics.claims(self._codes(rows)[0], self._probabilities(rows))
            for k in np.unique(bins):
                label = f"{k / metrics.N_BINS:.1f}–{(k + 1) / metrics.N_BINS:.1f}"
                cells[label] = claimed, true, bins == k
        elif self.kind == "continuous":
            reach = np.abs(2 * rows["quantile"].to_numpy() - 1)
            for level in sorted({*NOMINAL, self.prob}):
                cells[f"{level:.0%}"] = np.full(n, level), reach <= level, np.ones(n, dtype=bool)
        else:
            third = ((rows["prediction"].rank().to_numpy() - 1) * len(RISK_GROUPS) // n).astype(int)
            expected, event = rows["expected_events"].to_numpy(), rows["event"].to_numpy()
            cells = {RISK_GROUPS[k]: (expected, event, third == k) for k in np.unique(third)}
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
        rows, levels = self.predictions, self.response.levels
        n = len(rows) / rows["repeat"].nunique() / len(self.response.names)
        lines = [f"{self.method[0].upper()}{self.method[1:]}: {n:,.0f} held-out samples."]
        if len(levels) == 2:
            lines.append(f"The positive class is {levels[1]}.")
        if self.kind == "continuous":
            lines.append(f"Coverage is that of the {self.prob:.0%} predictive intervals.")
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
