import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso

from bayesdr.genes import profile_regression
from bayesdr.genes.factors import fit_factors
from bayesdr.genes.profiles import FEATURES_PER_FACTOR

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("covariance", ["diagonal", "factor"])


def curves(rng, size, n=40, points=120):
    """Smooth noise with some jitter; the first design column raises ten points."""
    waves = np.cos(np.outer(np.arange(4), np.linspace(0, np.pi, points)))
    design = np.column_stack([np.arange(n) % 2, rng.normal(size=n)])
    profiles = rng.normal(size=(n, 4)) @ waves + rng.normal(0, 0.4, (n, points))
    profiles[:, 10:20] += size * design[:, :1]
    return profiles, design


@both
def test_matches_the_lasso_on_whitened_data(covariance):
    profiles, design = curves(np.random.default_rng(0), 2, points=30)
    design[:, 1] += design[:, 0]
    fit = profile_regression(profiles, design, covariance, penalty=1.5)
    x, Y = design - design.mean(axis=0), profiles - profiles.mean(axis=0)
    residuals = Y - x @ np.linalg.lstsq(x, Y)[0]
    sigma = np.diag((residuals**2).sum(axis=0) / 37)
    if covariance == "factor":
        model = fit_factors(residuals, 37, FEATURES_PER_FACTOR)
        loadings = model.loadings(residuals)
        sigma = loadings @ loadings.T + np.diag(model.uniqueness(residuals))
    omega = np.linalg.inv(sigma)
    root = np.linalg.cholesky(omega)
    weights = np.outer(np.linalg.norm(x, axis=0), np.sqrt(np.diag(omega))).ravel()
    lasso = Lasso(1.5 / Y.size, fit_intercept=False, tol=1e-12, max_iter=100_000)
    lasso.fit(np.kron(x, root.T) / weights, (Y @ root).ravel())
    expected = (lasso.coef_ / weights).reshape(2, -1).T
    assert 0 < np.count_nonzero(expected) < expected.size
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-5)


@both
def test_no_penalty_is_least_squares(covariance):
    profiles, design = curves(np.random.default_rng(0), 1)
    fit = profile_regression(profiles, design, covariance, penalty=0)
    expected = np.linalg.lstsq(np.column_stack([np.ones(40), design]), profiles)[0]
    np.testing.assert_allclose(np.column_stack([fit.intercept, fit.coefficients]), expected.T)


@both
def test_noise_seldom_selects_a_feature(covariance):
    rng = np.random.default_rng(0)
    fits = [profile_regression(*curves(rng, 0), covariance) for _ in range(40)]
    assert np.mean([len(fit.selected) > 0 for fit in fits]) <= 0.1


def test_factors_reveal_a_bump_under_smooth_noise():
    rng = np.random.default_rng(0)
    studies = [curves(rng, 1) for _ in range(10)]
    factor, diagonal = (
        np.concatenate([profile_regression(*one, covariance).selected for one in studies])
        for covariance in ("factor", "diagonal")
    )
    assert np.isin(factor, range(10, 20)).sum() > 80 > 2 * len(diagonal)
    # Shrinking the bump leaves some of it to correlated features: about one stray in a study.
    assert np.isin(factor, range(10, 20)).mean() > 0.85


@both
def test_labels_units_and_constant_features(covariance):
    profiles, design = curves(np.random.default_rng(0), 4)
    plain = profile_regression(profiles, design, covariance)
    ids = [f"s{i}" for i in range(40)]
    frame = pd.DataFrame(1e4 * profiles, ids).add_prefix("t").assign(flat=0.1)
    table = pd.DataFrame(
        {"age": design[:, 1], "side": np.where(design[:, 0], "right", "left")}, ids
    )
    fit = profile_regression(frame, table[::-1], covariance)
    assert "t12" in fit.selected
    assert list(fit.selected) == [f"t{j}" for j in plain.selected]
    found = fit.coefficients[["side=right", "age"]].drop("flat")
    np.testing.assert_allclose(found / 1e4, plain.coefficients, atol=1e-5)


def test_bad_input_is_named():
    profiles, design = curves(np.random.default_rng(0), 1)
    gaps = np.where(np.eye(40, 120), np.nan, profiles)
    for message, arguments in {
        "covariance": (profiles, design, "full"),
        "penalty": (profiles, design, "factor", -1),
        "missing": (gaps, design),
        "lacks": (profiles, gaps[:, :2]),
        "constant": (profiles, np.column_stack([design, np.ones(40)])),
        "follows": (profiles, np.column_stack([design, design.sum(axis=1)])),
        "too few": (profiles[:3], design[:3]),
    }.items():
        with pytest.raises(ValueError, match=message):
            profile_regression(*arguments)
