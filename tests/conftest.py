import os
from pathlib import Path

import numpy as np
import pytest

import bayesdr as bdr

# The suite runs on all cores itself, so a test keeps to one unless it asks for more.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Path of a file in ../shared; the test is skipped where that folder is absent."""

    def find(relative):
        path = SHARED / relative
        if not path.exists():
            pytest.skip(f"needs ../shared/{relative}, which is not part of the repository")
        return path

    return find


@pytest.fixture(scope="session")
def study(shared):
    """The arrays of one public study in ../shared/data."""
    return lambda name: dict(np.load(shared(f"data/{name}.npz")))


@pytest.fixture(scope="session")
def binary():
    """A fitted classifier with its training data and new samples."""
    train = bdr.datasets.simulate(60, 300, effect_size=1.2)
    y = train.y.map({0: "healthy", 1: "ill"})
    return (
        bdr.BayesDRClassifier().fit(train.X, y),
        train.X,
        y,
        train.draw(25, 1).X.add_prefix("n", axis=0),
    )
