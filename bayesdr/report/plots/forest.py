"""A forest plot of estimates with intervals."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdr.report.plots.style import BLUE, canvas, name_rows, rows_size


def forest(
    names: Sequence[str], value: Any, lower: Any, upper: Any, width: float = 7.2
) -> tuple[Figure, Axes]:
    """One row for each name. The intervals are given, so that they are those of the tables."""
    figure, ax = canvas(rows_size(len(names), width))
    for row, ends in enumerate(zip(lower, upper, strict=True)):
        ax.plot(ends, [row, row], color=BLUE, linewidth=1.6)
    ax.scatter(value, range(len(names)), 24, facecolor="white", edgecolor=BLUE, zorder=3)
    name_rows(ax, names)
    return figure, ax
