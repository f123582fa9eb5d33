"""A new cohort's genes, read on their own scale and aligned with the model's."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr._util.text import counted
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.profiling import MOST_SAMPLES
from bayesdr.preparation import Matrix, Preparation, Prepared, read_scale
from bayesdr.preparation.block import Block, has_values
from bayesdr.preparation.cohorts import AlignedPreparation, Platform, soft_spread
from bayesdr.preparation.cohorts_learning import scale_for
from bayesdr.preparation.gene_names import positions, qualified
from bayesdr.preparation.steps import spread_evenly

SITE_NAME = "(adapted)"
#: A panel of fewer genes does not show what its numbers are.
FEWEST_GENES = 50
#: Values are taken as they are, as in training, unless they are this many times larger.
SAME_MAGNITUDE = 8.0


def learn_platform(
    fitted: Fitted, matrix: Matrix, scale: Any
) -> tuple[AlignedPreparation, Prepared, Array, list[str]]:
    """The preparation for this cohort, its sound samples aligned, their rows, and what was done."""
    model = fitted.encoding.preparation
    matrix, shared = _named(model, matrix)
    panel = None if fitted.settings.genes is None else shared
    reading = read_scale(matrix, _scale(model, matrix, scale))
    notes = list(reading.notes)
    sound = np.setdiff1d(np.arange(len(matrix.samples)), list(reading.broken))
    learned_from = matrix
    if reading.broken:
        learned_from = matrix.take(sound)
        notes.append(f"{counted(len(reading.broken), 'broken sample')} played no part.")
    own, prepared, _ = Preparation.learn(learned_from, np.arange(len(sound)), reading.scales, panel)
    spread = soft_spread(model.sd, model.block_codes)
    platform = Platform.onto(SITE_NAME, own, len(sound), model.parts, spread)
    if not platform.measured.any():
        raise ValueError("None of the model's genes varies in this cohort.")
    notes.append(
        f"Each of {counted(platform.measured.sum(), 'gene')} was centred and scaled to match the "
        "training data."
    )
    prepared = platform.aligned(prepared, model.mean, model.block_names)
    return AlignedPreparation.around(model, [platform]), prepared, sound, notes


def _named(model: Preparation, matrix: Matrix) -> tuple[Matrix, list[Any]]:
    """The blocks that have any of the model's genes, under their names; and those genes."""
    given, blocks, shared = model.blocks_of(matrix), {}, []
    for part in model.parts:
        if part.name in given and has_values(given[part.name].values).any():
            block = part.named(given[part.name], "the model")
            found = part.genes[positions(part.genes, block.genes.unique()) >= 0]
            if len(found):
                blocks[part.name] = block
                shared += list(qualified(part.name, found) if part.name else found)
    if not blocks:
        raise ValueError(
            f"X has none of the model's genes, such as {listed(model.genes[:3], 3)}; its own "
            f"include {listed(matrix.genes[:3], 3)}. Name them alike, perhaps with map_genes."
        )
    first, *others = blocks.values()
    if not model.has_blocks:
        return replace(matrix, genes=first.genes, blocks=None), shared
    return replace(
        matrix,
        values=np.hstack([block.values for block in blocks.values()]),
        genes=first.genes.astype(object).append([block.genes for block in others]),
        blocks=np.repeat(list(blocks), [len(b.genes) for b in blocks.values()]).astype(object),
    ), shared


def _scale(model: Preparation, matrix: Matrix, asked: Any) -> Any:
    """The user's scale; for "auto", the training scale wherever the numbers alone could mislead."""
    if asked != "auto":
        return scale_for(matrix, asked)
    parts = {part.name: part for part in model.parts}
    starts = dict(zip(parts, np.cumsum([0, *(len(p.kept) for p in model.parts)]), strict=False))
    chosen = {}
    for name, block in matrix.split().items():
        genes = slice(starts[name], starts[name] + len(parts[name].kept))
        size = np.median(np.abs(model.mean[genes]) + model.sd[genes])
        chosen[name] = _block_scale(parts[name], block, size)
    return chosen


def _block_scale(part: Block, block: Matrix, usual_size: float) -> str:
    rows, genes = (spread_evenly(size, MOST_SAMPLES) for size in block.values.shape)
    size = np.nanmean(np.abs(block.values[rows, genes]))
    if part.scale == "as_is" and size < SAME_MAGNITUDE * usual_size:
        return "as_is"
    is_narrow = block.values.shape[1] < FEWEST_GENES and part.libraries is not None
    return part.scale if is_narrow and "library_size" in block.genes else "auto"
