"""The compiler is right or refuses, and no failure of it stops a fit."""

import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special

from bayesdr.glm import _fast
from bayesdr.glm._fast import compiler, functions, machine
from bayesdr.glm._fast.machine import Refused


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESDR_CACHE", str(tmp_path))
    monkeypatch.setattr(_fast, "_programs", {})


def model_with(extend=lambda model: 0.0):
    """A regression on one column, whose mean `extend` may add to."""
    rng = np.random.default_rng(0)
    with pm.Model(coords={"obs": range(5), "k": range(5)}) as model:
        x, y, _ = (pm.Data(name, rng.random(5), dims="obs") for name in ("x", "y_data", "weights"))
        pm.Data("per_k", rng.random(5), dims="k")
        pm.Normal("v", dims="k")
        pm.Normal("y", pm.Normal("a") * x + extend(model), observed=y, dims="obs")
    return model


def data_of(model):
    return {variable.name: variable.get_value() for variable in model.data_vars}


@pytest.mark.parametrize(
    ("extend", "reason"),
    [
        (lambda m: 0 * pm.Potential("p", m["a"] ** 2), "potential"),
        (lambda m: 0 * pm.Normal("z", m["a"], observed=1.0), "one observed"),
        (lambda m: pm.Bernoulli("z", 0.5), "discrete"),
        (lambda m: pm.Normal("z", shape=3).sum(), "without a name"),
        (lambda m: (m["v"][:, None] * m["v"]).sum(), "repeated"),
        (lambda m: (m["x"][:, None] * m["x"]).sum(axis=0), "repeated"),
        (lambda m: m["v"] * m["x"], "an axis with the names"),
        (lambda m: pm.Deterministic("z", m["v"], dims="obs").sum(), "an axis with the names"),
        (lambda m: m["a"] * np.arange(5), "neither one number nor named data"),
        (lambda m: m["v"][0], "the operation"),
        (lambda m: m["v"].prod(), "reduction|operation"),
        (lambda m: pt.arctan(m["a"]), "the function arctan"),
        (lambda m: m["x"].astype("int8"), "cast to int8"),
        (lambda m: m["x"].astype("float32"), "cast to float32"),
        (lambda m: m["x"].astype("int64") & 2, "bitwise"),
    ],
)
def test_what_is_not_understood_is_refused(extend, reason):
    with pytest.raises(Refused, match=reason):
        compiler.compile_model(model_with(extend))


def test_scalar_functions_are_scipys_inside_and_outside_loops_over_samples():
    wanted = {
        "exp": np.exp,
        "log": np.log,
        "log1p": np.log1p,
        "expm1": np.expm1,
        "erfcx": special.erfcx,
        "gammaln": special.gammaln,
        "psi": lambda x: np.where(x > 0, special.psi(x), np.nan),
        "sigmoid": special.expit,
        "softplus": lambda x: np.logaddexp(0, x),
    }

    def extend(model):
        for name in wanted:
            for data, dim in ("x", "obs"), ("per_k", "k"):
                pm.Deterministic(f"{name}_{dim}", getattr(pt, name)(model[data]), dims=dim)
        return pt.gammaln(pm.HalfNormal("shape"))

    program = _fast.load("functions", lambda: model_with(extend))
    size = np.concatenate([np.logspace(-300, 300, 301), np.geomspace(1e-3, 700, 700)])
    x = np.concatenate([size, -size, [0, np.inf, -np.inf, np.nan]])
    data = dict.fromkeys(("x", "y_data", "weights", "per_k"), x)
    outputs = program.evaluate(data, np.zeros(len(x) + 2))[2]
    found = _fast.layout.unpack(outputs, program.layout.outputs, program.layout.sizes(data))
    for name, function in wanted.items():
        with np.errstate(all="ignore"):
            kept = (x > 0) | (name != "gammaln")
            for dim in "obs", "k":
                np.testing.assert_allclose(
                    found[f"{name}_{dim}"][kept],
                    function(x[kept]),
                    rtol=1e-12,
                    atol=1e-14 if name in ("psi", "gammaln") else 0,
                    err_msg=name,
                )


def test_a_square_and_its_gradient_call_no_power_but_other_powers_do():
    def source(power):
        return compiler.compile_model(model_with(lambda model: model["a"] ** power))[1]

    assert "bayesdr_pow" not in source(2)
    assert "bayesdr_pow" in source(2.5)


def test_a_bad_parameter_has_no_density():
    def define():
        return model_with(lambda model: pm.Normal("z", sigma=2 + model["a"]))

    program, data = _fast.load("checked", define), data_of(define())
    assert np.isfinite(program.evaluate(data, [0] * 5 + [1, 0])[0])
    assert program.evaluate(data, [0] * 5 + [-3, 0])[0] == -np.inf
    with pytest.raises(ValueError, match="does not fit"):
        program.evaluate(data | {"x": np.ones(4)}, np.zeros(7))


@pytest.mark.parametrize(("function", "what"), [("sigmoid", "log density"), ("psi", "gradient")])
def test_wrong_code_is_neither_used_nor_kept(monkeypatch, tmp_path, caplog, function, what):
    def define():
        return model_with(lambda model: pt.gammaln(pt.sigmoid(model["a"])))

    monkeypatch.setitem(functions.DERIVED, function, lambda f, x: f("add", x, 1.0))
    with caplog.at_level("INFO"):
        assert _fast.load("wrong", define) is None
    assert f"whose {what} could not be matched" in caplog.text
    assert not list((tmp_path / "compiled").iterdir())


def test_a_missing_symbol_is_found_before_any_call(monkeypatch):
    monkeypatch.setitem(functions.C_LIBRARY, "log", "no_such_function")
    assert _fast.load("missing", model_with) is None
    with pytest.raises(Refused, match="no_such_function"):
        machine.link(machine.assemble(compiler.compile_model(model_with())[1]))


DENIED = """
import ctypes, sys, warnings, numpy as np, bayesdr
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE: no new executable memory
    sys.exit(77)
X = np.random.default_rng(0).normal(size=(20, 3))
model = bayesdr.BayesDRClassifier("none", draws=10, chains=1).fit(X, [0, 1] * 10)
print(model.predict_proba(X).shape)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's prctl")
def test_a_fit_works_where_executable_memory_is_denied():
    run = subprocess.run([sys.executable, "-c", DENIED], capture_output=True, text=True)
    if run.returncode == 77:
        pytest.skip("this kernel cannot deny executable memory")
    assert (run.returncode, run.stdout.strip()) == (0, "(20, 2)"), run.stderr
    assert "Numba cannot run" in run.stderr
