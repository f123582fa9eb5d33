"""Reading and preparing a study of several cohorts, each of which may be on its own scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, moments
from bayesdr._util.linalg import divide_or_zero
from bayesdr._util.spelling import listed, option
from bayesdr._util.text import joined
from bayesdr.preparation import Preparation
from bayesdr.preparation.block import Block, has_values
from bayesdr.preparation.cohorts import (
    AlignedPreparation,
    Platform,
    nearest_of,
    soft_spread,
    source_columns,
    typical_spread,
)
from bayesdr.preparation.gene_names import panel_positions, qualified
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.novelty import Novelty
from bayesdr.preparation.prepared import Prepared
from bayesdr.preparation.scales import Scale, ScaleReading, read_scale

#: A smaller cohort has no platform of its own, and is aligned by the nearest one.
FEWEST_SAMPLES = 4


@dataclass(frozen=True, eq=False)
class CohortReading(ScaleReading):
    """`by_cohort` has each cohort's scales; `scales` are those of the first to have the block."""

    by_cohort: dict[str, dict[str, Scale]]


def read_cohort_scales(matrix: Matrix, cohorts: Any, scale: Any = "auto") -> ScaleReading:
    """`read_scale` for each cohort. `cohorts` has a name for each sample, or is None."""
    if cohorts is None:
        return read_scale(matrix, scale)
    names = np.asarray(cohorts, dtype=object)
    broken: dict[Any, Any] = {}
    by_cohort, said = {}, {}
    for name in pd.unique(names):
        rows = np.flatnonzero(names == name)
        cohort = with_measured_blocks(matrix.take(rows))
        try:
            reading = read_scale(cohort, scale_for(cohort, scale))
        except ValueError as error:
            raise ValueError(f"Cohort {name!r}: {error}") from None
        by_cohort[name], said[name] = reading.scales, reading.notes
        broken |= {int(rows[row]): why for row, why in reading.broken.items()}
    scales = {block: each[block] for each in reversed(by_cohort.values()) for block in each}
    return CohortReading(scales, dict(sorted(broken.items())), _merged(said), by_cohort)


def learn_preparation(
    matrix: Matrix, groups: Array, reading: ScaleReading, panel: Any = None, cohorts: Any = None
) -> tuple[Preparation, Prepared, list[str]]:
    """`Preparation.learn`, with the cohorts aligned if there are several.

    `reading` is from `read_cohort_scales`, perhaps for a larger study than these samples.
    """
    if cohorts is None or not isinstance(reading, CohortReading):
        return Preparation.learn(matrix, groups, reading.scales, panel)
    names = np.asarray(cohorts, dtype=object)
    rows = {name: np.flatnonzero(names == name) for name in sorted(set(names))}
    if len(rows) == 1:
        cohort = with_measured_blocks(matrix)
        return Preparation.learn(cohort, groups, reading.by_cohort[names[0]], panel)
    small = [name for name in rows if len(rows[name]) < FEWEST_SAMPLES]
    if len(small) == len(rows):
        raise ValueError(
            f"No cohort has {FEWEST_SAMPLES} samples, so none can be aligned. If the labels mark "
            f"subjects or replicates, pass them as {option('groups')}."
        )

    own, samples, said = {}, {}, {}
    for name in [name for name in rows if name not in small]:
        cohort = with_measured_blocks(matrix.take(rows[name]))
        own[name], samples[name], said[name] = Preparation.learn(
            cohort, groups[rows[name]], reading.by_cohort[name], _panel_in(cohort, matrix, panel)
        )
    sizes = np.array([len(rows[name]) for name in own])
    parts = _common_parts(matrix, list(own.values()), sizes, keep_all=panel is not None)
    mean, spread = _common_units(parts, list(own.values()), sizes)
    platforms = [Platform.onto(name, own[name], len(rows[name]), parts, spread) for name in own]
    draft = AlignedPreparation(
        parts, mean, spread, platforms[0].preparation.novelty, platforms=platforms
    )
    pieces = [
        (each, rows[each.name], each.aligned(samples.pop(each.name), mean, draft.block_names))
        for each in platforms
    ]
    for name in small:
        borrowed = draft.apply(matrix.take(rows[name]))
        pieces.append((replace(platforms[0], name=name), rows[name], borrowed))
    prepared = nearest_of(pieces, len(names))
    sd = moments(prepared.X)[1]
    preparation = replace(draft, sd=sd, novelty=Novelty.learn(prepared.X, sd, groups))

    notes = [
        f"The cohorts {joined(f'{name} ({len(rows[name]):,})' for name in rows)} were aligned: "
        f"each of {len(mean):,} genes was centred and scaled within each cohort."
    ]
    if small:
        notes.append(f"Cohort {listed(small)} is too small, and was aligned as the nearest other.")
    return preparation, prepared, notes + _merged(said)


