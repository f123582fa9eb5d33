"""A file's rows of cells, before anything is known about their meaning."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesdr._util.arrays import Array

MOST_CELLS = 300_000_000
ESCAPE = "\x1f"  # stands for a mark inside a cell

type Places = Sequence[int] | Array


class Grid:
    """The rows that are not blank, each kept as one text and cut into cells only when asked.

    `records` are numbered lines whose cells are joined by `mark`. `sep` is the file's own
    separator, or None for a workbook, and `hint` is what else to try if the rows make no sense.
    """

    def __init__(
        self, records: Iterable[tuple[int, str]], mark: str, sep: str | None, hint: str = ""
    ) -> None:
        self.mark, self.sep, self.hint, self._blank = mark, sep, hint, mark + " \t\n\xa0"
        full = {line: text for line, text in records if text.lstrip(self._blank)}
        if not full:
            raise ValueError(f"there is nothing in it.{hint}")
        self.lines = np.array(list(full))
        self.texts = [unicodedata.normalize("NFC", text) for text in full.values()]
        starts = (text[: text.find(mark)] if mark in text else text for text in self.texts)
        self.firsts = [start.replace(ESCAPE, mark).strip() for start in starts]

    def __len__(self) -> int:
        return len(self.texts)

    def width(self, row: int) -> int:
        return self.texts[row].count(self.mark) + 1

    def reach(self, row: int) -> int:
        """The row's width without the empty cells at its end."""
        return self.texts[row].rstrip(self._blank).count(self.mark) + 1

    def row(self, row: int) -> list[str]:
        cells = self.texts[row].rstrip(self._blank).split(self.mark)
        return [cell.replace(ESCAPE, self.mark).strip() for cell in cells]

    def column(self, column: int, rows: Places) -> list[str]:
        return self.block(rows, [column]).to_pylist() if column else [self.firsts[i] for i in rows]

    def block(self, rows: Places, columns: Places) -> pa.Array:
        """These rows and columns, trimmed and flattened row by row; empty beyond a row's end."""
        texts, n_cuts = [self.texts[row] for row in rows], max(columns, default=0) + 1
        if n_cuts < 30:  # copy no more of a long row than is wanted
            texts = [self.mark.join(text.split(self.mark, n_cuts)[:n_cuts]) for text in texts]
        split = pc.split_pattern(pa.array(texts, pa.large_string()), self.mark)
        offsets = split.offsets.to_numpy()[:, None]
        places = offsets[:-1] + np.asarray(columns, dtype=int)
        cells = split.values.take(pa.array(places.ravel(), mask=(places >= offsets[1:]).ravel()))
        if any(ESCAPE in text for text in texts):
            cells = pc.replace_substring(cells, ESCAPE, self.mark)
        return pc.utf8_trim_whitespace(cells.fill_null(""))


def spread(rows: Places, count: int = 300) -> Array:
    """At most so many of these rows, evenly spread."""
    return np.asarray(rows)[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise ValueError(f"it has over {MOST_CELLS:,} cells, the most that bayesdr reads.")
