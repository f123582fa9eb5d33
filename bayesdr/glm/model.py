"""A GLM with its data: checked, sampled, and handed to PyMC."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm import _fast
from bayesdr.glm.components import (
    Component,
    CovariateSlopes,
    GeneTerms,
    Inputs,
    Intercept,
    RandomIntercept,
)
from bayesdr.glm.coreset import FEWEST_SAMPLES, Coreset, find_coreset
from bayesdr.glm.family import Data, Family, checked_data, name_in_pymc, sizes_of
from bayesdr.glm.nuts import Chains, Settings
from bayesdr.glm.posterior import Posterior
from bayesdr.glm.priors import Horseshoe, Stacking, as_prior
from bayesdr.glm.reruns import until_sound
from bayesdr.samples.target import Target

if TYPE_CHECKING:
    import pymc as pm

type Labels = Mapping[str, Any]

TUNE = 300
TARGET_ACCEPT = 0.85
# Parts whose scale is itself sampled need smaller steps.
ACCEPTS = {Horseshoe: 0.99, RandomIntercept: 0.95, Stacking: 0.9}
# Rival weights lie on a bent ridge, so their milder correlations hold only in part of it.
STACKING_CUTOFF = 10.0
ROUGH_TUNE, ROUGH_DRAWS = 150, 400
PRIOR_DRAWS = 1000


class GLM:
    """η = intercept + covariates·β + terms·γ + any further components, with a likelihood.

    Parameters
    ----------
    family : the likelihood.
    prior : the prior on γ, in any form that `as_prior` takes.
    inputs : what η is a function of; or only the terms, with the covariates of `target`. Terms are
        samples × terms, centred and of unit scale. Softmax then has a γ for each term and class;
        given samples × terms × classes, it has one γ for each term.
    target : the response, and groups that weight the likelihood.
    components : further summands of η. An `Intercept` or `CovariateSlopes` among them takes the
        place of the usual one.
    learn : False takes the components as they are, as for those of a posterior.
    """

    def __init__(
        self,
        family: Family,
        prior: Any,
        inputs: Inputs | Array,
        target: Target,
        components: Sequence[Component] = (),
        learn: bool = True,
    ) -> None:
        if not isinstance(inputs, Inputs):
            inputs = Inputs(np.asarray(inputs, dtype=float), target.covariates)
        if family.per_class and not inputs.terms.size:
            inputs = replace(inputs, terms=np.empty((len(target), 0, target.n_classes)))
        self.family, self.prior, self.target = family, as_prior(prior), target
        self.inputs, self.terms = inputs, inputs.terms
        usual: dict[type, Component] = {
            Intercept: Intercept(),
            CovariateSlopes: CovariateSlopes(),
            GeneTerms: GeneTerms(self.prior),
        }
        further = [part for part in components if type(part) not in usual]
        usual |= {type(part): part for part in components if type(part) in usual}
        self._check()
        parts = [*usual.values(), *further]
        self.components = [part.learned(inputs) for part in parts] if learn else parts
        response: Data = {"y": (("obs",), target.y), "weights": (("obs",), target.weights)}
        self.of_response = response | family.data(target)
        self.data = checked_data([self.of_response, *(c.data(inputs) for c in self.components)])
        self.sizes = sizes_of(self.data)

    def sample(
        self,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
        tune: int | None = None,
        target_accept: float | None = None,
        backend: str = "auto",
        rough: bool = False,
    ) -> Posterior:
        """Sample by NUTS. A poor run is repeated more carefully; see `until_sound`.

        Parameters
        ----------
        backend : "pymc" uses only the public interfaces of PyMC and nutpie. "auto" does so too,
            unless all parts of the model are built in and the compiler can take it.
        rough : one unchecked run of at most 400 draws: enough for posterior means, as in a fold.
        """
        if target_accept is None:
            target_accept = max(ACCEPTS.get(type(part), TARGET_ACCEPT) for part in self._parts())
        settings = Settings(draws, chains, TUNE if tune is None else tune, target_accept, seed)
        if isinstance(self.prior, Stacking):
            settings = replace(settings, cutoff=STACKING_CUTOFF)
        short = replace(settings, draws=ROUGH_DRAWS, chains=1, tune=tune or ROUGH_TUNE)
        if rough:
            return self.run(short if draws * chains > ROUGH_DRAWS else settings, backend)
        coreset = None
        if len(self.target) >= FEWEST_SAMPLES and self.program(backend):
            pilot = partial(self.run, short, backend)
            coreset = find_coreset(pilot, self.inputs, self.target, seed)
        posterior = until_sound(partial(self.run, backend=backend, coreset=coreset), settings)
        if not self.is_built_in:
            self._check_twins(posterior)
        return posterior

    def run(
        self, settings: Settings, backend: str = "auto", coreset: Coreset | None = None
    ) -> Posterior:
        """One run of NUTS. The compiled model can take a coreset for the samples."""
        if program := self.program(backend):
            return self._run_compiled(program, settings, coreset)
        from bayesdr.glm import public

        return self._posterior(public.sample(self.pymc_model(), settings))

    def sample_prior(
        self, draws: int = PRIOR_DRAWS, seed: int = 0, backend: str = "auto"
    ) -> Posterior:
        """One chain from the prior: from PyMC, or from the compiled model given no samples."""
        if program := self.program(backend):
            settings = Settings(2 * draws, 1, TUNE, TARGET_ACCEPT, seed)
            nothing = Coreset(np.arange(0), np.empty(0))
            return self._run_compiled(program, settings, nothing).thin(draws)
        from bayesdr.glm import public

        return self._posterior(public.sample_prior(self.pymc_model(), draws, seed))

    def pymc_model(self, labels: Labels | None = None) -> "pm.Model":
        """The model in PyMC, with the labels that `coords` gives."""
        from bayesdr.glm.definition import define

        return define(
            self.family, self.components, self.data, self.coords(labels), self.of_response
        )

    def coords(self, labels: Labels | None = None) -> dict[str, Array]:
        """Labels for each dimension: those given for samples, terms and so on, or else numbers."""
        coords = {dim: np.arange(size) for dim, size in self.sizes.items()}
        for component in self.components:
            coords |= component.coords()
        coords["group"] = np.arange(len(np.unique(self.target.groups)))
        for key, names in (labels or {}).items():
            dim = "obs" if key == "sample" else key  # ArviZ reserves "sample" for stacked draws
            if dim in coords and names is not None:
                if len(names) != len(coords[dim]):
                    raise ValueError(f"Got {len(names)} {key} labels, not {len(coords[dim])}.")
                array = np.array(list(names))
                plain = array.ndim == 1 and array.dtype.kind in "iufU"
                coords[dim] = array if plain else np.array([str(name) for name in names])
        return coords

    @property
    def is_built_in(self) -> bool:
        """Whether the family, the components and their priors are all exactly our own classes."""
        return all(type(part).__module__.startswith("bayesdr.") for part in self._parts())

    def program(self, backend: str = "auto") -> Any:
        """The compiled model, shared by all GLMs of the same parts and layout; or None."""
        if backend not in ("auto", "pymc"):
            raise ValueError(f"backend must be 'auto' or 'pymc', not {backend!r}.")
        if backend == "pymc" or not self.is_built_in:
            return None

        def general_model() -> "pm.Model":
            from bayesdr.glm.definition import define

            coords = {dim: range(size) for dim, size in self.sizes.items()}
            return define(self.family, self.components, self.data, coords, general=True)

        parts = [(type(part).__name__, getattr(part, "name", "")) for part in self._parts()]
        layout = {name: dims for name, (dims, _) in self.data.items()}
        return _fast.load(repr((parts, vars(self.family), layout)), general_model)

    def _run_compiled(self, program: Any, settings: Settings, coreset: Coreset | None) -> Posterior:
        arrays, shifts = self.family.in_own_units({name: x for name, (_, x) in self.data.items()})
        if coreset:
            per_sample = [name for name, (dims, _) in self.data.items() if "obs" in dims]
            arrays = arrays | {name: arrays[name][coreset.rows] for name in per_sample}
            arrays["weights"] = coreset.weights
        chains = program.sample({name_in_pymc(name): x for name, x in arrays.items()}, settings)
        for name, shift in shifts.items():
            chains.draws[name] += shift
        return self._posterior(chains)

    def _parts(self) -> list[Any]:
        priors = [part.prior for part in self.components if hasattr(part, "prior")]
        return [self.family, *self.components, *priors]

    def _posterior(self, chains: Chains) -> Posterior:
        """The same variables by either way of sampling. γ and β are there even if empty."""
        # With no terms the compiled model still samples the scale of γ, which means nothing.
        idle = () if self.sizes["term"] else ("tau", "tau_raw", "global_scale")
        names = [name for name, x in chains.draws.items() if x.size and name not in idle]
        names.sort(key=lambda name: name.endswith("_raw"))
        draws = {name: chains.draws[name] for name in names}
        dims = {name: chains.dims[name] for name in names}
        classes = dims["intercept"]
        for name, own in ("gamma", ("term",)), ("beta", ("covariate", *classes)):
            if name not in draws:
                shape = [*chains.stats["diverging"].shape, *(self.sizes[dim] for dim in own)]
                draws[name], dims[name] = np.empty(shape), own
        log_prior = {
            name.removesuffix("_raw"): x for name, x in chains.log_prior.items() if name in names
        }
        fixed = [name for name in self.of_response if "obs" not in self.data[name][0]]
        constants = {name: self.data[name][1] for name in fixed}
        dims |= {name: self.data[name][0] for name in fixed}
        return Posterior(
            self.family, self.components, draws, chains.stats, log_prior, constants, dims
        )

    def _check_twins(self, posterior: Posterior) -> None:
        """Warn if a user's NumPy code, which predicts, is not the PyMC model that was sampled."""
        from bayesdr.glm.definition import log_likelihood

        one = posterior.thin(1)
        expected = log_likelihood(self.pymc_model(), one.values)
        found = one.log_density(one.eta(self.inputs), self.target)[0]
        if not np.allclose(found, expected, rtol=1e-4, atol=1e-4):
            warnings.warn(
                "Predictions will not follow the PyMC model: the likelihood from the components' "
                "`evaluate` and the family's NumPy methods differs from that of `build` and "
                f"`observe`, by up to {np.abs(found - expected).max():.3g} in its logarithm.",
                stacklevel=3,
            )

    def _check(self) -> None:
        family, terms, target = self.family, self.terms, self.target
        shapes = [(), (target.n_classes,)] if family.per_class else [()]
        if terms.ndim < 2 or len(terms) != len(target) or terms.shape[2:] not in shapes:
            raise ValueError(
                f"terms must be {len(target)} samples × terms (× classes, for softmax), "
                f"not of shape {terms.shape}."
            )
        if not len(target) or target.y.ndim != 1 or len(target.covariates) != len(target):
            raise ValueError("Each sample needs one response and one row of covariates.")
        if family.per_class and terms.ndim == 2 and terms.size and isinstance(self.prior, Stacking):
            raise ValueError(
                "With more than two classes the stacking prior needs a score for each class from "
                "each term, as the Stack reduction gives. Use another prior, such as 'normal'."
            )
