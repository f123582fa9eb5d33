"""The default reduction.

`terms` says what is fitted, `ranking` which genes a term favours, `subsets` and `sums` how a
subset of the samples is solved, and `learner` joins them.
"""

from bayesdr.reduction.stack.learner import Stack

__all__ = ["Stack"]
