"""What every classical reduction promises, whatever the response."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdr.reduction import (
    LDA,
    OLS,
    PLS,
    REDUCTIONS,
    SIR,
    SVD,
    Adaptive,
    LinearScore,
    Naive,
    Ridge,
    Scout,
    Screened,
    Stack,
    as_reduction,
)
from bayesdr.responses import as_target
from bayesdr.samples.splits import halves

pytestmark = pytest.mark.filterwarnings("error")

ALL = [
    SVD(),
    LDA(),
    SIR(n_directions="auto"),
    OLS(),
    PLS(),
    Naive(),
    Ridge(),
    Adaptive(),
    Scout(),
    LinearScore([1.0] * 60),
    Screened(Ridge(), keep=15),
    Screened("lda", keep="hc"),
]
KINDS = ["binary", "classes", "continuous", "survival"]
each = pytest.mark.parametrize("reduction", ALL, ids=repr)


def simulate(kind, n=40, seed=0, **known):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    X = rng.normal(size=(n, 60)) + 5
    X[:, :12] += 1.5 * z[:, None]
    if kind == "survival":
        return X, as_target(np.exp(-z), event=rng.random(n) < 0.8, **known), z
    y = {"binary": z > 0, "classes": np.digitize(z, [-0.5, 0.5]), "continuous": z}[kind]
    return X, as_target(y, **known), z


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([*ALL, SIR(), Screened(Stack())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each
@pytest.mark.parametrize("kind", KINDS)
def test_finds_the_signal_and_ignores_constant_genes(reduction, kind):
    X, target, _ = simulate(kind)
    X[:, 3] = 0.1
    fitted = clone(reduction).fit(X, target)
    assert not fitted.directions_[3].any()
    assert np.array_equal(fitted.directions_, clone(reduction).fit(X, target).directions_)
    new, _, z = simulate(kind, n=200, seed=1)
    correlation = np.corrcoef(fitted.transform(new)[:, 0], z)[0, 1]
    assert (abs(correlation) if kind == "classes" or not fitted.supervised else correlation) > 0.55


@each
@pytest.mark.parametrize("kind", ["classes", "continuous"])
def test_order_and_units_of_genes_are_irrelevant(reduction, kind):
    X, target, _ = simulate(kind)
    other = (X * np.logspace(-3, 3, 60))[:, ::-1]
    terms, again = (clone(reduction).fit_transform(genes, target) for genes in (X, other))
    np.testing.assert_allclose(again, terms, atol=1e-2 if isinstance(reduction, Scout) else 1e-6)


@each
def test_a_covariate_s_effect_on_the_genes_changes_nothing(reduction):
    batch = np.arange(40) % 2
    X, target, _ = simulate("binary", covariates=batch)
    shifted = X + np.outer(batch, np.linspace(-9, 9, 60))
    terms, again = (clone(reduction).fit(G, target).transform(G, batch) for G in (X, shifted))
    np.testing.assert_allclose(again, terms, atol=1e-6)


@each
@pytest.mark.parametrize("kind", KINDS)
def test_refits_survive_hopeless_subsets(reduction, kind):
    X, target, _ = simulate(kind, groups=np.arange(40) // 2)
    X = np.vstack([X[:-2], X[0], X[0]])
    learner = clone(reduction).learner(X, target.covariates)
    whole = learner.fit(target)
    lowest = np.argsort(target.y)
    subsets = [lowest[:4], lowest[[0, -1]], np.array([0, 1]), np.array([0, 38, 39]), lowest[:1]]
    for projection in learner.refit(target, subsets):
        assert projection.directions.shape == whole.directions.shape
        assert np.isfinite(projection(X)).all()


@pytest.mark.parametrize(
    "reduction", [SVD(39), LDA(37, 2), SIR(37), OLS(37), PLS(39, 30), Adaptive(37)], ids=repr
)
def test_a_count_that_fits_the_whole_fits_every_part(reduction):
    X, target, _ = simulate("classes")
    rng = np.random.default_rng(0)
    learner = clone(reduction).learner(X, target.covariates)
    shape = learner.fit(target)(X).shape
    for projection in learner.refit(target, halves(target, 2, rng)):
        assert projection(X).shape == shape
        assert 0 < np.abs(projection(X)).max() < 1e3


@pytest.mark.parametrize("reduction", [Naive(), Ridge(), Screened(LDA(), 5), LDA()], ids=repr)
def test_a_perfect_separator_is_used(reduction):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 10 if isinstance(reduction, LDA) else 200)), np.arange(60) % 2
    X[:, 7] = 0.01 * y
    terms = clone(reduction).fit(X[:40], y[:40]).transform(X[40:])[:, 0]
    assert np.corrcoef(terms, y[40:])[0, 1] > 0.999


@pytest.mark.parametrize(
    ("reduction", "message"),
    [
        (SVD(40), "at most 39"),
        (SVD(0.5), "whole number"),
        (SIR("most"), "'significant'"),
        (LDA(n_directions=2), "at most 1"),
        (PLS(5, 6), "at most 5"),
        (Ridge(-1), "kappa"),
        (Adaptive(39), "at most 38"),
        (Naive(scale="sd"), "scale"),
        (LinearScore([0, 0]), "not all zero"),
        (Scout(slope_penalty=1), "slope_penalty"),
        (Scout(0), "precision_penalty"),
        (Screened(keep=0), "keep"),
    ],
    ids=repr,
)
def test_bad_arguments_are_named(reduction, message):
    X, target, _ = simulate("binary")
    with pytest.raises(ValueError, match=message):
        reduction.fit(X, target)


def test_names():
    assert isinstance(as_reduction("DLDA"), Naive)
    assert isinstance(as_reduction("auto"), Stack)
    assert as_reduction("Pcr", n_components=3).get_params() == SVD(3).get_params()
    given = SIR(4)
    assert as_reduction(given, n_slices=3).get_params() == SIR(4, n_slices=3).get_params()
    assert given.n_slices is None
    assert all(REDUCTIONS[type(reduction).__name__] is type(reduction) for reduction in ALL)
    with pytest.raises(ValueError, match="Did you mean 'ridge'"):
        as_reduction("rigde")
    with pytest.raises(ValueError, match="Did you mean 'n_components'"):
        as_reduction("sir", ncomponents=3)
    with pytest.raises(ValueError, match="instance"):
        as_reduction(SIR)
