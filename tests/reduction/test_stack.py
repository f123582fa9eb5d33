import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesdr._util import arrays
from bayesdr.reduction import Stack, scaled_genes
from bayesdr.reduction.stack import learner as stack_learner
from bayesdr.reduction.stack import ranking, sums
from bayesdr.reduction.stack.terms import ALL_GENES, TERMS, terms_for
from bayesdr.responses import as_target
from bayesdr.samples.splits import folds, halves

KINDS = ["binary", "multiclass", "ordinal", "continuous", "survival"]
every_kind = pytest.mark.parametrize("kind", KINDS)
wide_and_tall = pytest.mark.parametrize("n_genes", [80, 8])


def planted(kind, n=48, n_genes=120, n_covariates=0, seed=0):
    """Genes of unequal scale; the first five follow the response."""
    rng = np.random.default_rng(seed)
    covariates = rng.normal(size=(n, n_covariates))
    X = rng.normal(size=(n, n_genes)) + rng.normal(size=(n, 1)) * rng.normal(size=n_genes) / 2
    event = None
    if kind in ("binary", "multiclass", "ordinal"):
        y = np.arange(n) % (2 if kind == "binary" else 3)
        X[:, :5] += 2.5 * (y[:, None] == np.arange(n_genes)[:5] % (y.max() + 1))
    else:
        y = rng.normal(size=n)
        X[:, :5] += 1.5 * y[:, None]
        if kind == "survival":
            y, event = rng.exponential(size=n) * np.exp(-2 * y), rng.random(n) < 0.8
    X = (X + covariates.sum(axis=1, keepdims=True)) * rng.lognormal(0, 0.4, n_genes) + 7
    if kind == "ordinal":
        y = pd.Categorical(y, ordered=True)
    return X, as_target(y, event=event, covariates=covariates)


def splits_of(target, n_folds=4, repeats=1):
    return folds(target, n_folds, np.random.default_rng(0), repeats)


def cross_fitted(X, target, splits=None):
    return Stack().learner(X, target.covariates).cross_fit(target, splits or splits_of(target))


def agreement(terms, target):
    y = target.unordered().columns - target.unordered().columns.mean(axis=0)
    terms = terms.reshape(len(y), -1, y.shape[1]).transpose(1, 0, 2)
    if y.shape[1] > 1:
        terms = terms - terms.mean(axis=2, keepdims=True)
    return np.array([np.corrcoef(term.ravel(), y.ravel())[0, 1] for term in terms])


