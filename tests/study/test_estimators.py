"""The reading, as the estimators use it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_predict

import bayesdr as bdr
from bayesdr.preparation.inputs import DataWarning
from bayesdr.study.study import as_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"draws": 100, "chains": 1, "n_resamples": 10}


@pytest.mark.parametrize("spoil", [np.exp2, np.zeros_like, lambda row: row * np.nan])
def test_the_rest_are_analysed_as_without_a_broken_sample(spoil):
    X, y = bdr.datasets.load_leukemia()
    X = X - X.min(axis=None) + 4
    spoiled = X.copy()
    spoiled.iloc[9] = spoil(X.iloc[9].to_numpy())
    with pytest.warns(DataWarning, match=f"broken sample.*'{X.index[9]}'"):
        study = as_study(spoiled, y)
    assert_array_equal(study.X, as_study(X.drop(X.index[9]), y).X)
    assert_array_equal(study.data.rows, np.delete(np.arange(len(X)), 9))


def test_one_mistyped_response_is_named_and_costs_little():
    train = bdr.datasets.simulate(80, 300, "continuous")
    new, y = train.draw(200, 1), 50 + 5 * train.y
    clean = bdr.BayesDRRegressor(**QUICK).fit(train.X, y).score(new.X, 50 + 5 * new.y)
    with pytest.warns(DataWarning, match=f"'{y.index[3]}'"):
        model = bdr.BayesDRRegressor(**QUICK).fit(train.X, y.mask(y.index == y.index[3], 999))
    assert model.score(new.X, 50 + 5 * new.y) > clean - 0.1 > 0.2


def test_a_response_inside_x_changes_nothing(binary):
    _, X, y, new = binary
    clean = bdr.BayesDRClassifier(**QUICK).fit(X, y)
    model = bdr.BayesDRClassifier(**QUICK).fit(X.assign(KRT5=y == "ill"), y)
    assert model.n_features_in_ == X.shape[1] + 1
    assert "KRT5" not in model.gene_scores().index
    for given in new, new.assign(KRT5=1), new.assign(KRT5=1).to_numpy():
        assert_allclose(model.predict_proba(given), clean.predict_proba(new), atol=0.02)


def test_covariates_as_columns_in_scikit_learns_tools(noise):
    rng = np.random.default_rng(0)
    clinical = pd.DataFrame({"age": rng.normal(50, 10, 45), "sex": ["f", "m", "m"] * 15})
    y = 0.3 * clinical["age"] + 3 * (clinical["sex"] == "m") + rng.normal(size=45)
    genes = noise(45, 50).reset_index(drop=True)
    X, model = genes.join(clinical), bdr.BayesDRRegressor(covariates=["age", "sex"], **QUICK)
    assert np.corrcoef(cross_val_predict(model, X, y, cv=3), y)[0, 1] > 0.85
    search = GridSearchCV(model, {"screen": [None, 10]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.7
    assert_allclose(search.predict(X), search.best_estimator_.predict(genes, clinical))
    assert_allclose(search.predict(X.iloc[4]), search.predict(X)[4])


@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1, 2, 2]])
def test_the_smallest_study_can_be_cross_validated(noise, groups):
    y = np.arange(6) % 2
    X = noise(6) + 3 * noise(2, seed=1).to_numpy()[y]
    result = bdr.cross_validate(bdr.BayesDRClassifier(**QUICK), X, y, groups=groups)
    assert len(result.predictions) >= 6
    assert np.isfinite(result.metrics.loc["log_loss"].iloc[0])
