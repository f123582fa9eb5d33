"""How well a model travels: the table of "validate it elsewhere".

    python benchmarks/cohorts.py [--collections develop|set-aside|all] [--pairs FILE]

A model is trained on one cohort of a collection, or on all but one, and scored on the whole of
another. Scores are averaged within a collection, and then over the collections.
"""

import argparse
import time
import warnings
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import studies
from scipy.optimize import minimize
from scipy.special import softmax

from bayesdr.cohorts import FEWEST_SAMPLES, adapt, has_shifted
from bayesdr.estimators.profiling import profile_of
from bayesdr.preparation import as_matrix
from bayesdr.samples.metrics import concordance

N_LABELS, N_REPEATS = 10, 4


def log_loss(probabilities, codes):
    """As the peers were scored, with probabilities floored at 0.001."""
    return -np.log(np.maximum(probabilities[np.arange(len(codes)), codes], 1e-3)).mean()


def with_best_intercepts(probabilities, codes):
    logs = np.log(np.maximum(probabilities, 1e-300))

    def cost(shift):
        return -np.log(softmax(logs + shift, axis=1)[np.arange(len(codes)), codes]).mean()

    return softmax(logs + minimize(cost, np.zeros(logs.shape[1])).x, axis=1)


def without_samples(model):
    """The model as a file saved without samples gives it back."""
    bare = copy(model)
    for fit in model.fits_:
        profile_of(fit, model.encoding_)
    bare.fits_, bare.data_ = [replace(fit, training=None) for fit in model.fits_], None
    return bare


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def class_scores(model, local, test, train_y):
    classes = pd.Index(model.classes_)
    codes = classes.get_indexer(np.asarray(test.y))
    shares = np.bincount(classes.get_indexer(np.asarray(train_y))) / len(train_y)
    adapted = local.predict_proba(test.X)
    best = with_best_intercepts(adapted, codes)
    mix = dict(zip(classes, np.bincount(codes, minlength=len(classes)) + 1e-3, strict=True))
    gains, rng = [], np.random.default_rng(0)
    for _ in range(N_REPEATS):
        shown, rest = np.split(rng.permutation(len(codes)), [N_LABELS])
        told = adapt(model, test.X, test.y.iloc[shown]).predict_proba(test.X)
        gains.append(log_loss(adapted[rest], codes[rest]) - log_loss(told[rest], codes[rest]))
    return {
        "base rate": log_loss(np.tile(shares, (len(codes), 1)), codes),
        "as is": log_loss(model.predict_proba(test.X), codes),
        "adapted": log_loss(adapted, codes),
        "no samples": log_loss(adapt(without_samples(model), test.X).predict_proba(test.X), codes),
        "prevalence": log_loss(adapt(model, test.X, prevalence=mix).predict_proba(test.X), codes),
        "ten labels": log_loss(adapted, codes) - np.mean(gains),
        "best intercept": log_loss(best, codes),
    }


def survival_scores(model, local, test):
    def score(fitted):
        time, event = test.y["time"].to_numpy(), test.y["event"].to_numpy(dtype=bool)
        return float(concordance(time, event, fitted.predict(test.X)))

    bare = adapt(without_samples(model), test.X)
    return {"as is": score(model), "adapted": score(local), "no samples": score(bare)}


def pairs(collection, names):
    """A row of scores for each way to train and test within the collection."""
    cohorts = [studies.read(name) for name in names]
    plans = [([one], [test for test in cohorts if test is not one]) for one in cohorts]
    if len(cohorts) > 2:
        plans += [([other for other in cohorts if other is not one], [one]) for one in cohorts]
    for train, tests in plans:
        X, y = (pd.concat([getattr(each, part) for each in train]) for part in "Xy")
        labels = np.repeat([each.name for each in train], [len(each.y) for each in train])
        estimator = train[0].estimator()
        model, fitting = timed(estimator.fit, X, y, cohorts=labels if len(train) > 1 else None)
        for test in tests:
            local, adapting = timed(adapt, model, test.X)
            survival = test.kind == "survival"
            yield {
                "collection": collection,
                "task": "survival" if survival else "classes",
                "trained on": "one" if len(train) == 1 else "rest",
                "train": train[0].name if len(train) == 1 else "rest",
                "test": test.name,
                "fits' time": adapting / fitting,
            } | (
                survival_scores(model, local, test)
                if survival
                else class_scores(model, local, test, y)
            )


