"""The genes' variances, under a prior that is learned from all of them."""

import numpy as np
from scipy import special

from bayesdr._util.arrays import Array

FEWEST_MODERATED = 10
#: Where the prior has its mass: the logs of variances, around the median.
GRID = np.linspace(-12, 12, 241)
SMOOTHING = 0.06
OUTLYING_SHARE = 0.005
STEPS = 150


def moderated(variance: Array, df: Array) -> tuple[Array, Array]:
    """Variances under a prior of any shape, and the degrees of freedom that they are then worth.

    The prior is learned by smoothed EM on a grid. A little of it is spread evenly, so a gene far
    from the others, on either side, keeps its own variance.
    """
    if len(variance) < FEWEST_MODERATED:
        return variance, df
    log = np.log(variance / np.median(variance))
    cell = np.searchsorted((GRID[1:] + GRID[:-1]) / 2, log)
    # Genes whose df are within a factor of √2 share a table of the likelihood, seen × true.
    level = np.unique(np.rint(2 * np.log2(df / df.max())), return_inverse=True)[1]
    level_df = np.bincount(level, df) / np.bincount(level)
    gap = GRID[:, None] - GRID
    tables = np.exp((level_df[:, None, None] / 2 * (gap - np.expm1(gap))).clip(-100))
    occupied, seen = np.unique(level * len(GRID) + cell, return_counts=True)
    prior = _prior(tables.reshape(-1, len(GRID))[occupied], seen)

    result, result_df = np.empty((2, len(variance)))
    for k, table in enumerate(tables):
        genes = level == k
        posterior = table * prior / (table @ prior)[:, None]
        # The inverse χ² with the same mean precision and the same variance of the log.
        change = -np.log(posterior @ np.exp(-GRID)) - GRID
        log_variance = posterior @ GRID**2 - (posterior @ GRID) ** 2
        candidates = np.geomspace(0.5, level_df[k] + 1000, 300)
        dfs = np.interp(-log_variance, -special.polygamma(1, candidates / 2), candidates)
        result[genes] = variance[genes] * np.exp(np.interp(log[genes], GRID, change))
        result_df[genes] = np.interp(log[genes], GRID, dfs)
    return result, result_df


def _prior(likelihood: Array, seen: Array) -> Array:
    """The expected number of genes at each point of the grid; `seen` share each likelihood."""
    distance = (GRID[:, None] - GRID) / SMOOTHING
    smoother = special.softmax((-0.5 * distance**2).clip(-100), axis=0)
    even = (1 + OUTLYING_SHARE * seen.sum()) / len(GRID)
    counts = np.ones(len(GRID))
    for _ in range(STEPS):
        counts = even + smoother @ (counts * (seen / (likelihood @ counts) @ likelihood))
    return counts
