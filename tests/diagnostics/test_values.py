"""The numbers on the diagnostics, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mcdiag as mc

NAMES = ["x1", "x2", "x3", "x4"]


def test_the_variances_of_components_are_those_of_the_correlation_matrix(hald):
    pca, values = mc.pca("y ~ .", hald), np.linalg.eigvalsh(hald[NAMES].corr())[::-1]
    expected = {
        "eigenvalue": values,
        "sdev": np.sqrt(values),
        "proportion": values / 4,
        "cumulative": np.cumsum(values) / 4,
    }
    assert_allclose([pca.eigenvalues, pca.sdev, pca.proportion, pca.cumulative], list(expected.values()))
    assert_allclose(pca.to_frame()[list(expected)].T, list(expected.values()))
    assert_allclose(pca.scores.std(), np.sqrt(values))


def test_a_sparse_component_has_the_variance_that_it_adds(hald):
    pca, x = mc.sparse_pca("y ~ .", hald, n_components=2, nonzero=3), hald[NAMES]
    scores = ((x - x.mean()) / x.std()).to_numpy() @ pca.loadings.to_numpy()
    added = np.diag(np.linalg.qr(scores)[1]) ** 2 / 12
    assert_allclose(pca.scores, scores, atol=1e-12)
    assert_allclose([pca.eigenvalues, pca.sdev, pca.cumulative], [added, np.sqrt(added), np.cumsum(added) / 4])


def test_a_tighter_tolerance_takes_more_rounds(hald):
    loose, tight = (mc.sparse_pca("y ~ .", hald, n_components=2, penalty=0.1, tol=tol) for tol in (1e-2, 1e-5))
    assert (loose.tol, tight.tol) == (1e-2, 1e-5)
    assert loose.converged and tight.converged and 0 < loose.n_iter < tight.n_iter


@pytest.mark.parametrize("center", [False, True])
def test_the_eigenanalysis_is_that_of_the_scaled_columns(hald, center):
    x = hald[NAMES].to_numpy(dtype=float)
    x = x - x.mean(axis=0) if center else np.column_stack([np.ones(13), x])
    _, singular, vectors = np.linalg.svd(x / np.linalg.norm(x, axis=0))
    collin, values = mc.collin("y ~ .", hald, center=center), singular**2
    assert_allclose(collin.eigenvalues, values)
    assert_allclose([collin.eigenvalue_ratios, collin.condition_indices**2], [values[0] / values] * 2)
    assert_allclose([collin.eigenvalue_ratio, collin.condition_number**2], values[0] / values[-1])
    assert_allclose(collin.determinant, values.prod())
    signs = np.sign([vector[np.abs(vector).argmax()] for vector in vectors])
    assert_allclose(collin.eigenvectors, vectors.T * signs)
    parts = vectors**2 / values[:, None]
    assert_allclose(collin.proportions, parts / parts.sum(axis=0))


def test_the_largest_vif_is_that_of_the_inverse_correlation_matrix(hald):
    assert_allclose(mc.vif("y ~ .", hald).largest, np.diag(np.linalg.inv(hald[NAMES].corr())).max())


def test_a_dependency_is_exact_only_if_every_row_obeys_it(hald):
    (near,) = mc.diagnose("y ~ .", hald).dependencies
    (exact,) = mc.diagnose("y ~ x1 + x2 + total", hald.assign(total=hald.x1 + 2 * hald.x2 + 3)).dependencies
    assert exact.exact and not near.exact
    weights = exact.coefficients[["x1", "x2", "total"]]
    assert_allclose(np.append(weights, exact.constant) / weights["total"], [-1, -2, 1, 3])
