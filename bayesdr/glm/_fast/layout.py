"""The order in which compiled functions read and write arrays, as runs of 8-byte cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from bayesdr._util.arrays import Array

type Dims = dict[str, tuple[str, ...]]

LOG_PRIOR = "log_prior_"


@dataclass(frozen=True)
class Layout:
    """The dimensions, and those of each array: the data, the free variables and the outputs."""

    dims: list[str]
    data: Dims
    free: Dims
    outputs: Dims

    def in_order(self, dims: Collection[str]) -> list[str]:
        """The order of loops, and of the axes of data in the table. The samples are last."""
        return [dim for dim in self.dims if dim in dims]

    def sizes(self, data: Mapping[str, Array]) -> dict[str, int]:
        """Each dimension's length in these data. Compiled code relies on their being consistent."""
        sizes: dict[str, int] = {}
        for name, dims in self.data.items():
            shape = np.shape(data[name])
            known = tuple(map(sizes.setdefault, dims, shape))
            if len(shape) != len(dims) or shape != known:
                raise ValueError(f"{name} has shape {shape}, which does not fit {dims}.")
        return sizes

    def table(self, data: Mapping[str, Array]) -> Array:
        """The functions' last argument: the sizes, then the data."""
        sizes = self.sizes(data)
        head = np.array([sizes[dim] for dim in self.dims], dtype=np.int64)
        stored = [
            np.transpose(data[name], [dims.index(dim) for dim in self.in_order(dims)]).ravel()
            for name, dims in self.data.items()
        ]
        cells = np.concatenate(stored, dtype=float)
        return np.concatenate([head, cells.view(np.int64)])


def count_cells(arrays: Dims, sizes: Mapping[str, int]) -> int:
    return sum(prod(sizes[dim] for dim in dims) for dims in arrays.values())


def unpack(cells: Array, arrays: Dims, sizes: Mapping[str, int]) -> dict[str, Array]:
    """The arrays that lie one after another along the last axis of `cells`."""
    found, end = {}, 0
    for name, dims in arrays.items():
        shape = [sizes[dim] for dim in dims]
        begin, end = end, end + prod(shape)
        found[name] = cells[..., begin:end].reshape([*cells.shape[:-1], *shape]).copy()
    return found
