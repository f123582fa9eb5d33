"""Plots of single samples' predictions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesdr.preparation.inputs import as_matrix
from bayesdr.report.plots.style import (
    REFERENCE,
    WIDE,
    canvas,
    label,
    legend,
    look,
    stroke,
    styled,
)

MOST_NAMED = 60
MOST_CURVES = 12
TYPICAL = {"low risk": 0.1, "median": 0.5, "high risk": 0.9}


@styled
def probabilities(source: Any, *, prob: float = 0.9, threshold: float = 0.5) -> Figure:
    """Each sample's probability with its interval.

    `source` is a fitted classifier, for its training samples out of fold, or a table from
    `predict_summary` or `fitted_summary`, which has its own intervals. With many classes the
    probability is that of the observed class where it is known, and else that of the call.
    """
    table = source if isinstance(source, pd.DataFrame) else source.fitted_summary(prob)
    if "probability_of" not in table:
        raise ValueError("The plot probabilities needs a classifier, or a table that it predicted.")
    known, binary = "observed" in table, not any(str(name).startswith("p[") for name in table)
    classes = table["observed" if known else "prediction"].to_numpy()
    values = table[["probability", "lower", "upper"]].to_numpy(copy=True)
    levels, codes = np.unique(classes, return_inverse=True)
    title = label(table["probability_of"].iloc[0]) if binary else "the called class"
    if binary:
        # The positive class takes the second colour, as in every other plot.
        codes = (classes == table["probability_of"].iloc[0]).astype(int)
    elif known:
        title = "the observed class"
        for k, level in enumerate(levels):
            columns = [f"p[{level}]{suffix}" for suffix in ("", "_lower", "_upper")]
            values[codes == k] = table.loc[codes == k, columns]
    order = np.lexsort([values[:, 0], codes * (not binary)])
    values, codes, classes = values[order], codes[order], classes[order]

    named = len(table) <= MOST_NAMED
    figure, ax = canvas(WIDE)
    marks = []
    for k in np.unique(codes):
        x = np.flatnonzero(codes == k)
        ax.vlines(x, *values[x, 1:].T, color=look(k)["color"], alpha=0.45, lw=1.6 if named else 0.8)
        dots = ax.scatter(x, values[x, 0], 24 if named else 9, **look(k), linewidth=0, zorder=3)
        prefix = "called " if not known else "observed " * binary
        marks.append((dots, prefix + label(classes[x[0]], 24)))
    legend(figure, marks)
    if binary:
        ax.axhline(threshold, **REFERENCE)
    names = [label(name, 16) for name in table.index[order]] if named else []
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    ax.set(xlim=(-1, len(table)), ylim=(-0.03, 1.03), ylabel=f"Probability of {title}")
    ax.set_xlabel("" if named else f"{len(table):,} samples")
    return figure


@styled
def survival_curves(
    model: Any, X: Any = None, covariates: Any = None, *, prob: float = 0.9
) -> Figure:
    """Predicted survival curves with bands.

    They are for the samples of X or, by default, for the training samples at the 10th, 50th and
    90th percentile of risk.
    """
    if model.kind != "survival":
        raise ValueError("The plot survival_curves needs a fitted BayesDRSurvival.")
    if X is None:
        data, training = model.training_data(), model.fits_[0].trained()
        risk = model.fits_[0].posterior.thin(100).eta(training.inputs)
        places = np.round(np.array(list(TYPICAL.values())) * (len(data.y) - 1)).astype(int)
        data = data.take(np.argsort(risk.mean(axis=0))[places])
        X, covariates, names, looks = data.matrix, data.covariates, list(TYPICAL), [0, 2, 1]
    else:
        names = [label(name, 24) for name in as_matrix(X).samples]
        looks = list(range(len(names)))
    if len(names) > MOST_CURVES:
        raise ValueError(f"{len(names)} curves would hide each other; give at most {MOST_CURVES}.")
    curves = model.predict_survival(X, prob=prob, covariates=covariates)
    figure, ax = canvas((WIDE[0], 3.1))
    lines = []
    for k, name in enumerate(names):
        curve, style = curves.isel(sample=k), stroke(looks[k])
        band = curve["time"], curve["lower"], curve["upper"]
        ax.fill_between(*band, color=style["color"], alpha=0.13, linewidth=0)
        lines.append((ax.plot(curve["time"], curve["survival"], **style)[0], name))
    legend(figure, lines)
    ax.set(xlim=(0, None), ylim=(-0.02, 1.02), xlabel="Time", ylabel="Probability of no event")
    return figure
