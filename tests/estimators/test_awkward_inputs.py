"""Inputs that users of similar tools have reported."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesdr as bdr
from bayesdr import BayesDRClassifier, BayesDRRegressor
from bayesdr.preparation.inputs import DataWarning


def noise(n, n_genes=200, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, n_genes))
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)


def test_genes_in_another_order_or_extra(binary):
    model, _, _, new = binary
    other = new.iloc[:, ::-1].assign(extra=1.0)
    assert_allclose(model.predict_proba(other), model.predict_proba(new))


def test_absent_genes_are_named_with_their_share_and_filled_on_request(binary):
    model, X, y, new = binary
    top = model.gene_scores().index[0]
    with pytest.raises(ValueError, match=f"lacks 1 .* carry [0-9.]+% .*{top}"):
        model.predict(new.drop(columns=top))
    filling = BayesDRClassifier(missing_genes="fill").fit(X, y)
    assert_allclose(
        filling.predict_proba(new.drop(columns=top)),
        model.predict_proba(new.assign(**{top: X[top].mean()})),
    )
    with pytest.raises(ValueError, match="named in the same way"):
        filling.predict(new.add_prefix("other"))


def test_one_sample_equals_its_value_in_a_batch(binary):
    model, _, _, new = binary
    batch = model.predict_summary(new)
    assert_allclose(model.predict_proba(new.to_numpy()[3])[:, 1], batch["probability"].iloc[3])
    for one in new.iloc[3], new.iloc[[3]]:
        pd.testing.assert_frame_equal(
            model.predict_summary(one), batch.iloc[[3]], check_names=False
        )


@pytest.mark.parametrize("reduction", ["auto", "sir", "dlda"])
def test_constant_genes(binary, reduction):
    _, X, y, _ = binary
    X = X.assign(flat=7.3, nearly=np.eye(len(X))[0])
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        scores = BayesDRClassifier(reduction).fit(X, y).gene_scores()
    assert np.isfinite(scores.select_dtypes("number")).all().all()
    assert scores.loc["flat", ["relevance", "coefficient", "effect", "selected"]].eq(0).all()


def test_small_classes():
    X = noise(30)
    with pytest.raises(ValueError, match="'rare' has only 1 sample"):
        BayesDRClassifier().fit(X, ["a"] * 15 + ["b"] * 14 + ["rare"])
    model = BayesDRClassifier().fit(X, ["a"] * 14 + ["b"] * 14 + ["rare"] * 2)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.fitted_summary()["lower"]).all()


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (BayesDRClassifier(), ["a"] * 30, "only one class"),
        (BayesDRRegressor(), [2.5] * 30, "constant"),
        (BayesDRClassifier(), ["AML", "ALL", "aml "] * 10, "both 'AML' and 'aml '"),
        (BayesDRClassifier(), np.linspace(0, 1, 30), "continuous"),
        (BayesDRClassifier(), np.arange(30) + 40, "continuous"),
        (BayesDRRegressor(), ["a", "b"] * 15, "BayesDRClassifier"),
        (BayesDRRegressor(), [np.inf, *range(29)], "finite"),
        (BayesDRClassifier(), ["a", "b"] * 14, "30 samples but y has 28"),
        (BayesDRClassifier(positive="c"), ["a", "b"] * 15, "not one of the classes"),
        (BayesDRClassifier(link="probit"), ["a", "b", "c"] * 10, "softmax"),
        (BayesDRClassifier(link="cloglog"), ["a", "b"] * 15, "link must be"),
        (BayesDRClassifier("sri"), ["a", "b"] * 15, "Did you mean 'sir'"),
        (BayesDRClassifier(draws=0), ["a", "b"] * 15, "draws must be"),
        (bdr.BayesDRSurvival(), np.arange(30.0), "'time' and 'event'"),
        (bdr.BayesDRSurvival(), {"time": range(30), "event": [1, 2] * 15}, "event must be"),
        (bdr.BayesDRSurvival(), {"time": range(30), "event": [0] * 30}, "at least 2 events"),
        (bdr.BayesDRSurvival(), {"time": range(-1, 29), "event": [1] * 30}, "negative"),
    ],
)
def test_bad_responses_and_arguments(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(noise(30), y)


@pytest.mark.parametrize("amplitude", [0.05, 5.0])
def test_a_perfect_separator_is_used_and_selected(amplitude):
    y = np.arange(80) % 2
    X = noise(80, 1000).assign(marker=amplitude * y)
    model = BayesDRClassifier().fit(X[:40], y[:40])
    scores = model.gene_scores()
    assert scores.index[0] == "marker"
    assert scores.loc["marker", "selected"]
    assert model.score(X[40:], y[40:]) == 1
    assert np.isfinite(model.idata_.posterior["gamma"]).all()
    assert not model.idata_.sample_stats["diverging"].any()


def test_unbalanced_classes_with_another_prevalence_or_threshold():
    train = bdr.datasets.simulate(150, 300, prevalence=0.1, effect_size=0.7)
    model, new = BayesDRClassifier().fit(train.X, train.y), train.draw(400, 1).X
    usual = model.predict_proba(new)[:, 1]
    assert usual.mean() == pytest.approx(0.1, abs=0.05)
    assert_allclose(model.predict_proba(new, prevalence=train.y.mean())[:, 1], usual)
    balanced = model.predict_proba(new, prevalence={0: 0.5, 1: 0.5})[:, 1]
    assert (balanced > usual).all()
    assert_array_equal(model.predict(new, threshold=0.2), usual > 0.2)
    table = model.predict_summary(new, threshold=0.2)
    spans = (table["lower"] <= 0.2) & (table["upper"] >= 0.2)
    assert_array_equal(table["uncertain"], spans | table["unusual"])
    with pytest.raises(ValueError, match="prevalence must be"):
        model.predict(new, prevalence=10)


def test_repeated_names_are_averaged_and_blank_ones_numbered(binary):
    _, X, y, new = binary
    names = ["twin", "twin", "", None, *X.columns[4:]]
    model = BayesDRClassifier().fit(X.set_axis(names, axis=1), y)
    assert {"twin", "(unnamed 1)", "(unnamed 2)"} <= set(model.gene_scores().index)
    assert model.gene_scores().index.is_unique
    new = new.set_axis(names, axis=1)
    expected = model.predict_proba(new)
    assert_allclose(model.predict_proba(new.iloc[:, [1, 0, *range(2, 300)]]), expected)
    assert_allclose(model.predict_proba(new.to_numpy()), expected)
    with pytest.raises(ValueError, match="unnamed"):
        model.predict(new.iloc[:, ::-1])


def test_results_follow_the_new_samples(binary):
    model, _, _, new = binary
    assert model.predict_summary(new[:7]).index.equals(new.index[:7])
    draws = model.posterior_predictive(new[:7])
    assert draws.sizes == {"chain": 4, "draw": 1000, "obs": 7}
    assert list(draws["obs"].values) == list(new.index[:7])
    assert_allclose(draws.mean(["chain", "draw"]), model.predict_proba(new[:7])[:, 1], atol=0.03)


def test_no_signal_gives_base_rates_and_says_so():
    X, y = noise(60, 1000), np.arange(60) % 3 == 0
    model = BayesDRClassifier().fit(X, y)
    assert_allclose(model.predict_proba(noise(50, 1000, seed=1))[:, 1], 1 / 3, atol=0.2)
    assert model.signal_test().pvalue > 0.05
    assert "no signal" in model.summary().lower()


def test_gaps_are_filled_from_training_data_and_unlabelled_samples_named(binary):
    _, X, y, new = binary
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    with pytest.warns(DataWarning, match=f"left out: '{y.index[4]}'"):
        model = BayesDRClassifier().fit(X, y.mask(y.index == y.index[4]))
    assert len(model.fitted_summary()) == len(y) - 1
    gappy = new.mask(np.random.default_rng(1).random(new.shape) < 0.1)
    alone = [model.predict_proba(gappy[row : row + 1]) for row in range(len(gappy))]
    assert_allclose(model.predict_proba(gappy), np.vstack(alone))


def test_rows_are_matched_by_id(binary):
    model, X, y, new = binary
    numbers = np.arange(1, 61)
    X = X.set_axis([f"{number:03}" for number in numbers])
    shuffled = y.set_axis(numbers).sample(frac=1, random_state=0)
    assert_array_equal(
        BayesDRClassifier().fit(X, shuffled).predict_proba(new), model.predict_proba(new)
    )


def test_long_ids_are_named_in_full(binary):
    _, X, y, _ = binary
    paths = X.rename(index=lambda name: f"{'folder/' * 12}{name}.bam")
    with pytest.raises(ValueError, match=paths.index[0]):
        BayesDRClassifier().fit(paths, y)


def test_infinite_values_are_located(binary):
    model, X, y, _ = binary
    X = X.copy()
    X.iloc[5, 9] = -np.inf
    for call in lambda: BayesDRClassifier().fit(X, y), lambda: model.predict(X):
        with pytest.raises(ValueError, match=f"gene '{X.columns[9]}' in sample '{X.index[5]}'"):
            call()


def test_transposed_input(binary):
    model, X, y, _ = binary
    for turned, labels in (X.T, y), (X.T.to_numpy(), y.to_numpy()), (X.T, y.to_numpy()):
        with pytest.raises(ValueError, match="transposed"):
            BayesDRClassifier().fit(turned, labels)
        with pytest.raises(ValueError, match="transposed"):
            model.predict(turned)


def test_text_columns_are_named(binary):
    _, X, y, _ = binary
    with pytest.raises(ValueError, match="'status'"):
        BayesDRClassifier().fit(X.assign(status=y), y)


def test_later_changes_to_x_do_not_reach_the_model(binary):
    model, X, y, _ = binary
    values = X.to_numpy().copy()
    other = BayesDRClassifier().fit(values, y)
    values[:] = 0
    assert_allclose(other.gene_scores()["effect"], model.gene_scores()["effect"])
