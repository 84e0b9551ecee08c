"""The bootstrap against its slow definition: the same rows, taken from the table and fitted afresh."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

import mcdiag as mc

DRAWS = 8
pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.McdiagWarning")


@pytest.fixture
def panel():
    generator = np.random.default_rng(3)
    state, year = np.repeat(np.arange(18), 6), np.tile(np.arange(6), 18)
    x1, e2, e3, x4, noise = generator.standard_normal((5, 108))
    x1 = x1 + generator.standard_normal(18)[state]
    table = pd.DataFrame({"x1": x1, "x2": x1 + 0.4 * e2 + year / 4, "x3": 5 + x1 + 0.5 * e3, "x4": x4})
    table = table.assign(state=state, year=year, region=state // 3, w=generator.uniform(0.5, 2, 108))
    table["y"] = table.x1 + 0.3 * table.x2 + 0.15 * x4 + np.sin(state) + noise
    table["g"] = generator.choice(list("abc"), 108)
    table["yes"], table["no"] = generator.poisson(np.exp(0.3 * x1) * table.w), 1 + generator.poisson(2, 108)
    return table.drop(index=[3, 20, 21, 77]).reset_index(drop=True)


def drawn_tables(table, by=None, block=1, n=DRAWS):
    """Each draw's rows, with a number for each ``pick`` and the position of each ``row`` in the table."""
    generator = np.random.default_rng(0)
    labels = np.arange(len(table)) if by is None else table[by].to_numpy()
    units = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for _ in range(n):
        starts = generator.integers(len(units), size=-(-len(units) // block))
        picks = [(start + step) % len(units) for start in starts for step in range(block)][: len(units)]
        rows = np.concatenate([units[pick] for pick in picks])
        pick = np.repeat(np.arange(len(picks)), [len(units[pick]) for pick in picks])
        yield table.iloc[rows].assign(row=rows, pick=pick).reset_index(drop=True)


def distinct(table):
    counted = table.assign(copies=table.groupby("row").row.transform("size"))
    return counted.drop_duplicates("row").sort_values("row").reset_index(drop=True)


def assert_draws(fit, slow, tolerance=1e-8):
    draws = fit.bootstrap(DRAWS).draws
    expected = pd.DataFrame([each.params for each in slow]).reindex(columns=draws.columns).fillna(0.0)
    assert_allclose(draws, expected, rtol=tolerance, atol=tolerance)


def ols(table, formula="y ~ x1 + x2 + x3 + x4", **options):
    return mc.ols(formula, table, **options).fit()


def counts(table, **options):
    return mc.glm("yes ~ x1 + x2 + x3 + offset(log(w))", table, family="poisson", **options).fit()


WITH_COPIES = {
    "ols": ols,
    "factor": lambda t: ols(t, "y ~ x1 * g"),
    "no intercept": lambda t: ols(t, "y ~ 0 + x1 + g"),
    "weights": lambda t: ols(t, weights="w"),
    "wrapped": lambda t: mc.wrap(smf.wls("y ~ x1 + x2", t, weights=t.w).fit()),
    "ridge": lambda t: ols(t, weights="w").ridge(0.1),
    "hkb": lambda t: ols(t).ridge("hkb"),
    "lw": lambda t: ols(t).ridge("lw"),
    "ridge by vif": lambda t: ols(t).ridge("vif", threshold=3),
    "pcr": lambda t: ols(t).pcr(variance=0.96),
    "sparse": lambda t: ols(t).sparse_pcr(2, nonzero=2),
    "aic": lambda t: ols(t, "y ~ g + x1 + x2 + x3 + x4", weights="w").select("aic").results,
    "p": lambda t: ols(t).select("p", direction="forward").results,
    "vif": lambda t: ols(t).select("vif", threshold=4).results,
    "combine": lambda t: ols(t).combine(["x1", "x3"], method="pc1"),
    "combine, select, ridge": lambda t: ols(t).combine(["x1", "x3"]).select("bic").results.ridge(0.2),
    "poisson": counts,
    "trials": lambda t: mc.glm("cbind(yes, no) ~ x1 + x2", t, family="binomial").fit(),
    "glm ridge": lambda t: counts(t).ridge(0.1),
    "glm pcr": lambda t: counts(t).pcr(2),
    "glm bic": lambda t: counts(t).select("bic").results,
    "wrapped exposure": lambda t: mc.wrap(smf.glm("yes ~ x1", t, family=sm.families.Poisson(), exposure=t.w).fit()),
    "wrapped trials": lambda t: mc.wrap(smf.glm("yes + no ~ x1", t, family=sm.families.Binomial()).fit()),
}


@pytest.mark.parametrize("name", WITH_COPIES)
def test_a_draw_is_the_fit_to_its_rows(panel, name):
    make = WITH_COPIES[name]
    assert_draws(make(panel), map(make, drawn_tables(panel)), 1e-6)


TUNED = {
    "gcv": lambda t, **o: ols(t, **o).ridge("gcv"),
    "loo": lambda t, **o: ols(t, **o).ridge("loo"),
    "cv": lambda t, **o: ols(t, **o).ridge("cv", cv=5, seed=2),
    "labels": lambda t, **o: ols(t, **o).ridge("cv", cv=t.year),
    "pcr": lambda t, **o: ols(t, **o).pcr(),
    "sparse": lambda t, **o: ols(t, **o).sparse_pcr(1, cv=2),
    "splitter": lambda t, **o: ols(t, **o).ridge("cv", cv=KFold(4, shuffle=True)),
    "in time": lambda t, **o: ols(t, **o).pcr(cv=TimeSeriesSplit(3)),
    "stratified": lambda t, **o: ols(t, "year ~ x1 + x2 + x3", **o).pcr(cv=StratifiedKFold(3)),
    "glm loo": lambda t, **o: counts(t, **o).ridge("loo"),
    "glm pcr": lambda t, **o: counts(t, **o).pcr(cv=3),
}


@pytest.mark.parametrize("name", TUNED)
def test_tuning_holds_out_a_row_with_all_its_copies(panel, name):
    make = TUNED[name]
    assert_draws(make(panel), (make(distinct(t), var_weights="copies") for t in drawn_tables(panel)), 1e-5)


@pytest.mark.parametrize("k", ["gcv", "loo", "cv"])
def test_copies_do_not_make_noise_look_predictable(k):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 21))).add_prefix("x")
    formula = "x0 ~ " + " + ".join(table.columns[1:])
    leaky = [mc.ridge(formula, t).fit(k).params.abs().iloc[1:].mean() for t in drawn_tables(table, n=30)]
    draws = mc.ridge(formula, table).fit(k).bootstrap(30).draws
    assert draws.abs().iloc[:, 1:].mean(axis=1).median() < np.median(leaky) / 2


