import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import bayesdr as bdr
from bayesdr.evaluation import compare, cross_validate
from bayesdr.evaluation.comparison import _table
from bayesdr.preparation.inputs import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"draws": 200, "chains": 2}


@pytest.fixture(scope="module")
def binary():
    study = bdr.datasets.simulate(40, 60, n_informative=10, effect_size=1.0)
    return study.X, study.y


@pytest.fixture(scope="module")
def table(binary):
    models = [bdr.BayesDRClassifier(**QUICK), LogisticRegression(), "normal"]
    with pytest.warns(DataWarning, match="'normal' is for a continuous response"):
        return compare(models, *binary, 3)


def test_models_share_folds_and_match_cross_validate(table, binary):
    assert set(table.index) == {"auto", "LogisticRegression", "base rate"}
    assert table.index[-1] == "base rate" and list(table.left_out) == ["normal"]
    assert table.genes_add is None and "Left out: 'normal'" in repr(table)
    alone = cross_validate(LogisticRegression(), *binary, 3)
    assert table.loc["LogisticRegression", "elpd"] == alone.elpd
    assert table.loc["LogisticRegression", "auc"] == alone.metrics.loc["auc", "estimate"]
    for result in table.results.values():
        assert result.predictions["fold"].equals(alone.predictions["fold"])
    assert pickle.loads(pickle.dumps(table)).left_out == table.left_out


def test_it_is_arvizs_table_and_arviz_draws_it(table):
    import arviz as az
    import matplotlib
    import xarray as xr

    def elpd(result):
        values = xr.DataArray(result.predictions["log_density"].to_numpy())
        return az.ELPDDataLOOKFold(
            elpd=float(values.sum()), se=float(values.std() * 40**0.5), p=np.nan, elpd_i=values,
            n_data_points=40, n_folds=3, n_samples=1, scale="log", warning=False, good_k=None,
        )  # fmt: skip

    theirs = az.compare({k: elpd(r) for k, r in table.results.items()}, round_to="none")
    pd.testing.assert_frame_equal(
        table[theirs.columns], theirs, check_names=False, check_dtype=False, atol=2e-3
    )
    matplotlib.use("agg")
    axes = az.plot_compare(table).viz["plot"].item()
    assert {label.get_text() for label in axes.get_yticklabels()} == set(table.index)


def test_tiny_densities_and_repeats_leave_differences_and_weights_alone(table):
    def changed(result):
        rows = result.predictions.assign(log_density=lambda t: t["log_density"] - 900)
        return replace(result, predictions=pd.concat([rows, rows.assign(repeat=1)]))

    again = _table({name: changed(result) for name, result in table.results.items()}, {})
    columns = ["elpd_diff", "dse", "se", "weight"]
    np.testing.assert_allclose(again[columns], table[columns], atol=5e-3)


def test_unseeded_estimators_are_seeded_and_names_are_kept_apart(binary):
    found = compare([ExtraTreesClassifier(3), ExtraTreesClassifier(3)], *binary, 2)
    assert found.loc["ExtraTreesClassifier", "elpd"] == found.loc["ExtraTreesClassifier 2", "elpd"]


@pytest.mark.parametrize("genes_matter", [False, True])
def test_do_the_genes_add_to_the_covariates(genes_matter):
    rng = np.random.default_rng(1)
    age, extra = rng.normal(size=(2, 50))
    X = rng.normal(size=(50, 40)) + np.repeat(np.column_stack([age, extra]), 20, axis=1)
    y = 2 * age + genes_matter * extra + rng.normal(size=50) / 2
    model, clinical = bdr.BayesDRRegressor(**QUICK), pd.DataFrame({"age": age})
    found = compare({"genes": model}, X, y, 3, covariates=clinical)
    assert found.genes_add is genes_matter and found.tested == "genes"
    assert found.loc["covariates only", "r2"] > 0.5 > found.loc["base rate", "r2"]
    assert found.pvalue == model.fit(X, y, clinical).signal_test().pvalue
    quick = compare({"genes": model})
    assert set(quick.index) == set(found.index) and quick.pvalue == found.pvalue


def test_quick_mode_pairs_samples_by_id_and_refuses_other_data(binary):
    X, y = binary

    def fit(X, y, **options):
        return bdr.BayesDRClassifier(**QUICK).fit(X, y, **options)

    model = fit(X, y)
    found = compare({"a": model, "b": fit(X.iloc[::-1], y)})
    gaps = (
        found.results["a"]
        .predictions["log_density"]
        .sub(found.results["b"].predictions["log_density"])
    )
    assert found["dse"].iloc[1] == pytest.approx(np.sqrt(40) * gaps.std(ddof=0))
    for other, message in [
        (fit(X.iloc[1:], y), r"different samples \('s0000'"),
        (fit(X, 1 - y), "different responses"),
        (fit(X, y, groups=np.arange(40) // 2), "different groups"),
        (bdr.BayesDRClassifier(), "not a fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare([model, other])


def test_counts_are_normalised_in_the_fold_for_every_model():
    rng = np.random.default_rng(0)
    y, rates = np.arange(30) % 2, np.tile(rng.uniform(20, 400, 80), (30, 1))
    rates[y == 1, :5] *= 3
    X = rng.poisson(rates * rng.lognormal(size=(30, 1)))
    found = compare([bdr.BayesDRClassifier(**QUICK), LogisticRegression()], X, y, 3)
    assert found["error_rate"].tolist() == pytest.approx([0, 0, 0.5])


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([], {}, "no models"),
        (["normal", Ridge()], {"kind": "classes"}, "No model suits"),
        (["dlda"], {"kind": "labels"}, "kind must be"),
        ([LogisticRegression], {}, "A model must be"),
        ({"base rate": "logit"}, {}, "Choose another"),
    ],
)
def test_refusals(binary, models, options, message):
    with pytest.raises(ValueError, match=message):
        compare(models, *binary, **options)


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "compare_models.py")
    monkeypatch.chdir(tmp_path)
    example["main"](folds=2)
    printed = capsys.readouterr().out
    assert "covariates only" in printed and "The genes add" in printed
    assert (tmp_path / "comparison.png").stat().st_size


@pytest.mark.parametrize("travels", [False, True])
def test_with_a_given_split_the_verdict_concerns_the_held_out_samples(travels):
    rng = np.random.default_rng(0)
    age, extra = rng.normal(size=(2, 100))
    X = rng.normal(size=(100, 30)) + extra[:, None]
    y = age + extra * (travels | (np.arange(100) < 70)) + rng.normal(size=100) / 2
    split = [(range(70), range(70, 100))]
    found = compare([bdr.BayesDRRegressor(**QUICK)], X, y, split, covariates=age)
    assert found.genes_add is travels and "held-out samples" in repr(found)
    assert (found.index[0] == "auto") == travels
