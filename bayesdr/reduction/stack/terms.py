"""The terms of `Stack`, and the numbers that they are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Target

type Ranking = Literal["t", "moderated", "whitened", "coexpression"]

#: Penalties are noise variances, in units of a sample's mean squared length over the term's genes.
HEAVY_PENALTY, LIGHT_PENALTY = 10.0, 0.003


@dataclass(frozen=True)
class Term:
    """A ridge regression in which a gene's prior variance is a power of a statistic.

    Attributes
    ----------
    ranking : the statistic; None gives every gene the same variance.
    heavy : whether the penalty is `HEAVY_PENALTY`, whatever the response.
    unordered : whether it ignores the order of ordered classes.
    """

    name: str
    ranking: Ranking | None = None
    power: float = 0
    heavy: bool = False
    unordered: bool = False

    @property
    def is_dense(self) -> bool:
        return self.power <= 2 or not self.selects_by_y

    @property
    def selects_by_y(self) -> bool:
        return self.ranking not in (None, "coexpression")

    def penalty(self, target: Target) -> float | None:
        """None if it is to be learned from the training samples."""
        if self.heavy:
            return HEAVY_PENALTY
        if target.noise_ratio is None:
            return None
        if self.ranking is None:
            return target.noise_ratio / 3
        if self.ranking == "coexpression" and target.noise_ratio < 1:
            return LIGHT_PENALTY
        return target.noise_ratio * (10 if self.corrects_all_genes(target) else 1)

    def corrects_all_genes(self, target: Target) -> bool:
        """Whether it starts from the fit on all genes, and cautiously fits what that leaves.

        Where noise exceeds signal, the best genes often lead by chance, in every fold alike.
        `Pool.doubt` says how much of that fit the term starts from.
        """
        return self.selects_by_y and (target.noise_ratio or 0) > 1

    def outputs(self, target: Target) -> Array:
        """The matrix that turns its predictions of `working_response` into its columns.

        For ordered classes those predictions are of P(y > k). Class h scores their sum over k < h,
        which is minus its expected distance from y but for a constant; or else P(y = h).
        """
        if not target.ordered:
            return np.eye(target.columns.shape[1])
        shape = target.n_classes - 1, target.n_classes
        if self.unordered:
            return np.eye(*shape, k=1) - np.eye(*shape)
        return _steps(target).T - _steps(target).mean(axis=0)[:, None]


ALL_GENES = Term("all genes")
TERMS = (
    Term("few genes", "t", 16),
    Term("few genes, whitened", "whitened", 16),
    Term("some genes", "moderated", 6),
    Term("some genes, whitened", "whitened", 6),
    Term("many genes", "moderated", 2),
    Term("co-expressed genes", "coexpression", 4),
    Term("all genes, heavy ridge", heavy=True),
    ALL_GENES,
)
#: Added for ordered classes, so that little is lost where the order misleads.
UNORDERED_TERMS = (
    Term("some genes, unordered", "moderated", 6, unordered=True),
    Term("all genes, heavy ridge, unordered", heavy=True, unordered=True),
    Term("all genes, unordered", unordered=True),
)


def terms_for(target: Target) -> tuple[Term, ...]:
    return TERMS + UNORDERED_TERMS if target.ordered else TERMS


def terms_named(names: Sequence[str]) -> list[Term]:
    known = {term.name: term for term in TERMS + UNORDERED_TERMS}
    return [known[name] for name in names]


def response_columns(target: Target) -> Array:
    """The target's columns; for ordered classes, the indicators of y > 0, y > 1, …."""
    return _steps(target)[target.y] if target.ordered else target.columns


def working_response(target: Target) -> tuple[Array, Array]:
    """The weights and the columns of the least-squares fit."""
    return (target.weights, response_columns(target)) if target.ordered else target.working()


def _steps(target: Target) -> Array:
    """Classes × thresholds: whether the class lies above the threshold."""
    return np.tri(target.n_classes, target.n_classes - 1, k=-1)
