"""Plots of the fitted reduction and GLM."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval
from bayesdr._util.linalg import regress_out
from bayesdr._util.tasks import progress
from bayesdr._util.text import percent
from bayesdr.reduction import Canonical
from bayesdr.report.plots.forest import forest
from bayesdr.report.plots.style import (
    BLUE,
    PALE,
    REFERENCE,
    WIDE,
    canvas,
    label,
    legend,
    look,
    styled,
)
from bayesdr.report.responses import coefficient_table, fit_of
from bayesdr.samples.splits import permuted

if TYPE_CHECKING:
    from bayesdr.estimators.base import BayesDR
    from bayesdr.estimators.fit import Fit

MOST_EIGENVALUES = 15
MOST_TERMS = 40


def _with_terms(model: "BayesDR", response: str | None) -> "Fit":
    fit = fit_of(model, response)
    if not model.uses_genes:
        raise ValueError("This model uses no genes, so it has no reduction to plot.")
    return fit


@styled
def terms(model: "BayesDR", *, response: str | None = None) -> Figure:
    """The samples on the two cross-fitted terms that count most, marked by their response.

    A single term is drawn against the response. With many classes each term of `Stack` has a
    column for every class: the axes are then the leading two of their weighted sum.
    """
    fit = _with_terms(model, response)
    target, (columns, titles) = fit.trained().target, _leading_terms(fit)
    levels, y = model.encoding_.response.levels, fit.trained().target.y
    name = model.encoding_.response.axis_title(model._fitted.position(response))
    figure, ax = canvas((5.2, 3.9))
    dots: dict[str, Any] = {"s": 34 if len(y) < 200 else 14, "edgecolor": "white", "lw": 0.4}
    alone, x = len(titles) == 1, columns[:, 0]
    if not alone:
        height = columns[:, 1]
    elif len(levels):
        height = y + np.random.default_rng(0).uniform(-0.25, 0.25, len(y))
        ax.set_yticks(range(len(levels)), [label(level, 24) for level in levels])
    else:
        height = y
    ax.set(xlabel=titles[0], ylabel=label(name) if alone else titles[1])
    if marked := model.encoding_.response.marks(target):
        codes, names = marked
        marks = [
            (ax.scatter(x[codes == k], height[codes == k], **look(k), **dots), label(level))
            for k, level in enumerate(names)
        ]
        legend(figure, marks)
    elif alone:
        ax.scatter(x, height, color=BLUE, **dots)
    else:
        figure.colorbar(ax.scatter(x, height, c=y, cmap="viridis", **dots), label=label(name))
    if not model.settings_.crossfit:
        ax.set_title("Apparent: these terms have seen the response")
    return figure


def _leading_terms(fit: "Fit") -> tuple[Array, list[str]]:
    values, gamma = fit.trained().terms, fit.posterior.flat("gamma").mean(axis=0)
    if values.ndim == 3:
        combined = np.einsum("tkh,k->th", values, gamma)
        left, size, _ = np.linalg.svd(combined - combined.mean(axis=0), full_matrices=False)
        return (left * size)[:, :2], [f"Weighted terms, axis {k}" for k in (1, 2)]
    size = np.linalg.norm(np.column_stack([gamma]), axis=1)
    first = int(size.argmax())
    # Stack's terms can be near copies of each other: take next the one that adds most.
    added = size * regress_out(values, values[:, [first]])[0].std(axis=0)
    added[first] = -1
    leading = sorted({first, int(added.argmax())})
    return values[:, leading], [f"Term: {label(fit.terms.names[k])}" for k in leading]


@styled
def weights(model: "BayesDR", *, prob: float = 0.9, response: str | None = None) -> Figure:
    """Each term's share of the stacking weight; under any other prior, its coefficient γ."""
    stacking = "weight" in _with_terms(model, response).posterior.draws
    table = coefficient_table(model, "weight" if stacking else "gamma", prob, response)
    table = table[table["mean"].abs().rank(ascending=False, method="first") <= MOST_TERMS]
    names = [label(name, 50) for name in table.index]
    figure, ax = forest(names, table["mean"], table["lower"], table["upper"])
    if stacking:
        ax.set_xlim(-0.01, 1)
    else:
        ax.axvline(0, **REFERENCE)
    ax.set_xlabel(f"{'Weight' if stacking else 'Coefficient γ'} ({percent(prob)} interval)")
    return figure


@styled
def eigenvalues(
    model: "BayesDR", *, n_permutations: int = 39, prob: float = 0.9, response: str | None = None
) -> Figure:
    """Eigenvalues against the band that permuted data give.

    For `LDA`, `SIR` and `OLS` they are stage 2's, and the response is permuted. For any other
    reduction they are the principal components' shares of the standardised genes' variance, and
    each gene is permuted on its own.
    """
    if n_permutations < 2:
        raise ValueError(f"n_permutations must be at least 2, not {n_permutations}.")
    fit = _with_terms(model, response)
    second = isinstance(getattr(fit.reduction, "reduction_", fit.reduction), Canonical)
    spectrum, rng = (_second_stage if second else _first_stage)(fit), np.random.default_rng(0)
    observed = spectrum(None)
    observed = observed[observed > 1e-10 * observed.max()][:MOST_EIGENVALUES]
    null = np.zeros((n_permutations, len(observed)))
    for row in progress(null, "Permutations"):
        values = spectrum(rng)[: len(row)]
        row[: len(values)] = values
    lower, upper = interval(null, prob)

    figure, ax = canvas((WIDE[0], 2.8))
    number = np.arange(1, len(observed) + 1)
    width = min(0.6, 0.08 * len(observed))
    band = ax.bar(number, upper - lower, width, lower, color=PALE, edgecolor=REFERENCE["color"])
    (points,) = ax.plot(number, observed, "o", color=BLUE)
    permuted_part = "responses" if second else "genes"
    legend(
        figure, [(points, "observed"), (band[0], f"{percent(prob)} of permuted {permuted_part}")]
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(
        xlim=(0.3, len(observed) + 0.7),
        ylim=(0, 1.08 * max(observed.max(), upper.max())),
        xlabel="Direction" if second else "Principal component",
        ylabel="Eigenvalue" if second else "Share of variance",
    )
    return figure


def _second_stage(fit: "Fit") -> Any:
    """A function from a generator, or None for the data as they are, to the eigenvalues."""
    data = fit.trained()
    X = regress_out(data.X, data.target.design)[0]

    def spectrum(rng: np.random.Generator | None) -> Array:
        target = data.target if rng is None else permuted(data.target, rng)
        reduction: Any = fit.reduction.copy_for_refit()
        reduction.learner(X, target.covariates).fit(target)
        return getattr(reduction, "reduction_", reduction).eigenvalues_

    return spectrum


def _first_stage(fit: "Fit") -> Any:
    data = fit.trained()
    X = regress_out(data.X, data.target.design)[0]
    sd = X.std(axis=0)
    X /= np.where(sd > 0, sd, 1)

    def spectrum(rng: np.random.Generator | None) -> Array:
        Z = X if rng is None else rng.permuted(X, axis=0)
        values = np.linalg.eigvalsh(Z @ Z.T if len(Z) < Z.shape[1] else Z.T @ Z)[::-1]
        return values / values.sum()

    return spectrum
