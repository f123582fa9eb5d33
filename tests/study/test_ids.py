import numpy as np
import pandas as pd
import pytest

from bayesdr.preparation.inputs import as_matrix
from bayesdr.study.ids import match_ids
from bayesdr.study.tables import per_sample

A, B = "TCGA-AB-0001", "TCGA-AB-0002"


@pytest.mark.parametrize(
    ("samples", "table", "rows", "said"),
    [
        (["a", "b", "c"], ["c", " a", "z"], [1, -1, 0], None),
        (["007", "8", "10"], [10.0, 8.0, 7.0], [2, 1, 0], None),
        (["007", "7", "07"], ["7", "07", "007"], [2, 0, 1], None),
        (["007", "07"], ["7"], [-1, -1], None),
        (["X1.A", "ctl", "a.b"], ["a b", "ctl", "1-A"], [2, 1, 0], "R altered"),
        (["1-A", "2-A"], ["X2.A", "X1.A"], [1, 0], "R altered"),
        (["a.b", "c"], ["a b", "a-b", "c"], [-1, 2], None),
        (["a b", "c"], ["a-b", "c"], [-1, 1], None),
        ([f"{A}-01A", f"{A}-11A", f"{B}-01A"], [B, A], [1, 1, 0], "barcodes"),
        ([f"{A}-01A-11R-A1", f"{A}-11A"], [A, f"{A}-01"], [1, 0], "barcodes"),
        (["TCGA.AB.0001.01A", "tcga.ab.0002.01a"], [B, A], [1, 0], "barcodes"),
        ([f"{A}-01", B], [f"{B}-01A", f"{B}-11A", f"{A}-01B"], [2, -1], "barcodes"),
        ([f"{A}-01A"], [f"{A}-11A"], [-1], None),
        (["P1_T", "P1_N", "P11_T", "P2-T"], ["P2", "P1", "P11"], [1, 1, 2, 0], "patient"),
        (["P1", "P1_T", "P2_T", "P3_T"], ["P1", "P2", "P3"], [0, -1, -1, -1], None),
        (["ill_1", "ill_2", "well_1", "well_2"], ["ill", "well"], [-1] * 4, None),
        (["a", "a", "b"], ["b", "a"], [1, 1, 0], None),
    ],
)
def test_match_ids(samples, table, rows, said):
    matching = match_ids(samples, table)
    assert matching.rows.tolist() == rows
    assert [said in note for note in matching.notes] == ([True] if said else [])


def matched(ids, index, values=None):
    matrix = as_matrix(pd.DataFrame(np.ones((len(ids), 2)), ids, ["g", "h"]))
    y = pd.Series(values or range(len(index)), index)
    return list(per_sample(y, matrix, "y")[0]["y"])


@pytest.mark.parametrize(
    ("ids", "index", "expected"),
    [
        (["a", "b", "c"], ["c", " a", "b", "z"], [1, 2, 0]),
        (["a", "b", "c"], [0, 1, 2], [0, 1, 2]),
        ([1, 2, 3], [0, 1, 2], [0, 1, 2]),
        ([3, 1, 4], [0, 1, 2, 3, 4], [3, 1, 4]),
        (pd.Index([0, 1, 2], name="id"), pd.Index([2, 0, 1], name="id"), [1, 2, 0]),
    ],
)
def test_a_table_goes_by_id_or_by_position(ids, index, expected):
    assert matched(ids, index) == expected


@pytest.mark.parametrize(("ids", "index"), [([0, 1, 2], [2, 0, 1]), ([2, 0, 1], [0, 1, 2])])
def test_a_shuffled_default_index_has_two_readings(ids, index):
    with pytest.raises(ValueError, match=r"by position.*to_numpy.*by id.*y\.loc\[X\.index\]"):
        matched(ids, index)


def test_ids_that_cannot_be_matched():
    with pytest.raises(ValueError, match="No sample id"):
        matched(["a", "b"], ["x", "y"])
    with pytest.raises(ValueError, match="more than one row for 'a'"):
        matched(["a", "b"], ["a", "b", "a"])
    assert matched(["a", "a", "b"], ["a", "b", "a"], [5, 6, 5]) == [5, 5, 6]
