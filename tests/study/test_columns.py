"""Columns of X that are the response, a covariate or a label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesdr.study.study import as_study

N = 50
RNG = np.random.default_rng(3)
CLASSES = RNG.permutation(np.arange(N) % 2)
THREE = RNG.permutation(np.arange(N) % 3)
DAYS = RNG.exponential(900, N).round() + 1
AGE = RNG.uniform(30, 80, N)


def slipped(values):
    values = np.array(values, dtype=float)
    values[4], values[9] = values.max() + values.min() - values[4], np.nan
    return values


@pytest.mark.parametrize(
    ("y", "column"),
    [
        *(
            (CLASSES, column)
            for column in (CLASSES, 2 - CLASSES, 2 * CLASSES - 1, slipped(CLASSES))
        ),
        *(
            (CLASSES, column)
            for column in (100 * CLASSES, CLASSES - 0.5, (CLASSES - CLASSES.mean()) / CLASSES.std())
        ),
        (np.array(list("abc"))[THREE], 2.5 * THREE),
        (10 * CLASSES + 10, 10 * CLASSES + 10),
        (np.array(["ill", "well"])[CLASSES], CLASSES),
        *((np.array(list("cab"))[THREE], column) for column in (THREE + 1, THREE == 1)),
        *((AGE, column) for column in (AGE, -12 * AGE, np.log(AGE), AGE.round(), slipped(AGE))),
        *((AGE, column) for column in (AGE // 10, AGE > 55)),
        (AGE.round(), AGE),
        *(
            (pd.DataFrame({"time": DAYS, "event": CLASSES}), column)
            for column in ((DAYS / 30.4).round(1), np.log(DAYS), 1 - CLASSES, 7 * CLASSES)
        ),
    ],
)
def test_the_response_is_never_a_gene(noise, read, y, column):
    X = noise(N)
    spoiled = X.copy()
    spoiled.insert(17, "ZNF1", np.asarray(column, dtype=float))
    data = read(spoiled, y)
    assert data.matrix.genes.equals(X.columns)
    assert_array_equal(data.matrix.values, X)
    assert "'ZNF1' of X repeats the response" in data.reading.warnings[0]


def test_covariates_and_labels_are_not_genes(noise, read):
    clinical = pd.DataFrame({"age": AGE, "site": np.array(list("xyz"))[THREE]})
    patient = np.arange(N) // 2
    X = noise(N).assign(a=12 * AGE, b=10 * THREE, c=patient + 1000)
    assert list(read(X, CLASSES, clinical, patient).other_columns.names) == list("abc")


@pytest.mark.parametrize("n_samples", [6, 8, 20, 200])
def test_the_response_inside_counts_of_any_size(read, n_samples):
    rng = np.random.default_rng(0)
    y = pd.Series(np.arange(n_samples) % 2, name="dex")
    counts = pd.DataFrame(rng.poisson(rng.lognormal(0, 3, 5000), (n_samples, 5000))).add_prefix("g")
    assert not read(counts, y).other_columns.positions.size
    assert list(read(counts.assign(dex=y), y).other_columns.names) == ["dex"]
    if n_samples >= 20:
        assert list(read(counts.assign(other=y), y).other_columns.names) == ["other"]


@pytest.mark.parametrize("spread", [0, 0.1])
def test_a_gene_that_separates_the_classes_is_kept_and_named(noise, read, spread):
    X = noise(N).assign(XIST=lambda X: 2.5 + 5 * CLASSES + spread * X["g0"].to_numpy()[::-1])
    data = read(X, CLASSES)
    assert "XIST" in data.matrix.genes
    assert "'XIST'" in data.reading.warnings[0] and "disguise" in data.reading.warnings[0]


def test_strong_genes_and_namesakes_are_kept(noise, read):
    X = noise(N).assign(AGE=lambda X: X["g0"] ** 2, clock=lambda X: AGE + 2 * X["g1"])
    doses = np.arange(N) % 5 * 1.5
    assert not read(X, pd.Series(AGE, name="AGE")).other_columns.positions.size
    assert not read(X.assign(g2=doses + 0.01 * X["g2"]), doses).other_columns.positions.size
    mutations = pd.DataFrame(RNG.random((N, 100)) < 0.3).add_prefix("g")
    assert "IDH1" in read(mutations.assign(IDH1=slipped(CLASSES)), CLASSES).matrix.genes


@pytest.mark.filterwarnings("ignore::bayesdr.preparation.inputs.DataWarning")
def test_new_samples_lose_the_same_columns(noise):
    genes = noise(N)
    X = pd.concat([pd.DataFrame({"label": CLASSES, "age": AGE}, genes.index), genes], axis=1)
    for train in X, X.to_numpy():
        encoding = as_study(train, CLASSES, AGE).encoding
        assert len(encoding.columns) == X.shape[1]
        for new in train, X.to_numpy(), genes.to_numpy():
            assert_allclose(encoding.preparation.apply(encoding.matrix(new)).X, genes)
    encoding = as_study(X, CLASSES, AGE).encoding
    for new in genes, X.iloc[:, ::-1].assign(label="unknown"):
        assert_allclose(encoding.preparation.apply(encoding.matrix(new)).X, genes)


def test_roles_may_be_columns_of_x(noise, read):
    genes = noise(N)
    sheet = {
        "y": CLASSES,
        "age": AGE,
        "id": [f"p{k // 2}" for k in range(N)],
        "lab": ["a", "b"] * 25,
    }
    X = genes.assign(**sheet)
    data = read(X, "y", ["age"], "id", cohorts="lab")
    assert data.matrix.genes.equals(genes.columns)
    assert_array_equal(data.covariates["age"], AGE)
    assert (data.groups.nunique(), data.cohorts.nunique()) == (25, 2)
    assert_array_equal(data.other_columns.matrix(X.drop(columns="y")[:3]).obs["age"], AGE[:3])
    with pytest.raises(ValueError, match="covariates names the column 'sex'"):
        read(X, "y", ["age", "sex"])
    assert read(genes, ["g1", "g2"] * 25).matrix.genes.equals(genes.columns)
