import numpy as np
import pandas as pd
import pytest

from bayesdr.data.readers import read_annotation, read_expression, read_samples

GEO = """!Series_title\t"A study, with commas"

!Sample_title\t"first"\t"second"
!Sample_geo_accession\t"GSM1"\t"GSM2"
!Sample_characteristics_ch1\t"age: 50"\t"time: 10:30"
!Sample_characteristics_ch1\t""\t"age: 61"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"
"1007_s_at"\t1.5\tnull
20\t3\t4
!series_matrix_table_end
"""
GCT = (
    "#1.3\n2\t2\t1\t2\nid\tscore\ta\tb\ntype\tna\tT\tN\ndose\tna\t1\t2\ng1\t9\t1\t2\ng2\t8\t3\t4\n"
)


@pytest.fixture
def file(tmp_path):
    def write(text, name):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_geo(file):
    path = file(GEO, "series.txt")
    assert read_expression(path).loc["GSM1"].to_dict() == {"1007_s_at": 1.5, "20": 3}
    sheet = read_samples(path)
    assert sheet["age"].to_dict() == {"GSM1": 50, "GSM2": 61}
    assert sheet["time"].dropna().to_dict() == {"GSM2": "10:30"}
    assert read_samples(path, samples=["second", "first"]).index.to_list() == ["first", "second"]
    with pytest.raises(ValueError, match="cut short"):
        read_expression(file(GEO.partition("20\t")[0], "cut.txt"))
    no_values = file(GEO.replace('"1007_s_at"\t1.5\tnull\n20\t3\t4\n', ""), "rnaseq.txt")
    assert read_samples(no_values).equals(sheet)
    with pytest.raises(ValueError, match="supplementary"):
        read_expression(no_values)


def test_gct_with_metadata(file):
    path = file(GCT, "m.gct")
    assert read_expression(path).to_dict() == {"g1": {"a": 1, "b": 2}, "g2": {"a": 3, "b": 4}}
    assert read_annotation(path).columns.to_list() == ["score"]
    assert read_samples(path).loc["b"].to_dict() == {"type": "N", "dose": 2}
    with pytest.raises(ValueError, match="promises 2 genes"):
        read_expression(file(GCT.partition("g2")[0], "cut.gct"))


@pytest.mark.parametrize("labels", ["T T N", "0 0 1", "1\t1\t2", "t t n", "x x y"])
def test_cls(file, labels):
    sheet = read_samples(file(f"3 2 1\n# T N\n{labels}\n", "y.cls"))
    assert isinstance(sheet.index, pd.RangeIndex)
    assert sheet["class"].to_list() == ["T", "T", "N"]


def test_cls_codes_that_programs_read_differently(file):
    path = file("3 2 1\n# T N\n1 0 0\n", "y.cls")
    with pytest.raises(ValueError, match="cls_codes="):
        read_samples(path)
    assert read_samples(path, cls_codes="number")["class"].to_list() == ["N", "T", "T"]
    assert read_samples(path, cls_codes="appearance")["class"].to_list() == ["T", "N", "N"]


def test_continuous_and_short_cls(file):
    assert read_samples(file("#numeric\n#dose\n0.5 2\n", "y.cls"))["dose"].to_list() == [0.5, 2]
    with pytest.raises(ValueError, match="promises 4 labels"):
        read_samples(file("4 2 1\n# T N\n0 1\n", "y.cls"))


def test_h5ad(tmp_path):
    import anndata
    from scipy import sparse

    values, path = np.array([[0, 1], [2, 3]]), tmp_path / "a.h5ad"
    obs = pd.DataFrame({"type": pd.Categorical(["T", None]), "age": [0.1, 2]}, ["007", "NA"])
    var = pd.DataFrame({"symbol": ["TP53", "MAX"]}, ["e1", "e2"])
    data = anndata.AnnData(sparse.csr_matrix(values), obs, var, layers={"half": values / 2})
    data.raw = data.copy()
    data[:, :1].copy().write_h5ad(path)
    assert read_expression(path).to_dict() == {"e1": {"007": 0, "NA": 2}}
    assert read_expression(path, layer="half").loc["NA", "e1"] == 1
    assert read_expression(path, layer="raw", gene_column="symbol").loc["NA", "MAX"] == 3
    assert read_annotation(path).loc["e1", "symbol"] == "TP53"
    assert read_samples(path).fillna("?").to_dict("list") == {"type": ["T", "?"], "age": [0.1, 2]}
    with pytest.raises(ValueError, match=r"layer=.*'half'"):
        read_expression(path, layer="counts")


def test_real_files_read_as_their_index_says(shared):
    for entry in pd.read_csv(shared("files/INDEX.tsv"), sep="\t", dtype=str).itertuples():
        path = shared(f"files/{entry.file}")
        if pd.notna(entry.genes):
            X = read_expression(path)
            assert X.shape == (int(entry.samples), int(entry.genes)), entry.file
            assert X.index[0] == entry.first_sample.replace("(no header)", path.stem)
            assert X.columns[0] == entry.first_gene
            assert X.iloc[0, 0] == pytest.approx(float(entry.top_left), rel=1e-12)
            assert X.isna().sum().sum() == int(entry.missing)
            assert read_annotation(path).index.equals(X.columns)
        elif pd.notna(entry.samples):
            sheet = read_samples(path)
            assert (len(sheet), sheet.index[0]) == (int(entry.samples), entry.first_sample)
    labels = read_samples(shared("files/Leukemia.cls"))["class"]
    assert labels.to_list() == ["ALL"] * 24 + ["AML"] * 24
    assert read_samples(shared("files/pbmc68k_reduced_150.h5ad"))["bulk_labels"].count() == 150


def test_kaggle_golub_files_fit_together(shared):
    y = read_samples(shared("files/actual.csv"))["cancer"]
    train, test = (
        read_expression(shared(f"files/data_set_ALL_AML_{part}.csv"), samples=y.index)
        for part in ("train", "independent")
    )
    assert train.columns.equals(test.columns)
    assert y[train.index].value_counts().to_dict() == {"ALL": 27, "AML": 11}
    assert y[test.index].value_counts().to_dict() == {"ALL": 20, "AML": 14}


def test_a_first_htseq_gene_without_a_count_is_not_taken_for_a_heading(tmp_path):
    path, rest = tmp_path / "s1.tsv", "g2\t5\ng3\t0\ng4\t7\n__no_feature\t9\n__ambiguous\t1\n"
    for first in "g1\t\n", "g1\tfailed\n":
        path.write_text(first + rest)
        with pytest.raises(ValueError, match="line 1, which starts with 'g1', may be a gene"):
            read_expression(path)
    assert read_expression(path, header_row=1).index.tolist() == ["failed"]
    for first in "gene\ts1\n", "\ts1\n", "Raw counts\t\n", "":
        path.write_text(first + rest)
        assert read_expression(path).loc["s1"].to_dict() == {"g2": 5, "g3": 0, "g4": 7}
    path.write_text("g1\tNA\n" + rest)
    assert read_expression(path).columns[0] == "g1"