def test_clusters_are_drawn_whole_and_stay_in_one_fold(panel):
    assert_draws(ols(panel, cluster="state"), map(ols, drawn_tables(panel, "state")))
    assert_draws(counts(panel, cluster="state"), map(counts, drawn_tables(panel, "state")), 1e-6)
    slow = (ols(distinct(t), weights="copies", cluster="state").ridge("cv") for t in drawn_tables(panel, "state"))
    assert_draws(ols(panel, cluster="state").ridge("cv"), slow, 1e-5)
    nested = mc.ols("y ~ x1", panel).fit("cluster", {"groups": panel[["state", "region"]]})
    assert_draws(nested, (ols(t, "y ~ x1") for t in drawn_tables(panel, "region")))


@pytest.mark.parametrize(
    "then",
    [lambda f: f, lambda f: f.ridge("hkb"), lambda f: f.select("aic").results, lambda f: f.combine(["x1", "x3"])],
    ids=["ols", "ridge", "select", "combine"],
)
@pytest.mark.parametrize(
    ("effects", "cluster", "relabelled"),
    [
        ("state", None, "pick"),
        ("state + year", None, "pick + year"),
        ("state + year + g", None, "pick + year + g"),
        ("state + year", "region", "state:pick + year"),
        ("year", "state", "year"),
    ],
)
def test_fixed_effects_are_absorbed_again(panel, then, effects, cluster, relabelled):
    slopes = "y ~ x1 + x2 + x3 + x4 | "
    slow = (then(ols(t, slopes + relabelled, weights="w")) for t in drawn_tables(panel, cluster or "state"))
    assert_draws(then(ols(panel, slopes + effects, weights="w", cluster=cluster)), slow, 1e-6)


