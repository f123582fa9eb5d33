"""What `Stack` prepares from X without reading y, and shares among all folds and resamples."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bayesdr._util.arrays import Array, gene_blocks, squares
from bayesdr.reduction.base import residuals

# A gene is divided by its deviation plus this many times the median deviation.
SOFTENING = 2.0
WHITENING_RIDGE = 0.1
STORED_BLOCKS = 6


class ScaledGenes:
    """Z: the genes, freed of the covariates and softly scaled. Only a small Z is ever stored.

    Attributes
    ----------
    coef, scale : Z = (X − [1, covariates]·coef)·scale. A constant gene has a scale of zero.
    sd : the deviation of each column of Z.
    energy : the sum of squares of Z.
    typical : the median deviation of the genes that vary, in the units of each column of Z.
    """

    def __init__(self, X: Array, covariates: Array) -> None:
        self.X, self.design = X, np.column_stack([np.ones(len(X)), covariates])
        self.coef, sd = np.empty((self.design.shape[1], X.shape[1])), np.empty(X.shape[1])
        self._blocks = list(gene_blocks(*X.shape))
        for block in self._blocks:
            part, self.coef[:, block] = residuals(X[:, block], self.design)
            sd[block] = np.sqrt(squares(part) / len(X))
        median = np.median(sd[sd > 0]) if sd.any() else 1.0
        self.scale = (sd > 0) / (sd + SOFTENING * median)
        self.sd, self.typical = sd * self.scale, median * self.scale
        self.energy = len(X) * (self.sd @ self.sd)
        self._whole: Array | None = None
        if len(self._blocks) <= (1 if isinstance(X, np.memmap) else STORED_BLOCKS):
            self._whole = np.asfortranarray(self[:])

    def __getitem__(self, genes: slice | Array) -> Array:
        """These columns of Z."""
        if self._whole is not None:
            return self._whole[:, genes]
        part = self.design @ self.coef[:, genes]
        np.subtract(self.X[:, genes], part, out=part)
        part *= self.scale[genes]
        return part

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        return ((block, self[block]) for block in self._blocks)

    @cached_property
    def factor(self) -> Array:
        """B with B·Bᵀ = Z·Zᵀ and no more columns than rows. A ridge fit can't tell it from Z."""
        n_samples, n_genes = self.X.shape
        if n_genes <= n_samples:
            return self[:]
        gram = np.zeros((n_samples, n_samples))
        for _, Z in self.blocks():
            gram += Z @ Z.T
        return root(gram, 1e-13 * self.energy or 1.0)

    @cached_property
    def shared(self) -> Array:
        """C such that C·Cᵀ·z is the part of z that a ridge fit on all genes explains."""
        B = self.factor
        ridge = WHITENING_RIDGE * self.energy / len(B) or 1.0
        return solve_triangular(root(B.T @ B, ridge), B.T, lower=True, check_finite=False).T

    @cached_property
    def whitened_sd(self) -> Array:
        """Each gene's deviation after whitening: small if it mostly follows common factors."""
        explained = np.concatenate([squares(self.shared.T @ Z) for _, Z in self.blocks()])
        return np.sqrt(self.sd**2 - explained / len(self.X))


def over(top: Array | float, bottom: Array) -> Array:
    """top / bottom, and zero where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def root(gram: Array, ridge: Array | float) -> Array:
    """The lower Cholesky factor of gram + diag(ridge)."""
    gram = gram.copy()
    gram.flat[:: len(gram) + 1] += ridge
    return cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
