"""Read a sample sheet: one row per sample, indexed by its id."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesdr.data.readers import described, folders, formats, names, numbers, portals
from bayesdr.data.readers.files import format_of, read_grid
from bayesdr.data.readers.grid import Grid
from bayesdr.data.readers.request import Request, explained, option, some, warn
from bayesdr.data.readers.table import MOST_HEADINGS, Table, find_sheet, first_row, table_at
from bayesdr.study.barcodes import patient_of

MOST_COLUMNS = 2000
MOST_CELLS = 30_000_000
_PER_FILE = "fastq.*|.*lane.*|run.*|.*file.*|[rs]\\d"  # what differs among one sample's rows


def read_samples(
    path: str | PathLike[str],
    *,
    id_column: str | None = None,
    samples: Iterable[Any] | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    cls_codes: Literal["number", "appearance"] | None = None,
) -> pd.DataFrame:
    """Read what is known about the samples, from a sheet or from the matrix's own file.

    Parameters
    ----------
    id_column : the column with the ids. By default the one that has most of `samples`, else one
        named like "sample id", else the first.
    samples : the expression matrix's ids. They find the id column, and select nothing; but a
        table of TCGA's or cBioPortal's patients gets a row for each of these samples.
    header_row, sheet, sep, decimal, encoding : as for `read_expression`.
    cls_codes : whether a CLS file's codes stand for its classes by "number" or in order of
        "appearance". Needed only where the two disagree.

    Returns
    -------
    DataFrame indexed by the ids as text. CLS has none, so its samples go by position.
    """
    path = Path(path).expanduser()
    request = Request(samples, header_row, sheet, sep, decimal, encoding)
    with explained(before=f"{path}: "):
        if format_of(path) == "cls":
            return _typed(described.cls_samples(path, encoding, cls_codes), decimal, None)
        if path.suffix.lower() == ".h5ad":
            with folders.open_h5ad(path) as data:
                obs = data.obs.reset_index(names="sample_id", allow_duplicates=True)
            return _typed(_indexed(obs.astype(str).fillna(""), id_column, request), ".", None)
        grid = read_grid(path, request)
        with explained(after=grid.hint):
            cells = portals.completed(_cells(grid, request), path, request)
            table = _typed(_indexed(cells, id_column, request), decimal, grid.sep)
    table.attrs["notes"] = request.notes
    return table


def read_gene_table(path: str | PathLike[str], request: Request | None = None) -> pd.DataFrame:
    """A table about genes, as text. It may have several rows for a gene, and no header."""
    with explained(before=f"{path}: "):
        grid = read_grid(Path(path).expanduser(), request or Request())
        kind = described.kind_of(grid)
        table = described.table_of(grid, kind) if kind else find_sheet(grid, None, False)
    cells = table.cells(range(len(table.header)))
    return cells.loc[:, ~cells.columns.duplicated()].mask(lambda cells: cells.isin(["", "---"]))


def _cells(grid: Grid, request: Request) -> pd.DataFrame:
    formats.refuse_unread(grid)
    if kind := described.kind_of(grid):
        return described.samples_of(grid, kind)
    first = first_row(grid, request.header_row)
    header, below = grid.row(first), grid.firsts[first + 1 : first + 2]
    has_samples = 2 * names.overlap(request.samples, header[1:]) > len(header) > 3
    # In a sheet, a value such as "treatment" would recur down its column.
    has_labels = names.meaning(names.TRAIT, below) and grid.firsts.count(below[0]) == 1
    if has_samples or has_labels:
        return _label_rows(table_at(grid, first))
    table = find_sheet(grid, request.header_row)
    kept = list(range(len(table.header)))
    if len(kept) > MOST_COLUMNS:  # samples × genes, with labels among the genes
        words, labels = table.holds_words(), names.meaning(f"{names.LABEL}|y", table.header)
        kept = [j for j in kept if j == 0 or words[j] or j in labels]
    if len(kept) * len(table.rows) > MOST_CELLS:
        raise ValueError(f"it has over {MOST_CELLS:,} cells. Is it the expression matrix?")
    return table.cells(kept)


def _label_rows(table: Table) -> pd.DataFrame:
    """A sheet from a table with its samples in columns, such as MetaboAnalyst's: labels on top."""
    rows = table.rows[:MOST_HEADINGS]
    cells = described.turned(replace(table, rows=rows), range(1, len(table.header)))
    is_label = [bool(numbers.is_word(pa.array(column)).any()) for _, column in cells.items()]
    for place in names.meaning(names.LABEL, cells.columns):
        is_label[place] = True
    is_label[1] |= 3 * cells.iloc[:, 1].nunique() <= len(cells)
    is_sheet = len(table.rows) <= MOST_HEADINGS and any(is_label[1:])
    return cells if is_sheet else cells.loc[:, [True, *is_label[1:]]]


