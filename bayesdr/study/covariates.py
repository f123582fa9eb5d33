"""Clinical variables as centred numeric columns, learned from the training samples."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed, refuse_lookalikes
from bayesdr.preparation.inputs import DataWarning
from bayesdr.samples.target import Target

MOST_INTEGER_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Covariate:
    """One variable. A missing value or an unseen level counts as the training average.

    A numeric variable has no `levels` and is standardised. A categorical one has a centred
    indicator for each level but the first.
    """

    name: str
    levels: list[str]
    centre: Array
    scale: float

    @classmethod
    def learn(cls, column: pd.Series) -> "Covariate":
        name, known = str(column.name), column.dropna()
        if known.empty:
            raise ValueError(f"Covariate {name!r} has no values.")
        if _is_numeric(known):
            values = _finite(known)
            return cls(name, [], np.array([values.mean()]), float(values.std()) or 1.0)
        shares = _texts(known).value_counts(normalize=True).sort_index()
        refuse_lookalikes(shares.index, f"Covariate {name!r}")
        if len(shares) > max(len(column) / 2, 2):
            raise ValueError(
                f"Covariate {name!r} has {len(shares)} levels in {len(column)} samples "
                f"({listed(shares.index, 3)}). If it is a quantity, remove its text values; "
                "if it names subjects, pass it as groups."
            )
        return cls(name, shares.index.tolist(), shares.to_numpy()[1:], 1.0)

    @property
    def columns(self) -> list[str]:
        return (
            [f"{self.name}[{level}]" for level in self.levels[1:]] if self.levels else [self.name]
        )

    def encode(self, column: pd.Series) -> Array:
        if not self.levels:
            return np.nan_to_num((_finite(column)[:, None] - self.centre) / self.scale)
        codes = pd.Index(self.levels).get_indexer(_texts(column))
        if (unseen := column[(codes < 0) & column.notna()]).size:
            warnings.warn(
                f"Covariate {self.name!r} has the level {listed(unseen.unique())}, which training "
                "did not have; the average of the training levels is used.",
                DataWarning,
                stacklevel=2,
            )
        indicators = np.eye(len(self.levels))[codes, 1:]
        return np.where(codes[:, None] < 0, 0, indicators - self.centre)


def _is_numeric(known: pd.Series) -> bool:
    """Integers with a few well-filled values, such as batch numbers, are levels."""
    if pd.api.types.is_integer_dtype(known):
        return not 2 < known.nunique() <= min(MOST_INTEGER_LEVELS, len(known) / 4)
    return pd.api.types.is_float_dtype(known)


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(str).str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def _finite(column: pd.Series) -> Array:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if (bad := ~np.isfinite(values) & column.notna().to_numpy()).any():
        raise ValueError(
            f"Covariate {str(column.name)!r} must be a finite number, but sample "
            f"{listed(column.index[bad][:1])} has {listed(column[bad][:1])}."
        )
    return values


def encode(covariates: list[Covariate], table: pd.DataFrame) -> Array:
    """Samples × columns. Variables are found by name; others in the table are ignored."""
    table = table.rename(columns=str)
    names = [covariate.name for covariate in covariates]
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"The model needs the covariate {listed(absent)}, which was not given.")
    parts = [covariate.encode(table[covariate.name]) for covariate in covariates]
    return np.column_stack([np.empty((len(table), 0)), *parts])


def check_confounding(covariates: list[Covariate], table: pd.DataFrame, target: Target) -> None:
    """Refuse covariates that determine y, since no gene could be told apart from them."""
    if not covariates:
        return
    if np.linalg.matrix_rank(target.design) > len(target) - 4:
        raise ValueError(
            f"The covariates take {target.covariates.shape[1]} columns, too many for "
            f"{len(target)} samples."
        )
    y = target.columns - target.columns.mean(axis=0)
    for chosen in [*([covariate] for covariate in covariates), covariates]:
        Z = encode(chosen, table)
        known = table[[c.name for c in chosen]].notna().all(axis=1).to_numpy()
        known = known if known.sum() > max(len(known) / 2, Z.shape[1] + 3) else slice(None)
        design = np.column_stack([np.ones(len(Z)), Z])[known]
        left = y[known] - design @ np.linalg.lstsq(design, y[known])[0]
        if np.any(left.var(axis=0) < 1e-12 * y[known].var(axis=0)):
            raise ValueError(
                f"Covariate {listed(c.name for c in chosen)} is fully confounded with y: it "
                "determines the response, so the genes' part cannot be separated from its own. "
                "Leave it out, knowing that any gene signal may then be due to it."
            )
