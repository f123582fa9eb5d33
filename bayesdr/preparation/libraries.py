"""Sequencing libraries: their sizes, which genes have enough reads, and the bias of few reads."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.spelling import listed, option
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.steps import Batch, Step

LIBRARY_SIZE = "library_size"
LEAST_READS = 5
# No class has fewer samples, so no class's markers are filtered out.
LEAST_SAMPLES = 2
FEWEST_ANCHORS = 25
# What stands for one read, per million, when the values are not counts.
NOMINAL_READ = 0.2


@dataclass(frozen=True, eq=False)
class Libraries:
    """How a library's size is measured.

    It is the median ratio of the `anchors`, which are well-expressed genes, to their `profile`
    of shares in training; a few dominant genes cannot distort that. Without anchors it is the
    total.
    """

    anchors: Array
    profile: Array

    def sizes(self, X: Array) -> Array:
        """Each sample's library size. X has all the training genes."""
        sizes = totals(X)
        if self.anchors.size:
            ratios = row_medians(X[:, self.anchors] / self.profile)
            sizes = np.where(ratios > 0, ratios, sizes)
        return sizes


def learn_libraries(
    matrix: Matrix, in_reads: bool, shallow: bool, by_total: bool
) -> tuple[Libraries, Array, float, Array]:
    """The measure of size, the sizes, one read in parts per million, and the genes to keep."""
    X, stated = matrix.values, stated_sizes(matrix)
    sizes = checked_sizes(totals(X) if stated is None else stated, matrix)
    read = float(1e6 / np.median(sizes)) if in_reads else NOMINAL_READ
    enough, profile = np.empty(X.shape[1], bool), np.empty(X.shape[1])
    for genes in gene_blocks(*X.shape):
        per_million = np.nan_to_num(X[:, genes]) * (1e6 / sizes[:, None])
        seen = per_million > 0 if shallow else per_million >= LEAST_READS * read
        enough[genes] = seen.sum(axis=0) >= LEAST_SAMPLES
        profile[genes] = np.median(per_million, axis=0)
    if stated is not None:
        enough[matrix.genes.get_loc(LIBRARY_SIZE)] = False
    if by_total or stated is not None:
        return Libraries(np.zeros(0, int), np.zeros(0)), sizes, read, enough
    if not enough.any():
        raise ValueError(
            f"No gene has enough reads. If X is not counts, pass {option('scale', 'as_is')}."
        )
    anchors = np.flatnonzero(profile >= max(np.median(profile[enough]), LEAST_READS * read))
    if len(anchors) < FEWEST_ANCHORS:
        anchors = np.flatnonzero(profile >= LEAST_READS * read)
    if len(anchors) < min(FEWEST_ANCHORS, 0.8 * X.shape[1]):
        anchors = anchors[:0]
    libraries = Libraries(anchors, profile[anchors] / 1e6)
    return libraries, libraries.sizes(X), read, enough


def stated_sizes(matrix: Matrix) -> Array | None:
    """The column that gives each sample's total count, if there is one."""
    if LIBRARY_SIZE not in matrix.genes:
        return None
    return matrix.values[:, matrix.genes.get_loc(LIBRARY_SIZE)].astype(float)


def totals(X: Array) -> Array:
    """Each sample's sum, without gaps and negative values."""
    sums = [np.fmax(X[:, genes], 0).sum(axis=1, dtype=float) for genes in gene_blocks(*X.shape)]
    return np.sum(sums, axis=0)


def checked_sizes(sizes: Array, matrix: Matrix) -> Array:
    if (empty := ~(sizes > 0)).any():
        raise ValueError(
            f"Sample {listed(matrix.samples[empty])} has no reads: its library size is zero."
        )
    return sizes


def row_medians(X: Array) -> Array:
    """Each row's median without its gaps; zero where there is nothing else."""
    if not np.isnan(X).any():
        return np.median(X, axis=1)
    return np.ma.median(np.ma.masked_invalid(X), axis=1).filled(0)


@dataclass(frozen=True, eq=False)
class DepthBias(Step):
    """Takes from logged low counts what depends only on the library's depth.

    The mean of log(count / depth + 1) is lower in a shallow library, so normalising alone leaves
    every weak gene correlated with depth. For a gene with `reads` in the median library, of size
    `median_size`, the step subtracts m(reads, depth) − m(reads, 1), where

        m(reads, depth) = E log2(K / depth + 1),  K ~ Poisson(reads × depth).
    """

    reads: Array
    median_size: float

    @classmethod
    def learn(cls, batch: Batch, read: float) -> "DepthBias":
        """Learn from counts that are not logged yet. `read` is one read per million."""
        assert batch.library_sizes is not None
        shares = totals(batch.X.T) / batch.library_sizes.sum()
        return cls(shares * 1e6 / read, 1e6 / read)

    def apply(self, batch: Batch) -> None:
        assert batch.library_sizes is not None
        grid = np.geomspace(1e-3, 1e3, 61)
        usual = _mean_log(grid, 1.0)
        place = np.log(np.maximum(self.reads, grid[0]))
        for row, size in zip(batch.writable(), batch.library_sizes, strict=True):
            row -= np.interp(place, np.log(grid), _mean_log(grid, size / self.median_size) - usual)

    def sentence(self) -> str:
        return (
            "Subtract m(depth) − m(1), where depth is the library size over "
            f"{self.median_size:.6g}, and m(depth) is the mean of log2(K / depth + 1) for a "
            "Poisson count K with mean depth × `reads`."
        )

    def columns(self) -> dict[str, Array]:
        return {"reads": self.reads}


def _mean_log(reads: Array, depth: float) -> Array:
    """E log2(K / depth + 1) for K ~ Poisson(reads × depth): a sum, or a series for large means."""
    counts, mean = np.arange(70), reads[:, None] * depth
    chances = np.exp(xlogy(counts, mean) - mean - gammaln(counts + 1))
    series = np.log2(reads + 1) - reads / depth / (2 * np.log(2) * (reads + 1) ** 2)
    return np.where(reads * depth < 30, chances @ np.log2(counts / depth + 1), series)
