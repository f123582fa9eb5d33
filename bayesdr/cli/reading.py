"""From the files on the command line to a matrix and its sample sheet, row for row."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted
from bayesdr.cli.console import say
from bayesdr.data.readers import names, read_annotation, read_expression, read_samples
from bayesdr.preparation.inputs import id_keys, is_default

LAYOUT = ("header_row", "sheet", "sep", "decimal", "encoding")
MATRIX = ("genes_in", "gene_column", "annotation_columns", "layer")


@dataclass(frozen=True)
class Files:
    """The matrix, with the sheet's rows for those of its samples that the sheet has."""

    X: pd.DataFrame
    sheet: pd.DataFrame
    only_in_sheet: list[str]
    paths: list[Path]
    options: dict[str, Any]

    @property
    def only_in_matrix(self) -> list[str]:
        return self.X.index.difference(self.sheet.index, sort=False).tolist()

    def column(self, name: str, wanted_by: str) -> str:
        """The sheet's own spelling of a column's name."""
        columns = self.sheet.columns.tolist()
        alike = (
            [name] if name in columns else [c for c in columns if names.key(c) == names.key(name)]
        )
        if len(alike) != 1:
            raise ValueError(
                f"The sample sheet has no column {name!r}, which {wanted_by} needs. "
                f"It has {listed(columns, 40)}."
            )
        return alike[0]

    def annotation(self) -> pd.DataFrame | None:
        """What the matrix's file says about its genes."""
        table = read_annotation(self.paths, **self.options)
        return table if table.shape[1] else None

    def matching(self) -> dict[str, Any]:
        return {
            "matched": len(self.sheet),
            "only_in_matrix": self.only_in_matrix,
            "only_in_sheet": self.only_in_sheet,
        }


def read_files(given: dict[str, Any], with_sheet: bool) -> Files:
    """Read the matrix and, if it is named or needed, the sheet; say how their samples match."""
    paths, source = list(given["matrix"]), given["samples"]
    options = _chosen(given, "", *LAYOUT, *MATRIX)
    sheet_options = _chosen(given, "samples_", *LAYOUT) | _chosen(
        given, "", "id_column", "cls_codes"
    )
    if source is not None:
        # The sheet's ids show which way the matrix lies. Its faults are told when it is read again.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            options["samples"] = read_samples(source, **sheet_options).index
    X = read_expression(paths, **options)
    say(f"Read {counted(len(X), 'sample')} × {counted(X.shape[1], 'gene')} from {_named(paths)}.")
    if source is None and not with_sheet:
        return Files(X, pd.DataFrame(index=X.index), [], paths, options)
    if source is None:
        sheet = pd.concat(_own_sheet(path, X, _chosen(given, "", *LAYOUT)) for path in paths)
    else:
        sheet = _read_sheet(source, X, sheet_options)
    name = _named([source] if source else paths)
    files = Files(X, *_matched(X.index, sheet, name), paths, options)
    how = "in order" if is_default(sheet.index) else "by id"
    say(f"Matched {len(files.sheet):,} of the matrix's {len(X):,} samples to {name}, {how}.")
    for where, ids in ("sheet", files.only_in_matrix), ("matrix", files.only_in_sheet):
        if ids:
            say(f"Not in the {where} ({len(ids):,}): {listed(ids, 10)}.")
    return files


def _chosen(given: dict[str, Any], prefix: str, *keys: str) -> dict[str, Any]:
    return {key: given[prefix + key] for key in keys if given[prefix + key] not in (None, ())}


def _named(paths: list[Path]) -> str:
    return str(paths[0]) if len(paths) == 1 else f"{len(paths)} files"


def _read_sheet(path: Path, X: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    try:
        return read_samples(path, samples=X.index, **options)
    except ValueError as error:
        flags = "|".join(LAYOUT).replace("_", "-")
        raise ValueError(re.sub(rf"\(--({flags})\b", r"(--samples-\1", str(error))) from error


def _own_sheet(path: Path, X: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    """What the matrix's own file says about its samples."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        sheet = read_samples(path, samples=X.index, **options)
        if sheet.shape[1] and sheet.index.isin(X.index).all():
            return sheet
    raise ValueError(f"{path} says nothing about its samples. Give a sample sheet with --samples.")


def _matched(ids: pd.Index, sheet: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    """The sheet's rows under the matrix's ids, and the ids of its other rows."""
    if is_default(sheet.index):
        if len(sheet) != len(ids):
            raise ValueError(
                f"{name} has no ids, so it must have one label for each of the matrix's "
                f"{len(ids):,} samples; it has {len(sheet):,}."
            )
        return sheet.set_axis(ids), []
    rows = sheet.index.get_indexer(ids)
    # A spreadsheet turns 007 into 7, in one file or the other.
    ours, theirs = (id_keys(index, pd.Index([0])) for index in (ids, sheet.index))
    if ours.is_unique and theirs.is_unique:
        rows = theirs.get_indexer(ours)
    if (rows < 0).all():
        raise ValueError(
            f"No sample of the matrix ({listed(ids, 3)}) is in {name} ({listed(sheet.index, 3)}). "
            "Name the sheet's column of ids with --id-column; or if the matrix has its genes in "
            "columns, add --genes-in columns."
        )
    others = sheet.index[~np.isin(np.arange(len(sheet)), rows)].tolist()
    return sheet.iloc[rows[rows >= 0]].set_axis(ids[rows >= 0]), others


def read_gene_notes(path: Path, genes: pd.Index) -> pd.DataFrame:
    """The table of --annotation, indexed by the column that holds these genes."""
    table = read_samples(path, samples=genes)
    if not names.overlap(table.index, genes.astype(str)):
        raise ValueError(f"{path} has no column with the matrix's gene ids ({listed(genes, 3)}).")
    return table
