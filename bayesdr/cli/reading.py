"""From the files on the command line to a matrix and its sample sheet, row for row.

`read_files` serves one matrix. For several, call it once for each, with that one's `paths`.
"""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted
from bayesdr.cli.console import say
from bayesdr.data.gene_ids import annotation_for
from bayesdr.data.readers import map_genes, names, read_annotation, read_expression, read_samples
from bayesdr.data.readers.portals import FOLLOW_UP
from bayesdr.data.readers.request import LAYOUT, layout_prefix
from bayesdr.data.readers.samples import read_gene_table
from bayesdr.preparation.labels import is_default
from bayesdr.study.ids import Matching, match_ids

MATRIX = ("genes_in", "gene_column", "value_column", "sample_column", "annotation_columns", "layer")


@dataclass(frozen=True)
class Files:
    """The matrix, with the sheet's rows for those of its samples that the sheet has.

    `patients` has, for each row of `sheet`, the sheet's own id of the row that it came from,
    or cBioPortal's id of the patient.
    `notes` say how ids that differ were matched. `paths` and `options` read the matrix again.
    """

    X: pd.DataFrame
    sheet: pd.DataFrame
    only_in_sheet: list[str]
    paths: list[Path]
    options: dict[str, Any]
    patients: pd.Series | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def only_in_matrix(self) -> list[str]:
        return self.X.index.difference(self.sheet.index, sort=False).tolist()

    def column(self, name: str, wanted_by: str) -> str:
        """The sheet's own spelling of a column's name."""
        if (found := _spelt(name, self.sheet.columns)) is not None:
            return found
        if self.sheet.size and self.sheet.columns.isin(self.X.columns).all():
            raise ValueError(
                f"The matrix has nothing named {name!r}, which {wanted_by} needs. "
                "Give a sample sheet with --samples."
            )
        raise ValueError(
            f"The sample sheet has no column {name!r}, which {wanted_by} needs. "
            f"It has {listed(self.sheet.columns, 40)}."
        )

    def annotation(self) -> pd.DataFrame | None:
        """What the matrix's file says about its genes, unless a map has replaced them."""
        with warnings.catch_warnings(action="ignore"):  # they were given when X was read
            table = read_annotation(self.paths, **self.options)
        return table if table.shape[1] and table.index.equals(self.X.columns) else None

    def matching(self) -> dict[str, Any]:
        return {
            "matched": len(self.sheet),
            "only_in_matrix": self.only_in_matrix,
            "only_in_sheet": self.only_in_sheet,
        }


def read_files(
    given: dict[str, Any], with_sheet: bool, paths: Iterable[Path] | None = None
) -> Files:
    """Read a matrix and, if it is named or needed, the sheet; say how their samples match.

    `paths` are the files or folders of one matrix; by default the command's MATRIX.
    """
    paths, source = list(given["matrix"] if paths is None else paths), given["samples"]
    X, options = read_matrix(paths, given)
    if source is None and not with_sheet:
        return Files(X, pd.DataFrame(index=X.index), [], paths, options)
    sheet = _own_sheet(paths, X, given) if source is None else read_sheet(source, X.index, given)
    name = _named([source] if source else paths)
    matching = _matched(X.index, sheet, name)
    rows, ids = matching.rows[matching.found], X.index[matching.found]
    others = sheet.index.delete(rows).tolist()
    patients = pd.Series(np.asarray(sheet.get("PATIENT_ID", sheet.index))[rows], ids)
    files = Files(
        X, sheet.iloc[rows].set_axis(ids), others, paths, options, patients, matching.notes
    )
    how = "in order" if is_default(sheet.index) or is_default(X.index) else "by id"
    say(f"Matched {len(files.sheet):,} of the matrix's {len(X):,} samples to {name}, {how}.")
    for note in matching.notes:
        say(note)
    for where, lacking in ("sheet", files.only_in_matrix), ("matrix", files.only_in_sheet):
        if lacking:
            say(f"Not in the {where} ({len(lacking):,}): {listed(lacking, 10)}.")
    return files


