"""The commands for other cohorts, several matrices, gene sets and panels."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayesdr as bdr
from bayesdr.cli import main

QUICK = "--draws 200 --folds 3"


def run(command, status=0):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == status, result.output
    return result


def document(command):
    return json.loads(run(f"{command} --json").stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study at home, and the same genes on another platform abroad."""
    folder, rng = tmp_path_factory.mktemp("cohorts"), np.random.default_rng(0)
    home = bdr.datasets.simulate(70, 120, effect_size=1.3, n_informative=10)
    for name, data in ("home", home), ("abroad", home.draw(50, 1)):
        X = data.X + 8 if name == "home" else 2 * data.X + rng.normal(3, 2, 120)
        X, y = X.add_prefix(name, axis=0), data.y.add_prefix(name)
        time = rng.exponential(size=len(y)) * np.exp(-2 * y)
        sheet = pd.DataFrame({"status": y.map({0: "control", 1: "case"}), "OS.time": time})
        sheet = sheet.assign(
            alive=(rng.random(len(y)) < 0.2).astype(int), age=rng.normal(60, 9, len(y))
        )
        sheet["grade"] = pd.qcut(
            X[home.informative] @ home.effects[home.informative], 3, ["low", "mid", "high"]
        )
        X.iloc[:, : 120 if name == "home" else 110].T.to_csv(folder / f"{name}.csv")
        sheet.to_csv(folder / f"{name}_sheet.csv")
    rising = home.effects.index[home.effects > 0]
    sets = {"rising": rising, "others": home.effects.index[home.effects == 0][:20]}
    lines = ["\t".join([name, "", *genes]) for name, genes in sets.items()]
    (folder / "sets.gmt").write_text("\n".join(lines))
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture(scope="module")
def results(folder):
    study = f"{folder}/home.csv --samples {folder}/home_sheet.csv --response status"
    run(f"fit {study} {QUICK} --signature --gene-sets {folder}/sets.gmt --out {folder}/fit")
    return folder / "fit"


def test_gene_sets_and_a_panel_are_written(results):
    sets = pd.read_csv(results / "gene_sets.csv", index_col=0)
    assert sets["selected"].to_dict() == {"rising": True, "others": False}
    assert "Gene sets" in (results / "report.html").read_text("utf-8")
    panel = bdr.load(results / "panel.nc")
    assert panel.positive_ == "case"
    assert set(panel.equation().coefficients.index) <= set(
        pd.read_csv(results / "equation.csv").iloc[:, 0]
    )
    assert panel.equation().coefficients.index[0] in run("equation fit/panel.nc").stdout
    assert pd.read_csv(results / "genes.csv")["selected"].iloc[:5].all()


def test_overwriting_leaves_nothing_of_the_old_set(results, tmp_path):
    for name in "report.html", "panel.nc", "notes.txt":
        (tmp_path / name).write_text("old")
    study = "home.csv --samples home_sheet.csv --response status"
    run(f"fit {study} --model-only --overwrite --out {tmp_path}")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.nc", "notes.txt"]


def test_predict_adapts_unless_told_not_to(results):
    truth = pd.read_csv("abroad_sheet.csv")["status"]
    found = document("predict fit abroad.csv")
    assert found["adaptation"]
    assert (pd.DataFrame(found["predictions"])["prediction"] == truth).mean() > 0.8
    assert "lacks 10" in run("predict fit abroad.csv --no-adapt", 1).stderr
    assert document("predict fit home.csv")["adaptation"] == []


def test_an_adapted_model_predicts_one_patient(results, tmp_path):
    run(f"adapt fit abroad.csv --samples abroad_sheet.csv --response status --out {tmp_path}/a.nc")
    pd.read_csv("abroad.csv", index_col=0).iloc[:, :1].to_csv(tmp_path / "one.csv")
    (alone,) = document(f"predict {tmp_path}/a.nc {tmp_path}/one.csv")["predictions"]
    together = document(f"predict {tmp_path}/a.nc abroad.csv")["predictions"][0]
    assert alone["probability"] == pytest.approx(together["probability"])
    assert "too small" in run(f"adapt fit {tmp_path}/one.csv --out {tmp_path}/b.nc", 1).stderr


def test_validate_writes_its_report(results, tmp_path):
    new = "abroad.csv --samples abroad_sheet.csv"
    found = document(f"validate fit {new} --covariate age --out {tmp_path}")
    metrics = pd.DataFrame(found["metrics"]).set_index("metric")
    assert found["adapted"] and metrics.loc["auc", "lower"] > 0.8
    assert "Calibration slope" in (tmp_path / "report.html").read_text("utf-8")
    assert "own folder" in run(f"validate fit {new} --out fit --overwrite", 1).stderr


def test_validate_finds_survival_under_its_training_names(tmp_path):
    study = "home.csv --samples home_sheet.csv --time OS.time --event alive=0"
    run(f"fit {study} --model-only --prediction-only --out {tmp_path}/fit")
    found = document(
        f"validate {tmp_path}/fit abroad.csv --samples abroad_sheet.csv --out {tmp_path}/v"
    )
    assert pd.DataFrame(found["metrics"]).set_index("metric").loc["concordance", "estimate"] > 0.6
    assert (tmp_path / "v" / "risk_groups.csv").exists()


def test_a_matrix_for_each_cohort(tmp_path):
    study = (
        "home.csv abroad.csv --samples home_sheet.csv --samples abroad_sheet.csv --response status"
    )
    found = document(
        f"fit {study} --cohort-per-matrix --draws 200 --folds cohorts --out {tmp_path}"
    )
    assert (found["n_samples"], found["n_genes"]) == (120, 110)
    assert found["responses"]["status"]["metrics"]["auc"]["estimate"] > 0.85
    assert "heterogeneity" in pd.read_csv(tmp_path / "genes.csv")
    assert "--cohort-per-matrix" in run(f"fit {study} --out {tmp_path}/x", 2).stderr


def test_named_matrices_are_blocks_and_levels_keep_their_order(tmp_path):
    X = pd.read_csv("home.csv", index_col=0)
    X.iloc[:80].to_csv(tmp_path / "a.csv")
    (2 ** X.iloc[80:, 4:]).to_csv(tmp_path / "b.csv")
    blocks = f"mrna={tmp_path}/a.csv protein={tmp_path}/b.csv"
    study = "--samples home_sheet.csv --response grade --levels low,mid,high"
    printed = run(f"fit {blocks} {study} --scale protein=concentrations {QUICK} --out {tmp_path}/o")
    assert "What does each block add?" in printed.stdout
    assert set(pd.read_csv(tmp_path / "o" / "genes.csv")["block"]) == {"mrna", "protein"}
    table = pd.DataFrame(document(f"predict {tmp_path}/o {blocks}")["predictions"])
    assert len(table) == 70
    assert table.filter(regex=r"\]$").columns.tolist() == ["p[low]", "p[mid]", "p[high]"]
