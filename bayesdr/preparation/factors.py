"""Filled values, moved to what the sample's other genes suggest.

With gene means in its gaps, a sample that lacks a third of its values shows two thirds of its
signal. Genes share factors, so the measured ones say much about the rest.
"""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr.preparation.gaps import observed
from bayesdr.preparation.steps import Batch, Step, spread_evenly

#: With a smaller share of random gaps, gene means do as well.
LEAST_GAPS = 0.01
MOST_FACTORS = 20
#: Each factor needs this many samples, and this many genes that vary.
PER_FACTOR = 5
MOST_SAMPLES = 300


@dataclass(frozen=True, eq=False)
class FollowFactors(Step):
    """Adds to each filled value its prediction from the sample's measured genes.

    The model is z = (x − `centre`) / `spread` = `loadings`·scores + noise, with scores and noise
    of the same variance. A gene's gaps follow it as far as they are `at_random`, rather than low.
    """

    centre: Array
    spread: Array
    loadings: Array
    at_random: Array

    @classmethod
    def learn(cls, batch: Batch, low: Array) -> "FollowFactors | None":
        """From a filled batch, and its `Fill.low`. None if there is too little to gain or learn."""
        if batch.gaps is None or np.mean(batch.gaps.mean(axis=0) * (1 - low)) < LEAST_GAPS:
            return None
        gaps, rows = batch.gaps, spread_evenly(len(batch.X), MOST_SAMPLES)
        parts = [observed(np.where(gaps[:, genes], np.nan, part)) for genes, part in batch.parts()]
        _, centre, sd, _ = np.hstack(parts)
        n_varying = int(np.count_nonzero(sd))
        rank = min(len(gaps[rows]) - 1, n_varying)
        if not (n_factors := min(rank // PER_FACTOR, MOST_FACTORS)):
            return None
        spread = sd + np.median(sd[sd > 0])

        def z(genes: slice) -> Array:
            return ~gaps[rows, genes] * (batch.X[rows, genes] - centre[genes]) / spread[genes]

        slabs = list(gene_blocks(*gaps[rows].shape))
        sizes, scores = np.linalg.eigh(sum(Z @ Z.T for Z in map(z, slabs)))
        # Noise alone gives sizes up to their mean times (1 + √(short side / long side))².
        aspect = rank / max(len(sizes), n_varying)
        noise = sizes[-rank:-n_factors].mean() * (1 + np.sqrt(aspect)) ** 2
        noise = max(noise, 1e-6 * sizes[-1])
        kept = np.flatnonzero(sizes > noise)[::-1][:n_factors]
        if not kept.size:
            return None
        # A principal axis is Zᵀ·scores / √size, and its loadings' squares sum to size / noise − 1.
        to_loadings = scores[:, kept] * np.sqrt(1 / noise - 1 / sizes[kept])
        return cls(
            centre, spread, np.vstack([z(genes).T @ to_loadings for genes in slabs]), 1 - low
        )

    def apply(self, batch: Batch) -> None:
        if (gaps := batch.gaps) is None:
            return
        # A score's posterior mean is Σ z·loading / (1 + Σ loading²), over the measured genes.
        shape = len(gaps), self.loadings.shape[1]
        evidence, precision = np.zeros(shape), np.ones(shape)
        for genes, part in batch.parts():
            measured, loadings = ~gaps[:, genes], self.loadings[genes]
            evidence += (measured * (part - self.centre[genes]) / self.spread[genes]) @ loadings
            precision += measured @ np.square(loadings)
        scores, units = evidence / precision, self.at_random * self.spread
        for genes, part in batch.writable_parts():
            part += gaps[:, genes] * (scores @ self.loadings[genes].T) * units[genes]

    def sentence(self) -> str:
        names = ", ".join(f"`{name}`" for name in self._factors())
        return (
            "If any x was missing, let z = (x − `centre`) / `spread` in the measured genes. For "
            f"each column f of {names}, let s = Σ z × f / (1 + Σ f²) over those genes, and add "
            "`at_random` × `spread` × s × f to each x that was missing."
        )

    def columns(self) -> dict[str, Array]:
        own = {"centre": self.centre, "spread": self.spread, "at_random": self.at_random}
        return own | self._factors()

    def _factors(self) -> dict[str, Array]:
        return {f"factor_{k}": column for k, column in enumerate(self.loadings.T, 1)}
