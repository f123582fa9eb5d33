import _thread
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from scipy import special, stats

from bayesdr.glm import GLM, Inputs, nuts, priors
from bayesdr.glm.convergence import diagnose
from bayesdr.glm.datatree import as_datatree
from bayesdr.responses import FAMILIES, as_target


def assert_same(a, b):
    for name in a.draws:
        np.testing.assert_array_equal(a.draws[name], b.draws[name])


@pytest.mark.parametrize("family", FAMILIES)
def test_defaults_converge(make_glm, family):
    posterior = make_glm(family, T=77, K=8).sample()
    found = posterior.diagnostics()
    assert posterior.problems() == []
    assert min(found["min_ess_bulk"], found["min_ess_tail"]) >= 1000


def test_posterior_matches_quadrature():
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    y = x + rng.logistic(size=30) > 0.5
    a, g = np.meshgrid(np.linspace(-4, 4, 150), np.arange(0.01, 6, 0.02))
    mass = special.expit((2 * y - 1) * (a[..., None] + g[..., None] * x)).prod(axis=-1)
    mass *= stats.norm(0, 2.5).pdf(a) * (stats.t(3, 0, 2.5).pdf(g) + stats.t(3, 0, 0.1).pdf(g))
    prior = priors.Stacking(scale=2.5, nu=3, spike=0.5)
    posterior = GLM(FAMILIES["logit"], prior, x[:, None], as_target(y)).sample()
    for name, grid in ("intercept", a), ("gamma", g):
        mean = np.average(grid, weights=mass)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=mass))
        assert posterior.flat(name).mean() == pytest.approx(mean, abs=0.07 * sd)
        assert posterior.flat(name).std() == pytest.approx(sd, rel=0.07)
    assert posterior.problems() == []


@pytest.mark.parametrize("backend", ["auto", "pymc"])
def test_prior_draws_follow_the_prior(make_glm, backend):
    def cdf(x):
        return 2 * (0.7 * stats.t(3, 0, 0.5).cdf(x) + 0.3 * stats.t(3, 0, 0.02).cdf(x)) - 1

    prior = make_glm("logit", priors.Stacking(0.5, nu=3, spike=0.3)).sample_prior(backend=backend)
    assert stats.kstest(prior.flat("tau"), cdf)[0] < 0.06
    assert stats.kstest(prior.flat("intercept"), stats.norm(0, 2.5).cdf)[0] < 0.06


@pytest.mark.parametrize("family", ["logit", "probit", "softmax"])
def test_perfect_separation(family):
    H = 3 if family == "softmax" else 2
    y = np.arange(42) % H
    clean = np.eye(H)[y][:, None] if H == 3 else y[:, None]
    terms = clean + 0.02 * np.random.default_rng(0).normal(size=(42, 6, *clean.shape[2:]))
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    glm = GLM(FAMILIES[family], "stacking", terms, as_target(y))
    posterior = glm.sample()
    assert posterior.problems() == []
    proba = np.exp(posterior.family.log_proba(posterior.eta(glm.inputs), {})).mean(axis=0)[
        np.arange(42), y
    ]
    assert ((proba > 0.9) & (proba < 1)).all()


@pytest.mark.parametrize("prior", ["stacking", "student_t"])
def test_collinear_terms_that_explain_nearly_everything(prior):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=80)
    terms = signal[:, None] + 0.03 * rng.normal(size=(80, 16)).cumsum(axis=1)
    y = signal + 0.1 * rng.normal(size=80)
    posterior = GLM(FAMILIES["normal"], prior, terms, as_target(y)).sample()
    assert posterior.problems() == []
    assert posterior.flat("sigma").mean() == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize(("family", "shift"), [("normal_varying", 1e9), ("survival", 0)])
def test_units_of_y_change_nothing(make_glm, family, shift):
    glm, medians = make_glm(family), []
    for factor, offset in (1, 0), (1e5, shift), (1e-7, 0):
        target = replace(glm.target, y=glm.target.y * factor + offset)
        posterior = GLM(FAMILIES[family], "stacking", glm.terms, target).sample()
        eta = posterior.eta(glm.inputs)
        if family == "survival":
            value = glm.family.median_time(eta, posterior.values)
        else:
            value = eta + glm.family.sigma(eta, posterior.values)
        medians.append((np.median(value, axis=0) - offset) / factor)
    np.testing.assert_allclose(medians[1:], [medians[0]] * 2, rtol=0.01 if shift else 0.08)


def test_copies_in_a_group_count_once(make_glm):
    glm, rows = make_glm("normal"), np.repeat(np.arange(40), 3)
    once = glm.sample().flat("tau")
    thrice = (
        GLM(FAMILIES["normal"], "stacking", glm.terms[rows], glm.target.take(rows))
        .sample()
        .flat("tau")
    )
    assert thrice.std() == pytest.approx(once.std(), rel=0.08)


@pytest.mark.parametrize("family", ["logit", "softmax", "survival"])
def test_no_terms_and_no_covariates(make_glm, family):
    target = make_glm(family, C=0).target
    glm = GLM(FAMILIES[family], "stacking", np.empty((40, 0)), target)
    posterior = glm.sample()
    assert "tau" not in posterior.draws
    assert posterior.problems() == []
    assert not {"gamma", "beta", "tau"} & {*glm.pymc_model().named_vars}
    assert not {"gamma", "beta", "tau"} & {*as_datatree(glm, posterior)["posterior"]}
    if target.n_classes:
        proba = np.exp(posterior.family.log_proba(posterior.eta(glm.inputs), {})).mean(axis=0)
        np.testing.assert_allclose(proba[0], np.bincount(target.y) / 40, atol=0.02)


