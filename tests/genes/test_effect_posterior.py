import numpy as np
import pytest

from bayesdr._util.intervals import interval_around
from bayesdr.genes import shrinkage
from bayesdr.genes.effects import Effects, select
from bayesdr.genes.shrinkage import Shrunken, blend, shrink
from bayesdr.genes.variances import moderated


@pytest.fixture
def effects():
    rng = np.random.default_rng(0)
    null = rng.random((2, 25)) ** 3
    return Effects(null, rng.normal(0, 3, (2, 25)), rng.uniform(0.5, 1, (2, 25)), np.ones(25))


def test_summaries_agree_with_draws(effects):
    draws = effects.draws(100_000, np.arange(25), np.random.default_rng(0))
    np.testing.assert_allclose(draws.mean(axis=0), effects.mean, atol=0.05)
    np.testing.assert_allclose((draws * effects.mean <= 0).mean(axis=0), effects.lfsr, atol=0.01)
    for prob in (0.5, 0.9):
        np.testing.assert_allclose(
            effects.interval(prob), interval_around(effects.mean, draws, prob), atol=0.12
        )
        lower, upper = effects.interval(prob, "hdi")
        assert (((lower <= draws) & (draws <= upper)).mean(axis=0) > prob - 0.01).all()
        shortest = np.diff(interval_around(effects.mean, draws, prob, "hdi"), axis=0)[0]
        np.testing.assert_allclose(upper - lower, shortest, atol=0.12)


def test_overall_allows_for_the_choice(effects):
    best, lfsr = effects.overall()
    np.testing.assert_allclose(
        effects.lfsr[best, np.arange(25)], effects.lfsr.min(axis=0), atol=1e-3
    )
    assert ((effects.lfsr[best, np.arange(25)] < lfsr) & (lfsr <= 1)).all()


def test_select_takes_the_largest_list():
    lfsr = np.random.default_rng(0).random((3, 200)) ** 2
    for row, chosen in zip(lfsr, select(lfsr, 0.1), strict=True):
        assert row[chosen].mean() <= 0.1 < np.sort(row)[: chosen.sum() + 1].mean()
    assert select(np.array([0, 0.18, 0.18]), 0.1).tolist() == [True, False, False]
    assert select(np.r_[np.zeros(50), 1], 0.1).sum() == 50


def test_bad_arguments(effects):
    for call in (lambda: effects.interval(90), lambda: effects.selected(0)):
        with pytest.raises(ValueError, match="between 0 and 1"):
            call()
    with pytest.raises(ValueError, match="kind"):
        effects.interval(0.9, "hpd")


def test_moderation_finds_the_conjugate_posterior():
    rng = np.random.default_rng(0)
    sample = 8 / rng.chisquare(8, 20_000) * rng.chisquare(5, 20_000) / 5
    variance, df = moderated(sample, np.full(20_000, 5.0))
    assert np.quantile(np.abs(variance / ((8 + 5 * sample) / 13) - 1), 0.9) < 0.1
    assert np.median(df) == pytest.approx(13, rel=0.2)


def test_shrinkage_nears_the_true_posterior(monkeypatch):
    rng, ones = np.random.default_rng(0), np.ones(20_000)
    estimate = np.where(rng.random(20_000) < 0.1, rng.normal(0, 4, 20_000), 0)
    estimate += rng.normal(size=20_000)
    odds = 0.1 / 0.9 / np.sqrt(17) * np.exp(np.minimum(estimate**2 / 2 * 16 / 17, 50))
    thinned = shrink(estimate, ones, 1000 * ones)
    error = (1 - thinned.null) * thinned.mean - odds / (1 + odds) * 16 / 17 * estimate
    assert np.sqrt(np.mean(error**2)) < 0.06
    monkeypatch.setattr(shrinkage, "MOST_FITTED", 20_000)
    np.testing.assert_allclose(thinned, shrink(estimate, ones, 1000 * ones), atol=0.01)


def test_blend_keeps_the_moments():
    first, second = (
        Shrunken(*np.array([[0.5], [1], [2]])),
        Shrunken(*np.array([[0.1], [-3], [1]])),
    )
    null, mean, variance = blend(first, second, np.array([0.25]))
    assert null == pytest.approx(0.4)
    assert (1 - null) * mean == pytest.approx(0.375 * 1 - 0.225 * 3)
    assert (1 - null) * (variance + mean**2) == pytest.approx(0.375 * 3 + 0.225 * 10)
