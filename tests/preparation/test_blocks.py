"""Several omics: samples matched by id, each block on its own scale, and blocks that are absent."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesdr.preparation import Preparation, as_matrix, read_scale
from bayesdr.saving.preparation import (
    read_matrix,
    read_preparation,
    write_matrix,
    write_preparation,
)


@pytest.fixture
def blocks():
    rng = np.random.default_rng(0)
    ids = [f"s{k}" for k in range(30)]
    return {
        "mrna": pd.DataFrame(rng.poisson(300, (30, 60)), ids).add_prefix("g"),
        "protein": pd.DataFrame(rng.normal(size=(30, 3)), ids, ["g1", "p", "q"]),
    }


def learn(X, scale="auto", panel=None):
    matrix = as_matrix(X)
    scales = read_scale(matrix, scale).scales
    return Preparation.learn(matrix, np.arange(len(matrix.samples)), scales, panel)


def test_each_block_is_prepared_as_if_it_were_alone(blocks):
    preparation, prepared, notes = learn(blocks | {"protein": blocks["protein"][::-1]})
    assert_allclose(prepared.X, np.hstack([learn(X)[1].X for X in blocks.values()]))
    assert list(preparation.genes[[0, 1, 60, 61]]) == ["g0", "mrna:g1", "protein:g1", "p"]
    assert list(preparation.names[[1, 60]]) == ["g1", "g1"]
    assert list(preparation.blocks[[59, 60]]) == ["mrna", "protein"]
    assert notes[0].startswith("Block 'mrna'")
    turned = {"protein": blocks["protein"].iloc[:, ::-1], "mrna": blocks["mrna"][::-1]}
    restored = read_preparation(write_preparation(preparation))
    matrix = read_matrix(write_matrix(as_matrix(turned)))
    assert_allclose(restored.apply(matrix).X, prepared.X)


def test_a_scale_can_be_named_or_declared_for_one_block(blocks):
    assert_array_equal(learn(blocks, {"mrna": "as_is"})[1].X[:, :60], blocks["mrna"])
    blocks["mrna"].attrs["scale"] = "concentrations"
    assert_allclose(learn(blocks)[1].X[:, :60], np.log2(blocks["mrna"]))


def test_a_frame_with_a_level_of_blocks(blocks):
    blocks["protein"] = blocks["protein"][:-2]
    frame = pd.concat(blocks, axis=1, names=["block", "gene"])
    preparation, prepared, _ = learn(frame)
    assert_allclose(prepared.X, learn(blocks)[1].X)
    assert_allclose(preparation.apply(as_matrix(frame.iloc[3])).X, prepared.X[[3]])
    frame.attrs["scale"] = {"mrna": "intensities"}
    assert as_matrix(frame).hints == {"mrna": "intensities"}


def test_samples_that_lack_a_block(blocks):
    partial = {"mrna": blocks["mrna"][4:], "protein": blocks["protein"][:-2]}
    matrix = as_matrix(partial)
    assert not read_scale(matrix).broken
    preparation, prepared, _ = learn(matrix)
    assert list(matrix.samples[prepared.absent_blocks["mrna"]]) == ["s0", "s1", "s2", "s3"]
    assert_allclose(prepared.X[:26, :60], learn(partial["mrna"])[1].X)
    assert_allclose(prepared.X[-1, :60], preparation.mean[:60])
    assert prepared.gaps.sum() == 4 * 60 + 2 * 3

    new = preparation.apply(as_matrix({"protein": blocks["protein"][:4]}))
    assert_allclose(new.X, prepared.X[-4:])
    assert new.absent_blocks.sum().to_dict() == {"mrna": 4, "protein": 0}
    assert not new.absent.any()
    assert (new.distance < 1).all()


@pytest.mark.parametrize(
    ("panel", "expected"),
    [
        (["g1", "q"], ["mrna:g1", "protein:g1", "q"]),
        (["protein:g1", "mrna:g5"], ["g5", "protein:g1"]),
        ([("protein", "g1")], ["protein:g1"]),
        ({"mrna": ["g1", "g2"]}, ["mrna:g1", "g2"]),
    ],
)
def test_a_panel_across_blocks(blocks, panel, expected):
    preparation, prepared, _ = learn(blocks, panel=panel)
    assert list(preparation.genes) == expected
    assert list(learn(blocks, panel=preparation.genes)[0].genes) == expected
    assert_allclose(preparation.apply(as_matrix(blocks)).X, prepared.X)


def test_arrays_go_by_position_and_a_series_is_one_sample(blocks):
    arrays = {name: X.to_numpy() for name, X in blocks.items()}
    preparation, prepared, _ = learn(arrays)
    assert list(preparation.genes[[0, 60]]) == ["mrna:0", "protein:0"]
    assert list(learn(arrays, panel=["protein:2"])[0].genes) == ["protein:2"]
    named = learn(blocks)[0]
    assert_allclose(named.apply(as_matrix(arrays)).X, prepared.X)
    one = as_matrix({name: X.loc["s3"] for name, X in blocks.items()})
    assert_allclose(named.apply(one).X, prepared.X[[3]])


def test_a_mudata_brings_its_order_and_sample_tables(blocks):
    def annotated(X, **obs):
        table = pd.DataFrame(obs, X.index)
        return SimpleNamespace(X=X.to_numpy(), obs_names=X.index, var_names=X.columns, obs=table)

    modalities = {
        "mrna": annotated(blocks["mrna"][2:], site="a"),
        "p": annotated(blocks["protein"]),
    }
    obs = pd.DataFrame({"y": range(30)}, blocks["mrna"].index)
    matrix = as_matrix(SimpleNamespace(mod=modalities, obs=obs))
    assert matrix.samples.equals(obs.index)
    assert list(matrix.obs["y"]) == list(range(30))
    assert matrix.obs["site"].isna().sum() == 2
    assert_allclose(matrix.values[:, 60:], blocks["protein"])


def test_blocks_that_cannot_be_matched(blocks):
    mrna, protein = blocks.values()
    for other, message in [
        (protein.T, "No sample id of block"),
        (protein.to_numpy()[1:], "has no sample ids"),
        (protein.rename(index={"s1": "s0"}), "more than one row for 's0'"),
        (protein.assign(site="a"), "In block 'protein'"),
    ]:
        with pytest.raises(ValueError, match=message):
            as_matrix({"mrna": mrna, "protein": other})
    preparation = learn(blocks)[0]
    with pytest.raises(ValueError, match="fitted to the blocks 'mrna', 'protein'"):
        preparation.apply(as_matrix(mrna))
    with pytest.raises(ValueError, match=r"'rna'.*lacks 'mrna'"):
        preparation.apply(as_matrix({"rna": mrna, "protein": protein}))
    with pytest.raises(ValueError, match="lacks 'protein:g7'"):
        learn(blocks, panel=["protein:g7"])
