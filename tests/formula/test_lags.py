"""lag() and diff() go by unit and period, and nothing that goes by the rows' order crosses a group."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise, panel, sentences

ORDER = {"unit": "firm", "time": "year"}


@pytest.fixture
def data():
    return panel()


def earlier(data, column, k=1):
    """By a join, which is the slow definition."""
    by_slot = data.set_index(["firm", "year"])[column]
    return by_slot.reindex(pd.MultiIndex.from_arrays([data.firm, data.year - k])).to_numpy()


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("lag(a)", lambda t: earlier(t, "a")),
        ("lag(a, 2)", lambda t: earlier(t, "a", 2)),
        ("lag(a, k=-1)", lambda t: earlier(t, "a", -1)),
        ("lag(a, 0)", lambda t: t.a),
        ("diff(a, 2)", lambda t: t.a - earlier(t, "a", 2)),
        ("lag(y)", lambda t: earlier(t, "y")),
        ("lag(diff(y))", lambda t: earlier(t, "y") - earlier(t, "y", 2)),
        ("I(lag(exp(a))^2)", lambda t: np.exp(2 * earlier(t, "a"))),
        ("diff(a > 0)", lambda t: np.sign(t.a) / 2 - np.sign(earlier(t, "a")) / 2),
    ],
)
def test_equals_a_join_on_unit_and_period(data, term, by_hand):
    data.loc[data.index[:3], "a"] = np.nan
    expected = mc.ols("y ~ z + b | firm", data.assign(z=by_hand(data))).fit()
    found = mc.ols(f"y ~ {term} + b | firm", data, **ORDER).fit()
    assert_allclose([*found.params, found.nobs], [*expected.params, expected.nobs])


def test_a_lagged_factor(data):
    data = data.assign(g=np.where(data.a > 0, "up", "down"), k=(data.b > 0) + 1)
    expected = mc.ols("y ~ g + C(k)", data.assign(g=earlier(data, "g"), k=earlier(data, "k"))).fit()
    assert_allclose(mc.ols("y ~ lag(g) + lag(C(k))", data, **ORDER).fit().params, expected.params)


@pytest.mark.parametrize(
    "as_time",
    [
        lambda year: 5 * year,
        lambda year: year.astype(float),
        lambda year: year / 4,
        lambda year: pd.to_datetime(year.astype(str)),
        lambda year: pd.to_datetime(year.astype(str)).dt.to_period("Y"),
        lambda year: year.astype(str) + "Q1",
        lambda year: year.astype("Int64"),
        lambda year: pd.Categorical.from_codes(year - 2000, list("hgfedcba"), ordered=True),
    ],
)
def test_any_kind_of_period(data, as_time):
    expected = mc.ols("y ~ lag(a)", data, **ORDER).fit()
    assert_allclose(mc.ols("y ~ lag(a)", data.assign(year=as_time(data.year)), **ORDER).fit().params, expected.params)


def test_history_comes_from_rows_that_are_not_used(data):
    data.loc[data.index[0], "firm"], data.loc[data.index[1], "year"] = None, np.nan
    placed = data.dropna()
    expected = mc.ols("y ~ z", placed.assign(z=earlier(placed, "a")), subset="year > 2003").fit()
    for table in (data, pl.from_pandas(data)):
        assert_allclose(mc.ols("y ~ lag(a)", table, subset="year > 2003", **ORDER).fit().params, expected.params)


def test_with_neither_argument_the_rows_are_one_series(data):
    ours, theirs = (
        mc.ols(f, data).fit() for f in ("diff(y) ~ lag(y) + lag(a, -2)", "y.diff() ~ y.shift() + a.shift(-2)")
    )
    assert_allclose(ours.params, theirs.params)


def test_a_users_own_lag_wins(data):
    def lag(x):
        return 2 * x

    assert_allclose(
        2 * mc.ols("y ~ lag(a)", data, **ORDER).fit().params.iloc[1], mc.ols("y ~ a", data).fit().params["a"]
    )


@pytest.mark.parametrize("term", ["diff(y)", "y.diff()", "I(y - lag(y))"])
def test_the_response_of_the_same_row_is_no_predictor(data, term):
    with pytest.raises(mc.FormulaError, match="also among the predictors"):
        mc.ols(f"y ~ {term}", data)


def running_total(x):
    return np.add.accumulate(x.to_numpy())


@pytest.mark.parametrize(
    "term",
    [
        "a.shift(1)",
        "a.diff()",
        "a.rolling(3, center=True).mean()",
        "a.cumsum()",
        "a.ewm(2).mean()",
        "running_total(a)",
        "a.groupby(firm).shift(1).rolling(2).mean()",
    ],
)
@pytest.mark.parametrize(("effects", "rows"), [("| firm", {}), ("", {"cluster": "firm"}), ("", ORDER)])
def test_nothing_in_the_rows_order_crosses_groups(data, term, effects, rows):
    with pytest.raises(mc.FormulaError, match="from one firm to the next"):
        mc.ols(f"y ~ {term} {effects}", data, **rows)
    with pytest.raises(mc.FormulaError, match="from one firm to the next"):
        mc.ols(f"y ~ a + b {effects}", data, **rows).fit().update(f". ~ . + {term}", data)


def test_the_advice_runs(data):
    data = data.sort_values("year")
    with pytest.raises(mc.FormulaError, match=r'Write log\(lag\(a, 2\) \+ 9\), and pass unit="firm" and time='):
        mc.ols("y ~ log(a.shift(2) + 9) | firm", data)
    with pytest.raises(mc.FormulaError, match='Pass unit="firm"'):
        mc.ols("y ~ lag(a) | firm", data)
    with pytest.raises(mc.FormulaError) as refusal:
        mc.ols("y ~ a.rolling(3).mean() | firm", data)
    term = re.search(r"x(\.groupby.*mean\(\)\))", str(refusal.value))[1]
    by_hand = data.assign(z=data.groupby("firm").a.transform(lambda s: s.rolling(3).mean()))
    assert_allclose(mc.ols(f"y ~ a{term} | firm", data).fit().params, mc.ols("y ~ z | firm", by_hand).fit().params)


def test_what_needs_no_order_is_taken(data):
    assert mc.ols("y ~ a.rank() + I(b - b.groupby(year).transform('mean')) | firm", data, **ORDER).fit().nobs == len(
        data
    )


def test_a_shift_of_one_series_needs_it_sorted():
    series = panel(1, 30, gaps=False)
    with pytest.raises(mc.FormulaError, match=r"not that of year\. Write lag\(a\)"):
        mc.ols("y ~ a.shift(1)", series, time="year")
    fits = (mc.ols(f"y ~ {term}", series.sort_values("year"), time="year").fit() for term in ("a.shift(1)", "lag(a)"))
    assert_allclose(*(fit.params for fit in fits))


def test_other_refusals(data):
    with pytest.raises(mc.DataError, match="unit= and time="):
        mc.ols("y ~ lag(a)", data).fit("cluster", {"groups": data.firm})
    with pytest.raises(mc.DataError, match="More than one row has firm"):
        mc.ols("y ~ lag(a)", pd.concat([data, data[:1].assign(y=np.nan)]), **ORDER)
    with pytest.raises(mc.DataError, match="whole number"):
        mc.ols("y ~ lag(a, 0.5)", data, **ORDER)


class TestNewRows:
    FORMULA = "y ~ lag(y) + diff(a) + b | firm"

    @pytest.fixture
    def parts(self, data):
        past, new = data[data.year < 2007], data[data.year == 2007]
        by_hand = data.assign(u=earlier(data, "y"), v=data.a - earlier(data, "a"))
        expected = mc.ols("y ~ u + v + b | firm", by_hand[data.year < 2007]).fit().predict(by_hand)
        return mc.ols(self.FORMULA, past, **ORDER).fit(), new, expected

    def test_take_their_history_from_the_fit(self, parts, data):
        fit, new, expected = parts
        assert_allclose(fit.predict(new.drop(columns="y")), expected[new.index])
        assert_allclose(pickle.loads(pickle.dumps(fit)).ridge(0).predict(data), expected)

    def test_are_judged_with_it(self, parts, data):
        fit, new, expected = parts
        error = np.sqrt(((new.y - expected[new.index]) ** 2).mean())
        assert_allclose([mc.compare(fit, test=t).criteria.test_rmse.item() for t in (new, data)], error)

    def test_may_not_change_the_step(self, parts):
        fit, new, _ = parts
        with pytest.raises(mc.DataError, match="between the fit's periods"):
            fit.predict(new.assign(year=2003.5))


def test_refits_keep_the_timeline(data):
    fit = mc.ols("y ~ lag(a) + b", data, **ORDER).fit()
    direct = mc.ols("y ~ lag(a) * b + lag(b)", data, **ORDER).fit()
    updated = fit.update(". ~ . + lag(a):b + lag(b)")
    assert_allclose(updated.params[direct.params.index], direct.params)
    assert_allclose(updated.center().fittedvalues, direct.fittedvalues)
    assert_allclose(fit.combine(["lag(a)", "b"]).update(". ~ . + b").fittedvalues, fit.fittedvalues)


def test_a_diagnosis_knows_lags_of_one_series():
    data = panel(6, 30, gaps=False).sort_values("year")
    data["a"] = data.groupby("firm").a.cumsum()
    diagnosis = mc.diagnose("y ~ a + lag(a) + lag(a, 2)", data.sample(frac=1, random_state=0), **ORDER)
    assert 'fit.t_test("a + lag(a) + lag(a, 2) = 0")' in diagnosis.next_steps and "lag" in sentences(diagnosis)


def monthly():
    months = pd.date_range("2019-01", periods=30, freq="MS")
    return pd.concat(
        [noise("xy", 30, seed).assign(firm=f"Firm {seed}", month=months) for seed in range(4)], ignore_index=True
    )


@pytest.mark.parametrize(
    "coded",
    [
        lambda month: 100 * month.dt.year + month.dt.month,
        lambda month: (month - pd.Timestamp("1899-12-30")).dt.days,
        lambda month: month.dt.strftime("%Y%m%d").astype(int),
    ],
)
def test_dates_as_whole_numbers_are_refused_with_a_remedy_that_works(coded):
    data = monthly()
    clean = mc.ols("y ~ lag(x)", data, unit="firm", time="month").fit()
    data["month"] = coded(data.month)
    with pytest.raises(mc.McdiagError, match="periods are not certain"):
        mc.ols("y ~ lag(x)", data, unit="firm", time="month").fit()
    ranked = mc.ols("y ~ lag(x)", data.assign(month=data.month.rank(method="dense")), unit="firm", time="month").fit()
    assert ranked.nobs == 116 and ranked.params.tolist() == pytest.approx(clean.params.tolist())


def test_a_unit_or_cluster_typed_two_ways_is_not_split():
    data = monthly()
    data.loc[5, "firm"] = "Firm\xa00"
    assert mc.ols("y ~ lag(x)", data, unit="firm", time="month").fit().nobs == 116
    data.loc[5, "firm"] = "FIRM 0"
    for rows in ({"unit": "firm", "time": "month"}, {"cluster": "firm"}):
        with pytest.raises(mc.McdiagError, match="look like one typed two ways"):
            mc.ols("y ~ x", data, **rows).fit()
    with pytest.raises(mc.McdiagError, match="look like one typed two ways"):
        mc.ols("y ~ x | firm", data).fit()


def test_weights_with_thousands_separators_name_the_cause():
    with pytest.raises(mc.McdiagError, match=r"'n' holds .*thousands"):
        mc.ols("y ~ x", monthly().assign(n=["800", "1,200"] * 60), freq_weights="n").fit()
