"""Every use of nutpie's private interface, whose versions pyproject.toml bounds."""

import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from arro3.core import list_flatten

from bayesdr._util.arrays import Array
from bayesdr.glm.nuts import STATS, Settings

USED = (
    *("PyNutsSettings.LowRank", "PyNutsSettings.Diag", "PyMcModel", "LogpFunc", "ExpandFunc"),
    *("PyVariable.new_variables", "PySampler.from_pymc", "ProgressType.none", "PyStorage.arrow"),
)
_importing = threading.Lock()


def _nutpie() -> Any:
    """nutpie's Rust module alone: its Python package takes seconds to import ArviZ."""
    name = "nutpie._lib"
    with _importing:
        if name not in sys.modules:
            package: Any = importlib.util.find_spec("nutpie")
            spec: Any = importlib.machinery.PathFinder.find_spec(
                name, package.submodule_search_locations
            )
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[name] = module
    return sys.modules[name]


def require_nutpie() -> None:
    """Raise if this nutpie lacks what `run_nuts` calls."""
    for name in USED:
        attrgetter(name)(_nutpie())


def run_nuts(
    density: int,
    expand: int,
    table: Array,
    n_free: int,
    n_outputs: int,
    start: Callable[[int], Array],
    settings: Settings,
) -> tuple[Array, dict[str, Array]]:
    """Sample with nutpie: chains × draws × outputs, and the sampler's statistics.

    `density` and `expand` are addresses of compiled functions. Ctrl-C stops the chains and raises.
    """
    lib = _nutpie()
    kind, tuning = settings.adaptation(n_free)
    make = lib.PyNutsSettings.LowRank if kind == "low_rank" else lib.PyNutsSettings.Diag
    options = make(settings.sampler_seed)
    lengths = {
        "num_draws": settings.draws,
        "num_chains": settings.chains,
        "num_tune": settings.tune,
    }
    options.update(lengths | tuning)
    sizes: dict[str, int] = {}
    model = lib.PyMcModel(
        lib.LogpFunc(density, table.ctypes.data, table),
        lib.ExpandFunc(n_free, n_outputs, expand, table.ctypes.data, table),
        lib.PyVariable.new_variables(["outputs"], ["float64"], [[n_outputs]], sizes, {}),
        n_free,
        sizes,
        {},
        start,
        None,
    )
    sampler = lib.PySampler.from_pymc(
        options, settings.cores, model, lib.ProgressType.none(), None, 500, lib.PyStorage.arrow()
    )
    try:
        sampler.wait(None)
    except (KeyboardInterrupt, SystemExit):
        sampler.abort()
        raise
    draws, stats = sampler.take_results().get_arrow_trace()
    kept = slice(settings.tune, None)
    outputs = [list_flatten(chain.column("outputs")).to_numpy() for chain in draws]
    return np.reshape(outputs, (len(draws), -1, n_outputs))[:, kept], {
        new: np.stack([chain.column(old).to_numpy()[kept] for chain in stats])
        for old, new in STATS.items()
    }
