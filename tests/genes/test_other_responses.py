"""Effects for survival, ordered classes and several cohorts."""

import numpy as np
import pandas as pd
import pytest
from genes.known_effects import noise, record, sparse
from scipy.optimize import minimize

import bayesdr as bdr
from bayesdr.genes.effects import gene_effects
from bayesdr.genes.regression import Regression
from bayesdr.responses import as_target

pytestmark = pytest.mark.filterwarnings("error")


def survival(rng, log_hazard):
    time, limit = rng.exponential(np.exp(-log_hazard)), rng.exponential(2, len(log_hazard))
    return np.minimum(time, limit).round(2) + 0.01, time < limit


def cox(columns, time, event, cohorts):
    """The coefficients that maximise Breslow's partial likelihood, written out."""
    at_risk = (time >= time[:, None]) & (cohorts == cohorts[:, None])

    def loss(beta):
        eta = columns @ beta
        return -(eta - np.log(at_risk @ np.exp(eta)))[event].sum()

    return minimize(loss, np.zeros(columns.shape[1])).x


@pytest.mark.parametrize(("n_covariates", "n_cohorts"), [(0, 1), (0, 2), (1, 1)])
def test_plain_survival_estimates_are_coxs(n_covariates, n_cohorts):
    rng = np.random.default_rng(0)
    X, W = rng.normal(size=(200, 4)) * [1, 5, 0.1, 1], rng.normal(size=(200, n_covariates))
    cohorts = np.arange(200) % n_cohorts
    X[:, 3] += W.sum(axis=1)
    time, event = survival(rng, 0.8 * X[:, 0] - 0.1 * X[:, 1] + 0.7 * W.sum(axis=1) + cohorts)
    target = as_target(time, event=event, covariates=W if n_covariates else None, cohorts=cohorts)
    fits = Regression(X, target, np.arange(4)).fit(np.arange(4))
    expected = [cox(np.column_stack([x, W]), time, event, cohorts)[0] for x in X.T]
    sd, found = X.std(axis=0), (fits.estimate * fits.to_effect)[0]
    np.testing.assert_allclose(found * sd, expected * sd, atol=0.06 if n_covariates else 0.01)


def test_intervals_cover_the_log_hazard_ratio():
    rng, covered, means = np.random.default_rng(0), [], []
    for _ in range(30):
        X = 2 * rng.normal(size=(150, 12))
        time, event = survival(rng, 0.4 * X[:, 0])
        effects = gene_effects(X, as_target(time, event=event))
        lower, upper = effects.interval(0.9)
        covered.append(lower[0, 0] < 0.4 < upper[0, 0])
        means.append(effects.mean[0, 0])
    assert np.mean(means) == pytest.approx(0.4, abs=0.03)
    assert np.mean(covered) >= 0.8


def test_ordered_classes_give_a_trend():
    rng, codes = np.random.default_rng(0), np.arange(60) % 3
    X = noise(rng, 60)
    X[:, :30] += codes[:, None]
    y = pd.Series(pd.Categorical.from_codes(codes, ["low", "mid", "high"], ordered=True))
    effects = gene_effects(X, as_target(y))
    assert effects.mean.shape == (1, 600)
    assert effects.mean[0, :30].mean() == pytest.approx(1, abs=0.1)
    assert effects.heterogeneity is None


def test_cohorts_are_pooled_with_their_heterogeneity():
    rng, cohorts = np.random.default_rng(0), np.arange(90) // 30
    y = np.arange(90) % 30 < np.array([8, 15, 22])[cohorts]
    X = noise(rng, 90) + 5 * rng.normal(size=(3, 600))[cohorts]
    X[:, :30] += 1.5 * y[:, None]
    X[:, 30:40] += 4.5 * (y & (cohorts == 1))[:, None]
    effects = gene_effects(X, as_target(y, cohorts=cohorts))
    assert effects.mean[0, :30].mean() == pytest.approx(1.5, abs=0.15)
    assert effects.heterogeneity[0, 30:40].min() > 0.85
    assert np.median(effects.heterogeneity[0, :30]) < 0.3
    assert effects.lfsr[0, :30].max() < effects.lfsr[0, 30:40].min()
    assert effects.selected(0.1)[0, 40:].sum() <= 4


def test_a_cohort_of_one_class_says_nothing_about_differences():
    rng, cohorts = np.random.default_rng(0), np.arange(60) // 20
    y, truth = np.where(cohorts == 2, 1, np.arange(60) % 2), sparse(rng, size=2)
    X = noise(rng, 60) + np.outer(y, truth) + 5 * rng.normal(size=(3, 600))[cohorts]
    finds, false, _ = record(gene_effects(X, as_target(y, cohorts=cohorts)), truth)
    assert finds > 35
    assert false < 0.15

    y[cohorts == 2] = 2
    effects = gene_effects(X, as_target(y, cohorts=cohorts))
    assert (effects.lfsr[2] == 1).all()
    assert record(effects, -truth)[0] > 35
    with pytest.raises(ValueError, match="cohorts"):
        gene_effects(X, as_target(cohorts == 2, cohorts=cohorts))


def test_patients_measured_in_two_cohorts_count_once():
    study = bdr.datasets.simulate(50, 300, n_informative=10, effect_size=2.0)
    rng, X = np.random.default_rng(0), study.X.to_numpy()
    again = X + rng.normal(size=300) + 0.2 * rng.normal(size=X.shape)
    once = bdr.BayesDRClassifier().fit(X, study.y.to_numpy()).gene_scores().sort_index()
    twice = bdr.BayesDRClassifier().fit(
        np.vstack([X, again]),
        np.tile(study.y, 2),
        groups=np.tile(np.arange(50), 2),
        cohorts=np.repeat([0, 1], 50),
    )
    twice = twice.gene_scores().sort_index()
    assert once["selected"].sum() >= 8
    assert (once["selected"] != twice["selected"]).sum() <= 3
