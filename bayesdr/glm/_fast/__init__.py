"""A compiler that samples the built-in models without the start-up time of PyMC and Numba.

It only ever saves time. `load` is the whole interface: it gives a program that can run here and
that has been checked against PyMC, or else None.
"""

import logging
import pickle
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pymc as pm

    from bayesdr.glm._fast.program import Program

__all__ = ["load"]

_programs: "dict[str, Program | None]" = {}
_loading = threading.Lock()


def load(key: str, define: "Callable[[], pm.Model]") -> "Program | None":
    """The program for a structure of model, from memory, from disk or by compiling.

    Parameters
    ----------
    key : names the structure: all that the model's graph depends on besides this package's code.
    define : gives the PyMC model; it is called only if the model must be compiled. The model has
        one observed variable over the dimension "obs", and data called "weights", by which the
        program multiplies each sample's log likelihood.

    Returns
    -------
    The program, whose ``sample(data, settings)`` takes data of any size; or None after a failure
    of any kind, whose reason is logged at the level INFO.
    """
    if key not in _programs:
        with _loading:
            if key not in _programs:
                try:
                    _programs[key] = _load(key, define)
                except Exception as error:
                    logging.getLogger(__name__).info("Not using the compiler: %r", error)
                    _programs[key] = None
    return _programs[key]


def _load(key: str, define: "Callable[[], pm.Model]") -> "Program":
    from bayesdr.glm._fast import cache, machine, native
    from bayesdr.glm._fast.program import Program

    native.require_nutpie()
    if stored := cache.read(key):
        return Program(*pickle.loads(stored))

    from bayesdr.glm._fast.check import check
    from bayesdr.glm._fast.compiler import compile_model

    model = define()
    layout, source = compile_model(model)
    file = machine.assemble(source)
    program = Program(layout, file)
    check(program, model)
    cache.write(key, pickle.dumps((layout, file)))  # so an entry is the verdict that it passed
    return program
