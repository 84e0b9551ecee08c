"""A GLM with absorbed effects is the same GLM with a dummy for each group."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.glm import scoring
from mcdiag.core.moments import few_levels
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.glm import effects, working
from mcdiag.fitting.least_squares import LeastSquares

SLOPES = ["x1", "x2"]


@pytest.fixture(scope="module")
def panel():
    generator = np.random.default_rng(0)
    unit, t = np.divmod(np.arange(360), 9)
    own = generator.normal(size=40)[unit]
    x1 = generator.normal(size=360) + own
    x2 = 0.7 * x1 + generator.normal(size=360)
    eta, size = 0.4 * x1 - 0.3 * x2 + 0.6 * own + 0.05 * t, generator.uniform(1, 2, 360)
    chance = 1 / (1 + np.exp(-eta))
    table = pd.DataFrame({"unit": unit, "t": t, "x1": x1, "x2": x2, "size": size, "region": unit % 8})
    table["n"] = np.where(unit == 0, 0, generator.poisson(size * np.exp(eta)))
    table["hit"] = np.where(unit == 1, 1, generator.binomial(1, chance))
    table["wins"] = generator.binomial(4, chance)
    table["cost"] = generator.gamma(3, np.exp(eta))
    return table.assign(w=generator.integers(1, 4, 360), noise=generator.normal(size=360))


def both(left, table, family, after=("unit", "t"), **options):
    fit = mc.glm(f"{left} | {' + '.join(after)}", table, family, **options).fit()
    used = table.loc[fit.fittedvalues.index]
    return fit, mc.glm(left + "".join(f" + C({name})" for name in after), used, family, **options).fit()


@pytest.mark.parametrize("after", [("unit",), ("unit", "t"), ("unit", "t", "w")])
@pytest.mark.parametrize(
    ("left", "family", "options"),
    [
        ("n ~ x1 + x2 + offset(log(size))", "poisson", {}),
        ("n ~ x1 + x2", "quasipoisson", {"var_weights": "size"}),
        ("hit ~ x1 + x2", "binomial", {"freq_weights": "w"}),
        ("hit ~ x1 + x2", sm.families.Binomial(sm.families.links.Probit()), {"sampling_weights": "size"}),
        ("cbind(wins, 4 - wins) ~ x1 + x2", "binomial", {"cluster": "region"}),
        ("cost ~ x1 + x2", sm.families.Gamma(sm.families.links.Log()), {}),
        ("cost ~ x1 + x2", "gaussian", {}),
    ],
)
def test_it_is_the_fit_with_dummies(panel, left, family, options, after):
    fit, dummies = both(left, panel, family, after, **options)
    assert_allclose(fit.to_frame().iloc[:, :6], dummies.to_frame().loc[SLOPES].iloc[:, :6], rtol=1e-5, atol=1e-12)
    assert_allclose([fit.deviance, fit.df_resid], [dummies.deviance, dummies.df_resid])
    assert_allclose(fit.null_deviance, dummies.null_deviance)
    assert_allclose(fit.resid_pearson, dummies.resid_pearson, atol=1e-6)
    new = panel.loc[fit.fittedvalues.index].assign(x1=0.3)
    assert_allclose(fit.predict(new), dummies.predict(new), rtol=1e-6)


def test_unvarying_groups_are_dropped_repeatedly():
    """Unit 0 never varies. Without it period 0 does not, and without that nor does unit 1."""
    hit = [[1, 1, 1, 1], [0, 1, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 0, 0]]
    unit, t = np.divmod(np.arange(28), 4)
    table = pd.DataFrame({"hit": np.ravel(hit), "unit": unit, "t": t, "x": np.sin(np.arange(28.0) ** 2)})
    for response in (table["hit"], table["hit"].map({0: "no", 1: "yes"})):
        fit = mc.glm("hit ~ x | unit + t", table.assign(hit=response), "binomial").fit()
        assert "15 used, 13 dropped in groups whose response does not vary" in " ".join(str(fit.summary()).split())
    with pytest.warns(UserWarning, match="never varied"):
        assert fit.predict(table.assign(hit=0)).isna().sum() == 13
    with pytest.raises(DataError, match="does not vary within"):
        mc.glm("I(unit > 2) ~ x | unit", table, "binomial")


def test_fixed_effects_add_up(panel):
    fit = mc.glm("n ~ x1 + x2 | unit + t", panel, "poisson").fit()
    for each in (fit, fit.ridge(0.1), fit.pcr(1), fit.update(". ~ . - x2")):
        used, found = panel.loc[each.fittedvalues.index], each.fixed_effects
        eta = used[each.params.index] @ each.params + used["unit"].map(found["unit"]) + used["t"].map(found["t"])
        assert_allclose(each.predict(which="linear"), eta, atol=1e-9)
        assert_allclose(each.resid_response.groupby(used["t"]).sum(), 0, atol=1e-7)


def test_vifs_are_of_the_weighted_absorbed_columns(panel):
    fit, dummies = both("n ~ x1 + x2", panel, "poisson")
    assert_allclose(fit.vif().to_frame()["vif"], 1 / (1 - dummies.corr_params().loc["x1", "x2"] ** 2))
    assert "x1" in str(fit.diagnose(focus=["x1"]))


def test_a_large_table_takes_the_same_steps_without_a_copy(panel, monkeypatch):
    small = mc.glm("n ~ x1 + x2 | unit + t", panel, "poisson", freq_weights="w").fit()
    for module, name in ((scoring, "LARGE"), (effects, "LARGE"), (working, "PIECE")):
        monkeypatch.setattr(module, name, 200)
    large = mc.glm("n ~ x1 + x2 | unit + t", panel, "poisson", freq_weights="w").fit()
    assert_allclose(large.to_frame(), small.to_frame(), rtol=1e-5)


def test_many_levels_are_solved_by_iteration(panel, monkeypatch):
    direct = mc.glm("hit ~ x1 + x2 | unit + t + w", panel, "binomial").fit()
    monkeypatch.setattr(few_levels, "MOST_LEVELS", 0)
    assert_allclose(mc.glm(direct.formula, panel, "binomial").fit().to_frame(), direct.to_frame(), rtol=1e-6)


def test_lags_and_aliased_columns(panel):
    table = panel.assign(before=panel.groupby("unit")["x1"].shift())
    with pytest.warns(UserWarning, match="region"):
        fit = mc.glm("n ~ lag(x1) + region | unit", table[::-1], "poisson", unit="unit", time="t").fit()
    assert_allclose(fit.params, [*mc.glm("n ~ before | unit", table, "poisson").fit().params, 0])


def test_selection_and_importance(panel):
    fit, dummies = both("n ~ x1 + x2 + noise", panel, "poisson")
    chosen = fit.select("bic").results
    assert list(chosen.params.index) == SLOPES
    assert_allclose(chosen.aic, dummies.update(". ~ . - noise").aic)
    alone = dummies.update(". ~ C(unit) + C(t)").deviance
    assert_allclose(fit.llr, alone - fit.deviance)
    assert_allclose(fit.importance().to_frame().iloc[:, 0].sum(), 1 - fit.deviance / alone)


@pytest.mark.parametrize("after", ["unit", "unit + t"])
def test_a_fold_is_judged_with_the_effects_that_suit_its_slopes(panel, after):
    table = panel[panel.groupby("unit")["n"].transform("sum") > 0]
    fit, labels, total = mc.glm(f"n ~ x1 + x2 | {after}", table, "poisson").fit(), table["unit"] % 3, 0
    for fold in range(3):
        slopes = mc.glm(fit.formula, table[labels != fold], "poisson").fit().params
        rest = mc.glm(f"n ~ offset(known) | {after}", table.assign(known=table[SLOPES] @ slopes), "poisson").fit()
        total += (rest.resid_deviance[labels == fold] ** 2).sum()
    assert_allclose(mc.compare(fit, cv=labels).criteria["cv_deviance"], total / (fit.df_resid + 2), rtol=1e-5)


def test_remedies_and_test_rows(panel):
    table = panel[panel["unit"] > 0]
    train, test = table[table["t"] < 7], table[table["t"] >= 7]
    fit, dummies = both("n ~ x1 + x2", train, "poisson", ("unit",))
    errors = mc.compare(fit, dummies, test=test).criteria["test_deviance"]
    assert_allclose(errors.iloc[0], errors.iloc[1])
    assert_allclose(fit.ridge(0).bse, fit.bse, rtol=1e-6)
    assert_allclose(fit.pcr(2).params, fit.params)
    assert np.isfinite(mc.compare(fit, fit.ridge(cv=3), fit.select("aic"), cv=3).criteria["cv_deviance"]).all()
    assert 0 < fit.ridge("loo").edf < 2


def test_the_bootstrap_draws_groups(panel):
    fit = mc.glm("n ~ x1 + x2 | unit + t", panel, "poisson", cluster="unit").fit()
    assert_allclose(fit.bootstrap(60).to_frame()["se"], fit.bse, rtol=0.35)


def test_any_fit_by_least_squares(panel):
    fit = mc.glm("hit ~ x1 + x2 | unit + t", panel, "binomial").fit()
    solved = fit.underlying.family.by_least_squares(fit.design, LeastSquares().maximum)
    assert_allclose([solved.params, solved.bse], [fit.params, fit.bse], rtol=1e-6)
    assert_allclose(solved.design.effects.estimates(solved.slopes)["t"], fit.fixed_effects["t"], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"cluster": "unit"}])
def test_separation_leaves_the_other_slopes(panel, options):
    table = panel.assign(never=((panel["n"] == 0) & (panel["t"] == 3)).astype(float))
    with pytest.warns(UserWarning, match="never predicts n perfectly"):
        fit = mc.glm("n ~ x1 + x2 + never | unit + t", table, "poisson", **options).fit()
    rest = mc.glm("n ~ x1 + x2 | unit + t", table[table["never"] == 0], "poisson", **options).fit()
    assert_allclose([fit.params[SLOPES], fit.bse[SLOPES]], [rest.params, rest.bse], rtol=1e-4)
    assert np.isnan(fit.bse["never"])
    assert "firth" not in str(fit.summary())


def test_without_rows(panel):
    fit = mc.glm("hit ~ x1 + x2 | unit + t", panel, "binomial").fit()
    new = panel.loc[fit.fittedvalues.index]
    before = str(fit.summary()), fit.predict(new)
    fit.remove_data()
    fit = pickle.loads(pickle.dumps(fit))
    assert str(fit.summary()) == before[0]
    assert_allclose(fit.predict(new), before[1])


def test_refusals(panel):
    fit = mc.glm("hit ~ x1 | unit", panel, "binomial").fit()
    for call in (fit.firth, fit.get_prediction, lambda: fit.get_margeff()):
        with pytest.raises(DataError, match=r"C\(\) terms"):
            call()
    with pytest.raises(DataError, match="start a new fit"):
        fit.update("I(n > 0) ~ .", panel)


@pytest.mark.parametrize(("left", "name"), [("n", "poisson"), ("cbind(wins, 4 - wins)", "binomial")])
def test_a_quasi_family_scales_the_errors(panel, left, name):
    plain, quasi = (mc.glm(f"{left} ~ x1 + x2 + noise", panel, family).fit() for family in (name, f"quasi{name}"))
    assert_allclose(quasi.params, plain.params)
    assert_allclose(quasi.bse, plain.bse * np.sqrt(plain.pearson_chi2 / plain.df_resid))
    assert quasi.use_t
    assert "noise" not in quasi.select("p").results.params
    for call in (lambda: quasi.aic, lambda: quasi.llf, lambda: quasi.prsquared, lambda: quasi.select("aic")):
        with pytest.raises(McdiagError, match=r"no likelihood.*select\('p'\)"):
            call()
    str(quasi.diagnose()), str(mc.compare(plain, quasi, cv=3)), str(quasi.summary(style="paper"))
    quasi.remove_data()
    assert "AIC" not in str(quasi.summary())


def test_short_groups_bias_a_logit():
    generator, unit = np.random.default_rng(1), np.repeat(np.arange(2000), 5)
    x = generator.normal(size=len(unit))
    hit = generator.binomial(1, 1 / (1 + np.exp(-x - generator.normal(size=2000)[unit])))
    table = pd.DataFrame({"hit": hit, "x": x, "unit": unit})
    fit = mc.glm("hit ~ x | unit", table, "binomial").fit()
    assert fit.params["x"] == pytest.approx(1.3, abs=0.08)
    assert fit.safer_int().loc["x", 0] < 1 < fit.conf_int().loc["x", 0]
    assert "only 5 observations for each fixed effect" in " ".join(str(fit.summary()).split())
    for formula, family in (
        ("hit ~ x | unit", "poisson"),
        ("cbind(60 * hit + 1, 61 - 60 * hit) ~ x | unit", "binomial"),
    ):
        assert "short groups" not in " ".join(str(mc.glm(formula, table, family).fit().summary()).split())


def test_many_counts_start_from_a_sample(monkeypatch):
    generator, unit = np.random.default_rng(2), np.repeat(np.arange(1500), 8)
    table = pd.DataFrame(
        {"unit": unit, "t": generator.integers(9, size=len(unit)), "x": generator.normal(size=len(unit))}
    )
    table["rare"] = (np.arange(len(unit)) % 1999 == 0).astype(float)
    table["n"] = generator.poisson(np.exp(0.5 * table["x"] + generator.normal(0, 2, 1500)[unit]))
    usual = mc.glm("n ~ x + rare | unit + t", table, "poisson").fit()
    monkeypatch.setattr(scoring, "LARGE", 200)
    assert_allclose(mc.glm(usual.formula, table, "poisson").fit().params, usual.params, rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", sm.families.NegativeBinomial(alpha=0.5)])
def test_the_advice_absorbs_dummies_for_units(panel, family):
    data = panel[panel["unit"] > 0].assign(x1=lambda table: table["x1"] + 2 * table["unit"] % 17)
    data = data.assign(n=data["n"] + 1)
    fit = mc.glm("n ~ x1 + x2 + C(unit) + offset(log(size))", data, family, cluster="region").fit(cov_type="CR1")
    (code,) = (line.strip() for line in str(fit.diagnose()).splitlines() if "mc.glm(" in line)
    absorbed = eval(code, {"mc": mc, "data": data, "fit": fit})
    assert_allclose(absorbed.params, fit.params[SLOPES], rtol=1e-5)
    assert absorbed.cov_type == "CR1"


def test_the_numbers_of_r():
    """From fixest's fepois with cluster = ~cyl, and from summary(glm(...))."""
    cars = mc.datasets.load("mtcars")
    fit = mc.glm("carb ~ hp + wt | cyl + gear", cars, "poisson", cluster="cyl").fit(cov_type="CR1")
    assert_allclose([fit.params, fit.bse], [[0.00414157411, 0.18220507234], [0.0029395077, 0.0538550155]], rtol=1e-5)
    for formula, family, row in [
        ("am ~ wt", "quasibinomial", [-4.02396996, 1.31301545, -3.06467831, 0.00457755636]),
        ("carb ~ wt", "quasipoisson", [0.238593517, 0.0949836885, 2.511942008, 0.0176190953]),
    ]:
        assert_allclose(mc.glm(formula, cars, family).fit().to_frame().loc["wt"].iloc[:4], row, rtol=1e-6)
