"""Formulas: patsy's keep their meaning, R's gain one, and the rest are explained."""

import math
import random
import re
import time

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise

DATA = mixed()
pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def design(formula, data=DATA):
    return mc.ols(formula, data).data.orig_exog


@pytest.mark.parametrize(
    "formula",
    [
        "a*g + h:g + c:a",
        "g:h + a:g + a:h",
        "0 + g*h + b",
        "g/a/b",
        "a + b + g - (1 + b)",
        "(a + b + g)**3 - a:b",
        "(a + b)/(g + h)",
        "-1 + t + a:t",
        "C(k) + C(g, Sum) + C(h, Treatment('v'))",
        "C(k, Poly) + C(g, Helmert):a + C(g, Diff)",
        "C(g, levels=['r', 'p', 'q']) + C(k // 2)",
        "C(g, [[1, 0], [0, 1], [2, 2]])",
        "bs(a, df=5) + cr(b, df=3, constraints='center') + cc(c, df=3):h",
        "te(cr(a, df=3), cr(b, df=3), constraints='center')",
        "center(a) + standardize(np.log(c), ddof=1) + center(center(b)**2)",
        "I(a+b*2)+np.where(a>0,c,-c)+I((a>0)&(b>5))+I(~t)",
        "Q('a') + c.clip(0.5,2) + np.log(c).abs() + g.str.upper() + k.astype(float)",
        "I(a > 0) + I(g == 'q') + I(k % 2) + I(k & 2)",
        "pd.cut(a, [-9, 0, 1, 9]) + I(b - b.mean()) + g.map({'p': 1, 'q': 5, 'r': 2})",
    ],
)
def test_patsy_formulas_keep_columns_names_and_order(formula):
    pd.testing.assert_frame_equal(design("y ~ " + formula), patsy.dmatrix(formula, DATA, return_type="dataframe"))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("I(k^2)", DATA.k**2),
        ("I(-k^2 + 2^-k)", -(DATA.k**2) + 2.0**-DATA.k),
        ("I(k^40)", DATA.k.astype(float) ** 40),
        ("I(t + t)", 2 * DATA.t),
        ("I((a > 0) - (b > 5))", 1.0 * (DATA.a > 0) - (DATA.b > 5)),
        ("np.exp(t)", np.exp(1.0 * DATA.t)),
        ("ifelse(a > 0 & !t, 1, 0)", (DATA.a > 0) & ~DATA.t),
        ("I(a * g %in% c('p', 'q'))", DATA.a * (DATA.g != "r")),
        ("log(`c`, base = 3L)", np.log(DATA.c) / np.log(3)),
        ("scale(a, scale=FALSE)", DATA.a - DATA.a.mean()),
        ("I(t == TRUE)", DATA.t),
        ("I([abs(a)^2 for a in a])", DATA.a**2),
        ("I(" + " + ".join(["a^1"] * 190) + ")", 190 * DATA.a),
        ("a.apply(lambda v: v^2 if v > 0 else 0)", DATA.a.clip(0) ** 2),
    ],
)
def test_r_expressions(typed, expected):
    columns = design("y ~ " + typed)
    assert_allclose(columns.iloc[:, 1], expected.astype(float))
    assert columns.columns[1].startswith(typed.replace("`", ""))


def test_operators_pasted_from_slides():
    assert list(design("y \u223c . \u2212 g - h - t - w - k")) == ["Intercept", "a", "b", "c"]


@pytest.mark.parametrize("name", ["a.T", "lambda", "C", "I", "Q", "log", "T", "größe", "हिंदी", "_c0", "np"])
def test_names_need_no_quoting(name):
    data = DATA.rename(columns={"c": name})
    assert_allclose(design(f"y ~ C(k) + I({name}^2) + log({name})", data), design("y ~ C(k) + I(c^2) + log(c)"))


@pytest.mark.parametrize("name", ["1/0", "a`b", "back\\slash", "x y", "two\nlines", "1990", "."])
def test_any_name_survives_a_round_trip_and_is_never_run(name):
    data = DATA[["y", "a", "c"]].rename(columns={"c": name})
    fit = mc.ols("y ~ .", data).fit()
    assert list(mc.ols(fit.formula, data).fit().params.index) == ["Intercept", "a", name]


def test_dot_leaves_out_the_response_and_the_weights():
    for weights in ("w", DATA.w):
        assert list(mc.ols("I(y / c) ~ . - g - h", DATA, weights=weights).exog_names) == [
            "Intercept",
            "t[T.True]",
            *"abk",
        ]


