"""Each figure in SAS's listing of a selection, against statsmodels' fit at that step."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, sentences
from tests.quoted import assert_quotes, vifs_of


def fitted(terms, data):
    return smf.ols(f"y ~ {' + '.join(terms) or 1}", data).fit()


def cp(fit, full):
    return fit.ssr / full.scale - fit.nobs + 2 * len(fit.params)


@pytest.mark.parametrize("direction", ["stepwise", "backward", "forward"])
@pytest.mark.parametrize("has_a_factor", [False, True])
def test_each_step_has_the_f_test_of_its_two_models(hald, direction, has_a_factor):
    data, terms = (mixed(40), ["a", "b", "c", "g", "h"]) if has_a_factor else (hald, ["x1", "x2", "x3", "x4"])
    full, selection = fitted(terms, data), mc.select(f"y ~ {' + '.join(terms)}", data, "p", direction=direction)
    summary, model = selection.summary(style="sas"), set(terms if direction == "backward" else [])
    for _, step in summary.tables[-1].iterrows():
        entered, removed = ({step.get(f"Variable {what}") or ""} - {""} for what in ("Entered", "Removed"))
        before, model = fitted(sorted(model), data), (model | entered) - removed
        after = fitted(sorted(model), data)
        f, p, _ = after.compare_f_test(before) if entered else before.compare_f_test(after)
        expected = [len(model), abs(after.rsquared - before.rsquared), after.rsquared, cp(after, full), f, p]
        assert_allclose(step.iloc[-6:].astype(float), expected)
    text = sentences(summary)
    assert model == set(selection.kept) and f"final model: {' '.join(selection.kept)}" in text
    assert ("SLENTRY" in text, "SLSTAY" in text) == (direction != "backward", direction != "forward")


def test_the_details_of_a_step_are_those_of_its_fit(hald):
    summary = mc.select("y ~ .", hald, "p", direction="forward", keep=["x3"]).summary(style="sas", details=True)
    variance, estimates = summary.tables[-3:-1]
    terms = estimates.index[1:].tolist()
    fit, vifs = fitted(terms, hald), vifs_of(hald[terms])
    assert_allclose(variance["Sum of Squares"].astype(float), [fit.ess, fit.ssr, fit.centered_tss])
    expected = [fit.params, fit.bse, fit.tvalues**2 * fit.scale, fit.tvalues**2, fit.pvalues]
    assert_allclose(estimates, np.transpose(expected))
    last = sentences(summary).rpartition("Parameter Estimates")[2]
    assert_quotes(last, "condition number: #, # ", vifs.max(), len(terms) * vifs.sum())
    assert "First Variables Entered" in sentences(summary)


def test_a_listing_of_subsets_has_the_criteria_of_each_fit(hald):
    full = fitted(["x1", "x2", "x3", "x4"], hald)
    for _, row in mc.ols("y ~ .", hald).fit().subsets(best=2).summary(style="sas").tables[-1].iterrows():
        fit = fitted(row["Variables in Model"].split(), hald)
        misfit, count = 13 * np.log(fit.ssr / 13), len(fit.params)
        expected = [fit.rsquared, fit.rsquared_adj, cp(fit, full), misfit + 2 * count, misfit + np.log(13) * count]
        assert_allclose(row.iloc[:5].astype(float), expected)
