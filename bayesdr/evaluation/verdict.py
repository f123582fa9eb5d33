"""Do the genes predict y, beyond any covariates?"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from bayesdr.estimators.base import BayesDR
from bayesdr.evaluation.result import Performance
from bayesdr.evaluation.summaries import summed
from bayesdr.reduction.signal import SignalTest

LEVEL = 0.05


def signal_pvalue(model: BayesDR, n_jobs: int | None) -> float:
    """The model's `signal_test`; with several responses, the least p-value times their number."""
    count = len(model.fits_)
    permutations = None if count <= 5 else 40 * count
    return min(1.0, count * min(f.signal_test(permutations, n_jobs).pvalue for f in model.fits_))


def brief_signal_tests(model: BayesDR, n_jobs: int | None) -> tuple[list[SignalTest], float]:
    """Each response's test, and `signal_pvalue`, with no more permutations than the verdict needs.

    A result that no permutation of a short test matches is significant at half of `LEVEL`.
    """
    count = len(model.fits_)
    if all(fit.signal is None for fit in model.fits_):
        few = round(2 * count / LEVEL) - 1
        tests = [replace(fit).signal_test(few, n_jobs) for fit in model.fits_]
        if (pvalue := count * min(test.pvalue for test in tests)) < 0.75 * LEVEL:
            return tests, pvalue
    pvalue = signal_pvalue(model, n_jobs)
    return [fit.signal_test(None, n_jobs) for fit in model.fits_], pvalue


def paired_pvalue(result: Performance, other: Performance) -> float:
    """The one-sided t-test that a result's held-out log density is above another's.

    It holds its level where the models are fixed, as in a split into training and test samples.
    """
    gaps = result.pointwise - other.pointwise
    gain, se = summed(gaps)
    n = len(gaps) / len(gaps.index.unique("repeat"))
    if n < 2 or not se:
        return 1.0
    return float(stdtr(n - 1, -gain / se * np.sqrt((n - 1) / n)))
