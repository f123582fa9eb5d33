"""Every use of nutpie's private interface, whose versions pyproject.toml bounds."""

import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from arro3.core import list_flatten
from joblib import cpu_count

from bayesdr._util.arrays import Array

STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
# A low-rank mass matrix follows collinear terms, but is slow to adapt for many parameters.
MOST_LOW_RANK = 60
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


def run_nuts(
    density: int,
    expand: int,
    table: Array,
    n_free: int,
    n_outputs: int,
    start: Callable[[int], Array],
    seed: int,
    **options: Any,
) -> tuple[Array, dict[str, Array]]:
    """Sample with nutpie: chains × draws × outputs, and the sampler's statistics.

    `density` and `expand` are addresses of compiled functions. Ctrl-C stops the chains and raises.
    """
    lib = _nutpie()
    settings = getattr(lib.PyNutsSettings, "LowRank" if n_free <= MOST_LOW_RANK else "Diag")(seed)
    settings.update(options)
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
    cores = min(options["num_chains"], cpu_count())
    sampler = lib.PySampler.from_pymc(
        settings, cores, model, lib.ProgressType.none(), None, 500, lib.PyStorage.arrow()
    )
    try:
        sampler.wait(None)
    except (KeyboardInterrupt, SystemExit):
        sampler.abort()
        raise
    draws, stats = sampler.take_results().get_arrow_trace()
    kept = slice(options["num_tune"], None)
    outputs = [list_flatten(chain.column("outputs")).to_numpy() for chain in draws]
    return np.reshape(outputs, (len(draws), -1, n_outputs))[:, kept], {
        new: np.stack([chain.column(old).to_numpy()[kept] for chain in stats])
        for old, new in STATS.items()
    }
