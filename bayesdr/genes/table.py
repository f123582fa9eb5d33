"""Relevance, coefficients and effects together: the gene table, and the draws behind it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.intervals import IntervalKind, check_probability, interval_around
from bayesdr.genes.posterior import Effects, select
from bayesdr.genes.relevance import Resamples, ranks
from bayesdr.genes.replication import top_probability

CHAINS = 2

type Order = Literal["relevance", "effect"]


@dataclass(frozen=True, eq=False)
class GeneScores:
    """All that is known about the genes, for one response.

    Attributes
    ----------
    contrasts : what each of a gene's effects compares.
    coefficients : genes × contrasts, from the fit to all samples.
    blocks : each gene's block, if X has blocks.
    names : each gene's name within its block, if that differs from its label in `genes`.
    """

    genes: pd.Index
    contrasts: list[str]
    coefficients: Array
    resamples: Resamples
    effects: Effects
    blocks: Array | None = None
    names: pd.Index | None = None
    _columns: dict[tuple[float, int, str], dict[str, Array]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def order(self) -> Array:
        """The genes' positions, most relevant first."""
        return np.argsort(-self.resamples.mean_relevance, kind="stable")

    def differing(self, prob: float = 0.9, fdr: float = 0.1) -> pd.DataFrame:
        """The rows of the selected genes, clear and large effects first."""
        table = self.table(prob, fdr, order="effect")
        return table[table["selected"]]

    def used(self, prob: float = 0.9, fdr: float = 0.1) -> pd.DataFrame:
        """The rows of the genes that have any part in the predictions, most relevant first."""
        table = self.table(prob, fdr)
        return table[self.coefficients.any(axis=1)[self.order]]

    def table(
        self,
        prob: float,
        fdr: float,
        top: int = 50,
        kind: IntervalKind = "eti",
        by_class: bool = False,
        order: Order = "relevance",
    ) -> pd.DataFrame:
        """A row for each gene, with its clearest contrast; or with `by_class`, for each of them."""
        check_probability(prob)
        check_probability(fdr, "fdr")
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}.")
        if order not in ("relevance", "effect"):
            raise ValueError(f"order must be 'relevance' or 'effect', not {order!r}.")
        effects = self.effects
        clearest, lfsr = effects.overall()
        selected = select(lfsr, fdr)
        gene = self.order if order == "relevance" else effects.order(selected, self.blocks)
        contrast = clearest[gene]
        if by_class:
            contrast = np.tile(np.arange(len(self.contrasts)), len(gene))
            gene = gene.repeat(len(self.contrasts))
            lfsr, selected = effects.lfsr.T, effects.selected(fdr).T

        if (prob, top, kind) not in self._columns:
            self._columns[prob, top, kind] = self._estimates(prob, top, kind)
        columns = self._columns[prob, top, kind]
        table = pd.DataFrame(
            {
                name: values[gene] if values.ndim == 1 else values[gene, contrast]
                for name, values in columns.items()
            },
            index=self.genes[gene],
        )
        after_effect = list(columns).index("effect_upper") + 1
        rows = (gene, contrast) if by_class else gene
        table.insert(after_effect, "lfsr", lfsr[rows])
        table.insert(after_effect + 1, "selected", selected[rows])
        table["contrast"] = np.array(self.labels)[contrast]
        if effects.heterogeneity is not None:
            table["heterogeneity"] = effects.heterogeneity[contrast, gene]
        if self.blocks is not None:
            table["block"] = np.asarray(self.blocks)[gene]
        return table.set_index("contrast", append=True) if by_class else table

    @property
    def labels(self) -> list[str]:
        """What each of the effects compares, in their own words if they have any."""
        return [self.effects.label] if self.effects.label else self.contrasts

    def _estimates(self, prob: float, top: int, kind: IntervalKind) -> dict[str, Array]:
        """The columns that take time: a value for each gene, or for each gene and contrast."""
        draws, mean = self.resamples, self.resamples.mean_relevance
        lower, upper = self.effects.interval(prob, kind)
        return {
            **_bounded("relevance", mean, lambda genes: draws.relevance[:, genes], prob, kind),
            **_bounded("rank", ranks(mean), lambda genes: draws.ranks[:, genes], prob, kind),
            "p_top": top_probability(draws.ranks, top),
            "effect": self.effects.mean.T,
            "effect_lower": lower.T,
            "effect_upper": upper.T,
            **_bounded("coefficient", self.coefficients, draws.coefficients, prob, kind),
        }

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
                "contrast": self.labels,
            },
        )
        if len(self.contrasts) > 1:
            return dataset
        return dataset.isel(contrast=0, drop=True).assign_attrs(contrast=self.labels[0])


def _bounded(
    name: str, value: Array, draws: Callable[[slice], Array], prob: float, kind: IntervalKind
) -> dict[str, Array]:
    """A column with its interval. `draws` gives the draws of a range of genes."""
    parts = [
        interval_around(value[genes], draws(genes), prob, kind)
        for genes in gene_blocks(draws(slice(1)).size, len(value))
    ]
    lower, upper = np.concatenate(parts, axis=1)
    return {name: value, f"{name}_lower": lower, f"{name}_upper": upper}
