"""The PyMC model: the one definition of every GLM, for users and for the compiler alike."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors

from bayesdr._util.arrays import Array
from bayesdr.glm.components import Component
from bayesdr.glm.family import Data, Family, Values, as_in_pymc, name_in_pymc, sizes_of
from bayesdr.glm.public import interpret


def define(
    family: Family,
    components: Sequence[Component],
    data: Data,
    coords: Mapping[str, Any],
    of_response: Collection[str] = (),
    general: bool = False,
) -> pm.Model:
    """Build the model: η is the sum of the components, and the family observes y.

    A `general` model is valid for any data of the same layout: it keeps components that have no
    columns, and leaves weighting the likelihood to its caller.
    """
    with pm.Model(coords=coords) as model:
        given = _tensors(data, of_response, general)
        summands = [
            _summand(component, given, family)
            for component in components
            if general or not component.is_empty(coords)
        ]
        eta = sum(summands[1:], summands[0])
        if eta.ndim < 1 + family.per_class:  # an intercept alone
            eta = eta + given["terms"].sum(axis=1)  # zeros, as there are no terms
        family.observe(eta, given)
        if "y" not in model or model["y"] not in model.observed_RVs:
            raise ValueError(f"{family!r} must observe data['y'] in a variable named 'y'.")
        if not general and (data["weights"][1] != 1).any():
            repeated = (given["weights"] - 1) * pm.logp(model["y"], given["y"])
            pm.Potential("replicates", repeated)
    return model


def evaluate_summand(
    component: Component, components: Sequence[Component], data: Data, draws: Values
) -> Array:
    """What a component's `build` gives at each draw, for one that has no `evaluate` of its own."""
    coords: dict[str, Any] = {dim: range(size) for dim, size in sizes_of(data).items()}
    for part in components:
        coords |= part.coords()
    with pm.Model(coords=coords) as model:
        given = _tensors(data)
        # It may use the variables of other components, of those whose code is here.
        usable = [part for part in components if part.has_its_code and not part.is_empty(coords)]
        built = {id(part): part.build(given) for part in usable}
    at_draw = _function_of_draws(model, built[id(component)], draws)
    return np.array([at_draw(i) for i in range(len(draws["intercept"]))])


def log_likelihood(model: pm.Model, draws: Values) -> Array:
    """PyMC's log density of each observed value, at the first draw."""
    return _function_of_draws(model, pm.logp(model["y"], model.rvs_to_values[model["y"]]), draws)(0)


def _function_of_draws(model: pm.Model, tensor: Any, draws: Values) -> Callable[[int], Array]:
    """A function that evaluates a tensor with the model's variables at their i-th draws."""
    named = [v for v in model.free_RVs + model.deterministics if v.name in draws]
    needed = set(ancestors([tensor], blockers=named))
    if lacking := [v.name for v in model.free_RVs if v in needed and v not in named]:
        raise ValueError(f"The posterior has no draws of {lacking[0]}, which the model now needs.")
    used = [variable for variable in named if variable in needed]
    inputs = [variable.type() for variable in used]
    function = interpret(inputs, [tensor], givens=list(zip(used, inputs, strict=True)))
    return lambda i: function(*(np.asarray(draws[v.name][i], v.dtype) for v in used))[0]


def _tensors(
    data: Data, of_response: Collection[str] = (), general: bool = False
) -> dict[str, Any]:
    """A `pm.Data` for each array, by the names that families and components use.

    For users, what describes the training responses has no named dimension of samples, so that
    `pm.set_data` needs only the inputs of new samples.
    """
    given: dict[str, Any] = {"centre": 0.0, "unit": 1.0}
    shown = data if general else as_in_pymc(data)
    for name, (dims, values) in zip(data, shown.values(), strict=True):
        if "obs" in dims and name in of_response and not general:
            dims = ()
        given[name] = pm.Data(name_in_pymc(name), values, dims=dims or None)
    terms, shape = given["terms"], data["terms"][1].shape
    if terms.ndim < len(shape):
        given["terms"] = terms.reshape((terms.shape[0], *shape[1:]))
    return given


def _summand(component: Component, given: Mapping[str, Any], family: Family) -> Any:
    summand = component.build(given)
    wanted = 1 + family.per_class
    if getattr(summand, "ndim", None) not in (wanted, wanted - component.same_for_all_samples):
        axes = "samples × classes, as `coefficients` gives" if family.per_class else "samples"
        raise ValueError(f"The `build` of {component!r} must return a tensor of {axes}.")
    return summand
