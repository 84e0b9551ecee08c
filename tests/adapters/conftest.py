"""The data of tests/reference/outside.R."""

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc


@pytest.fixture
def credit():
    data = mc.datasets.load("credit").reset_index(drop=True)
    return data.assign(
        band=pd.cut(data.Balance, [-1, 0, 500, 1000, np.inf], labels=False),
        hundreds=data.Balance // 100,
        married=1 * (data.Married == "Yes"),
        cards=data.Cards.clip(upper=4),
    )
