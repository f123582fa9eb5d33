"""Is there signal? A permutation test of whether the genes say anything more about y.

It fits no model, and is the same for every reduction. Each arrangement of y gets a few scores,
for sparse to dense signals, and its statistic is the largest of them once they are standardised
over the arrangements.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesdr._util.arrays import BLOCK_CELLS, Array, squares
from bayesdr._util.linalg import ColumnSpace, divide_or_zero, regress_out, unit_length
from bayesdr._util.tasks import run_tasks
from bayesdr.reduction.classical.svd import SVD
from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.stack.terms import response_columns
from bayesdr.samples.splits import permutations
from bayesdr.samples.target import Target

#: A sample that is more than this many times as long as the median one is weighted down to that.
LONGEST = 1.5
#: With degree 2, the squares and products of this many principal components are tried.
N_COMPONENTS = 20
#: Every arrangement is taken to be known after this many repeats in a row, for each one found.
PATIENCE = 8


@dataclass(frozen=True)
class SignalTest:
    """The result of `signal_test`.

    Attributes
    ----------
    statistic : by how many standard deviations y's best score exceeds the permuted ones' mean.
    pvalue : the chance of one as large if the genes say nothing (more) about y.
    n_permutations : how many were used; fewer than asked for if the design has no more.
    least_pvalue : the smallest p-value that they could give. Four pairs, say, cannot go below 1/8.
    """

    statistic: float
    pvalue: float
    n_permutations: int
    least_pvalue: float


def signal_test(
    X: Array,
    target: Target,
    n_permutations: int,
    seed: int,
    n_jobs: int | None = None,
    blocks: Array | None = None,
    degree: int = 1,
) -> SignalTest:
    """Test for any link between the genes and y, beyond the covariates.

    Permutations are drawn without replacement, so a small design gets the exact test. With
    `degree` 2, y may also follow squares and products of the leading components.

    Returns
    -------
    SignalTest

    Examples
    --------
    >>> signal_test(X, as_target(y), n_permutations=199, seed=0).pvalue

    References
    ----------
    Freedman and Lane (1983). A nonstochastic interpretation of reported significance levels.
    Journal of Business and Economic Statistics 1, 292–298.
    """
    if n_permutations < 1:
        raise ValueError(f"n_permutations must be at least 1, not {n_permutations}.")
    y = _normal_scores(regress_out(response_columns(target), target.design)[0])
    orders = _distinct_orders(y, target, n_permutations, np.random.default_rng([seed, 3]))
    scorers = [_Scorer(ScaledGenes(X, target.covariates, blocks), target, blocks)]
    if degree == 2:
        scorers.append(_Scorer(ScaledGenes(_curved(X, target), target.covariates), target, None))
    size = max(BLOCK_CELLS // (y.shape[1] * max(X.shape)), 10)
    batches = [orders[start : start + size] for start in range(0, len(orders), size)]
    scores = np.hstack(list(run_tasks(_scores, (scorers, y), batches, n_jobs, "Permutations")))
    spread = scores.std(axis=1, keepdims=True)
    standard = divide_or_zero(scores - scores.mean(axis=1, keepdims=True), spread * (spread > 1e-9))
    statistics = standard.max(axis=0)
    pvalue = np.mean(statistics >= statistics[0] - 1e-9)
    return SignalTest(float(statistics[0]), float(pvalue), len(orders) - 1, 1 / len(orders))


def _normal_scores(columns: Array) -> Array:
    """Of each column's ranks, so that one wild value cannot hide a signal."""
    ranks = pd.DataFrame(unit_length(columns).round(9)).rank().to_numpy()
    scores = ndtri(ranks / (len(columns) + 1))
    return scores - scores.mean(axis=0)


def _distinct_orders(y: Array, target: Target, count: int, rng: np.random.Generator) -> Array:
    """The true order of the rows, then up to `count` others, each of which splits y in a new way.

    Scores depend on y through y·yᵀ only, so swapping two labels does not make a new arrangement.
    """
    mark = rng.standard_normal(len(y))

    def key(order: Array) -> float:
        return round(float(squares(mark[None] @ y[order]).sum() / len(y)), 10)

    true_order = np.arange(len(y))
    found, repeats = {key(true_order): true_order}, 0
    for order in permutations(target, rng):
        repeats = 0 if found.setdefault(key(order), order) is order else repeats + 1
        if len(found) > count or repeats > PATIENCE * (len(found) + 5):
            break
    return np.array(list(found.values()))


def _curved(X: Array, target: Target) -> Array:
    """The squares and products of the leading principal components, each at length one."""
    svd = SVD(N_COMPONENTS).copy_for_refit()
    components = svd.learner(X, target.covariates).fit(target)(X, target.covariates)
    first, second = np.triu_indices(components.shape[1])
    return unit_length(components[:, first] * components[:, second])


def _scores(shared: tuple[list["_Scorer"], Array], orders: Array) -> Array:
    scorers, y = shared
    return np.vstack([scorer.scores(y[orders.T]) for scorer in scorers])


class _Scorer:
    """Scores arrangements of y against one matrix. Its weights do not read y."""

    def __init__(self, genes: ScaledGenes, target: Target, blocks: Array | None) -> None:
        self.genes = genes
        length = np.sqrt(sum(squares(Z.T) for _, Z in genes.slabs()))
        shrink = np.minimum(divide_or_zero(LONGEST * np.median(length), length), 1)
        group_size = np.bincount(target.groups)[target.groups]
        self.root_weights = (np.where(shrink > 0, shrink, 1) / np.sqrt(group_size))[:, None]
        self.covariates = ColumnSpace(self.root_weights * target.design)
        lengths = [np.sqrt(squares(self._adjusted(Z))) for _, Z in genes.slabs()]
        self.plain = divide_or_zero(1.0, np.concatenate(lengths))
        self.white = divide_or_zero(1.0, genes.whitened_sd * np.sqrt(genes.n_samples))
        # Each block has the same say in a sum over the genes.
        self.shares = np.ones(genes.n_genes) if blocks is None else 1 / np.bincount(blocks)[blocks]

    def _adjusted(self, values: Array) -> Array:
        return self.covariates.residuals(self.root_weights * values)

    def scores(self, y: Array) -> Array:
        """Scores × arrangements, from y as samples × arrangements × columns.

        With r a gene's correlation with y, they are the logs of Σr², Σr⁸ and Σr³², of the last
        two after whitening, and of one over what a ridge fit on all genes leaves of y.
        """
        n_samples, n_orders, width = y.shape
        probes = self.root_weights * unit_length(self._adjusted(y.reshape(n_samples, -1)))
        left = self.genes.unexplained(probes)

        def by_order(values: Array) -> Array:
            return values.reshape(n_orders, width, -1).sum(axis=1)

        unexplained = by_order(np.sum(probes * left, axis=0))
        plain = by_order(np.square(self.genes.products(probes) * self.plain))
        white = by_order(np.square(self.genes.products(left) * self.white))
        sums = [plain @ self.shares, divide_or_zero(by_order(squares(probes)), unexplained)[:, 0]]
        for r2 in plain, divide_or_zero(white, unexplained):
            for _ in range(2):
                r2 *= r2
                r2 *= r2
                sums.append(r2 @ self.shares)
        return np.log(np.array(sums) + 1e-300)
