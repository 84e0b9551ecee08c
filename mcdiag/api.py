"""The functions that users call."""

from collections.abc import Mapping, Sequence
from typing import Any

from mcdiag.adapters.statsmodels_arrays import design_from_fit, is_fit, is_least_squares
from mcdiag.core.estimate import Estimate
from mcdiag.design.build import build_design, design_in_environment
from mcdiag.design.design import Design
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.diagnosis.advice import UserCode, literal
from mcdiag.diagnostics.diagnosis.result import Diagnosis
from mcdiag.diagnostics.pca import PCA, SparsePCA
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import McdiagError
from mcdiag.models.base import has_ols
from mcdiag.models.compare import Comparison
from mcdiag.models.ols.results import OLS, WLS, OLSResults, fit_design, model_for
from mcdiag.models.ols.wrapping import wrapped
from mcdiag.models.pcr import PCR
from mcdiag.models.ridge import Ridge
from mcdiag.models.shrinkage import ShrinkageModel, ShrinkageResults
from mcdiag.models.sparse_pcr import SparsePCR
from mcdiag.remedies.select import Selection


def ols(
    formula: str,
    data: Any,
    subset: Any = None,
    *,
    weights: Any = None,
    missing: str = "drop",
    cluster: str | None = None,
    eval_env: Any = None,
) -> OLS | WLS:
    """A least-squares model, in place of ``statsmodels.formula.api.ols``.

    Parameters
    ----------
    formula : str
        In R's spelling or patsy's. A formula is code: take none from a source you do not trust.
    data
        A pandas, polars or pyarrow table, a dict of columns, :func:`from_correlation`, a Dask
        DataFrame, or chunks.
    weights : str or array, optional
        A column's name, or a weight for each row. Rows of weight 0 are not used.
    subset : str, mask or labels, optional
        The rows to use, such as ``"year <= 1959"``.
    missing : {"drop", "raise"}
        What to do with a row in which a variable of the formula is missing.
    cluster : str, optional
        A column's name. Standard errors are then robust to correlation within its groups, t has
        one degree of freedom fewer than there are groups, and numbered folds keep each group whole.
    eval_env : dict or int, optional
        As in statsmodels: the names that the formula may use, in place of the caller's.

    Examples
    --------
    >>> fit = mc.ols("y ~ x1 + x2", hald).fit()
    >>> fit.params.round(3).to_dict()
    {'Intercept': 52.577, 'x1': 1.468, 'x2': 0.662}
    """
    rows = {"weights": weights, "subset": subset, "missing": missing, "cluster": cluster}
    return model_for(design_in_environment(formula, data, eval_env, **rows))


def ridge(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    cluster: str | None = None,
) -> Ridge:
    """A ridge model: slopes from (R + kI)^-1, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> round(mc.ridge("y ~ .", hald).fit(k="gcv").k, 4)
    0.0269
    """
    return Ridge(build_design(formula, data, weights, subset, missing, cluster), fit_design)


def pcr(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    cluster: str | None = None,
) -> PCR:
    """A regression on principal components, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> round(mc.pcr("y ~ .", hald).fit(omit=1).rsquared, 3)
    0.982
    """
    return PCR(build_design(formula, data, weights, subset, missing, cluster), fit_design)


def sparse_pcr(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    cluster: str | None = None,
) -> SparsePCR:
    """A regression on sparse components, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> mc.sparse_pcr("y ~ .", hald).fit(2, penalty=0.5).n_components
    2
    """
    return SparsePCR(build_design(formula, data, weights, subset, missing, cluster), fit_design)


def wrap(result: Any) -> OLSResults:
    """A statsmodels OLS or WLS fit, solved again with mcdiag's methods attached.

    It keeps the rows, the columns and the covariance. A fit that they would not reproduce is refused.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> mc.wrap(smf.ols("y ~ x1 + x2", hald).fit(cov_type="HC3")).diagnose().verdict
    'none'
    """
    return wrapped(result)


def vif(source: Any, data: Any = None, by: str | None = None, threshold: float = 10, **rows: Any) -> VIF:
    """Variance inflation factors, (R^-1)_jj; for a term of several columns, the generalised VIF.

    Parameters
    ----------
    source
        A formula, one- or two-sided, with ``data``; a table or 2-D array of predictors; or a fit,
        mcdiag's or statsmodels' (OLS, WLS, GLM, Logit, Probit, Poisson).
    by : {"term", "column"}
        A row for each term (the default), or for each design column as in SAS and for a shrunken fit.
    threshold : float
        A VIF above it is severe; from 5 is moderate.
    **rows
        ``weights``, ``subset`` and ``missing``, as in :func:`ols`.

    Examples
    --------
    >>> mc.vif(hald[["x1", "x2", "x3"]]).to_frame()["vif"].round(2).tolist()
    [3.25, 1.06, 3.14]
    """
    if isinstance(source, ShrinkageResults) and data is None and not rows:
        return source.vif("column" if by is None else by, threshold)
    return VIF(_design(source, data, rows), fit_design, "term" if by is None else by, threshold)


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
    return Collin(_design(source, data, rows), center, threshold, proportion)


