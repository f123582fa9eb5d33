"""Columns of X that are not genes, but the response or a covariate in some coding."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayesdr._util.arrays import Array, gene_blocks

#: Every column is looked at in this many samples, and the few that pass in all of them.
SCREENED_ROWS = 48
MOST_CANDIDATES = 300
#: A variable with this many different numbers is compared by its order.
FEWEST_FOR_ORDER = 12
#: The share of samples in which a copy may differ, as when one file was corrected.
SLIPS = 0.06
#: Codes for two classes, beside those that differ by one.
TWO_CODES = ([-1, 1], [0, 100], [10, 20], [100, 200])


@dataclass(frozen=True)
class Likeness:
    """The positions of the columns that repeat a variable, and of those that may."""

    copies: list[int]
    suspects: list[int]


def columns_like(X: Array, genes: pd.Index, variable: pd.Series, is_class: bool) -> Likeness:
    """Find the columns that hold a variable's values under any name and in any coding.

    A gene may separate classes perfectly. So where the variable `is_class`, a column that is
    constant in each class is a copy only if it has the variable's name or values, or looks like
    codes (0 and 1; 10, 20 and 30; −1 and 1; z-scores). Otherwise it is a suspect.
    """
    rows = np.flatnonzero(variable.notna())
    variable = variable.iloc[rows]
    is_number = pd.api.types.is_numeric_dtype(variable)
    codes, levels = variable.factorize(sort=is_number)
    if len(levels) < 2:
        return Likeness([], [])
    is_varied = len(levels) >= FEWEST_FOR_ORDER or not _has_repeats(codes)
    by_order = is_number and not is_class and is_varied
    if not by_order and not _has_repeats(codes):
        return Likeness([], [])
    screened = _screen_by_order if by_order else _screen_by_level
    candidates, n_tied = screened(X, rows, codes)
    namesakes = np.flatnonzero(genes.isin([str(variable.name)]))
    n_above_lowest = cache(lambda: _count_above_lowest(X, rows))
    copies: list[int] = []
    suspects: list[int] = []
    for position in sorted({*candidates[:MOST_CANDIDATES], *namesakes}):
        column = np.asarray(X[rows, position], dtype=float)
        known = ~np.isnan(column)
        if 2 * known.sum() < len(column) or np.ptp(column[known]) == 0:
            continue
        column, level = column[known], codes[known]
        is_named = str(genes[position]).casefold() == str(variable.name).casefold()
        # Among sparse counts or mutations, many columns have few values and one may fit by chance.
        stands_out = is_named or n_tied <= max(0.05 * X.shape[1], 5)
        is_credible = stands_out or _is_beyond_chance(column, n_above_lowest())
        if by_order:
            numbers = levels.to_numpy(dtype=float)[level]
            if _is_line(column, numbers) or _follows_order(column, level, is_credible):
                copies.append(int(position))
        elif is_credible and _share_off_level(column, level) <= (SLIPS if stands_out else 0):
            may_be_gene = is_class and not is_named and not _are_codes(column, levels)
            (suspects if may_be_gene else copies).append(int(position))
    return Likeness(copies, suspects)


def _spread_rows(codes: Array) -> Array:
    """Some positions, in the order of their codes."""
    order = np.argsort(codes, kind="stable")
    return order[np.linspace(0, len(order) - 1, min(SCREENED_ROWS, len(order))).astype(int)]


def _screen_by_order(X: Array, rows: Array, codes: Array) -> tuple[Array, int]:
    """The columns that seldom turn back as the variable rises, and how many have many ties."""
    firsts = np.unique(codes, return_index=True)[1]
    steps = np.diff(X[rows[firsts[_spread_rows(codes[firsts])]]], axis=0)
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    along, against = np.maximum(ups, downs), np.minimum(ups, downs)
    passing = np.flatnonzero((along > 0) & (against <= along / 5))
    n_tied = np.sum((along > 0) & (along + against < len(steps) / 2))
    return passing[np.argsort(-along[passing], kind="stable")], int(n_tied)


def _screen_by_level(X: Array, rows: Array, codes: Array) -> tuple[Array, int]:
    """The columns that seldom change inside a level, and how many have many ties."""
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    repeated = np.setdiff1d(np.arange(len(codes)), firsts)
    # Each of some samples is compared with the next such one of its level, or with the first.
    chosen = repeated[_spread_rows(codes[repeated])]
    starts_level = np.diff(codes[chosen], prepend=-1) > 0
    partners = np.where(starts_level, firsts[codes[chosen]], np.roll(chosen, 1))
    changes = np.sum(np.abs(X[rows[chosen]] - X[rows[partners]]) > 0, axis=0)
    typical = X[rows[[*chosen, *firsts[np.argsort(sizes)[:SCREENED_ROWS]]]]]
    varies = np.fmax.reduce(typical, axis=0) > np.fmin.reduce(typical, axis=0)
    passing = np.flatnonzero(varies & (changes <= len(chosen) / 4))
    n_tied = np.sum(varies & (changes <= 0.75 * len(chosen)))
    return passing[np.argsort(changes[passing], kind="stable")], int(n_tied)


def _count_above_lowest(X: Array, rows: Array) -> Array:
    """For each column, how many of these samples are above its lowest value."""
    blocks = (X[rows, genes] for genes in gene_blocks(*X.shape))
    return np.concatenate(
        [np.sum(block > np.fmin.reduce(block, axis=0), axis=0) for block in blocks]
    )


def _is_beyond_chance(column: Array, n_above_lowest: Array) -> bool:
    """Whether no column that is as sparse as this one should fall into its arrangement by luck."""
    n_rivals = max(np.sum(n_above_lowest == np.sum(column > column.min())), 1)
    return bool(_log_chance(column) + np.log(n_rivals) < np.log(0.01))


def _log_chance(column: Array) -> float:
    """The log probability that shuffling a column puts it in one given arrangement."""
    sizes = np.unique(column, return_counts=True)[1]
    return float(gammaln(sizes + 1).sum() - gammaln(len(column) + 1))


def _follows_order(column: Array, codes: Array, is_credible: bool) -> bool:
    """Whether the column only rises or only falls with the variable, but for a few slips."""
    for sign in 1, -1:
        steps = np.diff(sign * column[np.lexsort([sign * column, codes])])
        # Sorting inside a level proves nothing, so only steps between levels count.
        between = steps[np.diff(np.sort(codes)) > 0]
        ups, downs = np.sum(between > 0), np.sum(between < 0)
        if ups >= FEWEST_FOR_ORDER - 1 and downs <= SLIPS * ups:
            return True
        is_coarser = _has_repeats(column) and _log_chance(column) < np.log(1e-4)
        if downs == 0 and is_coarser and is_credible:
            return True
    return False


def _share_off_level(column: Array, codes: Array) -> float:
    """The share of samples that lack their level's commonest value, of those that could."""
    cells, sizes = np.unique(np.column_stack([codes, column]), axis=0, return_counts=True)
    commonest = pd.Series(sizes).groupby(cells[:, 0]).max()
    n_off = len(column) - commonest.sum()
    # A column that is nearly constant is nearly constant in every level.
    n_unusual = len(column) - np.unique(column, return_counts=True)[1].max()
    return float(n_off / max(min(len(column) - len(commonest), 3 * n_unusual), 1))


