"""Gene sets in the GMT format."""

import csv
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from bayesdr._util.text import clipped


def read_gene_sets(path: str | PathLike[str], encoding: str = "utf-8-sig") -> dict[str, list[str]]:
    """Read a GMT file: on each line a set's name, a description, and its genes, between tabs.

    Parameters
    ----------
    path : the file, which may be compressed (.gz, .bz2 or .xz).
    encoding : that of its text.

    Returns
    -------
    dict
        Each set's genes by its name, in the order of the file and without repeats.

    Examples
    --------
    >>> sets = read_gene_sets("hallmark.gmt")  # doctest: +SKIP
    >>> model.set_scores(sets).head()  # doctest: +SKIP
    """
    from bayesdr.data.readers.files import read_lines

    try:
        return _parsed(read_lines(Path(path), encoding))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Cannot read gene sets from {str(path)!r}: {error}") from error


def _parsed(lines: Iterable[str]) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        # Line by line, so that a stray quotation mark cannot swallow the sets that follow.
        row = line.split("\t") if line.count('"') % 2 else next(csv.reader([line], "excel-tab"))
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            raise ValueError(
                f"line {number} ({clipped(line.strip(), 40)!r}) is not a set. In a GMT file, each "
                "line has a name, a description and then the genes, with tabs between them."
            )
        genes = list(dict.fromkeys(filter(None, cells[2:])))
        if genes and set(sets.setdefault(cells[0], genes)) != set(genes):
            raise ValueError(f"line {number} gives other genes to the earlier set {cells[0]!r}.")
    if not sets:
        raise ValueError("it has no line with a name, a description and then genes.")
    return sets
