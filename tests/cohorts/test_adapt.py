"""Adapting a fitted model to another cohort."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts.platforms import (
    KINDS,
    as_counts,
    elsewhere,
    estimator,
    loss,
    predictions,
    response_of,
    trained,
)

import bayesdr as bdr
from bayesdr.cohorts import SmallCohortError, has_shifted
from bayesdr.cohorts.weights import integrative_correlation, toward_factors, travels


def lopsided(X, y, share=0.12):
    """The rows of a cohort in which class 1 is rare."""
    cases = y.index[y == 1][: round(share / (1 - share) * (y == 0).sum())]
    return X.index.isin(cases) | (y == 0).to_numpy()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_travels_and_is_saved(kind, tmp_path):
    model, _, X, y = trained(kind)
    moved, before = elsewhere(X), predictions(model, X)
    assert has_shifted(model, moved)
    assert not has_shifted(model, X)
    local = model.adapt(moved.iloc[:60])
    later, at_home = moved.iloc[60:], loss(model, X.iloc[60:], y.iloc[60:])
    as_is = loss(model, later, y.iloc[60:])
    assert loss(local, later, y.iloc[60:]) < min((at_home + as_is) / 2, at_home + 0.2)
    assert "Adapted to a cohort of 60" in local.adaptation_[0]
    assert local.predict_summary(later)["unusual"].mean() < 0.05
    np.testing.assert_array_equal(predictions(model, X), before)
    np.testing.assert_allclose(predictions(local, later.iloc[7])[0], predictions(local, later)[7])

    told = model.adapt(moved.iloc[:60], y.iloc[:15].iloc[::-1])
    assert loss(told, later, y.iloc[60:]) < min(as_is, at_home + 0.25)
    told.save(tmp_path / "local.nc", samples=False)
    loaded = bdr.load(tmp_path / "local.nc")
    np.testing.assert_allclose(predictions(loaded, later), predictions(told, later))
    assert loaded.adaptation_ == told.adaptation_


def test_counts_and_arrays_adapt_to_each_other():
    model, train, X, y = trained("binary")
    counts = as_counts(X)
    local = model.adapt(counts)
    assert any("counts" in note for note in local.adaptation_)
    assert loss(local, counts, y) < loss(model, X, y) + 0.12
    on_counts = estimator("binary").fit(as_counts(train.X), train.y)
    assert has_shifted(on_counts, X)
    assert loss(on_counts.adapt(X), X, y) < loss(model, X, y) + 0.12


def test_absent_genes_cost_less_with_the_training_samples(tmp_path):
    model, _, X, y = trained("binary")
    fewer = elsewhere(X).drop(columns=model.gene_scores().index[:8])
    model.save(tmp_path / "bare.nc", samples=False)
    bare, full = bdr.load(tmp_path / "bare.nc").adapt(fewer), model.adapt(fewer)
    assert any("lacks 8 genes" in note for note in bare.adaptation_)
    assert loss(full, fewer, y) < loss(bare, fewer, y) < 0.6
    with pytest.raises(ValueError, match="X lacks 1 of"):
        full.predict(fewer.drop(columns=model.gene_scores().index[8]))


def test_what_is_known_of_the_class_mix_helps_and_narrows_the_intervals():
    model, train, _, _ = trained("binary")
    new = train.draw(300, 2)
    rows = lopsided(new.X, new.y)
    X, y = elsewhere(new.X[rows]), new.y[rows]
    blind, known, told = model.adapt(X), model.adapt(X, prevalence=0.12), model.adapt(X, y[::4])
    assert blind.predict_proba(X)[:, 1].mean() < 0.4
    assert known.predict_proba(X)[:, 1].mean() == pytest.approx(0.12, abs=0.04)
    assert max(loss(known, X, y), loss(told, X, y)) < loss(blind, X, y)
    width = [each.predict_summary(X).eval("upper - lower").mean() for each in (blind, known, told)]
    assert width[0] > max(width[1:])


def test_labels_find_the_level_of_a_continuous_response():
    model, _, X, y = trained("continuous")
    moved, y = elsewhere(X), y + 3
    table = model.adapt(moved, y.iloc[:12]).predict_summary(moved)
    assert abs((table["prediction"] - y).mean()) < 0.3
    assert y.between(table["lower"], table["upper"]).mean() > 0.82


def test_cases_from_the_training_platform_are_called_as_before():
    model, train, _, _ = trained("binary")
    for seed in range(10):
        new = train.draw(40 + 30 * seed, seed)
        assert not has_shifted(model, new.X[new.y == seed % 2])
    cases = new.X[new.y == 1]
    local = model.adapt(cases)
    np.testing.assert_allclose(local.predict_proba(cases), model.predict_proba(cases))
    assert "not shifted" in local.adaptation_[0]
    rare = model.adapt(new.X, prevalence=0.1).predict_proba(new.X)
    np.testing.assert_allclose(rare, model.predict_proba(new.X, prevalence=0.1), atol=0.005)


def test_a_panel_whose_means_have_moved_has_shifted():
    model, train, X, y = trained("binary")
    genes = model.gene_scores().index[:10]
    panel = estimator("binary", genes=list(genes)).fit(train.X, train.y)
    moved = X[genes] + np.linspace(0.2, 1.4, 10)
    assert panel.predict_summary(moved)["unusual"].mean() < 0.5
    assert has_shifted(panel, moved)
    assert not has_shifted(panel, X[genes])
    assert loss(panel.adapt(moved), moved, y) < loss(panel, X, y) + 0.1


def test_covariates_and_blocks_travel():
    _, train, X, y = trained("binary")
    rng = np.random.default_rng(0)

    def clinical(y):
        age = 50 + 8 * y + rng.normal(0, 8, len(y))
        return pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], len(y))})

    def blocks(X):
        return {"a": X.iloc[:, :120], "b": 100 * X.iloc[:, 120:]}

    model, known = estimator("binary").fit(blocks(train.X), train.y, clinical(train.y)), clinical(y)
    moved, at_home = blocks(elsewhere(X)), loss(model, blocks(X), y, covariates=known)
    assert loss(model.adapt(moved, covariates=known), moved, y, covariates=known) < at_home + 0.1
    del moved["b"]
    assert loss(model.adapt(moved, covariates=known), moved, y, covariates=known) < 0.5


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ordinal", {"family": "cumulative"}),
        ("multiclass", {"reduction": "pls"}),
        ("binary", {"link": "probit", "screen": 50}),
    ],
)
def test_other_reductions_and_links_travel(kind, settings):
    _, train, X, y = trained(kind)
    model = estimator(kind, **settings).fit(train.X.to_numpy(), response_of(kind, train))
    moved = elsewhere(X).to_numpy()
    assert loss(model.adapt(moved), moved, y) < loss(model, X.to_numpy(), y) + 0.2


def test_an_adapted_model_adapts_again():
    model, _, X, y = trained("binary")
    first, second = elsewhere(X), elsewhere(X, seed=1)
    local = model.adapt(first)
    assert not has_shifted(local, first)
    np.testing.assert_allclose(local.adapt(first).predict_proba(first), local.predict_proba(first))
    assert loss(local.adapt(second), second, y) < loss(model, X, y) + 0.1


def test_what_cannot_be_adapted_to_is_refused():
    model, _, X, y = trained("binary")
    with pytest.raises(SmallCohortError, match=r"has 6 usable sample.*at least 10"):
        model.adapt(elsewhere(X.iloc[:6]))
    assert not has_shifted(model, elsewhere(X.iloc[:6]))
    with pytest.raises(ValueError, match="none of the model's genes"):
        model.adapt(X.add_prefix("probe_"))
    with pytest.raises(ValueError, match="transposed"):
        model.adapt(X.T)
    with pytest.raises(ValueError, match="not trained on class '7'"):
        model.adapt(X, y.replace(1, 7))
    with pytest.raises(ValueError, match="is a mix of classes"):
        trained("continuous")[0].adapt(X, prevalence=0.3)


def test_integrative_correlation_is_the_correlation_of_correlations():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(3, 25))
    A, B = (rng.normal(size=(n, 3)) @ loadings + rng.normal(size=(n, 25)) for n in (20, 30))
    first, second = np.corrcoef(A.T), np.corrcoef(B.T)
    slow = [np.corrcoef(np.delete(first[g], g), np.delete(second[g], g))[0, 1] for g in range(25)]
    np.testing.assert_allclose(integrative_correlation(A, B)[0], slow)


def test_genes_that_a_platform_fails_to_measure_do_not_travel():
    rng = np.random.default_rng(0)
    loadings = rng.choice([-1, 1], size=(3, 200))
    A, B = (rng.normal(size=(60, 3)) @ loadings + rng.normal(size=(60, 200)) for _ in range(2))
    B[:, :30] = B[rng.permutation(60), :30]
    found = travels(A, B)
    assert found[:30].mean() < 0.5 < 0.95 < found[30:].mean()


def test_weights_are_drawn_toward_a_factor_and_keep_the_variance():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=60)
    Z = np.outer(factor, np.arange(200) < 50) + rng.normal(size=(60, 200))
    weights = 1.0 * (np.arange(200) < 2)[:, None]
    before, after = Z @ weights, Z @ toward_factors(weights, Z, 1.0, np.eye(1))
    assert np.corrcoef(after.T, factor)[0, 1] > np.corrcoef(before.T, factor)[0, 1] + 0.05
    assert np.linalg.norm(after) == pytest.approx(np.linalg.norm(before))


def test_a_panel_of_counts_adapts_to_its_genes_and_the_library_size():
    _, train, X, y = trained("binary")
    genes = list(train.informative[:8])
    panel = estimator("binary", genes=genes).fit(as_counts(train.X), train.y)
    counts = as_counts(X, seed=1)
    few = counts[genes].assign(library_size=counts.sum(axis=1))
    found = panel.adapt(few).predict_proba(few)
    np.testing.assert_allclose(found, panel.adapt(counts).predict_proba(counts), atol=0.02)
    assert loss(panel.adapt(few), few, y) < 0.4


def test_a_model_without_genes_takes_a_prevalence_or_labels():
    _, train, X, y = trained("binary")
    model = estimator("binary", reduction="none").fit(train.X, train.y)
    moved = elsewhere(X)
    assert not has_shifted(model, moved)
    chances = model.adapt(moved, prevalence=0.1).predict_proba(moved)[:, 1]
    np.testing.assert_allclose(chances, 0.1, atol=0.02)
    assert model.adapt(moved, y[y == 0]).predict_proba(moved)[0, 1] < 0.15


def test_a_model_with_neither_samples_nor_a_profile_adapts():
    model, _, X, y = trained("binary")
    bare, moved = copy(model), elsewhere(X)
    bare.fits_ = [replace(model.fits_[0], training=None, profile=None)]
    assert not has_shifted(bare, X[y == 1])
    assert loss(bare, moved, y) < 0.75
    assert loss(bare.adapt(moved), moved, y) < loss(model, X, y) + 0.15


@pytest.mark.parametrize(("slip", "n_labels"), [(999, 10), (999, 5), (640, 10)])
def test_one_wild_label_does_not_move_the_cohort(slip, n_labels):
    model, _, X, y = trained("continuous")
    moved, labels = elsewhere(X), y.iloc[:n_labels].copy()
    clean = model.adapt(moved, labels.drop(labels.index[3])).predict(moved)
    labels.iloc[3] = slip
    local = model.adapt(moved, labels)
    assert abs(local.predict(moved).mean() - clean.mean()) < 0.5 * y.std()
    assert any("like 999" in note or "lay far" in note for note in local.adaptation_)


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_the_same_patients_on_another_platform_keep_their_level(kind):
    model, _, X, _ = trained(kind)
    at_home, moved = model.predict(X), elsewhere(X)
    local = model.adapt(moved)
    in_training = model.predict(model.training_data().matrix)
    assert abs(local.predict(moved).mean() - in_training.mean()) < 0.1 * at_home.std()
