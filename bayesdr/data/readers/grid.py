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
        self.mark, self.sep, self.hint = mark, sep, hint
        self.texts: list[str] = []
        shapes, blank = [], mark + " \t\n\xa0"
        for line, text in records:
            if used := len(text.rstrip(blank)):
                width = text.count(mark) + 1
                shapes.append((line, width, width - text.count(mark, used)))
                self.texts.append(unicodedata.normalize("NFC", text))  # one spelling of accents
        if not shapes:
            raise ValueError(f"there is nothing in it.{hint}")
        # For each row: its line in the file, its cells, and its cells up to the last full one.
        self.lines, self.widths, self.reaches = np.array(shapes).T
        check_cells(self.widths.sum())
        self.firsts = self.column(0, range(len(self)))

    def __len__(self) -> int:
        return len(self.texts)

    def block(self, rows: Places, columns: Places) -> pa.Array:
        """These rows and columns, trimmed and flattened row by row; empty beyond a row's end."""
        texts = pa.array([self.texts[row] for row in rows], pa.large_string())
        columns = np.asarray(columns, dtype=int)
        split = pc.split_pattern(texts, self.mark, max_splits=columns.max(initial=0) + 1)
        offsets = split.offsets.to_numpy()[:, None]
        places = offsets[:-1] + columns
        cells = split.values.take(pa.array(places.ravel(), mask=(places >= offsets[1:]).ravel()))
        if any(ESCAPE in self.texts[row] for row in rows):
            cells = pc.replace_substring(cells, ESCAPE, self.mark)
        return pc.utf8_trim_whitespace(cells.fill_null(""))

    def row(self, row: int) -> list[str]:
        return self.block([row], np.arange(self.reaches[row])).to_pylist()

    def column(self, column: int, rows: Places) -> list[str]:
        parts = (self.texts[row].split(self.mark, column + 1) for row in rows)
        cells = (cells[column] if column < len(cells) else "" for cells in parts)
        return [cell.replace(ESCAPE, self.mark).strip() for cell in cells]

    def span(self, rows: Places, first: int, last: int) -> str:
        """The cells of these rows from the first column to the last, each followed by the mark."""
        parts = []
        for row in rows:
            rest = self.texts[row].split(self.mark, first)[-1]
            parts.append(rest.rsplit(self.mark, max(self.widths[row] - 1 - last, 0))[0])
        return self.mark.join([*parts, ""])


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise ValueError(f"it has over {MOST_CELLS:,} cells, the most that bayesdr reads.")
