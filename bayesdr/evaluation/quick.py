"""Estimates of a fitted model's performance that need no refitting."""

import numpy as np

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import training_samples
from bayesdr.evaluation.candidates import reference, without_genes
from bayesdr.evaluation.result import CrossValidation
from bayesdr.evaluation.scoring import score
from bayesdr.evaluation.splitting import Fold
from bayesdr.evaluation.validation import held_out, labelled, quietly

APPARENT = "apparent"


def apparent(model: BayesDR, prob: float) -> CrossValidation:
    """The model's scores on the very samples that it was fitted to."""
    data, response = model.training_data(), model.encoding_.response
    everyone, training = np.arange(len(data.y)), model.fits_[0].trained()
    with quietly():
        base = reference(model, model.kind).fit(without_genes(data, covariates=False))
        tables = score(model, training_samples(training, data.matrix.samples), data, prob)
    rows = labelled([tables], [Fold(0, 0, everyone, everyone)], data, training.target, response)
    return CrossValidation(rows, response, APPARENT, prob, held_out(base, prob, None))