def slow_terms(X, target, rows, on_sums=False):
    """The recipe of the manual, with explicit inverses and refits."""
    design, part, n = target.design, target.take(rows), len(rows)
    free = X - design @ np.linalg.lstsq(design, X)[0]
    sd = free.std(axis=0)
    scale = 1 / (sd + 2 * np.median(sd))
    Z = free * scale
    weights, columns = (part.weights, part.columns) if on_sums else part.working()
    if target.ordered:
        columns = (part.y[:, None] > np.arange(target.n_classes - 1)).astype(float)

    def adjusted(values, w):
        """For all samples, by weighted least squares on the rows."""
        root = np.sqrt(w)[:, None]
        return values - design @ np.linalg.lstsq(root * part.design, root * values[rows])[0]

    def system(variance, w):
        A, root = adjusted(Z, w), np.sqrt(w)[:, None]
        variance = variance * w.sum() / (w @ np.square(A[rows]) @ variance)
        basis = np.linalg.qr(root * part.design)[0]
        A = root * A[rows]
        return A, variance, (A * variance) @ A.T + 100 * w.sum() * basis @ basis.T

    def response(values, w):
        padded = np.zeros((len(X), values.shape[1]))
        padded[rows] = values
        return np.sqrt(w)[:, None] * adjusted(padded, w)[rows]

    def penalty(term, variance):
        if term.penalty(target) is not None:
            return term.penalty(target)
        grid, K = np.logspace(-6, 0, 25), system(variance, weights)[2]
        deviance = np.array(
            [
                (n - design.shape[1]) * np.log(np.sum(y * np.linalg.solve(V, y)))
                + np.linalg.slogdet(V)[1]
                for V in K + grid[:, None, None] * np.eye(n)
            ]
        )
        return np.exp(np.average(np.log(grid), weights=np.exp((deviance.min() - deviance) / 2)))

    def slopes(term, variance, values, w):
        A, scaled, K = system(variance, w)
        dual = np.linalg.solve(K + penalty(term, variance) * np.eye(n), response(values, w))
        return scaled[:, None] * A.T @ dual

    y, even, trusted = response(columns, weights), np.ones(len(sd)), weights
    if target.has_outliers and on_sums:
        errors = y - adjusted(Z, weights)[rows] @ slopes(ALL_GENES, even, columns, weights)
        limit = 2.5 * np.abs(errors).mean(axis=0)
        columns = columns - errors + errors.clip(-limit, limit)
    elif target.has_outliers:
        K, miss = system(even, weights)[2] + penalty(ALL_GENES, even) * np.eye(n), np.empty(n)
        for i in range(n):
            rest = np.arange(n) != i
            miss[i] = np.linalg.norm(y[i] - K[i, rest] @ np.linalg.solve(K[rest][:, rest], y[rest]))
        trusted = weights * 2.5 / (2 + (miss / (1.25 * miss.mean())) ** 2)
    dense = slopes(ALL_GENES, even, columns, trusted)

    A, gram = system(even, weights)[0], Z @ Z.T
    within = np.sqrt(np.square(A - y @ np.linalg.lstsq(y, A, rcond=1e-8)[0]).mean(axis=0))
    inverse = np.linalg.inv(gram / (0.1 * np.trace(gram) / len(X)) + np.eye(len(X)))
    moderated = within + np.median(sd) * scale
    whitened = np.sqrt(np.diag(Z.T @ inverse @ Z))
    rankings = {
        "t": (y.T @ A / within, 1 / within),
        "moderated": (y.T @ A / moderated, 1 / moderated),
        "whitened": (dense.T / whitened, 1),
        "coexpression": (Z.std(axis=0, keepdims=True) / whitened, 1),
    }
    out = []
    for term in terms_for(target):
        variance = even
        if term.ranking:
            statistic, unit = rankings[term.ranking]
            share = np.abs(statistic) ** term.power
            share = (share / share.sum(axis=1, keepdims=True)).sum(axis=0)
            variance = share * (share > 1e-3 * share.max()) * unit**2
        t2 = np.square(rankings[term.ranking or "t"][0])
        chance = 2 * np.log(t2.size) * np.median(t2) / 0.455
        doubt = min(chance / t2.max(), 1) ** ranking.DOUBT_POWER
        start = dense * doubt * term.corrects_all_genes(target)
        total = start + slopes(term, variance, columns - Z[rows] @ start, trusted)
        out.append(adjusted(Z, trusted) @ total @ term.outputs(target))
    return np.hstack(out)


@pytest.fixture
def on_sums(monkeypatch):
    monkeypatch.setattr(sums, "LEAST_SAMPLES", 0)


@every_kind
def test_sums_of_products_match_a_slow_and_obvious_computation(kind, on_sums):
    X, target = planted(kind, 60, 12, n_covariates=2)
    rows = splits_of(target)[0][0]
    projection = next(Stack().learner(X, target.covariates).refit(target, [rows]))
    expected = slow_terms(X, target, rows, on_sums=True)
    np.testing.assert_allclose(projection(X, target.covariates), expected, atol=1e-5)


@every_kind
def test_first_order_halves_vary_as_true_halves_do(kind, on_sums):
    X, target = planted(kind, 600, 20, n_covariates=1)
    X += np.random.default_rng(1).normal(0, 3, X.shape)
    learner = Stack().learner(X, target.covariates)
    subsets = halves(target, 30, np.random.default_rng(0))
    quick, true = (
        np.array([fit(X, target.covariates) for fit in method(target, subsets)])
        for method in (learner.resample, learner.refit)
    )
    ratio = quick.std(axis=0).mean(axis=0) / true.std(axis=0).mean(axis=0)
    assert 0.7 < ratio.min() <= ratio.max() < 1.4
    assert np.corrcoef(quick.mean(axis=0).ravel(), true.mean(axis=0).ravel())[0, 1] > 0.99


