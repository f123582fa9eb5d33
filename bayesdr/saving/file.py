"""One netCDF file for a fitted model: ArviZ's groups at the top, the rest under /bayesdr."""

import io
import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from bayesdr import __version__
from bayesdr._util.arrays import Array
from bayesdr._util.writing import replacing
from bayesdr.estimators import inference
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.profiling import profile_of
from bayesdr.saving import format1
from bayesdr.saving.glm import MissingPart
from bayesdr.saving.manifest import flatten, restore
from bayesdr.saving.model import read_model, write_model

FORMAT = 2
GROUP = "bayesdr"


def save(model: BayesDR, path: str | PathLike[str], samples: bool = True) -> None:
    """Write the model with all its lazily computed results, so that they never change."""
    samples = samples and model._fitted.data is not None
    with replacing(path, private=samples) as partial:
        if model.uses_genes:
            model._gene_scores()
            model.signal_test()
        for fit in model.fits_:
            profile_of(fit, model.encoding_)
        # The file is made in memory: HDF5 does not survive a disk that fills under it.
        partial.write_bytes(_content(model, samples))


def _content(model: BayesDR, samples: bool) -> memoryview:
    arrays: dict[str, Array] = {}
    manifest = json.dumps(flatten(write_model(model, samples), arrays))
    arrays["manifest"] = np.frombuffer(manifest.encode(), dtype=np.uint8)
    tree = model.idata_.copy() if samples else inference.datatree(model._fitted, samples=False)
    tree.attrs = tree.attrs | {"bayesdr_format": FORMAT, "bayesdr_version": __version__}
    content = io.BytesIO()
    tree.to_netcdf(content, engine="h5netcdf")
    with h5py.File(content, "a") as file:
        _write_arrays(file.create_group(GROUP), arrays)
    return content.getbuffer()


def _write_arrays(group: h5py.Group, arrays: dict[str, Array]) -> None:
    """Each as a netCDF variable with a checksum. h5py is far quicker at many small ones."""
    for name, values in arrays.items():
        stored = values.view(np.uint8) if values.dtype == bool else values
        variable = group.create_dataset(name, data=stored, fletcher32=True)
        for axis, size in enumerate(values.shape):
            if (dimension := f"size_{size}_{axis}") not in group:
                note = f"This is a netCDF dimension but not a netCDF variable.{size:10}"
                group.create_dataset(dimension, (size,), "f4").make_scale(note)
            variable.dims[axis].attach_scale(group[dimension])


def load(path: str | PathLike[str], parts: Iterable[type] = ()) -> Any:
    """Read a model that `model.save` wrote, in this or any earlier release.

    Nothing in the file is run as code.

    Parameters
    ----------
    parts : the classes of any components or family of your own that the model has.

    Returns
    -------
    The fitted estimator.

    Examples
    --------
    >>> model.save("fit.nc")
    >>> bdr.load("fit.nc").predict(X_new)
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    version, arrays, tree = _read(path)
    try:
        manifest = json.loads(arrays["manifest"].tobytes())
        saved = format1.migrate(manifest, arrays) if version == 1 else restore(manifest, arrays)
        return read_model(saved, {part.__name__: part for part in parts}, tree)
    except MissingPart as error:
        raise ValueError(str(error)) from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged: its description of the model is wrong ({error})."
        ) from error


def _read(path: Path) -> tuple[int, dict[str, Array], xr.DataTree]:
    """The format's version, our arrays, and ArviZ's groups."""
    try:
        with h5py.File(path) as file:
            version = np.ravel(file.attrs.get("bayesdr_format", 0))[0]
            if isinstance(version, np.integer) and 0 < version <= FORMAT and GROUP in file:
                arrays = {name: _values(x) for name, x in file[GROUP].items() if not x.is_scale}
                names = ["/", *(name for name in file if name != GROUP)]
                options: dict[str, Any] = {"engine": "h5netcdf", "phony_dims": "access"}
                groups = {name: xr.load_dataset(path, group=name, **options) for name in names}
                return int(version), arrays, xr.DataTree.from_dict(groups)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ValueError(
            f"{path} is truncated, damaged, or not a bayesdr model: it cannot be read as netCDF."
        ) from error
    if isinstance(version, np.integer) and version > FORMAT:
        raise ValueError(
            f"{path} has format version {version}, from a newer bayesdr; this one "
            f"({__version__}) reads up to {FORMAT}. Upgrade bayesdr."
        )
    raise ValueError(f"{path} is a netCDF file, but not a bayesdr model.")


def _values(variable: h5py.Dataset) -> Array:
    """netCDF has no truth values; xarray marks those that it wrote as integers."""
    return variable[()].astype(bool) if variable.attrs.get("dtype") == "bool" else variable[()]
