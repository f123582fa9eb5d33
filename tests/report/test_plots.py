import io
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bayesdr as bdr
from bayesdr import plots
from bayesdr.evaluation import loo
from bayesdr.evaluation.signature import Signature


@pytest.fixture(autouse=True)
def nothing_is_left_behind():
    before = plt.get_fignums(), mpl.rcParams["font.size"]
    yield
    assert (plt.get_fignums(), mpl.rcParams["font.size"]) == before


def drawn(figure):
    image = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image, format="svg")
    return image.getvalue()


def points(ax):
    dots = [c for c in ax.collections if isinstance(c, mpl.collections.PathCollection)]
    return np.concatenate([each.get_offsets() for each in dots])


@pytest.mark.parametrize(("plot", "value"), [("gene_forest", "effect"), ("gene_ranks", "rank")])
def test_gene_plots_show_the_tables_numbers_beside_the_right_names(multiclass, plot, value):
    ax = getattr(plots, plot)(multiclass, 4, prob=0.8).axes[0]
    table = multiclass.gene_scores(0.8).head(4)
    np.testing.assert_allclose(points(ax), np.column_stack([table[value], ax.get_yticks()]))
    assert [tick.get_text()[:5] for tick in ax.get_yticklabels()] == table.index.tolist()
    spans = [[*line.get_xdata(), line.get_ydata()[0]] for line in ax.lines[:4]]
    ends = table[[f"{value}_lower", f"{value}_upper"]]
    np.testing.assert_allclose(spans, np.column_stack([ends, range(4)]))


def test_the_heat_map_holds_each_named_genes_standardised_values(two_responses):
    ax = plots.heatmap(two_responses, 3, response="dose").axes[1]
    data = two_responses.training_data()
    X = pd.DataFrame(data.matrix.values, columns=data.matrix.genes)
    X = X[[tick.get_text() for tick in ax.get_yticklabels()]].iloc[np.argsort(data.y["dose"])]
    np.testing.assert_allclose(ax.images[0].get_array().T, (X - X.mean()) / X.std(), rtol=0.02)


def test_dollars_backslashes_and_underscores_stay_text(binary):
    heat = drawn(plots.heatmap(binary, 8))
    assert r">$\nosuch_{$<" in heat and ">_well<" in heat and ">$ill^$ &lt;b&gt;<" in heat
    assert r">$\nosuch_{$<" in drawn(plots.probabilities(binary))


def test_probabilities_are_those_of_the_table(binary, multiclass, binary_study):
    table = binary.predict_summary(binary_study[0].iloc[4:9])
    ax = plots.probabilities(table).axes[0]
    names = np.array([tick.get_text() for tick in ax.get_xticklabels()])
    x, y = points(ax).T
    np.testing.assert_allclose(y, table.loc[names[x.astype(int)], "probability"])
    table = multiclass.fitted_summary()
    true = [row[f"p[{row['observed']}]"] for _, row in table.iterrows()]
    np.testing.assert_allclose(
        np.sort(points(plots.probabilities(table).axes[0])[:, 1]), np.sort(true)
    )


def test_the_roc_curve_has_the_right_area(noise):
    result = loo(noise)
    x, y = plots.roc(result).axes[0].lines[1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(result.metrics.loc["auc", "estimate"])


def test_calibration_shows_a_wrong_claim(validation):
    """Every sample is given 0.9, and far fewer are positive."""
    first, second = (f"p[{level}]" for level in validation.response.levels)
    rows = validation.predictions.assign(**{first: 0.1, second: 0.9})
    ax = plots.calibration(replace(validation, predictions=rows)).axes[0]
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(x, 0.9, atol=0.005)
    assert np.mean(y) == pytest.approx(np.mean(rows["observed"] == validation.response.levels[1]))


def test_predicted_against_observed(two_responses):
    result = loo(two_responses)
    ax = plots.predicted(result, response="luck").axes[0]
    np.testing.assert_allclose(
        points(ax), result.predictions.loc["luck"][["observed", "prediction"]]
    )


def test_survival_plots(survival):
    result = loo(survival)
    low = result.predictions.nsmallest(24, "prediction").sort_values("time")
    kaplan_meier = np.cumprod(1 - low["event"] / np.arange(24, 0, -1))
    np.testing.assert_allclose(
        plots.risk_groups(result).axes[0].lines[0].get_ydata()[1:], kaplan_meier
    )
    low, middle, high = (line.get_ydata() for line in plots.survival_curves(survival).axes[0].lines)
    assert (low >= middle).all() and (middle >= high).all() and low[5] > high[5] + 0.1


def test_terms_and_weights(binary):
    shown, terms = points(plots.terms(binary).axes[0]), binary.fits_[0].training.terms
    assert shown.shape == (36, 2) and np.isin(shown, terms).all()
    weights = binary.idata_.posterior["weight"].mean(["chain", "draw"])
    np.testing.assert_allclose(points(plots.weights(binary).axes[0])[:, 0], weights)


@pytest.mark.parametrize("reduction", ["auto", "sir"])
def test_a_real_eigenvalue_stands_above_its_band(binary, binary_study, reduction):
    model = clone(binary).set_params(reduction=reduction, prior="stacking").fit(*binary_study)
    ax = plots.eigenvalues(model, n_permutations=19).axes[0]
    first, band = ax.lines[0].get_ydata()[0], ax.patches[0]
    assert first > band.get_y() + band.get_height() > 0
    if reduction == "sir":
        assert first == pytest.approx(model.reduction_.eigenvalues_[0])


def test_comparison_and_signature(binary):
    table = bdr.compare({"$a_^$": binary})
    figure = plots.comparison(table)
    np.testing.assert_allclose(points(figure.axes[0])[:, 0], table["elpd_diff"])
    assert ">$a_^$<" in drawn(figure)
    curve = pd.DataFrame({"size": [0, 1, 5, 30], "elpd_diff": [-9, -4, -1, 0.0], "dse": 1.5})
    curve["se"] = 2.0
    ax = plots.signature(Signature(pd.Index(list("abcde")), curve, binary, 0.005)).axes[0]
    assert points(ax).tolist() == [[5, -1]]


def test_a_notebook_can_show_a_figure(validation):
    assert plots.roc(validation)._repr_png_()[0].startswith(b"\x89PNG")


def test_a_plot_that_does_not_suit_the_model_says_so(validation, binary, two_responses):
    for draw, message in [
        (lambda: plots.predicted(validation), "continuous"),
        (lambda: plots.survival_curves(binary), "BayesDRSurvival"),
        (lambda: plots.probabilities(two_responses), "classifier"),
        (lambda: plots.gene_forest(two_responses), "response must be one of 'dose', 'luck'"),
        (lambda: plots.gene_forest(binary, 0), "top must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
