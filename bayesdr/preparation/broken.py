"""Samples that are not measurements like the others: constant, or on another scale."""

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr.preparation.evidence import FEWEST_GENES, LARGEST_BOUNDED
from bayesdr.preparation.steps import spread_evenly

MOST_GENES = 500
LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# A sample stands out if it is this many times as far from the median sample as is usual.
STANDS_OUT = 8
# Genotypes, mutations and called copy numbers have fewer values, and may be alike in all genes.
FEWEST_DISTINCT = 10


def broken_samples(X: Array, rows: Array, code: float | None) -> dict[int, str]:
    """Which of these rows are broken, each with the reason. `code` stands for missing."""
    if X.shape[1] < FEWEST_GENES or len(rows) < 3:
        return {}
    genes = spread_evenly(X.shape[1], MOST_GENES)
    chunks = [rows[chunk] for chunk in gene_blocks(MOST_GENES, len(rows))]
    summary = np.vstack([_summary(X[chunk, genes], code) for chunk in chunks])
    quantiles, n_values, n_distinct, whole = summary[:, :-3], *summary[:, -3:].T
    faults = {}
    judged = n_values >= FEWEST_GENES
    if judged.sum() >= 3:
        reasons = _other_scales(quantiles[judged], whole[judged] == 1, n_values[judged])
        faults = {int(row): why for row, why in zip(rows[judged], reasons, strict=True) if why}
    if np.median(n_distinct) >= FEWEST_DISTINCT:
        for row in rows[n_distinct <= 1]:
            values = X[row][~np.isnan(X[row])]
            if len(values) >= FEWEST_GENES and values.min() == values.max():
                faults[int(row)] = f"is {values[0]:g} in every gene"
    return faults


def _summary(part: Array, code: float | None) -> Array:
    """Each sample's quantiles, its numbers of values and of distinct ones, and if all are whole."""
    ordered = np.sort(np.where(part == code, np.nan, part) if code is not None else part, axis=1)
    n_values = (~np.isnan(ordered)).sum(axis=1)
    places = np.rint(np.outer(np.maximum(n_values - 1, 0), LEVELS)).astype(int)
    n_distinct = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    whole = (np.abs(ordered - ordered.round()) > 0).sum(axis=1) <= 0.05 * n_values
    return np.column_stack([np.take_along_axis(ordered, places, 1), n_values, n_distinct, whole])


def _other_scales(quantiles: Array, whole: Array, n_values: Array) -> list[str]:
    """Why each sample's quantiles are on another scale than the median sample's, or ""."""
    usual = np.median(quantiles, axis=0)
    spread, usual_spread = quantiles[:, -1] - quantiles[:, 0], usual[-1] - usual[0]
    if not usual_spread > 0:
        return [""] * len(quantiles)
    distance = _distance(quantiles, usual)
    departures = np.abs(quantiles - usual)
    far = (departures > STANDS_OUT * np.median(departures, axis=0)).any(axis=1)

    # The evidence for a missed or an extra log is that taking it makes the sample ordinary.
    with np.errstate(invalid="ignore", divide="ignore"):
        once_logged = np.fmin.reduce(
            [_distance(log(quantiles), usual) for log in (np.log2, np.log, np.log10)]
        )
        from_logs = _distance(quantiles, np.log2(usual + 1))
        log_ratio = np.abs(np.log10(spread / usual_spread))
    unlogged = (
        far & (distance > usual_spread / 4) & (once_logged < np.minimum(distance / 3, usual_spread))
    )
    logged = (from_logs < 0.15 * spread + 1) & (spread < usual_spread / 2) & ~whole
    logged &= (usual[-1] > LARGEST_BOUNDED / 4) | (whole.mean() > 0.5)

    # Unlogged values may differ tenfold with dilution, and counts by any amount with depth.
    decades = 2.5 if usual[-1] > LARGEST_BOUNDED else 1
    rescaled = (log_ratio > max(decades, STANDS_OUT * np.median(log_ratio))) & (spread > 0)
    if whole.mean() > 0.5:
        unlogged, rescaled = unlogged & ~whole, rescaled & ~whole
    else:
        logged &= log_ratio > STANDS_OUT / 2 * np.median(log_ratio)
    reliable = n_values >= 2 * FEWEST_GENES  # a spread from fewer values can be tiny by chance
    faults = [unlogged, logged & reliable, rescaled & reliable]
    reasons = [
        "is not logged, as the other samples are",
        "is logged, as the other samples are not",
        "is on another scale than the other samples",
    ]
    return [str(reason) for reason in np.select(faults, reasons, "")]


def _distance(quantiles: Array, usual: Array) -> Array:
    return np.abs(quantiles - usual).max(axis=1)
