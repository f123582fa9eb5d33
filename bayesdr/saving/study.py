"""The saved form of a study's reading, its covariates and its samples.

study (what a model needs besides its preparation and response; nothing on single samples)
    covariates: a list of covariates.
    notes: the reading's sentences, without any sample's id.
    other_columns: as below.
covariate
    name
    slope: for a quantity, its mean and sd, and the lowest and highest value that is not wild, each
        left out if there is no limit.
    levels: the levels seen in training.
    indicated, shares: the levels that have a column, and the shares that centre those columns.
other_columns (left out if every column of X was a gene)
    given: all of X's columns. positions: those that were not genes.
samples (only in a file that holds the training samples)
    matrix: X's genes, as in `saving.preparation`.
    y, covariates, batches: tables with a row for each sample.
    groups, cohorts: each sample's label.
    left_out: the ids of the samples that were not used.
    other_columns, reading
reading
    findings: a list, each with its topic, text, named (the text with ids) and is_warning.
    scale: blocks, a list, each with its name and its scale as in `saving.preparation`; and cohorts,
        if there are any, a list, each with its name and its own blocks.
    scale_setting: the scale that was asked for: a name, or a list of block and scale.
    treatments: a list, each with a covariate and its treatment: "slope", "levels" or "both".
    has_groups: whether the user gave groups.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesdr.preparation import Preparation, Scale, ScaleReading
from bayesdr.preparation.cohorts_learning import CohortReading
from bayesdr.responses import Response
from bayesdr.saving.preparation import (
    migrate_matrix,
    read_matrix,
    read_saved_scale,
    write_matrix,
    write_scale,
)
from bayesdr.study.aligned import Aligned
from bayesdr.study.columns import OtherColumns
from bayesdr.study.covariates import Covariate, Slope
from bayesdr.study.reading import Finding, Reading, Treatment, about_samples
from bayesdr.study.study import Encoding

type Saved = dict[str, Any]


def write_study(encoding: Encoding) -> Saved:
    return {
        "covariates": [_write_covariate(covariate) for covariate in encoding.covariates],
        "notes": list(encoding.notes),
        "other_columns": _write_other_columns(encoding.other_columns),
    }


def read_study(saved: Saved, preparation: Preparation, response: Response) -> Encoding:
    covariates = [_read_covariate(covariate) for covariate in saved["covariates"]]
    others = _read_other_columns(saved.get("other_columns"))
    return Encoding(preparation, covariates, response, list(saved["notes"]), others)


def migrate_study(old: Saved) -> Saved:
    """From format 1's Encoding."""
    covariates = [_migrate_covariate(covariate) for covariate in old["covariates"]]
    return {"covariates": covariates, "notes": old["notes"]}


def write_samples(data: Aligned) -> Saved:
    return {
        "matrix": write_matrix(data.matrix),
        "y": data.y,
        "covariates": data.covariates,
        "batches": data.batches,
        "groups": _labels(data.groups),
        "cohorts": None if data.cohorts is None else _labels(data.cohorts),
        "left_out": _labels(data.left_out),
        "other_columns": _write_other_columns(data.other_columns),
        "reading": _write_reading(data.reading),
    }


def read_samples(saved: Saved) -> Aligned:
    matrix, cohorts = read_matrix(saved["matrix"]), saved.get("cohorts")
    return Aligned(
        matrix,
        saved["y"],
        saved["covariates"],
        pd.Series(_texts(saved["groups"]), matrix.samples),
        _texts(saved["left_out"]),
        cohorts=None if cohorts is None else pd.Series(_texts(cohorts), matrix.samples),
        reading=_read_reading(saved["reading"]),
        other_columns=_read_other_columns(saved.get("other_columns")),
        batches=saved.get("batches"),
    )


def migrate_samples(old: Saved, old_encoding: Saved) -> Saved:
    """From format 1's Aligned. Its reading is what its Encoding shows."""
    findings = [Finding("values", note) for note in old_encoding["notes"]]
    if old["left_out"]:
        findings.append(
            about_samples("samples", "Samples without a response were left out", old["left_out"])
        )
    treatments: dict[str, Treatment] = {
        covariate["name"]: "levels" if covariate["levels"] else "slope"
        for covariate in old_encoding["covariates"]
    }
    return {
        "matrix": migrate_matrix(old["matrix"]),
        "y": old["y"],
        "covariates": old["covariates"],
        "groups": _labels(old["groups"]),
        "left_out": _labels(old["left_out"]),
        "reading": _write_reading(Reading(findings, treatments=treatments)),
    }


