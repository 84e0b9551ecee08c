"""CR2 errors and their degrees of freedom, and clusters in two ways."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import mcdiag as mc
from mcdiag.core.inference import cr2, satterthwaite
from tests.made_up import noise, panel, sentences

REFERENCE = Path(__file__).parent.parent / "reference"
CLUB_SANDWICH = json.loads((REFERENCE / "clusters.json").read_text())
FIXEST = json.loads((REFERENCE / "rows.json").read_text())["two_way"]
SLOPES = ["Income", "Limit", "Rating"]


@pytest.mark.parametrize("r", CLUB_SANDWICH, ids=lambda r: f"{r['effects']} by {r['cluster']}")
def test_against_clubsandwich(r):
    effects = f" | {' + '.join(r['effects'])}" if r["effects"] else ""
    credit = mc.datasets.load("credit")
    fit = mc.ols(f"Balance ~ {' + '.join(SLOPES)}{effects}", credit, cluster=r["cluster"]).fit()
    table, joint = fit.to_frame().loc[SLOPES], fit.f_test(SLOPES)
    assert_allclose([table.se, table.p], [r["bse"], r["pvalues"]], rtol=1e-6)
    assert_allclose(table.upper - table.estimate, stats.t.isf(0.025, r["df"]) * r["bse"], rtol=1e-6)
    assert_allclose(fit.conf_int().loc[SLOPES], table[["lower", "upper"]])
    assert_allclose([joint.fvalue, joint.df_denom, joint.pvalue], r["joint"], rtol=1e-6)
    assert_allclose([fit.fvalue, fit.f_pvalue], [joint.fvalue, joint.pvalue])
    assert_allclose(fit.t_test(SLOPES).pvalue, r["pvalues"], rtol=1e-6)


@pytest.mark.parametrize("r", FIXEST, ids=lambda r: r["formula"])
def test_two_ways_against_fixest(r):
    fit = mc.ols(r["formula"], mc.datasets.load("credit"), cluster=r["cluster"]).fit()
    assert_allclose([fit.bse, fit.pvalues], [r["bse"], r["pvalues"]], rtol=1e-5)
    assert any(each["is_indefinite"] for each in FIXEST)


def by_definition(x, residuals, clusters, contrast):
    """The error and the degrees of freedom, from n x n matrices."""
    influence, rest = np.linalg.pinv(x).T @ contrast, np.eye(len(x)) - x @ np.linalg.pinv(x)
    parts = []
    for label in np.unique(clusters):
        own = clusters == label
        parts.append(rest[:, own] @ np.linalg.solve(linalg.sqrtm(rest[np.ix_(own, own)]).real, influence[own]))
    products = np.array(parts) @ np.array(parts).T
    return np.linalg.norm(np.array(parts) @ residuals), np.trace(products) ** 2 / (products**2).sum()


@pytest.mark.parametrize("count", [4, 40, 250])
def test_a_weighted_prediction_by_definition(count):
    generator = np.random.default_rng(0)
    data = noise("aby", 500).assign(firm=generator.integers(count, size=500), w=generator.uniform(0.2, 3, 500))
    fit, roots = mc.ols("y ~ a + b", data, weights="w", cluster="firm").fit(), np.sqrt(data.w.to_numpy())
    x = np.column_stack([np.ones(500), data.a, data.b])
    error, df = by_definition(x * roots[:, None], fit.resid * roots, data.firm.to_numpy(), x[7])
    found = fit.get_prediction(data).summary_frame().iloc[7]
    assert_allclose([found.mean_se, found.mean_ci_upper - found["mean"]], [error, error * stats.t.isf(0.025, df)])


def test_a_glm_by_definition():
    data = panel().assign(hit=lambda t: (t.y > 0) + 0)
    fit = mc.glm("hit ~ a + b", data, "binomial", cluster="firm").fit()
    x = np.column_stack([np.ones(len(data)), data.a, data.b]) * np.sqrt(fit.mu * (1 - fit.mu))[:, None]
    error, df = by_definition(x, fit.resid_pearson, data.firm.to_numpy(), np.eye(3)[2])
    assert_allclose([fit.bse["b"], fit.pvalues["b"]], [error, 2 * stats.t.sf(abs(fit.params["b"]) / error, df)], 1e-6)


def test_among_many_clusters_the_pairs_hardly_count(monkeypatch):
    data = noise("aby", 3000).assign(firm=np.arange(3000) // 3)
    exact = mc.ols("y ~ a + b", data, cluster="firm").fit().f_test("a, b").df_denom
    monkeypatch.setattr(satterthwaite, "MOST_WORK_ON_PAIRS", 1e3)
    assert 1 < mc.ols("y ~ a + b", data, cluster="firm").fit().f_test("a, b").df_denom / exact < 1.01


def test_few_uneven_clusters_are_covered():
    """A treatment in 3 of 10 clusters, which differ in size and share a shock."""
    generator, covered, rejected = np.random.default_rng(0), {"CR2": 0, "CR1": 0}, 0
    firm = np.repeat(np.arange(10), [60, 5, 5, 40, 20, 10, 5, 5, 5, 5])
    data = pd.DataFrame({"firm": firm, "treated": (firm < 3) + 0, "x": generator.normal(size=len(firm))})
    for _ in range(300):
        y = 0.5 * generator.normal(size=10)[firm] + generator.normal(size=len(firm))
        model = mc.ols("y ~ treated + x", data.assign(y=y), cluster="firm")
        for kind in covered:
            covered[kind] += model.fit(kind).pvalues["treated"] > 0.05
        rejected += model.fit().f_pvalue < 0.05
    assert covered["CR1"] < 0.85 * 300 < 0.92 * 300 < covered["CR2"] and rejected < 0.08 * 300


@pytest.mark.parametrize("kind", ["CR2", "CR1"])
@pytest.mark.parametrize("effects", ["firm", "firm + year", "year + firm"])
def test_a_clusters_own_trend_has_no_error(kind, effects):
    data = panel().assign(trend=lambda t: (t.firm == "f3") * (t.year - 2000), w=lambda t: np.exp(t.b))
    fit = mc.ols(f"y ~ a + trend | {effects}", data, weights="w", cluster="firm").fit(kind)
    assert np.isnan(fit.bse["trend"]) and fit.bse["a"] > 0 and "rests on a single cluster" in sentences(fit)


def test_effects_out_of_reach_are_said_to_be(monkeypatch):
    data = panel(40)
    exact = mc.ols("y ~ a + b | firm + year", data, cluster="firm").fit()
    monkeypatch.setattr(cr2, "MOST_SPANNING_LEVELS", 3)
    near = mc.ols("y ~ a + b | firm + year", data, cluster="firm").fit()
    assert_allclose(near.bse, exact.bse, rtol=0.01)
    assert "on the absorbed columns" in sentences(near) and "on the absorbed columns" not in sentences(exact)
    assert 'cov_type="CR1"' in sentences(exact)


@pytest.mark.parametrize(
    "make",
    [
        lambda data: mc.ols("y ~ a + b", data, cluster="firm").fit(),
        lambda data: mc.ols("y ~ a + b", data, cluster="firm").fit().restrict("a = 1"),
        lambda data: mc.pcr("y ~ a + b", data, cluster="firm").fit(1),
        lambda data: mc.glm("y > 0 ~ a + b", data, "binomial", cluster="firm").fit(),
    ],
)
def test_the_summary_outlives_the_rows(make):
    fit, printed = make(panel(60, 2)), make(panel(60, 2))
    text = str(printed)
    fit.remove_data()
    stored = pickle.dumps(fit)
    assert str(pickle.loads(stored)) == text and len(stored) < len(pickle.dumps(printed)) - 5000


def test_a_new_test_needs_the_rows():
    fit = mc.ols("y ~ a + b", panel(), cluster="firm").fit()
    fit.remove_data()
    with pytest.raises(mc.DataError, match='cov_type="CR1"'):
        fit.t_test("a = b")
