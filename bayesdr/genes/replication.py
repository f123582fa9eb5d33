"""The chance that a gene would be among the top ones again, from its ranks in half-samples.

Ranks are draws × genes, and draws 0 and 1 are on complementary halves, as are 2 and 3, and so on.
The plain share of halves that have a gene in the top flatters a lucky gene, since all halves share
the study's luck. The two halves of a pair share none.
"""

import numpy as np
from scipy.optimize import brentq, isotonic_regression
from scipy.special import ndtr

from bayesdr._util.arrays import Array

LEVELS = 200
BANDS = 6
ROUNDS = 1000
# How many times a half-sample's excess over chance a whole study may reach.
MOST_GAIN = 3
# Returning to the top is taken to be no harder than being there in this many halves running.
RUN = 10


def top_probability(ranks: Array, top: int) -> Array:
    """Each gene's probability of being among the first `top` in a repeat of the study."""
    share = np.mean(ranks <= top, axis=0)
    if np.isin(share, (0, 1)).all():
        return share
    ranks = ranks[: len(ranks) // 2 * 2]
    mean, variance = np.zeros((2, ranks.shape[1]))
    for pair in np.split(ranks, len(ranks) // 2):
        one, other = -np.log(pair)
        mean += (one + other) / len(ranks)
        # A whole study has half the variance of a half, and a quarter of that of their difference.
        variance += np.square(one - other) / 4 / (len(ranks) // 2)
    # The floor is for a gene that is steadier than others of its score.
    expected = np.maximum(_exceedance(mean, variance, share.sum()), share**RUN)
    place = np.argsort(np.argsort(-mean, kind="stable"))
    capped = np.minimum(expected, _ceiling(ranks, top, share.mean())[place])
    left = share.sum() - capped.sum()
    room = 1 - capped if left > 0 else capped * (1 - capped) + 1e-12
    return capped + left * room / room.sum()


def _exceedance(score: Array, variance: Array, count: float) -> Array:
    """The chance that a new score passes the threshold that `count` genes are expected to pass.

    A score is the gene's true level plus normal noise. The levels' distribution is learned from all
    genes by maximum likelihood on a grid, and the noise from genes with similar scores.
    """
    levels = np.linspace(score.min(), score.max() + 1e-9, LEVELS)
    order = np.argsort(-score, kind="stable")
    edges = np.unique(np.geomspace(min(4, len(score)), len(score), BANDS).round().astype(int))
    bands = np.split(order, edges[:-1])[::-1]
    centres, noise = np.transpose([(score[b].mean(), variance[b].mean()) for b in bands])
    step = levels[1] - levels[0]
    sd = np.sqrt(np.interp(levels, centres, noise) + step**2)

    cell = np.rint((score - levels[0]) / step).astype(int)
    seen, cell, genes = np.unique(cell, return_inverse=True, return_counts=True)
    likelihood = np.exp(-np.square((levels[seen, None] - levels) / sd) / 2) / sd
    prior = np.ones(LEVELS)
    for _ in range(ROUNDS):
        prior *= genes / (likelihood @ prior) @ likelihood
    posterior = likelihood * prior / (likelihood @ prior)[:, None]

    def above(threshold: float) -> Array:
        return posterior @ ndtr((levels - threshold) / sd)

    reach = levels[0] - 10 * sd.max(), levels[-1] + 10 * sd.max()
    return above(brentq(lambda threshold: genes @ above(threshold) - count, *reach))[cell]


def _ceiling(ranks: Array, top: int, chance: float) -> Array:
    """For each place, a bound from how often its gene in one half is in the other half's top.

    It keeps the probabilities near chance where nothing replicates.
    """
    # Tied genes share their places evenly: `steps` rises at the first and falls after the last.
    steps = np.zeros(ranks.shape[1] + 1)
    for first, second in ranks.reshape(-1, 2, ranks.shape[1]):
        for one, other in ((first, second), (second, first)):
            last = one[other <= top]
            tied = np.bincount(one)[last]
            np.add.at(steps, last - tied, 1 / tied)
            np.subtract.at(steps, last, 1 / tied)
    again = steps.cumsum()[:-1] / len(ranks)
    excess = np.maximum(isotonic_regression(again, increasing=False).x - chance, 0)
    return chance + MOST_GAIN * excess
