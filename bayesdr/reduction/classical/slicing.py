"""Slices of a continuous response."""

import numpy as np

from bayesdr._util.arrays import Array


def slices(y: Array, n_slices: int) -> Array:
    """Slice numbers from 0, in order of y, for at most `n_slices` slices of about equal size.

    A slice grows to take in all ties of its last value, so none is empty and the order of the
    rows is irrelevant.
    """
    _, position, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(counts) <= n_slices:
        return position
    ends = counts.cumsum()
    size, extra = divmod(len(y), n_slices)
    cuts: list[int] = []
    for h in range(n_slices - 1):
        start = cuts[-1] if cuts else 0
        # The largest value is never taken in: if it is common, it makes the last slice alone.
        end = ends[min(np.sum(ends < start + size + (h < extra)).item(), len(ends) - 2)]
        if end == start or (cuts and len(y) - end < size / 2):
            break
        cuts.append(end)
    return np.searchsorted(cuts, ends)[position]
