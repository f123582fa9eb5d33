"""A fit in ArviZ's layout, computed in NumPy from the posterior's draws."""

from typing import Any

import numpy as np
import xarray as xr

from bayesdr._util.arrays import Array
from bayesdr.glm.family import Data, as_in_pymc
from bayesdr.glm.model import GLM, Labels
from bayesdr.glm.posterior import Posterior
from bayesdr.samples.survival import KaplanMeier
from bayesdr.samples.target import Target

DRAWS = ("chain", "draw")
ATTRS = {"inference_library": "nutpie", "modeling_interface": "bayesdr"}


def as_datatree(
    glm: GLM,
    posterior: Posterior,
    labels: Labels | None = None,
    log_likelihood: bool = True,
    backend: str = "auto",
) -> xr.DataTree:
    """All the groups. The same fit always gives the same prior and predictive draws.

    Where samples form groups, the group is the observation that LOO leaves out, and its log
    likelihood is that of all its samples. ArviZ needs one y for each observation, so in
    `observed_data` and the predictive draws one sample, picked at random, stands for each group.
    """
    target, coords, rng = glm.target, glm.coords(labels), np.random.default_rng(0)
    is_grouped = len(coords["group"]) < len(target)
    dim = "group" if is_grouped else "obs"
    shown = _one_of_each(target.groups, rng) if is_grouped else slice(None)

    def of_y(values: Array) -> xr.Dataset:
        dims = (*DRAWS, dim)[-values.ndim :]
        dataset = _dataset({"y": (dims, values[..., shown])}, coords)
        if target.n_classes:
            dataset["y"].encoding["dtype"] = np.min_scalar_type(-target.n_classes)
        return dataset.assign_coords(obs=(dim, coords["obs"][shown]))

    def replicated(fit: Posterior, eta: Array) -> xr.Dataset:
        with np.errstate(over="ignore"):  # heavy-tailed priors reach infinite times and spreads
            y = fit.simulate(eta, rng)
        if target.event is not None:
            y = np.minimum(y, _ends_of_follow_up(target, y.shape, rng))
        return of_y(y.reshape(*fit.stats["diverging"].shape, -1))

    eta, constants = posterior.eta(glm.inputs), as_in_pymc(glm.data)
    if target.event is not None:
        # ArviZ's survival plot reads a status under y's name. Replicates are censored as y is, so
        # both count as fully observed.
        constants["y"] = (dim,), np.ones_like(target.y[shown], dtype=int)
    groups = draw_groups(posterior, coords) | {
        "log_prior": _dataset({k: (DRAWS, x) for k, x in posterior.log_prior.items()}, coords),
        "observed_data": of_y(target.y),
        # PyMC draws a variable from its prior again unless it finds the data behind it here.
        "constant_data": _dataset(constants, coords),
        "posterior_predictive": replicated(posterior, eta),
    }
    if all(part.has_its_code for part in glm.components):
        prior = glm.sample_prior(backend=backend)
        groups["prior"] = draw_groups(prior, coords)["posterior"]
        groups["prior_predictive"] = replicated(prior, prior.eta(glm.inputs))
    if log_likelihood:
        values = posterior.log_density(eta, target) * target.weights
        if is_grouped:
            order = np.argsort(target.groups, kind="stable")
            starts = np.unique(target.groups[order], return_index=True)[1]
            values = np.add.reduceat(values[:, order], starts, axis=1)
        values = values.reshape(*posterior.stats["diverging"].shape, -1)
        groups["log_likelihood"] = _dataset({"y": ((*DRAWS, dim), values)}, coords)
    return xr.DataTree.from_dict(groups)


def draw_groups(posterior: Posterior, coords: Labels) -> dict[str, xr.Dataset]:
    """The posterior and the sampler's statistics, which say nothing of single samples."""
    draws: Data = {name: (DRAWS + posterior.dims[name], x) for name, x in posterior.draws.items()}
    stats: Data = {name: (DRAWS, x) for name, x in posterior.stats.items()}
    return {"posterior": _dataset(draws, coords), "sample_stats": _dataset(stats, coords)}


def _dataset(variables: dict[str, Any], coords: Labels) -> xr.Dataset:
    data = xr.Dataset({name: v for name, v in variables.items() if v[1].size}, attrs=ATTRS)
    return data.assign_coords(
        {dim: coords.get(str(dim), np.arange(size)) for dim, size in data.sizes.items()}
    )


def _one_of_each(groups: Array, rng: np.random.Generator) -> Array:
    shuffled = rng.permutation(len(groups))
    return shuffled[np.unique(groups[shuffled], return_index=True)[1]]


def _ends_of_follow_up(target: Target, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draws from Kaplan and Meier's estimate of the time to censoring."""
    assert target.event is not None
    curve = KaplanMeier.from_samples(target.y, ~target.event, target.weights)
    longest = np.inf if target.event.all() else curve.times[-1]
    return np.append(curve.times, longest)[np.searchsorted(1 - curve.survival, rng.random(shape))]