@pytest.mark.parametrize("k", ["loo", "cv"])
def test_tuning_with_fixed_effects(panel, k):
    formula = "y ~ x1 + x2 + x3 | state + year"
    slow = (ols(distinct(t), formula, weights="copies").ridge(k) for t in drawn_tables(panel, "state"))
    assert_draws(ols(panel, formula).ridge(k), slow, 1e-5)


def test_a_hac_fit_draws_blocks(panel):
    model = mc.ols("y ~ x1 + x2 + x3 + x4", panel)
    assert_draws(model.fit("HAC", {"maxlags": 4}), map(ols, drawn_tables(panel, block=5)))
    by_period = model.fit("hac-groupsum", {"maxlags": 1, "time": panel.state})
    assert_draws(by_period, map(ols, drawn_tables(panel, "state", block=2)))
    by_unit = model.fit("hac-panel", {"maxlags": 1, "groups": panel.state})
    assert_draws(by_unit, map(ols, drawn_tables(panel, "state")))


def test_blocks_give_newey_and_wests_errors():
    shocks = np.random.default_rng(0).standard_normal((2, 3003))
    x, noise = (np.convolve(each, np.ones(4), "valid") for each in shocks)
    fit = mc.ols("y ~ x", pd.DataFrame({"x": x, "y": x + noise})).fit("HAC", {"maxlags": 9})
    assert_allclose(fit.bootstrap(2000).to_frame()["se"], fit.bse, rtol=0.06)


def test_what_a_term_learnt_stays_as_in_the_fit(panel):
    fit = ols(panel, "y ~ x3 + I(x3^2)").center()
    slow = [ols(t.assign(c=t.x3 - panel.x3.mean()), "y ~ c + I(c^2)").params for t in drawn_tables(panel)]
    assert_allclose(fit.bootstrap(DRAWS).draws, slow)


@pytest.mark.parametrize(("rows", "width"), [(300, 60), (70_000, 3)])
def test_wide_and_tall_tables(rows, width):
    values = np.random.default_rng(1).standard_normal((rows, width + 1))
    draws = mc.ols("x0 ~ .", pd.DataFrame(values).add_prefix("x")).fit().bootstrap(20, seed=5).draws
    generator, x = np.random.default_rng(5), np.column_stack([np.ones(rows), values[:, 1:]])
    for draw in draws.to_numpy():
        picks = generator.integers(rows, size=rows)
        assert_allclose(draw, np.linalg.lstsq(x[picks], values[picks, 0], rcond=None)[0], atol=1e-10)


def test_collinear_columns_lose_no_digits(panel):
    table = panel.assign(t=panel.x1 + 1000)
    formula = "y ~ t + I(t^2) + I(t^3)"
    assert_draws(ols(table, formula), (ols(t, formula) for t in drawn_tables(table)), 1e-4)


