"""Codes in y, panels of whole numbers, and replicates that nobody declared."""

import numpy as np
import pandas as pd
import pytest

from bayesdr import BayesDRClassifier


@pytest.mark.parametrize(("n", "n_codes", "code"), [(12, 2, 999), (60, 9, -99), (60, 1, 9999)])
def test_a_code_for_missing_in_y_leaves_its_sample_out(noise, read, n, n_codes, code):
    X, y = noise(n), np.random.default_rng(0).normal(50, 8, n)
    y[:n_codes] = code
    data = read(X, y)
    assert data.left_out == list(X.index[:n_codes])
    assert np.array_equal(data.y.iloc[:, 0], y[n_codes:])


def test_nines_are_a_time_among_days_and_a_code_among_years(noise, read):
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"time": rng.exponential(700, 50), "event": rng.random(50) < 0.7})
    years = days.assign(time=days["time"] / 365)
    days.loc[3, "time"] = years.loc[3, "time"] = 999
    assert read(noise(50), days, kind="survival").left_out == []
    assert read(noise(50), years, kind="survival").left_out == ["s3"]


def test_a_panel_of_whole_numbers_that_all_follow_y_is_asked_about(read):
    rng = np.random.default_rng(0)
    y = np.arange(50) % 2
    amounts = rng.lognormal(rng.normal(6, 1, 45), 0.4, (50, 45))
    doubled = (amounts * (1 + y[:, None])).round()
    with pytest.raises(ValueError, match=r"scale='counts'.*scale='concentrations'"):
        read(doubled, y)
    for scale in "counts", "concentrations":
        assert read(doubled, y, scale=scale).reading.scale.scales[""].name == scale

    some_doubled = np.where(np.arange(45) < 15, doubled, amounts.round())
    poisson = rng.poisson(amounts[0] * (1 + y[:, None]))
    for X in some_doubled, poisson:
        assert read(X, y).reading.scale.scales[""].name == "counts"


@pytest.mark.parametrize("n_visits", [8, 25])
def test_many_samples_of_each_subject_are_grouped(noise, read, n_visits):
    subject = np.repeat(np.arange(12), n_visits)
    X = noise(12).to_numpy()[subject] + 0.7 * noise(len(subject), seed=1).to_numpy()
    assert np.array_equal(read(X, subject % 2).group_codes, pd.factorize(subject)[0])


def test_tight_classes_are_not_taken_for_subjects(noise, read):
    tissue = np.repeat(np.arange(8), 10)
    X = noise(8).to_numpy()[tissue] + 0.7 * noise(80, seed=1).to_numpy()
    labels = np.array(list("abcdefgh"))[tissue]
    labels[::10] = np.roll(labels[::10], 1)  # a wrong label in each
    assert read(X, labels).groups.nunique() == 80


def test_a_library_sequenced_again_at_low_depth_is_grouped(read):
    rng = np.random.default_rng(0)
    rates = rng.lognormal(rng.normal(3, 1.5, 1500), 0.25, (30, 1500))
    X = np.vstack([rng.poisson(rates), rng.poisson(rates / 6)])
    groups = read(X, np.arange(60) % 2).group_codes
    assert np.array_equal(groups[:30], groups[30:])
    assert len(set(groups)) == 30


def test_copies_in_one_block_or_a_small_panel_are_grouped(noise, read):
    twice = pd.concat([noise(30)] * 2).set_axis(noise(60).index)
    y = np.arange(60) % 2
    blocks = {"large": noise(60, 6000, seed=1), "small": twice + 0.2 * noise(60, seed=2)}
    for X in blocks, twice.iloc[:, :8]:
        assert np.array_equal(read(X, y).group_codes[:30], read(X, y).group_codes[30:])
    assert read(twice.iloc[:, :8] > 8, y).groups.nunique() == 60


def test_a_class_sequenced_far_less_deeply_yields_no_genes(read):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    rates = rng.lognormal(rng.normal(4.5, 2, 1000), 0.3, (60, 1000))
    data = read(rng.poisson(rates / np.where(y, 15, 1)[:, None]), y)
    assert any("Library size follows" in finding.text for finding in data.reading.findings)
    model = BayesDRClassifier(n_resamples=10).fit(data, None)
    assert model.gene_scores()["selected"].sum() <= 3


def test_the_column_that_was_cut_into_classes_is_named(noise, read):
    X = noise(80)
    data = read(X, X["g7"] > X["g7"].median())
    assert "'g7' alone tells the classes apart" in data.reading.warnings[0]


@pytest.mark.parametrize("n_replicates", [3, 8])
def test_replicates_are_grouped_although_each_patient_has_its_own_values(noise, read, n_replicates):
    patient = np.repeat(np.arange(20), n_replicates)
    X = noise(20).to_numpy()[patient] + 0.3 * noise(len(patient), seed=1).to_numpy()
    own = np.random.default_rng(0).integers(30, 80, 20)[patient]
    survival = pd.DataFrame({"time": own, "event": patient % 3 > 0})
    assert read(X, own, kind="continuous").groups.nunique() == 20
    assert read(X, survival, kind="survival").groups.nunique() == 20
    assert read(X, patient % 2, pd.DataFrame({"age": own})).groups.nunique() == 20


def test_a_difference_of_dates_is_a_time_in_days(noise, read):
    days = np.arange(1.0, 31)
    y = pd.DataFrame({"time": pd.to_timedelta(days, "D"), "event": days % 3 > 0})
    assert np.array_equal(read(noise(30), y, kind="survival").y["time"], days)
