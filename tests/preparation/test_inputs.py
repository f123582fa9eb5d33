import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from bayesdr._util.intervals import interval
from bayesdr.preparation.counts import looks_like_counts
from bayesdr.preparation.inputs import as_matrix, per_sample
from bayesdr.study.study import align, as_study


def matched(ids, index):
    matrix = as_matrix(pd.DataFrame(np.ones((len(ids), 2)), ids, ["g", "h"]))
    return list(per_sample(pd.Series(range(len(index)), index), matrix, "y")[0]["y"])


@pytest.mark.parametrize(
    ("ids", "index", "expected"),
    [
        (["a", "b", "c"], ["c", " a", "b", "z"], [1, 2, 0]),
        (["007", "8", "10"], [10.0, 8.0, 7.0], [2, 1, 0]),
        (["007", "7", "07"], ["7", "07", "007"], [2, 0, 1]),
        (["a", "b", "c"], [0, 1, 2], [0, 1, 2]),
        ([1, 2, 3], [0, 1, 2], [0, 1, 2]),
        ([2, 0, 1], [0, 1, 2], [2, 0, 1]),
        ([0, 1, 2], [2, 0, 1], [1, 2, 0]),
        ([3, 1, 4], [0, 1, 2, 3, 4], [3, 1, 4]),
    ],
)
def test_matching(ids, index, expected):
    assert matched(ids, index) == expected


def test_ids_that_cannot_be_matched():
    with pytest.raises(ValueError, match="No sample id"):
        matched(["a", "b"], ["x", "y"])
    with pytest.raises(ValueError, match="more than one row for 'a'"):
        matched(["a", "b"], ["a", "b", "a"])


def test_identical_samples_join_groups():
    X = np.random.default_rng(0).normal(size=(6, 1000))
    X[2], X[5] = X[1], X[4]
    X[5, 1] += 1
    assert list(align(X, range(6), groups=list("aabbcd")).groups) == list("aaaacd")


def test_a_matrix_too_large_for_memory_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="GB of memory"):
        as_matrix(scipy.sparse.csr_array((150_000, 4_000_000)))


def test_which_matrices_look_like_counts():
    rng = np.random.default_rng(0)
    abundance = rng.lognormal(rng.normal(3, 2, 500), 0.5, (30, 500))
    assert looks_like_counts(rng.poisson(abundance).astype(float))
    assert looks_like_counts(abundance)
    for other in np.log1p(abundance), 1000 * np.log1p(abundance), rng.integers(3, size=(30, 500)):
        assert not looks_like_counts(other)


def test_counts_stay_counts_when_repeated_names_are_averaged():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (20, 100))).add_prefix("g")
    study = as_study(counts.rename(columns={"g1": "g0"}), np.arange(20) % 2)
    assert study.encoding.preparation.counts.read == pytest.approx(1e6 / 19_800, rel=0.01)


def test_a_dominant_gene_does_not_move_the_others():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    counts = rng.poisson(500, (40, 300)).astype(float)
    counts[:, 0] += 300_000 * y
    X = as_study(counts, y).X[:, 1:]
    assert abs(X[y == 1].mean() - X[y == 0].mean()) < 0.01


def test_intervals_of_a_skewed_distribution():
    draws = np.random.default_rng(0).exponential(size=100_000)
    assert_allclose(interval(draws, 0.9), -np.log([0.95, 0.05]), atol=0.03)
    assert_allclose(interval(draws, 0.9, "hdi"), [0, np.log(10)], atol=0.03)
    with pytest.raises(ValueError, match="between 0 and 1"):
        interval(draws, 90)
