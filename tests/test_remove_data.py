"""Every result either holds no rows or can discard them, and leaves its fit alone."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc
from mcdiag.report.summary import Result
from tests.models.test_glm import made_up

ROWS = 2000
RIGHT = "x1 + x2 + x3 + g"


@pytest.fixture(scope="module")
def data():
    table = made_up(ROWS).set_axis([f"person {i}" for i in range(ROWS)])
    return table.assign(x2=table.x1 + 0.5 * (table.x2 - table.x1), period=np.arange(ROWS) // 20)


def shifted_by_a_column(data):
    def shifted(x):
        return x - data.x3.mean()

    return mc.ols("shifted(size) ~ shifted(x1) + x2 + x3 + g", data).fit()


FITS = {
    "ols": lambda data: mc.ols(f"size ~ {RIGHT}", data, weights="time").fit(),
    "powers": lambda data: mc.ols(f"size ~ {RIGHT} + time + I(time^2)", data).fit("HC1"),
    "panel": lambda data: mc.ols(f"size ~ {RIGHT} | unit", data, cluster="unit", unit="unit", time="period").fit(),
    "closure": shifted_by_a_column,
    "glm": lambda data: mc.glm(f"cbind(yes, no + 1) ~ {RIGHT} + offset(time)", data, "binomial").fit(),
}
OF_ANY_FIT = {
    "vif": lambda fit: fit.vif(),
    "overall": lambda fit: fit.vif().overall,
    "collin": lambda fit: fit.collin(),
    "pca": lambda fit: fit.pca(),
    "sparse pca": lambda fit: fit.sparse_pca(1, nonzero=2),
    "diagnosis": lambda fit: fit.diagnose(),
    "estimable": lambda fit: fit.estimable(),
    "importance": lambda fit: fit.importance(),
    "selection": lambda fit: fit.select("bic"),
    "screen": lambda fit: mc.select(fit.ridge(0.1)),
    "bootstrap": lambda fit: fit.bootstrap(5),
    "refit": lambda fit: fit.combine(["x2", "x3"]),
    "ridge": lambda fit: fit.ridge("cv", cv=3),
    "ridge vif": lambda fit: fit.ridge(0.1).vif(),
    "ridge trace": lambda fit: fit.ridge(0.1).trace([0.1, 1]),
    "pcr": lambda fit: fit.pcr(2),
    "comparison": lambda fit: mc.compare(fit, fit.ridge(0.1), fit.select("vif"), cv=3),
}
OF_LEAST_SQUARES = {
    "stability": lambda fit: fit.stability(),
    "subsets": lambda fit: fit.subsets(),
    "simulation": lambda fit: mc.simulate(fit, n=3),
    "suggested rows": lambda fit: fit.suggest_rows(2),
    "restricted": lambda fit: fit.restrict("x2 = x3"),
    "pls": lambda fit: fit.pls(2),
    "lasso": lambda fit: fit.lasso(0.1),
    "lasso trace": lambda fit: fit.lasso(0.1).trace([0.1, 1]),
    "sparse pcr": lambda fit: fit.sparse_pcr(2, nonzero=2),
    "bias and variance": lambda fit: fit.ridge(0.1).trace([0.1, 1]).bias_variance(),
    "leaving one out": lambda fit: mc.compare(fit, cv="loo"),
    "restricted comparison": lambda fit: mc.compare(fit, fit.restrict("x2 = x3"), fit.pls(1)),
}
OF_A_GLM = {"firth": lambda fit: fit.firth()}
MADE = OF_ANY_FIT | OF_LEAST_SQUARES | OF_A_GLM
CASES = [
    (fit, made)
    for fit in FITS
    for made in OF_ANY_FIT | (OF_A_GLM if fit == "glm" else OF_LEAST_SQUARES)
    if made != "suggested rows" or fit != "panel"
]


@pytest.mark.parametrize(("kind", "made"), CASES)
def test_no_row_stays_in_a_pickle(data, kind, made):
    fit = FITS[kind](data)
    result = MADE[made](fit)
    printed, fitted = str(MADE[made](fit)), fit.predict()
    if hasattr(result, "remove_data"):
        result.remove_data()
        result.remove_data()
    stored = pickle.dumps(result)
    assert not any(data[name].iloc[777].tobytes() in stored for name in ("x1", "x2", "x3", "size", "time"))
    assert b"person 777" not in stored
    assert not values_by_row(result)
    assert str(result) == str(pickle.loads(stored)) == printed
    assert fit.predict().equals(fitted)


def values_by_row(result):
    """The arrays in a pickle that have an entry for each row, whatever has been done to their values."""
    found = []

    class Watching(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray | pd.Index) and ROWS in value.shape:
                found.append(value)
            return NotImplemented

    Watching(io.BytesIO()).dump(result)
    return found


def test_every_kind_of_result_is_tried(data):
    tried = {type(MADE[made](FITS[kind](data))) for kind, made in CASES if kind in ("ols", "glm")}
    tried |= {type(make(FITS["glm"](data))) for make in (MADE["refit"], MADE["ridge"])}
    public = [getattr(mc, name) for name in mc.__all__]
    assert {kind for kind in public if isinstance(kind, type) and issubclass(kind, Result)} <= {
        base for kind in tried for base in kind.__mro__
    }


def test_what_was_worked_out_for_each_row_goes_too(data):
    fit = FITS["ols"](data)
    for result, name in ((fit.pca(), "scores"), (fit.stability(), "rows")):
        assert len(getattr(result, name)) == ROWS and values_by_row(result)
        result.remove_data()
        assert not values_by_row(result)
        with pytest.raises(mc.DataError, match="individual rows"):
            getattr(result, name)


def test_a_comparison_still_prints_for_a_paper(data):
    fit = FITS["powers"](data)
    comparison = mc.compare(fit, fit.ridge(0.1), fit.restrict("x2 = x3"), test=data)
    printed = str(comparison.summary(style="paper"))
    comparison.remove_data()
    assert str(comparison.summary(style="paper")) == printed


@pytest.mark.parametrize("make", [mc.vif, mc.pca, mc.diagnose, mc.select])
def test_a_wide_table_leaves_only_a_triangle(make):
    result = make(pd.DataFrame(np.random.default_rng(0).normal(size=(12, 40))))
    printed = str(result)
    result.remove_data()
    assert str(result) == printed and not np.tril(result._predictors.about_means.root, -1).any()
