"""The posterior of the genes' effects, and the lists and intervals that follow from it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import IntervalKind, check_probability
from bayesdr._util.linalg import divide_or_zero

#: Contrasts with an lfsr below this are equally clear.
CLEAR = 1e-3
#: No list takes in a gene with an lfsr above this, however clear its other genes are.
MOST_LFSR = 0.35


@dataclass(frozen=True, eq=False)
class Effects:
    """An effect is zero with probability `null`, and otherwise normal(`center`, `spread`²).

    Attributes
    ----------
    null, center, spread : contrasts × genes.
    scale : each gene's residual standard deviation.
    heterogeneity : contrasts × genes; I², the share of the variation between the cohorts'
        estimates that is more than noise. None for one cohort.
    label : what the effects measure, if that is not what the response says they do.
    """

    null: Array
    center: Array
    spread: Array
    scale: Array
    heterogeneity: Array | None = None
    label: str | None = None

    def take(self, genes: Array) -> "Effects":
        """The effects of the genes at these positions."""
        arrays = {name: values for name, values in vars(self).items() if np.ndim(values)}
        return replace(self, **{name: values[..., genes] for name, values in arrays.items()})

    @property
    def mean(self) -> Array:
        """The posterior mean."""
        return (1 - self.null) * self.center

    @property
    def lfsr(self) -> Array:
        """The local false sign rate: P(the effect is zero, or has the other sign)."""
        return self.null + (1 - self.null) * ndtr(-np.abs(self._standardised))

    @property
    def _standardised(self) -> Array:
        return self.center / np.where(self.spread > 0, self.spread, 1)

    def interval(self, prob: float, kind: IntervalKind = "eti") -> tuple[Array, Array]:
        """The equal-tailed or the shortest interval, stretched where needed to hold the mean."""
        check_probability(prob)
        if kind == "eti":
            lower, upper = self._quantile((1 - prob) / 2), self._quantile((1 + prob) / 2)
        elif kind == "hdi":
            lower, upper = self._shortest(prob)
        else:
            raise ValueError(f"kind must be 'eti' or 'hdi', not {kind!r}.")
        return np.minimum(lower, self.mean), np.maximum(upper, self.mean)

    def _shortest(self, prob: float) -> tuple[Array, Array]:
        # Mirrored so that the normal part lies above zero. The shortest interval is centred on
        # that part, with or without zero inside, or else it starts at zero.
        distance, slab = np.abs(self._standardised), np.maximum(1 - self.null, 1e-300)
        needed = (prob - self.null).clip(0) / slab
        without = ndtri(0.5 + np.minimum(prob / slab, 1) / 2)
        around = ndtri(0.5 + needed / 2)
        from_zero = distance + ndtri(np.minimum(ndtr(-distance) + needed, 1))
        lower = np.minimum(distance - around, 0)
        upper = np.where(needed > 0, np.where(lower < 0, distance + around, from_zero), 0)
        apart = 2 * without < upper - lower
        lower = np.where(apart, distance - without, lower)
        upper = np.where(apart, distance + without, upper)
        up = self.center >= 0
        lower, upper = np.where(up, lower, -upper), np.where(up, upper, -lower)
        return self.spread * lower + 0.0, self.spread * upper + 0.0

    def _quantile(self, level: float) -> Array:
        slab = np.maximum(1 - self.null, 1e-300)
        # As if all the mass at zero lay above the quantile, and as if it lay below.
        below = self.center + self.spread * ndtri(np.minimum(level / slab, 1)).clip(max=1e100)
        above = self.center - self.spread * ndtri(np.minimum((1 - level) / slab, 1)).clip(max=1e100)
        return np.minimum(below, 0) + np.maximum(above, 0)

    def selected(self, fdr: float) -> Array:
        """Per contrast, the largest list whose expected share of false signs is at most `fdr`."""
        return select(self.lfsr, fdr)

    def draws(self, n: int, genes: Array, rng: np.random.Generator) -> Array:
        """n × contrasts × genes draws, from each effect's own posterior, independently."""
        null, center, spread = self.null[:, genes], self.center[:, genes], self.spread[:, genes]
        shape = (n, *null.shape)
        return np.where(rng.random(shape) < null, 0.0, center + spread * rng.standard_normal(shape))

    def overall(self) -> tuple[Array, Array]:
        """Each gene's clearest contrast, and its lfsr allowing for that choice.

        Of several clear ones it is the largest. The lfsr is multiplied by the number of contrasts.
        """
        lfsr = self.lfsr
        best = np.lexsort([-np.abs(self.mean), np.maximum(lfsr, CLEAR)], axis=0)[0]
        least = np.take_along_axis(lfsr, best[None], axis=0)[0]
        return best, np.minimum(least * len(lfsr), 1)

    def order(self, selected: Array, blocks: Array | None = None) -> Array:
        """The genes' positions: those `selected` first, and among those clear, large effects.

        The score is |effect| / (its deviation + the median deviation in its block), so that
        neither a large but noisy effect leads, nor a precise but tiny one. Genes that are not
        selected follow by their lfsr.
        """
        best, lfsr = self.overall()
        genes = np.arange(len(best))
        size, spread = np.abs(self.mean)[best, genes], self.spread[best, genes]
        codes = np.zeros(len(best)) if blocks is None else np.asarray(blocks)
        usual = pd.Series(spread).groupby(codes).transform("median").to_numpy()
        score = divide_or_zero(size, spread + usual)
        return np.lexsort([np.where(selected, -score, lfsr), ~selected])


def select(lfsr: Array, fdr: float) -> Array:
    """A mask of the most genes whose mean lfsr is at most `fdr`, along the last axis.

    Genes with the same lfsr enter together or not at all. None has an lfsr above `MOST_LFSR`, or
    above `fdr` if that is larger.
    """
    check_probability(fdr, "fdr")
    ordered = np.sort(lfsr, axis=-1)
    share = ordered.cumsum(axis=-1) / np.arange(1, ordered.shape[-1] + 1)
    first_left_out = np.where(share > fdr, ordered, 1).min(axis=-1, keepdims=True)
    return (lfsr < first_left_out) & (lfsr <= max(MOST_LFSR, fdr))
