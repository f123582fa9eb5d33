"""Partial least squares, on the components of stage 1."""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero, regress_out, unit_length
from bayesdr.reduction.classical.scores import Dependence
from bayesdr.reduction.classical.spectral import Spectrum, checked_count, signs
from bayesdr.reduction.classical.svd import TwoStage
from bayesdr.reduction.classical.tuning import best_correlated, inner_folds, tuning_spectrum
from bayesdr.samples.target import Target

#: The most directions that cross-validation tries.
MOST_TRIED = 20


class PLS(TwoStage):
    """Partial least squares: uncorrelated scores, each of greatest covariance with what is left.

    Parameters
    ----------
    n_components : stage 1's rank, as in `SVD`; all of it by default.
    n_directions : the number of scores. "auto" cross-validates it, up to 20.
    scale : True for unit variance, "residual" for unit variance given y, or False.

    Attributes
    ----------
    n_directions_ : the number of scores used.
    eigenvalues_, h_ : λ, and the weights that make the regression of y on all the scores a member
        of L. Not set for more than two classes, where that regression mixes the classes' γ.

    Examples
    --------
    >>> scores = PLS(n_directions=2).fit_transform(X, y)

    References
    ----------
    Wold, Sjöström and Eriksson (2001). PLS-regression: a basic tool of chemometrics. Chemometrics
    and Intelligent Laboratory Systems 58, 109–130.
    """

    def __init__(
        self,
        n_components: int | str | None = "exact",
        n_directions: int | str = "auto",
        *,
        scale: bool | str = True,
    ):
        self.n_components = n_components
        self.n_directions = n_directions
        self.scale = scale

    def _second_stage(self, spectrum: Spectrum, target: Target) -> Array:
        W, Y = spectrum.scores, regress_out(target.columns, target.design)[0]
        if Y.shape[1] > 1:
            Y = unit_length(Y)
        if self.n_directions == "auto":
            count = self._tuned_count(spectrum, Y, target)
        else:
            count = checked_count(self.n_directions, "n_directions", "'auto'")
            count = self._at_most(count, spectrum.rank, "n_directions", "stage 1's rank")
        directions, loadings = pls_directions(W, Y, count)
        self.n_directions_ = count
        if Y.shape[1] == 1:
            dependence = Dependence.estimate(W, Y, target)
            h = divide_or_zero(dependence.vectors.T @ directions @ loadings, dependence.gamma)
            self.eigenvalues_, self.h_ = dependence.values, unit_length(h[:, 0])
        return directions

    def _tuned_count(self, spectrum: Spectrum, Y: Array, target: Target) -> int:
        most, products = max(min(MOST_TRIED, spectrum.rank), 1), []
        W = tuning_spectrum(spectrum, self.scale).head(spectrum.rank).scores
        for fold in inner_folds(W, Y, target):
            directions, loadings = pls_directions(fold.X, fold.Y, most)
            products.append(
                fold.products(np.cumsum(directions.T[..., None] * loadings[:, None], 0))
            )
        return best_correlated(products) + 1


def pls_directions(W: Array, Y: Array, count: int) -> tuple[Array, Array]:
    """The first `count` PLS directions of the centred W, and the slopes of Y on their scores.

    Once Y is fitted exactly, the remaining directions are zero.
    """
    directions, deflation = np.zeros((2, W.shape[1], count))
    loadings = np.zeros((count, Y.shape[1]))
    cross = W.T @ Y
    negligible = 1e-12 * np.linalg.norm(cross)
    for k in range(count):
        if np.linalg.norm(cross) <= negligible:
            break
        weight = cross
        if Y.shape[1] > 1:
            turn = np.linalg.eigh(cross.T @ cross)[1][:, -1:]
            weight = cross @ (turn * signs(turn))
        weight = weight[:, 0] / np.linalg.norm(weight)
        directions[:, k] = weight - directions @ (weight @ deflation)
        score = W @ directions[:, k]
        squares = score @ score
        deflation[:, k], loadings[k] = score @ W / squares, weight @ cross / squares
        cross = cross - squares * np.outer(deflation[:, k], loadings[k])
    return directions, loadings
