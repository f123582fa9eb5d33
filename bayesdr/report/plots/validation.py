"""Plots that say whether a model is of use elsewhere: its net benefit, and each cohort's score."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdr._util.spelling import listed
from bayesdr._util.text import percent
from bayesdr.report.plots.forest import forest
from bayesdr.report.plots.performance import as_result
from bayesdr.report.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    REFERENCE,
    WIDE,
    canvas,
    label,
    legend,
    styled,
)

MOST_PANELS = 6
PANELS_ACROSS = 3


@styled
def decision_curve(source: Any, *, event: str | None = None) -> Figure:
    """The net benefit of acting on a prediction, against the risk at which one would act.

    Parameters
    ----------
    source : the result of `validate` or `cross_validate`, or a fitted model.
    event : one of those in the result's `decision_curve`. By default up to six get a panel each.

    Returns
    -------
    Figure
        The model is of use at thresholds where its curve lies above both reference lines.

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating prediction
    models. Medical Decision Making 26, 565–574.
    """
    result = as_result(source)
    if (table := result.decision_curve) is None:
        raise ValueError("A decision curve needs an event to act on: a class, or one in time.")
    known = table.index.unique("event").tolist()
    if event is not None and str(event) not in known:
        raise ValueError(f"event must be one of {listed(known, 20)}.")
    events = known[:MOST_PANELS] if event is None else [str(event)]
    across = 2 if len(events) == 4 else min(len(events), PANELS_ACROSS)
    down = int(np.ceil(len(events) / across))
    size = (5.4, 3.2) if len(events) == 1 else (WIDE[0], 0.5 + 2.4 * down)
    figure, axes = canvas(size, nrows=down, ncols=across, squeeze=False)
    for ax, name in zip(axes.flat, events, strict=False):
        entries = _net_benefit(ax, table.loc[name])
        ax.set_xlabel(f"Threshold for {label(name, 24)}")
    for ax in axes.flat[len(events) :]:
        ax.set_visible(False)
    for ax in axes[:, 0]:
        ax.set_ylabel("Net benefit")
    legend(figure, entries)
    return figure


def _net_benefit(ax: Axes, curve: pd.DataFrame) -> list[tuple[Any, str]]:
    x = curve.index.to_numpy()
    ax.fill_between(x, curve["lower"], curve["upper"], color=BLUE, alpha=0.15, linewidth=0)
    entries = [(ax.plot(x, curve["estimate"], color=BLUE, zorder=3)[0], "model")]
    if "covariates_only" in curve:
        entries.append((ax.plot(x, curve["covariates_only"], "-.", color=ORANGE)[0], "covariates"))
    entries.append((ax.plot(x, curve["treat_all"], color=GREY, linewidth=1)[0], "act on all"))
    entries.append((ax.axhline(0, **REFERENCE), "on none"))
    top = max(curve["upper"].max(), curve["treat_all"].max(), 0.05)
    # Beyond the highest risk nobody is acted on, and every curve is zero.
    reached = x[(curve["estimate"] != 0) | (curve["treat_all"] > 0)].max(initial=0)
    ax.set(xlim=(0, min(reached + 0.1, 1)), ylim=(-0.25 * top, 1.05 * top))
    return entries


@styled
def cohorts(result: Any, *, metric: str | None = None, response: str | None = None) -> Figure:
    """A forest plot of one metric in each cohort, from `cross_validate` with `cohorts`.

    Parameters
    ----------
    metric : one of those in `result.by_cohort`; by default the AUC, R² or concordance.

    Returns
    -------
    Figure
        The last row pools the cohorts. Ticks mark the base-rate model.
    """
    result = as_result(result).of_response(response)
    if (table := result.by_cohort) is None:
        raise ValueError("This plot needs the result of cross_validate with cohorts=.")
    metric, known = metric or result.response.discrimination, table.index.unique("metric")
    if metric not in known:
        raise ValueError(f"metric must be one of {listed(known, 20)}.")
    rows = table.xs(metric, level="metric")
    names = [f"{label(name, 30)} ({size:,})" for name, size in rows["samples"].items()]
    if metric in result.metrics.index:
        names.append(f"All cohorts ({rows['samples'].sum():,})")
        rows = pd.concat([rows, result.metrics.loc[[metric]]])
    figure, ax = forest(names, rows["estimate"], rows["lower"], rows["upper"])
    figure.set_figheight(1.0 + 0.28 * len(names))
    (ticks,) = ax.plot(
        rows["base_rate"], range(len(rows)), "|", color=ORANGE, markersize=9, mew=1.6
    )
    for place in np.flatnonzero(rows["estimate"].isna()).tolist():
        where = ax.get_yaxis_transform()
        ax.text(
            0.5, place, "not defined here", color=INK, ha="center", va="center", transform=where
        )
    if rows["base_rate"].notna().any():
        legend(figure, [(ticks, "base rate")])
    title = result.response.scores_type.titles.get(metric, metric).format(prob=percent(result.prob))
    ax.set_xlabel(f"{title}, with its {percent(result.prob)} interval")
    return figure
