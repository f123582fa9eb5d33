"""Read an expression matrix, or its genes' annotation, from any supported file."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesdr.data import gene_ids
from bayesdr.data.readers import described, folders, formats, matrix, names, portals, roles
from bayesdr.data.readers.files import format_of, read_grid
from bayesdr.data.readers.grid import check_cells
from bayesdr.data.readers.request import Request, explained, some, warn
from bayesdr.data.readers.samples import read_gene_table

type FileName = str | PathLike[str]

_CONTAINERS = {"h5ad": folders.read_h5ad, "mtx": folders.read_10x}


def read_expression(
    path: FileName | Sequence[FileName],
    *,
    genes_in: Literal["rows", "columns"] | None = None,
    samples: Iterable[Any] | None = None,
    gene_column: str | None = None,
    value_column: str | None = None,
    sample_column: str | None = None,
    annotation_columns: str | Iterable[str] = (),
    gene_map: Any = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    layer: str | None = None,
) -> pd.DataFrame:
    """Read expression values from a table, a pipeline's output or a portal's download.

    Parameters
    ----------
    path : a file; or several with the same genes, or their folder, such as one for each sample.
    genes_in : "rows" or "columns". By default rows, unless `samples` shows otherwise.
    samples : the sample sheet's ids. They settle the orientation, and select nothing.
    gene_column : the column with the gene names; by default the first that holds ids.
    value_column : what to take in place of a format's usual values, such as "TPM" or "iBAQ".
    sample_column : a long table's column of sample ids; goes with the two above.
    annotation_columns : further columns that hold no expression values.
    gene_map : from transcripts or probes to genes, as for `map_genes`.
    header_row : the header's line in the file, counted from 1.
    sheet : a workbook's sheet, by name or by number from 1; by default the first visible one.
    sep, decimal : the marks between cells and before decimals; by default found from the file.
    encoding : of a text file.
    layer : for h5ad, a layer's name or "raw"; by default X.

    Returns
    -------
    DataFrame of samples × genes, with ids as text. `attrs["notes"]` says what was taken and what
    left out, and `attrs["scale"]` what the values are, if the format tells.

    Examples
    --------
    >>> X = read_expression("salmon/", gene_map="tx2gene.tsv")  # doctest: +SKIP
    """
    layout = header_row, sheet, sep, decimal, encoding
    columns = gene_column, sample_column, value_column, annotation_columns
    request = Request(samples, *layout, genes_in, *columns, layer)
    paths, frames = _paths(path), []
    for file in paths:
        frames.append(_read(file, request))
        check_cells(len(frames) * frames[0].size)
    scales = {frame.attrs.pop("scale", None) for frame in frames}
    X = frames[0] if len(frames) == 1 else folders.joined(frames, paths)
    X = portals.by_barcode(X, paths[0], request)
    with explained(before=f"{paths[0]}: " if len(paths) == 1 else ""):
        if twice := names.repeated(X.index):
            raise ValueError(f"these sample names occur more than once: {some(twice)}.")
        if (X.index == "").any():
            raise ValueError(f"sample number {(X.index == '').argmax() + 1} has no name.")
        if (empty := np.isnan(X.to_numpy()).all(axis=1)).all():
            raise ValueError("all its values are missing.")
    if empty.any():
        warn(f"Left out each sample that has no values: {some(X.index[empty])}.")
        X = X[~empty]
    X.index.name, X.columns = "sample", gene_ids.dates_apart(X.columns)
    X.attrs = {"notes": list(dict.fromkeys(request.notes))}
    X.attrs |= {"scale": scales.pop()} if len(scales) == 1 and None not in scales else {}
    return X if gene_map is None else map_genes(X, gene_map)


def read_annotation(path: FileName | Sequence[FileName], **options: Any) -> pd.DataFrame:
    """Read what an expression file, or a GEO platform's table, says about its genes.

    Takes the options of `read_expression`. Of several files, the first is read.

    Returns
    -------
    DataFrame with a row for each gene of `read_expression`, and perhaps no columns.
    """
    if (gene_map := options.pop("gene_map", None)) is not None:
        return pd.DataFrame(index=read_expression(path, gene_map=gene_map, **options).columns)
    table = _read(_paths(path)[0], Request(**options), needs_values=False)
    return table.set_axis(gene_ids.dates_apart(table.index))


def map_genes(X: pd.DataFrame, mapping: Any, to: str | None = None) -> pd.DataFrame:
    """Combine probes or transcripts into genes: sum counts and abundances, and average the rest.

    Parameters
    ----------
    X : samples × probes or transcripts. An id also matches another version of itself.
    mapping : a dict or Series from id to gene, or a table or its file (tx2gene, a GEO platform).
    to : the table's column of genes; by default its symbols, or else its gene ids.

    Returns
    -------
    DataFrame of samples × genes. Ids without a gene are left out, and named in a warning.

    Examples
    --------
    >>> map_genes(pd.DataFrame({"t1.4": [20], "t2.1": [30]}), {"t1": "A", "t2": "A"})["A"].item()
    50.0
    """
    is_file = isinstance(mapping, str | PathLike)
    return gene_ids.combined(X, read_gene_table(mapping) if is_file else mapping, to)


def _paths(path: FileName | Sequence[FileName]) -> list[Path]:
    given = [Path(p).expanduser() for p in ([path] if isinstance(path, str | PathLike) else path)]
    if not given:
        raise ValueError("No expression file was given.")
    return [file for p in given for file in (folders.files_in(p) if p.is_dir() else [p])]


def _read(path: Path, request: Request, needs_values: bool = True) -> pd.DataFrame:
    """One file's values, or else its annotation of the genes."""
    with explained(before=f"{path}: "):
        if read := _CONTAINERS.get(format_of(path)):
            values, facts = read(path, request)
            return values if needs_values else facts
        grid, name = read_grid(path, request), folders.sample_name(path)
        formats.refuse_unread(grid)
        if (kind := described.kind_of(grid)) in ("platform", "sample") and needs_values:
            is_family = any(tag.startswith("^SERIES") for tag in grid.firsts[:100])
            what = "a GEO series' family file" if is_family else f"a GEO {kind}'s table"
            raise ValueError(f"it is {what}. For the values, give the series matrix.")
    if kind == "platform" or (grid.firsts[0].startswith("#ID =") and not needs_values):
        return (facts := read_gene_table(path, request)).set_index(facts.columns[0])
    with explained(before=f"{path}: ", after=grid.hint):
        table = described.table_of(grid, kind) if kind else formats.table_of(grid, request, name)
        table = matrix.without_summaries(roles.with_roles(table, request), request)
        return (matrix.expression if needs_values else matrix.annotation)(table, request)
