"""Which samples of a validation cohort the model has been trained on."""

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.study.copies import FEWEST_GENES, near_copies
from bayesdr.study.sketch import MOST_GENES, sketch

#: Equal ids are taken for the same patients if this many, and most, are each other's nearest.
FEWEST_NAMESAKES = 3


def seen_in_training(training: Array, training_ids: pd.Index, X: Array, ids: pd.Index) -> Array:
    """Marks the rows of X that are training samples, or those measured again, by their values.

    Both matrices are prepared. An id alone is no proof, since cohorts often number theirs alike.
    """
    genes = slice(None, None, max(X.shape[1] // MOST_GENES, 1))
    both, n = np.vstack([training[:, genes], X[:, genes]]), len(training)
    namesake = pd.Series(np.arange(n), training_ids.astype(str)).groupby(level=0).first()
    namesake = namesake.reindex(ids.astype(str), fill_value=-1).to_numpy()
    if X.shape[1] < FEWEST_GENES:
        return _equal(both, n, namesake)
    values = sketch(both)
    seen = _measured_again(values, n, namesake)
    for members in near_copies(values):
        if members.min() < n:
            seen[members[members >= n] - n] = True
    return seen


def _equal(both: Array, n: int, namesake: Array) -> Array:
    """With a few genes, rows can be equal by chance, unless those of training all differ."""
    row = np.unique(both.astype(np.float32), axis=0, return_inverse=True)[1]
    is_telling = len(np.unique(row[:n])) == n and len(np.unique(both[:n])) > both[:n].size * 0.9
    if is_telling:
        return np.isin(row[n:], row[:n])
    is_equal = (namesake >= 0) & (row[n:] == row[namesake])
    return is_equal & (is_equal.sum() > (namesake >= 0).sum() / 2)


def _measured_again(values: Array, n: int, namesake: Array) -> Array:
    """The samples that share an id with one in training, if their values bear that out."""
    named = np.flatnonzero(namesake >= 0)
    tried = named[:: max(len(named) // 200, 1)]
    lengths = np.linalg.norm(values[:n], axis=1) + 1e-12
    agree = (values[n + tried] @ values[:n].T / lengths).argmax(axis=1) == namesake[tried]
    return (namesake >= 0) & (agree.sum() >= max(FEWEST_NAMESAKES, len(tried) / 2))
