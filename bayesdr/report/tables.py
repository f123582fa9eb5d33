"""Tables as CSV, Excel, Markdown, LaTeX and terminal text. In each, a name stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesdr._util.text import cell, is_number, plain
from bayesdr._util.writing import replacing

# A sign alone, or a signed number, is no formula.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.]*$))")
_NUMERAL = re.compile(r"[<-]?(\d+(\.\d+)?(e[+-]\d+)?|inf)|")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$~&^]")
# pdfLaTeX has Greek letters only as maths, and none for those that look Latin.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {x: rf"$\{name.title() if x.isupper() else name}$" for x, name in _GREEK.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


@dataclass(frozen=True)
class TextTable:
    """A table's cells as text, and which of its columns hold numbers."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]

    @classmethod
    def from_frame(
        cls,
        table: pd.DataFrame,
        name: Callable[[str], str] = str,
        number: Callable[[str], str] = str,
    ) -> "TextTable":
        """`name` and `number` put each kind of cell in the form that the output needs."""
        header, rows = _values(table)
        columns = [[cell(row[j]) for row in rows] for j in range(len(header))]
        return cls(
            [name(plain(title)) for title in header],
            [[(number if is_number(x) else name)(cell(x)) for x in row] for row in rows],
            [all(map(_NUMERAL.fullmatch, column)) for column in columns],
        )

    def padded(self, least: int = 0) -> list[list[str]]:
        """The header and the rows, each column at one width."""
        lines = [self.header, *self.rows]
        widths = [max(least, *map(len, column)) for column in zip(*lines, strict=True)]
        return [
            [
                text.rjust(width) if numeric else text.ljust(width)
                for text, width, numeric in zip(line, widths, self.numeric, strict=True)
            ]
            for line in lines
        ]


def _values(table: pd.DataFrame) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows, with the index in front unless it only counts the rows."""
    header = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table.columns
    ]
    columns = [column.tolist() for _, column in table.items()]
    index = table.index
    if index.name is not None or not index.equals(pd.RangeIndex(len(index))):
        header[:0] = ["" if name is None else str(name) for name in index.names]
        columns[:0] = [index.get_level_values(k).tolist() for k in range(index.nlevels)]
    return header, [list(row) for row in zip(*columns, strict=True)]


def as_text(table: pd.DataFrame) -> list[str]:
    """Lines for a terminal."""
    return ["  ".join(line).rstrip() for line in TextTable.from_frame(table).padded()]


def as_markdown(table: pd.DataFrame) -> str:
    cells = TextTable.from_frame(table, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    header, *rows = cells.padded(least=3)
    rule = [
        "-" * (len(title) - 1) + "-:"[numeric]
        for title, numeric in zip(header, cells.numeric, strict=True)
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *rows])


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` with the rules of the booktabs package."""
    cells = TextTable.from_frame(
        table, lambda text: re.sub("-(?=-)", "-{}", text.translate(_LATEX)), _math
    )
    header, *rows = [" & ".join(line) + r" \\" for line in cells.padded()]
    alignment = "".join("lr"[numeric] for numeric in cells.numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _math(number: str) -> str:
    number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number).replace("inf", r"\infty")
    return number and f"${number}$"


def _exact(table: pd.DataFrame) -> list[list[Any]]:
    """The header and the rows, each cell a number in full, a truth value, None, or text."""

    def exact(value: Any) -> Any:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        return value if is_number(value) or isinstance(value, bool) else plain(value)

    header, rows = _values(table)
    # Most cells are numbers other than NaN, and need none of those slow tests.
    return [
        [x if type(x) in (float, int, bool) and not math.isnan(x) else exact(x) for x in row]
        for row in [header, *rows]
    ]


def as_csv(table: pd.DataFrame, delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_STRINGS, lineterminator="\n")
    for row in _exact(table):
        writer.writerow([f"'{x}" if isinstance(x, str) and _is_formula(x) else x for x in row])
    # Excel reads letters beyond ASCII rightly only after a byte-order mark.
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def _is_formula(text: str) -> bool:
    """Spreadsheets take the full-width ＝, ＋, － and ＠ for the usual ones, as NFKC does."""
    return _FORMULA.match(unicodedata.normalize("NFKC", text)) is not None


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook

    book = Workbook()
    for i, row in enumerate(_exact(table), 1):
        for j, value in enumerate(row, 1):
            infinite = is_number(value) and abs(value) == float("inf")
            written = book.active.cell(i, j, str(value) if infinite else value)
            if isinstance(value, str):
                written.data_type, written.number_format = "s", "@"
    book.save(path)


AS_TEXT: dict[str, Callable[[pd.DataFrame], str]] = {
    ".csv": as_csv,
    ".tsv": lambda table: as_csv(table, "\t"),
    ".md": as_markdown,
    ".tex": as_latex,
}
ENDINGS = (*AS_TEXT, ".xlsx")


def export_table(table: pd.DataFrame | pd.Series, path: str | PathLike[str]) -> Path:
    """Write a table in the format that the file's ending names, and return the path.

    `.csv`, `.tsv` and `.xlsx` keep every digit; `.md` and `.tex` round to three significant ones.
    In `.csv` and `.tsv`, text that a spreadsheet would run as a formula gets an apostrophe in
    front. Only `.xlsx` can also stop a spreadsheet from reading MARCH1 as a date.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in ENDINGS:
        raise ValueError(f"Cannot write {path.name}: its ending must be {', '.join(ENDINGS)}.")
    with replacing(path) as partial:
        if write := AS_TEXT.get(path.suffix.lower()):
            partial.write_text(write(pd.DataFrame(table)), encoding="utf-8")
        else:
            _write_workbook(pd.DataFrame(table), partial)
    return path
