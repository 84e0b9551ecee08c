"""Summaries and plots of choices claim no more than they show, and keep all of it on the page."""

import numpy as np
import pytest

import mcdiag as mc
from mcdiag.report.plots import pictures


def words(result):
    return " ".join(str(result.summary()).split())


@pytest.fixture
def long(hald):
    return hald.rename(columns={f"x{i}": f"{'long_' * 10}name{i}" for i in range(1, 5)})


def test_the_cp_plot_draws_every_subset_and_names_the_lowest(long):
    subsets = mc.ols("y ~ .", long).fit().subsets(2)
    ax, cp = subsets.plot(), subsets.to_frame()["cp"]
    assert sorted(ax.lines[1].get_ydata()) == sorted(cp)
    assert ax.get_ylim()[0] < cp.min() < cp.max() < ax.get_ylim()[1]
    assert "".join(ax.get_title().split()).endswith("Lowest:" + "+".join(long.filter(regex="name[12]")))


def test_subsets_that_nearly_coincide_are_not_named(hald):
    names = [text.get_text() for text in mc.ols("y ~ .", hald).fit().subsets(2).plot().texts]
    assert "x1 + x2" in names
    assert not {"x1 + x2 + x3", "x1 + x2 + x4"} & set(names)


def test_a_table_of_cv_errors_says_that_the_lowest_is_optimistic(hald):
    fit = mc.ols("y ~ .", hald).fit()
    assert "lowest of these errors is optimistic" in words(fit.pcr())
    assert "optimistic" not in words(fit.pcr(2))


def test_only_long_labels_wrap_in_html(hald, long):
    assert " data-wraps " in mc.ols("y ~ .", long).fit().summary().as_html()
    assert " data-wraps " not in mc.ols("y ~ .", hald).fit().summary().as_html()


def test_a_comparison_of_logistic_fits_keeps_its_label_and_its_success(cars):
    cars = cars.assign(gearbox=np.where(cars["am"] == 1, "manual", "automatic"))
    fit = mc.glm("gearbox ~ mpg + hp", cars, family="binomial").fit()
    comparison = mc.compare(fit, fit.ridge(0.1), cv=4, names=["maximum likelihood", "ridge with a small penalty"])
    assert "Dependent variable: gearbox = manual" in str(comparison.summary(style="paper"))
    page = comparison.plot()
    page.canvas.draw()
    assert page.axes[1].xaxis.label.get_window_extent().x1 < page.bbox.x1


def test_the_plot_of_bias_says_when_ols_stands_in_for_the_truth(hald):
    trace = mc.ridge("y ~ .", hald).trace([0, 0.01, 1])
    assert "if the OLS slopes were true" in trace.bias_variance().plot().get_title()
    assert "OLS" not in trace.bias_variance([1, 1, 0, 0], 2).plot().get_title()


def test_intervals_after_a_selection_are_not_drawn_as_if_they_held(hald):
    fit = mc.ols("y ~ .", hald).fit()
    for each in (fit, fit.select("aic").results):
        shown = [each.plot_ellipse("x1", "x2").get_title(), words(each.estimable())]
        assert ["The response chose these terms" in text for text in shown] == [each is not fit] * 2
    without_a_full_model = mc.select("y ~ .", hald[:5], "bic", direction="forward").results
    assert "The response chose these terms" in without_a_full_model.plot().get_title()


def test_a_small_sample_sandwich_points_to_safer_combinations(hald):
    fit = mc.ols("y ~ .", hald).fit("HC0")
    assert "fit.safer().estimable()" in words(fit.estimable())
    assert "safer" not in words(fit.safer().estimable())


def test_the_bars_of_a_bootstrap_are_not_offered_as_confidence_intervals(hald):
    label = mc.ols("y ~ .", hald).fit().ridge(0.1).bootstrap(200).plot(alpha=0.1).get_xlabel()
    assert "50% and 90% of the draws" in label and "not confidence intervals" in label


def test_the_heat_map_names_its_kind_of_correlation(hald):
    title = pictures.correlations(hald.corr(), None, "weighted within-group correlation").get_title()
    assert " ".join(title.split()) == "Weighted within-group correlations of the predictors"
