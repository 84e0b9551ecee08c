"""statsmodels' fits, whose arrays the caller can still edit."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mcdiag as mc
from tests.adapters.answers import vifs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")

FITS = {
    "OLS": lambda data, x: sm.OLS(data.Balance, x).fit(),
    "WLS": lambda data, x: sm.WLS(data.Balance, x, data.Age).fit(method="qr", cov_type="HC1"),
    "RLM": lambda data, x: sm.RLM(data.Balance, x).fit(),
    "GLM": lambda data, x: sm.GLM(data.Age, x, sm.families.Gamma(sm.families.links.Log()), exposure=data.Cards).fit(),
    "Logit": lambda data, x: sm.Logit(data.married, x).fit(disp=False),
    "Probit": lambda data, x: sm.Probit(data.married, x).fit(method="nm", maxiter=5, disp=False),
    "Poisson": lambda data, x: sm.Poisson(data.hundreds, x, exposure=data.Age).fit(method="lbfgs", disp=False),
    "NegativeBinomial": lambda data, x: sm.NegativeBinomial(data.hundreds, x).fit(disp=False),
    "ZeroInflatedPoisson": lambda data, x: sm.ZeroInflatedPoisson(data.hundreds, x).fit(disp=False),
    "MNLogit": lambda data, x: sm.MNLogit(data.cards, x).fit(disp=False),
    "OrderedModel": lambda data, x: OrderedModel(data.band, x[:, 1:]).fit(method="bfgs", disp=False),
    "MixedLM": lambda data, x: sm.MixedLM(data.Balance, x, data.Student).fit(),
    "PHReg": lambda data, x: sm.PHReg(data.Education, x[:, 1:], data.married, strata=data.Gender).fit(),
}


@pytest.fixture
def exog(credit):
    return np.column_stack([np.ones(len(credit)), credit.Income / 100, credit.Rating / 1000])


@pytest.mark.parametrize("kind", FITS)
def test_an_edit_after_the_fit_is_refused(credit, exog, kind):
    fit = FITS[kind](credit, exog)
    assert np.isfinite(vifs(fit)).all()
    fit.model.exog[:, -1] += fit.model.exog[:, -2]
    for call in (mc.vif, mc.diagnose):
        with pytest.raises(mc.DataError, match="changed in place"):
            call(fit)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scale", [1, 1e8, 1e13, 1e17])
def test_rounding_is_no_edit(credit, exog, scale):
    columns = np.column_stack([exog * [1, scale, 1], exog[:, 2] + 1e-7 * credit.Age])
    assert_allclose(vifs(sm.OLS(credit.Balance, columns).fit()), vifs(columns), rtol=1e-6)


def test_single_precision_is_no_edit(credit):
    columns = sm.add_constant(credit[["Limit", "Rating"]]).astype("float32")
    assert_allclose(vifs(sm.OLS(credit.Balance.astype("float32"), columns).fit()), vifs(columns), rtol=1e-4)


def test_a_later_fit_of_the_model_is_no_edit(credit, exog):
    model = sm.GLM(credit.hundreds, exog, sm.families.Poisson())
    fit = model.fit()
    before = vifs(fit)
    model.fit(maxiter=1)
    assert_allclose(vifs(fit), before)
