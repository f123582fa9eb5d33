"""Is there signal? A permutation test through the cross-fitted reduction, with no MCMC."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.special import ndtri

from bayesdr._util.arrays import Array
from bayesdr._util.tasks import progress, run_tasks
from bayesdr.reduction.base import Learner
from bayesdr.samples.splits import folds, permuted
from bayesdr.samples.target import Target

N_FOLDS = 5
BATCH = 20
# Stop once this many permutations have done as well as the data (Besag and Clifford, 1991).
ENOUGH = 10


@dataclass(frozen=True)
class SignalTest:
    """The result of `signal_test`.

    Attributes
    ----------
    statistic : the rank correlation of y with the out-of-fold terms, beyond the covariates.
    pvalue : the chance of one as large if the genes say nothing (more) about y.
    n_permutations : how many were needed.
    """

    statistic: float
    pvalue: float
    n_permutations: int
    least_pvalue: float = 0.0


def signal_test(
    learner: Learner, target: Target, n_permutations: int, seed: int, n_jobs: int | None = None
) -> SignalTest:
    if n_permutations < 1:
        raise ValueError(f"n_permutations must be at least 1, not {n_permutations}.")
    shared = learner.for_permutations(), target, seed
    # Number 0 stands for the observed response. It goes first, so that workers get a learner that
    # has prepared whatever it shares.
    (observed,) = _statistics(shared, range(1))
    numbers = range(1, n_permutations + 1)
    batches = [numbers[start : start + BATCH] for start in range(0, n_permutations, BATCH)]
    width = effective_n_jobs(n_jobs)
    values: list[float] = []
    for start in progress(range(0, len(batches), width), "Permutations"):
        now = batches[start : start + width]
        for batch in run_tasks(_statistics, shared, now, n_jobs, "Permutations"):
            values += batch
        as_large = np.flatnonzero(np.array(values) >= observed - 1e-9)
        if len(as_large) >= ENOUGH:
            used = int(as_large[ENOUGH - 1]) + 1
            return SignalTest(observed, ENOUGH / used, used)
    return SignalTest(observed, (len(as_large) + 1) / (n_permutations + 1), n_permutations)


def _statistics(shared: tuple[Learner, Target, int], numbers: range) -> list[float]:
    learner, target, seed = shared
    targets, splits = [], []
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        targets.append(permuted(target, rng) if number else target)
        splits.append(folds(targets[-1], N_FOLDS, rng))
    terms = learner.null_terms(targets, splits)
    return [
        _agreement(*pair, learner.reduction.stacked) for pair in zip(terms, targets, strict=True)
    ]


def _agreement(terms: Array, target: Target, stacked: bool) -> float:
    """The best term's correlation with y if terms are rivals, else their multiple correlation.

    Terms enter as normal scores of their ranks, so that one wild sample cannot hide a signal.
    """
    n, width = target.columns.shape
    if stacked and width > 1:
        terms = terms.reshape(n, -1, width)
        terms = (terms - terms.mean(axis=2, keepdims=True)).reshape(n, -1)
    root = np.sqrt(target.weights)[:, None]
    design = root * target.design
    both = root * np.column_stack(
        [target.columns, ndtri(pd.DataFrame(terms).rank().to_numpy() / (n + 1))]
    )
    both -= design @ np.linalg.lstsq(design, both)[0]
    y, terms = np.hsplit(both, [width])
    if not stacked:
        return float(np.linalg.norm(terms @ np.linalg.lstsq(terms, y)[0]) / np.linalg.norm(y))
    terms = terms.reshape(n, -1, width)
    size = np.sqrt(np.square(terms).sum(axis=(0, 2))) * np.linalg.norm(y)
    return float(np.max(np.einsum("tkh,th->k", terms, y) / np.where(size > 0, size, 1)))
