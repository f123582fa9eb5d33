"""Are the figures of `validate`, `cross_validate` and `block_contributions` honest?

python benchmarks/validation.py [coverage] [chance] [levels] [speed]
"""

import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from studies import show as show_rows

import bayesdr as bdr
from bayesdr.estimators.kinds import ESTIMATORS

POPULATION = 30_000
N_COHORTS = 400
#: Each design's arguments for `simulate`.
DESIGNS = {
    "binary": {"response": "binary", "effect_size": 0.6},
    "binary, rare": {"response": "binary", "effect_size": 0.7, "prevalence": 0.2},
    "three classes": {"response": "multiclass", "effect_size": 0.8},
    "ordered": {"response": "continuous", "effect_size": 0.4},
    "continuous": {"response": "continuous", "effect_size": 0.4},
    "survival": {"response": "survival", "effect_size": 0.6},
}


def show(title, table):
    table = table.set_axis([" ".join(map(str, np.atleast_1d(name))) for name in table], axis=1)
    show_rows(title, table.reset_index().astype(object).fillna("").to_dict("records"))


def estimator(design):
    is_classes = design not in ("continuous", "survival")
    return ESTIMATORS["classes" if is_classes else design]()


def response(design, study):
    if design != "ordered":
        return study.y
    return pd.cut(study.y, [-np.inf, -0.5, 0.5, np.inf], labels=["low", "middle", "high"])


def estimates(result):
    """The metrics, and survival's at its middle time. Totals become means."""
    table = result.metrics[["estimate", "lower", "upper"]].copy()
    table.loc[table.index.isin(["elpd", "errors"])] /= len(result.predictions)
    if result.by_time is not None:
        middle = result.by_time.loc[result.options["times"][1], table.columns]
        table = pd.concat([table, middle.rename(lambda name: f"{name} at a time")])
    return table


def coverage():
    """The share of cohorts whose 90% interval holds the value in a large population.

    A frozen model predicts each sample on its own, so a cohort is a draw of the population's rows.
    """
    rng, shares = np.random.default_rng(0), {}
    for design, arguments in DESIGNS.items():
        study = bdr.datasets.simulate(80, 100, **arguments)
        model, everyone = (
            estimator(design).fit(study.X, response(design, study)),
            study.draw(POPULATION, 1),
        )
        population = bdr.validate(model, everyone.X, response(design, everyone), adapt=False)
        truth, rows = estimates(population)["estimate"], population.predictions
        for size in 60, 250:
            hits = []
            for _ in range(N_COHORTS):
                drawn = rows.iloc[rng.choice(len(rows), size, replace=False)]
                found = estimates(replace(population, predictions=drawn, base=None))
                inside = (found["lower"] <= truth) & (truth <= found["upper"])
                hits.append(inside.astype(float).where(found["estimate"].notna()))
            shares[design, size] = pd.DataFrame(hits).mean()
    table = pd.DataFrame(shares)
    show("Coverage of 90% intervals", table)
    cells = table.to_numpy()[table.notna()]
    inside = np.sum((cells >= 0.85) & (cells <= 0.95))
    print(f"{inside} of {len(cells)} lie in 85-95%, from {cells.min():.1%} to {cells.max():.1%}.")


def chance(n_studies=30):
    """AUC and concordance on noise, where chance is 0.5."""
    records = []
    for design in "binary", "survival":
        for seed in range(n_studies):
            study = bdr.datasets.simulate(43, 200, design, n_informative=0, random_state=seed)
            model = estimator(design).fit(study.X, study.y)
            results = {
                "ten folds": bdr.cross_validate(model, study.X, study.y, random_state=seed),
                "quick": bdr.evaluation.loo(model),
            }
            for method, result in results.items():
                value = result.headline[result.response.discrimination]
                records.append({"response": design, "method": method, "value": value})
    table = pd.DataFrame(records).groupby(["response", "method"])["value"].agg(["mean", "sem"])
    show("Discrimination without signal", table)


def levels(n_studies=60):
    """How often an idle block, or a score that adds nothing to age, is said to help."""
    rng, found = np.random.default_rng(0), []
    for seed in range(n_studies):
        study = bdr.datasets.simulate(60, 60, effect_size=0.7, random_state=seed)
        idle = pd.DataFrame(rng.normal(size=(60, 60)), study.X.index).add_prefix("idle")
        model = bdr.BayesDRClassifier().fit({"real": study.X, "idle": idle}, study.y)
        helps = (
            bdr.evaluation.block_contributions(model).xs("log_loss", level="metric")["upper"] < 0
        )

        age = rng.normal(size=180)
        X, y = rng.normal(size=(180, 40)) + age[:, None], age + rng.logistic(size=180) > 0
        model = bdr.BayesDRClassifier().fit(X[:60], y[:60])
        pvalue = bdr.validate(model, X[60:], y[60:], age[60:]).beyond_covariates["pvalue"].iloc[0]
        found.append([helps["idle"], helps["real"], pvalue <= 0.05])
    names = ["an idle block helps", "a real block helps", "p ≤ 0.05 beyond age, wrongly"]
    show("Shares of studies", pd.DataFrame(found, columns=names).mean().to_frame("share"))


def _seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def _times(design, n_samples, n_genes):
    study = bdr.datasets.simulate(n_samples, n_genes, design)
    other = study.draw(n_samples, 1)
    shifted = 1.5 * other.X + np.random.default_rng(0).normal(size=n_genes)
    model = estimator(design)
    seconds = {
        "fit": _seconds(model.fit, study.X, study.y),
        "cross_validate": _seconds(lambda: bdr.cross_validate(model, study.X, study.y).metrics),
        "validate": _seconds(lambda: bdr.validate(model, other.X, other.y).metrics),
        "validate, shifted": _seconds(lambda: bdr.validate(model, shifted, other.y).metrics),
        "signature": _seconds(model.signature),
    }
    model.gene_scores(), model.signal_test()
    return seconds | {"signature, after summary": _seconds(model.signature)}


def speed():
    """CPU time in fits, as the median of three runs."""
    rows = {}
    for shape in ("binary", 77, 6285), ("binary", 300, 20_000), ("survival", 180, 2350):
        seconds = pd.DataFrame([_times(*shape) for _ in range(3)]).median()
        rows[shape] = seconds / seconds["fit"]
    show("CPU time, in fits", pd.DataFrame(rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    PARTS = {each.__name__: each for each in (coverage, chance, levels, speed)}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
