"""What an expression means: it sees every row as it is stored, and missing follows the value."""

import datetime
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import zscore  # noqa: F401

import mcdiag as mc
from tests.made_up import mixed, noise

R = json.loads((Path(__file__).parent.parent / "reference" / "expressions.json").read_text())


def lag(x):
    return x.shift(1)


def is_high(x):
    return np.where(x > 5, 1, 0)


cut = 5


def wrapped(x):
    return or_zero(x)


def whole_part(x):
    return x.astype(int)


def digits(x):
    return x.astype(str).str.len()


def logged_if_positive(x):
    return np.where(x > 0, np.log(x), np.nan)


def or_zero(x):
    return x.fillna(0)


def logged(x):
    return np.log(x)


def fifth_power(x):
    return x**5


def clipped_in_place(x):
    x[x < 0] = 0
    return x


def column(term, table, **options):
    """A term's last design column, under the labels of the rows used."""
    return mc.ols(f"y ~ {term}", table, **options).data.orig_exog.iloc[:, -1]


@pytest.fixture
def data():
    return mixed()


@pytest.fixture
def holed(data):
    return data.assign(b=data.b.mask(data.index.isin([4, 20, 21])), a=data.a.mask(data.index == 30))


@pytest.mark.filterwarnings("ignore:Only .* rows are used")
@pytest.mark.parametrize("case", R["expressions"], ids=lambda case: case["typed"])
def test_r_functions_equal_r(case):
    table = pd.DataFrame(R["table"]).join(noise("y", 14))
    design = mc.ols(f"y ~ I({case['typed']})", table).data.orig_exog.iloc[:, 1:]
    if "levels" in case:
        expected = pd.get_dummies(pd.Series(pd.Categorical(case["values"], case["levels"])).dropna()).iloc[:, 1:]
        assert [name.rpartition("[T.")[2][:-1].removesuffix(".0").upper() for name in design] == [
            level.upper().replace(" ", "") for level in expected
        ]
    else:
        expected = pd.DataFrame(case["values"], dtype=float).dropna()
    assert list(design.index) == list(expected.index)
    assert_allclose(design, expected.astype(float), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize(
    ("term", "hint"),
    [
        ("relevel(factor(k), ref=2)", 'ref="2"'),
        ("factor(g, ordered=TRUE)", "ordered"),
        ("as.factor(g, c('p', 'q', 'r'))", "argument"),
        ("poly(a, 2, TRUE)", "argument"),
        ("round(a, 1, 2)", "argument"),
        ("I(a - mean(b))", "na.rm=TRUE"),
        ("I(a - median(a, 1))", "argument"),
        ("max(a, c)", "pmax"),
        ("I(a - mean(c(a, c)))", "cbind"),
        ("I(k == '1')", "a number cannot be compared with text"),
        ("I(k.ne('1'))", "a number cannot be compared with text"),
        ("I(k %in% c('1', '2'))", "a number cannot be compared with text"),
        ("I(t == 'TRUE')", "a number cannot be compared with text"),
        ("I(g > 1)", "text cannot be compared with a number"),
        ("I(factor(k) == 1)", "factor cannot be compared"),
        ("I(b != NA)", "is.na"),
        ("is.na(factor(k, levels=c(1, 2)))", "%in%"),
        ("I(k == c(1, 2))", "%in%"),
        ("I(k & (k + 1))", "true or false"),
        ("ifelse(a > 0, 1, 'none')", "one branch is text"),
        ("ns(a, df=3, knots=0)", "either df or knots"),
        ("ns(k, df=8)", "strictly between"),
        ("cut(a, c(0, 0, 1))", "different numbers"),
        ("a.sort_values()", "another order"),
        ("a.groupby(g).rolling(2).mean()", "another order"),
    ],
)
def test_what_would_not_equal_r_is_refused(holed, term, hint):
    with pytest.raises(mc.DataError, match=hint):
        mc.ols(f"y ~ {term}", holed)


class TestOtherRows:
    @pytest.mark.parametrize(
        "term",
        [
            "c.shift(1)",
            "b.shift(2)",
            "b.diff()",
            "np.log(c).diff()",
            "c.rolling(3).mean()",
            "b.rolling(3, min_periods=1).mean()",
            "np.cumsum(c)",
            "lag(b)",
            "c.groupby(g).shift(1)",
            "I(c - c.groupby(g).transform('mean'))",
            "np.r_[np.nan, np.diff(c)]",
            "b.ffill()",
            "c.rank()",
        ],
    )
    @pytest.mark.parametrize("index", [range(60), range(600, 0, -10)])
    def test_a_lag_spans_no_gap(self, holed, term, index):
        table, formula = holed.set_axis(index), f"y ~ a + {term}"
        ours, theirs = mc.ols(formula, table).fit(), smf.ols(formula, table).fit()
        pd.testing.assert_series_equal(ours.resid, theirs.resid, check_index_type=False)

    def test_the_subset_comes_afterwards(self, data):
        lagged = data.assign(before=data.c.shift(1))
        assert_allclose(column("c.shift(1)", data, subset="g != 'p'"), column("before", lagged, subset="g != 'p'"))
        assert_allclose(column("c.shift(1)", data, weights=1 * data.t), column("before", lagged, subset="t"))
        assert_allclose(column("a", data, subset="c.diff() > 0"), data.a[data.c.diff() > 0])

    def test_only_what_learns_learns_on_the_rows_used(self, holed):
        before = holed.c.shift(1)[holed.b.notna() & (holed.k > 1)].dropna()
        for term in ("center(c.shift(1))", "I(c.shift(1) - c.shift(1).mean())", "I(lag(c) - mean(lag(c)))"):
            assert_allclose(column(f"b + {term}", holed, subset="k > 1"), before - before.mean())

    def test_a_position_is_the_tables_and_a_count_is_of_the_rows_used(self, data):
        rest = data.c[1:]
        for term in ("I(c / c.iloc[0])", "I(c / c[0])", "I(c / c.values[0])"):
            assert_allclose(column(term, data, subset=data.index > 0), rest / data.c[0])
        for term in ("I(c - c.sum() / c.shape[0])", "I(c - c.sum() / len(c))", "I(c - c.describe()['mean'])"):
            assert_allclose(column(term, data, subset=data.index > 0), rest - rest.mean())

    def test_its_gaps_are_counted(self, holed):
        fit = mc.ols("y.diff() ~ b.shift(1)", holed).fit()
        assert fit.nobs == 56 and fit.missing_counts.to_dict() == {"b": 1, "y": 0, "b.shift(1)": 3, "y.diff()": 1}
        with pytest.raises(mc.DataError, match="missing in row 0"):
            mc.ols("y ~ c.shift(1)", holed, missing="raise")

    def test_a_refit_keeps_its_meaning(self, holed):
        fit = mc.ols("y ~ a * c.shift(1) + b + w", holed).fit()
        assert_allclose(fit.center().fittedvalues, fit.fittedvalues)
        same_rows = holed.assign(before=holed.c.shift(1), change=holed.w.diff()).loc[fit.resid.index]
        assert_allclose(fit.update(". ~ c.shift(1)").params, mc.ols("y ~ before", same_rows).fit().params)
        assert_allclose(fit.update(". ~ w.diff()", holed).params, mc.ols("y ~ change", same_rows).fit().params)
        with pytest.raises(mc.DataError, match="Pass the table as data"):
            mc.ols("y ~ b + w", holed).fit().update(". ~ w.diff()")
        combined = fit.update(". ~ c.shift(1) + w + a").combine(["c.shift(1)", "w"])
        assert_allclose(combined.predict(holed)[fit.resid.index], combined.fittedvalues)

    def test_new_rows_need_their_history(self, holed):
        fit, lagged = mc.ols("y ~ a + c.shift(1)", holed[:50]).fit(), holed.assign(before=holed.c.shift(1))
        assert_allclose(fit.predict(holed), mc.ols("y ~ a + before", lagged[:50]).fit().predict(lagged))
        with pytest.raises(mc.DataError, match="with the new rows after it"):
            fit.predict(holed[50:])


class TestMissingValues:
    @pytest.mark.parametrize(
        ("term", "rows"),
        [
            ("np.where(a > 0, b, 0)", lambda d: d.a.notna() & (d.b.notna() | (d.a <= 0))),
            ("b.where(a > 0, 0)", lambda d: d.a.notna() & (d.b.notna() | (d.a <= 0))),
            ("c.mask(c > 2)", lambda d: d.c <= 2),
            ("k.replace(4, np.nan)", lambda d: d.k != 4),
            ("I(a.fillna(0) + b)", lambda d: d.b.notna()),
            ("b.fillna(a)", lambda d: d.a.notna() | d.b.notna()),
            ("I((b > 5).astype(int))", lambda d: d.b.notna()),
            ("b.apply(math.floor)", lambda d: d.b.notna()),
            ("I([v > 5 for v in b])", lambda d: d.b.notna()),
            ("whole_part(b)", lambda d: d.b.notna()),
            ("logged(2 - c)", lambda d: d.c < 2),
            ("logged_if_positive(2 - c)", lambda d: d.c < 2),
            ("I(b > fifth_power(1.4))", lambda d: d.b.notna()),
            ("I(b > cut)", lambda d: d.b.notna()),
            ("b.groupby(g).transform(lambda v: 1 * (v > v.median()))", lambda d: d.b.notna()),
            ("np.nanmax([a, b], axis=0)", lambda d: d.y.notna()),
            ("b.add(a, fill_value=0)", lambda d: d.y.notna()),
            ("I(c * (b > 5 & NA))", lambda d: d.b <= 5),
            ("I(c - mean(b[g == 'q'], na.rm=TRUE))", lambda d: d.y.notna()),
            ("or_zero(b)", lambda d: d.y.notna()),
            ("I((b > 5).shift(1))", lambda d: d.b.shift(1).notna()),
        ],
    )
    def test_a_guard_rescues_only_what_it_guards(self, holed, term, rows):
        assert math and list(column(term, holed).index) == list(holed.index[rows(holed)])

    @pytest.mark.parametrize(
        "term",
        [
            "log(a)",
            "I(log(a) > 0)",
            "log(a).shift(1)",
            "scale(sqrt(a))",
            "I(0 * a / 0)",
        ],
    )
    def test_undefined_is_an_error_only_in_a_row_that_is_used(self, data, term):
        with pytest.raises(mc.DataError, match="undefined in row"):
            mc.ols(f"y ~ {term}", data)
        table = data.assign(a=data.c.mask(data.index == 59, -1), y=data.y.mask(data.index == 59))
        assert "/ 0" in term or column(term, table).index[-1] == 58

    @pytest.mark.parametrize(
        "term", ["or_zero(b)", "wrapped(b)", "is_high(b)", "b.pipe(wrapped)", "I(c - mean(is_high(b)))"]
    )
    def test_the_gaps_that_a_users_function_fills_are_counted(self, holed, term):
        fit = mc.ols(f"y ~ {term}", holed).fit()
        assert fit.nobs == 60 and f"3 missing values by {term}" in str(fit)

    def test_the_count_is_of_the_gaps_that_reach_the_fit(self, holed):
        def printed(formula, table=holed, **options):
            return str(mc.ols(formula, table, **options).fit())

        assert "Filled in" not in printed("y ~ b + is_high(b)") + printed("y ~ fifth_power(b) + b.fillna(0)")
        assert "2 missing values by" in printed("y ~ is_high(b)", subset=holed.index > 4)
        assert "1 missing value by" in printed("y ~ is_high(b.fillna(9).shift(1))")
        assert "3 missing values by" in printed("y ~ b + or_zero(b).shift(1)")
        assert "3 missing values by" in printed("y ~ is_high(b)", [holed[:21], holed[21:]])
        assert "3 missing values by" in printed("y ~ is_high(b) | g")
        for table, more in ((holed, [holed]), ([holed[:21], holed[21:]], [])):
            assert "3 missing values by" in str(mc.ols("y ~ c", table).fit().update(". ~ . + is_high(b)", *more))

    def test_a_users_lag_of_the_response_is_a_predictor(self, data):
        assert_allclose(column("lag(y)", data), data.y[:-1])

    def test_a_statistic_in_a_guard_learns_on_the_rows_that_are_left(self, holed):
        used = column("b + ifelse(c > mean(c), a, 0)", holed)
        rows = holed.loc[used.index]
        assert_allclose(used, np.where(rows.c > rows.c.mean(), rows.a, 0))


class TestStoredTypes:
    @pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "int64[pyarrow]", object])
    def test_large_integers_stay_exact(self, data, dtype):
        start = 1_700_000_000_000_000_000 + 7 * np.arange(60) ** 2
        table = data.assign(start=start, end=start + data.k - 2).astype({"start": dtype, "end": dtype})
        assert column("I(end - start)", table).tolist() == (data.k - 2).tolist()
        assert column("I(start - start.shift(1))", table).tolist() == np.diff(start).tolist()
        assert column("start.diff()", table).tolist() == np.diff(start).tolist()
        assert_allclose(column("I(start * k * 10)", table), 10.0 * start * data.k)

    @pytest.mark.parametrize("term", ["I(k * k * k * k * k)", "k.pow(5)", "np.power(k, 5)", "fifth_power(k)"])
    @pytest.mark.parametrize(("dtype", "size"), [("int8", 30), ("int64", 10**6)])
    def test_small_integers_never_overflow(self, data, term, dtype, size):
        assert_allclose(column(term, data.assign(k=(data.k * size).astype(dtype))), (1.0 * size * data.k) ** 5)

    def test_integers_stay_integers(self, data):
        assert column("I(k.astype(str) == '2')", data).tolist() == (data.k == 2).tolist()
        assert column("digits(k)", data.assign(k=10**data.k)).tolist() == (data.k + 1).tolist()
        assert column("C(2 * k - 1)", data).name == "C(2 * k - 1)[T.7]"

    def test_float32_compares_as_in_pandas_and_computes_in_full(self, data):
        table = data.assign(dose=np.float32([0.05, 0.1, 0.2, 0.4] * 15), year=np.float32(2000 + data.a))
        for condition in ("dose <= 0.1", "dose * 2 <= 0.2", "dose %in% c(0.05, 0.1)", "dose.between(0, 0.1)"):
            assert mc.ols("y ~ a", table, subset=condition).nobs == 30
        assert_allclose(column("I(year^3)", table), table.year.astype(float) ** 3, rtol=1e-14)

    def test_ordered_levels_compare_in_their_order(self, data):
        table = data.assign(size=pd.Categorical(data.g, ["r", "p", "q"], ordered=True))
        assert column("I(size >= 'p')", table).tolist() == (data.g != "r").tolist()
        assert_allclose(mc.ols("y ~ size", table).fit().update(". ~ I(size >= 'p')").model.exog[:, 1], data.g != "r")

    def test_new_rows_and_chunks_take_the_fits_types(self, data):
        table = data.assign(size=pd.Categorical(data.g, ["r", "p", "q"], ordered=True), dose=np.float32(data.k / 10))
        formula = (
            "y ~ I(ifelse(t, size, size) >= 'p') + I(dose <= 0.1) + I(k.astype(str) == '2') + cut(dose, c(0, 0.3, 1))"
        )
        fit, retyped = mc.ols(formula, table).fit(), table.astype({"size": str, "dose": float, "k": float})
        expected = mc.ols("y ~ I(g != 'r') + I(k <= 1) + I(k == 2) + I(k > 3)", data).fit()
        assert_allclose([fit.fittedvalues, fit.predict(retyped)], [expected.fittedvalues] * 2)
        chunks = [table[:30], table[30:].astype({"size": str, "k": float})]
        in_chunks = mc.ols("y ~ I(size >= 'p') + C(k.astype(str))", chunks).fit()
        assert_allclose(in_chunks.ssr, mc.ols("y ~ I(g != 'r') + C(k)", data).fit().ssr)

    def test_the_users_table_is_never_written_to(self, data):
        before = data.copy()
        assert_allclose(column("a + clipped_in_place(a)", data), before.a.clip(0))
        pd.testing.assert_frame_equal(data, before)

    def test_dates_count_days(self, data):
        table = data.assign(day=pd.Timestamp("1970-01-11") + pd.to_timedelta(data.k, "D"))
        for days in (
            table.day,
            table.day.dt.as_unit("s"),
            table.day.dt.date,
            table.day.dt.to_period("D"),
            table.day.dt.tz_localize("UTC"),
        ):
            assert column("as.numeric(day)", table.assign(day=days)).tolist() == (data.k + 10).tolist()
        assert column("as.numeric(day - min(day))", table).tolist() == (data.k - 1).tolist()
        cutoff = datetime.date(1970, 1, 13)  # noqa: F841
        for condition in ("day > '1970-01-13'", "day > cutoff"):
            assert mc.ols("y ~ a", table, subset=condition).nobs == (data.k > 2).sum()
        for term in ("scale(day)", "I(day - min(day))", "I(day == 12)"):
            with pytest.raises(mc.DataError, match="date"):
                mc.ols(f"y ~ {term}", table)

    def test_new_dates_are_brought_to_the_training_type(self, data):
        table = data.assign(at=pd.date_range("2020", periods=60, freq="7h", tz="Asia/Tokyo", unit="s"))
        fit = mc.ols("y ~ at.dt.hour + I(at.astype('int64'))", table).fit()
        assert_allclose(fit.predict(table.assign(at=table["at"].dt.tz_convert("UTC").dt.as_unit("ns"))), fit.predict())
        for at, hint in [(table["at"].dt.tz_localize(None), "tz_localize"), (table["at"].astype(str), "to_datetime")]:
            with pytest.raises(mc.DataError, match=hint):
                fit.predict(table.assign(at=at))


