import numpy as np
import pandas as pd
import pytest

import bayesdr as bdr
from bayesdr.evaluation import loo

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*unlike the training data"
)
QUICK = {"draws": 200, "chains": 2}


def signature(study, sizes, estimator=bdr.BayesDRClassifier):
    return estimator(**QUICK).fit(study.X, study.y).signature(sizes=sizes, cv=5)


def test_sparse_truth_gives_a_few_true_genes_and_a_model_that_needs_only_them(tmp_path):
    study = bdr.datasets.simulate(80, 300, n_informative=3, effect_size=2.0, n_factors=0)
    model = bdr.BayesDRClassifier(**QUICK).fit(study.X, study.y)
    found = model.signature(sizes=[1, 3, 20], cv=5)
    np.testing.assert_array_equal(
        *(m.gene_scores().loc[found.genes, "effect"] for m in (found.model, model))
    )
    assert set(found.genes) == set(study.informative)
    assert found.curve["size"].tolist() == [0, 1, 3, 20, 300]
    whole = found.curve.iloc[-1]
    assert found.size == found.curve["size"][found.curve["elpd"] >= whole.elpd - whole.se].min()
    assert f"A panel of {found.size} of the 300 genes" in repr(found)
    new = study.draw(300)
    assert found.model.score(new.X[found.genes], new.y) > 0.9
    found.model.save(tmp_path / "panel.nc")
    again = bdr.load(tmp_path / "panel.nc")
    # The curve comes from one short chain.
    assert loo(again).elpd == pytest.approx(
        found.curve.set_index("size")["elpd"][found.size], abs=0.7
    )
    assert loo(again).method in again.report(tmp_path / "panel.html").read_text()


def test_dense_truth_needs_many_genes():
    study = bdr.datasets.simulate(80, 200, n_informative=200, effect_size=0.3, n_factors=0)
    assert signature(study, [2, 10, 100]).size >= 100


@pytest.mark.parametrize("seed", range(2))
def test_noise_gives_no_signature(seed):
    study = bdr.datasets.simulate(40, 500, n_informative=0, random_state=seed)
    found = signature(study, [2, 10])
    assert found.size == 0 and repr(found).startswith("No signature")
    assert found.curve["elpd"].max() < found.curve["elpd"][0] + 3
    assert np.ptp(found.model.predict_proba(study.X)[:, 1]) == 0


def test_the_panel_is_less_sure_than_a_model_that_ignores_how_it_was_chosen():
    covered = []
    for seed in range(3):
        study = bdr.datasets.simulate(
            60, 1000, "continuous", effect_size=0.5, n_factors=0, random_state=seed
        )
        found, new = signature(study, [20, 50], bdr.BayesDRRegressor), study.draw(500)
        assert found.size in (20, 50)
        naive = bdr.BayesDRRegressor(genes=found.genes, **QUICK).fit(study.X, study.y)
        bounds = (m.predict_summary(new.X)[["lower", "upper"]] for m in (found.model, naive))
        covered.append([new.y.between(*b.T.to_numpy()).mean() for b in bounds])
    honest, flattered = np.mean(covered, axis=0)
    assert honest > 0.84 > flattered


def test_counts_with_covariates_and_groups():
    rng = np.random.default_rng(0)
    y, rates = np.arange(40) % 2, np.tile(rng.uniform(20, 400, 80), (40, 1))
    rates[y == 1, :2] *= 4
    X = pd.DataFrame(rng.poisson(rates * rng.lognormal(size=(40, 1)))).add_prefix("g")
    age = pd.DataFrame({"age": rng.normal(size=40)})
    model = bdr.BayesDRClassifier(**QUICK).fit(X, y, age, np.arange(40) // 2)
    found = model.signature(sizes=[2], cv=3)
    assert set(found.genes) == {"g0", "g1"}
    panel = X[found.genes].assign(library_size=X.sum(axis=1))
    assert found.model.score(panel, y, age) == 1
    for options, message in [({"sizes": [0]}, "sizes must"), ({"cv": 0.3}, "exactly once")]:
        with pytest.raises(ValueError, match=message):
            model.signature(**options)


def test_the_unit_of_time_changes_nothing_and_a_gap_in_a_top_gene_is_no_obstacle():
    study = bdr.datasets.simulate(70, 60, "survival", n_informative=5)
    X = study.X.copy()
    X.loc[X.index[3], study.informative] = np.nan
    days, decades = (
        bdr.BayesDRSurvival(n_resamples=20, **QUICK)
        .fit(X, study.y.assign(time=study.y["time"] * unit))
        .signature(cv=4)
        for unit in (365.25, 0.1)
    )
    assert days.size and days.genes.equals(decades.genes)
    pd.testing.assert_frame_equal(*(each.curve.drop(columns="elpd") for each in (days, decades)))
    assert days.size == days.curve["size"][days.curve["within"]].min()


def test_modest_real_signal_gets_a_panel(shared):
    arrays = np.load(shared("studies/dlbcl__chop.npz"))
    y = pd.DataFrame({"time": arrays["time"], "event": arrays["event"]})
    model = bdr.BayesDRSurvival(n_resamples=20, **QUICK).fit(arrays["X"], y)
    assert 0 < model.signature(sizes=[20, 500]).size <= 500
