"""Under an exact dependence, nothing settles a coefficient or predicts a row that the data do not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.models.test_glm import made_up

pytestmark = pytest.mark.filterwarnings("ignore:.*exact")
RIGHT = "x1 + x3 + total + time + x2"
FITS = {
    "ols": lambda data: mc.ols(f"count ~ {RIGHT}", data).fit(),
    "glm": lambda data: mc.glm(f"count ~ {RIGHT}", data, "poisson").fit(),
    "restricted": lambda data: FITS["ols"](data).restrict("x2 = 0.1 * time"),
    "selected": lambda data: FITS["glm"](data).select("vif", keep=["x1", "x3", "total", "time"]).results,
}
every_fit = pytest.mark.parametrize("make", FITS.values(), ids=list(FITS))


def table(seed=0, constant=0):
    data = made_up(seed=seed)
    return data.assign(total=data.x1 + data.x3 + constant)


@pytest.fixture
def new():
    """The first five rows break the dependence."""
    rows = table(1)[:30]
    return rows.assign(total=rows.total + (rows.index < 5))


@every_fit
@pytest.mark.parametrize("constant", [0, 3])
def test_a_bootstrap_settles_only_what_is_estimable(make, constant):
    again = make(table(constant=constant)).bootstrap(40)
    frame, open_ones = again.to_frame(), ["x1", "x3", "total", *["Intercept"] * bool(constant)]
    assert frame.loc[open_ones, ["se", "lower", "upper", "same_sign"]].isna().all(axis=None)
    assert frame.loc[["time", *["Intercept"] * (not constant)]].notna().all(axis=None)
    assert "settle the sign of time" in " ".join(str(again).split())


def test_a_restriction_can_settle_the_dependence(new):
    fit = FITS["ols"](table()).restrict("total = 0")
    assert fit.bootstrap(40).to_frame().loc["x3", "same_sign"] == 1
    assert_allclose(
        mc.compare(fit, test=new).criteria["test_rmse"], (new["count"] - fit.predict(new)).pow(2).mean() ** 0.5
    )


@every_fit
def test_only_what_is_estimable_gets_stars(make):
    lines = str(make(table(constant=30)).summary(style="paper")).splitlines()
    assert {line.split()[0] for line in lines if line.endswith("*")} <= {"time", "x2"}


@every_fit
def test_rows_that_break_the_dependence_are_not_predicted(make, new):
    fit = make(table())
    with pytest.warns(mc.McdiagWarning, match="5 new rows") as caught:
        frame = fit.get_prediction(new).summary_frame()
    assert len(caught) == 1
    assert frame[:5].isna().all(axis=None) and frame[5:].notna().all(axis=None)
    with pytest.warns(mc.McdiagWarning, match="5 new rows"):
        assert np.array_equal(fit.predict(new).isna(), new.index < 5)


@every_fit
def test_nor_are_they_scored(make, new):
    fit = make(table())
    comparison = mc.compare(fit, test=new)
    assert_allclose(comparison.criteria, mc.compare(fit, test=new[5:]).criteria)
    assert "5 rows in which an exact dependence" in " ".join(str(comparison).split())


def test_a_glm_tests_no_term_in_the_dependence():
    fit = FITS["glm"](table())
    tests = fit.wald_test_terms()
    assert tests["df"].tolist() == [0, 0, 0, 1, 1] and tests["pvalue"][:3].isna().all()
    assert_allclose(tests["pvalue"][3:], fit.pvalues[["time", "x2"]])
    assert "moves into x1 and x3" in " ".join(str(fit).split())
