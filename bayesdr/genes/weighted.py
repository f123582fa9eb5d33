"""Least squares in which every gene has its own weights on the samples."""

from typing import NamedTuple

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.design import Design

#: Added to the normal equations, which a gene with many gaps can make singular.
RIDGE = 1e-10


class WeightedFit(NamedTuple):
    """The fit of each gene.

    Attributes
    ----------
    fitted : units × genes.
    effects, lengths : contrasts × genes; the estimates, and their standard errors if a value of
        weight 1 has variance 1. Both are zero where the gene's values leave a contrast open.
    """

    fitted: Array
    effects: Array
    lengths: Array


def fit_weighted(design: Design, values: Array, weights: Array) -> WeightedFit:
    """Regress each column of `values` (units × genes) on the design, with that column of weights.

    With D the design's basis less each stratum's weighted mean, the coefficients are
    (D'WD)⁻¹·D'Wx.
    """
    basis, members = design.basis, (design.strata > 0).astype(float)
    rank, totals = basis.shape[1], members @ weights

    def stratum_means(part: Array) -> Array:
        return divide_or_zero(members @ (weights * part), totals)[design.stratum]

    gram = np.empty((values.shape[1], rank, rank))
    for j in range(rank):
        column = basis[:, j, None]
        gram[:, j] = (weights * (column - stratum_means(column))).T @ basis
    size = np.maximum(weights.mean(axis=0), RIDGE)
    inverse = np.linalg.inv(gram + RIDGE * size[:, None, None] * np.eye(rank))
    moments = (weights * (values - stratum_means(values))).T @ basis
    coefficients = np.einsum("gjk,gk->jg", inverse, moments)
    fitted = basis @ coefficients
    fitted += stratum_means(values - fitted)

    wanted = basis.T @ design.contrasts
    variances = np.einsum("jc,gjc->cg", wanted, inverse @ wanted)
    determined = variances * size < 1e5 * design.lengths[:, None] ** 2
    lengths = np.sqrt(np.abs(variances))
    return WeightedFit(fitted, wanted.T @ coefficients * determined, lengths * determined)


def residual_df(design: Design, worth: Array) -> Array:
    """Each gene's degrees of freedom, if each of its values is `worth` part of an observation."""
    in_strata = (design.strata > 0).astype(float) @ worth
    return np.maximum(in_strata - 1, 0).sum(axis=0) - design.basis.shape[1]
