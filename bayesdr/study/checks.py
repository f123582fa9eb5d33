"""The steps of a reading that concern X: which samples count, and which columns are genes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed, option
from bayesdr._util.text import counted
from bayesdr.preparation.block import has_values
from bayesdr.preparation.cohorts_learning import CohortReading, read_cohort_scales
from bayesdr.responses import Kind, kind_of
from bayesdr.study import patients
from bayesdr.study.aligned import Aligned
from bayesdr.study.columns import with_more
from bayesdr.study.copies import identical, near_copies, series
from bayesdr.study.inside import columns_like, lone_separators
from bayesdr.study.reading import MOST_NAMED, Finding, Reading, about_samples
from bayesdr.study.sketch import sketch

AS_THEY_ARE = "The values are used on their own scale, with no log or library size."


def noting(data: Aligned, *findings: Finding) -> Aligned:
    """The study with more findings."""
    reading = replace(data.reading, findings=[*data.reading.findings, *findings])
    return replace(data, reading=reading)


def leaving_out(data: Aligned, rows: Array, which: str, remedy: str = "") -> Aligned:
    """The study without the marked samples, and with a finding that names them."""
    if rows.any():
        names = [str(name) for name in data.matrix.samples[rows]]
        verb = "was" if len(names) == 1 else "were"
        sentence = f"{counted(len(names), 'sample')} {which} {verb} left out"
        data = replace(data.take(np.flatnonzero(~rows)), left_out=data.left_out + names)
        data = noting(data, about_samples("samples", sentence, names, remedy))
    return replace(data, y=data.y.infer_objects(), covariates=data.covariates.infer_objects())


def without_normal_tissue(data: Aligned) -> Aligned:
    return leaving_out(
        data,
        patients.normal_tissue(data.matrix.samples, data.y, data.covariates),
        "of normal tissue (by barcode)",
        "The response is about patients, so their tumours stand for them. To keep both tissues, "
        "give the tissue as a covariate.",
    )


def without_other_columns(data: Aligned, kind: Kind | None) -> Aligned:
    """Take out of X the columns that repeat the response, a covariate, the groups or cohorts."""
    X, genes = data.matrix.values, data.matrix.genes
    has_classes = (kind or kind_of(data.y)) == "classes"
    variables = [("the response", column, has_classes) for _, column in data.y.items()]
    variables += [
        (f"covariate {name!r}", column, False) for name, column in data.covariates.items()
    ]
    if data.cohorts is not None:
        variables.append(("the cohorts", data.cohorts, False))
    if data.reading.has_groups:
        variables.append(("the groups", data.groups, False))

    copies: list[int] = []
    findings, suspects = [], set()
    for what, variable, is_class in variables:
        likeness = columns_like(X, genes, variable, is_class)
        if new := [position for position in likeness.copies if position not in copies]:
            text = f"Column {listed(genes[new])} of X repeats {what}, so it is not taken as a gene."
            findings.append(Finding("columns", text, is_warning=True))
            copies += new
        suspects.update(likeness.suspects)
        if is_class and variable.nunique() == 2:
            suspects.update(lone_separators(X, variable.factorize()[0]))
    if len(copies) == len(genes):
        return data
    if named := sorted(suspects.difference(copies)):
        text = (
            f"Gene {listed(genes[named])} alone tells the classes apart without error. It is kept, "
            "but if it is the response in disguise, remove it from X."
        )
        findings.append(Finding("columns", text, is_warning=True))
    if copies:
        data = replace(
            data,
            matrix=data.matrix.take_genes(np.delete(np.arange(len(genes)), copies)),
            other_columns=with_more(data.other_columns, genes, copies),
        )
    return noting(data, *findings)


def without_broken_samples(data: Aligned, scale: Any) -> Aligned:
    """Read the scale of X, and leave out the samples that are not on it."""
    reading, broken = with_scale(data, scale)
    data = replace(data, reading=reading)
    reasons = pd.Series(broken, dtype=object).reindex(range(len(data.y)))
    for reason in dict.fromkeys(broken.values()):
        rows = (reasons == reason).to_numpy()
        names = [str(name) for name in data.matrix.samples[rows]]
        sentence = f"Left out {counted(len(names), 'broken sample')} (each {reason})"
        if len(names) == 1:
            sentence = f"Left out 1 broken sample, which {reason}"
        data = replace(data, left_out=data.left_out + names)
        data = noting(data, about_samples("samples", sentence, names))
    if not broken:
        return data
    return replace(data.take(np.flatnonzero(reasons.isna())), left_out=data.left_out)


def with_scale(data: Aligned, scale: Any) -> tuple[Reading, dict[int, str]]:
    """The study's reading with its scale read anew, and the rows of the broken samples."""
    found = read_cohort_scales(data.matrix, data.cohorts, scale)
    by_cohort = found.by_cohort.values() if isinstance(found, CohortReading) else [found.scales]
    is_logged_here = any(each.takes_log for scales in by_cohort for each in scales.values())
    notes = found.notes if is_logged_here else [AS_THEY_ARE, *found.notes]
    reading = data.reading.saying("scale", [Finding("scale", note) for note in notes])
    return replace(reading, scale=replace(found, broken={}), scale_setting=scale), found.broken


