"""A factor model of the correlation between genes: Σ = L·L' + diag(ψ).

The model is held on the side of the samples, as a few score vectors, so it can be learned on some
of the genes and applied to all of them, a block at a time.
"""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array, squares

MOST_FACTORS = 60
LARGEST_SHARE_OF_DF = 0.9
MOST_TRAINING_GENES = 10_000
MOST_TRAINING_CELLS = 20_000_000
LARGEST_EXACT = 500
TALL = 4_000
REWEIGHTINGS = 3


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Factors shared by the columns of a residual matrix with `df` degrees of freedom.

    Attributes
    ----------
    scores : samples × factors, orthonormal.
    strength : each factor's variance over that of a direction with no factor; above 1.
    """

    scores: Array
    strength: Array
    df: int

    @property
    def common(self) -> Array:
        """The share of the variance along each score vector that the factor explains."""
        return 1 - 1 / self.strength

    @property
    def precision(self) -> Array:
        """For each of the df directions, its weight once the factors are discounted."""
        return np.r_[1 / self.strength, np.ones(self.df - len(self.strength))]

    @property
    def specific_df(self) -> float:
        """The degrees of freedom of `noise` (Satterthwaite)."""
        return float(self.precision.sum() ** 2 / (self.precision**2).sum())

    @property
    def width_sd(self) -> float:
        """The standard deviation, over random contrasts, of the log of their specific variance.

        Once the factors are removed, that variance is one over a weighted mean of `precision`,
        with weights that depend on the contrast.
        """
        return float(np.sqrt(2 / self.df) * self.precision.std() / self.precision.mean())

    @property
    def slack(self) -> float:
        """How many times wider or narrower than average chance can leave that variance."""
        return float(np.exp(2.5 * self.width_sd))

    def loadings(self, residuals: Array) -> Array:
        """L, genes × factors."""
        return residuals.T @ self.scores * np.sqrt(self.common / self.df)

    def specific(self, residuals: Array) -> Array:
        """The residuals without their common part: each factor is divided by its strength."""
        return residuals - (self.scores * self.common) @ (self.scores.T @ residuals)

    def uniqueness(self, residuals: Array) -> Array:
        """ψ: the part of each gene's variance that the loadings leave."""
        return np.einsum("ij,ij->j", residuals, self.specific(residuals)) / self.df

    def noise(self, specific: Array) -> Array:
        """The variance of a new contrast of unit length, once the factors are removed from it.

        It exceeds ψ, because the loadings are themselves estimated.
        """
        weight = self.precision.sum() * self.precision.mean()
        return squares(specific) / weight


def training_genes(n_rows: int, n_genes: int) -> Array:
    """A fixed choice of genes, enough to learn the factors from."""
    count = min(n_genes, MOST_TRAINING_GENES, max(MOST_TRAINING_CELLS // n_rows, 1))
    return np.sort(np.random.default_rng(0).choice(n_genes, count, replace=False))


def fit_factors(residuals: Array, df: int, genes_per_factor: int = 15) -> FactorModel:
    """Principal components of the genes, each scaled by its uniqueness, in a few rounds.

    A component is a factor if it stands above the largest that independent genes would give
    (the Marchenko–Pastur edge), so independent genes have none.
    """
    residuals = residuals[:, residuals.any(axis=0)]
    n_rows, n_genes = residuals.shape
    model = FactorModel(np.empty((n_rows, 0)), np.empty(0), df)
    most = min(MOST_FACTORS, n_genes // genes_per_factor, int(LARGEST_SHARE_OF_DF * df))
    leverage = np.zeros(n_genes)
    for _ in range(REWEIGHTINGS if most else 0):
        # Without its leverage, a gene that pulls a factor toward itself would gain weight, and
        # pull harder in the next round.
        scaled = residuals * np.sqrt((1 - leverage).clip(1e-9) / model.uniqueness(residuals))
        values, vectors = _leading(scaled, most)
        total = np.einsum("ij,ij->", scaled, scaled)
        left = df - np.arange(most + 1)
        # The mean of the eigenvalues after the first 0, 1, 2 …; the floor is for exact low rank.
        level = np.maximum(total - np.r_[0, values.cumsum()], 1e-9 * total) / left
        edge = level * (1 + np.sqrt(left / n_genes)) ** 2
        count = int(np.cumprod(values > edge[:-1]).sum())
        model = FactorModel(vectors[:, :count], values[:count] / level[count], df)
        if not count:
            break
        leverage = (model.common / values[:count]) @ (model.scores.T @ scaled) ** 2
    return model


def _leading(matrix: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues of ``matrix @ matrix.T``, with their vectors."""
    if len(matrix) <= LARGEST_EXACT:
        values, vectors = np.linalg.eigh(matrix @ matrix.T)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    from sklearn.utils.extmath import randomized_svd

    # In a tall matrix, factors stand so far above the noise that fewer passes find them.
    passes = 3 if len(matrix) < TALL else 1
    vectors, singular, _ = randomized_svd(matrix, count, n_iter=passes, random_state=0)
    return singular**2, vectors
