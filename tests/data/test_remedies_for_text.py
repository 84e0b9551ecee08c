"""The code that a message about messy input gives is run, and must lead to the right numbers."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc

VALUES = [1234.5, 20.25, np.nan, 3000.5, 7.5, 41.0, 555.5, 68.25]
RESPONSE = [3.0, 1, 4, 1, 5, 9, 2, 6]
PLAIN = [" " if np.isnan(value) else str(value) for value in VALUES]


def refusal(data, formula="y ~ x"):
    with pytest.raises(mc.DataError) as error:
        mc.ols(formula, data)
    return str(error.value)


def read(text, options=""):
    return pd.read_csv(io.StringIO(text), **eval(f"dict({options})"))


def converted(column, message, more=""):
    call = re.search(r"pd\.to_\w+\(.*?strip\(\)", message)[0]
    return eval(f"{call}{more})", {"pd": pd, "column": column})


def assert_right(data):
    expected = mc.ols("y ~ x", {"y": RESPONSE, "x": VALUES}).fit()
    assert_allclose(mc.ols("y ~ x", data).fit().params, expected.params)


@pytest.mark.parametrize("dtype", [object, "string"])
def test_numbers_among_blanks(dtype):
    data = pd.DataFrame({"y": RESPONSE, "x": pd.Series(PLAIN, dtype=dtype)})
    assert_right(data.assign(x=converted(data.x, refusal(data))))


@pytest.mark.parametrize("odd", ["<41", "about 41", "$41"])
def test_text_that_is_replaced_first(odd):
    data = pd.DataFrame({"y": RESPONSE, "x": pd.Series([*PLAIN[:5], odd, *PLAIN[6:]], dtype=object)})
    assert_right(data.assign(x=converted(data.x.mask(data.x == odd, 41), refusal(data))))


@pytest.mark.parametrize(
    "cells",
    [
        [cell.replace(" ", " .") for cell in PLAIN],
        [cell.replace(".", ",") for cell in PLAIN],
        ["1,234.5", *PLAIN[1:]],
        ["1234,5", "20,25", " ", "3.000,5", "7,5", "41", "555,5", "68,25"],
    ],
)
def test_options_for_reading_numbers(cells):
    text = "y;x\n" + "".join(f"{y:.0f};{x}\n" for y, x in zip(RESPONSE, cells, strict=True))
    options = re.search(r"with (\w+=.*?=True)", refusal(read(text, "sep=';'")))[1]
    assert_right(read(text, f"sep=';', {options}"))


def test_dates_among_blanks():
    data = pd.DataFrame({"y": RESPONSE[:5], "x": ["01/02/2020", " ", "13/02/2020", "14/02/2020", "01/03/2020"]})
    dates = converted(data.x, refusal(data), ", dayfirst=True")
    expected = mc.ols("y ~ x", data.assign(x=[1, np.nan, 13, 14, 30])).fit()
    assert mc.ols("y ~ as.numeric(x)", data.assign(x=dates)).fit().ssr == pytest.approx(expected.ssr)


@pytest.mark.parametrize("separator", [" ", ";", "\t", "|"])
@pytest.mark.parametrize("call", [mc.vif, mc.diagnose, lambda data: mc.ols("y ~ .", data)])
def test_a_wrong_separator(separator, call):
    text = pd.DataFrame({"x": VALUES, "y": RESPONSE}).to_csv(sep=separator, index=False)
    with pytest.raises(mc.McdiagError, match="wrong separator") as error:
        call(read(text))
    assert_right(read(text, re.findall(r"sep=r?'.+?'", str(error.value))[-1]))


def test_one_column_with_a_space_in_its_name_is_no_file(hald):
    assert mc.vif(hald[["x1"]].rename(columns={"x1": "air flow"})).to_frame()["vif"].tolist() == pytest.approx([1])


def test_names_that_differ_only_in_spaces_are_offered_as_they_are_typed(hald):
    data = hald.rename(columns={"x1": " x", "x2": "x "})
    with pytest.raises(mc.FormulaError) as error:
        mc.ols("y ~ x", data)
    offered = re.search(r"could be (.+) or", str(error.value))[1]
    assert mc.ols(f"y ~ {offered}", data).fit().ssr == pytest.approx(mc.ols("y ~ x1", hald).fit().ssr)
