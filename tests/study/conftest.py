import warnings

import numpy as np
import pandas as pd
import pytest

from bayesdr.preparation.inputs import DataWarning
from bayesdr.study.study import align


@pytest.fixture
def noise():
    """Makes a labelled matrix of independent normal values."""

    def make(n_samples, n_genes=200, seed=0):
        values = np.random.default_rng(seed).normal(8, 1, (n_samples, n_genes))
        return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)

    return make


@pytest.fixture
def read():
    """`align`, for tests that look at the reading instead of its warnings."""

    def quietly(*args, **kwargs):
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return align(*args, **kwargs)

    return quietly