def _has_repeats(codes: Array) -> bool:
    """Any column is constant in levels of one sample each."""
    return len(np.unique(codes)) <= len(codes) / 2


def _are_codes(column: Array, levels: pd.Index) -> bool:
    values = np.unique(column)
    are_labels = set(values) <= set(pd.to_numeric(levels.astype(str), errors="coerce"))
    steps = np.diff(values)
    # Three evenly spaced values are no measurement. Two always are evenly spaced.
    is_even = np.allclose(steps, steps[0]) and (len(values) > 2 or np.isclose(steps[0], 1))
    is_standardised = abs(column.mean()) < 0.01 and 0.9 < column.std() < 1.01
    return bool(are_labels or is_even or is_standardised or values.tolist() in TWO_CODES)


def _is_line(column: Array, numbers: Array) -> bool:
    """Whether the column is the variable in another unit, or its log."""
    if len(np.unique(numbers)) < 5:
        return False
    forms = [numbers, np.log(numbers)] if numbers.min() > 0 else [numbers]
    return any(abs(np.corrcoef(column, form)[0, 1]) > 1 - 1e-7 for form in forms)


def lone_separators(X: Array, codes: Array) -> list[int]:
    """Columns that part two classes by a wide gap or at a cut, if at most three part them."""
    firsts, seconds = (np.flatnonzero(codes == code) for code in (0, 1))
    if _log_chance(codes) + np.log(2 * X.shape[1]) > np.log(0.001):
        return []
    some = SCREENED_ROWS // 2
    columns = np.flatnonzero(_gap(X[firsts[:some]], X[seconds[:some]]) > 0)
    if not 0 < len(columns) <= MOST_CANDIDATES:
        return []
    values = X[:, columns]
    gap = _gap(values[firsts], values[seconds])
    span = np.fmax.reduce(values, axis=0) - np.fmin.reduce(values, axis=0)
    if np.sum(gap > 0) > 3:
        return []
    # Classes made by cutting a column crowd at the cut, where a real marker's thin out.
    inner = [np.nanquantile(values[rows], [0.25, 0.75], axis=0) for rows in (firsts, seconds)]
    is_cut = (gap > 0) & (_gap(*inner) < span / 4) & (gap < span / 20)
    return columns[(gap > span / 3) | is_cut].tolist()


def _gap(one: Array, other: Array) -> Array:
    """For each column, the distance between the two sets' ranges; negative if they overlap."""
    above = np.fmin.reduce(one, axis=0) - np.fmax.reduce(other, axis=0)
    below = np.fmin.reduce(other, axis=0) - np.fmax.reduce(one, axis=0)
    return np.maximum(above, below)
