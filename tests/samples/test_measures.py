"""Reference values are from R's survival package, glm and prop.test; each call is in a comment."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from bayesdr.samples import estimates, metrics, ranking, regression, survival

i = np.arange(40)
time, event = (i * 7) % 13 + 1.0, (i * 5) % 7 < 5
x, z, pairs, w = np.sin(i) - time / 8, np.cos(3 * i), i // 2, 1 / (1 + i % 3)
y, ones = ((i * 3) % 5 < 2) | (x > 0), np.ones(40)


def test_cox_regression_matches_r():
    # coxph(Surv(time, event) ~ x + z, weights = w, ties = "breslow", cluster = pairs)
    found = regression.cox(time, event, x, z[:, None], w)
    robust = np.linalg.norm(np.bincount(pairs, found.influence))
    assert [found.value, robust, found.least_se] == pytest.approx(
        [0.838096, 0.259440, 0.390932], 1e-5
    )


def test_kaplan_meier_matches_r():
    # summary(survfit(Surv(time, event) ~ 1, conf.type = "log-log", conf.int = 0.9), times)
    times, curve = np.array([3, 7.5, 11]), survival.KaplanMeier.from_samples(time, event, ones)
    assert curve.survival_at(times) == pytest.approx([0.8206649832, 0.588199525, 0.2517397144])
    assert curve.at_risk[np.searchsorted(curve.times, times)].tolist() == [33, 18, 9]
    lower, upper = (end[[2, 6, 10]] for end in curve.band(0.9))
    assert lower == pytest.approx([0.6915938238, 0.440226124, 0.1293139143])
    assert upper == pytest.approx([0.8994892645, 0.709455929, 0.3944946142])
    risks = [survival.risk_by(t, time, event, ones) for t in times]
    assert [risk.se(i) for risk in risks] == pytest.approx([0.06150088, 0.08268415, 0.08318215])
    assert np.isnan(survival.risk_by(5.0, time, event & (time < 3), 1.0 * (time < 5)).value)


def test_weighted_and_stratified_concordance_match_r():
    # concordance(Surv(time, event) ~ x, reverse = TRUE, weights = w, cluster = pairs)
    found = ranking.ordered_pairs(time, event, x, w)
    assert [found.value, found.se(pairs)] == pytest.approx([0.7314969393, 0.0515583187])
    # concordance(Surv(time, event) ~ x + strata(i %% 2), reverse = TRUE)
    found = ranking.ordered_pairs(time, event, x, ones, i % 2)
    assert [found.value, found.se(i)] == pytest.approx([0.7547892720, 0.0561805175])


def test_censoring_weights_match_r_and_give_the_plain_auc_without_censoring():
    # rttright(Surv(time, event) ~ 1, times = 7.5)
    failed, factor = survival.known_outcomes(7.5, time, event, ones)
    assert 40 * factor[:6] == pytest.approx([40, 52.2844022, 41.1111111, 52.2844022, 0, 52.2844022])
    assert np.mean(failed * factor) == pytest.approx(1 - 0.588199525)
    assert survival.auc_at(7.5, time, event, x, ones).value == pytest.approx(
        sk.roc_auc_score(failed, x, sample_weight=factor)
    )
    assert survival.auc_at(7.5, time, ones > 0, x, ones).value == pytest.approx(
        sk.roc_auc_score(time <= 7.5, x)
    )


def test_calibration_slope_and_intercept_match_r():
    # glm(y ~ x, family = binomial) and glm(y ~ 1, offset = x, family = binomial)
    given = y[:, None], expit(x)[:, None], ones
    slope, intercept = metrics.calibration_slope(*given), metrics.calibration_intercept(*given)
    assert [slope.value, slope.least_se] == pytest.approx([0.740714, 0.377258], 1e-4)
    assert [intercept.value, intercept.least_se] == pytest.approx([1.066051, 0.349060], 1e-4)


def test_linear_regression_matches_least_squares():
    design = np.column_stack([x, ones, z])
    expected = np.linalg.lstsq(design * np.sqrt(w)[:, None], time * np.sqrt(w))[0][0]
    assert regression.linear(time, x, design[:, 1:], w).value == pytest.approx(expected)


def test_regressions_stay_finite_when_outcomes_are_separated_and_undefined_without_variation():
    slope = metrics.calibration_slope((x > -0.8)[:, None], expit(x)[:, None], ones)
    ratio = regression.cox(time, time < 5, 1.0 * (time < 5), np.empty((40, 0)), ones)
    for found in slope, ratio:
        lower, upper = found.interval(i, 0.9)
        assert 0 < lower < found.value < upper < 100
    assert np.isnan(metrics.calibration_slope(y[:, None], np.full((40, 1), 0.3), ones).value)
    assert np.isnan(regression.cox(time, event, 2 * z + 1, z[:, None], ones).value)
    assert np.isnan(regression.cox(time, event, ones, np.empty((40, 0)), ones).value)


def test_a_share_has_wilsons_interval_and_replicates_do_not_narrow_it():
    # prop.test(k, 20, conf.level = 0.9, correct = FALSE)
    for k, expected in (3, [0.0615824105, 0.3218280757]), (0, [0, 0.119157837]):
        found = estimates.share(i % 20 < k, ones / 2)
        assert found.interval(i % 20, 0.9) == pytest.approx(expected)


def test_intervals_stay_in_range():
    lower, upper = ranking.separation(x > 0, x, ones).interval(i, 0.9)
    assert 0.5 < lower < upper == 1
    lower, upper = ranking.separation(x > -0.8, x + z / 4, ones).interval(i, 0.99)
    assert 0.5 < lower < upper < 1
    assert metrics.r2(x[:4], x[:4] + z[:4] / 5, ones[:4]).interval(i[:4], 0.99)[1] < 1


def test_the_roc_curve_and_net_benefit():
    false, true = ranking.roc_curve(y, x.round(1), w)
    assert np.trapezoid(true, false) == pytest.approx(
        sk.roc_auc_score(y, x.round(1), sample_weight=w)
    )
    (_, wrong), (_, right) = sk.confusion_matrix(y, x > -1)
    found = metrics.net_benefit(0.2, x > -1, y, ones)
    assert found.value == pytest.approx((right - wrong / 4) / 40)


def test_levels_remove_the_make_up_of_folds_but_break_no_ties():
    left_out = (y.sum() - y) / 39  # what leave-one-out predicts from the others' share
    assert ranking.separation(y, left_out, ones).value == 0
    for score in left_out, ones:
        assert ranking.separation(y, ranking.levelled(score, left_out), ones).value == 0.5
