"""The combinations that are offered lead from one possible row to another."""

import numpy as np
import pandas as pd
import pytest

import mcdiag as mc
from tests.made_up import noise
from tests.quoted import assert_quotes


@pytest.mark.parametrize("unit", [1e-4, 1, -1, 1e4])
def test_a_product_that_the_table_brings_ties_its_parts_in_any_units(unit):
    data = noise("aby").assign(a=lambda d: unit * (d.a + 8), b=lambda d: d.b + 8)
    fit = mc.ols("y ~ a + b + c", data.assign(c=data.a * data.b)).fit()
    assert fit.estimable().contrasts.empty
    nearly = mc.ols("y ~ a + b + c", data.assign(c=data.a * data.b * 1.001)).fit()
    assert not nearly.estimable().contrasts.empty


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sentence_takes_the_largest_power_of_ten_that_stays_within_the_data(sign):
    data = noise("aby").assign(b=lambda d: sign * 0.02 * (d.a + 0.05 * d.b), a=lambda d: 0.002 * d.a)
    found = mc.ols("y ~ a + b", data).fit().estimable()
    (move,), row = found.contrasts.to_numpy(), found.to_frame().iloc[0]
    step = max(10.0**-k for k in range(9) if (10.0**-k * np.abs(move) <= 3 * data[["a", "b"]].std()).all())
    assert_quotes(found.sentences[0], "Raising a by # and", step)
    assert_quotes(found.sentences[0], "y by # (standard error #)", step * row["estimate"], step * row["se"])


def test_a_sentence_gathers_what_rises_apart_from_what_falls():
    data = noise("abcy").assign(b=lambda d: 0.1 * d.b - d.a, c=lambda d: d.a + 0.1 * d.c)
    (sentence,) = mc.ols("y ~ a + b + c", data).fit().estimable().sentences
    assert sentence.startswith("Raising a by 1 and c by 1, while lowering b by 1, changes")


def test_a_move_among_shares_that_stand_in_for_the_intercept_keeps_their_total():
    data = noise("abcdy").assign(c=lambda d: d.b + 0.1 * d.c)
    data = data.assign(a=(10 - 2 * data.b - 3 * data.c - 0.5 * data.d) / 4)
    contrasts = mc.ols("y ~ 0 + a + b + c + d", data).fit().estimable().contrasts
    assert len(contrasts) and contrasts["a"].any()
    assert (contrasts @ [4, 2, 3, 0.5]).tolist() == pytest.approx([0] * len(contrasts), abs=1e-6)


@pytest.mark.parametrize("empty", [None, 0, 1, 2, 3])
@pytest.mark.parametrize(("sign", "ends"), [(1, (0, 3)), (-1, (1, 2))])
def test_two_dummies_switch_only_between_cells_that_have_rows(empty, sign, ends):
    counts = [0 if cell == empty else count for cell, count in enumerate([20, 30, 45, 25])]
    data = pd.DataFrame(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0), columns=["d", "e"])
    data = data.join(noise("my", len(data))).assign(m=lambda t: t.d - sign * t.e + 0.05 * t.m)
    moves = mc.ols("y ~ d + e + m", data).fit().estimable().contrasts.to_numpy().tolist()
    assert moves == ([] if empty in ends else [[1, sign, 0]])
