"""Predictions for samples that are unlike the training data."""

import numpy as np
import pandas as pd
import pytest
from cohorts.platforms import KINDS, elsewhere, estimator, loss, predictions, trained

import bayesdr as bdr
from bayesdr.glm import Inputs
from bayesdr.preparation import DataWarning
from bayesdr.preparation.novelty import Novelty


def widths(model, X, **options):
    table = model.predict_summary(X, **options)
    return (table["upper"] - table["lower"]).to_numpy()


def test_ordinary_samples_get_the_plain_posterior_predictive():
    model, _, X, _ = trained("continuous")
    fit = model.fits_[0]
    terms = fit.terms(fit.reduction.projection(X.to_numpy()))
    plain = fit.posterior.eta(Inputs(terms, np.empty((len(X), 0)))).mean(axis=0)
    assert not model.predict_summary(X)["unusual"].any()
    np.testing.assert_allclose(model.predict(X), plain, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_a_far_sample_gets_the_base_rate_whatever_its_company(kind):
    model, train, X, _ = trained(kind)
    far = elsewhere(X.iloc[:5], shift=10)
    with pytest.warns(DataWarning, match=r"model\.adapt"):
        found = predictions(model, far)
    usual = predictions(model, train.X)
    assert np.all(np.abs(found - usual.mean(axis=0)) < 0.2 * usual.std(axis=0))
    np.testing.assert_allclose(predictions(model, pd.concat([X, far]))[-5:], found, atol=1e-9)
    assert widths(model, far).mean() > widths(model, X).mean()
    if found.ndim == 1:
        assert widths(model, far).min() > np.ptp(np.quantile(predictions(model, X), [0.15, 0.85]))


def test_a_prediction_fades_as_the_shift_grows():
    model, _, X, _ = trained("binary")
    noise = np.random.default_rng(0).normal(size=X.shape)
    spreads = [model.predict_proba(X + size * noise)[:, 1].std() for size in (0.5, 1, 2, 4, 8)]
    assert np.all(np.diff(spreads) < 0)
    assert spreads[0] > 0.3 > 0.05 > spreads[-1]


def test_an_extreme_patient_is_flagged_but_believed():
    rng = np.random.default_rng(0)
    loadings, severity = rng.normal(size=300), np.append(rng.normal(size=100), [3.8, -3.8])
    X = 8 + np.outer(severity, loadings) + rng.normal(size=(102, 300))
    model = estimator("continuous").fit(X[:100], severity[:100] + rng.normal(0, 0.2, 100))
    table = model.predict_summary(X[100:])
    assert table["unusual"].all()
    assert np.all((table["lower"] < severity[100:]) & (severity[100:] < table["upper"]))
    np.testing.assert_allclose(table["prediction"], severity[100:], rtol=0.1)


def test_another_level_is_held_back_even_if_training_samples_differ_in_level():
    rng = np.random.default_rng(0)
    level = rng.normal(size=100)
    X = rng.normal(8, 2, 300) + level[:, None] + rng.normal(size=(100, 300))
    model = estimator("continuous").fit(X, level + rng.normal(0, 0.2, 100))
    assert np.abs(model.predict(X[:20] + 7)).max() < 0.5


def test_a_flatter_platform_is_unusual():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 300)) + rng.normal(0, 0.8, 300)
    novelty = Novelty.learn(X[:60], X[:60].std(axis=0), np.arange(60))
    assert np.max(novelty.distances(X[60:])) < 1 < np.min(novelty.distances(0.2 * X[60:]))


@pytest.mark.parametrize("factor", [12, 1 / 12], ids=["months", "years"])
def test_a_covariate_in_another_unit_is_flagged_and_unknown(factor):
    _, train, X, _ = trained("binary")
    rng = np.random.default_rng(0)
    age = pd.DataFrame({"age": 55 + 8 * train.y + rng.normal(0, 6, len(train.y))})
    model = estimator("binary").fit(train.X, train.y, age)
    usual = pd.DataFrame({"age": age["age"].mean()}, X.index)
    with pytest.warns(DataWarning, match="'age' is far outside"):
        found = model.predict_proba(X, usual * factor)
    at_mean = model.predict_proba(X, usual)
    assert np.mean(found.argmax(axis=1) == at_mean.argmax(axis=1)) > 0.95
    assert found.max(axis=1).mean() < at_mean.max(axis=1).mean()
    assert model.predict_summary(X, covariates=usual * factor)["unusual"].all()
    assert not model.predict_summary(X, covariates=usual)["unusual"].any()


def test_a_wild_top_gene_gives_no_confident_wrong_call():
    train = bdr.datasets.simulate(80, 100, n_informative=1, effect_size=5)
    new, model = train.draw(60, 1), estimator("binary").fit(train.X + 10, train.y)
    table = model.predict_summary((new.X + 10).assign(**{train.informative[0]: -999.0}))
    assert table["unusual"].all()
    assert table["probability"].between(0.2, 0.8).all()


def blocks(X):
    return {"a": X.iloc[:, :100], "b": X.iloc[:, 100:]}


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_a_sample_without_a_block_is_calibrated_and_less_sure(kind):
    train = bdr.datasets.simulate(150, 200, kind, effect_size=0.7 if kind == "binary" else 0.4)
    new = train.draw(600, 1)
    model, whole = estimator(kind).fit(blocks(train.X), train.y), blocks(new.X)
    part = {"a": whole["a"]}
    alone = estimator(kind).fit(blocks(train.X)["a"], train.y)
    assert loss(model, part, new.y) < loss(alone, part["a"], new.y) + 0.04
    assert widths(model, part).mean() > 1.1 * widths(model, whole).mean()
    table = model.predict_summary(part)
    assert table["unusual"].mean() < 0.02
    if kind == "continuous":
        assert 0.85 < new.y.between(table["lower"], table["upper"]).mean() < 0.95


def test_probabilities_without_a_block_expect_the_loss_that_they_get():
    surprises = []
    for seed in range(12):  # one study's has a deviation of 0.05
        train = bdr.datasets.simulate(150, 200, effect_size=0.7, random_state=seed)
        model, new = estimator("binary").fit(blocks(train.X), train.y), train.draw(600, 1)
        part = {"a": blocks(new.X)["a"]}
        chances = model.predict_proba(part)
        expected = -np.sum(chances * np.log(chances), axis=1).mean()
        surprises.append(loss(model, part, new.y) - expected)
    assert np.mean(surprises) == pytest.approx(0, abs=0.03)
