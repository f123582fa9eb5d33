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

#: e / v is this times a power of (departure − 1).
ERROR_AT_TWICE_THE_LIMIT = 8.0
#: Just past the limit, a sample may be an extreme patient or from a similar platform. A sure and
#: wrong class costs far more than the base rate, so there doubt rises at once. For a quantity or a
#: risk, the mean is as wrong for that patient as a shift could be, so doubt rises slowly.
POWER_FOR_CLASSES, POWER_OTHERWISE = 1, 3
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

    def hidden(self, fit: Fit, count: int) -> Array:
        """Draws × samples: the unknown part of a signal that the study could have missed."""
        z = np.random.default_rng([fit.seed, 7]).standard_normal(count)
        return fit.hidden_size * np.outer(z, np.sqrt(self.unknown[:, 0]))


def with_blocks_made_up(fit: Fit, new: NewSamples) -> tuple[NewSamples, Array]:
    """The samples with their blocks scaled to stand in for absent ones, and the share explained."""
    explained = np.ones(len(new.X))
    if new.encoding is None or not new.absent_blocks.any():
        return new, explained
    profile = profile_of(fit, new.encoding)
    if profile.block_covariance is None or not profile.block_covariance.any():
        return new, explained
    preparation, X = new.encoding.preparation, np.array(new.X)
    covariance = profile.block_covariance / profile.block_covariance.sum()
    for absent in np.unique(new.absent_blocks[new.absent_blocks.any(axis=1)], axis=0):
        rows = (new.absent_blocks == absent).all(axis=1)
        weights, explained[rows] = _block_weights(covariance, profile.block_signal, ~absent)
        X[rows] = preparation.mean + (X[rows] - preparation.mean) * weights[preparation.block_codes]
    return replace(new, X=X), np.clip(explained, 0, 1)


def _block_weights(covariance: Array, signal: Array | None, present: Array) -> tuple[Array, float]:
    """What to multiply each block's part of g by, and the share of g that they then explain.

    C is the parts' covariance, scaled to sum to 1, and P the blocks that are present. The weights
    are C[P, P]⁻¹·s[P], and explain s·weights. For classes s is the `signal`, and this is a linear
    discriminant. Otherwise s is each part's covariance with g, and it is the regression of g.
    """
    shares = covariance.sum(axis=1) if signal is None else signal
    known = covariance[np.ix_(present, present)]
    weights = np.zeros(len(present))
    ridge = BLOCK_RIDGE * np.eye(len(known))  # toward the weights of 1 that the blocks had
    weights[present] = np.linalg.solve(known + ridge, shares[present] + BLOCK_RIDGE)
    weights = np.maximum(weights, 0)
    weights /= max(shares @ weights, 1)
    return weights, float(shares @ weights)


def held_back(
    fit: Fit, new: NewSamples, inputs: Inputs, explained: Array
) -> tuple[Inputs, Doubt | None, Doubt | None]:
    """The inputs with terms shrunk by each sample's trust, and two doubts.

    The first is to be averaged over. The second only widens intervals: a discriminant on fewer
    blocks gives the probability that is averaged over the absent ones already.
    """
    if new.encoding is None or not (new.unusual.any() or (explained < 1).any()):
        return inputs, None, None
    profile, slopes = profile_of(fit, new.encoding), feature_slopes(fit)[0]
    variance, n_terms = profile.variance_along(slopes), fit.terms.centre.size
    terms, mean = features_of(inputs)[:, :n_terms], profile.mean[:n_terms]

    def doubt(about_terms: Array, about_covariates: Array) -> Doubt:
        return Doubt(np.hstack([np.outer(about_terms, np.ones(n_terms)), about_covariates]))

    widening = None
    if profile.block_signal is not None:
        # Terms are zero midway between the classes, which is where weaker evidence is centred.
        terms = terms - np.outer(1 - explained, mean)
        widening, explained = doubt(1 - explained, 0 * new.far), np.ones(len(terms))
    trust = np.ones(len(terms))
    if variance > 0:
        size = np.square((terms - mean) @ slopes[:n_terms]).sum(axis=1) / variance
        power = POWER_FOR_CLASSES if len(profile.shares) > 1 else POWER_OTHERWISE
        error = ERROR_AT_TWICE_THE_LIMIT * np.maximum(new.departure - 1, 0) ** power
        trust = 1 / (1 + error * np.maximum(size / PLAUSIBLE_SQUARE, 1))
        # A wild value was replaced by its gene's mean, and so that gene's part is unknown.
        parts = np.square(fit.coefficients() * fit.sd[:, None]).sum(axis=1)
        explained = explained * np.maximum(1 - new.wild_cells @ parts / variance, 0)
    terms = terms - (1 - trust)[:, None] * (terms - mean)
    inputs = replace(inputs, terms=terms.reshape(inputs.terms.shape))
    return inputs, doubt(1 - trust * explained, new.far), widening
