"""Write a model's formulas as LLVM loops, in two functions with the C signatures of nutpie's.

``density(n, point, gradient, logp, table)`` and ``expand(n, m, point, outputs, table)`` return 0
on success. `table` holds the size of each dimension and then the data, all in 8-byte cells, so
the code is valid for data of any size.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import Any

import pymc as pm
from llvmlite import ir

from bayesdr.glm._fast.functions import INT, REAL, Functions, declare
from bayesdr.glm._fast.graph import REDUCTIONS, Formula, formulas
from bayesdr.glm._fast.layout import Layout
from bayesdr.glm._fast.machine import PREFIX
from bayesdr.glm._fast.schedule import Pass, schedule

type Stored = tuple[Any, Sequence[str]]  # an address, and the dimensions of the array there

POINTER = REAL.as_pointer()


def compile_model(model: pm.Model) -> tuple[Layout, str]:
    """The layout of the functions' arguments, and their LLVM source."""
    layout, (logp, *gradients), outputs = formulas(model)
    module = ir.Module()

    f = Writer(module, "density", [INT, POINTER, POINTER, POINTER, POINTER], 1, layout)
    f.compute([logp, *gradients])
    f.write(f.function.args[2], gradients, list(layout.free.values()))
    f.write(f.function.args[3], [logp], [()])
    f.finish()

    f = Writer(module, "expand", [INT, INT, POINTER, POINTER, POINTER], 2, layout)
    f.compute(outputs)
    f.write(f.function.args[3], outputs, list(layout.outputs.values()))
    f.finish(check=False)
    return layout, str(module)


