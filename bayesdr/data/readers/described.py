"""Formats that describe their own table and samples: GEO's, GCT and CLS."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesdr.data.readers import names
from bayesdr.data.readers.files import read_lines
from bayesdr.data.readers.grid import Grid, Places
from bayesdr.data.readers.request import option, some
from bayesdr.data.readers.table import Table, table_at

_GEO_FIELDS = ("geo_accession", "title", "source_name_ch1", "source_name_ch2", "platform_id")


def kind_of(grid: Grid) -> str | None:
    """One of "gct" and GEO's "series_matrix", "dataset", "platform" and "sample", or None."""
    tag = re.search(r"(?m)^!(\w+)_table_begin$", "\n".join(grid.firsts[:50_000]))
    return "gct" if grid.firsts[0] in ("#1.2", "#1.3") else tag and tag[1]


def table_of(grid: Grid, kind: str) -> Table:
    if kind == "gct":
        return _gct_table(grid)
    if (last := f"!{kind}_table_end") not in grid.firsts:
        raise ValueError(f"it is cut short: the line {last} is missing. Download it again.")
    header, end = grid.firsts.index(f"!{kind}_table_begin") + 1, grid.firsts.index(last)
    if end <= header + 1:
        raise ValueError(
            "this GEO file describes the samples but has no values, as is usual for RNA-seq. "
            "Use it as the sample sheet, with the counts from the series' supplementary files."
        )
    table = Table(grid, grid.row(header), np.arange(header + 1, end), is_ragged=True)
    if kind == "platform":
        return table
    samples = names.meaning(r"gsm\d+", table.header) if kind == "dataset" else None
    values = {j: table.header[j] for j in samples or range(1, len(table.header))}
    # What a DataSet calls counts are an array's unlogged signals, not reads.
    scale = "intensities" if "!dataset_value_type = count" in grid.firsts[:header] else None
    return replace(table, ids=0, values=values, scale=scale, is_ragged=kind == "dataset")


def _gct_table(grid: Grid) -> Table:
    sizes = " ".join(grid.row(1)).split() if len(grid) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise ValueError("line 2 of a GCT file must give the numbers of genes and samples.")
    n_genes, n_samples, n_gene_facts, n_sample_facts = [*map(int, sizes), 1, 0][:4]
    table = table_at(grid, 2, np.arange(3 + n_sample_facts, len(grid)))
    values = dict(list(enumerate(table.header))[1 + n_gene_facts :])
    if (len(table.rows), len(values)) != (n_genes, n_samples):
        raise ValueError(
            f"line 2 promises {n_genes} genes and {n_samples} samples, but there are "
            f"{len(table.rows)} and {len(values)}. The file is cut short, or was edited."
        )
    missing = -666 if grid.firsts[0] == "#1.3" else np.nan  # as cmapPy writes
    return replace(table, ids=0, values=values, missing=missing)


def samples_of(grid: Grid, kind: str) -> pd.DataFrame:
    if kind == "gct":
        table = _gct_table(grid)
        if table.rows[0] == 3:
            raise ValueError("this GCT file has only ids for its samples. Give its CLS or a sheet.")
        facts = replace(table, rows=np.arange(3, table.rows[0]))
        return turned(facts, list(table.values)).replace(r"^-666(\.0+)?$", "", regex=True)
    fields = _subsets(grid) if kind == "dataset" else _characteristics(grid)
    if not fields.get("geo_accession"):
        raise ValueError("it does not describe its samples. Give the GEO series matrix instead.")
    return pd.DataFrame({name: cells for name, cells in fields.items() if cells}).fillna("")


def turned(table: Table, columns: Places) -> pd.DataFrame:
    """A sample sheet from rows of labels, with a sample in each of these columns."""
    return table.cells(columns).set_axis(table.column(0)).T.reset_index(allow_duplicates=True)


