import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import bayesdr as bdr
from bayesdr.report import figures, quality
from bayesdr.report.plots.style import Plot


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def having(self, attribute):
        return [found for _, found in self.elements if attribute in found]

    @property
    def pictures(self):
        return {found["alt"] for found in self.having("alt")}


def decoded(address):
    return base64.b64decode(address.partition("base64,")[2])


@pytest.fixture(scope="module")
def page(binary, validation, tmp_path_factory):
    annotation = pd.Series("<i>kinase</i>", binary.feature_names_in_, name="description")
    path, before = tmp_path_factory.mktemp("report") / "r.html", plt.get_fignums()
    binary.report(path, validation=validation, top=8, annotation=annotation, title="<u>Mine</u>")
    assert plt.get_fignums() == before
    return Page(path)


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are built but not laid out, which is most of their cost."""
    monkeypatch.setattr(Plot, "savefig", lambda *_, **__: None)


def test_it_opens_with_the_answer(page):
    order = [
        "Is there signal?",
        "How well does it predict?",
        "Which genes?",
        "Diagnostics",
        "Methods",
    ]
    places = [page.text.index(heading) for heading in order]
    assert places == sorted(places) and places[2] < page.text.index("The study")
    assert f"bayesdr {bdr.__version__}" in page.text and "PyMC " in page.text


def test_it_needs_no_network_and_its_pictures_are_sound(page):
    addresses = [found[key] for key in ("src", "href") for found in page.having(key)]
    assert all(address.startswith("data:") for address in addresses)
    assert "url(" not in page.text and "@import" not in page.text
    assert len(page.pictures) == 9
    for picture in page.having("alt"):
        assert ElementTree.fromstring(decoded(picture["src"])).tag.endswith("svg")


def test_names_stay_text(page, awkward):
    assert not {"script", "i", "u"} & {tag for tag, _ in page.elements}
    assert all(name in page.text for name in [*awkward[:3], "<i>kinase</i>", "<u>Mine</u>"])
    assert "\x1b" not in page.text


def test_its_figures_are_the_cross_validated_ones(page, validation):
    row = validation.metrics.loc["log_loss"]
    assert "Log loss {estimate:.3f} ({lower:.3f}, {upper:.3f})".format(**row) in page.text
    links = {found["download"]: decoded(found["href"]) for found in page.having("download")}
    table = pd.read_csv(io.BytesIO(links["performance.csv"]), index_col=0)
    assert table.loc["brier"].tolist() == pytest.approx(validation.metrics.loc["brier"].tolist())
    assert links["genes.tex"].startswith(rb"\begin{tabular}") and links["genes.md"][:1] == b"|"


@pytest.mark.parametrize(
    ("name", "said", "picture"),
    [
        ("multiclass", "covariate: site[v], c", "Each sample."),
        ("two_responses", "luck: Predicting unseen samples", "Predicted against observed."),
        ("survival", "Concordance", "Survival by predicted risk."),
    ],
)
def test_every_kind_of_response(request, unrendered, tmp_path, name, said, picture):
    page = Page(request.getfixturevalue(name).report(tmp_path / "r.html", cv=2, top=3))
    assert said in page.text and "2-fold cross-validation" in page.text
    assert picture in page.pictures
    assert "luck: Genes" not in page.text


def test_without_signal_it_shows_no_genes(noise, unrendered, tmp_path):
    page = Page(noise.report(tmp_path / "r.html", cv=2))
    assert "No signal was found" in page.text
    assert "g00" not in page.text and "γ:" not in page.text
    assert page.pictures == {
        "ROC curve.",
        "Calibration.",
        "Each sample.",
        "The samples.",
        quality.TITLE,
    }


def test_a_failure_leaves_the_old_report(binary, validation, tmp_path, monkeypatch):
    (path := tmp_path / "r.html").write_text("old")
    monkeypatch.setattr(figures, "fitted", lambda found: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        binary.report(path, validation=validation)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
