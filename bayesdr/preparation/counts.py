"""RNA-seq counts: library-size normalisation, log, and a filter of low counts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed

FEWEST_GENES = 50
LEAST_READS = 5
LEAST_SHARE = 0.05
# What stands for one read, per million, when the values are not whole numbers.
NOMINAL_READ = 0.2


def is_whole(X: Array) -> bool:
    return np.array_equal(X, X.round(), equal_nan=True)


def looks_like_counts(X: Array) -> bool:
    """Whether X holds raw counts, or unlogged abundances such as TPM.

    Both are never negative and reach values that logs do not. Counts are whole numbers. Otherwise,
    the top percent of genes must be over eight times as abundant as the median gene.
    """
    part = np.nan_to_num(X[:: -(-len(X) // 200), :: -(-X.shape[1] // 5000)])
    if X.shape[1] < FEWEST_GENES or part.min() < 0 or part.max() <= 30:
        return False
    means = part.mean(axis=0)
    middle, top = np.quantile(means[means > 0], [0.5, 0.99])
    skewed = top > 8 * middle and part.max() > 100
    return bool(skewed or is_whole(part)) and not np.nanmin(X) < 0


@dataclass(frozen=True, eq=False)
class Counts:
    """log2(counts per million + one read's worth), learned on the training samples.

    A library's size is its total if there are no `anchors`. Otherwise it comes from the median
    ratio to the training profile over these well-expressed genes, which a few dominant genes
    cannot distort.
    """

    read: float
    anchors: Array
    profile: Array

    @classmethod
    def learn(
        cls, X: Array, samples: pd.Index, whole: bool, by_total: bool
    ) -> tuple["Counts", Array]:
        """The normalisation, and which genes have enough reads. `whole` means raw counts."""
        _refuse_negative(X, samples)
        totals = _checked(np.nansum(X, axis=1, dtype=float), samples)
        read = 1e6 / np.median(totals) if whole else NOMINAL_READ
        per_million = np.nan_to_num(X) * (1e6 / totals[:, None])
        enough = (per_million >= LEAST_READS * read).sum(axis=0) >= max(2, LEAST_SHARE * len(X))
        if not enough.any():
            raise ValueError("No gene has enough reads. If X is not counts, pass counts=False.")
        profile = np.median(per_million, axis=0)
        anchors = np.flatnonzero(profile >= max(np.median(profile[enough]), LEAST_READS * read))
        if by_total or len(anchors) < FEWEST_GENES / 2:
            anchors = anchors[:0]
        return cls(float(read), anchors, profile[anchors] / 1e6), enough

    def sizes(self, X: Array) -> Array:
        """The library size of each sample, from all the training genes."""
        sizes = np.nansum(X, axis=1, dtype=float)
        if self.anchors.size:
            ratios = pd.DataFrame(X[:, self.anchors] / self.profile).median(axis=1).to_numpy()
            sizes = np.where(ratios > 0, ratios, sizes)
        return sizes

    def normalise(self, X: Array, sizes: Array, samples: pd.Index) -> Array:
        _refuse_negative(X, samples)
        return np.log2(X * (1e6 / _checked(sizes, samples)[:, None]) + self.read)


def _checked(sizes: Array, samples: pd.Index) -> Array:
    if (empty := ~(sizes > 0)).any():
        raise ValueError(f"Sample {listed(samples[empty])} has no reads: its library size is zero.")
    return sizes


def _refuse_negative(X: Array, samples: pd.Index) -> None:
    if (negative := (X < 0).any(axis=1)).any():
        raise ValueError(
            f"The model takes counts, but sample {listed(samples[negative])} has negative values."
        )
