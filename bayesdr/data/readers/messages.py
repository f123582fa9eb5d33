"""Wording that serves Python and the command line alike."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesdr._util.spelling import listed


def option(name: str, value: str | int | None = None) -> str:
    """An option in both spellings: ``genes_in='rows' (--genes-in rows)``."""
    flag = "--" + name.replace("_", "-")
    return f"{name}= ({flag})" if value is None else f"{name}={value!r} ({flag} {value})"


def quoted(cell: object) -> str:
    """Text from a file, cut short and with control characters escaped."""
    return some([cell])


def some(cells: Iterable[object], most: int = 8) -> str:
    """As `listed`, but cut short: in a misread file, a whole line may be one cell."""
    texts = map(str, cells)
    return listed((text if len(text) <= 60 else text[:57] + "..." for text in texts), most)


def warn(message: str) -> None:
    """Warn from the user's line of code, not from the reader's."""
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),), stacklevel=2)


@contextmanager
def explained(before: str = "", after: str = "") -> Iterator[None]:
    """Put the file's name before, or a hint after, the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{before}{error}{after}") from error.__cause__
