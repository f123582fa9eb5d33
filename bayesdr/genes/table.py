"""Relevance, coefficients and effects together: the gene table, and the draws behind it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.intervals import IntervalKind, check_probability, interval_around
from bayesdr._util.spelling import listed
from bayesdr.genes.effects import Effects, select
from bayesdr.genes.relevance import Resamples, ranks
from bayesdr.genes.replication import top_probability
from bayesdr.preparation.gene_names import positions

CHAINS = 2


@dataclass(frozen=True, eq=False)
class GeneScores:
    """All that is known about the genes, for one response.

    `coefficients` (genes × contrasts) are those of the fit to all samples.
    """

    genes: pd.Index
    contrasts: list[str]
    coefficients: Array
    resamples: Resamples
    effects: Effects

    @property
    def order(self) -> Array:
        return np.argsort(-self.resamples.mean_relevance, kind="stable")

    def table(
        self, prob: float, fdr: float, top: int, kind: IntervalKind, by_class: bool
    ) -> pd.DataFrame:
        check_probability(prob)
        check_probability(fdr, "fdr")
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}.")
        draws, relevance = self.resamples, self.resamples.mean_relevance
        rank = ranks(relevance)
        p_top, blocks = top_probability(draws.ranks, top), []
        for block in gene_blocks(len(draws.mixes) * len(self.contrasts), len(self.genes)):
            blocks.append(
                {
                    **_bounded(
                        "relevance", relevance[block], draws.relevance[:, block], prob, kind
                    ),
                    **_bounded("rank", rank[block], draws.ranks[:, block], prob, kind),
                    "p_top": p_top[block],
                    **_bounded(
                        "coefficient",
                        self.coefficients[block],
                        draws.coefficients(block),
                        prob,
                        kind,
                    ),
                }
            )
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        coefficients = {name: columns.pop(name) for name in list(columns) if "coefficient" in name}
        lower, upper = self.effects.interval(prob, kind)
        columns |= {"effect": self.effects.mean.T, "effect_lower": lower.T, "effect_upper": upper.T}

        gene = self.order
        if by_class:
            gene, contrast = (
                gene.repeat(len(self.contrasts)),
                np.tile(range(len(self.contrasts)), len(gene)),
            )
            columns |= {"lfsr": self.effects.lfsr.T, "selected": self.effects.selected(fdr).T}
        else:
            strongest, lfsr = self.effects.overall()
            contrast = strongest[gene]
            columns |= {"lfsr": lfsr, "selected": select(lfsr, fdr)}
        table = pd.DataFrame(
            {
                name: values[gene] if values.ndim == 1 else values[gene, contrast]
                for name, values in (columns | coefficients).items()
            },
            index=self.genes[gene],
        )
        table["contrast"] = np.array(self.contrasts)[contrast]
        return table.set_index("contrast", append=True) if by_class else table

    def draws(self, genes: Array, rng: np.random.Generator) -> xr.Dataset:
        """The draws for the genes at these positions."""
        resamples = self.resamples
        n = len(resamples.mixes) // CHAINS * CHAINS
        variables = {
            "relevance": resamples.relevance[:n, genes].astype(float),
            "rank": resamples.ranks[:n, genes].astype(float),
            "coefficient": resamples.coefficients(genes)[:n],
            "effect": self.effects.draws(n, genes, rng).transpose(0, 2, 1),
        }
        dims = ("chain", "draw", "gene", "contrast")
        dataset = xr.Dataset(
            {
                name: (
                    dims[: values.ndim + 1],
                    np.stack([values[c::CHAINS] for c in range(CHAINS)]),
                )
                for name, values in variables.items()
            },
            {
                "chain": range(CHAINS),
                "draw": range(n // CHAINS),
                "gene": self.genes[genes].tolist(),
                "contrast": self.contrasts,
            },
        )
        if len(self.contrasts) > 1:
            return dataset
        return dataset.isel(contrast=0, drop=True).assign_attrs(contrast=self.contrasts[0])


def _bounded(
    name: str, value: Array, draws: Array, prob: float, kind: IntervalKind
) -> dict[str, Array]:
    lower, upper = interval_around(value, draws, prob, kind)
    return {name: value, f"{name}_lower": lower, f"{name}_upper": upper}


def annotated(table: pd.DataFrame, annotation: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The table with each gene's annotation after its scores; a repeated id takes its first row."""
    notes = pd.DataFrame(annotation)
    notes = notes[~notes.index.duplicated()]
    genes = table.index.get_level_values("gene")
    found = positions(genes, notes.index)
    if (found < 0).all():
        raise ValueError(
            f"annotation must be indexed by gene ({listed(genes, 3)}), "
            f"not by {listed(notes.index, 3)}."
        )
    notes = notes.reset_index(drop=True).reindex(found).set_axis(table.index)
    clashes = {name: f"{name}_annotation" for name in notes.columns.intersection(table.columns)}
    return pd.concat([table, notes.rename(columns=clashes)], axis=1)
