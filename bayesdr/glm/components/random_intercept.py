"""A shift of η for each site, batch or cohort, drawn from a population."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesdr._util.arrays import Array
from bayesdr.glm.components.base import Component, Inputs
from bayesdr.glm.family import Data, Values
from bayesdr.glm.tensors import (
    in_units,
    recorded,
    standard_normals,
    weighted_sum,
    weighted_sum_of_draws,
)


class RandomIntercept(Component):
    """A shift of η for each level of a covariate: Normal(0, s), with s ~ HalfNormal(scale).

    The posterior gains ``<column>_effect``, over ``<column>_level``, and ``<column>_sd``. A new
    level takes a new draw from Normal(0, s), so its predictions are less sure.

    Parameters
    ----------
    column : the covariate's name. By default, the `cohorts` that were given to `fit`.
    scale : in units of η; for a continuous response, in standard deviations of y.

    Examples
    --------
    >>> model = bdr.BayesDRClassifier(components=[bdr.RandomIntercept("site")])
    >>> model.fit(X, y, covariates=clinical[["site"]])
    """

    levels: Array

    def __init__(self, column: str | None = None, scale: float = 1.0) -> None:
        if not 0 < scale < np.inf:
            raise ValueError(f"scale must be a positive number, not {scale!r}.")
        self.column, self.scale = column, scale
        self.name = "cohort" if column is None else re.sub("[/:]", "_", str(column))
        # A column may be called "group" or "class", as one of the model's dimensions is.
        self.dim = "cohort" if column is None else f"{self.name}_level"
        self.replaces = () if column is None else (column,)

    @property
    def description(self) -> str:
        return f"a random intercept for each {self.name}"

    def learn(self, inputs: Inputs) -> None:
        self.levels = np.sort(self._labels(inputs).dropna().unique().astype(str))

    def coords(self) -> dict[str, Any]:
        return {self.dim: self.levels}

    def data(self, inputs: Inputs) -> Data:
        inside = self._labels(inputs).to_numpy(dtype=object, na_value=None)[:, None] == self.levels
        return {
            f"in_{self.name}": (("obs", self.dim), inside),
            f"{self.name}_size": ((self.dim,), inside.sum(axis=0)),
            f"{self.name}_scale": ((), self.scale),
        }

    def build(self, data: Mapping[str, Any]) -> Any:
        import pymc as pm

        name = self.name
        spread = partial(pm.HalfNormal, sigma=data[f"{name}_scale"])
        spread = in_units(f"{name}_sd", spread, data["unit"])
        # NUTS needs coordinates whose posterior width does not depend on s: effect / s where a
        # level's n samples say little, and the effect itself where they say much. With each sample
        # bringing information of about a half, effect / s · √(1 + n·s²/2) is both.
        stretch = pm.math.sqrt(1 + data[f"{name}_size"] * (spread / data["unit"]) ** 2 / 2)
        effect = spread * standard_normals(f"{name}_effect_raw", (self.dim,), data, stretch)
        return weighted_sum(data[f"in_{name}"], recorded(f"{name}_effect", effect, (self.dim,)))

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        inside, effect = data[f"in_{self.name}"], draws[f"{self.name}_effect"]
        summand = weighted_sum_of_draws(inside, effect)
        # Normal quantiles in a fixed order, so that a prediction depends on its sample alone.
        n, rng = len(effect), np.random.default_rng(0)
        quantiles = ndtri((np.arange(n) + 0.5) / n)
        standard = rng.permuted(np.tile(quantiles, (*effect.shape[2:], 1)), axis=-1)
        summand[:, ~inside.any(axis=1)] = (standard * draws[f"{self.name}_sd"]).T[:, None]
        return summand

    def _labels(self, inputs: Inputs) -> pd.Series:
        given: Any = inputs.cohorts if self.column is None else inputs[self.column]
        labels = pd.Series([None] * len(inputs) if given is None else given)
        # A gap makes pandas hold whole numbers as floats.
        return labels.astype("string").str.replace(r"^(\d+)\.0$", r"\1", regex=True)

    def __repr__(self) -> str:
        return f"RandomIntercept({self.column!r}, scale={self.scale})"
