"""What a saved model knows about its response.

type      : "binary", "multiclass", "ordinal", "continuous" or "survival".
names     : the name of each response.
levels    : class labels in the order of their codes; of two, the last is the positive class.
classes   : the same labels in the order of all outputs.
shares    : each level's share of the training samples.
totals    : optional; responses × sums over the training samples, which give the base rate. For
            classes, each level's weight; for a quantity, the weighted sums of 1, y and y².
longest   : survival: the longest time in training.
quartiles : survival, optional: those of the training samples' event times.
cuts      : survival, optional: the two risk scores that divide the risk groups.
"""

from typing import Any

import numpy as np

from bayesdr.responses import RESPONSES, Response

LABELS = ("levels", "classes")
NUMBERS = ("shares", "totals", "longest", "quartiles", "cuts")


def write_response(response: Response) -> dict[str, Any]:
    saved = {name: getattr(response, name, None) for name in (*LABELS, *NUMBERS)}
    saved = {name: value for name, value in saved.items() if value is not None and np.size(value)}
    return {"type": response.name, "names": list(response.names)} | saved


def read_response(saved: dict[str, Any]) -> Response:
    types = {each.name: each for each in RESPONSES}
    if saved["type"] not in types:
        raise ValueError(f"The model's response is of an unknown type, {saved['type']!r}.")
    fields: dict[str, Any] = {name: np.asarray(saved[name]) for name in LABELS if name in saved}
    for name in NUMBERS:
        if saved.get(name) is not None:
            fields[name] = np.asarray(saved[name], dtype=float)[()]  # a lone number is unwrapped
    return types[saved["type"]]([str(name) for name in saved["names"]], **fields)


def migrate_response(old: dict[str, Any]) -> dict[str, Any]:
    saved = {"type": old["kind"], "names": list(old["names"])}
    if old["kind"] == "survival":
        return saved | {"longest": old["longest"]}
    if old["kind"] != "classes":
        return saved
    levels = np.asarray(old["levels"])
    return saved | {
        "type": "binary" if len(levels) == 2 else "multiclass",
        "levels": levels,
        "classes": np.sort(levels),
        "shares": old["shares"],
    }
