"""Relative importance, against refitting in every order; and its properties, words and picture."""

import functools
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mcdiag as mc
from mcdiag.core.importance import explained
from tests.made_up import conditioned, mixed, noise, peak_bytes

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


def by_definition(value, players, lower=()):
    """``value`` takes a list of terms. Each pair in ``lower`` is a player and one that it follows."""
    terms = players if isinstance(players, dict) else {term: [term] for term in players}
    of_set = functools.cache(lambda some: value([term for name in terms if name in some for term in terms[name]]))
    orders = [o for o in itertools.permutations(terms) if all(o.index(a) > o.index(b) for a, b in lower)]
    rows = {}
    for name in terms:
        earlier = sorted((frozenset(order[: order.index(name)]) for order in orders), key=len)
        gains = [of_set(some | {name}) - of_set(some) for some in earlier]
        rows[name] = {"share": np.mean(gains), "first": gains[0], "last": gains[-1]}
    return pd.DataFrame(rows).T


def rsquared(data, start="1", weights=1.0):
    def of(terms):
        return smf.wls(f"y ~ {' + '.join([start, *terms])}", data, weights=weights).fit().rsquared if terms else 0

    return of


def agree(importance, expected, atol=1e-10):
    assert_allclose(importance.to_frame().loc[expected.index, expected.columns], expected, atol=atol, rtol=0)


def words(result):
    return " ".join(str(result).split())


@pytest.fixture(params=["rotations", "small stacks", "blocks"])
def any_method(request, monkeypatch):
    if request.param == "small stacks":
        monkeypatch.setattr(explained, "BLOCK_CELLS", 10)
    if request.param == "blocks":
        monkeypatch.setattr(explained, "COSTLY_ROTATIONS", 0)


@pytest.mark.parametrize(
    ("terms", "lower"),
    [
        ("a", []),
        ("a b c g t", []),
        ("a b g a:g", [("a:g", "a"), ("a:g", "g")]),
        ("g h b g:h", [("g:h", "g"), ("g:h", "h")]),
        ("a I(a**2) I(a**3) b", [("I(a**2)", "a"), ("I(a**3)", "I(a**2)")]),
        ("a b c a:b a:c", [("a:b", "a"), ("a:b", "b"), ("a:c", "a"), ("a:c", "c")]),
        ("a b I(a+b) c I(2*a)", []),
        ("g fine a ones", []),
    ],
)
def test_shares_are_the_mean_gain_over_allowed_orders(terms, lower, any_method):
    data = mixed().assign(fine=lambda d: d.g + d.h, ones=3.0)
    fit = mc.ols("y ~ " + " + ".join(terms.split()), data, weights="w").fit()
    found = fit.importance().to_frame().rename(lambda name: name.replace(" ", "").replace("^", "**"))
    expected = by_definition(rsquared(data, weights=data.w), terms.split(), lower)
    assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-10)
    assert_allclose([found["share"].sum(), fit.importance().total], fit.rsquared)


def test_structure_is_the_correlation_with_the_fitted_values():
    data = mixed().assign(same=2.0)
    data.loc[3, "a"] = np.nan
    fit, used = mc.ols("y ~ a + b + g + t + same", data, weights="w").fit(), data.dropna()
    covariance = np.cov([fit.fittedvalues, used.a, used.b, used.t], aweights=used.w)
    structure = fit.importance().to_frame()["structure"]
    assert_allclose(
        structure[["a", "b", "t"]], covariance[0, 1:] / np.sqrt(covariance[0, 0] * covariance.diagonal()[1:])
    )
    assert structure[["g", "same"]].isna().all()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_exact_relations_are_seen_at_the_stored_precision(dtype, any_method):
    data = mixed().assign(twin=lambda d: 1.8 * d.a + 32, both=lambda d: d.a + d.c)
    terms = ["a", "b", "twin", "c", "both"]
    importance = mc.ols("y ~ " + " + ".join(terms), data.astype(dict.fromkeys(terms, dtype))).fit().importance()
    agree(importance, by_definition(rsquared(data), terms), atol=1e-6)
    assert_allclose(importance.shares["a"], importance.shares["twin"], rtol=1e-5)
    assert importance.to_frame().loc["twin", "last"] == 0


