"""A compiled model, loaded into this process and run on given data."""

import ctypes
from collections.abc import Mapping

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm import nuts
from bayesdr.glm._fast import machine, native
from bayesdr.glm._fast.layout import LOG_PRIOR, Layout, count_cells, unpack
from bayesdr.glm.nuts import Chains, Settings


class Program:
    """Machine code that keeps no state, so that any number of threads can run it.

    `data` has an array for each ``pm.Data`` of the model, of any sizes that fit each other.
    """

    def __init__(self, layout: Layout, file: machine.ObjectFile) -> None:
        self.layout, self._engine = layout, machine.link(file)
        self._density = self._engine.get_function_address("density")
        self._expand = self._engine.get_function_address("expand")
        if not self._density or not self._expand:
            raise machine.Refused("code that did not load")

    def evaluate(self, data: Mapping[str, Array], point: Array) -> tuple[float, Array, Array]:
        """The log density, its gradient and the outputs, at an unconstrained point."""
        sizes, table = self.layout.sizes(data), self.layout.table(data)
        point = np.array(point, dtype=float).reshape(count_cells(self.layout.free, sizes))
        logp, gradient = np.full(1, np.nan), np.full(len(point), np.nan)
        outputs = np.full(count_cells(self.layout.outputs, sizes), np.nan)
        _call(self._density, [len(point)], [point, gradient, logp, table])
        _call(self._expand, [len(point), len(outputs)], [point, outputs, table])
        return logp[0], gradient, outputs

    def sample(self, data: Mapping[str, Array], settings: Settings) -> Chains:
        """Run NUTS."""
        layout, sizes = self.layout, self.layout.sizes(data)
        n_free = count_cells(layout.free, sizes)

        def start(seed: int) -> Array:
            return np.random.default_rng(seed).uniform(-1, 1, n_free)

        trials = (self.evaluate(data, start(seed)) for seed in range(nuts.TRIAL_STARTS))
        if not any(nuts.can_start(logp, gradient) for logp, gradient, _ in trials):
            raise ValueError(nuts.NO_START)
        cells, stats = native.run_nuts(
            self._density,
            self._expand,
            layout.table(data),
            n_free,
            count_cells(layout.outputs, sizes),
            start,
            settings,
        )
        draws = unpack(cells, layout.outputs, sizes)
        log_prior = {name: draws.pop(LOG_PRIOR + name) for name in layout.free}
        return Chains(draws, stats, log_prior, {name: layout.outputs[name] for name in draws})


def _call(address: int, counts: list[int], arrays: list[Array]) -> None:
    types = [ctypes.c_uint64] * len(counts) + [ctypes.c_void_p] * len(arrays)
    function = ctypes.CFUNCTYPE(ctypes.c_int64, *types)(address)
    function(*counts, *(array.ctypes.data for array in arrays))
