"""Which of a model's genes are in which sets: by their own names, or through an annotation."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesdr._util.spelling import listed, option
from bayesdr.genes.annotation import annotated
from bayesdr.preparation.gene_names import VERSIONED
from bayesdr.preparation.labels import is_default

#: What stands between the symbols of a probe or a protein group that has several.
BETWEEN = re.compile(r"\s*(?:///?|[;,|])\s*")


@dataclass(frozen=True, eq=False)
class Membership:
    """The sets that have any of the genes.

    Attributes
    ----------
    sets : their names.
    weights : sets × genes. The k probes of one member each weigh 1 / k, so a row sums to the
        number of members that were found.
    symbols : each gene's first name that is in any set, or "".
    sentence : how many genes matched, and how.
    """

    sets: pd.Index
    weights: sparse.csr_array
    symbols: list[str]
    sentence: str


def match_sets(
    sets: Mapping[Any, Iterable[Any]], names: pd.Index, annotation: Any = None
) -> Membership:
    """Match by the genes' names or by the annotation's column, whichever finds the most.

    Letter case and the versions of Ensembl and RefSeq ids are ignored.
    """
    members = _members(sets)
    known = set().union(*members.values())
    source = ""
    found: list[list[str]] = []
    for candidate, texts in _sources(names, annotation):
        aliases = [[name for name in _aliases(text) if _key(name) in known] for text in texts]
        if sum(map(bool, aliases)) > sum(map(bool, found)):
            source, found = candidate, aliases
    if not source:
        raise ValueError(_no_match(members, names, annotation))

    probes: dict[str, list[int]] = {}
    for gene, aliases_of_gene in enumerate(found):
        for key in set(map(_key, aliases_of_gene)):
            probes.setdefault(key, []).append(gene)
    present = {name: sorted(keys & probes.keys()) for name, keys in members.items()}
    present = {name: keys for name, keys in present.items() if keys}
    rows, columns, weights = zip(
        *(
            (row, gene, 1 / len(probes[key]))
            for row, keys in enumerate(present.values())
            for key in keys
            for gene in probes[key]
        ),
        strict=True,
    )
    return Membership(
        pd.Index(list(present), name="set", tupleize_cols=False),
        sparse.csr_array((weights, (rows, columns)), shape=(len(present), len(names))),
        [aliases[0] if aliases else "" for aliases in found],
        f"{sum(map(bool, found)):,} of {len(names):,} genes matched {len(present):,} of "
        f"{len(members):,} sets, {source}.",
    )


def _members(sets: Mapping[Any, Iterable[Any]]) -> dict[Any, set[str]]:
    if not isinstance(sets, Mapping) or not sets:
        raise ValueError("sets must be a dict of each set's genes, as read_gene_sets gives.")
    for name, genes in sets.items():
        if isinstance(genes, str) or not isinstance(genes, Iterable):
            raise ValueError(f"The set {name!r} must be a list of genes, not {genes!r}.")
    return {name: {_key(_text(gene)) for gene in genes} - {""} for name, genes in sets.items()}


def _sources(names: pd.Index, annotation: Any) -> Iterator[tuple[str, Iterable[Any]]]:
    """Each way to name the genes: how it is described, and a text for each gene."""
    if not is_default(names):
        yield "by name", names
    if annotation is None:
        return
    notes = pd.DataFrame(annotation)
    # Other numbers, such as positions, could equal Entrez ids by accident.
    for heading, column in notes.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        if not numeric or re.search(r"entrez|ncbi|gene.?id", str(heading), re.IGNORECASE):
            texts = column.map(_text).rename("text")
            table = annotated(pd.DataFrame(index=names.rename("gene")), texts)
            yield f"through the annotation's {str(heading)!r}", table["text"]


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.0f}" if isinstance(value, float | np.floating) else str(value).strip()


def _aliases(value: Any) -> list[str]:
    text = _text(value)
    return list(dict.fromkeys([text, *BETWEEN.split(text)]))


def _key(name: str) -> str:
    return re.sub(VERSIONED, r"\1\2", name.upper())


def _no_match(members: dict[Any, set[str]], names: pd.Index, annotation: Any) -> str:
    largest = max(members.values(), key=len)
    theirs = listed(sorted(largest)[:3]) or "nothing"
    remedy = (
        f"Give {option('annotation')} a table that has each gene's name as the sets spell it"
        if annotation is None
        else "No column of the annotation has such names. Add one"
    )
    ours = "have no names" if is_default(names) else f"are named like {listed(names[:3])}"
    return (
        f"No gene is in any set: the model's genes {ours}, and the "
        f"sets hold names like {theirs}. {remedy}, or use sets with the model's kind of name."
    )
