"""A user's component, prior and family, through everything that a fitted model gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesdr as bdr
from bayesdr.glm import GLM, Inputs, coefficients, priors, public
from bayesdr.glm.components import CovariateSlopes, Intercept
from bayesdr.responses.continuous import ContinuousFamily, Normal


class Curve(bdr.Component):
    def learn(self, inputs):
        self.middle = inputs["age"].mean()

    def data(self, inputs):
        age = (inputs["age"].to_numpy() - self.middle) / 10
        return {"powers": (("obs", "power"), np.column_stack([age**2, age**3]))}

    def build(self, data):
        return data["powers"] @ coefficients("bend", ("power",), data)


@dataclass(frozen=True)
class Positive(priors.Normal):
    def build(self, dims, unit, scale):
        return unit * pm.HalfNormal("gamma_raw", scale, dims=dims)


class Logistic(ContinuousFamily):
    def observe(self, eta, data):
        width = pm.Deterministic("width", data["unit"] * pm.HalfNormal("width_raw"))
        pm.Logistic("y", eta, width, observed=data["y"], dims="obs")

    def log_density(self, eta, target, values):
        return stats.logistic.logpdf(target.y, eta, values["width"][:, None])

    def cdf(self, y, eta, values):
        return stats.logistic.cdf(y, eta, values["width"][:, None])

    def quantile(self, level, eta, values):
        return stats.logistic.ppf(level, eta, values["width"][:, None])


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    signal, age = rng.normal(size=160), rng.uniform(40, 80, 160)
    X = pd.DataFrame(rng.normal(size=(160, 40))).add_prefix("g")
    X.iloc[:, :5] += 2 * signal[:, None]
    y = pd.Series(signal + ((age - 60) / 10) ** 2 + 0.2 * rng.logistic(size=160), name="y")
    return X, y, pd.DataFrame({"age": age})


@pytest.fixture(scope="module")
def own(study):
    model = bdr.BayesDRRegressor(
        components=[Curve()], prior=Positive(), family=Logistic(), draws=300, n_resamples=10
    )
    return model.fit(*(part[:100] for part in study))


def test_predictions_and_gene_scores_follow(own, study):
    X, y, clinical = (part[100:] for part in study)
    table = own.predict_summary(X, covariates=clinical)
    assert np.sqrt(np.mean((table["prediction"] - y) ** 2)) < 0.6  # the curve's deviation is 1.2
    assert 0.75 < y.between(table["lower"], table["upper"]).mean() < 1
    assert set(own.gene_scores().index[:5]) == set(X.columns[:5])
    assert own.idata_["posterior"]["gamma"].min() > 0 < own.idata_["prior"]["gamma"].min()
    assert {"bend", "width"} < set(own.idata_["posterior"])


def test_folds_share_one_compiled_model_and_the_report_names_the_parts(
    own, study, monkeypatch, tmp_path
):
    compiled, compile = [], public.Compiled

    def recording(model, structure):
        compiled.append(model)
        return compile(model, structure)

    monkeypatch.setattr(public, "Compiled", recording)
    X, y, clinical = (part[:100] for part in study)
    result = bdr.cross_validate(own, X, y, covariates=clinical, cv=3)
    assert result.metrics.loc["r2", "estimate"] > 0.8
    # Only the baseline without genes is new, and it too is compiled once for all folds.
    assert ["gamma" in model for model in compiled] in ([], [False])
    own.report(tmp_path / "report.html", validation=result)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [name for name in ("Curve", "Positive", "Logistic") if name not in page] == []


def test_only_exactly_the_built_in_models_are_compiled(make_glm):
    class Same(Normal):
        pass

    class Sites(bdr.RandomIntercept):
        pass

    usual = make_glm("normal")
    assert usual.program() is not None
    assert usual.program("pymc") is None
    assert GLM(Same(), "stacking", usual.terms, usual.target).program() is None
    assert make_glm("normal", Positive()).program() is None
    assert make_glm("normal", components=[Intercept(Positive())]).program() is None
    assert make_glm("normal", components=[Sites()]).program() is None


def test_a_component_serves_many_classes_and_its_mistakes_are_named(make_glm):
    class OneColumn(Curve):
        def build(self, data):
            return pm.Normal("bend") * data["powers"][:, 0]

    usual, table = make_glm("softmax"), pd.DataFrame({"age": np.linspace(40, 80, 40)})

    def with_component(component, table=table):
        inputs = Inputs(usual.terms, usual.inputs.covariates, table)
        return GLM(usual.family, "normal", inputs, usual.target, [component])

    glm = with_component(Curve())
    prior = glm.sample_prior(5)
    powers = glm.data["powers"][1]
    without = prior.eta(Inputs(usual.terms, usual.inputs.covariates, 0 * table + 60))
    np.testing.assert_allclose(
        prior.eta(glm.inputs) - without, powers @ prior.flat("bend"), atol=1e-9
    )
    with pytest.raises(ValueError, match="tensor of samples × classes"):
        with_component(OneColumn()).pymc_model()
    with pytest.raises(ValueError, match="missing or infinite values in powers"):
        with_component(Curve(), table.mask(table > 70))


def test_numpy_code_that_is_not_the_pymc_model_is_reported(make_glm, monkeypatch):
    class Wider(Normal):
        def build_sigma(self, eta, data):
            return 2 * super().build_sigma(eta, data)

    usual = make_glm("normal")
    glm = GLM(Wider(), "stacking", usual.terms, usual.target)
    monkeypatch.setattr(glm, "program", usual.program)  # any draws will do
    with pytest.warns(UserWarning, match="will not follow the PyMC model"):
        glm.sample(draws=100)


@pytest.mark.parametrize("family", ["logit", "normal"])
def test_priors_on_the_intercept_and_covariates(make_glm, family):
    parts = [
        Intercept(priors.Distribution("Normal", mu=1, sigma=0.001)),
        CovariateSlopes(priors.Distribution("Normal", mu=[0.5, -2], sigma=0.001)),
    ]
    posterior = make_glm(family, C=2, components=parts).sample(draws=100)
    centre, unit = posterior.constants.get("centre", 0), posterior.constants.get("unit", 1)
    assert posterior.flat("intercept").mean() == pytest.approx(centre + unit, rel=0.01)
    np.testing.assert_allclose(posterior.flat("beta").mean(axis=0) / unit, [0.5, -2], rtol=0.01)
    with pytest.raises(ValueError, match="is for the genes' terms"):
        make_glm(family, components=[Intercept(priors.Horseshoe())]).sample()


@pytest.mark.filterwarnings("ignore::bayesdr.DataWarning")
@pytest.mark.parametrize("column", ["group", "class", "site/ward"])
def test_a_random_intercept_takes_any_column_and_is_less_sure_of_a_new_level(study, column):
    X, y, _ = study
    sites = pd.DataFrame({column: np.tile(list("abcd"), 40)})
    shifted = y + 4 * np.tile([-1.5, -0.5, 0.5, 1.5], 40)
    model = bdr.BayesDRRegressor(components=[bdr.RandomIntercept(column)]).fit(X, shifted, sites)
    effect = model.idata_["posterior"][column.replace("/", "_") + "_effect"]
    np.testing.assert_allclose(np.diff(effect.mean(["chain", "draw"])), 4, atol=0.8)
    assert "beta" not in model.pymc_model()
    table = model.predict_summary(X[:2], covariates=pd.DataFrame({column: ["a", "new"]}))
    known, new = table["upper"] - table["lower"]
    assert new > 2 * known


def test_the_prior_can_be_drawn_before_any_fit(study):
    X, y, clinical = study
    model = bdr.BayesDRClassifier(components=[Curve()], intercept_prior=pm.Normal.dist(-3, 0.1))
    with model.build(X, y > 1, clinical):
        tree = pm.sample_prior_predictive(50, compile_kwargs={"mode": public.INTERPRETED})
    assert float(tree["prior"]["intercept"].mean()) == pytest.approx(-3, abs=0.1)
    assert tree["prior_predictive"]["y"].shape == (1, 50, 160)
    assert not hasattr(model, "fits_")
