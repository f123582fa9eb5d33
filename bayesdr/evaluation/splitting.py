"""Every form of `cv` as one checked list of splits."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed, option
from bayesdr.preparation.inputs import DataWarning
from bayesdr.samples.splits import folds
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned

MOST_SPLITS = 100_000


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    number: int
    train: Array
    test: Array


def make_folds(
    cv: Any, data: Aligned, target: Target, repeats: int, random_state: int | None
) -> tuple[list[Fold], str]:
    """The folds, and the method in words. A repeat ends when a sample is held out again."""
    if not isinstance(repeats, Integral) or not 1 <= repeats <= 1000:
        raise ValueError(f"repeats must be a whole number from 1 to 1000, not {repeats!r}.")
    rng, n_groups = np.random.default_rng(random_state), data.groups.nunique()
    times = f", repeated {repeats} times" if repeats > 1 else ""
    if isinstance(cv, Integral) and int(cv) >= 2:
        splits = folds(target, int(cv), rng, repeats)
        return _numbered(splits), f"{min(int(cv), n_groups)}-fold cross-validation{times}"
    if isinstance(cv, Real) and 0 < float(cv) < 1:
        held = [_holdout(target, float(cv), rng) for _ in range(repeats)]
        parts = [Fold(k, 0, np.flatnonzero(~m), np.flatnonzero(m)) for k, m in enumerate(held)]
        return parts, f"holdout of {float(cv):.0%}{times}"
    is_splits = not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv))
    if not is_splits and cv not in ("loo", "cohorts"):
        raise ValueError(
            "cv must be a number of folds (2 or more), a fraction to hold out, 'loo', 'cohorts', "
            f"a scikit-learn splitter or a list of (training rows, test rows), not {cv!r}."
        )
    if repeats > 1:
        raise ValueError("repeats needs random splits: give cv as a number of folds or a fraction.")
    if not is_splits and cv == "cohorts":
        return _by_cohort(data, target), "leave-one-cohort-out cross-validation"
    if not is_splits:
        masks = [target.groups == group for group in np.unique(target.groups)]
        unit = "one" if n_groups == len(target) else "one-group"
        splits = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
        return _numbered(splits), f"leave-{unit}-out cross-validation"
    name = type(cv).__name__ if hasattr(cv, "split") else "the given splits"
    return _numbered(_given(cv, data, target)), f"cross-validation by {name}"


def _by_cohort(data: Aligned, target: Target) -> list[Fold]:
    """A patient or a copy that is in the held-out cohort is also left out of the others."""
    if data.cohorts is None or data.cohorts.nunique() < 2:
        asked = advice("cv='cohorts'", "--folds cohorts")
        raise ValueError(f"{asked} needs at least two cohorts, named by {option('cohorts')}.")
    splits = []
    for cohort in pd.unique(target.cohorts):
        inside = target.cohorts == cohort
        is_other = ~np.isin(target.groups, target.groups[inside])
        splits.append((np.flatnonzero(is_other), np.flatnonzero(inside)))
    return _numbered(splits)


def _holdout(target: Target, share: float, rng: np.random.Generator) -> Array:
    """Hold out every so-manyth group in the order of the response, which stratifies."""
    group = np.unique(target.groups, return_inverse=True)[1]
    size = np.bincount(group)
    count = int(np.clip(round(share * len(size)), 1, len(size) - 1))
    keys = target.sort_keys
    order = np.lexsort([rng.random(len(size)), *(np.bincount(group, key) / size for key in keys)])
    places = ((np.arange(count) + rng.random()) * len(size) / count).astype(int)
    return np.isin(group, order[places])


def _given(cv: Any, data: Aligned, target: Target) -> list[tuple[Array, Array]]:
    """The user's splits. A list of them counts rows as X was given, unlabelled ones included."""
    place = np.arange(len(target))
    if hasattr(cv, "split"):
        wanted = not hasattr(cv, "get_metadata_routing") or cv.get_metadata_routing().consumes(
            "split", ["groups"]
        )
        cv = cv.split(data.matrix.values, target.sort_keys[-1], target.groups if wanted else None)
    elif data.left_out and data.rows is not None:
        place = np.full(max(len(target) + len(data.left_out), data.rows.max() + 1), -1)
        place[data.rows] = np.arange(len(target))
    splits: list[tuple[Array, Array]] = []
    copies: list[Any] = []
    for split in cv:
        try:
            train, test = (place[np.asarray(rows)] for rows in split)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                "Each split must be (training rows, test rows), as positions below "
                f"{len(place)}: {error}"
            ) from error
        train, test = train[train >= 0], test[test >= 0]
        if not train.size or not test.size or len(np.unique(test)) < test.size:
            raise ValueError(f"Split {len(splits)} has an empty part, or repeats a test row.")
        both = test[np.isin(target.groups[test], target.groups[train])]
        if both.size and not data.reading.has_groups and not np.isin(test, train).any():
            # The user could not know of the copies that the study's reading found.
            is_copy = np.isin(target.groups[train], target.groups[test])
            train, copies = train[~is_copy], [*copies, *data.matrix.samples[train[is_copy]]]
        elif both.size:
            raise ValueError(
                f"Split {len(splits)} has {listed(data.groups.iloc[both].unique())} on both sides: "
                "a sample, its group or a copy of it would be predicted from itself. Give cv as a "
                "number of folds, or use a splitter for groups, such as StratifiedGroupKFold."
            )
        splits.append((train, test))
        if len(splits) > MOST_SPLITS:
            raise ValueError(f"cv makes more than {MOST_SPLITS:,} splits, which is the limit.")
    if not splits:
        raise ValueError("cv holds no splits.")
    if copies:
        warnings.warn(
            "Where a split held out a sample, its copies and its patient's other samples were "
            f"left out of training: {listed(dict.fromkeys(copies), 10)}.",
            DataWarning,
            stacklevel=5,
        )
    return splits


def _numbered(splits: list[tuple[Array, Array]]) -> list[Fold]:
    numbered, repeat, number = [], 0, 0
    seen: set[int] = set()
    for train, test in splits:
        if not seen.isdisjoint(test):
            repeat, number, seen = repeat + 1, 0, set()
        numbered.append(Fold(repeat, number, train, test))
        seen.update(test)
        number += 1
    return numbered
