"""Gene effects against limma and sva, and higher criticism, on real matrices with known effects.

    python benchmarks/effects.py [sparse] [null] [dense] [other] [detection] [speed]

With no argument, all parts run. They need Rscript with limma and sva.
"""

import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from studies import load

from bayesdr.genes import higher_criticism
from bayesdr.genes.effects import gene_effects
from bayesdr.responses import as_target

MAIN = ["singh", "golub", "all_bcrabl", "alon"]
OTHERS = ["gravier", "khan", "nci60", "riboflavin", "bladderbatch"]
FDR = 0.1
TOP = 50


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


NULL, DENSE = Setting(share=0), Setting(share=0, along_first_component=2)
VARIANTS = {
    "five other matrices": (OTHERS, Setting()),
    "independent normal genes": (["independent"] * 4, Setting()),
    "continuous y": (MAIN, Setting(continuous=True)),
    "classes 1:7, size 1.2": (MAIN, Setting(prevalence=0.125, size=1.2)),
    "12 samples, size 2": (MAIN, Setting(n_samples=12, size=2)),
    "6 samples, size 3": (MAIN, Setting(n_samples=6, size=3)),
    "300 genes, size 1.2": (MAIN, Setting(n_genes=300, size=1.2)),
    "30% of genes": (MAIN, Setting(share=0.3)),
    "10% of genes, all +0.8": (MAIN, Setting(share=0.1, same_size=True)),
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


def studies(names: list[str], setting: Setting, repeats: int) -> Iterator[tuple[np.ndarray, ...]]:
    """X, y and the true effects, `repeats` times for each matrix."""
    rng = np.random.default_rng(zlib.crc32(repr((names, setting)).encode()))
    for name in np.repeat(names, repeats):
        X = rng.permutation(matrix(name))[: setting.n_samples]
        X = X[:, rng.permutation(np.flatnonzero(np.ptp(X, axis=0)))[: setting.n_genes]]
        n, genes = X.shape
        y = rng.normal(0, 0.5, n) if setting.continuous else np.arange(n) < setting.prevalence * n
        centred = X - X.mean(axis=0)
        first = np.linalg.eigh(centred @ centred.T)[1][:, -1]
        truth = setting.along_first_component * first @ centred / np.sqrt(n - 1)
        moved = slice(round(setting.share * genes))
        sizes = setting.size * (1 if setting.same_size else rng.normal(size=genes))
        truth[moved] += (sizes * X.std(axis=0, ddof=1))[moved]
        yield X + np.outer(y, truth), y, truth


def run(names: list[str], setting: Setting, repeats: int, sva: bool = False) -> list[dict]:
    """For each study: coverage, and each method's (level at which a gene enters, is it right)."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for i, (X, y, truth) in enumerate(studies(names, setting, repeats)):
            np.r_[X.shape, y, X.ravel()].tofile(f"{folder}/{i}.study")
            effects = gene_effects(X, as_target(y))
            mean, (lower, upper) = effects.mean[0], effects.interval(0.9)
            top = np.argsort(-np.abs(mean) / effects.scale)[:TOP]
            runs.append(
                {
                    "truth": truth,
                    "coverage": ((lower[0] <= truth) & (truth <= upper[0]))[top].mean(),
                    "bayesdr": (np.where(effects.selected(FDR)[0], 0, 1), mean * truth > 0),
                }
            )
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, folder, "sva" if sva else "alone"], check=True)
        for i, one in enumerate(runs):
            answers = np.fromfile(f"{folder}/{i}.answer").reshape(-1, 2, len(one["truth"]))
            for method, (estimate, adjusted) in zip(["limma", "sva"], answers, strict=False):
                one[method] = adjusted, estimate * one["truth"] > 0
    return runs


def score(runs: list[dict], method: str, level: float = FDR) -> np.ndarray:
    """Mean true finds and mean false share. With no effects, the latter is the share of runs."""
    lists = [right[enters <= level] for enters, right in (one[method] for one in runs)]
    return np.mean([(right.sum(), (~right).sum() / max(len(right), 1)) for right in lists], axis=0)


def cells(runs: list[dict], methods: list[str]) -> list[str]:
    coverage = np.mean([one["coverage"] for one in runs])
    return [*("{:.1f} ({:.3f})".format(*score(runs, m)) for m in methods), f"{coverage:.3f}"]


def by_matrix(setting: Setting, repeats: int, sva: bool = False) -> dict[str, list[dict]]:
    runs = {name: run([name], setting, repeats, sva) for name in MAIN}
    return runs | {"all": [one for some in runs.values() for one in some]}


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)


def sparse() -> None:
    rows = []
    for name, runs in by_matrix(Setting(), 25, sva=True).items():
        share = score(runs, "bayesdr")[1]
        curve = np.array([score(runs, "sva", level) for level in np.geomspace(1e-4, 0.3, 100)])
        matched = curve[curve[:, 1] <= share, 0].max(initial=0)
        rows.append([name, *cells(runs, ["bayesdr", "limma", "sva"]), f"{matched:.1f}"])
    header = ["matrix", "bayesdr", "limma", "limma + sva", "coverage", "sva at our false share"]
    table("5% of genes shifted: true finds (false share)", header, rows)


def null() -> None:
    rows = [
        [name, *(f"{score(runs, method)[1]:.2f}" for method in ["bayesdr", "limma"])]
        for name, runs in by_matrix(NULL, 25).items()
    ]
    table("No effects: share of runs that select a gene", ["matrix", "bayesdr", "limma"], rows)


def dense() -> None:
    rows = [[k, *cells(runs, ["bayesdr", "limma"])] for k, runs in by_matrix(DENSE, 25).items()]
    table("Dense: true finds (false share)", ["matrix", "bayesdr", "limma", "coverage"], rows)


def other() -> None:
    rows = [
        [title, *cells(run(names, setting, 8), ["bayesdr", "limma"])]
        for title, (names, setting) in VARIANTS.items()
    ]
    table("Variants: true finds (false share)", ["design", "bayesdr", "limma", "coverage"], rows)


def detection() -> None:
    settings = {
        "none": (Setting(share=0, n_genes=1000), 100),
        "2% of genes, size 0.5": (Setting(share=0.02, size=0.5, n_genes=1000), 15),
        "dense, 2 apart": (Setting(share=0, along_first_component=2, n_genes=1000), 15),
    }
    rows = []
    for title, (setting, repeats) in settings.items():
        pvalues = [
            [higher_criticism(X, y, whiten, None, None, 39, i).pvalue for whiten in (False, True)]
            for i, (X, y, _) in enumerate(studies(MAIN, setting, repeats))
        ]
        rows.append([title, *(f"{v:.3f}" for v in np.mean(np.array(pvalues) <= 0.05, axis=0))])
    table("Higher criticism: share of p ≤ 0.05", ["effects", "plain", "whitened"], rows)


def speed() -> None:
    rows, rng = [], np.random.default_rng(0)
    for n, genes in [(77, 6285), (77, 60_000), (77, 850_000), (10_000, 2000)]:
        X = rng.standard_normal((n, genes), np.float32)
        X += rng.standard_normal((n, 30), np.float32) @ rng.standard_normal((30, genes), np.float32)
        start = time.process_time()
        effects = gene_effects(X, as_target(np.arange(n) % 2))
        effects.interval(0.9), effects.selected(FDR)
        rows.append([f"{n:,} × {genes:,}", f"{time.process_time() - start:.2f}"])
    table("Effects, intervals and selection", ["samples × genes", "CPU seconds"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sparse, null, dense, other, detection, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