def test_class_coefficients_sum_to_zero(make_glm):
    posterior = make_glm("softmax", "normal", H=4, shared=False).sample(draws=100)
    assert posterior.flat("gamma").shape == (400, 3, 4)
    for name in "gamma", "intercept", "beta":
        np.testing.assert_allclose(posterior.flat(name).sum(axis=-1), 0, atol=1e-12)


def test_a_seed_fixes_the_draws_whatever_the_cores_and_threads(make_glm, monkeypatch):
    glm = make_glm("logit")
    first = glm.sample(draws=200, seed=3)
    with ThreadPoolExecutor(3) as pool:
        again = list(pool.map(lambda seed: glm.sample(draws=200, seed=seed), [3, 3, 4]))
    monkeypatch.setattr(nuts, "cpu_count", lambda: 1)
    for other in *again[:2], glm.sample(draws=200, seed=3), pickle.loads(pickle.dumps(first)):
        assert_same(first, other)
    assert not np.array_equal(first.draws["tau"], again[2].draws["tau"])


def test_divergences_are_retried_and_trouble_is_reported(make_glm):
    glm = make_glm("normal")
    careless = glm.run(nuts.Settings(1000, 4, 300, 0.02, 0))
    assert "diverged" in careless.problems()[0]
    assert glm.sample(target_accept=0.02).problems() == []
    assert "Take more draws" in glm.sample(draws=3).problems()[-1]


def test_a_poor_rerun_is_repeated_once_more_and_then_reported(make_glm, monkeypatch):
    glm, accepts = make_glm("normal"), []
    run = glm.run

    def diverging(settings, **options):
        accepts.append(settings.target_accept)
        posterior = run(settings)
        posterior.stats["diverging"][0, 0] = True
        return posterior

    monkeypatch.setattr(glm, "run", diverging)
    assert "diverged" in glm.sample(draws=100).problems()[0]
    assert accepts == [0.9, 0.99, 0.999]


def test_chains_that_are_only_too_short_are_continued(make_glm, monkeypatch):
    glm, runs = make_glm("normal"), []
    run = glm.run

    def sticky(settings, **options):
        runs.append(run(settings).take(np.arange(settings.draws) // 4))
        return runs[-1]

    monkeypatch.setattr(glm, "run", sticky)
    posterior = glm.sample()
    assert min(posterior.diagnostics()[f"min_ess_{part}"] for part in ("bulk", "tail")) > 1000
    assert posterior.draws["tau"].shape == (4, 1000)
    assert all(np.isin(posterior.draws["tau"], each.draws["tau"]).any() for each in runs)
    assert not np.isin(runs[0].draws["tau"], runs[1].draws["tau"]).any()


def test_a_rough_posterior_has_the_same_means(make_glm):
    glm = make_glm("logit")
    rough, whole = glm.sample(rough=True), glm.sample()
    assert rough.draws["tau"].shape == (1, 400)
    expected = whole.eta(glm.inputs)
    error = rough.eta(glm.inputs).mean(axis=0) - expected.mean(axis=0)
    assert (np.abs(error) < 0.25 * expected.std(axis=0)).all()


def test_ctrl_c_raises(make_glm, request):
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    glm = make_glm("logit", T=2000)
    glm.program()
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        glm.sample(draws=100_000)


@pytest.mark.parametrize("memory", [-0.3, 0.5, 0.9])
def test_diagnostics_are_arvizs(memory):
    x = np.random.default_rng(0).standard_t(3, size=(4, 1001))
    for i in range(1, 1001):
        x[:, i] += memory * x[:, i - 1]
    x = x.round(1) * [[1], [1], [1], [1.3]]
    rhat, bulk, tail = diagnose(x[None])
    assert rhat[0] == pytest.approx(az.rhat(x), abs=1e-4)
    assert bulk[0] == pytest.approx(az.ess(x, method="bulk"), rel=0.03)
    assert tail[0] == pytest.approx(az.ess(x, method="tail", prob=(0.05, 0.95)), rel=0.03)


def test_bad_input_is_refused(make_glm):
    glm, many, times = make_glm("logit"), make_glm("softmax"), make_glm("survival").target
    terms, target = glm.terms, glm.target
    for message, (family, *arguments) in {
        "40 samples": ("logit", "normal", terms[:5], target),
        "infinite values in terms": ("logit", "normal", terms * np.inf, target),
        "score for each class": ("softmax", "stacking", terms, many.target),
        "2 values of mu": ("logit", {"name": "Normal", "mu": [0, 1]}, terms, target),
        "constant": ("normal", "normal", terms, as_target(np.ones(40), "continuous")),
        "one observed event": ("survival", "normal", terms, replace(times, event=times.y < 0)),
        "negative": ("survival", "normal", terms, replace(times, y=times.y - 1)),
    }.items():
        with pytest.raises(ValueError, match=message):
            GLM(FAMILIES[family], *arguments)
    with pytest.raises(ValueError, match="draws must be"):
        glm.sample(draws=0)
    with pytest.raises(ValueError, match="unit scale"):
        GLM(FAMILIES["normal"], "stacking", terms * 1e200, make_glm("normal").target).sample()
    posterior = glm.sample(draws=10)
    with pytest.raises(ValueError, match="Expected 1 columns"):
        posterior.eta(Inputs(terms, np.empty((40, 0))))
