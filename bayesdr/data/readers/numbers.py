"""Turn cells of text into numbers: missing markers, decimal marks and grouped thousands."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option
from bayesdr.data.readers.request import some

MISSING = [
    *("", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Pending]"),
    *("[Discrepancy]", "'--", "--"),
]
# Among words these may be real values: no treatment, a negative test.
MISSING_NUMBER = [*MISSING, "-", "–", ".", "?", "None", "none", "ND", "n.d.", "n.a.", "missing"]
MISSING_NUMBER += ["unknown", "Unknown"]

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
# A number in any spelling, readable or not: 1.234,5 or (12) or <0.1 or 5 mg.
_NUMBER_LIKE = r"^[-+−(<>~$€£ ]*[.,]?\p{Nd}[\p{Nd}.,'\pZ]*([eE][-+]?\d+)?(\)|-|%|\*+|\pZ\S{1,8})?$"
_MANY = 100


def matches(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def is_missing(cells: pa.Array) -> Array:
    return pc.is_in(cells, pa.array(MISSING_NUMBER)).to_numpy(zero_copy_only=False)


def is_number_like(cells: pa.Array) -> Array:
    return matches(cells, f"{_NUMBER_LIKE}|{_NUMBER}")


def is_word(cells: pa.Array) -> Array:
    return ~is_number_like(cells) & ~is_missing(cells)


def proven_mark(cells: pa.Array) -> str | None:
    """The decimal mark, if some cells can be read in only one way."""
    votes = {}
    for mark, other in (".,", ",."):
        decimal = matches(cells, rf"^[-+−]?[\d{other}'\pZ]*[{mark}]\d+([eE][-+]?\d+)?$")
        millions = matches(cells, rf"^[-+−]?\d{{1,3}}([{other}]\d{{3}}){{2,}}$")
        votes[mark] = (decimal & ~_could_be_thousands(cells, mark) | millions).sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def decimal_mark(cells: pa.Array, sep: str | None) -> str | None:
    """The decimal mark of these cells; None if they have no mark, and an error if it is open."""
    if mark := proven_mark(cells):
        return mark
    for mark in ",.":
        doubtful = _could_be_thousands(cells, mark)
        if not doubtful.any():
            continue
        # Three decimals throughout are common; counts that all lie in the thousands are not.
        if doubtful.sum() >= _MANY and not matches(cells, r"^-?[1-9]\d*$").any():
            return mark
        if mark == "." and (sep in (",", None) or (sep != ";" and len(cells) < _MANY)):
            return mark
        example = cells[int(doubtful.argmax())].as_py()
        raise ValueError(
            f"in numbers such as {some(example)}, {mark!r} could mark decimals or thousands. "
            f"Give {option('decimal', '.')} or {option('decimal', ',')}."
        )
    return None


def _could_be_thousands(cells: pa.Array, mark: str) -> Array:
    return matches(cells, rf"^[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")


def parse_plain(text: str, mark: str, decimal: str | None) -> Array | None:
    """The fast way: the values between marks, if each is missing or a number spelt plainly.

    They are parsed as a single column, so that 60,000 columns cost no more than 60,000 rows.
    """
    column = text.encode().translate(bytes.maketrans(mark.encode(), b"\n"))
    rules = {"null_values": MISSING_NUMBER, "decimal_point": decimal or "."}
    try:
        return csv.read_csv(
            pa.py_buffer(column),
            csv.ReadOptions(column_names=["value"], use_threads=False),
            csv.ParseOptions(delimiter="\t", ignore_empty_lines=False, quote_char=False),
            csv.ConvertOptions(column_types={"value": pa.float64()}, **rules),
        )["value"].to_numpy()
    except pa.ArrowInvalid:
        return None


def parse(cells: pa.Array, decimal: str | None, sep: str | None) -> tuple[Array, Array]:
    """The cells' values, NaN where missing or unreadable, and which of them are unreadable."""
    cells = pc.if_else(is_missing(cells), "nan", cells)
    if decimal != ",":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy(), np.zeros(len(cells), dtype=bool)
    elif sep is None:  # a workbook's true numbers come with points regardless
        cells = pc.if_else(matches(cells, _NUMBER), pc.replace_substring(cells, ".", ","), cells)
    cells = pc.replace_substring(cells, "−", "-")
    group = rf"[\pZ'{ {'.': ',', ',': '.', None: ''}[decimal] }]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal or '.'}]\d*)?$"
    cells = pc.if_else(matches(cells, grouped), pc.replace_substring_regex(cells, group, ""), cells)
    if decimal == ",":  # a point that is left must not pass for a decimal mark
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    unreadable = ~matches(cells, _NUMBER)
    return pc.if_else(unreadable, "nan", cells).cast(pa.float64()).to_numpy(), unreadable
