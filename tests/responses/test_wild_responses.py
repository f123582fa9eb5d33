import numpy as np
import pytest

from bayesdr.responses.continuous import ordinary_range


@pytest.mark.parametrize(("n_samples", "n_slips"), [(20, 0), (20, 2), (60, 4)])
def test_several_slips_do_not_hide_each_other(n_samples, n_slips):
    y = np.random.default_rng(0).normal(50, 8, n_samples)
    y[:n_slips] *= 10
    assert ordinary_range(y) == (y[n_slips:].min(), y[n_slips:].max())
