"""Which genes the model leans on, and how that would change if the study were repeated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero


def closeness(directions: Array, sd: Array) -> Array:
    """‖P e_j‖², with P the projection on the span of the directions, on standardised genes."""
    basis = directions * sd[:, None]
    if basis.shape[1] == 1:
        squared = basis[:, 0] ** 2
        return divide_or_zero(squared, squared.sum())
    length = np.linalg.norm(basis, axis=0)
    basis = basis[:, length > 0] / length[length > 0]
    values, vectors = np.linalg.eigh(basis.T @ basis)
    real = values > 1e-10
    return np.square(basis @ (vectors[:, real] / np.sqrt(values[real]))).sum(axis=1)


def ranks(relevance: Array) -> Array:
    """1 for the most relevant gene. Tied genes, as those screened out, share the worst rank."""
    order = np.argsort(-relevance)
    ordered = relevance[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True)) + 1
    out = np.empty(len(order), dtype=np.int32)
    out[order] = ends.repeat(np.diff(ends, prepend=0))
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
        return np.einsum("gdm,dmo->dgo", self.directions[genes], self.mixes)
