"""Priors on γ, the coefficients of the terms, and on the intercept and the covariates' β.

Terms have unit scale, so a prior speaks of the change in the linear predictor for one standard
deviation of a term; for a continuous response, that change is in standard deviations of y.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from bayesdr._util.spelling import hint
from bayesdr.glm.tensors import in_units, spiked_half_t

__all__ = ["Distribution", "Horseshoe", "Normal", "Prior", "Stacking", "StudentT", "as_prior"]

POSITIVE = ("scale", "slab_scale", "nu", "spread")


@dataclass(frozen=True)
class Prior:
    """A prior on γ. For one of your own, subclass this or any other prior and define `build`.

    If the subclass is a frozen dataclass, its fields are numbers, or one number for each term.
    They reach the PyMC model as data, so that new values need no compiling.

    Examples
    --------
    >>> class Pooled(Prior):
    ...     def build(self, dims, unit):
    ...         spread = pm.HalfNormal("spread")
    ...         return unit * spread * pm.Normal("gamma_raw", dims=dims)
    """

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            if key in POSITIVE:
                is_number = isinstance(value, Real) and not isinstance(value, bool)
                if not is_number or not 0 < value < np.inf:
                    raise ValueError(
                        f"{key} of the {self.name} prior must be a positive number, not {value!r}."
                    )
                object.__setattr__(self, key, float(value))

    def parameters(self) -> dict[str, Any]:
        """The hyperparameters, by name."""
        return {key: np.asarray(value).tolist() for key, value in asdict(self).items()}

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON or TOML, which `as_prior` turns back into this prior.

        Code is not data, so a user's prior comes back as a `Missing` one that describes it.
        """
        if type(self) not in (*NAMED.values(), Distribution):
            return {"name": self.name, "user_defined": self.parameters()}
        return {"name": self.name, **self.parameters()}

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        """Add variables to the current PyMC model, and return γ as a multiple `unit` of them.

        Parameters
        ----------
        dims : the dimensions of γ.
        unit : the scale of the linear predictor: 1, or the standard deviation of a continuous y.
        given : the hyperparameters, as tensors.
        """
        raise NotImplementedError


class Independent(Prior):
    """A prior under which each coefficient has the same distribution, or one of its own.

    Only these can be the prior of the intercept or of the covariates.
    """

    def variable(self, name: str, dims: tuple[str, ...], **given: Any) -> Any:
        """Add the coefficients to the current PyMC model, under this name."""
        raise NotImplementedError

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        return unit * self.variable("gamma_raw", dims, **given)


@dataclass(frozen=True)
class Stacking(Prior):
    """γ = τ·w: a total effect τ ≥ 0, shared among the terms by weights w that sum to 1.

    τ ~ HalfStudentT(nu, scale), or with probability `spike` a 25th of that, for genes that say
    next to nothing. w = softmax(z), z ~ Normal(0, spread): a larger `spread` expects fewer terms
    to carry the weight.
    """

    name = "stacking"
    scale: float = 2.5
    nu: float = 3.0
    spread: float = 2.0
    spike: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.spike, Real) or not 0 <= self.spike < 1:
            raise ValueError(f"spike must be a probability below 1, not {self.spike!r}.")

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        total = partial(spiked_half_t, nu=given["nu"], scale=given["scale"], spike=given["spike"])
        tau = in_units("tau", total, unit)
        share = pm.math.exp(given["spread"] * pm.Normal("weight_raw", dims=dims))
        weight = pm.Deterministic("weight", share / share.sum(), dims=dims)
        return tau * weight


@dataclass(frozen=True)
class Normal(Independent):
    """Independent γ ~ Normal(0, scale)."""

    name = "normal"
    scale: float = 2.5

    def variable(self, name: str, dims: tuple[str, ...], **given: Any) -> Any:
        import pymc as pm

        return pm.Normal(name, sigma=given["scale"], dims=dims)


@dataclass(frozen=True)
class StudentT(Independent):
    """Independent γ ~ StudentT(nu, 0, scale), which lets a strong term be large."""

    name = "student_t"
    scale: float = 2.5
    nu: float = 4.0

    def variable(self, name: str, dims: tuple[str, ...], **given: Any) -> Any:
        import pymc as pm

        return pm.StudentT(name, nu=given["nu"], sigma=given["scale"], dims=dims)


