import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdr.reduction import PLS, SIR, SVD, Adaptive, CrossFit, Naive, Ridge, Screened, Stack
from bayesdr.reduction.signal import signal_test
from bayesdr.responses import as_target
from bayesdr.samples.splits import folds

ON_PURPOSE = "fit_transform gives out-of-fold terms, so it differs from transform"


@parametrize_with_checks(
    [CrossFit(Naive())],
    expected_failed_checks=lambda _: dict.fromkeys(
        ["check_transformer_general", "check_transformer_data_not_an_array"], ON_PURPOSE
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_cross_fitting_keeps_a_pipeline_honest_on_noise():
    X, y = np.random.default_rng(0).normal(size=(260, 500)), np.arange(260) % 2
    plain, crossed = (
        log_loss(
            y[60:],
            make_pipeline(step, LogisticRegression()).fit(X[:60], y[:60]).predict_proba(X[60:]),
        )
        for step in (Screened(SIR(), 20), CrossFit(Screened(SIR(), 20)))
    )
    assert crossed < 0.75 < 0.85 < plain


def test_a_held_out_label_sets_only_the_scale_of_its_own_term():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 100)), np.arange(40) % 2
    splits = folds(as_target(y), 4, rng)
    test, terms = splits[0][1], []
    for labels in y, np.where(np.isin(np.arange(40), test), 1 - y, y):
        learner, target = Screened(Naive(), 10).learner(X, np.empty((40, 0))), as_target(labels)
        learner.fit(target)
        terms.append(learner.cross_fit(target, splits)[test, 0])
    assert np.corrcoef(*terms)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("reduction", [Stack(), Naive()])
def test_the_signal_test_holds_its_level_and_finds_signal(reduction):
    rng = np.random.default_rng(0)
    y = np.arange(24) % 2

    def pvalue(X):
        target = as_target(y)
        learner = reduction.learner(X, target.covariates)
        learner.fit(target)
        return signal_test(learner, target, 19, seed=0).pvalue

    null = np.array([pvalue(rng.normal(size=(24, 30))) for _ in range(30)])
    assert np.sum(null <= 0.1) <= 6
    assert 0.35 < null.mean() < 0.7
    X = rng.normal(size=(24, 30)) + 2 * y[:, None]
    assert pvalue(X) == 0.05
    X[1] -= 15
    assert pvalue(X) == 0.05


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kind", [SVD, SIR, PLS, Naive, Ridge, Adaptive])
def test_permutations_on_components_give_the_terms_of_the_genes(kind, scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4)) @ rng.normal(size=(4, 300)) + 3 * rng.normal(size=(30, 300))
    target = as_target(X[:, :5].sum(axis=1))
    slow = kind(scale=scale).learner(X * rng.uniform(0.5, 2, 300), target.covariates)
    fast = slow.for_permutations()
    assert fast.X.shape == (30, 29)
    one, other = (learner.fit(target)(learner.X) for learner in (slow, fast))
    np.testing.assert_allclose(np.abs(one), np.abs(other), atol=1e-6)
