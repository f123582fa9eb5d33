"""A nested dict of arrays, labels and tables, as a JSON manifest with named arrays, and back.

In the manifest an object with the key "$" stands for an array, a list of labels or a table.
Reading one builds nothing but NumPy's and pandas' containers, so a file can run no code.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array

type Saved = dict[str, Any]


def flatten(value: Any, arrays: dict[str, Array], path: str = "") -> Any:
    """The value as JSON data. Numeric arrays go into `arrays`, each named by its path."""

    def inner(item: Any, name: Any) -> Any:
        return flatten(item, arrays, f"{path}.{name}" if path else str(name))

    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list() | range():
            return [inner(item, k) for k, item in enumerate(value)]
        case tuple():
            return {"$": "tuple", "items": flatten(list(value), arrays, path)}
        case dict() if all(isinstance(key, str) and key != "$" for key in value):
            return {key: inner(item, key) for key, item in value.items() if item is not None}
        case dict():
            return {"$": "pairs", "items": flatten(list(map(list, value.items())), arrays, path)}
        case np.ndarray():
            return _array(value, arrays, path)
        case pd.RangeIndex():
            steps = [value.start, value.stop, value.step]
            return {"$": "range", "steps": steps, "name": _label(value.name)}
        case pd.Index():
            labels = _array(value.to_numpy(), arrays, path)
            return {"$": "index", "labels": labels, "name": _label(value.name)}
        case pd.Series():
            return {"$": "series", "index": inner(value.index, "index")} | _column(value, inner)
        case pd.DataFrame():
            columns = [
                _column(column, lambda item, name, k=k: inner(item, f"{k}.{name}"))
                for k, (_, column) in enumerate(value.items())
            ]
            return {"$": "table", "index": inner(value.index, "index"), "columns": columns}
    raise ValueError(f"A model that holds a {type(value).__name__} ({path}) cannot be saved.")


def _array(values: Array, arrays: dict[str, Array], path: str) -> Saved:
    if values.dtype.kind in "biuf" and values.size and values.ndim:
        name = next((name for name, kept in arrays.items() if kept is values), None)
        if name is None:
            # netCDF cannot hold every character that a user's names may have.
            name = "".join(letter if letter.isalnum() or letter == "." else "_" for letter in path)
            name = f"{name}.{len(arrays)}" if name in arrays else name
        arrays[name] = values
        return {"$": "array", "name": name, "dtype": values.dtype.name}
    dtype = values.dtype.name if values.dtype.kind in "biuf" else "object"
    items = [_label(item) for item in values.ravel().tolist()]
    dtype = "str" if values.dtype.kind == "U" else dtype
    return {"$": "values", "items": items, "shape": list(values.shape), "dtype": dtype}


def _column(column: pd.Series, inner: Any) -> Saved:
    saved = {"name": _label(column.name), "dtype": str(column.dtype)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        saved |= {"levels": inner(column.cat.categories, "levels"), "ordered": column.cat.ordered}
    return saved | {"values": inner(column.to_numpy(), "values")}


def _label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return None if value is pd.NA or value is pd.NaT else str(value)


def restore(value: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `flatten`. A dict's entries that were None stay left out."""
    if isinstance(value, list):
        return [restore(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {key: restore(item, arrays) for key, item in value.items()}
    match parts.get("$"):
        case None:
            return parts
        case "array":
            return arrays[parts["name"]].astype(parts["dtype"], copy=False)
        case "values":
            return np.array(parts["items"], dtype=parts["dtype"]).reshape(parts["shape"])
        case "tuple":
            return tuple(parts["items"])
        case "pairs":
            return dict(parts["items"])
        case "range":
            return pd.RangeIndex(*parts["steps"], name=parts["name"])
        case "index":
            return pd.Index(parts["labels"], name=parts["name"])
        case "series":
            return _series(parts).set_axis(parts["index"])
        case "table":
            columns = [_series(column) for column in parts["columns"]]
            return table_of(columns, parts["index"])
    raise ValueError(f"unknown entry {parts['$']!r}")


def _series(saved: Saved) -> pd.Series:
    dtype = saved["dtype"]
    if "levels" in saved:
        dtype = pd.CategoricalDtype(saved["levels"], saved["ordered"])
    return pd.Series(saved["values"], name=saved["name"]).astype(dtype)


def table_of(columns: list[pd.Series], index: pd.Index) -> pd.DataFrame:
    return pd.concat(columns, axis=1).set_axis(index) if columns else pd.DataFrame(index=index)
