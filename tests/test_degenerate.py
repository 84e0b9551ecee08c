"""Degenerate input through every public call: a right answer or an McdiagError, and no stray warning."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from tests.made_up import mixed

DATA = mixed(24)
CASES = {
    "no predictors": ("y ~ 1", DATA),
    "one predictor": ("y ~ a", DATA),
    "one through the origin": ("y ~ 0 + a", DATA),
    "cell means": ("y ~ 0 + g", DATA),
    "only a constant": ("y ~ a", DATA.assign(a=0.1)),
    "only a constant, no intercept": ("y ~ 0 + a", DATA.assign(a=2.0)),
    "a constant column": ("y ~ a + b + c", DATA.assign(c=0.1)),
    "a zero column": ("y ~ 0 + a + b + c", DATA.assign(c=0.0)),
    "a constant response": ("y ~ a + b", DATA.assign(y=0.1)),
    "a perfect fit": ("y ~ a + b + c", DATA.assign(y=DATA.a - DATA.b)),
    "an exact fit in integers": ("y ~ a + b", DATA.assign(a=[-1, 1] * 12, b=[-1, -1, 1, 1] * 6, y=[-1, 1] * 12)),
    "no relation at all": ("y ~ a + b", DATA.assign(a=[-1, 1] * 12, b=[-1, -1, 1, 1] * 6, y=[1, -1, -1, 1] * 6)),
    "a repeated column": ("y ~ a + b + c", DATA.assign(c=DATA.a)),
    "an empty cell": ("y ~ a + b + g * h", DATA[(DATA.g != "p") | (DATA.h != "u")]),
    "a level in one row": ("y ~ a + b + g", DATA.assign(g=["z", *DATA.g[1:]])),
    "one level": ("y ~ a + g", DATA.assign(g="p")),
    "two rows": ("y ~ a", DATA[:2]),
    "n = p": ("y ~ a + b + c", DATA[:3]),
    "n = p + 1": ("y ~ a + b + c", DATA[:4]),
    "n = p + 2": ("y ~ a + b + c", DATA[:5]),
    "no rows": ("y ~ a", DATA[:0]),
    "huge": ("y ~ a + b", DATA[list("yab")] * 1e150),
    "tiny": ("y ~ a + b", DATA[list("yab")] * 1e-150),
    "huge on tiny": ("y ~ a + b", DATA.assign(y=DATA.y * 1e150, a=DATA.a * 1e-150)),
    "tiny on huge": ("y ~ a + b", DATA.assign(y=DATA.y * 1e-150, a=DATA.a * 1e150)),
    "beyond squaring": ("y ~ a * b", DATA.assign(a=DATA.a * 1e300, b=DATA.b * 1e100)),
}
THE_FIT = "mc.ols(f, d).fit()"
ON_DATA = [
    "mc.vif(f, d)",
    "mc.vif(f, d, by='column').auxiliary('a')",
    "mc.collin(f, d)",
    "mc.collin(f, d, center=True)",
    "mc.diagnose(f, d)",
    "mc.pca(f, d)",
    "mc.pca(f, d).scores",
    "mc.sparse_pca(f, d, n_components=1, nonzero=1)",
    "mc.sparse_pca(f, d, n_components=2, penalty=9)",
    *(f"mc.ridge(f, d).fit({k!r})" for k in (0, 0.1, "gcv", "loo", "cv", "hkb", "hkb-iter", "lw", "vif")),
    "mc.ridge(f, d).fit(float('inf')).summary(style='sas')",
    "mc.ridge(f, d).fit(1).cov_params()",
    "mc.ridge(f, d).trace()",
    "mc.ridge(f, d).trace().bias_variance()",
    "mc.pcr(f, d).fit()",
    "mc.pcr(f, d).fit(variance=1)",
    "mc.pcr(f, d).trace()",
    "mc.sparse_pcr(f, d).fit(1, cv=2)",
    "mc.sparse_pcr(f, d).fit(1, penalty=9)",
    "mc.compare(mc.ridge(f, d).fit(), mc.pcr(f, d).fit(), cv=3)",
]
ON_A_FIT = [
    "fit",
    "fit.summary(style='sas')",
    "fit.get_robustcov_results('HC3')",
    "fit.get_robustcov_results('HAC', maxlags=1)",
    "fit.anova()",
    "fit.std_params",
    "fit.f_test(np.eye(len(fit.params)))",
    "fit.get_prediction(d).summary_frame()",
    "fit.get_influence().cooks_distance",
    "fit.stability()",
    "fit.extrapolation(d)",
    "fit.center()",
    "fit.combine(['a', 'b'])",
    "fit.suggest_rows(2)",
    "mc.compare(fit, fit.select('aic'), cv='loo')",
    *(f"fit.select({c!r}, direction={w!r})" for c in ("p", "bic") for w in ("forward", "both")),
    "fit.select('vif')",
]


ITERATED = ["'hkb-iter'"]
NEEDS_FULL_RANK = ["ridge(f, d).fit(0)", "'hkb'", *ITERATED, "'lw'", "fit('vif')"]
NEEDS_ERROR_DF = [*NEEDS_FULL_RANK, "bias_variance"]
SHRUNKEN = ["ridge(", "pcr("]
NEEDS_A_PREDICTOR = [*SHRUNKEN, "pca(", "center=True", "auxiliary", "combine", "stability"]
EVERYTHING = [""]
# A call may be refused only if it contains one of its case's texts. All the others must answer.
REFUSED = {
    "no predictors": [*NEEDS_A_PREDICTOR, "suggest_rows"],
    "one predictor": ["n_components=2", *ITERATED, "combine"],
    "one through the origin": [*SHRUNKEN, "n_components=2", "combine", "auxiliary", "direction=", "'aic'"],
    "cell means": ["ridge(", "combine", "auxiliary"],
    "only a constant": NEEDS_A_PREDICTOR,
    "only a constant, no intercept": NEEDS_A_PREDICTOR,
    "a constant column": NEEDS_FULL_RANK,
    "a zero column": [*SHRUNKEN, "combine"],
    "a constant response": ["ols(", *SHRUNKEN],
    "a perfect fit": [],
    "an exact fit in integers": [],
    "no relation at all": ITERATED,
    "a repeated column": NEEDS_FULL_RANK,
    "an empty cell": NEEDS_FULL_RANK,
    "a level in one row": ITERATED,
    "one level": EVERYTHING,
    "two rows": ["ols(", *NEEDS_ERROR_DF, "n_components=2", "sparse_pcr"],
    "n = p": ["ols(", *NEEDS_ERROR_DF, "auxiliary"],
    "n = p + 1": ["ols(", *NEEDS_ERROR_DF],
    "n = p + 2": ITERATED,
    "no rows": EVERYTHING,
    **dict.fromkeys(["huge", "tiny", "huge on tiny", "tiny on huge"], ITERATED),
    "beyond squaring": EVERYTHING,
}


def attempt(call, scope):
    """The result, printed once to see that it can be, or None if the call is refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", mc.McdiagWarning)
        try:
            result = eval(call, scope)
            assert str(result)
            return result
        except mc.McdiagError:
            return None
        except Exception as error:
            error.add_note(call)
            raise


