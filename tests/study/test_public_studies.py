"""Clean public studies are read as they are."""

import numpy as np
import pytest

#: The sets of samples that are one specimen. The NCI-60 panel has two cell lines three times.
COPIES = {"khan": 2, "nci60": 3}


@pytest.mark.parametrize(
    "name",
    ["alon", "cervical_counts", "cookie", "gasoline", "golub", "khan", "nci60", "oj", "west"],
)
def test_nothing_is_left_out_and_only_copies_are_grouped(study, read, name):
    arrays = study(name)
    data = read(arrays["X"], arrays["y"])
    assert data.matrix.values.shape == arrays["X"].shape
    assert np.sum(data.groups.value_counts() > 1) == COPIES.get(name, 0)
