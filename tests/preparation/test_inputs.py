"""X in its containers, and the matching of gene names."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from bayesdr._util.intervals import interval
from bayesdr.preparation import as_matrix
from bayesdr.preparation.gene_names import positions


def test_a_matrix_too_large_for_memory_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="GB of memory"):
        as_matrix(scipy.sparse.csr_array((150_000, 4_000_000)))


def test_an_anndata_and_its_raw_counts():
    anndata = pytest.importorskip("anndata")
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3), ["a", "b"], ["g", "h", "i"])
    data = anndata.AnnData(frame)
    data.raw = data
    matrix = as_matrix(data[:, :2].raw)
    assert list(matrix.samples) == ["a", "b"]
    assert_allclose(matrix.values, frame)


@pytest.mark.parametrize(
    ("wanted", "given", "expected"),
    [
        (["ENSG01.5", "ENSG02.1"], ["ENSG02", "ENSG01"], [1, 0]),
        (["ENSMUST01", "NM_02"], ["NM_02.3", "ENSMUST01.12"], [1, 0]),
        (["ENSG01.5"], ["ENSG01.7"], [0]),
        (["ENSG01.5"], ["ENSG01.7", "ENSG01.5"], [1]),
        (["ENSG01"], ["ENSG01.7_PAR_Y", "ENSG01.7"], [1]),
        (["ENSG01"], ["ENSG01.1", "ENSG01.2"], [-1]),
        (["ENSG01.1", "ENSG01.2"], ["ENSG01"], [-1, -1]),
        (["AC0123.1", "NKX2.1", "TP53"], ["AC0123.2", "NKX2.5", "TP53.1"], [-1, -1, -1]),
    ],
)
def test_versions_are_ignored_where_that_is_unambiguous(wanted, given, expected):
    assert list(positions(pd.Index(wanted), pd.Index(given))) == expected


def test_intervals_of_a_skewed_distribution():
    draws = np.random.default_rng(0).exponential(size=100_000)
    assert_allclose(interval(draws, 0.9), -np.log([0.95, 0.05]), atol=0.03)
    assert_allclose(interval(draws, 0.9, "hdi"), [0, np.log(10)], atol=0.03)
    with pytest.raises(ValueError, match="between 0 and 1"):
        interval(draws, 90)
