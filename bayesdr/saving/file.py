"""One netCDF file for a fitted model: ArviZ's groups at the top, the rest under /bayesdr."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayesdr import __version__
from bayesdr._util.writing import replacing
from bayesdr.estimators import inference
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.classifier import BayesDRClassifier
from bayesdr.estimators.regressor import BayesDRRegressor
from bayesdr.estimators.survival import BayesDRSurvival
from bayesdr.glm import as_prior
from bayesdr.saving.records import Packer, unpack

FORMAT = 1
GROUP = "bayesdr"
ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in (BayesDRClassifier, BayesDRRegressor, BayesDRSurvival)
}


def save(model: BayesDR, path: str | PathLike[str], samples: bool = True) -> None:
    """Write the model with all its lazily computed results, so that they never change."""
    with replacing(path) as partial:
        if model.uses_genes:
            model._gene_scores()
            model.signal_test()
        parameters = model.get_params(deep=False)
        if not isinstance(model.prior, str | dict | None):
            parameters["prior"] = as_prior(model.prior)
        if isinstance(model.random_state, np.random.RandomState):
            parameters["random_state"] = None
        parts = {
            "parameters": parameters,
            "data": model.data_ if samples else None,
            "encoding": model.encoding_,
            "fits": model.fits_ if samples else [replace(f, training=None) for f in model.fits_],
        }
        packer = Packer()
        manifest = {name: packer.pack(part, name) for name, part in parts.items()}
        text = json.dumps({"estimator": type(model).__name__} | manifest)
        arrays = packer.arrays() | {"manifest": np.frombuffer(text.encode(), dtype=np.uint8)}

        tree = model.idata_.copy() if samples else inference.datatree(model, samples=False)
        tree[GROUP] = xr.Dataset(
            {
                name: xr.Variable(
                    [f"size_{size}_{axis}" for axis, size in enumerate(values.shape)],
                    values,
                    encoding={"fletcher32": True, "_FillValue": None},
                )
                for name, values in arrays.items()
            }
        )
        tree.attrs = tree.attrs | {"bayesdr_format": FORMAT, "bayesdr_version": __version__}
        tree.to_netcdf(partial, engine="h5netcdf")


def load(path: str | PathLike[str]) -> BayesDR:
    """Read a model that `model.save` wrote. Nothing in the file is run as code."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf", phony_dims="access")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ValueError(
            f"{path} is truncated, damaged, or not a bayesdr model: it cannot be read as netCDF."
        ) from error
    version = tree.attrs.get("bayesdr_format")
    if not isinstance(version, int | np.integer) or GROUP not in tree.children:
        raise ValueError(f"{path} is a netCDF file, but not a bayesdr model.")
    if version > FORMAT:
        raise ValueError(
            f"{path} has format version {version}, from a newer bayesdr; this one "
            f"({__version__}) reads up to {FORMAT}. Upgrade bayesdr."
        )
    try:
        arrays = {str(name): values.to_numpy() for name, values in tree[GROUP].data_vars.items()}
        manifest = json.loads(arrays["manifest"].tobytes())
        parts = {name: unpack(part, arrays) for name, part in manifest.items()}
        model = ESTIMATORS[parts["estimator"]](**parts["parameters"])
        model._adopt(parts["encoding"], parts["fits"], parts["data"], tree.drop_nodes(GROUP))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged: its description of the model is wrong ({error})."
        ) from error
    return model
