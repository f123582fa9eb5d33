"""One netCDF file for a fitted model: ArviZ's groups at the top, the rest under /bayesdr."""

import io
import json
from collections.abc import Iterable
from functools import partial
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
from bayesdr.saving.netcdf import write_group, write_tree

FORMAT = 2
GROUP = "bayesdr"
DRAW_GROUPS = ("posterior", "sample_stats", "log_prior")


def save(model: BayesDR, path: str | PathLike[str], samples: bool = True) -> None:
    """Write the model with all its lazily computed results, so that they never change."""
    samples = samples and model._fitted.data is not None
    with replacing(path, private=samples) as draft:
        if model.uses_genes:
            model._gene_scores()
            model.signal_test()
        for fit in model.fits_:
            profile_of(fit, model.encoding_)
        # The file is made in memory: HDF5 does not survive a disk that fills under it.
        draft.write_bytes(_content(model, samples))


def _content(model: BayesDR, samples: bool) -> memoryview:
    tree = model.idata_.copy() if samples else inference.datatree(model._fitted, samples=False)
    # Draws that ArviZ's groups hold already are named by their path there, and not written again.
    arrays: dict[str, Array] = {
        f"/{group}/{name}": variable.data
        for group in DRAW_GROUPS
        if group in tree.children
        for name, variable in tree[group].data_vars.items()
    }
    manifest = json.dumps(flatten(write_model(model, samples), arrays))
    arrays["manifest"] = np.frombuffer(manifest.encode(), dtype=np.uint8)
    tree.attrs = tree.attrs | {"bayesdr_format": FORMAT, "bayesdr_version": __version__}
    variables = {
        name: xr.Variable([f"size_{size}_{k}" for k, size in enumerate(values.shape)], values)
        for name, values in arrays.items()
        if not name.startswith("/")
    }
    content = io.BytesIO()
    with h5py.File(content, "w", track_order=True) as file:
        write_tree(file, tree)
        write_group(file.create_group(GROUP, track_order=True), variables, {})
    return content.getbuffer()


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
    content = path.read_bytes()
    version, arrays = _read(path, content)
    try:
        manifest = json.loads(arrays["manifest"].tobytes())
        saved = format1.migrate(manifest, arrays) if version == 1 else restore(manifest, arrays)
        return read_model(
            saved, {part.__name__: part for part in parts}, partial(_arviz_groups, content)
        )
    except MissingPart as error:
        raise ValueError(str(error)) from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged: its description of the model is wrong ({error})."
        ) from error


def _arviz_groups(content: bytes) -> xr.DataTree:
    """They are slow to open and predictions do not need them, so this waits for `idata_`."""
    with h5py.File(io.BytesIO(content)) as file:
        names = ["/", *(name for name in file if name != GROUP)]
    return xr.DataTree.from_dict(
        {
            name: xr.load_dataset(io.BytesIO(content), group=name, engine="h5netcdf")
            for name in names
        }
    )


def _read(path: Path, content: bytes) -> tuple[int, dict[str, Array]]:
    """The format's version, and our arrays."""
    try:
        with h5py.File(io.BytesIO(content)) as file:
            version = np.ravel(file.attrs.get("bayesdr_format", 0))[0]
            if isinstance(version, np.integer) and 0 < version <= FORMAT and GROUP in file:
                groups = [file[name] for name in DRAW_GROUPS if name in file]
                found = [*file[GROUP].items(), *((x.name, x) for g in groups for x in g.values())]
                return int(version), {name: _values(x) for name, x in found if not x.is_scale}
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
