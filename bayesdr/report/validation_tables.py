"""A result's tables in a form for reading, for the validation report and the ordinary one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.text import cell, fixed, shortened
from bayesdr.evaluation import Performance
from bayesdr.report import parts

REFERENCES = {"covariates_only": "covariates only", "base_rate": "base rate"}
CLASS_TITLES = {"sensitivity": "sensitivity", "specificity": "specificity", "auc": "AUC"}
TIME_TITLES = {
    "observed_risk": "observed risk",
    "expected_risk": "expected risk",
    "auc": "AUC",
    "brier": "Brier score",
}


@dataclass(frozen=True, eq=False)
class Table:
    """`text` is for reading: a column without a heading holds intervals. `numbers` is to save."""

    name: str
    title: str
    caption: str
    text: pd.DataFrame
    numbers: pd.DataFrame

    @property
    def downloads(self) -> list[tuple[str, str, str]]:
        return parts.downloads(self.numbers)


def readable_tables(result: Performance, response: str | None = None) -> list[Table]:
    """Those tables beyond the metrics that the result has, each with its title and caption."""
    result = result.of_response(response)
    made = [make(result) for make in (_added_value, _cohorts, _classes, _risk_groups, _times)]
    return [table for table in made if table is not None]


def _texts(values: Any, decimals: int = 3) -> list[str]:
    """Numbers that belong together, to the same decimals unless they are very large or small."""
    size = np.nanmax(np.abs([*values, 0]))
    if size == 0 or 5 * 10.0**-decimals <= size < 1000:
        return [fixed(value, decimals if size < 100 else 0) for value in values]
    return [cell(value) for value in values]


def stated(row: pd.Series) -> str:
    """An estimate in a sentence, as "0.80 (0.71 to 0.88)"."""
    return "{} ({} to {})".format(*_texts(row[["estimate", "lower", "upper"]], 2))


def with_interval(
    rows: pd.DataFrame, heading: str, column: str = "estimate", decimals: int = 3
) -> pd.DataFrame:
    texts = [_texts(row, decimals) for row in rows[[column, "lower", "upper"]].to_numpy()]
    cells = [(value, f"({lower}, {upper})" if lower else "") for value, lower, upper in texts]
    return pd.DataFrame(cells, rows.index, [heading, ""])


def number(value: float) -> str:
    return _texts([value])[0] if abs(value) >= 0.005 else fixed(value, 3)


def metrics_table(result: Performance) -> Table:
    rows = result.metrics.loc[list(result.titles)]
    others = rows[[name for name in REFERENCES if name in rows]].rename(columns=REFERENCES)
    text = pd.concat([with_interval(rows, "model"), others.map(number)], axis=1)
    text = text.rename(result.titles).rename_axis("measure")
    return Table("metrics", "Performance.", "", text, result.metrics)


def blocks_table(table: pd.DataFrame) -> Table:
    """One response's part of `block_contributions`."""
    first = table.index.get_level_values("metric")[0]
    ranks, losses = (table.xs(name, level="metric") for name in (first, "log_loss"))
    title = {"auc": "AUC", "r2": "R²"}.get(first, first)
    columns = [
        ranks["genes"],
        ranks["alone"].map(number).rename(f"{title} alone"),
        with_interval(ranks, f"{title} added"),
        with_interval(losses, "log loss added"),
    ]
    caption = (
        "What a block adds is the model's held-out value minus that of the model without it; a "
        "lower log loss is better. Blocks that say the same thing each add little."
    )
    text = pd.concat(columns, axis=1).rename(lambda name: shortened(name, 30))
    return Table("blocks", "What each block adds.", caption, text, table)


def _across(table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """Some metrics of a long table, side by side."""
    columns = [
        with_interval(table.xs(name, level="metric"), title, decimals=2)
        for name, title in titles.items()
    ]
    return pd.concat(columns, axis=1)


def _added_value(result: Performance) -> Table | None:
    if (table := result.added_value) is None:
        return None
    sides = result.metrics.loc[table.index, ["estimate", "covariates_only"]]
    sides = sides.map(number).set_axis(["model", "covariates only"], axis=1)
    text = pd.concat([sides, with_interval(table, "difference")], axis=1)
    return Table(
        "added_value",
        "Against the covariates alone.",
        "Both models are scored on the same samples. A lower log loss is better.",
        text.rename(result.titles).rename_axis("measure"),
        table,
    )


def _cohorts(result: Performance) -> Table | None:
    if (table := result.by_cohort) is None:
        return None
    first = result.response.discrimination
    titles = {first: result.titles[first], "calibration_slope": "calibration slope"}
    losses = table.xs("log_loss", level="metric")
    columns = [
        losses["samples"],
        _across(table, titles | {"log_loss": "log loss"}),
        losses["base_rate"].map(number).rename("base rate's"),
    ]
    text = pd.concat(columns, axis=1).rename(lambda name: shortened(name, 30))
    caption = "Samples are ranked only against others of their own cohort."
    return Table("cohorts", "Each cohort.", caption, text, table)


def _classes(result: Performance) -> Table | None:
    table = result.by_class
    if table is None or len(result.response.levels) == 2:
        return None
    text = _across(table, CLASS_TITLES).rename(lambda name: shortened(name, 30))
    return Table("classes", "Each class.", "The class is set against all the others.", text, table)


def _risk_groups(result: Performance) -> Table | None:
    if (table := result.risk_groups) is None:
        return None
    medians = table["median_time"].map(lambda time: cell(time) or "not reached")
    columns = [
        table[["samples", "events"]],
        table["expected_events"].map(lambda count: fixed(count, 1)).rename("expected"),
        medians.rename("median time"),
        with_interval(table, "hazard ratio", "hazard_ratio", 2),
    ]
    caption = f"{risk_group_rule(result)} Hazard ratios are against the low group."
    text = pd.concat(columns, axis=1).rename_axis("risk")
    return Table("risk_groups", "Risk groups.", caption, text, table)


def risk_group_rule(result: Performance) -> str:
    if "cuts" in result.options:
        return "The groups' limits were fixed in training, at the thirds of its risk scores."
    return "The groups are thirds of these samples' held-out risk scores."


def _times(result: Performance) -> Table | None:
    if (table := result.by_time) is None:
        return None
    caption = (
        "The risk of an event by each time, as Kaplan–Meier gives it and as the model expects it. "
        "The AUC and the Brier score allow for censoring by weights."
    )
    return Table(
        "times", "At fixed times.", caption, _across(table, TIME_TITLES).rename(cell), table
    )
