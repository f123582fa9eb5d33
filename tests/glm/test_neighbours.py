"""A fitted estimator in the hands of PyMC and ArviZ."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesdr as bdr
from bayesdr.glm import GLM
from bayesdr.glm.datatree import as_datatree
from bayesdr.glm.public import INTERPRETED

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
QUICK = {"draws": 200, "chains": 1}
IN_PYTHON = {"progressbar": False, "compile_kwargs": {"mode": INTERPRETED}}


def study(kind, n=60):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=n)
    X = pd.DataFrame(signal[:, None] + rng.normal(size=(n, 30))).rename("s{}".format)
    noisy = signal + 0.3 * rng.normal(size=n)
    if kind == "value":
        return bdr.BayesDRRegressor(**QUICK), X, 50 + 8 * noisy
    if kind == "time":
        y = pd.DataFrame({"time": np.exp(-noisy), "event": rng.random(n) < 0.7}, index=X.index)
        return bdr.BayesDRSurvival(**QUICK), X, y
    y = pd.qcut(noisy, 2 if kind == "two" else 3, labels=False)
    if kind == "ordered":
        return (
            bdr.BayesDRClassifier(family="cumulative", **QUICK),
            X,
            pd.Categorical(y, ordered=True),
        )
    return bdr.BayesDRClassifier(**QUICK), X, y


@pytest.mark.parametrize("kind", ["two", "three", "ordered", "value", "time"])
def test_pymc_gives_the_posteriors_likelihood_and_predictions(kind):
    model, X, y = study(kind)
    model.set_params(draws=500).fit(X, y)
    new = X[:25]
    with model.pymc_model():
        tree = pm.compute_log_likelihood(model.idata_, extend_inferencedata=False, **IN_PYTHON)
        np.testing.assert_allclose(tree["y"], model.idata_["log_likelihood"]["y"], atol=1e-8)
        pm.set_data({"terms": model.transform(new)}, coords={"obs": new.index})
        theirs = pm.sample_posterior_predictive(
            model.idata_, predictions=True, random_seed=0, **IN_PYTHON
        )
    theirs, ours = theirs["predictions"]["y"], model.posterior_predictive(new)
    assert theirs.sizes == ours.sizes
    ranks = stats.rankdata(np.stack([theirs[0], ours[0]])).reshape(2, 500, 25) / 25_000
    np.testing.assert_allclose(*ranks.mean(axis=1), atol=0.08)
    assert ranks[0].mean(axis=0).std() > 0.1  # draws from the prior would not tell samples apart


def test_predictive_draws_can_be_extracted_and_selected():
    model, X, y = study("value")
    draws = model.set_params(chains=4).fit(X, y).posterior_predictive(X[:3])
    assert az.extract(draws).sizes == {"obs": 3, "sample": 800}
    np.testing.assert_array_equal(draws.sel(sample="s1"), draws.sel(obs="s1"))


def test_each_response_has_its_bfmi():
    plt.switch_backend("agg")
    model, X, y = study("value")
    tree = model.set_params(chains=4).fit(X, pd.DataFrame({"a": y, "b": -y}, X.index)).idata_
    bfmi = az.bfmi(tree)["energy"]
    assert bfmi.sizes == {"chain": 4, "response": 2}
    assert (bfmi > 0.3).all()
    az.plot_trace(tree, var_names="tau")
    plt.close("all")


@pytest.mark.filterwarnings("ignore:.*[Pp]areto")
@pytest.mark.parametrize("copies", [2, np.arange(30) % 3 + 2])
def test_loo_predictions_leave_out_whole_groups(make_glm, copies):
    plt.switch_backend("agg")
    single = make_glm("normal", "normal", T=30, K=10)
    rows = np.repeat(np.arange(30), copies)
    repeated = GLM(single.family, "normal", single.terms[rows], single.target.take(rows))
    once, grouped = (as_datatree(glm, glm.sample(4000)) for glm in (single, repeated))
    assert az.loo(grouped).n_data_points == 30
    expected = az.loo_expectations(once)[0].to_numpy()
    found, apparent = az.loo_expectations(grouped)[0], grouped["posterior_predictive"]["y"]
    apparent = apparent.mean(["chain", "draw"])
    assert np.abs(found.data - expected).mean() < np.abs(apparent.data - expected).mean() / 3
    assert np.abs(az.loo_pit(grouped)["y"].to_numpy() - az.loo_pit(once)["y"].data).mean() < 0.03
    errors = [az.loo_metrics(tree, round_to=4).mean for tree in (once, grouped)]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)
    shares = [az.loo_r2(tree, "y", round_to=4).mean for tree in (once, grouped)]
    assert shares[1] == pytest.approx(shares[0], abs=0.05)
    az.plot_loo_pit(grouped)
    az.plot_ppc_dist(grouped)
    plt.close("all")


def test_survival_replicates_are_censored_as_the_data_are():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    time, end = rng.exponential(np.exp(-x[:, 0])), rng.uniform(0, 1.5, 300)
    target = bdr.responses.as_target(np.minimum(time, end), event=time < end)
    glm = GLM(bdr.responses.FAMILIES["survival"], "stacking", x, target)
    tree = as_datatree(glm, glm.sample(draws=250))
    assert stats.kstest(az.loo_pit(tree)["y"], "uniform").pvalue > 0.05
    assert float(tree["posterior_predictive"]["y"].mean()) == pytest.approx(
        target.y.mean(), rel=0.05
    )
