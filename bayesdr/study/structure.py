"""The samples on their principal components, and the labels that may explain where they lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, squares
from bayesdr.study.aligned import Aligned
from bayesdr.study.covariates import as_texts
from bayesdr.study.sketch import components, sketch
from bayesdr.study.treatments import is_named_like_batch

N_COMPONENTS = 5


@dataclass(frozen=True, eq=False)
class Components:
    """The `scores`, samples × components, and each component's share of the variance."""

    scores: Array
    shares: Array


def principal_components(X: Array) -> Components:
    """The leading components of a sketch of X, whose genes are standardised. They ignore y."""
    values = sketch(X).astype(float)
    if not values.size:
        values = np.asarray(X, dtype=float)
    values = values - values.mean(axis=0)
    axes = components(values, N_COMPONENTS)[0]
    scores = values @ axes
    # An axis has no sign of its own, so its farthest sample is put on the positive side.
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])
    return Components(scores, squares(scores) / squares(values).sum())


def design_labels(data: Aligned) -> dict[str, pd.Series]:
    """The cohorts, then the batches, then the other covariates that have levels, as text."""
    columns = {
        name: data.covariates[name]
        for name, treatment in data.reading.treatments.items()
        if treatment != "slope" and name in data.covariates
    }
    if data.batches is not None:
        columns |= {str(name): column for name, column in data.batches.items()}
    names = sorted(columns, key=lambda name: not is_named_like_batch(name))
    labels = {name: as_texts(columns[name]).where(columns[name].notna()) for name in names}
    return labels if data.cohorts is None else {"cohort": data.cohorts} | labels
