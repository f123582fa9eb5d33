"""Everything done to X before the reduction. It is learned on training samples and ignores y."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, gene_blocks, moments
from bayesdr._util.spelling import listed
from bayesdr.preparation.counts import Counts, is_whole, looks_like_counts
from bayesdr.preparation.gene_names import positions, with_unique_genes
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.labels import is_default
from bayesdr.preparation.novelty import Novelty

LIBRARY_SIZE = "library_size"


@dataclass(frozen=True, eq=False)
class Preparation:
    """Finds the model's genes in a matrix, normalises counts and fills gaps.

    Attributes
    ----------
    columns : the training matrix's columns, as given.
    offered : its genes, one for each name.
    kept : which of those the model uses.
    mean, sd : of the kept genes, after preparation.
    """

    columns: pd.Index
    offered: pd.Index
    kept: Array
    counts: Counts | None
    mean: Array
    sd: Array
    novelty: Novelty

    @property
    def genes(self) -> pd.Index:
        return self.offered[self.kept].rename("gene")

    @classmethod
    def learn(
        cls, matrix: Matrix, groups: Array, counts: bool | str, panel: Any
    ) -> tuple["Preparation", Array, list[str]]:
        """Return the preparation, the prepared matrix, and notes on what was done."""
        if counts not in (True, False, "auto"):
            raise ValueError(f"counts must be True, False or 'auto', not {counts!r}.")
        unique = with_unique_genes(matrix)
        X, notes = unique.values, []
        if merged := len(matrix.genes) - len(unique.genes):
            notes.append(f"Columns that share a gene name were averaged ({merged:,} repeats).")
        kept = np.arange(X.shape[1])
        if panel is not None:
            panel = pd.Index(panel).unique()
            kept = positions(panel, unique.genes)
            if (kept < 0).any() or not kept.size:
                raise ValueError(
                    f"genes must name columns of X; it lacks {listed(panel[kept < 0])}."
                )
        scaling = None
        if looks_like_counts(matrix.values) if counts == "auto" else counts:
            scaling, enough = Counts.learn(
                X, matrix.samples, is_whole(matrix.values), by_total=panel is not None
            )
            kept = kept[enough] if panel is None else kept
            notes.append(
                "X was treated as counts: divided by library size and logged (log2 counts per "
                f"million), keeping {len(kept):,} of {X.shape[1]:,} genes. "
                "counts=False turns this off."
            )
            X = scaling.normalise(X[:, kept], scaling.sizes(X), matrix.samples)
        elif panel is not None:
            X = X[:, kept]
        if (gaps := _count_gaps(X)).any():
            if (empty := gaps == X.shape[1]).any():
                raise ValueError(f"Sample {listed(matrix.samples[empty])} has no values in X.")
            X = _filled(X, pd.DataFrame(X, copy=False).mean().fillna(0).to_numpy())
            notes.append(f"{gaps.sum():,} missing values in X were filled with gene means.")
        mean, sd = moments(X)
        if not sd.any():
            raise ValueError("Every gene is constant: there is nothing to learn from X.")
        novelty = Novelty.learn(X, sd, groups)
        return cls(matrix.genes, unique.genes, kept, scaling, mean, sd, novelty), X, notes

    def apply(self, matrix: Matrix, owner: str) -> tuple[Array, Array, Array]:
        """The prepared matrix, which kept genes it lacked, and each sample's distance.

        A distance above 1 is unusual; it is infinite for a sample that lacks most of its values.
        """
        matrix = with_unique_genes(self._named(matrix, owner))
        found = positions(self.offered, matrix.genes)
        X = _columns(matrix.values, found[self.kept])
        if self.counts is not None and (found[self.kept] >= 0).any():
            X = self.counts.normalise(X, self._sizes(self.counts, matrix, found), matrix.samples)
        gaps = _count_gaps(X)
        X = _filled(X, self.mean) if gaps.any() else X
        distance = np.where(2 * gaps > X.shape[1], np.inf, self.novelty.distance(X))
        return X, found[self.kept] < 0, distance

    def _named(self, matrix: Matrix, owner: str) -> Matrix:
        """Give the training names to columns that can only be matched by position."""
        given = matrix.genes
        if not is_default(given):
            if given.equals(self.columns) or (positions(self.genes, given) >= 0).any():
                return matrix
            if not is_default(self.columns):
                if (positions(self.genes, matrix.samples) >= 0).mean() > 0.5:
                    raise ValueError("X looks transposed: its rows are the genes. Pass X.T.")
                return matrix
        for names in (self.columns, self.genes):
            if len(names) == len(given):
                return Matrix(matrix.values, matrix.samples, names)
        turned = " It looks transposed: pass X.T." * (len(matrix.samples) == len(self.columns))
        raise ValueError(
            f"X has {len(given)} features, but {owner} is expecting {len(self.columns)} features "
            f"as input, and without gene names they are matched by position.{turned}"
        )

    def _sizes(self, counts: Counts, matrix: Matrix, found: Array) -> Array:
        if not counts.anchors.size and LIBRARY_SIZE in matrix.genes:
            return matrix.values[:, matrix.genes.get_loc(LIBRARY_SIZE)].astype(float)
        if not counts.anchors.size and (found < 0).any() and (found[self.kept] >= 0).all():
            raise ValueError(
                f"The model needs each sample's total count. Add a column {LIBRARY_SIZE!r} to X, "
                f"or give all {len(self.offered):,} genes of the training data."
            )
        return counts.sizes(_columns(matrix.values, found))


def _columns(X: Array, found: Array) -> Array:
    if np.array_equal(found, np.arange(X.shape[1])):
        return X
    X = X[:, found]
    X[:, found < 0] = np.nan
    return X


def _count_gaps(X: Array) -> Array:
    return np.sum([np.isnan(X[:, block]).sum(axis=1) for block in gene_blocks(*X.shape)], axis=0)


def _filled(X: Array, mean: Array) -> Array:
    return np.where(np.isnan(X), mean.astype(X.dtype), X)
