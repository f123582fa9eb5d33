"""Screening and higher criticism."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from bayesdr.reduction import LDA, CrossFit, Naive, Screened, Stack
from bayesdr.reduction.screening import (
    explained_shares,
    higher_criticism,
    higher_criticism_threshold,
    share_pvalues,
)
from bayesdr.responses import as_target
from bayesdr.samples.splits import folds


def planted(n_classes=2, effect=1.5, n_genes=1000, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, n_genes)), np.arange(60) % n_classes
    X[:, :20] += effect * y[:, None]
    return X, y


def test_higher_criticism_follows_its_formula():
    p = np.random.default_rng(0).uniform(0.01, 1, (3, 4, 100)) ** np.array([1, 0.5, 1, 1])[:, None]
    statistics, thresholds = higher_criticism(p), higher_criticism_threshold(p)
    for index in np.ndindex(3, 4):
        pairs = list(zip(np.arange(1, 101) / 100, np.sort(p[index]), strict=True))
        scores = [10 * (u - q) / np.sqrt(q * (1 - q)) for u, q in pairs if q <= 0.5]
        assert statistics[index] == pytest.approx(max(scores))
        best = max(pairs[:10], key=lambda uq: (uq[0] - uq[1]) / np.sqrt(uq[0] * (1 - uq[0])))
        assert thresholds[index] == best[1]


def test_stronger_evidence_never_lowers_higher_criticism():
    p = np.random.default_rng(0).random(500)
    statistics = higher_criticism(np.array([np.r_[[small] * 20, p] for small in (0.01, 1e-3, 0)]))
    assert np.isfinite(statistics).all()
    assert np.all(np.diff(statistics) >= 0)


def test_screening_is_the_f_test():
    X, y = planted(3)
    F, p = f_classif(X, y)
    target = as_target(y)
    np.testing.assert_allclose(share_pvalues(explained_shares(X - X.mean(0), target), target), p)
    screened = Screened(LDA(), keep=30).fit(X, y)
    assert set(screened.kept_) == set(np.argsort(-F)[:30])
    alone = LDA().fit_transform(X[:, screened.kept_], y)
    np.testing.assert_allclose(screened.transform(X), alone, atol=1e-9)


def test_higher_criticism_keeps_the_planted_genes():
    kept = Screened(keep="hc").fit(*planted()).kept_
    assert np.sum(kept < 20) >= 18
    assert len(kept) <= 30


def test_screening_is_redone_in_each_fold():
    correlations = []
    for seed in range(10):
        X, y = planted(effect=0, seed=seed)
        terms = CrossFit(Screened(Naive(), 20)).fit_transform(X, y)
        correlations.append(np.corrcoef(terms[:, 0], y)[0, 1])
    assert np.mean(correlations) < 0.15


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("keep", [40, "hc"])
def test_a_screened_stack_keeps_its_own_terms_in_each_fold(n_classes, keep):
    X, y = planted(n_classes)
    target, screened = as_target(y), Screened(Stack(), keep)
    learner = screened.learner(X, target.covariates)
    learner.fit(target)
    alone = Stack().fit(X[:, screened.kept_], y)
    assert screened.stacked
    assert screened.term_names() == alone.term_names()
    weights = np.full(len(alone.term_names()), 1 / len(alone.term_names()))
    assert screened.describe_weights(weights) == alone.describe_weights(weights)
    train, _ = folds(target, 5, np.random.default_rng(0))[0]
    expected = Screened(Stack(), keep).fit(X[train], y[train]).transform(X)
    np.testing.assert_allclose(next(learner.refit(target, [train]))(X), expected, atol=1e-9)
