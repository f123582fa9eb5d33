"""What the user says about a file, and what the readers say in return."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bayesdr._util import spelling
from bayesdr._util.text import clipped

#: The options that both readers have. A command tells the sheet's apart by a prefix.
LAYOUT = ("header_row", "sheet", "sep", "decimal", "encoding")
layout_prefix = ContextVar("layout_prefix", default="")


@dataclass
class Request:
    """The options of `read_expression` and `read_samples`, and the notes for their result."""

    samples: Any = None
    header_row: int | None = None
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    genes_in: str | None = None
    gene_column: str | None = None
    sample_column: str | None = None
    value_column: str | None = None
    annotation_columns: Iterable[str] = ()
    layer: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, choices in {"genes_in": ("rows", "columns"), "decimal": (".", ",")}.items():
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"{option(name)} must be one of {some(choices)}.")
        ids = self.samples.index if isinstance(self.samples, pd.DataFrame) else self.samples
        has_ids = ids is not None and not isinstance(ids, pd.RangeIndex)
        self.samples = set(map(str, ids)) if has_ids else set()
        if isinstance(self.annotation_columns, str):
            self.annotation_columns = [self.annotation_columns]


def option(name: str, value: object = None) -> str:
    """An argument of the reader at work, as its user would type it."""
    return spelling.option(layout_prefix.get() + name if name in LAYOUT else name, value)


def some(cells: Any, most: int = 8) -> str:
    """Quote one cell or a few, cut short: in a misread file, a whole line may be one cell."""
    cells = [cells] if isinstance(cells, str) else cells
    return spelling.listed((clipped(cell, 60) for cell in cells), most)


def warn(message: str) -> None:
    """Warn from the user's line of code, not from the reader's."""
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),), stacklevel=2)


@contextmanager
def explained(before: str = "", after: str = "") -> Iterator[None]:
    """Put the file's name before, or a hint after, the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{before}{error}{after}") from error.__cause__
