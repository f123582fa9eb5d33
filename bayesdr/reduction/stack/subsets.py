"""The terms' fit to one subset of the samples."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero, unit_length
from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.stack.ranking import GeneStatistics, Pool
from bayesdr.reduction.stack.ridge import Ridge, Rows
from bayesdr.reduction.stack.terms import ALL_GENES, TERMS, Ranking, Term, working_response
from bayesdr.samples.target import Target

#: A penalty is learned from at most this many samples.
EVIDENCE_SAMPLES = 300
#: A sample whose residual is r deviations counts in proportion to 1 / (TAILS + r²).
TAILS = 2.0
#: The terms on all genes.
UNRANKED = tuple(term for term in TERMS if term.ranking is None)

#: Some genes, and their slopes: genes × columns of y. A term is a sum of these.
type Slopes = tuple[Array | slice, Array]


class Subset:
    """Training rows. A subclass solves the ridge regressions, and sets the attributes.

    Attributes
    ----------
    unranked : the slopes of each term on all genes.
    on_design : the coefficients of the columns of Z on the design, in these rows.
    penalties : those learned so far, by term. Subsets that share this dict share their penalties.
    """

    statistics: GeneStatistics
    unranked: dict[Term, Array]
    on_design: Array

    def __init__(
        self, genes: ScaledGenes, target: Target, rows: Rows, penalties: dict[Term, float]
    ) -> None:
        self.genes, self.target, self.rows, self.penalties = genes, target, rows, penalties

    def ranked_slopes(self, term: Term, chosen: Array, sd: Array, share: float) -> Array:
        """The slopes of the chosen genes, with these prior deviations, on what is left of y
        after `share` times the fit on all genes.
        """
        raise NotImplementedError

    def fit(self, terms: Sequence[Term]) -> Iterator[list[Slopes]]:
        """Each term, as a sum of slopes on the columns of Z."""
        pools: dict[Ranking, Pool] = {}
        varies = self.statistics.varies[:, None]
        unranked = {term.heavy: (slice(None), varies * self.unranked[term]) for term in UNRANKED}
        for term in terms:
            if term.ranking is None:
                yield [unranked[term.heavy]]
                continue
            if term.ranking not in pools:
                pools[term.ranking] = self.statistics.pool(term.ranking, self.unranked[ALL_GENES])
            pool = pools[term.ranking]
            chosen, sd = pool.prior(term)
            share = pool.doubt if term.corrects_all_genes(self.target) else 0.0
            parts: list[Slopes] = []
            if share:
                parts.append((slice(None), share * varies * self.unranked[ALL_GENES]))
            if len(chosen):
                parts.append((chosen, self.ranked_slopes(term, chosen, sd, share)))
            yield parts

    def penalty(self, term: Term, chosen: Array | None = None, sd: Array | None = None) -> float:
        """The term's penalty: fixed, or learned from the chosen genes, or else from all."""
        if (fixed := term.penalty(self.target)) is not None:
            return fixed
        if term not in self.penalties:
            self.penalties[term] = self.ridge(self._distinct, chosen, sd).learned_penalty()
        return self.penalties[term]

    def ridge(self, rows: Rows, chosen: Array | None = None, sd: Array | None = None) -> Ridge:
        """The regression of these rows on the chosen genes, or else on all."""
        if chosen is not None:
            return Ridge(rows, self.genes.part(rows.index, chosen) * sd)
        if self.genes.is_wide:
            return Ridge(rows, kernel=self.genes.gram[rows.index][:, rows.index])
        return Ridge(rows, self.genes.rows(rows.index))

    @cached_property
    def _distinct(self) -> Rows:
        """One row for each set of replicates, which would pass for a response without noise."""
        index = self.rows.index
        level = np.unique(self.target.y[index], return_inverse=True)[1]
        key = level * (self.target.groups.max() + 1) + self.target.groups[index]
        _, first, count = np.unique(key, return_index=True, return_counts=True)
        if len(first) == len(index) <= EVIDENCE_SAMPLES:
            return self.rows
        step = math.ceil(len(first) / EVIDENCE_SAMPLES)
        factors = np.zeros(len(index))
        factors[first[::step]] = count[::step]
        return self.rows.reweighted(factors)


class SampleSubset(Subset):
    """Solved on the samples themselves. `with_statistics` completes it."""

    def __init__(
        self, genes: ScaledGenes, target: Target, index: Array, penalties: dict[Term, float]
    ) -> None:
        rows = Rows(index, *working_response(target.take(index)), target.design)
        super().__init__(genes, target, rows, penalties)
        self.trusted = rows.reweighted(self._trust()) if target.has_outliers else rows
        on_all = self.ridge(self.trusted)
        self.duals = [on_all.dual(self.trusted.y, self.penalty(term)) for term in UNRANKED]
        if any(term.corrects_all_genes(target) for term in TERMS):
            y = self.trusted.y
            self._fit_on_all_genes = y - on_all.residuals(y, self.penalty(ALL_GENES))

    def _trust(self) -> Array:
        """Weights against outliers, from each sample's error in a fit on all genes without it."""
        errors = self.ridge(self.rows).left_out_errors(self.penalty(ALL_GENES))
        miss = np.linalg.norm(errors / self.rows.root_weights, axis=1)
        deviation = 1.25 * miss.mean()  # of normal errors with this mean size
        return (TAILS + 0.5) / (TAILS + divide_or_zero(miss, deviation) ** 2)

    def ranked_slopes(self, term: Term, chosen: Array, sd: Array, share: float) -> Array:
        rows = self.trusted
        y = rows.y - share * self._fit_on_all_genes if share else rows.y
        features = self.genes.part(rows.index, chosen) * sd
        dual = Ridge(rows, features).dual(y, self.penalty(term, chosen, sd))
        return sd[:, None] * (features.T @ dual[rows.index])


def with_statistics(genes: ScaledGenes, subsets: Sequence[SampleSubset]) -> Sequence[Subset]:
    """Complete the subsets, with one pass over X for them all."""
    unit_ys = [unit_length(subset.rows.y) for subset in subsets]
    probes = [
        [
            subset.rows.probe(unit_y),
            subset.rows.probe(subset.rows.covariates.basis),
            subset.trusted.coefficient_probe(),
            *subset.duals,
        ]
        for subset, unit_y in zip(subsets, unit_ys, strict=True)
    ]
    flat = [probe for own in probes for probe in own]
    joined = np.hstack(flat).T
    weights = np.hstack([subset.rows.probe(subset.rows.root_weights) for subset in subsets]).T
    products, totals = (np.empty((len(part), genes.n_genes)) for part in (joined, weights))
    for slab, Z in genes.slabs():
        products[:, slab], totals[:, slab] = joined @ Z, weights @ np.square(Z)
    parts = iter(np.split(products, np.cumsum([probe.shape[1] for probe in flat])))
    for subset, unit_y, total in zip(subsets, unit_ys, totals, strict=True):
        marginal, on_basis, subset.on_design = next(parts), next(parts), next(parts)
        subset.unranked = {term: next(parts).T for term in UNRANKED}
        spread = total - squares(on_basis)
        weight = subset.rows.total_weight
        subset.statistics = GeneStatistics(genes, unit_y, marginal, spread, weight)
    return subsets
