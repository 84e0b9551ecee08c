"""The linear methods as a scikit-learn estimator."""

import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mcdiag as mc
from mcdiag.sklearn import Regressor

CARS = mc.datasets.load("mtcars")
X, Y = CARS[["wt", "hp", "disp"]], CARS["mpg"]
METHODS = ["ols", "ridge", "pcr", "sparse_pcr", "pls", "lasso"]


@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", METHODS)
def test_scikit_learns_checks(method):
    check_estimator(Regressor(method))


@pytest.mark.parametrize("method", METHODS)
def test_it_is_mcdiags_own_fit(method):
    options = {"n_components": 2, "nonzero": 2} if method == "sparse_pcr" else {}
    own = getattr(mc, method)("mpg ~ wt + hp + disp", CARS).fit(**options)
    model = Regressor(method, options=options).fit(X, Y)
    assert_allclose(model.predict(X), own.fittedvalues)
    assert_allclose([model.intercept_, *model.coef_], own.params)


def test_options_are_searched_in_a_pipeline():
    options = {"l1_ratio": 0.5}
    pipeline = make_pipeline(StandardScaler(), Regressor("lasso", options=options))
    search = GridSearchCV(pipeline, {"regressor__options__penalty": [50, 0.1]}, cv=3).fit(X, Y)
    assert search.best_estimator_[-1].options == {"l1_ratio": 0.5, "penalty": 0.1}
    assert options == {"l1_ratio": 0.5}


def test_a_formula_reads_text_and_a_feature_may_be_called_y():
    table = X.assign(g=CARS["cyl"].astype(str) + "c", y=CARS["qsec"])
    own = mc.ols("mpg ~ np.log(wt) + g + y", table.assign(mpg=Y)).fit()
    assert_allclose(Regressor("ols", "~ np.log(wt) + g + y").fit(table, Y).predict(table), own.fittedvalues)
    with pytest.raises(mc.FormulaError, match="TransformedTargetRegressor"):
        Regressor("ols", "log(mpg) ~ wt").fit(X, Y)


@pytest.mark.parametrize("weights", [CARS["carb"], CARS["drat"]])
def test_weights(weights):
    table = X.set_axis(["car weight", "log(hp)", "a-b"], axis=1).assign(const=1.0)
    ours, theirs = (model.fit(table, Y, sample_weight=weights) for model in (Regressor("ols"), LinearRegression()))
    assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], atol=1e-9)
