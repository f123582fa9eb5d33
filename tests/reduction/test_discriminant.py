"""Stage 1, LDA, SIR, OLS, slicing and the rank tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh, hadamard, subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from bayesdr._util.linalg import unit_length
from bayesdr.reduction import LDA, OLS, SIR, SVD, CrossFit
from bayesdr.reduction.classical.ranktests import permutation_pvalue
from bayesdr.reduction.classical.slicing import slices
from bayesdr.reduction.classical.spectral import independent_residuals


def classes(n_classes, n=90, n_genes=6, seed=0):
    rng = np.random.default_rng(seed)
    y = np.minimum(np.arange(n) % (n_classes + 1), n_classes - 1)
    X = rng.normal(size=(n, n_genes)) + rng.normal(size=(n_classes, n_genes))[y]
    return X @ rng.normal(size=(n_genes, n_genes)), y


def scatter(W, y):
    means = np.array([W[y == h].mean(axis=0) for h in range(y.max() + 1)])[y]
    return [np.cov(part.T, bias=True) for part in (means, W - means, W)]


@pytest.mark.parametrize("response", ["slice", "LBM"])
def test_sir_matches_dr(response):
    ais = pd.read_csv(Path(__file__).parent / "reference/ais.csv")
    X = np.log(ais[["SSF", "Wt", "Hg", "Ht", "WCC", "RCC", "Hc", "Ferr"]])
    sir = SIR(n_slices=8, n_directions="auto").fit(X, ais[response])
    values = [0.9380295177, 0.2045863037, 0.0928962256, 0.0666484179, 0.0224647795, 0.0083760664]
    np.testing.assert_allclose(sir.eigenvalues_, [*values, 0.0011612691, 0], atol=1e-9)
    first = [0.1580156, -0.9707006, -0.139764, -0.087587, 0.0066818, -0.0108919, 0.073437]
    np.testing.assert_allclose(-unit_length(sir.directions_)[:, 0], [*first, -0.0031172], atol=1e-6)
    tests = sir.rank_test(X, ais[response]).loc[:3]
    statistics = [269.500841, 80.018879, 38.692445, 19.927408]
    np.testing.assert_allclose(tests.statistic, statistics, atol=1e-6)
    assert tests.dof.tolist() == [56, 42, 30, 20]
    np.testing.assert_allclose(tests.p_chi2, [0, 0.000366, 0.132769, 0.462479], atol=1e-6)
    np.testing.assert_allclose(tests.p_permutation, tests.p_chi2, atol=0.07)
    assert sir.n_directions_ == 2


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_svd_matches_pca(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 3, shape[1])
    ours, theirs = SVD(5, scale=False).fit(X), PCA(5, svd_solver="full").fit(X)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.explained_variance_)
    np.testing.assert_allclose(ours.shares_, theirs.explained_variance_ratio_)


def test_exact_and_significant_rank():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 500))
    assert SVD("exact").fit(X).n_components_ == 4
    X += 2 * rng.normal(size=X.shape)
    assert SVD("exact").fit(X).n_components_ == 49
    assert SVD("significant").fit(X).n_components_ == 4


def test_lda_matches_scikit_learn():
    X, y = classes(4)
    ours, theirs = LDA().fit(X, y), LinearDiscriminantAnalysis(solver="eigen").fit(X, y)
    np.testing.assert_allclose(np.abs(ours.directions_), np.abs(theirs.scalings_[:, :3]))
    np.testing.assert_allclose(ours.shares_[:3], theirs.explained_variance_ratio_)


def test_matrices_and_eigenvalues_follow_their_definitions():
    X, y = classes(3, n=40, n_genes=100)
    lda, sir = LDA(8).fit(X, y), SIR(8).fit(X, y)
    M, E, S = scatter(SVD(8).fit_transform(X), y)
    for ours, expected in zip([lda.between_, lda.within_, lda.total_], [M, E, S], strict=True):
        np.testing.assert_allclose(np.abs(ours), np.abs(expected), atol=1e-9)
    np.testing.assert_allclose(lda.total_, lda.between_ + lda.within_, atol=1e-12)
    np.testing.assert_allclose(lda.eigenvalues_, eigh(M, E)[0][::-1], atol=1e-9)
    np.testing.assert_allclose(sir.eigenvalues_, eigh(M, S)[0][::-1], atol=1e-9)
    np.testing.assert_allclose(scatter(lda.transform(X), y)[1], np.eye(2), atol=1e-9)
    np.testing.assert_allclose(scatter(sir.transform(X), y)[2], np.eye(2), atol=1e-9)


def test_two_classes_have_one_direction():
    X, y = classes(2)
    _, E, S = scatter(X, y)
    difference = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    for reduction, matrix in [(LDA(), E), (SIR(), S), (OLS(), S)]:
        direction = np.linalg.solve(matrix, difference)
        np.testing.assert_allclose(
            unit_length(reduction.fit(X, y).directions_[:, 0]), unit_length(direction)
        )
        expected = [y.var() * difference @ direction, 0, 0, 0, 0, 0]
        np.testing.assert_allclose(reduction.eigenvalues_, expected)


def test_aligned_between_and_within_share_their_directions():
    m, e, signs = np.array([4.0, 9, 0]), np.array([1.0, 6, 2]), hadamard(4)[:, 1:]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    y = np.repeat(np.arange(4), 4)
    X = (signs[y] * np.sqrt(m) + np.tile(signs, (4, 1)) * np.sqrt(e)) @ axes.T
    for reduction, expected in [(LDA(3, 2), m / e), (SIR(3, 2), m / (m + e))]:
        np.testing.assert_allclose(reduction.fit(X, y).eigenvalues_, expected, atol=1e-9)
        np.testing.assert_allclose(np.abs(unit_length(reduction.directions_)), np.abs(axes[:, :2]))


def test_ols_is_least_squares_on_the_components():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 8)), rng.normal(size=60)
    ols, theirs = OLS().fit(X, y), LinearRegression().fit(X, y)
    np.testing.assert_allclose(ols.directions_[:, 0], theirs.coef_)
    assert ols.eigenvalues_[0] == pytest.approx(theirs.score(X, y))
    W = PCA(3).fit_transform(scale(X))
    expected = LinearRegression().fit(W, y).predict(W)
    np.testing.assert_allclose(OLS(3).fit_transform(X, y)[:, 0] + y.mean(), expected)


def test_sir_recovers_two_directions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 6))
    y = X[:, 0] / (0.5 + (X[:, 1] + 1.5) ** 2) + 0.2 * rng.normal(size=1000)
    sir = SIR(n_directions="auto").fit(X, y)
    assert sir.n_directions_ == 2
    assert subspace_angles(sir.directions_, np.eye(6)[:, :2]).max() < 0.2


def test_a_degenerate_rank_is_reported_once():
    X, y = classes(2, n=20, n_genes=50)
    with pytest.raises(ValueError, match="E is singular"):
        LDA("exact").fit(X, y)
    with pytest.warns(UserWarning, match="degenerate") as caught:
        CrossFit(SIR("exact")).fit_transform(X, y)
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["golub", "singh", "khan"])
def test_the_default_rank_classifies_real_studies(study, name):
    data = study(name)
    X, y, train = data["X"], data["y"], data["folds"][0] > 1
    lda = LDA().fit(X[train], y[train])
    rule = LinearDiscriminantAnalysis().fit(lda.transform(X[train]), y[train])
    assert rule.score(lda.transform(X[~train]), y[~train]) > 0.85


@pytest.mark.parametrize("seed", range(20))
def test_slices_keep_ties_together(seed):
    rng = np.random.default_rng(seed)
    y = np.clip(rng.normal(size=50).round(1), rng.uniform(-2, 0.5), rng.uniform(0.7, 2))
    count, order = rng.integers(2, 9), rng.permutation(50)
    codes = slices(y, count)
    assert 2 <= codes.max() + 1 <= count
    assert np.bincount(codes).all()
    assert all(y[codes == h].max() < y[codes == h + 1].min() for h in range(codes.max()))
    assert np.array_equal(slices(y[order], count), codes[order])


def test_the_permutation_test_matches_refitting():
    X, y = classes(4, n=30)
    components = unit_length(SVD(4).fit_transform(X))
    basis = unit_length(independent_residuals(np.eye(4)[y], np.ones((30, 1))))
    Z = components @ np.linalg.svd(components.T @ basis)[0]
    orders = np.argsort(np.random.default_rng(0).random((60, 30)), axis=1)
    for d in range(3):
        mixed = [np.hstack([Z[:, :d], Z[np.argsort(order), d:]]) for order in orders]
        tails = np.array([SIR(4).fit(W, y).eigenvalues_[d:].sum() for W in [Z, *mixed]])
        expected = np.mean(tails >= tails[0])
        assert permutation_pvalue(components, basis, d, orders, np.ones((30, 1))) == pytest.approx(
            expected
        )


@pytest.mark.parametrize("design", ["plain", "replicates", "covariates"])
def test_rank_tests_hold_their_level(study, design):
    data, rng = study("khan"), np.random.default_rng(0)
    rows = np.repeat(np.arange(40), 1 + np.arange(40) % 3 * (design == "replicates"))
    covariates = rng.normal(size=(40, 8)) if design == "covariates" else None
    X = data["X"][rows, :300]
    tables = [
        SIR().rank_test(
            X,
            rng.permutation(data["y"])[rows],
            covariates,
            rows,
            n_permutations=19,
            random_state=seed,
        )
        for seed in range(300)
    ]
    rates = np.mean([table[["p_chi2", "p_permutation"]] <= 0.05 for table in tables], axis=0)
    assert rates.max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)