def _indexed(cells: pd.DataFrame, id_column: str | None, request: Request) -> pd.DataFrame:
    """Move the ids to the index, and leave out rows and columns that are not data."""
    header, samples = cells.columns.to_list(), request.samples
    cells = cells.set_axis(range(len(header)), axis=1)
    if totals := {cells[0][row] for row in names.meaning(names.TOTAL, cells[0])} - samples:
        request.notes.append(f"Left out as totals: {some(totals)}.")
    cells = cells[~cells[0].isin(totals)]
    place = max(cells, key=lambda j: _fitness(header[j], cells[j].to_list(), samples))
    place = place if id_column is None else names.find(id_column, header, "id_column")
    ids, source = cells.pop(place).replace("-", ""), f"column {some(header[place])}"
    if (ids == "").all():
        raise ValueError(f"{source} is empty. Name the column of ids with {option('id_column')}.")
    if n_blank := (ids == "").sum():
        warn(f"Rows with no id in {source} are left out: {n_blank} of {len(ids)}.")
    columns: dict[str, Any] = {}
    for j in (j for j in cells if header[j] or (j > 0 and any(cells[j]))):
        name = header[j] or f"column {j + 1}"
        if not columns.setdefault(name, cells[j]).equals(cells[j]):
            raise ValueError(f"these column names occur more than once: {some(name)}. Rename them.")
    sheet = pd.DataFrame(columns, cells.index).set_axis(pd.Index(ids, dtype=str, name="sample"))
    sheet = _merged(sheet[sheet.index != ""], source, header)
    return _by_barcode(sheet, header[place], request)


def _merged(sheet: pd.DataFrame, source: str, header: list[str]) -> pd.DataFrame:
    """One row for each id. A sample's rows may differ by lane, and a patient's by treatment."""
    if not (twice := names.repeated(sheet.index)):
        return sheet
    by_id = sheet.mask(sheet == "").groupby(level=0, sort=False)
    differs = by_id.nunique() > 1
    unlike = sheet.columns[differs.any()]
    is_expected = portals.FOLLOW_UP in header or formats.recognised(header)
    if not is_expected and len(names.meaning(_PER_FILE, unlike)) < len(unlike):
        raise ValueError(
            f"{source} repeats the sample ids {some(twice)}, with other values in {some(unlike)}. "
            f"Keep one row for each, or name the column of ids with {option('id_column')}."
        )
    warn(f"The rows of each id in {source} were merged.")
    if len(unlike):
        warn(f"Where an id's rows disagree, cells are left empty: {some(unlike)}.")
    return by_id.first().mask(differs).fillna("")


def _fitness(name: str, cells: list[str], samples: Collection[str]) -> tuple[int, ...]:
    """Sorts columns by how surely they hold the ids; among equals, the first wins."""
    is_named, is_distinct = names.heads_ids(name), len(set(cells)) == len(cells)
    shared = names.overlap(samples, cells)
    # Ages and grades match numbered samples by chance, but only a few of them.
    by_chance = not (is_named or is_distinct or 2 * shared > len(cells) or patient_of(cells[0]))
    return (
        0 if by_chance else shared + len(set(cells).intersection(samples)),
        names.means(names.SAMPLE_ID, name) and is_distinct,
        any(cells) and not names.is_row_counter(name, cells),
        is_named and is_distinct,
        names.means(names.SAMPLE_ID, name),
    )


def _by_barcode(sheet: pd.DataFrame, id_name: str, request: Request) -> pd.DataFrame:
    """Give each TCGA sample its patient's row, if the sheet lists patients."""
    ids = sorted(request.samples)
    patients = {name: patient_of(name) for name in ids if patient_of(name) in sheet.index}
    if not patients or sheet.index.isin(ids).any():
        return sheet
    request.notes.append(f"{len(patients):,} barcodes were matched to their patients' rows.")
    rows = sheet.loc[list(patients.values())].reset_index(names=id_name or "patient")
    return rows.set_axis(pd.Index(list(patients), name="sample"))


def _typed(sheet: pd.DataFrame, decimal: str | None, sep: str | None) -> pd.DataFrame:
    file_mark = numbers.proven_mark(pa.array(sheet.to_numpy(object).ravel(), pa.string()))
    columns = {}
    for name, column in sheet.items():
        cells = pa.array(column, pa.large_string())
        mark = decimal or numbers.proven_mark(cells) or file_mark
        with explained(before=f"column {some([name])}: "):
            columns[name] = _typed_column(column.astype(str), cells, mark, sep)
    return pd.DataFrame(columns, index=sheet.index)


def _typed_column(text: pd.Series, cells: pa.Array, mark: str | None, sep: str | None) -> pd.Series:
    missing = numbers.is_missing(cells)
    is_code = numbers.matches(cells, r"^(0\d+|\d{16,})$").any()  # 007, or too long for a float
    if not is_code and 2 * numbers.is_word(cells).sum() < (~missing).sum():
        values, unreadable = numbers.parse(cells, mark or numbers.decimal_mark(cells, sep), sep)
        if not unreadable.any():
            whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
            return pd.Series(values.astype(int) if whole else values, text.index)
        if (~unreadable & ~missing).any():
            first = unreadable.argmax()
            warn(
                f"Column {some([text.name])} is read as text, because sample "
                f"{some([text.index[first]])} has {some(text.iloc[first])} among numbers."
            )
    text = text.mask(text.isin(numbers.MISSING))
    if text.isna().all():
        return text.astype(float)
    truths = text.str.lower().map({"true": True, "false": False})
    if truths.count() == text.count():
        return truths
    labels = text.dropna().drop_duplicates()
    if len(twins := labels[labels.str.casefold().str.rstrip(".").duplicated(keep=False)]):
        warn(f"Column {some([text.name])} has {some(twins)}, which count as different values.")
    return text
