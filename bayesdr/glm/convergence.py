"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), for all columns at once.

ArviZ gives the same numbers, but takes longer to import than a model takes to fit.
"""

import numpy as np
from scipy import fft, special

from bayesdr._util.arrays import Array

FEWEST_DRAWS = 8


def diagnose(draws: Array) -> tuple[Array, Array, Array]:
    """R-hat, bulk ESS and tail ESS of each quantity in quantities × chains × draws."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    low, median, high = np.quantile(split, [0.05, 0.5, 0.95], axis=(1, 2), keepdims=True)
    bulk = _normal_scores(split)
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.fmax(_rhat(bulk), _rhat(_normal_scores(np.abs(split - median))))
        return rhat, _ess(bulk), np.fmin(_ess(split <= low), _ess(split <= high))


def _normal_scores(x: Array) -> Array:
    """Normal quantiles of the ranks; ties, which are rejected moves, share their mean rank."""
    n = x[0].size
    table = special.ndtri((np.arange(2 * n) / 2 + 5 / 8) / (n + 1 / 4))
    scores = np.empty((len(x), n))
    for row, values in zip(scores, x, strict=True):
        _, position, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
        row[:] = table[2 * counts.cumsum() - counts - 1][position]
    return scores.reshape(x.shape)


def _rhat(x: Array) -> Array:
    n = x.shape[2]
    return np.sqrt(1 - 1 / n + x.mean(axis=2).var(axis=1, ddof=1) / x.var(axis=2, ddof=1).mean(1))


def _ess(x: Array) -> Array:
    _, chains, n = x.shape
    means = x.mean(axis=2, keepdims=True)
    length = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft((x - means).astype(np.float32), length)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), length)[:, :n] / n
    variance = covariance[:, :1]
    rho = 1 - (variance * n / (n - 1) - covariance) / (variance + means.var(axis=1, ddof=1))
    rho[:, 0] = 1
    # Geyer's initial monotone sequence: sums of pairs of lags, while they stay positive.
    pairs = np.minimum.accumulate(rho[:, : n - 1 : 2] + rho[:, 1::2], axis=1)
    time = 2 * np.maximum(pairs, 0).sum(axis=1) - 1
    return chains * n / np.maximum(time, 1 / np.log10(chains * n))
