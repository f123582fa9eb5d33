import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

import bayesdr as bdr
from bayesdr.evaluation import cross_validate, loo
from bayesdr.evaluation.splitting import make_folds
from bayesdr.samples.metrics import concordance
from bayesdr.study.study import align, as_study

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"draws": 200, "chains": 2}


@pytest.fixture(scope="module")
def binary():
    study = bdr.datasets.simulate(40, 60, n_informative=10, effect_size=1.0)
    return study.X, study.y.map({0: "ill", 1: "well"})


def splits(X, y, cv, groups=None, repeats=1):
    data = align(X, y, groups=groups)
    return make_folds(cv, data, as_study(data, None).target, repeats, 0)[0]


def test_it_equals_a_plain_loop_and_scikit_learns_metrics(binary):
    (X, y), cv = binary, ms.StratifiedKFold(3)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    model = bdr.BayesDRClassifier(positive="ill", **QUICK)
    result = cross_validate(model, X, y.iloc[::-1], cv)
    expected, thorough = np.empty((2, 40))
    for train, test in cv.split(X, y):
        rough = clone(model)._fit(align(X.iloc[train], y), rough=True)
        expected[test] = rough.predict_proba(X.iloc[test])[:, 0]
        full = clone(model).set_params(draws=1000, chains=4).fit(X.iloc[train], y)
        thorough[test] = full.predict_proba(X.iloc[test])[:, 0]
    rows, estimate = result.predictions, result.metrics["estimate"]
    assert rows.index.equals(X.index) and rows["observed"].tolist() == y.tolist()
    np.testing.assert_allclose(rows["probability"], expected)
    assert np.abs(expected - thorough).mean() < 0.015
    probabilities = rows[["p[ill]", "p[well]"]]
    assert result.elpd == pytest.approx(-sk.log_loss(y, probabilities, normalize=False))
    assert estimate["auc"] == pytest.approx(sk.roc_auc_score(y == "ill", rows["probability"]))
    assert estimate["errors"] == (rows["prediction"] != y).sum()
    assert 1 - estimate["balanced_error"] == pytest.approx(
        sk.balanced_accuracy_score(y, rows["prediction"])
    )
    confusion = sk.confusion_matrix(y, rows["prediction"], labels=["well", "ill"])
    np.testing.assert_array_equal(result.confusion, confusion)
    np.testing.assert_allclose(
        result.class_errors["estimate"], 1 - confusion.diagonal() / confusion.sum(axis=1)
    )
    assert result.calibration["n"].sum() == 40
    assert result.elpd > result.metrics.loc["elpd", "base_rate"] + 5
    assert "positive class is ill" in repr(result)
    assert not hasattr(model, "fits_")


def test_noise_looks_like_noise_even_after_screening():
    study = bdr.datasets.simulate(40, 1000, n_informative=0)
    result = cross_validate(bdr.BayesDRClassifier(screen=10, **QUICK), study.X, study.y, 4)
    assert result.elpd < result.base.elpd + 2


@pytest.mark.parametrize("cv", [4, 100, "loo", 0.3, ms.GroupKFold(4), ms.StratifiedGroupKFold(3)])
def test_groups_and_copies_stay_together(binary, cv):
    X, y = binary[0].copy(), binary[1]
    X.iloc[39] = X.iloc[0]
    groups = np.arange(40) // 2
    joined = np.where(groups == 19, 0, groups)
    for fold in splits(X, y, cv, groups):
        assert not set(joined[fold.train]) & set(joined[fold.test])
        assert len(fold.train) + len(fold.test) == 40


def test_a_holdout_is_stratified_and_repeats_are_numbered(binary):
    y = np.repeat([0, 1], [30, 10])
    for fold in splits(binary[0], y, 0.4, repeats=5):
        assert np.bincount(y[fold.test]).tolist() == [12, 4]
    found = splits(*binary, ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0))
    assert [(f.repeat, f.number) for f in found] == [(0, 0), (0, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": "ten"}, "cv must be"),
        ({"cv": 1.5}, "cv must be"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [40])]}, "positions below 40"),
        ({"cv": [(range(30), range(29, 40))]}, "both sides"),
        ({"cv": ms.KFold(3), "groups": np.arange(40) % 20}, "both sides"),
        ({"cv": "loo", "repeats": 2}, "random splits"),
        ({"repeats": 0}, "repeats must"),
        ({"prob": 90}, "prob"),
        ({"cv": [(range(3), range(3, 40))]}, "in fold 0, with 3 training samples"),
    ],
)
def test_bad_splits_are_refused(binary, options, message):
    with pytest.raises(ValueError, match=message):
        cross_validate(bdr.BayesDRClassifier(), *binary, **options)


