from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import bayesdr as bdr
from bayesdr import plots
from bayesdr.evaluation import loo
from bayesdr.report.plots.validation import decision_curve
from bayesdr.samples.metrics import concordance

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"draws": 200, "chains": 2, "n_resamples": 10}


@pytest.fixture(scope="module")
def binary():
    study = bdr.datasets.simulate(60, 60, n_informative=10, effect_size=0.8)
    return bdr.BayesDRClassifier(**QUICK).fit(study.X, study.y), study, study.draw(120, 1)


@pytest.fixture(scope="module")
def survival():
    study = bdr.datasets.simulate(90, 40, "survival")
    return bdr.BayesDRSurvival(**QUICK).fit(study.X, study.y), study.draw(150, 1)


def elsewhere(X):
    return 2 * X + np.random.default_rng(0).normal(5, 2, X.shape[1])


def test_the_metrics_are_those_of_the_models_own_predictions(binary):
    model, _, new = binary
    result = bdr.validate(model, new.X, new.y.iloc[::-1], threshold=0.3)
    p, found = model.predict_proba(new.X)[:, 1], result.metrics["estimate"]
    np.testing.assert_allclose(result.predictions["probability"], p)
    line = LogisticRegression(C=np.inf, tol=1e-8).fit(np.log(p / (1 - p))[:, None], new.y)
    expected = {
        "auc": sk.roc_auc_score(new.y, p),
        "log_loss": sk.log_loss(new.y, p),
        "sensitivity": sk.recall_score(new.y, p > 0.3),
        "specificity": sk.recall_score(new.y, p > 0.3, pos_label=0),
        "ppv": sk.precision_score(new.y, p > 0.3),
        "calibration_slope": line.coef_[0, 0],
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)
    assert list(result.metrics.columns[:3]) == ["estimate", "lower", "upper"]
    assert set(loo(model).metrics.index) < set(found.index)
    assert found.between(result.metrics["lower"], result.metrics["upper"]).all()
    assert not result.adapted and "has not shifted" in repr(result) and not result.cautions
    curve = result.decision_curve.loc[("1", 0.2)]
    treated, ill = p >= 0.2, new.y == 1
    assert curve["estimate"] == pytest.approx(np.mean(treated & ill) - np.mean(treated & ~ill) / 4)
    assert curve["treat_all"] == pytest.approx(ill.mean() - (~ill).mean() / 4)


def test_a_shifted_cohort_is_adapted_to_without_its_labels(binary):
    model, _, new = binary
    X, before = elsewhere(new.X), model.predict_proba(new.X)
    result = bdr.validate(model, X, new.y)
    assert result.adapted and "none of its labels" in repr(result)
    np.testing.assert_allclose(
        result.predictions["probability"], model.adapt(X).predict_proba(X)[:, 1]
    )
    with pytest.warns(bdr.DataWarning, match="without a response"):
        other = bdr.validate(model, X, (1 - new.y).where(np.arange(120) < 70))
    np.testing.assert_array_equal(other.predictions["p[1]"], result.predictions["p[1]"][:70])
    with pytest.warns(bdr.DataWarning, match="unlike the training data"):
        frozen = bdr.validate(model, X, new.y, adapt=False)
    assert not frozen.adapted and "has shifted" in frozen.cautions[0]
    assert result.elpd > frozen.elpd + 10
    np.testing.assert_array_equal(model.predict_proba(new.X), before)


def test_training_samples_are_noticed_by_their_values_and_not_their_ids(binary):
    model, study, new = binary
    again = (study.X[:5] + np.random.default_rng(0).normal(0, 0.02, (5, 60))).add_prefix(
        "x", axis=0
    )
    X, y = pd.concat([new.X, again]), pd.concat([new.y, study.y[:5].add_prefix("x")])
    with pytest.warns(bdr.DataWarning, match="5 of the 125 samples .* left out: 'xs0000'"):
        assert bdr.validate(model, X, y).predictions.index.equals(new.X.index)
    with pytest.warns(bdr.DataWarning, match="60 of the 60 .* no validation"):
        assert len(bdr.validate(model, elsewhere(study.X), study.y).predictions) == 60
    few = bdr.BayesDRClassifier(**QUICK).fit(study.X.iloc[:, :3], study.y)
    X, y = np.vstack([new.X, study.X[:2]])[:, :3], np.append(new.y, study.y[:2])
    with pytest.warns(bdr.DataWarning, match="2 of the 122"):
        bdr.validate(few, X, y)


