"""Plots that help to choose among models and panels of genes."""

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from bayesdr._util.text import counted
from bayesdr.report.plots.style import (
    BLUE,
    ORANGE,
    REFERENCE,
    WIDE,
    canvas,
    label,
    legend,
    plain_log_axis,
    rows_size,
    styled,
)

if TYPE_CHECKING:
    from bayesdr.evaluation.signature import Signature


@styled
def comparison(table: pd.DataFrame) -> Figure:
    """ArviZ's plot of `compare`'s table: each model's distance from the best."""
    import matplotlib.pyplot as plt
    from arviz_plots import plot_compare

    drawn = plot_compare(
        pd.DataFrame(table).rename(index=label),
        backend="matplotlib",
        visuals={
            "point_estimate": {"color": BLUE, "zorder": 3},
            "error_bar": {"color": BLUE},
            "ref_line": {"color": REFERENCE["color"], "width": 0.8},
            "title": False,
        },
        figure_kwargs={
            "figsize": rows_size(1.4 * len(table)),
            "figsize_units": "inches",
            "layout": "constrained",
        },
    )
    figure = drawn.viz["figure"].item()
    plt.close(figure)
    figure.axes[0].set(
        xlabel="Held-out log density (elpd) minus the best model's, ± a standard error",
        ylabel="",
        ylim=(0.4, len(table) + 0.6),
    )
    return figure


@styled
def signature(result: "Signature") -> Figure:
    """How much is lost by predicting from a panel of top genes, against the panel's size."""
    curve = result.curve
    panels, (figure, ax) = curve[curve["size"] > 0], canvas((WIDE[0], 2.9))
    ax.axhline(0, **REFERENCE)
    bars = ax.errorbar(
        panels["size"], panels["elpd_diff"], panels["dse"], fmt="o-", color=BLUE, ms=4, lw=1.1
    )
    band = ax.axhspan(-result.margin, 0, color=BLUE, alpha=0.12, lw=0)
    entries = [(bars.lines[0], "panel, ± paired error"), (band, "close enough")]
    for nothing in curve["elpd_diff"][curve["size"] == 0]:
        entries.append((ax.axhline(nothing, color="black", linestyle=":", lw=1), "no genes"))
    if result.size:
        chosen = panels[panels["size"] == result.size]
        ring = ax.scatter(chosen["size"], chosen["elpd_diff"], 150, "none", edgecolor=ORANGE, lw=2)
        entries.append((ring, f"chosen: {counted(result.size, 'gene')}"))
    legend(figure, entries)
    plain_log_axis(ax)
    ax.set(xlabel="Genes in the panel", ylabel="elpd minus the whole model's")
    return figure
