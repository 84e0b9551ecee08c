"""What mc.select accepts, what it refuses, and what it shows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed

PLAIN = "y ~ x1 + x2 + x3 + x4"
WITHOUT_A_FIT = {
    "table": lambda d: (d.drop(columns="y"),),
    "array": lambda d: (d.drop(columns="y").to_numpy(),),
    "one-sided": lambda d: ("~ . - y", d),
    "chunks alone": lambda d: ([d.drop(columns="y")[:6], d.drop(columns="y")[6:]],),
    "correlations alone": lambda d: (mc.from_correlation(d.drop(columns="y").corr(), nobs=13),),
    "covariance": lambda d: (mc.from_covariance(mc.ols(PLAIN, d).fit().cov_params()),),
    "ridge": lambda d: (mc.ridge(PLAIN, d).fit(0.1),),
    "quantiles": lambda d: (smf.quantreg(PLAIN, d).fit(),),
    "GLS": lambda d: (smf.gls(PLAIN, d).fit(),),
    "selection": lambda d: (mc.select(d.drop(columns="y"), threshold=300),),
}
WITH_A_FIT = {
    "formula": lambda d: (PLAIN, d),
    "chunks": lambda d: (PLAIN, [d[:6], d[6:]]),
    "correlations": lambda d: (PLAIN, mc.from_correlation(d.corr(), nobs=13)),
    "model": lambda d: (mc.ols(PLAIN, d),),
    "fit": lambda d: (mc.ols(PLAIN, d).fit(),),
    "statsmodels": lambda d: (smf.ols(PLAIN, d).fit(),),
    "statsmodels GLM": lambda d: (smf.glm(PLAIN, d).fit(),),
    "selection": lambda d: (mc.select(PLAIN, d, threshold=300),),
}


@pytest.mark.parametrize("source", [*WITHOUT_A_FIT.values(), *WITH_A_FIT.values()], ids=[*WITHOUT_A_FIT, *WITH_A_FIT])
def test_every_source_gives_the_same_screen(hald, source):
    chosen = pickle.loads(pickle.dumps(mc.select(*source(hald))))
    assert chosen.kept == ["x1", "x2", "x3"] and chosen.represented_by.to_dict() == {"x4": "x2"}
    assert_allclose(chosen.representation["r_squared"], smf.ols("x4 ~ x1 + x2 + x3", hald).fit().rsquared)
    assert_allclose(mc.vif(chosen).largest, mc.vif(hald[chosen.kept]).largest)
    assert str(chosen).splitlines()[2].startswith("Keep 3 of the 4 terms: x1, x2 and x3. Leave out x4.")
    assert mc.select(*source(hald), prefer="x4").dropped == ["x2"]
    assert mc.select(*source(hald), criterion="correlation").dropped == ["x2", "x1"]
    before = str(chosen)
    chosen.remove_data()
    assert str(chosen) == before


@pytest.mark.parametrize("name", WITH_A_FIT)
def test_a_response_is_fitted(hald, name):
    chosen = mc.select(*WITH_A_FIT[name](hald), criterion="bic")
    assert chosen.formula == "y ~ x1 + x2" and list(chosen.results.params.index) == ["Intercept", "x1", "x2"]


@pytest.mark.parametrize("name", WITHOUT_A_FIT)
def test_what_needs_a_fit_explains_itself(hald, name):
    source = WITHOUT_A_FIT[name](hald)
    chosen = mc.select(*source)
    assert not hasattr(chosen, "results") and list(chosen.to_frame()) == ["action", "term", "vif"]
    for call in (lambda: chosen.results, lambda: chosen.predict(hald), lambda: mc.compare(chosen)):
        with pytest.raises(mc.McdiagError, match=r"terms in \.kept"):
            call()
    with pytest.raises(mc.McdiagError, match="compares fits"):
        mc.select(*source, criterion="aic")


def test_a_constant_response_stops_only_the_fit(hald):
    chosen = mc.select(PLAIN, hald.assign(y=1.0))
    assert chosen.dropped == ["x4"] and "The response y is constant" in " ".join(str(chosen).split())
    with pytest.raises(mc.DataError, match="is constant"):
        mc.select(PLAIN, hald.assign(y=1.0), "aic")


def test_rows_can_be_weighted_chosen_and_clustered():
    data, rows = mixed(), {"weights": "w", "subset": "c > 1", "cluster": "g"}
    expected = mc.ols("y ~ a + b + c", data, **rows).fit().select().results.to_frame()
    pd.testing.assert_frame_equal(mc.select("y ~ a + b + c", data, **rows).results.to_frame(), expected)


@pytest.mark.parametrize("model", [smf.gls, smf.quantreg, smf.rlm, smf.ols])
def test_an_outside_fit_keeps_a_variable_while_its_square_stays(model):
    fit = model("y ~ I(z ** 2) + z + a", mixed().assign(z=lambda d: (d.k > 3) + 0.001 * d.c)).fit()
    assert mc.select(fit).kept == mc.select(fit, criterion="correlation").kept == ["z", "a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "aic", "prefer": ["x1"]}, "use keep"),
        ({"prefer": ["x1"], "direction": "backward"}, "only forward"),
        ({"criterion": "correlation", "direction": "both"}, "only backward"),
        ({"criterion": "correlation", "threshold": 10}, "from 0 to 1"),
        ({"prefer": {"x1", "x2"}}, "a set has none"),
        ({"prefer": ["x5"]}, "not a term"),
        ({"treshold": 5}, "Did you mean 'threshold'"),
    ],
)
def test_misused_arguments(hald, options, message):
    with pytest.raises(mc.McdiagError, match=message):
        mc.select(PLAIN, hald, **options)


def test_a_criterion_in_place_of_the_data_is_pointed_out(hald):
    with pytest.raises(mc.McdiagError, match='criterion="correlation"'):
        mc.select(hald, "correlation")


def test_a_term_that_is_poorly_represented_is_named():
    rng = np.random.default_rng(0)
    a, gap, other = rng.standard_normal((3, 200))
    table = pd.DataFrame({"a": a, "b": a + 0.35 * gap, "c": other + 0.7 * gap})
    assert "less than half the variance of c," in " ".join(str(mc.select(table, prefer="a")).split())
    assert "c" in mc.select(table, prefer="a", keep="c").kept


def test_the_dendrogram_joins_at_the_weakest_correlation(hald):
    correlations = hald.drop(columns="y").corr().abs()
    ax = mc.select(hald.drop(columns="y")).plot_clusters()
    joins = [bracket[1, 0] for bracket in ax.collections[0].get_segments()]
    assert_allclose(joins, [correlations.x2.x4, correlations.x1.x3, correlations.x3.x4])
    bold = {text.get_text() for text in ax.get_yticklabels() if text.get_fontweight() == "bold"}
    assert bold == {"x1", "x2", "x3"}
    with pytest.raises(mc.DataError, match="nothing to cluster"):
        mc.select(hald[["x1"]]).plot_clusters()


def test_with_no_response_the_plot_shows_what_decided_each_step(cars):
    chosen = mc.select(cars, threshold=4)
    assert_allclose(chosen.plot().lines[0].get_xdata(), chosen.steps["vif"][1:])
    assert mc.select(cars, threshold=np.inf).plot().texts[0].get_text() == "No term was added or dropped."
