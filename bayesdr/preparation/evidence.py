"""What in the numbers tells one scale from another. `seen` is a spread of samples × genes.

Each test is on shares or medians, so that a few wild values decide nothing.
"""

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option

# Neither a log nor a percentage is larger.
LARGEST_BOUNDED = 100
# A library's size cannot be told from fewer genes.
FEWEST_GENES = 10
# No assay of concentrations has so many features.
GENOME_WIDE = 2000
# Counts of weak genes and concentrations are smaller; an instrument's intensities are larger.
LEAST_INTENSITY = 10_000
# The share of values that may contradict a reading, as slips.
SLIPS = 0.002
# A wild value that occurs more often is a code.
MOST_TIED_SLIPS = 3


def guess_scale(seen: Array, whole_rows: Array, declared: str | None) -> str:
    """The name of the scale. `whole_rows` are a few samples with all their genes."""
    values = seen[~np.isnan(seen)]
    positive = values[values > 0]
    if declared in ("logged", "as_is"):
        return declared
    if not positive.size or (values < 0).sum() > max(1, SLIPS * values.size):
        return "as_is"
    large = (positive > LARGEST_BOUNDED).sum() > max(2, SLIPS * positive.size)
    whole = (positive != positive.round()).sum() <= SLIPS * positive.size
    # A frame keeps its file's declaration when the user logs it, so the numbers must agree.
    if declared in ("counts", "abundances", "intensities", "concentrations") and (large or whole):
        return declared
    if seen.shape[1] < FEWEST_GENES:
        return "as_is"
    if whole:
        if not large:
            return _small_whole_numbers(seen)
        if np.quantile(positive, 0.01) > LEAST_INTENSITY or _zeros_stand_apart(seen):
            return _unlogged(seen, whole_rows) if _skewed(positive) else "as_is"
        return "counts" if _vary_like_counts(seen) and not _are_scores(values) else "as_is"
    if not (large and _skewed(positive)):
        return "as_is"
    low_zeros = zeros_are_low_values(seen)
    if low_zeros and in_reads(positive) and _vary_like_counts(seen):
        return "counts"
    if _equal_totals(whole_rows) or (low_zeros and whole_rows.shape[1] >= GENOME_WIDE):
        return "abundances"
    return _unlogged(seen, whole_rows)


def _unlogged(seen: Array, whole_rows: Array) -> str:
    """Tell intensities, whose level in a sample is technical, from concentrations, where it is not.

    Intensities come for thousands of features, or in huge units with many not detected.
    """
    detected = seen > 0
    from_instrument = np.median(seen[detected]) > LEAST_INTENSITY and detected.mean() < 0.99
    genome_wide = whole_rows.shape[1] >= GENOME_WIDE
    return "intensities" if from_instrument or genome_wide else "concentrations"


def in_reads(positive: Array) -> bool:
    """Whether these are counts. Even estimated counts are often whole, where no read is shared."""
    return bool((positive == positive.round()).mean() > 0.2)


def _vary_like_counts(seen: Array) -> bool:
    """A count's variance is at least its mean."""
    return bool(np.median(_dispersions(seen)[1]) > 0.7)


def _are_scores(values: Array) -> bool:
    """Whether the values fill a range from zero to a bound, as H-scores do; counts thin out."""
    low, bound = np.quantile(values, [0.02, 0.998])
    top, below = (values > 0.8 * bound).mean(), (values > 0.6 * bound).mean()
    return bool(low < 0.1 * bound and top > max(0.4 * below, 0.05))


def _skewed(positive: Array) -> bool:
    """Whether the values reach much further above their median than below, as logs do not."""
    low, middle, high = np.quantile(positive, [0.01, 0.5, 0.99])
    return bool(high - middle > 2.5 * (middle - low))


def _equal_totals(whole_rows: Array) -> bool:
    """Whether the samples have one total, as parts of a whole do."""
    totals = np.nansum(whole_rows, axis=1, dtype=float)
    return bool(np.median(np.abs(totals / np.median(totals) - 1)) < 1e-3)


