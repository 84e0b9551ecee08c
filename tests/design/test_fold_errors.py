"""Held-out errors with fixed effects, weights and seeds, against their definitions."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import mcdiag as mc
from tests.made_up import mixed, noise, panel, sentences


def test_a_held_out_unit_has_its_own_effect_and_pays_a_degree_of_freedom_for_it():
    data = panel(firms=8, years=4, gaps=False)
    within = data[["a", "b", "y"]] - data.groupby("firm")[["a", "b", "y"]].transform("mean")
    folds = data.firm.str[1:].astype(int) % 4
    total = 0
    for fold in range(4):
        fit, rows = smf.ols("y ~ 0 + a + b", within[folds != fold]).fit(), within[folds == fold]
        total += ((rows.y - fit.predict(rows)) ** 2).sum()
    found = mc.compare(mc.ols("y ~ a + b | firm", data).fit(), cv=folds).criteria["cv_rmse"].item()
    assert found == pytest.approx(np.sqrt(total / (32 - 8)))


def test_leaving_out_each_weighted_row_is_refitting():
    data = mixed(15).assign(w=lambda d: d.w / 10)
    fits = {row: smf.wls("y ~ a + c", data.drop(row), weights=data.w.drop(row)).fit() for row in data.index}
    misses = np.array([data.y[row] - fit.predict(data.loc[[row]]).item() for row, fit in fits.items()])
    found = mc.compare(mc.ols("y ~ a + c", data, weights="w").fit(), cv="loo").criteria["cv_rmse"].item()
    assert found == pytest.approx(np.sqrt(np.average(misses**2, weights=data.w)))


def test_the_seed_deals_the_folds():
    fit = mc.ols("y ~ a + c", mixed()).fit()
    first, again, other = (mc.compare(fit, cv=5, seed=seed).criteria["cv_rmse"].item() for seed in (1, 1, 2))
    assert first == again != other


def test_a_test_table_of_periods_is_judged_in_their_order_whatever_that_of_its_rows():
    data = noise("aby", 200).ewm(alpha=0.3).mean().assign(year=range(200), y=lambda d: d.y + d.a + 0.4 * d.b)
    fits = [mc.ols(formula, data[:100], time="year").fit() for formula in ("y ~ a", "y ~ a + b")]
    in_order, shuffled = (
        mc.compare(*fits, test=rows) for rows in (data[100:], data[100:].sample(frac=1, random_state=0))
    )
    assert "blocks of consecutive rows" in sentences(in_order) and sentences(shuffled) == sentences(in_order)
    assert sentences(mc.compare(*fits, test=data[100:].drop(columns="year"))) == sentences(in_order)


def test_rows_that_share_only_their_labels_and_predictors_with_the_fit_are_new():
    data = noise("ay", 30)
    fit = mc.ols("y ~ a", data).fit()
    repeated, new = (sentences(mc.compare(fit, test=rows)) for rows in (data, data.assign(y=data.y + 1)))
    elsewhere = sentences(mc.compare(fit, test=data.assign(y=data.y + 1).set_axis(range(30, 60))))
    assert new == elsewhere and len(repeated) > len(new)


def test_nested_clusters_are_held_out_by_the_wider_whichever_is_named_first():
    data = noise("ay", 60).assign(pupil=lambda d: d.index // 2, school=lambda d: d.index // 10)
    expected = mc.compare(mc.ols("y ~ a", data).fit(), cv=data.school).criteria["cv_rmse"].item()
    for clusters in (["pupil", "school"], ["school", "pupil"]):
        found = mc.compare(mc.ols("y ~ a", data, cluster=clusters).fit(), cv="loo").criteria["cv_rmse"].item()
        assert found == pytest.approx(expected)


def test_a_fits_error_without_each_row_is_the_same_beside_any_other_fit(hald):
    fit = mc.ols("y ~ .", hald).fit()
    alone = [mc.compare(each, cv="loo").criteria["cv_rmse"].item() for each in (fit, fit.ridge(0.1))]
    assert mc.compare(fit, fit.ridge(0.1), cv="loo").criteria["cv_rmse"].tolist() == pytest.approx(alone)
