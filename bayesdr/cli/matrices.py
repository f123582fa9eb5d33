"""Several matrices on one command line: blocks of omics, or a matrix for each cohort."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, joined
from bayesdr.cli.console import say
from bayesdr.cli.reading import Files, read_files
from bayesdr.preparation import as_matrix
from bayesdr.preparation.gene_names import positions, with_unique_genes

#: The column that --cohort-per-matrix adds to the sheet.
COHORT = "cohort of matrix"


def settled(given: dict[str, Any]) -> dict[str, Any]:
    """The options, with --scale as the estimator takes it and --cohort-per-matrix as a column."""
    pairs = [text.rpartition("=") for text in given.get("scale") or ()]
    by_block = {block: name for block, _, name in pairs}
    if "" in by_block and len(pairs) > 1:
        raise click.UsageError("Give --scale once, or once for each block as BLOCK=NAME.")
    given = given | {"scale": by_block.get("") or by_block or None}
    if not given.get("cohort_per_matrix"):
        return given
    if given["cohorts"] is not None:
        raise click.UsageError("Give --cohorts or --cohort-per-matrix, but not both.")
    return given | {"cohorts": COHORT}


def read_inputs(given: dict[str, Any], with_sheet: bool) -> Files:
    """All the matrices as one, with its sheet."""
    sheets = given["samples"] if isinstance(given["samples"], tuple) else (given["samples"],)
    if given.get("cohort_per_matrix"):
        return _read_cohorts(given, sheets or (None,))
    if len(sheets) > 1:
        raise click.UsageError("Several --samples need --cohort-per-matrix.")
    given = given | {"samples": sheets[0] if sheets else None}
    paths: dict[str | None, list[Path]] = {}
    for name, path in given["matrix"]:
        paths.setdefault(name, []).append(path)
    if list(paths) == [None]:
        return read_files(given, with_sheet, paths[None])
    if None in paths:
        raise click.UsageError("Name every matrix as NAME=MATRIX, or none of them.")
    return _as_blocks({str(name): read_files(given, with_sheet, p) for name, p in paths.items()})


def _as_blocks(parts: dict[str, Files]) -> Files:
    """Side by side. A sample that a block lacks has gaps there."""
    frames = {name: part.X for name, part in parts.items()}
    for name, frame in frames.items():
        if frame.index.has_duplicates:
            repeated = frame.index[frame.index.duplicated()]
            raise ValueError(f"The block {name!r} has the sample {listed(repeated)} twice.")
    X = pd.concat(frames, axis=1, names=["block", "gene"])
    if len(frames) > 1 and len(X) == sum(map(len, frames.values())):
        raise ValueError(
            f"The matrices {listed(frames)} have no sample in common, so they are not blocks of "
            "one study. If each is a cohort, add --cohort-per-matrix."
        )
    X.attrs = {
        "scale": {name: f.attrs["scale"] for name, f in frames.items() if f.attrs.get("scale")}
    }
    return _joined(X, list(parts.values()))


def _read_cohorts(given: dict[str, Any], sheets: tuple[Path | None, ...]) -> Files:
    """One under the other, on the genes that all of them have."""
    matrices = given["matrix"]
    if len(matrices) < 2 or len(sheets) not in (1, len(matrices)):
        raise click.UsageError(
            "--cohort-per-matrix needs two or more matrices, and one --samples for all or for each."
        )
    names = [name or path.name.partition(".")[0] for name, path in matrices]
    if len(set(names)) < len(names):
        raise click.UsageError("Give each cohort a name of its own, as NAME=MATRIX.")
    parts = [
        read_files(given | {"samples": sheets[k % len(sheets)]}, True, [path])
        for k, (_, path) in enumerate(matrices)
    ]
    ids = pd.Index(np.concatenate([part.X.index.unique() for part in parts]))
    if ids.has_duplicates:
        if len(sheets) == 1 and sheets[0] is not None:
            raise ValueError(
                f"The sample {listed(ids[ids.duplicated()].unique())} is in more than one matrix. "
                "If these are different samples, give each matrix its own --samples."
            )
        parts = [_with_prefix(part, f"{name}:") for name, part in zip(names, parts, strict=True)]
    parts = [
        replace(part, sheet=part.sheet.assign(**{COHORT: name}))
        for name, part in zip(names, parts, strict=True)
    ]
    return _joined(_on_shared_genes([part.X for part in parts], names), parts)


def _with_prefix(part: Files, prefix: str) -> Files:
    X, sheet = part.X.add_prefix(prefix, axis=0), part.sheet.add_prefix(prefix, axis=0)
    patients = None if part.patients is None else (prefix + part.patients.astype(str))
    patients = None if patients is None else patients.set_axis(sheet.index)
    return replace(part, X=X, sheet=sheet, patients=patients)


def _on_shared_genes(frames: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    matrices = [with_unique_genes(as_matrix(frame)) for frame in frames]
    genes = matrices[0].genes
    places = np.array([positions(genes, matrix.genes) for matrix in matrices])
    shared = (places >= 0).all(axis=0)
    if not shared.any():
        examples = (f"{n}: {listed(m.genes, 2)}" for n, m in zip(names, matrices, strict=True))
        raise ValueError(
            f"The cohorts have no gene in common ({'; '.join(examples)}). Name the genes alike, "
            "with --gene-map if they are probes."
        )
    sizes = joined(f"{len(m.genes):,} in {n}" for n, m in zip(names, matrices, strict=True))
    say(f"Kept the {counted(int(shared.sum()), 'gene')} that all cohorts have, of {sizes}.")
    X = pd.concat(
        pd.DataFrame(matrix.values[:, found[shared]], matrix.samples, genes[shared])
        for matrix, found in zip(matrices, places, strict=True)
    )
    if len(scales := {frame.attrs.get("scale") for frame in frames}) == 1:
        X.attrs["scale"] = scales.pop()
    return X


def _joined(X: pd.DataFrame, parts: list[Files]) -> Files:
    sheet = pd.concat(part.sheet for part in parts)
    first = ~sheet.index.duplicated()
    patients = [part.patients for part in parts if part.patients is not None]
    unmatched = pd.Index([name for part in parts for name in part.only_in_sheet]).unique()
    used = {str(name) for each in (sheet.index, *patients) for name in each}
    return Files(
        X,
        sheet[first],
        [name for name in unmatched if str(name) not in used],
        [],
        {},
        pd.concat(patients)[first] if patients else None,
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )
