import pickle

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import bayesdr as bdr
from bayesdr.evaluation import loo


def words(summary):
    return " ".join(summary.split())


def test_it_gives_the_models_own_figures(binary):
    text, metrics = words(binary.summary(top=3)), loo(binary).metrics
    assert "36 samples × 30 genes" in text
    assert "The positive class is $ill^$ <b>." in text
    assert "Signal was found" in text and f"p = {binary.signal_test().pvalue:.2g}" in text
    for name, key in ("Balanced error", "balanced_error"), ("Log loss", "log_loss"):
        assert (
            "{} {estimate:.3f} ({lower:.3f}, {upper:.3f})".format(name, **metrics.loc[key]) in text
        )
    assert "Error in class _well" in text
    assert "term weights" in text and "R-hat" in text
    assert f"{binary.gene_scores()['selected'].sum()} of 30 are selected" in text


def test_it_is_text_that_shows_itself_and_names_stay_text(binary, awkward):
    summary = binary.summary(top=30)
    assert isinstance(summary, str) and repr(summary) == str(summary)
    assert all(line.isprintable() for line in summary.splitlines())
    assert awkward[0] in summary
    html = pickle.loads(pickle.dumps(summary))._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html and "<b>" not in html
    assert "Is there signal?" in binary._repr_mimebundle_()["text/html"]


def test_without_signal_no_gene_or_weight_is_put_forward(noise):
    text = words(noise.summary())
    assert "No signal was found" in text and "base rate" in text
    assert "g00" not in text and "weight" not in text


def test_covariates_and_samples_left_out_are_named(multiclass):
    annotation = pd.Series("a kinase", multiclass.feature_names_in_, name="about")
    text = words(multiclass.summary(annotation=annotation))
    assert "age (numeric, standardised) and site (categorical: u, v)" in text
    assert "without a response" in text and "s0005" in text and "beyond the covariates" in text
    assert "vs rest" in text and "a kinase" in text


def test_each_response_has_its_own_verdict(two_responses):
    dose, luck = words(two_responses.summary()).split("luck: Is there signal?")
    assert "Signal was found" in dose and "dose: Which genes differ?" in dose
    assert f"p = {2 * two_responses.signal_test()['dose'].pvalue:.2g}" in dose
    assert "No signal was found" in luck and "Which genes" not in luck


def test_survival(survival):
    text, events = words(survival.summary()), survival.data_.y["event"].sum()
    assert f"{events} events, {70 - events} censored times" in text
    assert f"Concordance {loo(survival).metrics.loc['concordance', 'estimate']:.3f}" in text


def test_too_few_permutations_are_not_taken_for_no_signal(binary, binary_study):
    model = clone(binary).fit(*binary_study)
    assert model.signal_test(4).pvalue == pytest.approx(0.2)
    assert "Signal was found" in model.summary(top=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({"crossfit": False}, "These figures are apparent", "unseen samples"),
        ({"reduction": "none", "prior": "stacking"}, "No genes were used", "Which genes differ?"),
        ({"reduction": "dlda", "prior": "stacking", "screen": 5}, "the top 5", "term weights"),
        ({"draws": 20}, "Take more draws", "converged"),
    ],
)
def test_other_models(binary, binary_study, settings, said, unsaid):
    model = clone(binary).set_params(**settings).fit(*binary_study)
    if model.uses_genes:
        model.signal_test(19)
    text = words(model.summary())
    assert said in text and unsaid not in text


def test_a_model_saved_for_prediction_only(binary, tmp_path):
    binary.save(tmp_path / "m.nc", samples=False)
    text = words(bdr.load(tmp_path / "m.nc").summary())
    assert "saved for prediction only" in text and "Error rate" not in text
    assert (
        text.split("Which genes differ?")[1]
        == words(binary.summary()).split("Which genes differ?")[1]
    )


def test_a_ready_validation_must_be_this_models(binary, noise, validation):
    assert "3-fold cross-validation" in words(binary.summary(validation=validation))
    with pytest.raises(ValueError, match="another response"):
        noise.summary(validation=validation)
    with pytest.raises(NotFittedError):
        bdr.BayesDRClassifier().summary()
