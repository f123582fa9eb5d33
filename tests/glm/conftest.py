import numpy as np
import pytest

from bayesdr.glm import GLM
from bayesdr.responses import FAMILIES, as_target


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


@pytest.fixture(scope="session")
def make_glm():
    """A GLM on simulated data with collinear terms."""

    def make(family, prior="stacking", T=40, K=3, C=1, H=3, shared=True, paired=False, seed=0):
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
        elif family == "survival":
            time = (rng.exponential(size=T) * np.exp(-signal)).round(1)  # ties, and zeros
            target = as_target(time, event=rng.random(T) < 0.7, **given)
        elif family.startswith("normal"):
            target = as_target(50 + 8 * signal + 4 * rng.normal(size=T), **given)
        else:
            target = as_target(2 * signal + rng.logistic(size=T) > 0, **given)
        return GLM(FAMILIES[family], prior, standard(terms), target)

    return make
