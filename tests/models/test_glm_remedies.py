"""A GLM's remedies against their slow definitions, and its diagnosis."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import chi2

import mcdiag as mc
from tests.models.test_glm import RIGHT, made_up

COUNTS = "count ~ x1 + x2 + x3 + offset(log(time))"


@pytest.fixture
def data():
    return made_up()


@pytest.fixture
def fit(data):
    return mc.glm(COUNTS, data, "poisson").fit()


def held_out_deviance(data, labels, make):
    total = 0.0
    for label in np.unique(labels):
        training, held_out = data[labels != label], data[labels == label]
        mean = make(mc.glm(COUNTS, training, "poisson").fit()).predict(held_out)
        total += sm.families.Poisson().deviance(held_out["count"].to_numpy(), mean.to_numpy())
    return total / len(data)


def test_gaussian_remedies_are_the_linear_ones(data):
    options = {"weights": "time", "cluster": "unit"}
    glm, ols = mc.glm(f"size ~ {RIGHT}", data, **options).fit(), mc.ols(f"size ~ {RIGHT}", data, **options).fit()
    for remedy in (lambda f: f.ridge(0.1), lambda f: f.pcr(2)):
        assert_allclose(remedy(glm).to_frame(), remedy(ols).to_frame(), rtol=1e-7)
    assert_allclose(glm.combine(["x1", "x2"]).bse, ols.combine(["x1", "x2"]).bse)
    glm, ols = (make(f"size ~ {RIGHT}", data, weights="time").fit() for make in (mc.glm, mc.ols))
    assert_allclose(glm.ridge("loo").k, ols.ridge("loo").k, rtol=0.03)


def test_ridge_errors_are_the_sandwich(fit, data):
    ridge, x = fit.ridge(0.3), sm.add_constant(data[["x1", "x2", "x3"]]).to_numpy()
    information = x.T @ (ridge.fittedvalues.to_numpy()[:, None] * x)
    inverse = np.linalg.inv(information + 0.3 * len(x) * np.diag(x.var(axis=0)))
    assert_allclose(ridge.bse, np.sqrt(np.diag(inverse @ information @ inverse)))
    assert_allclose(ridge.edf, np.trace(inverse @ information) - 1)


def test_leave_one_out_is_near_refitting_and_least_at_k(data):
    data = data[:80]
    ridge = mc.glm(COUNTS, data, "poisson").fit().ridge()
    approximate = ridge.trace([ridge.k / 2, ridge.k, ridge.k * 2]).criteria["loo_deviance"].to_numpy()
    assert approximate.argmin() == 1
    assert_allclose(approximate[1], held_out_deviance(data, np.arange(80), lambda f: f.ridge(ridge.k)), rtol=0.01)


@pytest.mark.parametrize(
    "make",
    [
        lambda f: f,
        lambda f: f.ridge(),
        lambda f: f.pcr(2),
        lambda f: f.select("aic"),
        lambda f: f.combine(["x1", "x2"]).ridge(0.1),
    ],
)
def test_compare_refits_in_each_fold(fit, data, make):
    labels = np.arange(len(data)) % 3
    comparison = mc.compare(fit.pcr(1), make(fit), cv=labels)
    assert_allclose(comparison.criteria["cv_deviance"].iloc[1], held_out_deviance(data, labels, make), rtol=1e-6)
    assert "cv_deviance" in str(comparison) and "deviance" in comparison.plot().axes[1].get_xlabel()


def test_choice_by_folds(fit, data):
    labels = np.arange(len(data)) % 3
    ridge, pcr = fit.ridge("cv", cv=labels), fit.pcr(cv=labels)
    assert_allclose(ridge.cv_table["cv_deviance"].min(), held_out_deviance(data, labels, lambda f: f.ridge(ridge.k)))
    assert_allclose(pcr.cv_table["cv_deviance"][2], held_out_deviance(data, labels, lambda f: f.pcr(2)))
    assert fit.ridge("cv", cv=labels, one_se=True).k > ridge.k
    assert "deviance" in ridge.plot_cv().get_ylabel()


def test_traces(fit):
    assert_allclose(fit.pcr(1).trace().params.loc[3], fit.params)
    trace = fit.ridge().trace([0, 0.1])
    assert_allclose([trace.bse.loc[0], trace.params.loc[0.1]], [fit.bse, fit.ridge(0.1).params])
    assert_allclose(trace.vif.loc[0], fit.vif().to_frame()["vif"])
    assert "loo_deviance" in str(trace) and len(fit.ridge().plot().axes) == 2


def test_ridge_with_more_columns_than_rows():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 60))).add_prefix("x")
    model = mc.glm("y ~ .", data.assign(y=data.x0 + data.x1 > 0), "binomial")
    with pytest.raises(mc.DataError, match=r"ridge\(\)"):
        model.fit()
    ridge = model.ridge()
    gradient = data.T @ ((data.x0 + data.x1 > 0) - ridge.fittedvalues)
    assert_allclose(gradient, ridge.k * 40 * data.var(ddof=0) * ridge.params.iloc[1:], atol=1e-7)


def test_selection(data):
    fit = mc.glm(f"hit ~ {RIGHT}", data, "binomial").fit()
    by_vif, by_p = fit.select("vif"), fit.select("p")
    assert_allclose(by_vif.steps["vif"][1], fit.vif().largest)
    assert by_vif.results.vif().largest < 10 and "deviance" in str(by_vif)
    without = fit.update(f". ~ . - {by_p.dropped[0]}")

    assert_allclose(by_p.steps["p"][1], chi2.sf(without.deviance - fit.deviance, without.df_resid - fit.df_resid))
    assert fit.select("bic", "forward").kept == fit.select("bic", "both").kept == by_p.kept
    assert "g" in fit.select("bic", keep=["g"]).kept


def test_misused_arguments(fit, data):
    for call in (
        lambda: fit.ridge("gcv"),
        lambda: fit.ridge(0.1, cv=5),
        lambda: fit.pcr(4),
        lambda: fit.predict(data, offset=1),
        lambda: mc.compare(fit, mc.ols("count ~ x1", data).fit(), cv=5),
        lambda: mc.diagnose(fit.ridge()),
    ):
        with pytest.raises(mc.McdiagError):
            call()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("formula", "family", "terms"),
    [
        ("hit ~ x1 + flag", "binomial", [["flag"]]),
        ("hit ~ x1 + flag + level", "binomial", [["level"], ["flag"]]),
        ("sign ~ x3 + x1", "binomial", [["x1"]]),
        ("I(x1 + x3 > 0) ~ x1 + time + x3", "binomial", [["x1", "x3"]]),
        ("sign ~ x3 + x1", sm.families.Binomial(sm.families.links.Probit()), [["x1"]]),
        ("hit ~ x1 + level", sm.families.Binomial(sm.families.links.CLogLog()), [["level"]]),
        ("hit ~ x1 + level", "poisson", [["level"]]),
        ("hit ~ outlying + x3", "binomial", []),
    ],
)
def test_separation(data, formula, family, terms):
    data["flag"] = data.hit * (data.unit < 2)
    data["level"] = np.where((data.hit == 0) & (data.unit > 15), "a", np.where(data.unit % 2, "b", "c"))
    data["sign"] = data.x1 > 0
    data["outlying"] = data.x1.mask(data.index == data.hit.idxmax(), 1e4)
    fit = mc.glm(formula, data, family).fit()
    diagnosis = fit.diagnose()
    assert [finding.terms for finding in diagnosis.findings if finding.kind == "separation"] == terms
    assert fit.converged == (not terms) and diagnosis.verdict == "none"
    if terms:
        assert "not collinearity" in " ".join(str(fit).split()) and eval(*diagnosis.next_steps).converged
        assert np.isfinite(fit.ridge().bse).all()
        assert np.isfinite(mc.compare(fit, fit.ridge(), fit.pcr(cv=3), cv=3).criteria["deviance"]).all()


def test_separation_warns_and_counts_rows(data):
    data["flag"] = data.hit * (data.unit < 2)
    with pytest.warns(mc.McdiagWarning, match=f"perfectly in {data.flag.sum()} rows"):
        mc.glm("hit ~ x1 + flag", data, "binomial").fit()
    unwrappable = smf.glm("hit ~ x1 + flag", data, family=sm.families.Binomial(), freq_weights=data.unit + 1).fit()
    assert mc.diagnose(unwrappable).findings[0].terms == ["flag"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("right", ["x1 + x2 + x3", "time + I(time**2)", "x1 + I(2 * x1)", "g + nested", "x1 + flag"])
@pytest.mark.parametrize("make", [mc.glm, smf.glm])
def test_advice_runs(data, right, make):
    data = data.assign(flag=data.hit * (data.unit < 2), nested=data.g + (data.unit % 2).astype(str))
    scope = {"mc": mc, "fit": make(f"hit ~ {right}", data, family=sm.families.Binomial()).fit()}
    steps = mc.diagnose(scope["fit"]).next_steps
    assert steps
    for step in steps:
        exec(step, scope)


@pytest.mark.parametrize("far", [400, 40_000])
@pytest.mark.parametrize("remedy", ["lasso()", "ridge('cv')", "pcr()"])
def test_a_wild_error_at_one_end_of_the_path_does_not_hide_the_best(remedy, far):
    """Held out, the far row gets an astronomical count from any fit that gives b a slope."""
    generator = np.random.default_rng(1)
    a, b = generator.normal(size=60), np.append(far, generator.lognormal(size=59))
    table = pd.DataFrame({"a": a, "b": b, "y": generator.poisson(np.exp(1 + 0.8 * a + 0.15 * np.minimum(b, 5)))})
    with np.errstate(invalid="raise"):
        tuned = eval(f"fit.{remedy}", {"fit": mc.glm("y ~ a + b", table, "poisson").fit()})
    errors = tuned.cv_table["cv_deviance"]
    assert errors.max() > 1e12 * errors.min() and getattr(tuned, errors.index.name) == errors.idxmin()
    assert tuned.cv_table["cv_se"].notna().all() and tuned.plot_cv().get_ylim()[1] <= 2 * errors.iloc[0]


def test_a_prior_on_the_wrong_scale_is_named():
    fit = mc.glm("carb ~ disp + hp", mc.datasets.load("mtcars"), "poisson").fit()
    with pytest.raises(mc.DataError, match="values in toward"):
        fit.ridge(toward={"disp": 10})
    assert fit.ridge(np.inf, toward={"disp": 0.001}).params["disp"] == pytest.approx(0.001)


@pytest.mark.parametrize("remedy", ["ridge", "lasso"])
def test_a_model_with_no_predictors_has_nothing_to_shrink(remedy):
    with pytest.raises(mc.DataError, match="no predictor that varies"):
        getattr(mc.glm("carb ~ 1", mc.datasets.load("mtcars"), "poisson"), remedy)(0.1)