@dataclass(frozen=True)
class Horseshoe(Prior):
    """The regularised horseshoe, for many terms of which few matter.

    γ ~ Normal(0, s) with 1/s² = 1/(τλ)² + 1/slab_scale², a global τ ~ HalfCauchy(scale) and a
    λ ~ HalfCauchy(1) for each coefficient.
    """

    name = "horseshoe"
    scale: float = 0.3
    slab_scale: float = 2.5

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        overall = pm.HalfCauchy("global_scale", given["scale"])
        local = pm.HalfCauchy("local_scale_raw", 1.0, dims=dims)
        precision = 1 / (overall * local) ** 2 + 1 / given["slab_scale"] ** 2
        return unit * pm.Normal("gamma_raw", dims=dims) / pm.math.sqrt(precision)


@dataclass(frozen=True, init=False, repr=False)
class Distribution(Independent):
    """Independent γ from a continuous PyMC distribution: ``Distribution("Laplace", mu=0, b=1)``.

    The distribution is given by name or class. Each parameter is a number, or one per term.
    """

    distribution: str
    arguments: tuple[tuple[str, Any], ...]

    def __init__(self, distribution: str | type, /, **parameters: Any) -> None:
        from bayesdr.glm import distributions

        name = str(getattr(distribution, "__name__", distribution))
        _require(name, distributions.NAMES, "continuous PyMC distribution")
        arguments = []
        for key, value in sorted(parameters.items()):
            _require(key, distributions.parameter_names(name), f"parameter of {name}")
            array = np.asarray(value)
            if array.dtype.kind not in "iuf" or array.ndim > 1 or np.isnan(array).any():
                raise ValueError(f"{key} of {name} must be a number or one per term: {value!r}.")
            arguments.append((key, tuple(map(float, array)) if array.ndim else float(array)))
        distributions.validate(name, dict(arguments))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "distribution", name)
        object.__setattr__(self, "arguments", tuple(arguments))

    def __repr__(self) -> str:
        given = "".join(f", {key}={value}" for key, value in self.parameters().items())
        return f"Distribution({self.name!r}{given})"

    def parameters(self) -> dict[str, Any]:
        return {key: np.asarray(value).tolist() for key, value in self.arguments}

    def variable(self, name: str, dims: tuple[str, ...], **given: Any) -> Any:
        import pymc as pm

        return getattr(pm, self.distribution)(name, **given, dims=dims)


@dataclass(frozen=True, init=False)
class Missing(Prior):
    """In a loaded model, what is known of a user's prior. Predictions do not need its code."""

    settings: dict[str, Any]

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "settings", dict(settings))

    def parameters(self) -> dict[str, Any]:
        return self.settings

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        raise ValueError(
            f"A saved model does not hold the code of the {self.name} prior. It can predict, but "
            "to fit it again, first give it the prior with set_params(prior=...)."
        )


NAMED: dict[str, type[Prior]] = {p.name: p for p in (Stacking, Normal, StudentT, Horseshoe)}


def as_prior(prior: Any) -> Prior:
    """Read a prior in any of the forms that estimators take.

    Parameters
    ----------
    prior : a `Prior`, its name, a mapping ``{"name": ..., **parameters}`` or a PyMC ``.dist()``.

    Returns
    -------
    Prior

    Examples
    --------
    >>> as_prior({"name": "student_t", "nu": 7})
    StudentT(scale=2.5, nu=7.0)
    """
    if isinstance(prior, Prior):
        return prior
    if getattr(prior, "owner", None):
        from bayesdr.glm.distributions import describe

        name, parameters = describe(prior)
        return Distribution(name, **parameters)
    if isinstance(prior, str):
        prior = {"name": prior}
    if not isinstance(prior, Mapping) or not isinstance(prior.get("name"), str):
        raise ValueError(
            f"A prior is one of {', '.join(NAMED)}, an object from bayesdr.priors, a mapping with "
            f"a 'name', or a PyMC distribution such as pm.Laplace.dist(0, 1); not {prior!r}."
        )
    parameters = dict(prior)
    name = parameters.pop("name")
    if "user_defined" in parameters:
        return Missing(name, parameters["user_defined"])
    if name not in NAMED:
        from bayesdr.glm.distributions import NAMES

        _require(name, [*NAMED, *NAMES], "prior")
        return Distribution(name, **parameters)
    for key in parameters:
        _require(key, [f.name for f in fields(NAMED[name])], f"parameter of the {name} prior")
    return NAMED[name](**parameters)


def _require(name: Any, known: Iterable[str], what: str) -> None:
    known = list(known)
    if name not in known:
        raise ValueError(f"{name!r} is not a {what}. {hint(str(name), known)}")
