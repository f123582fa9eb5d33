"""Folds, half-samples and permutations that are stratified by y and keep groups together."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Target

type Split = tuple[Array, Array]

#: Covariates form strata only if at most this share of the groups is then alone in its stratum.
MOST_ALONE = 0.25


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
    return [rows for rows, _ in folds(target, 2, rng, math.ceil(count / 2))][:count]


def permutations(target: Target, rng: np.random.Generator) -> Iterator[Array]:
    """Without end: for each sample, the row whose response it takes if there is no signal.

    Groups exchange responses with other groups of their stratum, and the members of a group among
    themselves. Where the response is constant in every group, groups of any size exchange. Where
    it varies, as in matched pairs, only groups of one size do.
    """
    _, first, group, size = np.unique(
        target.groups, return_index=True, return_inverse=True, return_counts=True
    )
    is_constant = np.all(target.columns == target.columns[first[group]])
    kin = _exchangeable(target, first, group) * (size.max() + 1) + (0 if is_constant else size)
    by_kin, start = np.argsort(kin, kind="stable"), size.cumsum() - size
    place = np.empty_like(group)
    place[np.argsort(group, kind="stable")] = np.arange(len(group)) - np.repeat(start, size)
    while True:
        donor = np.empty_like(size)
        donor[by_kin] = np.lexsort([rng.random(len(size)), kin])
        shuffled = first if size.max() == 1 else np.lexsort([rng.random(len(group)), group])
        yield shuffled[start[donor[group]] + place % size[donor[group]]]


def _exchangeable(target: Target, first: Array, group: Array) -> Array:
    """Each group's stratum: its cohort, with its categorical covariates unless they isolate it.

    Permuting within the levels of a batch, or of a pairing given as a covariate, is exact.
    """
    covariates, cohorts = target.covariates, target.cohorts[first]
    is_indicator = np.all(
        (covariates == covariates.min(axis=0)) | (covariates == covariates.max(axis=0)), axis=0
    )
    is_of_group = np.all(covariates == covariates[first[group]], axis=0)
    levels = np.column_stack([cohorts, covariates[first][:, is_indicator & is_of_group]])
    strata = np.unique(levels, axis=0, return_inverse=True)[1]
    alone = np.bincount(strata)[strata] == 1
    return strata if alone.mean() <= MOST_ALONE else cohorts


def permutation(target: Target, rng: np.random.Generator) -> Array:
    """One of `permutations`."""
    return next(permutations(target, rng))


def permuted(target: Target, rng: np.random.Generator) -> Target:
    """The target with response and covariates moved together; groups stay with the genes."""
    moved = target.take(permutation(target, rng))
    return replace(moved, groups=target.groups, cohorts=target.cohorts)
