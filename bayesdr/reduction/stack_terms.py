"""The terms of `Stack`: how each weighs the genes, and their fit to subsets of the samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr.reduction.stack_genes import ScaledGenes, over
from bayesdr.reduction.stack_ridge import Subset
from bayesdr.responses import Kind

type Ranking = Literal["t", "moderated", "whitened", "none"]

# At most this many genes have a weight of their own in a term, and none below NEGLIGIBLE.
POOL = 500
NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Term:
    """A ridge regression in which a gene's prior variance is a power of its test statistic.

    Attributes
    ----------
    background : variance shared evenly by all genes, as a multiple of the favoured genes' total.
    penalty : None is learned from the training samples.
    robust : whether samples that the others predict badly count less.
    """

    name: str
    ranking: Ranking
    power: float
    background: float
    penalty: float | None
    robust: bool


def terms_for(kind: Kind) -> list[Term]:
    """The last term is the fit on all genes, whose residuals give the whitened statistic."""
    penalties = {"classes": (0.3, 0.03), "continuous": (None, None), "survival": (1.0, 1.0)}
    (sparse, dense), robust = penalties[kind], kind != "survival"
    continuous = kind == "continuous"
    return [
        Term("few genes", "t", 16, 0, sparse, robust),
        Term("few genes, whitened", "whitened", 16, 0.3 if continuous else 0, sparse, robust),
        Term("some genes", "moderated", 6, 0, sparse, robust),
        Term("some genes, whitened", "whitened", 6, 0, sparse, robust),
        Term("many genes", "moderated", 2, 0, sparse, robust),
        *([Term("all genes, heavy ridge", "none", 0, 1, 3.0, robust)] if continuous else []),
        Term("all genes", "none", 0, 1, dense, robust),
    ]


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """Its scores are Z[:, pool]·coef + Z·Zᵀ·dual − [1, covariates]·shift, for all samples."""

    pool: Array
    coef: Array
    dual: Array
    shift: Array
    scores: Array


def fit_terms(
    genes: ScaledGenes, terms: Sequence[Term], subsets: Sequence[Subset]
) -> Iterator[tuple[list[FittedTerm], Array]]:
    """For each subset, its terms and which genes vary in it. One pass over X serves them all."""
    dense = [_fit(genes, subset, terms[-1]) for subset in subsets]
    probes = [
        np.hstack([subset.spread(subset.unit_y), fit.dual, subset.spread(subset.basis)])
        for subset, fit in zip(subsets, dense, strict=True)
    ]
    probe, weights = np.hstack(probes).T, np.hstack([s.spread(s.root) for s in subsets]).T
    products, totals = (np.empty((len(part), len(genes.sd))) for part in (probe, weights))
    for block, Z in genes.blocks():
        products[:, block], totals[:, block] = probe @ Z, weights @ np.square(Z)
    parts = np.split(products, np.cumsum([p.shape[1] for p in probes])[:-1])
    for subset, last, part, total in zip(subsets, dense, parts, totals, strict=True):
        pools, varies = _pools(genes, subset, part, total)
        fits = [_fit(genes, subset, term, pools.get(term.ranking)) for term in terms[:-1]]
        yield [*fits, last], varies


class _Pool:
    """The best genes for each column of y, by one statistic (columns of y × genes)."""

    def __init__(self, genes: ScaledGenes, statistic: Array, scale: Array) -> None:
        cut = max(statistic.shape[1] - POOL // len(statistic) - 1, 0)
        least = np.partition(statistic, cut, axis=1)[:, cut, None]
        # Copies of a gene differ by rounding only, and are in or out together.
        self.genes = np.flatnonzero((statistic > least * (1 - 1e-9)).any(axis=0))
        self.strength = over(statistic[:, self.genes], statistic.max(axis=1, keepdims=True))
        self.columns, self.scale = genes[self.genes], scale[self.genes]

    def weigh(self, power: float) -> tuple[Array, Array, Array]:
        """The genes that matter at this power, their prior deviations, and their columns of Z."""
        variance = self.strength**power
        variance = over(variance, variance.sum(axis=1, keepdims=True)).sum(axis=0)
        kept = variance > NEGLIGIBLE * variance.max(initial=0)
        return self.genes[kept], np.sqrt(variance[kept]) * self.scale[kept], self.columns[:, kept]


def _fit(genes: ScaledGenes, subset: Subset, term: Term, pool: _Pool | None = None) -> FittedTerm:
    B = genes.factor
    chosen, sd, columns = pool.weigh(term.power) if pool else (np.arange(0), np.ones(0), B[:, :0])
    features, level = columns * sd, 0.0
    if term.background:
        own = squares(features).sum() or 1.0
        level = float(over(term.background * own, genes.energy))
        features = np.hstack([features, np.sqrt(level) * B])
    coef, dual, shift = subset.ridge(features, term.penalty, term.robust)
    scores = features @ coef - subset.design @ shift
    return FittedTerm(chosen, sd[:, None] * coef[: len(sd)], level * dual, shift, scores)


def _pools(
    genes: ScaledGenes, subset: Subset, products: Array, total: Array
) -> tuple[dict[Ranking, _Pool], Array]:
    """Rank the genes, given their products with y, its dense residuals, and the covariates."""
    width = subset.y.shape[1]
    marginal, whitened, fixed = np.split(products, [width, 2 * width])
    spread = total - squares(fixed)
    varies = spread > 1e-12 * np.maximum(total, genes.sd**2)
    values, vectors = np.linalg.eigh(subset.unit_y.T @ subset.unit_y)
    explained = squares(over(vectors, np.sqrt(values * (values > 1e-10))).T @ marginal)
    within = np.sqrt(varies * np.maximum(spread - explained, 1e-6 * spread) / subset.total)
    plain, moderated = over(1.0, within), over(varies, within + genes.typical)
    marginal = np.abs(marginal)
    return {
        "t": _Pool(genes, marginal * plain, plain),
        "moderated": _Pool(genes, marginal * moderated, moderated),
        "whitened": _Pool(genes, np.abs(whitened) * over(varies, genes.whitened_sd), varies),
    }, varies
