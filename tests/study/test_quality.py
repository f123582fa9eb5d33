"""The report's quality section, and the reading in a saved file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import bayesdr as bdr
from bayesdr.report import quality
from bayesdr.report.plots.quality import quality as plot
from bayesdr.study.structure import principal_components

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def spoiled():
    """A fit to a study with a strong batch, a copy, an empty sample and a wild age."""
    rng = np.random.default_rng(0)
    batch, ids = np.arange(60) % 3, [f"secret{k}" for k in range(60)]
    X = rng.normal(size=(60, 200)) + np.outer(batch, rng.normal(size=200))
    X[3], X[5] = X[0].round(1), np.nan
    sheet = pd.DataFrame({"age": rng.normal(50, 9, 60), "batch": [f"_${k}$" for k in batch]}, ids)
    sheet.iloc[7, 0] = 999
    X, y = pd.DataFrame(X, ids).add_prefix("g"), rng.permutation(np.arange(60) % 2)
    return bdr.BayesDRClassifier(draws=100, chains=1, n_resamples=10).fit(
        X.assign(label=y), y, sheet
    )


def test_components_are_those_of_the_standardised_genes():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (40, 100)) + np.outer(np.arange(40) % 2, rng.normal(size=100))
    found, standardised = principal_components(X), (X - X.mean(axis=0)) / X.std(axis=0)
    expected = PCA(5).fit(standardised)
    assert_allclose(found.shares, expected.explained_variance_ratio_, rtol=1e-4)
    assert_allclose(abs(found.scores), abs(expected.transform(standardised)), atol=1e-3)


def test_findings_name_what_is_wrong(spoiled):
    text = " ".join(quality.findings(spoiled))
    for part in "'secret0' = 'secret3'", "'secret5'", "'secret7'", "'label'":
        assert part in text
    assert "component 1" in text and "explained by batch (99%)" in text


def test_a_clean_study_is_said_to_be_clean(binary):
    assert quality.findings(binary[0])[0].endswith("Nothing needs a look.")


def test_the_plot_has_a_panel_for_the_response_and_the_batch(spoiled):
    figure = plot(spoiled)
    assert [ax.get_title("left") for ax in figure.axes] == ["y", "batch"]
    assert sum(len(dots.get_offsets()) for dots in figure.axes[1].collections) == 59
    figure.canvas.draw()


def test_the_reading_is_saved_and_names_nobody_without_the_samples(spoiled, tmp_path):
    spoiled.save(tmp_path / "whole.nc")
    reading, loaded = spoiled.data_.reading, bdr.load(tmp_path / "whole.nc")
    assert loaded.data_.reading.lines == reading.lines
    assert loaded.data_.reading.treatments == reading.treatments
    assert loaded.data_.reading.scale.scales == reading.scale.scales
    spoiled.save(tmp_path / "bare.nc", samples=False)
    bare = bdr.load(tmp_path / "bare.nc")
    assert b"secret" not in (tmp_path / "bare.nc").read_bytes()
    assert "secret" not in bare.summary() and "nearly identical" in bare.summary()
    assert list(bare.encoding_.other_columns.names) == ["label"]
    assert bare.encoding_.covariates[0].slope == spoiled.encoding_.covariates[0].slope
