"""What every reduction shares: the transformer, its linear map, and refitting on subsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdr._util.arrays import Array, product
from bayesdr._util.linalg import ColumnSpace, regress_out
from bayesdr.responses import as_target
from bayesdr.samples.splits import Split
from bayesdr.samples.target import Target

FLOATS = [np.float64, np.float32]


@dataclass(frozen=True, eq=False)
class Projection:
    """The linear map F = X·directions − [1, covariates]·adjustment, in the units of X."""

    directions: Array  # genes × terms
    adjustment: Array  # (1 + covariates) × terms

    def __call__(self, X: Array, covariates: Array | None = None) -> Array:
        terms = product(X, self.directions) - self.adjustment[0]
        return terms if covariates is None else terms - covariates @ self.adjustment[1:]

    def __matmul__(self, mix: Array) -> "Projection":
        """The map that gives ``F @ mix``."""
        return Projection(self.directions @ mix, self.adjustment @ mix)


class Reduction(TransformerMixin, BaseEstimator):
    """Base of the reductions. A subclass stores its arguments and implements `_directions`.

    Attributes
    ----------
    directions_ : genes × terms, in the units of X.
    adjustment_ : what is subtracted from the terms, for the intercept and each covariate.

    Examples
    --------
    >>> class MeanDifference(Reduction):
    ...     def _directions(self, X, target):
    ...         return X.T @ target.columns
    >>> model = BayesDRClassifier(MeanDifference()).fit(X, y)
    """

    #: Whether the terms are rival predictors of y, each positively related to it, for the
    #: stacking prior to weigh. With more than two classes there is then one column for each term
    #: and class, term by term.
    stacked: ClassVar[bool] = False
    supervised: ClassVar[bool] = True

    #: True on the copies that are fitted to folds and half-samples. They make do with the rank
    #: that they have, where a fit to the whole data would refuse or warn.
    _refitting: bool = False
    #: During a fit, a code for each gene's omics block, if there are several.
    _blocks: Array | None = None

    directions_: Array
    adjustment_: Array

    def _directions(self, X: Array, target: Target) -> Array:
        """Return genes × terms directions, and set any other fitted attributes.

        X is float64, may be overwritten, and is centred: it holds the residuals on the intercept
        and the covariates. A gene that is constant is exactly zero. In a fold or half-sample a
        class may have one sample or none.
        """
        raise NotImplementedError

    def learner(self, X: Array, covariates: Array, blocks: Array | None = None) -> "Learner":
        """An object that fits this reduction to X many times. `blocks` codes each gene's block."""
        return Learner(self, X, covariates, blocks)

    def copy_for_refit(self) -> Self:
        """An unfitted copy, for a fold or a half-sample."""
        copy = clone(self)
        copy._refitting = True
        return copy

    def term_names(self) -> list[str]:
        """One name for each coefficient that a GLM gives the fitted reduction."""
        return [f"F{k + 1}" for k in range(self.directions_.shape[1])]

    def fit(self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None) -> Self:
        """Learn the directions. `covariates` is numeric; y may also be a `Target`.

        Returns
        -------
        self
        """
        X, target = validated(self, X, y, covariates, groups)
        self.learner(X, target.covariates).fit(target)
        return self

    def transform(self, X: Any, covariates: Any = None) -> Array:
        """The terms F, samples × terms."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=FLOATS)
        Z = np.empty((len(X), 0)) if covariates is None else np.column_stack([covariates])
        if Z.shape[1] != len(self.adjustment_) - 1:
            raise ValueError(
                f"The reduction was fitted with {len(self.adjustment_) - 1} covariates, "
                f"but {Z.shape[1]} were given."
            )
        return self.projection(X, Z)

    def fit_transform(
        self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None
    ) -> Array:
        """The terms of the training samples. They have seen y: see `CrossFit`."""
        return self.fit(X, y, covariates, groups).transform(X, covariates)

    @property
    def projection(self) -> Projection:
        return Projection(self.directions_, self.adjustment_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        names = self.term_names()
        per_term = self.directions_.shape[1] // len(names)
        if per_term > 1:
            names = [f"{name} [class {h}]" for name in names for h in range(per_term)]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.supervised
        return tags


def validated(
    estimator: BaseEstimator, X: Any, y: Any, covariates: Any, groups: Any
) -> tuple[Array, Target]:
    """Check a transformer's training data, and record its genes on it."""
    checks = {"dtype": FLOATS, "ensure_min_samples": 2}
    if isinstance(y, Target):
        return validate_data(estimator, X, **checks), y
    if y is None and not estimator.__sklearn_tags__().target_tags.required:
        X = validate_data(estimator, X, **checks)
        return X, as_target(np.zeros(len(X)), covariates=covariates, groups=groups)
    X, values = validate_data(estimator, X, y, **checks)
    is_ordered = getattr(getattr(y, "dtype", None), "ordered", False)
    return X, as_target(y if is_ordered else values, covariates=covariates, groups=groups)


class Learner:
    """Fits one reduction to one matrix many times: whole, in folds, and on half-samples.

    Every method takes the target of all rows of X. This class refits from scratch each time; a
    subclass may prepare and share whatever does not read y.
    """

    def __init__(
        self, reduction: Reduction, X: Array, covariates: Array, blocks: Array | None = None
    ) -> None:
        self.reduction, self.X, self.covariates, self.blocks = reduction, X, covariates, blocks

    def fit(self, target: Target) -> Projection:
        """Fit on all rows, and set the reduction's fitted attributes."""
        reduction, projection = self.reduction, self._fit_whole(target)
        reduction.n_features_in_ = self.X.shape[1]
        reduction.directions_, reduction.adjustment_ = projection.directions, projection.adjustment
        return projection

    def cross_fit(self, target: Target, splits: Sequence[Split]) -> Array:
        """Each sample's terms from fits that did not see it, averaged over repeats."""
        fits = self.refit(target, [train for train, _ in splits])
        held_out = np.vstack(
            [
                projection(self.X[test], target.covariates[test])
                for (_, test), projection in zip(splits, fits, strict=True)
            ]
        )
        rows = np.concatenate([test for _, test in splits])
        total = np.zeros((len(target), held_out.shape[1]))
        np.add.at(total, rows, held_out)
        return total / np.bincount(rows)[:, None]

    def refit(
        self, target: Target, subsets: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        """The reduction redone on each subset of rows, times that subset's mix if given.

        Sign, scale and rotation follow the terms of `fit`, which must have been called with this
        target, by least squares on the subset's rows. Stacked terms mean the same in every fit.
        """
        whole = self.reduction.projection(self.X, target.covariates)
        for number, rows in enumerate(subsets):
            X, part = self.X[rows], target.take(rows)
            projection = self._learn(self.reduction.copy_for_refit(), X, part)
            if not self.reduction.stacked:
                projection @= ColumnSpace(projection(X, part.covariates)).coefficients(whole[rows])
            yield projection if mixes is None else projection @ mixes[number]

    def resample(
        self, target: Target, halves: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        """`refit`, for learning how the directions vary between half-samples.

        A subclass may take short cuts that read the other half, so these fits cannot be scored.
        """
        if not hasattr(self.reduction, "directions_"):
            self.fit(target)
        return self.refit(target, halves, mixes)

    def _fit_whole(self, target: Target) -> Projection:
        return self._learn(self.reduction, self.X, target)

    def _learn(self, reduction: Reduction, X: Array, target: Target) -> Projection:
        centred, coef = regress_out(X, target.design)
        reduction._blocks = self.blocks
        reduction.directions_ = reduction._directions(centred, target)
        return Projection(reduction.directions_, coef @ reduction.directions_)