def read_matrix(paths: list[Path], given: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One matrix with its genes mapped, and the options of `read_expression` that read it."""
    options = _chosen(given, "", *LAYOUT, *MATRIX)
    if given["samples"] is not None:
        # The sheet's ids show which way the matrix lies. Its faults are told when it is read again.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            options["samples"] = read_samples(given["samples"], **_sheet_options(given)).index
    X = read_expression(paths, **options)
    if given.get("gene_map") is not None:
        X = map_genes(X, given["gene_map"], given.get("gene_map_column"))
    say(f"Read {counted(len(X), 'sample')} × {counted(X.shape[1], 'gene')} from {_named(paths)}.")
    for note in X.attrs["notes"]:
        say(note)
    return X, options


def read_sheet(path: Path, ids: pd.Index, given: dict[str, Any]) -> pd.DataFrame:
    """The sheet of --samples, indexed by the column that matches these ids best."""
    token = layout_prefix.set("samples_")
    try:
        sheet = read_samples(path, samples=ids, **_sheet_options(given))
    finally:
        layout_prefix.reset(token)
    for note in sheet.attrs.pop("notes", []):
        say(note)
    time = _spelt(given.get("time") or "", sheet.columns)
    if FOLLOW_UP in sheet and time and time.endswith("days_to_death"):
        say(f"{time} is empty for the living, so their time is that of their last follow-up.")
        sheet[time] = sheet[FOLLOW_UP]
    return sheet


def read_gene_notes(path: Path, genes: pd.Index) -> pd.DataFrame:
    """The table of --annotation, with one row for each gene, indexed like these genes."""
    return annotation_for(read_gene_table(path), genes, str(path))


def _chosen(given: dict[str, Any], prefix: str, *keys: str) -> dict[str, Any]:
    return {key: given[prefix + key] for key in keys if given.get(prefix + key) not in (None, ())}


def _sheet_options(given: dict[str, Any]) -> dict[str, Any]:
    return _chosen(given, "samples_", *LAYOUT) | _chosen(given, "", "id_column", "cls_codes")


def _named(paths: list[Path]) -> str:
    return str(paths[0]) if len(paths) == 1 else f"{len(paths)} files"


def _spelt(name: str, columns: pd.Index) -> str | None:
    """The one column of this name: as typed, in any case, or after GDC's "demographic."."""
    if name in columns:
        return name
    alike = [column for column in columns if names.key(column) == names.key(name)]
    alike = alike or [column for column in columns if column.endswith(f".{name}")]
    return alike[0] if len(alike) == 1 else None


def _own_sheet(paths: list[Path], X: pd.DataFrame, given: dict[str, Any]) -> pd.DataFrame:
    """What the matrix's own files say about its samples."""
    sheets = []
    for path in paths:
        with suppress(ValueError, IsADirectoryError), warnings.catch_warnings(action="ignore"):
            sheets.append(read_samples(path, samples=X.index, **_chosen(given, "", *LAYOUT)))
    if len(sheets) < len(paths) or not all(s.size and s.index.isin(X.index).any() for s in sheets):
        raise ValueError(
            f"{_named(paths)} says nothing about its samples. Give a sample sheet with --samples; "
            "or if its rows are samples with their labels, add --genes-in columns."
        )
    sheet = pd.concat(sheets)
    # Of a very wide table, the sheet has only the columns that look like labels.
    for name in [*(given.get("response") or ()), given.get("time"), given.get("event")]:
        if name not in sheet and list(X.columns).count(name) == 1:
            sheet[name] = X[name]
    return sheet


def _matched(ids: pd.Index, sheet: pd.DataFrame, name: str) -> Matching:
    if is_default(sheet.index) or is_default(ids):
        if len(sheet) != len(ids):
            lacking = "The matrix" if is_default(ids) else name
            raise ValueError(
                f"{lacking} has no ids, so {name} must have one row for each of the matrix's "
                f"{len(ids):,} samples, in order; it has {len(sheet):,}."
            )
        return Matching(np.arange(len(ids)), [])
    matching = match_ids(ids, sheet.index, name)
    if not matching.found.any():
        raise ValueError(
            f"No sample of the matrix ({listed(ids, 3)}) is in {name} ({listed(sheet.index, 3)}). "
            f"{_way_to_match(sheet, name)}"
        )
    return matching


def _way_to_match(sheet: pd.DataFrame, name: str) -> str:
    if FOLLOW_UP in sheet:
        return "To name GDC's files by barcode, put GDC's gdc_sample_sheet file in their folder."
    if "data_clinical_patient" in name:
        return "It lists patients: put cBioPortal's data_clinical_sample file beside it."
    return (
        "Name the sheet's column of ids with --id-column; or if the matrix has its genes in "
        "columns, add --genes-in columns."
    )
