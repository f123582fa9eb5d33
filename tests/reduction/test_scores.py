"""The class L, PLS, Scout and the naive score's efficiency."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.cross_decomposition import PLSRegression

from bayesdr._util.linalg import regress_out, unit_length
from bayesdr.reduction import (
    OLS,
    PLS,
    Adaptive,
    LinearScore,
    Naive,
    Ridge,
    Scout,
    efficiency_bound,
    naive_efficiency,
    whitening_gain,
)
from bayesdr.reduction.classical.scores import left_out_errors, simplest_best
from bayesdr.reduction.classical.spectral import Spectrum
from bayesdr.responses import as_target

shapes = pytest.mark.parametrize("shape", [(25, 80), (80, 10)])


def regression(shape, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    return X * rng.uniform(1, 3, shape[1]), X[:, 0] - X[:, 1] + X[:, 2] + rng.normal(size=shape[0])


def residual_deviations(X, y):
    noise = X - linear_model.LinearRegression().fit(y[:, None], X).predict(y[:, None])
    return noise, noise.std(axis=0, ddof=1)


def parallel(a, b, atol=1e-7):
    np.testing.assert_allclose(unit_length(np.ravel(a)), unit_length(np.ravel(b)), atol=atol)


@pytest.mark.parametrize("k", [1, 3, 10])
def test_adaptive_matches_r_on_the_components_of_a_study(k):
    table = pd.read_csv(Path(__file__).parent / "reference/adaptive.csv")
    X, y, train = table.filter(like="pc"), table["y"], table["k1"].isna()
    terms = Adaptive(k, scale=False).fit(X[train], y[train]).transform(X[~train])
    np.testing.assert_allclose(terms[:, 0] + y[train].mean(), table[f"k{k}"][~train], atol=1e-6)


@pytest.mark.parametrize("k", [1, 3, 10])
def test_adaptive_matches_r_on_its_genes(shared, study, k):
    expected, data = pd.read_csv(shared("reference/adaptive_lu2004.csv")), study("lu2004")
    X, y, train = data["X"], data["y"], np.setdiff1d(np.arange(30), expected.row)
    terms = Adaptive(k).fit(X[train], y[train]).transform(X[expected.row])
    np.testing.assert_allclose(terms[:, 0] + y[train].mean(), expected[f"k{k}"], atol=1e-8, rtol=0)


@shapes
def test_any_weights_follow_the_definition(shape):
    X, y = regression(shape)
    noise, deviations = residual_deviations(X, y)
    values, U = (part[..., ::-1][..., :6] for part in np.linalg.eigh(np.corrcoef(noise.T)))
    h, gamma = np.array([3, -1, 2, 0, 1, 5]), U.T @ (X.T @ (y - y.mean()) / deviations)
    score = LinearScore(h).fit(X, y)
    expected = (X / deviations @ U @ (h * gamma))[:, None]
    fitted = linear_model.LinearRegression().fit(expected, y).predict(expected)
    np.testing.assert_allclose(score.transform(X)[:, 0] + y.mean(), fitted)
    np.testing.assert_allclose(score.eigenvalues_[:6], values)


@shapes
@pytest.mark.parametrize("member", [Naive(), Ridge(), Ridge(0), Adaptive(), PLS(n_directions=3)])
def test_each_member_shows_the_h_that_makes_it(shape, member):
    X, y = regression(shape)
    terms = member.fit_transform(X, y)
    assert np.linalg.norm(member.h_) == pytest.approx(1)
    own = LinearScore(member.h_, scale=member.scale).fit_transform(X, y)
    np.testing.assert_allclose(own[:, 0], terms @ np.linalg.lstsq(terms, y)[0], atol=1e-7)


@shapes
def test_ridge_matches_scikit_learn(shape):
    X, y = regression(shape)
    deviations = residual_deviations(X, y)[1]
    theirs = linear_model.Ridge(alpha=0.7 * (len(y) - 1)).fit(X / deviations, y)
    parallel(Ridge(0.7).fit(X, y).directions_, theirs.coef_ / deviations)


def test_the_limits_of_ridge_and_pls():
    X, y = regression((80, 10))
    naive, ols = Naive().fit(X, y), OLS().fit(X, y)
    for member in Ridge(1e12), Ridge(np.inf), PLS(n_directions=1, scale="residual"):
        parallel(member.fit(X, y).h_, np.ones(10))
        parallel(member.directions_, naive.directions_)
    for member in Ridge(1e-12), Ridge(0), PLS(n_directions=10, scale="residual"):
        terms = member.fit_transform(X, y)
        parallel(member.h_, 1 / member.eigenvalues_)
        parallel(terms @ np.linalg.lstsq(terms, y)[0], ols.transform(X))


def test_naive_is_diagonal_discriminant_analysis():
    X, y = regression((30, 80))
    for n_classes in 2, 4:
        codes = np.argsort(np.argsort(y)) * n_classes // 30
        means = np.array([X[codes == h].mean(axis=0) for h in range(n_classes)])
        expected = ((means[1:] - means[0]) / (X - means[codes]).var(axis=0)).T
        directions = Naive().fit(X, codes).directions_
        assert directions.shape == expected.shape
        np.testing.assert_allclose(directions @ np.linalg.lstsq(directions, expected)[0], expected)


@shapes
@pytest.mark.parametrize("scale", [True, False])
def test_pls_matches_scikit_learn(shape, scale):
    X, y = regression(shape)
    ours = PLS(n_directions=3, scale=scale).fit_transform(X, y)
    theirs = PLSRegression(3, scale=scale).fit(X, y).transform(X)
    np.testing.assert_allclose(ours, theirs * np.sign(y @ theirs), atol=1e-8)


def test_pls_matches_scikit_learn_on_classes():
    X, y = regression((40, 80))
    codes = np.digitize(y, [-1, 1])
    theirs = PLSRegression(4, tol=1e-20, max_iter=5000).fit(X, np.eye(3)[codes]).transform(X)
    ours = PLS(n_directions=4).fit_transform(X, codes)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-6)


@shapes
def test_closed_form_errors_match_leaving_out_each_group(shape):
    X, y = regression(shape)
    rng = np.random.default_rng(0)
    target = as_target(y, covariates=rng.normal(size=len(y)), groups=rng.integers(15, size=len(y)))
    X, Y = regress_out(X, target.design)[0], regress_out(target.columns, target.design)[0]
    both, penalties, expected = np.hstack([target.design, X]), np.array([100.0, 1.0]), np.zeros(2)
    for i, penalty in enumerate(penalties):
        ridge = np.diag([0, 0, *[penalty] * X.shape[1]])
        for out in target.groups == np.unique(target.groups)[:, None]:
            slopes = np.linalg.solve(both[~out].T @ both[~out] + ridge, both[~out].T @ Y[~out])
            expected[i] += np.square(Y[out] - both[out] @ slopes).sum()
    np.testing.assert_allclose(
        left_out_errors(Spectrum.decompose(X), Y, target, penalties), expected
    )


def test_replicates_do_not_fool_the_tuning():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(20), 3)
    X = rng.normal(size=(20, 30))[groups] + 0.01 * rng.normal(size=(60, 30))
    y = rng.normal(size=20)[groups]
    assert Ridge().fit(X, y, groups=groups).kappa_ > 100 * Ridge().fit(X, y).kappa_
    assert PLS().fit(X, y, groups=groups).n_directions_ < PLS().fit(X, y).n_directions_ / 2


def test_ties_go_to_the_simpler_model():
    assert simplest_best(np.array([3, 1.001, 1, 2])) == 1
    X, y = np.arange(30.0)[:, None] * [1, 2, 3], np.sin(np.arange(30))
    assert PLS().fit(X, y).n_directions_ == Adaptive().fit(X, y).k_ == 1


@shapes
@pytest.mark.parametrize("share", [0, 0.2])
def test_scout_solves_its_two_problems(shape, share):
    X, y = regression(shape)
    deviations = X.std(axis=0, ddof=1)
    S, cross = np.corrcoef(X.T), (X / deviations).T @ (y - y.mean()) / (len(y) - 1)
    values, vectors = np.linalg.eigh(S)
    sigma = vectors * (values + np.sqrt(values**2 + 8 * 0.3)) / 2 @ vectors.T
    np.testing.assert_allclose(sigma - 2 * 0.3 * np.linalg.inv(sigma), S, atol=1e-9)
    root, expected = np.linalg.cholesky(sigma), np.linalg.solve(sigma, cross)
    if share:
        alpha = share * np.abs(cross).max() / len(S)
        lasso = linear_model.Lasso(alpha, fit_intercept=False, tol=1e-12)
        expected = lasso.fit(root.T, np.linalg.solve(root, cross)).coef_
    parallel(Scout(0.3, share).fit(X, y).directions_[:, 0] * deviations, expected, atol=1e-3)


def test_scout_with_the_graphical_lasso():
    X, y = regression((80, 10))
    parallel(Scout(1e-5, 0, norm=1).fit(X, y).directions_, OLS().fit(X, y).directions_, 1e-3)
    diagonal = Naive(scale=True).fit(X, y).directions_
    parallel(Scout(1.0, 0, norm=1).fit(X, y).directions_, diagonal)
    tuned = Scout(norm=1).fit(X, y).directions_[:, 0]
    assert set(np.argsort(-np.abs(tuned))[:3]) == {0, 1, 2}
    with pytest.raises(ValueError, match="at most 500 genes"):
        Scout(norm=1).fit(*regression((10, 501)))


@pytest.mark.parametrize("seed", range(10))
def test_efficiency_is_exact_and_its_bounds_are_sharp(seed):
    rng = np.random.default_rng(seed)
    values, gamma = np.sort(rng.lognormal(size=6)), rng.normal(size=6)
    sigma = np.diag(values) + np.outer(gamma, gamma)
    best, naive = (
        gamma @ np.linalg.solve(sigma, gamma),
        (gamma @ gamma) ** 2 / (gamma @ sigma @ gamma),
    )
    assert naive_efficiency(values, gamma, best) == pytest.approx(naive / best)
    bound = efficiency_bound(values, best)
    assert bound <= naive / best <= 1
    assert naive_efficiency(values, [1, 0, 0, 0, 0, 1], best) == pytest.approx(bound)
    assert naive_efficiency(values, np.eye(6)[seed % 6], best) == pytest.approx(1)


def test_whitening_pays_only_when_the_signal_goes_against_the_dependence():
    rng = np.random.default_rng(0)
    y = rng.normal(size=80)
    noise = 0.3 * rng.normal(size=(80, 30)) + 2 * rng.normal(size=(80, 1))
    against = whitening_gain(noise + np.outer(y, np.arange(30) < 5), y)
    along = whitening_gain(noise + 4 * y[:, None], y)
    assert against.pays
    assert against.bound < against.efficiency < 0.5
    assert "Whitening pays" in str(against)
    assert not along.pays
    assert along.efficiency > 0.95
    assert not whitening_gain(noise, y).pays


def test_adaptive_separates_many_classes(study):
    data = study("khan")
    X, y, train = data["X"], data["y"], data["folds"][0] > 1
    terms = Adaptive().fit(X[train], y[train]).transform(X)
    rule = linear_model.RidgeClassifier().fit(terms[train], y[train])
    assert rule.score(terms[~train], y[~train]) > 0.95
