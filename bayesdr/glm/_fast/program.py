"""A compiled model, found in memory, on disk or by compiling, and run on given data."""

import ctypes
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm._fast import cache, machine, native

LOG_PRIOR = "log_prior_"


@dataclass(frozen=True)
class Layout:
    """The order and the dimensions of what a compiled function reads and writes."""

    dims: list[str]
    data: dict[str, list[str]]
    free: dict[str, list[str]]
    outputs: dict[str, list[str]]


@dataclass(frozen=True)
class Program:
    """Machine code that keeps no state, so that any number of threads can run it."""

    layout: Layout
    density_address: int
    expand_address: int
    engine: Any

    def density(self, data: dict[str, Array], sizes: dict[str, int], point: Array) -> Any:
        """The log density and its gradient at an unconstrained point; None where not finite."""
        point = np.ascontiguousarray(point, dtype=float).reshape(_cells(self.layout.free, sizes))
        arrays = point, np.empty_like(point), np.empty(1), self._table(data, sizes)
        call = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
        failed = call(self.density_address)(len(point), *(array.ctypes.data for array in arrays))
        return None if failed else (arrays[2][0], arrays[1])

    def sample(
        self, data: dict[str, Array], sizes: dict[str, int], seed: int, **options: Any
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Run NUTS: each output as chains × draws × its own shape, and the statistics."""
        n_free, n_outputs = _cells(self.layout.free, sizes), _cells(self.layout.outputs, sizes)

        def start(seed: int) -> Array:
            return np.random.default_rng(seed).uniform(-1, 1, n_free)

        # nutpie does not survive a model for which it finds no starting point.
        if all(self.density(data, sizes, start(i)) is None for i in range(10)):
            raise ValueError(
                "The model's density is zero or undefined wherever sampling might start. Terms, "
                "covariates and the prior should be of about unit scale."
            )
        table = self._table(data, sizes)
        flat, stats = native.run_nuts(
            self.density_address,
            self.expand_address,
            table,
            n_free,
            n_outputs,
            start,
            seed,
            **options,
        )
        outputs, end = {}, 0
        for name, dims in self.layout.outputs.items():
            shape = [sizes[dim] for dim in dims]
            begin, end = end, end + prod(shape)
            outputs[name] = flat[..., begin:end].reshape(*flat.shape[:2], *shape).copy()
        return outputs, stats

    def _table(self, data: dict[str, Array], sizes: dict[str, int]) -> Array:
        """The functions' last argument: the sizes, then the data."""
        for name, dims in self.layout.data.items():
            if data[name].shape != tuple(sizes[dim] for dim in dims):
                raise ValueError(f"{name} has shape {data[name].shape}, which does not fit {dims}.")
        cells = np.concatenate([data[name].ravel() for name in self.layout.data], dtype=float)
        shape = [sizes[dim] for dim in self.layout.dims]
        return np.concatenate([np.array(shape, np.int64), cells.view(np.int64)])


_programs: dict[str, Program] = {}
_compiling = threading.Lock()


def get_program(key: str, define: Callable[[], Any]) -> Program:
    """The program for a model structure; `define` gives its PyMC model if it must be compiled."""
    if key not in _programs:
        with _compiling:
            if key not in _programs:
                layout, code = pickle.loads(cache.read(key) or _compile(key, define()))
                engine = machine.link(code)
                addresses = map(engine.get_function_address, ("density", "expand"))
                _programs[key] = Program(layout, next(addresses), next(addresses), engine)
    return _programs[key]


def _compile(key: str, model: Any) -> bytes:
    from bayesdr.glm._fast.compiler import compile_model

    layout, source = compile_model(model)
    content = pickle.dumps((layout, machine.assemble(source)))
    cache.write(key, content)
    return content


def _cells(arrays: dict[str, list[str]], sizes: dict[str, int]) -> int:
    return sum(prod(sizes[dim] for dim in dims) for dims in arrays.values())