def test_halves_differ_from_refits_only_by_the_penalties_that_they_keep():
    for kind, tolerance in ("binary", 1e-10), ("continuous", 0.3):
        X, target = planted(kind)
        learner = Stack().learner(X, target.covariates)
        subsets = halves(target, 2, np.random.default_rng(0))
        quick, true = (
            np.array([fit(X) for fit in method(target, subsets)])
            for method in (learner.resample, learner.refit)
        )
        assert np.linalg.norm(quick - true) <= tolerance * np.linalg.norm(true)


def test_a_small_informative_block_is_not_drowned_whatever_its_units():
    rng, target = np.random.default_rng(0), as_target(np.arange(80) % 2)
    X = np.hstack(
        [rng.normal(size=(80, 30)) + 0.5 * target.y[:, None], rng.normal(size=(80, 3000))]
    )
    blocks, splits = np.repeat([0, 1], [30, 3000]), splits_of(target)
    terms, in_other_units = (
        Stack().learner(each, target.covariates, blocks).cross_fit(target, splits)
        for each in (X, X * np.where(blocks, 1000, 1))
    )
    np.testing.assert_allclose(terms, in_other_units, atol=1e-6)
    assert agreement(terms, target).max() > agreement(cross_fitted(X, target), target).max() + 0.2


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 0, 3, 1]])
def test_ordered_terms_use_the_order_and_unordered_ones_ignore_it(order):
    rng, level = np.random.default_rng(0), np.arange(120) % 4
    X = rng.normal(size=(120, 200))
    X[:, :20] += 0.5 * level[:, None]
    y = pd.Categorical(level, order, ordered=True)
    stack, target = Stack().fit(X, y), as_target(y)
    found = agreement(cross_fitted(X, target), target)
    ordered, unordered = (
        found[stack.term_names().index(name)] for name in ("all genes", "all genes, unordered")
    )
    assert (ordered > unordered) == (order == sorted(order))
    assert "The order of the classes helps" in stack.describe_weights(np.eye(len(found))[0])


@every_kind
@wide_and_tall
def test_terms_match_a_slow_and_obvious_computation(kind, n_genes):
    X, target = planted(kind, 36, n_genes, n_covariates=2)
    rows = splits_of(target)[0][0]
    projection = next(Stack().learner(X, target.covariates).refit(target, [rows]))
    expected = slow_terms(X, target, rows)
    np.testing.assert_allclose(projection(X, target.covariates), expected, atol=1e-5)


@every_kind
@wide_and_tall
def test_cross_fit_is_the_refits_applied_to_held_out_samples(kind, n_genes):
    X, target = planted(kind, n_genes=n_genes, n_covariates=1)
    learner, splits = Stack().learner(X, target.covariates), splits_of(target, repeats=2)
    expected = np.zeros_like(learner.fit(target)(X, target.covariates))
    for (_, test), fit in zip(splits, learner.refit(target, [s[0] for s in splits]), strict=True):
        expected[test] += fit(X[test], target.covariates[test]) / 2
    np.testing.assert_allclose(learner.cross_fit(target, splits), expected, atol=1e-6)


@every_kind
def test_a_mix_is_applied_to_each_refit(kind):
    X, target = planted(kind, n_covariates=1)
    learner, rng = Stack().learner(X, target.covariates), np.random.default_rng(0)
    subsets = halves(target, 3, rng)
    plain = list(learner.refit(target, subsets))
    mixes = rng.normal(size=(3, plain[0].directions.shape[1], 2))
    for fit, mix, mixed in zip(plain, mixes, learner.refit(target, subsets, mixes), strict=True):
        np.testing.assert_allclose(mixed.directions, fit.directions @ mix, atol=1e-10)
        np.testing.assert_allclose(mixed.adjustment, fit.adjustment @ mix, atol=1e-9)


@every_kind
def test_slabs_and_batches_change_nothing(kind, monkeypatch):
    X, target = planted(kind, n_genes=700, n_covariates=1)

    def everything():
        learner, splits = Stack().learner(X, target.covariates), splits_of(target)
        return learner.fit(target).directions, learner.cross_fit(target, splits)

    expected = everything()
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 5000)
    monkeypatch.setattr(scaled_genes, "STORED_SLABS", 1)
    monkeypatch.setattr(stack_learner, "BATCH_CELLS", 1)
    for found, wanted in zip(everything(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-7)


def test_a_memory_map_is_never_loaded_whole(tmp_path, monkeypatch):
    X, target = planted("binary", n=400, n_genes=20_000)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 100_000)
    tracemalloc.start()
    directions = Stack().learner(mapped, target.covariates).fit(target).directions
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes
    assert np.abs(directions[:, 0]).argmax() < 5


