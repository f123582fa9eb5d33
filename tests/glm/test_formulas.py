"""The compiled code and the NumPy formulas against PyMC's own evaluation, and against SciPy."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytest
from pytensor.compile import Mode
from scipy import stats

from bayesdr.glm import GLM, priors
from bayesdr.glm.components import CovariateSlopes, Intercept
from bayesdr.glm.family import name_in_pymc
from bayesdr.responses import FAMILIES, as_target

PYTHON = Mode("py", None)
CASES = [(family, "stacking", {}) for family in FAMILIES] + [
    ("logit", "horseshoe", {}),
    ("normal", "student_t", {}),
    ("softmax", "normal", {"shared": False}),
    ("softmax", "stacking", {"sites": 3, "components": [Intercept(priors.StudentT())]}),
    ("normal", "normal", {"sites": 3, "components": [CovariateSlopes(priors.StudentT())]}),
    ("logit", priors.Distribution("Laplace", mu=[0, 1, 2], b=2), {}),
    ("logit", priors.Distribution("TruncatedNormal", mu=1, sigma=2, lower=-1, upper=3), {}),
]


def compiled_density(glm, point):
    data = {name_in_pymc(name): values for name, (_, values) in glm.data.items()}
    return glm.program().evaluate(data, point)[:2]


@pytest.mark.parametrize(("family", "prior", "options"), CASES)
def test_compiled_density_and_gradient_are_pymcs(make_glm, family, prior, options):
    make_glm(family, prior, T=9, C=2, H=4, **options).program()  # compiled for other sizes
    glm = make_glm(family, prior, T=37, paired=True, **options)
    model = glm.pymc_model()
    logp = pytensor.function(model.value_vars, model.logp(), mode=PYTHON)
    shapes = [[glm.sizes[dim] for dim in dims] for dims in glm.program().layout.free.values()]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])

    def reference(point):
        return logp(*map(np.reshape, np.split(point, ends[:-1]), shapes))

    point = np.random.default_rng(1).normal(size=ends[-1])
    value, gradient = compiled_density(glm, point)
    slopes = [(reference(point + h) - reference(point - h)) / 2e-6 for h in 1e-6 * np.eye(ends[-1])]
    assert value == pytest.approx(reference(point), rel=1e-10)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("family", "prior", "options"), CASES[:-2])
def test_numpy_density_and_draws_are_pymcs(make_glm, family, prior, options):
    glm = make_glm(family, prior, **options)
    posterior = glm.sample(draws=100, chains=1).thin(1)
    model = glm.pymc_model()
    names = [variable.name for variable in model.free_RVs]
    fixed = pm.do(model, {name: posterior.flat(name)[0] for name in names})
    eta = posterior.eta(glm.inputs)
    expected = pm.logp(fixed["y"], glm.target.y).eval(mode=PYTHON)
    np.testing.assert_allclose(posterior.log_density(eta, glm.target)[0], expected, atol=1e-10)

    # Each sample's draws, placed in the other source's distribution, are pooled.
    ours = posterior.simulate(np.repeat(eta, 2000, axis=0), np.random.default_rng(0))
    theirs = pm.draw(fixed["y"], 40, random_seed=1, mode=PYTHON)[:, None]
    below, tied = (ours < theirs).mean(axis=1), (ours == theirs).mean(axis=1)
    position = below + tied * np.random.default_rng(2).random(tied.shape)
    assert stats.kstest(position.ravel(), "uniform").pvalue > 1e-3


def test_log_prior_is_the_priors_density(make_glm):
    glm = make_glm("logit", priors.Stacking(scale=1.5, nu=5, spike=0.5))
    posterior = glm.sample(draws=100)
    draws, log_prior = posterior.draws, posterior.log_prior
    np.testing.assert_allclose(
        log_prior["intercept"], stats.norm(0, 2.5).logpdf(draws["intercept"])
    )
    density = stats.t(5, 0, 1.5).pdf(draws["tau"]) + stats.t(5, 0, 0.06).pdf(draws["tau"])
    np.testing.assert_allclose(log_prior["tau"], np.log(density))
    np.testing.assert_allclose(draws["gamma"], draws["tau"][..., None] * draws["weight"])
    np.testing.assert_allclose(draws["weight"].sum(axis=-1), 1)


@pytest.mark.parametrize(("family", "link"), [("logit", stats.logistic), ("probit", stats.norm)])
@pytest.mark.parametrize("eta", [-800.0, -40.0, -3.0, 0.0, 12.0, 800.0])
def test_links_are_stable_in_the_tails(family, link, eta):
    target = as_target([0, 1]).take(np.array([1]))
    glm = GLM(FAMILIES[family], "stacking", np.zeros((1, 1)), target)
    value, gradient = compiled_density(glm, [eta, 0, 0])
    base, _ = compiled_density(glm, [0, 0, 0])
    expected = link.logcdf(eta) - np.log(0.5) - (eta / 2.5) ** 2 / 2
    slope = np.exp(link.logpdf(eta) - link.logcdf(eta)) - eta / 2.5**2
    assert value - base == pytest.approx(expected, rel=1e-4)
    assert gradient[0] == pytest.approx(slope, rel=1e-3)


def test_survival_curve_median_and_density_agree(make_glm):
    glm = make_glm("survival")
    posterior = glm.sample(draws=100).thin(4)
    eta = posterior.eta(glm.inputs)[:, :1]
    survival = partial(posterior.family.survival, values=posterior.values)
    median = posterior.family.median_time(eta, posterior.values)[:, 0]
    np.testing.assert_allclose(np.diag(survival(eta, median)[:, 0]), 0.5)
    np.testing.assert_array_equal(survival(eta, [0]), 1)
    for time in 0.01, 0.333, 50.01:
        now, soon = survival(eta, [time, time + 1e-7])[:, 0].T
        for event, expected in (False, now), (True, (now - soon) / 1e-7):
            density = np.exp(posterior.log_density(eta, as_target([time], event=[event])))
            np.testing.assert_allclose(density[:, 0], expected, rtol=1e-4)