def test_survival_has_risk_groups_fixed_in_training(survival, tmp_path):
    model, new = survival
    result, risk = bdr.validate(model, new.X, new.y, times=[0.5, 1]), model.predict(new.X)
    found, (time, event) = result.metrics["estimate"], (new.y["time"], new.y["event"])
    assert found["concordance"] == concordance(time, event, risk)
    expected = result.predictions["expected_events"].sum()
    assert found["observed_over_expected"] == pytest.approx(event.sum() / expected)
    assert found["hazard_ratio"] == result.risk_groups.loc["high", "hazard_ratio"] > 2
    curves = model.predict_survival(new.X, [0.5, 1])["survival"].mean("sample")
    np.testing.assert_allclose(result.by_time.xs("expected_risk", level=1)["estimate"], 1 - curves)
    assert result.kaplan_meier.groupby(level=0)["at_risk"].max().sum() == 150

    worst = risk > np.median(risk)
    groups = bdr.validate(model, new.X[worst], new.y[worst], adapt=False).risk_groups
    assert "low" not in groups.index
    assert groups.loc["high", "samples"] == result.risk_groups.loc["high", "samples"]

    model.save(tmp_path / "model.nc", samples=False)
    light = bdr.validate(bdr.load(tmp_path / "model.nc"), new.X, new.y, times=[0.5, 1])
    pd.testing.assert_frame_equal(light.risk_groups, result.risk_groups)
    page = light.report(tmp_path / "page.html").read_text()
    assert "fixed in training" in page and "At fixed times" in page
    shown = [text.get_text() for text in plots.risk_groups(result).axes[1].texts]
    assert shown[0] == str(result.risk_groups.loc["low", "samples"])


def test_times_in_another_unit_are_questioned(survival):
    model, new = survival
    with pytest.warns(bdr.DataWarning, match="Is the unit the same"):
        assert bdr.validate(model, new.X, new.y.assign(time=new.y["time"] * 12)).cautions


@pytest.mark.filterwarnings("ignore::bayesdr.DataWarning")
@pytest.mark.parametrize("name", ["survival", "no_samples"])
def test_files_of_the_first_format_validate(name):
    folder = Path(__file__).parents[1] / "saving" / "formats" / "1"
    model, X = bdr.load(folder / f"{name}.nc"), pd.read_csv(folder / f"{name}-new.csv", index_col=0)
    y = pd.DataFrame({"time": np.linspace(0.2, 2, len(X)), "event": True}, X.index)
    clinical = [covariate.name for covariate in model.encoding_.covariates] or None
    result = bdr.validate(model, X, y, clinical, adapt=False)
    assert np.isfinite(result.metrics.loc["log_loss"]).all()
    assert ("cuts" in result.options) == (name == "survival")
    assert ("fitted to this cohort itself" in repr(result)) == (name == "no_samples")


@pytest.mark.parametrize("genes_matter", [False, True])
def test_value_beyond_the_covariates(genes_matter, tmp_path):
    rng = np.random.default_rng(1)
    age, extra = rng.normal(size=(2, 200))
    X = rng.normal(size=(200, 30)) + np.repeat(np.column_stack([age, extra]), 15, axis=1)
    y, clinical = 2 * age + genes_matter * extra + rng.normal(size=200), pd.DataFrame({"age": age})
    plain = bdr.BayesDRRegressor(**QUICK).fit(X[:60], y[:60])
    adjusted = bdr.BayesDRRegressor(**QUICK).fit(X[:60], y[:60], clinical[:60])
    adjusted.save(tmp_path / "model.nc", samples=False)
    for model in plain, bdr.load(tmp_path / "model.nc"), adjusted:
        result = bdr.validate(model, X[60:], y[60:], clinical[60:].reset_index(drop=True))
        assert (result.beyond_covariates["pvalue"].item() < 0.01) == genes_matter
        assert result.metrics.loc["r2", "covariates_only"] > 0.6
        assert result.metrics.loc["r2", "base_rate"] < 0.01
    assert (result.added_value.loc["r2", "lower"] > 0) == genes_matter
    assert result.decision_curve is None


