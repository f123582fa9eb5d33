"""Samples that are one specimen twice: identical, rounded, or measured again."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.study.patients import sets_of
from bayesdr.study.sketch import components

# With fewer genes, equal rows can be a coincidence.
FEWEST_GENES = 20
# Unless they are worth this many columns in which every sample differs.
FEWEST_PRECISE = 4
#: The largest set of near copies that is looked for.
MOST_COPIES = 6
#: Larger sets count only in a study that consists of them, as of many visits by each subject.
SHORTEST_SERIES, LONGEST_SERIES, FEWEST_SERIES, SERIES_NEAR = 4, 40, 6, 0.6
#: The squared distance between copies, as a share of that to any other sample, is under `NEAR`.
#: The more copies a study has, the less surprising is each, and the limit rises to `FAIRLY_NEAR`.
NEAR, FAIRLY_NEAR = 0.25, 0.9
#: Shares of the samples that have a copy.
SOME, MANY = 0.1, 0.25
#: The expected share of false finds, were the samples scattered at random.
FALSE_SHARE = 0.001
#: A laxer share, for finds that support each other because they take in most of the samples.
FALSE_SHARE_IF_MOST = 0.05
#: More samples than this are compared in neighbourhoods, rather than all with all.
LARGEST_NEIGHBOURHOOD = 2000
MOST_PARTITIONS = 10


def identical(X: Array) -> list[Array]:
    """The sets of rows that are equal in every gene; none if that is because X is constant."""
    if X.shape[1] < FEWEST_GENES and not _are_precise(X):
        return []
    keys = pd.Series([row.tobytes() for row in X[:, :: max(X.shape[1] // 200, 1)]])
    alike = np.flatnonzero(keys.duplicated(keep=False))
    digests = pd.Series([hashlib.sha256(X[row].tobytes()).digest() for row in alike], dtype=object)
    return [alike[rows] for rows in sets_of(digests) if len(rows) < len(X)]


def _are_precise(X: Array) -> bool:
    """Whether several columns have so many values that no two samples agree in all by chance."""
    n_values = np.array([len(np.unique(column)) for column in X.T])
    return bool(np.log(n_values).sum() > FEWEST_PRECISE * np.log(len(X)))


def near_copies(values: Array) -> list[Array]:
    """The sets of samples that are far nearer to each other than to any other, in a sketch.

    Among points scattered in d dimensions, the distances r to a point's neighbours satisfy
    P(rₖ / rₖ₊₁ < t) = t^(k·d). Spectra have few dimensions, and so near neighbours by chance;
    expression has many. A set counts if the gap around it is both wide and beyond that chance.
    """
    if len(values) < 6 or _worth_in_genes(values) < FEWEST_GENES:
        return []
    points = _flattened(values)
    found: set[tuple[int, ...]] = set()
    for partition in _partitions(points):
        new = {tuple(rows[some]) for rows in partition for some in _isolated_sets(points[rows])}
        if new <= found:
            break
        found |= new
    return [np.array(members) for members in sorted(found)]


def series(values: Array) -> list[Array]:
    """Isolated sets too large for `near_copies`, if most samples are in one of many such sets."""
    n_samples = len(values)
    largest = min(LONGEST_SERIES, n_samples // 3)
    if not SHORTEST_SERIES * FEWEST_SERIES <= n_samples <= LARGEST_NEIGHBOURHOOD:
        return []
    if _worth_in_genes(values) < FEWEST_GENES:
        return []
    # The leading components are not shrunk: here they are the subjects.
    neighbours, squared = _nearest(_unit_rows(values), largest)
    candidates, ratios = _mutual_sets(neighbours, squared, FAIRLY_NEAR)
    sets: list[Array] = []
    clear_sizes = []
    is_taken = np.zeros(n_samples, dtype=bool)
    for k in np.argsort(ratios):
        rows = np.array(candidates[k])
        if not is_taken[rows].any():
            sets.append(rows)
            is_taken[rows] = True
            if ratios[k] < SERIES_NEAR and len(rows) >= SHORTEST_SERIES:
                clear_sizes.append(len(rows))
    # The clear sets show the design; the less clear ones are then believed too.
    return sets if len(clear_sizes) >= FEWEST_SERIES and sum(clear_sizes) > n_samples / 2 else []


def _worth_in_genes(values: Array) -> float:
    """A column of few values, such as a mutation's, tells little: samples agree in it by chance."""
    some = np.sort(values[:: max(len(values) // 30, 1)], axis=0)
    n_steps = np.count_nonzero(np.diff(some, axis=0), axis=0)
    return float(np.minimum(n_steps / min(8, len(some) / 3), 1).sum())


def _flattened(values: Array) -> Array:
    """Unit rows in which no direction dominates: to share a class or batch is not to be near."""
    values = values - values.mean(axis=1, keepdims=True)
    axes, spread = components(values, int(np.clip(len(values) // 8, 1, 20)) + 1)
    if len(spread):
        # Each leading component is shrunk to the spread of the last.
        axes, excess = axes.astype(values.dtype), (1 - spread[-1] / spread).astype(values.dtype)
        values = values - (values @ axes * excess) @ axes.T
    return _unit_rows(values)


def _unit_rows(values: Array) -> Array:
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return values / np.where(lengths > 0, lengths, 1)


def _partitions(points: Array) -> Iterator[list[Array]]:
    """All rows together; or partitions by random cuts, which seldom part two near points."""
    if len(points) <= LARGEST_NEIGHBOURHOOD:
        yield [np.arange(len(points))]
        return
    rng = np.random.default_rng(0)
    for _ in range(MOST_PARTITIONS):
        parts = [np.arange(len(points))]
        while len(parts[0]) > LARGEST_NEIGHBOURHOOD / 4:
            height = points @ rng.standard_normal(points.shape[1], dtype=np.float32)
            ordered = [rows[np.argsort(height[rows])] for rows in parts]
            parts = [half for rows in ordered for half in np.array_split(rows, 2)]
        yield [np.sort(rows) for rows in parts]


def _isolated_sets(points: Array) -> list[list[int]]:
    candidates, ratios, chances = _gaps(points)
    n_samples = len(points)
    is_sure = chances <= _threshold(chances, n_samples, FALSE_SHARE)
    is_probable = chances <= _threshold(chances, n_samples, FALSE_SHARE_IF_MOST)
    if len({row for k in np.flatnonzero(is_probable) for row in candidates[k]}) > n_samples / 2:
        is_sure = is_probable
    share = 2 * is_sure.sum() / n_samples
    is_likely = is_sure & (ratios < (NEAR if share < SOME else NEAR + 2 * share))
    if share > MANY:
        # Copies are the rule in this study, and each one that is missed would flatter the model.
        is_likely |= chances <= _threshold(chances, n_samples, share)
    sets: list[list[int]] = []
    taken: set[int] = set()
    for k in sorted(np.flatnonzero(is_likely), key=lambda k: ratios[k]):
        # Two pairs that merely resemble each other stay two.
        if ratios[k] < NEAR or taken.isdisjoint(candidates[k]):
            sets.append(list(candidates[k]))
            taken.update(candidates[k])
    return sets


def _gaps(points: Array) -> tuple[list[tuple[int, ...]], Array, Array]:
    """The sets whose members are each other's nearest, with each gap's ratio and its chance."""
    largest = min(MOST_COPIES, len(points) // 3)
    neighbours, squared = _nearest(points, min(3 * MOST_COPIES, len(points) - 1))
    dimension = _dimension(squared, largest)
    sets, ratio = _mutual_sets(neighbours, squared[:, :largest], FAIRLY_NEAR)
    n_others = np.array([len(members) - 1 for members in sets])
    return sets, ratio, ratio ** (n_others * dimension / 2)


def _mutual_sets(
    neighbours: Array, squared: Array, limit: float
) -> tuple[list[tuple[int, ...]], Array]:
    """The sets that each member sees before a gap with a ratio under `limit`, and that ratio."""
    # ratios[i, k]: the squared distance to the (k + 1)th neighbour over that to the next.
    ratios = squared[:, :-1] / squared[:, 1:]
    seen: dict[tuple[int, ...], list[float]] = {}
    for row, k in np.argwhere(ratios < limit).tolist():
        members = tuple(sorted([row, *neighbours[row, : k + 1].tolist()]))
        seen.setdefault(members, []).append(ratios[row, k])
    sets = [members for members, views in seen.items() if len(views) == len(members)]
    return sets, np.array([max(seen[members]) for members in sets])


def _nearest(points: Array, count: int) -> tuple[Array, Array]:
    """Each unit row's nearest rows, nearest first, and the squared distances to them."""
    squared = 2 - 2 * (points @ points.T)
    np.fill_diagonal(squared, np.inf)
    nearest = np.argpartition(squared, count - 1, axis=1)[:, :count]
    squared = np.take_along_axis(squared, nearest, axis=1)
    order = np.argsort(squared, axis=1)
    squared = np.maximum(np.take_along_axis(squared, order, axis=1).astype(float), 1e-5)
    return np.take_along_axis(nearest, order, axis=1), squared


def _dimension(squared: Array, first: int) -> float:
    """The number of neighbours within r grows as r^d. Those before `first` may be copies."""
    growth = np.median(np.log(squared[:, -1] / squared[:, first - 1])) / 2
    return float(np.log(squared.shape[1] / first) / max(growth, 1e-3))


def _threshold(chances: Array, n_samples: int, false_share: float) -> float:
    """Benjamini and Hochberg's, among the n / 2 pairs that the samples could form."""
    limits = false_share * np.arange(1, len(chances) + 1) / (n_samples / 2)
    return float(limits[np.sort(chances) <= limits].max(initial=0))
