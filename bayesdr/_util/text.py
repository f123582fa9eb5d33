"""Names and numbers as text that is safe to show."""

import re
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(value: Any) -> str:
    """One line, in which whatever a terminal would act on is spelt out, as ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def shortened(value: Any, width: int) -> str:
    """`plain`, with the middle of a long name left out: ids often differ only at their ends."""
    text = plain(value)
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def clipped(value: Any, width: int) -> str:
    """`plain`, with the end of a long text left out."""
    text = plain(value)
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def cell(value: Any) -> str:
    """A value for reading: a number to three significant digits, and nothing for a gap."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not is_number(value):
        return plain(value)
    if isinstance(value, Integral) or 99.95 <= abs(value) < 1e9 or value == 0:
        return f"{value + 0:.0f}"
    return f"{value:#.3g}" if 1e-3 <= abs(value) < 100 else f"{value:.2e}"


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers of one kind as text, with decimals enough for the first column's typical value."""
    sizes = table.iloc[:, 0].abs()
    typical = sizes[sizes > 0].quantile(0.25)
    decimals = max(1 - int(np.floor(np.log10(typical))), 2 * (typical < 10)) if typical > 0 else 2
    return table.map(cell if decimals > 6 else lambda value: fixed(value, decimals))


def fixed(value: float, decimals: int) -> str:
    return "" if pd.isna(value) else f"{value:z.{decimals}f}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[Any], most: int = 10) -> str:
    """Names in a sentence: "a, b and c", or "a, b and 7 more"."""
    texts = [plain(name) for name in names]
    if len(texts) > most:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
