"""Tuning and selection go by what the rows are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, panel, sentences


@pytest.fixture
def by_cluster():
    """The predictors vary only between clusters, and have no effect."""
    cluster = np.repeat(np.arange(30), 20)
    table = noise([*"abcdefgh", "y"], 30).iloc[cluster].reset_index(drop=True)
    table["y"] += 0.3 * noise("e", 600, 1).e
    return table.assign(cluster=cluster)


@pytest.mark.parametrize(
    ("fit", "rule"),
    [
        (lambda: mc.ols("y ~ a + b", panel()).fit(), "loo"),
        (lambda: mc.ols("y ~ a + b | g", mixed()).fit(), "loo"),
        (lambda: mc.ols("y ~ a + b | firm", panel()).fit(), "cv"),
        (lambda: mc.ols("y ~ a + b", panel(), cluster="firm").fit(), "cv"),
        (lambda: mc.ols("y ~ a + b", panel(), unit="firm", time="year").fit(), "cv"),
        (lambda: mc.ols("y ~ a + b", panel()).fit("HAC", {"maxlags": 2}), "cv"),
        (lambda: mc.ols("y ~ a + b", [panel(), panel(seed=1)]).fit(), "gcv"),
        (lambda: mc.ols("y ~ a + b", noise("aby", 10_001)).fit(), "gcv"),
        (lambda: mc.glm("y > 0 ~ a + b", noise("aby", 10_001), "binomial").fit(), "loo"),
        (lambda: mc.glm("y > 0 ~ a + b", panel(), "binomial", cluster="firm").fit(), "cv"),
    ],
)
def test_ridges_default_rule(fit, rule):
    assert fit().ridge().rule == rule


def test_options_of_folds_ask_for_them(hald):
    assert mc.ridge("y ~ .", hald).fit(cv=5).k == mc.ridge("y ~ .", hald).fit("cv", cv=5).k


def test_a_row_that_kept_terms_fit_exactly_has_no_say_in_k():
    data = mixed().assign(first=np.arange(60) == 0)
    ridge = mc.ridge("y ~ first + a + b + c", data).fit(keep=["first"])
    assert ridge.rule == "loo" and ridge.k == pytest.approx(mc.ridge("y ~ a + b + c", data[1:]).fit().k, rel=0.05)


@pytest.mark.parametrize("make", [mc.ols, mc.glm])
def test_leaving_out_one_leaves_out_a_cluster(by_cluster, make):
    fit = make("y ~ .", by_cluster, cluster="cluster").fit()
    plain = make("y ~ . - cluster", by_cluster).fit()
    assert fit.ridge("loo").k == plain.ridge("cv", cv=by_cluster.cluster).k > 100 * plain.ridge("loo").k
    assert mc.compare(fit, fit.update(". ~ 1"), cv="loo").criteria.iloc[:, -2].argmin() == 1


@pytest.mark.parametrize(("firms", "left_out"), [(4, "year"), (5, "firm")])
def test_leaving_out_one_leaves_out_a_unit_if_there_are_five(firms, left_out):
    data = panel(firms, gaps=False)
    fit, plain = mc.ols("y ~ a + b", data, unit="firm", time="year").fit(), mc.ols("y ~ a + b", data).fit()
    found, expected = mc.compare(fit, cv="loo"), mc.compare(plain, cv=data[left_out])
    assert_allclose(found.criteria["cv_rmse"], expected.criteria["cv_rmse"])


def eliminated(fit):
    """Backward by the p-values that each fit prints."""
    while len(fit.params) > 1 and (worst := fit.pvalues.iloc[1:]).max() > 0.05:
        fit = fit.update(f". ~ . - {worst.idxmax()}")
    return list(fit.params.index[1:])


@pytest.mark.parametrize(
    "make",
    [
        lambda t: mc.ols("y ~ .", t, cluster="cluster").fit(),
        lambda t: mc.ols("y ~ . - cluster", t).fit("HAC", {"maxlags": 30}),
        lambda t: mc.ols("y ~ . - cluster", t[::20], sampling_weights=np.exp(t.a[::20])).fit(),
        lambda t: mc.glm("y > 0 ~ a + b + c + d", t, "binomial", cluster="cluster").fit(),
    ],
)
def test_selection_by_p_uses_the_fits_covariance(by_cluster, make):
    fit = make(by_cluster)
    chosen = fit.select("p")
    assert chosen.kept == eliminated(fit) and f"own {fit.cov_type} covariance" in sentences(chosen)
    assert chosen.steps.p[1] == pytest.approx(fit.pvalues.iloc[1:].max())
    forward = fit.select("p", "forward", 0.99)
    assert forward.steps.p[1] == pytest.approx(fit.update(f". ~ {forward.steps.term[1]}").pvalues.iloc[1])


def test_and_so_does_its_replay(by_cluster):
    def made(table):
        return mc.ols("y ~ a + b + c + d", table, cluster="cluster").fit().select("p", threshold=0.3).results

    folds, errors = by_cluster.cluster % 3, []
    for fold in range(3):
        errors += list(by_cluster.y[folds == fold] - made(by_cluster[folds != fold]).predict(by_cluster[folds == fold]))
    assert_allclose(mc.compare(made(by_cluster), cv=folds).criteria.cv_rmse, np.sqrt(np.mean(np.square(errors))))
    counts = np.bincount(np.random.default_rng(0).integers(30, size=(2, 30))[0], minlength=30)
    parts = [by_cluster[by_cluster.cluster == cluster] for cluster in np.repeat(np.arange(30), counts)]
    drawn = made(pd.concat([part.assign(cluster=i) for i, part in enumerate(parts)]))
    draw = made(by_cluster).bootstrap(2).draws.iloc[0]
    assert_allclose(draw, drawn.params.reindex(draw.index, fill_value=0))


def test_an_aliased_term_goes_first(by_cluster):
    with pytest.warns(mc.McdiagWarning):
        fit = mc.ols("y ~ a + b + I(a + b) + c", by_cluster, cluster="cluster").fit()
    assert fit.select("p").steps.term[1] == "I(a + b)"
    with pytest.raises(mc.McdiagError, match="ordinary F tests"):
        fit.select("p").summary(style="sas")


@pytest.mark.parametrize("periods", [2, 5])
def test_the_error_beside_effects_is_not_below_the_noise(periods):
    fit = mc.ols("y ~ a + b | firm", panel(2000, periods, gaps=False)).fit()
    assert mc.compare(fit, cv=10).criteria.cv_rmse.item() == pytest.approx(fit.rmse, rel=0.005)


def test_the_elastic_net_is_glmnets_whatever_the_units():
    expected = json.loads((Path(__file__).parent.parent / "reference/rows.json").read_text())["elastic_net"]
    credit, right = mc.datasets.load("credit"), "~ Income + Limit + Rating + Age"
    assert_allclose(mc.lasso(f"Balance {right}", credit).fit(20, l1_ratio=0.3).params, expected, rtol=1e-6)
    plain, scaled = (mc.lasso(f"{y} {right}", credit).fit(l1_ratio=0.3) for y in ("Balance", "Balance / 1000"))
    assert_allclose(plain.params, 1000 * scaled.params)
