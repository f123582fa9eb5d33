import numpy as np
import pandas as pd
import pytest

from bayesdr.data.readers import read_expression, read_samples, samples

TEXT = (
    "sample,status,age,dose,batch,ER,dead\n"
    "007,case,50,1.5,01,+,TRUE\n"
    "NA,None,61,-,02,-,FALSE\n"
    "s3,[Not Available],47,0.125,01,-,TRUE\n"
)
EXPECTED = pd.DataFrame(
    {
        "status": ["case", "None", np.nan],
        "age": [50, 61, 47],
        "dose": [1.5, np.nan, 0.125],
        "batch": ["01", "02", "01"],
        "ER": ["+", "-", "-"],
        "dead": [True, False, True],
    },
    index=pd.Index(["007", "NA", "s3"], name="sample"),
)
SAME_SHEET = {
    "plain": TEXT,
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "padding": TEXT.replace(",", " , "),
    "titles": "Our cohort\n\nExported,today\n" + TEXT,
    "groups above": "Who,,Clinic,,Lab,,End\n" + TEXT,
    "cBioPortal": "#A,B,C,D,E,F,G\n#1,1,1,1,1,1,1\n" + TEXT.replace("sample", "SAMPLE_ID"),
    "commented header": "#" + TEXT,
    "write.table": TEXT.replace("sample,", ""),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(TEXT.splitlines())),
    "blank rows": TEXT.replace("\n", "\n\n"),
    "total": TEXT + "Total,,158,,,,\n",
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        return read_samples(tmp_path / "sheet.csv", **options)

    return write_and_read


@pytest.mark.parametrize("name", SAME_SHEET)
def test_ordinary_ways_to_save_a_sheet(read, name):
    pd.testing.assert_frame_equal(read(SAME_SHEET[name]), EXPECTED)


def test_workbook_and_parquet(tmp_path):
    EXPECTED.to_excel(tmp_path / "s.xlsx", startrow=2)
    EXPECTED.to_parquet(tmp_path / "s.parquet")
    for name in ("s.xlsx", "s.parquet"):
        pd.testing.assert_frame_equal(read_samples(tmp_path / name), EXPECTED)


def test_notes_as_wide_as_the_table(read):
    sheet = read("Study,leukemia\nOwner,the lab\n\npatient,cancer\n1,ALL\n2,AML\n3,ALL\n")
    assert sheet["cancer"].to_dict() == {"1": "ALL", "2": "AML", "3": "ALL"}


def test_the_id_column(read):
    text = "patient,Sample ID,chip,age\np1,a,c7,1\np1,b,c8,40\np2,c,c9,40\n"
    assert read(text).index.to_list() == ["a", "b", "c"]
    assert read(text, samples=["c9", "c7"]).index.to_list() == ["c7", "c8", "c9"]
    assert read(text, id_column="CHIP").index.to_list() == ["c7", "c8", "c9"]
    assert read(text, samples=pd.RangeIndex(50)).index.to_list() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"repeats the sample ids 'p1'.*id_column="):
        read(text, id_column="patient")
    with pytest.raises(ValueError, match="'slide', given as id_column"):
        read(text, id_column="slide")


def test_row_numbers_lose_to_numbered_patients(read):
    sheet = read(",patient,y\n1,3,a\n2,1,b\n3,2,b\n", samples=["1", "2", "3"])
    assert sheet["y"].to_dict() == {"3": "a", "1": "b", "2": "b"}


def test_tcga_samples_get_their_patients_row(read):
    text = "PATIENT_ID,OS_MONTHS\nTCGA-A1-0001,5\nTCGA-A1-0002,7\n"
    sheet = read(text, samples=["TCGA-A1-0002-01", "TCGA-A1-0002-06", "TCGA-A1-0003-01"])
    assert sheet["OS_MONTHS"].to_dict() == {"TCGA-A1-0002-01": 7, "TCGA-A1-0002-06": 7}
    assert set(sheet["PATIENT_ID"]) == {"TCGA-A1-0002"}


def test_decimal_mark_is_settled_by_another_column_or_asked_for(read):
    assert read("id;a;b\nx;1,250;0,5\ny;2,500;1\n")["a"].to_list() == [1.25, 2.5]
    with pytest.raises(ValueError, match=r"column 'a'.*decimal="):
        read("id;a\nx;1,250\ny;2,500\n")
    assert read("id;a\nx;1,250\ny;2,500\n", decimal=".")["a"].to_list() == [1250, 2500]


def test_one_column_from_r(read):
    assert read('"y"\n"s1" "a"\n"s2" "b"\n')["y"].to_dict() == {"s1": "a", "s2": "b"}


def test_one_file_can_be_both_matrix_and_sheet(tmp_path):
    X = pd.DataFrame(np.full((3, 2500), 0.5), ["a", "b", "c"]).add_prefix("g")
    X.assign(tissue=["x", "z", "x"], label=[0, 1, 1]).to_csv(tmp_path / "both.csv")
    sheet = read_samples(tmp_path / "both.csv")
    assert sheet.loc["b"].to_dict() == {"tissue": "z", "label": 1}
    assert read_expression(tmp_path / "both.csv", samples=sheet.index).equals(X)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(samples, "MOST_CELLS", 10)
    with pytest.raises(ValueError, match="Is it the expression matrix"):
        read(TEXT)


def test_accents_have_one_spelling(read):
    assert read("id,y\na,gu\u00e9ri\nb,gue\u0301ri\n")["y"].nunique() == 1


@pytest.mark.parametrize(
    ("text", "message", "n_rows"),
    [
        ("id,age\na,50\nb,>89\nc,61\n", "sample 'b' has '>89'", 3),
        ("id,y\na,ALL\nb,all\nc,AML\n", "'ALL', 'all'", 3),
        ("id,age\n,years\na,50\nb,60\n", "no id", 2),
    ],
)
def test_likely_slips_are_named(read, text, message, n_rows):
    with pytest.warns(UserWarning, match=message):
        assert len(read(text)) == n_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s1,ALL\ns2,AML\ns3,ALL\n", "looks like data.*header_row="),
        ("id,y,y\na,1,2\n", "more than once: 'y'"),
        ("id,y,age\na,x,1\nb,2\nc,x,3\n", "line 3 has 2 cells"),
        ("y\nALL\nAML\n", "two or more columns"),
    ],
    ids=["no header", "repeated column", "short row", "no ids"],
)
def test_broken_sheets_are_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_class_named_like_a_label_does_not_turn_the_sheet(read):
    sheet = read("arm,sample\ntreatment,a\ntreatment,b\nplacebo,c\n")
    assert sheet["arm"].to_dict() == {"a": "treatment", "b": "treatment", "c": "placebo"}
