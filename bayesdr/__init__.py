"""Bayesian GLMs on supervised dimension reductions, for many genes and few samples.

Public names are imported on first use, so that ``import bayesdr`` is instant.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULES = {
    "datasets": "data.datasets",
    "evaluation": "evaluation",
    "genes": "genes",
    "plots": "report.plots",
    "priors": "glm.priors",
    "reduction": "reduction",
    "responses": "responses",
}
_NAMES = {
    "BayesDRClassifier": "estimators.classifier",
    "BayesDRRegressor": "estimators.regressor",
    "BayesDRSurvival": "estimators.survival",
    "Component": "glm.components",
    "RandomIntercept": "glm.components",
    "coefficients": "glm.tensors",
    "DataWarning": "preparation.inputs",
    "load": "saving.file",
    "read_annotation": "data.readers",
    "read_expression": "data.readers",
    "read_samples": "data.readers",
    "map_genes": "data.readers",
    "read_gene_sets": "genes",
    "Validation": "validation",
    "validate": "validation",
    "compare": "evaluation",
    "cross_validate": "evaluation",
    "load_spec": "evaluation",
    "export_table": "report.tables",
}
__all__ = [*_NAMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"bayesdr.{_MODULES[name]}")
    if name in _NAMES:
        return getattr(import_module(f"bayesdr.{_NAMES[name]}"), name)
    raise AttributeError(f"module 'bayesdr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
