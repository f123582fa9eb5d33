"""What is prepared from X without reading y, and shared among folds, halves and permutations."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks, squares
from bayesdr._util.linalg import RidgeFactor, regress_out

#: A gene is divided by its deviation plus this many times the median deviation.
SOFTENING = 2.0
#: The penalty of the ridge fit that whitens, in units of a sample's mean squared length.
WHITENING_PENALTY = 0.1
#: Z is kept in memory if it has no more slabs than this.
STORED_SLABS = 6


class ScaledGenes:
    """Z: the genes, with the covariates regressed out, and softly scaled.

    Each omics block has its own median deviation, and is divided by the root of its size, so that
    every block has about the same sum of squares.

    Attributes
    ----------
    coef, scale : Z = (X − [1, covariates]·coef)·scale. A constant gene has a scale of zero.
    sd : the deviation of each column of Z.
    typical : the median deviation in each gene's block, in the units of its column of Z.
    """

    def __init__(self, X: Array, covariates: Array, blocks: Array | None = None) -> None:
        self.X, self.design = X, np.column_stack([np.ones(len(X)), covariates])
        self.n_samples, self.n_genes = X.shape
        self._slabs = list(gene_blocks(*X.shape))
        is_small = len(self._slabs) <= (1 if isinstance(X, np.memmap) else STORED_SLABS)
        self._stored = np.empty(X.shape, order="F") if is_small else None
        self.coef, sd = np.empty((self.design.shape[1], self.n_genes)), np.empty(self.n_genes)
        for slab in self._slabs:
            residuals, self.coef[:, slab] = regress_out(X[:, slab], self.design)
            sd[slab] = np.sqrt(squares(residuals) / self.n_samples)
            if self._stored is not None:
                self._stored[:, slab] = residuals
        blocks = np.zeros(self.n_genes, dtype=int) if blocks is None else blocks
        self.scale, median = np.zeros((2, self.n_genes))
        for block in np.unique(blocks[sd > 0]):
            genes = (blocks == block) & (sd > 0)
            median[genes] = np.median(sd[genes])
            self.scale[genes] = 1 / (sd[genes] + SOFTENING * median[genes]) / np.sqrt(genes.sum())
        self.sd, self.typical = sd * self.scale, median * self.scale
        if self._stored is not None:
            self._stored *= self.scale

    @property
    def is_wide(self) -> bool:
        return bool(self.n_genes > self.n_samples)

    def columns(self, genes: slice | Array) -> Array:
        """These columns of Z."""
        if self._stored is not None:
            return self._stored[:, genes]
        return self._scaled(self.X[:, genes], slice(None), genes)

    def rows(self, samples: slice | Array) -> Array:
        """These rows of Z."""
        return self._scaled(self.X[samples], samples, slice(None))

    def part(self, samples: Array, genes: Array) -> Array:
        """These rows and columns of Z."""
        if self._stored is not None:
            return self._stored[:, genes][samples]
        return self._scaled(self.X[np.ix_(samples, genes)], samples, genes)

    def _scaled(self, raw: Array, samples: slice | Array, genes: slice | Array) -> Array:
        values = self.design[samples] @ self.coef[:, genes]
        np.subtract(raw, values, out=values)
        values *= self.scale[genes]
        return values

    def slabs(self) -> Iterator[tuple[slice, Array]]:
        """Z, a range of columns at a time."""
        return ((slab, self.columns(slab)) for slab in self._slabs)

    def products(self, probes: Array) -> Array:
        """probesᵀ·Z, without forming Z."""
        raw = np.hstack([probes.T @ self.X[:, slab] for slab in self._slabs])
        return (raw - (probes.T @ self.design) @ self.coef) * self.scale

    def scores(self, slopes: Array) -> Array:
        """Z·slopes, without forming Z."""
        slopes = slopes * self.scale[:, None]
        raw = sum(self.X[:, slab] @ slopes[slab] for slab in self._slabs)
        return raw - self.design @ (self.coef @ slopes)

    def sums_of_products(self, samples: Array, weights: Array) -> Array:
        """Zᵀ·diag(weights)·Z over these samples: genes × genes, so only for a tall Z."""
        total = np.zeros((self.n_genes, self.n_genes))
        for part in gene_blocks(self.n_genes, len(samples)):
            weighted = self.rows(samples[part])
            weighted *= np.sqrt(weights[part, None])
            total += weighted.T @ weighted
        return total

    @cached_property
    def gram(self) -> Array:
        """Z·Zᵀ if Z is wide, and else Zᵀ·Z."""
        if not self.is_wide:
            return self.sums_of_products(np.arange(self.n_samples), np.ones(self.n_samples))
        total = np.zeros((self.n_samples, self.n_samples))
        for _, Z in self.slabs():
            total += Z @ Z.T
        return total

    @cached_property
    def _whitening(self) -> tuple[float, Array]:
        """λ, and W such that Wᵀ·W = λ·(gram + λ·I)⁻¹."""
        penalty = WHITENING_PENALTY * float(self.sd @ self.sd) or 1.0
        return penalty, np.sqrt(penalty) * RidgeFactor(self.gram, penalty).inverse_root()

    def unexplained(self, values: Array) -> Array:
        """R·values, with R = λ·(Z·Zᵀ + λ·I)⁻¹: what a ridge fit on all genes leaves."""
        penalty, W = self._whitening
        if self.is_wide:
            return W.T @ (W @ values)
        return values - self.scores(W.T @ (W @ self.products(values).T) / penalty)

    @cached_property
    def whitened_sd(self) -> Array:
        """√(zᵀ·R·z / n) for each gene z: small if the gene mostly follows common factors."""
        penalty, W = self._whitening
        if self.is_wide:
            lengths = np.concatenate([squares(W @ Z) for _, Z in self.slabs()])
        else:  # Zᵀ·R·Z = λ·(I − Wᵀ·W)
            lengths = penalty * np.maximum(1 - squares(W), 0) * (self.sd > 0)
        return np.sqrt(lengths / self.n_samples)
