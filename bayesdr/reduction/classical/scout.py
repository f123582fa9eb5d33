"""Scout: regression on a regularised covariance matrix (Witten and Tibshirani, 2009)."""

import warnings
from collections.abc import Callable, Sequence
from itertools import count
from numbers import Real

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Reduction
from bayesdr.reduction.classical.scores import rescaled, responses
from bayesdr.reduction.classical.spectral import Spectrum, gene_factors
from bayesdr.reduction.classical.tuning import best_correlated, inner_folds
from bayesdr.samples.target import Target

#: The graphical lasso forms a genes × genes matrix, and takes a time cubic in its side.
MOST_GENES_FOR_L1 = 500
#: The candidates of cross-validation, simplest first.
PRECISION_PENALTIES = {1: (0.5, 0.2, 0.05), 2: (100.0, 1.0, 1e-2, 1e-5)}
SLOPE_PENALTIES = (0.6, 0.3, 0.1, 0.0)
FOLDS = 3

#: From cov(X, y), an ℓ1 penalty and a first guess, to the slopes.
type Solver = Callable[[Array, float, Array], Array]


class Scout(Reduction):
    """Covariance-regularised regression.

    First Σ⁻¹ = Θ maximises log det Θ − tr(SΘ) − λ₁·‖Θ‖ᵖ. Then β minimises
    β′Σβ / 2 − β′cov(X, y) + λ₂·‖β‖₁, and is rescaled by a simple regression.

    Parameters
    ----------
    precision_penalty : λ₁ > 0, or "auto" to cross-validate it.
    slope_penalty : λ₂, as a share in [0, 1) of the least that leaves no gene; or "auto".
    norm : p. 2 needs no genes × genes matrix. 1, the graphical lasso, takes up to 500 genes.

    Attributes
    ----------
    precision_penalty_, slope_penalty_ : the values used.

    Examples
    --------
    >>> Scout(precision_penalty=1.0).fit(X, y).slope_penalty_

    References
    ----------
    Witten and Tibshirani (2009). Covariance-regularized regression and classification for high
    dimensional problems. Journal of the Royal Statistical Society B 71, 615–636.
    """

    def __init__(
        self,
        precision_penalty: float | str = "auto",
        slope_penalty: float | str = "auto",
        *,
        norm: int = 2,
    ):
        self.precision_penalty = precision_penalty
        self.slope_penalty = slope_penalty
        self.norm = norm

    def _directions(self, X: Array, target: Target) -> Array:
        firsts, seconds = self._candidates(X.shape[1])
        factors = gene_factors(X, target, True)
        Y, varies = responses(X * factors, target), factors > 0
        X = X[:, varies] * factors[varies]
        directions = np.zeros((len(factors), Y.shape[1]))
        products = []
        if len(firsts) * len(seconds) > 1 and varies.any():
            for fold in inner_folds(X, Y, target, FOLDS):
                products.append(fold.products(self._path(fold.X, fold.Y, firsts, seconds, 1e-2)))
        i, j = divmod(best_correlated(products), len(seconds))
        self.precision_penalty_, self.slope_penalty_ = firsts[i], seconds[j]
        if varies.any():
            directions[varies] = self._path(X, Y, [firsts[i]], [seconds[j]], 1e-5)[0]
        return directions * factors[:, None]

    def _candidates(self, n_genes: int) -> tuple[Sequence[float], Sequence[float]]:
        if self.norm not in (1, 2):
            raise ValueError(f"norm must be 1 or 2, not {self.norm!r}.")
        if self.norm == 1 and n_genes > MOST_GENES_FOR_L1:
            raise ValueError(
                f"Scout(norm=1) forms a genes × genes matrix and takes at most {MOST_GENES_FOR_L1} "
                f"genes, but X has {n_genes}. Use norm=2, or Screened(Scout(norm=1), keep=100)."
            )
        first, second = self.precision_penalty, self.slope_penalty
        if first != "auto" and not (isinstance(first, Real) and 0 < float(first) < np.inf):
            raise ValueError(f"precision_penalty must be 'auto' or positive, not {first!r}.")
        if second != "auto" and not (isinstance(second, Real) and 0 <= float(second) < 1):
            raise ValueError(f"slope_penalty must be 'auto' or in [0, 1), not {second!r}.")
        return (
            PRECISION_PENALTIES[self.norm] if first == "auto" else [float(first)],
            SLOPE_PENALTIES if second == "auto" else [float(second)],
        )

    def _path(
        self, X: Array, Y: Array, firsts: Sequence[float], seconds: Sequence[float], tol: float
    ) -> Array:
        """The directions for each pair of penalties, from one decomposition of X."""
        root_dof = np.sqrt(max(len(X) - 1, 1))
        spectrum, covariance = Spectrum.decompose(X / root_dof), X.T @ Y / root_dof**2
        axes = spectrum.to_genes(np.eye(spectrum.rank))
        path = np.zeros((len(firsts), len(seconds), *covariance.shape))
        # Rough solutions are enough to rank the candidates, and any iterate is a usable direction.
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            for i, first in enumerate(firsts):
                if self.norm == 2:
                    solve = _ridge_type(spectrum.values**2, axes, first, tol)
                else:
                    solve = _graphical(spectrum.X, first, tol)
                for column, cross in enumerate(covariance.T):
                    slopes = np.zeros(len(cross))
                    for j, second in enumerate(seconds if cross.any() else []):
                        slopes = solve(cross, second * np.abs(cross).max(), slopes)
                        path[i, j, :, column] = slopes
        return rescaled(path.reshape(-1, *covariance.shape), X, Y)


