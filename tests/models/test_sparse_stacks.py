"""Sparse components that are found side by side equal those found one at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc
from mcdiag.core.sparse import zou_hastie


@pytest.mark.parametrize("cells", [1, 5_000, 10**6])
@pytest.mark.parametrize(("name", "stride"), [("mtcars", 1), ("gasoline", 10)])
def test_a_stack_equals_its_problems_alone(name, stride, cells, monkeypatch):
    x = mc.datasets.load(name).iloc[:, 1::stride]
    x = x.set_axis([f"x{j}" for j in range(x.shape[1])], axis=1).assign(y=np.arange(len(x)))
    spectra = [mc.sparse_pcr("y ~ .", rows).design.spectrum for rows in (x[:20], x[5:], x[2:5], x[::2])]
    assert [min(spectrum.rank, 3) for spectrum in spectra] == [3, 3, 2, 3]
    sparsities = [zou_hastie.Sparsity(np.array(levels), False, 0.01) for levels in ([0.5] * 3, [0.1, 0, 99], [0.0] * 3)]
    alone = [(spectrum, zou_hastie.sparse_components(spectrum, each)) for spectrum in spectra for each in sparsities]
    monkeypatch.setattr(zou_hastie, "_STACK_CELLS", cells)
    for (owner, found), (spectrum, expected) in zip(
        zou_hastie.for_each_penalty(spectra, sparsities), alone, strict=True
    ):
        assert owner is spectrum
        assert (found.rounds, found.converged) == (expected.rounds, expected.converged)
        assert_allclose(found.loadings, expected.loadings, atol=1e-8)


def test_a_cycle_ends_where_it_does_in_r():
    """``elasticnet::spca`` also alternates between two answers here, however long it runs."""
    hald = mc.datasets.load("hald")
    with pytest.warns(UserWarning, match="not settled.*nonzero"):
        loadings = mc.sparse_pca("y ~ .", hald, n_components=3, nonzero=2).loadings
    in_r = [[0, 0.7167, 0, 0.6974], [0.0138, 0, 0.9999, 0], [0.9999, 0, 0.0155, 0]]
    assert_allclose(loadings.abs().T, in_r, atol=5e-5)
    assert mc.sparse_pca("y ~ .", hald, n_components=3, nonzero=2, tol=0.01).converged
