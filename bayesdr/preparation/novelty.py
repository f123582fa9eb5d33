"""How unlike the training samples a new one is."""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array

MOST_GENES = 2000
MOST_SAMPLES = 300
MOST_AXES = 10
N_FOLDS = 5
# A distance is unusual only if it is past all three: this many robust deviations of the training
# samples' log distances, this multiple of their median, and this multiple of their 95th centile.
DEVIATIONS = 3.0
OVER_MEDIAN = 1.4
OVER_CENTILE = 1.2


@dataclass(frozen=True, eq=False)
class Novelty:
    """Two distances, on an evenly spread subset of the standardised genes.

    The distance from the training mean finds gross changes, such as unlogged values. The distance
    from the leading principal axes finds changes that break the genes' usual correlation, such as
    another platform. Their `limits` come from training samples that were held out in turn.
    """

    genes: Array
    centre: Array
    scale: Array
    axes: Array
    limits: Array

    @classmethod
    def learn(cls, X: Array, sd: Array, groups: Array) -> "Novelty":
        genes = np.flatnonzero(sd)
        genes = genes[:: -(-len(genes) // MOST_GENES)]
        rows = np.arange(len(X))[:: -(-len(X) // MOST_SAMPLES)]
        X = X[np.ix_(rows, genes)].astype(float)
        floor = np.median(sd[genes]) / 2
        fold = np.unique(groups[rows], return_inverse=True)[1] % N_FOLDS
        held_out = np.log(
            np.vstack(
                [_distances(X[fold == k], *_frame(X[fold != k], floor)) for k in np.unique(fold)]
            )
        )
        middle, high = np.quantile(held_out, [0.5, 0.95], axis=0)
        spread = 1.4826 * np.median(np.abs(held_out - middle), axis=0) * (1 + 10 / len(X))
        rules = (
            middle + DEVIATIONS * spread,
            middle + np.log(OVER_MEDIAN),
            high + np.log(OVER_CENTILE),
        )
        return cls(genes, *_frame(X, floor), np.exp(np.max(rules, axis=0)))

    def distance(self, X: Array) -> Array:
        """Each sample's larger distance over its limit, so above 1 is unusual. X has no gaps."""
        distances = _distances(X[:, self.genes], self.centre, self.scale, self.axes)
        return np.max(distances / self.limits, axis=1)


def _frame(X: Array, floor: float) -> tuple[Array, Array, Array]:
    centre, scale = X.mean(axis=0), np.hypot(X.std(axis=0), floor)
    Z = (X - centre) / scale
    n_axes = min(MOST_AXES, len(X) // 5, X.shape[1] // 10)
    return centre, scale, np.linalg.qr(Z.T @ np.linalg.eigh(Z @ Z.T)[1][:, len(X) - n_axes :])[0]


def _distances(X: Array, centre: Array, scale: Array, axes: Array) -> Array:
    Z = (X - centre) / scale
    squares = [np.square(part).mean(axis=1) for part in (Z, Z - Z @ axes @ axes.T)]
    return np.sqrt(np.column_stack(squares) + 1e-12)
