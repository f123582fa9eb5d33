"""Plots of out-of-sample predictions.

Each takes the result of `cross_validate`, or a fitted model for its quick leave-one-out.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from bayesdr._util.text import percent
from bayesdr.evaluation import CrossValidation, loo
from bayesdr.report.plots.forest import collection
from bayesdr.report.plots.style import (
    BLUE,
    REFERENCE,
    SQUARE,
    canvas,
    label,
    legend,
    stroke,
    styled,
)
from bayesdr.report.responses import rows_of
from bayesdr.responses import Kind
from bayesdr.responses.survival import RISK_GROUPS
from bayesdr.samples import metrics

UNIT = (-0.02, 1.02)
CALIBRATION_DRAWS = 300


def _result(source: Any, plot: str, kind: Kind | None = None) -> CrossValidation:
    result = source if isinstance(source, CrossValidation) else loo(source)
    if kind is not None and result.kind != kind:
        raise ValueError(
            f"The plot {plot} is for a response of kind {kind!r}, not {result.kind!r}."
        )
    return result


def _first_repeat(result: CrossValidation, response: str | None = None) -> pd.DataFrame:
    """Each sample once: repeats would crowd the plot, and narrow its bands."""
    rows = rows_of(result.predictions, response)
    return rows[rows["repeat"] == rows["repeat"].min()]


@styled
def roc(source: Any) -> Figure:
    """The ROC curve of the positive class; with more classes, of each against the rest."""
    result = _result(source, "roc", "classes")
    rows, levels = _first_repeat(result), result.response.levels
    figure, ax = canvas(SQUARE)
    ax.plot([0, 1], [0, 1], **REFERENCE)
    curves = []
    for k, level in enumerate(levels[1:] if len(levels) == 2 else levels):
        inside = rows["observed"] == level
        if inside.nunique() == 2:
            x, y, _ = roc_curve(inside, rows[f"p[{level}]"], sample_weight=rows["weight"])
            name = f"{label(level, 20)} (AUC {np.trapezoid(y, x):.2f})"
            curves.append((ax.plot(x, y, **stroke(k))[0], name))
    if not curves:
        raise ValueError("A ROC curve needs held-out samples of at least two classes.")
    legend(figure, curves)
    ax.set(xlim=UNIT, ylim=UNIT, xlabel="False positive rate", ylabel="True positive rate")
    return figure


@styled
def calibration(source: Any, *, prob: float = 0.9, response: str | None = None) -> Figure:
    """What the model claimed against what happened. A calibrated model follows the diagonal.

    Classes get ArviZ's isotonic curve with the `prob` band of a calibrated model. A continuous
    response gets the coverage of its intervals, and survival the events in each third of risk, both
    ± a standard error.
    """
    result = _result(source, "calibration")
    figure, ax = canvas(SQUARE)
    if result.kind == "classes":
        _isotonic(result, prob, figure, ax)
        return figure
    table = rows_of(result.calibration, response)
    ideal = ax.axline((0, 0), slope=1, **REFERENCE)
    bars = ax.errorbar(table["predicted"], table["observed"], table["se"], fmt="o", color=BLUE)
    legend(figure, [(bars.lines[0], "observed"), (ideal, "calibrated")])
    if result.kind == "continuous":
        low = min(0.4, (table["observed"] - table["se"]).min() - 0.02)
        limits, titles = (low, 1.02), ("Probability of the interval", "Share of values inside it")
    else:
        limits = 0, 1.1 * max(table["predicted"].max(), (table["observed"] + table["se"]).max())
        titles = "Expected events per sample", "Observed events per sample"
        for name, row in table.iterrows():
            place = row["predicted"], row["observed"]
            ax.annotate(name, place, (7, -3), textcoords="offset points", fontsize=8)
    ax.set(xlim=limits, ylim=limits, xlabel=titles[0], ylabel=titles[1])
    return figure


def _isotonic(result: CrossValidation, prob: float, figure: Figure, ax: Any) -> None:
    from arviz_plots import plot_ppc_pava

    # One sample from each group and class, since the band takes them to be independent.
    rows, levels = (
        _first_repeat(result).drop_duplicates(["group", "observed"]),
        result.response.levels,
    )
    codes = pd.Index(levels).get_indexer(rows["observed"])
    claimed, true, _ = metrics.claims(codes, rows[[f"p[{level}]" for level in levels]].to_numpy())
    grid = np.tile((np.arange(CALIBRATION_DRAWS) + 0.5) / CALIBRATION_DRAWS, (len(rows), 1))
    draws = claimed > np.random.default_rng(0).permuted(grid, axis=1).T
    tree = xr.DataTree.from_dict(
        {
            "observed_data": xr.Dataset({"y": ("row", true.astype(int))}),
            "posterior_predictive": xr.Dataset(
                {"y": (("chain", "draw", "row"), draws[None].astype(int))}
            ),
        }
    )
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        plot_ppc_pava(
            tree,
            ci_prob=prob,
            plot_collection=collection(xr.Dataset({"y": 0}), figure, ax),
            visuals={
                **dict.fromkeys(["reference_line", "title", "xlabel", "ylabel"], False),
                "lines": {"color": BLUE},
                "credible_interval": {"color": BLUE, "alpha": 0.15, "linewidth": 0},
            },
        )
    legend(figure, [(ax.lines[0], "observed"), (ax.collections[0], "if calibrated")])
    ax.plot([0, 1], [0, 1], **REFERENCE)
    ax.plot(claimed, true, "|", color=BLUE, markersize=6, markeredgewidth=0.8, alpha=0.6)
    event = label(levels[1], 20) if len(levels) == 2 else "the called class"
    ax.set(
        xlim=UNIT, ylim=UNIT, xlabel=f"Predicted probability of {event}", ylabel="Observed share"
    )


@styled
def predicted(source: Any, *, response: str | None = None) -> Figure:
    """Predicted against observed values of a continuous response, with predictive intervals."""
    result = _result(source, "predicted", "continuous")
    rows, name = _first_repeat(result, response), label(response or result.response.names[0], 24)
    figure, ax = canvas(SQUARE)
    x, few = rows["observed"], len(rows) < 150
    bars = ax.vlines(x, rows["lower"], rows["upper"], color=BLUE, alpha=0.18, linewidth=0.9)
    dots = ax.scatter(x, rows["prediction"], 18 if few else 6, BLUE, linewidth=0, zorder=3)
    ax.axline((x.mean(), x.mean()), slope=1, **REFERENCE)
    legend(figure, [(dots, "prediction"), (bars, f"{percent(result.prob)} interval")])
    ax.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}")
    return figure


@styled
def risk_groups(source: Any, *, prob: float = 0.9) -> Figure:
    """Kaplan–Meier curves, with bands, of the samples in each third of out-of-sample risk."""
    from scipy.stats import CensoredData, ecdf

    rows = _first_repeat(_result(source, "risk_groups", "survival")).drop_duplicates("group")
    third = (rows["prediction"].rank().to_numpy() - 1) * len(RISK_GROUPS) // len(rows)
    figure, ax = canvas(SQUARE)
    curves = []
    for k, part in rows.groupby(third.astype(int)):
        curve = ecdf(CensoredData.right_censored(part["time"], ~part["event"])).sf
        # Where the curve is 0 or 1, the band is undefined.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            band = curve.confidence_interval(prob, method="log-log")
        times, look = np.append(0, curve.quantiles), stroke((0, 2, 1)[k])
        middle, *ends = (np.append(1, each.probabilities) for each in (curve, band.low, band.high))
        ax.fill_between(times, *ends, step="post", color=look["color"], alpha=0.13, linewidth=0)
        (line,) = ax.step(times, middle, where="post", **look)
        lost = part["time"][~part["event"]].to_numpy()
        ax.plot(lost, curve.evaluate(lost), "|", color=look["color"], markersize=5)
        curves.append((line, f"{RISK_GROUPS[k]} ({len(part)})"))
    legend(figure, curves)
    ax.set(xlim=(0, None), ylim=UNIT, xlabel="Time", ylabel="Observed share without an event")
    return figure
