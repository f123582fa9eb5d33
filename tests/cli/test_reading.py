"""How the command line gets from files to a matrix and its sheet."""

from collections import defaultdict

import pandas as pd
import pytest

from bayesdr.cli.reading import read_files, read_gene_notes


@pytest.fixture
def read(shared):
    def read_case(matrix, samples=None, **options):
        paths = {"matrix": [shared(f"cases/{matrix}")]}
        paths["samples"] = samples and shared(f"cases/{samples}")
        return read_files(defaultdict(lambda: None, paths | options), with_sheet=True)

    return read_case


@pytest.mark.parametrize(
    ("matrix", "sheet", "column", "counts", "said"),
    [
        ("r_names_matrix.csv", "r_names_sheet.csv", "group", [20, 20], "names that R altered"),
        ("tcga_tumours.tsv", "tcga_samples_15.tsv", "OS", [23, 17], "barcodes"),
        ("tcga_dots.tsv", "tcga_patients.tsv", "OS", [23, 17], "barcodes"),
        ("tcga_tumours.tsv", "gdc_clinical_one_row.tsv", "vital_status", [23, 17], "follow-up"),
        ("tcga_tumours.tsv", "gdc_clinical_two_rows.tsv", "vital_status", [23, 17], "follow-up"),
        ("plain_matrix.csv", "lanes_sheet.csv", "group", [20, 20], "Matched 40"),
        ("plain_matrix.csv", "repeated_column.csv", "group", [20, 20], "Matched 40"),
        ("metaboanalyst_rows.csv", None, "Weight loss", [20, 20], "40 samples × 60 genes"),
        ("metaboanalyst_columns.csv", None, "Label", [6, 6], "12 samples × 20 genes"),
        ("dataset.soft", None, "disease state", [2, 2], "4 samples × 40 genes"),
        ("salmon", "groups.csv", "group", [2, 1], "Read as salmon"),
        ("proteinGroups.txt", "groups.csv", "group", [2, 2], "Read as MaxQuant"),
        ("olink_long.csv", "groups.csv", "group", [3, 3], "Read as Olink"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_files_fit_together(read, capsys, matrix, sheet, column, counts, said):
    files = read(matrix, sheet)
    assert files.sheet.index.equals(files.X.index)
    assert files.sheet[column].value_counts().tolist() == counts
    assert said in capsys.readouterr().err


def test_days_to_death_are_completed_by_the_follow_up(read, capsys):
    files = read("tcga_tumours.tsv", "gdc_clinical_one_row.tsv", time="days_to_death")
    assert files.sheet["days_to_death"].count() == 40
    assert files.sheet["days_to_death"].tolist()[:2] == [120, 444]
    assert "empty for the living" in capsys.readouterr().err


def test_a_gene_map(read, shared):
    platform = shared("cases/platform.annot")
    files = read("plain_matrix.csv", "groups.csv", gene_map=platform)
    assert files.X.columns[0] == "SYM1" and files.annotation() is None
    files = read("plain_matrix.csv", "groups.csv", gene_map=platform, gene_map_column="gene id")
    assert files.X.columns[0] == "901"


def test_each_of_several_matrices_is_matched_to_the_sheet(tmp_path):
    texts = {"a": "gene,P1_T,P2_T,P3_T\ng,1,2,3\n", "b": "gene,P3,P1\nh,4,5\n"}
    for name, text in (texts | {"sheet": "id,y\nP1,u\nP2,v\nP3,w\n"}).items():
        (tmp_path / name).write_text(text)
    given = {"samples": tmp_path / "sheet"}
    first, second = (read_files(given, True, [tmp_path / name]) for name in texts)
    assert first.patients.to_dict() == {"P1_T": "P1", "P2_T": "P2", "P3_T": "P3"}
    assert second.sheet["y"].tolist() == ["w", "u"] and second.only_in_sheet == ["P2"]


def test_an_annotation_with_several_rows_for_a_gene(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("symbol,ensembl,term\nA,ENSG1,x\nA,ENSG1,y\nB,ENSG2,\n")
    notes = read_gene_notes(path, pd.Index(["ENSG1.4", "ENSG2.1"]))
    assert notes.loc["ENSG1.4"].tolist() == ["A", "x; y"] and notes.loc["ENSG2.1", "symbol"] == "B"
    with pytest.raises(ValueError, match="no column with the matrix's gene ids"):
        read_gene_notes(path, pd.Index(["other"]))
