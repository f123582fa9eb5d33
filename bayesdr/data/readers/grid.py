"""A text, Excel or Parquet file as rows of cells, before anything is known about their meaning."""

import bz2
import csv
import gzip
import lzma
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from bayesdr._util.arrays import Array
from bayesdr.data.readers import names
from bayesdr.data.readers.messages import option, some

MOST_BYTES = 2_000_000_000
MOST_CELLS = 300_000_000

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNIT = "\x1f"  # stands between cells once quotes are resolved


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not blank, with their cells in one flat Arrow array.

    One array, not one per column, makes reading as fast for 60,000 columns as for 60,000 rows.
    """

    cells: pa.Array
    starts: Array  # where each row begins in `cells`
    widths: Array  # cells in each row
    reaches: Array  # the same, without empty cells at the end
    lines: Array  # each row's line in the file, from 1
    stride: int = 1  # the step in `cells` from one column to the next
    sep: str | None = None
    hint: str = ""  # what else to try if the rows make no sense

    @classmethod
    def of(cls, records: Iterable[tuple[int, str]], **details: Any) -> Self:
        """From numbered lines whose cells are joined by `_UNIT`."""
        texts, shapes, n_cells = [], [], 0
        for line, text in records:
            # Python counts _UNIT as white space, so this also strips empty cells.
            if used := text.rstrip():
                reach = used.count(_UNIT) + 1
                width = reach + text.count(_UNIT, len(used))
                texts.append(unicodedata.normalize("NFC", text))  # one spelling of each accent
                shapes.append((width, reach, line))
                n_cells += width
                check_cells(n_cells)
        if not texts:
            raise ValueError("there is nothing in it." + details.get("hint", ""))
        cells = pa.array(texts, pa.large_string())
        del texts
        cells = pc.split_pattern(cells, _UNIT).flatten()
        widths, reaches, lines = np.array(shapes).T
        starts = widths.cumsum() - widths
        return cls(cells, starts, widths, reaches, lines, **details)

    def __len__(self) -> int:
        return len(self.lines)

    def block(self, rows: Sequence[int] | Array, columns: Sequence[int] | Array) -> pa.Array:
        """These rows and columns, trimmed and flattened row by row; empty beyond a row's end."""
        return pc.utf8_trim_whitespace(self.untrimmed(rows, columns))

    def untrimmed(self, rows: Sequence[int] | Array, columns: Sequence[int] | Array) -> pa.Array:
        rows, columns = np.asarray(rows, dtype=int)[:, None], np.asarray(columns, dtype=int)
        places = (self.starts[rows] + columns * self.stride).ravel()
        outside = (columns >= self.widths[rows]).ravel()
        return self.cells.take(pa.array(places, mask=outside)).fill_null("")

    def row(self, row: int) -> list[str]:
        return self.block([row], np.arange(self.reaches[row])).to_pylist()

    def column(self, column: int, rows: Array | None = None) -> list[str]:
        return self.block(np.arange(len(self)) if rows is None else rows, [column]).to_pylist()


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise ValueError(f"it has over {MOST_CELLS:,} cells, the most that bayesdr reads.")


def _check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise ValueError(f"it holds over {MOST_BYTES / 1e9:g} GB, the most that bayesdr reads.")


def format_of(path: Path) -> str:
    """The file's extension in lower case, looking past that of a compressor."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


def read_grid(path: Path, sheet: str | int | None, sep: str | None, encoding: str) -> Grid:
    _check_bytes(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return _from_workbook(path, sheet)
    if suffix in (".parquet", ".pq"):
        return _from_parquet(path)
    if format_of(path) in (".zip", ".tar", ".tgz", ".h5ad", ".parquet", ".xlsx"):
        raise ValueError("it is an archive. Unpack it, and give the file that is inside.")
    return _from_text(read_lines(path, encoding), sep)


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Numbered lines of a text file, which may be compressed."""
    advice = f"Name its encoding with {option('encoding')}, such as cp1252 or utf-16."
    size = 0
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MOST_BYTES + 1), ""), 1):
                size += len(line)
                _check_bytes(size)
                if "\0" in line:
                    raise ValueError(f"line {number} has null bytes, so it is not text. {advice}")
                yield number, line
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it cannot be read as {encoding} text ({error}). {advice}") from error
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # from the system, not from a decompressor
            raise
        raise ValueError(f"it is cut short or damaged, or not compressed ({error}).") from error


