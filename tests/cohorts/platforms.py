"""Simulated studies, and other platforms that measure the same samples."""

from functools import cache

import numpy as np
import pandas as pd

import bayesdr as bdr

QUICK = {"draws": 300, "chains": 2, "n_resamples": 20}
KINDS = ["binary", "multiclass", "ordinal", "continuous", "several", "survival"]


def elsewhere(X, seed=0, shift=1.0):
    """Each gene with its own offset and gain, on a wider scale."""
    rng = np.random.default_rng(seed)
    gain = np.exp(rng.normal(0, 0.15, X.shape[1]))
    return 2 * (X * gain + rng.normal(0, shift, X.shape[1])) + 5


def as_counts(X, seed=0):
    """Reads whose log2 means follow X, in libraries of unequal depth."""
    rng = np.random.default_rng(seed)
    level = rng.normal(8, 1.5, X.shape[1])
    depth = rng.uniform(0.5, 2, (len(X), 1))
    return pd.DataFrame(rng.poisson(depth * 2 ** (level + X / 2)), X.index, X.columns)


def response_of(kind, simulation):
    if kind == "ordinal":
        return pd.cut(simulation.y, [-9, -0.5, 0.5, 9], labels=["low", "middle", "high"])
    if kind == "several":
        return pd.DataFrame({"a": simulation.y, "b": 50 - 10 * simulation.y})
    return simulation.y


def estimator(kind, **settings):
    classes = {"continuous": bdr.BayesDRRegressor, "several": bdr.BayesDRRegressor}
    classes["survival"] = bdr.BayesDRSurvival
    return classes.get(kind, bdr.BayesDRClassifier)(**QUICK | settings)


@cache
def trained(kind):
    """A fitted model, its training simulation, and new samples with their response."""
    response = "continuous" if kind in ("ordinal", "several") else kind
    size = {"binary": 1.1, "multiclass": 1.8}.get(kind, 0.6)
    train = bdr.datasets.simulate(80, 200, response, effect_size=size)
    new = train.draw(120, 1)
    model = estimator(kind).fit(train.X, response_of(kind, train))
    return model, train, new.X, response_of(kind, new)


def predictions(model, X, **options):
    return getattr(model, "predict_proba", model.predict)(X, **options)


def loss(model, X, y, **options):
    """Log loss, squared error over the variance, or one less the concordance."""
    if hasattr(model, "predict_proba"):
        codes = pd.Index(model.classes_).get_indexer(np.asarray(y))
        return -np.log(model.predict_proba(X, **options)[np.arange(len(y)), codes]).mean()
    return 1 - model.score(X, y, **options)
