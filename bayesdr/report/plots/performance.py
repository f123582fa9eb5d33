"""Plots of out-of-sample predictions.

Each takes the result of `cross_validate` or `validate`, or a fitted model for its quick
leave-one-out. Where samples were held out several times, they show the first.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdr._util.arrays import Array
from bayesdr._util.text import percent
from bayesdr.evaluation import Performance, loo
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
from bayesdr.responses.survival_scoring import RISK_GROUPS
from bayesdr.samples import metrics
from bayesdr.samples.ranking import roc_curve

UNIT = (-0.02, 1.02)
CALIBRATION_DRAWS = 300
#: The look of the low, middle and high risk groups: blue, green and orange.
RISK_STROKES = dict(zip(RISK_GROUPS, (0, 2, 1), strict=True))
SUITED = {"roc": "classes", "predicted": "a continuous response", "risk_groups": "survival"}


def as_result(source: Any) -> Performance:
    return source if isinstance(source, Performance) else loo(source)


def _suited(source: Any, plot: str, response: str | None = None) -> tuple[Performance, Any]:
    """The result for one response, and the scores of its first repeat."""
    result = as_result(source)
    if plot not in result.response.figures:
        raise ValueError(f"The plot {plot} is for {SUITED[plot]}, not {result.response.noun}.")
    result = result.of_response(response)
    return result, result.scores[result.response.names[0]][0]


@styled
def roc(source: Any) -> Figure:
    """The ROC curve of the positive class; with more classes, of each against the rest.

    Two classes in several cohorts get a curve for each cohort.
    """
    scores = _suited(source, "roc")[1]
    everyone = np.ones(len(scores.y), dtype=bool)
    parts = [(scores.levels[h], h, everyone) for h in scores.judged]
    if len(parts) == 1 and scores.cohorts.any():
        parts = [(name, 1, scores["cohort"] == name) for name in pd.unique(scores["cohort"])]
    figure, ax = canvas(SQUARE)
    ax.plot([0, 1], [0, 1], **REFERENCE)
    curves = []
    for k, (name, h, rows) in enumerate(parts):
        inside = scores.y[rows] == h
        if inside.any() and not inside.all():
            x, y = roc_curve(inside, scores.ranking(h)[rows], scores.weights[rows])
            title = f"{label(name, 20)} (AUC {np.trapezoid(y, x):.2f})"
            curves.append((ax.plot(x, y, **stroke(k))[0], title))
    if not curves:
        raise ValueError("A ROC curve needs held-out samples of at least two classes.")
    legend(figure, curves)
    ax.set(xlim=UNIT, ylim=UNIT, xlabel="False positive rate", ylabel="True positive rate")
    return figure


@styled
def calibration(source: Any, *, prob: float = 0.9, response: str | None = None) -> Figure:
    """What the model claimed against what happened. A calibrated model follows the diagonal.

    Classes get an isotonic curve with the `prob` band of a calibrated model. A continuous response
    gets the coverage of its intervals, and survival the events in each risk group, both ± a
    standard error.
    """
    result = as_result(source).of_response(response)
    figure, ax = canvas(SQUARE)
    draw = next(CALIBRATIONS[name] for name in result.response.figures if name in CALIBRATIONS)
    legend(figure, draw(ax, result, prob))
    return figure


def _isotonic(ax: Axes, result: Performance, prob: float) -> list[tuple[Any, str]]:
    """The consistency band of Dimitriadis, Gneiting and Jordan (2021)."""
    from scipy.optimize import isotonic_regression

    scores: Any = result.scores[result.response.names[0]][0]
    # One sample from each group and class, since the band takes them to be independent.
    kept = ~scores.rows.duplicated(["group", "observed"]).to_numpy()
    claimed, true, _ = metrics.claims(scores.y[kept], scores.probabilities[kept])
    x, place, size = np.unique(claimed, return_inverse=True, return_counts=True)

    def curve(hits: Array) -> Array:
        return isotonic_regression(hits / size, weights=size).x

    draws = np.random.default_rng(0).binomial(size, x, (CALIBRATION_DRAWS, len(x)))
    ends = np.quantile([curve(hits) for hits in draws], [(1 - prob) / 2, (1 + prob) / 2], axis=0)
    (line,) = ax.plot(x, curve(np.bincount(place, true)), color=BLUE, marker=_lone(x))
    band = ax.fill_between(x, *ends, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot([0, 1], [0, 1], **REFERENCE)
    ax.plot(claimed, true, "|", color=BLUE, markersize=6, markeredgewidth=0.8, alpha=0.6)
    event = label(scores.levels[1], 20) if len(scores.levels) == 2 else "the called class"
    ax.set(
        xlim=UNIT, ylim=UNIT, xlabel=f"Predicted probability of {event}", ylabel="Observed share"
    )
    return [(line, "observed"), (band, "if calibrated")]


def _lone(points: Array) -> str:
    """A marker for a curve of one point, which would otherwise not show."""
    return "o" if len(points) == 1 else ""


def _bins(ax: Axes, table: pd.DataFrame) -> list[tuple[Any, str]]:
    ideal = ax.axline((0, 0), slope=1, **REFERENCE)
    bars = ax.errorbar(table["predicted"], table["observed"], table["se"], fmt="o", color=BLUE)
    return [(bars.lines[0], "observed"), (ideal, "calibrated")]


def _coverage(ax: Axes, result: Performance, prob: float) -> list[tuple[Any, str]]:
    table = result.calibration
    limits = min(0.4, (table["observed"] - table["se"]).min() - 0.02), 1.02
    ax.set(xlabel="Probability of the interval", ylabel="Share of values inside it")
    ax.set(xlim=limits, ylim=limits)
    return _bins(ax, table)


def _events(ax: Axes, result: Performance, prob: float) -> list[tuple[Any, str]]:
    table = result.calibration
    limits = 0, 1.15 * max(table["predicted"].max(), (table["observed"] + table["se"]).max())
    ax.set(xlabel="Expected events per sample", ylabel="Observed events per sample")
    ax.set(xlim=limits, ylim=limits)
    for name, row in table.iterrows():
        place = row["predicted"], row["observed"]
        ax.annotate(name, place, (7, -3), textcoords="offset points", fontsize=8)
    return _bins(ax, table)


CALIBRATIONS = {"class_calibration": _isotonic, "coverage": _coverage, "event_calibration": _events}


@styled
def predicted(source: Any, *, response: str | None = None) -> Figure:
    """Predicted against observed values of a continuous response, with predictive intervals."""
    result, scores = _suited(source, "predicted", response)
    rows, name = scores.rows, label(result.response.names[0], 24)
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
    """Kaplan–Meier curves of the risk groups, with bands and the numbers at risk.

    `validate` fixes the groups' limits in training; otherwise they are thirds of held-out risk.
    """
    table = _suited(source, "risk_groups")[1].kaplan_meier(prob)
    curves = {name: table.loc[name] for name in table.index.unique("risk_group")}
    figure, (ax, below) = canvas((SQUARE[0], 4.2), nrows=2, sharex=True, height_ratios=[5, 1])
    entries = []
    for name, curve in curves.items():
        times, look = np.append(0, curve.index), stroke(RISK_STROKES[name])
        middle, *ends = (np.append(1, curve[part]) for part in ("survival", "lower", "upper"))
        ax.fill_between(times, *ends, step="post", color=look["color"], alpha=0.13, linewidth=0)
        entries.append((ax.step(times, middle, where="post", **look)[0], f"{name} risk"))
        lost = curve[curve["censored"] > 0]
        ax.plot(lost.index, lost["survival"], "|", color=look["color"], markersize=5)
    legend(figure, entries)
    ax.set(xlim=(0, None), ylim=UNIT, xlabel="Time", ylabel="Observed share without an event")
    ax.locator_params(axis="x", nbins=6)
    ax.tick_params(labelbottom=True)
    _numbers_at_risk(below, curves)
    return figure


def _numbers_at_risk(ax: Axes, curves: dict[str, pd.DataFrame]) -> None:
    ticks = [time for time in ax.get_xticks() if 0 <= time <= ax.get_xlim()[1]]
    for row, (name, curve) in enumerate(curves.items()):
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve.index, ticks)]
        colour = stroke(RISK_STROKES[name])["color"]
        for time, count in zip(ticks, counts, strict=True):
            ax.text(time, row, f"{count:,.0f}", color=colour, ha="center", va="center", size=8.5)
    ax.set_yticks(range(len(curves)), list(curves))
    ax.set_ylim(len(curves) - 0.5, -0.5)
    ax.set_title("Number at risk", fontsize=8.5, pad=2)
    ax.tick_params(length=0, labelbottom=False, pad=14)
    ax.spines[:].set_visible(False)
