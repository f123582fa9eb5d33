"""Fitting to several cohorts."""

import numpy as np
import pandas as pd
import pytest
from cohorts.platforms import as_counts, elsewhere, estimator, loss, response_of, trained

import bayesdr as bdr
from bayesdr.cohorts import has_shifted
from bayesdr.preparation.cohorts_folds import travelling_folds
from bayesdr.responses import as_target

PLATFORMS = {"arrays": lambda X: X, "reads": as_counts, "other": elsewhere}


def study(kind, n_samples=40, seed=10):
    """A cohort on each platform: X, y and the cohorts' names."""
    train, Xs, ys = trained(kind)[1], {}, {}
    for k, (name, platform) in enumerate(PLATFORMS.items()):
        drawn = train.draw(n_samples, seed + k)
        Xs[name] = platform(drawn.X).add_prefix(name, axis=0)
        ys[name] = response_of(kind, drawn).add_prefix(name, axis=0)
    X = pd.concat(Xs.values())
    return X, pd.concat(ys.values()), pd.Series(np.repeat(list(Xs), n_samples), X.index)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "continuous", "survival"])
def test_cohorts_on_their_own_scales_teach_as_one(kind, tmp_path):
    single, _, X_new, y_new = trained(kind)
    X, y, cohorts = study(kind)
    model, at_home = estimator(kind).fit(X, y, cohorts=cohorts), loss(single, X_new, y_new)
    for platform in PLATFORMS.values():
        assert loss(model, platform(X_new), y_new) < at_home + 0.1
        assert not has_shifted(model, platform(X_new))
    fourth = elsewhere(X_new, seed=5)
    assert model.predict_summary(fourth)["unusual"].all()
    model.save(tmp_path / "model.nc", samples=False)
    loaded = bdr.load(tmp_path / "model.nc")
    assert loss(loaded, X, y) == pytest.approx(loss(model, X, y))
    assert loss(loaded.adapt(fourth), fourth, y_new) < at_home + 0.12


def test_a_cohort_of_one_class_teaches_nothing_false():
    _, train, X_new, y_new = trained("binary")
    X, y, cohorts = study("binary", 60)
    kept = (cohorts != "other") | (y == 1)
    model = estimator("binary").fit(X[kept], y[kept], cohorts=cohorts[kept])
    assert loss(model, X_new, y_new) < loss(trained("binary")[0], X_new, y_new) + 0.1
    controls = elsewhere(X_new[y_new == 0])
    assert model.predict_proba(controls)[:, 1].max() < 0.8
    assert model.gene_scores().index[:10].isin(train.informative).all()


def test_a_platform_that_goes_with_y_is_no_signal():
    rng = np.random.default_rng(0)
    cohorts = np.repeat([0, 1, 2], 40)
    X = rng.normal(size=(120, 200)) + rng.normal(size=(3, 200))[cohorts]
    y = rng.random(120) < np.array([0.15, 0.5, 0.85])[cohorts]
    model = estimator("binary").fit(X, y, cohorts=cohorts)
    new = rng.normal(size=(100, 200)) + X[cohorts == 0].mean(axis=0)
    chances = model.predict_proba(new)[:, 1]
    assert model.signal_test(49).pvalue > 0.1 > estimator("binary").fit(X, y).signal_test(49).pvalue
    assert chances.mean() == pytest.approx(y[cohorts == 0].mean(), abs=0.1)


def test_genes_and_blocks_that_a_cohort_lacks():
    _, _, X_new, y_new = trained("binary")
    X, y, cohorts = study("binary")
    X.loc[cohorts == "other", X.columns[:20]] = np.nan
    blocks = {"a": X.iloc[:, :150], "b": X[cohorts != "reads"].iloc[:, 150:]}
    model = estimator("binary").fit(blocks, y, cohorts=cohorts)
    assert loss(model, {"a": X_new.iloc[:, :150], "b": X_new.iloc[:, 150:]}, y_new) < 0.35
    assert loss(model, {"a": as_counts(X_new).iloc[:, :150]}, y_new) < 0.45


def test_a_cohort_is_held_out_whole_unless_the_others_are_too_few():
    cohorts = np.repeat([0, 1, 2], [100, 12, 12])
    target = as_target(np.arange(124) % 2, "classes", cohorts=cohorts)
    splits = travelling_folds(target, 5, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(124))
    for train, test in splits:
        (cohort,) = set(cohorts[test])
        assert not np.isin(test, train).any()
        assert (cohort in cohorts[train]) == (cohort == 0)
