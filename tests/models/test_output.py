"""SAS's OUTPUT, against statsmodels and against leaving each row out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mcdiag as mc
from tests.made_up import mixed

INTERVALS = ["predicted", "se_mean", "mean_lower", "mean_upper", "obs_lower", "obs_upper"]
INFLUENCE = ["student", "rstudent", "leverage", "cooks_d", "dffits"]


@pytest.fixture
def data():
    """Rows 2 and 5 have no response, and row 7 lacks a predictor."""
    data = mixed(30).set_axis([f"r{i}" for i in range(30)])
    data.loc[["r2", "r5"], "y"] = np.nan
    data.loc["r7", "a"] = np.nan
    return data


def test_it_is_statsmodels_table_with_the_rows_that_lack_a_response(data):
    found = mc.ols("y ~ a + log(b) + g", data).fit().output(alpha=0.1)
    theirs, complete = smf.ols("y ~ a + np.log(b) + g", data).fit(), data.drop("r7")
    assert found.index.equals(complete.index)
    assert_allclose(found[INTERVALS], theirs.get_prediction(complete).summary_frame(alpha=0.1))
    names = ["standard_resid", "student_resid", "hat_diag", "cooks_d", "dffits"]
    assert_allclose(found.dropna()[INFLUENCE], theirs.get_influence().summary_frame()[names])
    assert_allclose(found["residual"], complete.y - found["predicted"])
    assert_allclose(found["leverage"], found["se_mean"] ** 2 / theirs.scale)


@pytest.mark.parametrize("restriction", [None, "a = 2 * b"])
def test_influence_is_what_leaving_the_row_out_does(restriction):
    def fitted(table):
        fit = mc.ols("y ~ a + b + c", table, weights="w").fit()
        return fit if restriction is None else fit.restrict(restriction)

    data = mixed(15)
    fit, others = fitted(data), fitted(data.drop(3))
    row, left_out, moves = (
        fit.output().loc[3],
        others.output(data.loc[[3]]).loc[3],
        fit.predict() - others.predict(data),
    )
    assert row["rstudent"] == pytest.approx(
        left_out["residual"] / np.hypot(left_out["se_mean"], others.rmse / data.w[3] ** 0.5)
    )
    assert row["cooks_d"] == pytest.approx((data.w * moves**2).sum() / (15 - fit.df_resid) / fit.rmse**2)
    assert row["dffits"] == pytest.approx(moves[3] / (row["se_mean"] * others.rmse / fit.rmse))
    assert left_out[["student", "cooks_d"]].isna().all()


def test_weights(data):
    data.loc["r9", "w"] = 0
    found = mc.ols("y ~ a + b", data, weights="w").fit().output()
    complete, theirs = data.drop(["r7", "r9"]), smf.wls("y ~ a + b", data.drop("r9"), weights=data.w.drop("r9")).fit()
    assert_allclose(found.drop("r9")[INTERVALS], theirs.get_prediction(complete, weights=complete.w).summary_frame())
    assert found.loc["r9"].dropna().index.tolist() == ["predicted", "residual", "se_mean", "mean_lower", "mean_upper"]
    assert_frame_equal(mc.ols("y ~ a + b", data, weights=data.w.to_numpy()).fit().output(), found)


def test_frequency_weights_give_the_repeated_rows(data):
    data = data.assign(n=1 + np.arange(30) % 3)
    repeated = mc.ols("y ~ a + b", data.loc[data.index.repeat(data.n)]).fit().output()
    assert_allclose(mc.ols("y ~ a + b", data, freq_weights="n").fit().output(), repeated[~repeated.index.duplicated()])


def test_the_rows_follow_a_fit_through_its_changes(data):
    fit, expected = mc.ols("y ~ a + b", data).fit(), mc.ols("y ~ a + c", data).fit().output()
    assert_frame_equal(fit.update(". ~ . - b + c", data).output(), expected)
    assert_frame_equal(mc.ols("y ~ a + c + b", data).fit().update(". ~ . - b").output(), expected)
    assert fit.select("vif").results.output().index.equals(expected.index)
    assert fit.combine(["a", "b"]).output().loc["r2", "predicted"] == pytest.approx(
        fit.combine(["a", "b"]).predict(data)["r2"]
    )
    product = mc.ols("y ~ a * b", data).fit()
    assert_allclose(product.center().output(), product.output())


def test_an_edit_to_the_table_changes_nothing(data):
    fit = mc.ols("y ~ a + b", data).fit()
    before = fit.output()
    data.loc["r2", "a"] = 99
    assert_frame_equal(fit.output(), before)


def test_rows_outside_the_subset_or_with_a_new_level_are_left_out(data):
    data = data.assign(g=data.g.astype(str).mask(data.index == "r5", "new"))
    found = mc.ols("y ~ a + g", data, subset=np.arange(30) < 20).fit().output()
    assert found.index.equals(data.index[:20].drop(["r5", "r7"]))


@pytest.mark.parametrize("options", [{}, {"time": "t"}])
def test_a_forecast_uses_the_lags_of_earlier_rows(options):
    data = mixed(12).assign(t=range(12))
    data.loc[11, "y"] = np.nan
    fit = mc.ols("y ~ lag(y) + lag(a)", data, **options).fit()
    found = fit.output()
    assert found.index.tolist() == list(range(1, 12))
    assert found.loc[11, "predicted"] == pytest.approx(fit.params @ [1, data.y[10], data.a[10]])


def test_new_rows_need_no_rows_of_the_fit(data):
    new = data[:8].assign(y=lambda table: np.exp(table.y))
    expected = mc.ols("y ~ a + b", data).fit().output()[:7].drop(columns=["student", "rstudent", "cooks_d", "dffits"])
    found = mc.ols("log(y) ~ a + b", lambda: [data.assign(y=np.exp(data.y))]).fit().output(new)
    assert_allclose(found[:7][expected.columns], expected, atol=1e-10)
    assert found.loc["r7"].isna().all()
    assert mc.ols("y ~ a + b", data).fit().output({"a": [0], "b": [5]})["residual"].isna().all()


def test_polars_and_aliased_columns(data):
    expected = mc.ols("y ~ a + b", data).fit().output()
    table = pl.DataFrame({name: data[name].to_numpy() for name in "aby"})
    with pytest.warns(mc.McdiagWarning):
        found = mc.ols("y ~ a + b + I(a - b)", table).fit().output()
    assert_allclose(found, expected)
    assert found.index.equals(pd.RangeIndex(30).drop(7))
