"""A simulation's figures, from its own estimates and from the distributions that it should draw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mcdiag as mc
from tests.made_up import noise, sentences
from tests.quoted import assert_quotes


@pytest.fixture
def data():
    return noise("abcy", 40).assign(w=lambda d: np.exp(2 + d.c))


def test_the_frame_sums_up_the_estimates_and_the_power_is_that_of_a_t_test(data):
    fit = mc.ols("y ~ a + b + c", data).fit()
    truth = np.array([0.0, 1.0, -1.0, 0.1])
    simulation = mc.simulate(fit, params=truth, sigma=3, n=400, alpha=0.2)
    frame, estimates = simulation.to_frame().loc["ols"], simulation.estimates["ols"]
    assert_allclose(frame["bias"], estimates.mean() - truth)
    assert_allclose(frame["sd"], estimates.std(ddof=0))
    assert_allclose(frame["mse"], ((estimates - truth) ** 2).mean())
    assert_allclose(frame["wrong_sign"][1:], (estimates * truth < 0).mean()[1:])
    shifts = truth / (3 * np.sqrt(np.diag(fit.normalized_cov_params)))
    assert_allclose(frame["significant"], stats.ncf.sf(stats.f.isf(0.2, 1, 36), 1, 36, shifts**2 + 1e-9), atol=0.07)
    assert_allclose(frame["coverage"], 0.8, atol=0.07)
    assert_quotes(simulation, "how often the #% interval holds", 80)
    assert_quotes(simulation, "by up to about # points", 100 * 2 * stats.binom.std(400, 0.5) / 400)


def test_the_notes_speak_of_dropped_terms_and_of_the_truth_only_where_they_matter(data):
    fit = mc.ols("y ~ a + b", data).fit()
    alone, beside = (sentences(mc.simulate(*fits, n=10)) for fits in ([fit], [fit, fit.select("aic")]))
    for note in ("A dropped term counts as 0", "Which fit does best depends on the truth"):
        assert note in beside and note not in alone


def test_studies_that_separate_the_response_are_counted():
    data = noise("a", 60).assign(rare=lambda d: (d.index < 4).astype(float), y=lambda d: d.index % 2)
    with pytest.warns(mc.McdiagWarning, match="separate"):
        simulation = mc.simulate(mc.glm("y ~ a + rare", data, "binomial").fit(), n=40, names=["logit"])
    count = np.isinf(simulation.estimates["logit"].rare).sum()
    assert f"In {count} of the studies the predictors separate" in sentences(simulation)


def test_a_fit_with_other_terms_is_headed_by_its_formula(data):
    text = sentences(
        mc.simulate(*(mc.ols(f"y ~ {terms}", data).fit() for terms in ("a + b", "a")), n=3, names=["all", "few"])
    )
    assert "few: y ~ a " in text and "all: y" not in text
