"""The curves behind a choice: their values, their axes, and that no line crosses a name."""

import pickle

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise
from tests.models.test_values import shrunken
from tests.report.test_plotted_values import FORMULA, NAMES, line, mark, ticks


@pytest.fixture
def fit(hald):
    return mc.ols(FORMULA, hald).fit()


@pytest.fixture
def logit():
    return mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit()


def by_definition(hald, k):
    z = (hald[NAMES] - hald[NAMES].mean()).to_numpy()
    z = z / np.linalg.norm(z, axis=0)
    hat = 1 / 13 + z @ np.linalg.solve(z.T @ z + k * np.eye(4), z.T)
    errors = hald.y.to_numpy() - hat @ hald.y.to_numpy()
    return {
        "GCV": 13 * errors @ errors / (13 - np.trace(hat)) ** 2,
        "PRESS": np.sum((errors / (1 - np.diag(hat))) ** 2),
        "largest VIF": shrunken(hald, k)["vif"].max(),
        "effective": np.trace(hat) - 1,
    }


def box(text):
    """Of the letters alone, without an annotation's leader."""
    return Text.get_window_extent(text)


@pytest.mark.parametrize(
    ("options", "criterion", "decided"),
    [
        ({"k": "gcv"}, "GCV", True),
        ({"k": "loo"}, "PRESS", True),
        ({"k": "vif"}, "largest VIF", True),
        ({"df": 3}, "effective", True),
        *(({"k": k}, "GCV", False) for k in ("hkb", "hkb-iter", "lw", 0, 1e-9, 0.05, 500)),
    ],
)
def test_ridge_draws_the_criterion_of_its_rule(hald, fit, options, criterion, decided):
    ridge = fit.ridge(**options)
    ax = ridge.plot_cv()
    ks, values = ax.lines[0].get_xydata().T
    assert ax.get_ylabel().startswith(criterion) and ax.get_xscale() == "symlog"
    assert_allclose(values, [by_definition(hald, k)[criterion] for k in ks], rtol=1e-7)
    assert mark(ax) == ridge.k and ridge.k in ks
    assert ("for comparison" not in ax.get_title()) == decided
    assert ridge.cv_table is None


@pytest.mark.parametrize("rule", ["gcv", "loo"])
def test_the_lowest_point_is_the_choice_with_kept_terms_weights_or_many_columns(hald, rule):
    wide = noise([f"x{j}" for j in range(40)], 20)
    wide["y"] = wide.sum(axis=1)
    for ridge in (
        mc.ridge(FORMULA, hald).fit(rule, keep=["x1"]),
        mc.ridge(FORMULA, hald.assign(w=np.arange(1.0, 14)), weights="w").fit(rule),
        mc.ridge("y ~ .", hald.assign(both=hald.x1 + hald.x2)).fit(rule),
        mc.ridge("y ~ .", wide).fit(rule),
    ):
        assert line(ridge.plot_cv(), "lowest").get_xdata()[0] == pytest.approx(ridge.k)


def test_a_given_k_is_shown_beside_the_best(fit):
    assert line(fit.ridge(0.2).plot_cv(), "lowest").get_xdata()[0] == fit.ridge("gcv").k
    assert [text.get_text() for text in fit.ridge(np.inf).plot_cv().texts] == ["k = inf, beyond the axis"]


def test_a_value_far_from_the_usual_range_is_drawn_to_scale(hald, fit):
    wide = noise([*(f"x{j}" for j in range(40)), "y"], 20)
    ks = mc.ridge("y ~ .", wide).fit(1e-6).plot_cv().lines[0].get_xdata()
    assert ks[0] == 1e-6 and (ks[1:] / ks[:-1]).max() < 2
    assert "0" in ticks(fit.lasso(0).plot_cv().xaxis) and "10000" in ticks(fit.lasso(1e4).plot_cv().xaxis)
    perfect = mc.ridge(FORMULA, hald.assign(y=hald.x1 + hald.x2)).fit().plot_cv()
    assert perfect.get_ylim()[1] > perfect.lines[0].get_ydata().max()


def test_targets_are_drawn(hald, fit):
    assert line(fit.ridge("vif", threshold=4).plot_cv(), "asked for: 4").get_ydata()[0] == 4
    ax = fit.pcr(variance=0.9).plot_cv()
    shares = np.linalg.eigvalsh(hald[NAMES].corr())[::-1].cumsum() / 4
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([range(5), [0, *shares]]))
    assert line(ax, "asked for: 0.9").get_ydata()[0] == 0.9 and mark(ax) == 2


