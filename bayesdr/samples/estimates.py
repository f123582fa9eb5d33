"""Estimates with standard errors and intervals that count groups once and stay in range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from bayesdr._util.arrays import Array


@dataclass(frozen=True)
class Uncertain:
    """A value with its standard error, and the number of independent `units` behind it."""

    value: float
    se: float
    units: float

    def reach(self, prob: float) -> float:
        """Half the width of Student's interval, with the variance corrected by m / (m − 1)."""
        freedom = max(self.units - 1, 1)
        return float(stdtrit(freedom, (1 + prob) / 2) * self.se * np.sqrt(1 + 1 / freedom))


class Scale:
    """The range of a measure, which decides the shape of its interval. This one has no ends."""

    def interval(self, found: Uncertain, prob: float) -> tuple[float, float]:
        return found.value - found.reach(prob), found.value + found.reach(prob)

    def se_at_an_end(self, units: int) -> float:
        """The standard error to report when all samples agree, so that the usual one is zero."""
        return 0.0


@dataclass(frozen=True)
class Bounded(Scale):
    """A measure with one end, such as a loss or R². The log of its distance from it is normal."""

    end: float = 0.0

    def interval(self, found: Uncertain, prob: float) -> tuple[float, float]:
        distance = found.value - self.end
        if distance == 0:
            return found.value, found.value
        factor = np.exp(min(found.reach(prob) / abs(distance), 50))
        ends = self.end + distance / factor, self.end + distance * factor
        return min(ends), max(ends)


@dataclass(frozen=True)
class Share(Scale):
    """A share of samples, or their count among `whole`. Wilson's interval.

    Its n is that of the independent samples that would give the same standard error.
    """

    whole: float = 1.0

    def interval(self, found: Uncertain, prob: float) -> tuple[float, float]:
        p, se, z = found.value / self.whole, found.se / self.whole, ndtri((1 + prob) / 2)
        n = p * (1 - p) / se**2 if _inside(p) else found.units
        # The two roots in π of (p − π)² = z² π (1 − π) / n.
        middle = (p + z**2 / (2 * n)) / (1 + z**2 / n)
        half = z * np.sqrt(max(p * (1 - p), 0) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
        lower, upper = np.clip([middle - half, middle + half], 0, 1) * self.whole
        return min(lower, found.value), max(upper, found.value)

    def se_at_an_end(self, units: int) -> float:
        return self.whole * min(1 / units, 0.5)  # the error of one miss


class PairShare(Share):
    """A share of pairs, such as the AUC. Its logit is taken to be normal."""

    def interval(self, found: Uncertain, prob: float) -> tuple[float, float]:
        p = found.value
        if not _inside(p):
            return super().interval(found, prob)
        reach = found.reach(prob) / (p * (1 - p))
        return float(expit(logit(p) - reach)), float(expit(logit(p) + reach))


def _inside(share: float) -> bool:
    return 1e-12 < share < 1 - 1e-12


UNBOUNDED, POSITIVE, SHARE, PAIR_SHARE = Scale(), Bounded(), Share(), PairShare()


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and each sample's first-order share of its sampling error.

    Attributes
    ----------
    scale : the measure's range.
    support : marks the samples that limit its precision, such as one class; None is all.
    least_se : a floor for the standard error, where theory gives one.
    """

    value: float
    influence: Array
    scale: Scale = UNBOUNDED
    support: Array | None = None
    least_se: float = 0.0

    def se(self, groups: Array) -> float:
        """The cluster-robust standard error, from integer group codes."""
        return max(float(np.linalg.norm(np.bincount(groups, self.influence))), self.least_se)

    def uncertain(self, groups: Array) -> Uncertain:
        units = max(len(np.unique(groups if self.support is None else groups[self.support])), 1)
        se = self.se(groups)
        return Uncertain(self.value, self.scale.se_at_an_end(units) if se < 1e-12 else se, units)

    def interval(self, groups: Array, prob: float) -> tuple[float, float]:
        """The confidence interval; not a number if the value is not."""
        row = summarised([(self, groups)], prob)
        return row["lower"], row["upper"]

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates from the same samples."""
        return Estimate(
            self.value - other.value, self.influence - other.influence, support=self.support
        )

    def exp(self) -> "Estimate":
        """The ratio whose logarithm this is."""
        ratio = float(np.exp(self.value))
        return Estimate(
            ratio, ratio * self.influence, POSITIVE, self.support, ratio * self.least_se
        )


def summarised(repeats: Sequence[tuple[Estimate, Array]], prob: float) -> dict[str, float]:
    """`estimate`, `lower`, `upper` and `se`, from each repeat's estimate and group codes.

    Estimates and variances are averaged, since repeats bring no new samples.
    """
    known = [estimate.uncertain(groups) for estimate, groups in repeats]
    known = [each for each in known if np.isfinite(each.value)]
    if not known:
        return dict.fromkeys(["estimate", "lower", "upper", "se"], np.nan)
    value, variance, units = np.mean([(k.value, k.se**2, k.units) for k in known], axis=0)
    found = Uncertain(float(value), float(np.sqrt(variance)), float(units))
    lower, upper = repeats[0][0].scale.interval(found, prob)
    return {"estimate": found.value, "lower": lower, "upper": upper, "se": found.se}


def undefined(n_samples: int) -> Estimate:
    return Estimate(np.nan, np.full(n_samples, np.nan))


def mean(values: Array, weights: Array, scale: Scale = UNBOUNDED) -> Estimate:
    """The weighted mean; not a number if nothing has weight."""
    shares = weights / (weights.sum() or np.nan)
    value = shares @ values
    return Estimate(float(value), shares * (values - value), scale, weights > 0)


def share(marked: Array, weights: Array) -> Estimate:
    """The weighted share of the samples that are marked."""
    return mean(marked, weights, SHARE)


def total(values: Array, groups: Array, scale: Scale = UNBOUNDED) -> Estimate:
    """The sum over groups, whose number is taken as fixed."""
    size = np.bincount(groups)
    typical = values.sum() / np.count_nonzero(size)
    return Estimate(float(values.sum()), values - typical / size[groups], scale)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of those estimates, all on one scale, that are defined."""
    known = [each for each in estimates if np.isfinite(each.value)] or estimates
    if len(known) == 1:
        return known[0]
    return replace(
        known[0],
        value=float(np.mean([each.value for each in known])),
        influence=np.mean([each.influence for each in known], axis=0),
        support=None,
    )
