"""Reading bounds on slopes."""

import numpy as np
import pytest

import mcdiag as mc
from mcdiag.estimators.bounds import Bounds


def design_of(formula):
    return mc.ols(formula, mc.datasets.load("hald").assign(g=list("abcabcabcabca"))).fit()._fit.design


def test_bounds_follow_their_columns_into_a_narrower_design():
    bounds = Bounds.read(design_of("y ~ x1 + x2 + g"), {"x1": (0, None), "x2": [None, 2], "g": (-1, 1)})
    narrow = design_of("y ~ x3 + x2 + g")
    limits = dict(zip(narrow.layout.names, zip(*bounds.on(narrow), strict=True), strict=True))
    assert limits == {"x3": (-np.inf, np.inf), "x2": (-np.inf, 2), "g[T.b]": (-1, 1), "g[T.c]": (-1, 1)}
    assert not Bounds.read(narrow, {"x2": (None, None)})


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((0, None), "must be a dict"),
        ({"x1": 0}, "must be a pair"),
        ({"x1": (np.nan, 1)}, "must be a pair"),
        ({"x1": (1, 0)}, "No value"),
        ({"x11": (0, 1)}, "Did you mean 'x1'"),
        ({"Intercept": (0, 1)}, "is for slopes"),
        ({"g": (0, 1), "g[T.b]": (0, 2)}, "twice"),
    ],
)
def test_bad_bounds_are_refused(bounds, message):
    with pytest.raises(mc.McdiagError, match=message):
        Bounds.read(design_of("y ~ x1 + g"), bounds)
