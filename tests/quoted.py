"""Reading the numbers that a printed result quotes."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.made_up import sentences

NUMBER = r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)"


def assert_quotes(result, phrase, *expected):
    """The result has the phrase, and each # in it stands for that value, to the digits that are shown."""
    text = sentences(result)
    found = re.search(NUMBER.join(map(re.escape, phrase.split("#"))), text)
    assert found, text
    for shown, value in zip(found.groups(), expected, strict=True):
        digits, _, power = shown.replace(",", "").partition("e")
        last_place = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        assert float(shown.replace(",", "")) == pytest.approx(value, abs=min(0.501 * last_place, 0.1 * abs(value))), (
            found[0]
        )


def vifs_of(table):
    """By the definition, for each column."""
    return pd.Series(np.diag(np.linalg.inv(table.corr())), table.columns)