def with_patients_and_copies(data: Aligned, genes: Array, kind: Kind | None) -> Aligned:
    """Join the groups of one patient's samples, and of copies. `genes` is a sketch of X."""
    samples, findings = data.matrix.samples, []
    by_barcode = patients.sets_of(patients.patients_by_barcode(samples))
    groups = patients.joined(data.groups, by_barcode)
    if data.reading.has_groups:
        sets = patients.spanning(data.groups, by_barcode)
    else:
        sets = patients.sets_of(groups)
    if sets:
        sentence = f"By their ids, samples were grouped into {counted(len(sets), 'patient')}"
        remedy = (
            "" if data.reading.has_groups else f"To group them otherwise, give {option('groups')}."
        )
        findings.append(_about_sets(sentence, sets, samples, remedy))
    has_classes = (kind or kind_of(data.y)) == "classes"
    alike = patients.unexplained(_near_copies(data, genes), data.y, data.covariates, has_classes)
    if not data.reading.has_groups:
        alike += _series_of_subjects(data, genes, has_classes)
    for how, found in ("identical", identical(data.matrix.values)), ("nearly identical", alike):
        if sets := patients.spanning(groups, found):
            n_samples = len(np.unique(np.concatenate(sets)))
            sentence = f"{n_samples:,} samples are {how} to another, and were grouped with it"
            findings.append(_about_sets(sentence, sets, samples, _disagreement(sets, data.y)))
            groups = patients.joined(groups, sets)
    return noting(replace(data, groups=groups), *findings)


def _near_copies(data: Aligned, genes: Array) -> list[Array]:
    """Those in X as a whole, and in each block, where a larger block could hide them."""
    sets = near_copies(genes)
    if data.matrix.blocks is not None:
        for block in data.matrix.split().values():
            rows = np.flatnonzero(has_values(block.values))
            if rows.size:
                values = block.values if len(rows) == len(genes) else block.values[rows]
                sets += [
                    rows[some] for some in near_copies(sketch(values, data.cohort_codes[rows]))
                ]
    return [np.array(members) for members in dict.fromkeys(map(tuple, sets))]


def _series_of_subjects(data: Aligned, genes: Array, has_classes: bool) -> list[Array]:
    """Large sets of alike samples, unless they are so few that they may be the classes."""
    sets = patients.unexplained(series(genes), data.y, data.covariates, has_classes)
    return [] if has_classes and len(sets) < 3 * data.y.nunique().max() else sets


def _about_sets(sentence: str, sets: list[Array], samples: pd.Index, remedy: str) -> Finding:
    shown = [" = ".join(repr(str(name)) for name in samples[rows[:4]]) for rows in sets]
    most = MOST_NAMED // 2
    more = f"; and {len(sets) - most:,} more" if len(sets) > most else ""
    named = f"{sentence}: {'; '.join(shown[:most])}{more}. {remedy}"
    return Finding("groups", f"{sentence}. {remedy}".strip(), named.strip(), is_warning=True)


def _disagreement(sets: list[Array], y: pd.DataFrame) -> str:
    codes = np.column_stack([column.factorize()[0] for _, column in y.items()])
    count = sum(bool(np.ptp(codes[rows], axis=0).any()) for rows in sets)
    return f"In {count:,} of these sets the response differs." if count else ""
