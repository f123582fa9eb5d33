"""netCDF-4 groups written through h5py.

A model has about a hundred small variables. xarray's own writer takes longer over them than the
model takes to fit, since it searches the file anew for each one's dimensions.
"""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.conventions import encode_cf_variable


def write_group(
    group: h5py.Group, variables: Mapping[Any, xr.Variable], attributes: Mapping[Any, Any]
) -> None:
    """Each numeric variable gets a checksum. One that is named as its dimension labels that."""
    _write_attributes(group, attributes)
    written = {}
    for name, variable in variables.items():
        encoded = encode_cf_variable(variable)
        if encoded.dtype.kind in "OUT":
            texts = encoded.values.astype(str).astype(object)
            written[name] = group.create_dataset(name, data=texts, dtype=h5py.string_dtype())
        else:
            checked = encoded.ndim > 0
            written[name] = group.create_dataset(name, data=encoded.values, fletcher32=checked)
        _write_attributes(
            written[name], {k: v for k, v in encoded.attrs.items() if k != "_FillValue"}
        )
    sizes = {dim: size for variable in variables.values() for dim, size in variable.sizes.items()}
    for dim, size in sizes.items():
        if dim in written:
            written[dim].make_scale(dim)
        else:
            note = f"This is a netCDF dimension but not a netCDF variable.{size:10}"
            group.create_dataset(dim, (size,), "f4").make_scale(note)
    for name, variable in variables.items():
        for axis, dim in enumerate(() if name in sizes else variable.dims):
            written[name].dims[axis].attach_scale(group[dim])


def write_tree(file: h5py.File, tree: xr.DataTree) -> None:
    """A tree whose groups are all directly under its root, as ArviZ's are."""
    _write_attributes(file, tree.attrs)
    for name, node in tree.children.items():
        group = file.create_group(name, track_order=True)
        write_group(group, *xr.conventions.encode_dataset_coordinates(node.to_dataset()))


def _write_attributes(owner: Any, attributes: Mapping[Any, Any]) -> None:
    for name, value in attributes.items():
        is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
        owner.attrs[name] = np.array(value, dtype=h5py.string_dtype()) if is_texts else value