def test_repeats_and_replicates_do_not_shrink_standard_errors(binary):
    (X, y), model = binary, LogisticRegression(C=0.05)
    once, again = (cross_validate(model, X, y, cv) for cv in (_fixed(1), _fixed(3)))
    assert len(again.predictions) == 120
    pd.testing.assert_frame_equal(once.metrics, again.metrics)
    pd.testing.assert_frame_equal(once.calibration, again.calibration)
    assert once.se == pytest.approx(again.se) == once.metrics.loc["elpd", "se"]
    twice = [(np.r_[a, a + 40], np.r_[b, b + 40]) for a, b in _fixed(1)]
    copies = cross_validate(LogisticRegression(C=0.025), np.vstack([X, X]), np.tile(y, 2), twice)
    names = ["elpd", "error_rate", "auc", "brier"]
    np.testing.assert_allclose(copies.metrics.loc[names], once.metrics.loc[names], rtol=0.02)


def _fixed(times):
    return list(ms.KFold(2, shuffle=True, random_state=0).split(np.arange(40))) * times


@pytest.mark.parametrize("model", [bdr.BayesDRClassifier(**QUICK), SVC()])
@pytest.mark.parametrize("sizes", [[22, 2], [11, 11, 2]])
def test_a_class_of_two_just_works(binary, model, sizes):
    y = np.repeat(list("abc")[: len(sizes)], sizes)
    result = cross_validate(model, binary[0][:24], y, 3)
    assert result.confusion.sum(axis=1).tolist() == sizes
    assert np.isfinite(result.metrics.to_numpy()).all()


def test_a_class_of_one_is_refused_and_a_class_absent_from_training_is_improbable(binary):
    X, model = binary[0], bdr.BayesDRClassifier(**QUICK)
    with pytest.raises(ValueError, match="'c' has only 1 sample"):
        cross_validate(model, X, ["a", "b"] * 19 + ["a", "c"])
    y = ["a", "b"] * 19 + ["c", "c"]
    rows = cross_validate(model, X, y, [(np.arange(36), np.arange(36, 40))]).predictions
    assert rows["p[c]"].between(1e-4, 0.2).all()


def test_several_responses_are_labelled_and_intervals_cover():
    study = bdr.datasets.simulate(90, 60, "continuous")
    y = pd.DataFrame({"fat": study.y, "noise": np.random.default_rng(0).normal(size=90)})
    result = cross_validate(bdr.BayesDRRegressor(**QUICK), study.X, y, 3, prob=0.8)
    estimate, fat = result.metrics["estimate"], result.predictions.loc["fat"]
    assert estimate["fat", "r2"] == pytest.approx(sk.r2_score(y["fat"], fat["prediction"]))
    assert estimate["fat", "r2"] > 0.5 and estimate["noise", "r2"] < 0.05
    assert result.elpd == pytest.approx(estimate["fat", "elpd"] + estimate["noise", "elpd"])
    assert result.headline["coverage"] == pytest.approx(0.8, abs=0.08)
    np.testing.assert_allclose(
        result.calibration["observed"], result.calibration["predicted"], atol=0.13
    )
    assert result.confusion is None and result.kind == "continuous"


def test_survival():
    study = bdr.datasets.simulate(80, 60, "survival")
    result = cross_validate(bdr.BayesDRSurvival(**QUICK), study.X, study.y, 3)
    rows, found = result.predictions, result.metrics.loc["concordance"]
    assert found["estimate"] == concordance(study.y["time"], study.y["event"], rows["prediction"])
    assert found["estimate"] > 0.6 and found["base_rate"] == 0.5
    censored = rows[~rows["event"]]
    np.testing.assert_allclose(censored["log_density"], -censored["expected_events"])
    assert rows["expected_events"].sum() == pytest.approx(rows["event"].sum(), rel=0.25)
    assert result.calibration.index.tolist() == ["low", "middle", "high"]


def test_warnings_from_folds_become_one_note(binary, recwarn):
    result = cross_validate(LogisticRegression(max_iter=1), *binary, 3)
    assert not recwarn.list
    assert len(result.notes) == 1 and "3 of 3 folds" in repr(result)


