"""Gene effects and gene sets, against limma, ashr, edgeR and camera.

    python benchmarks/effects.py [--set-aside] [halves] [cohorts] [counts] [planted] [shuffled]
                                 [sets] [detection] [speed]

With no part named, all run. effects_peers.py says what they need of R.
"""

import sys
import time
import warnings
import zlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import studies
from effects_peers import ask, linear_model, tests
from effects_planted import MAIN, VARIANTS, Setting, planted_studies

import bayesdr as bdr
from bayesdr.genes import higher_criticism
from bayesdr.genes.effects import Effects, gene_effects
from bayesdr.responses import as_target
from bayesdr.samples import splits
from bayesdr.samples.target import Target
from bayesdr.study.study import as_study

warnings.simplefilter("ignore", bdr.DataWarning)

SET_ASIDE = "--set-aside" in sys.argv
FDR, TOP, MOST_GENES, HALVES = 0.1, 100, 3000, 4
#: Added to both counts of net finds in a study's ratio, since either may be zero.
FEW = 5


@dataclass(frozen=True)
class Samples:
    """The arguments of `gene_effects`."""

    X: np.ndarray
    target: Target
    gaps: np.ndarray | None = None
    library_sizes: np.ndarray | None = None
    blocks: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Samples":
        parts = [None if part is None else part[rows] for part in (self.gaps, self.library_sizes)]
        return Samples(self.X[rows], self.target.take(rows), *parts, self.blocks)

    def genes(self, kept: np.ndarray) -> "Samples":
        gaps, blocks = (
            None if part is None else part[..., kept] for part in (self.gaps, self.blocks)
        )
        return replace(self, X=self.X[:, kept], gaps=gaps, blocks=blocks)

    def effects(self) -> Effects:
        return gene_effects(**vars(self))


