"""Where the correlations are not those of the table's columns, every summary says what they are of."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.adapters.answers import vifs
from tests.made_up import noise, panel, sentences


def study(strength, control=1.0, seed=0, rows=400):
    """x has the effect 1, and shares u with the error."""
    data = noise(["w", "z", "z2", "u", "e", "v"], rows, seed)
    data["x"] = control * data.w + strength * data.z + data.u
    return data.assign(y=data.x + data.w + data.u + data.e)


def two_stage(data, kind="IV2SLS", instruments="z"):
    model = getattr(pytest.importorskip("linearmodels"), kind)
    return model.from_formula(f"y ~ 1 + w + [x ~ {instruments}]", data).fit()


@pytest.fixture(params=["linearmodels", "pyfixest"])
def instrumented(request):
    if request.param == "linearmodels":
        return two_stage
    return lambda data: pytest.importorskip("pyfixest").feols("y ~ w | x ~ z", data, vcov="iid", lean=True)


def test_every_summary_speaks_of_the_fitted_values(instrumented):
    data = study(0.05)
    fit, first = instrumented(data), smf.ols("x ~ w + z", data).fit()
    for result in (mc.vif(fit), mc.collin(fit, center=True), mc.pca(fit), mc.select(fit), mc.diagnose(fit)):
        assert "first stage's fitted values of x" in sentences(result)
    weak, correlation = mc.diagnose(fit).findings[:2]
    assert weak.value == pytest.approx(first.tvalues["z"] ** 2)
    assert correlation.value == pytest.approx(data.w.corr(first.fittedvalues)) and "fitted x" in correlation.message
    assert "fitted x" in mc.diagnose(fit).dependencies[0].equation


@pytest.mark.parametrize(
    ("strength", "control", "causes"),
    [(0.02, 1, ["weak instruments"]), (0.02, 0, []), (0.5, 3, ["first stage"]), (1, 0.5, [])],
)
def test_weak_instruments_are_named_where_they_are_weak(instrumented, strength, control, causes):
    diagnosis = mc.diagnose(instrumented(study(strength, control)))
    assert [found.cause for found in diagnosis.dependencies] == causes
    assert ("instruments for x are weak" in sentences(diagnosis)) == (strength < 0.1)
    assert ("Nothing needs fixing" in sentences(diagnosis)) == (strength == 1)
    assert not diagnosis.next_steps and "Without" not in sentences(diagnosis)


@pytest.mark.parametrize("kind", ["IVLIML", "IVGMM", "IVGMMCUE"])
def test_every_estimator_has_the_same_first_stage(kind):
    data = study(0.3)
    fitted = data.assign(x=smf.ols("x ~ w + z + z2", data).fit().fittedvalues)
    assert_allclose(vifs(two_stage(data, kind, "z + z2")), vifs("~ w + x", fitted))


def test_instruments_that_move_two_columns_alike_are_weak_for_both():
    data = study(1.0).eval("x2 = w + z + v")
    fit = pytest.importorskip("linearmodels").IV2SLS.from_formula("y ~ 1 + w + [x + x2 ~ z + z2]", data).fit()
    assert (fit.first_stage.diagnostics["f.stat"] > 100).all()
    assert [found.terms for found in mc.diagnose(fit).findings if found.kind == "instruments"] == [["x"], ["x2"]]


def test_other_correlations_are_named_for_what_they_are():
    data = panel().assign(b=lambda t: t.a + 0.3 * t.b, w=lambda t: np.exp(t.b), hit=lambda t: 1 * (t.y > 0))
    for fit, kind in [
        (mc.ols("y ~ a + b", data).fit(), "correlation"),
        (mc.ols("y ~ a + b", data, weights="w").fit(), "weighted correlation"),
        (mc.ols("y ~ a + b | firm", data).fit(), "within-group correlation"),
        (mc.glm("hit ~ a + b", data, "binomial").fit(), "weighted correlation"),
        (smf.logit("hit ~ a + b", data).fit(disp=0), "weighted correlation"),
        (smf.gls("y ~ a + b", data, sigma=data.w).fit(), "implied correlation"),
        (smf.gee("y ~ a + b", "firm", data).fit(), "implied correlation"),
        (mc.from_covariance(smf.ols("y ~ a + b", data).fit().cov_params()), "implied correlation"),
    ]:
        assert mc.diagnose(fit).findings[0].message.startswith(f"a and b have {kind} 0.")
        assert ("may differ from those in the data" in sentences(mc.vif(fit))) == kind.startswith("implied")
