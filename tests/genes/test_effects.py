import tracemalloc

import numpy as np
import pytest
from genes.known_effects import noise, record, sparse

from bayesdr._util import arrays
from bayesdr.data.datasets import load_leukemia
from bayesdr.genes.design import build_design
from bayesdr.genes.effects import gene_effects, select
from bayesdr.responses import as_target

pytestmark = pytest.mark.filterwarnings("error")


def width(effects, genes):
    lower, upper = effects.interval(0.9)
    return (upper - lower)[0, genes].mean()


@pytest.mark.parametrize("k", [0, 4])
@pytest.mark.parametrize("response", ["balanced", "unbalanced", "continuous"])
def test_false_share_and_coverage(response, k):
    rng, records = np.random.default_rng(0), []
    for _ in range(25):
        y = {
            "balanced": np.arange(40) % 2,
            "unbalanced": np.arange(40) < 7,
            "continuous": rng.normal(0, 0.5, 40),
        }[response]
        truth = sparse(rng)
        effects = gene_effects(noise(rng, k=k) + np.outer(y, truth), as_target(y))
        records.append(record(effects, truth))
    finds, false, coverage = np.mean(records, axis=0)
    assert finds > 15
    assert false < 0.13
    assert 0.85 < coverage < 0.95


def test_a_real_matrix_gives_more_than_t_tests(study):
    from scipy import stats

    golub, rng, ours, theirs = study("golub"), np.random.default_rng(0), [], []
    X, y = golub["X"][golub["y"] == "ALL"], np.arange(47) % 2
    X = X[:, np.ptp(X, axis=0) > 0][:, :1500]
    for _ in range(8):
        truth = sparse(rng, 1500, 0.8) * X.std(axis=0)
        shifted = rng.permutation(X) + np.outer(y, truth)
        ours.append(record(gene_effects(shifted, as_target(y)), truth))
        p = stats.pearsonr(shifted, y[:, None], axis=0).pvalue
        theirs.append(np.sum((stats.false_discovery_control(p) <= 0.1) & (truth != 0)))
    finds, false, _ = np.mean(ours, axis=0)
    assert finds > 1.3 * np.mean(theirs)
    assert false < 0.12


@pytest.mark.parametrize("genes", [1, 20, 600])
def test_noise_seldom_selects_a_gene(genes):
    rng, target = np.random.default_rng(1), as_target(np.arange(40) % 2)
    runs = [gene_effects(noise(rng, genes=genes), target).selected(0.1).any() for _ in range(30)]
    assert np.mean(runs) <= 0.15


def test_a_factor_that_y_moves_is_kept():
    rng, y, records = np.random.default_rng(0), np.arange(50) % 2, []
    for _ in range(30):
        loadings = np.where(np.arange(600) < 300, rng.normal(size=600), 0)
        X = noise(rng, 50) + np.outer(rng.normal(size=50) + 2 * y, loadings)
        records.append(record(gene_effects(X, as_target(y)), 2 * loadings))
    finds, false, coverage = np.mean(records, axis=0)
    assert finds > 200
    assert false < 0.13
    assert coverage > 0.85


def test_leukemia_markers_are_selected():
    X, y = load_leukemia()
    effects = gene_effects(X.to_numpy(), as_target(y))
    for marker in ["M27891_at", "X95735_at", "M23197_at"]:  # CST3, ZYX and CD33
        gene = X.columns.get_loc(marker)
        assert effects.selected(0.1)[0, gene]
        assert effects.mean[0, gene] > 0


def test_contrasts_are_least_squares():
    rng = np.random.default_rng(0)
    y, covariates, X = np.repeat([0, 1, 2], [5, 10, 15]), rng.normal(size=(30, 2)), noise(rng, 30)
    design = build_design(as_target(y, covariates=covariates))
    full = np.column_stack([np.eye(3)[y], covariates])
    fitted = np.linalg.lstsq(full, X)[0]
    adjusted = design.adjusted(design.averaged(X))
    expected = fitted[0] - (10 * fitted[1] + 15 * fitted[2]) / 25
    np.testing.assert_allclose(design.contrasts[:, 0] @ adjusted, expected)
    np.testing.assert_allclose(design.residuals(adjusted), X - full @ fitted, atol=1e-10)
    assert design.df == 25