def generator(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


@cache
def prepared(name: str) -> tuple[Samples, pd.Index]:
    """A study as a fit would see it, with its genes' names. Replicates and pairs are ignored."""
    raw = studies.read(name)
    study = as_study(raw.X, raw.y, kind=raw.estimator().kind)
    found, preparation = study.prepared, study.encoding.preparation
    target = replace(study.target, groups=np.arange(len(study.X)))
    samples = Samples(study.X, target, found.gaps, found.library_sizes, preparation.blocks)
    return samples, preparation.genes


def some_genes(name: str) -> np.ndarray:
    return np.sort(generator(name).permutation(len(prepared(name)[1]))[:MOST_GENES])


def halves_of(name: str) -> tuple[list[Samples], list[np.ndarray]]:
    """Halves of a study and their rows, in complementary pairs."""
    samples = prepared(name)[0].genes(some_genes(name))
    rows = splits.halves(samples.target, HALVES, generator(name))
    return [samples.take(half) for half in rows], rows


def net_finds(chosen: np.ndarray, estimate: np.ndarray, other: np.ndarray) -> float:
    """A find counts +1 if its sign returns, and −1 if not."""
    return float(np.nansum(np.sign(estimate * other)[chosen]))


def replication(parts: list[Samples], partners: list[int], sd: np.ndarray) -> pd.Series:
    """Estimate in each part, and compare with the plain estimates in its partner."""
    answers, rows = tests(parts), []
    shrunken = ask("ashr", [[answer[:, :3]] for answer in answers])
    unit = 1 / sd if parts[0].target.event is None else sd
    for part, answer, ashr, partner in zip(parts, answers, shrunken, partners, strict=True):
        (estimate, error, _, adjusted), (other, other_error) = answer.T, answers[partner].T[:2]
        effects = part.effects()
        mean, (lower, upper) = effects.mean[0], np.array(effects.interval(0.9))[:, 0]
        known = np.isfinite([estimate, error, other, other_error, unit]).all(axis=0) & (error > 0)
        for one in (part, parts[partner]):
            # A gene with a few values has a wild estimate, which would swamp the mean error.
            known &= one.gaps is None or one.gaps.mean(axis=0) <= 0.5
        top = np.flatnonzero(known)[np.argsort(-np.abs(estimate[known] / error[known]))[:TOP]]
        reach = np.hypot(np.where(other < mean, mean - lower, upper - mean), 1.645 * other_error)
        rows.append(
            {
                "error": np.mean(((mean - other) * unit)[top] ** 2),
                "ashr's": np.mean(((ashr[:, 0] - other) * unit)[top] ** 2),
                "net finds": net_finds(effects.selected(FDR)[0], mean, other),
                "limma's": net_finds(adjusted <= FDR, estimate, other),
                "coverage": np.mean((np.abs(other - mean) <= reach)[top]),
            }
        )
    return pd.DataFrame(rows).mean()


def show_replication(title: str, results: dict[str, pd.Series]) -> None:
    """A row for each study or collection, then the summary."""
    table = pd.DataFrame(results).T.groupby(lambda name: name.split("__")[0]).mean()
    table.insert(0, "error ratio", table.pop("error") / table.pop("ashr's"))
    studies.show(title, table.reset_index(names="study").to_dict("records"))
    finds = table[["net finds", "limma's"]]
    ratios = (finds["net finds"].clip(0) + FEW) / (finds["limma's"].clip(0) + FEW)
    summary = {
        "error ratio (geometric mean)": np.exp(np.log(table["error ratio"]).mean()),
        "worst": table["error ratio"].max(),
        "net finds over limma's (sums)": finds["net finds"].sum() / finds["limma's"].sum(),
        "(geometric mean)": np.exp(np.log(ratios).mean()),
        "coverage": table["coverage"].mean(),
    }
    studies.show(f"{title}: summary of {len(table)}", [summary])


def halves() -> None:
    results = {}
    for name in studies.names(SET_ASIDE):
        parts = halves_of(name)[0]
        sd = np.vstack([part.X for part in parts[:2]]).std(axis=0)
        results[name] = replication(parts, [k ^ 1 for k in range(HALVES)], np.where(sd, sd, np.nan))
    show_replication("Between halves", results)


def cohorts() -> None:
    """Each cohort against the next, with the genes standardised in each."""
    results = {}
    for collection, names in studies.collections(SET_ASIDE).items():
        shared = pd.Index(sorted(set.intersection(*(set(prepared(name)[1]) for name in names))))
        parts = [prepared(name)[0].genes(prepared(name)[1].get_indexer(shared)) for name in names]
        parts = [replace(part, X=part.X / part.X.std(axis=0).clip(1e-9)) for part in parts]
        partners = [(k + 1) % len(parts) for k in range(len(parts))]
        results[collection] = replication(parts, partners, np.ones(len(shared)))
    show_replication("Between cohorts", results)


def counts() -> None:
    """Net finds between halves, and from four against four to all the other samples."""
    rows = []
    for name in [name for name in studies.names() if name.endswith("counts")]:
        samples, genes = prepared(name)
        samples, kept = samples.genes(some_genes(name)), genes[some_genes(name)]
        raw, rng = studies.read(name).X[kept].to_numpy(), generator(name)
        classes = [np.flatnonzero(samples.target.y == k) for k in (0, 1)]
        small = [
            np.concatenate([rng.choice(c, 4, replace=False) for c in classes]) for _ in range(8)
        ]
        for size, subsets in {"half": halves_of(name)[1], "4 + 4": small}.items():
            parts = [samples.take(subset) for subset in subsets]
            rest = tests(
                [samples.take(np.setdiff1d(range(len(raw)), subset)) for subset in subsets]
            )
            cases = [[raw[s].T, *linear_model(samples.target.take(s))] for s in subsets]
            finds = []
            for part, edger, other in zip(parts, ask("edger", cases), rest, strict=True):
                effects = part.effects()
                ours = net_finds(effects.selected(FDR)[0], effects.mean[0], other[:, 0])
                finds.append((ours, net_finds(edger[:, 1] <= FDR, edger[:, 0], other[:, 0])))
            ours, theirs = np.mean(finds, axis=0)
            rows.append({"study": name, "samples": size, "net finds": ours, "edgeR's": theirs})
    studies.show("Counts", rows)


def planted_row(names: list[str], setting: Setting, repeats: int) -> dict[str, float]:
    drawn = list(planted_studies(names, setting, repeats))
    parts, rows = [Samples(X, as_target(y)) for X, y, _ in drawn], []
    for part, answer, (_, _, truth) in zip(parts, tests(parts), drawn, strict=True):
        effects = part.effects()
        mean, (lower, upper) = effects.mean[0], np.array(effects.interval(0.9))[:, 0]
        ours = (mean * truth > 0)[effects.selected(FDR)[0]]
        theirs = (answer[:, 0] * truth > 0)[answer[:, 3] <= FDR]
        top = np.argsort(-np.abs(mean) / effects.scale.clip(1e-9))[:50]
        rows.append(
            {
                "true finds": ours.sum(),
                "limma's": theirs.sum(),
                "false share": (~ours).sum() / max(len(ours), 1),
                "limma's share": (~theirs).sum() / max(len(theirs), 1),
                "coverage": ((lower <= truth) & (truth <= upper))[top].mean(),
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def planted() -> None:
    rows = [{"design": "5% of genes", **planted_row(MAIN, Setting(), 15)}]
    rows += [{"design": name, **planted_row(*design, 5)} for name, design in VARIANTS.items()]
    studies.show("Planted effects", rows)


def shuffled() -> None:
    runs = []
    for name in studies.names(SET_ASIDE):
        rng, parts = generator(name), halves_of(name)[0]
        parts = [replace(part, target=splits.permuted(part.target, rng)) for part in parts]
        for part, answer in zip(parts, tests(parts), strict=True):
            ours = part.effects().selected(FDR)[0].any()
            runs.append((part.target.kind, ours, np.any(answer[:, 3] <= FDR)))
    table = pd.DataFrame(runs, columns=["response", "bayesdr", "limma"])
    groups = pd.concat([table, table.assign(response="all")]).groupby("response", sort=False)
    shares = groups.mean().assign(runs=groups.size()).reset_index()
    studies.show("Shuffled labels: share of runs that select a gene", shares.to_dict("records"))


def sets() -> None:
    import effects_sets

    effects_sets.main(SET_ASIDE)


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
            for i, (X, y, _) in enumerate(planted_studies(MAIN, setting, repeats))
        ]
        plain, whitened = np.mean(np.array(pvalues) <= 0.05, axis=0)
        rows.append({"effects": title, "plain": plain, "whitened": whitened})
    studies.show("Higher criticism: share of p ≤ 0.05", rows)


def speed() -> None:
    rows, rng = [], np.random.default_rng(0)
    for n, genes in [(77, 6285), (77, 60_000), (5000, 1500), (20_000, 1500)]:
        X = rng.standard_normal((n, genes), np.float32)
        X += rng.standard_normal((n, 30), np.float32) @ rng.standard_normal((30, genes), np.float32)
        start = time.process_time()
        effects = gene_effects(X, as_target(np.arange(n) % 2))
        effects.interval(0.9), effects.selected(FDR)
        seconds = time.process_time() - start
        rows.append({"samples × genes": f"{n:,} × {genes:,}", "CPU seconds": seconds})
    studies.show("Effects, intervals and selection", rows)


if __name__ == "__main__":
    every = halves, cohorts, counts, planted, shuffled, sets, detection, speed
    parts = {part.__name__: part for part in every}
    for name in [word for word in sys.argv[1:] if word != "--set-aside"] or parts:
        parts[name]()
