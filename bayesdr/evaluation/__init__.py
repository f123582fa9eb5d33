"""How well models predict unseen samples: in folds, beside rivals, in another cohort."""

from bayesdr.evaluation.comparison import Comparison, compare
from bayesdr.evaluation.cross_validation import cross_validate
from bayesdr.evaluation.quick import loo
from bayesdr.evaluation.result import CrossValidation, Performance
from bayesdr.evaluation.specs import Spec, load_spec, spec_names
from bayesdr.evaluation.validation import Validation, validate

__all__ = [
    "Comparison",
    "CrossValidation",
    "Performance",
    "Spec",
    "Validation",
    "compare",
    "cross_validate",
    "load_spec",
    "loo",
    "spec_names",
    "validate",
]
