"""`Stack`, and the learner that fits it to many subsets of one matrix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Learner, Projection, Reduction
from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.stack.subsets import SampleSubset, Subset, with_statistics
from bayesdr.reduction.stack.sums import Sums, suits_sums
from bayesdr.reduction.stack.terms import Term, terms_for
from bayesdr.samples.target import Target

#: Subsets share a pass over X until their statistics fill this many cells.
BATCH_CELLS = 20_000_000
#: A group of terms stands out if its weight is this far from an even share.
CLEAR_MARGIN = 0.15


class Stack(Reduction):
    """Ridge predictors of y on few to all genes, for the stacking prior to weigh.

    A term is the part of y (or of a class's indicator, or of the log hazard) that the genes
    predict beyond the covariates. Terms differ in how sharply they favour genes with a large test
    statistic, and in whether that statistic discounts what genes have in common ("whitened").
    One favours co-expressed genes instead. Nothing is left to tune. With more than two classes,
    each term has a column for every class.

    Attributes
    ----------
    directions_ : genes × terms, in the units of X.
    terms_ : what each term is.

    Examples
    --------
    >>> stack = Stack().fit(X, y)
    >>> stack.term_names()[0]
    'few genes'

    References
    ----------
    Wolpert (1992). Stacked generalization. Neural Networks 5, 241–259.
    """

    stacked = True

    terms_: Sequence[Term]
    _kept_terms: Sequence[Term] = ()

    def copy_for_refit(self) -> Self:
        """It keeps the fitted terms, which the GLM's weights belong to, even in a saved model."""
        copy = super().copy_for_refit()
        copy._kept_terms = getattr(self, "terms_", self._kept_terms)
        return copy

    def _terms(self, target: Target) -> Sequence[Term]:
        return self._kept_terms or terms_for(target)

    def learner(self, X: Array, covariates: Array, blocks: Array | None = None) -> Learner:
        return StackLearner(self, X, covariates, blocks)

    @property
    def term_names_(self) -> list[str]:
        return self.term_names()

    def term_names(self) -> list[str]:
        return [term.name for term in self.terms_]

    def describe_weights(self, weights: Array) -> str:
        """What the posterior mean weights of the terms say about the signal."""

        def verdict(belongs: Callable[[Term], bool], low: str, even: str, high: str) -> list[str]:
            members = [belongs(term) for term in self.terms_]
            weight = np.asarray(weights)[members].sum()
            excess = weight - np.mean(members)
            words = high if excess > CLEAR_MARGIN else low if excess < -CLEAR_MARGIN else even
            return [words, f"{weight:.0%}"]

        shape, dense = verdict(
            lambda term: term.is_dense, "looks sparse", "may be sparse or dense", "looks dense"
        )
        effects = "does not help", "makes no clear difference", "helps"
        effect, whitened = verdict(lambda term: term.ranking == "whitened", *effects)
        text = (
            f"The signal {shape} (terms of many or all genes have {dense} of the weight), "
            f"and whitening before ranking genes {effect} ({whitened})."
        )
        if any(term.unordered for term in self.terms_):
            effect, ordered = verdict(lambda term: not term.unordered, *effects)
            text += f" The order of the classes {effect} ({ordered})."
        return text


class StackLearner(Learner):
    """Shares among all fits of `Stack` whatever does not read y."""

    reduction: Stack

    def __init__(self, reduction: Stack, X: Array, covariates: Array, blocks: Array | None) -> None:
        super().__init__(reduction, X, covariates, blocks)
        self.genes = ScaledGenes(X, covariates, blocks)

    def _fit_whole(self, target: Target) -> Projection:
        self.reduction.terms_ = self.reduction._terms(target)
        return next(self.refit(target, [np.arange(len(target))]))

    def refit(
        self, target: Target, subsets: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        return self._projections(target, self._subsets(target, subsets), mixes)

    def resample(
        self, target: Target, halves: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        """All halves keep the penalties that are learned on the whole study."""
        if suits_sums(self.genes):
            return self._projections(target, Sums(self.genes, target).halves(halves), mixes)
        penalties: dict[Term, float] = {}
        if target.noise_ratio is None:
            whole = self._subsets(target, [np.arange(len(target))], penalties)
            list(next(whole).fit(self.reduction._terms(target)))
        return self._projections(target, self._subsets(target, halves, penalties), mixes)

    def _subsets(
        self, target: Target, subsets: Sequence[Array], shared: dict[Term, float] | None = None
    ) -> Iterator[Subset]:
        """Each learns its own penalties, unless they are `shared`."""
        genes, penalties = self.genes, [{} if shared is None else shared for _ in subsets]
        if suits_sums(genes):
            yield from map(Sums(genes, target).subset, subsets, penalties)
            return
        n_probes = 3 * max(target.n_classes, 1) + 2 * target.design.shape[1] + 1
        size = max(BATCH_CELLS // (n_probes * (genes.n_genes + genes.n_samples)), 1)
        for start in range(0, len(subsets), size):
            batch = zip(subsets[start : start + size], penalties[start:], strict=False)
            yield from with_statistics(genes, [SampleSubset(genes, target, *own) for own in batch])

    def _projections(
        self, target: Target, subsets: Iterable[Subset], mixes: Sequence[Array] | None
    ) -> Iterator[Projection]:
        terms = self.reduction._terms(target)
        outputs = [term.outputs(target) for term in terms]
        width = outputs[0].shape[1]
        for number, subset in enumerate(subsets):
            n_columns = len(terms) * width if mixes is None else mixes[number].shape[1]
            slopes = np.zeros((self.genes.n_genes, n_columns), order="F")
            for k, parts in enumerate(subset.fit(terms)):
                own = slice(k * width, (k + 1) * width)
                for genes, part in parts:
                    if mixes is None:
                        slopes[genes, own] += part @ outputs[k]
                    else:
                        slopes[genes] += part @ (outputs[k] @ mixes[number][own])
            # Z is adjusted for the covariates on all samples; the terms are so on the subset's.
            shift = subset.on_design @ slopes
            slopes *= self.genes.scale[:, None]
            yield Projection(slopes, self.genes.coef @ slopes + shift)
