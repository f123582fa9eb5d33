"""Quick versions of benchmarks/glm_calibration.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "glm_calibration.py"))


@pytest.mark.parametrize("part", BENCHMARK["PARTS"])
def test_ninety_percent_intervals_cover(part):
    runs = [BENCHMARK["part_coverage"](part, seed) for seed in range(40)]
    coverage = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    assert min(coverage.values()) > 0.75, coverage  # three standard errors below 0.9
    assert np.mean(list(coverage.values())) == pytest.approx(0.9, abs=0.06)