def test_callers_objects():
    knots, scale, log, a = [-0.5, 0.5], 10, math.log, "not the column"  # noqa: F841
    fit = mc.ols("y ~ bs(a, knots=knots) + I(b / scale) + log(c) + scale(w)", DATA).fit()
    knots[0] = 0.0
    assert_allclose(fit.predict(DATA), fit.fittedvalues)
    assert_allclose(fit.params["I(b / scale)"], 10 * fit.update(". ~ . - I(b / scale) + b", DATA).params["b"])


@pytest.mark.parametrize("formula", ["y ~ z", "y ~ I(a + z)", "y ~ DATA.a", "y ~ I(a * DATA['b'])"])
def test_callers_vector_is_not_a_column(formula):
    z = np.arange(60.0)  # noqa: F841
    with pytest.raises(mc.FormulaError, match="cannot stand in"):
        mc.ols(formula, DATA)


@pytest.mark.parametrize(
    ("formula", "hint"),
    [
        ("y ~ a**2", r"write I\(a\*\*2\)"),
        ("y ~ b * log(c)^2", r"write I\(log\(c\)\^2\)"),
        ("y ~ (a + b)^0.5", "whole number"),
        ("y ~ a + cc", "Did you mean 'c'"),
        ("y ~ lgo(c)", "Did you mean 'log'"),
        ("y ~ log(c", "never closed"),
        ("y ~ a)", "closes nothing"),
        ("y = a + b", "Write '~'"),
        ("y ~ a ~ b", "one '~'"),
        ("y ~ a b", "operator or a comma"),
        ("y ~ DATA$a", "without 'table"),
        ("y ~ a + (1 | g)", "random effects"),
        ("y ~ a + offset(b)", "Subtract it"),
        ("y ~ -a", r"write \. - x"),
        ("y ~ a-c", "join them all with"),
        ("y ~ (a + b)^2 - a:c", "a:c is not among"),
        ("y ~ a + a*a", r"write I\(a\^2\)"),
        ("y ~ b:a:b", r"write I\(b\^2\)"),
        ("y ~ np.maximum(a, b, c)", "only 2 arguments"),
        ("y ~ sqrt(c, b)", "only 1 argument"),
        ("y ~ I(a > quantile(a)[2])", "R counts from 1"),
        ("y ~ I(0 < a < 1)", "chains comparisons"),
        ("y ~ 2 * a", r"use I\(\)"),
        ("y ~ a + (b - 1)", "R and patsy"),
        ("y ~ (a + b > 5)", "R and patsy"),
        ("log(y) ~ a + I(y^2)", "also among"),
        ("~ a", "needs a response"),
        ("y ~ a + log(c) + log(c):", "missing after ':'"),
    ],
)
def test_faults_are_explained(formula, hint):
    with pytest.raises(mc.FormulaError, match=hint):
        mc.ols(formula, DATA)


def test_the_caret_points_at_the_fault():
    with pytest.raises(mc.FormulaError) as error:
        mc.ols("y ~ a + log(size) + b", DATA)
    assert str(error.value).endswith("    y ~ a + log(size) + b\n                ^^^^")


