"""What a covariate is, and what its gaps and slips do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesdr as bdr
from bayesdr.study.association import association, indicators
from bayesdr.study.covariates import Covariate, wild_values
from bayesdr.study.study import as_study

pytestmark = pytest.mark.filterwarnings("ignore::bayesdr.preparation.inputs.DataWarning")


def batched(n_levels, n_samples=140, strength=1.0, seed=0):
    """Genes and y that both follow a batch, and have nothing else in common."""
    rng = np.random.default_rng(seed)
    batch = rng.permutation(np.arange(n_samples) % n_levels)
    X = rng.normal(size=(n_samples, 500)) + strength * rng.normal(size=(n_levels, 500))[batch]
    y = rng.random(n_samples) < rng.permutation(np.linspace(0.1, 0.9, n_levels))[batch]
    return X, y, batch + 1


def n_called(study):
    """How many genes a plain regression on the study's design calls, by Bonferroni at 5%."""
    target = study.target
    found = association(study.X, target.columns, target.design)
    return int(np.sum(stats.f.sf(found.ratios, found.df, found.df_left) < 0.05 / study.X.shape[1]))


def test_association_is_the_analysis_of_variance():
    X, _, batch = batched(5)
    expected = stats.f_oneway(*(X[batch == level] for level in range(1, 6))).statistic
    assert_allclose(association(X, indicators(batch)).ratios, expected)


