"""A fitted estimator's draws as labelled xarray objects."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr.estimators.fit import Fit
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.estimators.prediction import predictive
from bayesdr.estimators.terms import Terms
from bayesdr.glm import GLM, Component, Posterior
from bayesdr.glm.components import CovariateSlopes
from bayesdr.glm.datatree import as_datatree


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


def datatree(fitted: Fitted, samples: bool) -> xr.DataTree:
    """Every group, or with `samples` False only those that say nothing of single samples."""
    trees = [
        as_datatree(
            glm(fit),
            fit.posterior,
            fit_labels(fitted, fit),
            fitted.settings.crossfit,
            fitted.settings.backend,
        )
        if samples
        else _draws_only(fit.posterior, fit_labels(fitted, fit))
        for fit in fitted.fits
    ]
    groups = {
        name: by_response(fitted, [tree[name].to_dataset() for tree in trees])
        for name in trees[0].children
    }
    if len(trees) > 1:
        # ArviZ wants one value for each draw; the responses were sampled separately.
        groups["sample_stats"] = groups["sample_stats"][["diverging"]].any("response")
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = trees[0].attrs | _class_attributes(fitted)
    return tree


def _draws_only(posterior: Posterior, names: dict[str, list[Any]]) -> xr.DataTree:
    groups = {}
    for group, part in ("posterior", posterior.draws), ("sample_stats", posterior.stats):
        dataset = xr.Dataset(
            {
                k: (("chain", "draw", *posterior.dims.get(k, ())), x)
                for k, x in part.items()
                if x.size
            }
        )
        groups[group] = dataset.assign_coords(
            {dim: names.get(str(dim), range(size)) for dim, size in dataset.sizes.items()}
        )
    return xr.DataTree.from_dict(groups)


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
        coords = {
            "chain": range(shape[0]),
            "draw": range(shape[1]),
            "sample": coordinate(new.samples),
        }
        parts.append(xr.DataArray(draws.reshape(*shape, -1), coords, name="y"))
    return by_response(fitted, parts).assign_attrs(_class_attributes(fitted))
