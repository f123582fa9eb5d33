"""Predictive distributions for ordinary scikit-learn estimators, learned inside the fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayesdr._util.arrays import Array
from bayesdr.estimators.new_samples import held_out_samples
from bayesdr.responses import Kind
from bayesdr.samples.splits import folds
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned, as_study

INNER_FOLDS = 5


class Matrices:
    """One fold as plain matrices: the prepared genes, then the encoded covariates."""

    def __init__(self, train: Aligned, test: Aligned, kind: Kind) -> None:
        study = as_study(train, None, kind=kind)
        encoding = study.encoding
        self.response: Any = encoding.response
        self.levels = encoding.response.levels
        self.targets = list(zip(study.targets, encoding.targets(test), strict=True))
        new = held_out_samples(encoding, test).X
        self.X = np.hstack([study.X, self.targets[0][0].covariates])
        self.X_test = np.hstack([new, self.targets[0][1].covariates])

    def score(self, estimator: Any, prob: float) -> list[pd.DataFrame]:
        if len(self.levels):
            return [self._classes(estimator, *self.targets[0])]
        return [self._values(estimator, *pair, prob) for pair in self.targets]

    def _fitted(self, estimator: Any, y: Array, rows: Array | None = None) -> Any:
        rows = np.arange(len(y)) if rows is None else rows  # a copy, which it may overwrite
        return clone(estimator).fit(self.X[rows], y[rows])

    def _classes(self, estimator: Any, train: Target, test: Target) -> pd.DataFrame:
        """No probability is left below 1 / (training samples × classes)."""
        from sklearn.linear_model import LogisticRegression

        labels = self.levels[train.y]
        fitted = self._fitted(estimator, labels)
        probabilities = np.zeros((len(test), len(self.levels)))
        if hasattr(fitted, "predict_proba"):
            found = fitted.predict_proba(self.X_test.copy())
        else:

            def scores(rows: Array, held: Array) -> Array:
                if len(np.unique(labels[rows])) == 1:
                    return np.zeros((len(held), len(self.levels)))
                return self._scores(self._fitted(estimator, labels, rows), self.X[held])

            inner = _out_of_fold(scores, train)
            scale = inner.std() or 1.0
            link = LogisticRegression().fit(inner / scale, labels, sample_weight=train.weights)
            found = link.predict_proba(self._scores(fitted, self.X_test.copy()) / scale)
        probabilities[:, np.unique(train.y)] = found
        probabilities = np.maximum(probabilities, 1 / (len(train) * len(self.levels)))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return pd.DataFrame(self.response.class_columns(test, probabilities)).assign(
            prediction=fitted.predict(self.X_test.copy()),
            log_density=np.log(probabilities[np.arange(len(test)), test.y]),
        )

    def _scores(self, fitted: Any, X: Array) -> Array:
        """A column for each class: the decision function, or else whether the class is called."""
        if not hasattr(fitted, "decision_function"):
            return (fitted.predict(X)[:, None] == self.levels).astype(float)
        values = fitted.decision_function(X)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        scores = np.repeat(values.min(axis=1, keepdims=True), len(self.levels), axis=1)
        scores[:, np.isin(self.levels, fitted.classes_)] = values
        return scores

    def _values(self, estimator: Any, train: Target, test: Target, prob: float) -> pd.DataFrame:
        """A Student-t around the prediction, as wide as the inner folds' held-out errors."""
        from scipy import stats

        def predict(rows: Array | None, X: Array) -> Array:
            return np.ravel(self._fitted(estimator, train.y, rows).predict(X))

        errors = train.y - _out_of_fold(lambda rows, held: predict(rows, self.X[held]), train)
        scale = np.sqrt(np.average(errors**2, weights=train.weights)) + 1e-4 * train.y.std()
        mean = predict(None, self.X_test.copy())
        density = stats.t(train.weights.sum() - 1, mean, scale)
        lower, upper = density.interval(prob)
        return pd.DataFrame(
            {
                "observed": test.y,
                "prediction": mean,
                "lower": lower,
                "upper": upper,
                "quantile": density.cdf(test.y),
                "log_density": density.logpdf(test.y),
            }
        )


def _out_of_fold(predict: Callable[[Array, Array], Array], target: Target) -> Array:
    splits = folds(target, INNER_FOLDS, np.random.default_rng(0))
    values = np.concatenate([predict(*split) for split in splits])
    return values[np.argsort(np.concatenate([held for _, held in splits]))]
