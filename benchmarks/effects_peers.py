"""R's answers for the benchmark of gene effects, kept on disk so that each is computed once.

$RSCRIPT needs limma, edgeR and survival, and $RSCRIPT_ASHR needs ashr; both default to Rscript.
"""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bayesdr.samples.target import Target

SCRIPT = Path(__file__).with_name("effects.R")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "bayesdr-benchmarks"


def ask(method: str, cases: list[list[np.ndarray]]) -> list[np.ndarray]:
    """The answer of one of the script's methods to each case, a list of its arguments."""
    CACHE.mkdir(parents=True, exist_ok=True)
    paths = []
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        folder = Path(name)
        for case in cases:
            matrices = [np.column_stack([part]) for part in case]
            values = np.concatenate([np.r_[part.shape, part.ravel("F")] for part in matrices])
            values = values.astype(np.float32).astype(float)
            key = f"{method}-{hashlib.sha256(values).hexdigest()[:24]}"
            paths.append(CACHE / f"{key}.answer")
            if not paths[-1].exists():
                values.tofile(folder / f"{key}.case")
        if any(folder.iterdir()):
            program = os.environ.get("RSCRIPT_ASHR" if method == "ashr" else "RSCRIPT", "Rscript")
            subprocess.run([program, SCRIPT, method, folder], check=True)
        for answer in folder.glob("*.answer"):
            answer.rename(CACHE / answer.name)
    answers = [np.fromfile(path) for path in paths]
    # R's NA is a NaN that makes NumPy warn.
    answers = [np.where(np.isnan(values), np.nan, values) for values in answers]
    return [values[2:].reshape(values[:2].astype(int), order="F") for values in answers]


def linear_model(target: Target) -> list[np.ndarray]:
    """The design, and the contrast that matches the target's first column."""
    if target.columns.shape[1] == 1:
        return [np.column_stack([np.ones(len(target)), target.columns]), np.array([0, 1])]
    others = target.columns.sum(axis=0)[1:]
    return [target.columns, np.r_[1, -others / others.sum()]]


def tests(samples: list) -> list[np.ndarray]:
    """Each gene's estimate, standard error, df and adjusted p-value, for each set of samples.

    They are limma's, with a trend for counts. limma has no model of survival, so there they are
    those of a Cox model for each gene.
    """
    cases = []
    for one in samples:
        X, target = (one.X if one.gaps is None else np.where(one.gaps, np.nan, one.X)).T, one.target
        if target.event is None:
            cases.append([X, *linear_model(target), np.array([one.library_sizes is not None])])
        else:
            cases.append([X, np.column_stack([target.y, target.event])])
    return ask("limma" if samples[0].target.event is None else "cox", cases)
