"""Odds and rate ratios, and the options of a table for a paper."""

import csv
import io

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc

CARS = mc.datasets.load("mtcars")
LINKS = sm.families.links


@pytest.fixture(scope="module")
def logit():
    return mc.glm("am ~ mpg + hp", CARS, "binomial").fit()


@pytest.fixture(scope="module")
def logged():
    return mc.ols("log(mpg) ~ C(cyl) + wt + hp", CARS).fit("HC1")


def test_every_kind_of_fit_has_ratios(logit, logged):
    fits = [logit, logit.firth(), logit.ridge(0.1), logit.update(". ~ . - hp"), logit.bootstrap(20)]
    fits += [logged, logged.restrict("wt = hp"), logged.pls(2), logged.lasso(0.01), logged.pcr(2)]
    for fit in fits:
        plain, ratios = fit.to_frame(), fit.to_frame(exp=True)
        for column in plain:
            if column in ("se", "std_estimate"):
                assert column not in ratios
                assert_allclose(ratios[f"{column}_of_log"], plain[column])
            elif column in ("t", "p", "vif", "selected", "same_sign"):
                assert_allclose(ratios[column], plain[column])
            else:
                assert_allclose(ratios[column], np.exp(plain[column]))
        tables = fit.summary(exp=True).tables
        assert_allclose(tables[1][ratios.columns.name], ratios["estimate"])
        assert not {"coef", "std err", "std coef", "OLS coef"} & {name for table in tables for name in table}


def test_the_safer_and_the_full_models_intervals_are_ratios_too(logged):
    reduced = logged.update(". ~ . - wt")
    pairs = list(zip(reduced.summary().tables, reduced.summary(exp=True).tables, strict=True))
    with_limits = [(plain, ratios) for plain, ratios in pairs if "0.975]" in plain]
    assert len(with_limits) == 3
    for plain, ratios in with_limits:
        assert_allclose(ratios[["[0.025", "0.975]"]], np.exp(plain[["[0.025", "0.975]"]]))


@pytest.mark.parametrize(
    ("formula", "family", "name"),
    [
        ("am ~ wt", "binomial", "odds ratio"),
        ("carb ~ wt", "poisson", "rate ratio"),
        ("mpg ~ wt", sm.families.Gamma(LINKS.Log()), "mean ratio"),
        ("np.log(mpg) ~ wt", "gaussian", "geometric mean ratio"),
    ],
)
def test_ratios_are_named(formula, family, name):
    fit = mc.glm(formula, CARS, family).fit()
    assert fit.to_frame(exp=True).columns.name == name
    fit.remove_data()
    assert fit.to_frame(exp=True).columns.name == name


def test_what_is_no_ratio_is_refused():
    fits = [mc.ols(f"{y} ~ wt", CARS).fit() for y in ("mpg", "log10(mpg)", "log(mpg, 2)", "log(mpg) / 2")]
    fits.append(mc.glm("am ~ wt", CARS, sm.families.Binomial(LINKS.Probit())).fit())
    for result in (*fits, fits[0].bootstrap(10), mc.compare(*fits[:2])):
        for call in (result.to_frame, result.summary):
            with pytest.raises(mc.McdiagError, match="leave exp out"):
                call(exp=True)


def test_a_comparison_names_its_ratios(logit, logged):
    both = mc.compare(logit, logit.ridge(0.1))
    assert_allclose(both.summary(exp=True).tables[1], np.exp(both.params))
    assert "Odds ratios" in both.summary(exp=True).as_text()
    mixed = mc.compare(logit, logged)
    with pytest.raises(mc.McdiagError, match="cannot share a heading"):
        mixed.to_frame(exp=True)
    table = mixed.summary(style="paper", exp=True).tables[0]
    assert table.loc["Estimates"].tolist() == ["odds ratios", "geometric mean ratios"]


def test_a_papers_intervals_are_the_safer_ones(logged):
    cells = logged.summary(style="paper", exp=True, intervals=True, alpha=0.1).tables[0].iloc[:10, 0]
    assert_allclose(cells.iloc[::2].tolist(), np.exp(logged.params))
    assert_allclose(cells.iloc[1::2].tolist(), np.exp(logged.safer_int(0.1)))
    assert not np.allclose(logged.safer_int(0.1), logged.conf_int(0.1))


def test_labels_and_hidden_rows(logged):
    labels = {"C(cyl)": "Cylinders", "wt": "Weight", "log(mpg)": "Economy"}
    summary = logged.summary(style="paper", labels=labels, hide=["Intercept", "hp"])
    assert summary.tables[0].index[:7:2].tolist() == ["Cylinders[T.6]", "Cylinders[T.8]", "Weight", "N"]
    assert "Dependent variable: Economy" in summary.as_text()
    summary = logged.summary(style="paper", hide="C(cyl)", caption="Table 1")
    assert "not shown: C(cyl)." in summary.as_markdown()
    assert summary.tables[0].loc["Dep. variable"].item() == "log(mpg)"


def test_users_text_stays_text(logit):
    text = "=<b>50% | $x_1$ *"
    summary = logit.summary(style="paper", labels={"hp": text}, caption=text, intervals=True)
    assert summary.as_html().count("&lt;b&gt;") == 2
    assert summary.as_latex().count(r"50\% \textbar{} \$x\_1\$") == 2
    assert summary.as_markdown().count(r"\<b\>50% \| \$x") == 2
    assert [row[:1] for row in csv.reader(io.StringIO(summary.as_csv()))].count([f"'{text}"]) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "paper", "labels": {"hq": "Power"}}, "hq"),
        ({"style": "paper", "labels": ["Power"]}, "dict"),
        ({"style": "paper", "hide": ["hq"]}, "hq"),
        ({"style": "paper", "alpha": 0.1}, "intervals=True"),
        ({"style": "paper", "caption": 3}, "text"),
        ({"labels": {}}, "paper"),
        ({"hide": ["hp"]}, "paper"),
        ({"caption": "Table 1"}, "paper"),
        ({"intervals": True}, "paper"),
    ],
)
def test_wrong_options_are_refused(logit, logged, options, message):
    for result in (logit, logged, mc.compare(logit)):
        with pytest.raises(mc.McdiagError, match=message):
            result.summary(**options)


def test_a_biased_fit_has_no_intervals(logit):
    with pytest.raises(mc.McdiagError, match="No interval holds"):
        logit.ridge(0.1).summary(style="paper", intervals=True)
    table = mc.compare(logit, logit.ridge(0.1)).summary(style="paper", intervals=True).tables[0]
    assert table.iloc[1:6:2, 1].tolist() == [""] * 3


def test_dummies_that_stand_in_for_the_intercept_are_called_baselines():
    fit = mc.glm("carb ~ 0 + C(am) + hp", CARS, "poisson").fit()
    said = " ".join(str(fit.summary(exp=True)).split())
    assert "C(am)[0] and C(am)[1] are not ratios, but the baselines" in said
