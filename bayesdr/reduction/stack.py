"""The default reduction: a few ridge predictors of y, from sparse to dense."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Learner, Projection, Reduction
from bayesdr.reduction.stack_genes import ScaledGenes, over
from bayesdr.reduction.stack_ridge import Subset
from bayesdr.reduction.stack_terms import FittedTerm, fit_terms, terms_for
from bayesdr.samples.splits import Split
from bayesdr.samples.target import Target

# Subsets are fitted together until their statistics fill this many cells.
BATCH_CELLS = 40_000_000


class Stack(Reduction):
    """Ridge predictors of y on few to all genes, for the stacking prior to weigh.

    A term is the part of y (or of a class's indicator, or of the log hazard) that the genes
    predict beyond the covariates. Terms differ in how sharply they favour genes with a large test
    statistic, and in whether that statistic discounts what genes have in common ("whitened").
    Nothing is left to tune. With more than two classes, each term has a column for every class.

    Attributes
    ----------
    directions_ : genes × terms, in the units of X.
    term_names_ : what each term is.
    """

    stacked = True

    term_names_: list[str]

    def learner(self, X: Array, covariates: Array, blocks: Array | None = None) -> Learner:
        return StackLearner(self, X, covariates)

    def term_names(self) -> list[str]:
        return list(self.term_names_)

    def describe_weights(self, weights: Array) -> str:
        """What the posterior mean weights of the terms say about the signal."""
        names, weights = self.term_names(), np.asarray(weights)

        def share(*words: str) -> tuple[float, int]:
            """The weight of the terms so named, and whether it is clearly above or below even."""
            chosen = [any(word in name for word in words) for name in names]
            weight, even = weights[chosen].sum(), np.mean(chosen)
            return weight, int(weight > even + 0.15) - int(weight < even - 0.15)

        (dense, spread), (whitened, gain) = share("many", "all"), share("whitened")
        shape = {1: "looks dense", 0: "may be sparse or dense", -1: "looks sparse"}[spread]
        effect = {1: "helps", 0: "makes no clear difference", -1: "does not help"}[gain]
        return (
            f"The signal {shape} (terms of many or all genes have {dense:.0%} of the weight), "
            f"and whitening before ranking genes {effect} ({whitened:.0%})."
        )


class StackLearner(Learner):
    """Fits `Stack` to many subsets of one matrix, sharing all that does not read y."""

    reduction: Stack

    def __init__(self, reduction: Stack, X: Array, covariates: Array) -> None:
        super().__init__(reduction, X, covariates)
        self.genes = ScaledGenes(X, covariates)

    def fit(self, target: Target) -> Projection:
        projection = next(self.refit(target, [np.arange(len(target))]))
        stack = self.reduction
        stack.n_features_in_ = self.X.shape[1]
        stack.directions_, stack.adjustment_ = projection.directions, projection.adjustment
        stack.term_names_ = [term.name for term in terms_for(target.kind)]
        return projection

    def cross_fit(self, target: Target, splits: Sequence[Split]) -> Array:
        width = len(terms_for(target.kind)) * target.columns.shape[1]
        total = np.zeros((len(target), width))
        for batch in self._batches(target, len(splits)):
            fits = self._fits(target, [train for train, _ in splits[batch]])
            for (_, test), (terms, _) in zip(splits[batch], fits, strict=True):
                total[test] += np.hstack([term.scores[test] for term in terms])
        return total / np.bincount(np.concatenate([test for _, test in splits]))[:, None]

    def refit(
        self, target: Target, subsets: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        genes, n_terms = self.genes, len(terms_for(target.kind))
        if mixes is None:
            mixes = [np.eye(n_terms * target.columns.shape[1])] * len(subsets)
        for batch in self._batches(target, len(subsets), mixes[0].shape[1]):
            duals, rest = [], []
            fits = self._fits(target, subsets[batch])
            for (terms, varies), mix in zip(fits, mixes[batch], strict=True):
                duals.append(np.hstack([term.dual for term in terms]) @ mix)
                own = zip(terms, np.split(mix, n_terms), strict=True)
                shift = np.hstack([term.shift for term in terms]) @ mix
                rest.append(([(term.pool, term.coef @ part) for term, part in own], varies, shift))
            dual = np.hstack(duals).T
            dense = np.empty((len(dual), len(genes.sd)))
            for block, Z in genes.blocks():
                dense[:, block] = dual @ Z
            for part, (sparse, varies, shift) in zip(np.split(dense, len(rest)), rest, strict=True):
                directions = np.ascontiguousarray(part.T * varies[:, None])
                for pool, coef in sparse:
                    directions[pool] += coef
                directions *= genes.scale[:, None]
                yield Projection(directions, genes.coef @ directions + shift)

    def for_permutations(self) -> Learner:
        return self

    def null_terms(
        self, targets: Sequence[Target], splits: Sequence[Sequence[Split]]
    ) -> list[Array]:
        """Four stand-ins for the terms that need no solve, so that all folds go at once.

        Three add up the genes, weighted by an odd power of their correlation with y in the
        training rows: few, some, and some after whitening. The fourth is a ridge smoother.
        """
        cases = [(i, train, test) for i, its in enumerate(splits) for train, test in its]
        out = [np.zeros((len(target), 4, target.columns.shape[1])) for target in targets]
        for batch in self._batches(targets[0], len(cases)):
            subsets = [Subset(targets[i], train) for i, train, _ in cases[batch]]
            y = np.hstack([s.spread(s.unit_y / np.sqrt(s.total)) for s in subsets])
            scores = np.split(self._quick_scores(y), len(subsets), axis=2)
            for (i, _, test), score in zip(cases[batch], scores, strict=True):
                out[i][test] += score[test]
        return [terms.reshape(len(terms), -1) for terms in out]

    def _quick_scores(self, y: Array) -> Array:
        """Samples × 4 × columns of y, which is zero outside its training rows."""
        genes = self.genes
        smooth = genes.shared @ (genes.shared.T @ y)
        rest = (y - smooth) * (y != 0)
        sums, sizes = np.zeros((3, *y.shape)), np.zeros((3, 1, y.shape[1]))
        for block, Z in genes.blocks():
            plain, white = over(Z, genes.sd[block]), over(Z, genes.whitened_sd[block])
            marginal = plain.T @ y
            cases = (plain, marginal, 3), (plain, marginal, 1), (white, white.T @ rest, 2)
            for k, (columns, r, doublings) in enumerate(cases):
                weight = r * r
                for _ in range(doublings):
                    weight *= weight
                sizes[k] += weight.sum(axis=0)
                sums[k] += columns @ (weight * r)
        sums[2] -= genes.shared @ (genes.shared.T @ sums[2])
        return np.stack([*over(sums, sizes), smooth], axis=1)

    def _fits(
        self, target: Target, subsets: Sequence[Array]
    ) -> Iterator[tuple[list[FittedTerm], Array]]:
        terms = terms_for(target.kind)
        return fit_terms(self.genes, terms, [Subset(target, rows) for rows in subsets])

    def _batches(self, target: Target, count: int, extra: int = 0) -> list[slice]:
        rows = 2 * target.columns.shape[1] + target.design.shape[1] + 1 + extra
        size = max(BATCH_CELLS // (rows * (self.X.shape[1] + 10 * len(target))), 1)
        return [slice(start, start + size) for start in range(0, count, size)]
