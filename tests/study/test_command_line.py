"""Studies as the command line reads them."""

import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayesdr as bdr
from bayesdr.cli import main
from bayesdr.cli.matrices import read_inputs, settled
from bayesdr.cli.study import read_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS = "--samples tcga_patients.tsv --time OS.time"
GDC = "--samples gdc_clinical_one_row.tsv --time days_to_death"


def read(words):
    given = main.commands["fit"].make_context("fit", [*shlex.split(words), "--out", "o"]).params
    given = settled(given)
    return read_study(read_inputs(given, with_sheet=True), given)[0]


@pytest.fixture
def cases(shared, monkeypatch):
    monkeypatch.chdir(shared("cases"))


@pytest.fixture
def files(noise, tmp_path, monkeypatch):
    """Two samples each of 24 patients, and a table of the patients."""
    monkeypatch.chdir(tmp_path)
    k = np.arange(24)
    sheet = {
        "grade": np.array(["low", "high", "mid"])[k % 3],
        "score": np.where(k == 5, np.nan, 5 * (k % 3) + 5),
        "site": k // 12,
        "plate": np.where(k % 3 == 0, 1, 2),
        "months": k + 0.5,
        "status": 1 + k % 2,
    }
    pd.DataFrame(sheet, pd.Index([f"P-{n}" for n in k], name="patient")).to_csv("sheet.csv")
    noise(48).set_axis([f"P-{n}_{part}" for part in "ab" for n in k]).T.to_csv("matrix.csv")
    return "matrix.csv --samples sheet.csv"


@pytest.mark.parametrize(
    ("words", "shape"),
    [
        ("label_inside.csv --genes-in columns --response Disease", (40, 60)),
        ("survival_inside.csv --samples survival_inside.csv --time OS.time --event OS", (40, 60)),
        (f"tcga_matrix.tsv {PATIENTS} --event OS", (40, 110)),
    ],
)
def test_noise_shows_no_signal(cases, words, shape):
    data = read(words)
    assert data.matrix.values.shape == shape
    assert not data.reading.scale.scales[""].takes_log
    estimator = bdr.BayesDRSurvival if "event" in data.y else bdr.BayesDRClassifier
    assert estimator(draws=50, chains=1).fit(data).signal_test(39).pvalue > 0.05


@pytest.mark.parametrize(
    "words",
    [
        f"tcga_matrix.tsv {PATIENTS} --event OS",
        f"tcga_dots.tsv {PATIENTS} --event censored=0",
        f"tcga_tumours.tsv {PATIENTS} --event status12=2",
        f"tcga_tumours.tsv {GDC} --event vital_status",
    ],
)
def test_each_patient_counts_once(cases, words):
    y = read(words).y
    assert (len(y), y["event"].isin([1, "Dead"]).sum()) == (40, 17)


def test_an_event_named_censored_is_refused(cases):
    with pytest.raises(ValueError, match="'censored' may be 1 for a censored time"):
        read(f"tcga_tumours.tsv {PATIENTS} --event censored")


def test_times_for_the_dead_alone_are_refused(files):
    sheet = pd.read_csv("sheet.csv", index_col=0).assign(dead=lambda sheet: sheet["status"] - 1)
    sheet.assign(months=sheet["months"].where(sheet["dead"] == 1)).to_csv("sheet.csv")
    with pytest.raises(ValueError, match="censored samples have no time in 'months'"):
        read(f"{files} --time months --event dead")
    with pytest.raises(ValueError, match="No sample has '3' in column 'status'"):
        read(f"{files} --time months --event status=3")


def test_patients_cohorts_and_levels(files):
    data = read(f"{files} --response grade --levels low,mid,high --cohorts site --scale as_is")
    assert data.groups.nunique() == 24
    assert data.y["grade"].cat.ordered
    assert list(data.y["grade"].cat.categories) == ["low", "mid", "high"]
    assert data.cohorts.value_counts().to_dict() == {"0": 24, "1": 24}
    assert data.reading.scale.scales[""].name == "as_is"
    numbered = read(f"{files} --response score --kind ordinal")
    assert list(numbered.y["score"].cat.categories) == ["5", "10", "15"]
    assert numbered.left_out == ["P-5_a", "P-5_b"]
    assert read(f"{files} --response score").y["score"].dtype.kind == "i"
    with pytest.raises(ValueError, match="--levels lacks the class 'mid'"):
        read(f"{files} --response grade --levels low,high")
    with pytest.raises(ValueError, match="Give the order"):
        read(f"{files} --response grade --kind ordinal")


def test_a_batch_in_the_sheet_that_follows_the_response_is_named(files):
    warnings = read(f"{files} --response grade").reading.warnings
    assert any("'plate' follows the response" in line for line in warnings)
    assert "follows" not in str(read(f"{files} --response status").reading)


@pytest.mark.parametrize("role", ["--groups", "--covariate"])
def test_four_matched_pairs(cases, role, tmp_path):
    words = f"fit airway_rawcounts.csv --samples airway_metadata.csv --response dex {role} celltype"
    result = CliRunner().invoke(main, [*words.split(), "--draws", "100", "--out", f"{tmp_path}/o"])
    assert result.exit_code == 0, result.stderr
    assert pd.read_csv(tmp_path / "o" / "genes.csv")["selected"].sum() > 2000