def _labels(values: Any) -> pd.Index:
    return pd.Index(_texts(values), dtype=object)


def _texts(values: Any) -> list[str]:
    return [str(value) for value in values]


def _write_covariate(covariate: Covariate) -> Saved:
    saved: Saved = {
        "name": covariate.name,
        "levels": _labels(covariate.levels),
        "indicated": _labels(covariate.indicated),
        "shares": covariate.shares,
    }
    if (slope := covariate.slope) is not None:
        numbers = {
            "mean": slope.mean,
            "sd": slope.sd,
            "lowest": slope.lowest,
            "highest": slope.highest,
        }
        saved["slope"] = {name: value for name, value in numbers.items() if np.isfinite(value)}
    return saved


def _read_covariate(saved: Saved) -> Covariate:
    slope = None
    if (numbers := saved.get("slope")) is not None:
        limits = numbers.get("lowest", -np.inf), numbers.get("highest", np.inf)
        slope = Slope(numbers["mean"], numbers["sd"], *limits)
    levels, indicated = _texts(saved["levels"]), _texts(saved["indicated"])
    return Covariate(saved["name"], slope, levels, indicated, saved["shares"])


def _migrate_covariate(old: Saved) -> Saved:
    """Format 1 had levels or a slope, and its `centre` held the shares or the mean."""
    if old["levels"]:
        levels = list(old["levels"])
        return _write_covariate(Covariate(old["name"], None, levels, levels[1:], old["centre"]))
    return _write_covariate(Covariate(old["name"], Slope(float(old["centre"][0]), old["scale"])))


def _write_other_columns(others: OtherColumns) -> Saved | None:
    return {"given": others.given, "positions": others.positions} if others.positions.size else None


def _read_other_columns(saved: Saved | None) -> OtherColumns:
    if saved is None:
        return OtherColumns()
    return OtherColumns(pd.Index(saved["given"]), saved["positions"])


def _write_reading(reading: Reading) -> Saved:
    setting = reading.scale_setting
    if isinstance(setting, Mapping):
        setting = [{"block": str(block), "scale": scale} for block, scale in setting.items()]
    return {
        "findings": [
            {"topic": f.topic, "text": f.text, "named": f.named, "is_warning": f.is_warning}
            for f in reading.findings
        ],
        "scale": None if reading.scale is None else _write_scale_reading(reading.scale),
        "scale_setting": setting,
        "treatments": [
            {"covariate": name, "treatment": treatment}
            for name, treatment in reading.treatments.items()
        ],
        "has_groups": reading.has_groups,
    }


def _read_reading(saved: Saved) -> Reading:
    setting = saved["scale_setting"]
    if not isinstance(setting, str):
        setting = {each["block"]: each["scale"] for each in setting}
    return Reading(
        [Finding(f["topic"], f["text"], f["named"], f["is_warning"]) for f in saved["findings"]],
        None if saved.get("scale") is None else _read_scale_reading(saved["scale"]),
        setting,
        {each["covariate"]: each["treatment"] for each in saved["treatments"]},
        saved["has_groups"],
    )


def _write_scale_reading(found: ScaleReading) -> Saved:
    saved: Saved = {"blocks": _write_scales(found.scales)}
    if isinstance(found, CohortReading):
        saved["cohorts"] = [
            {"name": name, "blocks": _write_scales(scales)}
            for name, scales in found.by_cohort.items()
        ]
    return saved


def _read_scale_reading(saved: Saved) -> ScaleReading:
    scales = _read_scales(saved["blocks"])
    if saved.get("cohorts") is None:
        return ScaleReading(scales, {}, [])
    by_cohort = {cohort["name"]: _read_scales(cohort["blocks"]) for cohort in saved["cohorts"]}
    return CohortReading(scales, {}, [], by_cohort)


def _write_scales(scales: dict[str, Scale]) -> list[Saved]:
    return [{"name": block, "scale": write_scale(scale)} for block, scale in scales.items()]


def _read_scales(saved: list[Saved]) -> dict[str, Scale]:
    return {block["name"]: read_saved_scale(block["scale"]) for block in saved}
