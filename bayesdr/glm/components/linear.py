"""The components of every model: η = intercept + covariates·β + terms·γ."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm.components.base import Component, Inputs
from bayesdr.glm.family import Data, Values
from bayesdr.glm.priors import Independent, Normal, Prior
from bayesdr.glm.tensors import (
    coefficients,
    in_units,
    recorded,
    weighted_sum,
    weighted_sum_of_draws,
)


def _prior_data(prior: Prior, prefix: str, dim: str | None, size: int) -> Data:
    """A prior's hyperparameters, each a number or one for each of `size` coefficients."""
    data: Data = {}
    for key, value in prior.parameters().items():
        if np.ndim(value) and (dim is None or np.shape(value) != (size,)):
            wanted = f"{size} {dim}s" if dim else "the intercept"
            raise ValueError(f"The prior has {np.size(value)} values of {key} for {wanted}.")
        data[f"{prefix}_{key}"] = (dim,) if dim and np.ndim(value) else (), value
    return data


def _prior_tensors(prior: Prior, prefix: str, data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: data[f"{prefix}_{key}"] for key in prior.parameters()}


def _independent(
    name: str, prior: Prior, dims: tuple[str, ...], data: Mapping[str, Any], centre: Any = 0.0
) -> Any:
    """The intercept or the covariates' coefficients, under the prior that was set for them."""
    if not isinstance(prior, Independent):
        raise ValueError(
            f"The {prior.name} prior is for the genes' terms. For {name}, use 'normal', "
            "'student_t' or a PyMC distribution."
        )
    settings = _prior_tensors(prior, name, data)
    if "contrasts" not in data:
        return in_units(name, partial(prior.variable, **settings), data["unit"], dims, centre)
    if type(prior) is Normal:
        return coefficients(name, dims, data, settings["scale"])
    return recorded(name, _centred(partial(prior.variable, f"{name}_raw"), dims, settings), dims)


def _centred(build: Any, dims: tuple[str, ...], settings: dict[str, Any]) -> Any:
    """Coefficients that are drawn for each class, less their mean over the classes."""
    import pymc as pm

    settings = {key: x[:, None] if x.ndim else x for key, x in settings.items()}
    each = build((*dims, "class"), **settings)
    return each - each.sum(axis=-1, keepdims=True) / pm.modelcontext(None).dim_lengths["class"]


@dataclass(repr=False)
class Intercept(Component):
    """The level of η, around the family's centre."""

    prior: Prior = Normal(2.5)  # noqa: RUF009 (priors are frozen)
    same_for_all_samples = True

    def data(self, inputs: Inputs) -> Data:
        return _prior_data(self.prior, "intercept", None, 1)

    def build(self, data: Mapping[str, Any]) -> Any:
        return _independent("intercept", self.prior, (), data, data["centre"])

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        return draws["intercept"][:, None]


@dataclass(repr=False)
class CovariateSlopes(Component):
    """Z·β, on the given columns of the encoded covariates, or on all."""

    prior: Prior = Normal(1.5)  # noqa: RUF009
    columns: Array | None = None
    columns_dim = "covariate"

    def data(self, inputs: Inputs) -> Data:
        values = inputs.covariates if self.columns is None else inputs.covariates[:, self.columns]
        settings = _prior_data(self.prior, "beta", "covariate", values.shape[1])
        return {"covariates": (("obs", "covariate"), values), **settings}

    def build(self, data: Mapping[str, Any]) -> Any:
        beta = _independent("beta", self.prior, ("covariate",), data)
        return weighted_sum(data["covariates"], beta)

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        return weighted_sum_of_draws(data["covariates"], draws["beta"])


@dataclass(repr=False)
class GeneTerms(Component):
    """F·γ. With an η for each class, terms with a score for each class share one γ each."""

    prior: Prior
    columns_dim = "term"

    def data(self, inputs: Inputs) -> Data:
        dims = ("obs", "term", "class")[: inputs.terms.ndim]
        settings = _prior_data(self.prior, "prior", "term", inputs.terms.shape[1])
        return {"terms": (dims, inputs.terms), **settings}

    def build(self, data: Mapping[str, Any]) -> Any:
        def build(dims: tuple[str, ...], **settings: Any) -> Any:
            return self.prior.build(dims, data["unit"], **settings)

        settings = _prior_tensors(self.prior, "prior", data)
        if "contrasts" not in data or data["terms"].ndim == 3:
            gamma = build(("term",), **settings)
        else:
            gamma = _centred(build, ("term",), settings)
        return weighted_sum(data["terms"], recorded("gamma", gamma, ("term",)))

    def evaluate(self, draws: Values, data: Mapping[str, Array]) -> Array:
        if not data["terms"].shape[1]:
            return np.zeros_like(draws["intercept"][:, None])
        return weighted_sum_of_draws(data["terms"], draws["gamma"])
