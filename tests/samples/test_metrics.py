import itertools

import numpy as np
import pytest
from sklearn import metrics as sk

from bayesdr.samples import estimates, metrics, ranking


@pytest.mark.parametrize("seed", range(5))
def test_concordance_matches_a_loop_over_pairs(seed):
    rng = np.random.default_rng(seed)
    time, event, risk = rng.integers(8, size=40), rng.random(40) < 0.6, rng.integers(5, size=40)
    scores = [
        (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
        for i, j in itertools.permutations(range(40), 2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    assert metrics.concordance(time, event, risk) == pytest.approx(np.mean(scores))


def test_concordance_at_its_edges():
    assert metrics.concordance([1, 2, 3], [1, 1, 0], [3, 2, 1]) == 1
    assert np.isnan(metrics.concordance([1, 2], [0, 0], [1, 2]))
    with pytest.raises(ValueError, match="one value for every sample"):
        metrics.concordance([1, 2], [1, 1], [1])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    y, p = rng.integers(n_classes, size=90), rng.dirichlet(np.ones(n_classes), 90)
    weights, theirs = rng.uniform(0.2, 1, 90), p if n_classes > 2 else p[:, 1]
    classes = range(n_classes) if n_classes > 2 else [1]
    auc = estimates.average([ranking.separation(y == h, p[:, h], weights) for h in classes])
    assert auc.value == pytest.approx(
        sk.roc_auc_score(y, theirs, multi_class="ovr", sample_weight=weights)
    )
    assert metrics.brier(y, p, weights).value == pytest.approx(
        sk.brier_score_loss(y, theirs, sample_weight=weights)
    )


def test_weighted_kappa_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(4, size=90), rng.uniform(0.2, 1, 90)
    calls = np.clip(y + rng.integers(-1, 3, size=90), 0, 3)
    assert metrics.weighted_kappa(y, calls, weights).value == pytest.approx(
        sk.cohen_kappa_score(y, calls, weights="quadratic", sample_weight=weights)
    )


def test_calibration_error_is_the_mean_gap():
    p = np.repeat([0.25, 0.85], 10)
    y = np.array([1] * 5 + [0] * 5 + [1] * 8 + [0] * 2)
    found = metrics.calibration_error(y, np.column_stack([1 - p, p]), np.ones(20))
    assert found.value == pytest.approx((0.25 + 0.05) / 2)


def _measures(rng, n):
    x = rng.normal(size=n)
    y, ones, p = x + rng.normal(size=n), np.ones(n), 1 / (1 + np.exp(-x))
    return [
        metrics.r2(y, x, ones),
        metrics.rmse(y, x, ones),
        ranking.separation(y > 0, p, ones),
        metrics.weighted_kappa(y.round(), x.round(), ones),
        ranking.ordered_pairs(np.exp(-y), rng.random(n) < 0.7, x, ones),
        estimates.total(y**2, np.arange(n)),
    ]


def test_standard_errors_match_the_spread_between_studies():
    rng = np.random.default_rng(0)
    studies = [_measures(rng, 100) for _ in range(400)]
    spread = np.std([[e.value for e in study] for study in studies], axis=0)
    claimed = np.mean([[e.se(np.arange(100)) for e in study] for study in studies], axis=0)
    np.testing.assert_allclose(claimed, spread, rtol=0.12)


def test_copies_in_a_group_do_not_shrink_a_standard_error():
    y, guess = np.random.default_rng(0).normal(size=(2, 30))
    once = metrics.r2(y, guess, np.ones(30))
    thrice = metrics.r2(np.tile(y, 3), np.tile(guess, 3), np.full(90, 1 / 3))
    assert once.value == pytest.approx(sk.r2_score(y, guess))
    assert thrice.se(np.tile(np.arange(30), 3)) == pytest.approx(once.se(np.arange(30)))
