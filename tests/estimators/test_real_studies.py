"""Covariates, groups, survival, several responses, counts and unusual samples."""

import anndata
import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesdr as bdr
from bayesdr import BayesDRClassifier, BayesDRRegressor, BayesDRSurvival
from bayesdr.preparation.inputs import DataWarning


def frame(study):
    return pd.DataFrame(study["X"], study["samples"], study["genes"])


@pytest.fixture(scope="module")
def batched():
    """y depends on age and on the batch, and the genes on the batch alone."""
    rng = np.random.default_rng(0)
    clinical = pd.DataFrame({"age": rng.normal(50, 10, 90), "batch": np.arange(90) % 3 + 1})
    X = rng.normal(size=(90, 300)) + rng.normal(size=(4, 300))[clinical["batch"]]
    y = 0.2 * clinical["age"] + 4 * (clinical["batch"] == 2) + rng.normal(size=90)
    return BayesDRRegressor().fit(X, y, clinical), X, y, clinical


def test_covariates_take_their_own_part(batched):
    model, X, y, clinical = batched
    beta = model.idata_.posterior["beta"].mean(["chain", "draw"]).to_series()
    assert_allclose(
        beta[["age", "batch[2]", "batch[3]"]], [0.2 * clinical["age"].std(), 4, 0], atol=0.5
    )
    assert model.signal_test().pvalue > 0.05
    assert not model.gene_scores()["selected"].any()
    assert BayesDRRegressor().fit(X, y).signal_test(39).pvalue <= 0.05


def test_covariates_at_prediction(batched):
    model, X, _, clinical = batched
    expected = model.predict(X, clinical)
    assert_allclose(model.predict(X, clinical.iloc[:, ::-1].assign(other=1)), expected)
    assert_allclose(model.predict(X, clinical.to_numpy()), expected)
    assert_allclose(model.predict(pd.Series(X[4], name="new"), clinical.iloc[4]), expected[4:5])
    with pytest.raises(ValueError, match="needs the covariate 'age', 'batch'"):
        model.predict(X)
    with pytest.warns(DataWarning, match="level '9'"):
        assert np.isfinite(model.predict(X, clinical.assign(batch=9))).all()
    assert_allclose(
        model.predict(X, clinical.assign(age=np.nan)),
        model.predict(X, clinical.assign(age=clinical["age"].mean())),
    )


def test_a_confounded_covariate_is_named(binary):
    _, X, y, _ = binary
    site = y.map({"ill": "A", "healthy": "B"}).mask((y == "ill") & (np.arange(60) < 30), "C")
    clinical = pd.DataFrame({"age": np.linspace(20, 80, 60), "site": site})
    with pytest.raises(ValueError, match="Covariate 'site' is fully confounded"):
        BayesDRClassifier().fit(X, y, clinical)


def test_anndata_columns_by_name(batched):
    model, X, y, clinical = batched
    data = anndata.AnnData(X, obs=clinical.assign(y=y, id=range(90)).rename(index=str))
    named = BayesDRRegressor().fit(data, "y", covariates=["age", "batch"], groups="id")
    assert_allclose(named.predict(data), model.predict(X, clinical), atol=0.05)
    with pytest.raises(ValueError, match="no column 'weight'"):
        BayesDRRegressor().fit(data, "weight")


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_copies_are_no_evidence(jitter):
    rng = np.random.default_rng(1)
    X, y, new = rng.normal(size=(40, 400)), np.arange(40) % 2, rng.normal(size=(50, 400))
    twice = np.vstack([X, X + jitter * rng.normal(size=X.shape)])
    groups = np.tile(np.arange(40), 2) if jitter else None
    single, double = (
        BayesDRClassifier().fit(X, y),
        BayesDRClassifier().fit(twice, np.tile(y, 2), groups=groups),
    )
    assert double.signal_test().pvalue > 0.05
    assert double.idata_.log_likelihood.sizes["group"] == 40
    assert az.loo(double.idata_).elpd / 40 < np.log(0.5) + 0.05
    widths = [model.predict_summary(new).eval("upper - lower").mean() for model in (single, double)]
    assert widths[1] > 0.9 * widths[0]


