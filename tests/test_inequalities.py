"""Restrictions with inequalities, in least squares and in GLMs, and the diagnosis of a restricted fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize

import mcdiag as mc

X = ["a", "b", "c"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(120, 1)) + 0.15 * rng.normal(size=(120, 3)), columns=X)
    eta = frame.a - 0.6 * frame.b + 0.4 * frame.c
    return frame.assign(
        y=eta + rng.normal(size=120),
        n=rng.poisson(np.exp(eta / 2)),
        hit=rng.binomial(1, 1 / (1 + np.exp(-eta))),
        g=np.tile(list("pqrs"), 30),
        unit=np.repeat(np.arange(20), 6),
        w=rng.integers(1, 4, 120),
    )


def fit_of(data, family, right="a + b + c", **rows):
    if family == "linear":
        return mc.ols(f"y ~ {right}", data, **rows).fit()
    return mc.glm(f"{'n' if family == 'poisson' else 'hit'} ~ {right}", data, family, **rows).fit()


def loss_of(data, family):
    """The ssr, or the deviance less a constant."""
    x = sm.add_constant(data[X]).to_numpy()
    y = data[{"linear": "y", "poisson": "n", "binomial": "hit"}[family]].to_numpy()
    cumulant = {"linear": lambda e: e**2 / 2, "poisson": np.exp, "binomial": lambda e: np.logaddexp(0, e)}[family]
    return lambda b: 2 * np.sum(cumulant(x @ b) - y * (x @ b))


def minimum(loss, **limits):
    with np.errstate(over="ignore", invalid="ignore"):
        return optimize.minimize(loss, np.zeros(4), method="SLSQP", jac="3-point", tol=1e-13, **limits).x


FAMILIES = ["linear", "poisson", "binomial"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("text", "equal", "positive"),
    [
        ("b >= 2, 0 <= c <= 0.1", None, lambda b: [b[2] - 2, b[3], 0.1 - b[3]]),
        ("a + b + c = 0.1, a >= 0, b >= 0, c >= 0", lambda b: b[1:].sum() - 0.1, lambda b: b[1:]),
        ("b >= a + 3, Intercept <= -1", None, lambda b: [b[2] - b[1] - 3, -1 - b[0]]),
    ],
)
def test_the_fit_is_the_best_that_meets_the_restrictions(data, family, text, equal, positive):
    constraints = [{"type": kind, "fun": f} for kind, f in (("eq", equal), ("ineq", positive)) if f]
    fit = fit_of(data, family).restrict(text)
    assert_allclose(fit.params, minimum(loss_of(data, family), constraints=constraints), atol=2e-5)
    assert fit.on_bound and "on its bound" in str(fit.summary())
    with pytest.raises(mc.McdiagError, match="bootstrap"):
        _ = fit.bse


@pytest.mark.parametrize("family", FAMILIES)
def test_a_bound_that_is_met_changes_nothing(data, family):
    fit = fit_of(data, family)
    assert_allclose(fit.restrict("a >= -100").to_frame(), fit.to_frame(), rtol=1e-5)
    assert "unaided" in str(fit.restrict("a >= -100").summary())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("right", ["a + b + c + g", "a + b + c | unit"])
@pytest.mark.parametrize("rows", [{}, {"cluster": "unit"}, {"freq_weights": "w"}, {"sampling_weights": "w"}])
@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
def test_on_a_bound_it_is_the_fit_to_that_equation(data, family, right, rows):
    fit = fit_of(data, family, right, **rows)
    bounded, held = fit.restrict("b >= 2, a = c"), fit.restrict("b = 2, a = c")
    assert_allclose(bounded.params, held.params, atol=1e-7)
    assert_allclose(bounded.predict(data), held.predict(data), atol=1e-6)
    assert bounded.restriction_test.pvalue == pytest.approx(float(fit.wald_test("a = c").pvalue), rel=1e-5)
    frame, loose = bounded.bootstrap(5).to_frame(), fit.restrict("a = c").bootstrap(5).to_frame()
    assert frame.loc["b", "lower"] >= 2
    assert_allclose(frame["safe_lower"], loose["safe_lower"])
    assert np.isfinite(fit.ridge(0.1, bounds={"b": (2, None)}, toward={"a": 1}).predict(data)).all()
    for each in (bounded, held):
        assert "Free columns" in str(each.diagnose())
        each.remove_data()
        assert "Test of the" in str(pickle.loads(pickle.dumps(each)).summary())


def test_a_glms_equations_match_statsmodels(data):
    fit = fit_of(data, "poisson").restrict("a = b, c = 0.2")
    theirs = sm.GLM(data.n, sm.add_constant(data[X]), sm.families.Poisson()).fit_constrained("a = b, c = 0.2")
    assert_allclose([fit.params, fit.bse], [theirs.params, theirs.bse], rtol=1e-5, atol=1e-9)
    assert "chi-square" in str(fit.summary())


def test_a_fold_may_lose_a_bounded_column(data):
    rare = data.assign(rare=np.arange(120) == 3).astype({"rare": float})
    fit = fit_of(rare, "linear", "a + b + rare").restrict("rare >= 9, b >= 2")
    assert np.isfinite(mc.compare(fit, cv=5).to_frame().filter(like="rmse")).all(axis=None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a > 0", "Write >="),
        ("a >= 1, a <= 0", "contradict"),
        ("a = 1, a <= 0", "contradict"),
        ("a + b = -1, a >= 0, b >= 0", "contradict"),
        ("a >=", "cannot be read"),
        ("a = b >= 0", "cannot be read"),
        ("d >= 0", "not a coefficient"),
    ],
)
def test_refusals(data, text, message):
    with pytest.raises(mc.McdiagError, match=message):
        fit_of(data, "linear").restrict(text)


@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
def test_a_bound_does_not_settle_an_exact_dependence(data):
    with pytest.raises(mc.DataError, match="exact dependence"):
        fit_of(data, "linear", "a + b + I(a + b)").restrict("b >= 2")


def test_a_name_may_hold_a_comparison(data):
    assert fit_of(data, "linear", "a + I(b >= 0)").restrict("I(b >= 0)[T.True] >= 5").params.iloc[1:].max() == 5


@pytest.mark.parametrize("family", FAMILIES)
def test_a_diagnosis_is_of_the_free_columns(data, family):
    fit = fit_of(data, family).restrict("a = b")
    found, summed = mc.diagnose(fit), fit_of(data, family, "I(a + b) + c").diagnose()
    assert_allclose(*(each.to_frame().query("kind == 'vif'")["value"] for each in (found, summed)), rtol=1e-5)
    assert found.next_steps and all(eval(step, {"fit": fit}).pvalue < 0.05 for step in found.next_steps)
    assert "coefficient of a is" in " ".join(str(fit.diagnose({"a": "+", "b": "+"}, focus=["a"])).split())
    assert_allclose(mc.vif(fit), fit.vif())


@pytest.mark.parametrize("text", ["Intercept = a", "g[T.q] = g[T.r]", "a = 1", "b >= 2", "a >= -99", "a:c = b"])
def test_any_restricted_fit_has_a_diagnosis(data, text):
    fit = fit_of(data, "linear", "a * c + b + I(b ** 2) + g").restrict(text)
    assert "is severe" in str(fit.diagnose())
    for step in fit.diagnose().next_steps:
        eval(step, {"fit": fit})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_bound_is_offered_for_a_sign_that_may_be_chance(data, family):
    fit = fit_of(data, family)
    name = fit.pvalues[X].idxmax()
    step = fit.diagnose({name: -int(np.sign(fit.params[name]))}).next_steps[-1]
    assert eval(step, {"fit": fit}).params[name] == 0


def test_no_bound_is_offered_against_the_data(data):
    diagnosis = fit_of(data, "linear", "a").diagnose({"a": "-"})
    assert not diagnosis.next_steps and "contradict" in str(diagnosis)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("keep", [[], ["c"]])
@pytest.mark.parametrize("bounds", [{}, {"b": (0.5, None), "c": (None, -0.1)}])
@pytest.mark.parametrize("dependent", [False, True])
@pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")
def test_ridge_minimises_its_penalised_loss(data, family, keep, bounds, dependent):
    data = data.assign(c=data.a + 2 * data.b) if dependent else data
    sizes, prior = np.linalg.norm(data[X] - data[X].mean(), axis=0) * [1, 1, not keep], np.array([0.7, 0, 0])
    loss, limits = loss_of(data, family), [(None, None), *(bounds.get(name, (None, None)) for name in X)]
    right = minimum(lambda b: loss(b) + 0.05 * np.sum((sizes * (b[1:] - prior)) ** 2), bounds=limits)
    fit = fit_of(data, family).ridge(0.05, keep=keep, toward={"a": 0.7}, bounds=bounds)
    assert_allclose(fit.params, right, atol=2e-5)
    assert_allclose(fit.trace([1, 0.05]).params.iloc[1], fit.params, atol=1e-7)
    assert bool(fit.on_bound) == bool(bounds) == ("on its bound" in str(fit.summary()))


@pytest.mark.parametrize("rule", ["gcv", "loo", "cv", "hkb", "lw", "vif"])
@pytest.mark.parametrize("rows", [{}, {"cluster": "unit"}, {"weights": "w"}])
def test_ridge_toward_a_prior_is_ridge_on_what_it_leaves(data, rule, rows):
    fit = fit_of(data, "linear", **rows).ridge(rule, toward={"a": 2})
    other = fit_of(data.assign(y=data.y - 2 * data.a), "linear", **rows).ridge(rule)
    assert_allclose([fit.k, fit.ssr, *fit.bse], [other.k, other.ssr, *other.bse], rtol=1e-5)
    assert_allclose(fit.params - [0, 2, 0, 0], other.params, atol=1e-6)
    assert fit.rsquared == pytest.approx(1 - fit.ssr / fit_of(data, "linear", **rows).centered_tss)


def test_the_bias_is_zero_if_the_prior_is_true(data):
    truth = {"a": 1.0, "b": -0.6, "c": 0.4}
    table = mc.ridge("y ~ a + b + c", data).trace([0.1, 10], toward=truth).bias_variance(truth, 1)
    assert_allclose(table["squared_bias"], 0, atol=1e-20)


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_bounded_ridge_is_tuned_by_folds(data, family):
    fit, bounds = fit_of(data, family), {"b": (0.6, None)}
    tuned = fit.ridge(bounds=bounds, cv=3)
    assert tuned.rule == "cv" and tuned.params["b"] == 0.6
    assert fit.ridge(np.inf, bounds=bounds).params[X].tolist() == [0, 0.6, 0]
    assert fit.ridge(0, bounds=bounds).edf == pytest.approx(2)
    assert (fit.ridge(0.1, bounds=bounds).bootstrap(10).draws["b"] >= 0.6).all()
    for options in ({"k": "loo"}, {"k": "gcv"}, {"df": 2}):
        with pytest.raises(mc.McdiagError, match='k="cv"'):
            fit.ridge(bounds=bounds, **options)


@pytest.mark.parametrize("options", [{}, {"keep": ["a"]}, {"toward": {"a": 1}}])
@pytest.mark.parametrize("df", [1, 1.5, 2.9, 3])
def test_a_glms_ridge_has_the_df_asked_for(data, options, df):
    assert fit_of(data, "binomial").ridge(df=df, **options).edf == pytest.approx(df)


@pytest.mark.parametrize(
    ("response", "family", "bounds", "expected"),
    [
        ("am", "binomial", None, [14.399573663108, -5.6288254881207, 0.0166168928402, 0.0004472554478]),
        ("carb", "poisson", None, [-0.342166394539, 0.336501024737, 0.007193716499, -0.003661283411]),
        ("carb", "poisson", {"disp": (0, None)}, [0.141765106809, 0.009018878446, 0.005380829753, 0]),
    ],
)
def test_a_glms_ridge_with_a_kept_term_is_glmnets(response, family, bounds, expected):
    """glmnet(x, y, family, alpha=0, lambda=0.05 * 2/3, penalty.factor=c(0, 1, 1), lower.limits=, thresh=1e-20)."""
    fit = mc.glm(f"{response} ~ wt + hp + disp", mc.datasets.load("mtcars"), family).fit()
    assert_allclose(fit.ridge(0.05, keep=["wt"], bounds=bounds).params, expected, rtol=1e-6)


def test_bounds_on_chunks_and_after_a_selection(data):
    chunks = mc.ols("y ~ a + b + c", [data[:50], data[50:]]).fit()
    for remedy in (lambda fit: fit.restrict("b >= 2"), lambda fit: fit.ridge(0.1, bounds={"b": (2, None)})):
        assert_allclose(remedy(chunks).params, remedy(fit_of(data, "linear")).params)
        assert "on its bound" in str(remedy(chunks).summary())
    fit = fit_of(data, "linear").select("bic").results
    bounded = fit.restrict(f"{fit.params.index[1]} >= 2")
    assert "too short" in " ".join(str(bounded.summary()).split())
    assert "without its bounds" in " ".join(str(bounded.bootstrap(30).summary()).split())


def test_bounds_need_only_the_correlations(data):
    fit = mc.ols("y ~ a + b + c", mc.from_correlation(data[[*X, "y"]].corr(), nobs=120)).fit().restrict("a <= 0")
    assert_allclose(fit.std_params, fit_of(data, "linear").restrict("a <= 0").std_params)


@pytest.mark.parametrize(("restrictions", "has_equations"), [("x1 >= 0", False), ("x1 >= 0, x3 = 0", True)])
def test_a_diagnosis_speaks_of_equations_only_if_there_are_some(restrictions, has_equations):
    fit = mc.ols("y ~ .", mc.datasets.load("hald")).fit().restrict(restrictions)
    said = " ".join(str(fit.diagnose(focus="x1").summary()).split())
    assert not fit.on_bound and "coefficient of x1 is" in said
    assert ("If the equations are true" in said) == has_equations
