"""A PyMC model's log density, gradient and variables, as formulas over named dimensions.

PyMC and PyTensor derive every formula. If a model uses only elementwise operations, broadcasting
and reductions, and each axis has a name of its own, a formula says exactly which loops compute it.
Any other model is refused.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.shape import Shape, SpecifyShape
from pytensor.tensor.subtensor import Subtensor

from bayesdr.glm._fast.layout import LOG_PRIOR, Layout
from bayesdr.glm._fast.machine import Refused

type Axes = tuple[str | None, ...]  # the name of each axis, or None where its length is one

REDUCTIONS = {"add": 0.0, "maximum": -np.inf, "and": 1.0}  # with the value of an empty one


@dataclass(frozen=True, eq=False)
class Formula:
    """`op` applied to `args`; or, if dimensions are `reduced`, applied along them to one `arg`.

    The leaves are "constant", and "free", "data" and "size", whose `value` is a name.
    """

    op: str
    args: tuple["Formula", ...]
    dims: frozenset[str]
    reduced: frozenset[str]
    value: Any


def formulas(model: pm.Model) -> tuple[Layout, list[Formula], list[Formula]]:
    """The layout; the log density and its gradients; and the layout's outputs.

    The log likelihood of the observed variable is weighted by the data called "weights".
    """
    if model.potentials:
        raise Refused("a potential")
    if len(model.observed_RVs) != 1 or "weights" not in model:
        raise Refused("anything but one observed variable with weights")
    if model.discrete_value_vars:
        raise Refused("a discrete variable")

    def dims(variable: Any) -> tuple[str, ...]:
        names = model.named_vars_to_dims.get(variable.name, ())
        if len(names) != variable.ndim or None in names:
            raise Refused(f"{variable.name}, which has an axis without a name")
        return _distinct(tuple(names))

    free, (observed,) = model.free_RVs, model.observed_RVs
    shown = free + model.deterministics
    layout = Layout(
        dims=sorted(model.coords, key=lambda dim: dim == "obs"),
        data={v.name: dims(v) for v in model.data_vars},
        free={v.name: dims(v) for v in free},
        outputs={v.name: dims(v) for v in shown} | {LOG_PRIOR + v.name: () for v in free},
    )
    # Not model.logp, whose rewrites would move the priors' divisions into the loops over samples.
    likelihood = model["weights"] * pm.logp(observed, model.rvs_to_values[observed])
    likelihood, *outputs = model.replace_rvs_by_values([likelihood.sum(), *shown])
    density = model.logp(free) + likelihood
    outputs += [term.sum() for term in model.logp(free, jacobian=False, sum=False)]
    gradients: Any = pt.grad(density, model.value_vars)

    leaves = {model.rvs_to_values[v]: ("free", v.name, dims(v)) for v in free}
    leaves |= {v: ("data", v.name, dims(v)) for v in model.data_vars}
    leaves |= {length: ("size", dim, ()) for dim, length in model.dim_lengths.items()}
    translator = Translator(leaves)
    logp = translator.result(density, ())
    for condition in translator.conditions:  # as in PyMC, a bad parameter has no density
        logp = _make("switch", condition, logp, _make("constant", value=-np.inf))
    return (
        layout,
        [logp, *map(translator.result, gradients, layout.free.values())],
        list(map(translator.result, outputs, layout.outputs.values())),
    )


class Translator:
    """Turns PyTensor variables into formulas, and gathers the conditions that PyMC checks."""

    def __init__(self, leaves: dict[Any, tuple[str, str, tuple[str, ...]]]) -> None:
        self.leaves = leaves
        self.conditions: list[Formula] = []
        self.visit = cache(self._visit)

    def result(self, variable: Any, dims: tuple[str, ...]) -> Formula:
        formula, axes = self.visit(variable)
        if _broadcast([axes, dims]) != dims:
            raise Refused(f"axes {axes} that are declared as {dims}")
        return formula

    def _visit(self, variable: Any) -> tuple[Formula, Axes]:
        if variable in self.leaves:
            kind, name, dims = self.leaves[variable]
            return _make(kind, value=name, own=dims), dims
        if isinstance(variable, Constant) and np.size(variable.data) == 1:
            axes: Axes = (None,) * np.ndim(variable.data)
            return _make("constant", value=float(variable.data.item())), axes
        if variable.owner is None:
            raise Refused(f"{variable}, which is neither one number nor named data")
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, CheckAndRaise):
            self.conditions += [self.visit(condition)[0] for condition in inputs[1:]]
            return self.visit(inputs[0])
        if isinstance(op, SpecifyShape | ViewOp | ScalarFromTensor):
            return self.visit(inputs[0])
        if isinstance(op, DimShuffle):
            formula, axes = self.visit(inputs[0])
            if any(axes[i] for i in op.drop):
                raise Refused("the dropping of a named axis")
            return formula, tuple(None if i == "x" else axes[i] for i in op.new_order)
        if isinstance(op, Alloc):
            formula, axes = self.visit(inputs[0])
            wanted = tuple(map(self._dimension, inputs[1:]))
            return formula, _broadcast([(None,) * (len(wanted) - len(axes)) + axes, wanted])
        if isinstance(op, CAReduce):
            return self._reduction(op, inputs[0])
        if isinstance(op, Elemwise):
            return self._elementwise(variable)
        raise Refused(f"the operation {op}")

    def _elementwise(self, variable: Any) -> tuple[Formula, Axes]:
        name, inputs = _name(variable.owner.op), variable.owner.inputs
        args, each = zip(*map(self.visit, inputs), strict=True)
        if name == "cast":  # every value is held as a double
            if np.can_cast(inputs[0].dtype, variable.dtype):
                name = "identity"
            else:
                name = "trunc" if variable.dtype == "int64" else f"cast to {variable.dtype}"
        if name in ("and", "or", "invert") and variable.dtype != "bool":
            raise Refused(f"the bitwise {name}")
        if name in ("second", "identity"):
            return args[-1], _broadcast(each)
        return _without_powers(name, args), _broadcast(each)

    def _reduction(self, op: Any, operand: Any) -> tuple[Formula, Axes]:
        name = _name(op)
        if name not in REDUCTIONS or (name == "and" and operand.dtype != "bool"):
            raise Refused(f"the reduction {op}")
        if operand.owner and isinstance(operand.owner.op, MakeVector) and op.axis != ():
            formula = _make("constant", value=REDUCTIONS[name])
            for part in operand.owner.inputs:
                formula = _make(name, formula, self.visit(part)[0])
            return formula, ()
        formula, axes = self.visit(operand)
        gone = range(len(axes)) if op.axis is None else op.axis
        reduced = tuple(axes[i] for i in gone if axes[i])
        left = tuple(dim for i, dim in enumerate(axes) if i not in gone)
        return _make(name, formula, reduced=reduced) if reduced else formula, left

    def _dimension(self, length: Any) -> str | None:
        """The dimension whose length this is: one of the model's, ``x.shape[i]``, or 1."""
        if length in self.leaves and self.leaves[length][0] == "size":
            return self.leaves[length][1]
        if isinstance(length, Constant) and length.data == 1:
            return None
        if length.owner and isinstance(length.owner.op, Subtensor):
            shape, axis = length.owner.inputs
            if shape.owner and isinstance(shape.owner.op, Shape) and isinstance(axis, Constant):
                return self.visit(shape.owner.inputs[0])[1][int(axis.data)]
        raise Refused(f"the length {length}, which is not a named dimension's")


