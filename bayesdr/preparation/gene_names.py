"""One rule for gene names, at fit and at prediction.

Columns that share a name are averaged. Columns with a blank name are called "(unnamed 1)" and so
on, in order; in new samples they are recognised only if the other genes keep their order. An
Ensembl or RefSeq id matches the same id with another version or none, unless that is ambiguous.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.preparation.inputs import ONLY_BLOCK, Matrix
from bayesdr.preparation.labels import id_keys, is_default

UNNAMED = "(unnamed "
VERSIONED = r"^(ENS[A-Z]*\d+|[NX][MRP]_\d+)\.\d+(_PAR_Y)?$"


def with_unique_genes(matrix: Matrix) -> Matrix:
    """The matrix with one column for each name."""
    genes = matrix.genes
    if is_default(genes):
        return matrix
    keys = id_keys(genes, genes)
    blank = genes.isna() | (keys == "")
    if blank.any():
        numbered = [f"{UNNAMED}{k})" for k in blank.cumsum()]
        genes = pd.Index(np.where(blank, numbered, genes.astype(str)), name=genes.name)
        keys = id_keys(genes, genes)
    repeated = keys.duplicated(keep=False)
    if not repeated.any():
        return replace(matrix, genes=genes)
    first = ~keys.duplicated()
    values = matrix.values[:, first]
    means = pd.DataFrame(matrix.values[:, repeated].T).groupby(keys[repeated], sort=False).mean()
    values[:, repeated[first]] = means.to_numpy().T
    return replace(matrix, values=values, genes=genes[first])


def positions(wanted: pd.Index, given: pd.Index) -> Array:
    """Where each wanted gene is among the given ones, or −1."""
    if wanted.equals(given):
        return np.arange(len(wanted))
    keys, theirs = id_keys(wanted, given), id_keys(given, wanted)
    found = _among_single(keys, theirs)
    if (found < 0).any():
        stems = _without_version(keys)
        by_stem = _among_single(stems, _without_version(theirs))
        found = np.where((found < 0) & ~stems.duplicated(keep=False), by_stem, found)
    unnamed = np.asarray(keys.str.startswith(UNNAMED))
    moved = np.any(np.diff(found[found >= 0]) < 0) and unnamed.sum() > 1
    if moved or unnamed.sum() != theirs.str.startswith(UNNAMED).sum():
        found[unnamed] = -1
    return found


def _among_single(keys: pd.Index, theirs: pd.Index) -> Array:
    """Where each key is among those of theirs that occur once, or −1."""
    single = np.flatnonzero(~theirs.duplicated(keep=False))
    return np.append(single, -1)[theirs[single].get_indexer(keys)]


def _without_version(keys: pd.Index) -> pd.Index:
    return keys.str.replace(VERSIONED, r"\1\2", regex=True)


def qualified(block: str, genes: pd.Index) -> pd.Index:
    """The genes' names as "block:gene"."""
    return pd.Index([f"{block}:{gene}" for gene in genes], dtype=object)


def distinct_labels(genes: dict[str, pd.Index]) -> dict[str, pd.Index]:
    """Labels for each block's genes: "block:gene" for a number or a name that two blocks have."""
    texts = {block: names.astype(str) for block, names in genes.items()}
    every = pd.Index(np.concatenate([names.unique() for names in texts.values()]))
    shared = every[every.duplicated()]
    return {
        block: names.where(
            ~(names.isin(shared) | is_default(genes[block])), qualified(block, names)
        )
        for block, names in texts.items()
    }


def panel_positions(panel: Any, genes: dict[str, pd.Index]) -> dict[str, Array]:
    """Where a panel's genes are, for each block that has any.

    A name means that gene in every block that has it. "block:gene", a (block, gene) pair or a
    dict of names by block means it in one.
    """
    if isinstance(panel, str):
        panel = [panel]
    if isinstance(panel, Mapping):
        panel = [(block, gene) for block, names in panel.items() for gene in names]
    if ONLY_BLOCK not in genes:
        panel = [":".join(map(str, gene)) if isinstance(gene, tuple) else gene for gene in panel]
    wanted = pd.Index(panel).unique()
    if wanted.empty:
        raise ValueError("genes must name columns of X; it is empty.")
    chosen, lacking = {}, np.ones(len(wanted), bool)
    for block, names in genes.items():
        found = positions(wanted, names)
        if block != ONLY_BLOCK:
            within = pd.Index([str(gene).removeprefix(f"{block}:") for gene in wanted])
            found = np.where(found < 0, positions(within, names), found)
        lacking &= found < 0
        if (found >= 0).any():
            chosen[block] = pd.unique(found[found >= 0])
    if lacking.any():
        raise ValueError(f"genes must name columns of X; it lacks {listed(wanted[lacking])}.")
    return chosen