def _from_text(lines: Iterator[tuple[int, str]], sep: str | None) -> Grid:
    head = list(islice(lines, 200))
    if head and (declared := re.fullmatch(r"sep=(.)\n", head[0][1])):  # Excel's own first line
        sep, head = sep or declared[1], head[1:]
    sep = "\t" if sep in (r"\t", "tab") else sep or _separator([line for _, line in head])
    if len(sep) != 1:
        raise ValueError(f"{option('sep')} must be one character or 'tab', not {sep!r}.")
    return Grid.of(_records(chain(head, lines), sep), sep=sep)


def _separator(head: list[str]) -> str:
    """Of the marks that most lines have, the one that cuts most lines into as many cells."""
    lines = [re.sub(r'"[^"]*"', '"', line) for line in head if line.strip() and line[0] not in "#!"]
    if lines and re.match(r'" [^\s;,|]', lines[-1]):  # R's default, perhaps with decimal commas
        return " "
    scores = {}
    for sep in "\t;,|":
        counts = Counter(line.count(sep) for line in lines if sep in line)
        if counts and counts.total() >= len(lines) / 3:
            usual = counts.most_common(1)[0][0]
            scores[sep] = counts[usual] + min(counts[usual - 1], 1)  # R's header is one short
    return max(scores, key=scores.__getitem__, default=" ")


def _records(lines: Iterator[tuple[int, str]], sep: str) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        text = line.strip() if sep == " " else line.rstrip("\n")
        quotes = text.count('"')
        if quotes == 0 or (quotes == 2 and text[0] == '"'):  # the fast way, for most lines
            name, _, rest = text.rpartition('"')
            rest = re.sub(r"\s+", _UNIT, rest) if sep == " " else rest.replace(sep, _UNIT)
            yield number, name[1:] + rest
            continue
        is_open = quotes % 2 == 1 and text[0] not in "#!"
        source = chain([line], (more for _, more in lines)) if is_open else [text]
        try:
            cells = next(csv.reader(source, delimiter=sep, skipinitialspace=True, strict=is_open))
        except csv.Error as error:
            raise ValueError(f"a quotation mark on line {number} is never closed.") from error
        yield number, _UNIT.join(cells)


def _from_workbook(path: Path, sheet: str | int | None) -> Grid:
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            numbered = {str(place + 1): title for place, title in enumerate(titles)}
            wanted = "1" if sheet is None else str(sheet)
            if not (isinstance(sheet, str) and sheet in titles):
                wanted = numbered.get(wanted, wanted)
            title = titles[names.find(wanted, titles, "sheet")]
            page = book.get_sheet_by_name(title, load_merged_cells=False)
            rows = page.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(
            f"it is damaged or not a workbook ({error}). If it is text, rename it to end in .txt."
        ) from error
    hint = f" This is sheet {title!r}; {option('sheet')} chooses among {some(titles)}."
    records = (_UNIT.join(map(_cell_text, row)) for row in rows)
    return Grid.of(enumerate(records, 1), hint=hint if len(titles) > 1 else "")


def _cell_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _from_parquet(path: Path) -> Grid:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_cells(file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        columns = list(zip(table.column_names, table.columns, strict=True))
        columns.sort(key=lambda pair: pair[0] not in index)  # pandas stores its index last
        parts = []
        for name, column in columns:
            column = column.cast(pa.float64()) if pa.types.is_floating(column.type) else column
            title = "" if name.startswith("__index_level_") else name
            parts += [pa.array([title], pa.large_string()), *column.cast(pa.large_string()).chunks]
        cells = pa.concat_arrays(parts)
    except pa.ArrowException as error:
        raise ValueError(f"it is damaged or not a plain Parquet table ({error}).") from error
    rows = np.arange(len(table) + 1)
    widths = np.full(len(rows), len(columns))
    return Grid(cells, rows, widths, widths, rows + 1, stride=len(rows))
