"""Gene ids: combine probes or transcripts into genes, and notice names that Excel has spoilt."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.spelling import advice, listed
from bayesdr._util.text import counted

_MONTH = "(feb|m[aä]r|mrz|apr|sept?|o[ck]t|nov|de[cz])"
_DATE = rf"\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d{{4}}"
#: Headings of a mapping's column of genes, best first, without case or punctuation.
_GENE_HEADINGS = [
    "(gene|hgnc|hugo|mgi)?symbols?|(external)?genename",
    "(ensembl)?gene(stable)?(id)?",
]
#: No logged value is as large, nor any percentage.
_LARGEST_LOGGED = 100


def combined(X: pd.DataFrame, mapping: Any, to: str | None) -> pd.DataFrame:
    """X with a column for each gene, in the order of their first ids.

    A sample's result depends on no other sample, so new samples can be mapped one at a time.
    """
    if not isinstance(X, pd.DataFrame):
        raise TypeError(f"X must be a DataFrame with ids as its columns, not {type(X).__name__}.")
    ids = X.columns.astype(str)
    genes = _genes_of(ids, _pairs(mapping, ids, to))
    known = genes.notna()
    if not known.any():
        raise ValueError(f"The gene map has a gene for none of the ids ({listed(ids, 3)}).")
    if not known.all():
        _warn(
            f"Left out {(~known).sum():,} of {len(ids):,} ids, for which the map has no gene: "
            f"{listed(ids[~known])}."
        )
    by_gene = X.loc[:, known].astype(float).T.groupby(genes[known].to_numpy(), sort=False)
    adds_up = _adds_up(X)
    result = (by_gene.sum(min_count=1) if adds_up else by_gene.mean()).T.rename_axis(columns="gene")
    note = (
        f"{'Summed' if adds_up else 'Averaged'} {counted(int(known.sum()), 'id')} "
        f"into {counted(result.shape[1], 'gene')}."
    )
    result.attrs = X.attrs | {"notes": [*X.attrs.get("notes", []), note]}
    return result


def _adds_up(X: pd.DataFrame) -> bool:
    """Whether the values are reads or abundances, of which a gene has the sum of its parts'."""
    values = X.to_numpy(dtype=float)
    values = values[np.isfinite(values)]
    if (values < 0).any() or X.attrs.get("scale") in ("logged", "intensities"):
        return False
    return bool(values.max(initial=0) > _LARGEST_LOGGED or (values == np.rint(values)).all())


def _pairs(mapping: Any, ids: pd.Index, to: str | None) -> pd.Series:
    """Genes by id, from any form of mapping. An id may occur more than once."""
    if isinstance(mapping, pd.DataFrame):
        table = indexed_by(mapping, ids, "The gene map")
        mapping = table[_gene_column(table, to)]
    elif isinstance(mapping, Mapping):
        mapping = pd.Series(mapping, dtype=object)
    elif not isinstance(mapping, pd.Series):
        raise TypeError(f"A gene map is a dict, Series, DataFrame or file, not {mapping!r:.40}.")
    genes = mapping.dropna().astype(str).str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return genes[~genes.isin(["", "---", "NA"])].rename(index=str)


def _gene_column(table: pd.DataFrame, to: str | None) -> Any:
    keys = {column: _key(column) for column in table}
    for pattern in [re.escape(_key(to))] if to else _GENE_HEADINGS:
        for column, key in keys.items():
            if re.fullmatch(pattern, key):
                return column
    # A tx2gene file has no header, and its genes' ids come next to the transcripts'.
    if not to and (len(keys) == 1 or "column2" in keys.values()):
        return table.columns[0]
    how = advice("map_genes(to=)", "--gene-map-column")
    raise ValueError(f"Name the map's column of genes with {how}: {listed(table.columns, 20)}.")


def _key(heading: object) -> str:
    return re.sub(r"[\W_]", "", str(heading).lower())


def _stems(ids: pd.Index) -> pd.Index:
    """Ids without their version, and without what GENCODE's transcripts have after a bar."""
    return ids.astype(str).str.replace(r"(\.\d+)?(_PAR_Y)?(\|.*)?$", "", regex=True)


def _genes_of(ids: pd.Index, pairs: pd.Series) -> pd.Index:
    """Each id's gene, or NaN. An id of several genes stands for them together: "A///B"."""
    exact = _joined(pairs, "///")
    by_stem = exact.set_axis(_stems(exact.index))
    by_stem = by_stem[by_stem.groupby(level=0).transform("nunique") == 1]
    genes = ids.map(exact)
    return genes.where(genes.notna(), _stems(ids).map(by_stem[~by_stem.index.duplicated()]))


def _joined(column: pd.Series, mark: str) -> pd.Series:
    """One entry for each id: the different ones that it has, joined by a mark."""
    column = column.dropna()
    column = column[~pd.MultiIndex.from_arrays([column.index, column]).duplicated()]
    several = column.index.duplicated(keep=False)
    if not several.any():
        return column
    texts = column[several].astype(str).groupby(level=0, sort=False).agg(mark.join)
    return pd.concat([column[~several], texts])


def indexed_by(table: pd.DataFrame, ids: pd.Index, what: str) -> pd.DataFrame:
    """The table, indexed by whichever column has most of these ids, in any version."""
    if not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index(allow_duplicates=True)
    table, stems = table.loc[:, ~table.columns.duplicated()], _stems(ids)
    shared = {
        column: stems.isin(_stems(pd.Index(table[column].dropna()))).sum() for column in table
    }
    if not any(shared.values()):
        raise ValueError(f"{what} has no column with the matrix's gene ids ({listed(ids, 3)}).")
    return table.set_index(max(shared, key=shared.__getitem__))


def annotation_for(table: pd.DataFrame, genes: pd.Index, what: str) -> pd.DataFrame:
    """The table with one row for each of its genes, spelt as in `genes`."""
    table = indexed_by(table, genes, what)
    spelling = pd.Series(genes.astype(str), _stems(genes)).groupby(level=0).first()
    ours = _stems(table.index).map(spelling)
    table.index = table.index.where(table.index.isin(genes) | ours.isna(), ours)
    table = table[table.index.notna()]
    columns = {name: _joined(column, "; ") for name, column in table.items()}
    return pd.DataFrame(columns, index=table.index.unique())


def dates_apart(genes: pd.Index) -> pd.Index:
    """The names, with repeated dates numbered: Excel makes 1-Mar of both MARC1 and MARCH1."""
    names = pd.Series(genes, dtype=str)
    dates = names[names.str.fullmatch(_DATE, case=False)]
    if len(dates):
        _warn(
            "Some gene names look like dates, which Excel makes of symbols such as MARCH1 and "
            f"SEPT2: {listed(dates, 30)}. Each is kept as a gene of its own."
        )
        numbers = dates.groupby(dates).cumcount() + 1
        names.update((dates + " (" + numbers.astype(str) + ")")[numbers > 1])
    return pd.Index(names, name="gene")


def _warn(message: str) -> None:
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),), stacklevel=2)
