import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdr.reduction import SIR, CrossFit, Naive, Screened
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
