"""Stage 2 by one spectral decomposition: discriminant, SIR and least-squares directions."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import clone

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import divide_or_zero, regress_out, unit_length
from bayesdr.reduction.base import validated
from bayesdr.reduction.classical.ranktests import chi_squared_tests, permutation_pvalue, shuffles
from bayesdr.reduction.classical.slicing import slices
from bayesdr.reduction.classical.spectral import (
    Spectrum,
    checked_count,
    degrees_of_freedom,
    independent_residuals,
    response_basis,
    signs,
)
from bayesdr.reduction.classical.svd import TwoStage
from bayesdr.samples.target import Target

if TYPE_CHECKING:
    import pandas as pd

#: The level and the permutations of the tests behind ``n_directions="auto"``.
LEVEL, PERMUTATIONS = 0.05, 199
#: A within share of variance below this means that E is singular.
SINGULAR = 1e-10


class Canonical(TwoStage):
    """Directions a that maximise a′Ma / a′Sa, M being the part of S that a basis of y explains.

    Attributes
    ----------
    between_, within_, total_ : M, E and S = M + E, for stage 1's components.
    eigenvalues_ : one for each component, largest first.
    shares_ : each eigenvalue's share of their sum.
    """

    def _decompose(self, spectrum: Spectrum, basis: Array, target: Target) -> Array:
        """Set the attributes; return all directions, each with a′Sa = 1 and rising with y."""
        size, rank = len(target), spectrum.rank
        cross = spectrum.left.T @ basis
        turn, correlations, _ = np.linalg.svd(cross, full_matrices=False)
        means = spectrum.values[:, None] * cross
        self.total_ = np.diag(spectrum.values**2 / size)
        self.between_ = means @ means.T / size
        self.within_ = self.total_ - self.between_
        self.eigenvalues_ = np.pad(np.minimum(correlations, 1) ** 2, (0, rank - len(correlations)))
        self.shares_ = divide_or_zero(self.eigenvalues_, self.eigenvalues_.sum())
        if not self._refitting:
            self._report_degeneracy(rank, degrees_of_freedom(target) - basis.shape[1])
        scores = spectrum.left @ turn
        order = target.columns[:, 0] if target.strata is None else target.strata
        trend = unit_length(order - order.mean()) @ scores
        sign = np.where(np.abs(trend) > 1e-8, np.sign(trend), signs(scores))
        return turn * sign * np.sqrt(size) / spectrum.values[:, None]

    def _report_degeneracy(self, rank: int, within_dof: int) -> None:
        if rank > within_dof:
            warnings.warn(
                f"{type(self).__name__} is degenerate: with {rank} components and only "
                f"{within_dof} degrees of freedom within y, E is singular, the first eigenvalue "
                "is 1, and the training terms fit any response perfectly. Lower n_components.",
                stacklevel=2,
            )


class Sliced(Canonical):
    """What LDA and SIR share: the slices, the number of directions, and the rank tests."""

    def __init__(
        self,
        n_components: int | str | None = "auto",
        n_directions: int | str | None = None,
        n_slices: int | None = None,
        *,
        scale: bool = True,
    ):
        self.n_components = n_components
        self.n_directions = n_directions
        self.n_slices = n_slices
        self.scale = scale

    def fit(self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None) -> Self:
        """Learn the directions. Given `n_slices`, a y of whole numbers is sliced like any other."""
        return super().fit(X, self._sliceable(y), covariates, groups)

    def rank_test(
        self,
        X: Any,
        y: Any,
        covariates: Any = None,
        groups: Any = None,
        *,
        n_permutations: int = 999,
        random_state: int | None = 0,
    ) -> "pd.DataFrame":
        """For each d, test that d directions suffice. The reduction need not be fitted.

        Returns
        -------
        DataFrame
            By d: `statistic` (T × the sum of the SIR eigenvalues after the first d), its `dof`,
            `p_chi2` and `p_permutation`.

        Examples
        --------
        >>> SIR(n_components=10).rank_test(X, y)
        """
        import pandas as pd

        X, target = validated(clone(self), X, self._sliceable(y), covariates, groups)
        spectrum, _ = self._first_stage(regress_out(X, target.design)[0], target)
        basis = self._slice_basis(target)
        self._report_degeneracy(spectrum.rank, degrees_of_freedom(target) - basis.shape[1])
        statistic, dof, chi2 = chi_squared_tests(spectrum.left, basis, target)
        orders = shuffles(target, checked_count(n_permutations, "n_permutations"), random_state)
        permuted = [
            permutation_pvalue(spectrum.left, basis, d, orders, target.design)
            for d in range(len(dof))
        ]
        columns = {"statistic": statistic, "dof": dof, "p_chi2": chi2, "p_permutation": permuted}
        return pd.DataFrame(columns).rename_axis("d")

    def _sliceable(self, y: Any) -> Any:
        whole = self.n_slices is not None and not isinstance(y, Target)
        return np.asarray(y, dtype=float) if whole and np.asarray(y).dtype.kind in "iu" else y

    def _slice_basis(self, target: Target) -> Array:
        if self.n_slices is None:
            count = int(np.clip(len(target) // 10, 2, 10))
        else:
            count = checked_count(self.n_slices, "n_slices", least=2)
        codes = slices(target.columns[:, 0], count) if target.strata is None else target.strata
        return unit_length(independent_residuals(codes[:, None] == np.unique(codes), target.design))

    def _second_stage(self, spectrum: Spectrum, target: Target) -> Array:
        basis = self._slice_basis(target)
        directions = self._decompose(spectrum, basis, target)
        self.n_directions_ = self._count(spectrum.left, basis, target)
        return directions[:, : self.n_directions_]

    def _count(self, components: Array, basis: Array, target: Target) -> int:
        most = min(components.shape[1], basis.shape[1])
        if self.n_directions is None:
            return min(most, 1) if target.strata is None else most
        if self.n_directions != "auto":
            count = checked_count(self.n_directions, "n_directions", "'auto' or None")
            reason = "the lesser of stage 1's rank and one fewer than the classes or slices"
            return self._at_most(count, most, "n_directions", reason)
        if most < 2:
            return most
        orders = shuffles(target, PERMUTATIONS, seed=0)
        enough = (
            d
            for d in range(most)
            if permutation_pvalue(components, basis, d, orders, target.design) > LEVEL
        )
        return max(next(enough, most), 1)


class SIR(Sliced):
    """Sliced inverse regression: the eigenvectors of S^(−1/2)·M·S^(−1/2), after stage 1.

    Each term has unit variance on the training samples.

    Parameters
    ----------
    n_components : stage 1's rank, as in `SVD`. "auto" keeps up to half as many components as there
        are samples, or a third for a sliced y.
    n_directions : d. "auto" takes the least that the permutation test accepts at 5%. None takes
        one fewer than the classes, or one for a sliced y.
    n_slices : for a continuous or survival y; by default one to ten samples, from 2 to 10.
    scale : whether genes are scaled to unit variance first.

    Attributes
    ----------
    between_, within_, total_ : M, E and S = M + E, for stage 1's components.
    eigenvalues_, shares_ : one for each component, and each one's share of their sum.
    n_components_, n_directions_ : the ranks used.

    Examples
    --------
    >>> SIR(n_components=10, n_slices=5).fit(X, y).eigenvalues_

    References
    ----------
    Li (1991). Sliced inverse regression for dimension reduction. Journal of the American
    Statistical Association 86, 316–327.
    """


class LDA(Sliced):
    """Fisher's discriminant directions: the eigenvectors of E^(−1/2)·M·E^(−1/2), after stage 1.

    They are SIR's directions, scaled to unit variance within classes, and an eigenvalue δ of SIR
    becomes δ / (1 − δ). Parameters and attributes are those of `SIR`.

    Examples
    --------
    >>> LDA(n_components=10).fit(X, y).transform(X_new)

    References
    ----------
    Fisher (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics 7,
    179–188.
    """

    def _decompose(self, spectrum: Spectrum, basis: Array, target: Target) -> Array:
        directions = super()._decompose(spectrum, basis, target)
        within = np.maximum(1 - self.eigenvalues_, SINGULAR)
        self.eigenvalues_ = self.eigenvalues_ / within
        self.shares_ = divide_or_zero(self.eigenvalues_, self.eigenvalues_.sum())
        return directions / np.sqrt(within[: directions.shape[1]])

    def _report_degeneracy(self, rank: int, within_dof: int) -> None:
        if rank > within_dof:
            raise ValueError(
                f"The within-class matrix E is singular: stage 1 keeps {rank} components, but "
                f"there are only {within_dof} degrees of freedom within classes. "
                "Lower n_components, or use Ridge."
            )


class OLS(Canonical):
    """The least-squares direction S⁻¹·cov(W, y), after stage 1.

    The term is the fitted value of y, centred. More than two classes give the discriminant
    directions. `n_components` and `scale` are as in `SIR`; the first eigenvalue is the R².

    Examples
    --------
    >>> r_squared = OLS(n_components=10).fit(X, y).eigenvalues_[0]
    """

    def __init__(self, n_components: int | str | None = "auto", *, scale: bool = True):
        self.n_components = n_components
        self.scale = scale

    def _second_stage(self, spectrum: Spectrum, target: Target) -> Array:
        directions = self._decompose(spectrum, response_basis(target), target)
        covariance = (spectrum.scores @ directions).T @ target.columns / len(target)
        return directions * np.linalg.norm(covariance, axis=1)