def _ridge_type(values: Array, axes: Array, penalty: float, tol: float) -> Solver:
    """Θ⁻¹ − 2λ₁Θ = S gives Σ = floor·I + axes·diag(extra)·axes′, so β is an elastic net."""
    floor = np.sqrt(2 * penalty)
    extra = values / 2 * (1 + values / (np.sqrt(values**2 + 8 * penalty) + 2 * floor))
    design = (axes * np.sqrt(extra)).T

    def solve(cross: Array, l1: float, start: Array) -> Array:
        along = cross @ axes
        if l1 == 0:
            return axes @ (along / (floor + extra))
        return _elastic_net(design, along / np.sqrt(extra), l1, floor, start, tol)

    return solve


def _graphical(X: Array, penalty: float, tol: float) -> Solver:
    """Σ from the graphical lasso, the diagonal penalised too."""
    from sklearn.covariance import graphical_lasso

    sigma = X.T @ X + penalty * np.eye(X.shape[1])
    if len(sigma) > 1:
        sigma = graphical_lasso(sigma, penalty, tol=tol * len(sigma), enet_tol=1e-8)[0]
    lower = np.linalg.cholesky(sigma)

    def solve(cross: Array, l1: float, start: Array) -> Array:
        if l1 == 0:
            return np.linalg.solve(sigma, cross)
        return _elastic_net(lower.T, np.linalg.solve(lower, cross), l1, 0.0, start, tol)

    return solve


def _elastic_net(A: Array, b: Array, l1: float, l2: float, start: Array, tol: float) -> Array:
    """Minimise ‖b − Aβ‖² / 2 + l1·‖β‖₁ + l2·‖β‖² / 2.

    The solver sees a growing set of genes, until none outside it would leave zero.
    """
    from sklearn.linear_model import enet_path

    slopes, inside = start.copy(), start != 0
    for step in count():
        pull = np.abs((b - A @ slopes) @ A) * ~inside
        entering = np.flatnonzero(pull > l1 * (1 + 10 * tol))
        if not entering.size and (step or not inside.any()):
            break
        inside[entering[np.argsort(-pull[entering])[: 200 * 4**step]]] = True
        slopes[inside] = enet_path(
            np.asfortranarray(A[:, inside]),
            b,
            l1_ratio=l1 / (l1 + l2),
            alphas=[(l1 + l2) / len(A)],
            precompute=False,
            coef_init=slopes[inside],
            check_input=False,
            tol=tol,
        )[1][:, 0]
    return slopes
