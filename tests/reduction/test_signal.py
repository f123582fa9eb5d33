import numpy as np
import pandas as pd
import pytest

from bayesdr.reduction.scaled_genes import ScaledGenes
from bayesdr.reduction.signal import signal_test
from bayesdr.responses import as_target


def pvalue(X, target, count=19, **settings):
    return signal_test(X, target, count, seed=0, **settings).pvalue


def null_study(design, rng):
    """Genes that say nothing about y beyond the design."""
    n, X = 24, rng.normal(size=(24, 30))
    y, level = np.arange(n) % 2, np.arange(n) // 6
    leaning = (rng.random(n) < np.array([0.1, 0.3, 0.7, 0.9])[level]).astype(int)
    shifted = X + 2 * rng.normal(size=(4, 30))[level]
    age = rng.normal(size=n)
    if design == "plain":
        return X, as_target(y)
    if design == "replicates":
        twice = np.arange(n) // 2
        return X[twice] + 0.1 * X[::-1], as_target(y[twice], groups=twice)
    if design == "cohorts":
        return shifted, as_target(leaning, cohorts=level)
    if design == "batch":
        return shifted, as_target(leaning, covariates=np.eye(4)[level, 1:])
    X += np.outer(age, rng.normal(size=30))
    if design == "age":
        return X, as_target(2 * age + rng.normal(size=n), covariates=age)
    times = rng.exponential(size=n) * np.exp(age)
    return X, as_target(times, event=rng.random(n) < 0.7, covariates=age)


@pytest.mark.parametrize("design", ["plain", "replicates", "cohorts", "batch", "age", "survival"])
def test_it_holds_its_level(design):
    rng = np.random.default_rng(0)
    null = np.array([pvalue(*null_study(design, rng)) for _ in range(100)])
    assert np.sum(null <= 0.1) <= 18
    assert 0.42 < null.mean() < 0.65


def test_it_finds_signal_despite_a_wild_sample():
    y = np.arange(24) % 2
    X = np.random.default_rng(0).normal(size=(24, 30)) + 2 * y[:, None]
    assert pvalue(X, as_target(y)) == 0.05
    X[1] -= 15
    assert pvalue(X, as_target(y)) == 0.05


@pytest.mark.parametrize(("n_informative", "effect"), [(1, 2.0), (400, 0.25)])
def test_it_finds_sparse_and_dense_signals(n_informative, effect):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2000))
    X[:, :n_informative] += effect * y[:, None]
    assert pvalue(X, as_target(y), 99) == 0.01


def test_five_against_five_has_the_exact_test():
    y = np.arange(10) % 2
    X = np.random.default_rng(0).normal(size=(10, 500))
    X[:, :50] += 3 * y[:, None]
    test = signal_test(X, as_target(y), 199, seed=0)
    assert test.n_permutations == 125
    assert test.pvalue == test.least_pvalue == pytest.approx(2 / 252)


@pytest.mark.parametrize("n_pairs", [4, 7])
@pytest.mark.parametrize("pairing", ["groups", "covariates"])
def test_pairs_have_the_exact_test_and_too_few_say_so(n_pairs, pairing):
    rng, y, pair = np.random.default_rng(0), np.arange(2 * n_pairs) % 2, np.arange(2 * n_pairs) // 2
    X = rng.normal(size=(len(y), 500)) + 3 * rng.normal(size=(n_pairs, 500))[pair]
    X[:, :100] += 3 * y[:, None]
    given = pair if pairing == "groups" else np.eye(n_pairs)[pair, 1:]
    test = signal_test(X, as_target(y, **{pairing: given}), 199, seed=0)
    assert test.pvalue == test.least_pvalue == pytest.approx(2 / 2**n_pairs)


def test_the_square_of_a_component_is_signal_of_degree_two():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(40, 3))
    factors = np.vstack([factors, -factors])
    X = factors @ rng.normal(size=(3, 200)) + rng.normal(size=(80, 200))
    target = as_target(factors[:, 0] ** 2 + rng.normal(0, 0.3, 80))
    assert pvalue(X, target, 99, degree=2) == 0.01
    assert pvalue(X, target, 99) > 0.05


def test_ordered_classes_need_not_follow_their_order():
    y = np.arange(45) % 3
    X = np.random.default_rng(0).normal(size=(45, 100))
    X[:, :10] += 2 * (y == 1)[:, None]
    assert pvalue(X, as_target(pd.Categorical(y, ordered=True))) == 0.05


@pytest.mark.filterwarnings("error")
def test_constant_genes_have_no_signal():
    assert pvalue(np.ones((12, 5)), as_target(np.arange(12) % 2)) == 1


@pytest.mark.parametrize("n_genes", [8, 50])
def test_whitening_matches_the_explicit_inverse(n_genes):
    rng = np.random.default_rng(0)
    genes = ScaledGenes(rng.normal(5, 2, (20, n_genes)), rng.normal(size=(20, 1)))
    Z, y = genes.columns(slice(None)), rng.normal(size=(20, 3))
    R = np.linalg.inv(Z @ Z.T / (0.1 * np.square(Z).sum() / 20) + np.eye(20))
    np.testing.assert_allclose(genes.unexplained(y), R @ y, atol=1e-10)
    np.testing.assert_allclose(genes.whitened_sd**2, np.diag(Z.T @ R @ Z) / 20)


def test_a_response_that_the_covariates_explain_has_no_signal():
    rng = np.random.default_rng(0)
    age = rng.normal(size=20)
    assert pvalue(rng.normal(size=(20, 30)), as_target(3 * age + 1, covariates=age)) == 1