def equation_gap(model, X):
    """The largest gap between the equation and `predict_proba`, over the ordinary samples."""
    equation, preparation = model.equation(), model.encoding_.preparation
    prepared = preparation.apply(as_matrix(X))
    genes = pd.DataFrame(prepared.X, columns=preparation.genes)
    scores = (genes @ equation.coefficients + equation.intercept).to_numpy()
    if scores.ndim == 1:
        scores = np.outer(scores, model.classes_ == model.positive_)
    gaps = np.abs(softmax(scores, axis=1) - model.predict_proba(X))
    return gaps[(prepared.distance <= 1) & ~prepared.wild].max()


def at_home(name):
    """Train on three fifths of a cohort. Are the rest, a class at a time, taken for a shift?"""
    study = studies.read(name)
    (X, y), (X_new, y_new) = (
        study.take(np.flatnonzero(rows)) for rows in (study.folds[0] > 1, study.folds[0] <= 1)
    )
    model = study.estimator().fit(X, y)
    top = model.encoding_.preparation.genes[np.argsort(-model.fits_[0].relevance())[:10]]
    panel = study.estimator(genes=list(top)).fit(X, y)
    batches = [
        batch for _, batch in X_new.groupby(np.asarray(y_new)) if len(batch) >= FEWEST_SAMPLES
    ]
    return {
        "cohort": name,
        "batches of one class": len(batches),
        "taken for a shift": sum(has_shifted(model, batch) for batch in batches),
        "equation's gap": equation_gap(model, study.X),
        "a panel's": equation_gap(panel, study.X),
    }


def best_peer(task, trained_on, collections):
    """The name of the one peer with the best average, and its score in each collection."""
    peers = studies.cohort_peers()
    peers = peers[peers["collection"].isin(collections)]
    peers = peers[(peers["train"] == "rest") == (trained_on == "rest")]
    losses = peers.pivot_table("loss", "collection", "method").dropna(axis=1)
    name = losses.mean().idxmin()
    return name, 1 - losses[name] if task == "survival" else losses[name]


def report(table):
    verdicts = []
    for (task, trained_on), rows in table.groupby(["task", "trained on"]):
        means = rows.groupby("collection").mean(numeric_only=True).dropna(axis=1, how="all")
        peer, means["best peer"] = best_peer(task, trained_on, means.index)
        whole = means.mean()
        shown = pd.concat([means, whole.to_frame("mean").T]).reset_index(names="collection")
        measure = "Concordance" if task == "survival" else "Log loss"
        studies.show(f"{measure}, trained on {trained_on} (peer: {peer})", shown.to_dict("records"))
        found = {"concordance less the best peer's": whole["adapted"] - whole["best peer"]}
        if task == "classes":
            gap = whole["adapted"] - whole["best intercept"]
            found = {
                "log loss over the best peer's": whole["adapted"] / whole["best peer"],
                "gap closed by ten labels": (whole["adapted"] - whole["ten labels"]) / gap,
                "worst loss over the base rate's, without adapt": (
                    means["as is"] - means["base rate"]
                ).max(),
            }
        verdicts += [
            {"test": test, "trained on": trained_on, "result": value}
            for test, value in found.items()
        ]
    studies.show("Summary", verdicts)


def main():
    choices = {"develop": False, "set-aside": True, "all": None}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--collections", choices=choices, default="all")
    parser.add_argument("--pairs", help="a file for the scores of every pair of cohorts")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    collections = studies.collections(choices[given.collections])
    table = pd.DataFrame()
    for collection, names in collections.items():
        table = pd.concat([table, pd.DataFrame(pairs(collection, names))])
        if given.pairs:
            table.to_csv(given.pairs, sep="\t", index=False)
    report(table)
    with_classes = table.loc[table["task"] == "classes", "test"].unique()
    studies.show("On the training platform", [at_home(name) for name in with_classes])


if __name__ == "__main__":
    main()