@pytest.mark.parametrize("twin", ["", " + I(3 * x1)"])
def test_ill_conditioned_columns_keep_their_digits(twin, any_method):
    data = conditioned(80, 5, 1e9)
    fit = mc.ols("y ~ ." + twin, data).fit()
    refitted = by_definition(
        lambda terms: mc.ols("y ~ " + " + ".join(["1", *terms]), data).fit().rsquared, fit.design.layout.terms
    )
    agree(fit.importance(), refitted, atol=1e-7)


@pytest.mark.parametrize("degree", [7, 12])
@pytest.mark.parametrize("orders", [None, 20])
def test_shares_sum_to_rsquared_at_the_edge_of_aliasing(degree, orders, any_method):
    years = np.arange(1950.0, 2020.0)
    data = noise("y", 70).assign(**{f"power{k}": years**k for k in range(1, degree + 1)})
    data["y"] += np.sin(years / 5)
    fit = mc.ols("y ~ .", data).fit()
    assert fit.aliased
    assert_allclose(fit.importance(orders=orders).shares.sum(), fit.rsquared, atol=2e-3)


def test_units_origins_and_the_order_of_terms_change_nothing():
    data = mixed()
    moved = data.assign(a=1e6 * data.a - 4e7, y=data.y / 1e9, c=data.c + 100)
    expected = mc.ols("y ~ a * c + b + g", data).fit().importance().to_frame().drop(columns="structure")
    agree(mc.ols("y ~ g + b + a * c", moved).fit().importance(), expected)


def test_no_rows_are_needed():
    data, formula = mixed(), "y ~ a + b + c"
    fit = mc.ols(formula, data).fit()
    expected = fit.importance().to_frame()
    agree(mc.ols(formula, (data[i : i + 20] for i in (0, 20, 40))).fit().importance(), expected)
    agree(mc.ols(formula, mc.from_correlation(data[list("abcy")].corr(), 60)).fit().importance(), expected)
    agree(mc.ols(formula, data, cluster="k").fit().importance(), expected)
    fit.remove_data()
    agree(fit.importance(), expected)


def test_without_a_constant_the_rsquared_is_uncentred():
    data = mixed()
    importance = mc.ols("y ~ 0 + a + b + c", data).fit().importance()
    agree(importance, by_definition(rsquared(data, "0"), list("abc")))
    assert "uncentred R-squared" in words(importance)


def test_dummies_that_make_a_constant_get_no_credit_for_the_mean():
    expected = mc.ols("y ~ g + h + a", mixed()).fit().importance().to_frame()
    agree(mc.ols("y ~ 0 + g + h + a", mixed()).fit().importance(), expected)


def test_fixed_effects_share_out_the_within_rsquared():
    data = mixed()
    fit = mc.ols("y ~ a + b + h | g + k", data).fit()

    def left(terms):
        return smf.ols("y ~ " + " + ".join(["g", "C(k)", *terms]), data).fit().ssr

    agree(fit.importance(), by_definition(lambda terms: 1 - left(terms) / left([]), list("abh")))
    assert_allclose(fit.importance().total, fit.rsquared_within)
    assert "of the within R-squared" in words(fit.importance())


def test_groups_enter_whole_and_other_terms_keep_their_rows(any_method):
    data = mixed()
    importance = mc.ols("y ~ a + b + c + g + a:c", data).fit().importance({"pair": ["b", "a"], "kind": "g"})
    players = {"pair": ["a", "b"], "kind": ["g"], "c": ["c"], "a:c": ["a:c"]}
    assert importance.shares.index.tolist() == list(players)
    agree(importance, by_definition(rsquared(data), players, [("a:c", "pair"), ("a:c", "c")]))
    assert "a:c always enters after pair and c" in words(importance)


def test_a_group_follows_the_lower_terms_of_its_members():
    data, players = mixed(), {"a": ["a", "a:c"], "c": ["c"], "b": ["b"]}
    importance = mc.ols("y ~ a * c + b", data).fit().importance({"a": players["a"]})
    agree(importance, by_definition(rsquared(data), players, [("a", "c")]))


