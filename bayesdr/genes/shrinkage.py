"""Effects under a prior that is learned from all genes."""

from typing import NamedTuple

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks

#: The centres of the prior's parts, in typical standard errors; the first is the spike at zero.
CENTERS = np.r_[0, np.outer(1.6 ** np.arange(11), [1, -1]).ravel()][:, None]
RELATIVE_WIDTH = 0.35
EM_STEPS = 50
MOST_FITTED = 2_000


class Shrunken(NamedTuple):
    """For each gene, P(the effect is zero), and its mean and variance if it is not."""

    null: Array
    mean: Array
    variance: Array


def log_t(square: Array, variance: Array | float, df: Array | float) -> Array:
    """The log density of Student's t at a squared distance, up to a term in df alone."""
    return -0.5 * (np.log(variance) + (df + 1) * np.log1p(square / (variance * df)))


def shrink(estimate: Array, variance: Array, df: Array, doubters: float = 0.0) -> Shrunken:
    """Shrunkens under a prior of any shape, learned by EM: a spike, and normals of both signs.

    The errors are Student's t. `doubters` imaginary genes with no effect join the real ones. Each
    gene is judged by the prior that the others give, so that it cannot vouch for itself.
    """
    centers = CENTERS * np.sqrt(np.median(variance))
    widths = (RELATIVE_WIDTH * centers) ** 2

    def likelihood(genes: Array | slice) -> Array:
        log = log_t((estimate[genes] - centers) ** 2, variance[genes] + widths, df[genes])
        return np.exp((log - log.max(axis=0)).clip(-300))

    guess = np.abs(CENTERS[1:, 0]) ** -0.5
    start = np.r_[1 + doubters, guess / guess.sum()]
    genes, weight = _thinned(estimate / np.sqrt(variance))
    fitted, counts = likelihood(genes), start
    for _ in range(EM_STEPS):
        counts = start + counts * (fitted @ (weight / (counts @ fitted)))

    out = np.empty((3, len(estimate)))
    for block in gene_blocks(32 * len(centers), len(estimate)):
        like = likelihood(block)
        own = like * counts[:, None] / (counts @ like)
        joint = like * np.maximum(counts[:, None] - own, start[:, None])
        share = joint[1:] / joint[1:].sum(axis=0)
        distance, total = estimate[block] - centers[1:], variance[block] + widths[1:]
        means = centers[1:] + widths[1:] / total * distance
        # A gene far from a part's centre probably has a larger variance than it seemed to.
        surprise = (df[block] + distance**2 / total) / np.maximum(df[block] - 1, 1)
        variances = widths[1:] / total * variance[block] * surprise
        mean = (share * means).sum(axis=0)
        spread = (share * (variances + (means - mean) ** 2)).sum(axis=0)
        out[:, block] = joint[0] / joint.sum(axis=0), mean, spread
    return Shrunken(*out)


def blend(first: Shrunken, second: Shrunken, weight: Array | float) -> Shrunken:
    """The mixture that gives `weight` to the second posterior."""
    one, two = (1 - weight) * (1 - first.null), weight * (1 - second.null)
    share = np.divide(two, one + two, out=np.zeros_like(two), where=two > 0)
    gap = second.mean - first.mean
    return Shrunken(
        (1 - weight) * first.null + weight * second.null,
        first.mean + share * gap,
        (1 - share) * (first.variance + share * gap**2) + share * second.variance,
    )


def _thinned(t: Array) -> tuple[Array, Array]:
    """Genes that stand for all, with weights: both extremes, and the rest at even steps."""
    order = np.argsort(t)
    if len(t) <= MOST_FITTED:
        return order, np.ones(len(t))
    tail = MOST_FITTED // 4
    middle = np.linspace(tail, len(t) - tail, 2 * tail + 1).astype(int)
    edges = np.r_[np.arange(tail), middle, len(t) - np.arange(tail)[::-1]]
    return order[(edges[:-1] + edges[1:]) // 2], np.diff(edges).astype(float)
