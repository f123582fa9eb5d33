"""Clinical variables as centred numeric columns, learned from the training samples."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.preparation.inputs import DataWarning
from bayesdr.study.reading import Treatment

#: A value is wild this many interquartile ranges beyond a quartile: 9 deviations, if normal.
FENCE = 6.0
#: A quantity that is never negative may be skewed, and must be this far out in its log as well.
LOG_FENCE = 3.0
#: If more values than this are far out they are a group of their own, unless they are a code.
MOST_WILD = 0.1
MISSING_CODES = (-9999, -999, -99, -9, -1, 99, 999, 9999)


@dataclass(frozen=True)
class Slope:
    """A quantity's mean and deviation in training, and the range outside which it is wild."""

    mean: float
    sd: float
    lowest: float = -np.inf
    highest: float = np.inf


@dataclass(frozen=True, eq=False)
class Covariate:
    """One variable. A missing or wild value, or an unseen level, counts as the training average.

    Attributes
    ----------
    slope : for a quantity, which is standardised.
    levels : the levels seen in training; none for a mere quantity.
    indicated : the levels that have a column, which is centred by that level's share in `shares`.
        The others are told apart by the intercept and the slope.
    """

    name: str
    slope: Slope | None = None
    levels: list[str] = field(default_factory=list)
    indicated: list[str] = field(default_factory=list)
    shares: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def learn(cls, column: pd.Series, treatment: Treatment | None = None) -> "Covariate":
        """Learn from the training samples. The study's reading gives the treatment."""
        name, slope = str(column.name), None
        treatment = treatment or ("slope" if is_numbered(column.dropna()) else "levels")
        if treatment != "levels":
            values = as_numbers(column)
            is_usual = ~np.isnan(values) & ~is_wild(values)
            usual = values[is_usual] if is_usual.any() else np.zeros(1)
            slope = Slope(float(usual.mean()), float(usual.std()) or 1.0, *fences(values))
            column = column[is_usual].sort_values()
        if treatment == "slope":
            return cls(name, slope)
        sizes = as_texts(column.dropna()).value_counts(sort=False)
        if slope is None:
            sizes = sizes.sort_index()
            indicated = sizes.iloc[1:]
        else:
            # The line goes through two values: those that occur once, or else the outermost.
            indicated, n_single = sizes[sizes > 1], int((sizes == 1).sum())
            indicated = indicated.drop(
                indicated.index[[0, -1]][n_single:] if len(indicated) else []
            )
        shares = indicated.to_numpy() / max(sizes.sum(), 1)
        return cls(name, slope, sizes.index.tolist(), indicated.index.tolist(), shares)

    @property
    def columns(self) -> list[str]:
        indicators = [f"{self.name}[{level}]" for level in self.indicated]
        return indicators if self.slope is None else [self.name, *indicators]

    @property
    def description(self) -> str:
        if self.slope is None:
            return f"{self.name} (categorical: {', '.join(self.levels)})"
        if self.levels:
            return f"{self.name} (a slope and {len(self.levels)} levels)"
        return f"{self.name} (numeric, standardised)"

    def wild(self, column: pd.Series) -> Array:
        """Which values are far outside those of training, as an age in months would be."""
        if self.slope is None:
            return np.zeros(len(column), dtype=bool)
        values = as_numbers(column)
        return (values < self.slope.lowest) | (values > self.slope.highest)

    def encode(self, column: pd.Series) -> Array:
        if self.slope is None:
            return self._indicators(column)
        values = np.where(self.wild(column), np.nan, as_numbers(column))
        if self.levels:
            # Batch numbers run on, but their line does not.
            values = values.clip(float(self.levels[0]), float(self.levels[-1]))
        standardised = np.nan_to_num((values - self.slope.mean) / self.slope.sd)
        return np.column_stack([standardised, self._indicators(column)])

    def _indicators(self, column: pd.Series) -> Array:
        if not self.levels:
            return np.empty((len(column), 0))
        texts = as_texts(column)
        is_seen = texts.isin(self.levels).to_numpy()
        if self.slope is None and (unseen := texts[~is_seen & column.notna()]).size:
            warnings.warn(
                f"Covariate {self.name!r} has the level {listed(unseen.unique())}, which training "
                "did not have; it is taken to be like the training levels, on average.",
                DataWarning,
                stacklevel=3,
            )
        codes = pd.Index(self.indicated, dtype=object).get_indexer(texts)
        indicators = codes[:, None] == np.arange(len(self.indicated))
        return np.where(is_seen[:, None], indicators - self.shares, 0)


def is_numbered(known: pd.Series) -> bool:
    """Whether a column without gaps holds numbers, rather than text, truths or categories."""
    return pd.api.types.infer_dtype(known) in ("integer", "floating", "mixed-integer-float")


def as_texts(column: pd.Series) -> pd.Series:
    return column.astype(str).str.strip().str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def as_numbers(column: pd.Series) -> Array:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if (bad := ~np.isfinite(values) & column.notna().to_numpy()).any():
        raise ValueError(
            f"Covariate {str(column.name)!r} must be a finite number, but sample "
            f"{listed(column.index[bad][:1])} has {listed(column[bad][:1])}."
        )
    # R writes its NA as a NaN that makes arithmetic warn.
    return np.where(np.isnan(values), np.nan, values)


def fences(values: Array) -> tuple[float, float]:
    """The range outside which a value is more likely a slip or a code than a measurement."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < 3:
        return -np.inf, np.inf
    lower, upper = np.quantile(known, [0.25, 0.75])
    # If most values are equal, the others give the scale.
    width = upper - lower or np.median(np.abs(known[known != lower] - lower))
    lowest, highest = lower - FENCE * width, upper + FENCE * width
    if lower >= 0:
        ratio = upper / lower if lower > 0 else 4.0
        highest = max(highest, max(upper, width) * ratio**LOG_FENCE)
    beyond = known[((known < lowest) | (known > highest)) & ~np.isin(known, MISSING_CODES)]
    if len(beyond) > max(MOST_WILD * len(known), 1):
        return float(min(lowest, beyond.min() - width)), float(max(highest, 2 * beyond.max()))
    return float(lowest), float(highest)


def is_wild(values: Array) -> Array:
    lowest, highest = fences(values)
    return (values < lowest) | (values > highest)


def encode(covariates: list[Covariate], table: pd.DataFrame) -> Array:
    """Samples × columns. Variables are found by name; others in the table are ignored."""
    table = _with_all(covariates, table)
    parts = [covariate.encode(table[covariate.name]) for covariate in covariates]
    return np.column_stack([np.empty((len(table), 0)), *parts])


def wild_values(covariates: list[Covariate], table: pd.DataFrame) -> pd.DataFrame:
    """Samples × covariates: True for a value so far out that `encode` takes it as missing."""
    table = _with_all(covariates, table)
    wild = {covariate.name: covariate.wild(table[covariate.name]) for covariate in covariates}
    return pd.DataFrame(wild, table.index, dtype=bool)


def _with_all(covariates: list[Covariate], table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=str)
    if absent := [covariate.name for covariate in covariates if covariate.name not in table]:
        raise ValueError(f"The model needs the covariate {listed(absent)}, which was not given.")
    return table
