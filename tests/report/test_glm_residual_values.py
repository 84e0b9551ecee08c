"""The points that a GLM's residual plots and planes draw, against statsmodels and SciPy."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats

import mcdiag as mc
from tests.made_up import noise


@pytest.fixture
def data():
    table, generator = noise("ab", 64), np.random.default_rng(1)
    table["trials"], table["copies"] = generator.integers(2, 9, 64), generator.integers(1, 4, 64)
    table["won"] = generator.binomial(table.trials, special.expit(1.5 * table.a))
    table["count"] = generator.poisson(np.exp(0.5 + 0.5 * table.a) * table.trials / 4)
    table["cost"] = generator.gamma(3, np.exp(0.3 * table.a))
    return table.assign(lost=table.trials - table.won, hit=(table.won > table.trials / 2).astype(int))


def dots(ax):
    return max((np.asarray(each.get_offsets()) for each in ax.collections), key=len)


def assert_within_steps(fit, distribution, counts):
    shares = stats.norm.cdf(dots(fit.plot_residuals("normal"))[:, 1])
    places = (shares - distribution.cdf(counts - 1)) / distribution.pmf(counts)
    assert 0 <= places.min() < 0.1 and 0.9 < places.max() <= 1


def test_a_quantile_residual_lies_within_the_step_of_its_count(data):
    fit = mc.glm("count ~ a + offset(log(trials))", data, "poisson").fit()
    assert_within_steps(fit, stats.poisson(fit.fittedvalues), data["count"])
    fit = mc.glm("cbind(won, lost) ~ a", data, "binomial").fit()
    assert_within_steps(fit, stats.binom(data.trials, fit.fittedvalues), data.won)
    fit = mc.glm("hit ~ a", data, "binomial").fit()
    assert_within_steps(fit, stats.bernoulli(fit.fittedvalues), data.hit)
    fit = mc.glm("count ~ a", data, sm.families.NegativeBinomial(alpha=0.4)).fit()
    assert_within_steps(fit, stats.nbinom(2.5, 2.5 / (2.5 + fit.fittedvalues)), data["count"])


@pytest.mark.parametrize("which", ["fitted", "normal", "leverage"])
def test_frequency_weights_draw_the_residuals_of_the_repeated_rows(data, which):
    family, formula = sm.families.Gamma(sm.families.links.Log()), "cost ~ a + offset(b / 10)"
    weighted = mc.glm(formula, data, family, freq_weights="copies").fit()
    repeated = mc.glm(formula, data.loc[data.index.repeat(data.copies)].reset_index(), family).fit()
    assert_allclose(dots(weighted.plot_residuals(which))[:, 1], dots(repeated.plot_residuals(which))[:, 1], atol=1e-6)
    assert_allclose(dots(repeated.plot_residuals("fitted"))[:, 0], np.log(repeated.fittedvalues))


def test_binned_residuals_are_the_means_of_root_n_equal_groups(data):
    theirs = sm.GLM.from_formula("hit ~ a", data, family=sm.families.Binomial()).fit()
    rows = np.column_stack([special.logit(theirs.fittedvalues), theirs.resid_pearson])
    ax = mc.glm("hit ~ a", data, "binomial").fit().plot_residuals("fitted")
    assert_allclose(dots(ax), rows[rows[:, 0].argsort()].reshape(8, 8, 2).mean(axis=1), atol=1e-6)
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 1], np.tile([-2, 2], (8, 1)) / np.sqrt(8))


def heights(fit):
    """Of the rows above a plane: the tops of their stems."""
    stems = (line.get_data_3d()[2] for line in fit.plot_plane("a", "b").lines)
    return [stem[1] for stem in stems if len(stem) == 2]


def test_rows_stand_over_a_plane_at_the_link_of_their_response(data):
    data = data[:24]
    assert (data["count"] == 0).any() and (data.won == 0).any() and (data.lost == 0).any()
    fit = mc.glm("count ~ a + b + offset(log(trials))", data, "poisson").fit()
    assert_allclose(heights(fit), np.log(data["count"].clip(lower=0.5) / data.trials), atol=1e-6)
    fit = mc.glm("cbind(won, lost) ~ a + b", data, "binomial").fit()
    assert_allclose(heights(fit), special.logit(data.won.clip(0.5, data.trials - 0.5) / data.trials), atol=1e-6)
    assert_allclose(heights(mc.glm("I(cost - 3) ~ a + b", data).fit()), data.cost - 3, atol=1e-6)


def test_a_share_of_0_or_1_is_drawn_half_way_to_the_nearest_other(data):
    data = data[:24].assign(share=lambda d: d.won / d.trials)
    inner = data.share[(data.share > 0) & (data.share < 1)]
    moved = data.share.clip(inner.min() / 2, (1 + inner.max()) / 2)
    assert_allclose(heights(mc.glm("share ~ a + b", data, "binomial").fit()), special.logit(moved), atol=1e-6)
