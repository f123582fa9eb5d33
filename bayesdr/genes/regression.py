"""Each gene's regression on y, with whatever weights its values call for."""

from dataclasses import dataclass, fields

import numpy as np

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.design import Design, build_design, difference
from bayesdr.genes.factors import training_genes
from bayesdr.genes.gaps import GapPattern, learn_gap_pattern
from bayesdr.genes.hazards import Hazards, fit_hazards
from bayesdr.genes.weighted import fit_weighted, residual_df
from bayesdr.genes.weights import CountTrend, learn_count_trend, odd_units, wild_values
from bayesdr.samples.target import Target

#: Odd samples are looked for in at most this many genes, and this many values.
ODDNESS_GENES, ODDNESS_CELLS = 500, 1_000_000


@dataclass(frozen=True, eq=False)
class GeneFits:
    """Regressions, each restated as if all its values were there and had one variance.

    The last axis holds the genes.

    Attributes
    ----------
    estimate : contrasts × genes, scaled to have the variance of a residual.
    to_effect : contrasts × genes; what turns the estimate into an effect. Zero if there is none.
    to_units : what turns a residual into the units of X.
    residuals : units × genes; their sum of squares over the design's df is the variance.
    df : the degrees of freedom that this variance really has.
    two_valued : whether the gene has noise, yet takes only two values.
    """

    estimate: Array
    to_effect: Array
    to_units: Array
    residuals: Array
    df: Array
    two_valued: Array


