"""The trials that are more than an interval or a joint test of a fit."""

import numpy as np

import mcdiag as mc
from benchmarks.claims import samples
from benchmarks.claims.study import holds


def significant(pvalue):
    return np.nan if np.isnan(pvalue) else pvalue < 0.05


def overall_f(rng):
    return significant(mc.ols("y ~ .", samples.plain(rng, 15, 5, slope=0)).fit().f_pvalue)


def anova_of_factor(rng):
    return significant(mc.ols("y ~ x1 + x2 + g", samples.with_rare_level(rng, 30, 2)).fit().anova(2)["PR(>F)"]["g"])


def star(rng):
    fit = mc.ols("y ~ x1 + x2", samples.crossed(rng, 8, 8), cluster=["g", "h"]).fit()
    line = next(line for line in str(fit.summary(style="paper")).splitlines() if line.startswith("x2"))
    return fit.pvalues["x2"] < 0.05, "*" in line


def true_restriction(rng):
    table = samples.weighted(rng, samples.plain(rng, 100), 1.5)
    fit = mc.ols("y ~ x1 + x2", table, sampling_weights="w").fit().restrict("x1 + x2 = 1")
    return fit.restriction_test.pvalue < 0.05, "The data reject" in str(fit)


def prediction(remedy, of_mean):
    """The mean is 3 (x1 - x2) + x3, so most of it lies in the directions that shrinkage takes away."""

    def trial(rng):
        table = samples.collinear(rng, 41, 4)
        mean = 3 * (table.x1 - table.x2) + table.x3
        table["y"] = mean + rng.normal(size=41)
        found = remedy(mc.ols("y ~ .", table[:40]).fit()).get_prediction(table[40:])
        return holds(found.conf_int(obs=not of_mean)[0], mean[40] if of_mean else table.y[40])

    return trial


def probability(rng):
    table = samples.binary(rng, samples.collinear(rng, 61))
    found = mc.glm("y ~ .", table[:60], "binomial").fit().get_prediction(table[60:])
    return holds(found.conf_int()[0], 1 / (1 + np.exp(-table.x1[60])))


def last_component(count):
    def trial(rng):
        table = mc.pcr("y ~ .", samples.plain(rng, 30, 6, slope=0)).fit(count).component_table
        return significant(table["p"].iloc[-1])

    return trial


def bootstrap_covers(make_fit, name="x1", truth=1.0):
    def trial(rng):
        row = make_fit(rng).bootstrap(100).to_frame().loc[name]
        return holds(row[["lower", "upper"]], truth), holds(row[["safe_lower", "safe_upper"]], truth)

    return trial


def bootstrap_settles(make_fit):
    """The sign of x2, which has none."""

    def trial(rng):
        draws = make_fit(rng).bootstrap(100)
        _, _, after = " ".join(str(draws).split()).partition("The data settle the sign of")
        return draws.to_frame()["same_sign"]["x2"] >= 0.975, "x2" in after.partition(":")[0]

    return trial


def sampled_share(rng):
    table = samples.collinear(rng, 60, 8, 0.6)
    fit = mc.ols("y ~ .", table.assign(y=table @ rng.normal(size=8) + rng.normal(size=60))).fit()
    share, error = fit.importance(orders=200, seed=int(rng.integers(10**6))).to_frame().loc["x1", ["share", "se"]]
    return abs(share - fit.importance().shares["x1"]) <= 1.96 * error


def farrar_glauber(make_table):
    return lambda rng: significant(mc.vif(make_table(rng)).overall.pvalue)


def clear_lead(rng):
    table = samples.collinear(rng, 100)
    fit = mc.ols("y ~ x1 + x2", table.assign(y=table.x1 + table.x2 + rng.normal(size=100))).fit()
    return not mc.compare(fit.update(". ~ x1"), fit.update(". ~ x2"), names=["x1", "x2"], cv=10).tied


def estimable_move(make_fit):
    def trial(rng):
        fit = make_fit(rng)
        found = [each.estimable() for each in (fit, fit.safer())]
        if not all(len(each.contrasts) for each in found):
            return np.nan, np.nan
        return [holds(each.to_frame()[["lower", "upper"]].iloc[0], each.contrasts["x1"].iloc[0]) for each in found]

    return trial


def effect_after_advice(make_fit):
    """Whether the fit finds the focus x2, which has no effect; and whether any fit that a step gives does."""

    def trial(rng):
        fit, data = make_fit(rng)
        results = [eval(step, {"mc": mc, "fit": fit, "data": data}) for step in fit.diagnose(focus="x2").next_steps]
        fits = [result for result in results if hasattr(result, "predict")] or [fit]
        found = [[_excludes_zero(each, name) for name in each.params.index if "x2" in name] for each in (fit, *fits)]
        return any(found[0]), any(map(any, found[1:]))

    return trial


def _excludes_zero(fit, name):
    return not holds(fit.safer_int().loc[name], 0)


def covers_after(reduce, slope=0.3):
    """x2 has an effect too, and the terms are chosen by the data. The full model's interval is the safer one."""

    def trial(rng):
        table = samples.plain(rng, 50, 4, slope=slope)
        reduced = reduce(mc.ols("y ~ .", table.assign(y=table.y + 0.5 * table.x2)).fit())
        row = reduced.to_frame().reindex(index=["x1"], columns=["lower", "upper", "full_lower", "full_upper"]).iloc[0]
        return holds(row.iloc[:2], slope), holds(row.iloc[2:], slope)

    return trial
