"""The equation against the model's own predictions."""

import numpy as np
import pandas as pd
import pytest
from cohorts.platforms import KINDS, as_counts, elsewhere, estimator, predictions, trained
from scipy.special import expit, softmax

import bayesdr as bdr


def error(model, equation, X, values=None, covariates=None, columns=None, share=1.0):
    """How near the equation, on `values` if given, is to the model in this share of samples."""
    values = X if values is None else values
    score = values[equation.coefficients.index] @ equation.coefficients + equation.intercept
    if columns is not None:
        score += columns @ equation.covariates
    wanted, score = predictions(model, X, covariates=covariates), score.to_numpy()
    if hasattr(model, "predict_proba"):
        score = softmax(score, axis=1) if score.ndim == 2 else expit(np.outer(score, [-1, 1]))
    return np.quantile(np.abs(score - wanted).reshape(len(X), -1).max(axis=1), share)


@pytest.mark.parametrize("kind", KINDS)
def test_it_matches_a_whole_and_an_adapted_model(kind):
    model, train, X, _ = trained(kind)
    limit = 0.03 if hasattr(model, "predict_proba") else 1e-8
    # A posterior average of softmaxes is no softmax, and the odd sample is further off.
    both, worst = pd.concat([X, train.X]), 0.06 if kind in ("multiclass", "ordinal") else limit
    assert error(model, model.equation(), both, share=0.98) < limit
    assert error(model, model.equation(), both) < worst
    local = model.adapt(moved := elsewhere(X).iloc[:, 10:])
    assert error(local, local.equation(), moved) < limit


def test_covariates_are_in_their_own_units():
    _, train, X, y = trained("binary")
    rng = np.random.default_rng(0)

    def clinical(y):
        age = 50 + 8 * y + rng.normal(0, 8, len(y))
        return pd.DataFrame({"age": age, "sex": rng.choice(["f", "m"], len(y))})

    model, known = estimator("binary").fit(train.X, train.y, clinical(train.y)), clinical(y)
    columns = pd.DataFrame({"age": known["age"], "sex[m]": 1.0 * (known["sex"] == "m")})
    assert error(model, model.equation(), X, None, known, columns, share=0.98) < 0.03
    assert error(model, model.equation(), X, None, known, columns) < 0.06


@pytest.mark.parametrize("is_panel", [True, False])
def test_the_table_alone_gives_the_score_from_counts(is_panel):
    _, train, X, _ = trained("binary")
    genes = list(train.informative[:6]) if is_panel else None
    model, counts = estimator("binary", genes=genes).fit(as_counts(train.X), train.y), as_counts(X)
    equation = model.equation()
    table, steps = equation.table, " ".join(equation.table["how_to_use"])
    sizes = counts.sum(axis=1) if is_panel else (counts / table["usual_share"]).median(axis=1)
    offset = float(steps.split("library size + ")[1].split(")")[0])
    logged = np.log2(1e6 * counts.div(sizes, axis=0) + offset)
    assert error(model, equation, counts, logged) < 0.03
    assert table.loc["(intercept)", "coefficient"] == equation.intercept
    assert table["coefficient"].iloc[1:].tolist() == equation.coefficients.tolist()
    assert "1 / (1 + exp(−score))" in steps
    assert f"× {equation.coefficients.abs().idxmax()}" in repr(equation)


def test_each_cohort_has_its_own():
    _, train, X, y = trained("binary")
    both = pd.concat([train.X, elsewhere(X)], ignore_index=True)
    cohorts = np.repeat(["home", "away"], [len(train.X), len(X)])
    model = estimator("binary").fit(both, np.append(train.y, y), cohorts=cohorts)
    new = train.draw(50, 3).X
    assert error(model, model.equation(cohort="away"), elsewhere(new)) < 0.03
    assert error(model, model.equation(cohort="home"), new) < 0.03
    with pytest.raises(ValueError, match="Name one of 'away', 'home'"):
        model.equation()


def test_a_model_that_is_no_sum_has_none():
    train = trained("continuous")[1]
    with pytest.raises(ValueError, match="not a sum"):
        estimator("continuous", reduction="pls", degree=2).fit(train.X, train.y).equation()
    empty = bdr.BayesDRRegressor("none").fit(train.X, train.y).equation()
    assert empty.coefficients.empty
    assert empty.intercept == pytest.approx(train.y.mean(), abs=0.05)
