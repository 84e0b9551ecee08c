"""The studies, by topic. To add one, put a ``Study`` in a list, or an ``interval`` of some fit."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import signal

import mcdiag as mc
from benchmarks.claims import samples as s
from benchmarks.claims import trials
from benchmarks.claims.study import Study, interval, interval_and_test

UNEVEN = [100, 40, *[5] * 10]
PANEL = {"unit": "unit", "time": "t"}
GAMMA = sm.families.Gamma(sm.families.links.Log())
HAC = ("HAC", {"maxlags": 4})


def ols(table, **rows):
    return mc.ols("y ~ x1 + x2", table, **rows)


def glm(table, family, **rows):
    return mc.glm("y ~ .", table, family, **rows)


def survey(rows, spread):
    return lambda rng: ols(s.weighted(rng, s.plain(rng, rows), spread), sampling_weights="w").fit()


def logit(rows, columns=2, **truth):
    return lambda rng: glm(s.binary(rng, s.collinear(rng, rows, columns, 0.5), **truth), "binomial").fit()


def lagged(formula, units, periods, rho):
    return lambda rng: mc.ols(formula, s.dynamic(rng, units, periods, rho), **PANEL).fit()


def three_effects(rng):
    table = s.grouped(rng, **{name: rng.integers(10, size=80) for name in "ghk"})
    return mc.ols("y ~ x1 + x2 | g + h + k", table).fit()


def separated(rng):
    table = s.binary(rng, s.collinear(rng, 100)).assign(g=["never"] * 10 + ["a"] * 90)
    return glm(table.assign(y=table.y * (table.g == "a")), "binomial").fit()


def rare_level(rng):
    return mc.ols("y ~ x1 + g", s.with_rare_level(rng, 51, 3)).fit()


def small(rng):
    return ols(s.plain(rng, 12)).fit()


def ridge(rng):
    return ols(s.plain(rng, 50)).fit().ridge(0.3)


def few_clusters(rng):
    return ols(s.clustered(rng, [10] * 6), cluster="g").fit()


def series(rng):
    return ols(s.panel(rng, 1, 60, 0.7), time="t").fit()


def confounded(rows, family=None):
    def make(rng):
        table = s.collinear(rng, rows, 2, 0.98)
        if family is not None:
            return glm(table := s.binary(rng, table), family).fit(), table
        return ols(table := table.assign(y=table.x1 + rng.normal(size=rows))).fit(), table

    return make


def with_unit_dummies(rng):
    unit = np.arange(200) % 20
    table = s.plain(rng, 200).assign(g=unit, x2=unit + rng.normal(size=200))
    return mc.ols("y ~ x1 + x2 + C(g)", table := table.assign(y=table.y + unit)).fit(), table


def in_time(of_predictors, of_errors):
    """Both predictors rise over 80 periods. The arguments are the autoregressive coefficients of what is added."""

    def make(rng):
        x1, x2, errors = (
            signal.lfilter([1], [1, -rho], rng.normal(size=80)) for rho in (of_predictors,) * 2 + (of_errors,)
        )
        t = np.arange(80)
        table = pd.DataFrame({"x1": t + x1, "x2": t + x2, "y": t + x1 + errors, "t": t})
        return ols(table, time="t").fit(), table

    return make


STUDIES = {
    "ols": [
        *interval_and_test("12 rows", small),
        interval("5,000 rows", lambda rng: ols(s.plain(rng, 5000)).fit()),
        interval("a level with 3 of 51 rows", rare_level, "g[T.rare]", 0),
        Study("overall F rejects", "15 rows, 5 predictors", trials.overall_f),
        Study("``anova`` rejects", "a level with 2 of 30 rows", trials.anova_of_factor),
        interval("a true restriction, 12 rows", lambda rng: small(rng).restrict("x1 + x2 = 1")),
        *interval_and_test("HC1, 20 rows of unequal variance", lambda rng: ols(s.uneven_noise(rng, 20)).fit("HC1")),
    ],
    "effects": [
        interval("one effect, groups of 2", lambda rng: mc.ols("y ~ x1 + x2 | g", s.clustered(rng, [2] * 20)).fit()),
        interval("two effects, 6 by 5", lambda rng: mc.ols("y ~ x1 + x2 | g + h", s.crossed(rng, 6, 5)).fit()),
        *interval_and_test("three effects, 80 rows", three_effects),
    ],
    "clusters": [
        *interval_and_test("CR2, 6 clusters", few_clusters),
        *interval_and_test("CR2, 12 of 5 to 100 rows", lambda rng: ols(s.clustered(rng, UNEVEN), cluster="g").fit()),
        *interval_and_test("CR1, the same", lambda rng: ols(s.clustered(rng, UNEVEN), cluster="g").fit("CR1")),
        *interval_and_test("two ways, 6 by 6", lambda rng: ols(s.crossed(rng, 6, 6), cluster=["g", "h"]).fit()),
        interval("two ways, 40 by 30", lambda rng: ols(s.crossed(rng, 40, 30), cluster=["g", "h"]).fit()),
        Study("a zero gets a star", "two ways, 8 by 8", trials.star),
    ],
    "weights": [
        interval("sampling weights, 1,000 rows, spread 0.5", survey(1000, 0.5)),
        *interval_and_test("sampling weights, 200 rows, spread 2", survey(200, 2), samples=1000),
        interval(
            "sampling weights, 20 clusters, spread 1.5",
            lambda rng: ols(s.weighted(rng, s.clustered(rng, [10] * 20), 1.5), cluster="g", sampling_weights="w").fit(),
        ),
        interval(
            "sampling weights, logit, 200 rows, spread 2",
            lambda rng: glm(
                s.weighted(rng, s.binary(rng, s.collinear(rng, 200)), 2), "binomial", sampling_weights="w"
            ).fit(),
        ),
        Study("rejects a true restriction", "sampling weights, 100 rows, spread 1.5", trials.true_restriction),
        interval("frequency weights, 100 copies", lambda rng: ols(s.repeated(rng, 100), freq_weights="n").fit()),
    ],
    "time": [
        *interval_and_test("HAC, 100 periods, rho 0.7", lambda rng: ols(s.panel(rng, 1, 100, 0.7), time="t").fit(*HAC)),
        interval(
            "HAC, 50 periods with a trend, rho 0.5", lambda rng: ols(s.trending(rng, 50, 0.5), time="t").fit(*HAC)
        ),
        interval("HAC, 8 units of 15, rho 0.7", lambda rng: ols(s.panel(rng, 8, 15, 0.7), **PANEL).fit(*HAC)),
        interval("classical errors, 60 periods, rho 0.7", series, assumptions_hold=False),
        interval("one series of 40, rho 0.5", lagged("y ~ lag(y) + x1", 1, 40, 0.5), "lag(y)", 0.5),
        interval(
            "one series of 40 and a trend, rho 1",
            lagged("y ~ lag(y) + t", 1, 40, 1),
            "lag(y)",
            1,
            assumptions_hold=False,
        ),
        interval("effects for 200 units of 6, rho 0.5", lagged("y ~ lag(y) + x1 | unit", 200, 6, 0.5), "lag(y)", 0.5),
        interval("effects for 20 units of 30, rho 0.9", lagged("y ~ lag(y) + x1 | unit", 20, 30, 0.9), "lag(y)", 0.9),
        interval("effects for 500 units of 6, rho 0.9", lagged("y ~ lag(y) + x1 | unit + t", 500, 6, 0.9), samples=300),
    ],
    "glm": [
        *interval_and_test("logit, 40 rows", logit(40)),
        interval("logit, about 9 events in 300 rows", logit(300, intercept=-4)),
        interval("logit, 20 predictors on 200 rows", logit(200, 20)),
        interval("logit, 40 predictors on 200 rows, slope 2", logit(200, 40, slope=2), truth=2),
        interval("Firth, the same", lambda rng: logit(200, 40, slope=2)(rng).firth(), truth=2, samples=100),
        interval("Firth, 20 rows, slope 3", lambda rng: logit(20, slope=3)(rng).firth(), truth=3, samples=300),
        interval("logit, 100 rows, with a level that separates", separated, samples=300),
        Study("covers a probability", "logit, 60 rows", trials.probability),
        interval("Poisson, 15 rows", lambda rng: glm(s.counts(rng, s.collinear(rng, 15)), "poisson").fit()),
        interval(
            "Poisson, overdispersed, 100 rows",
            lambda rng: glm(s.counts(rng, s.collinear(rng, 100), 0.7), "poisson").fit(),
            assumptions_hold=False,
        ),
        interval(
            "the same with HC3, as advised",
            lambda rng: glm(s.counts(rng, s.collinear(rng, 100), 0.7), "poisson").fit(cov_type="HC3"),
        ),
        *interval_and_test("Gaussian, 8 rows", lambda rng: glm(s.plain(rng, 8), "gaussian").fit()),
        *interval_and_test("Gamma, 12 rows", lambda rng: glm(s.positive(rng, s.collinear(rng, 12)), GAMMA).fit()),
    ],
    "shrinkage": [
        Study("covers a new mean", "least squares, 40 rows", trials.prediction(lambda fit: fit, True)),
        Study("covers a new response", "least squares, 40 rows", trials.prediction(lambda fit: fit, False)),
        Study("covers a new mean", "ridge, k = 0.3", trials.prediction(lambda fit: fit.ridge(0.3), True)),
        Study("covers a new mean", "PCR by cross-validation", trials.prediction(lambda fit: fit.pcr(), True)),
        Study("covers a new response", "PCR, 1 component", trials.prediction(lambda fit: fit.pcr(1), False)),
        Study("a component's test rejects", "PCR, 2 components", trials.last_component(2)),
        Study("a component's test rejects", "PCR by cross-validation", trials.last_component(None), 100),
    ],
    "bootstrap": [
        Study("covers x1", "12 rows", trials.bootstrap_covers(small)),
        Study(
            "covers g[T.rare]", "a level with 3 of 51 rows", trials.bootstrap_covers(rare_level, "g[T.rare]", 0), 300
        ),
        Study("covers x1", "6 clusters", trials.bootstrap_covers(few_clusters)),
        Study("covers x1", "60 periods, rho 0.7", trials.bootstrap_covers(series)),
        Study("covers x1", "logit, 60 rows", trials.bootstrap_covers(logit(60)), 200),
        Study("covers x1", "ridge, k = 0.3", trials.bootstrap_covers(ridge), 300),
        Study(
            "covers x1",
            "after BIC, slope 0.3",
            trials.bootstrap_covers(
                lambda rng: ols(s.plain(rng, 50, slope=0.3)).fit().select("bic").results, truth=0.3
            ),
            200,
        ),
        Study("settles the sign of a zero", "6 clusters", trials.bootstrap_settles(few_clusters)),
        Study("settles the sign of a zero", "ridge, k = 0.3", trials.bootstrap_settles(ridge), 300),
    ],
    "selection": [
        Study("covers x1", "after selection by VIF", trials.covers_after(lambda fit: fit.select(threshold=3).results)),
        Study("covers x1", "after BIC, x1 kept", trials.covers_after(lambda fit: fit.select("bic", keep="x1").results)),
        Study("covers x1", "after leaving out x2", trials.covers_after(lambda fit: fit.update(". ~ . - x2"))),
    ],
    "advice": [
        Study("a step finds a false effect", setting, trials.effect_after_advice(make_fit), 300, holds)
        for setting, make_fit, holds in [
            ("a confounder, 60 rows", confounded(60), True),
            ("a confounder, 5,000 rows", confounded(5000), True),
            ("a confounder in a logit, 200 rows", confounded(200, "binomial"), True),
            ("dummies for 20 units", with_unit_dummies, True),
            ("noise about a trend", in_time(0, 0), True),
            ("a trend, with rho 0.5", in_time(0.5, 0.5), False),
            ("random walks with drift", in_time(1, 1), False),
        ]
    ],
    "other": [
        Study("covers the exact share", "``importance``, 200 orders, 1.96 se", trials.sampled_share),
        Study(
            "Farrar-Glauber rejects",
            "15 rows, 4 columns",
            trials.farrar_glauber(lambda rng: s.collinear(rng, 15, 4, 0)),
        ),
        Study(
            "Farrar-Glauber rejects",
            "50 rows, 20 columns",
            trials.farrar_glauber(lambda rng: s.collinear(rng, 50, 20, 0)),
        ),
        Study(
            "Farrar-Glauber rejects",
            "4 random walks of 50",
            trials.farrar_glauber(lambda rng: s.collinear(rng, 50, 4, 0).cumsum()),
            assumptions_hold=False,
        ),
        Study("``compare`` finds a clear lead", "two equally good models, 100 rows", trials.clear_lead),
        Study(
            "covers an estimable move",
            "20 rows",
            trials.estimable_move(lambda rng: mc.ols("y ~ .", s.plain(rng, 20, 4)).fit()),
        ),
    ],
}
