import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import bayesdr as bdr
from bayesdr.genes.relevance import closeness, ranks
from bayesdr.reduction import SIR


def test_closeness_is_the_diagonal_of_the_projection():
    rng = np.random.default_rng(0)
    directions, sd = rng.normal(size=(30, 3)), rng.uniform(0.5, 2, 30)
    directions[:, 2] = directions[:, 0] - directions[:, 1]
    basis = directions * sd[:, None]
    assert_allclose(closeness(directions, sd), np.diag(basis @ np.linalg.pinv(basis)))
    assert not closeness(np.zeros((30, 1)), sd).any()


def test_tied_genes_share_the_worst_rank():
    assert list(ranks(np.array([0, 0.7, 0, 0.3]))) == [4, 1, 4, 2]


@pytest.mark.parametrize("kind", ["eti", "hdi"])
def test_the_table_is_ordered_and_its_intervals_hold_their_estimates(binary, kind):
    model = binary[0]
    table, narrow = model.gene_scores(kind=kind), model.gene_scores(0.5, kind=kind)
    assert list(table["rank"]) == list(range(1, 301))
    assert table["relevance"].sum() == pytest.approx(1)
    assert table["p_top"].sum() == pytest.approx(50)
    for name in "relevance", "rank", "coefficient":
        assert table[name].between(table[f"{name}_lower"], table[f"{name}_upper"]).all()
        width = f"{name}_upper - {name}_lower"
        assert narrow.eval(width).mean() < table.eval(width).mean()
    assert table.loc[table["selected"], "lfsr"].mean() <= 0.1


def test_p_top_does_not_mistake_luck_for_signal():
    noise = bdr.datasets.simulate(60, 1000, effect_size=0)
    table = bdr.BayesDRClassifier().fit(noise.X, noise.y).gene_scores()
    assert table["p_top"][:50].mean() < 50 / 1000 + 0.1
    X = noise.X.assign(marker=noise.X.iloc[:, 0] + 4 * noise.y)
    assert bdr.BayesDRClassifier().fit(X, noise.y).gene_scores().loc["marker", "p_top"] > 0.95


def test_coefficients_are_slopes_of_the_linear_predictor(binary):
    model, X, _, _ = binary
    top = model.gene_scores().iloc[0]
    centre = X.mean().to_frame().T
    gamma = model.idata_.posterior["gamma"].mean(["chain", "draw"]).to_numpy()
    change = model.transform(centre.assign(**{top.name: centre[top.name] + 1})) - model.transform(
        centre
    )
    assert (change @ gamma).item() == pytest.approx(top["coefficient"])


def test_a_classical_reduction_ranks_by_its_own_subspace():
    data = bdr.datasets.simulate(60, 100, "continuous")
    model = bdr.BayesDRRegressor(SIR(n_directions=2)).fit(data.X, data.y)
    expected = closeness(model.reduction_.directions_, data.X.std().to_numpy())
    assert_allclose(model.fits_[0].relevance(), expected)
    relevance = model.gene_scores()["relevance"][data.X.columns]
    assert relevance.sum() == pytest.approx(2)
    assert np.corrcoef(relevance, expected)[0, 1] > 0.5


def test_each_class_against_the_rest():
    data = bdr.datasets.simulate(90, 200, "multiclass", effect_size=2)
    model = bdr.BayesDRClassifier().fit(data.X, data.y)
    overall, by_class = model.gene_scores(), model.gene_scores(by_class=True)
    assert len(by_class) == 3 * len(overall)
    marked = data.effects.loc[data.informative].abs().idxmax(axis=1)
    assert (overall.loc[data.informative, "contrast"] == marked.map("{} vs rest".format)).all()
    assert_allclose(by_class["coefficient"].groupby("gene").sum(), 0, atol=1e-9)


def test_arviz_takes_the_gene_draws(binary):
    model = binary[0]
    genes = list(model.gene_scores().index[:3])
    draws = model.gene_posterior(genes)
    assert len(az.summary(draws, var_names=["effect"])) == 3
    assert list(az.hdi(draws)["relevance"]["gene"].values) == genes
    effects = draws.posterior["effect"].mean(["chain", "draw"])
    assert_allclose(effects, model.gene_scores()["effect"][:3], atol=0.1)
    with pytest.raises(ValueError, match="no gene 'nonesuch'"):
        model.gene_posterior(["nonesuch"])


def test_known_leukemia_markers_are_selected():
    model = bdr.BayesDRClassifier().fit(*bdr.datasets.load_leukemia())
    table = model.gene_scores(annotation=bdr.datasets.leukemia_annotation())
    for marker in "CST3", "Zyxin", "CD33":
        assert table.loc[table["description"].str.contains(marker), "selected"].any()


def test_results_do_not_depend_on_n_jobs(binary):
    model, X, y, _ = binary
    parallel = bdr.BayesDRClassifier(n_jobs=2).fit(X, y)
    pd.testing.assert_frame_equal(parallel.gene_scores(), model.gene_scores())
    assert parallel.signal_test(45).pvalue == model.signal_test(45).pvalue


def test_probability_intervals_match_the_spread_between_studies():
    truth = bdr.datasets.simulate(60, 300, effect_size=0.7)
    new, tables = truth.draw(40, 99).X, []
    for seed in range(10):
        data = truth.draw(60, seed)
        tables.append(bdr.BayesDRClassifier(draws=500).fit(data.X, data.y).predict_summary(new))
    stated = np.mean([logit(t["upper"]) - logit(t["lower"]) for t in tables]) / 3.29
    actual = np.std([logit(t["probability"]) for t in tables], axis=0, ddof=1).mean()
    assert 1 / 1.5 < stated / actual < 1.5


@pytest.mark.filterwarnings("ignore:The (draws|chains)")
def test_survival_bands_allow_for_a_signal_too_weak_to_find():
    times, covered = np.array([0.25, 0.7, 1.5]), []
    for seed in range(6):
        study = bdr.datasets.simulate(100, 1000, "survival", effect_size=0.3, random_state=seed)
        model = bdr.BayesDRSurvival(chains=1, draws=300, n_resamples=20).fit(study.X, study.y)
        new = study.draw(40, seed)
        bands = model.predict_survival(new.X, times)
        true = np.exp(-np.outer(np.exp(new.truth), times))
        covered.append((bands["lower"] <= true) & (true <= bands["upper"]))
    assert np.mean(covered) > 0.8
