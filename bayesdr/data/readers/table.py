"""Find the table in a grid: its header and body, without titles, comments and footnotes."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.data.readers import names, numbers
from bayesdr.data.readers.grid import Grid
from bayesdr.data.readers.messages import option, quoted

_MOST_HEADER_ROWS = 30
_NO_TABLE = "it has no table with a header, two or more columns and at least one row."


@dataclass(frozen=True, eq=False)
class Table:
    """Column names over rows of a grid. `n_labels` counts the leading columns that the format
    says are not values, if it says so."""

    grid: Grid
    header: list[str]
    rows: Array
    n_labels: int | None = None

    def column(self, column: int) -> list[str]:
        return self.grid.column(column, self.rows)

    @cached_property
    def probe(self) -> Array:
        """Evenly spread rows, enough to tell what the columns hold."""
        count = min(len(self.rows), max(200_000 // len(self.header), 10))
        return self.rows[np.linspace(0, len(self.rows) - 1, count).astype(int)]

    def holds_words(self) -> Array:
        """For each column, whether it has more words than numbers."""
        cells = self.grid.block(self.probe, np.arange(len(self.header)))
        lead = 2 * numbers.is_word(cells).astype(int) + numbers.is_missing(cells) - 1
        return lead.reshape(len(self.probe), -1).sum(axis=0) > 0


def table_at(grid: Grid, header_row: int, rows: Array, n_labels: int | None = None) -> Table:
    """The table with this header over these rows, each of which must fit it."""
    header = grid.row(header_row)
    header[0] = header[0].removeprefix("#").strip()
    rows = rows if n_labels else _without_remarks(grid, rows, len(header))
    if not len(rows):
        raise ValueError(_NO_TABLE)
    usual_width = np.bincount(grid.widths[rows]).argmax()
    reach = grid.reaches[rows].max()
    if usual_width == grid.widths[header_row] + 1 and reach > len(header):
        header = ["", *header]  # R's write.table gives the row names no heading
    elif usual_width <= grid.widths[header_row]:
        header += [""] * (min(reach, grid.widths[header_row]) - len(header))
    misfit = (grid.widths[rows] < len(header)) | (grid.reaches[rows] > len(header))
    if misfit.any():
        row = rows[misfit.argmax()]
        raise ValueError(
            f"line {grid.lines[row]} has {grid.widths[row]} cells, but the header on line "
            f"{grid.lines[header_row]} has {len(header)}. Mend that line, or if the file is "
            f"whole, set {option('sep')} or {option('header_row')}."
        )
    if len(header) < 2:
        raise ValueError(f"{_NO_TABLE} If it does, name the separator with {option('sep')}.")
    return Table(grid, header, rows, n_labels)


def _without_remarks(grid: Grid, rows: Array, width: int) -> Array:
    """Leave out comments, ruled lines, and a heading or footnote that stands alone on its line."""
    first = grid.block(rows, [0])
    alone = (grid.reaches[rows] == 1) & (width > 1)
    remark = numbers.matches(first, r"^(# |-{3,}$|={3,}$)")
    remark |= numbers.matches(first, "^#") & (grid.reaches[rows] < width)
    remark |= alone & numbers.matches(first, r"^[*`]|:\s|\s.*(\s|\D$)")
    return rows[~remark]


def _below(grid: Grid, row: int) -> Array:
    return np.arange(row + 1, len(grid))


def _row_on_line(grid: Grid, header_row: int) -> int:
    rows = np.flatnonzero(grid.lines == header_row)
    if not len(rows):
        raise ValueError(f"line {header_row}, given as {option('header_row')}, is blank or absent.")
    return int(rows[0])


def _first_full_row(grid: Grid) -> int:
    """The first row that spans the table, and so is no title or comment."""
    rows = np.flatnonzero(~numbers.matches(grid.block(np.arange(len(grid)), [0]), "^[#!]"))
    usual = median_low(grid.reaches[rows[len(rows) // 3 :]]) if len(rows) else 0
    for row in rows[:200]:
        n_filled = np.count_nonzero(grid.row(row))
        is_full = grid.reaches[row] >= max(usual, 2) and 2 * n_filled >= usual
        # The column of row names may have no heading, or no cell at all.
        if is_full or n_filled + 1 == usual > (2 if grid.widths[row] < usual else 3):
            return int(row)
    raise ValueError(f"{_NO_TABLE} If it does, set {option('sep')} or {option('header_row')}.")


def _header_above(grid: Grid, first_data: int) -> Table | None:
    """The table under the row before, if that is ``#gene,a,b``, or R's heading of one column."""
    if (row := first_data - 1) < 0:
        return None
    name, reach = grid.row(row)[0], grid.reaches[first_data]
    if name.startswith("#"):
        is_header = grid.reaches[row] >= reach
    else:
        is_header = grid.widths[row] == 1 and reach == 2 and " " not in name
    return table_at(grid, row, _below(grid, row)) if is_header else None


def _no_header(grid: Grid, row: int) -> ValueError:
    return ValueError(
        f"line {grid.lines[row]}, which starts with {quoted(grid.row(row)[0])}, looks like data, "
        f"not column names. Add a header, or if it is one, give "
        f"{option('header_row', int(grid.lines[row]))}."
    )


