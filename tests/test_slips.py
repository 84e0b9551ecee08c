"""A beginner's slip gets a message with a call that works."""

import copy
import inspect
import pickle
import re

import pytest

import mcdiag as mc

INTERNAL = re.compile(r"Statistics|Results|Methods|LinearModel|_LeastSquares|__init__|object has no")


@pytest.fixture
def names(hald):
    logit = mc.glm("am ~ wt", mc.datasets.load("mtcars"), "binomial")
    model = mc.ols("y ~ .", hald)
    return {"mc": mc, "formula": "y ~ .", "data": hald, "model": model, "fit": model.fit(), "logit": logit}


@pytest.mark.parametrize(
    ("slip", "start", "advice"),
    [
        ("model.summary()", "model", ".fit().summary()"),
        ("logit.params", "logit", ".fit().summary()"),
        ("mc.pcr(formula, data).summary()", "mc.pcr(formula, data)", ".fit().summary()"),
        ("model.predict(data)", "model", ".fit().predict"),
        ("fit.coef", "fit", ".params"),
        ("fit.residuals", "fit", ".resid"),
        ("fit.ridge().coef_", "fit.ridge()", ".params"),
        ("fit.ridge().alpha", "fit.ridge()", ".equivalents"),
        ("fit.ridge().pvalues", "fit.ridge()", ".bootstrap"),
        ("logit.fit().residuals", "logit.fit()", ".resid_response"),
        ("fit.collin().columns", "fit.collin().", "to_frame()"),
        ("fit.rsquare", "fit", ".rsquared"),
        ("mc.lm", "", "mc.ols(formula, data).fit()"),
        ("mc.stepAIC", "", 'mc.ols(formula, data).fit().select("aic")'),
        ("fit.ridge(alpha=1)", "fit", ".ridge(k=...)"),
        ("logit.ridge(alpha=1)", "logit", ".ridge(k=...)"),
        ("fit.pcr(ncomp=2)", "fit", ".pcr(n_components=2)"),
        ("mc.ridge(formula, data, k=0.1)", "", "mc.ridge(formula, data).fit(k=0.1)"),
        ("mc.ridge(formula, data, alpha=0.1)", "", "mc.ridge(formula, data).fit(k=...)"),
        ("mc.ols(formula, data, cov_type='HC3')", "", "mc.ols(formula, data).fit(cov_type='HC3')"),
        ("mc.ols(formula, data, family='gaussian')", "", "mc.glm(formula, data, family='gaussian')"),
        ("fit.ridge([0, 0.01])", "fit", ".ridge(0.01).trace([0.0, 0.01])"),
        ("logit.fit().ridge((1, 2))", "logit.fit()", ".ridge(2).trace([1, 2])"),
        ("mc.pcr(formula, data).fit([1, 2])", "mc.pcr(formula, data)", ".fit(2).trace([1, 2])"),
        ("fit.select('aic').params", "fit.select('aic')", ".results.params"),
        ("fit.select('aic').coef", "fit.select('aic')", ".results.params"),
    ],
)
def test_the_message_shows_a_call_that_works(names, slip, start, advice):
    with pytest.raises((AttributeError, mc.McdiagError)) as raised:
        eval(slip, names)
    assert advice in str(raised.value) and not INTERNAL.search(str(raised.value))
    assert eval(start + advice.replace("...", "0.1"), names) is not None


@pytest.mark.parametrize("name", ["ols", "glm", "ridge", "pcr", "vif", "collin", "diagnose", "select"])
def test_a_public_function_explains_an_unknown_argument(hald, name):
    with pytest.raises(mc.McdiagError, match=r"no argument 'wieghts'.* Did you mean 'weights'"):
        getattr(mc, name)("y ~ .", hald, wieghts="x1")


@pytest.mark.parametrize(
    "made",
    [
        "fit.ridge(0.1)",
        "fit.lasso(0.1)",
        "fit.restrict('x1 = x2')",
        "fit.select('aic')",
        "fit.estimable()",
        "logit.fit()",
        "logit.fit().firth()",
        "logit.fit().ridge(0.1)",
    ],
)
def test_dir_leaves_out_what_is_private(names, made):
    result = eval(made, names)
    docs = {name: inspect.getdoc(getattr(type(result), name, None)) or "" for name in dir(type(result))}
    private = {name for name, doc in docs.items() if ":meta private:" in doc}
    assert not {*private, "design", "underlying", "predictors"} & set(dir(result))
    assert {"summary", "to_frame", "remove_data"} <= set(dir(result))


def test_what_a_fit_lacks_says_why(names):
    for result, name in ((names["fit"].lasso(0.1), "bse"), (names["logit"].fit().firth(), "llr")):
        with pytest.raises(mc.McdiagError, match=r"not linear in y|no likelihood-ratio test"):
            getattr(result, name)


def test_dir_of_least_squares_has_statsmodels_members_and_no_private_ones(names):
    listed = set(dir(names["fit"]))
    assert {"params", "rsquared", "ridge"} <= listed and not {"refit", "loss", "design", "is_plain"} & listed


def test_a_property_keeps_its_own_reason(hald):
    with pytest.raises(AttributeError, match="no response"):
        _ = mc.select(hald).results


def test_a_type_error_in_the_users_code_is_left_alone():
    def chunks():
        yield len(1)

    with pytest.raises(TypeError, match="has no len"):
        mc.vif("y ~ .", chunks)


def test_python_can_still_probe(names):
    fit = names["fit"]
    assert not hasattr(fit, "coef") and not hasattr(mc, "lm")
    assert pickle.loads(pickle.dumps(fit.ridge())).k == copy.deepcopy(fit.ridge()).k
    assert "Dep. Variable:                  paper" in str(fit.summary(yname="paper"))


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ("mc.vif(fit.subsets())", "Pass the fit itself"),
        ("mc.wrap(fit.ridge())", "Leave wrap out"),
        ("mc.diagnose(fit.lasso(1))", "not a shrunken fit"),
        ("fit.select('stepwise')", 'direction="stepwise"'),
        ("mc.compare(model)", "fitted models"),
        ("fit.subsets().nonsense", "This result has no"),
        ("fit.t_test('')", "empty"),
    ],
)
def test_our_own_objects_in_the_wrong_place(names, slip, advice):
    with pytest.raises((AttributeError, mc.McdiagError), match=advice):
        eval(slip, names)
