"""Save one small model of each sort, with what it answers, as fixtures of the current format.

    python scripts/make_format_fixtures.py tests/saving/formats/N

Run it once for each released format, at the commit that releases it. Later versions must open
these files and give the same answers.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayesdr as bdr

SMALL = {"draws": 40, "chains": 2, "n_resamples": 10}
TRAINING, NEW = slice(0, 30), slice(30, None)
GRADES = ["low", "middle", "high"]


def simulated(response):
    data = bdr.datasets.simulate(36, 60, response, n_informative=6, effect_size=2.5)
    return data.X.round(3), data.y


def models():
    """Each fixture's name, its fitted model, and its new samples with their covariates."""
    rng = np.random.default_rng(0)
    X, y = simulated("binary")
    y = y.map({0: "control", 1: "case"})
    clinical = pd.DataFrame(
        {"age": rng.normal(60, 8, 36).round(1), "site": rng.choice(list("abc"), 36)}, X.index
    )
    counts = pd.DataFrame(rng.poisson(2 ** (X / 2 + np.linspace(0, 9, 60))), X.index, X.columns)
    gaps = X.mask(rng.random(X.shape) < 0.03)
    pairs = pd.Series(np.arange(36) // 2, X.index)
    classes, continuous, survival = map(simulated, ["multiclass", "continuous", "survival"])
    several = pd.DataFrame({"first": continuous[1], "second": continuous[0].iloc[:, 0]})
    classifier, regressor = bdr.BayesDRClassifier, bdr.BayesDRRegressor
    cases = {
        "logit": (classifier(**SMALL), X, y, None, None),
        "probit": (classifier(link="probit", positive="case", **SMALL), gaps, y, None, pairs),
        "softmax": (classifier(**SMALL), *classes, clinical, None),
        "normal": (regressor("svd", **SMALL), *continuous, None, None),
        "normal_varying": (regressor(variance="mean", **SMALL), *continuous, None, None),
        "survival": (bdr.BayesDRSurvival(**SMALL), *survival, clinical, None),
        "screened": (classifier("sir", screen=10, degree=2, **SMALL), X, y, clinical, None),
        "counts": (classifier(**SMALL), counts, y, None, None),
        "several": (regressor(**SMALL), continuous[0], several, None, None),
        "ordinal": (
            classifier(**SMALL),
            continuous[0],
            pd.qcut(continuous[1], 3, GRADES),
            None,
            None,
        ),
        "student_t": (regressor(family="student_t", **SMALL), *continuous, None, None),
    }
    for name, (model, matrix, response, covariates, groups) in cases.items():
        model.fit(matrix[TRAINING], response, covariates, groups)
        new = None if covariates is None else covariates[NEW]
        yield name, model, matrix[NEW], new
    panel = classifier(**SMALL).fit(*(part[TRAINING] for part in classes)).signature(cv=5)
    assert 0 < panel.size < X.shape[1]
    yield "signature", panel.model, classes[0][NEW], None
    yield "no_samples", cases["survival"][0], survival[0][NEW], clinical[NEW]
    cohorts = clinical["site"]
    yield "cohorts", classifier(**SMALL).fit(X[TRAINING], y, cohorts=cohorts), X[NEW], None
    elsewhere = 2 * X + 3
    yield "adapted", cases["logit"][0].adapt(elsewhere[TRAINING]), elsewhere[NEW], None
    yield "blocks", classifier(**SMALL).fit(in_blocks(X[TRAINING]), y), X[NEW], None


def in_blocks(X):
    return {"rna": X.iloc[:, :40], "protein": X.iloc[:, 40:]}


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, model, X, covariates in models():
        model.save(folder / f"{name}.nc", samples=name != "no_samples")
        given = in_blocks(X) if name == "blocks" else X
        tables = {
            "new": X if covariates is None else X.join(covariates),
            "predictions": model.predict_summary(given, covariates=covariates),
            "genes": model.gene_scores(),
        }
        if name != "no_samples":
            tables["fitted"] = model.fitted_summary()
        for part, table in tables.items():
            table.to_csv(folder / f"{name}-{part}.csv", float_format="%.7g")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
