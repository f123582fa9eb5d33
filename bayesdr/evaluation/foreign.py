"""Predictive distributions for ordinary scikit-learn estimators, learned inside the fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from bayesdr._util.arrays import Array
from bayesdr.evaluation.parts import Parts
from bayesdr.responses import Kind
from bayesdr.responses.continuous_scoring import student_t_rows
from bayesdr.samples.splits import folds
from bayesdr.samples.target import Target
from bayesdr.study.study import as_study

INNER_FOLDS = 5


class Matrices:
    """One fold as plain matrices: the prepared genes, then the encoded covariates."""

    def __init__(self, parts: Parts, kind: Kind) -> None:
        study = as_study(parts.train, None, kind=kind)
        encoding = study.encoding
        self.response: Any = encoding.response
        self.levels = encoding.response.levels
        self.targets = list(zip(study.targets, encoding.targets(parts.test), strict=True))
        self.X = np.hstack([study.X, self.targets[0][0].covariates])
        self.X_test = np.hstack([parts.prepared(encoding).X, self.targets[0][1].covariates])

    def score(self, estimator: Any, prob: float) -> list[pd.DataFrame]:
        if is_classifier(estimator):
            return [self._classes(estimator, *self.targets[0])]
        return [self._values(estimator, *pair, prob) for pair in self.targets]

    def _fitted(self, estimator: Any, y: Array, rows: Array | None = None) -> Any:
        rows = np.arange(len(y)) if rows is None else rows  # a copy, which it may overwrite
        return clone(estimator).fit(self.X[rows], y[rows])

    def _classes(self, estimator: Any, train: Target, test: Target) -> pd.DataFrame:
        labels = self.levels[train.y]
        fitted = self._fitted(estimator, labels)
        predict = getattr(fitted, "predict_proba", None) or self._linked(estimator, fitted, train)

        def probabilities(X: Array) -> Array:
            """No probability is left below 1 / (training samples × classes)."""
            found = np.zeros((len(X), len(self.levels)))
            found[:, self.response.codes(np.unique(labels))] = predict(X.copy())
            found = np.maximum(found, 1 / (len(train) * len(self.levels)))
            return found / found.sum(axis=1, keepdims=True)

        rows = self.response.class_rows(test, probabilities(self.X_test))
        calls = self.response.codes(fitted.predict(self.X_test.copy()))
        level = np.tile(probabilities(self.X).mean(axis=0), (len(test), 1))
        return self.response.with_level(rows.assign(prediction=self.response.labels(calls)), level)

    def _linked(self, estimator: Any, fitted: Any, train: Target) -> Callable[[Array], Array]:
        """Probabilities by logistic regression on the scores of inner folds."""
        from sklearn.linear_model import LogisticRegression

        labels = self.levels[train.y]

        def scores(rows: Array, held: Array) -> Array:
            if len(np.unique(labels[rows])) == 1:
                return np.zeros((len(held), len(self.levels)))
            return self._scores(self._fitted(estimator, labels, rows), self.X[held])

        inner = _out_of_fold(scores, train)
        scale = inner.std() or 1.0
        link = LogisticRegression().fit(inner / scale, labels, sample_weight=train.weights)
        return lambda X: link.predict_proba(self._scores(fitted, X) / scale)

    def _scores(self, fitted: Any, X: Array) -> Array:
        """A column for each class: the decision function, or else whether the class is called."""
        if not hasattr(fitted, "decision_function"):
            return (fitted.predict(X)[:, None] == self.levels).astype(float)
        values = fitted.decision_function(X)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        scores = np.repeat(values.min(axis=1, keepdims=True), len(self.levels), axis=1)
        scores[:, self.response.codes(fitted.classes_)] = values
        return scores

    def _values(self, estimator: Any, train: Target, test: Target, prob: float) -> pd.DataFrame:
        """A Student-t around the prediction, as wide as the inner folds' held-out errors."""

        def predict(rows: Array | None, X: Array) -> Array:
            return np.ravel(self._fitted(estimator, train.y, rows).predict(X))

        errors = train.y - _out_of_fold(lambda rows, held: predict(rows, self.X[held]), train)
        scale = np.sqrt(np.average(errors**2, weights=train.weights)) + 1e-4 * train.y.std()
        mean = predict(None, self.X_test.copy())
        return student_t_rows(test.y, mean, scale, train.weights.sum() - 1, prob)


def _out_of_fold(predict: Callable[[Array, Array], Array], target: Target) -> Array:
    splits = folds(target, INNER_FOLDS, np.random.default_rng(0))
    values = np.concatenate([predict(*split) for split in splits])
    return values[np.argsort(np.concatenate([held for _, held in splits]))]
