"""Studies with known effects, planted in real matrices under random labels."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from studies import load

MAIN = ["singh", "golub", "all_bcrabl", "alon"]
OTHERS = ["gravier", "khan", "nci60", "riboflavin", "bladderbatch"]


@dataclass(frozen=True)
class Setting:
    """How a study is made from a matrix. Sizes are in standard deviations."""

    share: float = 0.05
    size: float = 0.8
    same_size: bool = False
    along_first_component: float = 0.0
    n_samples: int | None = None
    n_genes: int = 3000
    prevalence: float = 0.5
    continuous: bool = False
    lognormal: bool = False


VARIANTS = {
    "five other matrices": (OTHERS, Setting()),
    "independent normal genes": (["independent"] * 4, Setting()),
    "continuous y": (MAIN, Setting(continuous=True)),
    "lognormal y": (MAIN, Setting(continuous=True, lognormal=True, size=0.3)),
    "classes 1:7, size 1.2": (MAIN, Setting(prevalence=0.125, size=1.2)),
    "12 samples, size 2": (MAIN, Setting(n_samples=12, size=2)),
    "6 samples, size 3": (MAIN, Setting(n_samples=6, size=3)),
    "300 genes, size 1.2": (MAIN, Setting(n_genes=300, size=1.2)),
    "30% of genes": (MAIN, Setting(share=0.3)),
    "10% of genes, all +0.8": (MAIN, Setting(share=0.1, same_size=True)),
    "dense, 2 apart": (MAIN, Setting(share=0, along_first_component=2)),
    "dense, 1 apart": (MAIN, Setting(share=0, along_first_component=1)),
}


@cache
def matrix(name: str) -> np.ndarray:
    """The samples of a study's largest class, or all of them if it has many classes or none."""
    if name == "independent":
        return np.random.default_rng(0).normal(size=(50, 20_000))
    study = load(name)
    labels, counts = np.unique(study["y"], return_counts=True)
    X = study["X"][study["y"] == labels[counts.argmax()]] if len(labels) <= 3 else study["X"]
    return X.astype(float)


def planted_studies(
    names: list[str], setting: Setting, repeats: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """X, y and the true effects, `repeats` times for each matrix."""
    rng = np.random.default_rng(zlib.crc32(repr((names, setting)).encode()))
    for name in np.repeat(names, repeats):
        X = rng.permutation(matrix(name))[: setting.n_samples]
        X = X[:, rng.permutation(np.flatnonzero(np.ptp(X, axis=0)))[: setting.n_genes]]
        n, genes = X.shape
        y = rng.normal(0, 0.5, n) if setting.continuous else np.arange(n) < setting.prevalence * n
        y = np.exp(2 * y) if setting.lognormal else y
        centred = X - X.mean(axis=0)
        first = np.linalg.eigh(centred @ centred.T)[1][:, -1]
        truth = setting.along_first_component * first @ centred / np.sqrt(n - 1)
        moved = slice(round(setting.share * genes))
        sizes = setting.size * (1 if setting.same_size else rng.normal(size=genes))
        truth[moved] += (sizes * X.std(axis=0, ddof=1))[moved]
        yield X + np.outer(y, truth), y, truth
