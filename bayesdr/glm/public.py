"""Sample any PyMC model through the public interfaces of PyMC and nutpie.

Compiling takes seconds and sampling a fraction of one, so a compiled model is kept and given new
data when another model has the same graph and shapes, as the folds of a cross-validation do.
"""

import threading
import warnings
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import graph_inputs

from bayesdr.glm import nuts
from bayesdr.glm.nuts import Chains, Settings

# Evaluates a graph in NumPy, one operation at a time, with nothing to compile.
INTERPRETED = Mode("py", "None")
LOG_PRIOR = "log_prior_"
MOST_KEPT = 16


def sample(model: pm.Model, settings: Settings) -> Chains:
    """Draws of every variable that is not per sample, with the statistics and log priors."""
    structure = Structure(model)
    structure.check_start()
    if not _numba_runs():
        with pytensor.config.change_flags(mode="FAST_COMPILE"):
            trace = _sample_with_pymc(model, settings)
    elif model.discrete_value_vars:
        trace = _sample_with_pymc(model, settings)
    else:
        with _lock:  # a kept model holds the data of one run at a time
            kept = next((kept for kept in _kept if kept.structure.matches(structure)), None)
            if kept is None:
                _kept.append(kept := Compiled(model, structure))
            trace = kept.sample(structure, settings)
    posterior, stats = trace["posterior"], trace["sample_stats"]
    return Chains(
        draws={v.name: posterior[v.name].to_numpy() for v in _reported(model)},
        stats={
            new: stats[old if old in stats else new].to_numpy() for old, new in nuts.STATS.items()
        },
        log_prior={v.name: posterior[LOG_PRIOR + v.name].to_numpy() for v in model.free_RVs},
        dims=_dims(model),
    )


def sample_prior(model: pm.Model, draws: int, seed: int) -> Chains:
    """One chain of independent draws from the prior, which ignores potentials as PyMC's does."""
    variables = _reported(model)
    values = pm.draw(variables, max(draws, 2), random_seed=seed, mode=INTERPRETED)
    return Chains(
        draws={v.name: x[None, :draws] for v, x in zip(variables, values, strict=True)},
        stats={"diverging": np.zeros((1, draws), dtype=bool)},
        log_prior={},
        dims=_dims(model),
    )


def interpret(inputs: list[Any], outputs: list[Any], **options: Any) -> Any:
    """A function that evaluates a graph without compiling it."""
    return pytensor.function(inputs, outputs, mode=INTERPRETED, on_unused_input="ignore", **options)


class Structure:
    """A model's log density and reported variables, as functions of a point and of its data."""

    def __init__(self, model: pm.Model) -> None:
        self.point = list(model.value_vars)
        self.outputs = [model.logp(), *model.replace_rvs_by_values(_reported(model))]
        self.data = [v for v in graph_inputs(self.outputs) if isinstance(v, SharedVariable)]
        start = model.initial_point(random_seed=0)
        self.start = [start[v.name] for v in self.point]
        with np.errstate(all="ignore"):
            values = interpret(self.point, self.outputs)(*self.start)
        # What nutpie fixes when it compiles: names, types, and all shapes but the data's.
        self.signature = (
            [(v.name, v.type) for v in self.point + self.data + _reported(model)],
            [np.shape(x) for x in self.start + values],
        )

    def matches(self, other: "Structure") -> bool:
        names = [v.name for v in self.data]
        return (
            None not in names
            and len(set(names)) == len(names)
            and self.signature == other.signature
            and equal_computations(
                self.outputs, other.outputs, self.point + self.data, other.point + other.data
            )
        )

    def check_start(self) -> None:
        """Raise here what nutpie would turn into a crash: bad shapes, or nowhere to start."""
        continuous = [v for v in self.point if v.dtype.startswith("float")]
        logp = self.outputs[0]
        gradients: Any = pytensor.grad(logp, continuous, disconnected_inputs="ignore")
        evaluate = interpret(self.point, [logp, *gradients])
        rng = np.random.default_rng(0)
        for _ in range(nuts.TRIAL_STARTS):
            point = [
                x + rng.uniform(-1, 1, x.shape) if v in continuous else x
                for v, x in zip(self.point, self.start, strict=True)
            ]
            with np.errstate(all="ignore"):
                value, *slopes = evaluate(*point)
            if nuts.can_start(value, np.concatenate([np.ravel(x) for x in slopes])):
                return
        raise ValueError(nuts.NO_START)


class Compiled:
    """nutpie's compiled form of a private copy of a model."""

    def __init__(self, model: pm.Model, structure: Structure) -> None:
        import nutpie

        self.model, names = _with_log_priors(model)
        self.structure = structure
        self.program = nutpie.compile_pymc_model(self.model, var_names=names)

    def sample(self, given: Structure, settings: Settings) -> Any:
        import nutpie

        program = self.program
        if given is not self.structure:
            own = {v.name: v for v in [*self.model.data_vars, *self.model.dim_lengths.values()]}
            for variable in given.data:
                if variable.name in own:  # the starting points are computed from these
                    own[variable.name].set_value(variable.get_value())
                with suppress(KeyError):  # compiling may have done away with the variable
                    program = program.with_data(**{str(variable.name): variable.get_value()})
        kind, tuning = settings.adaptation(program.n_dim)
        run = nutpie.sample(
            program,
            draws=settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            cores=settings.cores,
            seed=settings.sampler_seed,
            adaptation=kind,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
            **tuning,
        )
        try:  # left to itself, nutpie answers Ctrl-C with half a trace
            return run.wait()
        except BaseException:
            run.cancel()
            raise


_kept: deque[Compiled] = deque(maxlen=MOST_KEPT)
_lock = threading.Lock()


def _sample_with_pymc(model: pm.Model, settings: Settings) -> Any:
    """PyMC's own samplers, which take discrete variables and need no executable memory."""
    model, names = _with_log_priors(model)
    return pm.sample(
        settings.draws,
        tune=settings.tune,
        chains=settings.chains,
        cores=1,
        random_seed=settings.sampler_seed,
        target_accept=settings.target_accept,
        nuts_sampler="pymc",
        var_names=names,
        compute_convergence_checks=False,
        quiet=True,
        model=model,
    )


def _numba_runs() -> bool:
    try:
        import numba  # noqa: F401
    except (ImportError, OSError) as error:
        warnings.warn(f"Sampling will be slow, since Numba cannot run: {error}", stacklevel=1)
        return False
    return True


def _with_log_priors(model: pm.Model) -> tuple[pm.Model, list[str]]:
    """A copy that also records each free variable's prior density, and the names to record."""
    with model.copy() as copy:
        for variable in copy.free_RVs:
            density = pm.logp(variable, variable, warn_rvs=False)
            pm.Deterministic(LOG_PRIOR + variable.name, density.sum())
    return copy, [v.name for v in _reported(copy)]


def _reported(model: pm.Model) -> list[Any]:
    """The free variables, and the deterministic ones that have no value for each sample."""
    dims = model.named_vars_to_dims
    return model.free_RVs + [v for v in model.deterministics if "obs" not in dims.get(v.name, ())]


def _dims(model: pm.Model) -> dict[str, tuple[str, ...]]:
    """The names of each reported variable's axes, made up as ArviZ does where it has none."""
    found = {}
    for v in _reported(model):
        given = model.named_vars_to_dims.get(v.name) or [None] * v.ndim
        found[v.name] = tuple(dim or f"{v.name}_dim_{i}" for i, dim in enumerate(given))
    return found
