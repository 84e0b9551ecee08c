"""A GLM's best subsets, against fitting every subset."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mcdiag as mc

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")

TERMS = ["g", "a", "b", "c", "a:b"]
MODELS = {
    "logit": ("won ~ 1", "binomial", {}),
    "counts": ("cbind(hits, 9 - hits) ~ 1", "binomial", {"cluster": "firm"}),
    "rates": ("events ~ offset(log(w))", "poisson", {"freq_weights": "copies"}),
    "gaussian": ("cost ~ 1", "gaussian", {"var_weights": "w"}),
    "effects": ("won ~ 1", "binomial", {}),
    "quasi": ("events ~ 1", "quasipoisson", {}),
}


def table(rows=80, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1)), columns=list("abc"))
    data = data.assign(g=rng.choice(list("uvw"), rows), w=rng.uniform(1, 2, rows), copies=rng.integers(1, 4, rows))
    eta = 0.4 * data.a - 0.3 * data.c + 0.2 * data.a * data.b
    share = 1 / (1 + np.exp(-eta))
    return data.assign(
        won=rng.binomial(1, share),
        hits=rng.binomial(9, share),
        events=rng.poisson(data.w * np.exp(eta)),
        cost=rng.gamma(4, np.exp(eta / 2)),
        firm=np.arange(rows) % 16,
    )


def make(model, data, terms="g + a + b"):
    start, family, options = MODELS[model]
    return mc.glm(f"{start} + {terms}{' | firm' if model == 'effects' else ''}", data, family, **options).fit()


def every_fit(model, data, terms=TERMS):
    subsets = (some for size in range(len(terms) + 1) for some in itertools.combinations(terms, size))
    allowed = [some for some in subsets if "a:b" not in some or {"a", "b"} <= set(some)]
    return {some: make(model, data, " + ".join(some) or "1") for some in allowed}


@pytest.mark.parametrize("model", MODELS)
def test_the_search_finds_what_fitting_every_subset_does(model):
    fits, criteria = every_fit(model, table()), () if model == "quasi" else ("aic", "bic")
    full = fits[tuple(TERMS)]
    for keep in ([], ["g"]):
        allowed = [some for some in fits if set(keep) <= set(some)]
        frame = full.subsets(best=2, keep=keep).to_frame()
        for size, rows in frame.groupby("size"):
            best = sorted((some for some in allowed if len(some) == size), key=lambda some: fits[some].deviance)[:2]
            assert rows["terms"].tolist() == best
            for name in ("deviance", *criteria):
                assert_allclose(rows[name], [getattr(fits[some], name) for some in best])
        for name in criteria:
            best = min(allowed, key=lambda some: getattr(fits[some], name))
            assert tuple(full.select(name, "exhaustive", keep=keep).kept) == best
    assert_allclose(frame["max_vif"].iloc[-1], full.measures()["max_vif"])


def test_with_an_estimated_scale_the_table_and_the_selection_agree():
    fit = mc.glm("cost ~ a * b + c + g", table(), sm.families.Gamma(sm.families.links.Log())).fit()
    best = fit.subsets(best=20).to_frame().sort_values("aic").iloc[0]
    chosen = fit.select("aic", "exhaustive")
    assert tuple(chosen.kept) == best["terms"]
    assert_allclose(chosen.steps["aic"].iloc[-1], best["aic"])


def test_a_quasi_family_has_deviances_and_no_aic():
    fit = make("quasi", table())
    subsets = fit.subsets()
    assert subsets.to_frame()["aic"].isna().all() and subsets.plot().get_ylabel() == "deviance"
    assert "no AIC or BIC" in str(subsets)
    for direction in ("backward", "exhaustive"):
        with pytest.raises(mc.McdiagError, match="no likelihood"):
            fit.select("aic", direction)


def test_of_two_copies_the_first_is_taken():
    fit = mc.glm("events ~ a + twin + b + c", table().eval("twin = 2 * a"), "poisson").fit()
    assert "twin" not in fit.select("aic", "exhaustive").kept
    assert not any("twin" in terms for terms in fit.subsets(max_size=3).to_frame()["terms"])


def test_separated_subsets_are_marked():
    subsets = mc.glm("am ~ wt + qsec + hp + drat", mc.datasets.load("mtcars").eval("am = 1 * (wt < 3)"), "binomial")
    subsets = subsets.fit().subsets()
    frame = subsets.to_frame()
    assert frame["separated"].tolist() == [False, True, True, True, True] and frame["max_vif"].isna().all()
    assert "the smallest has wt." in " ".join(str(subsets).split())


def test_the_choice_is_made_again_in_each_draw_and_fold():
    fit = mc.glm("won ~ a + b + c", table(), "binomial").fit()
    subsets = pickle.loads(pickle.dumps(fit.subsets()))
    for chosen in (subsets.fit(1), fit.select("aic", "exhaustive").results):
        assert chosen.bootstrap(20).to_frame()["selected"].between(0.01, 0.99).any()
        assert np.isfinite(mc.compare(fit, chosen, cv=3).criteria["cv_deviance"]).all()
    text = str(subsets)
    subsets.remove_data()
    assert str(subsets) == text and subsets.plot().get_ylabel() == "AIC"


def test_with_no_intercept_a_subset_needs_a_term():
    assert mc.glm("won ~ 0 + a + b", table(), "binomial").fit().subsets().to_frame()["size"].tolist() == [1, 2]


def test_refusals():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 21))).add_prefix("x").assign(y=[0, 1] * 100)
    with pytest.raises(mc.DataError, match="at most 20 terms"):
        mc.glm("y ~ .", data, "binomial").fit().subsets()
    fit = mc.glm("y ~ x1", data, "binomial").fit()
    with pytest.raises(mc.McdiagError, match="without firth"):
        fit.firth().subsets()
    with pytest.raises(mc.McdiagError, match="only for least squares"):
        fit.subsets().summary(style="sas")
