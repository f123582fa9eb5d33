"""The parts whose sum is the linear predictor η. Each is defined for PyMC and for draws."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.glm.family import Data, Values
from bayesdr.glm.priors import Normal, Prior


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

    A subclass writes `data`, `build` and `evaluate`, and `learn` if it takes anything from the
    training samples. Names of data and variables must be its own. Variables whose names end in
    ``_raw`` are left out of the posterior's tables.

    Examples
    --------
    >>> class AgeSquared(bdr.Component):
    ...     def data(self, inputs):
    ...         return {"square": (("obs",), ((inputs["age"] - 60) / 10) ** 2)}
    ...     def build(self, data):
    ...         return pm.Normal("curve") * data["square"]
    ...     def evaluate(self, draws, data):
    ...         return np.outer(draws["curve"], data["square"])
    """

    #: Covariates whose ordinary coefficients this component takes the place of.
    replaces: tuple[str, ...] = ()
    #: A dimension without which the component is nothing: if its length is 0, it is left out.
    columns_dim: str | None = None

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
        """The summand for each draw: draws × samples (× classes)."""
        raise NotImplementedError

    def learned(self, inputs: Inputs) -> Self:
        """A copy that has learned from the training samples."""
        component = copy(self)
        component.learn(inputs)
        return component

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def normal_coefficients(name: str, scale: Any, dims: tuple[str, ...], data: Any) -> Any:
    """Coefficients ~ Normal(0, scale·unit); with an η for each class, they sum to 0 over those."""
    import pymc as pm

    if "contrasts" not in data:
        return data["unit"] * pm.Normal(f"{name}_raw", sigma=scale, dims=dims or None)
    raw = pm.Normal(f"{name}_raw", sigma=scale, dims=(*dims, "contrast"))
    return (raw[..., None] * data["contrasts"]).sum(axis=-2)


def named(name: str, value: Any, dims: tuple[str, ...]) -> Any:
    """Record a variable in the posterior; an axis beyond `dims` is that of the classes."""
    import pymc as pm

    dims = (*dims, "class")[: value.ndim]
    return pm.Deterministic(name, value, dims=dims or None)


def weighted_sum(columns: Any, coefficients: Any) -> Any:
    """Σ_k columns[i, k]·coefficients[k], where either may have a last axis of classes.

    It is no BLAS product, whose threads would make the draws depend on the number of cores.
    """
    if coefficients.ndim == 2 and columns.ndim == 2:
        columns = columns[:, :, None]
    if coefficients.ndim == 1 and columns.ndim == 3:
        coefficients = coefficients[:, None]
    return (columns * coefficients).sum(axis=1)


def weighted_sum_of_draws(columns: Array, coefficients: Array) -> Array:
    """`weighted_sum` for each draw of the coefficients: draws × samples (× classes)."""
    if columns.shape[1] != coefficients.shape[1]:
        raise ValueError(
            f"Expected {coefficients.shape[1]} columns, not an array of shape {columns.shape}."
        )
    if coefficients.ndim == 3:
        return columns @ coefficients
    return np.tensordot(coefficients, columns, (1, 1))


@dataclass(repr=False)
class Intercept(Component):
    """The level of η, around the family's centre."""

    prior: Any = Normal(2.5)  # noqa: RUF009 (priors are frozen)

    def data(self, inputs: Inputs) -> Data:
        return {"intercept_scale": ((), self.prior.scale)}

    def build(self, data: Mapping[str, Any]) -> Any:
        level = normal_coefficients("intercept", data["intercept_scale"], (), data)
        return named("intercept", data["centre"] + level, ())

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        return draws["intercept"][:, None]


@dataclass(repr=False)
class CovariateSlopes(Component):
    """Z·β, on the given columns of the encoded covariates, or on all."""

    prior: Any = Normal(1.5)  # noqa: RUF009
    columns: Array | None = None
    columns_dim = "covariate"

    def data(self, inputs: Inputs) -> Data:
        values = inputs.covariates if self.columns is None else inputs.covariates[:, self.columns]
        return {"covariates": (("obs", "covariate"), values), "beta_scale": ((), self.prior.scale)}

    def build(self, data: Mapping[str, Any]) -> Any:
        beta = normal_coefficients("beta", data["beta_scale"], ("covariate",), data)
        return weighted_sum(data["covariates"], named("beta", beta, ("covariate",)))

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        return weighted_sum_of_draws(data["covariates"], draws["beta"])


@dataclass(repr=False)
class GeneTerms(Component):
    """F·γ. With an η for each class, terms with a score for each class share one γ each."""

    prior: Prior
    columns_dim = "term"

    def data(self, inputs: Inputs) -> Data:
        data: Data = {"terms": (("obs", "term", "class")[: inputs.terms.ndim], inputs.terms)}
        for key, value in self.prior.parameters().items():
            data[f"prior_{key}"] = ("term",) * np.ndim(value), value
        return data

    def build(self, data: Mapping[str, Any]) -> Any:
        import pymc as pm

        settings = {key: data[f"prior_{key}"] for key in self.prior.parameters()}
        if "contrasts" not in data or data["terms"].ndim == 3:
            gamma = self.prior.build(("term",), data["unit"], **settings)
        else:
            settings = {key: x[:, None] if x.ndim else x for key, x in settings.items()}
            gamma = self.prior.build(("term", "class"), data["unit"], **settings)
            gamma -= gamma.sum(axis=1, keepdims=True) / pm.modelcontext(None).dim_lengths["class"]
        return weighted_sum(data["terms"], named("gamma", gamma, ("term",)))

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        if not data["terms"].shape[1]:
            return np.zeros_like(draws["intercept"][:, None])
        return weighted_sum_of_draws(data["terms"], draws["gamma"])


class RandomIntercept(Component):
    """A shift of η for each level of a covariate: Normal(0, s), with s ~ HalfNormal(scale).

    The posterior gains ``<column>_effect`` and ``<column>_sd``. A level that training did not
    have takes a new draw from Normal(0, s), so its predictions are less sure.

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
        self.column, self.scale = column, scale
        self.name = column or "cohort"
        self.replaces = (column,) if column else ()

    def learn(self, inputs: Inputs) -> None:
        self.levels = np.sort(self._labels(inputs).dropna().unique().astype(str))

    def coords(self) -> dict[str, Any]:
        return {self.name: self.levels}

    def data(self, inputs: Inputs) -> Data:
        inside = self._labels(inputs).to_numpy(dtype=object, na_value=None)[:, None] == self.levels
        return {
            f"in_{self.name}": (("obs", self.name), inside),
            f"{self.name}_scale": ((), self.scale),
        }

    def build(self, data: Mapping[str, Any]) -> Any:
        import pymc as pm

        name = self.name
        spread = pm.HalfNormal(f"{name}_sd_raw", data[f"{name}_scale"])
        pm.Deterministic(f"{name}_sd", data["unit"] * spread)
        effect = spread * normal_coefficients(f"{name}_effect", 1.0, (name,), data)
        return weighted_sum(data[f"in_{name}"], named(f"{name}_effect", effect, (name,)))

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
