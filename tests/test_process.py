"""What a fit does to the process around it: warning filters, memory, and what a pickle gives away."""

import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag import locking
from tests.made_up import mixed, noise, peak_bytes


def test_threads_take_turns_wherever_the_warning_filters_are_swapped(monkeypatch):
    data = mixed().assign(day=pd.date_range("2020", periods=60), b=lambda d: d.b.mask(d.index == 3))
    tables, theirs = [data, data.convert_dtypes(), pl.from_pandas(data)], smf.ols("y ~ a + g", data).fit()
    formula = "y ~ log(c) + C(k) + t + ifelse(b > 5 & g == 'p', a, 0) + b.shift(1) + as.numeric(day) + ns(w, 2)"
    unguarded, enter = [], warnings.catch_warnings.__enter__

    def work():
        for table in tables:
            fit = mc.ols(formula, table, subset="a > -2").fit("HC1")
            made = [fit, fit.diagnose(), fit.ridge(), fit.pcr(), fit.sparse_pcr(2, nonzero=2), fit.select("aic")]
            assert all(map(str, [*made, fit.vif(), fit.collin(), fit.stability(), mc.compare(fit, cv=3)]))
            assert fit.predict(table).notna().sum() > 50
        assert mc.wrap(theirs).nobs == mc.ols("y ~ a + g", [data]).nobs

    def watched(self):
        other = threading.Thread(target=lambda: locking._turn.acquire(blocking=False) and release())
        other.start()
        other.join()
        return enter(self)

    def release():
        unguarded.append(True)
        locking._turn.release()

    work()  # imports may set filters of their own
    monkeypatch.setattr(warnings.catch_warnings, "__enter__", watched)
    work()
    assert not unguarded


FITS = {
    "ols": lambda model: model.fit("cluster", {"groups": np.arange(60) % 7}),
    "ridge": lambda model: model.fit("HC1").ridge("cv"),
    "pcr": lambda model: model.fit().pcr(cv=np.arange(60) % 4),
    "sparse pcr": lambda model: model.fit().sparse_pcr(2, nonzero=2),
    "selection": lambda model: model.fit().select("bic"),
    "combined": lambda model: model.fit().combine(["a", "b"]),
}


@pytest.mark.parametrize("kind", FITS)
def test_every_fit_can_remove_its_rows(kind):
    data, knots = mixed().set_axis([f"person {i}" for i in range(60)]), [1.0, 2.0]  # noqa: F841

    def halved(x):
        return x / 2

    fit = FITS[kind](mc.ols("y ~ a + b + halved(c) + bs(w, knots=knots) + g", data))
    printed, expected = str(fit), fit.predict(data)
    assert len(fit.predict()) == 60 and (kind != "pcr" or len(fit.pca.scores) == 60)
    assert data.y.iloc[9].tobytes() in pickle.dumps(fit)
    fit.remove_data()
    stored = pickle.dumps(fit)
    assert b"person" not in stored and not any(data[name].iloc[9].tobytes() in stored for name in "yabcw")
    assert str(pickle.loads(stored)) == printed
    assert_allclose(pickle.loads(stored).predict(data), expected)
    with pytest.raises(mc.DataError, match="individual rows"):
        fit.predict()


@pytest.mark.parametrize(
    "term",
    [
        "by_closure(a)",
        "by_default(a)",
        "by_list(a)",
        "by_global(a)",
        "by_helper(a)",
        "name.map(lookup)",
        "I(a - average())",
    ],
)
def test_no_row_stays_in_what_the_formula_captured(term):
    table = mixed().assign(name=[f"person {i}" for i in range(60)])
    lookup, names, average = dict(zip(table.name, table.b, strict=True)), table.name.tolist()[:3], table.b.mean  # noqa: F841

    def by_closure(x):
        return x - table.a.mean()

    def by_default(x, other=table):
        return x / len(other)

    def by_list(x):
        return x * len(names)

    def by_helper(x):
        return by_list(x)

    by_global = eval("lambda x: x.map(lambda v: v / len(table))", {"table": table})  # noqa: F841

    fit = (
        mc.ols(f"y ~ c + {term}", table).fit().combine(["c", term])
        if "name" not in term
        else mc.ols(f"y ~ {term}", table).fit()
    )
    printed = str(fit)
    fit.remove_data()
    stored = pickle.dumps(fit)
    assert b"person" not in stored and table.b[5].tobytes() not in stored and str(pickle.loads(stored)) == printed
    with pytest.raises(mc.DataError, match="remove_data"):
        fit.predict(table)


def test_leaving_one_out_leaves_no_value_for_each_row():
    data = mixed()
    fit = mc.ridge("y ~ a + b", data, weights="w").fit("cv", cv="loo")
    fit.remove_data()
    assert data.w[9].tobytes() not in pickle.dumps(fit)


def test_a_wide_fit_keeps_no_difference_between_rows():
    table = noise([*range(40), "y"], 12)
    fit = mc.ridge("y ~ .", table).fit(1)
    expected = fit.params
    fit.remove_data()
    assert_allclose(fit.model.fit(1).params, expected)
    root = fit.design.about_means.root
    assert not np.tril(root, -1).any()


def test_a_wide_diagnosis_holds_no_square_matrix():
    table = noise(range(12_000), 20)
    assert peak_bytes(lambda: str(mc.diagnose(table))) < 50e6
    for call in (lambda: mc.diagnose(table).correlations, mc.ridge("`0` ~ .", table).fit(1).cov_params):
        with pytest.raises(mc.DataError, match="past the limit"):
            call()
