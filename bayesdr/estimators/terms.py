"""From a reduction's columns to the standardised terms that the GLM takes."""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array


@dataclass(frozen=True, eq=False)
class Terms:
    """Adds squares and products if asked, then centres each term and gives it unit scale.

    `centre` is (terms,), or (terms, classes) where each term has a column for every class.
    """

    names: list[str]
    degree: int
    centre: Array
    scale: Array

    @classmethod
    def learn(cls, columns: Array, names: list[str], degree: int, weights: Array) -> "Terms":
        per_term = columns.shape[1] // len(names) if names else 1
        if degree == 2:
            pairs = zip(*np.triu_indices(len(names)), strict=True)
            names = names + [
                f"{names[i]}²" if i == j else f"{names[i]}·{names[j]}" for i, j in pairs
            ]
        shape = (len(names),) if per_term == 1 else (len(names), per_term)
        raw = cls(names, degree, np.zeros(shape), np.ones(len(names)))(columns)
        centre = np.average(raw, axis=0, weights=weights)
        variance = np.average(np.square(raw - centre), axis=0, weights=weights)
        scale = np.sqrt(variance if per_term == 1 else variance.mean(axis=1))
        return cls(names, degree, centre, np.where(scale > 0, scale, np.inf))

    def __call__(self, columns: Array) -> Array:
        if self.degree == 2:
            i, j = np.triu_indices(columns.shape[1])
            columns = np.column_stack([columns, columns[:, i] * columns[:, j]])
        if self.centre.ndim == 1:
            return (columns - self.centre) / self.scale
        terms = columns.reshape(len(columns), *self.centre.shape)
        return (terms - terms.mean(axis=2, keepdims=True) - self.centre) / self.scale[:, None]

    def mix(self, gamma: Array, n_columns: int) -> Array:
        """The slope of the linear predictor in each column, at the centre: columns × outputs."""
        if self.centre.ndim == 1:
            return (np.column_stack([gamma]) / self.scale[:, None])[:n_columns]
        n_classes = self.centre.shape[1]
        return np.kron((gamma / self.scale)[:, None], np.eye(n_classes) - 1 / n_classes)
