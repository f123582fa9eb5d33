"""What every reduction shares: the transformer, its linear map, and refitting on subsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesdr._util.arrays import Array, product, squares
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
    """

    #: Whether the terms are rival predictors of y, each positively related to it, for the
    #: stacking prior to weigh. With more than two classes there is then one column for each term
    #: and class, term by term.
    stacked: ClassVar[bool] = False
    supervised: ClassVar[bool] = True

    #: True on the copies that are fitted to folds, half-samples and permutations. They make do
    #: with the rank that they have, where a fit to the whole data would refuse or warn.
    _refitting: bool = False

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
        return Learner(self, X, covariates)

    def _stand_in(self, X: Array) -> tuple["Reduction", Array]:
        """A reduction and a matrix that find much the same signal as this one on X, but sooner.

        X is centred. They are for permutations, and so must not depend on y.
        """
        return self, X

    def copy_for_refit(self) -> Self:
        """An unfitted copy, for a fold or a half-sample."""
        copy = clone(self)
        copy._refitting = True
        return copy

    def term_names(self) -> list[str]:
        """One name for each coefficient that a GLM gives the fitted reduction."""
        return [f"F{k + 1}" for k in range(self.directions_.shape[1])]

    def fit(self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None) -> Self:
        """Learn the directions. `covariates` is numeric; y may also be a `Target`."""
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
    X, y = validate_data(estimator, X, y, **checks)
    return X, as_target(y, covariates=covariates, groups=groups)


def residuals(X: Array, design: Array) -> tuple[Array, Array]:
    """Regress each gene on the design; return float64 residuals and the coefficients."""
    X = np.array(X, dtype=float)
    size = squares(X)
    coef = np.linalg.pinv(design, rtol=1e-10) @ X
    X -= design @ coef
    X[:, squares(X) <= 1e-24 * size] = 0
    return X, coef


class Learner:
    """Fits one reduction to one matrix many times: whole, in folds, and on half-samples.

    Every method takes the target of all rows of X, which may be a permuted one. This class refits
    from scratch each time; a subclass may prepare and share whatever does not read y.
    """

    def __init__(self, reduction: Reduction, X: Array, covariates: Array) -> None:
        self.reduction, self.X, self.covariates = reduction, X, covariates

    def fit(self, target: Target) -> Projection:
        """Fit on all rows, and set the reduction's fitted attributes."""
        self.reduction.n_features_in_ = self.X.shape[1]
        return _fit(self.reduction, self.X, target)

    def cross_fit(self, target: Target, splits: Sequence[Split]) -> Array:
        """Each sample's terms from fits that did not see it, averaged over repeats.

        They mean the same as the terms of `fit`, which must have been called with this target.
        """
        terms = np.zeros((len(target), self.reduction.directions_.shape[1]))
        fits = self.refit(target, [train for train, _ in splits])
        for (_, test), projection in zip(splits, fits, strict=True):
            terms[test] += projection(self.X[test], target.covariates[test])
        return terms / np.bincount(np.concatenate([test for _, test in splits]))[:, None]

    def refit(
        self, target: Target, subsets: Sequence[Array], mixes: Sequence[Array] | None = None
    ) -> Iterator[Projection]:
        """The reduction redone on each subset of rows, times that subset's mix if given.

        Sign, scale and rotation follow the terms of `fit`, by least squares on the subset's rows.
        Stacked terms mean the same in every fit already, and are left as they are.
        """
        whole = self.reduction.projection(self.X, target.covariates)
        for i, rows in enumerate(subsets):
            X, part = self.X[rows], target.take(rows)
            projection = _fit(spare(self.reduction), X, part)
            if self.reduction.stacked:
                turn = np.eye(whole.shape[1])
            else:
                turn = np.linalg.lstsq(projection(X, part.covariates), whole[rows], rcond=1e-10)[0]
            yield projection @ (turn if mixes is None else turn @ mixes[i])

    def for_permutations(self) -> "Learner":
        """A learner for `null_terms`.

        Its genes are freed of the true covariates, which the permuted ones cannot remove.
        """
        design = np.column_stack([np.ones(len(self.X)), self.covariates])
        reduction, X = self.reduction._stand_in(residuals(self.X, design)[0])
        return spare(reduction).learner(X, self.covariates)

    def null_terms(
        self, targets: Sequence[Target], splits: Sequence[Sequence[Split]]
    ) -> list[Array]:
        """Cross-fitted terms for each of several permuted targets."""
        terms = []
        for target, its_splits in zip(targets, splits, strict=True):
            learner = Learner(spare(self.reduction), self.X, target.covariates)
            learner.fit(target)
            terms.append(learner.cross_fit(target, its_splits))
        return terms


def spare(reduction: Reduction) -> Reduction:
    """An unfitted copy, for a fold, a half-sample or a permutation."""
    copy = clone(reduction)
    copy._refitting = True
    return copy


def _fit(reduction: Reduction, X: Array, target: Target) -> Projection:
    centred, coef = residuals(X, target.design)
    reduction.directions_ = reduction._directions(centred, target)
    reduction.adjustment_ = coef @ reduction.directions_
    return reduction.projection
