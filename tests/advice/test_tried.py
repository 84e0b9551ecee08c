"""Each step does what it says, and the diagnosis answers the question that was asked."""

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc
from benchmarks.advice import estimated_error, follow, is_useful
from mcdiag.wording import in_prose
from tests.made_up import mixed, noise, planted

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def prose(result):
    """All that it can print."""
    whole = result.summary(details=True) if isinstance(result, mc.Diagnosis) else result
    return " ".join(str(whole).split())


def followed(fit, data=None, focus=None):
    """The largest VIF after each step that returns a fit, checked against what the summary says of that step."""
    diagnosis, after = fit.diagnose(focus=focus), {}
    for step in diagnosis.next_steps:
        result = eval(step, {"mc": mc, "fit": fit, "data": data})
        if hasattr(result, "predict"):
            vifs = result.vif().to_frame()["worst_vif"]
            after[step] = (vifs if focus is None else vifs[focus]).max()
            said = prose(diagnosis).partition(f" {step} ")[0].rpartition(" * ")[2]
            assert "ridge" in step or "|" in step or f" {in_prose(after[step])}" in said
    return after


@pytest.mark.parametrize("name", ["hald", "mtcars", "longley", "acetylene", "bodyfat", "credit", "webster"])
def test_no_step_raises_the_estimated_error(name):
    data = mc.datasets.load(name)
    fit = mc.ols(mc.datasets.describe(name).formula, data).fit()
    followed(fit, data)
    diagnosis, errors = follow(fit, data)
    assert is_useful(diagnosis) and max(errors.values(), default=0) <= 1 + 1e-6


@pytest.mark.parametrize("seed", range(12))
def test_planted_dependencies_get_a_useful_step(seed):
    table = planted(seed)[0].select_dtypes("number")
    table = table.assign(y=(table / table.std()).sum(axis=1) + noise("y", len(table)).y)
    diagnosis, errors = follow(mc.ols("y ~ .", table).fit(), table)
    assert (diagnosis.verdict != "severe" or is_useful(diagnosis)) and max(errors.values(), default=0) <= 1 + 1e-6


