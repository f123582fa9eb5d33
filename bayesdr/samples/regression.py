"""Small regressions of an outcome on predictions, by maximum likelihood, with robust errors.

They give calibration slopes and intercepts, hazard ratios, and effects beyond the covariates. Each
returns the coefficient of its first column, which is undefined if the others determine that column.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from bayesdr._util.arrays import Array
from bayesdr.samples.estimates import Estimate, undefined

MOST_STEPS = 40
#: A coefficient for one standard deviation that passes this is on its way to infinity.
RUNAWAY = 30.0
#: The prior deviation of such coefficients where the likelihood has no maximum.
WEAK_PRIOR = 5.0


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """The log likelihood, each sample's gradient (samples × columns), and minus the Hessian."""

    value: float
    scores: Array
    information: Array


def linear(y: Array, column: Array, others: Array, weights: Array) -> Estimate:
    """Least squares of y on the column and the others, which must hold any intercept."""
    design, unit = _design(column, others, weights)
    if not unit:
        return undefined(len(y))
    # The design is orthogonal, and each column's weighted mean square is 1.
    coefficients = design.T @ (weights * y) / weights.sum()
    leverage = weights * np.square(design).sum(axis=1) / weights.sum()
    errors = (y - design @ coefficients) / np.sqrt(np.maximum(1 - leverage, 0.1))
    influence = weights * design[:, 0] * errors / weights.sum()
    return Estimate(float(coefficients[0] / unit), influence / unit)


def logistic(
    y: Array, column: Array, others: Array, weights: Array, offset: Array | float = 0.0
) -> Estimate:
    """Logistic regression of a true-or-false y. The others must hold any intercept."""
    design, unit = _design(column, others, weights)
    if not unit or y.all() or not y.any():
        return undefined(len(y))

    def likelihood(coefficients: Array) -> _Likelihood:
        eta = offset + design @ coefficients
        p = expit(eta)
        return _Likelihood(
            weights @ log_expit(np.where(y, eta, -eta)),
            design * (weights * (y - p))[:, None],
            design.T @ (design * (weights * p * (1 - p))[:, None]),
        )

    return _first_coefficient(likelihood, design.shape[1], unit)


def cox(time: Array, event: Array, column: Array, others: Array, weights: Array) -> Estimate:
    """The log hazard ratio of Cox's regression, with Breslow's treatment of tied times."""
    design, unit = _design(column, np.column_stack([np.ones(len(time)), others]), weights)
    if not unit or not event.any():
        return undefined(len(time))
    design = np.delete(design, 1, axis=1)  # the baseline hazard stands for the intercept
    step = np.unique(time, return_inverse=True)[1]
    deaths = np.bincount(step, weights * event)

    def at_risk(values: Array) -> Array:
        return np.bincount(step, values)[::-1].cumsum()[::-1]

    def likelihood(coefficients: Array) -> _Likelihood:
        eta = design @ coefficients
        eta = np.maximum(eta - eta.max(), -300)
        risk = weights * np.exp(eta)
        size = at_risk(risk)
        centre = np.column_stack([at_risk(risk * x) for x in design.T]) / size[:, None]
        hazard = deaths / size
        expected = risk * hazard.cumsum()[step]
        # Score residual: δ·(x − x̄(t)) − Σ over s ≤ t of exp(η)·dΛ(s)·(x − x̄(s)).
        scores = (weights * event)[:, None] * (design - centre[step]) - expected[:, None] * design
        scores += risk[:, None] * (hazard[:, None] * centre).cumsum(axis=0)[step]
        return _Likelihood(
            (weights * event) @ eta - deaths @ np.log(size),
            scores,
            design.T @ (expected[:, None] * design) - centre.T @ (deaths[:, None] * centre),
        )

    return _first_coefficient(likelihood, design.shape[1], unit)


def remainder(column: Array, others: Array, weights: Array) -> Array:
    """What is left of the column once it is regressed on the others."""
    root_weights = np.sqrt(weights)
    slopes = np.linalg.lstsq(others * root_weights[:, None], column * root_weights, rcond=1e-10)[0]
    return column - others @ slopes


def _design(column: Array, others: Array, weights: Array) -> tuple[Array, float]:
    """Orthogonal columns of unit size with the same span, and the size that the first one had.

    The first is the column's remainder, whose coefficient is the column's own. The others follow
    in their order, without those that add nothing.
    """
    shares, kept, size = weights / weights.sum(), np.empty((len(column), 0)), 0.0
    for values in [*others.T, column]:
        left = values - kept @ (kept.T @ (shares * values))
        size = float(np.sqrt(shares @ left**2))
        if size > 1e-7 * np.sqrt(shares @ values**2):
            kept = np.column_stack([kept, left / size])
        else:
            size = 0.0
    return np.roll(kept, 1, axis=1), size


def _first_coefficient(
    likelihood: Callable[[Array], _Likelihood], n_columns: int, unit: float
) -> Estimate:
    """Its error is the sandwich's, but no less than the model's, which is safer in small cohorts.

    Where predictions separate the outcomes the likelihood has no maximum, and a weak prior keeps
    the estimate finite.
    """
    for precision in 0.0, WEAK_PRIOR**-2:
        coefficients, converged = _newton(likelihood, n_columns, precision)
        if converged:
            break
    found = likelihood(coefficients)
    covariance = np.linalg.pinv(found.information + precision * np.eye(n_columns))
    return Estimate(
        float(coefficients[0] / unit),
        found.scores @ covariance[0] / unit,
        least_se=float(np.sqrt(covariance[0, 0]) / unit),
    )


def _newton(
    likelihood: Callable[[Array], _Likelihood], n_columns: int, precision: float
) -> tuple[Array, bool]:
    """Maximise the log likelihood minus precision·‖b‖²/2; also say whether a maximum was found."""
    coefficients = np.zeros(n_columns)
    here = likelihood(coefficients)
    for _ in range(MOST_STEPS):
        curvature = here.information + precision * np.eye(n_columns)
        if np.linalg.eigvalsh(curvature)[0] < 1e-9:
            break
        step = np.linalg.solve(curvature, here.scores.sum(axis=0) - precision * coefficients)
        if np.abs(step).max() < 1e-7:
            return coefficients + step, True
        height = here.value - precision * (coefficients @ coefficients) / 2
        for _ in range(MOST_STEPS):
            moved = coefficients + step
            here = likelihood(moved)
            if here.value - precision * (moved @ moved) / 2 >= height - 1e-9:
                break
            step /= 2
        coefficients = moved
        if not precision and np.abs(coefficients).max() > RUNAWAY:
            break
    return coefficients, False
