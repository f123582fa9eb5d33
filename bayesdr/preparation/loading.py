"""Intensities are in an instrument's units, and rise together with the amount that was loaded."""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr.preparation.libraries import FEWEST_ANCHORS, row_medians
from bayesdr.preparation.steps import Batch, Step, spread_evenly

MOST_ANCHORS = 2000


@dataclass(frozen=True, eq=False)
class Centre(Step):
    """Subtracts from each sample its median difference from `usual`.

    `usual` is the training median of the genes with the fewest gaps, and NaN for the others.
    """

    usual: Array

    @classmethod
    def learn(cls, batch: Batch) -> "Centre | None":
        """None if there are too few genes to tell a sample's level from its biology."""
        gaps = np.concatenate([np.isnan(part).mean(axis=0) for _, part in batch.parts()])
        anchors = np.flatnonzero(gaps <= min(np.median(gaps), 0.5))
        if len(anchors) < FEWEST_ANCHORS:
            return None
        anchors = anchors[spread_evenly(len(anchors), MOST_ANCHORS)]
        usual = np.full(len(gaps), np.nan)
        usual[anchors] = row_medians(batch.X[:, anchors].T)
        return cls(usual)

    def apply(self, batch: Batch) -> None:
        X, anchors = batch.writable(), np.flatnonzero(~np.isnan(self.usual))
        for rows in gene_blocks(len(anchors), len(X)):
            X[rows] -= row_medians(X[rows, anchors] - self.usual[anchors])[:, None]

    def sentence(self) -> str:
        return "Subtract the sample's median of x − `usual`, over the genes that have both."

    def columns(self) -> dict[str, Array]:
        return {"usual": self.usual}