def test_the_fall_in_cp_is_the_one_stated(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert f"C(p) by {in_prose(2 - fit.tvalues['x4'] ** 2, 2)})" in prose(fit.diagnose())
    assert f"C(p) by {in_prose(5 - 5 * estimated_error(fit, fit.ridge()), 2)})" in prose(fit.diagnose())


@pytest.mark.parametrize(
    "make",
    [
        lambda d: mc.ols("y ~ a + b + c | g", d, cluster="k").fit(),
        lambda d: mc.ols("y ~ a + b + c + g", d, weights="w").fit("HC3"),
        lambda d: mc.ols("y ~ a + b + c", iter([d])).fit(),
        lambda d: mc.glm("t ~ a + b + c + g", d, family="binomial").fit(),
        lambda d: mc.glm("k ~ a + b + offset(c)", d, family="poisson").fit(),
    ],
)
def test_every_kind_of_fit_is_tried_and_a_focus_keeps_its_model(make):
    data = mixed(300).assign(b=lambda d: d.a + 0.1 * noise("e", 300, 5).e, y=lambda d: d.c + noise("y", 300, 6).y)
    assert any("update" in step and vif < 5 for step, vif in followed(make(data)).items())
    assert not followed(make(data), focus=["b"])
    assert "cannot separate the effect of b from a" in prose(make(data).diagnose(focus="b"))


def test_a_term_that_the_fit_needs_is_not_left_out():
    data = noise("aby").assign(b=lambda d: d.a + 0.1 * d.b, y=lambda d: 20 * (d.a - d.b) + d.y)
    fit = mc.ols("y ~ a + b", data).fit()
    assert not followed(fit) and "Doing nothing is reasonable" in prose(fit.diagnose())


def test_many_terms_are_left_out_by_selection():
    base = noise(range(12), 400)
    data = pd.concat([base, base + 0.02 * noise(range(12), 400, 1)], axis=1, ignore_index=True).add_prefix("x")
    unrelated = mc.ols("y ~ .", data.assign(y=noise("y", 400, 2).y)).fit().resid
    fit = mc.ols("y ~ .", data.assign(y=base.sum(axis=1) + unrelated)).fit()
    assert any(step.startswith('fit.select("vif"') and vif < 2 for step, vif in followed(fit).items())


def test_focus_sets_the_verdict_and_the_advice():
    fit = mc.ols("y ~ a + b + log(c)", mixed(300)).fit()
    aside, whole = fit.diagnose(focus="c"), fit.diagnose()
    assert (aside.verdict, aside.focus, aside.next_steps) == ("none", ["log(c)"], [])
    assert whole.verdict == "severe" and whole.unaffected == aside.unaffected == ["log(c)"]
    assert "a and b does not affect log(c)" in prose(aside) and "severe" not in prose(aside)
    assert f"interval from {in_prose(fit.conf_int().loc['log(c)', 0])} to" in prose(aside)
    assert "can be read as it is" in prose(whole)
    for focus, message in (([], "at least one"), (["z"], "not a term")):
        with pytest.raises(mc.McdiagError, match=message):
            fit.diagnose(focus=focus)


def test_an_exact_dependence_spares_the_focus():
    fit = mc.ols("y ~ a + c + s", mixed().assign(s=lambda d: d.a + d.c)).fit()
    assert fit.diagnose().next_steps[0] == 'fit.update(". ~ . - s")'
    assert fit.diagnose(focus=["s"]).next_steps == ["fit.estimable()"]
    assert "No method can estimate s from these rows while holding a and c fixed" in prose(fit.diagnose(focus="s"))
    trap = mc.ols("y ~ p + q + r", mixed().join(pd.get_dummies(mixed().g, dtype=int))).fit()
    assert trap.diagnose(focus="r").next_steps[0] == 'fit.update(". ~ . - q")'


def test_a_nested_factor_goes_whichever_comes_first():
    data = mixed(120).assign(fine=lambda d: d.g + d.h)
    for formula in ("y ~ g + fine", "y ~ fine + g"):
        assert list(followed(mc.ols(formula, data).fit())) == ['fit.update(". ~ . - g")']


def test_the_headline_says_when_centring_clears_everything():
    data = noise(["school", "y"]).assign(experience=np.arange(200) % 40)
    diagnosis = mc.ols("y ~ school + experience + I(experience^2)", data).fit().diagnose()
    assert "severe, but only because experience is not centred" in prose(diagnosis)
    assert diagnosis.next_steps == ["fit.center()"]


def test_no_verdict_of_none_is_contradicted():
    data = noise([f"x{i}" for i in range(60)], 5000).add(1.6 * noise("f", 5000, 1).f, axis=0)
    diagnosis = mc.diagnose(data)
    assert diagnosis.verdict == "none" and "condition" in {finding.kind for finding in diagnosis.findings}
    assert "ratio rule" not in prose(diagnosis) and "unlikely to be the cause" in prose(diagnosis)


def test_what_the_effects_absorb_is_in_the_answer():
    data = noise("xzy", 400).assign(unit=np.arange(400) % 20)
    text = prose(mc.ols("y ~ x + z | unit", data.assign(x=data.unit + 0.2 * data.x)).fit().diagnose())
    assert "Answer ------ The fixed effects leave only" in text and "Nothing needs fixing" not in text


def test_an_absorbed_share_is_a_columns_or_a_contrasts():
    data = noise("xzy", 400).assign(unit=np.arange(400) % 20)
    data = data.assign(x=data.unit + 0.2 * data.x, g=np.array(list("abc"))[data.unit % 3])
    data.loc[:2, "g"] = list("bca")
    left = (data.x - data.groupby("unit").x.transform("mean")).var() / data.x.var()
    text = prose(mc.ols("y ~ z + x + g | unit", data).fit().diagnose())
    assert f"leave only {100 * left:.2g}% of the variance of x for" in text
    assert "of the variance of one contrast in g for" in text


def test_a_perfect_fit_quotes_no_test(hald):
    text = prose(mc.ols("y ~ .", hald.assign(y=hald.x1)).fit().diagnose()).partition("Textbook")[0]
    assert "reproduce the response exactly" in text and "p = " not in text


def test_only_terms_of_one_variable_overlap_by_construction():
    chunks = iter([mc.datasets.load("mtcars")])
    assert "Read hp and I(hp ** 2) together" in prose(mc.ols("mpg ~ wt + hp + I(hp**2)", chunks).fit().diagnose())


@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ x * C(g)", "y ~ h * g"])
def test_a_reference_level_is_recoded_with_no_change_of_fit(formula):
    rng = np.random.default_rng(0)
    data = noise("xy", 600).assign(g=rng.choice(list("pqr"), 600, p=[0.05, 0.5, 0.45]), h=rng.choice(["u", "v"], 600))
    data["g"] = data.g.where(data.g == "p", rng.choice(list("qrstuvw"), 600))
    fit = mc.ols(formula, data).fit()
    ((step, vif),) = followed(fit).items()
    assert "C(g, Sum)" in step and vif < 5 and eval(step).ssr == pytest.approx(fit.ssr)
    assert "but only because the lower terms are measured at one reference level" in prose(fit.diagnose())


def test_dummies_made_by_hand_get_a_common_reference():
    level = np.random.default_rng(0).choice(4, 500, p=[0.02, 0.4, 0.3, 0.28])
    fit = mc.ols("y ~ .", noise("y", 500).assign(**{f"d{i}": 1 * (level == i) for i in (1, 2, 3)})).fit()
    (step,) = fit.diagnose().next_steps
    assert step == 'fit.update(". ~ I(1 - d1 - d2 - d3) + d2 + d3")' and eval(step).ssr == pytest.approx(fit.ssr)
    assert "I(1 - d1 - d2 - d3) + d3" in fit.diagnose(focus="d1").next_steps[0]


@pytest.mark.parametrize("rows", [{}, {"cluster": "state"}, {"weights": "w"}])
def test_unit_dummies_are_absorbed_and_never_shrunk(rows):
    data = noise("xzy", 400).assign(state=np.arange(400) % 20, w=np.arange(400) % 3 + 1)
    data = data.assign(x=data.state + 0.5 * data.x, k=np.random.default_rng(0).poisson(3, 400))
    fit = mc.ols("y ~ x + z + C(state)", data, **rows).fit()
    (step,) = [step for step in fit.diagnose().next_steps if "|" in step]
    assert eval(step).params["x"] == pytest.approx(fit.params["x"]) and eval(step).cov_type == fit.cov_type
    for each in (fit, mc.glm("k ~ x + z + C(state)", data, "poisson").fit()):
        assert not any(step.startswith("fit.ridge") or "- C(state)" in step for step in each.diagnose().next_steps)


def test_a_factor_is_judged_in_its_worst_direction():
    grade = np.arange(700) % 7
    data = noise("ey", 700).assign(grade=np.array(list("ABCDEFG"))[grade], rate=lambda d: grade + 0.4 * d.e)
    fit = mc.ols("y ~ grade + rate", data).fit()
    table = fit.vif().to_frame()
    assert table.loc["grade", "adjusted_vif"] < 2 and fit.diagnose().unaffected == []
    assert table.loc["grade", "worst_vif"] == pytest.approx(1 / (1 - mc.ols("rate ~ grade", data).fit().rsquared))


def test_a_factor_that_is_nearly_absorbed_in_one_direction_gets_no_all_clear():
    unit = np.arange(600) % 30
    level = np.where(unit < 10, "a", np.random.default_rng(0).choice(list("bcde"), 600))
    level[:3] = "b"
    fit = mc.ols("y ~ g + x | unit", noise("xy", 600).assign(unit=unit, g=level)).fit()
    assert fit.vif().to_frame().loc["g", "absorbed"] > 0.95 and fit.diagnose().unaffected == ["x"]
    assert "one contrast in g" in prose(fit.diagnose()) and "Nothing needs fixing" not in prose(fit.diagnose())


def test_the_interval_of_a_focus_is_the_safer_one():
    fit = mc.ols("mpg ~ wt + hp", mc.datasets.load("mtcars"), cluster="carb").fit(cov_type="CR1")
    lower, upper = fit.model.fit(cov_type="CR2").conf_int().loc["hp"]
    assert upper - lower > 1.1 * np.ptp(fit.conf_int().loc["hp"])
    assert f"interval from {in_prose(lower)} to {in_prose(upper)}." in prose(fit.diagnose(focus="hp"))


def test_what_a_step_claims_rests_on_the_safer_errors():
    """Nothing has an effect, and two of the ten clusters hold most of the rows."""
    cluster, claimed, significant = np.repeat(np.arange(10), [60, 30, 10, 8, 6, 6, 5, 5, 5, 5]), 0, 0
    for seed in range(100):
        generator = np.random.default_rng(seed)
        a, gap, y = generator.normal(size=(3, 10))[:, cluster] + 0.3 * generator.normal(size=(3, len(cluster)))
        data = pd.DataFrame({"a": a, "b": a + gap / 4, "y": y, "g": cluster})
        fit = mc.ols("y ~ a + b", data, cluster="g").fit(cov_type="CR1")
        claimed += "Doing nothing is reasonable" in prose(diagnosis := fit.diagnose())
        significant += (fit.pvalues[["a", "b"]] < 0.05).all()
    assert claimed <= 10 < significant
    assert diagnosis.next_steps[0] == "fit.safer().estimable()"
    assert fit.safer().estimable().sentences[0] in prose(diagnosis)


@pytest.mark.parametrize(
    ("before", "after", "helps"), [(100, 45, True), (100, 55, False), (12, 9, True), (7, 4.5, True)]
)
def test_a_step_helps_if_it_halves_the_vif_or_reaches_the_goal(before, after, helps):
    """The VIF of a and its square is ``before``, and that of the pair b and c, which centring leaves, is ``after``."""
    a = np.repeat([-1.0, 0.0, 1.0], 4)
    b, e = np.tile([1, 1, -1, -1], 3), np.tile([1, -1, 1, -1], 3)
    data = noise("y", 12).assign(a=a + np.sqrt((before - 1) / 12), b=b, c=b + e / np.sqrt(after - 1))
    diagnosis = mc.ols("y ~ a + I(a^2) + b + c", data).fit().diagnose()
    assert ("fit.center()" in diagnosis.next_steps) == helps
    assert (f"falls from {in_prose(before)} to {in_prose(after)}." in prose(diagnosis)) == helps


def test_a_term_whose_partner_was_left_out_gets_no_all_clear():
    fit = mc.ols("y ~ a + b + log(c)", mixed(300)).fit()
    reduced = fit.update(". ~ . - b")
    assert reduced.diagnose().unaffected == ["log(c)"]
    assert "a was correlated with what has been left out" in prose(reduced.summary())
    text = prose(reduced.diagnose(focus="a"))
    assert f"interval from {in_prose(fit.conf_int().loc['a', 0])} to" in text and "Nothing needs fixing" not in text


def test_no_intercept_is_offered_that_the_rows_cannot_bear():
    diagnosis = mc.ols("y ~ 0 + a + b + c", noise("abcy", 4) + 50).fit().diagnose()
    assert diagnosis.verdict == "severe" and not any("+ 1" in step for step in diagnosis.next_steps)


def test_a_clustered_fit_is_diagnosed_after_its_rows_are_gone():
    fit = mc.ols("y ~ a + b + c", mixed(200), cluster="k").fit()
    lower = in_prose(fit.safer_int().loc["a", 0])
    fit.remove_data()
    assert fit.diagnose().verdict == "severe" and f"interval from {lower} to" in prose(fit.diagnose(focus="a"))


@pytest.mark.parametrize("name", ["2020", "a b", "x, y", "x>1", "a=b", "y-z"])
def test_a_suggested_test_or_bound_reads_any_name(name):
    data = noise("xyz", 40).eval("x = x + 9").rename(columns={"x": name})
    fit = mc.ols(f"y ~ `{name}` + log(`{name}`) + z", data).fit()
    against = "-" if fit.params[name] > 0 else "+"
    steps = fit.diagnose({name: against}).next_steps
    (test,), (bound,) = (
        [eval(step, {"fit": fit}) for step in steps if call in step] for call in ("f_test", "restrict")
    )
    assert test.fvalue == pytest.approx(fit.f_test(np.eye(4)[1:3]).fvalue)
    assert bound.on_bound == [name]
