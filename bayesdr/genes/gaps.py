"""Whether a block's missing values fall at random, or are values too low to detect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.censoring import Censored, Detection, fit_censored
from bayesdr.genes.design import Design
from bayesdr.genes.weighted import fit_weighted, residual_df

#: The z statistic above which a block's gaps are not random.
CLEAR = 3.5
#: The chance that random gaps seem to follow y, in any of the genes that have as many.
FALSE_ALARM = 0.03
#: The softness of detection is chosen from these, on at most this many genes.
SOFTNESSES, MOST_TRIED = (0.15, 0.5, 1.0, 2.0), 200


@dataclass(frozen=True, eq=False)
class GapPattern:
    """How the gaps of one block of genes arise.

    Attributes
    ----------
    low : whether low values go missing more often than others; if so, as in `detection`.
    floor : the level below which hardly any value was measured.
    as_many : for each count of gaps, how many genes have at least that many.
    """

    low: bool
    detection: Detection
    floor: float
    as_many: Array

    def fill(
        self, design: Design, values: Array, missing: Array, wild: Array
    ) -> tuple[Array, Censored | None]:
        """Which genes' gaps may be low values, and the fit of those genes.

        They are all the genes in a block with low gaps, or else those whose gaps follow y. If such
        a gene has no values on one side of a contrast, its gaps are taken to be below the floor.
        """
        partly = missing.any(axis=0) & ((~missing & ~wild).sum(axis=0) >= 2)
        follows = self._follow_y(design, missing)
        genes = np.flatnonzero(partly & (follows | self.low))
        if not genes.size:
            return genes, None
        values, missing, wild = values[:, genes], missing[:, genes], wild[:, genes]
        sides = np.hstack([design.directions > 1e-9, design.directions < -1e-9])
        one_sided = (sides[:, sides.any(axis=0)].T @ ~missing == 0).any(axis=0) & follows[genes]
        highest = np.where(one_sided, self.floor, np.inf)
        fit = fit_censored(design, values, missing, wild, self.detection, highest)
        # That side's mean is unbounded below, which says nothing against its being the lower one.
        return genes, fit._replace(information=np.where(one_sided, fit.weights, fit.worth))

    def _follow_y(self, design: Design, missing: Array) -> Array:
        adjusted = design.adjusted(missing.astype(float))
        # The score test, which unlike t stays finite if gaps happen to split a small study.
        variance = squares(adjusted) / (design.df + design.response.shape[1])
        z = divide_or_zero(np.abs(design.directions.T @ adjusted).max(axis=0), np.sqrt(variance))
        counts = missing.sum(axis=0)
        tests = 2 * design.directions.shape[1] * np.maximum(self.as_many[counts], 1)
        return (tests * ndtr(-z) < FALSE_ALARM) & (counts >= 3)


def learn_gap_pattern(design: Design, values: Array, missing: Array, n_genes: int) -> GapPattern:
    """Learn from some of a block's `n_genes`: units × genes, and where they are missing.

    Gaps are low values if scarce genes have more of them, or if they sit where y lowers a gene.
    """
    seen = (~missing).astype(float)
    fit, df = fit_weighted(design, values, seen), residual_df(design, seen)
    variance = divide_or_zero(squares(seen * (values - fit.fitted)), np.maximum(df, 0))
    usable = variance > 0
    typical = float(np.median(variance[usable])) if usable.any() else 1.0
    with_count = np.bincount(missing.sum(axis=0), minlength=len(values) + 1)
    as_many = with_count[::-1].cumsum()[::-1] * n_genes / len(df)
    floor = float(np.quantile(values[~missing], 0.005)) if seen.any() else 0.0
    detection = Detection(0.0, SOFTNESSES[0], typical)

    rate, level = missing.mean(axis=0)[usable], values.mean(axis=0)[usable]
    place = (np.argsort(np.argsort(level)) + 0.5) / len(level)
    t = divide_or_zero(fit.effects, fit.lengths * np.sqrt(variance + typical))
    if usable.any() and _z_of_sum((0.5 - place) * (rate - rate.mean())) > CLEAR:
        detection = replace(detection, random_rate=float(rate[place > 0.75].mean()))
    elif _z_of_sum(-(t * (design.directions.T @ missing)).sum(axis=0)) <= CLEAR:
        return GapPattern(False, detection, floor, as_many)

    tried = np.flatnonzero(usable & missing.any(axis=0) & (missing.mean(axis=0) < 0.75))
    tried = tried[:: len(tried) // MOST_TRIED + 1]
    values, missing = values[:, tried], missing[:, tried]
    best = max(
        (replace(detection, softness=softness) for softness in SOFTNESSES),
        key=lambda one: fit_censored(design, values, missing, np.zeros_like(missing), one).score,
    )
    return GapPattern(True, best, floor, as_many)


def _z_of_sum(terms: Array) -> float:
    """The z statistic of a sum of independent terms whose means would be zero."""
    return float(divide_or_zero(terms.sum(), np.sqrt(terms @ terms)))