def find_matrix(grid: Grid, header_row: int | None, samples: Collection[str], name: str) -> Table:
    """A table of numbers. A file of genes and counts with no header is one sample, `name`."""
    first = _first_full_row(grid) if header_row is None else _row_on_line(grid, header_row)
    width = int(grid.reaches[first:].max())
    lower = Table(grid, [""] * width, np.arange((first + len(grid)) // 2, len(grid)))
    values = np.flatnonzero(~lower.holds_words()[1:]) + 1
    values = values[values < grid.reaches[first]]

    def is_heading(row: int) -> bool:
        cells = grid.block([row], values)
        has_words = numbers.is_word(cells).sum() > numbers.is_number_like(cells).sum()
        return has_words or names.means(names.NUMERIC_ID, grid.row(row)[0])

    stop, last = first + 1, min(first + _MOST_HEADER_ROWS, len(grid) - 1)
    while stop < last and is_heading(stop):
        stop += 1
    if header_row is not None:
        return table_at(grid, first, _below(grid, stop - 1))
    if stop > first + 1:
        return table_at(grid, _row_of_ids(grid, range(first, stop), values), _below(grid, stop - 1))
    if width == 2:
        _check_first_count(grid, first)
    if not len(values) or _names_columns(grid, first, values, lower.probe, samples):
        return table_at(grid, first, _below(grid, first))
    if table := _header_above(grid, first):
        return table
    if width > 2:
        raise _no_header(grid, first)
    rows = _without_remarks(grid, _below(grid, first - 1), width)
    if (short := grid.widths[rows] < 2).any():
        raise ValueError(f"line {grid.lines[rows[short.argmax()]]} has a gene but no count.")
    return Table(grid, ["gene", name], rows, n_labels=1)


def _check_first_count(grid: Grid, first: int) -> None:
    """htseq-count writes no header, so a first gene without a number must not pass for one."""
    if "nofeature" not in map(names.key, grid.column(0, np.arange(len(grid))[-5:])):
        return
    row = first - 1 if first and grid.widths[first - 1] == 2 else first
    name, count = grid.row(row)[0], grid.block([row], [1])
    is_name = re.fullmatch(r"[^\s#!]+", name) and not names.heads_ids(name)
    if is_name and not numbers.is_number_like(count).all() and count[0].as_py() != "NA":
        raise ValueError(
            f"line {grid.lines[row]}, which starts with {quoted(name)}, may be a gene without a "
            "count. Mend it, or remove it if it is a title; if it is the header, give "
            f"{option('header_row', int(grid.lines[row]))}."
        )


def _row_of_ids(grid: Grid, headings: range, values: Array) -> int:
    """Of several rows of headings (groups, ids, units), the one that tells the columns apart."""
    cells = {row: grid.block([row], values).to_pylist() for row in headings}
    distinct = [row for row in headings if len(set(cells[row]) - {""}) == len(values)]
    if distinct and names.means(names.IDENTIFIER, grid.row(distinct[-1])[0]):
        return distinct[-1]
    if len(distinct) != 1:
        raise ValueError(
            f"lines {grid.lines[headings[0]]} to {grid.lines[headings[-1]]} all look like column "
            f"names. Say which one is the header with {option('header_row')}."
        )
    return distinct[0]


def _heads_ids(cells: list[str]) -> bool:
    return not cells[0] or any(names.means(names.IDENTIFIER, cell) for cell in cells)


def _names_columns(
    grid: Grid, row: int, values: Array, body: Array, samples: Collection[str]
) -> bool:
    """Whether a row is a header, allowing for samples that are named by numbers."""
    corner, cells = grid.row(row)[:2], grid.block([row], values)
    if numbers.is_word(cells).any() or grid.widths[row] < np.median(grid.widths[body]):
        return True
    if _heads_ids(corner) or names.means(names.DESCRIPTION, corner[0]):
        return True
    ids, whole = cells.to_pylist(), r"^-?\d*$|^NA$"
    if len(set(ids)) < max(len(ids), 2):
        return False
    unlike_body = not numbers.matches(grid.block(body, values), whole).all()
    named = names.overlap(ids, samples) == len(ids)
    return bool(named or (unlike_body and numbers.matches(cells, whole).all()))


def find_sheet(grid: Grid, header_row: int | None) -> Table:
    """A table of words and numbers, with one row per sample."""
    if header_row is not None:
        first = _row_on_line(grid, header_row)
        return table_at(grid, first, _below(grid, first))
    first = _first_full_row(grid)
    # Lines such as "Exported by, the lab" span a narrow table too, but a blank line ends them.
    for row in range(first + 1, min(first + _MOST_HEADER_ROWS, len(grid) - 2)):
        if grid.lines[row] > grid.lines[row - 1] + 1:
            if _heads_ids(grid.row(row)) and _is_second_header(grid, row, first):
                first = row
            break
    likeness = _like_rows_below(grid, first).mean()
    if likeness >= 0.5 and (table := _header_above(grid, first)):
        return table
    if likeness >= (0.75 if _heads_ids(grid.row(first)) else 0.5):
        raise _no_header(grid, first)
    has_gaps = "" in grid.row(first)[1:] and first + 3 < len(grid)
    if has_gaps and _is_second_header(grid, first + 1, first):
        first += 1  # the row above names groups of columns
    return table_at(grid, first, _below(grid, first))


def _is_second_header(grid: Grid, row: int, first: int) -> bool:
    is_full = grid.reaches[row] >= grid.reaches[first] and "" not in grid.row(row)[1:]
    return is_full and not _like_rows_below(grid, row).any()


def _like_rows_below(grid: Grid, row: int) -> Array:
    """For each cell, whether its column repeats it further down, any digits aside."""
    rows, alike = _below(grid, row)[:200], []
    for column, cell in enumerate(grid.row(row)[:50]):
        shapes = {_shape(text) for text in grid.column(column, rows)}
        alike.append(bool(cell) and (cell in numbers.MISSING or _shape(cell) in shapes))
    return np.array(alike)


def _shape(text: str) -> str:
    return re.sub(r"[-+]?\d[\d.,]*", "0", text)
