import copy
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import bayesdr as bdr
from bayesdr.reduction import SIR

FORMAT_1 = Path(__file__).with_name("formats") / "1"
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
        "import os, pathlib, sys, bayesdr\n"
        "def die(path, content):\n"
        "    open(path, 'wb', buffering=0).write(b'half'); os._exit(9)\n"
        "pathlib.Path.write_bytes = die\n"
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


def manifest_of(path):
    return xr.load_dataset(path, group="bayesdr")["manifest"].to_numpy().tobytes().decode()


@pytest.mark.parametrize("format1", [False, True])
def test_a_file_cannot_name_other_classes(saved, tmp_path, format1):
    path = FORMAT_1 / "logit.nc" if format1 else saved
    tree, manifest = xr.load_datatree(path), json.loads(manifest_of(path))
    manifest |= {"encoding": {"record": ["pathlib.Path", {}]}, "study": {"$": "pathlib.Path"}}
    text = np.frombuffer(json.dumps(manifest).encode(), dtype=np.uint8)
    tree["bayesdr"] = tree["bayesdr"].to_dataset().assign(manifest=("bytes", text))
    tree.to_netcdf(tmp_path / "edited.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match="damaged"):
        bdr.load(tmp_path / "edited.nc")


def test_the_format_names_none_of_our_classes(saved):
    sources = Path(bdr.__file__).parent.rglob("*.py")
    classes = {
        name for path in sources for name in re.findall(r"^class (\w+)", path.read_text(), re.M)
    }
    assert not classes & set(re.findall(r'"(\w+)"', manifest_of(saved)))


def test_a_full_disk_is_an_error_and_the_model_lives_on(saved, tmp_path):
    code = (
        "import resource, signal, sys, bayesdr\n"
        "model = bayesdr.load(sys.argv[1])\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))\n"
        "try: model.save(sys.argv[2])\n"
        "except OSError as error: print(error.filename, len(model.gene_scores()))"
    )
    command = [sys.executable, "-c", code, saved, tmp_path / "fit.nc"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [str(tmp_path / "fit.nc"), "300"]
    assert not list(tmp_path.iterdir())


def test_samples_are_private_and_leave_no_record(tmp_path):
    data = bdr.datasets.simulate(37, 50)
    clinical = pd.DataFrame({"age": np.arange(37.0)})
    model = bdr.BayesDRClassifier().fit(data.X, data.y.mask(data.y.index == "s0003"), clinical)
    model.save(tmp_path / "with.nc")
    model.save(tmp_path / "without.nc", samples=False)
    assert (tmp_path / "with.nc").stat().st_mode & 0o077 == 0
    assert "s00" not in manifest_of(tmp_path / "without.nc")
    for node in xr.load_datatree(tmp_path / "without.nc").subtree:
        assert not {36, 37} & set(node.sizes.values())


def test_set_params_after_a_fit_changes_no_description(binary, tmp_path):
    model = copy.deepcopy(binary[0])
    before = model.summary()
    model.set_params(reduction="none", link="probit", crossfit=False, degree=2, draws=77)
    assert model.summary() == before
    model.save(tmp_path / "fit.nc")
    assert bdr.load(tmp_path / "fit.nc").get_params() == binary[0].get_params()


class Curve(bdr.Component):
    def learn(self, inputs):
        self.middle = inputs["age"].median()

    def data(self, inputs):
        return {"square": (("obs",), ((inputs["age"] - self.middle) / 10) ** 2)}

    def build(self, data):
        return pm.Normal("curve") * data["square"]


class Tight(bdr.priors.Normal):
    def build(self, dims, unit, **given):
        return 1e-3 * super().build(dims, unit, **given)


class FirstGenes(bdr.reduction.Reduction):
    def _directions(self, X, target):
        return np.eye(X.shape[1], 2)


def test_a_users_own_parts_are_saved_and_loaded_for_prediction(tmp_path):
    data = bdr.datasets.simulate(40, 50)
    clinical = pd.DataFrame({"age": np.arange(40.0) + 30, "site": list("abcd") * 10})
    parts = [Curve(), bdr.RandomIntercept("site")]
    model = bdr.BayesDRClassifier(FirstGenes(), prior=Tight(), components=parts, n_resamples=10)
    model.fit(data.X, data.y, clinical).save(path := tmp_path / "fit.nc")
    assert np.abs(model.idata_.posterior["gamma"]).max() < 0.02
    with pytest.raises(ValueError, match=r"parts=\[Curve\]"):
        bdr.load(path)
    tables = [m.predict_summary(data.X, 0.9, clinical) for m in (bdr.load(path, [Curve]), model)]
    pd.testing.assert_frame_equal(*tables)


def test_ordered_classes_blocks_and_cohorts_come_back(tmp_path):
    data = bdr.datasets.simulate(60, 80, "continuous")
    y = pd.qcut(data.y, 3, labels=["low", "middle", "high"])
    X = {"a": data.X.iloc[:, :50], "b": np.exp(data.X.iloc[3:, 50:] + 8)}
    model = bdr.BayesDRClassifier(n_resamples=10).fit(X, y, cohorts=["x", "y"] * 30)
    for each in model, model.adapt({"a": X["a"] + 3, "b": X["b"]}):
        each.save(tmp_path / "fit.nc")
        loaded = bdr.load(tmp_path / "fit.nc")
        assert loaded.classes_.tolist() == ["low", "middle", "high"]
        pd.testing.assert_frame_equal(loaded.predict_summary(X), each.predict_summary(X))
        assert loaded.summary() == each.summary()


def test_the_file_keeps_label_types(tmp_path):
    data = bdr.datasets.simulate(30, 40)
    X = data.X.to_numpy()
    model = bdr.BayesDRClassifier("none").fit(X, data.y.to_numpy(dtype=bool))
    model.save(tmp_path / "fit.nc")
    assert_array_equal(bdr.load(tmp_path / "fit.nc").predict(X), model.predict(X), strict=True)
