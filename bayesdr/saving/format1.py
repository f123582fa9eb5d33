"""The migration from format 1, whose manifest was a graph of records and their fields."""

from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.saving import genes, preparation, reduction, response, study
from bayesdr.saving.manifest import Saved, table_of

RECORDS = {
    *("Aligned", "Counts", "Covariate", "Encoding", "Matrix", "Novelty", "Preparation"),
    *("Response", "Target", "Effects", "Fit", "Posterior", "Resamples", "SignalTest", "Terms"),
    "Training",
}


def migrate(manifest: Saved, arrays: dict[str, Array]) -> Saved:
    """What `saving.model.read_model` takes, from a file of format 1."""
    old = {name: _decode(part, arrays) for name, part in manifest.items()}
    encoding, data, kind = old["encoding"], old["data"], old["encoding"]["response"]["kind"]
    saved = {
        "kind": kind,
        "arguments": [_argument(*pair) for pair in old["parameters"].items()],
        "response": response.migrate_response(encoding["response"]),
        "study": study.migrate_study(encoding),
        "preparation": preparation.migrate_preparation(encoding["preparation"]),
        "fits": [_fit(fit, kind) for fit in old["fits"]],
    }
    if len(levels := encoding["response"]["levels"]) == 2:
        # The default event was the last class, whatever its name. A refit must keep this one.
        for argument in saved["arguments"]:
            if argument["name"] == "positive" and argument["value"] is None:
                argument["value"] = levels.tolist()[1]
    if data is not None:
        saved["samples"] = study.migrate_samples(data, encoding)
        saved["prepared"] = {"values": old["fits"][0]["training"]["X"]}
    return _without_none(saved)


def _argument(name: str, value: Any) -> Saved:
    if name == "reduction" and isinstance(value, dict):
        return {"name": name, "reduction": reduction.migrate_reduction(value)}
    if name == "prior" and isinstance(value, dict):
        return {"name": name, "prior": value}
    return {"name": name, "value": value}


def _fit(old: Saved, kind: str) -> Saved:
    has_samples = old["training"] is not None
    return {
        "reduction": reduction.migrate_reduction(old["reduction"]),
        "terms": old["terms"],
        "prior": old["prior"],
        "posterior": _posterior(old["posterior"], old["prior"]),
        "gene_sd": old["sd"],
        "seed": old["seed"],
        "n_halves": old["n_resamples"],
        "hidden_size": 0.0,
        "genes_chosen_on_samples": old.get("preselected", False),
        "training_terms": old["training"]["terms"] if has_samples else None,
        "halves": old["resamples"] and genes.migrate_resamples(old["resamples"], has_samples),
        "effects": old["effects"] and genes.migrate_effects(old["effects"], kind == "survival"),
        "signal_test": old["signal"] and reduction.migrate_signal(old["signal"]),
    }


def _posterior(old: Saved, prior: Saved) -> Saved:
    """η was always intercept + covariates + terms, and no event time was taken for a visit."""
    visits = ["visit_time", "visit_gap"] if old["family"] == "survival" else []
    return {
        "family": {"name": old["family"]},
        "summands": [
            {"role": "intercept", "prior": {"name": "normal", "scale": 2.5}},
            {"role": "covariates", "prior": {"name": "normal", "scale": 1.5}},
            {"role": "terms", "prior": prior},
        ],
        "draws": old["draws"],
        "sampler": old["stats"],
        "log_prior": old["log_prior"],
        "constants": old["constants"] | dict.fromkeys(visits, np.empty(0)),
        "axes": old["dims"] | dict.fromkeys(visits, ("visit",)),
    }


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _decode(value: Any, arrays: dict[str, Array]) -> Any:
    """Each JSON object has one key that says what it is. A record becomes a dict of its fields."""

    def each(items: Saved) -> Saved:
        return {name: _decode(item, arrays) for name, item in items.items()}

    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"array": name}:
            return arrays[name]
        case {"part": [name, start, shape]}:
            return arrays[name][start : start + prod(shape)].reshape(shape)
        case {"empty": [shape, dtype]}:
            return np.zeros(shape, dtype)
        case {"labels": [labels, shape, text]}:
            return np.array(labels, dtype=str if text else object).reshape(shape)
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": items}:
            return each(items)
        case {"range": [start, stop, step, name]}:
            return pd.RangeIndex(start, stop, step, name=name)
        case {"index": [labels, name]}:
            return pd.Index(_decode(labels, arrays), name=name)
        case {"series": parts}:
            values, index, name, dtype = _decode(parts, arrays)
            return pd.Series(values, index, name=name).astype(dtype)
        case {"frame": parts}:
            index, columns = _decode(parts, arrays)
            return table_of(columns, index)
        case {"prior": settings}:
            prior = _decode(settings, arrays)
            return prior | {"spike": 0.0} if prior["name"] == "stacking" else prior
        case {"reduction": [name, parameters, fitted]}:
            return {"name": name, "parameters": each(parameters), "fitted": each(fitted)}
        case {"record": [name, items]} if name in RECORDS:
            return each(items)
        case dict():
            raise ValueError(f"unknown entry {list(value)}")
    return value
