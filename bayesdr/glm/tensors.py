"""Pieces of PyMC models that components and priors share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array

SPIKE_WIDTH = 1 / 25


def coefficients(
    name: str, dims: tuple[str, ...], data: Mapping[str, Any], scale: Any = 1.0
) -> Any:
    """Add coefficients ~ Normal(0, scale), in the units of η, that suit any family.

    Parameters
    ----------
    name, dims : their name in the posterior, and their dimensions.
    data : as `Component.build` receives it.
    scale : a number or a tensor.

    Returns
    -------
    A tensor over `dims`. Where each class has its own η, it has a last axis of classes, over which
    it sums to zero.

    Examples
    --------
    >>> summand = data["basis"] @ coefficients("bend", ("knot",), data)
    """
    import pymc as pm

    if "contrasts" not in data:
        return in_units(name, partial(pm.Normal, sigma=scale), data["unit"], dims)
    return recorded(name, scale * standard_normals(f"{name}_raw", dims, data), dims)


def standard_normals(
    name: str, dims: tuple[str, ...], data: Mapping[str, Any], stretch: Any = 1.0
) -> Any:
    """Normal(0, 1) over `dims`, sampled as a variable that is `stretch` times as wide.

    With an η for each class, these are orthonormal contrasts, spread over the classes.
    """
    import pymc as pm

    if "contrasts" not in data:
        return pm.Normal(name, sigma=stretch, dims=dims) / stretch
    stretch = stretch[..., None] if np.ndim(stretch) else stretch
    contrasts = pm.Normal(name, sigma=stretch, dims=(*dims, "contrast")) / stretch
    return (contrasts[..., None] * data["contrasts"]).sum(axis=-2)


def spiked_half_t(name: str, nu: Any, scale: Any, spike: Any, dims: tuple[str, ...] = ()) -> Any:
    """A HalfStudentT(nu, scale), which with probability `spike` is `SPIKE_WIDTH` times as wide."""
    import pymc as pm

    def dist(nu: Any, scale: Any, spike: Any, size: Any) -> Any:
        width = pm.math.switch(pm.Bernoulli.dist(spike, size=size), SPIKE_WIDTH, 1.0)
        return pm.HalfStudentT.dist(nu, scale * width, size=size)

    def logp(x: Any, nu: Any, scale: Any, spike: Any) -> Any:
        # narrow density / wide density = ((ν + t²) / (ν + t²/k²))^((ν + 1)/2) / k, for t = x/scale.
        square = (x / scale) ** 2
        ratio = ((nu + square) / (nu + square / SPIKE_WIDTH**2)) ** ((nu + 1) / 2) / SPIKE_WIDTH
        return pm.logp(pm.HalfStudentT.dist(nu, scale), x) + pm.math.log(1 - spike + spike * ratio)

    return pm.CustomDist(
        name,
        *(nu, scale, spike),
        dist=dist,
        logp=logp,
        support_point=lambda rv, size, nu, scale, spike: scale,
        default_transform=pm.distributions.transforms.log,
        dims=dims,
    )


def in_units(
    name: str, make: Callable[..., Any], unit: Any, dims: tuple[str, ...] = (), centre: Any = 0.0
) -> Any:
    """centre + unit · make(...). If y has units, a variable of unit scale is what is sampled."""
    if isinstance(unit, float) and (unit, centre) == (1, 0):
        return make(name, dims=dims)
    return recorded(name, centre + unit * make(f"{name}_raw", dims=dims), dims)


def recorded(name: str, value: Any, dims: tuple[str, ...]) -> Any:
    """Keep a value in the posterior; an axis beyond `dims` is that of the classes."""
    import pymc as pm

    if value.name == name:  # a user's prior may have named it already
        return value
    return pm.Deterministic(name, value, dims=(*dims, "class")[: value.ndim] or None)


def weighted_sum(columns: Any, slopes: Any) -> Any:
    """Σ_k columns[i, k]·slopes[k], where either may have a last axis of classes.

    It is no BLAS product, whose threads would make the draws depend on the number of cores.
    """
    if slopes.ndim == 2 and columns.ndim == 2:
        columns = columns[:, :, None]
    if slopes.ndim == 1 and columns.ndim == 3:
        slopes = slopes[:, None]
    return (columns * slopes).sum(axis=1)


def weighted_sum_of_draws(columns: Array, slopes: Array) -> Array:
    """`weighted_sum` for each draw of the slopes: draws × samples (× classes)."""
    if columns.shape[1] != slopes.shape[1]:
        raise ValueError(
            f"Expected {slopes.shape[1]} columns, not an array of shape {columns.shape}."
        )
    if slopes.ndim == 3:
        return columns @ slopes
    return np.tensordot(slopes, columns, (1, 1))
