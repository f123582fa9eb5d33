"""How far some columns follow a design, beyond what a smaller design explains."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, fdtri, ndtri

from bayesdr._util.arrays import Array, squares
from bayesdr._util.linalg import ColumnSpace

#: The chance, in each check, of finding an association that is not there.
LEVEL = 0.001
MOST_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Association:
    """F tests, one for each column.

    Attributes
    ----------
    explained : each column's sum of squares that the design adds, on `df` degrees of freedom.
    residuals : what is left, on `df_left` degrees of freedom.
    """

    explained: Array
    residuals: Array
    df: int
    df_left: int

    @property
    def ratios(self) -> Array:
        left = np.maximum(squares(self.residuals), 1e-12 * self.explained + 1e-300)
        return (self.explained / self.df) / (left / self.df_left)

    def is_clear(self, level: float = LEVEL) -> bool:
        """Whether any one column follows the design, or all of them a little."""
        alone = fdtrc(self.df, self.df_left, self.ratios.max()) * len(self.explained)
        return bool(min(alone, self._joint_pvalue()) < level / 2)

    def share(self) -> float:
        """The share of the columns' variance that the design explains: the adjusted R²."""
        added = self.df * (self._joint_ratio() - 1)
        return max(added / (added + self.df + self.df_left), 0.0)

    def size(self) -> float:
        """Explained over unexplained variance, Cohen's f², with chance taken off.

        It is the larger of the columns' average and what the strongest is sure to have.
        """
        by_chance = fdtri(self.df, self.df_left, 1 - 0.5 / len(self.explained))
        excess = max(self._joint_ratio() - 1, self.ratios.max() - max(by_chance, 1), 0)
        return float(excess * self.df / self.df_left)

    def _joint_ratio(self) -> float:
        left = max(squares(self.residuals).sum(), 1e-300)
        return float((self.explained.sum() / self.df) / (left / self.df_left))

    def _joint_pvalue(self) -> float:
        """Dempster's test: the summed F has ν times the degrees of freedom.

        ν = tr(Σ)² / tr(Σ²) is the number of independent columns that these are worth.
        """
        left, d = self.residuals, self.df_left
        gram = left @ left.T if len(left) < left.shape[1] else left.T @ left
        trace = np.trace(gram)
        trace_of_square = (np.sum(gram**2) - trace**2 / d) / ((d - 1) * (d + 2))
        worth = np.clip((trace / d) ** 2 / max(trace_of_square, 1e-300), 1, left.shape[1])
        return float(fdtrc(worth * self.df, worth * d, self._joint_ratio()))


def association(values: Array, design: Array, given: Array | None = None) -> Association | None:
    """None if the design adds nothing to `given` (by default a constant), or leaves too little."""
    given = np.ones((len(values), 1)) if given is None else given
    rows = slice(None, None, int(np.ceil(len(values) / MOST_ROWS)))
    values, design, given = values[rows].astype(float), design[rows], given[rows]
    values = values[:, np.ptp(values, axis=0) > 0] if len(values) else values
    if not values.size:
        return None
    small, large = ColumnSpace(given), ColumnSpace(np.column_stack([given, design]))
    df, df_left = large.rank - small.rank, len(values) - large.rank
    if df < 1 or df_left < 3:
        return None
    residuals = large.residuals(values)
    return Association(squares(small.residuals(values) - residuals), residuals, df, df_left)


def indicators(codes: Array) -> Array:
    """Samples × levels, of zeros and ones."""
    return (codes[:, None] == np.unique(codes)).astype(float)


def normal_scores(values: Array) -> Array:
    """Each column's ranks as normal quantiles, so that no single value decides a test."""
    ranks = pd.DataFrame(values).rank().to_numpy()
    return ndtri((ranks - 0.5) / len(values))
