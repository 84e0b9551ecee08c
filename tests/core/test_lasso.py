"""The ways of following the lasso's path, against each other and the conditions for a minimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.sparse import active_set, elastic_net
from mcdiag.core.sparse.active_columns import ActiveColumns
from mcdiag.core.sparse.lars import path_at
from tests.made_up import conditioned


def unit_columns(rows, width):
    z = np.random.default_rng(0).normal(size=(rows, width + 1))
    z /= np.linalg.norm(z, axis=0)
    return z[:, :-1], z[:, -1]


@pytest.mark.parametrize(("rows", "width"), [(12, 8), (6, 6), (5, 9)])
def test_updating_equals_starting_afresh(rows, width):
    z, y = unit_columns(rows, width)
    columns, signs, rng = ActiveColumns(z, y, np.full(width, 1e-14)), np.zeros(width), np.random.default_rng(1)
    for moved in rng.integers(width, size=200):
        if signs[moved] and np.count_nonzero(signs) == 1:
            continue
        signs[moved] = 0 if signs[moved] else rng.choice([-1, 1])
        segment = columns.segment(signs, moved)
        assert (segment is None) == (np.count_nonzero(signs) > rows)
        if segment is None:
            signs[moved] = 0
            continue
        assert sorted(segment.active) == signs.nonzero()[0].tolist()
        inverse = np.linalg.pinv(z[:, segment.active])
        assert_allclose(segment.u, inverse @ y, rtol=1e-9)
        assert_allclose(segment.v, inverse @ inverse.T @ signs[segment.active], rtol=1e-9)


@pytest.mark.parametrize(("rows", "width"), [(30, 6), (8, 20)])
def test_the_path_passes_over_copies(rows, width):
    z, y = unit_columns(rows, width)
    copied, ts = np.hstack([z, -z, z]), np.geomspace(1, 1e-6, 40)
    plain, path = (path_at(ActiveColumns(x, y, np.full(x.shape[1], 1e-14)).segment, y @ x, ts) for x in (z, copied))
    assert_allclose(path @ copied.T, plain @ z.T, atol=1e-11)
    assert_allclose(np.abs(path).sum(axis=1), np.abs(plain).sum(axis=1), atol=1e-10)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("condition", [10, 1e5])
@pytest.mark.parametrize(
    "slower",
    [
        {"_FEW_COLUMNS": 0},
        {"_LEAST_GRAM_RCOND": 1, "_LEAST_REFINED_RCOND": np.inf, "_KNOT_ROUNDING": -1},
    ],
    ids=["active sets", "a QR for each point"],
)
def test_the_quick_ways_change_nothing(slower, condition, l1_ratio, monkeypatch):
    model = mc.lasso("y ~ .", conditioned(60, 12, condition))
    quick = model.fit(l1_ratio=l1_ratio, cv=3)
    for name, value in slower.items():
        monkeypatch.setattr(active_set if name.endswith("RCOND") else elastic_net, name, value)
    slow = model.fit(l1_ratio=l1_ratio, cv=3)
    assert_allclose(quick.cv_table, slow.cv_table, rtol=1e-7)
    assert_allclose(quick.params, slow.params, rtol=1e-7)
