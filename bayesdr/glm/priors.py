"""Priors on γ, the coefficients of the terms.

Terms have unit scale, so a prior speaks of the change in the linear predictor for one standard
deviation of a term; for a continuous response, that change is in standard deviations of y.
"""

import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from itertools import combinations, permutations, product
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from bayesdr._util.spelling import hint

__all__ = ["Distribution", "Horseshoe", "Normal", "Prior", "Stacking", "StudentT", "as_prior"]


@dataclass(frozen=True)
class Prior:
    """A prior on γ. Its fields reach the PyMC model as data, so new values need no compiling."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            if (
                isinstance(value, bool)
                or not isinstance(value, Real)
                or not 0 < float(value) < np.inf
            ):
                raise ValueError(
                    f"{key} of the {self.name} prior must be a positive number, not {value!r}."
                )
            object.__setattr__(self, key, float(value))

    def parameters(self) -> dict[str, Any]:
        """The hyperparameters, by name."""
        return asdict(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON or TOML, which `as_prior` turns back into this prior."""
        return {"name": self.name, **self.parameters()}

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        """Add variables to the current PyMC model, and return γ as a multiple `unit` of them.

        `given` holds the hyperparameters as tensors. Names that end in ``_raw`` are left out of
        the posterior.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Stacking(Prior):
    """γ = τ·w: a total effect τ ≥ 0, shared among the terms by weights w that sum to 1.

    τ ~ HalfStudentT(nu, scale) and w = softmax(z), z ~ Normal(0, spread). A larger `spread`
    expects fewer terms to carry the weight.
    """

    name = "stacking"
    scale: float = 2.5
    nu: float = 3.0
    spread: float = 2.0

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        size = pm.HalfStudentT("tau_raw", nu=given["nu"], sigma=given["scale"])
        share = pm.math.exp(given["spread"] * pm.Normal("weight_raw", dims=dims))
        weight = pm.Deterministic("weight", share / share.sum(), dims=dims)
        return pm.Deterministic("tau", unit * size) * weight


@dataclass(frozen=True)
class Normal(Prior):
    """Independent γ ~ Normal(0, scale)."""

    name = "normal"
    scale: float = 2.5

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        return unit * pm.Normal("gamma_raw", sigma=given["scale"], dims=dims)


@dataclass(frozen=True)
class StudentT(Prior):
    """Independent γ ~ StudentT(nu, 0, scale), which lets a strong term be large."""

    name = "student_t"
    scale: float = 2.5
    nu: float = 4.0

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        return unit * pm.StudentT("gamma_raw", nu=given["nu"], sigma=given["scale"], dims=dims)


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
class Distribution(Prior):
    """Independent γ from a continuous PyMC distribution: ``Distribution("Laplace", mu=0, b=1)``.

    The distribution is given by name or class. Each parameter is a number, or one per term.
    """

    distribution: str
    arguments: tuple[tuple[str, Any], ...]

    def __init__(self, distribution: str | type, /, **parameters: Any) -> None:
        import pymc as pm

        name = getattr(distribution, "__name__", distribution)
        _require(name, _distributions(), "continuous PyMC distribution")
        make, known = getattr(pm, str(name)).dist, _parameter_names(str(name))
        arguments = []
        for key, value in sorted(parameters.items()):
            _require(key, known, f"parameter of {name}")
            array = np.asarray(value)
            if array.dtype.kind not in "iuf" or array.ndim > 1 or np.isnan(array).any():
                raise ValueError(f"{key} of {name} must be a number or one per term: {value!r}.")
            arguments.append((key, tuple(map(float, array)) if array.ndim else float(array)))
        try:
            dist = make(**{key: np.asarray(value) for key, value in arguments})
            _evaluate(pm.logp(dist, np.full(dist.type.shape, 0.5)))  # runs PyMC's parameter checks
        except (TypeError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise ValueError(f"Invalid {name}({', '.join(known)}) prior: {reason}") from error
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "distribution", name)
        object.__setattr__(self, "arguments", tuple(arguments))

    def __repr__(self) -> str:
        given = "".join(f", {key}={value}" for key, value in self.parameters().items())
        return f"Distribution({self.name!r}{given})"

    def parameters(self) -> dict[str, Any]:
        return {key: np.asarray(value).tolist() for key, value in self.arguments}

    def build(self, dims: tuple[str, ...], unit: Any, **given: Any) -> Any:
        import pymc as pm

        return unit * getattr(pm, self.name)("gamma_raw", **given, dims=dims)


NAMED: dict[str, type[Prior]] = {p.name: p for p in (Stacking, Normal, StudentT, Horseshoe)}


def as_prior(prior: Any) -> Prior:
    """A prior from its name, a mapping ``{"name": ..., **parameters}`` or a PyMC ``.dist()``."""
    if isinstance(prior, Prior):
        return prior
    if getattr(prior, "owner", None):
        return _from_pymc(prior)
    if isinstance(prior, str):
        prior = {"name": prior}
    if not isinstance(prior, Mapping) or not isinstance(prior.get("name"), str):
        raise ValueError(
            f"A prior is one of {', '.join(NAMED)}, an object from bayesdr.priors, a mapping with "
            f"a 'name', or a PyMC distribution such as pm.Laplace.dist(0, 1); not {prior!r}."
        )
    parameters = dict(prior)
    name = parameters.pop("name")
    if name not in NAMED:
        _require(name, [*NAMED, *_distributions()], "prior")
        return Distribution(name, **parameters)
    for key in parameters:
        _require(key, [f.name for f in fields(NAMED[name])], f"parameter of the {name} prior")
    return NAMED[name](**parameters)


def _from_pymc(dist: Any) -> Distribution:
    """Find the named parameters that rebuild a distribution."""
    import pymc as pm

    def values(dist: Any) -> list[Any]:
        given = dist.owner.op.dist_params(dist.owner)
        if pm.pytensorf.rvs_in_graph(given):
            raise ValueError("The parameters of a prior must be numbers, not random variables.")
        return [_evaluate(x).squeeze().tolist() for x in given]

    for name in _distributions():
        family = getattr(pm, name)
        if type(dist.owner.op) is getattr(family, "rv_type", None):
            wanted = values(dist)  # in the order and form of the PyTensor operation, not PyMC's
            for n in range(1, len(wanted) + 1):
                for keys, chosen in product(
                    combinations(_parameter_names(name), n), permutations(wanted, n)
                ):
                    given = dict(zip(keys, chosen, strict=True))
                    with (
                        suppress(TypeError, ValueError, ZeroDivisionError),
                        np.errstate(all="ignore"),
                    ):
                        if values(family.dist(**given)) == wanted:
                            return Distribution(name, **given)
    raise ValueError(
        f"The parameters of {dist} cannot be read back. Give the prior by name, as in "
        "priors.Distribution('Gamma', alpha=2, beta=3)."
    )


def _evaluate(tensor: Any) -> Any:
    from pytensor.compile import Mode

    return tensor.eval(mode=Mode("py", "None"))


def _parameter_names(distribution: str) -> list[str]:
    import pymc as pm

    names = inspect.signature(getattr(pm, distribution).dist).parameters
    return [name for name in names if not name.endswith("args")]


def _distributions() -> list[str]:
    """PyMC's proper, univariate, continuous distributions that are set by numbers."""
    from pymc.distributions import continuous

    return sorted(set(continuous.__all__) - {"Flat", "HalfFlat", "Interpolated", "PolyaGamma"})


def _require(name: Any, known: Iterable[str], what: str) -> None:
    known = list(known)
    if name not in known:
        raise ValueError(f"{name!r} is not a {what}. {hint(str(name), known)}")
