"""A comparison as a journal's table."""

import csv
import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc


def paper(*fits, **options):
    return mc.compare(*fits, **options).summary(style="paper")


def cells(summary):
    """Each labelled row's cells, as printed."""
    return {row[0]: row[1:] for row in csv.reader(io.StringIO(summary.as_csv())) if len(row) > 1 and row[0]}


def prose(summary):
    return " ".join(str(summary).split())


@pytest.fixture
def cars():
    return mc.datasets.load("mtcars")


def test_stars_follow_the_fits_own_p_values(cars):
    for fit in (
        mc.ols("mpg ~ wt + hp + qsec + am", cars).fit(),
        mc.ols("mpg ~ wt + hp | cyl", cars, cluster="carb").fit(),
        mc.glm("am ~ wt + hp", cars, family="binomial").fit(),
    ):
        rows = cells(paper(fit))
        for name, p in fit.pvalues.items():
            assert rows[name][0].count("*") == int(p < 0.05) + int(p < 0.01) + int(p < 0.001)


def test_there_are_no_stars_where_tests_do_not_hold(cars):
    fit = mc.ols("mpg ~ wt + hp + qsec", cars).fit()
    for other, reason in [
        (fit.ridge(0.1), "bias from shrinking"),
        (fit.pcr(1), "bias from shrinking"),
        (fit.select("bic"), "bias from selection"),
        (fit.select(threshold=2), "bias from selection"),
        (fit.select("bic").results.update(". ~ . + qsec"), "bias from selection"),
        (mc.ols("twice ~ wt", cars.assign(twice=2 * cars.wt)).fit(), "do not hold for a perfect fit"),
    ]:
        assert "*" not in "".join(cell for row in cells(paper(other)).values() for cell in row)
        assert reason in prose(paper(other))


def test_an_aliased_column_and_its_partner(cars):
    with pytest.warns(mc.McdiagWarning):
        rows = cells(paper(mc.ols("mpg ~ qsec + wt + I(2 * wt)", cars).fit()))
    assert (rows["qsec"], rows["wt"], rows["I(2 * wt)"]) == (["0.9292**"], ["-5.048"], ["aliased"])


def test_the_measures_of_each_model(cars):
    plain, absorbed = mc.ols("mpg ~ wt", cars[:30]).fit("HC3"), mc.ols("mpg ~ wt + hp | cyl", cars, cluster="cyl").fit()
    logit = mc.glm("am ~ wt", cars, family="binomial").fit()
    table = paper(plain, absorbed, logit).tables[0]
    assert table.loc["N"].tolist() == [30, 32, 32]
    assert table.loc["Dep. variable"].tolist() == ["mpg", "mpg", "am"]
    assert table.loc["Covariance"].tolist() == ["HC3", "CR2 (cyl)", "nonrobust"]
    assert table.loc["Fixed effects"].tolist() == ["none", "cyl", "none"]
    assert table.loc["R-squared"].tolist() == [plain.rsquared, absorbed.rsquared, ""]
    assert table.loc["Within R-squared"].iloc[1] == absorbed.rsquared_within
    assert table.loc["Deviance R-squared"].iloc[2] == pytest.approx(logit.prsquared)
    assert table.loc["Largest VIF"].iloc[1] == absorbed.vif().largest
    assert table.iloc[2:4, 0].tolist() == [plain.params["wt"], plain.bse["wt"]]


@pytest.fixture
def large():
    names = ["y", *(f"<b>_&%$ {i}" for i in range(70))]
    fit = mc.ols(
        "y ~ .", pd.DataFrame(np.random.default_rng(0).normal(size=(99, 71)) * np.logspace(0, 9, 71), columns=names)
    ).fit()
    return paper(fit, *(fit.ridge(k) for k in range(1, 9)), cv=3)


def test_nothing_is_cut_and_names_stay_text(large):
    assert len(large.tables[0]) == 2 * 71 + 5
    for form in (large.as_text(), large.as_html(), large.as_latex(), large.as_markdown(), large.as_csv()):
        assert " 69" in form and "ridge 8" in form
    assert "<b>" not in large.as_html() + large.as_markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_stays_on_the_page(large, tmp_path):
    (tmp_path / "table.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{large.as_latex()}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "table.tex"]
    assert "Overfull" not in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout


def test_numbers_suit_each_form(hald):
    summary = paper(mc.ols("y ~ x1 + x4", hald).fit())
    assert r"$-0.6140{}^{***}$" in summary.as_latex()
    assert "x4,-0.6140***\n,[0.04864]\n" in summary.as_csv()
    assert summary.as_html().split('class="ruled">')[1].split("</td>")[0].endswith(">N")
    with pytest.raises(mc.McdiagError, match="style must be"):
        mc.compare(mc.ols("y ~ x1", hald).fit()).summary(style="sas")


def test_a_single_fit_has_the_same_table(cars):
    linear, logit = mc.ols("mpg ~ wt + hp", cars).fit(), mc.glm("am ~ wt + hp", cars, family="binomial").fit()
    for fit in (linear, linear.ridge(0.1), linear.pcr(1), logit, logit.ridge(0.1)):
        assert str(fit.summary(style="paper")) == str(paper(fit))
    for fit in (linear, logit):
        with pytest.raises(mc.McdiagError, match="alpha"):
            fit.summary(style="paper", alpha=0.1)
