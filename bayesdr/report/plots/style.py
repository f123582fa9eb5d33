"""The look that all plots share, and the figures that they are drawn on."""

import io
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdr._util.text import shortened

#: Okabe and Ito's colours, which people with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
#: One more shape than colours, so that 56 classes each get their own pair.
MARKERS = "os^Dv<>P"
DASHES = ("-", "--", "-.", ":")
BLUE, ORANGE = COLOURS[:2]
INK, GREY, PALE = "#1F2933", "#7B8794", "#E4E7EB"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
WIDE, SQUARE = (7.2, 3.4), (3.9, 3.7)

STYLE: Any = {
    "font.size": 9,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.labelsize": 9,
    "axes.linewidth": 0.7,
    "axes.facecolor": "white",
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.facecolor": "white",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.6,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8.5 for axis in "xy"},
}


class Plot(Figure):
    """A figure that pyplot does not keep alive, and that a notebook shows all the same."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=200)
        return image.getvalue(), {"width": round(100 * self.get_figwidth())}


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the package's style, and leave the user's settings as they were."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            return draw(*args, **kwargs)

    return in_style


def canvas(size: tuple[float, float], **grid: Any) -> tuple[Figure, Any]:
    figure = Plot(figsize=size, layout="constrained")
    return figure, figure.subplots(**grid)


def label(name: Any, width: int = 40) -> str:
    """A user's name for a plot, where a pair of dollars would otherwise start a formula."""
    return shortened(name, width).replace("$", r"\$")


def look(k: int) -> dict[str, Any]:
    """The colour and shape of the k-th class."""
    return {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)]}


def stroke(k: int) -> dict[str, Any]:
    """The colour and dashes of the k-th curve."""
    return {"color": COLOURS[k % len(COLOURS)], "linestyle": DASHES[k % len(DASHES)]}


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend above the plot, which grows to make room. Names may start with an underscore."""
    longest = max(len(name) for _, name in entries)
    columns = max(int(figure.get_figwidth() / (0.5 + 0.068 * longest)), 1)
    figure.set_figheight(figure.get_figheight() + 0.19 * ((len(entries) - 1) // columns))
    handles, names = zip(*entries, strict=True)
    made = figure.legend(
        handles, ["."] * len(names), loc="outside upper center", ncols=columns, columnspacing=1.2
    )
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set_text(name)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, … from the top down."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y", color=PALE, linewidth=0.5)
    ax.set_axisbelow(True)


def rows_size(count: float, width: float = WIDE[0]) -> tuple[float, float]:
    return width, 0.8 + 0.2 * max(count, 3)


def plain_log_axis(ax: Axes) -> None:
    """A logarithmic x axis with ticks at 1, 10, 100, …"""
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()
