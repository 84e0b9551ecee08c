"""Best subsets, against leaps, SAS's listing and trying every subset."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.search import branch_and_bound
from mcdiag.core.search.criteria import scorer
from mcdiag.core.solve.rank import solve
from mcdiag.diagnostics.screening import Rules

pytestmark = pytest.mark.filterwarnings("ignore::mcdiag.errors.McdiagWarning")
LEAPS = json.loads((Path(__file__).parents[1] / "reference" / "subsets.json").read_text())


def made_up(seed, rows=40):
    generator = np.random.default_rng(seed)
    x = generator.standard_normal((rows, 6)) + generator.standard_normal((rows, 1))
    table = pd.DataFrame(x, columns=list("abcdef"))
    table["g"], table["h"] = generator.choice(list("pqrs"), rows), generator.choice(list("tuv"), rows)
    table["y"] = x @ generator.standard_normal(6) / 3 + (table.g == "p") + generator.standard_normal(rows)
    noise = generator.standard_normal(rows)
    return table.assign(
        twin=table.a,
        total=table.b + table.c,
        one=1.0,
        w=generator.uniform(1, 3, rows),
        is_p=1.0 * (table.g == "p"),
        near=table.d + 1e-9 * (noise + table.y),
        perfect=table.a - table.e,
    )


CASES = {
    "plain": ("y ~ a + b + c + d + e + f", {}, ()),
    "kept": ("y ~ a + b + c*d + e + f", {}, ["c:d"]),
    "hierarchy": ("y ~ a*b*c + I(a**2) + d", {}, ()),
    "factors": ("y ~ g*a + h + b + poly(c, 2) + d", {}, ()),
    "empty cells": ("y ~ g*h + a + b + is_p", {}, ()),
    "exact": ("y ~ a + b + twin + c + total + one + d + e", {}, ()),
    "exact and kept": ("y ~ a + b + twin + c + total + g + is_p", {}, ["a", "twin"]),
    "nearly exact": ("y ~ a + d + b + near + c + e + f", {}, ()),
    "weights": ("y ~ a + b + g + c + d", {"weights": "w"}, ()),
    "origin": ("y ~ 0 + a + b + c + d + e", {}, ()),
    "cell means": ("y ~ 0 + g + a + b + h + c", {}, ()),
    "effects": ("y ~ a + b + c + d + h | g", {}, ()),
}


def every_subset(fit, keep):
    design = fit.design
    hierarchy = Rules(keep=tuple(keep)).over(design).hierarchy
    for chosen in map(np.array, itertools.product([False, True], repeat=len(design.layout.terms))):
        if (hierarchy.closure(chosen | hierarchy.keep) == chosen).all():
            solution = solve(design.as_fitted.take(np.flatnonzero(chosen[design.layout.owners])))
            yield chosen.sum(), solution.remainder**2, solution.rank


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_against_every_subset(case, seed, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "BATCH_CELLS", [200_000, 100, 1][seed])
    formula, options, keep = CASES[case]
    fit = mc.ols(formula, made_up(seed), **options).fit()
    moments = fit.design.as_fitted
    every = pd.DataFrame(every_subset(fit, keep), columns=["size", "share", "rank"]).sort_values(["size", "share"])
    for best in (1, 3):
        subsets = fit.subsets(best, keep=keep)
        table = subsets.to_frame()
        assert table["terms"].is_unique
        places = table.groupby("size").cumcount() + 1
        found = [subsets.fit(size, place).ssr for size, place in zip(table["size"], places, strict=True)]
        expected = every[every["size"] >= (case == "origin")].groupby("size").head(best)
        assert_allclose(found, expected["share"] * moments.lengths[-1] ** 2, rtol=1e-5)
    for criterion in ("aic", "bic", "cp"):
        least = scorer(moments, criterion)(every["share"].to_numpy(), every["rank"].to_numpy()).min()
        assert_allclose(fit.select(criterion, "exhaustive", keep=keep).steps[criterion].iloc[-1], least, atol=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_table_is_that_of_the_fits(case):
    formula, options, keep = CASES[case]
    fit = mc.ols(formula, made_up(0), **options).fit()
    subsets = fit.subsets(keep=keep)
    for row in subsets.to_frame().itertuples():
        one = subsets.fit(row.size)
        assert row.terms == tuple(one.design.layout.terms)
        for name in ("rsquared", "rsquared_adj", "aic", "bic", "press"):
            assert_allclose(getattr(row, name), getattr(one, name), atol=1e-9, err_msg=name)
        assert_allclose(row.cp, one.ssr / fit.mse_resid + fit.nobs - 2 * one.df_resid, atol=1e-4)
    assert "C(p)" in str(subsets)


@pytest.mark.parametrize("answer", LEAPS, ids=lambda answer: answer["table"])
def test_against_leaps(answer):
    fit = mc.ols(answer["formula"], mc.datasets.load(answer["table"]), weights=answer["weights"]).fit()
    table = fit.subsets(3, keep=answer["keep"]).to_frame()[1:]
    assert [set(terms) for terms in table["terms"]] == [set(terms) for terms in answer["terms"]]
    for name in ("rsquared", "rsquared_adj", "cp"):
        assert_allclose(table[name], answer[name], rtol=1e-8)


def test_sas_listing_of_hald(hald):
    table = mc.ols("y ~ .", hald).fit().subsets(2).summary(style="SAS")
    assert "R-Square Selection Method" in str(table)
    frame = table.tables[1]
    assert frame["R-Square"].round(4).tolist() == [0.6745, 0.6663, 0.9787, 0.9725, 0.9823, 0.9823, 0.9824]
    assert frame["C(p)"].round(4).tolist() == [138.7308, 142.4864, 2.6782, 5.4959, 3.0182, 3.0413, 5.0]
    assert frame["Variables in Model"].tolist()[:4] == ["x4", "x2", "x1 x2", "x1 x4"]


def test_of_equal_subsets_the_earlier_terms_win():
    fit = mc.ols("y ~ a + b + twin + c", made_up(0).eval("y = y + 3 * a")).fit()
    assert all("twin" not in terms for terms in fit.subsets(max_size=3).to_frame()["terms"])
    assert "twin" not in fit.select("aic", "exhaustive").kept


def test_a_perfect_fit_has_no_cp():
    fit = mc.ols("perfect ~ a + b + c + d + e + f", made_up(0)).fit()
    table = fit.subsets().to_frame()
    assert table["terms"][2] == ("a", "e")
    assert table["cp"].isna().all()
    assert fit.select("bic", "exhaustive").kept == ["a", "e"]
    for call in (fit.subsets().plot, lambda: fit.select("cp")):
        with pytest.raises(mc.DataError, match="perfectly"):
            call()


def test_without_rows(hald):
    whole = mc.ols("y ~ .", hald).fit().subsets(2)
    for source in (mc.from_correlation(hald.corr(), nobs=13), [hald[:6], hald[6:]]):
        table = mc.ols("y ~ .", source).fit().subsets(2).to_frame()
        assert_allclose(table["cp"], whole.to_frame()["cp"])
        assert table["press"].isna().all()
    text = str(whole)
    whole.remove_data()
    copy = pickle.loads(pickle.dumps(whole))
    assert str(copy) == text
    assert list(copy.fit(2, 2).params.index) == ["Intercept", "x1", "x4"]


def test_remove_data_leaves_no_rows():
    subsets = mc.ols("y ~ a + b + c", made_up(0, rows=5000)).fit().subsets()
    subsets.remove_data()
    assert len(pickle.dumps(subsets)) < 5000 * 8


def test_a_model_with_no_terms(hald):
    fit = mc.ols("y ~ 1", hald).fit()
    assert fit.subsets().to_frame()["terms"].tolist() == [()]
    assert "lowest with none of the terms" in " ".join(str(fit.subsets()).split())
    assert fit.select("cp", "exhaustive").kept == []


def test_folds_and_draws_search_again(cars):
    formula, errors = "mpg ~ cyl + disp + hp + wt + qsec", []
    for row in cars.index:
        rest = mc.ols(formula, cars.drop(index=row)).fit()
        fits = [rest.subsets().fit(2), rest.select("cp", "exhaustive"), rest.select("p", "stepwise")]
        errors.append([cars.mpg[row] - each.predict(cars.loc[[row]]).iloc[0] for each in fits])
    fit = mc.ols(formula, cars).fit()
    fits = [fit.subsets().fit(2), fit.select("cp", "exhaustive").results, fit.select("p", "stepwise").results]
    assert_allclose(mc.compare(*fits, cv="loo").criteria["cv_rmse"], np.sqrt(np.mean(np.square(errors), axis=0)))
    for each in fits:
        assert (each.bootstrap(40).to_frame()["se"] > 0).sum() > len(each.params)


def test_the_plot_marks_the_lowest(hald):
    lines = {line.get_label(): line.get_xydata() for line in mc.ols("y ~ .", hald).fit().subsets(2).plot().lines}
    assert_allclose(lines["lowest"], [[3, 2.6782]], atol=1e-4)


def test_refusals(hald, cars):
    fit, logit = mc.ols("y ~ .", hald).fit(), mc.glm("am ~ wt + hp", cars, family="binomial").fit()
    many = mc.ols(
        "y ~ .", pd.DataFrame(np.random.default_rng(0).random((80, 52))).add_prefix("x").rename(columns={"x0": "y"})
    ).fit()
    for call, words in [
        (many.subsets, "at most 50 terms"),
        (lambda: many.select("aic", "exhaustive"), "at most 50 terms"),
        (lambda: fit.subsets(0), "best must be"),
        (lambda: fit.subsets(max_size=1, keep=["x1", "x2"]), "at least 2"),
        (lambda: fit.subsets(keep="x9"), "not a term"),
        (lambda: fit.subsets(max_size=2).fit(3), "from 0 to 2"),
        (lambda: fit.subsets().fit(2, 2), "best=2"),
        (lambda: fit.select("p", "exhaustive"), "score for each subset"),
        (lambda: logit.select("cp"), "least squares"),
    ]:
        with pytest.raises(mc.McdiagError, match=words):
            call()
