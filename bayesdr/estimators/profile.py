"""What a fit remembers of its training samples as a whole, with nothing on any one of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayesdr._util.arrays import Array

#: However narrow a covariate's range, values within this many deviations of its mean are usual.
NEAREST_LIMIT = 3.0


def normal_errors(covariance: Array, count: int = 200, seed: int = 0) -> Array:
    """Draws with this covariance, made of evenly spaced normal quantiles in a fixed order."""
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    standard = np.random.default_rng(seed).permuted(
        np.tile(quantiles, (len(covariance), 1)), axis=1
    )
    variances, axes = np.linalg.eigh(covariance)
    return standard.T * np.sqrt(np.maximum(variances, 0)) @ axes.T


@dataclass(frozen=True, eq=False)
class GeneProfile:
    """How the genes of `Novelty` varied, in its units, for a test of a new cohort's mean.

    Attributes
    ----------
    slopes : directions × genes; how the mean moves with y and the covariates, which are rotated
        and scaled to be uncorrelated with variance 1.
    reach : how far along those directions the furthest training sample lay.
    variance : each gene's, around that regression.
    dimensions : how many independent genes the residuals are worth at least: their total variance
        over that of their first principal component.
    """

    slopes: Array
    reach: float
    variance: Array
    dimensions: float


@dataclass(frozen=True, eq=False)
class Profile:
    """The distribution of a sample's *features*: its cross-fitted terms, then its covariates.

    It is a mixture of normals, one for each class, or a single normal if y has no classes.

    Attributes
    ----------
    shares, means : each class's share of the samples, and classes × features.
    covariance : of the features within a class.
    class_spreads : how widely each class's η scatters, relative to that covariance.
    covariate_limits : 2 × covariates; the lowest and highest values that are not far out.
    factor_weights : from 0 to 1, how fully the genes' shared factors carried the signal; and how
        far the genes' weights could be drawn toward them at no cost in training.
    block_covariance : of the omics blocks' cross-fitted parts of η, within classes if y has any.
        It is None without blocks.
    block_signal : each block's share of the classes' separation; None without blocks or classes.
    one_class_cohorts : the training cohorts in which y did not vary.
    """

    n_samples: int
    shares: Array
    means: Array
    covariance: Array
    class_spreads: Array
    covariate_limits: Array
    factor_weights: Array
    genes: GeneProfile
    block_covariance: Array | None
    block_signal: Array | None
    one_class_cohorts: list[str]

    @property
    def mean(self) -> Array:
        return self.shares @ self.means

    def variance_along(self, slopes: Array) -> float:
        """The variance of ``features @ slopes`` over all classes, summed over its columns."""
        between = self.shares @ np.square((self.means - self.mean) @ slopes).sum(axis=1)
        return float(between + np.trace(slopes.T @ self.covariance @ slopes))

    def typical(self, count: int) -> Array:
        """Features of `count` made-up samples, less their mean. They are the same every time."""
        rng, levels = np.random.default_rng(2), (np.arange(count) + 0.5) / count
        classes = rng.permutation(np.searchsorted(self.shares.cumsum(), levels))
        features = self.means[classes] + normal_errors(self.covariance, count, seed=3)
        return features - features.mean(axis=0)
