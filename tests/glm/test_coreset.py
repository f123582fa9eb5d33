import numpy as np
import pytest

from bayesdr.glm import GLM, coreset, model
from bayesdr.responses import FAMILIES, as_target


@pytest.fixture(scope="module")
def tall():
    """Few events, and a covariate that only five samples have."""
    rng = np.random.default_rng(0)
    terms, rare = rng.normal(size=(2600, 2)), 1.0 * (np.arange(2600) < 5)
    y = terms[:, 0] + 3 * rare - 3 + rng.logistic(size=2600) > 0
    target = as_target(y, covariates=rare[:, None], groups=np.minimum(np.arange(2600), 2590))
    return GLM(FAMILIES["logit"], "normal", terms, target)


def test_the_posterior_is_that_of_all_samples(tall, monkeypatch):
    used, run = [], tall.run
    monkeypatch.setattr(tall, "run", lambda *a, **k: used.append(k.get("coreset")) or run(*a, **k))
    quick = tall.sample()
    assert len(used[-1].rows) <= coreset.N_DRAWS
    monkeypatch.setattr(model, "FEWEST_SAMPLES", np.inf)
    whole = tall.sample()
    assert used[-1] is None
    for name in "intercept", "gamma", "beta":
        found, expected = (
            np.quantile(p.flat(name), [0.1, 0.5, 0.9], axis=0) for p in (quick, whole)
        )
        assert (np.abs(found - expected) < 0.15 * whole.flat(name).std(axis=0)).all()


def test_a_coreset_that_misses_the_tolerance_is_not_used(tall, monkeypatch):
    monkeypatch.setattr(coreset, "N_CANDIDATES", 5)
    posterior = tall.sample(rough=True)
    assert coreset.find_coreset(lambda _: posterior, tall.inputs, tall.target, 0) is None
