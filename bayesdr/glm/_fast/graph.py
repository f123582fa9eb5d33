"""A PyMC model's log density, gradient and variables, as formulas over named dimensions.

PyMC and PyTensor derive every formula. The models use only elementwise operations, broadcasting
and reductions, so once each axis has a name, a formula says exactly which loops compute it.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.shape import SpecifyShape

from bayesdr.glm._fast.program import LOG_PRIOR, Layout

type Axes = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    """`op` applied to `args`, then reduced by it `over` some dimensions, if any are given.

    The leaves are "constant", and "free", "data" and "size", whose `value` is a name.
    """

    op: str
    args: tuple["Formula", ...]
    dims: frozenset[str]
    over: frozenset[str]
    value: Any


def formulas(model: pm.Model) -> tuple[Layout, list[Formula], list[Formula]]:
    """The layout; the weighted log density and its gradients; and the layout's outputs."""

    def dims(variable: Any) -> list[str]:
        return list(model.named_vars_to_dims.get(variable.name, ()))

    free = model.free_RVs
    shown = [v for v in free + model.deterministics if not v.name.endswith("_raw")]
    layout = Layout(
        dims=sorted(model.coords, key=lambda dim: dim == "obs"),
        data={v.name.removesuffix("_data"): dims(v) for v in model.data_vars},
        free={v.name: dims(v) for v in free},
        outputs={v.name: dims(v) for v in shown}
        | {LOG_PRIOR + v.name.removesuffix("_raw"): [] for v in free},
    )
    # Not model.logp, whose rewrites would move the priors' divisions into the loops over samples.
    likelihood = (model["weights"] * pm.logp(model["y"], model["y_data"])).sum()
    likelihood, *outputs = model.replace_rvs_by_values([likelihood, *shown])
    density = model.logp(free) + likelihood
    outputs += [term.sum() for term in model.logp(free, jacobian=False, sum=False)]

    leaves = {model.rvs_to_values[v]: ("free", v.name, dims(v)) for v in free}
    leaves |= {v: ("data", v.name.removesuffix("_data"), dims(v)) for v in model.data_vars}
    leaves |= {length: ("size", dim, []) for dim, length in model.dim_lengths.items()}
    gradients: Any = pt.grad(density, model.value_vars)
    return layout, _translate([density, *gradients], leaves), _translate(outputs, leaves)


def _translate(variables: list[Any], leaves: dict[Any, Any]) -> list[Formula]:
    @cache  # so that equal formulas are one object, and are computed once
    def make(
        op: str, *args: Formula, over: Axes = (), value: Any = None, own: Axes = ()
    ) -> Formula:
        reduced = frozenset(filter(None, over))
        dims = frozenset(filter(None, own)).union(*(arg.dims for arg in args)) - reduced
        return Formula(op, args, dims, reduced, value)

    def dimension(length: Any) -> str | None:
        """The dimension whose length this is: one of the model's, or ``x.shape[i]``."""
        if length in leaves:
            return leaves[length][1]
        shape, axis = length.owner.inputs
        return visit(shape.owner.inputs[0])[1][int(axis.data)]

    @cache
    def visit(variable: Any) -> tuple[Formula, Axes]:
        """The formula, and the name of each axis; None where it has length one."""
        if variable in leaves:
            kind, name, dims = leaves[variable]
            return make(kind, value=name, own=tuple(dims)), tuple(dims)
        if isinstance(variable, Constant):
            return make("constant", value=float(variable.data.item())), (None,) * variable.data.ndim
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, CheckAndRaise | SpecifyShape | TypeCastingOp):
            return visit(inputs[0])  # parameters and shapes are checked before sampling
        if isinstance(op, DimShuffle):
            formula, axes = visit(inputs[0])
            return formula, tuple(None if i == "x" else axes[i] for i in op.new_order)
        if isinstance(op, Alloc):
            formula, axes = visit(inputs[0])
            padded = zip((None,) * (variable.ndim - len(axes)) + axes, inputs[1:], strict=True)
            return formula, tuple(dim or dimension(length) for dim, length in padded)
        if not isinstance(op, CAReduce | Elemwise):
            raise NotImplementedError(f"bayesdr cannot compile the operation {op}.")
        name = type(op.scalar_op).__name__.lower()
        args, each = zip(*map(visit, inputs), strict=True)
        axes = tuple(next(filter(None, names), None) for names in zip(*each, strict=True))
        if isinstance(op, CAReduce):
            gone = range(len(axes)) if op.axis is None else op.axis
            over = tuple(axes[i] for i in gone if axes[i])
            left = tuple(dim for i, dim in enumerate(axes) if i not in gone)
            return make(name, *args, over=over) if over else args[0], left
        if name in ("second", "identity", "cast"):  # every value is a double, truth values too
            return args[-1], axes
        return make(name, *args), axes

    return [visit(variable)[0] for variable in variables]
