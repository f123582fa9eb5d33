"""A small, standardised sample of the genes, on which the checks of a study are made."""

import numpy as np

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero

MOST_GENES = 2000
FEWEST_GENES = 200
SMALLEST_COHORT = 6
MOST_CELLS = 10_000_000
# No single value counts for more than this many standard deviations.
CLIP = 3.0


def sketch(X: Array, cohorts: Array | None = None) -> Array:
    """Samples × at most `MOST_GENES` genes, each with mean 0 and deviation about 1; a gap is 0.

    Genes are taken at even steps through X. Those that are missing or at their lowest value in
    most samples are passed over, since two samples can agree in them by chance. Each
    cohort is standardised on its own.
    """
    n_samples, n_genes = X.shape
    wanted = int(np.clip(MOST_CELLS // n_samples, FEWEST_GENES, MOST_GENES))
    values = _informative(X, wanted)
    if values.shape[1] < wanted / 2 and wanted < n_genes:
        values = _informative(X, 4 * wanted)[:, :wanted]
    if not values.size:
        return values
    if cohorts is None or np.ptp(cohorts) == 0:
        return _standardised(values).astype(np.float32)
    # Small cohorts are pooled, or their samples would have nothing to differ from.
    cohorts = np.where(np.bincount(cohorts)[cohorts] < SMALLEST_COHORT, -1, cohorts)
    for cohort in np.unique(cohorts):
        values[cohorts == cohort] = _standardised(values[cohorts == cohort])
    return values.astype(np.float32)


def _standardised(values: Array) -> Array:
    if _is_unlogged(values):
        values = _logged(values)
    gaps = np.isnan(values)
    n_known = len(values) - gaps.sum(axis=0)
    values[gaps] = 0
    values -= divide_or_zero(values.sum(axis=0), n_known)
    values[gaps] = 0
    deviation = np.sqrt(divide_or_zero(squares(values), n_known))
    return np.clip(divide_or_zero(values, deviation), -CLIP, CLIP)


def _informative(X: Array, n_genes: int) -> Array:
    columns = np.linspace(0, X.shape[1] - 1, min(n_genes, X.shape[1])).astype(int)
    values = np.asarray(X[:, columns], dtype=float)
    above_lowest = values > np.fmin.reduce(values, axis=0)
    return values[:, above_lowest.mean(axis=0) >= 0.2]


def _is_unlogged(values: Array) -> bool:
    """Counts and intensities are never negative, and their mean is far above their median."""
    some = values[:: max(len(values) // 20, 1)]
    some = some[~np.isnan(some)]
    return bool(some.size and np.nanmin(values) >= 0 and some.mean() > 1.3 * np.median(some))


def _logged(values: Array) -> Array:
    """log(x / the sample's level + a small value), so that a deeper copy equals a shallower one."""
    level = np.nansum(divide_or_zero(values, np.nansum(values, axis=0)), axis=1)
    level = divide_or_zero(level, level.mean())
    values = values / np.where(level > 0, level, 1)[:, None]
    some = values[:: max(len(values) // 20, 1)]
    small = np.quantile(some[some > 0], 0.1) if (some > 0).any() else 1.0
    return np.log(values + small)


def components(values: Array, count: int) -> tuple[Array, Array]:
    """The first principal axes (genes × count) of a sketch, and the samples' spread along each."""
    rows = values[:: max(len(values) // 500, 1)].astype(float)
    rows -= rows.mean(axis=0)
    variances, vectors = np.linalg.eigh(rows @ rows.T)
    variances, vectors = variances[::-1][:count], vectors[:, ::-1][:, :count]
    is_real = variances > 1e-9 * variances[0]
    lengths = np.sqrt(variances[is_real])
    return rows.T @ vectors[:, is_real] / lengths, lengths / np.sqrt(len(rows))
