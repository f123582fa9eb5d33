"""A plot of the gene sets that shift most clearly."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesdr._util.text import percent
from bayesdr.report.plots.forest import forest
from bayesdr.report.plots.genes import check_top
from bayesdr.report.plots.style import BLUE, REFERENCE, label, legend, styled
from bayesdr.report.responses import rows_of

if TYPE_CHECKING:
    from bayesdr.estimators.base import BayesDR


@styled
def set_forest(
    model: "BayesDR",
    sets: Any,
    top: int = 20,
    *,
    prob: float = 0.9,
    annotation: Any = None,
    response: str | None = None,
) -> Figure:
    """The clearest sets' shifts with their intervals; those of selected sets are filled in.

    `sets` is as in `set_scores`, or else the table that it gave for the same `prob`.
    """
    check_top(top)
    table = sets if isinstance(sets, pd.DataFrame) else model.set_scores(sets, annotation, prob)
    table = rows_of(table, response).head(top)
    contrasts = [label(contrast, 50) for contrast in table["contrast"]]
    names = [f"{label(name, 44)} ({size})" for name, size in table["size"].items()]
    title = f"Shift, {contrasts[0]}"
    if len(model.encoding_.response.contrasts()) > 1:
        names = [f"{name}, {contrast}" for name, contrast in zip(names, contrasts, strict=True)]
        title = "Shift"
    figure, ax = forest(names, table["effect"], table["effect_lower"], table["effect_upper"])
    rows = np.flatnonzero(table["selected"])
    ax.scatter(table["effect"].iloc[rows], rows, s=24, color=BLUE, zorder=4)
    ax.axvline(0, **REFERENCE)
    ax.set_xlabel(f"{title}\n(standard deviations of a gene; {percent(prob)} interval)")
    dots = [Line2D([], [], color=BLUE, marker="o", ms=5, mfc=face) for face in (BLUE, "white")]
    legend(figure, list(zip(dots, ["selected", "not selected"], strict=True)))
    return figure
