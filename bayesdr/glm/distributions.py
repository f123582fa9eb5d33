"""PyMC's univariate continuous distributions, as a name and named numbers."""

import inspect
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions import continuous

from bayesdr.glm.public import INTERPRETED

# The proper distributions that are set by numbers.
NAMES = sorted(set(continuous.__all__) - {"Flat", "HalfFlat", "Interpolated", "PolyaGamma"})

# A distribution's PyTensor operation takes the first arguments of its `dist`, except for these.
REARRANGED: dict[str, Any] = {
    "AsymmetricLaplace": lambda b, kappa, mu: {"kappa": kappa, "mu": mu, "b": b},
    "Exponential": lambda scale: {"scale": scale},
    "Gamma": lambda alpha, scale: {"alpha": alpha, "beta": 1 / scale},
    "HalfNormal": lambda _, sigma: {"sigma": sigma},
    "Rice": lambda b, sigma: {"b": b, "sigma": sigma},
    "SkewNormal": lambda mu, sigma, alpha: {"alpha": alpha, "mu": mu, "sigma": sigma},
    "Triangular": lambda lower, c, upper: {"lower": lower, "upper": upper, "c": c},
    "TruncatedNormal": lambda mu, sigma, lower, upper: (
        {"mu": mu, "sigma": sigma}
        | {key: x for key, x in (("lower", lower), ("upper", upper)) if not np.isinf(x).all()}
    ),
    "Wald": lambda mu, lam, alpha: {"mu": mu, "lam": lam, "alpha": alpha},
}


def parameter_names(name: str) -> list[str]:
    """The arguments that a distribution takes, in PyMC's order."""
    names = inspect.signature(getattr(pm, name).dist).parameters
    return [key for key in names if not key.endswith("args")]


def validate(name: str, parameters: dict[str, Any]) -> None:
    """Run PyMC's checks of a distribution's parameters."""
    try:
        dist = getattr(pm, name).dist(**{key: np.asarray(x) for key, x in parameters.items()})
        pm.logp(dist, np.full(dist.type.shape, 0.5)).eval(mode=INTERPRETED)
    except (TypeError, ValueError) as error:
        signature, reason = ", ".join(parameter_names(name)), str(error).splitlines()[0]
        raise ValueError(f"Invalid {name}({signature}) prior: {reason}") from error


def describe(dist: Any) -> tuple[str, dict[str, Any]]:
    """The name and the arguments that rebuild a ``pm.X.dist(...)``."""
    operations = {getattr(getattr(pm, name), "rv_type", None): name for name in NAMES}
    if name := operations.get(type(dist.owner.op)):
        values = _values(dist)
        if name in REARRANGED:
            parameters = REARRANGED[name](*values)
        else:
            parameters = dict(zip(parameter_names(name), values, strict=False))
        rebuilt = _values(getattr(pm, name).dist(**parameters))
        if all(np.allclose(a, b, 1e-6, 0) for a, b in zip(rebuilt, values, strict=True)):
            return name, parameters
    raise ValueError(
        f"The parameters of {dist} cannot be read back. Give the prior by name, as in "
        "priors.Distribution('LogitNormal', mu=0, sigma=1), or subclass priors.Prior."
    )


def _values(dist: Any) -> list[Any]:
    given = dist.owner.op.dist_params(dist.owner)
    if pm.pytensorf.rvs_in_graph(given):
        raise ValueError(
            "The parameters of a prior must be numbers, not random variables. For a hierarchical "
            "prior, subclass priors.Prior."
        )
    return [x.eval(mode=INTERPRETED).squeeze().astype(float) for x in given]
