"""Everything known about the samples besides their genes, as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from bayesdr._util.arrays import Array

type Kind = Literal["classes", "continuous", "survival"]

MOST_INTEGER_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Target:
    """A response with its covariates and groups, one row per sample.

    Attributes
    ----------
    y : class codes 0 … n_classes − 1 (of two, 1 is the event), values, or survival times.
    covariates : samples × columns, numeric, complete, with no intercept; may have no columns.
    groups : integer codes; a sample on its own has a code to itself.
    event : for survival, False where the time is right-censored.
    n_classes : 0 unless y holds classes. A subset keeps it, even if it lacks a class.
    """

    kind: Kind
    y: Array
    covariates: Array
    groups: Array
    event: Array | None = None
    n_classes: int = 0

    @classmethod
    def of(
        cls,
        y: Any,
        kind: Kind | None = None,
        *,
        event: Any = None,
        covariates: Any = None,
        groups: Any = None,
    ) -> Self:
        """Build from array-likes. Class labels are coded in sorted order.

        Without `kind`, y holds classes if it is not numeric, has two values, or is of an integer
        type with at most 20 values that occur twice each on average.
        """
        y = np.asarray(y)
        n = len(y)
        kind = kind or ("survival" if event is not None else _kind_of(y))
        levels, y = (
            np.unique(y, return_inverse=True) if kind == "classes" else ((), y.astype(float))
        )
        return cls(
            kind,
            y,
            np.empty((n, 0)) if covariates is None else np.column_stack([covariates]).astype(float),
            np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1],
            None if event is None else np.asarray(event, dtype=bool),
            len(levels),
        )

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Self:
        """The given rows, in that order."""
        return replace(
            self,
            y=self.y[rows],
            covariates=self.covariates[rows],
            groups=self.groups[rows],
            event=None if self.event is None else self.event[rows],
        )

    @cached_property
    def design(self) -> Array:
        """A column of ones, then the covariates."""
        return np.column_stack([np.ones(len(self)), self.covariates])

    @cached_property
    def weights(self) -> Array:
        """Weights that make replicates count once: a group, or each class in it, sums to 1."""
        units = self.groups * self.n_classes + self.y if self.kind == "classes" else self.groups
        return 1 / np.bincount(units)[units]

    @cached_property
    def columns(self) -> Array:
        """The response as numbers that genes can be regressed on: samples × columns, not centred.

        Two classes give the event's indicator, more give one indicator each, a continuous y
        itself, and survival its martingale residuals (events observed minus events expected).
        """
        if self.kind == "classes":
            indicators = np.eye(self.n_classes)[self.y]
            return indicators[:, 1:] if self.n_classes == 2 else indicators
        if self.event is None:
            return self.y[:, None]
        return (self.event - self.expected_events)[:, None]

    @cached_property
    def expected_events(self) -> Array:
        """For survival: the Nelson–Aalen cumulative hazard at each sample's time."""
        position = np.unique(self.y, return_inverse=True)[1]
        at_risk = np.bincount(position, self.weights)[::-1].cumsum()[::-1]
        return np.cumsum(np.bincount(position, self.weights * self.event) / at_risk)[position]


def _kind_of(y: Array) -> Kind:
    if y.dtype.kind == "O":
        y = np.array(y.tolist())
    n_values = len(np.unique(y))
    few = y.dtype.kind in "iu" and n_values <= min(MOST_INTEGER_CLASSES, len(y) / 2)
    return "classes" if y.dtype.kind not in "iuf" or n_values == 2 or few else "continuous"
