"""The saved form of the preparation of X.

preparation
    blocks: a list of blocks; one, named "", if X is one matrix.
    mean, sd: of each kept gene after preparation, block after block.
    novelty: the measure of distance from the training samples: its genes, their centre and scale,
        principal axes, the two limits, and optionally an outline.
    usual_known: the share of its values that nearly every training sample has.
block
    name, scale: the block's name, and what its numbers were taken for.
    columns: the training matrix's columns. genes: the same with one for each name, if it differs.
    kept: the positions among genes of those that the model uses.
    labels: with several blocks, the kept genes' names, made distinct from other blocks'.
    anchors, anchor_shares: the genes that measure a library's size, and their usual shares. They
        are empty if the size is the total, and left out if there are no libraries.
    steps: a list of steps, each with its kind and the names below.
step
    missing_code: code, a value that stands for missing; wild, whether it flags the sample.
    log: offset and per_million, for log2(x + offset), after dividing by library size if true.
    fences: lowest and highest plausible value by gene; never_zero by gene; zero, as logged.
    centre: usual by gene, NaN if the gene is not used to find a sample's level.
    depth_bias: reads by gene in the median library, and that library's median_size.
    fill: if_missing by gene, and low_share, how far the gene's gaps are taken as low values.
    follow_factors: centre and spread by gene; loadings, genes × factors; at_random, 1 − low_share.
scale (how a study's numbers were read)
    name, missing_code, offset (added before the log), shallow (whether counts are low).
matrix (only in a file that holds the training samples)
    values, samples, genes; labelled, whether samples are ids; blocks, each column's, if any.
"""

from typing import Any

import numpy as np

from bayesdr.preparation import Matrix, Preparation, Scale
from bayesdr.preparation.block import Block
from bayesdr.preparation.factors import FollowFactors
from bayesdr.preparation.fences import Fences
from bayesdr.preparation.gaps import Fill
from bayesdr.preparation.libraries import NOMINAL_READ, DepthBias, Libraries
from bayesdr.preparation.loading import Centre
from bayesdr.preparation.logs import Log, MissingCode
from bayesdr.preparation.novelty import Novelty
from bayesdr.preparation.steps import Step

type Saved = dict[str, Any]

#: Each kind of step: its class, and the field that each saved name holds.
STEPS: dict[str, tuple[type[Step], dict[str, str]]] = {
    "missing_code": (MissingCode, {"code": "code", "wild": "wild"}),
    "log": (Log, {"offset": "offset", "per_million": "per_million"}),
    "fences": (
        Fences,
        {"lowest": "low", "highest": "high", "never_zero": "never_zero", "zero": "zero"},
    ),
    "centre": (Centre, {"usual": "usual"}),
    "depth_bias": (DepthBias, {"reads": "reads", "median_size": "median_size"}),
    "fill": (Fill, {"if_missing": "value", "low_share": "low"}),
    "follow_factors": (
        FollowFactors,
        {name: name for name in ("centre", "spread", "loadings", "at_random")},
    ),
}


def write_preparation(preparation: Preparation) -> Saved:
    return {
        "blocks": [_write_block(block) for block in preparation.parts],
        "mean": preparation.mean,
        "sd": preparation.sd,
        "novelty": dict(vars(preparation.novelty)),
        "usual_known": preparation.usual_known,
    }


def read_preparation(saved: Saved) -> Preparation:
    blocks = [_read_block(block) for block in saved["blocks"]]
    novelty = Novelty(**saved["novelty"])
    return Preparation(blocks, saved["mean"], saved["sd"], novelty, saved["usual_known"])


def migrate_preparation(old: Saved) -> Saved:
    """Format 1 normalised and logged counts, and filled every gap with the gene's mean."""
    block = {"name": "", "scale": "as_is", "columns": old["columns"], "genes": old["offered"]}
    steps = [{"kind": "fill", "if_missing": old["mean"], "low_share": np.zeros(len(old["mean"]))}]
    if (counts := old.get("counts")) is not None:
        block["scale"] = "abundances" if counts["read"] == NOMINAL_READ else "counts"
        block |= {"anchors": counts["anchors"], "anchor_shares": counts["profile"]}
        steps.insert(0, {"kind": "log", "offset": counts["read"], "per_million": True})
    return {
        "blocks": [block | {"kept": old["kept"], "steps": steps}],
        "mean": old["mean"],
        "sd": old["sd"],
        "novelty": old["novelty"],
        "usual_known": 1.0,
    }


def _write_block(block: Block) -> Saved:
    saved = {
        "name": block.name,
        "scale": block.scale,
        "columns": block.columns,
        "kept": block.kept,
        "labels": block.labels,
        "steps": [_write_step(step) for step in block.steps],
    }
    if not block.offered.equals(block.columns):
        saved["genes"] = block.offered
    if block.libraries is not None:
        saved |= {"anchors": block.libraries.anchors, "anchor_shares": block.libraries.profile}
    return saved


def _read_block(saved: Saved) -> Block:
    libraries = None
    if "anchors" in saved:
        libraries = Libraries(saved["anchors"], saved["anchor_shares"])
    return Block(
        saved["name"],
        saved["scale"],
        saved["columns"],
        saved.get("genes", saved["columns"]),
        saved["kept"],
        libraries,
        [_read_step(step) for step in saved["steps"]],
        saved.get("labels"),
    )


def _write_step(step: Step) -> Saved:
    for kind, (step_class, fields) in STEPS.items():
        if type(step) is step_class:
            return {"kind": kind} | {name: getattr(step, field) for name, field in fields.items()}
    raise ValueError(f"A model with the step {type(step).__name__} cannot be saved.")


def _read_step(saved: Saved) -> Step:
    step_class, fields = STEPS[saved["kind"]]
    return step_class(**{field: saved[name] for name, field in fields.items()})


def write_scale(scale: Scale) -> Saved:
    return {
        "name": scale.name,
        "missing_code": scale.missing_code,
        "offset": scale.offset,
        "shallow": scale.shallow,
    }


def read_saved_scale(saved: Saved) -> Scale:
    return Scale(saved["name"], saved.get("missing_code"), saved["offset"], saved["shallow"])


def write_matrix(matrix: Matrix) -> Saved:
    return {
        "values": matrix.values,
        "samples": matrix.samples,
        "genes": matrix.genes,
        "labelled": matrix.labelled,
        "blocks": matrix.blocks,
    }


def read_matrix(saved: Saved) -> Matrix:
    blocks = None if saved.get("blocks") is None else np.asarray(saved["blocks"], dtype=object)
    return Matrix(
        saved["values"], saved["samples"], saved["genes"], saved["labelled"], blocks=blocks
    )


def migrate_matrix(old: Saved) -> Saved:
    return {name: old[name] for name in ("values", "samples", "genes", "labelled")}
