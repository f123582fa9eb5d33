"""The options that say how files are read."""

from typing import Any

import click

from bayesdr.cli.options import FILE, option, together

MATRIX, SHEET = "Reading the matrix", "Reading the sample sheet"


def _layout(prefix: str, section: str) -> list[Any]:
    """The options that both readers have."""
    described: dict[str, Any] = {
        "header-row": ("N", int, "The header's line, counted from 1."),
        "sheet": ("NAME|N", str, "A workbook's sheet; by default the first visible one."),
        "sep": ("MARK", str, "The mark between cells, or tab; by default found from the file."),
        "decimal": (".|,", click.Choice([".", ","]), "The decimal mark."),
        "encoding": ("NAME", str, "The text's encoding; by default UTF-8."),
    }
    return [
        option(f"--{prefix}{name}", metavar=metavar, type=kind, section=section, help=text)
        for name, (metavar, kind, text) in described.items()
    ]


reading = together(
    option(
        "--genes-in",
        type=click.Choice(["rows", "columns"]),
        section=MATRIX,
        help="By default rows, unless the sample sheet's ids show otherwise.",
    ),
    option("--gene-column", metavar="COLUMN", section=MATRIX, help="The column of gene names."),
    option(
        "--value-column",
        metavar="COLUMN",
        section=MATRIX,
        help="What to take in place of a format's usual values, such as TPM, reverse or iBAQ.",
    ),
    option(
        "--sample-column",
        metavar="COLUMN",
        section=MATRIX,
        help="A long table's column of sample ids. Goes with the two above.",
    ),
    option(
        "--gene-map",
        type=FILE,
        section=MATRIX,
        help="A table from transcripts or probes to genes, such as tx2gene or a GEO platform. "
        "Counts are summed, and logged values averaged.",
    ),
    option(
        "--gene-map-column",
        metavar="COLUMN",
        section=MATRIX,
        help="The map's column of genes; by default its symbols, or else its gene ids.",
    ),
    option(
        "--annotation-columns",
        metavar="COLUMN",
        multiple=True,
        section=MATRIX,
        help="A column that holds no expression values. Repeat it for more.",
    ),
    option("--layer", metavar="NAME", section=MATRIX, help="For h5ad: a layer, or raw."),
    *_layout("", MATRIX),
    option("--id-column", metavar="COLUMN", section=SHEET, help="The column of sample ids."),
    option(
        "--cls-codes",
        type=click.Choice(["number", "appearance"]),
        section=SHEET,
        help="How a CLS file's codes stand for its classes.",
    ),
    *_layout("samples-", SHEET),
)
