"""A fitted model's parts as a JSON manifest and named arrays, and back, with no pickle.

In the manifest, a JSON object has one key that says what it is. Only the classes listed here can
be named, so reading a file runs no code of its author's choosing. Class and field names are part
of the file format: changing one needs a new format version and a migration.
"""

from dataclasses import fields
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.estimators.fit import Fit, Training
from bayesdr.estimators.terms import Terms
from bayesdr.genes.effects import Effects
from bayesdr.genes.relevance import Resamples
from bayesdr.glm import Posterior, Prior, as_prior
from bayesdr.preparation.counts import Counts
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.novelty import Novelty
from bayesdr.preparation.preparation import Preparation
from bayesdr.reduction import REDUCTIONS, Reduction
from bayesdr.reduction.signal import SignalTest
from bayesdr.responses import Response
from bayesdr.samples.target import Target
from bayesdr.study.covariates import Covariate
from bayesdr.study.study import Aligned, Encoding

RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Aligned, Counts, Covariate, Encoding, Matrix, Novelty, Preparation, Response, Target),
        *(Effects, Fit, Posterior, Resamples, SignalTest, Terms, Training),
    )
}


# Smaller arrays are joined end to end, since each netCDF variable is slow to write and to open.
LARGE = 100_000


class Packer:
    """Turns objects into JSON values, and collects their numeric arrays."""

    def __init__(self) -> None:
        self._large: dict[str, Array] = {}
        self._small: dict[str, list[Array]] = {}

    def arrays(self) -> dict[str, Array]:
        return self._large | {name: np.concatenate(parts) for name, parts in self._small.items()}

    def pack(self, value: Any, path: str) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray():
                return self._array(value, path)
            case list() | range():
                return [self.pack(item, f"{path}.{k}") for k, item in enumerate(value)]
            case tuple():
                return {"tuple": self.pack(list(value), path)}
            case dict():
                return {"dict": self._each(value, path)}
            case pd.RangeIndex():
                return {"range": [value.start, value.stop, value.step, _label(value.name)]}
            case pd.Index():
                return {"index": [self._array(value.to_numpy(), path), _label(value.name)]}
            case pd.Series():
                parts = [value.to_numpy(), value.index, _label(value.name), str(value.dtype)]
                return {"series": self.pack(parts, path)}
            case pd.DataFrame():
                columns = [column.reset_index(drop=True) for _, column in value.items()]
                return {"frame": self.pack([value.index, columns], path)}
            case Prior():
                return {"prior": self.pack(value.to_dict(), path)}
            case Reduction() if REDUCTIONS.get(type(value).__name__) is type(value):
                fitted = {name: item for name, item in vars(value).items() if name.endswith("_")}
                parts = [self._each(part, path) for part in (value.get_params(deep=False), fitted)]
                return {"reduction": [type(value).__name__, *parts]}
            case _ if type(value) in RECORDS.values():
                items = {field.name: getattr(value, field.name) for field in fields(value)}
                return {"record": [type(value).__name__, self._each(items, path)]}
        raise ValueError(f"A model that holds a {type(value).__name__} ({path}) cannot be saved.")

    def _each(self, items: dict[str, Any], path: str) -> dict[str, Any]:
        return {name: self.pack(item, f"{path}.{name}") for name, item in items.items()}

    def _array(self, values: Array, path: str) -> Any:
        if values.dtype.kind not in "biuf":
            labels = [_label(item) for item in values.ravel().tolist()]
            return {"labels": [labels, values.shape, values.dtype.kind == "U"]}
        if not values.size:
            return {"empty": [values.shape, values.dtype.name]}
        if values.size < LARGE:
            parts = self._small.setdefault(name := f"small_{values.dtype.name}", [])
            parts.append(values.ravel())
            return {"part": [name, sum(map(len, parts[:-1])), values.shape]}
        name = next((name for name, kept in self._large.items() if kept is values), path)
        self._large[name] = values
        return {"array": name}


def _label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return None if value is pd.NA or value is pd.NaT else str(value)


def unpack(value: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `Packer.pack`."""

    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {name: unpack(item, arrays) for name, item in items.items()}

    match value:
        case list():
            return [unpack(item, arrays) for item in value]
        case {"array": name}:
            return arrays[name]
        case {"part": [name, start, shape]}:
            return arrays[name][start : start + prod(shape)].reshape(shape)
        case {"empty": [shape, dtype]}:
            return np.zeros(shape, dtype)
        case {"labels": [labels, shape, text]}:
            return np.array(labels, dtype=str if text else object).reshape(shape)
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"dict": items}:
            return each(items)
        case {"range": [start, stop, step, name]}:
            return pd.RangeIndex(start, stop, step, name=name)
        case {"index": [labels, name]}:
            return pd.Index(unpack(labels, arrays), name=name)
        case {"series": parts}:
            values, index, name, dtype = unpack(parts, arrays)
            return pd.Series(values, index, name=name).astype(dtype)
        case {"frame": parts}:
            index, columns = unpack(parts, arrays)
            return (
                pd.concat(columns, axis=1).set_axis(index) if columns else pd.DataFrame(index=index)
            )
        case {"prior": settings}:
            return as_prior(unpack(settings, arrays))
        case {"reduction": [name, parameters, fitted]}:
            reduction = REDUCTIONS[name](**each(parameters))
            reduction.__dict__.update({k: v for k, v in each(fitted).items() if k.endswith("_")})
            return reduction
        case {"record": [name, items]}:
            return RECORDS[name](**each(items))
        case dict():
            raise ValueError(f"unknown entry {list(value)}")
    return value
