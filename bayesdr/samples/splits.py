"""Folds, half-samples and permutations that are stratified by y and keep groups together."""

from dataclasses import replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Target

type Split = tuple[Array, Array]


def fold_numbers(target: Target, n_folds: int, rng: np.random.Generator) -> Array:
    """A fold for each sample. Groups are sorted by response and dealt out in turn."""
    group = np.unique(target.groups, return_inverse=True)[1]
    size = np.bincount(group)
    n_folds = min(n_folds, len(size))
    noise = rng.random(len(size))
    if target.strata is not None:
        share = np.zeros((len(size), target.n_classes))
        np.add.at(share, (group, target.strata), 1)
        order = np.lexsort([noise, np.bincount(group, target.cohorts), *(share / size[:, None]).T])
    else:
        # Runs of neighbours in y, each shuffled, so that every fold spans the range.
        keys = [*target.sort_keys, target.cohorts]
        order = np.lexsort([noise, *(np.bincount(group, key) / size for key in keys)])
        order = order[np.lexsort([rng.random(len(size)), np.arange(len(size)) // n_folds])]
    fold = np.empty(len(size), dtype=int)
    fold[order] = rng.permutation(n_folds)[np.arange(len(size)) % n_folds]
    return fold[group]


def folds(
    target: Target, n_folds: int, rng: np.random.Generator, n_repeats: int = 1
) -> list[Split]:
    """(training rows, held-out rows) pairs; each repeat holds every sample out once."""
    splits = []
    for _ in range(n_repeats):
        fold = fold_numbers(target, n_folds, rng)
        splits += [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    return splits


def halves(target: Target, count: int, rng: np.random.Generator) -> list[Array]:
    """`count` half-samples drawn without replacement, in complementary pairs."""
    return [rows for rows, _ in folds(target, 2, rng, -(-count // 2))][:count]


def permutation(target: Target, rng: np.random.Generator) -> Array:
    """For each sample, the row whose response it takes under the hypothesis of no signal.

    Groups exchange responses with other groups, and the members of a group among themselves.
    Where the response is constant in every group, groups of any size exchange. Where it varies,
    as in matched pairs, only groups of one size do.
    """
    group = np.unique(target.groups, return_inverse=True)[1]
    size = np.bincount(group)
    if size.max() == 1:
        return rng.permutation(len(target))
    start = size.cumsum() - size
    shuffled = np.lexsort([rng.random(len(group)), group])
    place = np.empty_like(group)
    place[np.argsort(group, kind="stable")] = np.arange(len(group)) - np.repeat(start, size)
    constant = np.all(target.columns == target.columns[shuffled[start[group]]])
    kin = np.zeros_like(size) if constant else size
    donor = np.empty_like(size)
    donor[np.argsort(kin, kind="stable")] = np.lexsort([rng.random(len(size)), kin])
    return shuffled[start[donor[group]] + place % size[donor[group]]]


def permuted(target: Target, rng: np.random.Generator) -> Target:
    """The target with response and covariates moved together; groups stay with the genes."""
    moved = target.take(permutation(target, rng))
    return replace(moved, groups=target.groups, cohorts=target.cohorts)
