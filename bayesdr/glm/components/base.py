"""What a summand of the linear predictor η must offer, and what it is a function of."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.glm.family import Data, Values
from bayesdr.glm.priors import Missing


@dataclass(frozen=True, eq=False)
class Inputs:
    """What η is a function of, for some samples.

    Attributes
    ----------
    terms : samples × terms (× classes), centred and of unit scale.
    covariates : samples × columns; the covariates as centred numbers.
    table : the covariates as the user gave them, by name.
    cohorts : each sample's cohort, where that is known.
    """

    terms: Array
    covariates: Array
    table: pd.DataFrame | None = None
    cohorts: Array | None = None

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, name: str) -> pd.Series:
        """One covariate, as the user gave it."""
        if self.table is None or name not in self.table:
            known = [] if self.table is None else self.table.columns
            raise ValueError(
                f"A component needs the covariate {name!r}; the covariates are "
                f"{listed(known, 20) or 'none'}."
            )
        return self.table[name]


class Component:
    """One summand of η. Subclass it, and pass an instance in an estimator's `components`.

    A subclass writes `data` and `build`, and `learn` if it takes anything from the training
    samples. Names of data and variables must be its own. Variables whose names end in ``_raw`` are
    left out of the report and of the checks of convergence.

    Examples
    --------
    >>> class AgeSquared(bdr.Component):
    ...     def data(self, inputs):
    ...         return {"square": (("obs",), ((inputs["age"] - 60) / 10) ** 2)}
    ...     def build(self, data):
    ...         return data["unit"] * pm.Normal("curve") * data["square"]
    """

    #: Covariates whose ordinary coefficients this component takes the place of.
    replaces: tuple[str, ...] = ()
    #: A dimension without which the component is nothing: if its length is 0, it is left out.
    columns_dim: str | None = None
    #: Whether the summand has no axis of samples.
    same_for_all_samples: ClassVar[bool] = False

    def learn(self, inputs: Inputs) -> None:
        """Keep what is needed from the training samples, such as knots, as attributes."""

    def data(self, inputs: Inputs) -> Data:
        """The arrays for these samples, as ``{name: (dims, values)}``; samples are "obs", first."""
        return {}

    def coords(self) -> dict[str, Any]:
        """Labels for the component's own dimensions."""
        return {}

    def build(self, data: Mapping[str, Any]) -> Any:
        """Add variables to the current PyMC model, and return the summand over "obs".

        `data` has the tensors of all components and of the family; `data["unit"]` is the scale
        of η. Where each class has its own η, the summand is over "obs" and "class".
        """
        raise NotImplementedError

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        """The summand for each draw, in NumPy: draws × samples (× classes).

        Writing this is optional, and makes predictions quicker. Without it, what `build` returns
        is evaluated at each draw.
        """
        raise NotImplementedError

    @property
    def description(self) -> str:
        """What the summary and the report call it."""
        return f"the component {type(self).__name__}"

    @property
    def evaluates_itself(self) -> bool:
        """Whether `evaluate` was written for this `build`, and not for that of a parent class."""
        nearest = next(c for c in type(self).__mro__ if {"build", "evaluate"} & vars(c).keys())
        return nearest is not Component and "evaluate" in vars(nearest)

    @property
    def has_its_code(self) -> bool:
        """False if it was loaded with a user's prior, so that it can be evaluated but not built."""
        return not isinstance(getattr(self, "prior", None), Missing)

    def is_empty(self, coords: Mapping[str, Any]) -> bool:
        """Whether it has no columns, given the labels of each dimension."""
        return self.columns_dim is not None and not len(coords[self.columns_dim])

    def learned(self, inputs: Inputs) -> Self:
        """A copy that has learned from the training samples."""
        component = deepcopy(self)
        component.learn(inputs)
        return component

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
