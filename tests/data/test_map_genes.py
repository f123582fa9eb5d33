import numpy as np
import pandas as pd
import pytest

from bayesdr.data.readers import map_genes

COUNTS = pd.DataFrame({"t1.2": [10, 20], "t2.1": [1, 2], "t3.7": [5, 0]}, ["a", "b"])
SUMS = {"A": [11, 22], "B": [5, 0]}
PAIRS = {"t1.2": "A", "t2.1": "A", "t3.7": "B"}
TABLE = pd.DataFrame({"tx": list(PAIRS), "gene_id": ["e1", "e1", "e2"], "Symbol": ["A", "A", "B"]})


@pytest.mark.parametrize(
    "mapping",
    [
        PAIRS,
        pd.Series(PAIRS),
        {"t1": "A", "t2.9": "A", "t3": "B", "other": "C"},
        TABLE,
        TABLE.set_index("tx"),
        TABLE[["Symbol", "tx"]].set_axis(["x", "y"], axis=1),
        pd.concat([TABLE, TABLE]),
    ],
)
def test_counts_are_summed_with_any_form_of_map(mapping):
    assert map_genes(COUNTS, mapping).to_dict("list") == SUMS


@pytest.mark.parametrize("header", ["", "TXNAME\tGENEID\n"])
def test_a_file_with_or_without_a_header(tmp_path, header):
    (tmp_path / "map.tsv").write_text(header + "t1.2\tA\nt2.1\tA\nt3.7\tB\n")
    assert map_genes(COUNTS, tmp_path / "map.tsv").to_dict("list") == SUMS


def test_gencode_names_and_the_choice_of_a_column():
    X = COUNTS.add_suffix("|e1.1|-|900|protein_coding|")
    assert map_genes(X, TABLE, to="gene id").columns.tolist() == ["e1", "e2"]
    with pytest.raises(ValueError, match=r"to=.*'x', 'y'"):
        map_genes(COUNTS, TABLE.set_axis(["tx", "x", "y"], axis=1))


def test_logged_values_are_averaged_one_sample_at_a_time():
    X = pd.DataFrame({"t1.2": [7.5, np.nan], "t2.1": [8.5, 6.0], "t3.7": [3.25, np.nan]})
    mapped = map_genes(X, PAIRS)
    assert mapped.fillna(-1).to_dict("list") == {"A": [8, 6], "B": [3.25, -1]}
    logged = COUNTS.copy()
    logged.attrs["scale"] = "logged"
    assert map_genes(logged, PAIRS)["A"].tolist() == [5.5, 11]
    assert map_genes(X * 100.5, PAIRS)["A"].tolist() == [1608, 603]
    X.attrs["scale"] = "counts"  # as is left over when the user logs what a reader gave
    assert map_genes(X, PAIRS).equals(mapped)


def test_nothing_is_dropped_without_a_word():
    with pytest.warns(UserWarning, match="2 of 3 ids.*'t2.1', 't3.7'"):
        assert map_genes(COUNTS, {"t1.2": "A", "t2.1": None}).columns.tolist() == ["A"]
    with pytest.raises(ValueError, match="none of the ids"):
        map_genes(COUNTS, {"x": "A"})


def test_an_id_of_two_genes_is_given_to_neither():
    mapping = pd.Series(["A", "A", "B", "B"], ["t1.2", "t2.1", "t2.1", "t3.7"])
    assert map_genes(COUNTS, mapping).columns.tolist() == ["A", "A///B", "B"]


def test_a_version_decides_where_versions_have_different_genes():
    X = pd.DataFrame({"t.1": [1], "t.2": [2], "t.3": [4]})
    with pytest.warns(UserWarning, match=r"'t\.3'"):
        assert map_genes(X, {"t.1": "A", "t.2": "B"}).iloc[0].to_dict() == {"A": 1, "B": 2}
