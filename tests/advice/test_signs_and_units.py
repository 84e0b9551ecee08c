"""A diagnosis does not depend on which way a column is measured, or in what units."""

import numpy as np
import pytest

import mcdiag as mc
from tests.made_up import noise, sentences


def series():
    return (noise("aby", 120) + 1).cumsum()


def one_thing():
    data = noise("abcdy", 60)
    shared = noise("e", 60, seed=1).e
    return (0.15 * data).add(shared, axis=0).assign(y=shared + 3 * data.y)


def sorted_draws():
    return noise("aby").assign(b=lambda d: d.a + 0.15 * d.a**2 + 0.05 * d.b).sort_values("a")


CASES = {
    "cement": lambda: ("y ~ .", mc.datasets.load("hald")),
    "body fat": lambda: ("y ~ .", mc.datasets.load("bodyfat").rename(columns={"bodyfat": "y"})),
    "cars": lambda: ("y ~ disp + hp + wt + cyl + qsec", mc.datasets.load("mtcars").rename(columns={"mpg": "y"})),
    "one thing": lambda: ("y ~ .", one_thing()),
    "a square": lambda: ("y ~ a + I(a**2) + b", noise("aby").assign(a=lambda d: d.a + 6)),
    "a trend": lambda: ("y ~ a + b", series()),
    "a sorted table": lambda: ("y ~ a + b", sorted_draws()),
}


def gist(formula, data):
    diagnosis = mc.diagnose(formula, data)
    return {
        "verdict": diagnosis.verdict,
        "findings": sorted((found.kind, sorted(found.terms), found.threshold) for found in diagnosis.findings),
        "dependencies": sorted(sorted(found.terms) for found in diagnosis.dependencies),
        "causes": {found.cause for found in diagnosis.dependencies} - {"total of parts", None},
        "steps": [step for step in diagnosis.next_steps if "suggest_rows" not in step and "estimable" not in step],
    }


@pytest.mark.parametrize("case", CASES)
def test_the_findings_causes_and_steps_stay_the_same(case):
    formula, data = CASES[case]()
    data = data.select_dtypes("number")
    expected = gist(formula, data)
    for factors in ([-1e3, 1e-3], [1e-2, -1e2, -1], [-1e-3]):
        assert gist(formula, data * np.resize(factors, data.shape[1])) == expected, factors


def causes(formula, data):
    return [found.cause for found in mc.diagnose(formula, data).dependencies]


@pytest.mark.parametrize("unit", [1e-3, 1, -1, 1e3])
def test_a_total_has_weights_near_1_and_no_constant_to_speak_of(unit):
    data = noise("abe").assign(a=lambda d: d.a + 100)

    def cause(total):
        (found,) = causes("~ a + b + s", unit * data.assign(s=total + 0.01 * data.e))
        return found

    assert cause(data.a + data.b) == cause(data.a + data.b + 3) == cause(data.a + data.b - 3) == "total of parts"
    assert cause(data.a + data.b + 30) is cause(data.a + data.b - 30) is None
    assert cause(data.a + 0.5 * data.b) is cause(data.a + 2 * data.b) is None


@pytest.mark.parametrize("direction", [1, -1])
def test_series_that_follow_a_column_of_years_share_a_trend_in_any_order_of_rows(direction):
    data = (direction * series()).assign(year=range(1900, 2020)).sample(frac=1, random_state=0)
    assert set(causes("y ~ a + b + year", data)) == {"common trend"}


@pytest.mark.parametrize("level", [-1e3, 0, 1e3])
def test_a_lag_is_known_by_its_values_above_or_below_zero(level):
    data = noise("ay", 120).assign(a=lambda d: d.a.cumsum() + level)
    assert causes("y ~ a + before", data.assign(before=data.a.shift()).dropna()) == ["neighbouring lags"]


@pytest.mark.parametrize("unit", [1, -1e-3, 1e3])
def test_an_index_is_offered_for_all_the_columns_that_measure_one_thing(unit):
    data = one_thing().assign(a=lambda d: unit * d.a, c=lambda d: d.c / unit, other=noise("e", 60, seed=2).e)
    (step,) = [step for step in mc.diagnose("y ~ .", data).next_steps if "combine" in step]
    assert eval(step, {"fit": mc.ols("y ~ .", data).fit()}).params.index.difference(["Intercept"]).tolist() == [
        "index",
        "other",
    ]


def test_an_expected_sign_follows_a_restriction_that_reverses_it():
    data = noise("abcy").assign(y=lambda d: d.y + d.a - d.b + d.c)
    fit = mc.ols("y ~ a + b + c", data).fit().restrict("a + b = 0")
    for name, slope in fit.params[1:].items():
        right, wrong = ("+", "-") if slope > 0 else ("-", "+")
        assert "No coefficient has a sign other" in sentences(fit.diagnose({name: right}))
        assert "one was expected" in sentences(fit.diagnose({name: wrong}))


def test_a_restriction_with_a_constant_leaves_only_the_other_signs_to_check():
    data = noise("abcy").assign(y=lambda d: d.y + d.a + d.c)
    fit = mc.ols("y ~ a + b + c", data).fit().restrict("a + b = 2")
    refused = []
    for name in "abc":
        try:
            assert "No coefficient has a sign other" in sentences(fit.diagnose({name: np.sign(fit.params[name])}))
        except mc.McdiagError as error:
            assert f"restrictions determine {name}" in str(error)
            refused.append(name)
    assert refused in (["a"], ["b"])


@pytest.mark.parametrize("direction", [1, -1])
def test_falling_series_share_a_trend_as_rising_ones_do_and_sorted_draws_do_not(direction):
    assert causes("y ~ a + b", direction * series()) == ["common trend"]
    for seed in range(4):
        curved = noise("aby", seed=seed).assign(b=lambda d: d.a + 0.15 * d.a**2 + 0.05 * d.b).sort_values("a")
        assert causes("y ~ a + b", direction * curved) == [None]


@pytest.mark.parametrize("lag", [1, 12])
def test_a_lag_of_up_to_a_year_of_months_is_known_within_units(lag):
    data = noise("ay", 180).assign(a=lambda d: (d.a + 1).cumsum(), unit=lambda d: d.index // 90)
    data["before"] = data.groupby("unit").a.shift(lag)
    assert causes("y ~ a + before | unit", data.dropna()) == ["neighbouring lags"]


def test_terms_that_share_a_variable_are_not_called_uncentred_when_its_mean_is_0():
    data = noise("aby", 400).assign(a=lambda d: np.tanh(d.a) - np.tanh(d.a).mean(), b=lambda d: d.b + 8)
    found = mc.diagnose("y ~ a + I(a**3) + b + I(b**2)", data).dependencies
    assert {each.terms[0]: each.cause for each in found} == {
        "a": "terms of one variable",
        "b": "uncentred power or product",
    }
    assert causes("y ~ b + log(b) + sqrt(b)", data)[0] == "terms of one variable"
