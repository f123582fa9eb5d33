"""Choosing a classical reduction's setting by cross-validation on its training samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import ColumnSpace, divide_or_zero, regress_out
from bayesdr.reduction.classical.spectral import (
    TINY,
    Spectrum,
    standardised,
    times,
)
from bayesdr.samples.splits import folds
from bayesdr.samples.target import Target

INNER_FOLDS = 5
#: Tuning errors within this share of the least are tied.
TIE = 0.01


@dataclass(frozen=True, eq=False)
class InnerFold:
    """One split for tuning; both parts are centred as the training part is."""

    target: Target
    X: Array
    Y: Array
    X_test: Array
    Y_test: Array

    def products(self, directions: Array) -> Array:
        """Held-out sums of y², y·score and score², for each candidate's directions."""
        y, scores = np.broadcast_arrays(self.Y_test, times(self.X_test, directions))
        return np.sum([y * y, y * scores, scores * scores], axis=(2, 3))


def inner_folds(
    X: Array, Y: Array, target: Target, count: int = INNER_FOLDS
) -> Iterator[InnerFold]:
    """Stratified folds that keep groups together, the same on every call."""
    if np.ptp(target.groups) == 0:
        return
    both = np.hstack([X, Y])
    for train, test in folds(target, count, np.random.default_rng(0)):
        inside, coef = regress_out(both[train], target.design[train])
        outside = both[test] - target.design[test] @ coef
        cut = [X.shape[1]]
        yield InnerFold(target.take(train), *np.hsplit(inside, cut), *np.hsplit(outside, cut))


def simplest_best(errors: Array) -> int:
    """The first candidate that ties for the least error. Candidates go simplest first."""
    return int(np.argmax(errors <= (1 + TIE) * errors.min() + TINY * np.median(errors)))


def best_correlated(products: list[Array]) -> int:
    """The candidate whose held-out scores correlate best with y, from each fold's `products`.

    Its scale is left out of the judgement, since a GLM estimates that anew.
    """
    if not products:
        return 0
    shared = min(fold.shape[1] for fold in products)
    total, cross, squares = np.sum([fold[:, :shared] for fold in products], axis=0)
    return simplest_best(
        np.maximum(total - divide_or_zero(np.maximum(cross, 0) ** 2, squares), TINY * total)
    )


def tuning_spectrum(spectrum: Spectrum, scale: bool | str) -> Spectrum:
    """The components to tune on. Residual deviations have read y, so total ones stand in."""
    if scale != "residual":
        return spectrum
    return Spectrum.decompose(standardised(spectrum.X))


def left_out_errors(spectrum: Spectrum, Y: Array, target: Target, penalties: Array) -> Array:
    """Ridge regression's squared error when each group is left out in turn, for each penalty.

    With the hat matrix H and the residuals r, a group's errors are (I − H_gg)⁻¹·r_g.
    """
    design = ColumnSpace(target.design).basis
    basis, squares = np.hstack([design, spectrum.left]), spectrum.values**2
    shrink = np.hstack(
        [np.ones((len(penalties), design.shape[1])), squares / (squares + penalties[:, None])]
    )
    residual = Y - basis @ (shrink[..., None] * (basis.T @ Y))
    order = np.argsort(target.groups, kind="stable")
    sizes = np.bincount(target.groups)[target.groups[order]]
    errors = np.zeros(len(penalties))
    for size in np.unique(sizes):
        rows = order[sizes == size].reshape(-1, size)
        part, keep = basis[rows], (1 + 1e-12) * np.eye(size)
        for i, weights in enumerate(shrink):
            left_out = np.linalg.solve(keep - (part * weights) @ part.mT, residual[i, rows])
            errors[i] += np.square(left_out).sum()
    return errors
