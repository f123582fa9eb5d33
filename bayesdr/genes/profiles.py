"""The ℓ1-penalised regression of whole profiles (curves, spectra, genes) on a design."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayesdr._util.arrays import Array, squares
from bayesdr._util.spelling import listed
from bayesdr.genes.factors import FactorModel, fit_factors, training_genes
from bayesdr.preparation.inputs import Matrix, as_matrix
from bayesdr.study.tables import per_sample

FALSE_SHARE = 0.05
FEATURES_PER_FACTOR = 3
MOST_STEPS = 50_000
TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class ProfileRegression:
    """The result of `profile_regression`.

    Attributes
    ----------
    coefficients : features × design columns, in the units of the data; most are exactly zero.
    intercept : each feature's value where the design is zero.
    penalty : the one used, in standard errors.
    n_factors : how many factors the covariance has.
    """

    coefficients: pd.DataFrame
    intercept: pd.Series
    penalty: float
    n_factors: int

    @property
    def selected(self) -> pd.Index:
        """The features with a coefficient that is not zero."""
        return self.coefficients.index[self.coefficients.ne(0).any(axis=1).to_numpy()]


def profile_regression(
    profiles: Any,
    design: Any,
    covariance: Literal["diagonal", "factor"] = "diagonal",
    penalty: float | Literal["auto"] = "auto",
) -> ProfileRegression:
    """Fit Y_i = α + β·x_i + ε_i, with ε_i ~ N(0, Σ) and an ℓ1 penalty on β.

    It minimises Σ_i (Y_i − α − β·x_i)'·Ω·(Y_i − α − β·x_i) + 2·penalty·Σ_jm √Ω_jj·‖x_m‖·|β_jm|,
    where Ω = Σ⁻¹ comes from the least-squares residuals and x_m is a centred design column.

    Parameters
    ----------
    profiles : samples × features.
    design : samples × variables, with no intercept. Text and categories become an indicator
        for each level but the first.
    covariance : Σ is diagonal, or a factor model.
    penalty : in standard errors. "auto" takes the Benjamini-Hochberg threshold at 5% for the
        whitened least-squares coefficients, or Bonferroni's if none passes. 0 gives least squares.

    Returns
    -------
    ProfileRegression
        With `coefficients`, `intercept` and the `selected` features.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> fit = bdr.genes.profile_regression(X, y, covariance="factor")
    >>> chosen = fit.coefficients.loc[fit.selected]
    """
    if covariance not in ("diagonal", "factor"):
        raise ValueError(f"covariance must be 'diagonal' or 'factor', not {covariance!r}.")
    if penalty != "auto" and (isinstance(penalty, str) or not 0 <= penalty < np.inf):
        raise ValueError(f"penalty must be 'auto' or a number that is at least 0, not {penalty!r}.")
    matrix = as_matrix(profiles)
    x, names = _columns(design, matrix)
    if (gaps := np.isnan(matrix.values).any(axis=0)).any():
        raise ValueError(f"profiles has missing values, in {listed(matrix.genes[gaps])}.")
    df = len(x) - len(names) - 1
    if df < 1:
        raise ValueError(f"{len(x)} samples are too few for {len(names)} design column(s).")
    centred = x - x.mean(axis=0)
    if np.ptp(x, axis=0).min() == 0 or np.linalg.cond(centred / centred.std(axis=0)) > 1e7:
        raise ValueError(
            f"A design column is constant, or follows from the others: {listed(names)}. The "
            "intercept is added for you."
        )
    lengths = np.sqrt(squares(centred))
    centred /= lengths
    gram = centred.T @ centred

    varies = np.ptp(matrix.values, axis=0) > 0
    if not varies.any():
        raise ValueError("No feature of profiles varies.")
    mean = matrix.values.mean(axis=0, dtype=float)
    residuals = matrix.values[:, varies] - mean[varies]
    floor = 1e-12 * squares(residuals) / df
    fitted = np.linalg.solve(gram, centred.T @ residuals)
    residuals -= centred @ fitted
    factors = FactorModel(np.empty((len(x), 0)), np.empty(0), df)
    if covariance == "factor":
        training = residuals[:, training_genes(*residuals.shape)]
        factors = fit_factors(training, df, FEATURES_PER_FACTOR)

    # In units of √ψ, Ω = I − A·A' by Woodbury's identity.
    unit = np.sqrt(np.maximum(factors.uniqueness(residuals), floor))
    left, singular, _ = np.linalg.svd(factors.loadings(residuals / unit), full_matrices=False)
    A = left * singular / np.sqrt(1 + singular**2)
    weights = np.sqrt(1 - (A**2).sum(axis=1))
    fitted /= unit
    if penalty == "auto":
        errors = np.outer(np.sqrt(np.diag(np.linalg.inv(gram))), weights)
        penalty = _threshold((fitted - fitted @ A @ A.T) / errors, factors)
    coefficients = np.zeros((len(varies), len(names)))
    coefficients[varies] = (_lasso(fitted, gram, A, penalty * weights) * unit).T / lengths
    return ProfileRegression(
        pd.DataFrame(coefficients, matrix.genes, names),
        pd.Series(mean - coefficients @ x.mean(axis=0), matrix.genes, name="intercept"),
        float(penalty),
        len(factors.strength),
    )


def _columns(design: Any, matrix: Matrix) -> tuple[Array, list[str]]:
    """The design as numbers, in the order of the profiles."""
    table = per_sample(design, matrix, "design")[0]
    if (gaps := table.isna().any(axis=1).to_numpy()).any():
        raise ValueError(f"design lacks values for the samples {listed(matrix.samples[gaps])}.")
    table = pd.get_dummies(table.infer_objects(), prefix_sep="=", drop_first=True)
    values = table.to_numpy(dtype=float)
    if not values.size or np.isinf(values).any():
        raise ValueError("design must have a variable that varies, and only finite values.")
    return values, [str(name) for name in table.columns]


def _threshold(scores: Array, factors: FactorModel) -> float:
    """The Benjamini-Hochberg threshold; Bonferroni's, if no score passes."""
    ordered = np.sort(np.abs(scores), axis=None)[::-1]
    levels = FALSE_SHARE * np.arange(1, scores.size + 1) / scores.size
    # Scores vary more than Σ says, because Σ was fitted to these same samples.
    width = np.sqrt(factors.slack / factors.precision.mean())
    bounds = -width * stdtrit(factors.specific_df, levels / 2)
    return float(bounds[np.flatnonzero(ordered > bounds).max(initial=0)])


def _lasso(fitted: Array, gram: Array, A: Array, bounds: Array) -> Array:
    """Minimise ½·tr(G·D·Ω·D') + Σ bounds·|B|, where D = B − fitted, by FISTA with restarts."""
    if not bounds.any():
        return fitted
    step = 1 / np.linalg.eigvalsh(gram)[-1]
    current = ahead = np.zeros_like(fitted)
    run = 0
    for _ in range(MOST_STEPS):
        gap = gram @ (ahead - fitted)
        moved = ahead - step * (gap - gap @ A @ A.T)
        new = moved - moved.clip(-step * bounds, step * bounds)
        if np.abs(new - ahead).max() < TOLERANCE * step:
            return new
        run = 0 if np.vdot(ahead - new, new - current) > 0 else run + 1
        current, ahead = new, new + run / (run + 3) * (new - current)
    warnings.warn("The profile regression did not converge; try a larger penalty.", stacklevel=3)
    return current