@pytest.mark.parametrize(("n_levels", "strength"), [(6, 1), (14, 1), (14, 0.2), (45, 1)])
@pytest.mark.parametrize("spelling", ["integers", "floats", "gap", "dates"])
def test_a_numbered_batch_makes_no_false_genes(n_levels, strength, spelling):
    X, y, batch = batched(n_levels, strength=strength)
    column = {
        "integers": batch,
        "floats": batch * 1.0,
        "gap": np.where(np.arange(140) == 5, np.nan, batch),
        "dates": 20200100 + 100 * (batch // 9) + 3 * (batch % 9),
    }[spelling]
    study = as_study(X, y, pd.DataFrame({"v": column}))
    assert study.data.reading.treatments["v"] in ("levels", "both")
    assert np.linalg.matrix_rank(study.target.design) == study.target.design.shape[1] == n_levels
    assert n_called(study) <= 1


def test_age_in_whole_years_is_a_slope_among_real_genes(read):
    X = bdr.datasets.load_all()[0].iloc[:, :3000]
    rng = np.random.default_rng(0)
    ages = {f"v{width}": rng.integers(40, 40 + width, len(X)) for width in (14, 25, 40, 70)}
    ages = pd.DataFrame(ages | {"age": rng.integers(5, 12, len(X))})
    X = X + np.outer(ages["v25"], rng.normal(0, 0.05, X.shape[1]))
    data = read(X, ages["v25"] + rng.normal(size=len(X)), ages)
    assert set(data.reading.treatments.values()) == {"slope"}


def test_users_can_say_what_a_covariate_is(read):
    X, y, batch = batched(14)
    column = pd.Series(batch, name="v")
    assert read(X, y, column.astype("Float64")).reading.treatments == {"v": "slope"}
    assert read(X, y, column.astype("category")).reading.treatments == {"v": "levels"}
    assert read(X, y, column.rename("SeqRun_ID")).reading.treatments == {"SeqRun_ID": "levels"}


def test_folds_inherit_the_types(read):
    X, y, batch = batched(10, n_samples=40, strength=0)
    data = read(X, y, pd.Series(batch, name="v"))
    part = as_study(data.take(np.arange(30)), None)
    assert part.encoding.covariates[0].slope is None


def test_slope_and_levels_serve_a_number_not_seen():
    column = pd.Series(np.repeat([20, 30, 40, 60, 70], 3), name="v")
    covariate = Covariate.learn(column, "both")
    design = np.column_stack([np.ones(15), covariate.encode(column)])
    weights = np.linalg.solve(design.T @ design, design.T @ (2.0 * column))
    assert_allclose(weights[0] + covariate.encode(pd.Series([50])) @ weights[1:], 100)


@pytest.mark.parametrize("share", [0.1, 0.25, 0.5])
@pytest.mark.parametrize("numeric", [False, True])
def test_gaps_in_a_confounder_make_no_false_genes(share, numeric):
    X, y, batch = batched(2 if numeric else 4, n_samples=200, strength=1.5)
    rng = np.random.default_rng(1)
    column = pd.Series(
        batch + rng.normal(0, 0.01, 200) if numeric else np.array(list("-abcd"))[batch]
    )
    gaps = rng.random(200) < share
    study = as_study(X, y, column.mask(gaps).rename("v"))
    assert study.data.left_out == [str(row) for row in np.flatnonzero(gaps)]
    assert "without a value of covariate 'v'" in str(study.data.reading)
    assert n_called(study) <= 1


def test_a_batch_that_is_missing_from_the_sheet_is_left_out(read):
    X, _, batch = batched(4)
    y = np.random.default_rng(0).random(140) < np.where(batch == 4, 0.95, 0.3)
    assert len(read(X, y, pd.Series(batch).mask(batch == 4)).left_out) == 35


def test_gaps_that_confound_nothing_cost_no_samples(read):
    X, y, batch = batched(4, strength=0)
    data = read(X, y, pd.Series(batch).mask(np.arange(140) % 4 == 0))
    assert not data.left_out
    assert "35 missing covariate values" in str(data.reading)


def test_a_confounder_known_in_one_class_only_is_refused(read):
    X, y, _ = batched(2)
    stage = pd.Series(np.array(["I", "II"] * 70), name="stage").where(y)
    with pytest.raises(ValueError, match=r"'stage' is missing in \d+ of 140 .* fill in"):
        read(X, y, stage)


@pytest.mark.parametrize("slip", [999, -999, 55 * 12])
def test_a_wild_covariate_value_decides_nothing(noise, slip):
    rng = np.random.default_rng(0)
    X, age = noise(80), pd.Series(rng.normal(55, 10, 80).round(), name="age")
    y = age.to_numpy() / 10 + rng.normal(size=80)
    clean, spoiled = (as_study(X, y, each) for each in (age, age.mask(age.index == 3, slip)))
    others = np.arange(80) != 3
    assert_allclose(spoiled.target.covariates[others], clean.target.covariates[others], atol=0.05)
    assert "'s3'" in spoiled.data.reading.warnings[0]
    new = pd.DataFrame({"age": [20, 95, slip, np.nan]})
    assert list(wild_values(clean.encoding.covariates, new)["age"]) == [False, False, True, False]


def test_skewed_and_lumpy_covariates_are_not_wild():
    rng = np.random.default_rng(0)
    marker = rng.lognormal(0, 1.2, 300)
    for values in marker, marker * (rng.random(300) < 0.4), np.repeat([1, 2, 3, 500], [9, 9, 9, 5]):
        column = pd.Series(values)
        assert Covariate.learn(column, "slope").wild(column).mean() < 0.005


def test_a_batch_or_cohort_that_follows_y_is_named(read):
    X, y, batch = batched(4)
    names = np.array(list("-abcd"))[batch]
    assert "Covariate 'v' follows the" in str(read(X, y, pd.Series(names, name="v")).reading)
    assert "The cohort follows the" in str(read(X, y, cohorts=names).reading)
    assert "follows" not in str(read(X, np.arange(140) % 2, cohorts=names).reading)
    with pytest.raises(ValueError, match="cohorts are fully confounded"):
        as_study(read(X, batch > 2, cohorts=names), None)


def test_a_sample_missing_from_the_sheet_changes_no_type(noise, read):
    X = noise(60)
    sheet = pd.DataFrame({"y": np.arange(60) % 2, "v": np.arange(60) // 10}, X.index)[1:]
    data = read(X, sheet["y"], sheet["v"])
    assert data.reading.treatments == {"v": "levels"}
    assert data.y["y"].dtype.kind == "i"
