"""Models saved in released formats open whole, and give the answers that they gave then."""

from pathlib import Path

import arviz as az
import pandas as pd
import pytest
import xarray as xr

import bayesdr as bdr

FILES = sorted(Path(__file__).with_name("formats").glob("*/*.nc"))


def stored(path, part):
    table = path.with_name(f"{path.stem}-{part}.csv")
    return pd.read_csv(table, index_col=[0, 1] if path.stem == "several" and part != "new" else 0)


def assert_as_stored(table, expected):
    options = {"check_dtype": False, "check_names": False, "rtol": 1e-5, "atol": 1e-7}
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), str))  # as in a CSV
    pd.testing.assert_frame_equal(table[expected.columns], expected, **options)


def by_todays_rules(genes):
    """An interval holds its estimate, and no gene above an lfsr of 0.35 is selected."""
    return genes.assign(
        effect_lower=genes[["effect", "effect_lower"]].min(axis=1),
        effect_upper=genes[["effect", "effect_upper"]].max(axis=1),
        selected=genes["selected"] & (genes["lfsr"] <= 0.35),
    )


def new_samples(path, model):
    if path.stem == "first":
        return model.training_data().matrix, model.training_data().covariates
    table, names = stored(path, "new"), [c.name for c in model.encoding_.covariates]
    if path.stem == "blocks":
        return {"rna": table.iloc[:, :40], "protein": table.iloc[:, 40:]}, None
    return table.drop(columns=names), table[names] if names else None


@pytest.mark.parametrize("again", [False, True], ids=["as saved", "saved again"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_opens_whole(path, again, tmp_path):
    model = bdr.load(path)
    if again:
        model.save(tmp_path / "again.nc")
        model = bdr.load(tmp_path / "again.nc")
    X, covariates = new_samples(path, model)
    expected = stored(path, "predictions")
    ordinary = ~expected.get("unusual", pd.Series(False, expected.index)).to_numpy()
    assert ordinary.mean() > 0.5
    predictions = model.predict_summary(X, covariates=covariates)
    assert_as_stored(predictions[ordinary], expected[ordinary])
    genes = stored(path, "genes")  # the first file's table has no intervals or selection
    assert_as_stored(model.gene_scores(), genes if path.stem == "first" else by_todays_rules(genes))
    original = xr.load_datatree(path)
    xr.testing.assert_equal(model.idata_.posterior.to_dataset(), original.posterior.to_dataset())
    assert set(model.idata_.children) == set(original.children) - {"bayesdr"}
    assert "Is there signal?" in model.summary()
    if path.stem not in ("first", "no_samples"):
        assert_as_stored(model.fitted_summary(), stored(path, "fitted"))
        assert az.loo(model.idata_).elpd == az.loo(original).elpd


@pytest.mark.parametrize("name", ["counts", "survival", "screened"])
def test_a_format_1_model_takes_the_later_features(name, tmp_path):
    model = bdr.load(path := FILES[0].with_name(f"{name}.nc"))
    data = model.training_data()
    covariates = data.covariates if data.covariates.shape[1] else None
    X = pd.DataFrame(2 * data.matrix.values + 3, data.matrix.samples, data.matrix.genes)
    assert len(model.adapt(X, covariates=covariates).predict(X, covariates)) == len(X)
    assert path.stem != "counts" or model.positive_ == "control"
    assert "Methods" in model.report(tmp_path / "report.html", cv=2).read_text("utf-8")


@pytest.mark.parametrize(
    "path",
    [path for path in FILES if path.stem in ("logit", "softmax", "ordinal", "blocks")],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_model_with_other_terms_than_todays_can_be_refitted(path):
    model = bdr.load(path)
    X, covariates = new_samples(path, model)
    assert model.signature(cv=5, sizes=[5]).model.predict(X, covariates).shape == (6,)
    if path.stem == "blocks":
        assert model.predict_proba({"rna": X["rna"]}).shape == (6, 2)
        assert len(bdr.evaluation.block_contributions(model)) >= 2
