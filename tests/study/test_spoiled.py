"""Real studies, spoiled in one way and in two: noise stays noise, and signal stays signal.

Each run takes a seeded few of the pairs. With BAYESDR_ALL_PAIRS=1 it takes all, on both studies.
"""

import os
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesdr as bdr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_GENES, N_PAIRS = 600, 5
EVERYTHING = bool(os.environ.get("BAYESDR_ALL_PAIRS"))


@dataclass(frozen=True)
class Study:
    """Logged expression, and a sheet with y and any covariates, row for row."""

    X: pd.DataFrame
    sheet: pd.DataFrame

    def twice(self, other, ids):
        X, sheet = pd.concat([self.X, other]), pd.concat([self.sheet] * 2)
        return Study(X.set_axis(ids), sheet.set_axis(ids))

    def with_row(self, rng, change):
        X, row = self.X.copy(), rng.integers(len(self.X))
        X.iloc[row] = change(X.iloc[row].to_numpy())
        return replace(self, X=X)

    def measured_again(self, rng, error):
        return self.X + error * self.X.std().to_numpy() * rng.normal(size=self.X.shape)

    def in_batches(self, rng, name, labels):
        """Batches that follow y, and shift every gene."""
        score = stats.zscore(self.sheet["y"].rank()) + 1.5 * rng.normal(size=len(self.X))
        batch = pd.qcut(score, len(labels), labels=False)
        shifts = rng.normal(0, 0.7, (len(labels), self.X.shape[1])) * self.X.std().to_numpy()
        sheet = self.sheet.assign(**{name: rng.permutation(labels)[batch]})
        return Study(self.X + shifts[batch], sheet)


def numbered_batch(study, rng):
    return study.in_batches(rng, "b", np.arange(1.0, 14))


def confounder_with_gaps(study, rng):
    study = study.in_batches(rng, "c", ["north", "south", "east"])
    known = rng.random(len(study.X)) > 0.25
    return replace(study, sheet=study.sheet.assign(c=study.sheet["c"].where(known)))


def wild_covariate(study, rng):
    age = rng.normal(55, 10, len(study.X)).round()
    age[rng.integers(len(age))] = 999
    return replace(study, sheet=study.sheet.assign(a=age))


def near_copies(study, rng):
    ids = [*study.X.index, *(f"again{name}" for name in study.X.index)]
    return study.twice(study.measured_again(rng, 0.3), ids)


def repeated_ids(study, rng):
    return study.twice(study.measured_again(rng, 0.7), [*study.X.index] * 2)


def normal_tissue(study, rng):
    patients = study.X.index.factorize()[0]
    ids = [f"TCGA-XY-{k:04}-{tissue}" for tissue in ("01A", "11A") for k in patients]
    return study.twice(study.measured_again(rng, 0.5) + rng.normal(size=study.X.shape[1]), ids)


def response_inside(study, rng):
    return replace(study, X=study.X.assign(CD99=1 + study.sheet["y"].to_numpy(dtype=float)))


def unlogged_sample(study, rng):
    return study.with_row(rng, np.exp2)


def empty_sample(study, rng):
    return study.with_row(rng, np.zeros_like)


def wild_value(study, rng):
    return study.with_row(rng, lambda row: np.where(np.arange(len(row)) == 3, -999, row))


def mistyped_response(study, rng):
    y = study.sheet["y"].to_numpy(copy=True)
    row = rng.integers(len(y))
    y[row] = 999 if y.dtype.kind == "f" else 1 - y[row]
    return replace(study, sheet=study.sheet.assign(y=y))


#: In the order in which they happen to a study.
SPOILERS = [
    *(numbered_batch, confounder_with_gaps, wild_covariate),
    *(near_copies, repeated_ids, normal_tissue),
    *(unlogged_sample, empty_sample, wild_value, response_inside, mistyped_response),
]


@cache
def real(name):
    """A study to train on, and samples to test on."""
    X, samples = bdr.datasets.load_all()
    # The response is the lineage, or the level of a marker of T cells.
    marker = X.pop("38319_at").astype(float)
    y = (samples["lineage"] == "T").astype(int) if name == "classes" else marker
    X = X.iloc[:, np.linspace(0, X.shape[1] - 1, N_GENES).astype(int)].astype(float)
    is_test = np.arange(len(X)) % 4 == 0
    return Study(X[~is_test], y[~is_test].to_frame("y")), X[is_test], y[is_test]


def fitted(name, study):
    estimator = bdr.BayesDRClassifier if name == "classes" else bdr.BayesDRRegressor
    model = estimator(draws=100, chains=1, n_resamples=10)
    return model.fit(study.X, study.sheet["y"], study.sheet.drop(columns="y"))


def spoiled(study, spoilers, rng):
    for spoiler in spoilers:
        study = spoiler(study, rng)
    return study


def trials():
    """Each spoiler alone, and pairs of them, as (seed, study, spoilers)."""
    pairs = list(combinations(SPOILERS, 2))
    if not EVERYTHING:
        pairs = [pairs[k] for k in np.random.default_rng(0).choice(len(pairs), N_PAIRS, False)]
    names = "classes", "continuous"
    return [
        (seed, name, spoilers)
        for seed, spoilers in enumerate([(spoiler,) for spoiler in SPOILERS] + pairs)
        for name in (names if EVERYTHING else [names[1 - seed % 2]])
    ]


def title(trial):
    return f"{trial[1]}: {' + '.join(spoiler.__name__ for spoiler in trial[2])}"


def selected(model):
    scores = model.gene_scores()
    return set(scores.index[scores["selected"]])


def test_noise_yields_no_signal_and_no_genes_beyond_the_error_rate():
    signals, lists = [], {}
    for seed, name, spoilers in trials():
        rng, study = np.random.default_rng([1, seed]), real(name)[0]
        noise = replace(study, sheet=study.sheet.assign(y=rng.permutation(study.sheet["y"])))
        model = fitted(name, spoiled(noise, spoilers, rng))
        if model.signal_test(39).pvalue <= 0.05:
            signals.append(title((seed, name, spoilers)))
        if genes := selected(model):
            lists[title((seed, name, spoilers))] = len(genes)
        # Genes are correlated, so a shuffle that fits by luck fits many. Spoiling must not do that.
        if len(genes) > 0.05 * N_GENES:
            assert fitted(name, noise).signal_test(39).pvalue <= 0.05, lists
    print(f"Of {len(trials())} trials, signal in {signals}, and genes in {lists}")
    assert len(signals) <= stats.binom.ppf(0.99, len(trials()), 0.05), signals
    assert len(lists) <= stats.binom.ppf(0.99, len(trials()), 0.1), lists


@cache
def clean(name):
    study, X_test, y_test = real(name)
    model = fitted(name, study)
    return model.score(X_test, y_test), model.gene_scores()["effect"]


@pytest.mark.parametrize("trial", trials(), ids=title)
def test_signal_stays_near_the_clean_result(trial):
    seed, name, spoilers = trial
    study, X_test, y_test = real(name)
    study = spoiled(study, spoilers, np.random.default_rng([2, seed]))
    model = fitted(name, study)
    unknown = pd.DataFrame(np.nan, X_test.index, study.sheet.columns.drop("y"))
    score, effects = clean(name)
    # Batches that follow y take part of the information with them.
    has_batches = bool({numbered_batch, confounder_with_gaps} & set(spoilers))
    assert model.score(X_test, y_test, covariates=unknown) > score - (0.25 if has_batches else 0.12)
    found = model.gene_scores()["effect"]
    assert set(found.index) == set(effects.index)
    assert found.corr(effects) > (0.7 if has_batches else 0.9)
