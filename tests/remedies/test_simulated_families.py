"""Simulated responses have the mean and the variance that their family and their weights give."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import noise, panel

LOG = sm.families.links.Log()
FAMILIES = {
    "normal": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "negative binomial": sm.families.NegativeBinomial(alpha=0.3),
    "gamma": sm.families.Gamma(LOG),
    "inverse gaussian": sm.families.InverseGaussian(LOG),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_estimates_centre_on_the_truth_and_spread_as_their_standard_errors_say(name):
    data = noise("abe", 60).assign(
        w=lambda d: np.exp(2 + d.b / 2), y=lambda d: np.exp(2 + 0.3 * d.a + 0.2 * d.e).round()
    )
    fit = mc.glm("y ~ a", data, FAMILIES[name], var_weights="w").fit()
    frame = mc.simulate(fit, n=120).to_frame()
    assert_allclose(frame["sd"], fit.bse, rtol=0.2)
    assert (frame["bias"].abs() < 0.3 * frame["sd"]).all()


def test_fixed_effects_are_part_of_each_simulated_mean():
    data = panel(firms=4, years=20).assign(y=lambda d: np.exp(0.2 * d.a + 1.5 * d.firm.str[1:].astype(int)).round())
    fit = mc.glm("y ~ a | firm", data, "poisson").fit()
    assert_allclose(mc.simulate(fit, n=60).to_frame()["sd"], fit.bse, rtol=0.3)


def test_the_plot_is_of_the_two_slopes_that_are_most_linked_in_either_direction():
    data = noise("abcdy", 40).assign(b=lambda d: d.b - d.a, d=lambda d: d.c + 0.1 * d.d)
    simulation = mc.simulate(mc.ols("y ~ .", data).fit(), n=50)
    (ax,) = simulation.plot().axes
    cloud = max((each.get_offsets() for each in ax.collections), key=len)
    assert_allclose(cloud, simulation.estimates["ols"][["c", "d"]])
    assert (np.ptp(cloud, axis=0) < [np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())]).all()