class Writer:
    """Writes one function. Its first block finds the arrays and takes the working memory."""

    def __init__(
        self, module: ir.Module, name: str, arguments: list[Any], point: int, layout: Layout
    ) -> None:
        self.module, self.layout = module, layout
        self.function = ir.Function(module, ir.FunctionType(INT, arguments), name)
        for argument in self.function.args[point:]:
            argument.add_attribute("noalias")
        self.setup = ir.IRBuilder(self.function.append_basic_block())
        self.code = ir.IRBuilder(self.function.append_basic_block())
        self.apply = Functions(self.code)
        self.memory, self.used = self.setup.alloca(POINTER), INT(1)
        self.total = self.variable(REAL(0))  # of all that is written: finite if everything is
        self.index: dict[str, Any] = {}
        self.stored: dict[Formula, Stored] = {}
        self.current: dict[Formula, Any] = {}  # values at the indices of the pass being written
        self.accesses = _distinct(module, [])

        table = self.function.args[-1]
        head = self.setup.bitcast(table, INT.as_pointer())
        self.sizes = {
            dim: self.setup.load(self.setup.gep(head, [INT(i)]))
            for i, dim in enumerate(layout.dims)
        }
        self.inputs = {}
        for kind, cursor, arrays in (
            ("free", self.function.args[point], layout.free),
            ("data", self.setup.gep(table, [INT(len(layout.dims))]), layout.data),
        ):
            for key, dims in arrays.items():
                self.inputs[kind, key] = cursor, layout.in_order(dims) if kind == "data" else dims
                cursor = self.setup.gep(cursor, [self.cells(dims)])

    def compute(self, results: list[Formula]) -> None:
        """Store all that the results need and that is not simply written out where it is used."""
        for step in schedule(results):
            arrays: dict[Formula, Stored] = {}
            for formula in step.formulas:
                if formula in step.kept:
                    dims = self.layout.in_order(formula.dims)
                    arrays[formula] = self.allocate(dims), dims
                if formula.reduced:
                    with self.loops(dims):
                        self.put(REAL(REDUCTIONS[formula.op]), self.at(*arrays[formula]))
            self.run(step, arrays)
            self.stored |= arrays

    def run(self, step: Pass, arrays: dict[Formula, Stored]) -> None:
        """One nest of loops. The samples are innermost, where LLVM takes several at once."""
        dims = self.layout.in_order(step.dims)
        outer, inner = dims[:-1], dims[-1:]
        with self.loops(outer):
            running = {
                formula: self.variable(self.get(self.at(*arrays[formula])))
                for formula in step.formulas
                if formula.reduced.intersection(inner)
            }
            with self.loops(inner):
                for formula in step.formulas:
                    if formula.reduced:
                        cell = running.get(formula) or self.at(*arrays[formula])
                        self.accumulate(formula.op, cell, self.read(formula.args[0]))
                    else:
                        self.current[formula] = self.read(formula)
                        if formula in arrays:
                            self.put(self.current[formula], self.at(*arrays[formula]))
            for formula, cell in running.items():
                self.put(self.get(cell), self.at(*arrays[formula]))
        self.current.clear()

    def write(self, cursor: Any, results: list[Formula], shapes: list[tuple[str, ...]]) -> None:
        """Write arrays one after another."""
        for formula, dims in zip(results, shapes, strict=True):
            with self.loops(dims):
                value = self.read(formula)
                self.put(value, self.at(cursor, dims))
                self.accumulate("add", self.total, value)
            cursor = self.code.gep(cursor, [self.cells(dims)])

    def finish(self, check: bool = True) -> None:
        """Return 1 if `check` finds a value that is not finite, and −1 if memory is short."""
        setup, code = self.setup, self.code
        malloc = declare(self.module, PREFIX + "malloc", POINTER, INT)
        malloc.return_value.add_attribute("noalias")
        memory = setup.call(malloc, [setup.mul(self.used, INT(8))])
        setup.store(memory, self.memory)
        with setup.if_then(setup.icmp_unsigned("==", memory, POINTER(None))):
            setup.ret(INT(-1))
        setup.branch(self.function.blocks[1])
        code.call(declare(self.module, PREFIX + "free", ir.VoidType(), POINTER), [memory])
        size = self.apply("abs", code.load(self.total))
        failed = code.fcmp_unordered("==", size, REAL(float("inf")))
        code.ret(code.zext(failed, INT) if check else INT(0))

    def read(self, formula: Formula) -> Any:
        """A formula's value at the current indices."""
        if formula in self.current:
            return self.current[formula]
        if formula.op == "constant":
            return REAL(formula.value)
        if formula.op == "size":
            return self.code.sitofp(self.sizes[formula.value], REAL)
        array = self.stored.get(formula) or self.inputs.get((formula.op, formula.value))
        if array:
            return self.get(self.at(*array))
        self.apply.inline = "obs" in self.index
        return self.apply(formula.op, *map(self.read, formula.args))

    def accumulate(self, op: str, cell: Any, value: Any) -> None:
        old = self.get(cell)
        new = self.code.fadd(old, value, flags=["reassoc"]) if op == "add" else None
        self.put(new or self.apply(op, old, value), cell)

    def get(self, cell: Any) -> Any:
        value = self.code.load(cell)
        value.set_metadata("llvm.access.group", self.accesses)
        return value

    def put(self, value: Any, cell: Any) -> None:
        self.code.store(value, cell).set_metadata("llvm.access.group", self.accesses)

    @contextmanager
    def loops(self, dims: Sequence[str]) -> Iterator[None]:
        with ExitStack() as stack:
            for dim in dims:
                stack.enter_context(self.loop(dim))
            yield

    @contextmanager
    def loop(self, dim: str) -> Iterator[None]:
        code, counter = self.code, self.variable(INT(0))
        test, body, after = (self.function.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        self.index[dim] = code.load(counter)
        code.cbranch(code.icmp_signed("<", self.index[dim], self.sizes[dim]), body, after)
        code.position_at_end(body)
        yield
        code.store(code.add(self.index.pop(dim), INT(1), flags=["nsw"]), counter)
        # Turns of the loop over samples share no array cell. Other loops are too short to gain.
        hints: list[Any] = [["llvm.loop.vectorize.width", ir.IntType(32)(1)]]
        if dim == "obs":
            hints = [["llvm.loop.parallel_accesses", self.accesses]]
        code.branch(test).set_metadata("llvm.loop", _distinct(self.module, hints))
        code.position_at_end(after)

    def at(self, base: Any, dims: Sequence[str]) -> Any:
        """The address of an array's element at the current indices."""
        offset = INT(0)
        for dim in dims:
            offset = self.code.add(self.code.mul(offset, self.sizes[dim]), self.index[dim])
        return self.code.gep(base, [offset], inbounds=True)

    def allocate(self, dims: Sequence[str]) -> Any:
        if not dims:
            return self.setup.alloca(REAL)
        start, self.used = self.used, self.setup.add(self.used, self.cells(dims))
        return self.code.gep(self.code.load(self.memory), [start])

    def variable(self, value: Any) -> Any:
        cell = self.setup.alloca(value.type)
        self.code.store(value, cell)
        return cell

    def cells(self, dims: Sequence[str]) -> Any:
        return reduce(self.setup.mul, (self.sizes[dim] for dim in dims), INT(1))


class _Distinct(ir.values.MDValue):
    def descr(self, buf: list[str]) -> None:
        buf.append("distinct ")
        super().descr(buf)


def _distinct(module: ir.Module, hints: list[Any]) -> Any:
    """Metadata with an identity: a group of accesses, or a loop's hints after the node itself."""
    operands = [module.add_metadata(hint) for hint in hints]
    node = _Distinct(module, operands, name=str(len(module.metadata)))
    if hints:
        node.operands = (node, *operands)
    return node
