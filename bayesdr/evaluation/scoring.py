"""One model's predictions for held-out samples, as a table for each response."""

import pandas as pd

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import NewSamples
from bayesdr.estimators.prediction import predictive
from bayesdr.glm.predictive import Predictive
from bayesdr.responses import Response
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned


def score(model: BayesDR, new: NewSamples, test: Aligned, prob: float) -> list[pd.DataFrame]:
    """The rows of a fitted model for the held-out samples `test`, which `new` holds prepared."""
    response = model.encoding_.response
    return [
        rows(predictive(fit, response, new), target, response, prob)
        for fit, target in zip(model.fits_, model.encoding_.targets(test), strict=True)
    ]


def rows(draws: Predictive, target: Target, response: Response, prob: float) -> pd.DataFrame:
    columns = response.held_out(draws, target, prob)
    return pd.DataFrame(columns | {"log_density": draws.log_density(target)})
