"""Turn cells of text into numbers: missing markers, decimal marks and grouped thousands."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesdr._util.arrays import Array
from bayesdr.data.readers.request import option, some

MISSING = [
    *("", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Pending]"),
    *("[Discrepancy]", "'--", "--"),
]
# Among words these may be real values: no treatment, a negative test.
MISSING_NUMBER = [*MISSING, "-", "–", ".", "?", "None", "none", "ND", "n.d.", "n.a.", "missing"]
MISSING_NUMBER += ["unknown", "Unknown", "No Data"]

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
# A number in any spelling, readable or not: 1.234,5 or (12) or <0.1 or 5 mg.
_NUMBER_LIKE = r"^[-+−(<>~$€£ ]*[.,]?\p{Nd}[\p{Nd}.,'\pZ]*([eE][-+]?\d+)?(\)|-|%|\*+|\pZ\S{1,8})?$"
_MANY = 100


def matches(cells: pa.Array | list[str], pattern: str) -> Array:
    cells = pa.array(cells, pa.large_string()) if isinstance(cells, list) else cells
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


def parse_rows(rows: list[str], mark: str, wanted: Array, decimal: str | None) -> Array | None:
    """The fast way: a value for each cell, if the wanted columns are plain numbers or missing.

    Arrow reads the cells where they lie in the text: it is given cells and marks in turn, with
    the marks and the unwanted cells as nulls. Many columns cost no more than many rows.
    """
    text = "\n".join([*rows, ""]).encode()
    chars = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero((chars == ord(mark)) | (chars == ord("\n")))
    last = chars[ends[len(wanted) - 1 :: len(wanted)]]
    if len(ends) != len(rows) * len(wanted) or (last != ord("\n")).any():
        return None
    offsets, is_number = np.zeros(2 * len(ends) + 1, np.int32), np.zeros(2 * len(ends), bool)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    wanted = np.tile(wanted, len(rows))
    is_number[::2] = wanted & (chars[ends - 1] - ord("0") < 10)  # unsigned, so only digits pass
    gaps = np.flatnonzero(wanted & ~is_number[::2])
    text = text.translate(bytes.maketrans(b",.", b".?")) if decimal == "," else text
    valid, *data = map(pa.py_buffer, (np.packbits(is_number, bitorder="little"), offsets, text))
    cells = pa.Array.from_buffers(pa.string(), len(is_number), [None, *data])
    if len(gaps) and not is_missing(cells.take(2 * gaps)).all():
        return None
    cells = pa.Array.from_buffers(cells.type, len(cells), [valid, *data])
    is_whole = text.count(b".", 0, 2000) <= 2  # but for an id's version
    for kind in (np.int64, np.float64) if is_whole else (np.float64,):  # integers parse faster
        with suppress(pa.ArrowInvalid):
            parsed = cells.cast(pa.from_numpy_dtype(kind)).buffers()[1]
            values = np.frombuffer(parsed, kind, len(cells))[::2].astype(float)
            values[gaps] = np.nan
            return values.reshape(len(rows), -1)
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
