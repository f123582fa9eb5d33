"""Cross-fitting splits that reward the terms that travel between cohorts."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.samples.splits import Split, folds
from bayesdr.samples.target import Target

#: A cohort is held out whole only if the others have this share of the samples that teach.
LEAST_SHARE = 1 / 3


def travelling_folds(target: Target, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Splits that hold out each sample once: with its whole cohort, where the others suffice.

    Folds within a cohort flatter terms that have learned its quirks. A cohort that the others
    cannot stand in for is split into ordinary folds, as is a study of one cohort.
    """
    cohorts = np.unique(target.cohorts, return_inverse=True)[1]
    ordinary = folds(target, n_folds, rng)
    if not cohorts.any():
        return ordinary
    teaches = varied_cohorts(target)[cohorts]
    splits, remaining = [], np.ones(len(target), bool)
    for bundle in np.unique(cohorts % n_folds):
        test = cohorts % n_folds == bundle
        train = ~np.isin(target.groups, target.groups[test])
        if _suffices(target, train & teaches, teaches):
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
            remaining &= ~test
    rest = [(train, test[remaining[test]]) for train, test in ordinary]
    return splits + [(train, test) for train, test in rest if test.size]


def varied_cohorts(target: Target) -> Array:
    """Whether y varies in each cohort present, in order. One of one class teaches nothing."""
    return np.array(
        [
            np.ptp(target.take(np.flatnonzero(target.cohorts == code)).columns, axis=0).any()
            for code in np.unique(target.cohorts)
        ]
    )


def _suffices(target: Target, train: Array, teaches: Array) -> bool:
    if not train.any() or train.sum() < LEAST_SHARE * teaches.sum():
        return False
    strata = target.strata
    return strata is None or int(np.bincount(strata[train], minlength=strata.max() + 1).min()) >= 2
