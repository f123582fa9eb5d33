"""Sums and tables of estimates, averaged over the repeats of a cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.responses.scoring import Scores
from bayesdr.samples.estimates import Estimate, mean, summarised
from bayesdr.samples.metrics import net_benefit

type Measure = Callable[[Scores], dict[Any, Estimate]]

THRESHOLDS = (np.arange(1, 100) / 100).tolist()


def estimates(
    repeats: list[Scores], measure: Measure, labels: list[str], prob: float
) -> pd.DataFrame | None:
    """A row for each key that `measure` returns; `labels` names the parts of a key."""
    return _table([(measure(scores), scores.groups) for scores in repeats], labels, prob)


def _table(
    measured: list[tuple[dict[Any, Estimate], Array]], labels: list[str], prob: float
) -> pd.DataFrame | None:
    by_key = defaultdict(list)
    for found, groups in measured:
        for key, estimate in found.items():
            by_key[key].append((estimate, groups))
    if not by_key:
        return None
    rows = [summarised(repeats, prob) for repeats in by_key.values()]
    return pd.DataFrame(rows, pd.Index(list(by_key)).set_names(labels))


def differences(
    ours: list[Scores], theirs: list[Scores], names: list[str], prob: float
) -> pd.DataFrame:
    """Our metrics minus theirs, for the same rows."""
    measured = []
    for one, other in zip(ours, theirs, strict=True):
        first, second = one.measures(), other.measures()
        measured.append(({name: first[name] - second[name] for name in names}, one.groups))
    table = _table(measured, ["metric"], prob)
    assert table is not None
    return table


def all_measures(scores: Scores) -> dict[str, Estimate]:
    return scores.measures() | scores.external_measures()


def by_cohort(repeats: list[Scores], prob: float) -> pd.DataFrame:
    parts = defaultdict(list)
    for scores in repeats:
        for cohort, rows in scores.rows.groupby("cohort", sort=False):
            parts[cohort].append(replace(scores, rows=rows))
    tables = {}
    for cohort, its_repeats in parts.items():
        table = estimates(its_repeats, all_measures, ["metric"], prob)
        assert table is not None
        size = np.mean([len(scores.rows) for scores in its_repeats])
        tables[cohort] = table.assign(samples=round(size))
    return pd.concat(tables, names=["cohort"])


def decision_curve(repeats: list[Scores], prob: float) -> pd.DataFrame | None:
    def benefits(scores: Scores, everyone: bool = False) -> dict[Any, Estimate]:
        return {
            (name, cut): net_benefit(
                cut, everyone | (event.risk >= cut), event.happened, scores.weights, event.factor
            )
            for name, event in scores.events().items()
            for cut in THRESHOLDS
        }

    table = estimates(repeats, benefits, ["event", "threshold"], prob)
    if table is None:
        return None
    for_all = [{key: each.value for key, each in benefits(r, True).items()} for r in repeats]
    return table.assign(treat_all=pd.DataFrame(for_all).mean().to_numpy())


def calibration(repeats: list[Scores], prob: float) -> pd.DataFrame:
    """The bins pool the repeats, but their errors are those of one repeat."""
    pooled = replace(repeats[0], rows=pd.concat([scores.rows for scores in repeats]))
    repeat = pooled.rows["repeat"].factorize()[0]
    units, table = pooled.groups * len(repeats) + repeat, {}
    for label, (claimed, true, inside) in pooled.calibration(prob).items():
        if not inside.any():
            continue
        seen = mean(true, pooled.weights * inside)
        se = seen.se(units) * np.sqrt(len(np.unique(repeat[inside])))
        table[label] = {
            "n": inside.sum() / len(repeats),
            "predicted": mean(claimed, pooled.weights * inside).value,
            "observed": seen.value,
            "se": se if se > 1e-12 else min(1 / len(np.unique(pooled.groups[inside])), 0.5),
        }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("bin")


def summed(pointwise: pd.Series) -> tuple[float, float]:
    """The sum over groups and its standard error, both those of one typical repeat."""
    repeat, values = pointwise.index.get_level_values("repeat").to_numpy(), pointwise.to_numpy()
    parts = [values[repeat == k] for k in np.unique(repeat)]
    variance = np.mean([len(part) * part.var() for part in parts])
    return float(np.mean([part.sum() for part in parts])), float(np.sqrt(variance))


def joined_by_response(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["response"]) if len(tables) > 1 else next(iter(tables.values()))


def mean_table(tables: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
    known = [table for table in tables if table is not None]
    if len(known) < 2:
        return known[0] if known else None
    return sum(known[1:], known[0]) / len(known)
