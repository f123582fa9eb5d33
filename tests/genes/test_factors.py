import numpy as np
import pytest

from bayesdr.genes import factors
from bayesdr.genes.factors import fit_factors, training_genes


def simulated(n, genes, k, seed=0):
    rng = np.random.default_rng(seed)
    loadings, noise = rng.normal(size=(genes, k)), rng.uniform(0.5, 2, genes)
    X = rng.normal(size=(n, k)) @ loadings.T + rng.normal(size=(n, genes)) * np.sqrt(noise)
    return X - X.mean(axis=0), loadings, noise


@pytest.mark.parametrize("k", [0, 1, 4])
@pytest.mark.parametrize(("n", "genes"), [(40, 1000), (700, 150)])
def test_finds_the_number_of_factors(n, genes, k):
    assert len(fit_factors(simulated(n, genes, k)[0], n - 1).strength) == k


def test_recovers_the_covariance():
    X, loadings, noise = simulated(2000, 200, 3)
    model = fit_factors(X, 1999)
    found, truth = model.loadings(X), loadings @ loadings.T
    assert np.linalg.norm(found @ found.T - truth) < 0.1 * np.linalg.norm(truth)
    np.testing.assert_allclose(model.uniqueness(X), noise, rtol=0.2)
    np.testing.assert_allclose((found**2).sum(axis=1) + model.uniqueness(X), X.var(axis=0, ddof=1))


def test_the_randomised_path_agrees_with_the_exact_one(monkeypatch):
    X = simulated(120, 400, 3)[0]
    exact = fit_factors(X, 119)
    monkeypatch.setattr(factors, "LARGEST_EXACT", 10)
    np.testing.assert_allclose(fit_factors(X, 119).specific(X), exact.specific(X), atol=1e-3)


def test_units_and_constant_genes_do_not_matter():
    X = simulated(30, 300, 2)[0]
    changed = np.column_stack([X * np.geomspace(1e-6, 1e6, 300), np.zeros(30)])
    np.testing.assert_allclose(fit_factors(changed, 29).strength, fit_factors(X, 29).strength)


def test_exact_low_rank_leaves_positive_uniqueness():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 200))
    model = fit_factors(X, 20)
    assert len(model.strength) == 2
    assert (model.uniqueness(X) > 0).all()


def test_training_genes_are_bounded():
    np.testing.assert_array_equal(training_genes(50, 70), np.arange(70))
    assert len(np.unique(training_genes(50, 850_000))) == factors.MOST_TRAINING_GENES
    assert 10_000 * len(training_genes(10_000, 50_000)) <= factors.MOST_TRAINING_CELLS