@cache  # so that equal formulas are one object, and are computed once
def _make(
    op: str, *args: Formula, reduced: Axes = (), value: Any = None, own: Axes = ()
) -> Formula:
    gone = frozenset(filter(None, reduced))
    dims = frozenset(filter(None, own)).union(*(arg.dims for arg in args)) - gone
    return Formula(op, args, dims, gone, value)


def _without_powers(op: str, args: tuple[Formula, ...]) -> Formula:
    """The formula, with x² and the x²⁻¹ of its gradient written out.

    A call to `pow` would keep LLVM from taking several samples at once.
    """
    constants = [arg.value if arg.op == "constant" else None for arg in args]
    if op == "sub" and None not in constants:
        return _make("constant", value=args[0].value - args[1].value)
    if op == "pow" and constants[1] in (1, 2):
        return args[0] if constants[1] == 1 else _make("sqr", args[0])
    return _make(op, *args)


def _name(op: Any) -> str:
    """The name of an operation's scalar function, if that is PyTensor's own."""
    function = type(op.scalar_op)
    if not function.__module__.startswith("pytensor.scalar."):
        raise Refused(f"the function {function.__name__}")
    return function.__name__.lower()


def _broadcast(each: Any) -> Axes:
    """The axes of an elementwise result."""
    axes = []
    for names in zip(*each, strict=True):
        named = set(names) - {None}
        if len(named) > 1:
            raise Refused(f"an axis with the names {sorted(named)}")
        axes.append(named.pop() if named else None)
    return _distinct(tuple(axes))


def _distinct[T: Axes](axes: T) -> T:
    named = [dim for dim in axes if dim]
    if len(set(named)) < len(named):
        raise Refused(f"the repeated dimensions {axes}")
    return axes
