"""What users see: summaries in every form, and plots."""

import csv
import html.parser
import io
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import mcdiag as mc
from mcdiag.report.sas import formats
from tests.made_up import mixed, noise

PRINTED = Path(__file__).parent / "printed"
NASTY = ["<b>&amp;</b>", "=1+2", r"$\frac{a$ 50%", "[l](u) *x*|_y_ `z`", "-2 #~^{}"]


def everything(fit):
    ridge, pcr = fit.ridge("cv", cv=3), fit.pcr(cv=3)
    trace = ridge.trace([0, 0.1, 1])
    return [
        *(fit, fit.vif(), fit.collin(), fit.diagnose(), fit.stability(), fit.pca(), fit.select("vif")),
        *(ridge, pcr, trace, trace.bias_variance(), fit.sparse_pcr(2, nonzero=2, tol=0.1), fit.suggest_rows(2)),
        mc.compare(fit, ridge, pcr, names=NASTY[:3], cv=3),
    ]


@pytest.fixture(scope="module")
def nasty():
    data = mixed(30).rename(columns=dict(zip("abcy", NASTY, strict=False)))
    data = data.assign(g=data.g.replace({"q": NASTY[4]})).drop(columns=["h", "k", "t", "w"])
    data.index = [f"{NASTY[i % 5]} {i}" for i in range(30)]
    return everything(mc.ols("`" + NASTY[3].replace("`", r"\`") + "` ~ .", data).fit())


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("path", sorted(PRINTED.glob("*.txt")), ids=lambda path: path.stem)
def test_printed_output_is_pinned(path, hald):
    """Each file is a call, then what it prints."""
    call, _, expected = path.read_text().partition("\n")
    assert str(eval(call, {"mc": mc, "fit": mc.ols("y ~ .", hald).fit()})) + "\n" == expected


def test_every_form_says_the_same(hald):
    for result in everything(mc.ols("y ~ .", hald).fit()):
        summary = result.summary()
        assert repr(result) == str(result) == summary.as_text() and result._repr_html_() == summary.as_html()
        assert isinstance(result.to_frame(), pd.DataFrame)
        cells = {cell.lstrip("'") for row in csv.reader(io.StringIO(summary.as_csv())) for cell in row}
        figures = {cell for cell in cells if cell.replace(".", "").lstrip("-").isdigit()}
        latex = summary.as_latex().replace(r"\mbox{\fontseries{b}\selectfont ", "")
        for form in (summary.as_text(), summary.as_html(), latex, summary.as_markdown()):
            assert all(figure in form for figure in figures)


def test_names_stay_text_in_html_and_markdown(nasty):
    allowed = {*"div style h3 h4 p ul li code span strong br table thead tbody tr th td".split()}  # noqa: SIM905
    for result in nasty:
        summary = result.summary()
        for markup in (summary.as_html(), MarkdownIt().enable("table").render(summary.as_markdown())):
            page = Page(markup)
            assert page.tags <= allowed
            assert all(name in page.text for name in NASTY if name in summary.as_csv())


def test_names_are_not_formulas_in_csv(nasty):
    for result in nasty:
        for cell in (cell for row in csv.reader(io.StringIO(result.summary().as_csv())) for cell in row):
            assert cell[:1] not in ("=", "+", "-", "@") or np.isfinite(float(cell))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(nasty, tmp_path):
    body = "\n".join(summary.as_latex() for summary in [*(r.summary() for r in nasty), nasty[0].summary(style="sas")])
    (tmp_path / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    assert r"\$\textbackslash{}frac\{a\$ 50\%" in body


def test_every_plot_draws_with_names_as_text(nasty, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show() was called"))
    fit, pca, ridge = nasty[0], nasty[5], nasty[7]
    for draw in [
        *(r.plot for r in nasty),
        pca.biplot,
        pca.plot_loadings,
        ridge.plot_cv,
        lambda: fit.plot_plane(*NASTY[1:3]),
    ]:
        figure = draw().figure
        figure.canvas.draw()
        assert figure.axes[0].has_data()
        plt.close(figure)
    for result in nasty:
        ax = plt.figure().add_subplot()
        assert result.plot(ax) is ax
        plt.close()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (4.326797e-7, "4.326797E-7"),
        (2.001e-10, "2.001E-10"),
        (0.00002326, "0.00002326"),
        (0.00218, "0.00218"),
        (-2048.809214, "-2048.80921"),
        (24253.1, "24253"),
        (np.nan, "."),
    ],
)
def test_sas_cells(value, text):
    assert formats.general(value) == text


def test_small_numbers_keep_their_digits(hald):
    assert "3.102e-07" in str(mc.ols("y ~ .", hald.assign(x1=hald.x1 * 5e6)).fit())
    assert "1.551102648" in str(mc.ols("y ~ .", hald).fit().summary(digits=10))


def test_long_tables_are_cut_and_say_so():
    fit = mc.ols("y ~ .", noise([*range(300), "y"], 400)).fit()
    for result in (fit, fit.vif(), fit.ridge(), fit.pca(), fit.collin()):
        assert "Showing" in str(result) and len(str(result).splitlines()) < 250


def test_statsmodels_summary_arguments(hald):
    text = str(
        mc.ols("y ~ x1", hald).fit().summary(yname="heat", xname=["one", "two"], title="Cement", alpha=0.1, slim=True)
    )
    assert all(word in text for word in ("heat", "two", "Cement", "[0.05")) and "AIC" not in text


@pytest.mark.parametrize(
    "show",
    [
        lambda fit, glm: fit,
        lambda fit, glm: fit.summary(style="sas"),
        lambda fit, glm: fit.vif("column"),
        lambda fit, glm: fit.ridge(0.01),
        lambda fit, glm: fit.bootstrap(5),
        lambda fit, glm: mc.compare(fit, fit.ridge(0.01)),
        lambda fit, glm: glm,
        lambda fit, glm: glm.ridge(0.01),
    ],
)
def test_dummies_leave_room_for_the_slopes(show):
    data = noise(["slope", "y"], 6300).assign(g=np.arange(6300) % 210)
    data["y"] += 10 * data.g
    shown = show(mc.ols("y ~ C(g) + slope", data).fit(), mc.glm("y ~ C(g) + slope", data, family="gaussian").fit())
    assert any(line.lstrip().startswith("slope ") for line in str(shown).splitlines())


def test_a_column_that_the_effects_absorb_has_no_partners():
    data = mixed().assign(is_q=lambda table: (table.g == "q") * 1.0)
    with pytest.warns(mc.McdiagWarning):
        text = " ".join(str(mc.ols("y ~ a + is_q | g", data).fit()).split())
    assert "reproduced by the fixed effects" in text and "partners' coefficients" not in text