class TestInChunks:
    @pytest.mark.parametrize(
        "term",
        [
            "logged(c) + is_high(b) + or_zero(b)",
            "ifelse(is.na(b), 0, b) + center(a)",
            "ns(a, 3) + cut(b, 3) + cut(c, c(0.5, 1, 2))",
            "g.str.upper() + pd.cut(c, [0, 1, 9]) + k.map({1: 1, 2: 5, 3: 2, 4: 0})",
            "poly(a, 2)[:, 1] + c.apply(math.sqrt)",
        ],
    )
    def test_what_works_by_row_gives_the_answer_in_memory(self, holed, term):
        chunks = [holed[:21], holed[21:22], holed[22:]]
        pd.testing.assert_series_equal(
            mc.ols(f"y ~ {term}", chunks).fit().params, mc.ols(f"y ~ {term}", holed).fit().params
        )

    @pytest.mark.parametrize(
        "term", ["max(k)", "k.mean()", "k.shift(1)", "lag(k)", "zscore(k)", "k.rank()", "k.apply('rank')", "len(k)"]
    )
    def test_the_rest_is_refused_even_if_no_chunk_shows_it(self, data, term):
        chunks = [part for _, part in data.groupby("k")]
        for options in ({"formula": f"y ~ I(a * {term})"}, {"formula": "y ~ a", "subset": f"k == {term}"}):
            with pytest.raises(mc.DataError, match="other rows of its chunk"):
                mc.ols(data=chunks, **options)


def test_combine_builds_on_what_was_captured(data):
    k = 10
    fit = mc.ols("y ~ I((2 * a) %% 3 / k) + logged(c) + b", data.drop(columns="k")).fit()
    k = 1  # noqa: F841
    combined = fit.combine(["I((2 * a) %% 3 / k)", "logged(c)"])
    for result in (combined, pickle.loads(pickle.dumps(combined)), combined.update(". ~ index + I(b / k)")):
        assert_allclose(result.predict(data), combined.fittedvalues)