class Regression:
    """The regressions of one block of genes, the columns `genes` of X.

    Samples that lack the whole block are left out.

    Attributes
    ----------
    training : positions in `genes` of those from which whatever genes share is learned.
    """

    def __init__(
        self,
        X: Array,
        target: Target,
        genes: Array,
        gaps: Array | None = None,
        library_sizes: Array | None = None,
    ) -> None:
        self.X, self.genes, self.gaps = X, genes, gaps
        self.training = training_genes(len(X), len(genes))
        self.rows: Array | slice = slice(None)
        if gaps is not None and (absent := gaps[:, genes].all(axis=1)).any():
            self.rows = np.flatnonzero(~absent)
            target = target.take(self.rows)

        self.hazards: Hazards | None = None
        martingale = None
        if target.event is not None:
            self.hazards = fit_hazards(target)
            excess = self.hazards.events - self.hazards.expected()
            martingale = (excess / target.weights)[:, None]
        self.design: Design = build_design(target, martingale)

        most = min(ODDNESS_GENES, ODDNESS_CELLS // len(X) + 1)
        some = self.training[:: len(self.training) // most + 1]
        self.odd = odd_units(self.design, self._values(some)[0])
        self.trend: CountTrend | None = None
        self.pattern: GapPattern | None = None
        if gaps is not None or library_sizes is not None:
            values, missing = self._values(self.training)
            if library_sizes is not None:
                self.trend = learn_count_trend(self.design, values, library_sizes[self.rows])
            if missing is not None:
                self.pattern = learn_gap_pattern(self.design, values, missing, len(genes))

    def parts(self, n_genes: int) -> list[slice]:
        """Ranges of genes that are small enough to fit at once."""
        n_units, rank = self.design.basis.shape
        return list(gene_blocks(4 * max(len(self.X), n_units, rank**2), n_genes))

    def fit(self, positions: Array) -> GeneFits:
        """The fits of the genes at these positions in the block."""
        fits = [self._fit(positions[part]) for part in self.parts(len(positions))]
        names = [field.name for field in fields(GeneFits)]
        return GeneFits(*(np.concatenate([getattr(f, n) for f in fits], axis=-1) for n in names))

    def _values(self, positions: Array) -> tuple[Array, Array | None]:
        """Units × genes: the means of the measured values, and where a unit has none."""
        columns = self.genes[positions]
        X = self.X.take(columns, axis=1)[self.rows]
        if self.gaps is None:
            return self.design.averaged(X), None
        seen = ~self.gaps.take(columns, axis=1)[self.rows]
        share = self.design.averaged(seen)
        values = divide_or_zero(self.design.averaged(np.where(seen, X, 0)), share)
        means = divide_or_zero(values.sum(axis=0), (share > 0).sum(axis=0))
        return np.where(share > 0, values, means), share == 0

    def _fit(self, positions: Array) -> GeneFits:
        design, n_genes = self.design, len(positions)
        values, missing = self._values(positions)
        adjusted = design.adjusted(values)
        residuals = design.residuals(adjusted)
        extreme = (values == values.min(axis=0)) | (values == values.max(axis=0))
        fits = GeneFits(
            estimate=design.directions.T @ adjusted,
            to_effect=np.repeat(design.lengths[:, None], n_genes, axis=1),
            to_units=np.ones(n_genes),
            residuals=residuals,
            df=np.full(n_genes, float(design.df)),
            two_valued=extreme.all(axis=0) & residuals.any(axis=0),
        )
        wild = np.zeros(values.shape, dtype=bool)
        wild[wild_values(design, values, residuals)] = True
        wild[self.odd] = False
        missing = np.zeros_like(wild) if missing is None else missing
        uneven = (wild | missing).any(axis=0) | (self.trend is not None)
        if (genes := np.flatnonzero(uneven & adjusted.any(axis=0))).size:
            self._refit(fits, genes, values[:, genes], missing[:, genes], wild[:, genes])
        if self.hazards is not None:
            self._to_log_hazards(fits, self.hazards)
        return fits

    def _refit(
        self, fits: GeneFits, genes: Array, values: Array, missing: Array, wild: Array
    ) -> None:
        """Replace the fits of these genes by weighted ones."""
        design = self.design
        weights = 1.0 - (missing | wild)
        worth, information = weights.copy(), weights.copy()
        if self.pattern is not None:
            low, censored = self.pattern.fill(design, values, missing, wild)
            if censored is not None:
                values[:, low], weights[:, low], worth[:, low], information[:, low], _ = censored
        fit, precision = fit_weighted(design, values, weights), np.ones((1, len(genes)))
        if self.trend is not None:
            precision = self.trend.precision(fit.fitted)
            fit = fit_weighted(design, values, precision * weights)
        lengths = fit.lengths
        if not np.array_equal(information, weights):
            lengths = fit_weighted(design, values, precision * information).lengths

        df = residual_df(design, worth)
        scaling = np.sqrt(precision * weights)
        residuals = difference(scaling * values, scaling * fit.fitted)
        spread = np.where(weights > 0, values, -np.inf).max(axis=0)
        spread -= np.where(weights > 0, values, np.inf).min(axis=0)
        usable = (df >= 1) & (spread > 0)
        fits.estimate[:, genes] = divide_or_zero(fit.effects, lengths) * usable
        fits.to_effect[:, genes] = lengths * usable
        fits.to_units[genes] = precision.mean(axis=0) ** -0.5
        fits.residuals[:, genes] = residuals * np.sqrt(design.df / np.maximum(df, 1)) * usable
        fits.df[genes] = np.maximum(df, 1)

    def _to_log_hazards(self, fits: GeneFits, hazards: Hazards) -> None:
        """Rescale the slopes on the martingale residuals m.

        A gene's Cox score is x'm = slope·m'm, and its log hazard ratio is that over the mean
        information. The gene is rebuilt from its fit, and so without gaps or wild values.
        """
        design = self.design
        length = design.lengths[0]  # 1 / √(m'm)
        slopes = fits.estimate[0] * fits.to_effect[0]
        rebuilt = np.outer(design.directions, slopes / length) + fits.residuals * fits.to_units
        information = hazards.mean_information(rebuilt[design.unit])
        fits.to_effect[0] *= divide_or_zero(length**-2, information)
