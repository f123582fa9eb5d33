"""How unlike the training samples a new one is."""

from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import ColumnSpace, divide_or_zero
from bayesdr.preparation.steps import spread_evenly

MOST_GENES = 2000
MOST_SAMPLES = 300
MOST_AXES = 10
N_FOLDS = 5
# A distance is unusual only if it is past all three: this many robust deviations of the training
# samples' log distances, this multiple of their median, and this multiple of their 95th centile.
DEVIATIONS = 3.0
OVER_MEDIAN = 1.4
OVER_CENTILE = 1.2
# A sample's outline is unusual only if it is past all three: this many robust deviations from the
# training median, this far from it, and this multiple of the furthest training sample but one.
OUTLINE_DEVIATIONS = 4.0
LEAST_OUTLINE_CHANGE = 0.4
OVER_FURTHEST = 1.3
FEWEST_GENES_FOR_OUTLINE = 50


@dataclass(frozen=True, eq=False)
class Novelty:
    """Two distances and an outline, on an evenly spread subset of the standardised genes.

    The distance from the training mean finds gross changes, such as unlogged values. The distance
    from the leading principal axes finds changes that break the genes' usual correlation, such as
    another platform. Neither sees a platform that is merely flatter, so the outline is judged too:
    the log of a sample's spread over the genes, and its slope on the training mean.

    Attributes
    ----------
    limits : of the two distances, from training samples that were held out in turn.
    outline : the training median of the outline, and how far from it is unusual; or None.
    """

    genes: Array
    centre: Array
    scale: Array
    axes: Array
    limits: Array
    outline: Array | None = None

    @classmethod
    def learn(cls, X: Array, sd: Array, groups: Array) -> "Novelty":
        genes = np.flatnonzero(sd)
        genes = genes[spread_evenly(len(genes), MOST_GENES)]
        rows = np.arange(len(X))[spread_evenly(len(X), MOST_SAMPLES)]
        X = X[np.ix_(rows, genes)].astype(float)
        floor = np.median(sd[genes]) / 2
        fold = np.unique(groups[rows], return_inverse=True)[1] % N_FOLDS
        fold = fold if fold.any() else np.arange(len(X)) % N_FOLDS
        distances, outlines = [], []
        for k in np.unique(fold):
            centre, scale, axes = _frame(X[fold != k], floor)
            distances.append(_distances(X[fold == k], centre, scale, axes))
            outlines.append(_outlines(X[fold == k], centre, scale))

        held_out = np.log(np.vstack(distances))
        middle, spread = _middle_and_spread(held_out)
        rules = (
            middle + DEVIATIONS * spread,
            middle + np.log(OVER_MEDIAN),
            np.quantile(held_out, 0.95, axis=0) + np.log(OVER_CENTILE),
        )
        outline = None
        if len(genes) >= FEWEST_GENES_FOR_OUTLINE:
            outline = _outline_limits(np.vstack(outlines))
        return cls(genes, *_frame(X, floor), np.exp(np.max(rules, axis=0)), outline)

    def distances(self, X: Array, measured: Array | None = None) -> tuple[Array, Array]:
        """Each sample's distance, which above 1 is unusual, and its departure. X has no gaps.

        The distance is the largest measure over its limit. The departure leaves out what an
        extreme patient shows too: a long way along the axes, and a wide outline.

        `measured` (samples × genes) is False for the genes of a block that a sample lacks. Their
        filled values would break the genes' correlation, so the sample is judged on the others.
        """
        X = X[:, self.genes]
        ratios = _distances(X, self.centre, self.scale, self.axes) / self.limits
        change = np.zeros((len(X), 2))
        if self.outline is not None:
            usual, limits = self.outline
            change = (_outlines(X, self.centre, self.scale) - usual) / limits
        if measured is not None:
            measured = measured[:, self.genes]
            for known in np.unique(measured[measured.any(axis=1) & ~measured.all(axis=1)], axis=0):
                rows = (measured == known).all(axis=1)
                ratios[rows], change[rows] = self._ratios_within(X[rows], known), 0
        # A flatter platform lowers both measures of the outline, so they are judged together.
        # Patients seldom pass that limit, so even a little past it is a long departure.
        flatness = np.linalg.norm(np.minimum(change, 0), axis=1)
        flatness = np.where(flatness > 1, 1 + np.cbrt(flatness**2 - 1), flatness)
        distance = np.maximum(ratios.max(axis=1), np.linalg.norm(change, axis=1))
        rescaled = ratios[:, 0] * self._share_rescaled(X)
        return distance, np.max([ratios[:, 1], flatness, rescaled], axis=0)

    def _ratios_within(self, X: Array, known: Array) -> Array:
        """The two distances over their limits, on the `known` genes alone."""
        axes = ColumnSpace(self.axes[known]).basis
        found = _distances(X[:, known], self.centre[known], self.scale[known], axes)
        # The limits are for all genes, and a mean over fewer strays further by chance.
        return found / self.limits * known.mean() ** 0.25

    def _share_rescaled(self, X: Array) -> Array:
        """How much of its way from the training mean a sample goes by one offset and one gain.

        That is another normalisation, even where the training samples differ in the same way.
        """
        Z = (X - self.centre) / self.scale
        basis = ColumnSpace(np.column_stack([1 / self.scale, self.centre / self.scale])).basis
        return divide_or_zero(np.linalg.norm(Z @ basis, axis=1), np.linalg.norm(Z, axis=1))


def _frame(X: Array, floor: float) -> tuple[Array, Array, Array]:
    """The genes' centre and scale, and their leading principal axes."""
    centre, scale = X.mean(axis=0), np.hypot(X.std(axis=0), floor)
    Z = (X - centre) / scale
    n_axes = min(MOST_AXES, len(X) // 5, X.shape[1] // 10)
    leading = np.linalg.eigh(Z @ Z.T)[1][:, len(X) - n_axes :]
    return centre, scale, np.linalg.qr(Z.T @ leading)[0]


def _distances(X: Array, centre: Array, scale: Array, axes: Array) -> Array:
    Z = (X - centre) / scale
    squares = [np.square(part).mean(axis=1) for part in (Z, Z - Z @ axes @ axes.T)]
    return np.sqrt(np.column_stack(squares) + 1e-12)


def _outlines(X: Array, centre: Array, scale: Array) -> Array:
    """Samples × 2: the log spread over the genes, and the slope on `centre`.

    Genes are weighted by 1 / scale². Where they have all been centred there is no slope to speak
    of, so the spread of `centre` is taken to be at least half of `scale`.
    """
    weights = scale**-2.0 / np.sum(scale**-2.0)
    samples, profile = X - (X @ weights)[:, None], centre - centre @ weights
    spread = np.log(np.square(samples) @ weights + 1e-12 * weights @ scale**2) / 2
    size = max(np.square(profile) @ weights, np.square(scale / 2) @ weights)
    return np.column_stack([spread, divide_or_zero(samples @ (profile * weights), size)])


def _outline_limits(outlines: Array) -> Array:
    middle, spread = _middle_and_spread(outlines)
    furthest = np.sort(np.abs(outlines - middle), axis=0)[-2]
    limits = np.maximum(OUTLINE_DEVIATIONS * spread, OVER_FURTHEST * furthest)
    return np.array([middle, np.maximum(limits, LEAST_OUTLINE_CHANGE)])


def _middle_and_spread(values: Array) -> tuple[Array, Array]:
    """Each column's median, and its robust deviation, enlarged where there are few values."""
    middle = np.median(values, axis=0)
    return middle, 1.4826 * np.median(np.abs(values - middle), axis=0) * (1 + 10 / len(values))
