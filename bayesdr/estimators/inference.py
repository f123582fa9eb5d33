"""A fitted estimator's draws as labelled xarray objects."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr._util.spelling import listed
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.estimators.prediction import predictive
from bayesdr.estimators.terms import Terms
from bayesdr.glm import GLM, Component
from bayesdr.glm.components import CovariateSlopes
from bayesdr.glm.datatree import as_datatree, draw_groups

if TYPE_CHECKING:
    import pymc as pm


def glm(fit: Fit) -> GLM:
    data = fit.trained()
    family, components = fit.posterior.family, fit.posterior.components
    return GLM(family, fit.prior, data.inputs, data.target, components, learn=False)


def coordinate(index: pd.Index) -> list[Any]:
    """Labels that netCDF can hold: numbers, or else text."""
    return index.tolist() if index.dtype.kind in "iuf" else [str(label) for label in index]


def fit_labels(fitted: Fitted, fit: Fit) -> dict[str, list[Any]]:
    return labels(fitted, fit.terms, fit.posterior.components)


def labels(fitted: Fitted, terms: Terms, components: list[Component]) -> dict[str, list[Any]]:
    encoding = fitted.encoding
    names = {
        "term": terms.names,
        "class": coordinate(pd.Index(encoding.response.levels)),
        "covariate": [name for covariate in encoding.covariates for name in covariate.columns],
    }
    for part in components:
        names |= {dim: list(values) for dim, values in part.coords().items()}
        if isinstance(part, CovariateSlopes) and part.columns is not None:
            names["covariate"] = [names["covariate"][k] for k in part.columns]
    if fitted.data is not None:
        names["sample"] = coordinate(fitted.data.matrix.samples)
        names["group"] = coordinate(fitted.data.groups.factorize()[1])
    return names


def by_response[T: (xr.Dataset, xr.DataArray)](fitted: Fitted, parts: list[T]) -> T:
    """One object, with a last dimension `response` if there are several."""
    if len(parts) == 1:
        return parts[0]
    names = xr.DataArray(fitted.encoding.response.names, dims="response")
    joined = xr.concat(parts, names, join="outer", combine_attrs="drop_conflicts")
    return joined.transpose(..., "response")


def pymc_model(fitted: Fitted, fit: Fit) -> "pm.Model":
    model = glm(fit).pymc_model(fit_labels(fitted, fit))
    if lacking := [v.name for v in model.free_RVs if v.name not in fit.posterior.draws]:
        warnings.warn(
            f"This model was saved without draws of {listed(lacking)}, which PyMC would take from "
            "the prior. Fit it again before giving idata_ to PyMC.",
            stacklevel=3,
        )
    return model


def datatree(fitted: Fitted, samples: bool) -> xr.DataTree:
    """Every group, or with `samples` False only those that say nothing of single samples."""
    settings, trees = fitted.settings, []
    for fit in fitted.fits:
        names = fit_labels(fitted, fit)
        if samples:
            tree = as_datatree(glm(fit), fit.posterior, names, settings.crossfit, settings.backend)
            trees.append({name: group.to_dataset() for name, group in tree.children.items()})
        else:
            trees.append(draw_groups(fit.posterior, names))
    groups = {name: by_response(fitted, [tree[name] for tree in trees]) for name in trees[0]}
    if len(trees) > 1:
        # ArviZ's plots want one mark of divergence for each draw.
        groups["sample_stats"]["diverging"] = groups["sample_stats"]["diverging"].any("response")
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = _class_attributes(fitted)
    return tree


def _class_attributes(fitted: Fitted) -> dict[str, Any]:
    levels = [str(level) for level in fitted.encoding.response.levels]
    if not levels:
        return {}
    return {"classes": levels} | ({"positive": levels[1]} if len(levels) == 2 else {})


def predictive_draws(fitted: Fitted, new: NewSamples) -> xr.DataArray:
    parts = []
    for k, fit in enumerate(fitted.fits):
        shape = fit.posterior.stats["diverging"].shape
        eta = predictive(fit, fitted.encoding.response, new, n_draws=shape[0] * shape[1]).eta
        draws = fit.posterior.simulate(eta, np.random.default_rng([fit.seed, 4, k]))
        coords = {"chain": range(shape[0]), "draw": range(shape[1]), "obs": coordinate(new.samples)}
        parts.append(xr.DataArray(draws.reshape(*shape, -1), coords, name="y"))
    joined = by_response(fitted, parts).assign_attrs(_class_attributes(fitted))
    # ArviZ keeps the dimension "sample" for stacked draws, but ids can be selected by that name.
    return joined.assign_coords(sample=("obs", joined["obs"].data)).set_xindex("sample")
