"""What the numbers are taken for, and which samples are broken."""

import numpy as np
import pandas as pd
import pytest

from bayesdr.preparation import as_matrix, chosen_scale, read_scale

SIZES = [(12, 40), (40, 60), (60, 600), (150, 3000)]


def depth(rng, n):
    return np.where(np.arange(n) % 2, 2.0, 1.0)[:, None] * rng.lognormal(0, 0.1, (n, 1))


def amounts(rng, n, p, level, spread=1.5):
    return rng.lognormal(rng.normal(level, spread, p), 0.4, (n, p))


def with_zeros(rng, X, share=0.12):
    return np.where(rng.random(X.shape) < share, 0, X)


def tpm(rng, n, p):
    rates = rng.poisson(amounts(rng, n, p, 3, 2.5)) / rng.uniform(0.5, 5, p)
    return 1e6 * rates / rates.sum(axis=1, keepdims=True)


def percentages(rng, n, p, means):
    shifted = means + 12 * (np.arange(n) % 2)[:, None] * (rng.random(p) < 0.3)
    return np.clip(rng.normal(shifted, 7), 0, 100).round()


def estimated_counts(rng, n, p):
    counts = rng.poisson(amounts(rng, n, p, 3, 2.5) * depth(rng, n))
    return counts * np.where(rng.random(p) < 0.5, rng.uniform(0.8, 1, (n, p)), 1)


NORMALISED, LOGGED, LEFT = {"counts", "abundances"}, {"intensities", "concentrations"}, {"as_is"}
KINDS = {
    "counts": (NORMALISED, lambda r, n, p: r.poisson(amounts(r, n, p, 4) * depth(r, n))),
    "high counts": (NORMALISED, lambda r, n, p: r.poisson(500 * depth(r, n), (n, p))),
    "low counts": (NORMALISED, lambda r, n, p: r.poisson(r.uniform(1, 6, p) * depth(r, n))),
    "equal low counts": (NORMALISED, lambda r, n, p: r.poisson(5 * depth(r, n), (n, p))),
    "capped counts": (
        NORMALISED,
        lambda r, n, p: r.poisson(r.gamma(2, 3, p) * depth(r, n)).clip(0, 29),
    ),
    "middling counts": (NORMALISED, lambda r, n, p: r.poisson(r.uniform(5, 30, p) * depth(r, n))),
    "single cells": (NORMALISED, lambda r, n, p: r.poisson(amounts(r, n, p, -1.5) * depth(r, n))),
    "estimated counts": (NORMALISED, estimated_counts),
    "tpm": (NORMALISED, tpm),
    "concentrations": (LOGGED, lambda r, n, p: amounts(r, n, p, 4) * depth(r, n)),
    "intensities": (LOGGED, lambda r, n, p: with_zeros(r, amounts(r, n, p, 16))),
    "whole intensities": (LOGGED, lambda r, n, p: amounts(r, n, p, 16).round()),
    "small whole intensities": (
        LOGGED,
        lambda r, n, p: with_zeros(r, amounts(r, n, p, 9, 1).round()),
    ),
    "logs": (LEFT, lambda r, n, p: np.log2(amounts(r, n, p, 5) + 1)),
    "rounded logs": (LEFT, lambda r, n, p: np.log2(amounts(r, n, p, 5) + 1).round()),
    "log ratios": (LEFT, lambda r, n, p: r.normal(size=(n, p))),
    "large normals": (LEFT, lambda r, n, p: r.normal(500, 50, (n, p))),
    "betas": (LEFT, lambda r, n, p: r.beta(0.4, 0.6, (n, p))),
    "percentages": (LEFT, lambda r, n, p: percentages(r, n, p, r.uniform(5, 90, p))),
    "middling percentages": (LEFT, lambda r, n, p: percentages(r, n, p, r.uniform(20, 60, p))),
    "two-humped percentages": (
        LEFT,
        lambda r, n, p: percentages(r, n, p, 100 * r.beta(0.4, 0.6, p)),
    ),
    "beta percentages": (
        LEFT,
        lambda r, n, p: (100 * r.beta(a := 20 * r.beta(1, 2, p) + 0.2, 20.4 - a, (n, p))).round(),
    ),
    "uniform percentages": (LEFT, lambda r, n, p: r.integers(0, 101, (n, p))),
    "H-scores": (LEFT, lambda r, n, p: r.integers(0, 301, (n, p))),
    "mutations": (LEFT, lambda r, n, p: r.random((n, p)) < r.beta(1, 20, p)),
    "genotypes": (LEFT, lambda r, n, p: r.binomial(2, r.uniform(0.05, 0.5, p), (n, p))),
    "copy numbers": (
        LEFT,
        lambda r, n, p: r.choice(7, (n, p), p=[0.01, 0.09, 0.6, 0.2, 0.05, 0.03, 0.02]),
    ),
    "ratings": (LEFT, lambda r, n, p: r.integers(1, 6, (n, p))),
}


def made(kind, n, p, seed=0):
    return KINDS[kind][1](np.random.default_rng(seed), n, p).astype(float)


def scale_of(X, scale="auto"):
    return read_scale(as_matrix(X), scale).scales[""]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_number_is_recognised_at_any_size(kind):
    for n, p in SIZES:
        reading = read_scale(as_matrix(made(kind, n, p)))
        assert reading.scales[""].name in KINDS[kind][0], (n, p)
        assert not reading.broken, (n, p)
        assert reading.scales[""].missing_code is None