def test_many_classes():
    rng, y, false = np.random.default_rng(0), np.arange(48) % 4, []
    for _ in range(6):
        X = noise(rng, 48)
        X[:, :40] += 2.0 * (y[:, None] == np.arange(40) % 4)
        effects = gene_effects(X, as_target(y))
        best, lfsr = effects.overall()
        assert np.mean(best[:40] == np.arange(40) % 4) >= 0.95
        assert effects.mean[best[:40], np.arange(40)].mean() == pytest.approx(2, abs=0.2)
        assert select(lfsr, 0.1)[:40].all()
        false.append(select(lfsr, 0.1)[40:].sum() / select(lfsr, 0.1).sum())
    assert np.mean(false) < 0.12


def test_survival_genes_that_raise_the_hazard_are_positive():
    rng = np.random.default_rng(0)
    X, risk = noise(rng, 150), rng.normal(size=150)
    X[:, :20] += risk[:, None]
    time, limit = rng.exponential(np.exp(-risk)), rng.exponential(2, 150)
    effects = gene_effects(X, as_target(np.minimum(time, limit), event=time < limit))
    assert effects.selected(0.1)[0, :20].all()
    assert (effects.mean[0, :20] > 0).all()
    assert effects.selected(0.1)[0, 20:].sum() <= 5


def test_genes_that_follow_a_confounded_batch_are_not_selected():
    rng, y, adjusted, ignored = np.random.default_rng(0), np.arange(60) < 30, [], []
    batch = y ^ (np.arange(60) % 5 == 0)
    for _ in range(8):
        truth = sparse(rng)
        X = noise(rng, 60) + np.outer(y, truth) + np.outer(batch, sparse(rng, size=3)[::-1])
        adjusted.append(record(gene_effects(X, as_target(y, covariates=batch)), truth)[1])
        ignored.append(record(gene_effects(X, as_target(y)), truth)[1])
    assert np.mean(adjusted) <= 0.1 < np.mean(ignored)


@pytest.mark.parametrize("continuous", [False, True])
def test_replicates_count_once(continuous):
    rng = np.random.default_rng(0)
    y = rng.normal(size=40) if continuous else np.arange(40) % 2
    X = noise(rng) + np.outer(y, sparse(rng))
    once = gene_effects(X, as_target(y))
    rows = np.r_[np.arange(40), np.arange(40), np.arange(10)]
    copied = gene_effects(X[rows], as_target(y[rows], groups=rows))
    np.testing.assert_allclose(copied.interval(0.9), once.interval(0.9), atol=1e-6)
    jittered = gene_effects(
        X[rows] + rng.normal(0, 0.02, (90, 600)), as_target(y[rows], groups=rows)
    )
    assert width(jittered, slice(60)) > 0.99 * width(once, slice(60))


