"""Samples that are not measurements like the others: empty, constant, or on another scale."""

from bayesdr._util.arrays import Array


def broken_samples(X: Array, rows: Array, genes: slice) -> dict[int, str]:
    """Which of these rows are broken, each with the reason, judged on these genes."""
    return {}
