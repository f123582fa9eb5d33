"""The two parts of one fold: fitting a model to the first, and predicting the second."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr import cohorts
from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.cohorts.platform import learn_platform
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import NewSamples, held_out_samples
from bayesdr.evaluation.references import without_genes
from bayesdr.evaluation.scoring import Scorer, Tables, with_levels
from bayesdr.evaluation.splitting import Fold
from bayesdr.study.study import Aligned, Encoding


@dataclass(frozen=True, eq=False)
class Parts:
    """`name` says where a fault arose. The models of a fold share its prepared matrices."""

    train: Aligned
    test: Aligned
    name: str
    _prepared: dict[Any, NewSamples] = field(default_factory=dict)

    @classmethod
    def split(cls, data: Aligned, fold: Fold) -> "Parts":
        train, test = replace(data.take(fold.train), whole=data.y), data.take(fold.test)
        parts = cls(train, test, f"in fold {fold.number}")
        if test.cohorts is not None and parts.is_elsewhere:
            return replace(parts, name=f"without cohort {listed(test.cohorts.unique())}")
        return parts

    def without_genes(self, covariates: bool) -> "Parts":
        train, test = (without_genes(part, covariates) for part in (self.train, self.test))
        if self.is_elsewhere:
            train, test = replace(train, cohorts=None), replace(test, cohorts=None)
        return Parts(train, test, self.name)

    @property
    def is_elsewhere(self) -> bool:
        """Whether the held-out samples are all of one cohort that training did not have."""
        labels = self.test.cohorts
        return labels is not None and labels.nunique() == 1 and self.cohort_codes[0] < 0

    @property
    def cohort_codes(self) -> Array:
        """Each held-out sample's code among the training cohorts, or −1 if its cohort is new."""
        if self.train.cohorts is None:
            return np.zeros(len(self.test.y), dtype=int)
        return pd.Index(self.train.cohorts.factorize(sort=True)[1]).get_indexer(self.test.cohorts)

    @property
    def can_adapt(self) -> bool:
        return self.is_elsewhere and len(self.test.y) >= cohorts.FEWEST_SAMPLES

    def prepared(self, encoding: Encoding) -> NewSamples:
        """The held-out samples, prepared as the training ones were; a new cohort is aligned."""
        if (key := encoding.preparation) not in self._prepared:
            test = self.test
            if self.can_adapt:
                aligned = learn_platform(Fitted(BayesDR(), encoding, [], None), test.matrix, "auto")
                encoding = replace(encoding, preparation=aligned[0])
                test = replace(test, cohorts=None)
            self._prepared[key] = held_out_samples(encoding, test)
        return self._prepared[key]

    def score(self, estimator: BayesDR, scorer: Scorer) -> Tables:
        """Fit the estimator, and give its rows for the held-out samples."""
        model = estimator._fit(self.train, rough=True)
        local, new = self.frozen(model)
        tables = scorer.predicted(local, new, model.encoding_.targets(self.test))
        return with_levels(model, tables, self.cohort_codes)

    def frozen(self, model: BayesDR) -> tuple[BayesDR, NewSamples]:
        """The model that predicts, and the held-out samples as it sees them.

        A new cohort gets what `validate` would give it: the model is adapted, without its labels.
        """
        if not self.can_adapt:
            return model, self.prepared(model.encoding_)
        own = self.test.covariates if model.encoding_.covariates else None
        local = cohorts.adapt(model, self.test.matrix, covariates=own)
        return local, held_out_samples(local.encoding_, replace(self.test, cohorts=None))
