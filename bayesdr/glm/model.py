"""A GLM with its data: checked, sampled, and handed to PyMC or ArviZ."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm._fast.program import LOG_PRIOR, Program, get_program
from bayesdr.glm.components import Component, CovariateSlopes, GeneTerms, Inputs, Intercept
from bayesdr.glm.family import Data, Family
from bayesdr.glm.posterior import HIGHEST_RHAT, Posterior
from bayesdr.glm.priors import Horseshoe, Stacking, as_prior
from bayesdr.samples.target import Target

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

type Labels = Mapping[str, Any]

TUNE = 300
TARGET_ACCEPT = 0.85
CAREFUL_ACCEPTS = (0.99, 0.999)
MOST_RERUNS = 2
MOST_THINNING = 6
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
    """

    def __init__(
        self,
        family: Family,
        prior: Any,
        inputs: Inputs | Array,
        target: Target,
        components: Sequence[Component] = (),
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
        self.components = [part.learned(inputs) for part in (*usual.values(), *further)]
        self._check()
        self.data = self._data()
        self.sizes = {
            dim: size
            for dims, values in self.data.values()
            for dim, size in zip(dims, values.shape, strict=True)
        }

    def sample(
        self,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
        tune: int | None = None,
        target_accept: float | None = None,
        backend: str = "auto",
    ) -> Posterior:
        """Sample by NUTS. A poor run is repeated more carefully, at most twice.

        After divergences the steps are smaller. If the chains disagree, or the effective sample
        size is under a quarter of the draws, the chains are longer and are thinned to `draws`.
        """
        tune = TUNE if tune is None else tune
        usual = CAREFUL_ACCEPTS[0] if isinstance(self.prior, Horseshoe) else TARGET_ACCEPT
        accept = usual if target_accept is None else target_accept
        for name, count in ("draws", draws), ("chains", chains), ("tune", tune):
            if not isinstance(count, Integral) or count < 1:
                raise ValueError(f"{name} must be a positive whole number, not {count!r}.")
        if not 0 < accept < 1:
            raise ValueError(f"target_accept must be between 0 and 1, not {accept!r}.")
        posterior, longer = self._run(self.data, draws, chains, seed, tune, accept), 1
        for _ in range(MOST_RERUNS):
            found, tried = posterior.diagnostics(), (accept, longer)
            ess = min(found["min_ess_bulk"], found["min_ess_tail"])
            shortfall = draws * chains / 4 / max(ess, 1)
            if found["divergences"]:
                accept = next((higher for higher in CAREFUL_ACCEPTS if higher > accept), accept)
            # Short chains have a high R-hat by chance.
            if shortfall > 1 or found["max_rhat"] > max(HIGHEST_RHAT, 1 + 10 / draws):
                wanted = 0 if found["divergences"] else ceil(1.5 * shortfall * longer)
                longer = min(max(wanted, longer + 1), MOST_THINNING)
            if (accept, longer) == tried:
                break
            again = self._run(self.data, longer * draws, chains, seed, 2 * tune, accept)
            # Divergences in the draws that are dropped must still be reported.
            diverging = again.stats["diverging"].reshape(chains, draws, longer).any(axis=2)
            again = again.thin(draws * chains)
            posterior = replace(again, stats=again.stats | {"diverging": diverging})
        return posterior

    def sample_prior(self, draws: int = PRIOR_DRAWS, seed: int = 0) -> Posterior:
        """One chain from the prior: the same compiled model, given no samples."""
        empty = {
            name: (dims, values[:0] if "obs" in dims else values)
            for name, (dims, values) in self.data.items()
        }
        return self._run(empty, 2 * draws, 1, seed, TUNE, TARGET_ACCEPT).thin(draws)

    def pymc_model(self, labels: Labels | None = None) -> "pm.Model":
        """The model in PyMC, with coordinates named as in `datatree`."""
        from bayesdr.glm.definition import define

        return define(self.family, self.components, self.data, self.coords(labels))

    def datatree(
        self, posterior: Posterior, labels: Labels | None = None, log_likelihood: bool = True
    ) -> "xr.DataTree":
        """The fit for ArviZ. `labels` may name each sample, term, class, covariate and group."""
        from bayesdr.glm.datatree import build

        return build(self, posterior, labels or {}, log_likelihood)

    def coords(self, labels: Labels | None = None) -> dict[str, Array]:
        """Labels for every dimension: those given, or else numbers."""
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

    def program(self) -> Program:
        """The compiled model, shared by every GLM of this family, kind of prior and layout."""
        layout = {name: dims for name, (dims, _) in self.data.items()}

        def general_model() -> "pm.Model":
            from bayesdr.glm.definition import define

            coords = {dim: range(size) for dim, size in self.sizes.items()}
            return define(self.family, self.components, self.data, coords, general=True)

        return get_program(f"{self.family.name} {self.prior.name} {layout}", general_model)

    def _run(
        self, data: Data, draws: int, chains: int, seed: int, tune: int, accept: float
    ) -> Posterior:
        program = self.program()
        outputs, stats = program.sample(
            {name: values for name, (_, values) in data.items()},
            self.sizes | {"obs": len(data["y"][1])},
            int(np.random.SeedSequence(seed).generate_state(1)[0]),
            num_draws=int(draws),
            num_chains=int(chains),
            num_tune=int(tune),
            target_accept=accept,
        )
        log_prior = {
            name.removeprefix(LOG_PRIOR): outputs.pop(name)
            for name in list(outputs)
            if name.startswith(LOG_PRIOR)
        }
        constants = {
            name: entry
            for name, entry in self.family.data(self.target).items()
            if "obs" not in entry[0]
        }
        dims = {name: tuple(program.layout.outputs[name]) for name in outputs}
        dims |= {name: entry[0] for name, entry in constants.items()}
        values = {name: data[name][1] for name in constants}
        posterior = Posterior(self.family, self.components, outputs, stats, log_prior, values, dims)
        return posterior if self.sizes["term"] else _without_term_scales(posterior)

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
        for name, values in ("terms", terms), ("y", target.y), ("covariates", target.covariates):
            if not np.isfinite(values).all():
                raise ValueError(f"There are missing or infinite values in {name}.")
        if family.per_class and terms.ndim == 2 and terms.size and isinstance(self.prior, Stacking):
            raise ValueError(
                "With more than two classes the stacking prior needs a score for each class from "
                "each term, as the Stack reduction gives. Use another prior, such as 'normal'."
            )
        for key, value in self.prior.parameters().items():
            if np.ndim(value) and len(value) != terms.shape[1]:
                raise ValueError(
                    f"The prior has {len(value)} values of {key} for {terms.shape[1]} terms."
                )

    def _data(self) -> Data:
        target = self.target
        data: Data = {"y": (("obs",), target.y), "weights": (("obs",), target.weights)}
        for part in [self.family.data(target), *(c.data(self.inputs) for c in self.components)]:
            if taken := data.keys() & part.keys():
                raise ValueError(f"Two parts of the model have data named {min(taken)!r}.")
            data |= part
        return {name: (dims, np.array(x, float, order="C")) for name, (dims, x) in data.items()}


def _without_term_scales(posterior: Posterior) -> Posterior:
    """With no terms, the scale of γ's prior is sampled but means nothing."""
    parts: dict[str, Any] = {
        part: {
            k: v for k, v in getattr(posterior, part).items() if k not in ("tau", "global_scale")
        }
        for part in ("draws", "log_prior", "dims")
    }
    return replace(posterior, **parts)
