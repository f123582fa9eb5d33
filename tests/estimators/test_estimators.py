import pickle
import subprocess
import sys

import anndata
import arviz as az
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesdr as bdr
from bayesdr import BayesDRClassifier, BayesDRRegressor
from bayesdr.reduction import SIR

QUICK = {"draws": 100, "chains": 1}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [BayesDRClassifier(**QUICK), BayesDRRegressor(**QUICK)],
    expected_failed_checks=lambda estimator: dict.fromkeys(
        ["check_transformer_general", "check_transformer_data_not_an_array"],
        "fit_transform is cross-fitted, so it differs from fit and then transform",
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_fit_transform_has_not_seen_y():
    noise = bdr.datasets.simulate(200, 2000, effect_size=0)
    y = noise.y.mask(noise.y.index == "s0004")
    model = BayesDRClassifier(**QUICK)
    with pytest.warns(bdr.DataWarning, match="s0004"):
        terms = model.fit_transform(noise.X, y)
    assert max(roc_auc_score(noise.y, column) for column in terms.T) < 0.7
    assert roc_auc_score(noise.y, model.transform(noise.X)[:, -1]) > 0.95
    assert_array_equal(terms[4], model.transform(noise.X)[4])


def test_covariates_work_in_scikit_learns_searches():
    data = bdr.datasets.simulate(60, 40, effect_size=0)
    X = data.X.assign(age=50 + 15.0 * data.y + np.random.default_rng(0).normal(0, 5, 60))
    model = BayesDRClassifier(covariates=["age"], **QUICK)
    search = GridSearchCV(model, {"reduction": ["auto", "none"]}, cv=2, error_score="raise")
    assert search.fit(X, data.y).cv_results_["mean_test_score"].min() > 0.8
    assert (cross_val_predict(model, X, data.y, cv=2) == data.y).mean() > 0.8
    with sklearn.config_context(enable_metadata_routing=True):
        given = {"covariates": X[["age"]]}
        scores = cross_val_score(BayesDRClassifier(**QUICK), data.X, data.y, cv=2, params=given)
    assert scores.min() > 0.8


@pytest.mark.parametrize(
    ("labels", "event"),
    [
        (["case", "control"], "case"),
        (["AD", "Healthy donor"], "AD"),
        (["BCR/ABL", "NEG"], "BCR/ABL"),
        (["cancer", "non-cancer"], "cancer"),
        (["infected", "uninfected"], "infected"),
        (["abnormal", "normal"], "abnormal"),
        (["ALL", "AML"], "AML"),
        (["luminal", "triple negative"], "triple negative"),
    ],
)
def test_a_control_is_not_the_event(labels, event):
    data = bdr.datasets.simulate(30, 20, effect_size=0)
    model = BayesDRClassifier(**QUICK).fit(data.X, data.y.map(dict(enumerate(labels))))
    assert model.positive_ == event
    assert model.classes_.tolist() == labels
    assert event not in model.predict(data.X, prevalence=0.02)


def test_events_recorded_at_yearly_visits():
    data = bdr.datasets.simulate(400, 20, "survival", effect_size=0, censoring=0)
    y = data.y.assign(time=np.ceil(data.y["time"]))
    curves = bdr.BayesDRSurvival().fit(data.X, y).predict_survival(data.X[:50], [1, 2, 3])
    observed = [(y["time"] > time).mean() for time in (1, 2, 3)]
    assert_allclose(curves["survival"].mean("sample"), observed, atol=0.02)
    truth = np.exp(-curves["time"])
    assert ((curves["lower"] <= truth) & (truth <= curves["upper"])).mean() > 0.8


def test_pipeline_clone_and_pickle(binary):
    model, X, y, new = binary
    assert cross_val_score(make_pipeline(StandardScaler(), clone(model)), X, y, cv=2).min() > 0.8
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(copy.predict_summary(new), model.predict_summary(new))


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_golubs_own_split(study, link):
    golub = study("golub")
    X, y, train = golub["X"], golub["y"], golub["train"]
    model = BayesDRClassifier(link=link).fit(X[train], y[train])
    assert (model.predict(X[~train]) != y[~train]).sum() <= 2
    assert az.rhat(model.idata_).to_dataset().to_dataarray().max() <= 1.01
    assert not model.idata_.sample_stats["diverging"].any()


def test_arviz_takes_the_fit_unchanged(binary):
    model, X, y, _ = binary
    idata = model.idata_
    assert set(idata.children) >= {
        *("posterior", "sample_stats", "observed_data", "constant_data"),
        *("log_likelihood", "posterior_predictive", "prior", "log_prior"),
    }
    assert list(idata.observed_data["obs"].values) == list(X.index)
    assert idata.attrs["positive"] == "ill"
    assert {"intercept", "tau"} <= set(az.summary(idata).index)
    assert len(az.psense_summary(idata, var_names=["tau"])) == 1
    table = az.compare({"genes": idata, "base": BayesDRClassifier("none").fit(X, y).idata_})
    assert table.index[0] == "genes"
    assert set(model.pymc_model().named_vars) >= {"intercept", "gamma", "y"}


def test_fitted_summary_agrees_with_arviz_loo(binary):
    model, _, y, _ = binary
    loss = log_loss(y == "ill", model.fitted_summary()["probability"])
    assert loss == pytest.approx(-az.loo(model.idata_).elpd / len(y), abs=0.01)


def test_positive_names_the_event(binary):
    model, X, y, new = binary
    other = BayesDRClassifier(positive="healthy").fit(X, y)
    assert list(other.classes_) == ["healthy", "ill"]
    assert_allclose(other.predict_proba(new), model.predict_proba(new), atol=0.03)
    table = other.predict_summary(new)
    assert (table["probability_of"] == "healthy").all()
    assert_allclose(table["probability"], other.predict_proba(new)[:, 0])
    first, second = model.gene_scores().iloc[0], other.gene_scores().iloc[0]
    assert (first["contrast"], second["contrast"]) == ("ill vs healthy", "healthy vs ill")
    assert first["effect"] == pytest.approx(-second["effect"], rel=0.01)


def test_an_exact_tie_goes_to_the_first_class(binary):
    model, _, _, new = binary
    assert model.predict(new[:1], threshold=model.predict_proba(new[:1])[0, 1] + 1e-12) == "healthy"
    assert_array_equal(model.encoding_.response.calls(np.full((2, 2), 0.5)), [0, 0])


def test_units_change_no_conclusion(binary):
    model, X, y, new = binary
    scaled = BayesDRClassifier().fit(1000 * X + 1e5, y)
    columns = ["probability", "lower", "upper"]
    assert_allclose(
        scaled.predict_summary(1000 * new + 1e5)[columns],
        model.predict_summary(new)[columns],
        atol=0.03,
    )
    assert_allclose(
        scaled.gene_scores()["effect"][:2], 1000 * model.gene_scores()["effect"][:2], rtol=0.01
    )
    data = bdr.datasets.simulate(50, 200, "continuous")
    plain, moved = (
        BayesDRRegressor().fit(data.X, v).predict(data.X) for v in (data.y, 1e4 * data.y - 7)
    )
    assert_allclose((moved + 7) / 1e4, plain, atol=0.03)


def test_every_container_gives_the_same_model(binary, tmp_path):
    model, X, y, new = binary
    np.save(tmp_path / "X.npy", X.to_numpy(dtype=np.float32))
    expected = model.predict_proba(new)
    for matrix, labels in [
        (anndata.AnnData(X, obs=y.to_frame("status")), "status"),
        (xr.DataArray(X.T, dims=["gene", "sample"]), y),
        (scipy.sparse.csr_array(X), y),
        (np.load(tmp_path / "X.npy", mmap_mode="r"), list(y)),
        (X.astype("Float64"), y.astype("category")),
    ]:
        assert_allclose(
            BayesDRClassifier().fit(matrix, labels).predict_proba(new), expected, atol=0.03
        )


def test_without_cross_fitting_noise_looks_like_signal():
    X, y = np.random.default_rng(0).normal(size=(40, 500)), np.arange(40) % 2
    literal = BayesDRClassifier(SIR(n_components=30), crossfit=False).fit(X, y)
    assert not literal.apparent_summary()["apparent_error"].mean() > 0.1
    assert "log_likelihood" not in literal.idata_.children
    with pytest.raises(ValueError, match="crossfit=False"):
        literal.fitted_summary()
    honest = BayesDRClassifier(SIR(n_components=30)).fit(X, y)
    assert log_loss(y, honest.fitted_summary()["probability"]) > 0.6


def test_squares_of_terms_fit_a_curved_response():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    y = (X[:, 0] + 1) ** 2 + 0.2 * rng.normal(size=400)
    straight, curved = (
        BayesDRRegressor(SIR(n_directions=1), degree=degree).fit(X[:300], y[:300])
        for degree in (1, 2)
    )
    assert list(curved.idata_.posterior["term"].values) == ["F1", "F1²"]
    assert straight.score(X[300:], y[300:]) < 0.8 < 0.9 < curved.score(X[300:], y[300:])
    assert curved.gene_scores().index[0] == 0


def test_predictive_intervals_cover():
    covered = []
    for seed in range(4):
        train = bdr.datasets.simulate(80, 300, "continuous", effect_size=0.4, random_state=seed)
        new = train.draw(250, seed)
        table = BayesDRRegressor().fit(train.X, train.y).predict_summary(new.X)
        covered.append(new.y.between(table["lower"], table["upper"]).mean())
    assert 0.86 <= np.mean(covered) <= 0.94


def test_many_classes():
    train = bdr.datasets.simulate(80, 300, "multiclass", n_classes=4, effect_size=2)
    new = train.draw(60, 1)
    model = BayesDRClassifier().fit(train.X, train.y)
    table = model.predict_summary(new.X)
    assert (table["prediction"] == new.y).mean() > 0.85
    assert_allclose(table["probability"], model.predict_proba(new.X).max(axis=1))
    assert table["probability"].between(table["lower"], table["upper"]).all()
    assert model.transform(new.X).shape[1] == len(model.get_feature_names_out())


def test_importing_is_lazy():
    code = "import sys, bayesdr; assert not {'numpy', 'pymc'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
