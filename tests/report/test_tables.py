import csv
import re

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import bayesdr as bdr
from bayesdr._util.text import cell, joined, plain, rounded
from bayesdr.report.tables import as_latex, as_markdown, as_text

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "-cmd|x"]


def named(names):
    values = -np.arange(1, len(names) + 1) / 3
    return pd.DataFrame({"effect": values, "note": names}, pd.Index(names, name="gene"))


@pytest.mark.parametrize(("ending", "sep"), [(".csv", ","), (".tsv", "\t")])
def test_formulas_become_text_and_numbers_keep_every_digit(tmp_path, ending, sep):
    table = named(FORMULAS).rename(columns={"note": "=note"})
    path = bdr.export_table(table, tmp_path / f"t{ending}")
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter=sep)
    assert header == ["gene", "effect", "'=note"]
    assert [row[0] for row in rows] == [row[2] for row in rows] == [f"'{x}" for x in FORMULAS]
    assert [float(row[1]) for row in rows] == table["effect"].tolist()


def test_harmless_names_and_gaps_survive_csv(tmp_path):
    names = ["-1", "+", "HLA-A", 'say "a,b"', "007", "β2"]
    table = named(names).assign(kept=True, gap=np.nan)
    back = pd.read_csv(bdr.export_table(table, tmp_path / "t.csv"), dtype={"gene": str})
    assert back["gene"].tolist() == names
    assert back["kept"].all() and back["gap"].isna().all()


def test_a_workbook_holds_names_as_text_unchanged(tmp_path):
    names = [*FORMULAS, "MARCH1", "007", "#N/A"]
    rows = list(load_workbook(bdr.export_table(named(names), tmp_path / "t.xlsx")).active)[1:]
    assert [(row[0].value, row[0].data_type) for row in rows] == [(name, "s") for name in names]
    assert {row[1].data_type for row in rows} == {"n"}


def test_latex_sets_greek_letters_as_maths():
    text = as_latex(pd.DataFrame({"Δ": [1]}, ["NF-κB, IFN-λ"]))
    assert text.isascii()
    assert r"NF-$\kappa$B, IFN-$\lambda$" in text and r"$\Delta$" in text


def test_latex_escapes_names_and_sets_numbers_as_maths():
    table = pd.DataFrame(
        {"p_top": [-1.5e-7, np.inf, 12.0]}, [r"\input{x}", "[5%] $a_b$ & #~^", "a--b"]
    )
    lines = [re.sub(" +", " ", line) for line in as_latex(table).splitlines()]
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[2] == r" & p\_top \\"
    assert lines[4:7] == [
        r"\textbackslash{}input\{x\} & $-1.50 \times 10^{-7}$ \\",
        r"{[}5\%{]} \$a\_b\$ \& \#\textasciitilde{}\textasciicircum{} & $\infty$ \\",
        r"a-{}-b & $12.0$ \\",
    ]


def test_markdown_keeps_its_columns_and_makes_no_markup():
    lines = as_markdown(named(["a|b", "<img src=x>", "*[x](y)*", "two\nlines"])).splitlines()
    assert [len(re.findall(r"(?<!\\)\|", line)) for line in lines] == [4] * 6
    assert re.fullmatch(r"\| -+ \| -+: \| -+ \|", lines[1])
    assert not re.search(r"(?<!\\)[<*\[]", "".join(lines))


def test_the_index_is_written_unless_it_only_counts_rows():
    table = pd.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": [0.5, 0.25]})
    assert as_text(table)[0].split() == ["a", "b", "c"]
    assert as_text(table.set_index(["a", "b"]))[1].split() == ["1", "x", "0.500"]


def test_a_wrong_ending_leaves_the_old_file(tmp_path):
    (path := tmp_path / "t.docx").write_text("old")
    with pytest.raises(ValueError, match=r"\.csv.*\.tex"):
        bdr.export_table(named(["a"]), path)
    assert path.read_text() == "old"


def test_no_control_character_reaches_a_terminal():
    everything = "".join(map(chr, range(0xA0))) + "\u202e\u2028"
    assert plain(everything).isprintable()
    assert plain("β2 µ 基因") == "β2 µ 基因"
    assert all(line.isprintable() for line in as_text(named([everything])))


def test_numbers_and_lists_for_reading():
    values = [1234567, 1234.56, 0.05, -0.0, 3e-9, np.nan, True]
    assert list(map(cell, values)) == ["1234567", "1235", "0.0500", "0", "3.00e-09", "", "yes"]
    table = pd.DataFrame({"effect": [0.0123, -0.0456], "lower": [-1e-9, -0.5]})
    assert rounded(table).to_numpy().tolist() == [["0.012", "0.000"], ["-0.046", "-0.500"]]
    assert [joined("a"), joined("abc"), joined("abcd", 2)] == ["a", "a, b and c", "a, b and 2 more"]
