"""The default model against the recorded peers, on the public studies' fixed splits.

python benchmarks/accuracy.py              the studies that the default was developed on
python benchmarks/accuracy.py --set-aside  the studies set aside, which only confirm
python benchmarks/accuracy.py --shuffled   shuffled labels, of two and of four classes
python benchmarks/accuracy.py --diablo     omics_brca against DIABLO; needs R's mixOmics
"""

import argparse
import io
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import studies
from studies import Study, show

FLOOR = 1e-3  # on probabilities, as for the peers
GLMNET = ["glmnet_ridge", "glmnet_enet"]
FOUR_CLASSES = ["khan", "breast_duke_erlevel"]
N_SHUFFLES = 4


def class_scores(model, train, test) -> dict:
    X, y = test
    codes = pd.Index(model.classes_).get_indexer(y)
    proba = np.asarray(model.predict_proba(X))
    shares = train[1].value_counts(normalize=True)
    return {
        "loss": -np.log(np.maximum(proba[np.arange(len(y)), codes], FLOOR)),
        "base rate": -np.log(shares[y].to_numpy()),
        "error": proba.argmax(axis=1) != codes,
    }


def continuous_scores(model, train, test) -> dict:
    X, y = test
    variance = pd.concat([train[1], y]).var(ddof=0)
    found = model.predict_summary(X, prob=0.9)
    return {
        "loss": np.square(y - found["prediction"]) / variance,
        "covered": y.between(found["lower"], found["upper"]),
        "base rate": np.square(y - train[1].mean()) / variance,
    }


def survival_scores(model, train, test) -> dict:
    return {"loss": [1 - model.score(*test)], "base rate": [0.5]}


SCORES = {
    "classes": class_scores,
    "ordinal": class_scores,
    "continuous": continuous_scores,
    "survival": survival_scores,
}


def held_out(study: Study, n_splits: int = 10) -> pd.Series:
    """The mean of each score over the held-out samples."""
    tables = []
    for rows in list(study.splits())[:n_splits]:
        train, test = (study.take(part) for part in rows)
        model = study.estimator().fit(*train)
        tables.append(pd.DataFrame(SCORES[study.kind](model, train, test)))
    return pd.concat(tables).mean()


def compared(ours: pd.Series, theirs: pd.Series, kind: str) -> float:
    """A ratio of mean log losses or geometric mean squared errors; a gain in concordance."""
    if kind == "survival":
        return (theirs - ours).mean()
    if kind == "continuous":
        return np.exp(np.log(ours / theirs).mean())
    return ours.mean() / theirs.mean()


def against_peers(set_aside: bool) -> None:
    peers = studies.peers().pivot(index="set", columns="method", values="loss")[GLMNET]
    rows, ordered = [], []
    for name in studies.names(set_aside):
        study = studies.read(name)
        if name not in peers.index and study.kind != "ordinal":
            continue
        scores = held_out(study)
        print(name, f"{scores['loss']:.3f}", file=sys.stderr, flush=True)
        if name in peers.index:
            kind = study.kind.replace("ordinal", "classes")
            rows.append(
                {"study": name, "kind": kind, **scores.reindex(["loss", "error", "covered"])}
            )
            rows[-1] |= peers.loc[name].to_dict()
        if study.kind == "ordinal":
            unordered = held_out(replace(study, y=study.y.astype(str)))["loss"]
            ordered.append({"study": name, "ordered": scores["loss"], "unordered": unordered})
    show("Held-out losses", rows)
    summary = []
    for kind, table in pd.DataFrame(rows).groupby("kind"):
        losses = np.log(table[GLMNET]) if kind == "continuous" else table[GLMNET]
        better = losses.mean().idxmin()
        figure = compared(table["loss"], table[better], kind)
        summary.append({"kind": kind, "studies": len(table), "peer": better, "bayesdr": figure})
    show("Over the better peer: ratio of losses, or gain in concordance", summary)
    means = pd.DataFrame(ordered).mean(numeric_only=True)
    show("Ordered classes: log loss", [*ordered, {"study": "mean", **means}])


def shuffled(names: list[str]) -> None:
    """Labels are shuffled inside each fold of the first repeat, which keeps it stratified."""
    rows = []
    for name in names:
        study, rng, scores = studies.read(name), np.random.default_rng(0), []
        for _ in range(N_SHUFFLES):
            y = study.y.astype(str)
            for _, test in list(study.splits())[:5]:
                y.iloc[test] = rng.permutation(y.iloc[test])
            scores.append(held_out(replace(study, y=y), n_splits=5))
        mean = pd.DataFrame(scores).mean()
        rows.append({"study": name, "cost": mean["loss"] - mean["base rate"]})
    rows.append({"study": "mean", "cost": np.mean([row["cost"] for row in rows])})
    show("Shuffled labels: log loss less the base rate's", rows)


def against_diablo() -> None:
    study = studies.read("omics_brca")
    with tempfile.TemporaryDirectory() as folder:
        samples = pd.DataFrame(study.folds.T, study.y.index).add_prefix("repeat")
        for name, table in {"samples": study.y.to_frame().join(samples), **study.X}.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        command = ["Rscript", Path(__file__).with_name("accuracy_diablo.R"), folder]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    show("DIABLO, by genes kept", pd.read_csv(io.StringIO(output)).to_dict("records"))
    show("bayesdr", [held_out(study).to_dict()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set-aside", action="store_true")
    parser.add_argument("--shuffled", action="store_true")
    parser.add_argument("--diablo", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if arguments.shuffled:
        shuffled(studies.BINARY)
        shuffled(FOUR_CLASSES)
    elif arguments.diablo:
        against_diablo()
    else:
        against_peers(arguments.set_aside)
