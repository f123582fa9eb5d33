"""A user's notes on the genes, joined to the genes of a model."""

from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.preparation.gene_names import positions


def annotated(table: pd.DataFrame, annotation: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The table with each gene's annotation after its scores.

    Where a gene has several rows, a column of text holds its distinct values, joined by "; ", and
    any other column holds the first.
    """
    notes = _one_row_each(pd.DataFrame(annotation))
    genes = table.index.get_level_values("gene")
    found = _rows(genes, notes.index)
    if "block" in table:
        # A name that two blocks share is labelled "block:name".
        bare = [str(g).removeprefix(f"{b}:") for g, b in zip(genes, table["block"], strict=True)]
        found = np.where(found < 0, _rows(pd.Index(bare), notes.index), found)
    if (found < 0).all():
        raise ValueError(
            f"annotation must be indexed by gene ({listed(genes, 3)}), "
            f"not by {listed(notes.index, 3)}."
        )
    notes = notes.reset_index(drop=True).reindex(found).set_axis(table.index)
    clashes = {name: f"{name}_annotation" for name in notes.columns.intersection(table.columns)}
    return pd.concat([table, notes.rename(columns=clashes)], axis=1)


def _rows(genes: pd.Index, known: pd.Index) -> Array:
    """Where each gene is among the known ones, or −1; a gene may be asked for several times."""
    codes, distinct = genes.factorize()
    return positions(distinct, known)[codes]


def _one_row_each(notes: pd.DataFrame) -> pd.DataFrame:
    notes = notes[notes.index.notna()]
    first, repeated = notes[~notes.index.duplicated()].copy(), notes.index.duplicated(keep=False)
    for k in range(notes.shape[1] if repeated.any() else 0):
        column = notes.iloc[repeated, k].dropna()
        if pd.api.types.infer_dtype(column) in ("string", "categorical"):
            texts: dict[Any, dict[str, None]] = {}
            for gene, text in column.items():
                texts.setdefault(gene, {})[str(text)] = None
            joined = pd.Series({gene: "; ".join(distinct) for gene, distinct in texts.items()})
            first.isetitem(k, joined.reindex(first.index).fillna(first.iloc[:, k].astype(object)))
    return first
