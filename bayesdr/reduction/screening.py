"""Ranking genes by their between/within ratio, and higher criticism."""

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.reduction.classical.spectral import degrees_of_freedom, response_basis
from bayesdr.samples.target import Target

#: The higher-criticism threshold is sought among this share of the smallest p-values.
SEARCHED_SHARE = 0.1


def higher_criticism(pvalues: Array) -> Array:
    """Donoho and Jin's statistic, along the last axis.

    It is the largest √n·(j/n − p_j) / √(p_j·(1 − p_j)) over the sorted p_j with 1/n ≤ p_j ≤ 1/2.
    A p-value below 1/n counts as 1/n, so that stronger evidence never lowers the statistic.
    """
    n = np.shape(pvalues)[-1]
    p = np.sort(pvalues, axis=-1)
    bounded = np.clip(p, min(1 / n, 0.5), 0.5)
    scores = np.sqrt(n) * (np.arange(1, n + 1) / n - bounded) / np.sqrt(bounded * (1 - bounded))
    return np.where(p <= 0.5, scores, -np.inf).max(axis=-1)


def higher_criticism_threshold(pvalues: Array) -> Array:
    """The p-value at or below which genes are kept, along the last axis.

    It is the sorted p_j, among the smallest tenth, that maximises (j/n − p_j) / √(j/n·(1 − j/n)).
    """
    n = np.shape(pvalues)[-1]
    p = np.sort(pvalues, axis=-1)[..., : max(int(SEARCHED_SHARE * n), 1)]
    share = np.arange(1, p.shape[-1] + 1) / n
    best = divide_or_zero(share - p, np.sqrt(share * (1 - share))).argmax(axis=-1, keepdims=True)
    return np.take_along_axis(p, best, axis=-1)[..., 0]


def explained_shares(X: Array, target: Target) -> Array:
    """Each centred gene's between / (between + within), which ranks as between / within does."""
    between = np.square(response_basis(target).T @ X).sum(axis=0)
    return np.minimum(divide_or_zero(between, squares(X)), 1)


def share_pvalues(shares: Array, target: Target) -> Array:
    """The F test of each explained share. Replicates count once."""
    from scipy.special import betainc

    between = max(response_basis(target).shape[1], 1)
    within = degrees_of_freedom(target) - between - (len(target) - target.weights.sum())
    return betainc(max(within, 1) / 2, between / 2, 1 - shares)
