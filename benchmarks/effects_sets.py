"""Gene sets planted in real matrices, against limma's camera. Run it through effects.py."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import studies
from effects_peers import ask, linear_model

import bayesdr as bdr
from bayesdr.genes.regression import Regression
from bayesdr.genes.set_matching import match_sets
from bayesdr.genes.sets import set_effects
from bayesdr.responses import as_target

FDR, SMALLEST, PLANTED, REPEATS = 0.1, 10, 5, 8
MATRICES = {
    False: ["breast_duke_os", "dlbcl__chop", "aml__verhaak", "prostate__yu"],
    True: ["asthma", "ovarian_os__gse51088", "imvigor_os"],
}
#: Samples; the share of a planted set's genes that shift; by how many standard deviations.
DESIGNS = {
    "40 samples, all genes +0.3": (40, 1.0, 0.3),
    "40 samples, half +0.6": (40, 0.5, 0.6),
    "10 samples, all +0.7": (10, 1.0, 0.7),
    "40 samples, shuffled": (40, 0.0, 0.0),
    "10 samples, shuffled": (10, 0.0, 0.0),
}
CAMERAS = ["camera", "camera, own correlation"]
LEVELS = [FDR, *np.geomspace(1e-9, 0.7, 120)]


def collections(set_aside: bool) -> Iterator[tuple]:
    """A matrix, and the membership of the sets with enough of its genes: sets × genes."""
    for name in MATRICES[set_aside]:
        X = studies.read(name).X.dropna(axis=1).iloc[:, :4000]
        for file in ("hallmark", "wikipathways"):
            sets = bdr.read_gene_sets(studies.ROOT / "gene_sets" / f"{file}.gmt")
            weights = match_sets(sets, X.columns).weights
            yield X.to_numpy(float), weights[weights.sum(axis=1) >= SMALLEST]


def trials(X: np.ndarray, weights, design: tuple, rng: np.random.Generator) -> list[list]:
    """For each trial, method and level: the planted sets found, and the false share.

    A selected set is false unless it shifts its way by a fifth of what a planted set does, as
    one that overlaps a planted set may.
    """
    n, share, size = design
    members, target, drawn = weights.toarray() > 0, as_target(np.arange(n) % 2), []
    for _ in range(REPEATS):
        planted, shift = rng.choice(len(members), PLANTED, replace=False), np.zeros(X.shape[1])
        for row in planted:
            moved = members[row] & (rng.random(X.shape[1]) < share)
            shift[moved] = size * rng.choice([-1, 1])
        values = rng.permutation(X)[:n] + np.outer(target.y, shift * X.std(axis=0))
        drawn.append((values, planted, members @ shift / members.sum(axis=1)))
    cases = [[values.T, linear_model(target)[0], members.T] for values, *_ in drawn]
    rows = []
    for (values, planted, truth), camera in zip(drawn, ask("camera", cases), strict=True):
        effects = set_effects(Regression(values, target, np.arange(X.shape[1])), weights)
        calls = [("bayesdr", FDR, np.sign(effects.mean[0]), effects.selected(FDR)[0])]
        for method, (sign, adjusted) in zip(CAMERAS, np.split(camera.T, 2), strict=True):
            calls += [(method, level, sign, adjusted <= level) for level in LEVELS]
        for method, level, sign, chosen in calls:
            right = sign * truth > share * size / 5
            false = (chosen & ~right).sum() / max(chosen.sum(), 1)
            rows.append([method, level, (chosen & right)[planted].sum(), false])
    return rows


def main(set_aside: bool) -> None:
    rng, rows, found = np.random.default_rng(0), [], list(collections(set_aside))
    for title, design in DESIGNS.items():
        runs = [row for X, weights in found for row in trials(X, weights, design, rng)]
        table = pd.DataFrame(runs, columns=["method", "level", "finds", "false"])
        means = table.groupby(["method", "level"]).mean()
        cells = {
            method: "{:.2f} ({:.3f})".format(*means.loc[method, FDR])
            for method in ("bayesdr", *CAMERAS)
        }
        ours, theirs = means.loc["bayesdr", FDR], means.loc[CAMERAS]
        as_safe = theirs[theirs["false"] <= ours["false"]]
        rows.append({"design": title, **cells, "either, at our share": as_safe["finds"].max()})
    studies.show(f"Of {PLANTED} planted sets: true finds (false share)", rows)
