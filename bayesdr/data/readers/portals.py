"""What GDC and cBioPortal spread over several rows, columns and files, put in one sample sheet."""

import re
from pathlib import Path

import pandas as pd

from bayesdr.data.readers import names
from bayesdr.data.readers.files import read_grid
from bayesdr.data.readers.folders import sample_name
from bayesdr.data.readers.request import Request, warn
from bayesdr.data.readers.table import find_sheet
from bayesdr.study.barcodes import patient_of

FOLLOW_UP = "days_to_death_or_last_follow_up"
_CASE = "(cases?)?submitterid"


def completed(cells: pd.DataFrame, path: Path, request: Request) -> pd.DataFrame:
    """The cells of any sample sheet, with what a portal's table leaves to be worked out."""
    if "PATIENT_ID" in cells and request.samples and not any(map(patient_of, request.samples)):
        return _with_other_half(cells, path, request)
    if "File ID" in cells and "File Name" in cells:  # GDC's list of the files in a download
        return cells.assign(file_sample=[sample_name(Path(name)) for name in cells["File Name"]])
    return _with_follow_up(cells, path, request)


def _with_other_half(cells: pd.DataFrame, path: Path, request: Request) -> pd.DataFrame:
    """cBioPortal keeps the patients in one file, and which samples are theirs in another."""
    if cells["PATIENT_ID"].isin(request.samples).any():
        return cells
    ours, theirs = ("sample", "patient") if "SAMPLE_ID" in cells else ("patient", "sample")
    other = _beside(path, path.name.replace(ours, theirs), request)
    if "PATIENT_ID" not in other:
        return cells
    other = other[["PATIENT_ID", *other.columns.difference(cells.columns, sort=False)]]
    return cells.merge(other, "left" if ours == "sample" else "inner").fillna("")


def _with_follow_up(cells: pd.DataFrame, path: Path, request: Request) -> pd.DataFrame:
    """GDC has one column of times for the dead, and others for the living."""
    case, status = _field(cells, _CASE), _field(cells, "(demographic)?vitalstatus")
    death = _field(cells, "(demographic)?daystodeath")
    if case is None or status is None or death is None:
        return cells
    seen = pd.Series(index=case.unique(), dtype=float)
    for table in cells, _beside(path, "follow_up.tsv", request):
        if (days := _field(table, "(diagnoses|followups)?daysto(last)?followup")) is not None:
            latest = pd.to_numeric(days, errors="coerce").groupby(_field(table, _CASE))
            seen = pd.concat([seen, latest.max()], axis=1).max(axis=1)
    request.notes.append(
        f"Added {FOLLOW_UP!r}: days to death for the dead, and to last follow-up for the rest."
    )
    if untimed := case[(status.str.lower() == "alive") & case.map(seen).isna()].nunique():
        warn(
            f"{untimed:,} living patients have no follow-up. Is GDC's follow_up.tsv beside {path}?"
        )
    time = death.where(status.str.lower() == "dead", case.map(seen).astype(str).fillna(""))
    cells = cells.assign(**{FOLLOW_UP: time}).replace(["'--", "Not Reported", "not reported"], "")
    if (primary := _field(cells, "(diagnoses)?diagnosisisprimarydisease")) is None:
        return cells
    is_primary = primary.str.lower() == "true"
    request.notes.append("Of a patient's diagnoses, those marked as the primary disease were read.")
    return cells[is_primary | ~is_primary.groupby(case).transform("any")].reset_index(drop=True)


def by_barcode(X: pd.DataFrame, path: Path, request: Request) -> pd.DataFrame:
    """GDC names files at random. Its sample sheet, in or beside their folder, has barcodes."""
    is_from_gdc = re.search(r"star_gene_counts|\.htseq\.counts|\.FPKM|\.mirnas\.", path.name)
    for folder in path.absolute().parents[:3] if is_from_gdc else []:
        for found in sorted(folder.glob("gdc_sample_sheet*.tsv"), reverse=True):
            sheet = completed(_beside(folder / path.name, found.name, request), found, request)
            barcodes = sheet["Sample ID"].str.split(",").str[0]  # pooled portions are all listed
            ids = X.index.map(dict(zip(sheet["file_sample"], barcodes, strict=True)))
            if ids.notna().all():
                repeats = ids.to_series().groupby(level=0).cumcount()  # aliquots of one sample
                return X.set_axis([f"{i}-{n + 1}" if n else i for i, n in repeats.items()])
    return X


def _field(cells: pd.DataFrame, pattern: str) -> pd.Series | None:
    return next((cells.iloc[:, column] for column in names.meaning(pattern, cells.columns)), None)


def _beside(path: Path, name: str, request: Request) -> pd.DataFrame:
    if name == path.name or not path.with_name(name).is_file():
        return pd.DataFrame()
    request.notes.append(f"Also read {name}, from the same folder.")
    table = find_sheet(read_grid(path.with_name(name), Request(encoding=request.encoding)), None)
    return table.cells(range(len(table.header)))
