"""The base rate and the covariates alone in a new cohort.

They are frozen in training where the model holds what that needs. Otherwise they are fitted to the
cohort itself and scored by leave-one-out, which makes them harder to beat.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.evaluation.references import base_rate_left_out, has_formula, reference
from bayesdr.evaluation.scoring import Scorer, Tables
from bayesdr.glm import GLM, Component, Inputs
from bayesdr.glm.components import GeneTerms
from bayesdr.glm.predictive import Predictive
from bayesdr.responses import Response
from bayesdr.samples.target import Target
from bayesdr.study.covariates import Covariate, encode

IN_COHORT = "was fitted to this cohort itself, and scored by leave-one-out"


@dataclass(frozen=True, eq=False)
class References:
    """Each method returns a table for each response, and any sentence that a reader needs."""

    model: BayesDR
    response: Response
    targets: list[Target]
    scorer: Scorer

    @property
    def _has_samples(self) -> bool:
        return self.model.fits_[0].training is not None

    def base_rate(self) -> tuple[Tables, list[str]]:
        response, prob, n = self.response, self.scorer.prob, len(self.targets[0])
        if response.totals is not None and len(response.totals) == len(self.targets):
            pairs = zip(response.totals, self.targets, strict=True)
            return [response.base_rate(np.tile(s, (n, 1)), t, prob) for s, t in pairs], []
        if self._has_samples:
            return self._frozen(None), []
        note = f"The model was saved without its samples, so the base rate {IN_COHORT}."
        if has_formula(response, self.targets):
            return base_rate_left_out(response, self.targets, prob), [note]
        return self._in_cohort(np.empty((n, 0))), [note]

    def covariates_only(self, new: NewSamples, clinical: pd.DataFrame) -> tuple[Tables, list[str]]:
        if self._has_samples and self.model.encoding_.covariates:
            return self._frozen(new), []
        return self._in_cohort(as_numbers(clinical)), [f"The covariates-only model {IN_COHORT}."]

    def _frozen(self, new: NewSamples | None) -> Tables:
        """Fitted to the training samples, with the model's covariates if `new` is given."""
        tables = []
        for fit, target in zip(self.model.fits_, self.targets, strict=True):
            training = fit.trained()
            parts = [part for part in fit.posterior.components if not isinstance(part, GeneTerms)]
            if new is None:
                draws = self._sampled(fit, training.target, _bare(len(training.target)), [])
                inputs = _bare(len(target))
            else:
                draws = self._sampled(fit, training.target, training.inputs, parts)
                inputs = Inputs(np.empty(0), new.covariates, new.table, new.cohorts)
            shape = len(target), 0, *draws.eta.shape[2:]
            eta = draws.posterior.eta(replace(inputs, terms=np.empty(shape)))
            tables.append(self.scorer.rows(Predictive(draws.posterior, eta), target, self.response))
        return tables

    def _in_cohort(self, covariates: Array) -> Tables:
        inputs = Inputs(np.empty(0), covariates)
        return [
            self.scorer.left_out(self._sampled(fit, target, inputs, []), target, self.response)
            for fit, target in zip(self.model.fits_, self.targets, strict=True)
        ]

    def _sampled(
        self, fit: Fit, target: Target, inputs: Inputs, parts: list[Component]
    ) -> Predictive:
        settings = reference(self.model, self.model.kind)
        inputs = replace(inputs, terms=np.empty((len(target), 0)))
        target = replace(target, covariates=inputs.covariates)
        glm = GLM(fit.posterior.family, settings.prior, inputs, target, parts)
        posterior = glm.sample(seed=fit.seed, backend=settings.backend, rough=True)
        return Predictive(posterior, posterior.eta(glm.inputs))


def as_numbers(clinical: pd.DataFrame) -> Array:
    """The covariates as centred columns, learned from these samples."""
    return encode([Covariate.learn(column) for _, column in clinical.items()], clinical)


def _bare(n_samples: int) -> Inputs:
    return Inputs(np.empty((n_samples, 0)), np.empty((n_samples, 0)))
