"""The posterior predictive distribution of some samples, and its summaries."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayesdr._util.arrays import Array
from bayesdr.glm.posterior import Posterior
from bayesdr.samples.target import Target


@dataclass(frozen=True, eq=False)
class Predictive:
    """Draws of the linear predictor. Every result has draws first, then samples.

    Attributes
    ----------
    shift : draws of the reduction's own error, where they were asked for.
    order : draws × samples; for leave-one-out, which posterior draws each sample takes.
    """

    posterior: Posterior
    eta: Array
    shift: Array | None = None
    order: Array | None = None

    @property
    def family(self) -> Any:
        return self.posterior.family

    @property
    def values(self) -> dict[str, Array]:
        return self.posterior.values

    def picked(self, values: Array) -> Array:
        """Values computed for every draw, as each sample takes them."""
        return values if self.order is None else values[self.order, np.arange(values.shape[1])]

    def repeated(self) -> "Predictive":
        """How the prediction would vary if the whole study were repeated."""
        if self.shift is None:
            raise ValueError("These predictions were made without the half-sample reductions.")
        return replace(self, eta=self.eta + self.shift, shift=None)

    def leaving_out(self, target: Target) -> "Predictive":
        """The same for training samples, as if each one's group had been left out of the GLM.

        Draws are resampled with truncated importance weights (Ionides, 2008).
        """
        terms = self.posterior.log_density(self.eta, target) * target.weights
        n = len(terms)
        log_weights = np.zeros((target.groups.max() + 1, n))
        np.subtract.at(log_weights, target.groups, terms.T)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        cumulative = np.minimum(weights, weights.mean(axis=1, keepdims=True) * np.sqrt(n)).cumsum(
            axis=1
        )
        grid = (np.arange(n) + 0.5) / n
        order = np.array([np.searchsorted(row, grid * row[-1]) for row in cumulative])
        return replace(self, order=order[target.groups].T)

    def linear(self) -> Array:
        """The linear predictor: the mean of a continuous y, or the risk score."""
        return self.picked(self.eta)

    def log_density(self, target: Target) -> Array:
        """Each sample's log predictive density, averaged over the draws."""
        values = self.picked(self.posterior.log_density(self.eta, target))
        return logsumexp(values, axis=0) - np.log(len(values))