@pytest.mark.parametrize("twin", [[], ["twin"]])
def test_a_wide_group_that_waits_for_many_terms(twin, any_method):
    data, mains = mixed().assign(twin=lambda d: 2 * d.a), ["a", "b", "c", "g"]
    crossed = [f"{one}:{other}" for one, other in itertools.combinations(mains, 2)]
    players = {"crossed": crossed} | {term: [term] for term in [*mains, "t", *twin]}
    importance = (
        mc.ols("y ~ " + " + ".join([*mains, "t", *twin, *crossed]), data).fit().importance({"crossed": crossed})
    )
    agree(importance, by_definition(rsquared(data), players, [("crossed", term) for term in mains]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": ["a", "b"]}, "must be a dict"),
        ({"groups": {"one": []}}, "'one' has no terms"),
        ({"groups": {"one": ["aa"]}}, "Did you mean 'a'"),
        ({"groups": {"one": ["a", "b"], "two": ["b"]}}, "b is in both 'one' and 'two'"),
        ({"groups": {"c": ["a", "b"]}}, "Rename the group"),
        ({"groups": {"one": ["a", "b:c"], "two": ["c", "a:b"]}}, "None of 'one' and 'two' can enter first"),
        ({"seed": 0}, "nothing is sampled"),
        ({"orders": 11}, "must be even"),
        ({"orders": 0}, "from 10 to"),
        ({"orders": 10, "seed": -1}, "seed must be"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(mc.McdiagError, match=message):
        mc.ols("y ~ a * b + b * c", mixed()).fit().importance(**arguments)


def test_no_terms_and_too_many_are_refused():
    with pytest.raises(mc.DataError, match="no predictors"):
        mc.ols("y ~ 1", mixed()).fit().importance()
    names = [f"x{j}" for j in range(1001)]
    fit = mc.ols("y ~ .", noise([*names, "y"], 1010)).fit()
    with pytest.raises(mc.DataError, match="at most 1,000 terms"):
        fit.importance()
    assert_allclose(fit.importance({"most": names[2:]}).total, fit.rsquared)


def test_24_terms_are_exact_in_little_memory():
    """Blocks that are orthogonal to each other share out their own R-squared, whatever the others do."""
    generator = np.random.default_rng(0)
    axes = np.linalg.qr(np.column_stack([np.ones(60), generator.standard_normal((60, 24))]))[0][:, 1:]
    x = np.hstack([block @ generator.standard_normal((4, 4)) for block in np.hsplit(axes, 6)])
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(24)]).assign(y=x.sum(axis=1) + generator.random(60))
    fit, found = mc.ols("y ~ .", data).fit(), []
    assert peak_bytes(lambda: found.append(fit.importance())) < 60e6
    assert found[0].orders is None
    for block in np.split(data.columns[:24].to_numpy(), 6):
        agree(found[0], by_definition(rsquared(data), block))


def test_beyond_24_terms_the_orders_are_sampled_reproducibly():
    fit = mc.ols("y ~ .", conditioned(100, 25, 10)).fit()
    importance = fit.importance()
    assert importance.orders == 2000 and "2,000 random orders of entry, seed 0" in words(importance)
    assert importance.to_frame().columns.tolist() == ["share", "se", "first", "last", "structure"]
    assert_allclose(importance.shares.sum(), fit.rsquared)
    assert_frame_equal(importance.to_frame(), fit.importance(seed=0).to_frame())
    assert not importance.shares.equals(fit.importance(seed=1).shares)


@pytest.mark.parametrize("formula", ["y ~ a + b + c + g + k", "y ~ a * b + a * g + c + I(a + c)"])
def test_the_standard_error_is_the_size_of_the_sampling_error(formula):
    fit = mc.ols(formula, mixed()).fit()
    frames = [fit.importance(orders=100, seed=seed).to_frame() for seed in range(30)]
    errors = np.array([(frame["share"] - fit.importance().shares) / frame["se"] for frame in frames])
    assert abs(errors.mean()) < 0.3 and 0.75 < errors.std() < 1.3


@pytest.mark.parametrize(
    ("response", "family", "start"),
    [
        ("I(1 * (y > -3))", sm.families.Binomial(), "1"),
        ("I(1 * (y > -3))", sm.families.Binomial(sm.families.links.Probit()), "1"),
        ("k", sm.families.Poisson(), "1"),
        ("w", sm.families.Gamma(), "1"),
        ("k", sm.families.Poisson(), "0"),
    ],
)
def test_a_glm_shares_out_the_deviance_explained(response, family, start):
    data = mixed(120).assign(shift=lambda d: d.c / 50, twin=lambda d: d.a)
    terms = ["a", "b", "twin", "a:b", *(["g"] if start == "1" else [])]

    def deviance(some):
        if start == "0" and not some:
            return family.deviance(data[response], family.link.inverse(data["shift"]), data.w)
        formula = f"{response} ~ {' + '.join([start, *some])}".replace("twin", "a")  # statsmodels may diverge on both
        return smf.glm(formula, data, family=family, offset=data["shift"], var_weights=data.w).fit().deviance

    formula = f"{response} ~ {' + '.join([start, *terms])} + offset(shift)"
    importance, null = mc.glm(formula, data, family=family, var_weights="w").fit().importance(), deviance([])
    expected = by_definition(lambda some: 1 - deviance(some) / null, terms, [("a:b", "a"), ("a:b", "b")])
    agree(importance, expected, atol=1e-7)
    assert "of the deviance explained" in words(importance)


def test_a_gaussian_glm_is_least_squares():
    formula = "y ~ a * c + b + g"
    linear, glm = mc.ols(formula, mixed()).fit(), mc.glm(formula, mixed(), family="gaussian").fit()
    agree(glm.importance(), linear.importance().to_frame())
    agree(glm.importance(orders=20, seed=3), linear.importance(orders=20, seed=3).to_frame())


def test_a_wrapped_glm_keeps_its_exposure():
    data = mixed()
    wrapped = mc.wrap(smf.glm("k ~ a + c", data, family=sm.families.Poisson(), exposure=data.w).fit())
    own = mc.glm("k ~ a + c + offset(log(w))", data, family="poisson").fit()
    agree(wrapped.importance(), own.importance().to_frame(), atol=1e-8)
    assert_allclose(own.importance().total, 1 - own.deviance / own.null_deviance)


def test_a_glm_is_sampled_beyond_12_terms_and_needs_its_rows():
    fit = mc.glm("y ~ .", conditioned(40, 13, 10), family="gaussian").fit()
    assert fit.importance().orders == 200
    fit.remove_data()
    with pytest.raises(mc.DataError, match="needs individual rows"):
        fit.importance()


def test_shares_survive_separation():
    importance = mc.glm("y ~ a + c + g", mixed().assign(y=lambda d: d.a > 0), family="binomial").fit().importance()
    assert_allclose([importance.total, importance.to_frame().loc["a", "first"]], 1, atol=1e-7)
    assert importance.to_frame()["structure"].isna().all() and "Separation" in words(importance)


def test_the_summary_reads_the_table():
    data = noise("abey").assign(b=lambda d: d.a + 0.3 * d.b, y=lambda d: d.b + 0.1 * d.y, twin=lambda d: d.e)
    assert "a has all of the R-squared" in words(mc.ols("y ~ a", data).fit().importance())
    assert "e and twin matter most for y, each with 50.0%" in words(mc.ols("y ~ e + twin", data).fit().importance())
    assert "b and a each add far more last than first" in words(mc.ols("I(b - a) ~ a + b", data).fit().importance())
    close = mc.ols("y ~ .", mc.datasets.load("hald")).fit()
    assert "Too few orders" in words(close.importance(orders=10))
    assert "Too few orders" not in words(close.importance(orders=10_000))
    unrelated = pd.DataFrame({"x": [1, -1, 1, -1], "y": [1, 1, -1, -1]})
    assert "explain none of y" in words(mc.ols("y ~ x", unrelated).fit().importance())


def test_it_pickles_without_the_rows():
    importance = mc.glm("k ~ a + g", mixed(5000), family="poisson").fit().importance()
    assert len(pickle.dumps(importance)) < 5000
    assert str(pickle.loads(pickle.dumps(importance))) == str(importance)


def test_the_plot_shows_shares_with_first_and_last(hald):
    importance = mc.ols("y ~ .", hald).fit().importance()
    ax, ranked = importance.plot(), importance.to_frame().sort_values("share", ascending=False)
    assert [label.get_text() for label in ax.get_yticklabels()] == ranked.index.tolist()
    assert_allclose([bar.get_width() for bar in ax.patches], ranked["share"])
    assert_allclose([line.get_xdata() for line in ax.lines], ranked[["first", "last"]].T)