def test_survival():
    train = bdr.datasets.simulate(120, 300, "survival")
    train.y.iloc[:3, 0] = 0
    model, new = BayesDRSurvival().fit(train.X, train.y), train.draw(100, 1)
    assert model.score(new.X, new.y) > 0.65
    risk, table = model.predict(new.X), model.predict_summary(new.X)
    assert np.corrcoef(risk, np.log(table["median_time"]))[0, 1] < -0.9
    curves = model.predict_survival(new.X)
    assert (curves["survival"].diff("time") <= 0).all()
    assert ((curves["lower"] <= curves["survival"]) & (curves["survival"] <= curves["upper"])).all()
    exact = np.exp(-np.outer(np.exp(new.truth), curves["time"][1:6]))
    bands = curves.isel(time=slice(1, 6))
    assert ((bands["lower"] <= exact) & (exact <= bands["upper"])).mean() > 0.8
    at_median = model.predict_survival(new.X[:1], table["median_time"].iloc[0])
    assert at_median["survival"].item() == pytest.approx(0.5, abs=0.03)
    structured = (
        train.y[["event", "time"]].set_axis(["Status", "Days"], axis=1).to_records(index=False)
    )
    assert_allclose(BayesDRSurvival().fit(train.X, structured).predict(new.X), risk)


def test_several_responses_are_labelled(study):
    cookie = study("cookie")
    X, train = frame(cookie), cookie["train"]
    Y = pd.DataFrame({name: cookie[f"obs_{name}"] for name in ("fat", "water")}, X.index)
    model = BayesDRRegressor().fit(X[train], Y[train])
    assert model.score(X[~train], Y[~train].iloc[:, ::-1]) > 0.7
    assert_allclose(model.predict_summary(X).loc["water", "prediction"], model.predict(X)[:, 1])
    assert list(model.gene_scores().index.unique("response")) == ["fat", "water"]
    for labelled in (
        model.idata_.posterior,
        model.posterior_predictive(X),
        model.gene_posterior().posterior,
    ):
        assert list(labelled["response"].values) == ["fat", "water"]
    assert np.isfinite(az.loo(model.idata_).elpd)


def test_counts_are_normalised_whatever_the_depth():
    rng = np.random.default_rng(0)
    truth = bdr.datasets.simulate(80, 400, effect_size=1.5)
    means = np.exp(rng.normal(5, 1.5, 400) + 0.4 * truth.X) * rng.lognormal(0, 1, (80, 1))
    counts = means.map(rng.poisson)
    model = BayesDRClassifier().fit(counts[:50], truth.y)
    assert model.score(counts[50:], truth.y) > 0.85
    assert_allclose(model.predict_proba(3 * counts[50:]), model.predict_proba(counts[50:]))
    assert "counts" in model.summary()
    panel = BayesDRClassifier(genes=truth.informative).fit(counts[:50], truth.y)
    few = counts[truth.informative]
    assert_allclose(
        panel.predict_proba(few.assign(library_size=counts.sum(axis=1))),
        panel.predict_proba(counts),
    )
    with pytest.raises(ValueError, match="library_size"):
        panel.predict(few)


def test_unusual_samples_never_get_a_silent_confident_call():
    X, y = bdr.datasets.load_leukemia()
    model, new = BayesDRClassifier().fit(X[::2], y), X[1::2]
    assert model.predict_summary(new)["unusual"].mean() <= 0.1
    platform = new + 1.5 * X.std() * np.random.default_rng(0).normal(size=X.shape[1])
    for changed in 2**new, platform, new * np.nan:
        table = model.predict_summary(changed)
        assert table["unusual"].all()
        assert table["uncertain"].all()
        with pytest.warns(DataWarning, match="unlike the training data"):
            model.predict(changed)


def test_sex_from_raw_counts(study):
    pickrell = study("pickrell_counts")
    X, y = frame(pickrell), pickrell["y"]
    predictions = bdr.cross_validate(BayesDRClassifier(), X, y, cv=5).predictions
    assert (predictions["prediction"] != predictions["observed"]).sum() <= 2
    # XIST, and genes of the Y chromosome.
    sex_linked = {
        229807,
        99749,
        233864,
        129824,
        99725,
        154620,
        157828,
        198692,
        6757,
        183878,
        67048,
        12817,
        131002,
        67646,
    }
    top = BayesDRClassifier().fit(X, y).gene_scores().index[:3]
    assert {int(gene.removeprefix("ENSG")) for gene in top} <= sex_linked


@pytest.mark.parametrize(
    ("name", "covariates", "groups"),
    [
        ("cervical_counts", [], "pair"),
        ("all_bcrabl", ["age", "sex"], None),
        ("bladderbatch", ["batch"], None),
    ],
)
def test_real_designs(study, name, covariates, groups):
    data = study(name)
    clinical = pd.DataFrame({column: data[f"obs_{column}"] for column in covariates})
    model = BayesDRClassifier().fit(
        frame(data), data["y"], clinical if covariates else None, data.get(f"obs_{groups}")
    )
    table = model.fitted_summary()
    assert (table["prediction"] == table["observed"]).mean() > 0.75
    assert model.signal_test(19).pvalue == 0.05
    assert model.gene_scores()["selected"].any()
