"""The functions that describe collinearity."""

from typing import Any

from mcdiag.api.sources import predictors_from
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.components.pca import PCA, pca_of
from mcdiag.diagnostics.components.sparse_pca import DEFAULT_TOL, SparsePCA, sparse_pca_of
from mcdiag.diagnostics.vif import VIF
from mcdiag.slips import Guided, guided


@guided
def vif(source: Any, data: Any = None, by: str | None = None, threshold: float = 10, **rows: Any) -> VIF:
    """Variance inflation factors, (R^-1)_jj; for a term of several columns, the generalised VIF.

    Parameters
    ----------
    source
        A formula, one- or two-sided, with ``data``; a table or 2-D array of predictors; or a fit,
        mcdiag's or another library's (see :doc:`diagnosing`); or what :func:`from_covariance` gives.
    by : {"term", "column"}
        A row for each term (the default), or for each design column as in SAS and for a shrunken or restricted fit.
    threshold : float
        A VIF above it is severe; from 5 is moderate.
    **rows
        ``weights``, ``subset`` and ``missing``, as in :func:`ols`.

    Examples
    --------
    >>> mc.vif(hald[["x1", "x2", "x3"]]).to_frame()["vif"].round(2).tolist()
    [3.25, 1.06, 3.14]
    """
    fit = vars(source).get("underlying") if isinstance(source, Guided) else None
    has_its_own = fit is not None and (fit.estimator.is_restricted or (fit.estimator.is_shrunken and fit.has_errors))
    if has_its_own and data is None and not rows:
        own: VIF = source.vif("column" if by is None else by, threshold)
        return own
    return VIF(predictors_from(source, data, rows), "term" if by is None else by, threshold)


@guided
def collin(
    source: Any, data: Any = None, center: bool = False, threshold: float = 30, proportion: float = 0.5, **rows: Any
) -> Collin:
    """Condition indices and variance proportions: SAS's COLLIN or, with ``center=True``, COLLINOINT.

    ``source``, ``data`` and ``rows`` are as in :func:`vif`. The reading flags an index above
    ``threshold`` on which two or more variables have more than ``proportion`` of their variance.

    Examples
    --------
    >>> mc.collin("y ~ .", hald, center=True).condition_indices.round(1).tolist()
    [1.0, 1.2, 3.5, 37.1]
    """
    return Collin(predictors_from(source, data, rows), center, threshold, proportion)


@guided
def pca(source: Any, data: Any = None, *, scale: bool = True, **rows: Any) -> PCA:
    """Principal components of the predictors' correlation matrix.

    With ``scale=False`` they are those of the covariance matrix, as R's ``prcomp`` gives by default. That suits
    predictors in one unit, such as a spectrum. The other arguments are as in :func:`vif`.

    Examples
    --------
    >>> mc.pca("y ~ .", hald).cumulative.round(3).tolist()
    [0.559, 0.953, 1.0, 1.0]
    """
    return pca_of(predictors_from(source, data, rows), scale)


@guided
def sparse_pca(
    source: Any,
    data: Any = None,
    *,
    n_components: int,
    penalty: Any = None,
    nonzero: Any = None,
    tol: float = DEFAULT_TOL,
    **rows: Any,
) -> SparsePCA:
    """Sparse principal components, equal to R's ``elasticnet::spca(R, type="Gram")``.

    Give a lasso ``penalty``, or the number of ``nonzero`` loadings: one value, or one for each
    component. Rounds stop when no loading moves by more than ``tol``. The other arguments are as
    in :func:`vif`.

    Examples
    --------
    >>> props = mc.from_correlation(mc.datasets.load("pitprops"), nobs=180)
    >>> sparse = mc.sparse_pca(props, n_components=6, penalty=[0.06, 0.16, 0.1, 0.5, 0.5, 0.5])
    >>> sparse.loadings.ne(0).sum().tolist()
    [7, 4, 4, 1, 1, 1]
    """
    return sparse_pca_of(predictors_from(source, data, rows), n_components, penalty, nonzero, tol)
