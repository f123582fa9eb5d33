"""Effects where values are missing, wild or counts, and where y is skewed."""

import numpy as np
import pytest
from genes.known_effects import noise, record, sparse

from bayesdr.genes.design import build_design
from bayesdr.genes.effects import gene_effects
from bayesdr.genes.weighted import fit_weighted
from bayesdr.responses import as_target

pytestmark = pytest.mark.filterwarnings("error")
Y = np.arange(40) % 2


def test_weighted_fits_equal_least_squares_gene_by_gene():
    rng = np.random.default_rng(0)
    y, groups, age = np.arange(24) % 3, np.minimum(np.arange(24) // 3, 5), rng.normal(size=24)
    groups[15:] = 5 + np.arange(9)
    design = build_design(as_target(y, covariates=age, groups=groups))
    values, weights = rng.normal(size=(24, 5)), rng.random((24, 5))
    weights[3, 0] = 0
    fit, rows = fit_weighted(design, values, weights), design.first
    full = np.column_stack([np.eye(3)[y[rows]], age[rows], np.eye(6)[design.stratum]])
    contrast = np.r_[1, -0.5, -0.5, np.zeros(7)]
    for gene in range(5):
        inverse = np.linalg.pinv(full.T * weights[:, gene] @ full)
        coefficients = inverse @ full.T @ (weights[:, gene] * values[:, gene])
        np.testing.assert_allclose(fit.fitted[:, gene], full @ coefficients, atol=1e-7)
        assert fit.effects[0, gene] == pytest.approx(contrast @ coefficients, abs=1e-7)
        assert fit.lengths[0, gene] ** 2 == pytest.approx(contrast @ inverse @ contrast)


def gaps_in(X, how, rng):
    if how == "soft limit":
        X = X + rng.normal(size=X.shape)
    if isinstance(how, str):
        return np.quantile(X, 0.2) > X
    return rng.random(X.shape) < how


@pytest.mark.parametrize("how", [0.1, 0.3, "limit", "soft limit"])
def test_missing_values_do_not_bias_effects(how):
    rng, results = np.random.default_rng(0), []
    for _ in range(4):
        truth = np.where(np.arange(600) < 60, rng.choice([-2, 2], 600), 0)
        X = noise(rng) + np.outer(Y - 0.5, truth) + rng.normal(size=600)
        gaps = gaps_in(X, how, rng)
        effects = gene_effects(np.where(gaps, 7.0, X), as_target(Y), gaps)
        lower, upper = effects.interval(0.9)
        # Genes that are mostly missing say little, and are rightly shrunk.
        genes = np.flatnonzero((truth != 0) & (gaps.mean(axis=0) < 0.5))
        slope = np.mean(effects.mean[0, genes] / truth[genes])
        covered = ((lower <= truth) & (truth <= upper))[0, genes].mean()
        results.append((slope, covered, record(effects, truth)[1]))
    slope, coverage, false = np.mean(results, axis=0)
    assert slope == pytest.approx(1, abs=0.08)
    assert coverage > 0.83
    assert false < 0.12


@pytest.mark.parametrize("others", [0, 0.2, "limit"])
@pytest.mark.parametrize("n", [16, 40])
def test_a_protein_that_one_class_lacks_is_found(others, n):
    rng = np.random.default_rng(0)
    X = 20 + noise(rng, n) + rng.normal(size=600)
    X[:, 0] += 21 - X[:, 0].mean()
    gaps = gaps_in(X, others, rng)
    gaps[:, 0] = Y[:n] == 0
    effects = gene_effects(X, as_target(Y[:n]), gaps)
    assert effects.selected(0.1)[0, 0]
    assert effects.mean[0, 0] > 2
    assert effects.selected(0.1).sum() <= 2


def test_genes_with_next_to_no_values_have_no_effect():
    rng = np.random.default_rng(0)
    X, gaps = noise(rng), np.zeros((40, 600), bool)
    for gene in range(3):
        gaps[gene:, gene] = True
    effects = gene_effects(X, as_target(Y), gaps)
    assert (effects.lfsr[0, :3] > 0.9).all()
    assert np.isfinite(effects.interval(0.9)).all()


def test_blocks_are_fitted_apart_and_without_the_samples_that_lack_them():
    rng = np.random.default_rng(0)
    first, second = noise(rng) + np.outer(Y, sparse(rng)), 100 * noise(rng, genes=50)
    lacking, blocks = (Y == 0) & (np.arange(40) < 24), np.repeat(["rna", "protein"], [600, 50])
    gaps = np.outer(lacking, blocks == "protein")
    both = gene_effects(np.hstack([first, second]), as_target(Y), gaps, blocks=blocks)
    apart = (
        gene_effects(first, as_target(Y)),
        gene_effects(second[~lacking], as_target(Y[~lacking])),
    )
    np.testing.assert_allclose(both.lfsr, np.hstack([one.lfsr for one in apart]), atol=1e-6)


@pytest.mark.parametrize("continuous", [False, True])
def test_one_wild_value_neither_makes_nor_hides_a_find(continuous):
    rng = np.random.default_rng(0)
    y = rng.normal(0, 0.5, 40) if continuous else np.arange(40) < 6
    truth = np.where(np.arange(600) < 30, 3.0, 0)
    X = noise(rng) + np.outer(y, truth)
    X[y.argmax(), :10], X[y.argmax(), 30:40] = -999, 30
    effects = gene_effects(X, as_target(y))
    assert effects.selected(0.1)[0, :10].all()
    assert effects.mean[0, :10].mean() == pytest.approx(3, abs=0.4)
    assert not effects.selected(0.1)[0, 30:40].any()


@pytest.mark.parametrize("flaw", ["lognormal", "one value too large"])
def test_the_error_rate_holds_for_a_skewed_y(flaw):
    rng, results = np.random.default_rng(0), []
    for _ in range(10):
        cause, truth = rng.normal(size=60), sparse(rng)
        y = np.exp(1.5 * cause) if flaw == "lognormal" else 50 + 10 * cause
        y[0] *= 1 if flaw == "lognormal" else 10
        X = noise(rng, 60) * rng.lognormal(0, 0.3, (60, 600)) + np.outer(cause, truth)
        results.append(record(gene_effects(X, as_target(y)), truth))
    finds, false, _ = np.mean(results, axis=0)
    assert finds > 20
    assert false < 0.11


def test_the_error_rate_holds_if_a_small_class_is_noisier():
    rng, y, results = np.random.default_rng(0), np.arange(50) < 10, []
    for _ in range(10):
        truth = sparse(rng, size=3)
        X = noise(rng, 50) * np.where(y, 2, 1)[:, None] + np.outer(y, truth)
        results.append(record(gene_effects(X, as_target(y)), truth))
    assert np.mean(results, axis=0)[1] < 0.12


@pytest.mark.parametrize("per_group", [3, 6])
def test_low_counts_weigh_less(per_group):
    rng, y, weighted, plain = np.random.default_rng(0), np.arange(2 * per_group) % 2, [], []
    for _ in range(6):
        truth, depth = sparse(rng, 1500, 2.0), rng.lognormal(0, 1.0, len(y))
        mean = depth[:, None] * rng.lognormal(4, 1.5, 1500) * 2 ** np.outer(y - 0.5, truth)
        X = np.log2((rng.poisson(mean * rng.gamma(20, 1 / 20, mean.shape)) + 0.5) / depth[:, None])
        weighted.append(record(gene_effects(X, as_target(y), library_sizes=depth), truth))
        plain.append(record(gene_effects(X, as_target(y)), truth))
    finds, false, _ = np.mean(weighted, axis=0)
    assert finds > max(np.mean(plain, axis=0)[0], 60)
    assert false < 0.12
