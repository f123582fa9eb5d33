"""The default model against the recorded peers, on the public studies' fixed splits.

python benchmarks/accuracy.py             losses, error rates, calibration, coverage, LOO
python benchmarks/accuracy.py --shuffled  the binary studies with shuffled labels
"""

import argparse

import arviz as az
import numpy as np
import pandas as pd
from studies import BINARY, CONTINUOUS, FOLDER, MULTICLASS, SURVIVAL, fixed_splits, load, show

import bayesdr as bdr
from bayesdr.samples.metrics import calibration_error

FLOOR = 1e-3  # on probabilities, as for the peers
N_SHUFFLES = 4


def log_loss(probabilities, y):
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], FLOOR))


def classify(X, y, splits, with_loo):
    """One row for each held-out sample."""
    tables = []
    for train, test in splits:
        model = bdr.BayesDRClassifier().fit(X[train], y[train])
        p = model.predict_proba(X[test])
        base = np.tile(np.bincount(y[train]) / len(train), (len(test), 1))
        table = {
            "loss": log_loss(p, y[test]),
            "base rate": log_loss(base, y[test]),
            "error": p.argmax(axis=1) != y[test],
            "loo": -az.loo(model.idata_).elpd / len(train) if with_loo else np.nan,
        }
        tables.append(pd.DataFrame(table | {"y": y[test], "p": p[:, -1]}))
    return pd.concat(tables)


def codes(study):
    return np.unique(study["y"], return_inverse=True)[1]


def regress(study):
    X, y, tables = study["X"], study["y"], []
    for train, test in fixed_splits(study):
        found = bdr.BayesDRRegressor().fit(X[train], y[train]).predict_summary(X[test], prob=0.9)
        table = {
            "loss": np.square(y[test] - found["prediction"]) / y.var(),
            "base rate": np.square(y[test] - y[train].mean()) / y.var(),
            "covered": found["lower"].le(y[test]) & found["upper"].ge(y[test]),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables)


def survive(study):
    X, y = study["X"], pd.DataFrame({"time": study["time"], "event": study["event"]})
    losses = []
    for rows in fixed_splits(study):
        train, test = ((X[part], y.iloc[part].reset_index(drop=True)) for part in rows)
        losses.append(1 - bdr.BayesDRSurvival().fit(*train).score(*test))
    return pd.DataFrame({"loss": losses, "base rate": 0.5})


def against_peers(title, results, geometric=False):
    """Print each study's losses, then one summary for each peer over the studies that it ran on."""
    peers = pd.read_csv(FOLDER / "peers.tsv", sep="\t").query("method != 'prototype'")
    peers = peers[peers["set"].isin(results)]
    ours = pd.DataFrame({name: table.mean() for name, table in results.items()}).T
    rows = []
    for name, row in ours.iterrows():
        loss = peers[peers["set"] == name].set_index("method")["loss"]
        rows.append(
            {
                "study": name,
                "bayesdr": row["loss"],
                "base rate": row["base rate"],
                "elastic net": loss["glmnet_enet"],
                "best peer": loss.min(),
                "which": loss.idxmin(),
            }
        )
    show(title, rows)
    rows = []
    for method, theirs in peers.set_index("set").groupby("method"):
        same = ours.loc[theirs.index]
        ratio = (
            np.exp(np.log(same["loss"] / theirs["loss"]).mean())
            if geometric
            else same["loss"].mean() / theirs["loss"].mean()
        )
        rows.append({"peer": method, "studies": len(same), "loss ratio": ratio})
        if "error" in same:
            rows[-1] |= {"bayesdr's error": same["error"].mean(), "peer's": theirs["error"].mean()}
    show("bayesdr's loss over each peer's", sorted(rows, key=lambda row: -row["loss ratio"]))


def real():
    classes = {}
    for name in BINARY + MULTICLASS:
        study = load(name)
        classes[name] = classify(study["X"], codes(study), fixed_splits(study), name in BINARY)
    against_peers("Classes: log loss", classes)
    continuous = {name: regress(load(name)) for name in CONTINUOUS}
    against_peers("Continuous: squared error over var(y)", continuous, geometric=True)
    against_peers("Survival: 1 − concordance", {name: survive(load(name)) for name in SURVIVAL})

    pooled = pd.concat([classes[name] for name in BINARY])
    y, p = pooled["y"].to_numpy(), np.column_stack([1 - pooled["p"], pooled["p"]])
    checks = {
        "calibration error, binary studies pooled": calibration_error(y, p, np.ones(len(y))).value,
        "held-out loss less az.loo's, mean of binary studies": np.mean(
            [(classes[name]["loss"] - classes[name]["loo"]).mean() for name in BINARY]
        ),
        "coverage of 90% predictive intervals, pooled": pd.concat(continuous)["covered"].mean(),
    }
    golub = load("golub")
    X, y, train = golub["X"], golub["y"], golub["train"].astype(bool)
    for link in ("logit", "probit"):
        model = bdr.BayesDRClassifier(link=link).fit(X[train], y[train])
        errors = np.sum(model.predict(X[~train]) != y[~train])
        checks[f"errors on Golub's 34 test samples, {link}"] = errors
    show("Checks", [{"check": name, "value": value} for name, value in checks.items()])


def shuffled():
    """Labels are shuffled inside each fold of the first repeat, which keeps it stratified."""
    means = {}
    for name in BINARY:
        study, tables, rng = load(name), [], np.random.default_rng(0)
        splits = list(fixed_splits(study))[:5]
        for _ in range(N_SHUFFLES):
            y = codes(study)
            for _, test in splits:
                y[test] = rng.permutation(y[test])
            tables.append(classify(study["X"], y, splits, with_loo=True))
        means[name] = pd.concat(tables)[["loss", "base rate", "loo"]].mean()
    means["mean"] = sum(means.values()) / len(means)
    show("Shuffled labels: log loss", [{"study": name, **row} for name, row in means.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffled", action="store_true")
    (shuffled if parser.parse_args().shuffled else real)()
