import gzip

import numpy as np
import pandas as pd
import pytest
from genes.known_effects import noise

from bayesdr.genes import read_gene_sets
from bayesdr.genes.effects import gene_effects
from bayesdr.genes.relevance import Resamples
from bayesdr.genes.set_matching import match_sets
from bayesdr.genes.sets import score_sets
from bayesdr.genes.table import GeneScores
from bayesdr.responses import as_target

pytestmark = pytest.mark.filterwarnings("error")
GENES = pd.Index([f"G{k}" for k in range(600)], name="gene")
SETS = {f"set {k}": GENES[30 * k : 30 * k + 30].tolist() for k in range(20)}
Y = np.arange(60) % 2


def table_of(X, target, sets=SETS, **options):
    """Set scores for a model that leans on the first 60 genes alike."""
    effects = gene_effects(X, target)
    directions = np.broadcast_to((np.arange(600) < 60)[:, None, None], (600, 2, 1)) * 1.0
    resamples = Resamples(directions, np.zeros((1, 2, 1)), np.ones((2, 1, 1)), None, np.ones(600))
    contrasts = list("abc"[: len(effects.null)])
    scores = GeneScores(GENES, contrasts, directions[:, 0], resamples, effects)
    return score_sets(sets, scores, X, target, **options)


def test_a_planted_set_leads_the_table():
    rng = np.random.default_rng(0)
    X = noise(rng, 60)
    X /= X.std(axis=0)
    X[:, :30] -= 0.5 * Y[:, None]
    X[:, 7] -= 2 * Y
    table = table_of(X, as_target(Y), SETS | {"unknown": ["X1"]})
    first = table.iloc[0]
    assert (first.name, first["size"], first["selected"]) == ("set 0", 30, True)
    assert first["effect_lower"] < -0.52 < first["effect_upper"] < 0
    assert first["relevance"] == pytest.approx(0.5)
    assert first["leading_genes"].startswith("G7, ")
    assert table.attrs["matched"] == "600 of 600 genes matched 20 of 21 sets, by name."


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_every_kind_of_response(kind):
    rng = np.random.default_rng(0)
    cause = np.arange(120) % 3 == 2 if kind == "classes" else rng.normal(size=120)
    X = noise(rng, 120)
    X[:, 30:60] += 0.6 * cause[:, None]
    target = {
        "classes": as_target(np.arange(120) % 3),
        "continuous": as_target(1.0 * cause),
        "survival": as_target(rng.exponential(np.exp(-1.0 * cause)), event=np.ones(120, bool)),
    }[kind]
    first = table_of(X, target).iloc[0]
    assert (first.name, first["contrast"]) == ("set 1", "c" if kind == "classes" else "a")
    assert first["selected"]
    assert first["effect_lower"] > 0


def test_correlated_sets_are_not_selected_under_random_labels():
    rng, runs = np.random.default_rng(0), []
    for _ in range(30):
        X = noise(rng, 60) + 0.7 * rng.normal(size=(60, 20)).repeat(30, axis=1)
        runs.append(table_of(X, as_target(Y))["selected"].any())
    assert np.mean(runs) <= 0.1


def test_random_sets_are_not_selected_where_all_genes_differ():
    rng, runs = np.random.default_rng(0), []
    for _ in range(15):
        X = noise(rng, 60) + np.outer(Y, rng.normal(0.5, 1, 600))
        runs.append(table_of(X, as_target(Y))["selected"].any())
    assert np.mean(runs) <= 0.15


def test_a_single_set_and_a_set_of_all_genes():
    X = noise(np.random.default_rng(0), 60) + np.outer(Y, np.arange(600) < 30)
    assert table_of(X, as_target(Y), {"one": SETS["set 0"]})["selected"].all()
    assert np.isfinite(table_of(X, as_target(Y), {"all": GENES})["effect"]).all()


def test_probes_match_through_the_annotation():
    probes = pd.Index(["p1", "p2", "p3", "p4", "p5"])
    annotation = pd.DataFrame(
        {
            "start": [7157, 1, 2, 3, 4, 5],
            "Entrez": [np.nan, 7157, np.nan, np.nan, np.nan, np.nan],
            "symbol": ["TP53", "Tp53", "A /// MYC", "B", "EGFR", None],
        },
        ["p1", "p2", "p3", "p4", "p4", "p5"],
    )
    found = match_sets({"one": ["TP53", "MYC", "absent"], "two": ["EGFR"]}, probes, annotation)
    np.testing.assert_allclose(found.weights.toarray(), [[0.5, 0.5, 1, 0, 0], [0, 0, 0, 1, 0]])
    assert found.sentence == "4 of 5 genes matched 2 of 2 sets, through the annotation's 'symbol'."
    assert match_sets({"ids": [7157]}, probes, annotation).weights.indices.tolist() == [1]
    versions = pd.Index(["ENSG00000141510.17"])
    assert match_sets({"a": ["ENSG00000141510"]}, versions).weights.nnz == 1


def test_sets_that_match_nothing_are_refused():
    with pytest.raises(ValueError, match=r"named like 'p1'.*like 'TP53'.*annotation="):
        match_sets({"a": ["TP53"]}, pd.Index(["p1"]))
    with pytest.raises(ValueError, match="No gene is in any set"):
        match_sets({"Entrez ids": ["1", "2"]}, pd.RangeIndex(5))
    with pytest.raises(ValueError, match="must be a list"):
        match_sets({"a": "TP53"}, pd.Index(["TP53"]))


def test_gmt_files(tmp_path):
    text = '\ufeffA\t5" end\tTP53\tMYC \tTP53\t\t\r\n\r\n"B, b"\t\tEGFR\r\nempty\tna\r\n'
    (path := tmp_path / "sets.gmt.gz").write_bytes(gzip.compress(text.encode()))
    assert read_gene_sets(path) == {"A": ["TP53", "MYC"], "B, b": ["EGFR"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("A,na,TP53\n", "line 1.*tabs"), ("A\t\tX\nA\t\tY\n", "line 2.*'A'"), ("", "no line")],
)
def test_other_files_are_refused(tmp_path, text, message):
    (path := tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_gene_sets(path)
