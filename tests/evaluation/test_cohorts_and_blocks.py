import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bayesdr as bdr
from bayesdr.evaluation import block_contributions
from bayesdr.report.plots.validation import cohorts as forest
from bayesdr.report.validation_tables import blocks_table, readable_tables

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"draws": 200, "chains": 2, "n_resamples": 10}


@pytest.fixture(scope="module")
def sites():
    study, rng = bdr.datasets.simulate(90, 60, effect_size=1.0), np.random.default_rng(0)
    code = np.arange(90) // 30
    X = study.X * np.array([1, 2, 0.5])[code, None] + rng.normal(0, 3, (3, 60))[code]
    return X, study.y, pd.Series(np.array(["west", "east", "north"])[code], X.index)


def test_a_held_out_cohort_is_adapted_to_without_its_labels(sites):
    (X, y, site), model = sites, bdr.BayesDRClassifier(**QUICK)
    result = bdr.cross_validate(model, X, y, "cohorts", cohorts=site)
    aucs = result.by_cohort.xs("auc", level="metric")
    assert list(aucs.index) == ["west", "east", "north"] and (aucs["estimate"] > 0.85).all()
    assert (aucs["samples"] == 30).all() and (aucs["base_rate"] == 0.5).all()
    east = site == "east"
    local = model.fit(X[~east], y, cohorts=site).adapt(X[east])
    ours = result.predictions["probability"][east]
    np.testing.assert_allclose(ours, local.predict_proba(X[east])[:, 1], atol=0.06)
    flipped = bdr.cross_validate(model, X, y.where(~east, 1 - y), "cohorts", cohorts=site)
    np.testing.assert_array_equal(flipped.predictions["probability"][east], ours)
    dots = forest(result).axes[0].collections[0].get_offsets()[:, 0]
    np.testing.assert_allclose(dots, [*aucs["estimate"], result.headline["auc"]])
    assert [table.name for table in readable_tables(result)] == ["cohorts"]


def test_other_estimators_get_aligned_cohorts(sites):
    table = bdr.compare([LogisticRegression()], *sites[:2], "cohorts", cohorts=sites[2])
    assert table.loc["LogisticRegression", "error_rate"] < 0.2
    with pytest.raises(ValueError, match="at least two cohorts"):
        bdr.cross_validate("logit", *sites[:2], "cohorts")


@pytest.mark.filterwarnings("ignore::bayesdr.DataWarning")
def test_knowing_the_cohort_is_no_merit_of_the_genes():
    rng, site = np.random.default_rng(0), np.repeat(["a", "b"], 60)
    y, model = rng.random(120) < np.where(site == "a", 0.15, 0.85), bdr.BayesDRClassifier(**QUICK)
    results = [
        bdr.cross_validate(model, rng.normal(size=(120, 40)), y, 2, cohorts=site) for _ in range(4)
    ]
    # The cohort alone would give an AUC of 0.85, and an elpd 30 above that of the pooled shares.
    assert np.mean([result.headline["auc"] for result in results]) < 0.62
    assert np.mean([result.elpd - result.base.elpd for result in results]) < 1
    assert results[0].metrics.loc["error_rate", "base_rate"] < 0.25


def test_a_model_with_components_cross_validates():
    rng, ward = np.random.default_rng(0), pd.DataFrame({"ward": np.arange(60) % 10})
    y = rng.normal(0, 2, 10)[ward["ward"]] + rng.normal(size=60)
    model = bdr.BayesDRRegressor(components=[bdr.RandomIntercept("ward")], **QUICK)
    result = bdr.cross_validate(model, rng.normal(size=(60, 30)), y, 2, covariates=ward)
    assert result.metrics.loc["r2", ["estimate", "covariates_only"]].min() > 0.5


def test_what_each_block_adds():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 80))
    X = {
        name: pd.DataFrame(rng.normal(size=(80, 25)) + part[:, None]).add_prefix(name)
        for name, part in {"mrna": first, "protein": second, "idle": rng.normal(size=80)}.items()
    }
    y = first + second + rng.normal(size=80) / 2
    model = bdr.BayesDRRegressor(**QUICK).fit(X, y)
    table = block_contributions(model)
    gains = table.xs("r2", level="metric")
    assert (gains["lower"] > 0.1).tolist() == [True, True, False] and (gains["genes"] == 25).all()
    assert gains.loc["idle", "alone"] < 0.1 and abs(gains.loc["idle", "estimate"]) < 0.05
    del X["protein"]
    refitted = bdr.cross_validate(model, X, y, 4).headline["r2"]
    assert gains.loc["protein", "without"] == pytest.approx(refitted, abs=0.1)
    assert list(blocks_table(table).text.index) == ["mrna", "protein", "idle"]
    with pytest.raises(ValueError, match="several omics"):
        block_contributions(model.fit(X["mrna"], y))
