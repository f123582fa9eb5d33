"""An estimator's arguments once they are checked, and the steps from a study to a fit."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr._util.threads import short_calls
from bayesdr.estimators.fit import Fit, Training, reduction_target
from bayesdr.estimators.terms import Terms
from bayesdr.glm import GLM, Component, Inputs, Prior, RandomIntercept, as_prior
from bayesdr.glm.components import CovariateSlopes, Intercept
from bayesdr.reduction import Reduction, Screened, as_reduction
from bayesdr.reduction.crossfit import cross_fitted
from bayesdr.samples.target import Target
from bayesdr.study.study import Study

# NUTS magnifies differences in the last digits, as between X and 10·X, into Monte Carlo noise.
TERM_DECIMALS = 5
LEAST = {"draws": 10, "chains": 1, "n_resamples": 10}
CHOICES = {
    "degree": (1, 2),
    "missing_genes": ("error", "fill"),
    "crossfit": (True, False),
    "backend": ("auto", "pymc"),
}


@dataclass(frozen=True)
class Recipe:
    """How to fit each response. `settings` is the unfitted estimator that it comes from."""

    settings: Any
    reduction: Reduction
    prior: Prior
    seed: int

    @classmethod
    def checked(cls, settings: Any) -> Self:
        """Refuse unsound arguments, before any data are read."""
        for name, least in LEAST.items():
            value = getattr(settings, name)
            if not isinstance(value, Integral) or int(value) < least:
                raise ValueError(
                    f"{name} must be a whole number of at least {least}, not {value!r}."
                )
        for name, allowed in CHOICES.items():
            if (value := getattr(settings, name)) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}.")
        components = settings.components or []
        if not isinstance(components, list | tuple) or not all(
            isinstance(part, Component) for part in components
        ):
            raise ValueError(
                "components must be a list of instances of bayesdr.Component, such as "
                f"[RandomIntercept('site')]; got {components!r}."
            )
        reduction = as_reduction(settings.reduction)
        if reduction.stacked and settings.degree == 2:
            raise ValueError("degree=2 needs a reduction with a few directions, such as 'sir'.")
        prior = as_prior(_usual_prior(reduction) if settings.prior is None else settings.prior)
        if settings.screen is not None:
            reduction = Screened(reduction, settings.screen)
        seed = int(check_random_state(settings.random_state).randint(2**31 - 1))
        return cls(settings, reduction, prior, seed)

    def glm(
        self, study: Study, target: Target, held_out: Array | None = None
    ) -> tuple[Reduction, Terms, GLM]:
        """Fit the reduction, and set up the GLM on its terms.

        `held_out` gives out-of-fold columns that were made elsewhere, for preselected genes.
        """
        settings, response, data = self.settings, study.encoding.response, study.data
        wanted, reduction = settings._family(response), clone(self.reduction)
        per_class = response.family(wanted, reduction.stacked).per_class
        aim = reduction_target(target, reduction, per_class)
        learner = reduction.learner(
            study.X, target.covariates, study.encoding.preparation.block_codes
        )
        with short_calls(len(target)):
            if held_out is not None:
                learner.fit(aim)
                columns = held_out
            elif settings.crossfit:
                columns = cross_fitted(learner, aim, np.random.default_rng(self.seed))
            else:
                columns = learner.fit(aim)(study.X, target.covariates)
        names = reduction.term_names()
        terms = Terms.learn(columns, names, settings.degree, target.centring_weights)
        cohorts = None if data.cohorts is None else data.cohorts.to_numpy()
        rounded = terms(columns).round(TERM_DECIMALS) + 0.0  # adding zero turns −0.0 into 0.0
        inputs = Inputs(rounded, target.covariates, data.covariates, cohorts)
        family = response.family(wanted, scores_by_class=rounded.ndim == 3)
        return reduction, terms, GLM(family, self.prior, inputs, target, self._parts(study, target))

    def fit(
        self,
        study: Study,
        target: Target,
        held_out: Array | None = None,
        rough: bool = False,
    ) -> Fit:
        """The whole pipeline for one response. A `rough` posterior is good for means only."""
        settings, prepared, preparation = self.settings, study.prepared, study.encoding.preparation
        reduction, terms, glm = self.glm(study, target, held_out)
        posterior = glm.sample(
            settings.draws, settings.chains, self.seed, backend=settings.backend, rough=rough
        )
        return Fit(
            reduction,
            terms,
            self.prior,
            posterior,
            preparation.sd,
            self.seed,
            settings.n_resamples,
            Training(
                study.X,
                target,
                glm.inputs,
                prepared.gaps,
                prepared.library_sizes,
                preparation.block_codes,
            ),
            preselected=held_out is not None,
            hidden_size=study.encoding.response.hidden_size(target),
        )

    def _parts(self, study: Study, target: Target) -> list[Component]:
        """The components of η besides the genes' terms."""
        settings, covariates = self.settings, study.encoding.covariates
        parts = list(settings.components or [])
        if target.cohorts.any() and not any(
            isinstance(part, RandomIntercept) and part.column is None for part in parts
        ):
            parts.append(RandomIntercept())
        replaced = {name for part in parts for name in part.replaces}
        if unknown := replaced.difference(covariate.name for covariate in covariates):
            raise ValueError(f"A component needs {listed(unknown)} to be among the covariates.")
        intercept, slopes = Intercept(), CovariateSlopes()
        if replaced:
            owners = [covariate.name for covariate in covariates for _ in covariate.columns]
            slopes.columns = np.flatnonzero([name not in replaced for name in owners])
        for part, prior in (
            (intercept, settings.intercept_prior),
            (slopes, settings.covariate_prior),
        ):
            if prior is not None:
                part.prior = as_prior(prior)
        return [intercept, slopes, *parts]


def _usual_prior(reduction: Reduction) -> str:
    if reduction.stacked:
        return "stacking"
    return "student_t" if reduction.supervised else "horseshoe"
