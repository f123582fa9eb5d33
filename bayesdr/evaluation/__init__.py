"""How well models predict unseen samples: in folds, beside rivals, and from fewer genes."""

from bayesdr.evaluation.blocks import block_contributions, has_block_contributions
from bayesdr.evaluation.comparison import Comparison, compare
from bayesdr.evaluation.cross_validation import cross_validate
from bayesdr.evaluation.quick import loo
from bayesdr.evaluation.result import CrossValidation, Performance
from bayesdr.evaluation.specs import Spec, load_spec, spec_names

__all__ = [
    "Comparison",
    "CrossValidation",
    "Performance",
    "Spec",
    "block_contributions",
    "compare",
    "cross_validate",
    "has_block_contributions",
    "load_spec",
    "loo",
    "spec_names",
]
