"""A fit in ArviZ's layout, computed in NumPy from the posterior's draws."""

from typing import Any

import numpy as np
import xarray as xr

from bayesdr._util.arrays import Array
from bayesdr.glm.model import GLM, Labels
from bayesdr.glm.posterior import Posterior

DRAWS = ("chain", "draw")
ATTRS = {"inference_library": "nutpie", "modeling_interface": "bayesdr"}


def as_datatree(
    glm: GLM,
    posterior: Posterior,
    labels: Labels | None = None,
    log_likelihood: bool = True,
    backend: str = "auto",
) -> xr.DataTree:
    """All the groups. The same fit always gives the same prior and predictive draws."""
    target, coords, rng = glm.target, glm.coords(labels), np.random.default_rng(0)

    def dataset(variables: dict[str, tuple[tuple[str, ...], Array]]) -> xr.Dataset:
        data = xr.Dataset({name: v for name, v in variables.items() if v[1].size}, attrs=ATTRS)
        return data.assign_coords(
            {dim: coords.get(str(dim), np.arange(size)) for dim, size in data.sizes.items()}
        )

    def parameters(fit: Posterior) -> dict[str, Any]:
        return {name: (DRAWS + fit.dims[name], values) for name, values in fit.draws.items()}

    def pointwise(fit: Posterior, values: Array, dim: str = "obs") -> dict[str, Any]:
        return {"y": ((*DRAWS, dim), values.reshape(*fit.stats["diverging"].shape, -1))}

    prior = glm.sample_prior(backend=backend)
    eta, prior_eta = (fit.eta(glm.inputs) for fit in (posterior, prior))
    with np.errstate(over="ignore"):  # heavy-tailed priors reach infinite times and spreads
        prior_predictive = prior.simulate(prior_eta, rng)
    inputs = ("terms", "covariates", "weights", "event", "start")
    groups = {
        "posterior": parameters(posterior),
        "sample_stats": {name: (DRAWS, values) for name, values in posterior.stats.items()},
        "log_prior": {name: (DRAWS, x) for name, x in posterior.log_prior.items() if x.any()},
        "observed_data": {"y": (("obs",), target.y)},
        "constant_data": {name: glm.data[name] for name in inputs if name in glm.data},
        "posterior_predictive": pointwise(posterior, posterior.simulate(eta, rng)),
        "prior": parameters(prior),
        "prior_predictive": pointwise(prior, prior_predictive),
    }
    if target.event is not None:  # ArviZ's survival plots look for the status under y's name
        groups["constant_data"]["y"] = ("obs",), target.event.astype(int)
    if log_likelihood:
        values, dim = posterior.log_density(eta, target) * target.weights, "obs"
        if len(coords["group"]) < len(target):
            order = np.argsort(target.groups, kind="stable")
            starts = np.unique(target.groups[order], return_index=True)[1]
            values, dim = np.add.reduceat(values[:, order], starts, axis=1), "group"
        groups["log_likelihood"] = pointwise(posterior, values, dim)
    tree = xr.DataTree.from_dict({name: dataset(group) for name, group in groups.items()})
    tree["constant_data"] = tree["constant_data"].to_dataset().transpose("obs", ...)
    return tree
