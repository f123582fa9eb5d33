"""The two parts of one fold: fitting a model to the first, and predicting the second."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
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
        train = replace(data.take(fold.train), whole=data.y)
        return cls(train, data.take(fold.test), f"in fold {fold.number}")

    def without_genes(self, covariates: bool) -> "Parts":
        train, test = (without_genes(part, covariates) for part in (self.train, self.test))
        return Parts(train, test, self.name)

    @property
    def cohort_codes(self) -> Array:
        """Each held-out sample's code among the training cohorts, or −1 if its cohort is new."""
        if self.train.cohorts is None:
            return np.zeros(len(self.test.y), dtype=int)
        return pd.Index(self.train.cohorts.factorize(sort=True)[1]).get_indexer(self.test.cohorts)

    def prepared(self, encoding: Encoding) -> NewSamples:
        if encoding.preparation not in self._prepared:
            self._prepared[encoding.preparation] = held_out_samples(encoding, self.test)
        return self._prepared[encoding.preparation]

    def score(self, estimator: BayesDR, scorer: Scorer) -> Tables:
        """Fit the estimator, and give its rows for the held-out samples."""
        model = estimator._fit(self.train, rough=True)
        new, targets = self.prepared(model.encoding_), model.encoding_.targets(self.test)
        return with_levels(model, scorer.predicted(model, new, targets), self.cohort_codes)
