"""Out-of-fold terms, for pipelines that put their own model after a reduction."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdr._util.arrays import Array
from bayesdr.preparation.cohorts_folds import travelling_folds
from bayesdr.reduction.base import FLOATS, Learner, Reduction, validated
from bayesdr.samples.target import Target

FEWEST_FOLDS, MOST_FOLDS = 5, 10


def cross_fitted(learner: Learner, target: Target, rng: np.random.Generator) -> Array:
    """Fit the learner's reduction on all samples, and return each sample's out-of-fold terms."""
    if not learner.fit(target).directions.shape[1]:
        return np.empty((len(target), 0))
    # Large studies lose little by leaving more out, and each of their folds is costly.
    n_folds = min(MOST_FOLDS, max(2000 // len(target), FEWEST_FOLDS))
    return learner.cross_fit(target, travelling_folds(target, n_folds, rng))


class CrossFit(TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """A reduction whose `fit_transform` gives each sample terms from fits that did not see it.

    A model fitted to a supervised reduction's own training terms believes any labels.
    ``make_pipeline(CrossFit(SIR()), LogisticRegression())`` does not. `transform` uses the
    reduction fitted on all the training data, so it differs from `fit_transform` on purpose.

    Examples
    --------
    >>> make_pipeline(CrossFit(SIR()), LogisticRegression()).fit(X, y)
    """

    def __init__(self, reduction: Reduction, random_state: int | None = 0) -> None:
        self.reduction = reduction
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None) -> Self:
        X, target = validated(self, X, y, covariates, groups)
        self.reduction_ = clone(self.reduction).fit(X, target)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None
    ) -> Array:
        X, target = validated(self, X, y, covariates, groups)
        self.reduction_ = clone(self.reduction)
        learner = self.reduction_.learner(X, target.covariates)
        return cross_fitted(learner, target, np.random.default_rng(self.random_state))

    def transform(self, X: Any, covariates: Any = None) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=FLOATS)
        return self.reduction_.transform(X, covariates)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return self.reduction_.get_feature_names_out()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.reduction.supervised
        return tags
