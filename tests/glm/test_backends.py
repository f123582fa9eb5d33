"""The compiler and PyMC's public interface give the same posterior."""

import arviz as az
import numpy as np
import pymc as pm
import pytest

from bayesdr.glm import _fast, priors, public
from bayesdr.glm.nuts import Settings
from bayesdr.responses import FAMILIES

# Each PyMC model takes some ten seconds to compile, so families and priors are paired up.
PAIRS = {
    "logit": (priors.Horseshoe(), {}),
    "probit": (priors.Distribution("Laplace", mu=0, b=1), {}),
    "softmax": (priors.Stacking(), {}),
    "cumulative": (priors.Normal(), {"sites": 4}),
    "normal": (priors.Stacking(), {"paired": True}),
    "normal_varying": (priors.Normal(), {"C": 0}),
    "student_t": (priors.StudentT(), {}),
    "survival": (priors.Normal(), {"K": 0}),
}
QUICK = Settings(draws=300, chains=1, tune=100, target_accept=0.8, seed=0)


def test_every_family_and_prior_is_paired():
    assert PAIRS.keys() == FAMILIES.keys()
    assert {type(prior) for prior, _ in PAIRS.values()} > {*priors.NAMED.values()}


@pytest.mark.parametrize("family", PAIRS)
def test_both_agree_within_monte_carlo_error(make_glm, monkeypatch, family):
    prior, options = PAIRS[family]
    glm = make_glm(family, prior, **options)
    assert glm.program() is not None
    fast = glm.sample()
    monkeypatch.delattr(_fast, "load")
    slow = glm.sample(backend="pymc", seed=1)
    assert (fast.dims, fast.stats.keys()) == (slow.dims, slow.stats.keys())
    assert fast.log_prior.keys() == slow.log_prior.keys()

    def columns(posterior):
        arrays = [posterior.draws[name] for name in fast.draws]
        arrays += [posterior.log_prior[name] for name in fast.log_prior]
        return np.concatenate([x.reshape(4, 1000, -1) for x in arrays], axis=2).transpose(2, 0, 1)

    for ours, theirs in zip(columns(fast), columns(slow), strict=True):
        for cut in np.quantile([ours, theirs], [0.1, 0.5, 0.9]):
            below = [1.0 * (x < cut) for x in (ours, theirs)]
            error = np.hypot(*map(az.mcse, below))
            assert abs(below[0].mean() - below[1].mean()) < 4.5 * error


def regression(n, seed, slope_scale=5.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    with pm.Model(coords={"obs": range(n)}) as model:
        slope = pm.Normal("slope", 0, slope_scale)
        mean = pm.Deterministic("mean", slope * pm.Data("x", x, dims="obs"), dims="obs")
        pm.Normal("y", mean, 0.1, observed=pm.Data("y_data", seed * x, dims="obs"), dims="obs")
    return model


def test_new_data_need_no_compiling_and_leave_no_trace(monkeypatch):
    first = public.sample(regression(30, 1), QUICK).draws["slope"]
    monkeypatch.delattr(public, "Compiled")
    assert public.sample(regression(45, 3), QUICK).draws["slope"].mean() == pytest.approx(3, 0.01)
    np.testing.assert_array_equal(public.sample(regression(30, 1), QUICK).draws["slope"], first)


def test_another_constant_is_another_structure():
    assert public.Structure(regression(30, 1)).matches(public.Structure(regression(9, 2)))
    assert not public.Structure(regression(30, 1)).matches(public.Structure(regression(30, 1, 4.0)))


def test_models_that_would_crash_nutpie_are_stopped_before_it():
    with regression(30, 1) as model:
        pm.Potential("nowhere", pm.math.log(-abs(model["slope"]) - 1))
    with pytest.raises(ValueError, match="wherever sampling might start"):
        public.sample(model, QUICK)
    model = regression(30, 1)
    model["x"].set_value(np.ones(7))
    with pytest.raises(ValueError, match=r"broadcast|shape"):
        public.sample(model, QUICK)


def test_discrete_variables_are_sampled_too():
    with pm.Model() as model:
        pm.Normal("level", 2.0 * pm.Bernoulli("included", 0.8), 3)
    with public.pytensor.config.change_flags(mode="FAST_COMPILE"):
        chains = public.sample(model, QUICK)
    assert chains.draws["included"].mean() == pytest.approx(0.8, abs=0.12)
    assert chains.stats["diverging"].shape == chains.log_prior["included"].shape == (1, 300)
