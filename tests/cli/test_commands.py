import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayesdr as bdr
from bayesdr.cli import fitting, main
from bayesdr.cli.reading import read_files
from bayesdr.evaluation.specs import FOLDER
from bayesdr.report.plots.style import Plot

RESULTS = {"model.nc", "genes.csv", "predictions.csv", "report.html"}
STUDY = "matrix.tsv --samples sheet.csv"


def run(words, *more):
    return CliRunner().invoke(main, [*words.split(), *map(str, more)])


def document(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study's files. The sheet is shuffled, lacks s0000, adds a row, and has a gap for s0001."""
    path = tmp_path_factory.mktemp("study")
    sim = bdr.datasets.simulate(40, 30, n_informative=6, effect_size=2, n_factors=0)
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame(
        {
            "status": sim.y.map({0: "well", 1: "ill"}).mask(sim.y.index == "s0001"),
            "coded": sim.y.mask(sim.y.index == "s0001"),
            "dose": sim.X.iloc[:, 0],
            "weight": sim.X.iloc[:, 1],
            "grade": np.arange(40) % 3,
            "age": rng.integers(20, 80, 40),
            "pair": np.arange(40) // 2,
            "months": rng.exponential(10, 40),
            "died": np.arange(40) % 4 > 0,
        }
    ).rename(index={"s0000": "extra\x1b[2J"})
    sheet.sample(frac=1, random_state=0).to_csv(path / "sheet.csv")
    matrix = sim.X.T
    matrix.insert(0, "Description", [f"kinase {k}" for k in range(30)])
    matrix.to_csv(path / "matrix.tsv", sep="\t")
    sim.draw(5, 1).X.T.iloc[::-1].to_csv(path / "new.csv")
    sim.draw(5, 1).X.drop(columns=sim.informative[0]).T.to_csv(path / "short.csv")
    return path


@pytest.fixture(scope="module", autouse=True)
def inside(folder):
    """Work in the study's folder. For speed, lay out no figure."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(
            Plot,
            "savefig",
            lambda _, path, **__: isinstance(path, Path) and path.write_text("picture"),
        )
        yield


@pytest.fixture(scope="module")
def fitted(inside):
    return run(f"fit {STUDY} --response Status --positive ill --folds 3 --out out/a --json")


def test_help_and_version_import_no_numpy():
    for arguments in ["--version"], ["fit", "--help"]:
        command = [sys.executable, "-X", "importtime", "-m", "bayesdr", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "bayesdr" in done.stdout and "numpy" not in done.stderr


def test_fit_does_the_whole_job(fitted, folder):
    found, out = document(fitted), folder / "out/a"
    assert {path.name for path in out.iterdir()} == RESULTS
    assert (found["kind"], found["positive"], found["n_samples"]) == ("classes", "ill", 38)
    assert found["left_out"] == ["s0000", "s0001"]
    assert found["samples"]["only_in_matrix"] == ["s0000"]
    assert "Matched 39 of the matrix's 40" in fitted.stderr and "'s0001'" in fitted.stderr
    assert r"extra\x1b" in fitted.stderr and "\x1b" not in fitted.stderr

    predictions, genes = (
        pd.read_csv(out / f"{x}.csv", index_col=0) for x in ("predictions", "genes")
    )
    sheet, status = pd.read_csv("sheet.csv", index_col=0), found["responses"]["status"]
    assert predictions["observed"].tolist() == sheet.loc[predictions.index, "status"].tolist()
    assert predictions["fold"].nunique() == 3
    assert status["metrics"]["log_loss"]["estimate"] == pytest.approx(
        -predictions["log_density"].mean()
    )
    assert status["signal"] and status["differing_genes"][0]["gene"] == genes.index[0]
    assert status["top_genes"][0]["gene"] == genes["relevance"].idxmax()
    assert genes["Description"].iloc[0] == f"kinase {int(genes.index[0][1:])}"


def test_predict_gives_what_python_gives(fitted):
    model, X = bdr.load("out/a/model.nc"), bdr.read_expression("new.csv")
    result = run("predict out/a new.csv --prevalence 0.1 --threshold 0.2 --out p/new.csv --json")
    expected = model.predict_summary(X, prevalence=0.1, threshold=0.2)
    pd.testing.assert_frame_equal(pd.read_csv("p/new.csv", index_col=0), expected)
    assert [row["upper"] for row in document(result)["predictions"]] == expected["upper"].tolist()
    lines = run("predict out/a/model.nc new.csv --prevalence ill=1 --prevalence well=9").stdout
    assert lines.splitlines()[1].split()[2] == f"{expected['probability'].iloc[0]:.3f}"


def test_missing_genes_are_filled_only_on_request(fitted):
    refused = run("predict out/a short.csv")
    assert refused.exit_code == 1 and "add --fill-missing-genes" in refused.stderr
    filled = run("predict out/a short.csv --fill-missing-genes --json")
    assert len(document(filled)["predictions"]) == 5 and "Filled 1 missing gene" in filled.stderr


def test_report_repeats_what_fit_found(fitted, folder):
    again = run("report out/a --folds 3 --out again.html --annotation out/a/genes.csv --json")
    ours, theirs = (document(result)["responses"]["status"] for result in (again, fitted))
    assert ours["metrics"] == theirs["metrics"]
    assert "kinase" in (folder / "again.html").read_text(encoding="utf-8")


def test_nothing_is_overwritten_unasked_and_that_is_known_before_reading(fitted, folder):
    before = (folder / "out/a/report.html").read_bytes()
    for words in (
        f"fit {STUDY} --response status --out out/a",
        "report out/a",
        "demo --out out/a",
        "predict out/a new.csv --out out/a/genes.csv",
        f"compare {STUDY} --response status --out out/a/genes.csv",
    ):
        result = run(words)
        assert result.exit_code == 1
        assert len(result.stderr.splitlines()) == 1 and "--overwrite" in result.stderr
    assert (folder / "out/a/report.html").read_bytes() == before


def test_covariates_groups_and_a_model_for_prediction_only(folder):
    (folder / "b").mkdir()
    (folder / "b/model.nc").write_text("old")
    (folder / "b/report.html").write_text("old")
    result = run(
        f"fit {STUDY} --response coded --positive 0 --covariate age,grade --numeric grade "
        "--categorical died --groups pair --seed 3 --model-only --prediction-only --out b "
        "--overwrite --json"
    )
    notes = " ".join(document(result)["notes"])
    assert "grade (numeric" in notes and "died (categorical" in notes and "19 groups" in notes
    assert not (folder / "b/report.html").exists()
    model = bdr.load("b/model.nc")
    assert (model.data_, model.positive_, model.random_state) == (None, 0, 3)
    assert "--samples" in run("predict b new.csv").stderr
    assert "s0000" in run(f"predict b {STUDY}").stderr
    assert "prediction only" in run("report b --out b.html").stderr


def test_the_summary_is_printed_for_a_model_named_on_the_command_line(tmp_path):
    (spec := tmp_path / "clinic.toml").write_text('reduction = "none"\nprior = "stacking"\n')
    words = f"fit {STUDY} --response dose,weight --covariate age --folds 2 --out"
    result = run(words, tmp_path, "--model", spec)
    assert result.stdout.split()[0] == "BayesDRRegressor:" and "No genes were used" in result.stdout
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert predictions["response"].value_counts().to_dict() == {"dose": 39, "weight": 39}
    assert not (tmp_path / "genes.csv").exists()


def test_survival_times():
    result = run(f"fit {STUDY} --time months --event died --model-only --out s --json")
    assert document(result)["kind"] == "survival"
    rows = document(run("predict s new.csv --times 2,8.5 --json"))["predictions"]
    curves = bdr.load("s/model.nc").predict_survival(bdr.read_expression("new.csv"), [8.5])
    assert [row["survival[8.5]"] for row in rows] == pytest.approx(curves["survival"][:, 0].values)


@pytest.mark.parametrize(
    ("words", "kind", "names", "n_samples"),
    [
        ("--response grade --leave-out 1", "classes", ["grade"], 26),
        ("--response grade --kind continuous", "continuous", ["grade"], 39),
        ("--response age", "continuous", ["age"], 39),
        ("--response dose --response weight", "continuous", ["dose", "weight"], 39),
    ],
)
def test_the_kind_of_response_is_stated(monkeypatch, words, kind, names, n_samples):
    seen = []

    def stop(model, data, y):
        seen.extend([model.kind, data.y.columns.tolist(), len(data.y)])
        raise click.Abort

    monkeypatch.setattr(fitting, "_fitted", stop)
    assert f"taken as {kind}" in run(f"fit {STUDY} {words} --out x").stderr
    assert seen == [kind, names, n_samples]


def test_a_turned_matrix_and_ids_that_lost_their_zeros_are_matched(tmp_path):
    matrix, sheet = tmp_path / "m.csv", tmp_path / "s.csv"
    matrix.write_text("id,g1,g2,g3\n007,1.5,2,3\n010,4,5.5,6\n")
    sheet.write_text("sample;status\n10;ill\n7;well\n")
    given = defaultdict(lambda: None, matrix=[matrix], samples=sheet)
    files = read_files(given, with_sheet=True)
    assert files.X.loc["010", "g2"] == 5.5
    assert files.sheet["status"].to_dict() == {"007": "well", "010": "ill"}


def test_compare_takes_the_files_that_a_shell_expands(folder):
    files = [FOLDER / "logit.toml", FOLDER / "normal.toml"]
    words = "compare --samples sheet.csv --response status --folds 2 --out c.md --plot c.svg --json"
    found = document(run(words, "--model", *files, "matrix.tsv"))
    assert [row["model"] for row in found["models"]] == ["logit", "base rate"]
    assert list(found["left_out"]) == ["normal"]
    assert "| base rate" in (folder / "c.md").read_text() and (folder / "c.svg").stat().st_size


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"fit {STUDY} --out x", "Give --response"),
        (f"fit {STUDY} --time months --out x", "--time and --event go together"),
        (f"fit {STUDY} --response stats --out x", "no column 'stats'"),
        (f"fit {STUDY} --response status --positive sick --out x", "--positive sick is not"),
        (f"fit {STUDY} --response dose --positive 1 --out x", "--positive needs two classes"),
        (f"fit {STUDY} --response status --kind continuous --out x", "must hold numbers"),
        (f"fit {STUDY} --response status --covariate status --out x", "is the response"),
        (f"fit {STUDY} --response status --model probbit --out x", "Did you mean 'probit'"),
        (f"fit {STUDY} --response status --model logit probit --out x", "use compare"),
        (f"fit {STUDY} --response status --out sheet.csv/x", "not a folder"),
        (f"fit {STUDY} --response status --samples-sep ab --out x", "--samples-sep"),
        ("fit matrix.tsv --response status --out x", "--samples"),
        ("fit new.csv --samples matrix.tsv --response status --out x", "no column 'status'"),
        ("predict sheet.csv new.csv", "not a bayesdr model"),
        ("predict out/a new.csv --times 3", "needs a survival model"),
        ("predict out/a new.csv --prevalence lots", "'lots' is not a number"),
        ("predict out/a new.csv --out p.docx", "--out must end in"),
    ],
)
def test_an_error_is_one_clear_line(fitted, folder, words, message):
    result = run(words)
    assert result.exit_code in (1, 2) and not result.stdout
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert message in result.stderr.splitlines()[-1]
    assert not (folder / "x").exists()


def test_an_unforeseen_failure_has_no_traceback(monkeypatch):
    monkeypatch.setattr(fitting, "read_inputs", lambda *_, **__: 1 / 0)
    result = run(f"fit {STUDY} --response status --out x")
    assert result.exit_code == 1 and result.stderr.count("\n") == 1
    assert "ZeroDivisionError" in result.stderr


def test_a_second_demo_goes_beside_the_first(folder):
    (folder / "bayesdr-demo").mkdir()
    (folder / "bayesdr-demo/report.html").write_text("mine")
    result = run("demo")
    assert result.exit_code == 0, result.stderr
    assert "Signal was found" in result.stdout and "Cystatin C" in result.stdout
    assert {path.name for path in (folder / "bayesdr-demo-2").iterdir()} == RESULTS
    assert (folder / "bayesdr-demo/report.html").read_text() == "mine"


def test_the_kaggle_files_go_from_fit_to_predict(shared, tmp_path):
    sheet, files = shared("files/actual.csv"), "files/data_set_ALL_AML_{}.csv"
    words = "fit --response cancer --model-only --out"
    assert run(words, tmp_path, shared(files.format("train")), "--samples", sheet).exit_code == 0
    new = shared(files.format("independent"))
    rows = document(run("predict --json", tmp_path, new, "--samples", sheet))["predictions"]
    assert len(rows) == 34
    # Calling them all ALL gets 14 wrong. The files have only the first 500 genes.
    assert sum(row["prediction"] != row["observed"] for row in rows) <= 7


def test_a_second_process_gives_the_same_results(fitted, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    words = f"fit {STUDY} --response Status --positive ill --folds 3 --json --out"
    ours, theirs = (document(done)["responses"] for done in (run(words, "two"), fitted))
    loss = [found["status"]["metrics"]["log_loss"]["estimate"] for found in (ours, theirs)]
    assert loss[0] == pytest.approx(loss[1], rel=1e-6)
    assert "Error: " in run(words, "failed", "--folds", "cohorts").stderr
    assert not Path("failed").exists()
