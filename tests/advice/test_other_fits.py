"""A call is offered only to a fit that can take it."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import mcdiag as mc
from tests.made_up import noise, sentences


@pytest.fixture
def panel():
    data = noise("abey", 120).assign(firm=np.arange(120) % 12, size=np.linspace(1, 2, 120))
    return data.assign(a=data.firm + 0.1 * data.a, n=np.random.default_rng(0).poisson(5, 120))


def calls_that_absorb(fit):
    return [step for step in fit.diagnose().next_steps if "|" in step]


@pytest.mark.parametrize("start", ["", "0 + "])
def test_absorbing_a_glms_dummies_changes_no_slope(panel, start):
    fit = mc.glm(f"n ~ {start}C(firm) + a + b + offset(log(size))", panel, "poisson").fit()
    (step,) = calls_that_absorb(fit)
    assert eval(step, {"mc": mc, "data": panel}).params.to_dict() == pytest.approx(fit.params[["a", "b"]].to_dict())


def test_firths_fit_is_told_to_keep_its_dummies_and_not_to_absorb_them(panel):
    fit = mc.glm("n ~ C(firm) + a + b", panel, "poisson").fit().firth()
    assert "Name the terms that you care about" in sentences(fit.diagnose()) and not calls_that_absorb(fit)


def test_no_new_model_is_written_for_an_exposure_that_no_formula_names(panel):
    fit = mc.wrap(smf.poisson("n ~ C(firm) + a + b", panel, exposure=panel["size"]).fit(disp=0))
    assert "they are absorbed" in sentences(fit.diagnose()) and not calls_that_absorb(fit)


@pytest.mark.parametrize(
    ("model", "cov_type", "has_rows", "is_offered"),
    [
        (mc.ols, "HC1", True, True),
        (mc.ols, None, False, True),
        (mc.ols, "HC1", False, False),
        (mc.glm, None, False, False),
    ],
)
def test_a_bound_is_offered_just_where_the_fit_can_be_made_again(panel, model, cov_type, has_rows, is_offered):
    fit = model("y ~ b + e", panel).fit(cov_type)
    if not has_rows:
        fit.remove_data()
    steps = fit.diagnose({"b": "-" if fit.params["b"] > 0 else "+"}).next_steps
    assert [eval(step, {"fit": fit}).on_bound for step in steps] == ([["b"]] if is_offered else [])


def test_a_normal_glm_with_an_offset_is_not_differenced_without_it():
    series = (noise("abyo", 120) + 1).cumsum()
    assert mc.glm("y ~ a + b", series).fit().diagnose().next_steps
    assert not any("diff" in step for step in mc.glm("y ~ a + b + offset(o)", series).fit().diagnose().next_steps)
