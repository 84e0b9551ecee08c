"""Units and periods: HAC errors, folds and draws go by them, whatever the order of the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import mcdiag as mc
from mcdiag.design.resampling.bootstrap import Resampling
from tests.made_up import panel, sentences

FORMULA = "y ~ a + b"
ORDER = {"unit": "firm", "time": "year"}


@pytest.fixture
def data():
    return panel()


def hac_by_pairs(fit, data, lags, same_unit):
    x = np.column_stack([np.ones(len(data)), data.a, data.b])
    scores, years = x * fit.resid.to_numpy()[:, None], data.year.to_numpy()
    weights = np.maximum(1 - np.abs(years[:, None] - years) / (lags + 1), 0)
    if same_unit:
        weights *= data.firm.to_numpy()[:, None] == data.firm.to_numpy()
    bread = np.linalg.inv(x.T @ x)
    return np.sqrt(np.diag(bread @ scores.T @ weights @ scores @ bread))


@pytest.mark.parametrize("kind", ["HAC", "hac-panel", "hac-groupsum"])
def test_hac_weights_each_pair_by_its_distance_in_time(data, kind):
    data = data[data.year != 2004]
    fit = mc.ols(FORMULA, data, **ORDER).fit(kind, {"maxlags": 3, "use_correction": False})
    assert_allclose(fit.bse, hac_by_pairs(fit, data, 3, kind != "hac-groupsum"))


def test_hac_panel_sees_the_gaps_in_its_own_time(data):
    options = {"maxlags": 2, "use_correction": False, "time": data.year, "groups": data.firm}
    fit = mc.ols(FORMULA, data).fit("hac-panel", options)
    assert_allclose(fit.bse, hac_by_pairs(fit, data, 2, True))


def test_a_date_with_only_missing_rows_is_a_gap(data):
    data = data.assign(day=pd.to_datetime(data.year.astype(str)), a=data.a.mask(data.year == 2003))
    by_year, by_day = (mc.ols(FORMULA, data, unit="firm", time=t).fit("HAC", {"maxlags": 1}) for t in ("year", "day"))
    assert_allclose(by_day.bse, by_year.bse)


def test_the_order_is_not_among_the_predictors(data):
    fit = mc.ols("y ~ .", data[["y", "a", "firm", "year"]], **ORDER).fit()
    assert fit.formula == "y ~ a" and "units of firm, over periods of year" in sentences(fit)


def test_folds_are_whole_units(data):
    plain, fit = mc.ols(FORMULA, data).fit(), mc.ols(FORMULA, data, **ORDER).fit()
    assert_allclose(mc.compare(fit, cv="loo").criteria.cv_rmse, mc.compare(plain, cv=data.firm).criteria.cv_rmse)
    assert "5 folds of whole units of firm" in sentences(mc.compare(fit, cv=5))
    assert "on the units of firm" in sentences(mc.compare(fit, cv=GroupKFold(3)))
    assert "on the 12 units" in sentences(mc.compare(fit, fit.ridge(1), test=panel(seed=1)))


def test_folds_keep_clusters_whole_beside_an_effect_that_spans_them(data):
    fit = mc.ols(FORMULA + " | year", data, cluster="firm").fit()
    assert "each of the 12 clusters of firm left out in turn" in sentences(mc.compare(fit, cv="loo"))


@pytest.mark.parametrize("cv", [4, TimeSeriesSplit(3)])
def test_folds_of_a_series_follow_its_periods(cv):
    series = panel(1, 60)
    shuffled, in_order = (mc.ols(FORMULA, t, time="year").fit() for t in (series, series.sort_values("year")))
    assert_allclose(mc.compare(shuffled, cv=cv).criteria, mc.compare(in_order, cv=cv).criteria)


def test_a_time_series_split_of_a_panel_takes_whole_periods(data):
    errors, fit = [], mc.ols(FORMULA, data, **ORDER).fit()
    for year in (2006, 2007):
        past, now = data[data.year < year], data[data.year == year]
        errors += list(now.y - mc.ols(FORMULA, past).fit().predict(now))
    found = mc.compare(fit, cv=TimeSeriesSplit(2, test_size=1)).criteria.cv_rmse
    assert_allclose(found, np.sqrt(np.mean(np.square(errors))))


def test_draws_are_whole_units(data):
    by_unit, by_cluster = (mc.ols(FORMULA, data, **rows).fit().bootstrap(20) for rows in (ORDER, {"cluster": "firm"}))
    assert_allclose(by_unit.draws, by_cluster.draws)


def test_a_block_does_not_jump_a_gap():
    series = panel(1, 40, gaps=False).query("not 2010 <= year < 2020")
    units = Resampling(mc.ols(FORMULA, series, time="year").fit("HAC", {"maxlags": 2}).design).units
    places = pd.Series(units.codes, series.year)
    assert units.block == 3 and places[2009] - places[2008] == 1 and places[2020] - places[2009] == 3


@pytest.mark.parametrize(
    ("change", "rows", "hint"),
    [
        ({}, {"unit": "firm"}, "unit needs time"),
        ({}, {"time": "year"}, r"More than one row has year = 20\d\d.*unit="),
        ({"year": 2000}, ORDER, r"More than one row has firm = f\d+ and year = 2000"),
        ({"year": lambda t: "t" + (t.year - 1995).astype(str)}, ORDER, "order in time is not certain"),
        ({"year": lambda t: "01/02/" + t.year.astype(str)}, ORDER, "pd.to_datetime"),
    ],
)
def test_refusals(data, change, rows, hint):
    with pytest.raises(mc.McdiagError, match=hint):
        mc.ols(FORMULA, data.assign(**change), **rows)
