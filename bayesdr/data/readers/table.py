"""Find the table in a grid: its header and body, without titles, comments and footnotes."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_low, mode

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.data.readers import names, numbers
from bayesdr.data.readers.grid import Grid, Places, spread
from bayesdr.data.readers.request import Request, option, some, warn

MOST_HEADINGS = 30
_NO_TABLE = "it has no table with a header, two or more columns and at least one row."


@dataclass(frozen=True, eq=False)
class Table:
    """Column names over rows of a grid, and whatever is known of the columns' roles."""

    grid: Grid
    header: list[str]
    rows: Array
    is_ragged: bool = False  # whether rows may lack their empty cells at the end
    ids: int | None = None  # the column that names the rows
    values: dict[int, str] = field(default_factory=dict)  # the columns of values, and their names
    samples: int | None = None  # in a long table, the column of sample ids
    genes_in_rows: bool = True
    scale: str | None = None
    missing: float = np.nan  # a number that stands for no value

    def column(self, column: int) -> list[str]:
        return self.grid.column(column, self.rows)

    def cells(self, columns: Places) -> pd.DataFrame:
        cells = self.grid.block(self.fitting(self.rows), columns)
        parts = {j: cells[j :: len(columns)].to_pandas() for j in range(len(columns))}
        return pd.DataFrame(parts).set_axis([self.header[column] for column in columns], axis=1)

    def fitting(self, rows: Array) -> Array:
        """The same rows, or an error if one has too few cells or too many."""
        grid, width = self.grid, len(self.header)
        for row in rows:
            if grid.reach(row) > width or (grid.width(row) < width and not self.is_ragged):
                raise ValueError(
                    f"line {grid.lines[row]} has {grid.width(row)} cells, but the table has "
                    f"{width} columns. Mend that line, or if the file is whole, set "
                    f"{option('sep')} or {option('header_row')}."
                )
        return rows

    @cached_property
    def probe(self) -> Array:
        """Enough rows to tell what the columns hold."""
        return spread(self.rows, max(20_000 // len(self.header), 10))

    def holds_words(self) -> Array:
        """For each column, whether it has more words than numbers."""
        cells = self.grid.block(self.probe, np.arange(len(self.header)))
        lead = 2 * numbers.is_word(cells).astype(int) + numbers.is_missing(cells) - 1
        return lead.reshape(len(self.probe), -1).sum(axis=0) > 0


def table_at(grid: Grid, header_row: int, rows: Array | None = None) -> Table:
    """The table with this header, over these rows or else all that follow."""
    header = grid.row(header_row)
    header[0] = header[0].removeprefix("#").strip()
    rows = _without_remarks(grid, header_row + 1, len(header)) if rows is None else rows
    if not len(rows):
        raise ValueError(_NO_TABLE)
    probe, width = spread(rows), grid.width(header_row)
    usual_width, reach = mode(map(grid.width, probe)), max(map(grid.reach, probe))
    if usual_width == width + 1 and reach > len(header):
        header = ["", *header]  # R's write.table gives the row names no heading
    elif usual_width <= width:
        header += [""] * (max(min(reach + 1, usual_width), min(reach, width)) - len(header))
    if max(len(header), reach) < 2:
        raise ValueError(f"{_NO_TABLE} If it does, name the separator with {option('sep')}.")
    table = Table(grid, header, rows, is_ragged=grid.sep is None)
    table.fitting(probe)
    return table


def _without_remarks(grid: Grid, start: int, width: int) -> Array:
    """The rows from `start` on, but for comments, ruled lines, lone headings and footnotes."""
    remarks = []
    suspects = np.flatnonzero(numbers.matches(grid.firsts[start:], r"^[-#=*`]|\s")) + start
    for row in suspects.tolist():
        first, reach = grid.firsts[row], grid.reach(row)
        is_alone = reach == 1 < width and re.search(r"^[*`]|:\s|\s.*(\s|\D$)", first)
        is_comment = first.startswith(("# ", "#!")) or (first[0] == "#" and reach < width)
        if is_alone or is_comment or re.fullmatch(r"-{3,}|={3,}", first):
            remarks.append(row)
    return np.setdiff1d(np.arange(start, len(grid)), remarks, assume_unique=True)


def first_row(grid: Grid, header_row: int | None) -> int:
    """The header that the user names, or the first row that spans the table."""
    if header_row is not None:
        for row in np.flatnonzero(grid.lines == header_row):
            return int(row)
        raise ValueError(f"line {header_row}, given as {option('header_row')}, is blank or absent.")
    rows = np.flatnonzero(~numbers.matches(grid.firsts, "^[#!]"))
    usual = median_low(map(grid.reach, spread(rows[len(rows) // 3 :]))) if len(rows) else 0
    for row in rows[:200]:
        n_filled = np.count_nonzero(cells := grid.row(row))
        names_the_last = n_filled > 1 and all(cells[-n_filled:])
        is_full = len(cells) >= max(usual, 2) and (2 * n_filled >= usual or names_the_last)
        # The column of row names may have no heading, or no cell at all.
        if is_full or n_filled + 1 == usual > (2 if grid.width(row) < usual else 3):
            return int(row)
    raise ValueError(f"{_NO_TABLE} If it does, set {option('sep')} or {option('header_row')}.")


def _is_under_header(grid: Grid, row: int) -> bool:
    """Whether the row before is ``#gene,a,b``, or R's heading of one column."""
    name, reach = grid.firsts[row - 1], grid.reach(row)
    if name.startswith("#"):
        return row > 0 and grid.reach(row - 1) >= reach
    return row > 0 and grid.width(row - 1) == 1 and reach == 2 and " " not in name


def _unclear_header(grid: Grid, row: int, doubt: str) -> ValueError:
    return ValueError(
        f"line {grid.lines[row]}, which starts with {some(grid.firsts[row])}, {doubt}; if it "
        f"is the header, give {option('header_row', int(grid.lines[row]))}."
    )


def find_matrix(grid: Grid, request: Request, name: str) -> Table:
    """A table of numbers. A file of genes and counts with no header is one sample, `name`."""
    first = first_row(grid, request.header_row)
    width = max(map(grid.reach, spread(range(first, len(grid)))))
    lower = Table(grid, [""] * width, np.arange((first + len(grid)) // 2, len(grid)))
    values = np.flatnonzero(~lower.holds_words()[1 : grid.reach(first)]) + 1

    def is_heading(row: int) -> bool:
        cells = grid.block([row], values)
        has_words = numbers.is_word(cells).sum() > numbers.is_number_like(cells).sum()
        return has_words or names.means(names.NUMERIC_ID, grid.firsts[row])

    stop = first + 1
    while stop < min(first + MOST_HEADINGS, len(grid) - 1) and is_heading(stop):
        stop += 1
    if stop > first + 1:
        ids = first if request.header_row else _row_of_ids(grid, range(first, stop), values)
        others = [str(grid.lines[row]) for row in range(first, stop) if row != ids]
        request.notes.append(f"Left out as labels or units: line {', '.join(others)}.")
        return table_at(grid, ids, _without_remarks(grid, stop, grid.reach(ids)))
    last = range(len(grid))[-9:]
    tallies = [last[place] for place in names.meaning("nofeature", grid.column(0, last))]
    if tallies:  # htseq-count's leave the columns of gene attributes empty
        values = np.flatnonzero(grid.row(tallies[0]))[1:]
    if tallies and width == 2 and not request.header_row:
        _check_first_count(grid, first - 1 if first and grid.width(first - 1) == 2 else first)
    if request.header_row or not len(values) or _names_columns(lower, first, values, request):
        table = table_at(grid, first)
        if tallies and len(table.header) > 2 and not any(table.header[:2]):  # htseq-count's header
            return replace(table, ids=0, values={j: table.header[j] for j in values.tolist()})
        return table
    if _is_under_header(grid, first):
        return table_at(grid, first - 1)
    rows = _without_remarks(grid, first, width)
    if width > 2 and not tallies:
        raise _unclear_header(grid, first, "looks like data, not column names. Add a header")
    if len(values) > 1:
        warn(f"{some(name)} has no header, so its {len(values)} samples go by position.")
    header = [name if j in values else f"attribute {j}" for j in range(width)]
    counts = dict.fromkeys(values.tolist(), name if len(values) == 1 else "")
    return Table(grid, header, rows, ids=0, values=counts)


def _check_first_count(grid: Grid, row: int) -> None:
    name, count = grid.firsts[row], grid.block([row], [1])
    is_name = re.fullmatch(r"[^\s#!]+", name) and not names.heads_ids(name)
    if is_name and not numbers.is_number_like(count).all() and count[0].as_py() != "NA":
        raise _unclear_header(grid, row, "may be a gene without a count. Mend it, or remove it")


def _row_of_ids(grid: Grid, headings: range, values: Array) -> int:
    """Of several rows of headings (groups, ids, units), the one that tells the columns apart."""
    cells = {row: grid.block([row], values).to_pylist() for row in headings}
    distinct = [row for row in headings if len(set(cells[row]) - {""}) == len(values)]
    ends_with_ids = distinct and names.means(names.IDENTIFIER, grid.firsts[distinct[-1]])
    if len(distinct) == 1 or ends_with_ids:
        return distinct[-1]
    raise ValueError(
        f"lines {grid.lines[headings[0]]} to {grid.lines[headings[-1]]} all look like column "
        f"names. Say which one is the header with {option('header_row')}."
    )


def _heads_ids(cells: list[str]) -> bool:
    return not cells[0] or bool(names.meaning(names.IDENTIFIER, cells))


def _names_columns(body: Table, row: int, values: Array, request: Request) -> bool:
    """Whether a row is a header, allowing for samples that are named by numbers."""
    grid, whole = body.grid, r"^-?\d*$|^NA$"
    corner, cells = grid.row(row)[:2], grid.block([row], values)
    if numbers.is_word(cells).any() or grid.width(row) < median_low(map(grid.width, body.probe)):
        return True
    if _heads_ids(corner) or names.means(names.DESCRIPTION, corner[0]):
        return True
    if len(ids := set(cells.to_pylist())) < max(len(cells), 2):
        return False
    unlike_body = not numbers.matches(grid.block(body.probe, values), whole).all()
    named = names.overlap(ids, request.samples) == len(ids)
    return bool(named or (unlike_body and numbers.matches(cells, whole).all()))


def find_sheet(grid: Grid, header_row: int | None, needs_header: bool = True) -> Table:
    """A table of words and numbers, with one row per sample or gene."""
    first = first_row(grid, header_row)
    if header_row is not None:
        return table_at(grid, first)
    # Lines such as "Exported by, the lab" span a narrow table too, but a blank line ends them.
    lines = grid.lines[first : min(first + MOST_HEADINGS, len(grid) - 2)]
    gaps = np.flatnonzero(np.diff(lines) > 1)
    for row in gaps[:1] + first + 1:
        first = row if _heads_ids(grid.row(row)) and _is_second_header(grid, row, first) else first
    is_named = names.means(names.WHO, grid.firsts[first])
    likeness = 0 if is_named else _like_rows_below(grid, first).mean()
    if likeness >= 0.5 and _is_under_header(grid, first):
        return table_at(grid, first - 1)
    if likeness >= (0.75 if _heads_ids(grid.row(first)) else 0.5):
        if needs_header:
            raise _unclear_header(grid, first, "looks like data, not column names. Add a header")
        header = [f"column {j + 1}" for j in range(max(map(grid.reach, range(first, len(grid)))))]
        return Table(grid, header, np.arange(first, len(grid)), is_ragged=True)
    has_gaps = "" in grid.row(first)[1:] and first + 3 < len(grid)
    names_groups = has_gaps and _is_second_header(grid, first + 1, first)
    return table_at(grid, first + 1 if names_groups else first)


def _is_second_header(grid: Grid, row: int, first: int) -> bool:
    is_full = grid.reach(row) >= grid.reach(first) and "" not in grid.row(row)[1:]
    return is_full and not _like_rows_below(grid, row).any()


def _like_rows_below(grid: Grid, row: int) -> Array:
    """For each cell, whether its column repeats it further down, any digits aside."""
    rows, alike = range(row, len(grid))[:200], []
    for column, cell in enumerate(grid.row(row)[:50]):
        shape, *below = (re.sub(r"[-+]?\d[\d.,]*", "0", text) for text in grid.column(column, rows))
        alike.append(bool(cell) and (cell in numbers.MISSING or shape in below))
    return np.array(alike)
