import json
import pickle
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytest

from bayesdr.glm import as_prior, distributions, priors
from bayesdr.glm.public import INTERPRETED


@pytest.mark.parametrize(
    "prior",
    [
        priors.Stacking(spread=1),
        priors.Normal(np.float32(2)),
        priors.StudentT(nu=7),
        priors.Horseshoe(),
        priors.Distribution(pm.Laplace, mu=np.arange(2), b=1),
    ],
)
def test_round_trips(prior):
    assert as_prior(json.loads(json.dumps(prior.to_dict()))) == prior
    assert {pickle.loads(pickle.dumps(prior))} == {prior}
    assert as_prior(prior) is prior


def test_names_and_pymc_distributions():
    assert as_prior("student_t") == priors.StudentT()
    assert as_prior(pm.Laplace.dist(0, 2)).to_dict() == {"name": "Laplace", "mu": 0, "b": 2}
    assert as_prior(pm.HalfNormal.dist(3)).to_dict() == {"name": "HalfNormal", "sigma": 3}
    assert as_prior(pm.Normal.dist(1, tau=4)).to_dict() == {"name": "Normal", "mu": 1, "sigma": 0.5}


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("horsehoe", "Did you mean 'horseshoe'"),
        ({"name": "normal", "scael": 1}, "Did you mean 'scale'"),
        ({"name": "Laplce"}, "Did you mean 'Laplace'"),
        ({"name": "Normal", "sigm": 1}, "Did you mean 'sigma'"),
        ({"name": "Laplace", "mu": 0}, "missing"),
        ({"name": "Laplace", "mu": 0, "b": -1}, "b > 0"),
        ({"name": "Laplace", "mu": "0", "b": 1}, "must be a number"),
        ({"name": "Poisson", "mu": 1}, "not a prior"),
        ({"name": "normal", "scale": 0}, "positive number"),
        ({"scale": 1}, "with a 'name'"),
        (pm.Normal.dist(pm.Normal.dist()), "not random variables"),
        (pm.Poisson.dist(1), "by name"),
    ],
)
def test_mistakes_are_named(prior, message):
    with pytest.raises(ValueError, match=message):
        as_prior(prior)


@pytest.mark.parametrize("name", sorted(set(distributions.NAMES) - {"LogitNormal"}))
def test_every_pymc_distribution_is_read_back(name):
    numbers = {
        "lower": 0.2,
        "upper": 3.0,
        "c": 1.1,
        "mu": 0.3,
        "sigma": 0.7,
        "alpha": 0.4,
        "m": 0.1,
    }
    keys = {
        "Beta": ["mu", "nu"],
        "Exponential": ["lam"],
        "Gamma": ["mu", "sigma"],
        "InverseGamma": ["alpha", "beta"],
        "Rice": ["nu", "sigma"],
        "AsymmetricLaplace": ["kappa", "mu", "b"],
        "Wald": ["mu", "lam", "alpha"],
        "SkewStudentT": ["a", "b", "mu", "sigma"],
    }.get(name) or [key for key in distributions.parameter_names(name) if key not in ("tau", "lam")]
    dist = getattr(pm, name).dist(**{key: numbers.get(key, 1.5 + i) for i, key in enumerate(keys)})
    prior = as_prior(dist)
    rebuilt = getattr(pm, prior.name).dist(**prior.parameters())
    expected, found = (pm.logp(d, [0.5, 0.9]).eval(mode=INTERPRETED) for d in (dist, rebuilt))
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_subclass_is_not_mistaken_for_its_parent():
    @dataclass(frozen=True)
    class Shifted(priors.Normal):
        mean: float = -1.0

    loaded = as_prior(json.loads(json.dumps(Shifted().to_dict())))
    assert (loaded.name, loaded.parameters()) == ("Shifted", {"scale": 2.5, "mean": -1})
    assert loaded.to_dict() == Shifted().to_dict()
    with pytest.raises(ValueError, match="does not hold the code of the Shifted prior"):
        loaded.build(("term",), 1)
