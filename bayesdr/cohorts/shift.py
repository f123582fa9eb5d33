"""Whether a cohort differs from the training samples by more than its mix of y can explain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc

from bayesdr._util.arrays import Array, moments
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import prepare
from bayesdr.estimators.profile import Profile
from bayesdr.estimators.profiling import profile_of
from bayesdr.preparation import Matrix, Preparation, Prepared
from bayesdr.preparation.cohorts import AlignedPreparation, PreparedInCohorts

#: Fewer samples say too little about a cohort's level.
FEWEST_SAMPLES = 10
#: The mean has moved if its squared shift is significant at this level, and this many times what
#: chance gives.
SIGNIFICANCE, LEAST_RATIO = 0.001, 1.5
#: The typical gene's deviation may change by this factor, as between classes.
MOST_SPREAD_CHANGE = 2.0


@dataclass(frozen=True, eq=False)
class Shift:
    """How a cohort looks through the model's own preparation.

    Attributes
    ----------
    prepared : its samples; None if the preparation cannot take their numbers.
    reasons : why it counts as shifted; none if it does not.
    size : the mean squared shift of the genes, in their variances, beyond y and chance.
    """

    prepared: Prepared | None
    reasons: list[str]
    size: float = np.inf


def has_shifted(model: Any, X: Any, covariates: Any = None) -> bool:
    """Whether the cohort X needs `adapt`.

    It does if it is on another scale, lacks genes that the model uses, is mostly unusual, or has
    another mean or spread. The mean is judged only in directions that y and the covariates do not
    move, so a batch of cases from the training platform has not shifted.

    Parameters
    ----------
    model : a fitted estimator.
    X : the cohort's samples.
    covariates : not needed; it is accepted so that the call can be that of `adapt`.

    Returns
    -------
    bool, which is False for fewer than ten samples: they are too few to adapt to.

    Examples
    --------
    >>> if has_shifted(model, X_new):
    ...     model = model.adapt(X_new)
    """
    fitted = model._fitted
    matrix = fitted.encoding.matrix(X)
    return len(matrix.samples) >= FEWEST_SAMPLES and bool(shift_of(fitted, matrix).reasons)


def shift_of(fitted: Fitted, matrix: Matrix) -> Shift:
    """Compare the cohort with the training samples, or with the cohort that the model is for."""
    encoding, fits = fitted.encoding, fitted.fits
    if not fits[0].terms.names:
        return Shift(prepare(matrix, encoding, fits), [], 0.0)
    try:
        prepared = prepare(matrix, encoding, fits)
    except ValueError:
        # Any fault other than the scale is met again, and raised, when the cohort is read anew.
        return Shift(None, ["its numbers are on another scale"])
    reasons = []
    if any(fit.relevance()[prepared.absent].any() for fit in fits):
        reasons.append(f"it lacks {prepared.absent.sum():,} of the model's genes")
    if np.mean(prepared.distance > 1) > 0.5:
        reasons.append("most of its samples are unlike the training data")
    # With several responses, a move that any one of them explains is no shift.
    tests = [_moved(prepared, encoding.preparation, profile_of(fit, encoding)) for fit in fits]
    size, moved = min(tests)
    return Shift(prepared, reasons + moved, size)


def _moved(
    prepared: Prepared, preparation: Preparation, profile: Profile
) -> tuple[float, list[str]]:
    """The size of the shift, and what has moved.

    Let d be the genes' mean difference from training, and B their slopes in y and the covariates.
    If only those have moved, by some Δ, then d − Δ·B is noise with the expected square

        tr Σ_new / n + tr Σ · (1 + |Δ|²) / n_training,

    where |Δ|² is there because B was estimated. The statistic is the least ratio of the two over
    the Δ within reach, and is compared with an F distribution on the genes' `dimensions`.
    """
    novelty, genes = preparation.novelty, profile.genes
    known = np.ones(len(novelty.genes), bool)
    if prepared.gaps is not None:
        known = ~prepared.gaps[:, novelty.genes].all(axis=0)
    columns, scale = novelty.genes[known], novelty.scale[known]
    if not columns.size:
        return np.inf, []
    mean, sd = moments(prepared.X[:, columns])
    difference, variance = (mean - preparation.mean[columns]) / scale, np.square(sd / scale)
    slopes, usual = genes.slopes[:, known], genes.variance[known]

    best = np.linalg.lstsq(slopes.T, difference)[0]
    lengths = np.linspace(0, genes.reach, 101)
    moves = np.outer(lengths, best / max(np.linalg.norm(best), 1e-12))
    observed = np.square(difference - moves @ slopes).sum(axis=1)
    of_training = _mean_error(prepared, preparation, profile) + lengths**2 / profile.n_samples
    expected = variance.sum() / len(prepared.X) + usual.sum() * of_training
    k = np.argmin(observed / expected)
    ratio, dimensions = observed[k] / expected[k], min(genes.dimensions, len(columns))
    freedom = dimensions * (min(len(prepared.X), profile.n_samples) - 1)

    moved = []
    if ratio > LEAST_RATIO and fdtrc(dimensions, freedom, ratio) < SIGNIFICANCE:
        moved.append("its genes' means have moved in ways that y does not explain")
    if _spread_has_changed(variance, usual, usual + np.square(slopes).sum(axis=0)):
        moved.append("its genes' spread has changed")
    return float(max(observed[k] - expected[k], 0) / usual.sum()), moved


def _mean_error(prepared: Prepared, preparation: Preparation, profile: Profile) -> float:
    """The variance of the mean that the samples are compared with, over a gene's variance."""
    if isinstance(preparation, AlignedPreparation) and isinstance(prepared, PreparedInCohorts):
        return sum(
            np.mean(prepared.cohorts == platform.name) ** 2 / platform.n_samples
            for platform in preparation.platforms
        )
    return 1 / profile.n_samples


def _spread_has_changed(variance: Array, within: Array, total: Array) -> bool:
    factor = MOST_SPREAD_CHANGE**2
    return bool(variance.sum() < within.sum() / factor or variance.sum() > total.sum() * factor)
