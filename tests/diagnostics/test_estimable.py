"""The combinations that collinear data determine, against tests of the same contrasts and against refits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed, noise, planted

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def test_hald_trades_one_ingredient_for_another(hald):
    found = mc.ols("y ~ .", hald).fit().estimable()
    assert list(found.contrasts.index[:2]) == ["x1 - x3", "x2 - x4"] and len(found.contrasts) == 3
    assert_allclose(found.contrasts.sum(axis=1), 0, atol=1e-12)
    assert found.plot().get_yticklabels()[0].get_text() == "x1 - x3"


@pytest.mark.parametrize(
    "make",
    [
        lambda d: mc.ols("y ~ a + b + c + g", d, weights="w").fit("HC3", use_t=True),
        lambda d: mc.ols("y ~ a + b + c | g", d, cluster="k").fit(),
        lambda d: mc.ols("y ~ 0 + g + a + b", d).fit(),
        lambda d: mc.ols("y ~ a + b + c", iter([d[:90], d[90:]])).fit(),
        lambda d: mc.glm("k ~ a + b + c", d, family="poisson").fit(),
    ],
)
def test_the_tests_are_those_of_the_contrasts(make):
    fit = make(mixed(200))
    found = fit.estimable()
    test, table = (
        fit.t_test(found.contrasts.reindex(columns=fit.params.index, fill_value=0).to_numpy()),
        found.to_frame(0.1),
    )
    assert len(table) == 1 and table["vif"].max() < 1
    expected = [test.effect, test.sd, test.tvalue, test.pvalue, *test.conf_int(alpha=0.1).T]
    assert_allclose(table.iloc[0, :6], [np.ravel(value)[0] for value in expected])


@pytest.mark.parametrize("seed", [seed for seed in range(40) if planted(seed)[0].dtypes.eq(float).all()])
def test_they_are_nearly_a_basis_of_what_the_dependencies_leave(seed):
    table = planted(seed)[0]
    fit = mc.ols("y ~ .", table.assign(y=noise("y", len(table)).y)).fit()
    found = fit.estimable()
    contrasts, vif = found.contrasts, found.to_frame()["vif"]
    relations = pd.DataFrame([d.coefficients for d in fit.diagnose().dependencies]).fillna(0)
    assert np.linalg.matrix_rank(contrasts) == len(contrasts) == relations.shape[1] - len(relations)
    columns = pd.DataFrame(fit.model.exog, columns=fit.params.index)[contrasts.columns]
    moves = (contrasts / columns.std()).to_numpy()
    assert_allclose(vif, (moves @ np.linalg.inv(columns.corr()) * moves).sum(axis=1) / (moves**2).sum(axis=1), 1e-6)
    assert vif.max() < 10


@pytest.mark.parametrize(("spread", "label"), [(0.2, "a + b"), (1e-3, "a + 1.03 b")])
def test_weights_are_rounded_only_where_that_costs_little(spread, label):
    data = noise("aey", 200).assign(b=lambda d: 1.03 * d.a + spread * d.e)
    fit = mc.ols("y ~ a + b", data).fit()
    found, test = fit.estimable(), fit.t_test(label.replace("3 b", "3 * b"))
    assert found.contrasts.index.tolist() == [label]
    assert_allclose(found.to_frame().iloc[0, :2], [test.effect.item(), test.sd.item()])


def test_the_weights_of_an_exact_dependence_are_not_rounded():
    found = mc.ols("y ~ a + b", noise("ay").assign(b=lambda d: 1.0234 * d.a)).fit().estimable()
    assert found.sentences[0].startswith("Raising a by 1 and b by 1.0234 changes")


@pytest.mark.parametrize("formula", ["y ~ a + c + s", "y ~ s + c + a", "y ~ 0 + a + c + s"])
def test_an_exact_dependence_leaves_the_effects_of_its_parts(formula):
    data = mixed().assign(s=lambda d: d.a + d.c)
    found, parts = (
        mc.ols(formula, data).fit().estimable(),
        mc.ols(formula.replace("s + ", "").removesuffix(" + s"), data).fit(),
    )
    test = parts.t_test(found.contrasts.reindex(columns=parts.params.index, fill_value=0).to_numpy())
    assert_allclose(found.to_frame()[["estimate", "se"]].T, [test.effect, test.sd])


@pytest.mark.parametrize("right", ["g + x", "0 + g + x", "b + c + x"])
def test_a_move_between_levels_is_the_same_however_they_are_coded(right):
    data = noise("ey", 300).assign(g=list("abc") * 100, b=lambda d: 1 * (d.g == "b"), c=lambda d: 1 * (d.g == "c"))
    data["x"] = data.b + data.c + 0.05 * data.e
    slopes = mc.ols("y ~ b + c + x", data).fit().params
    assert_allclose(mc.ols(f"y ~ {right}", data).fit().estimable().to_frame()["estimate"], [slopes.b - slopes.c])


@pytest.mark.parametrize("right", ["h + x", "0 + h + x", "v + x"])
def test_a_dummy_is_not_traded_for_a_measurement(right):
    data = mixed(200).assign(v=lambda d: 1 * (d.h == "v"), x=lambda d: d.v + 0.05 * d.a)
    found = mc.ols(f"y ~ {right}", data).fit().estimable()
    assert not found.sentences and "No possible move" in str(found)


def test_two_levels_are_not_both_raised_but_two_dummies_may_be():
    data = noise("ay", 300).assign(g=list("pqr") * 100, d=lambda t: 1 * (t.a > 0))
    data = data.assign(x=(data.g == "q") - 1.0 * (data.g == "r") + 0.05 * data.a, twin=data.d.mask(data.index < 4, 1))
    assert not mc.ols("y ~ g + x", data).fit().estimable().sentences
    assert mc.ols("y ~ d + twin", data).fit().estimable().contrasts.index.tolist() == ["d + twin"]


@pytest.mark.parametrize(
    ("right", "moved"),
    [
        ("a + b + I(a^2)", []),
        ("a + b + square", []),
        ("a + b + c + product", []),
        ("a * c + b", []),
        ("a + b + a:c", []),
        ("a + b + exp(b)", []),
        ("a + b + c + I(c^2)", ["a + b"]),
        ("a + b + I(c / a)", ["a + b"]),
        ("a + b + lag(a)", ["a + b"]),
        ("lag(a) + lag(b) + lag(a, 2)", ["lag(a) + lag(b)"]),
        ("lag(a) + lag(b) + exp(lag(a))", []),
        ("lag(a) + lag(b) + lag(a^2)", []),
    ],
)
def test_nothing_moves_while_a_column_built_from_it_stays(right, moved):
    data = noise("acey", 200).assign(b=lambda d: d.a + 0.1 * d.e, square=lambda d: d.a**2, product=lambda d: d.a * d.c)
    assert mc.ols(f"y ~ {right}", data).fit().estimable().contrasts.index.tolist() == moved


def test_a_combination_that_the_clusters_do_not_determine_is_left_out():
    """The sum a + b varies between a few noisy clusters, and the difference within them."""
    rows, groups = noise("ey", 2000), noise("sz", 8).iloc[np.arange(2000) % 8].reset_index(names="g")
    rows["e"] -= rows.groupby(groups.g).e.transform("mean")
    data = groups.assign(a=groups.s + 0.15 * rows.e, b=groups.s - 0.15 * rows.e, y=groups.z + 0.1 * rows.y)
    assert mc.ols("y ~ a + b", data).fit().estimable().sentences
    clustered = mc.ols("y ~ a + b", data, cluster="g").fit()
    assert not clustered.estimable().sentences and "no gain in precision" in " ".join(
        str(clustered.estimable()).split()
    )
    assert "fit.estimable()" not in clustered.diagnose().next_steps


def test_the_intervals_cover_with_clusters():
    generator, group, covered = np.random.default_rng(0), np.arange(120) % 12, []
    for _ in range(150):
        a, e, u = generator.normal(size=(3, 120)) + generator.normal(size=(3, 12))[:, group]
        data = pd.DataFrame({"a": a, "b": a + 0.1 * e, "y": a + u, "g": group})
        found = mc.ols("y ~ a + b", data, cluster="g").fit().estimable()
        table = found.to_frame()
        covered += found.contrasts["a"].between(table["lower"], table["upper"]).tolist()
    assert len(covered) > 140 and np.mean(covered) > 0.9


def test_independent_predictors_need_no_combination():
    found = mc.ols("y ~ .", noise("aby")).fit().estimable()
    assert found.to_frame().empty and "No predictor is collinear" in str(found)