@pytest.mark.parametrize(
    ("formula", "data"),
    [
        ("y ~ (.)^12", noise(["y", *(f"x{i}" for i in range(30))])),
        ("y ~ " + " * ".join(f"x{i}" for i in range(30)), noise(["y", *(f"x{i}" for i in range(30))])),
        ("y ~ .", noise(["y", *(f"x{i}" for i in range(60_000))], 3)),
        ("y ~ " + "(" * 5000 + "a" + ")" * 5000, DATA),
        ("y ~ I(" + " + ".join(["a"] * 5000) + ")", DATA),
        ("y ~ I(" + "-" * 100_000 + "a)", DATA),
        ("y ~ poly(a, 1000000)", DATA),
        ("y ~ bs(a, df=100000000)", DATA),
        ("y ~ I(a * 9^9^9^9)", DATA),
        ("y ~ te(cr(a, df=1000), cr(b, df=1000))", noise("yab", 3000)),
        ("y ~ cr(a, df=1000)", noise("ya", 3 * 10**6)),
        ("y ~ bs(a, df=1000):cr(b, df=1000)", noise("yab", 200_000)),
        ("y ~ ns(a, 100000)", DATA),
        ("y ~ cut(a, 10^9)", DATA),
        ("y ~ factor(i)", noise("y", 50_000).assign(i=np.arange(50_000) // 2)),
        ("y ~ factor(i):factor(j)", noise("y", 9000).assign(i=np.arange(9000) // 3, j=np.arange(9000) % 3000)),
        ("y ~ factor(i)", noise("y", 10**6).assign(i=np.arange(10**6) % 4000)),
    ],
    ids=range(17),
)
def test_limits(formula, data):
    with pytest.raises(mc.McdiagError, match=r"limit|more than|from \d|infinite"):
        mc.ols(formula, data)


ATOMS = [*"abckght", "np.log(c)", "C(k)", "I(a*b)", "center(b)", "I(a**2)", "C(g, Sum)", "0", "1"]
PIECES = [
    *ATOMS,
    *"+-*/:^()~,.`'\"[]{}$%!&|<>=@#\\ \n\t2",
    "**",
    "%in%",
    "%%",
    "I(",
    "poly(",
    "factor(",
    "scale(",
    "Q(",
]
PIECES += [
    "TRUE",
    "1e308",
    "lambda",
    "if",
    "for",
    "not",
    "bs(",
    "df=",
    "ifelse(",
    "y",
    "é",
    "\0",
    "relevel(",
    "c(",
    ".5",
]


def grown(generator, depth):
    if depth == 0 or generator.random() < 0.2:
        return generator.choice(ATOMS[:-2] if generator.random() < 0.9 else ATOMS)
    if generator.random() < 0.1:
        return f"({grown(generator, depth - 1)})**{generator.randint(1, 3)}"
    text = (
        grown(generator, depth - 1) + generator.choice([" + ", "+", " - ", "*", ":", "/"]) + grown(generator, depth - 1)
    )
    return f"({text})" if generator.random() < 0.4 else text


def fuzz(seed, count, seconds=math.inf):
    """Any text gives a design or an McdiagError; where patsy has a design too, it is the same. Returns the counts."""
    generator, deadline, counts = random.Random(seed), time.monotonic() + seconds, {"tried": 0, "read": 0, "both": 0}
    while counts["tried"] < count and time.monotonic() < deadline:
        text = grown(generator, 3)
        for _ in range(generator.choice([0, 0, 1, 1, 2, 5])):
            at = generator.randint(0, len(text))
            text = text[:at] + generator.choice(PIECES) + text[at + generator.choice([0, 0, 1, 3]) :]
        counts["tried"] += 1
        try:
            ours = design("y ~ " + text)
        except mc.McdiagError:
            continue
        counts["read"] += 1
        if any(r_only in "".join(text.split()) for r_only in ("^", "scale", "+-", "--", "-+", "%in%", "%%", "`")):
            continue
        try:
            with np.errstate(all="ignore"):
                theirs = patsy.dmatrix(text, DATA, return_type="dataframe")
        except Exception:
            continue
        counts["both"] += 1
        pd.testing.assert_frame_equal(ours, theirs, obj=repr(text), check_column_type=False)
    return counts


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_fuzz():
    assert fuzz(0, 2500)["both"] > 300


@pytest.mark.parametrize("name", ["x1-x2", "x1 - x2", "x1+x4", "x1:x2", "x1*x2", "x1/x2", "log(x1)", "np.log(x1)"])
def test_a_name_that_is_also_a_formula_is_refused_with_a_way_to_write_each(hald, name):
    data = hald.assign(**{name: np.arange(13.0) ** 2})
    with pytest.raises(mc.FormulaError, match="name of a column") as refusal:
        mc.ols(f"y ~ x2 + x3 + {name}", data)
    column, parts = re.findall(r"write (.+?)\.\s", str(refusal.value))
    expected = mc.ols("y ~ x2 + x3 + z", data.rename(columns={name: "z"})).fit()
    assert mc.ols(f"y ~ x2 + x3 + {column}", data).fit().ssr == pytest.approx(expected.ssr)
    expected = mc.ols(f"y ~ x2 + x3 + {name}", hald).fit()
    assert mc.ols(f"y ~ x2 + x3 + {parts}", data).fit().ssr == pytest.approx(expected.ssr)


@pytest.mark.parametrize(
    ("name", "formula", "subset"),
    [
        ("y/x4", "y/x4 ~ x1", None),
        ("X1-X2", "y ~ I(x1-x2)", None),
        ("x1-x2", "y ~ x3", "x1-x2 < 0"),
        ("x1:x2", "y ~ x3 | x1:x2", None),
        ("x1+", "y ~ x1+ + x2", None),
        ("x1.abs()", "y ~ x1.abs()", None),
    ],
)
def test_such_a_name_is_refused_wherever_it_stands(hald, name, formula, subset):
    with pytest.raises(mc.FormulaError, match="name of a column"):
        mc.ols(formula, hald.assign(**{name: hald.x4}), subset=subset)


def test_other_spacing_and_numbers_are_not_such_names(hald):
    data = hald.assign(**{"x1-x2": hald.x4, "-1": hald.x4})
    assert mc.ols("y ~ x2 + x1 - x2 -1", data).fit().formula == "y ~ 0 + x1"
