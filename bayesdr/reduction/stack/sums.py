"""Large studies with no more genes than samples, solved on sums of products between genes.

A subset's sums are those of the whole study less those of the samples left out, so all folds
together cost one more pass. No weight may then depend on other samples' y: the fit is to the
response's own columns, and outliers are pulled in instead of being weighted down.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks, squares
from bayesdr._util.linalg import RidgeFactor, unit_length
from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.stack.ranking import GeneStatistics
from bayesdr.reduction.stack.ridge import Rows, prior_variance
from bayesdr.reduction.stack.subsets import UNRANKED, Subset
from bayesdr.reduction.stack.terms import ALL_GENES, TERMS, Term, response_columns
from bayesdr.samples.splits import folds
from bayesdr.samples.target import Target

LEAST_SAMPLES = 1000
#: A residual is pulled in to this many deviations (Huber's rule).
LARGEST_RESIDUAL = 2.0


def suits_sums(genes: ScaledGenes) -> bool:
    return not genes.is_wide and genes.n_samples >= LEAST_SAMPLES


class Sums:
    """The whole study's weighted sums of products, from which its subsets are made."""

    def __init__(self, genes: ScaledGenes, target: Target) -> None:
        self.genes, self.target, self.everyone = genes, target, np.arange(len(target))

    @cached_property
    def _whole(self) -> Array:
        if np.all(self.target.weights == 1):
            return self.genes.gram
        return self.genes.sums_of_products(self.everyone, self.target.weights)

    def subset(self, index: Array, penalties: dict[Term, float]) -> "SumsSubset":
        out = np.setdiff1d(self.everyone, index)
        gram = self._whole - self.genes.sums_of_products(out, self.target.weights[out])
        return SumsSubset(self.genes, self.target, index, penalties, gram)

    def halves(self, halves: Sequence[Array]) -> Iterator[Subset]:
        """Half-samples to first order, all with the whole study's sums of products.

        Counting the half twice and the rest not at all moves the slopes as would adding to y its
        errors, with a plus sign in the half and a minus sign outside. Genes are ranked by their
        true products with y in the half.
        """
        whole = self.subset(self.everyone, {})
        list(whole.fit(TERMS))  # learns the penalties
        rows, statistics = whole.rows, whole.statistics
        shifts = np.hstack([rows.adjusted(self._errors(whole.penalties)), statistics.unit_y])
        for batch in gene_blocks(shifts.size, len(halves)):
            inside = [np.isin(self.everyone, half)[:, None] for half in halves[batch]]
            signed = np.hstack([np.where(is_in, shifts, -shifts) for is_in in inside])
            products = self.genes.products(rows.probe(rows.covariates.residuals(signed)))
            for own in np.split(products, len(inside)):
                cross, marginal = np.split(own, 2)
                half = copy(whole)
                half.solve(whole.cross + cross.T)
                half.statistics = replace(statistics, marginal=statistics.marginal + marginal)
                yield half

    def _errors(self, penalties: dict[Term, float]) -> Array:
        """Each sample's error when predicted from the other half, by the term that does best."""
        y = response_columns(self.target)
        errors = np.empty((len(TERMS), *y.shape))
        for train, test in folds(self.target, 2, np.random.default_rng(0)):
            slopes = np.zeros((len(TERMS), self.genes.n_genes, y.shape[1]))
            for total, parts in zip(slopes, self.subset(train, penalties).fit(TERMS), strict=True):
                for genes, part in parts:
                    total[genes] += part
            scores = np.split(self.genes.scores(np.hstack(list(slopes))), len(TERMS), axis=1)
            errors[:, test] = y[test] - np.array(scores)[:, test]
        return errors[errors.var(axis=1).sum(axis=1).argmin()]


class SumsSubset(Subset):
    """Solved on `gram` and `cross`: the adjusted genes' products with each other and with y."""

    def __init__(
        self,
        genes: ScaledGenes,
        target: Target,
        index: Array,
        penalties: dict[Term, float],
        raw_gram: Array,
    ) -> None:
        columns = response_columns(target.take(index))
        rows = Rows(index, target.weights[index], columns, target.design)
        super().__init__(genes, target, rows, penalties)
        unit_y = unit_length(rows.y)
        products = genes.products(rows.probe(np.hstack([unit_y, rows.covariates.basis])))
        marginal, on_basis = np.split(products, [unit_y.shape[1]])
        self.gram = raw_gram - on_basis.T @ on_basis
        self.on_design = rows.covariates.to_coefficients @ on_basis
        spread = self.gram.diagonal()
        self.statistics = GeneStatistics(genes, unit_y, marginal, spread, rows.total_weight)
        self._variance = prior_variance(rows.total_weight, spread.sum(), raw_gram.trace())
        scaled = self._variance * self.gram
        self._factors = {term: RidgeFactor(scaled, self.penalty(term)) for term in UNRANKED}
        self.solve(marginal.T * np.sqrt(squares(rows.y)))
        if target.has_outliers:
            self.solve(self.cross - genes.products(rows.probe(self._excess())).T)

    def solve(self, cross: Array) -> None:
        """Fit the terms on all genes, given the genes' products with y."""
        self.cross = cross
        self.unranked = {
            term: self._variance * factor.solve(cross) for term, factor in self._factors.items()
        }

    def _excess(self) -> Array:
        """The part of each residual that lies beyond `LARGEST_RESIDUAL` deviations."""
        rows = self.rows
        residuals = rows.y - rows.adjusted(self.genes.scores(self.unranked[ALL_GENES])[rows.index])
        limit = LARGEST_RESIDUAL * 1.25 * np.abs(residuals).mean(axis=0)
        return rows.covariates.residuals(residuals - np.clip(residuals, -limit, limit))

    def ranked_slopes(self, term: Term, chosen: Array, sd: Array, share: float) -> Array:
        cross = self.cross[chosen]
        if share:
            cross = cross - share * self.gram[chosen] @ self.unranked[ALL_GENES]
        sd = sd * np.sqrt(self.rows.total_weight / (sd**2 @ self.gram.diagonal()[chosen]))
        gram = self.gram[np.ix_(chosen, chosen)] * np.outer(sd, sd)
        factor = RidgeFactor(gram, self.penalty(term, chosen, sd))
        return sd[:, None] * factor.solve(sd[:, None] * cross)
