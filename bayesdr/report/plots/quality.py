"""The samples on their principal components."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdr._util.arrays import Array
from bayesdr.report.plots.style import GREY, WIDE, canvas, label, look, styled
from bayesdr.study.structure import design_labels, principal_components

if TYPE_CHECKING:
    from bayesdr.estimators.base import BayesDR

MOST_PANELS = 4
MOST_IN_LEGEND = 12


@styled
def quality(model: "BayesDR", *, response: str | None = None) -> Figure:
    """The training samples on their first two principal components, by response, cohort and batch.

    There is a panel for the response, the cohorts, and each batch or other covariate with levels,
    up to four in all. The components are of the prepared genes, and have not seen the response.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> bdr.plots.quality(model).savefig("quality.png")
    """
    position, described = model._fitted.position(response), model.encoding_.response
    training = model.fits_[position].trained()
    found = principal_components(training.X)
    points, shares = np.pad(found.scores, [(0, 0), (0, 2)])[:, :2], [*found.shares, 0, 0]
    labels = list(design_labels(model.training_data()).items())[: MOST_PANELS - 1]
    n_rows, n_columns = (2, 2) if len(labels) > 1 else (1, 1 + len(labels))
    size = (WIDE[0], 2.9 * n_rows) if labels else (5.2, 3.7)
    figure, grid = canvas(size, nrows=n_rows, ncols=n_columns, squeeze=False)
    panels = list(grid.flat)
    dots: dict[str, Any] = {
        "s": 26 if len(points) < 200 else 9,
        "edgecolor": "white",
        "linewidth": 0.3,
    }
    dots["rasterized"] = len(points) > 2000

    if marks := described.marks(training.target):
        _by_level(panels[0], points, *marks, dots)
        panels[0].set_title(label(described.names[position]))
    else:
        first, second = points.T
        drawn = panels[0].scatter(first, second, c=training.target.y, cmap="viridis", **dots)
        figure.colorbar(drawn, cax=panels[0].inset_axes((1.04, 0, 0.05, 1)))
        panels[0].set_title(label(described.axis_title(position)))
    for ax, (name, column) in zip(panels[1:], labels, strict=False):
        levels = _in_order(column)
        _by_level(ax, points, levels.get_indexer(column), list(levels), dots)
        ax.set_title(label(name))
    for ax in panels:
        ax.set(xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    for ax in panels[1 + len(labels) :]:
        ax.remove()
    return figure


def _in_order(column: pd.Series) -> pd.Index:
    """The levels, with batch 2 before batch 10."""
    return pd.Index(
        sorted(
            column.dropna().unique(),
            key=lambda level: re.sub(r"\d+", lambda number: number[0].zfill(12), level),
        )
    )


def _by_level(
    ax: Axes, points: Array, codes: Array, levels: list[Any], dots: dict[str, Any]
) -> None:
    """Mark the samples by their codes, of which −1 is for a missing label."""
    x, y = points.T
    entries = [
        (ax.scatter(x[codes == k], y[codes == k], **look(k), **dots), label(level, 16))
        for k, level in enumerate(levels)
    ]
    if (codes < 0).any():
        entries.insert(0, (ax.scatter(x[codes < 0], y[codes < 0], color=GREY, **dots), "missing"))
    shown, n_more = entries[:MOST_IN_LEGEND], len(entries) - MOST_IN_LEGEND
    made = ax.legend(
        [handle for handle, _ in shown],
        ["."] * len(shown),
        title=f"{len(shown)} of {len(entries)}" if n_more > 0 else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderaxespad=0,
        labelspacing=0.25,
        handletextpad=0,
    )
    # matplotlib would drop a name that starts with an underscore.
    for text, (_, name) in zip(made.get_texts(), shown, strict=True):
        text.set_text(name)
