"""The estimator for each kind of response."""

from typing import Any

from bayesdr.estimators.classifier import BayesDRClassifier
from bayesdr.estimators.regressor import BayesDRRegressor
from bayesdr.estimators.survival import BayesDRSurvival
from bayesdr.responses import Kind

ESTIMATORS: dict[Kind, Any] = {
    each.kind: each for each in (BayesDRClassifier, BayesDRRegressor, BayesDRSurvival)
}
