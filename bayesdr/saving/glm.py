"""The saved form of a GLM: its posterior, and the parts that say what the draws mean.

A part of the user's own is saved by its class's name and its attributes. A file cannot bring code,
so `load` must be given the class. A prior is not needed to predict, and is only described.
"""

from collections.abc import Mapping
from typing import Any

from bayesdr.glm import Component, Family, Posterior, RandomIntercept, as_prior
from bayesdr.glm.components import CovariateSlopes, GeneTerms, Intercept
from bayesdr.responses import FAMILIES
from bayesdr.saving.manifest import Saved

#: The user's own classes, by name.
type OwnParts = Mapping[str, type]


class MissingPart(Exception):
    """The file needs a class of the user's own."""


def _write_own(part: Any) -> Saved:
    return {"own": type(part).__name__, "attributes": dict(vars(part))}


def _read_own(saved: Saved, own: OwnParts) -> Any:
    if (name := saved["own"]) not in own:
        raise MissingPart(
            f"The model has a part of your own, {name}, and a file holds no code. Load it in "
            f"Python with its class: bayesdr.load(path, parts=[{name}])."
        )
    part: Any = object.__new__(own[name])
    vars(part).update(saved["attributes"])
    return part


def write_family(family: Family) -> Saved:
    built_in = type(family) is type(FAMILIES.get(getattr(family, "name", "")))
    return {"name": family.name} if built_in else _write_own(family)


def read_family(saved: Saved, own: OwnParts) -> Family:
    return _read_own(saved, own) if "own" in saved else FAMILIES[saved["name"]]


def write_component(part: Component) -> Saved:
    if type(part) is Intercept:
        return {"role": "intercept", "prior": part.prior.to_dict()}
    if type(part) is CovariateSlopes:
        return {"role": "covariates", "prior": part.prior.to_dict(), "columns": part.columns}
    if type(part) is GeneTerms:
        return {"role": "terms", "prior": part.prior.to_dict()}
    if type(part) is RandomIntercept:
        saved = {"column": part.column, "scale": part.scale, "levels": vars(part).get("levels")}
        return {"role": "random_intercept"} | saved
    return _write_own(part)


def read_component(saved: Saved, own: OwnParts) -> Component:
    match saved.get("role"):
        case "intercept":
            return Intercept(as_prior(saved["prior"]))
        case "covariates":
            return CovariateSlopes(as_prior(saved["prior"]), saved.get("columns"))
        case "terms":
            return GeneTerms(as_prior(saved["prior"]))
        case "random_intercept":
            part = RandomIntercept(saved.get("column"), saved["scale"])
            if "levels" in saved:
                part.levels = saved["levels"]
            return part
    return _read_own(saved, own)


def write_posterior(posterior: Posterior) -> Saved:
    return {
        "family": write_family(posterior.family),
        "summands": [write_component(part) for part in posterior.components],
        "draws": posterior.draws,
        "sampler": posterior.stats,
        "log_prior": posterior.log_prior,
        "constants": posterior.constants,
        "axes": {name: list(dims) for name, dims in posterior.dims.items()},
    }


def read_posterior(saved: Saved, own: OwnParts) -> Posterior:
    return Posterior(
        read_family(saved["family"], own),
        [read_component(part, own) for part in saved["summands"]],
        saved["draws"],
        saved["sampler"],
        saved["log_prior"],
        saved["constants"],
        {name: tuple(dims) for name, dims in saved["axes"].items()},
    )
