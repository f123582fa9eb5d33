import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bayesdr.data.readers import files, grid, numbers, read_annotation, read_expression

TEXT = "gene,007,NA,s3\nTP53,1.5,-2.25,3\nNA,4,,6e2\nMAX,7.125,8,9\n"
EXPECTED = pd.DataFrame(
    [[1.5, 4, 7.125], [-2.25, np.nan, 8], [3, 600, 9]],
    index=pd.Index(["007", "NA", "s3"], name="sample"),
    columns=pd.Index(["TP53", "NA", "MAX"], name="gene"),
)


@pytest.fixture
def file(tmp_path):
    def write(content, name="matrix.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def check(X):
    pd.testing.assert_frame_equal(X, EXPECTED)


def each_line(template):
    return "".join(template.format(line) + "\n" for line in TEXT.splitlines())


SAME_TABLE = {
    "plain": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "spaces": TEXT.replace(",,", ",NA,").replace(",", "  "),
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line('"{}"').replace(",", '","').replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old Mac lines": TEXT.replace("\n", "\r"),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "titles": "Table 1. Counts, by sample\n,,,\nMade by:,the lab,,\n" + TEXT,
    "comments": '# a, b, c, "d\n' + TEXT + "# end\n",
    "commented header": "#" + TEXT,
    "blank rows": each_line("{}\n,,,\n  "),
    "padding": TEXT.replace(",", " ,\u00a0").replace("gene", "GENE"),
    "trailing separators": each_line("{},"),
    "empty first column": each_line(",{}"),
    "write.csv": TEXT.replace("gene", '""').replace("TP53", '"TP53"'),
    "write.table": TEXT.replace("gene,", ""),
    "R's spaces": '"007" "NA" "s3"\n"TP53" 1,5 -2,25 3\n"NA" 4 NA 600\n"MAX" 7,125 8 9',
    "row numbers": ",gene,007,NA,s3\n1,TP53,1.5,-2.25,3\n2,NA,4,,600\n3,MAX,7.125,8,9\n",
    "genes last": "007,NA,s3,gene\n1.5,-2.25,3,TP53\n4,,600,NA\n7.125,8,9,MAX\n",
    "groups above": ",tumour,tumour,normal\n" + TEXT,
    "units below": TEXT.replace("s3\n", "s3\n,log2,log2,log2\n,-,-,-\n"),
    "numeric labels below": TEXT.replace("s3\n", "s3\nclass,0,1,1\n"),
    "total and footnote": TEXT + "Total,12,5,612\n* after filtering\n",
    "minus sign and marker": TEXT.replace("-", "−").replace(",,", ",#N/A,"),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_ordinary_ways_to_save_a_table(file, name):
    check(read_expression(file(SAME_TABLE[name])))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed(file, suffix, module):
    packed = module.compress(TEXT.encode())
    check(read_expression(file(packed, f"m.csv.{suffix}")))
    for damaged in (packed[:-12], TEXT):
        with pytest.raises(ValueError, match="cut short or damaged"):
            read_expression(file(damaged, f"m.csv.{suffix}"))


def test_workbook(tmp_path):
    path = tmp_path / "m.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, index=False)
        EXPECTED.T.to_excel(book, sheet_name="Log counts", startrow=3, startcol=1)
    check(read_expression(path, sheet="log counts"))
    check(read_expression(path, sheet=2, decimal=","))
    with pytest.raises(ValueError, match=r"sheet=.*'Log counts'"):
        read_expression(path)


def test_parquet(tmp_path):
    path = tmp_path / "m.parquet"
    for frame in (EXPECTED.T, EXPECTED.T.reset_index(), EXPECTED.T.rename_axis(None)):
        frame.to_parquet(path)
        check(read_expression(path))
    EXPECTED.astype("float32").to_parquet(path)
    check(read_expression(path, genes_in="columns"))


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_survive_a_round_trip_exactly(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 30, size=2)
    values = rng.normal(size=(n, m)) * 10.0 ** rng.integers(-8, 8, size=(n, m))
    values[:, 1:][rng.random((n, m - 1)) < 0.1] = np.nan
    genes = [rng.choice(["g{}", "{}_at", "a,b;{}", 'the "{}"', "é {}"]).format(j) for j in range(m)]
    style = rng.choice(["{:03}", "s{}", "patient {}"])
    X = pd.DataFrame(values, [style.format(i) for i in range(n)], genes)
    X = X.rename_axis(index="sample", columns="gene")
    sep, decimal = [",.", ";,", ";.", "\t.", "\t,"][seed % 5]
    (X if seed % 2 else X.T).to_csv(tmp_path / "m.txt", sep=sep, decimal=decimal)
    read = read_expression(tmp_path / "m.txt", samples=X.index)
    pd.testing.assert_frame_equal(read, X, check_exact=True)


@pytest.mark.parametrize("seed", range(12))
def test_the_fast_parser_equals_the_slow_one(seed):
    rng, decimal = np.random.default_rng(seed), ".,"[seed % 2]
    spellings = ["0", "-7", "007", "123456789012", "", "NA", "-", "1.5", "-.25", "3e-4", "+2"]
    cells = rng.choice(spellings[: 7 if seed % 3 == 0 else None], (20, 6))
    cells = np.char.replace(cells, ".", decimal)
    rows = ["\t".join([f"é.{i}", *row, "P"]) for i, row in enumerate(cells)]
    wanted = np.array([False, *[True] * 6, False])
    slow, unreadable = numbers.parse(pa.array(cells.ravel().tolist()), decimal, "\t")
    assert not unreadable.any()
    fast = numbers.parse_rows(rows, "\t", wanted, decimal)
    np.testing.assert_array_equal(fast[:, wanted].ravel(), slow)


def test_genes_are_in_rows_unless_the_user_or_the_ids_say_otherwise(file):
    path = file(EXPECTED.assign(tissue=["a", "b", "a"], label=[0, 1, 0]).to_csv())
    assert "TP53" in read_expression(path).index
    check(read_expression(path, genes_in="columns"))
    check(read_expression(path, samples=["007", "s3", "other"]))
    assert "TP53" in read_expression(path, genes_in="rows", samples=["007", "s3"]).index


def test_numbered_genes_are_not_taken_for_numbered_samples(file):
    path = file("id,1,2,3\n" + "".join(f"{gene},0.5,1.5,2.5\n" for gene in range(1, 21)))
    assert read_expression(path, samples=range(1, 7)).shape == (3, 20)


def test_samples_in_rows_without_ids_go_by_position(file):
    X = read_expression(file("A,SET,GC\n1.5,2,3\n4,5,6\n"), genes_in="columns")
    assert isinstance(X.index, pd.RangeIndex)
    assert X.loc[1].to_dict() == {"A": 4, "SET": 5, "GC": 6}


def test_annotation_never_becomes_a_sample(file):
    path = file(
        "Description,Symbol,Entrez ID,Length,Ref,call,b,call,b Detection Pval,Mean,score\n"
        '"p53, a ""guardian""\nof cells",TP53,7157,100,1,P,2,A,0.1,1.5,9\n'
        "same name,TP53,7158,200,3,P,4,P,0.2,3.5,9\n"
        ",,1,300,5,M,6,A,0.3,5.5,9\n"
    )
    X = read_expression(path, annotation_columns="score")
    assert X.columns.to_list() == ["TP53", "TP53", ""]
    assert X.T.to_dict("list") == {"Ref": [1, 3, 5], "b": [2, 4, 6]}
    annotation = read_annotation(path, annotation_columns="score")
    assert annotation.index.equals(X.columns)
    assert annotation["Description"].iloc[0] == 'p53, a "guardian"\nof cells'
    assert "call" not in annotation
    assert read_expression(path, gene_column="entrez_id").columns[0] == "7157"
    assert "Mean" in read_expression(path, samples=["Mean", "b"]).index
    assert read_annotation(file(TEXT)).shape == (3, 0)


def test_several_count_files(file):
    a = file("g1\t1\ng2\t2\n__no_feature\t9\n", "a.htseq.txt")
    b = file("g2\t4\ng1\t3\nambiguous\t9\n", "b.counts")
    assert read_expression([a, b]).T.to_dict("list") == {"a": [1, 2], "b": [3, 4]}
    twins = [file("gene,count\ng1,1\ng2,2\n", f"{folder}/n.csv") for folder in "xy"]
    assert read_expression(twins).index.to_list() == ["x", "y"]
    with pytest.raises(ValueError, match=r"same genes.*'g2'"):
        read_expression([a, file("g1\t1\ng3\t2\n")])


@pytest.mark.parametrize(
    ("text", "flag", "options", "first"),
    [
        ("gene;a;b\nx;1.234;12\ny;5;6\n", "decimal=", {"decimal": ","}, 1234),
        ("gene;a;b\nx;1.234;12\ny;5;6\n", "decimal=", {"decimal": "."}, 1.234),
        ("gene\ta\tb\nx\t1,234\t12\ny\t5\t6\n", "decimal=", {"decimal": "."}, 1234),
        ("gene\ta\tb\n" + "x\t1.234\t12\n" * 60, "decimal=", {"decimal": ","}, 1234),
        ("gen,1,2\nx,3,4\ny,5,6\n", "header_row=", {"header_row": 1}, 3),
        ("x,a,b\nx,c,d\ng,3,4\nh,5,6\ni,7,8\n", "header_row=", {"header_row": 1}, 3),
        ("nm,a,b\n1.5,3,4\n2.5,5,6\n", "gene_column=", {"gene_column": "nm"}, 3),
        ("gene:a:b\nx:3:4\n", "sep=", {"sep": ":"}, 3),
        ("gene,w,a\nx,5 kb,3\ny,6 kb,4\n", "annotation_columns=", {"annotation_columns": "w"}, 3),
        ("gene,é,b\nx,3,4\n".encode("cp1252"), "encoding=", {"encoding": "cp1252"}, 3),
        ("gene,a,b\nx,3,4\n".encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, 3),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(file, text, flag, options, first):
    with pytest.raises(ValueError, match=flag):
        read_expression(file(text))
    assert read_expression(file(text), **options).iloc[0, 0] == first


@pytest.mark.parametrize("number", ['"1,234,567"', "1 234 567", "1'234'567", "1.234.567"])
def test_grouped_thousands(file, number):
    assert read_expression(file(f"gene;a;b\nx;{number};2\n")).iloc[0, 0] == 1234567


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing in it"),
        ("gene,a,b\n", "no table"),
        (TEXT.replace("s3", "007"), "more than once: '007'"),
        (TEXT.replace("NA,s3", ",s3"), "column 3 has numbers but no name"),
        (TEXT.replace("gene,", "").replace("s3", "s3,"), "has numbers but no name"),
        (TEXT.replace("7.125", "low"), "'low' on line 4, in column '007'"),
        ("gene;a;b\nx;1,5;2,5\ny;3.5;4,5\n", "'3.5' on line 3"),
        (TEXT[:-3], "line 4 has 3 cells"),
        (TEXT.replace("7.125", "7,125"), "line 4 has 5 cells"),
        (TEXT.replace("TP53", '"TP53'), "line 2 is never closed"),
        ("x,1.5,2.5\ny,3.5,4.5\n", "looks like data"),
    ],
)
def test_broken_files_are_refused_with_the_cause(file, text, message):
    with pytest.raises(ValueError, match=rf"matrix\.csv: .*{message}"):
        read_expression(file(text))


def test_a_sample_without_values_is_named(file):
    with pytest.warns(UserWarning, match="has no values: 'b'"):
        assert read_expression(file("gene,a,b,c\nx,1,,2\ny,3,NA,4\n")).shape == (2, 2)


@pytest.mark.parametrize("name", ["m.xlsx", "m.parquet", "m.h5ad"])
def test_a_file_that_is_not_what_its_name_says(file, name):
    with pytest.raises(ValueError, match="damaged or not"):
        read_expression(file(TEXT, name))


def test_size_limits(file, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 500)
    for path in (file(TEXT * 20), file(gzip.compress(TEXT.encode() * 20), "m.gz")):
        with pytest.raises(ValueError, match="GB, the most"):
            read_expression(path)
    monkeypatch.setattr(grid, "MOST_CELLS", 10)
    with pytest.raises(ValueError, match="over 10 cells"):
        read_expression(file(TEXT))