def test_zero_probabilities_are_floored(binary):
    rows = cross_validate(KNeighborsClassifier(1), *binary, _fixed(1)).predictions
    assert rows["probability"].min() == pytest.approx(1 / 41)


def test_a_classifier_without_probabilities_is_calibrated_out_of_sample():
    study = bdr.datasets.simulate(60, 300, n_informative=0)
    result = cross_validate(SVC(kernel="linear"), study.X, study.y, 3)
    assert result.metrics.loc["log_loss", "estimate"] < 0.8


def test_a_regressor_that_interpolates_gets_honest_intervals():
    study = bdr.datasets.simulate(120, 30, "continuous")
    result = cross_validate(KNeighborsRegressor(1), study.X, study.y, 3)
    assert result.headline["coverage"] == pytest.approx(0.9, abs=0.06)
    mean = cross_validate(DummyRegressor(), study.X, study.y, 3)
    assert mean.elpd == pytest.approx(mean.base.elpd, abs=1)


def test_other_estimators_get_the_covariates():
    rng = np.random.default_rng(0)
    site = pd.Series(rng.choice(list("abc"), 60))
    y = 5.0 * (site == "b") + rng.normal(size=60)
    result = cross_validate(LinearRegression(), rng.normal(size=(60, 2)), y, 2, covariates=site)
    assert result.headline["r2"] > 0.7


def test_quick_loo_agrees_with_refitting_the_glm_without_each_sample():
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(16, 5)), rng.normal(size=16)
    y, model = age + rng.normal(size=16), bdr.BayesDRRegressor("none", "stacking", draws=250)
    quick = loo(model.fit(X, y, covariates=age))
    exact = cross_validate(model, X, y, "loo", covariates=age)
    assert quick.elpd == pytest.approx(exact.elpd, abs=0.8)
    assert quick.predictions.columns.equals(exact.predictions.columns)
    assert "importance" in quick.method and exact.method == "leave-one-out cross-validation"


def test_the_base_rate_is_not_made_to_look_worse_than_chance(binary):
    model = bdr.BayesDRClassifier(**QUICK).fit(binary[0], [0, 1] * 20)
    base = loo(model).metrics["base_rate"]
    assert base["error_rate"] == pytest.approx(0.5) and base["auc"] == 0.5


def test_quick_loo_needs_cross_fitted_terms(binary):
    with pytest.raises(ValueError, match="crossfit=False"):
        loo(bdr.BayesDRClassifier(crossfit=False, **QUICK).fit(*binary))


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_a_model_with_only_an_intercept_is_at_chance(kind):
    study = bdr.datasets.simulate(33, 5, kind)
    model = (bdr.BayesDRClassifier if kind == "binary" else bdr.BayesDRSurvival)("none", **QUICK)
    for result in loo(model.fit(study.X, study.y)), cross_validate(model, study.X, study.y, 6):
        assert result.headline[result.response.discrimination] == 0.5


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(C=1e-3),
        LogisticRegression(C=1e-3, class_weight="balanced"),
        DummyClassifier(strategy="most_frequent"),
    ],
)
def test_the_make_up_of_folds_neither_lowers_nor_raises_the_auc(model):
    rng, y = np.random.default_rng(0), np.arange(24) < 9
    results = [cross_validate(model, rng.normal(size=(24, 20)), y, 10) for _ in range(6)]
    assert np.mean([result.headline["auc"] for result in results]) == pytest.approx(0.5, abs=0.13)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "continuous"])
def test_the_base_rates_formula_is_the_sampled_model(kind):
    study = bdr.datasets.simulate(30, 5, kind)
    model = (bdr.BayesDRRegressor if kind == "continuous" else bdr.BayesDRClassifier)("none")
    for result in loo(model.fit(study.X, study.y)), cross_validate(model, study.X, study.y, 3):
        assert result.elpd == pytest.approx(result.base.elpd, abs=0.7)


def test_given_splits_count_rows_as_given_and_keep_undeclared_copies_out_of_training(binary):
    X, y = binary[0].copy(), binary[1].where(np.arange(40) != 2)
    X.iloc[0] = X.iloc[39]
    with pytest.warns(bdr.DataWarning) as caught:
        (fold,) = splits(X, y, [(range(30), range(30, 40))])
    assert "left out of training: 's0000'" in str(caught[-1].message)
    assert fold.train.tolist() == list(range(1, 29)) and fold.test.tolist() == list(range(29, 39))
