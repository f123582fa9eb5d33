import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesdr.responses import as_target
from bayesdr.samples.splits import folds, halves, permuted


def random_target(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(12, 60)
    groups = rng.integers(n // 2, size=n)
    kind = ["classes", "continuous", "survival"][seed % 3]
    y = rng.integers(3, size=n) if kind == "classes" else rng.random(n)
    event = rng.random(n) < 0.6 if kind == "survival" else None
    return as_target(y, kind, event=event, groups=groups), rng


@pytest.mark.parametrize("seed", range(12))
def test_splits_hold_each_sample_out_once_and_keep_groups_whole(seed):
    target, rng = random_target(seed)
    splits = folds(target, 5, rng)
    assert_array_equal(np.sort(np.concatenate([test for _, test in splits])), range(len(target)))
    for train, test in [*splits, halves(target, 2, rng)]:
        assert len(train) + len(test) == len(target)
        assert not set(target.groups[train]) & set(target.groups[test])


def test_folds_are_stratified():
    rng = np.random.default_rng(0)
    target = as_target(rng.permutation(["a"] * 23 + ["b"] * 11 + ["c"] * 2))
    counts = [np.bincount(target.y[test], minlength=3) for _, test in folds(target, 5, rng)]
    assert np.ptp(counts, axis=0).max() == 1


def test_replicates_are_permuted_together_and_pairs_within():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(range(12), [1, 2, 3] * 4))
    moved = permuted(as_target(groups * 1.5, "continuous", groups=groups), rng)
    assert len(set(zip(moved.groups, moved.y, strict=True))) == len(set(moved.y)) == 12
    assert not np.array_equal(moved.y, groups * 1.5)
    pairs = as_target([0, 1] * 10, covariates=[5, 7] * 10, groups=np.arange(20) // 2)
    moved = permuted(pairs, rng)
    assert_array_equal(moved.y.reshape(10, 2).sum(axis=1), 1)
    assert_array_equal(moved.covariates[:, 0], 5 + 2 * moved.y)
    assert not np.array_equal(moved.y, pairs.y)


def test_replicates_count_once_and_pairs_twice():
    assert_allclose(as_target([0, 0, 0, 1, 1], groups=[1, 1, 2, 2, 3]).weights, [0.5, 0.5, 1, 1, 1])


def test_martingale_residuals():
    target = as_target([1.0, 2, 2, 3], event=[1, 1, 0, 1])
    hazard = np.cumsum([1 / 4, 1 / 3, 0, 1])
    assert_allclose(target.columns[:, 0], [1, 1, 0, 1] - hazard)