def zeros_are_low_values(seen: Array) -> bool:
    """Whether there are zeros, and they continue the small values: both are in the weak genes."""
    zero, positive = seen == 0, seen > 0
    if zero.sum() <= max(2, SLIPS * seen.size) or np.quantile(seen[positive], 0.001) > 5:
        return False
    level = np.where(positive, seen, 0).sum(axis=0) / np.maximum(positive.sum(axis=0), 1)
    return bool(zero[:, level > np.median(level)].sum() < 0.3 * zero.sum())


def _zeros_stand_apart(seen: Array) -> bool:
    """Whether zeros are widespread although no value is near zero, which counts cannot do."""
    return bool((seen == 0).any(axis=0).mean() > 0.25 and seen[seen > 0].min() > 20)


def _dispersions(seen: Array) -> tuple[Array, Array]:
    """The mean and variance / mean of each gene above zero, in order of the means."""
    genes = np.ma.masked_invalid(seen[:, (seen > 0).any(axis=0)])
    mean, variance = genes.mean(axis=0).filled(), genes.var(axis=0, ddof=1).filled(0)
    order = np.argsort(mean)
    return mean[order], (variance / mean)[order]


def _small_whole_numbers(seen: Array) -> str:
    """Tell low counts from percentages, genotypes and scores.

    A count's variance is at least its mean, their ratio does not fall as the mean rises, and weak
    genes are often 0 or 1. A bounded scale's ratio does fall, and its values crowd at the bound.
    """
    seen = np.where((seen < 0) | (seen > LARGEST_BOUNDED), np.nan, seen)
    largest = np.nanmax(seen)
    if largest <= 2:
        return "as_is"
    means, ratios = _dispersions(seen)
    third = max(len(means) // 3, 1)
    weak, strong = np.median(ratios[:third]), np.median(ratios[-third:])
    like_percent = largest > LARGEST_BOUNDED / 2
    top, upper = (seen > 0.8 * largest).mean(), (seen > 0.6 * largest).mean()
    crowded = top > max(0.4 * upper, 0.02 if like_percent else 0.1)
    # P(0 or 1) = (1 + mean) exp(−mean) for a Poisson count; copy numbers have far fewer.
    expected = len(seen) * ((1 + means) * np.exp(-means)).sum()
    avoids_zero = (seen <= 1).sum() < expected / 2 - 10
    if strong < 0.7 or strong < 0.7 * weak or crowded or avoids_zero:
        return "as_is"
    totals = np.nansum(seen, axis=1)
    # If genes were independent, the totals' variance would be the sum of theirs.
    depths_differ = totals.var(ddof=1) > 3 * (means * ratios).sum()
    if not like_percent or strong > 1.5 * weak or (seen <= 1).mean() > 0.5:
        return "counts"
    if not depths_differ:
        return "as_is"
    raise ValueError(
        "X holds whole numbers up to 100, and its samples' totals differ. If they are counts, the "
        f"totals are library sizes: pass {option('scale', 'counts')}. If they are percentages or "
        f"scores, the totals are part of the data: pass {option('scale', 'as_is')}."
    )


def missing_code(seen: Array) -> float | None:
    """A whole number that recurs far outside all other values, such as −999, or 0 among logs."""
    seen = seen[:, np.fmax.reduce(seen, axis=0) > np.fmin.reduce(seen, axis=0)]
    values = seen[~np.isnan(seen)]
    if not values.size:
        return None
    for code in (values.min(), values.max()):
        others = values[values != code]
        if code != round(code) or len(values) - len(others) <= MOST_TIED_SLIPS:
            continue
        if code == 0 and (seen == 0).any(axis=0).sum() <= MOST_TIED_SLIPS:
            continue  # a few genes that are switched off
        if (seen == code).any(axis=0).sum() == 1 and set(f"{abs(code):.0f}") != {"9"}:
            continue  # one gene's own value, unless it is as plain a code as −999
        low, high = others.min(), others.max()
        if not ((others > low) & (others < high)).any():
            continue
        below = low - code > (high - low) / 2 or (code <= -9 and low >= 0)
        # Long upper tails are common, so a high code must be much further out.
        if below or code - high > 5 * (high - low):
            return float(code)
    return None