@pytest.mark.parametrize(
    ("method", "options", "given"),
    [
        ("pcr", {}, {"n_components": 2}),
        ("pcr", {"scale": False}, {"n_components": 2}),
        ("pls", {}, {"n_components": 1}),
        ("lasso", {"l1_ratio": 0.5}, {"penalty": 0.5}),
        ("sparse_pcr", {"n_components": 2}, {"penalty": 0.1}),
    ],
)
def test_a_given_value_is_marked_on_the_curve_that_would_have_chosen(fit, method, options, given):
    shrink = getattr(fit, method)
    ax, table = shrink(**options, **given).plot_cv(), shrink(**options).cv_table.sort_index()
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([table.index, table["cv_rmse"]]))
    assert [mark(ax)] == list(given.values()) and "for comparison" in ax.get_title()


def test_listed_and_sparse_components_show_gcv(fit):
    for each in (fit.pcr(components=[1, 3]), fit.sparse_pcr(2, nonzero=2), fit.sparse_pcr(2, penalty=[0.1, 0.2])):
        assert_allclose(each.plot_cv().lines[0].get_ydata(), each.trace().criteria["gcv"])


def test_only_curves_that_need_rows_are_lost_with_them(fit):
    for each in (fit.ridge("gcv"), fit.ridge("cv"), fit.pcr(2)):
        each.remove_data()
        assert mark(pickle.loads(pickle.dumps(each)).plot_cv()) == getattr(each, "k", 2)
    for each in (fit.ridge("loo"), fit.pls(2)):
        each.remove_data()
        with pytest.raises(mc.DataError, match="needs individual rows"):
            each.plot_cv()


def test_a_glm_draws_its_own_criteria(logit):
    ridge = logit.ridge()
    ax = ridge.plot_cv()
    ks, values = ax.lines[0].get_xydata().T
    assert_allclose(values, ridge.trace(ks).criteria["loo_deviance"], rtol=1e-5)
    assert ks[values.argmin()] == mark(ax) == ridge.k
    assert_allclose(logit.pcr(1).plot_cv().lines[0].get_ydata(), logit.pcr().cv_table["cv_deviance"])
    for each in (ax, ridge.plot().axes[1], logit.ridge("cv").plot_cv(), logit.ridge(0.1).plot_cv()):
        assert each.get_xlabel() == "k (weight of the ridge penalty)"


@pytest.mark.parametrize(
    ("ks", "scale"),
    [
        (np.arange(0, 0.101, 0.002), "linear"),
        (np.linspace(0.001, 1, 500), "linear"),
        ([0, 0.05], "linear"),
        ([0, 0.01, 0.1, 1], "symlog"),
        ([0, *np.geomspace(1e-4, 1, 300)], "symlog"),
        (np.outer([0.001, 0.01, 0.1], range(1, 10)).ravel(), "symlog"),
    ],
)
def test_the_axis_suits_the_grid(hald, ks, scale):
    trace = mc.ridge(FORMULA, hald).trace(ks)
    assert {ax.get_xscale() for ax in [*trace.plot().axes, trace.bias_variance().plot()]} == {scale}


def test_names_and_marks_lie_clear_of_the_lines_and_of_each_other(fit):
    many = noise([*(f"household_expenditure_category_{j}" for j in range(30)), "y"], 80)
    pages = [fit.pcr(4).plot(), fit.ridge(0).plot(), fit.lasso().plot(), fit.ridge().plot_cv().figure]
    for page in [*pages, mc.ridge("y ~ .", many).fit(0.1).plot()]:
        page.draw_without_rendering()
        boxes = [box(text) for ax in page.axes for text in (*ax.texts, ax.title) if text.get_text()]
        for i, each in enumerate(boxes):
            assert not each.count_overlaps([*boxes[:i], *(ax.bbox for ax in page.axes)])
            assert page.bbox.contains(*each.p0) and page.bbox.contains(*each.p1)


@pytest.mark.parametrize("criterion", ["aic", "bic", "cp", "p", "vif", "correlation"])
def test_a_selection_draws_its_criterion(fit, criterion):
    chosen = fit.select(criterion)
    ax, moves = chosen.plot(), chosen.steps.iloc[1:]
    assert_allclose(line(ax, "dropped").get_xydata(), np.column_stack([moves[criterion], moves.index]))
    assert ticks(ax.yaxis) == ["start", *(f"drop {term}" for term in chosen.dropped)]
    assert ax.get_xlabel().lower().replace("(p)", "p").startswith(criterion)


def test_a_selection_draws_the_levels_that_it_used(fit):
    assert line(fit.select("vif", threshold=5).plot(), "threshold 5").get_xdata()[0] == 5
    assert line(fit.select("p", "stepwise").plot(), "to enter or stay 0.15").get_xdata()[0] == 0.15


def test_subsets_are_named_in_full_or_not_at_all(hald):
    long = hald.rename(columns={name: f"a_rather_long_name_for_{name}" for name in NAMES})
    written = {text.get_text() for text in mc.ols("y ~ .", long).fit().subsets().plot().texts}
    assert written == {"no terms", "a_rather_long_name_for_x4"}
    assert "x1 + x2" in [text.get_text() for text in mc.ols(FORMULA, hald).fit().subsets().plot().texts]
