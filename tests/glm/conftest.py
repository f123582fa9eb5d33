import numpy as np
import pandas as pd
import pytest

from bayesdr.glm import GLM, Inputs, RandomIntercept
from bayesdr.responses import FAMILIES, as_target


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


@pytest.fixture(scope="session")
def make_glm():
    """A GLM on simulated data with collinear terms."""

    def make(
        family,
        prior="stacking",
        T=40,
        K=3,
        C=1,
        H=3,
        shared=True,
        paired=False,
        sites=0,
        components=(),
        seed=0,
    ):
        rng = np.random.default_rng(seed)
        given = {
            "covariates": rng.normal(size=(T, C)),
            "groups": rng.permutation(T) // 2 * 7 if paired else None,
        }
        signal = rng.normal(size=T)
        terms = signal[:, None] + 0.5 * rng.normal(size=(T, K))
        if family == "softmax":
            target = as_target(np.arange(T) % H, "classes", **given)
            terms = np.eye(H)[target.y][:, None] + 0.7 * rng.normal(size=(T, K, H))
            terms = terms if shared else terms[..., 0]
        elif family == "cumulative":
            grade = pd.qcut(2 * signal + rng.logistic(size=T), H + 1, labels=range(H + 1))
            target = as_target(grade, "classes", **given)
        elif family == "survival":
            time = (rng.exponential(size=T) * np.exp(-signal)).round(1)  # ties, and zeros
            target = as_target(time, event=rng.random(T) < 0.7, **given)
        elif family in ("logit", "probit"):
            target = as_target(2 * signal + rng.logistic(size=T) > 0, **given)
        else:
            target = as_target(50 + 8 * signal + 4 * rng.normal(size=T), **given)
        cohorts = rng.integers(sites, size=T) if sites else None
        inputs = Inputs(standard(terms), target.covariates, cohorts=cohorts)
        components = [*components, RandomIntercept()] if sites else components
        return GLM(FAMILIES[family], prior, inputs, target, components)

    return make