@pytest.mark.parametrize("case", CASES)
def test_all_that_has_an_answer_gives_it(case):
    formula, data = CASES[case]
    scope = {"mc": mc, "np": np, "f": formula, "d": data}
    scope["fit"] = attempt(THE_FIT, scope)
    calls = [THE_FIT, *ON_DATA, *ON_A_FIT * (scope["fit"] is not None)]
    refused = [call for call in calls if attempt(call, scope) is None]
    assert [call for call in refused if not any(text in call for text in REFUSED[case])] == []
    assert [text for text in REFUSED[case] if not any(text in call for call in refused)] == []


@pytest.mark.parametrize("case", ["huge", "tiny", "huge on tiny", "tiny on huge"])
def test_extreme_sizes_give_the_ordinary_answers(case):
    fit, plain = mc.ols(*CASES[case]).fit(), mc.ols("y ~ a + b", DATA).fit()
    for take in [
        lambda f: [*f.tvalues, f.rsquared, f.fvalue, f.f_test("a = 0, b = 0").fvalue],
        lambda f: f.get_robustcov_results("HC3").pvalues,
        lambda f: f.collin().to_frame(),
        lambda f: f.ridge("loo").std_params,
        lambda f: f.pcr().std_params,
        lambda f: f.stability().rows,
        lambda f: f.select("aic").results.rsquared,
        lambda f: f.t_test("a").tvalue,
    ]:
        assert_allclose(take(fit), take(plain), rtol=1e-6)


def test_the_mean_alone():
    fit = mc.ols("y ~ 1", DATA).fit()
    assert_allclose([*fit.params, *fit.bse, fit.rsquared], [DATA.y.mean(), DATA.y.sem(), 0], atol=1e-14)
    assert_allclose(fit.predict(DATA.head()), [DATA.y.mean()] * 5)