def test_ordered_classes_keep_their_order():
    study, names = bdr.datasets.simulate(60, 40, "continuous"), ["none", "mild", "bad"]
    new = study.draw(80, 1)
    y, y_new = (pd.cut(each.y, [-9, -0.5, 0.5, 9], labels=names) for each in (study, new))
    model = bdr.BayesDRClassifier(**QUICK).fit(study.X, y)
    result = bdr.validate(model, new.X, y_new.astype(str))
    assert list(result.confusion.index) == list(result.by_class.index.unique("class")) == names
    assert list(result.predictions["prediction"].cat.categories) == names
    assert list(result.decision_curve.index.unique("event")) == ["mild or higher", "bad or higher"]
    p, codes = model.predict_proba(new.X), y_new.cat.codes.to_numpy()
    found = result.metrics["estimate"]
    assert found["concordance"] == pytest.approx(concordance(-codes, [1] * 80, p @ [0, 1, 2]))
    gaps = p.cumsum(axis=1)[:, :2] - (codes[:, None] <= [0, 1])
    assert found["ranked_probability_score"] == pytest.approx(np.mean(gaps**2))
    legend = [text.get_text().split()[0] for text in plots.roc(result).legends[0].get_texts()]
    assert legend == names and len(decision_curve(result).axes) == 2


def test_the_page_is_whole_and_keeps_names_as_text(binary, tmp_path):
    _, study, new = binary
    names = {0: "<script>", 1: "$a_{$"}
    model = bdr.BayesDRClassifier(**QUICK).fit(study.X, study.y.map(names))
    X = new.X.assign(y=new.y.map(names), **{"<i>": np.arange(120.0)})
    result = bdr.validate(model, X, "y", ["<i>"])
    page = result.report(tmp_path / "page.html", title="<b>").read_text()
    assert [tag for tag in ("<script", "<i>", "<h1><b>", "://") if tag in page] == []
    for words in "Calibration slope", "Sensitivity", "Decision curve", "adjusted odds ratio":
        assert words in page
    assert f"{result.metrics.loc['auc', 'lower']:.3f}" in page


def test_a_cohort_of_one_class_or_a_few_samples_is_scored_as_far_as_it_can_be(binary, tmp_path):
    model, _, new = binary
    cases = bdr.validate(model, new.X[new.y == 1], new.y)
    assert cases.metrics.loc[["auc", "specificity"], "estimate"].isna().all() and not cases.adapted
    assert 0.5 < cases.metrics.loc["sensitivity", "estimate"] < 1
    assert "Not defined" in cases.report(tmp_path / "page.html").read_text()
    assert "too small to adapt to" in repr(bdr.validate(model, new.X[:4], new.y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adapt": "yes"}, "adapt= must be"),
        ({"times": [1]}, "times= does not apply to two classes"),
        ({"threshold": 2}, "threshold must be"),
        ({"prob": 90}, "prob must be"),
        ({"y": [5] * 120}, "not trained on class '5'"),
        ({"model": LogisticRegression()}, "needs a fitted bayesdr"),
    ],
)
def test_refusals(binary, options, message):
    model, _, new = binary
    with pytest.raises(ValueError, match=message):
        bdr.validate(**{"model": model, "X": new.X, "y": new.y} | options)


def test_intervals_cover_and_count_a_patient_once(binary):
    model, study, _ = binary
    everyone, rng, hits = study.draw(4000, 2), np.random.default_rng(0), []
    population = bdr.validate(model, everyone.X, everyone.y, adapt=False)
    truth = population.metrics["estimate"].drop(["elpd", "errors"])
    for _ in range(150):
        drawn = population.predictions.iloc[np.repeat(rng.choice(4000, 100, replace=False), 2)]
        twice = replace(population, predictions=drawn.assign(weight=0.5), base=None)
        found = twice.metrics.loc[truth.index]
        hits.append(truth.between(found["lower"], found["upper"]))
    # 150 cohorts measure one share to ± 0.025.
    shares = pd.DataFrame(hits).mean()
    assert 0.87 < shares.mean() < 0.93 and shares.between(0.82, 0.98).all()
