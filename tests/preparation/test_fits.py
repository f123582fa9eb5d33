"""Awkward numbers through the estimators: each must give what the tidy version would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesdr as bdr
from bayesdr.preparation import DataWarning

pytestmark = [
    pytest.mark.filterwarnings("ignore::bayesdr.preparation.DataWarning"),
    pytest.mark.filterwarnings("ignore:The (draws|chains)"),
]


def fit(X, y, **settings):
    return bdr.BayesDRClassifier(draws=100, chains=1, n_resamples=10, **settings).fit(X, y)


def auc(model, X, y):
    score = model.predict_proba(X)[:, 1]
    return stats.mannwhitneyu(score[y == 1], score[y == 0]).statistic / (y.sum() * (1 - y).sum())


def held_out_auc(X, y, n_train, **settings):
    return auc(fit(X[:n_train], y[:n_train], **settings), X[n_train:], y[n_train:])


def logs(seed=0, n=160, p=150, changed=8, effect=1.5):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.normal(rng.uniform(7, 12, p), 0.6, (n, p))
    X[:, :changed] += 0.6 * effect * y[:, None]
    return pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0), y


def test_counts_keep_the_markers_of_a_rare_class():
    rng = np.random.default_rng(0)
    y = (np.arange(400) % 25 == 0).astype(int)
    means = np.tile(rng.lognormal(4, 1, 300), (400, 1))
    means[:, :10] = np.where(y[:, None], 80, 0.02)
    assert held_out_auc(rng.poisson(means), y, 200) > 0.99


def test_sparse_counts_do_as_well_as_their_logs():
    rng = np.random.default_rng(0)
    y = np.arange(500) % 2
    means = rng.lognormal(-1.8, 1, 1000) * rng.lognormal(0, 0.3, (500, 1))
    means[:, :40] *= 1 + y[:, None]
    counts = rng.poisson(means)
    logged = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    assert held_out_auc(counts, y, 250) > held_out_auc(logged, y, 250) - 0.02


@pytest.mark.parametrize(("n_genes", "mean"), [(40, 300), (800, 3), (300, 7)])
def test_a_deeper_class_has_no_genes(n_genes, mean):
    rng = np.random.default_rng(0)
    y = np.arange(260) % 2
    counts = rng.poisson(mean * rng.uniform(0.3, 1.3, n_genes) * (1 + y[:, None]))
    model = fit(counts[:60], y[:60])
    assert model.gene_scores()["selected"].sum() <= 1
    assert auc(model, counts[60:], y[60:]) < 0.65


def test_concentrations_that_are_all_higher_keep_their_signal():
    X, y = logs(changed=150, effect=0.7)
    assert held_out_auc(2 ** (X - 3), y, 40) > 0.97


def test_whole_percentages_have_only_their_own_genes():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = rng.normal(rng.uniform(15, 70, 300), 6, (60, 300))
    X[:, :90] += 15 * y[:, None]
    selected = fit(X.round().clip(0, 100), y).gene_scores()["selected"].sort_index()
    assert selected[:90].mean() > 0.95
    assert selected[90:].sum() < 0.15 * selected.sum()


@pytest.mark.parametrize("logged", [False, True])
def test_zeros_among_intensities_are_gaps(logged):
    X, y = logs()
    X = X + 14 if logged else 2 ** (X + 14)
    hidden = np.random.default_rng(1).random(X.shape) < 0.15
    zeros, gaps = (fit(X.mask(hidden, value)[:60], y[:60]) for value in (0, np.nan))
    assert_allclose(zeros.predict_proba(X.mask(hidden, 0)), gaps.predict_proba(X.mask(hidden)))
    assert auc(zeros, X.mask(hidden, 0)[60:], y[60:]) > 0.95
    assert "Zeros were taken as not detected" in str(zeros.summary())


@pytest.mark.parametrize("spoil", [np.exp2, np.zeros_like])
def test_a_broken_sample_is_named_and_changes_nothing(spoil):
    X, y = logs(n=50)
    without = fit(X.drop("s7"), np.delete(y, 7))
    spoiled = X.copy()
    spoiled.loc["s7"] = spoil(X.loc["s7"])
    with pytest.warns(DataWarning, match="s7"):
        model = fit(spoiled, y)
    assert_allclose(model.predict_proba(X), without.predict_proba(X))


@pytest.mark.parametrize("wild", [-999, 0])
def test_a_wild_value_gives_no_confident_wrong_call(wild):
    X, y = logs(changed=1, effect=5)
    model = fit(X[:60], y[:60])
    table = model.predict_summary(X[60:].assign(g0=wild))
    assert table["unusual"].all()
    assert np.abs(table["probability"] - y[60:]).max() < 0.9
    assert not model.predict_summary(X[60:])["unusual"].any()


def test_a_wild_value_in_training_is_named_and_decides_nothing():
    X, y = logs(changed=1, effect=5)
    X.loc["s5", "g0"] = -999
    model = fit(X[:60], y[:60])
    assert auc(model, X[60:], y[60:]) > 0.99
    assert "g0 in sample s5" in " ".join(str(model.summary()).split())


def test_a_protein_seen_only_in_cases_is_used():
    X, y = logs(changed=0)
    X.loc[y == 0, "g3"] = np.nan
    assert held_out_auc(X, y, 60) > 0.95


@pytest.mark.parametrize("genes", [["g0"], ["g0", "g1"]])
def test_a_panel_with_gaps(genes):
    X, y = logs(effect=3)
    X.iloc[[3, 70], :2] = np.nan
    assert held_out_auc(X, y, 60, genes=genes) > 0.95


def test_blocks_through_an_estimator():
    X, y = logs(effect=2)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (160, 300)), X.index).add_prefix(
        "g"
    )
    model = fit({"mrna": counts[:55], "protein": X[5:60]}, pd.Series(y, X.index))
    assert auc(model, {"mrna": counts[60:], "protein": X[60:]}, y[60:]) > 0.95
    assert auc(model, {"protein": X[60:]}, y[60:]) > 0.95
    assert np.ptp(model.predict_proba({"mrna": counts[60:]})[:, 1]) < 0.4


@pytest.mark.parametrize("name", ["lfq_zeros.tsv", "concentrations.csv"])
def test_example_files_of_unlogged_values(shared, name):
    X = bdr.read_expression(shared(f"cases/{name}"))
    y = pd.read_csv(shared("cases/groups.csv"), index_col=0)["group"]
    model = bdr.BayesDRClassifier(draws=100, chains=1)
    assert bdr.cross_validate(model, X, y, cv=5).metrics.loc["auc", "estimate"] > 0.95


def test_ensembl_versions_on_one_side():
    X, y = logs(n=40)
    bare = X.rename(columns=lambda gene: f"ENSG{int(gene[1:]):011d}")
    versioned = bare.add_suffix(".5")
    for train, new in (bare, versioned), (versioned, bare):
        model = fit(train, y)
        assert_allclose(model.predict_proba(new.iloc[:, ::-1]), model.predict_proba(train))
