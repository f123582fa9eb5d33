from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

import bayesdr as bdr
from bayesdr.genes.annotation import annotated
from bayesdr.genes.effects import gene_effects
from bayesdr.genes.posterior import Effects, select
from bayesdr.genes.relevance import Resamples
from bayesdr.genes.table import GeneScores
from bayesdr.saving import genes as saving
from bayesdr.study.study import as_study


@pytest.fixture
def scores():
    """Genes from the most relevant down: no effect, then tiny, noisy and plain effects."""
    effects = Effects(
        null=np.array([[0.99, 0, 0.01, 0]]),
        center=np.array([[0.2, 0.01, 4, -3]]),
        spread=np.array([[0.2, 1e-4, 1.5, 0.2]]),
        scale=np.ones(4),
    )
    directions = np.tile(np.array([3.0, 2, 1, 0])[:, None, None], (1, 10, 1))
    inside = np.ones((10, 6), bool)
    resamples = Resamples(directions, np.zeros((1, 10, 1)), np.ones((10, 1, 1)), inside, np.ones(4))
    genes = pd.Index(["none", "tiny", "noisy", "plain"], name="gene")
    return GeneScores(genes, ["log hazard ratio"], directions[:, 0], resamples, effects)


def test_the_two_lists(scores):
    assert scores.differing().index.tolist() == ["plain", "noisy", "tiny"]
    assert scores.used().index.tolist() == ["none", "tiny", "noisy"]
    assert scores.table(0.9, 0.1, order="effect").index[-1] == "none"
    with pytest.raises(ValueError, match="order"):
        scores.table(0.9, 0.1, order="size")


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_an_estimate_lies_in_its_interval(scores, kind):
    table = scores.table(0.9, 0.1, kind=kind)
    assert table["effect"].between(table["effect_lower"], table["effect_upper"]).all()


def test_clear_genes_do_not_carry_doubtful_ones_into_the_list():
    assert select(np.r_[np.zeros(100), 0.3, 0.36, 0.77], 0.1).sum() == 101


def test_blocks_and_cohorts_add_columns(scores):
    assert scores.table(0.9, 0.1).columns[-1] == "contrast"
    effects = replace(scores.effects, heterogeneity=np.array([[0, 0.1, 0.2, 0.3]]))
    table = replace(scores, effects=effects, blocks=np.array(list("aabb"))).differing()
    assert table.loc["plain", ["block", "heterogeneity"]].tolist() == ["b", 0.3]
    assert effects.take(np.array([3])).heterogeneity.tolist() == [[0.3]]


def test_annotation_with_several_rows_for_a_gene():
    genes = pd.Index(["rna:A", "protein:A", "B", "C"], name="gene")
    table = pd.DataFrame({"block": ["rna", "protein", "rna", "rna"]}, genes)
    notes = pd.DataFrame({"term": ["x", "y", "x", "z"], "start": [1, 2, 3, 4]}, list("AAAB"))
    joined = annotated(table, notes)
    assert joined["term"].fillna("").tolist() == ["x; y", "x; y", "z", ""]
    assert joined["start"].tolist()[:3] == [1, 1, 4]


def test_the_first_formats_survival_effects_keep_their_meaning(scores):
    old = {name: getattr(scores.effects, name) for name in ("null", "center", "spread", "scale")}
    effects = saving.read_effects(saving.migrate_effects(old, survival=True))
    table = replace(scores, effects=effects).table(0.9, 0.1)
    assert set(table["contrast"]) == {"per excess event"}
    np.testing.assert_array_equal(table["effect"], scores.effects.mean[0])
    assert saving.read_effects(saving.migrate_effects(old, survival=False)).label is None


@pytest.mark.parametrize("samples", [True, False])
def test_the_halves_members_are_saved_only_with_the_samples(scores, samples):
    written = saving.write_resamples(scores.resamples, samples)
    for saved in (written, saving.migrate_resamples(asdict(scores.resamples), samples)):
        again = saving.read_resamples(saved)
        assert (again.inside is not None) == samples
        np.testing.assert_array_equal(again.relevance, scores.resamples.relevance)


@pytest.mark.parametrize("celltype", ["groups", "covariates"])
def test_four_pairs_show_their_known_genes(shared, celltype):
    counts = bdr.read_expression(shared("cases/airway_rawcounts.csv"))
    sheet = pd.read_csv(shared("cases/airway_metadata.csv"), index_col=0)
    model = bdr.BayesDRClassifier(n_resamples=10)
    model.fit(counts, sheet["dex"], **{celltype: sheet["celltype"]})
    differing = model.gene_scores(order="effect")
    assert "ENSG00000120129" in differing.index[:15]  # DUSP1
    assert differing["lfsr"].head(50).max() < 0.01


def test_a_confounder_with_missing_values_makes_no_false_genes():
    rng, counts = np.random.default_rng(0), []
    for _ in range(10):
        site = np.arange(80) % 2
        y = np.where(rng.random(80) < 0.2, 1 - site, site)
        X = rng.normal(size=(80, 500)) + np.outer(site, rng.normal(0, 2, 500))
        known = pd.Series(np.array(["north", "south"])[site]).mask(rng.random(80) < 0.25)
        study = as_study(X, y, known.to_frame("site"))
        counts.append(gene_effects(study.X, study.target).selected(0.1).sum())
    assert np.count_nonzero(counts) <= 2
