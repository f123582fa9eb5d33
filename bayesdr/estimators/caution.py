"""How far a new sample's genes and covariates are to be believed.

Let g be the genes' part of η, with variance v in training. If the sample shows g with an error of
variance e, the true g has the mean t·g and the variance (1 − t)·v, where t = v / (v + e) is the
*trust*. With no trust the sample is like a training sample drawn at random, and its prediction is
the base rate. Each sample is judged alone, and an ordinary one has a trust of exactly 1.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.estimators.profiling import feature_slopes, features_of, profile_of
from bayesdr.glm import Inputs

#: e / v for each unit by which the squared distance passes 1.
ERROR_PER_DISTANCE = 3.0
#: A sample whose g² is more than this many times v has an error that is larger in proportion.
PLAUSIBLE_SQUARE = 2.0
BLOCK_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Doubt:
    """Samples × features: the share of each feature's variance in training that is unknown."""

    unknown: Array

    def noise(self, fit: Fit, new: NewSamples, count: int) -> Array:
        """Draws × samples × columns of η, to be added to it."""
        assert new.encoding is not None
        typical, slopes = profile_of(fit, new.encoding).typical(count), sum(feature_slopes(fit))
        return np.einsum("df,sf,fk->dsk", typical, np.sqrt(self.unknown), slopes, optimize=True)


def with_blocks_made_up(fit: Fit, new: NewSamples) -> tuple[NewSamples, Array]:
    """The samples with their blocks scaled to stand in for absent ones, and the share explained.

    With C the covariance of the blocks' parts of g, and P the blocks that a sample has, the
    regression of the absent parts' sum on the present parts is C[P, P]⁻¹·C[P, not P]·1.
    """
    explained = np.ones(len(new.X))
    if new.encoding is None or not new.absent_blocks.any():
        return new, explained
    covariance = profile_of(fit, new.encoding).block_covariance
    if covariance is None or not covariance.any():
        return new, explained
    preparation, X = new.encoding.preparation, np.array(new.X)
    for absent in np.unique(new.absent_blocks[new.absent_blocks.any(axis=1)], axis=0):
        rows, present = (new.absent_blocks == absent).all(axis=1), ~absent
        known = covariance[np.ix_(present, present)]
        ridge = BLOCK_RIDGE * covariance.sum() * np.eye(present.sum())
        weights = 1.0 * present
        shared = covariance[np.ix_(present, absent)].sum(axis=1)
        weights[present] += np.linalg.solve(known + ridge, shared)
        X[rows] = preparation.mean + (X[rows] - preparation.mean) * weights[preparation.block_codes]
        explained[rows] = 1 - (1 - weights) @ covariance @ (1 - weights) / covariance.sum()
    return replace(new, X=X), np.clip(explained, 0, 1)


def held_back(
    fit: Fit, new: NewSamples, inputs: Inputs, explained: Array
) -> tuple[Inputs, Doubt | None]:
    """The inputs with terms shrunk by each sample's trust, and what is unknown."""
    if new.encoding is None or not (new.unusual.any() or (explained < 1).any()):
        return inputs, None
    profile, slopes = profile_of(fit, new.encoding), feature_slopes(fit)[0]
    variance, n_terms = profile.variance_along(slopes), fit.terms.centre.size
    deviations = features_of(inputs) - profile.mean
    trust = np.ones(len(inputs))
    if variance > 0:
        size = np.square(deviations @ slopes).sum(axis=1) / (PLAUSIBLE_SQUARE * variance)
        excess = np.maximum(np.square(new.distance) - 1, 0)
        trust = 1 / (1 + ERROR_PER_DISTANCE * excess * np.maximum(size, 1))
        # A wild value was replaced by its gene's mean, and so that gene's part is unknown.
        parts = np.square(fit.coefficients() * fit.sd[:, None]).sum(axis=1)
        explained = explained * np.maximum(1 - new.wild_cells @ parts / variance, 0)
    pull = ((1 - trust)[:, None] * deviations[:, :n_terms]).reshape(inputs.terms.shape)
    unknown = np.hstack([np.outer(1 - trust * explained, np.ones(n_terms)), new.far])
    return replace(inputs, terms=inputs.terms - pull), Doubt(unknown)
