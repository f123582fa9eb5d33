"""Everything known about the samples besides their genes, as plain arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bayesdr._util.arrays import Array


@dataclass(frozen=True, eq=False)
class Target:
    """A response with its covariates, groups and cohorts, one row per sample.

    Each kind of response has a subclass in `bayesdr.responses`. This class is the plain case, a
    measured quantity.

    Attributes
    ----------
    y : class codes 0 … n_classes − 1 (of two, 1 is the event), values, or survival times.
    covariates : samples × columns, numeric, complete, with no intercept; may have no columns.
    groups : integer codes; a sample on its own has a code to itself.
    cohorts : integer codes; all zero in a study of one cohort.
    event : where times can be censored, False for those that are; else None.
    n_classes : 0 unless y holds classes. A subset keeps it, even if it lacks a class.
    """

    #: "classes", "continuous" or "survival".
    kind: ClassVar[str]
    #: Whether y holds classes that have an order.
    ordered: ClassVar[bool] = False
    #: What a ridge fit to `working` should expect: the variance of the noise over that of the
    #: genes' signal. None is learned from the samples.
    noise_ratio: ClassVar[float | None] = None
    #: Whether a large residual in that fit marks a sample that should count less.
    has_outliers: ClassVar[bool] = True

    y: Array
    covariates: Array
    groups: Array
    cohorts: Array
    event: Array | None = field(default=None, kw_only=True)
    n_classes: int = field(default=0, kw_only=True)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Self:
        """The given rows, in that order."""
        return replace(
            self,
            y=self.y[rows],
            covariates=self.covariates[rows],
            groups=self.groups[rows],
            cohorts=self.cohorts[rows],
            event=None if self.event is None else self.event[rows],
        )

    @cached_property
    def design(self) -> Array:
        """A column of ones, then the covariates."""
        return np.column_stack([np.ones(len(self)), self.covariates])

    @cached_property
    def weights(self) -> Array:
        """Weights that make replicates count once: each group's sum to 1."""
        return 1 / np.bincount(self.groups)[self.groups]

    @property
    def centring_weights(self) -> Array:
        """The weights with which terms are centred and scaled."""
        return self.weights

    @cached_property
    def columns(self) -> Array:
        """The response as numbers that genes can be regressed on: samples × columns, uncentred."""
        return self.y[:, None].astype(float)

    def working(self) -> tuple[Array, Array]:
        """The weights and the columns of a least-squares fit that stands for the likelihood."""
        return self.weights, self.columns

    @property
    def strata(self) -> Array | None:
        """Codes that every split should hold in the same shares; None for a quantity."""
        return None

    @property
    def sort_keys(self) -> list[Array]:
        """What puts like responses side by side, as `numpy.lexsort` takes it."""
        return [self.y]

    def unordered(self) -> "Target":
        """The same samples, with any order of their classes forgotten."""
        return self

    def trend(self) -> "Target":
        """The same samples, with ordered classes as the quantity 0, 1, 2, …."""
        return self
