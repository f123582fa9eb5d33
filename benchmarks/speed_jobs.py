"""The timed work of speed.py. Each job is a process of its own, and prints one line of JSON.

Imports are inside the jobs, since a whole process is timed with them.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

N_COMPONENTS = 10


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def data(stem, mapped=False):
    """Training samples, then new ones."""
    X, y = np.load(f"{stem}.X.npy", mmap_mode="r" if mapped else None), np.load(f"{stem}.y.npy")
    return X, y, np.load(f"{stem}.new.X.npy"), np.load(f"{stem}.new.y.npy")


def loss(probabilities, y):
    return float(-np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-3)).mean())


def ours(stem, repeats="0", mapped=""):
    """Fit and predict, then as many further fits."""
    import bayesdr as bdr

    X, y, new, truth = data(stem, bool(mapped))

    def run(seed):
        model = bdr.BayesDRClassifier(random_state=seed).fit(X, y)
        return model.predict_proba(new), model.fits_[0].posterior.diagnostics()

    runs = [timed(lambda seed=seed: run(seed)) for seed in range(int(repeats) + 1)]
    ess = [min(found["min_ess_bulk"], found["min_ess_tail"]) for _, (_, found) in runs]
    seconds = [spent for spent, _ in runs]
    return {
        "fit": np.median(seconds[1:] or seconds),
        "ess": min(ess),
        "loss": loss(runs[0][1][0], truth),
    }


def bambi_fit(X, y, new, components=N_COMPONENTS, link="logit", seed=0):
    import bambi
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pca = make_pipeline(StandardScaler(), PCA(components, whiten=True, random_state=0)).fit(X)
    train, test = (pd.DataFrame(pca.transform(part)).add_prefix("pc") for part in (X, new))
    formula = "y ~ " + " + ".join(train.columns)
    model = bambi.Model(formula, train.assign(y=y), family="bernoulli", link=link)
    idata = model.fit(chains=4, draws=1000, random_seed=seed, progressbar=False)
    draws = model.predict(idata, data=test, inplace=False)
    group = "predictions" if "predictions" in draws.children else "posterior"
    p = draws[group]["p"].mean(["chain", "draw"]).to_numpy()
    return np.column_stack([1 - p, p]), idata


def bambi(stem, repeats="0"):
    X, y, new, truth = data(stem)
    runs = [timed(lambda s=s: bambi_fit(X, y, new, seed=s)) for s in range(int(repeats) + 1)]
    if len(runs) == 1:
        return {}
    import arviz as az

    probabilities, idata = runs[0][1]
    ess = az.summary(idata)[["ess_bulk", "ess_tail"]].astype(float).min().min()
    return {
        "fit": np.median([s for s, _ in runs[1:]]),
        "ess": ess,
        "loss": loss(probabilities, truth),
    }


def sklearn(stem):
    from sklearn.linear_model import LogisticRegressionCV

    X, y, new, truth = data(stem)
    model = LogisticRegressionCV(cv=10, scoring="neg_log_loss", l1_ratios=(0,))
    seconds, probabilities = timed(lambda: model.fit(X, y).predict_proba(new))
    return {"fit": seconds, "loss": loss(probabilities, truth)}


def our_comparison(stem):
    import bayesdr as bdr

    X, y, *_ = data(stem)
    models = ["logit", "probit", "dlda", "pls", "svd_sir"]
    return {"fit": timed(lambda: bdr.compare(models, X, y, cv=10))[0]}


def bambi_comparison(stem):
    """Three of the ten folds are timed, after a first fit."""
    from sklearn.model_selection import StratifiedKFold

    X, y, *_ = data(stem)
    models = [(3, "logit"), (5, "logit"), (10, "logit"), (20, "logit"), (10, "probit")]
    splits = list(StratifiedKFold(10).split(X, y))[:3]
    bambi_fit(X, y, X)
    seconds, _ = timed(
        lambda: [bambi_fit(X[a], y[a], X[b], *model)[0] for a, b in splits for model in models]
    )
    return {"fit": seconds * 10 / len(splits)}


def fit_and_genes(stem):
    import bayesdr as bdr

    X, y, *_ = data(stem)
    bdr.BayesDRClassifier().fit(X[:30, :100], y[:30]).gene_scores()
    seconds, model = timed(lambda: bdr.BayesDRClassifier().fit(X, y))
    return {"fit": seconds, "genes": timed(model.gene_scores)[0]}


def features(stem):
    """Each feature's first use on a model, in a process that has used it before."""
    import pandas as pd

    import bayesdr as bdr

    X, y, new, truth = data(stem)
    shifted = 1.5 * new + np.random.default_rng(0).normal(size=new.shape[1])
    symbols = pd.Series([f"g{k}" for k in range(X.shape[1])], name="symbol")
    sets = {k: symbols[30 * k : 30 * k + 50] for k in range(200)}
    model, saved = bdr.BayesDRClassifier(), Path(stem).with_suffix(".nc")
    steps = {
        "fit": lambda: model.fit(X, y),
        "predict_proba": lambda: model.predict_proba(new),
        "gene_scores": model.gene_scores,
        "predict_summary": lambda: model.predict_summary(new),
        "idata_": lambda: model.idata_,
        "signal_test": model.signal_test,
        "summary": model.summary,
        "save": lambda: model.save(saved),
        "load": lambda: bdr.load(saved),
        "cross_validate": lambda: bdr.cross_validate(model, X, y),
        "signature": model.signature,
        "adapt": lambda: model.adapt(shifted),
        "validate": lambda: bdr.validate(model, shifted, truth).metrics,
        "set_scores": lambda: model.set_scores(sets, symbols),
        "equation": model.equation,
        "report": lambda: model.report(saved.with_suffix(".html")),
    }
    small = bdr.BayesDRClassifier().fit(X[:30, :100], y[:30])
    small.report(saved.with_suffix(".html"))
    bdr.validate(small, shifted[:, :100], truth)
    return {name: timed(step)[0] for name, step in steps.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