def test_a_pairs_own_level_does_not_matter():
    rng, target = np.random.default_rng(0), as_target(np.arange(40) % 2, groups=np.arange(40) // 2)
    X = noise(rng) + np.outer(target.y, sparse(rng))
    moved = X + 10 * noise(rng)[target.groups]
    np.testing.assert_allclose(
        gene_effects(moved, target).mean, gene_effects(X, target).mean, atol=1e-8
    )


@pytest.mark.parametrize("singles", [0, 10])
def test_pairs_are_blocked(singles):
    rng, blocked, ignored = np.random.default_rng(0), [], []
    groups = np.r_[np.arange(40) // 2, 20 + np.arange(singles)]
    y = np.arange(len(groups)) % 2
    for _ in range(8):
        truth = sparse(rng, size=1.5)
        X = noise(rng, len(y)) + np.outer(y, truth) + 2 * rng.normal(size=(30, 600))[groups]
        blocked.append(record(gene_effects(X, as_target(y, groups=groups)), truth))
        ignored.append(record(gene_effects(X, as_target(y)), truth))
    finds, false, coverage = np.mean(blocked, axis=0)
    assert finds > np.mean(ignored, axis=0)[0]
    assert false < 0.13
    assert coverage > 0.85


@pytest.mark.parametrize("n", [6, 40])
@pytest.mark.parametrize("jitter", [0, 1e-9])
def test_a_small_perfect_separator_is_selected(n, jitter):
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    X = noise(rng, n)
    X[:, 0] = 5 + 0.001 * y + jitter * rng.normal(size=n)
    effects = gene_effects(X, as_target(y))
    assert effects.selected(0.1)[0, 0]
    assert effects.mean[0, 0] == pytest.approx(0.001, rel=0.02)


def test_ties_in_discrete_data_are_not_taken_for_separators():
    X = np.random.default_rng(0).integers(2, size=(8, 2000)).astype(float)
    y = np.arange(8) % 2
    assert (y[:, None] == X).all(axis=0).any()
    assert not gene_effects(X, as_target(y)).selected(0.1).any()


@pytest.mark.parametrize("constant", [1, 600])
def test_constant_genes(constant):
    X = noise(np.random.default_rng(0))
    X[:, :constant] = 0.1
    effects = gene_effects(X, as_target(np.arange(40) % 2))
    assert (effects.lfsr[:, :constant] == 1).all()
    for values in (effects.mean, *effects.interval(0.9), *effects.interval(0.9, "hdi")):
        assert not values[:, :constant].any()
        assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("n", "genes"), [(6, 1), (6, 500), (30, 1), (30, 2), (200, 70), (10_000, 40)]
)
def test_any_shape(n, genes):
    X, y = noise(np.random.default_rng(0), n, genes), np.arange(n) % 2
    X[:, 0] += 20 * y
    effects = gene_effects(X, as_target(y))
    lower, upper = effects.interval(0.99)
    assert effects.selected(0.1)[0, 0]
    assert lower[0, 0] < X[y == 1, 0].mean() - X[y == 0, 0].mean() < upper[0, 0]
    assert upper[0, 0] - lower[0, 0] < 30 / np.sqrt(n)


def test_units_and_order_change_no_conclusion():
    rng = np.random.default_rng(0)
    y, order = rng.normal(size=40), rng.permutation(40)
    X = noise(rng) + np.outer(y, sparse(rng))
    first = gene_effects(X, as_target(y))
    second = gene_effects(1e-7 * (X[order, ::-1] + 50), as_target(-1e5 * y[order] + 3))
    np.testing.assert_allclose(second.lfsr[:, ::-1], first.lfsr, atol=1e-6)
    np.testing.assert_allclose(-1e12 * second.mean[:, ::-1], first.mean, atol=1e-6)
    np.testing.assert_allclose(1e7 * second.scale[::-1], first.scale)


def test_a_memory_map_is_read_in_blocks(tmp_path, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    np.save(
        tmp_path / "X.npy", (noise(rng, 200, 20_000) + np.outer(y, sparse(rng, 20_000))).astype("f")
    )
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    monkeypatch.setattr("bayesdr.genes.factors.MOST_TRAINING_GENES", 500)
    whole = gene_effects(np.array(X, dtype=float), as_target(y))
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 100_000)
    tracemalloc.start()
    mapped = gene_effects(X, as_target(y))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    np.testing.assert_allclose(mapped.mean, whole.mean, atol=1e-8)


def test_designs_that_cannot_be_fitted_are_refused():
    X, y = noise(np.random.default_rng(0), 12), np.arange(12) % 2
    with pytest.raises(ValueError, match="confounded"):
        gene_effects(X, as_target(y, covariates=3 * y))
    with pytest.raises(ValueError, match="2 independent samples"):
        gene_effects(X, as_target(y, groups=y))
