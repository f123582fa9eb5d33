"""Hold a compiled program to PyMC's own evaluation of the model."""

from typing import Any

import numpy as np
import pymc as pm

from bayesdr._util.arrays import Array
from bayesdr.glm._fast.layout import count_cells, unpack
from bayesdr.glm._fast.machine import Refused
from bayesdr.glm._fast.program import Program
from bayesdr.glm.public import interpret

N_SAMPLES = 37  # enough for a loop's vectorised part and its remainder
STEP = 1e-5


def check(program: Program, model: pm.Model) -> None:
    """Refuse a program whose log density, gradient or variables are not PyMC's at a random point.

    The gradient is held to differences of PyMC's density, along a direction in each variable.
    """
    rng, layout = np.random.default_rng(0), program.layout
    data = _trial_data(model, rng)
    sizes = layout.sizes(data)
    *priors, likelihood = model.logp(model.free_RVs + model.observed_RVs, sum=False)
    density = sum(term.sum() for term in [*priors, model["weights"] * likelihood])
    shown = model.replace_rvs_by_values(model.free_RVs + model.deterministics)
    lengths = [model.dim_lengths[dim] for dim in sizes]
    inputs = [*model.value_vars, *model.data_vars, *lengths]
    placeholders = [variable.type() for variable in inputs]
    function = interpret(
        placeholders, [density, *shown], givens=list(zip(inputs, placeholders, strict=True))
    )

    def reference(point: Array) -> list[Any]:
        return function(
            *unpack(point, layout.free, sizes).values(), *data.values(), *sizes.values()
        )

    point = rng.uniform(-0.5, 0.5, count_cells(layout.free, sizes))
    logp, gradient, outputs = program.evaluate(data, point)
    expected, *variables = reference(point)
    _require(logp, expected, 1e-9, "log density")
    flat = np.concatenate([np.ravel(values) for values in variables])
    _require(outputs[: len(flat)], flat, 1e-9, "variables")
    for cells in unpack(np.arange(len(point)), layout.free, sizes).values():
        step = np.zeros(len(point))
        step[cells] = STEP * rng.uniform(0.5, 1, cells.shape)
        rise = (reference(point + step)[0] - reference(point - step)[0]) / 2
        _require(gradient @ step / STEP, rise / STEP, 1e-4, "gradient")


def _trial_data(model: pm.Model, rng: np.random.Generator) -> dict[str, Array]:
    """Some of the model's samples. So that all its code is run, nothing is empty or weighs 1."""
    rows = rng.integers(len(model["weights"].get_value()), size=N_SAMPLES)
    data = {}
    for variable in model.data_vars:
        values, dims = variable.get_value(), model.named_vars_to_dims.get(variable.name, ())
        if "obs" in dims:
            values = values.take(rows, axis=dims.index("obs"))
        if variable.name == "weights" or not values.size:
            values = rng.uniform(0.5, 1, [size or 2 for size in values.shape])
        data[variable.name] = values
    return data


def _require(found: Any, expected: Any, tolerance: float, what: str) -> None:
    if not (np.isfinite(expected).all() and np.allclose(found, expected, tolerance, tolerance)):
        raise Refused(f"code whose {what} could not be matched with PyMC's")
