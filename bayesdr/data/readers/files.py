"""Open a text, Excel, Parquet or R file as a grid."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bayesdr.data.readers import names
from bayesdr.data.readers.grid import ESCAPE, Grid, check_cells
from bayesdr.data.readers.request import Request, option, some

MOST_BYTES = 2_000_000_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_FROM_R = (
    "In R, save a data frame of plain columns, or a matrix with row and column names, such as "
    "x$counts, assay(x) or as.matrix(x), with saveRDS()."
)
_UNREAD = {
    "zip|tar|tgz|h5ad|parquet|xlsx": "an archive. Unpack it, and give what is inside.",
    "rdata|rda": f"an R workspace. {_FROM_R}",
    "h5|loom|gctx": "an HDF5 file. Save it as h5ad; of 10x output, give the matrix's folder.",
}
csv.field_size_limit(2**31 - 1)  # MaxQuant lists every spectrum of a protein in one cell


def format_of(path: Path) -> str:
    """The file's extension in lower case, looking past that of a compressor."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()[1:]


def read_grid(path: Path, request: Request) -> Grid:
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _from_workbook(path, request)
    if path.suffix.lower() in (".parquet", ".pq"):
        return _from_parquet(path)
    if format_of(path) == "rds":
        return _from_rds(read_bytes(path))
    for extensions, advice in _UNREAD.items():
        if format_of(path) in extensions.split("|"):
            raise ValueError(f"it is {advice}")
    return _from_text(read_lines(path, request.encoding), request.sep)


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked. Real tables do not pack to a hundredth, but bombs do."""
    size, opener = path.stat().st_size, _OPENERS.get(path.suffix.lower())
    most = min(max(100 * size, 10_000_000), MOST_BYTES)
    try:
        with (opener or open)(path, "rb") as file:
            content = file.read(most + 1 if opener else size if size <= most else 0)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # from the system, not from a decompressor
            raise
        raise ValueError(f"it is cut short or damaged, or not compressed ({error}).") from error
    if max(size, len(content)) > MOST_BYTES:
        raise ValueError(f"it holds over {MOST_BYTES / 1e9:g} GB, the most that bayesdr reads.")
    if len(content) > most:
        raise ValueError("it unpacks to over 100 times its size. If you trust it, unpack it first.")
    return content


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    advice = f"Name its encoding with {option('encoding')}, such as cp1252 or utf-16."
    is_plain = path.suffix.lower() not in _OPENERS and path.stat().st_size <= MOST_BYTES
    try:
        content = path.open("rb") if is_plain else io.BytesIO(read_bytes(path))
        with content, io.TextIOWrapper(content, encoding) as file:
            for line in file:
                if "\0" in line:
                    raise ValueError(f"it has null bytes, so it is not text. {advice}")
                yield line
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it cannot be read as {encoding} text ({error}). {advice}") from error


def _from_text(lines: Iterator[str], sep: str | None) -> Grid:
    head = list(islice(lines, 5000))  # GEO's comments can fill thousands of lines
    if head and (declared := re.fullmatch(r"sep=(.)\n", head[0])):  # Excel's own first line
        sep, head[0] = sep or declared[1], ""
    sep = "\t" if sep in (r"\t", "tab") else sep or _separator(head)
    if len(sep.encode()) != 1:
        raise ValueError(f"{option('sep')} must be one ASCII character or 'tab', not {sep!r}.")
    mark = "\t" if sep == " " else sep
    return Grid(_records(enumerate(chain(head, lines), 1), sep, mark), mark, sep)


def _separator(lines: list[str]) -> str:
    """Of the marks that most lines have, the one that cuts most lines into as many cells."""
    full = (line for line in lines if line.strip() and line[0] not in "#!^")
    head = [re.sub(r'"[^"]*"', '"', line) for line in islice(full, 200)]
    if head and re.match(r'" [^\s;,|]', head[-1]):  # R's default, perhaps with decimal commas
        return " "
    scores = {}
    for sep in "\t;,|":
        counts = Counter(line.count(sep) for line in head if sep in line)
        if counts and counts.total() >= len(head) / 3:
            usual = counts.most_common(1)[0][0]
            scores[sep] = counts[usual] + min(counts[usual - 1], 1)  # R's header is one short
    return max(scores, key=scores.__getitem__, default=" ")


def _records(lines: Iterator[tuple[int, str]], sep: str, mark: str) -> Iterator[tuple[int, str]]:
    """Numbered rows without their quotation marks."""
    for number, line in lines:
        text = line.strip() if sep == " " else line.rstrip("\n")
        name, quote, rest = text.rpartition('"')
        if not quote or name.rfind('"') == 0:  # the fast way, if at most the first cell is quoted
            rest = re.sub(r"\s+", mark, rest) if sep == " " else rest
            yield number, name[1:].replace(mark, ESCAPE) + rest
            continue
        is_open = text.count('"') % 2 == 1 and text[0] not in "#!"
        source = chain([line], (more for _, more in lines)) if is_open else [text]
        try:
            cells = next(csv.reader(source, delimiter=sep, skipinitialspace=True, strict=is_open))
        except csv.Error as error:
            raise ValueError(f"a quotation mark on line {number} is never closed.") from error
        yield number, mark.join([cell.replace(mark, ESCAPE) for cell in cells])


def _from_workbook(path: Path, request: Request) -> Grid:
    path.stat()  # a missing file is not a damaged one
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles, sheet = book.sheet_names, request.sheet
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            wanted = (shown or titles)[0] if sheet is None else str(sheet)
            if sheet is not None and sheet not in titles:
                wanted = {str(n): title for n, title in enumerate(titles, 1)}.get(wanted, wanted)
            title = titles[names.find(wanted, titles, "sheet")]
            rows = _sparse_rows(path, title)
            rows = rows or book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
    except CalamineError as error:
        raise ValueError(
            f"it is damaged or not a workbook ({error}). If it is text, rename it to end in .txt."
        ) from error
    hint = f"This is sheet {title!r}; {option('sheet')} chooses among {some(titles)}."
    request.notes += [hint] if len(titles) > 1 else []
    records = ("\t".join(map(_cell_text, row)) for row in rows)
    return Grid(enumerate(records, 1), "\t", None, f" {hint}" if len(titles) > 1 else "")


def _sparse_rows(path: Path, title: str) -> list[Any] | None:
    """A sheet's rows, if a stray cell far from the table would make calamine fill gigabytes."""
    from openpyxl import load_workbook

    size, ignored = path.stat().st_size, warnings.catch_warnings(action="ignore")
    # What openpyxl cannot open, such as .xls, is left to calamine.
    with suppress(Exception), ignored, closing(load_workbook(path, True, data_only=True)) as book:
        page = book[title]
        if (page.max_row * page.max_column if page.max_row else 3e6) > 1e6 + 2 * size:
            page.reset_dimensions()
            return list(page.values)
    return None


def _cell_text(value: object) -> str:
    text = repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return "" if value is None else text.replace("\t", ESCAPE)


def _from_parquet(path: Path) -> Grid:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_cells(file.metadata.num_rows * file.metadata.num_columns)
            return _from_frame(file.read().to_pandas(types_mapper=pd.ArrowDtype))
    except pa.ArrowException as error:
        raise ValueError(f"it is damaged or not a plain Parquet table ({error}).") from error


def _from_rds(content: bytes) -> Grid:
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # about R classes that it does not know
            found = rdata.conversion.convert(rdata.parser.parse_data(content, extension=".rds"))
        if len(getattr(found, "coords", ())) == 2:
            found = found.to_pandas().rename_axis(index=None)
        if isinstance(found, pd.DataFrame):
            return _from_frame(found)
    except Exception as error:  # the library raises many kinds
        raise ValueError(f"it cannot be read as an R file ({error!r}). {_FROM_R}") from error
    raise ValueError(f"it holds another kind of R object, or one without names. {_FROM_R}")


def _from_frame(frame: pd.DataFrame) -> Grid:
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        titles = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=titles, allow_duplicates=True)
    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(str, frame.columns))), text)
    return _from_text(io.StringIO(text.getvalue().decode()), ",")
