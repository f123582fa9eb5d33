"""One patient counted twice: by id, by barcode, or by the values themselves."""

import numpy as np
import pandas as pd
import pytest

import bayesdr as bdr
from bayesdr.preparation.inputs import DataWarning
from bayesdr.study import copies
from bayesdr.study.sketch import sketch
from bayesdr.study.study import align, as_study


def barcodes(n_patients, *types):
    return [f"TCGA-A{k % 7}-{k:04}-{kind}" for kind in types for k in range(n_patients)]


def same_partition(labels, truth):
    return np.array_equal(pd.factorize(np.asarray(labels))[0], pd.factorize(np.asarray(truth))[0])


def test_normal_tissue_is_left_out_of_a_patients_outcome(noise, read):
    X = noise(60).set_axis(barcodes(20, "01A", "06A", "11A"))
    y = pd.Series(np.arange(20) % 2, [name[:12] for name in X.index[:20]])
    for labels in y, np.tile(y, 3):
        data = read(X, labels)
        assert data.left_out == list(X.index[40:])
        assert same_partition(data.groups, np.tile(range(20), 2))
        assert any("normal tissue" in line and X.index[40] in line for line in data.reading.lines)


def test_normal_tissue_stays_where_it_is_meant_to(noise, read):
    X = noise(40).set_axis(barcodes(20, "01A", "11B"))
    tissue, outcome = np.repeat(["tumour", "normal"], 20), np.tile(np.arange(20) % 2, 2)
    for data in read(X, tissue), read(X, outcome, pd.DataFrame({"tissue": tissue})):
        assert not data.left_out
        assert same_partition(data.groups, np.tile(range(20), 2))
    unpaired = [*range(10), *range(30, 40)]
    assert not read(X.iloc[unpaired], tissue[unpaired]).left_out
    assert len(read(X.iloc[unpaired], outcome[unpaired]).left_out) == 10
    assert not read(X[20:], outcome[20:]).left_out


@pytest.mark.parametrize("suffixes", [("", ""), ("_primary", ".met")])
def test_a_patients_samples_are_one_group(noise, read, suffixes):
    y = pd.Series(np.arange(15) % 2, [f"P{k}" for k in range(15)])
    X = noise(30).set_axis([name + suffix for suffix in suffixes for name in y.index])
    data = read(X, y)
    assert same_partition(data.groups, np.tile(range(15), 2))
    assert list(data.y.iloc[:, 0]) == list(y) * 2
    assert "grouped into 15 patients" in str(data.reading)


def test_repeated_ids_yield_to_given_groups_and_cohorts(noise, read):
    X, y = noise(30).set_axis(np.tile(range(15), 2)), np.arange(30) % 2
    assert read(X, y).groups.nunique() == 15
    assert read(X, y, groups=np.arange(30)).groups.nunique() == 30
    assert read(X, y, cohorts=np.repeat(["a", "b"], 15)).groups.nunique() == 30


def test_identical_samples_join_groups(read):
    X = np.random.default_rng(0).normal(size=(6, 1000))
    X[2] = X[1]
    data = read(X, np.arange(6.0), groups=list("aabbcd"))
    assert list(data.groups) == list("aaaacd")


@pytest.mark.parametrize(
    ("n_specimens", "n_genes", "times", "error"),
    [(6, 500, 2, 0.2), (40, 1000, 2, 1.2), (30, 40, 2, 0.2), (25, 300, 3, 0.6), (20, 5000, 5, 0.5)],
)
def test_samples_measured_again_are_grouped(noise, read, n_specimens, n_genes, times, error):
    rng = np.random.default_rng(1)
    specimen = rng.permutation(np.tile(np.arange(n_specimens), times))
    X = noise(n_specimens, n_genes).to_numpy()[specimen]
    data = read(X + error * rng.normal(size=X.shape), specimen % 2)
    assert same_partition(data.groups, specimen)


def test_one_copy_among_real_samples_is_named():
    X, y = bdr.datasets.load_leukemia()
    assert align(X, y).groups.is_unique
    again = X.iloc[[7]].round(1).set_axis(["again"]) + 0.3
    with pytest.warns(DataWarning, match=f"'{X.index[7]}' = 'again'"):
        data = align(pd.concat([X, again]), [*y, y.iloc[7]])
    assert data.groups.nunique() == len(X)


def test_libraries_sequenced_again_at_another_depth(read):
    rng = np.random.default_rng(0)
    rates = np.tile(rng.lognormal(rng.normal(3, 2, 800), 0.5, (30, 800)), (2, 1))
    counts = rng.poisson(rates * rng.lognormal(0, 0.7, (60, 1)))
    assert same_partition(read(counts, np.arange(60) % 2).groups, np.tile(range(30), 2))


def test_copies_in_a_tall_matrix(noise, monkeypatch):
    monkeypatch.setattr(copies, "LARGEST_NEIGHBOURHOOD", 400)
    X = noise(1000, 60).to_numpy()
    assert not copies.near_copies(sketch(X))
    found = copies.near_copies(sketch(np.vstack([X, X[:50].round(1)])))
    assert [list(rows) for rows in found] == [[k, 1000 + k] for k in range(50)]


@pytest.mark.parametrize(("n_classes", "size"), [(2, 3), (2, 5), (3, 3), (6, 4), (12, 3)])
def test_replicates_of_a_condition_are_not_copies(noise, read, n_classes, size):
    y = np.repeat(np.arange(n_classes), size)
    X = noise(len(y), 1000) + 3 * noise(n_classes, 1000, seed=1).to_numpy()[y]
    assert read(X, y, kind="classes").groups.is_unique


def test_neighbours_by_chance_are_not_copies(read):
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 400)).cumsum(axis=1)
    mutations = rng.random((300, 400)) < rng.beta(0.5, 8, 400)
    cells = rng.poisson(rng.lognormal(-2, 1.5, 400) * rng.lognormal(0, 0.6, (300, 1)))
    for X in spectra + 0.01 * rng.normal(size=spectra.shape), mutations, cells:
        assert read(X.astype(float), np.arange(300) % 2).groups.is_unique


def test_few_large_groups_point_to_cohorts(noise):
    X, y = noise(96), np.arange(96) % 2
    with pytest.warns(DataWarning, match="96 samples weigh as 8 in all.*cohorts="):
        align(X, y, groups=np.arange(96) // 24)
    assert not align(X, y, groups=np.arange(96) // 2).reading.warnings
    with pytest.warns(DataWarning), pytest.raises(ValueError, match="give them as cohorts="):
        as_study(X, y, groups=np.arange(96) // 48)


def test_new_samples_may_be_few_and_of_one_class(noise):
    for n_samples in 1, 3, 12:
        X = noise(n_samples).assign(label=1.0)
        data = align(X, ["a"] * n_samples, kind="classes", training=False)
        assert data.matrix.values.shape == X.shape


def test_a_clean_study_says_what_was_assumed(noise):
    patients, scale = align(noise(30), np.arange(30) % 2).reading.lines
    assert "different patient" in patients and "own scale" in scale
