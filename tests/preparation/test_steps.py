"""What preparation does to counts, gaps and wild values, against known truth."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bayesdr.preparation import Preparation, as_matrix, read_scale
from bayesdr.preparation.gaps import _skew_if_cut
from bayesdr.preparation.libraries import _mean_log
from bayesdr.saving.preparation import read_preparation, write_preparation


def learn(X, scale="auto", panel=None):
    matrix = as_matrix(X)
    scales = read_scale(matrix, scale).scales
    return Preparation.learn(matrix, np.arange(len(matrix.samples)), scales, panel)


def logs(rng, n=60, p=200):
    return rng.normal(np.linspace(6, 12, p), 0.7, (n, p))


def spoiled(kind, rng):
    amounts = 2 ** logs(rng)
    X = {
        "logs": np.log2(amounts),
        "counts": rng.poisson(amounts).astype(float),
        "low counts": rng.poisson(amounts / 500).astype(float),
        "intensities": np.where(amounts < 100, 0, amounts * 1e4),
    }[kind]
    X[rng.random(X.shape) < 0.02] = np.nan
    X[[4, 50], [150, 160]] = -999
    return X


@pytest.mark.parametrize("kind", ["logs", "counts", "low counts", "intensities"])
def test_a_sample_is_prepared_as_it_would_be_alone_and_after_saving(kind):
    X = spoiled(kind, np.random.default_rng(0))
    given = X.copy()
    preparation, trained, _ = learn(X[:40])
    restored = read_preparation(write_preparation(preparation))
    together = preparation.apply(as_matrix(X))
    alone = [restored.apply(as_matrix(X[[row]])) for row in range(len(X))]
    assert np.isfinite(together.X).all()
    assert_allclose(together.X, np.vstack([one.X for one in alone]))
    assert_allclose(together.distance, [one.distance[0] for one in alone])
    sound = ~trained.wild
    assert_allclose(together.X[:40][sound], trained.X[sound])
    assert_array_equal(X, given)
    for step in preparation.parts[0].steps:
        for name, column in step.columns().items():
            assert f"`{name}`" in step.sentence()
            assert len(column) == len(preparation.genes)


def test_clean_values_are_neither_changed_nor_copied(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (100, 300_000))
    X[:] = np.random.default_rng(0).random(X.shape, np.float32)
    tracemalloc.start()
    _, prepared, notes = learn(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert prepared.X is X
    assert prepared.gaps is None
    assert not notes
    assert peak < 1.2 * X.nbytes


def test_a_memory_map_with_a_gap_is_left_as_it_was(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (50, 90_000))
    X[:] = np.random.default_rng(0).random(X.shape, np.float32)
    X[3, 7] = np.nan
    prepared = learn(X)[1]
    assert np.isnan(X[3, 7])
    assert prepared.X[3, 7] == pytest.approx(np.nanmean(X[:, 7]))
    assert_array_equal(prepared.X[4:], X[4:])


def test_counts_become_log_counts_per_million():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (20, 100))).add_prefix("g")
    totals = counts.sum(axis=1)
    expected = np.log2(counts.div(totals, axis=0) * 1e6 + 1e6 / totals.median())[["g7", "g2"]]
    preparation, prepared, _ = learn(counts, panel=["g7", "g2"])
    assert_allclose(prepared.X, expected)
    assert_allclose(prepared.library_sizes, totals)
    few = counts[["g7", "g2"]].assign(library_size=totals)
    assert_allclose(preparation.apply(as_matrix(few)).X, expected)
    assert_allclose(learn(few)[1].X, expected)
    with pytest.raises(ValueError, match="library_size"):
        preparation.apply(as_matrix(counts[["g7", "g2"]]))
    with pytest.raises(ValueError, match="takes counts"):
        learn(counts)[0].apply(as_matrix(counts - 200))


def test_counts_stay_counts_when_repeated_names_are_averaged():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (20, 100))).add_prefix("g")
    preparation, _, notes = learn(counts.rename(columns={"g0": "1-Mar", "g1": "1-Mar"}))
    assert preparation.parts[0].steps[0].offset == pytest.approx(1e6 / 19_800, rel=0.01)
    assert "date '1-Mar'" in notes[0]


@pytest.mark.parametrize("n_genes", [40, 300])
def test_a_dominant_gene_does_not_move_the_others(n_genes):
    y = np.arange(40) % 2
    counts = np.random.default_rng(0).poisson(500, (40, n_genes)).astype(float)
    counts[:, 0] += 300_000 * y
    X = learn(counts)[1].X[:, 1:]
    assert abs(X[y == 1].mean() - X[y == 0].mean()) < 0.01


@pytest.mark.parametrize("mean", [0.3, 3, 8])
def test_depth_leaves_no_trace_in_low_counts(mean):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    X = learn(rng.poisson(rng.gamma(3, mean / 3, 800) * (1 + y[:, None]) / 1.5))[1].X
    t = stats.ttest_ind(X[y == 1], X[y == 0])
    assert X.shape[1] > 780
    assert abs(t.statistic.mean()) < 0.2
    assert (t.pvalue < 0.05).mean() < 0.08


def test_loading_is_taken_from_intensities_but_not_from_concentrations():
    rng = np.random.default_rng(0)
    X, loading = logs(rng), rng.normal(0, 1, (60, 1))
    raw = np.where(rng.random(X.shape) < 0.1, np.nan, 2 ** (X + loading))
    seen = ~np.isnan(raw)
    assert_allclose(learn(raw)[1].X[seen], (X + loading)[seen])
    assert (learn(raw * 2**12)[1].X - X)[seen].std() < 0.15
    assert_allclose(
        learn(raw * 2**12, panel=[5])[1].X[seen[:, 5], 0], np.log2(raw[seen[:, 5], 5]) + 12
    )


def test_formulas_against_scipy():
    reads = np.array([0.01, 1, 9, 14, 40, 300])
    for depth in 0.2, 1, 3:
        exact = [
            stats.poisson(r * depth).expect(lambda k, d=depth: np.log2(k / d + 1)) for r in reads
        ]
        assert_allclose(_mean_log(reads, depth), exact, atol=2e-3)
    shares = np.array([0.01, 0.3, 0.8])
    skews = stats.truncnorm(stats.norm.ppf(shares), np.inf).stats("s")
    assert_allclose(_skew_if_cut(shares), skews, rtol=1e-6)


@pytest.mark.parametrize("how", ["one limit", "a limit for each gene"])
def test_values_below_a_limit_are_filled_near_their_truth(how):
    X = logs(np.random.default_rng(0))
    hidden = np.quantile(X, 0.2, axis=None if how == "one limit" else 0) > X
    hidden[:, hidden.mean(axis=0) > 0.7] = False
    gappy = np.where(hidden, np.nan, X)
    _, prepared, notes = learn(gappy)
    with_means = np.abs(np.nanmean(gappy, axis=0) - X)[hidden].mean()
    assert np.abs(prepared.X - X)[hidden].mean() < 0.4 * with_means
    assert_array_equal(prepared.gaps, hidden)
    assert "low value" in notes[-1]


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3, 0.6])
@pytest.mark.parametrize("skewed", [False, True])
def test_random_gaps_are_filled_as_well_as_by_means(share, skewed):
    rng = np.random.default_rng(0)
    X = np.maximum(logs(rng), 8) if skewed else logs(rng)
    hidden = rng.random(X.shape) < share
    gappy = np.where(hidden, np.nan, X)
    preparation, prepared, _ = learn(gappy)
    with_means = np.square(np.nanmean(gappy, axis=0) - X)[hidden].mean()
    assert np.square(prepared.X - X)[hidden].mean() < 1.05 * with_means
    assert (preparation.apply(as_matrix(gappy)).distance > 1).mean() < 0.05


def test_a_panel_fills_gaps_as_the_whole_matrix_does():
    X = logs(np.random.default_rng(0))
    X[:30, 100], X[5, 120] = np.nan, np.nan
    whole = learn(X)[1].X
    for panel in [100], [120], [120, 100]:
        assert_allclose(learn(X, panel=panel)[1].X, whole[:, panel])


@pytest.mark.parametrize("wild", [-999, 0, 105.3])
@pytest.mark.parametrize(("n", "p"), [(12, 5), (60, 200)])
def test_a_wild_value_is_set_aside_in_training_and_in_a_new_sample(wild, n, p):
    X = pd.DataFrame(logs(np.random.default_rng(0), n, p)).add_prefix("g").add_prefix("s", axis=0)
    clean = learn(X)[0]
    X.loc["s3", "g2"] = wild
    preparation, trained, notes = learn(X)
    assert preparation.sd[2] == pytest.approx(clean.sd[2], rel=0.25)
    assert "g2" in notes[0]
    assert "g2 in sample s3" in preparation.wild_note(trained, X.index)[0]
    new = clean.apply(as_matrix(X))
    assert list(X.index[new.wild]) == ["s3"]
    assert new.X[3, 2] == clean.mean[2]


@pytest.mark.parametrize(("wild", "times"), [(-999, 2), (0, 3), (-999, 10)])
def test_a_slip_that_is_repeated_in_one_of_many_genes(wild, times):
    X = logs(np.random.default_rng(0), 40, 9000)
    X[:times, 8003] = wild
    _, prepared, _ = learn(X)
    assert prepared.gaps.sum() == prepared.gaps[:times, 8003].sum() == times


def test_a_first_zero_among_concentrations_is_wild():
    X = 2 ** logs(np.random.default_rng(0))
    preparation = learn(X)[0]
    X[3, 9] = 0
    assert list(np.flatnonzero(preparation.apply(as_matrix(X)).wild)) == [3]


def test_genes_that_are_switched_off_keep_their_zeros():
    X = logs(np.random.default_rng(0)) + 10
    X[:, :5], X[:30, 9] = 0, 0
    assert learn(X)[1].X is X


def test_rare_markers_mutations_and_shifted_samples_are_not_wild():
    rng = np.random.default_rng(0)
    X = logs(rng, 200)
    X[:2, 199] += 20
    preparation, prepared, _ = learn(X)
    assert not prepared.wild.any()
    shifted = preparation.apply(as_matrix(2 ** X[:3]))
    assert_array_equal(shifted.X, 2 ** X[:3])
    assert (shifted.distance > 1).all()
    assert not learn(rng.random((200, 300)) < rng.beta(0.5, 30, 300))[1].wild.any()


def test_heavy_tails_are_seldom_wild():
    X = np.random.default_rng(0).standard_t(5, (300, 2000)) + np.linspace(4, 14, 2000)
    assert learn(X[:100])[0].apply(as_matrix(X[100:])).wild.mean() < 0.05