def _characteristics(grid: Grid) -> dict[str, dict[str | int, str]]:
    """Characteristics are gathered by their own names: a line may hold different ones."""
    fields: dict[str, dict[str | int, str]] = {name: {} for name in _GEO_FIELDS}
    for row, tag in enumerate(grid.firsts):
        if (field := tag.removeprefix("!Sample_")) in _GEO_FIELDS:
            fields[field] = dict(enumerate(grid.row(row)[1:]))
        elif field.startswith("characteristics_ch"):
            suffix = "" if field.endswith("1") else field.removeprefix("characteristics")
            for sample, cell in enumerate(grid.row(row)[1:]):
                name, colon, value = cell.partition(": " if ": " in cell else ":")
                name, value = (name.strip() + suffix, value.strip()) if colon else (field, cell)
                if value:
                    column = fields.setdefault(f"{name}_ch1" if name in _GEO_FIELDS else name, {})
                    column[sample] = f"{column[sample]}; {value}" if sample in column else value
    return fields


def _subsets(grid: Grid) -> dict[str, dict[str | int, str]]:
    """A DataSet lists subsets of its samples: each has a type, the column, and a description."""
    fields: dict[str, dict[str | int, str]] = defaultdict(dict)
    lines = (",".join(grid.row(row)) for row in range(grid.firsts.index("!dataset_table_begin")))
    for part in "\n".join(lines).split("^SUBSET")[1:]:
        subset = defaultdict(str, re.findall(r"!subset_(\w+) = (.*)", part))
        for sample in re.findall(r"\w+", subset["sample_id"]):
            fields["geo_accession"][sample] = sample
            fields[subset["type"]][sample] = subset["description"]
    return fields


def cls_samples(path: Path, encoding: str, codes: str | None) -> pd.DataFrame:
    lines = [line.strip() for line in read_lines(path, encoding) if line.strip()]
    if lines and lines[0].lower() == "#numeric":
        profiles = [part.partition("\n") for part in "\n".join(lines).split("\n#")[1:]]
        columns = {name.strip(): values.split() for name, _, values in profiles}
        if len({len(values) for values in columns.values()}) != 1:
            raise ValueError("each #name line must be followed by one value for every sample.")
        return pd.DataFrame(columns)
    if len(lines) < 3 or not lines[0].split()[0].isdecimal() or not lines[1].startswith("#"):
        raise ValueError("a CLS file needs lines of sizes, of '#' and class names, and of labels.")
    n_samples, classes = int(lines[0].split()[0]), lines[1][1:].split()
    labels = " ".join(lines[2:]).split()
    if len(labels) != n_samples:
        raise ValueError(f"line 1 promises {n_samples} labels, but there are {len(labels)}.")
    meaning = _cls_meaning(list(dict.fromkeys(labels)), classes, codes)
    return pd.DataFrame({"class": [meaning[label] for label in labels]})


def _cls_meaning(seen: list[str], classes: list[str], codes: str | None) -> dict[str, str]:
    """Labels are the classes' names, their numbers, or stand for them in order of appearance."""
    if codes not in (None, "number", "appearance"):
        raise ValueError(f"{option('cls_codes')} must be 'number' or 'appearance', not {codes!r}.")
    spelled = {name.casefold(): name for name in classes} | {name: name for name in classes}
    if all(label in spelled or label.casefold() in spelled for label in seen):
        return {label: spelled.get(label) or spelled[label.casefold()] for label in seen}
    readings = {}
    if len(seen) == len(classes):
        readings["appearance"] = dict(zip(seen, classes, strict=True))
    for start in (1, 0):
        numbered = {str(number): name for number, name in enumerate(classes, start)}
        if set(seen) <= set(numbered):
            readings["number"] = numbered
    options = [reading for name, reading in readings.items() if codes in (None, name)]
    if not options:
        raise ValueError(f"the labels {some(seen)} do not fit the classes {some(classes)}.")
    if options[0] != options[-1]:
        raise ValueError(
            f"label {seen[0]} comes first, and programs disagree on what such codes mean. If they "
            f"count the classes on line 2, give {option('cls_codes', 'number')}; if the first to "
            f"appear is {some(classes[0])}, give {option('cls_codes', 'appearance')}."
        )
    return options[0]