def with_measured_blocks(matrix: Matrix) -> Matrix:
    """The matrix without the blocks that none of its samples has."""
    if matrix.blocks is None:
        return matrix
    measured = [name for name, block in matrix.split().items() if has_values(block.values).any()]
    kept = np.isin(matrix.blocks, measured)
    return matrix if kept.all() or not measured else matrix.take_genes(kept)


def scale_for(matrix: Matrix, scale: Any) -> Any:
    """The user's `scale`, without the blocks that this matrix lacks."""
    if not isinstance(scale, dict) or matrix.blocks is None:
        return scale
    return {block: name for block, name in scale.items() if str(block) in matrix.split()}


def _panel_in(cohort: Matrix, whole: Matrix, panel: Any) -> Any:
    """The panel, without the blocks that the cohort lacks."""
    if panel is None or len(cohort.genes) == len(whole.genes):
        return panel
    genes = {name: block.genes.unique() for name, block in whole.split().items()}
    chosen = panel_positions(panel, genes)
    return [
        label
        for name in cohort.split()
        for label in qualified(name, genes[name][chosen.get(name, [])])
    ]


def _common_parts(
    matrix: Matrix, cohorts: list[Preparation], sizes: Array, keep_all: bool
) -> list[Block]:
    """Each block with the genes that vary in cohorts with most of the samples that have it."""
    parts = []
    for name in matrix.split():
        having = [k for k, own in enumerate(cohorts) if name in [part.name for part in own.parts]]
        if not having:
            continue
        first = next(part for part in cohorts[having[0]].parts if part.name == name)
        if not keep_all:
            every = [replace(first, kept=np.arange(len(first.offered)))]
            varies = [_gathered(every, cohorts[k], cohorts[k].sd) > 0 for k in having]
            share = np.average(varies, axis=0, weights=sizes[having])
            shared = np.sum(varies, axis=0) >= min(2, len(having))
            first = replace(first, kept=np.flatnonzero(shared & (share > 0.5)))
        if len(first.kept):
            parts.append(first)
    if not parts:
        raise ValueError("The cohorts have no gene in common. Are their genes named alike?")
    return parts


def _common_units(
    parts: list[Block], cohorts: list[Preparation], sizes: Array
) -> tuple[Array, Array]:
    """Each gene's mean and spread over the cohorts, in the units of the middle cohort."""
    means, spreads, units = (
        np.array([_gathered(parts, own, measure(own)) for own in cohorts])
        for measure in (
            lambda own: own.mean,
            lambda own: soft_spread(own.sd, own.block_codes),
            lambda own: typical_spread(own.sd, own.block_codes),
        )
    )
    weights = sizes[:, None] * (spreads > 0)
    weights = divide_or_zero(weights, weights.sum(axis=0))
    unit = np.ma.median(np.ma.masked_equal(units, 0), axis=0).filled(0)
    relative = (weights * divide_or_zero(spreads, units)).sum(axis=0)
    return (weights * means).sum(axis=0), unit * relative


def _gathered(parts: list[Block], own: Preparation, values: Array) -> Array:
    """A cohort's values for the genes of these blocks; zero for those that it lacks."""
    return np.append(values, 0.0)[source_columns(parts, own)]


def _merged(said: dict[str, list[str]]) -> list[str]:
    """The cohorts' notes, each once, with the cohorts that it is about."""
    about: dict[str, list[str]] = {}
    for name, notes in said.items():
        for note in notes:
            about.setdefault(note, []).append(name)
    return [
        note if len(names) == len(said) else f"Cohort {listed(names)}: {note}"
        for note, names in about.items()
    ]
