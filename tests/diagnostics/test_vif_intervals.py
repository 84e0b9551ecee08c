"""A VIF's interval, against its definition and against known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import mcdiag as mc
from mcdiag.core.collinearity.vif_interval import chance_below
from tests.made_up import mixed, noise


@pytest.mark.parametrize(("df", "others"), [(4, 2), (12, 3), (12, 10), (1000, 50)])
@pytest.mark.parametrize("true_vif", [1, 1.3, 40])
def test_the_distribution_is_the_whole_series(df, others, true_vif):
    j = np.arange(40_000)
    for vif in true_vif * np.array([1.01, 1.2, 5]):
        terms = special.betainc(others / 2 + j, (df - others) / 2, 1 - 1 / vif)
        expected = stats.nbinom.pmf(j, df / 2, 1 / true_vif) @ terms
        assert chance_below(vif, true_vif, others, df) == pytest.approx(expected, abs=5e-4)


def test_a_huge_vif_has_the_interval_of_a_ratio_of_variances():
    limits = mc.vif("y ~ .", mc.datasets.make(20, [1, 1, 1], vif=1e9)).conf_int(0.1)
    assert_allclose(limits.loc["x1"], 1e9 / (stats.f.ppf([0.95, 0.05], 19, 17) * 19 / 17), rtol=1e-4)


@pytest.mark.parametrize(
    ("ending", "options"), [("", {}), ("", {"weights": "w"}), (" | g", {}), (" | g", {"weights": "w"})]
)
def test_it_covers_the_truth(ending, options):
    correlations, generator = 0.7 + 0.3 * np.eye(3), np.random.default_rng(0)
    true_vif, hits = np.linalg.inv(correlations)[0, 0], []
    for _ in range(300):
        data = pd.DataFrame(generator.multivariate_normal(np.zeros(3), correlations, 40), columns=list("abc"))
        data = data.assign(w=generator.lognormal(0, 0.8, 40), g=np.arange(40) % 5)
        limits = mc.vif(f"~ a + b + c{ending}", data, **options).conf_int(0.2)
        hits += list((limits[0] <= true_vif) & (true_vif <= limits[1]))
    assert np.mean(hits) == pytest.approx(0.8, abs=0.06)


def test_it_needs_only_the_moments(hald):
    expected = mc.vif("y ~ .", hald).conf_int()
    assert list(expected) == [0, 1]
    for source in (lambda: [hald[:5], hald[5:]], mc.from_correlation(hald.corr(), 13)):
        assert_allclose(mc.vif("y ~ .", source).conf_int(), expected, rtol=1e-7)
    twice = mc.vif("y ~ .", hald.assign(w=2), freq_weights="w").conf_int()
    assert_allclose(twice, mc.vif("y ~ .", pd.concat([hald, hald])).conf_int(), rtol=1e-7)


def test_terms_without_an_ordinary_interval():
    data = mixed()
    plain = mc.vif("y ~ a + b + g", data).conf_int()
    assert plain.loc["g"].isna().all() and plain.drop("g").notna().all(axis=None)
    assert_allclose(mc.vif("y ~ 0 + g + a + b", data).conf_int().loc[plain.index], plain, rtol=1e-7)
    assert np.isinf(mc.vif("y ~ a + b + I(a + b) + c", data).conf_int().iloc[:3]).all(axis=None)
    assert mc.vif("y ~ a", data).conf_int().to_numpy().tolist() == [[1, 1]]
    assert mc.vif(noise("abcde", 4)).conf_int().iloc[0].tolist() == [1, np.inf]


@pytest.mark.parametrize(
    ("vif", "words"),
    [
        (lambda data: mc.ols("y ~ a + b", data).fit().ridge(0.1).vif(), "Use mc.vif"),
        (lambda data: mc.glm("k ~ a + b", data, "poisson").fit().vif(), "depend on the fit"),
        (lambda data: mc.vif(smf.poisson("k ~ a + b", data).fit(disp=0)), "depend on the fit"),
        (lambda data: mc.vif("y ~ 0 + a + b", data), "no constant"),
        (lambda data: mc.vif("y ~ a + lag(a)", data), "independent rows"),
        (lambda data: mc.ols("y ~ a + b", data, cluster="g").fit().vif(), "independent rows"),
    ],
)
def test_it_is_refused_where_it_would_not_hold(vif, words):
    with pytest.raises(mc.McdiagError, match=words):
        vif(mixed().assign(k=np.arange(60) % 4)).conf_int()
