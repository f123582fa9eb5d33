"""Gaps that are filled from a sample's other genes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesdr as bdr
from bayesdr._util import arrays
from bayesdr.evaluation.panels import Panels
from bayesdr.evaluation.splitting import Fold
from bayesdr.preparation import Preparation, as_matrix, read_scale

QUICK = {"draws": 200, "chains": 2, "n_resamples": 10}


def learn(X, panel=None):
    matrix = as_matrix(X)
    return Preparation.learn(matrix, np.arange(len(X)), read_scale(matrix, "auto").scales, panel)


def correlated(rng, n, p):
    """Values and their three factors, which hold about 90% of the variance."""
    factors = rng.normal(size=(n, 3))
    X = factors @ rng.normal(size=(3, p)) + rng.normal(0, 0.5, (n, p))
    return pd.DataFrame(X + 10).add_prefix("g"), factors


@pytest.mark.parametrize(("n", "p"), [(40, 400), (400, 40)])
@pytest.mark.parametrize("share", [0.05, 0.3])
def test_filled_values_are_far_nearer_the_truth_than_means(n, p, share):
    rng = np.random.default_rng(0)
    X, _ = correlated(rng, 2 * n, p)
    hidden = rng.random(X.shape) < share
    gappy = X.mask(hidden)
    preparation, _, notes = learn(gappy[:n])
    filled = preparation.apply(as_matrix(gappy)).X
    assert_array_equal(filled[~hidden], X.to_numpy()[~hidden])
    for rows in slice(0, n), slice(n, None):
        errors, with_means = (
            np.square(guess - X.to_numpy())[rows][hidden[rows]].mean()
            for guess in (filled, gappy[:n].mean().to_numpy())
        )
        assert errors < 0.45 * with_means
    assert "from each sample's other genes" in notes[-1]


def test_slabs_change_nothing_and_a_constant_gene_stays_so(monkeypatch):
    rng = np.random.default_rng(0)
    X = correlated(rng, 30, 300)[0].assign(g7=0.1)
    X = X.mask(rng.random(X.shape) < 0.1)
    expected = learn(X)[1].X
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 1000)
    assert_allclose(learn(X)[1].X, expected)
    assert np.ptp(expected[:, 7]) == 0


def test_a_panel_does_not_borrow_from_genes_outside_it():
    rng = np.random.default_rng(0)
    X = correlated(rng, 40, 200)[0]
    X = X.mask(rng.random(X.shape) < 0.1)
    panel = X.columns[:20]
    assert_allclose(learn(X, panel=panel)[1].X, X[panel].fillna(X.mean()))


def study_with_patchy_samples():
    """A fifth of the samples lack 70% of their values, as on a smaller array."""
    rng = np.random.default_rng(0)
    X, factors = correlated(rng, 200, 300)
    patchy = np.arange(len(X)) % 5 == 0
    X = X.mask(rng.random(X.shape) < np.where(patchy, 0.7, 0.02)[:, None])
    return X, factors[:, 0] + rng.normal(0, 0.3, len(X)), patchy


def test_samples_as_patchy_as_some_in_training_are_predicted_well(tmp_path):
    X, y, patchy = study_with_patchy_samples()
    model = bdr.BayesDRRegressor(**QUICK).fit(X[:100], y[:100])
    table = model.predict_summary(X[100:])
    errors = np.square(table["prediction"] - y[100:])[patchy[100:]]
    assert errors.mean() < 0.25  # 0.09 is noise; the mean of y gives 1
    assert not table["unusual"].any()
    assert model.predict_summary(X[100:101] * np.nan)["unusual"].all()
    model.save(tmp_path / "model.nc", samples=False)
    assert_allclose(bdr.load(tmp_path / "model.nc").predict(X[100:]), table["prediction"])


def test_the_equations_table_alone_fills_gaps_as_the_model_does():
    X, y, _ = study_with_patchy_samples()
    model = bdr.BayesDRRegressor(**QUICK).fit(X[:100], y[:100])
    equation = model.equation()
    table, x = equation.table.query("kind == 'gene'"), X.iloc[100]
    z, filled = (x - table["centre"]) / table["spread"], x.fillna(table["if_missing"])
    for _, f in table.filter(like="factor_").items():
        s = (z * f).sum() / (1 + np.square(f[x.notna()]).sum())
        filled += x.isna() * table["at_random"] * table["spread"] * s * f
    score = equation.intercept + filled @ table["coefficient"]
    assert score == pytest.approx(model.predict(X[100:101])[0], abs=1e-3)


@pytest.mark.parametrize("design", ["plain", "blocks", "cohorts"])
def test_a_signature_is_chosen_and_scored_on_its_own_genes(design):
    X, y, _ = study_with_patchy_samples()
    X, y, cohorts = X[:100], y[:100], np.arange(100) % 2 if design == "cohorts" else None
    given = {"a": X.iloc[:, :200], "b": X.iloc[:, 200:]} if design == "blocks" else X
    model = bdr.BayesDRRegressor(**QUICK).fit(given, y, cohorts=cohorts)
    first, second = np.arange(100).reshape(2, 50)
    folds = [Fold(0, 0, first, second), Fold(0, 1, second, first)]
    panels = Panels.ranked(model, folds, 10)
    # Each gene's gaps share one value in a cohort, so they hold nothing of other genes.
    assert min(np.unique(gene, return_counts=True)[1].max() for gene in panels.X.T) > 3
    assert model.signature(cv=3, sizes=[5, 20]).model.predict(given).shape == (100,)