@every_kind
@wide_and_tall
def test_held_out_responses_cannot_reach_their_own_terms(kind, n_genes, on_sums):
    X, target = planted(kind, n_genes=n_genes, n_covariates=1)
    splits = splits_of(target)
    train, test = splits[0]
    y = target.y.copy()
    y[test] = (y[test] + 1) % target.n_classes if target.n_classes else y[test] * 50 + 3
    changed, learner = replace(target, y=y), Stack().learner(X, target.covariates)
    before, after = learner.cross_fit(target, splits), learner.cross_fit(changed, splits)
    np.testing.assert_allclose(before[test], after[test], atol=1e-10)
    assert not np.allclose(before[train], after[train])


@every_kind
def test_every_term_rises_with_the_response(kind):
    X, target = planted(kind, n=80)
    assert agreement(cross_fitted(X, target), target).min() > 0.2


def test_terms_are_unrelated_to_random_labels():
    rng, target = np.random.default_rng(0), as_target(np.arange(40) % 2)
    found = [agreement(cross_fitted(rng.normal(size=(40, 200)), target), target) for _ in range(40)]
    assert np.abs(np.mean(found, axis=0)).max() < 0.1


@every_kind
def test_units_and_origins_do_not_matter(kind):
    X, target = planted(kind)
    expected = cross_fitted(X, target)
    for factor, offset in [(1e-8, 0), (1e8, 0), (1, 1e5)]:
        np.testing.assert_allclose(cross_fitted(X * factor + offset, target), expected, atol=1e-5)
    if kind == "continuous":
        moved = cross_fitted(X, replace(target, y=1e-6 * target.y + 1), splits_of(target))
        np.testing.assert_allclose(moved * 1e6, expected, atol=1e-5)


@every_kind
def test_replicates_count_once(kind):
    X, target = planted(kind)
    twice = np.tile(np.arange(len(X)), 2)
    once = Stack().fit(X, target).directions_
    doubled = Stack().fit(X[twice], target.take(twice)).directions_
    # Not exactly: whitening and the weights against outliers see each copy's twin.
    assert np.linalg.norm(doubled - once) < 0.05 * np.linalg.norm(once)


def test_replicates_do_not_pass_for_a_response_without_noise():
    rng = np.random.default_rng(0)
    X, y, twice = rng.normal(size=(40, 40)), rng.normal(size=40), np.tile(np.arange(40), 2)
    once, grouped, ungrouped = (
        np.linalg.norm(Stack().fit(X[rows], y[rows], groups=groups).directions_[:, -1])
        for rows, groups in [(twice[:40], None), (twice, twice), (twice, None)]
    )
    assert grouped == pytest.approx(once, rel=0.05)
    assert ungrouped > 3 * once


def test_terms_carry_only_what_genes_add_to_the_covariates():
    rng = np.random.default_rng(0)
    age = rng.normal(size=80)
    X, y = rng.normal(size=(80, 100)) + age[:, None], 3 * age + rng.normal(size=80)
    adjusted = as_target(y, covariates=age)
    assert agreement(cross_fitted(X, as_target(y)), adjusted).min() > 0.6
    assert np.abs(agreement(cross_fitted(X, adjusted), adjusted)).max() < 0.25


@every_kind
def test_constant_genes_get_no_weight(kind):
    X, target = planted(kind)
    train, _ = splits_of(target)[0]
    X[:, 10], X[train, 11] = 0.1, 0.3
    learner = Stack().learner(X, target.covariates)
    assert not learner.fit(target).directions[10].any()
    assert not next(learner.refit(target, [train])).directions[10:12].any()