@pytest.mark.parametrize("wild", [-999, 99999.5])
@pytest.mark.parametrize("kind", KINDS)
def test_one_wild_value_does_not_change_the_reading(kind, wild):
    X = made(kind, 40, 60)
    clean = scale_of(X)
    X[3, 5] = wild
    reading = read_scale(as_matrix(X))
    assert reading.scales[""].name == clean.name
    assert not reading.broken


def test_numbers_that_could_be_counts_or_percentages_are_asked_about():
    rng = np.random.default_rng(0)
    X = rng.normal(40 + 15 * (np.arange(40) % 2)[:, None], 9, (40, 200)).round().clip(0, 100)
    with pytest.raises(ValueError, match=r"scale='counts'.*scale='as_is'"):
        scale_of(X)
    assert scale_of(X, "as_is").name == "as_is"
    assert scale_of(X, "counts").name == "counts"


def test_a_declared_scale_holds_until_the_user_logs_the_frame():
    frame = pd.DataFrame(made("concentrations", 20, 50))
    frame.attrs["scale"] = "abundances"
    assert scale_of(frame).name == "abundances"
    assert scale_of(frame, "as_is").name == "as_is"
    logged = np.log2(frame + 1)
    logged.attrs = frame.attrs
    assert scale_of(logged).name == "as_is"


def test_settings_that_cannot_be_right():
    X = made("log ratios", 20, 50)
    with pytest.raises(ValueError, match="Did you mean 'counts'"):
        scale_of(X, "count")
    with pytest.raises(ValueError, match="negative values"):
        scale_of(X, "counts")
    with pytest.raises(ValueError, match="no blocks"):
        scale_of(X, {"mrna": "counts"})
    with pytest.raises(ValueError, match="contradicts"):
        chosen_scale("logged", True)
    assert [chosen_scale("auto", counts) for counts in (True, False)] == ["counts", "as_is"]


@pytest.mark.parametrize(
    ("kind", "code"), [("logs", -999), ("genotypes", -9), ("counts", -999), ("betas", 9999)]
)
def test_a_recurring_code_is_missing(kind, code):
    X = made(kind, 40, 200)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = code
    reading = read_scale(as_matrix(X))
    assert reading.scales[""].missing_code == code
    assert reading.scales[""].name in KINDS[kind][0]
    assert str(code) in reading.notes[-1]
    assert not reading.broken


def test_zero_is_missing_among_logged_intensities_but_not_among_logged_counts():
    assert scale_of(np.log2(made("intensities", 40, 200) + 1)).missing_code == 0
    for kind in "counts", "single cells", "low counts":
        assert scale_of(np.log2(made(kind, 40, 200) + 1)).missing_code is None


@pytest.mark.parametrize(
    ("kind", "spoil", "reason"),
    [
        ("logs", np.exp2, "not logged"),
        ("logs", lambda x: np.exp2(x).round(), "not logged"),
        ("log ratios", np.exp2, "not logged"),
        ("logs", np.zeros_like, "0 in every gene"),
        ("logs", lambda x: x * np.nan, "no values"),
        ("betas", lambda x: 100 * x, "another scale"),
        ("counts", lambda x: np.log2(x + 1), "is logged"),
        ("low counts", np.zeros_like, "no reads"),
        ("single cells", np.zeros_like, "no reads"),
        ("concentrations", np.log2, "is logged"),
        ("whole intensities", np.log2, "is logged"),
        ("intensities", np.zeros_like, "0 in every gene"),
    ],
)
def test_broken_samples_are_named_and_do_not_change_the_reading(kind, spoil, reason):
    for n, p in SIZES[2:] if kind in ("log ratios", "single cells") else SIZES:
        X = made(kind, n, p)
        clean = scale_of(np.delete(X, [2, 7], axis=0))
        X[[2, 7]] = spoil(X[[2, 7]])
        reading = read_scale(as_matrix(X))
        assert list(reading.broken) == [2, 7], (n, p)
        assert reason in reading.broken[2]
        assert reading.scales[""] == clean


def test_a_cohort_on_another_scale_is_not_broken():
    X, cohorts = made("logs", 60, 200), np.arange(60) < 8
    X[cohorts] /= 40
    assert len(read_scale(as_matrix(X)).broken) == 8
    assert not read_scale(as_matrix(X), cohorts=cohorts).broken
    X[8:24] /= 40
    reading = read_scale(as_matrix(X))
    assert not reading.broken
    assert "cohorts=" in reading.notes[0]


def test_the_public_studies_are_read_as_their_sources_describe_them(shared):
    unlogged = {"csf_tau": "intensities", "omics_acc mrna": "concentrations"}
    unlogged["omics_acc mirna"] = "counts"
    paths = [*shared("data").glob("*.npz"), *shared("studies").glob("*.npz")]
    assert paths
    for path in paths:
        with np.load(path) as arrays:
            blocks = {key[2:]: arrays[key] for key in arrays if key.startswith("X_")}
            reading = read_scale(as_matrix(blocks or arrays["X"]))
        assert not reading.broken, path.stem
        for block, scale in reading.scales.items():
            name = f"{path.stem} {block}".strip()
            expected = "counts" if "counts" in name else unlogged.get(name, "as_is")
            assert scale.name == ("intensities" if "alzheimer" in name else expected), name
            assert scale.missing_code is None, name
