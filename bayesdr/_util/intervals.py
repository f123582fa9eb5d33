"""Credible intervals from draws."""

from typing import Literal

import numpy as np

from bayesdr._util.arrays import Array

type IntervalKind = Literal["eti", "hdi"]


def check_probability(value: float, name: str = "prob") -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must be between 0 and 1, such as 0.9; got {value}.")


def interval(draws: Array, prob: float, kind: IntervalKind = "eti") -> tuple[Array, Array]:
    """The equal-tailed or the highest-density interval, over the first axis."""
    check_probability(prob)
    if kind not in ("eti", "hdi"):
        raise ValueError(f"kind must be 'eti' (equal-tailed) or 'hdi', not {kind!r}.")
    ordered, n = np.sort(draws, axis=0), len(draws)
    # n draws cut the line into n + 1 equally likely parts.
    span = min(round(prob * (n + 1)), n - 1)
    if kind == "eti":
        tail = (n - 1 - span) // 2
        return ordered[tail], ordered[n - 1 - tail]
    start = np.argmin(ordered[span:] - ordered[: n - span], axis=0)[None]
    return np.take_along_axis(ordered, start, 0)[0], np.take_along_axis(ordered, start + span, 0)[0]


def interval_around(
    value: Array, draws: Array, prob: float, kind: IntervalKind = "eti"
) -> tuple[Array, Array]:
    """The interval, stretched where needed to hold the estimate that it is reported with."""
    lower, upper = interval(draws, prob, kind)
    return np.minimum(lower, value), np.maximum(upper, value)
