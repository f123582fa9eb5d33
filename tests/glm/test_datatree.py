import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pytensor.compile import Mode

from bayesdr.glm.datatree import as_datatree

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
LABELS = {"sample": [f"s{i}" for i in range(40)], "term": list("abc"), "covariate": ["age"]}


@pytest.mark.parametrize(
    ("family", "plot"),
    [
        ("logit", az.plot_ppc_pava),
        ("softmax", az.plot_ppc_rootogram),
        ("normal", az.plot_ppc_dist),
        ("survival", az.plot_ppc_censored),
    ],
)
def test_arviz_and_netcdf_take_the_tree(make_glm, tmp_path, family, plot):
    plt.switch_backend("agg")
    glm = make_glm(family)
    tree = as_datatree(glm, glm.sample(draws=250), LABELS | {"class": list("xyz")})
    assert len(tree.children) == 9
    assert "gamma[b]" in az.summary(tree, var_names="gamma").index
    assert list(az.loo(tree, pointwise=True).elpd_i["obs"]) == LABELS["sample"]
    plot(tree.isel(draw=slice(0, 25), missing_dims="ignore"))
    plt.close("all")
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert xr.load_datatree(tmp_path / "fit.nc").equals(tree)


def test_comparison_and_prior_sensitivity(make_glm):
    plt.switch_backend("agg")
    glms = {
        "terms": make_glm("logit"),
        "tiny": make_glm("logit", {"name": "stacking", "scale": 1e-6, "nu": 99}),
    }
    trees = {name: as_datatree(glm, glm.sample(draws=250)) for name, glm in glms.items()}
    assert az.compare(trees).index[0] == "terms"
    sensitivity = az.psense_summary(trees["terms"], var_names=["tau"])
    assert np.isfinite(sensitivity[["prior", "likelihood"]].to_numpy(float)).all()
    az.plot_prior_posterior(trees["terms"], var_names=["tau"])
    plt.close("all")


def test_log_likelihood_is_weighted_and_summed_per_group(make_glm):
    glm = make_glm("normal", paired=True)
    posterior = glm.sample(draws=50)
    names = [f"g{i}" for i in range(20)]
    values = as_datatree(glm, posterior, {"group": names})["log_likelihood"]["y"]
    each = posterior.log_density(posterior.eta(glm.inputs), glm.target)
    expected = each[:, glm.target.groups == 4].mean(axis=1)
    np.testing.assert_allclose(values.sel(group="g4").to_numpy().ravel(), expected)
    assert "log_likelihood" not in as_datatree(glm, posterior, log_likelihood=False)
    with pytest.raises(ValueError, match="2 term labels"):
        as_datatree(glm, posterior, {"term": ["a", "b"]})


def test_thinning_keeps_evenly_spaced_draws_of_each_chain(make_glm):
    posterior = make_glm("softmax", C=0).sample(draws=50)
    np.testing.assert_array_equal(posterior.thin(40).draws["tau"], posterior.draws["tau"][:, ::5])


def test_plain_pymc_samples_the_labelled_model(make_glm):
    glm = make_glm("logit", K=1, C=0, paired=True)
    python = {"mode": Mode("py", None)}  # compiling would take longer than the whole suite
    with glm.pymc_model({"term": ["a"]}):
        tree = pm.sample(
            8,
            tune=8,
            chains=1,
            random_seed=0,
            quiet=True,
            nuts_sampler="pymc",
            compile_kwargs=python,
            compute_convergence_checks=False,
        )
    assert (tree["posterior"]["gamma"].sel(term="a") > 0).all()
    assert set(glm.sample(draws=50).draws) - set(tree["posterior"]) == {"beta"}
