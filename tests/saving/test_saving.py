import json
import pickle
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import bayesdr as bdr
from bayesdr.reduction import SIR

REOPEN = """
import pickle, sys
import bayesdr as bdr
results = []
for path, X, covariates in pickle.load(sys.stdin.buffer):
    model = bdr.load(path)
    results.append((model.predict_summary(X, covariates=covariates), model.gene_scores()))
assert not {"pymc", "pytensor", "numba", "nutpie"} & set(sys.modules)
pickle.dump(results, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def saved(binary, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    binary[0].save(path)
    return path


def test_every_family_gives_the_same_numbers_in_a_new_process(tmp_path):
    jobs, expected = [], []
    for response, model in [
        ("binary", bdr.BayesDRClassifier(positive=0, counts=True)),
        ("binary", bdr.BayesDRClassifier(link="probit")),
        ("multiclass", bdr.BayesDRClassifier(screen=30)),
        ("continuous", bdr.BayesDRRegressor(SIR(n_directions=2), bdr.priors.StudentT(), degree=2)),
        ("survival", bdr.BayesDRSurvival()),
    ]:
        data = bdr.datasets.simulate(40, 60, response)
        X = np.exp(data.X + 4).round() if model.counts is True else data.X
        y = pd.DataFrame({"a": data.y, "b": -data.y}) if response == "continuous" else data.y
        clinical = pd.DataFrame({"age": [np.nan, *range(39)], "site": ["x", "y", None, "y"] * 10})
        model.fit(X, y, clinical, groups=np.arange(40) // 2).signal_test(3)
        model.save(path := tmp_path / f"{len(jobs)}.nc")
        jobs.append((path, X, clinical))
        expected.append((model.predict_summary(X, covariates=clinical), model.gene_scores()))
        loaded = bdr.load(path)
        assert repr(loaded) == repr(model)
        pd.testing.assert_frame_equal(loaded.fitted_summary(), model.fitted_summary())
        pd.testing.assert_frame_equal(loaded.training_data().covariates, model.data_.covariates)
    output = subprocess.run(
        [sys.executable, "-c", REOPEN], input=pickle.dumps(jobs), stdout=subprocess.PIPE, check=True
    )
    for found, wanted in zip(pickle.loads(output.stdout), expected, strict=True):
        for pair in zip(found, wanted, strict=True):
            pd.testing.assert_frame_equal(*pair, check_exact=True)


def test_arviz_opens_the_file_and_a_loaded_model_saves_again(binary, saved, tmp_path):
    model = binary[0]
    assert az.loo(az.from_netcdf(saved)).elpd == az.loo(model.idata_).elpd
    bdr.load(saved).save(tmp_path / "again.nc")
    assert bdr.load(tmp_path / "again.nc").summary() == model.summary()


def test_saving_for_prediction_only_leaves_out_the_samples(binary, saved, tmp_path):
    model, X, _, new = binary
    model.save(path := tmp_path / "small.nc", samples=False)
    for secret in X.index[7].encode(), X.iloc[7, :3].to_numpy().tobytes():
        assert secret in saved.read_bytes()
        assert secret not in path.read_bytes()
    loaded = bdr.load(path)
    pd.testing.assert_frame_equal(loaded.predict_summary(new), model.predict_summary(new))
    pd.testing.assert_frame_equal(loaded.gene_scores(), model.gene_scores())
    assert set(loaded.idata_.children) == {"posterior", "sample_stats"}
    with pytest.raises(ValueError, match="prediction only"):
        loaded.fitted_summary()


def test_a_killed_save_leaves_the_old_file(saved, tmp_path):
    path = tmp_path / "fit.nc"
    path.write_bytes(saved.read_bytes())
    code = (
        "import os, sys, xarray, bayesdr\n"
        "def die(self, path, **options):\n"
        "    open(path, 'wb', buffering=0).write(b'half'); os._exit(9)\n"
        "xarray.DataTree.to_netcdf = die\n"
        "bayesdr.load(sys.argv[1]).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert path.read_bytes() == saved.read_bytes()


def test_truncated_foreign_and_newer_files(saved, tmp_path):
    path = tmp_path / "bad.nc"
    for content in saved.read_bytes()[:200_000], b"gene,value\n", b"":
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated, damaged, or not a bayesdr model"):
            bdr.load(path)
    xr.Dataset({"x": ("i", [1.0])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="not a bayesdr model"):
        bdr.load(path)
    tree = xr.load_datatree(saved)
    tree.attrs["bayesdr_format"] = 99
    tree.to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="newer bayesdr"):
        bdr.load(path)


def test_a_file_cannot_name_other_classes(saved, tmp_path):
    tree = xr.load_datatree(saved)
    manifest = json.loads(tree["bayesdr/manifest"].to_numpy().tobytes())
    manifest["encoding"] = {"record": ["pathlib.Path", {}]}
    text = np.frombuffer(json.dumps(manifest).encode(), dtype=np.uint8)
    tree["bayesdr"] = tree["bayesdr"].to_dataset().assign(manifest=("bytes", text))
    tree.to_netcdf(tmp_path / "edited.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match="damaged"):
        bdr.load(tmp_path / "edited.nc")


def test_the_file_keeps_label_types(tmp_path):
    data = bdr.datasets.simulate(30, 40)
    X = data.X.to_numpy()
    model = bdr.BayesDRClassifier("none").fit(X, data.y.to_numpy(dtype=bool))
    model.save(tmp_path / "fit.nc")
    assert_array_equal(bdr.load(tmp_path / "fit.nc").predict(X), model.predict(X), strict=True)


def test_a_file_of_format_1_opens_whole():
    folder = Path(__file__).with_name("formats") / "1"
    model = bdr.load(folder / "first.nc")
    data = model.training_data()
    for name, table in [
        ("predictions", model.predict_summary(data.matrix, covariates=data.covariates)),
        ("genes", model.gene_scores()),
    ]:
        expected = pd.read_csv(folder / f"first-{name}.csv", index_col=0)
        pd.testing.assert_frame_equal(table[expected.columns], expected)
    assert model.signal_test().n_permutations == 199
    assert model.idata_.log_likelihood.sizes["obs"] == len(model.fitted_summary()) == 24
    assert "ill" in model.summary()
