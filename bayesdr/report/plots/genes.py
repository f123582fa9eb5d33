"""Plots of the top genes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesdr._util.text import clipped, percent
from bayesdr.genes.table import Order
from bayesdr.report.plots.forest import forest
from bayesdr.report.plots.style import (
    INK,
    REFERENCE,
    canvas,
    label,
    legend,
    look,
    plain_log_axis,
    rows_size,
    styled,
)
from bayesdr.report.responses import fit_of, gene_descriptions, rows_of

if TYPE_CHECKING:
    from bayesdr.estimators.base import BayesDR

MOST_ROWS = 200


def check_top(top: int) -> None:
    if not 1 <= top <= MOST_ROWS:
        raise ValueError(f"top must be between 1 and {MOST_ROWS}, not {top}.")


def _top(
    model: "BayesDR", top: int, prob: float, annotation: Any, response: str | None, order: Order
) -> tuple[pd.DataFrame, list[str]]:
    """The top of the gene table, and a label for each row."""
    check_top(top)
    table = rows_of(model.gene_scores(prob, order=order), response)
    if order == "effect" and table["selected"].any():
        table = table[table["selected"]]
    described = gene_descriptions(model, annotation)
    table = table.head(top)
    names = [label(gene, 28) for gene in table.index]
    for row, text in enumerate([] if described is None else described[table.index]):
        if text:
            names[row] = f"{label(clipped(text, 30))} · {names[row]}"
    return table, names


@styled
def gene_forest(
    model: "BayesDR",
    top: int = 20,
    *,
    value: str = "effect",
    prob: float = 0.9,
    annotation: Any = None,
    response: str | None = None,
    order: Order = "relevance",
) -> Figure:
    """The top genes' "effect", "coefficient" or "relevance", with intervals.

    `order` is "relevance" for the genes that the model uses most, or "effect" for the selected
    genes that differ most clearly (if none is selected, those nearest to it).
    """
    if value not in ("effect", "coefficient", "relevance"):
        raise ValueError(f"value must be 'effect', 'coefficient' or 'relevance', not {value!r}.")
    table, names = _top(model, top, prob, annotation, response, order)
    contrasts = [label(contrast, 50) for contrast in table["contrast"]]
    title = value.capitalize()
    if value != "relevance" and len(model.encoding_.response.contrasts()) > 1:
        names = [f"{name} ({contrast})" for name, contrast in zip(names, contrasts, strict=True)]
    elif value == "effect":
        title += f", {contrasts[0]}"
    figure, ax = forest(names, table[value], table[f"{value}_lower"], table[f"{value}_upper"])
    ax.axvline(0, **REFERENCE)
    ax.set_xlabel(f"{title} ({percent(prob)} interval)")
    return figure


@styled
def gene_ranks(
    model: "BayesDR",
    top: int = 20,
    *,
    prob: float = 0.9,
    annotation: Any = None,
    response: str | None = None,
) -> Figure:
    """Each top gene's rank, and where it might fall if the study were repeated."""
    table, names = _top(model, top, prob, annotation, response, "relevance")
    figure, ax = forest(names, table["rank"], table["rank_lower"], table["rank_upper"])
    plain_log_axis(ax)
    n_genes = len(model.encoding_.preparation.genes)
    ax.set_xlim(0.85, 1.1 * n_genes)
    ax.set_xlabel(f"Rank among {n_genes:,} genes ({percent(prob)} interval)")
    return figure


@styled
def heatmap(
    model: "BayesDR",
    top: int = 20,
    *,
    annotation: Any = None,
    response: str | None = None,
    order: Order = "relevance",
) -> Figure:
    """The top genes' standardised expression, with the samples in order of their response.

    The genes were chosen with these responses, so a pattern appears even in noise. `order` is
    as in `gene_forest`.
    """
    table, names = _top(model, top, 0.9, annotation, response, order)
    data, encoding = fit_of(model, response).trained(), model.encoding_
    columns, y = encoding.preparation.genes.get_indexer(table.index), data.target.y
    sd = encoding.preparation.sd[columns]
    scores = (data.X[:, columns] - encoding.preparation.mean[columns]) / np.where(sd > 0, sd, 1)
    samples = np.argsort(y, kind="stable")
    # Genes with one pattern go together: by the class that each is highest in, or by its sign.
    pattern = pd.Index(encoding.response.contrasts()).get_indexer(table["contrast"])
    rows = np.lexsort([pattern, table["effect"] < 0])

    width, height = rows_size(len(names))
    ratios = [0.14, height - 0.8]
    figure, (strip, ax) = canvas((width, height + 0.3), nrows=2, height_ratios=ratios, sharex=True)
    cells: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
    image = ax.imshow(scores[samples][:, rows].T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, **cells)
    bar = figure.colorbar(image, ax=ax, shrink=0.6, pad=0.02, extend="both")
    bar.set_label("Standard deviations from the gene's mean" if len(names) > 14 else "z-score")
    bar.outline.set_visible(False)
    ax.set_yticks(range(len(names)), [names[row] for row in rows])
    ax.set_xticks([])
    if n_classes := data.target.n_classes:
        colours = [look(k)["color"] for k in range(n_classes)]
        strip.imshow([y[samples]], cmap=ListedColormap(colours), vmax=n_classes - 1, **cells)
        for edge in np.bincount(y).cumsum()[:-1]:
            ax.axvline(edge - 0.5, color=INK, linewidth=0.8)
        levels = map(label, encoding.response.levels)
        legend(figure, [(Patch(color=c), name) for c, name in zip(colours, levels, strict=True)])
        ax.set_xlabel("Samples, by class")
    else:
        strip.imshow([y[samples]], cmap="viridis", **cells)
        name = encoding.response.axis_title(model._fitted.position(response))
        ax.set_xlabel(f"Samples, by {label(name)} from {y.min():.3g} to {y.max():.3g}")
    strip.set_axis_off()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure
