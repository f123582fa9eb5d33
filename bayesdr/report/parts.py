"""Figures and tables in the form in which a page holds them."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from bayesdr._util.text import shortened
from bayesdr.report.plots.style import WIDE
from bayesdr.report.tables import AS_TEXT

# Text stays text, which the reader can search, and the same figure gives the same bytes.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bayesdr", "svg.image_inline": True}
SVG |= {"figure.autolayout": False, "figure.constrained_layout.use": False}
DOWNLOADS = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}
MOST_CONFUSED = 16
CONFUSION_LETTERS = 70


@dataclass(frozen=True)
class Picture:
    """A figure in the page. `width` is its share of a full line, in per cent."""

    address: str
    width: int
    title: str
    caption: str


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture(
    title: str, caption: str, draw: Callable[..., Figure], *args: Any, **options: Any
) -> Picture:
    image = io.BytesIO()
    with mpl.rc_context(SVG), warnings.catch_warnings():
        # The browser draws the letters, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw(*args, **options)
        # Left to `savefig`, the layout would cost one more drawing of the whole figure.
        FigureCanvasSVG(figure)
        if layout := figure.get_layout_engine():
            layout.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    width = round(100 * figure.get_figwidth() / WIDE[0])
    return Picture(data_address(image.getvalue(), "image/svg+xml"), width, title, caption)


def downloads(table: pd.DataFrame) -> list[tuple[str, str, str]]:
    """For each format: its name, its ending, and the table as an address."""
    return [
        (name, ending, data_address(AS_TEXT[ending](table).encode(), "text/plain"))
        for ending, name in DOWNLOADS.items()
    ]


def confusion_text(table: pd.DataFrame | None) -> pd.DataFrame | None:
    """The counts of calls. Classes are numbered where their names would not fit across a page."""
    if table is None or len(table) > MOST_CONFUSED:
        return None
    called = [f"called {level}" for level in table.columns]
    if len("".join(called)) <= CONFUSION_LETTERS:
        return table.set_axis(called, axis=1)
    numbered = [f"{k}. {shortened(level, 30)}" for k, level in enumerate(table.index, 1)]
    table = table.set_axis(["called 1", *range(2, len(table) + 1)], axis=1)
    return table.set_axis(pd.Index(numbered, name="observed"))