@pytest.mark.filterwarnings("error")
@every_kind
@pytest.mark.parametrize(
    ("n", "n_genes", "varying"), [(4, 5, 5), (6, 30, 30), (12, 5, 1), (12, 30, 0)]
)
def test_tiny_and_empty_studies_give_finite_terms(kind, n, n_genes, varying):
    X, target = planted(kind, n, n_genes, n_covariates=1)
    X[:, varying:] = 1.0
    learner, splits = Stack().learner(X, target.covariates), splits_of(target, 2)
    terms = learner.cross_fit(target, splits)
    assert np.isfinite(terms).all()
    assert learner.fit(target).directions.any() == bool(varying)


@pytest.mark.filterwarnings("error")
def test_a_class_absent_from_the_training_rows_leaves_the_others_apart():
    X, target = planted("multiclass")
    rows = np.flatnonzero(target.y < 2)
    terms = next(Stack().learner(X, target.covariates).refit(target, [rows]))(X[rows])
    assert (terms.reshape(len(rows), -1, 3).argmax(axis=2) == target.y[rows, None]).mean() > 0.95


@pytest.mark.parametrize("n_positive", [20, 4])
def test_a_perfect_separator_of_small_amplitude_is_used(n_positive):
    y = (np.arange(40) < n_positive).astype(int)
    X = np.random.default_rng(0).normal(size=(40, 2000))
    X[:, 77] = 5 + 1e-3 * y
    assert np.flatnonzero(Stack().fit(X, y).directions_[:, 0]).tolist() == [77]
    assert agreement(cross_fitted(X, as_target(y)), as_target(y))[0] > 0.99


def test_whitening_finds_genes_under_a_factor_confounded_with_y():
    rng, target = np.random.default_rng(0), as_target(np.arange(60) % 2)
    factor = rng.normal(target.y)[:, None]
    X = rng.normal(size=(60, 1000)) + 2 * factor * rng.normal(size=1000)
    X[:, :10] += 1.5 * target.y[:, None]
    names = [term.name for term in TERMS]
    found = dict(zip(names, agreement(cross_fitted(X, target), target), strict=True))
    assert found["some genes, whitened"] > max(found["some genes"] + 0.1, 0.8)


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_coexpressed_genes_are_found_among_noisier_ones(kind):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(60, 6))
    X = np.hstack([factors @ rng.normal(size=(6, 40)), np.zeros((60, 3000))])
    X += rng.normal(size=X.shape) * np.repeat([0.5, 3], [40, 3000])
    y = factors.sum(axis=1)
    target, names = as_target(y > 0 if kind == "binary" else y), [term.name for term in TERMS]
    found = dict(zip(names, agreement(cross_fitted(X, target), target), strict=True))
    assert found["co-expressed genes"] > found["all genes"]


def test_one_strong_gene_for_survival_is_not_diluted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(450, 2000)) + 0.4 * rng.normal(size=(450, 5)) @ rng.normal(size=(5, 2000))
    times = rng.exponential(size=150) * np.exp(-X[:150, 0])
    stack = Stack().fit(X[:150], as_target(times, event=rng.random(150) < 0.7))
    assert np.corrcoef(stack.transform(X[150:])[:, 1], X[150:, 0])[0, 1] > 0.95


def test_a_wild_response_does_not_spoil_a_precise_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))
    y = X.sum(axis=1) + rng.normal(0, 0.1, 300)
    y[0] += 30
    found = Stack().fit(X[:100], y[:100]).directions_[:, -1]
    least_squares = np.linalg.lstsq(X[:100], y[:100])[0]
    assert np.linalg.norm(found - 1) < np.linalg.norm(least_squares - 1) / 2


def test_weights_are_put_into_words():
    fitted = Stack().fit(*planted("binary"))
    says = dict(zip(fitted.term_names(), map(fitted.describe_weights, np.eye(8)), strict=True))
    assert "looks dense" in says["all genes"]
    assert "does not help" in says["few genes"]
    assert "looks sparse" in says["few genes, whitened"]
    assert "genes helps" in says["few genes, whitened"]
    assert "may be sparse or dense" in fitted.describe_weights(np.full(8, 1 / 8))


def test_it_works_alone_in_a_pipeline():
    X, target = planted("multiclass")
    pipeline = make_pipeline(Stack(), LogisticRegression())
    assert cross_val_score(pipeline, X, target.y, cv=3).mean() > 0.8


@parametrize_with_checks([Stack()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