@pytest.mark.parametrize(
    "then", [lambda f: f, lambda f: f.ridge(0.1), lambda f: f.select("aic", keep=["g"]).results], ids=range(3)
)
@pytest.mark.parametrize(
    ("level", "lost"), [("z", ["g[T.z]"]), ("Base", ["Intercept", "g[T.a]", "g[T.b]", "g[T.c]"])], ids=["last", "first"]
)
def test_a_missed_level_leaves_its_coefficients_unknown(panel, then, level, lost):
    panel.loc[[5, 50], "g"] = level
    with pytest.warns(mc.McdiagWarning, match="Some draws do not determine"):
        draws = then(ols(panel, "y ~ x1 + g")).bootstrap(40).draws
    missed = np.array([level not in set(t.g) for t in drawn_tables(panel, n=40)])
    assert missed.any()
    assert (draws.isna().to_numpy() == np.outer(missed, draws.columns.isin(lost))).all()


@pytest.mark.parametrize("effects", ["state", "state + year"])
def test_one_treated_group_gets_no_error(panel, effects):
    table = panel.assign(treated=0.1 * ((panel.state == 2) & (panel.year > 2)))
    result = ols(table, f"y ~ x1 + treated | {effects}").bootstrap(30)
    assert result.draws["treated"].isna().tolist() == [
        2 not in set(t.state) for t in drawn_tables(table, "state", n=30)
    ]
    assert result.to_frame()["se"].isna().tolist() == [False, True]
    assert "just one group determines" in " ".join(str(result).split())


def test_a_dropped_column_that_a_draw_misses_is_unknown_too(panel):
    table = panel.assign(rare=panel.index.isin([5, 50]).astype(int))
    draws = ols(table, "y ~ x1 + rare").select("bic").results.bootstrap(40).draws
    assert draws["rare"].isna().tolist() == [not t.rare.any() for t in drawn_tables(table, n=40)]


def test_missing_values_are_dropped_before_the_draws(panel):
    gaps = panel.assign(x2=panel.x2.mask(panel.index % 7 == 0))
    assert_draws(ols(gaps).ridge(0.1), (ols(t).ridge(0.1) for t in drawn_tables(gaps.dropna())))


def test_an_aliased_column_is_left_out(panel):
    again = ols(panel, "y ~ x1 + x2 + I(x1 + x2)").bootstrap(50)
    assert_allclose(again.draws.iloc[:, :3], ols(panel, "y ~ x1 + x2").bootstrap(50).draws)
    assert again.to_frame().iloc[3].drop("estimate").isna().all()


def test_separated_draws_are_infinite_only_where_they_run_off(panel):
    table = panel.assign(hit=(panel.yes > 0).astype(int), rare=(panel.index < 12).astype(int))
    table.loc[:11, "hit"] = [0, *[1] * 11]
    with pytest.warns(mc.McdiagWarning, match="separate the response"):
        result = mc.glm("hit ~ x1 + rare", table, family="binomial").fit().bootstrap(20)
    for (_, draw), t in zip(result.draws.iterrows(), drawn_tables(table, n=20), strict=True):
        assert (draw["rare"] == np.inf) == (0 not in set(t.row))
        if draw["rare"] == np.inf:
            assert_allclose(draw.iloc[:2], smf.logit("hit ~ x1", t[t.rare == 0]).fit(disp=0).params, atol=1e-5)
    frame = result.to_frame()
    assert frame.loc["rare", "upper"] == frame.loc["rare", "se"] == np.inf
    assert np.isfinite(frame.loc["x1"]).all() and np.isfinite(frame.loc["rare", "lower"])


def test_draws_with_no_fit_are_counted(panel):
    table = panel.assign(y=panel.x4 + 0.4 * panel.x1)
    fit = ols(table, "y ~ x1 + x2 + x3").ridge("hkb-iter")
    failed = []
    for t in drawn_tables(table, n=40):
        try:
            failed.append(not ols(t, "y ~ x1 + x2 + x3").ridge("hkb-iter").k)
        except mc.DataError:
            failed.append(True)
    with pytest.warns(mc.McdiagWarning, match=f"{sum(failed)} draws? of 40 gave no fit.*diverges"):
        result = fit.bootstrap(40)
    assert result.draws.isna().all(axis=1).tolist() == failed
    assert list(result.failures.values()) == [sum(failed)]
