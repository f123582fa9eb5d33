"""Which genes the model leans on, and how that would change if the study were repeated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array


def closeness(directions: Array, sd: Array) -> Array:
    """‖P e_j‖², with P the projection on the span of the directions, on standardised genes."""
    basis = directions * sd[:, None]
    length = np.linalg.norm(basis, axis=0)
    basis = basis[:, length > 0] / length[length > 0]
    values, vectors = np.linalg.eigh(basis.T @ basis)
    real = values > 1e-10
    return np.square(basis @ (vectors[:, real] / np.sqrt(values[real]))).sum(axis=1)


def ranks(relevance: Array) -> Array:
    """1 for the most relevant gene. Tied genes, as those screened out, share the worst rank."""
    order = np.argsort(-relevance)
    ordered = -relevance[order]
    out = np.empty(len(order), dtype=np.int32)
    out[order] = np.searchsorted(ordered, ordered, side="right")
    return out


@dataclass(frozen=True, eq=False)
class Resamples:
    """The reduction redone on half-samples, each paired with one posterior draw of γ.

    Draws 0 and 1 are on complementary halves, as are 2 and 3, and so on.

    Attributes
    ----------
    directions : genes × draws × m; for each draw, a basis of the subspace that the model uses.
    adjustment : (1 + covariates) × draws × m, as in `Projection`.
    mixes : draws × m × outputs; it turns that basis into coefficients of the linear predictor.
    inside : draws × training samples; whether the sample was in the half. None in a model that was
        saved without its samples.
    sd : the genes' standard deviations.
    """

    directions: Array
    adjustment: Array
    mixes: Array
    inside: Array | None
    sd: Array

    @cached_property
    def relevance(self) -> Array:
        """Draws × genes."""
        out = np.empty((len(self.mixes), len(self.sd)), dtype=np.float32)
        for draw in range(len(out)):
            out[draw] = closeness(self.directions[:, draw], self.sd)
        return out

    @property
    def mean_relevance(self) -> Array:
        return self.relevance.mean(axis=0, dtype=float)

    @cached_property
    def ranks(self) -> Array:
        """Draws × genes."""
        return np.array([ranks(row) for row in self.relevance])

    @cached_property
    def reliability(self) -> float:
        """The share of the coefficients that is signal rather than noise.

        It is their correlation between disjoint halves, stepped up by Spearman and Brown's rule.
        """
        across = within = 0.0
        for k in range(0, len(self.mixes) - 1, 2):
            one, other = (
                self.directions[:, j] @ self.mixes[j] * self.sd[:, None] for j in (k, k + 1)
            )
            across += np.sum(one * other)
            within += np.sqrt(np.sum(one**2) * np.sum(other**2))
        return 2 * across / (within + across) if across > 0 else 0.0

    def coefficients(self, genes: Array | slice) -> Array:
        """Draws × genes × outputs, in the units of X."""
        return self.directions[genes].transpose(1, 0, 2) @ self.mixes