def diagnose(source: Any, data: Any = None, expected_signs: Mapping[str, Any] | None = None, **rows: Any) -> Diagnosis:
    """A verdict, the equations behind it, the six textbook signs, and what to do next.

    ``source``, ``data`` and ``rows`` are as in :func:`vif`, with ``cluster`` too. ``expected_signs`` maps columns to
    ``"+"`` or ``"-"``. The suggested calls assume that your objects are named ``fit`` and ``data``.

    Examples
    --------
    >>> mc.diagnose("y ~ x1 + x2", hald).verdict
    'none'
    """
    source = source.results if isinstance(source, Selection) else source
    if isinstance(source, ShrinkageResults):
        raise McdiagError(
            "A diagnosis describes least squares, not a shrunken fit. Use its vif(), or pass its formula and data."
        )
    if is_fit(source) and (isinstance(source, OLSResults) or is_least_squares(source)) and data is None and not rows:
        fit = wrap(source)
        return Diagnosis(
            fit._design, fit.inference, expected_signs, UserCode("fit", "fit = mc.wrap(fit)" * (fit is not source))
        )
    design = _design(source, data, rows, reread=True)
    has_fit = design.formula.response is not None and not design.moments.constant[-1] and has_ols(design)
    inference = design.inference(Estimate.least_squares(design.solution)) if has_fit else None
    return Diagnosis(design, inference, expected_signs, _user_code(source, rows))


def pca(source: Any, data: Any = None, **rows: Any) -> PCA:
    """Principal components of the predictors' correlation matrix. The arguments are as in :func:`vif`.

    Examples
    --------
    >>> mc.pca("y ~ .", hald).cumulative.round(3).tolist()
    [0.559, 0.953, 1.0, 1.0]
    """
    return PCA(_design(source, data, rows))


def sparse_pca(
    source: Any,
    data: Any = None,
    *,
    n_components: int,
    penalty: Any = None,
    nonzero: Any = None,
    tol: float = 1e-3,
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
    return SparsePCA(_design(source, data, rows), n_components, penalty, nonzero, tol)


def compare(*results: Any, names: Sequence[str] | None = None, cv: Any = None, seed: int | None = None) -> Comparison:
    """Coefficients side by side and, with ``cv``, prediction error on shared folds.

    ``cv`` is a number of folds, ``"loo"`` or a label for each row. Every choice that the data made
    (k, the number of components, the terms selected) is made again inside each fold.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> list(mc.compare(fit, fit.ridge(k="hkb"), fit.select("bic"), cv=10).params)
    ['ols', 'ridge hkb', 'select bic']
    """
    fits = [result.results if isinstance(result, Selection) else result for result in results]
    for fit in fits:
        if not isinstance(fit, ShrinkageResults) and not is_fit(fit):
            raise McdiagError(f"compare takes fitted models as separate arguments, not {type(fit).__name__}.")
    return Comparison([fit if isinstance(fit, ShrinkageResults) else wrap(fit) for fit in fits], names, cv, seed)


def _user_code(source: Any, rows: dict[str, Any]) -> UserCode:
    """The arguments that were given, as the calls in a diagnosis repeat them."""
    options = "".join(f", {name}={literal(value) if isinstance(value, str) else name}" for name, value in rows.items())
    if isinstance(source, str):
        arguments = f"{literal(source)}, data{options}"
        return UserCode(arguments, f"fit = mc.ols({arguments}).fit()")
    is_a_fit = is_fit(source) or isinstance(source, ShrinkageModel)
    return UserCode("fit" if is_a_fit else f"data{options}", None)


def _design(source: Any, data: Any, rows: dict[str, Any], reread: bool = False) -> Design:
    """The design behind anything that a diagnostic accepts."""
    if unknown := rows.keys() - {"weights", "subset", "missing", *(["cluster"] if reread else [])}:
        raise McdiagError(f"There is no argument {min(unknown)!r}.")
    if isinstance(source, str):
        if data is None:
            raise McdiagError("A formula needs data: pass the table as the second argument.")
        return build_design(source, data, **rows)
    ours = isinstance(source, OLSResults | ShrinkageResults | ShrinkageModel | Selection | OLS | WLS)
    if data is not None or (rows and (ours or is_fit(source))):
        raise McdiagError("data goes with a formula, and a fit keeps its own rows. Pass the table or the fit alone.")
    if ours:
        source = source.results if isinstance(source, Selection) else source
        return source.data.design if isinstance(source, OLS | WLS) else source._design
    return design_from_fit(source, reread) if is_fit(source) else build_design("~ .", source, **rows)
