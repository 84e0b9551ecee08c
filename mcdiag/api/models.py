"""The functions that make a model."""

from collections.abc import Sequence
from typing import Any

from mcdiag.api.fits import as_own
from mcdiag.core.structure import WEIGHT_KINDS
from mcdiag.design.build import build_design, design_in_environment
from mcdiag.fitting.glm.families import read_family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.specification import Specification
from mcdiag.models.glm.model import GLM
from mcdiag.models.ols.model import OLS, WLS, model_for
from mcdiag.results.lasso import Lasso
from mcdiag.results.pcr import PCR
from mcdiag.results.pls import PLS
from mcdiag.results.ridge import Ridge
from mcdiag.results.sparse_pcr import SparsePCR
from mcdiag.slips import guided


@guided
def ols(
    formula: str,
    data: Any,
    subset: Any = None,
    *,
    weights: Any = None,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    var_weights: Any = None,
    missing: str = "drop",
    cluster: str | Sequence[str] | None = None,
    unit: str | None = None,
    time: str | None = None,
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
        A column's name, or a weight for each row: its precision, the inverse of its error's variance. Rows of
        weight 0 are not used. ``var_weights`` is statsmodels' name for the same.
    freq_weights : str or array, optional
        In place of ``weights``: how many observations each row stands for. The fit is that of the repeated rows.
    sampling_weights : str or array, optional
        In place of ``weights``: a survey's. The errors are from a sandwich, and the weights' size changes nothing.
    subset : str, mask or labels, optional
        The rows to use, such as ``"year <= 1959"``.
    missing : {"drop", "raise"}
        What to do with a row in which a variable of the formula is missing.
    cluster : str or list of str, optional
        A column's name, or two. Standard errors are then robust to correlation within its groups, and folds and
        the bootstrap keep each group whole. The errors are CR2's, with Satterthwaite's degrees of freedom;
        ``.fit(cov_type="CR1")`` gives Stata's and fixest's, as two columns do.
    unit, time : str, optional
        The columns that give each row's unit and period, or ``time`` alone for one series. Lags, HAC errors, folds
        and the bootstrap then go by them, whatever the order of the rows.
    eval_env : dict or int, optional
        As in statsmodels: the names that the formula may use, in place of the caller's.

    Examples
    --------
    >>> fit = mc.ols("y ~ x1 + x2", hald).fit()
    >>> fit.params.round(3).to_dict()
    {'Intercept': 52.577, 'x1': 1.468, 'x2': 0.662}
    """
    rows = {"subset": subset, "missing": missing, "cluster": cluster, "unit": unit, "time": time}
    rows |= dict(zip(WEIGHT_KINDS, (weights, freq_weights, sampling_weights, var_weights), strict=True))
    return model_for(design_in_environment(formula, data, eval_env, rows))


@guided
def glm(formula: str, data: Any, family: Any = "gaussian", **rows: Any) -> GLM:
    """A generalised linear model, in place of ``statsmodels.formula.api.glm``.

    ``family`` is ``"binomial"``, ``"poisson"``, ``"gaussian"`` or one of statsmodels' families. The formula may
    have ``offset()`` terms. A binomial response may be ``cbind(successes, failures)``, or a factor whose
    second level is the success, as in R. ``weights`` are the trials of a share. On a response of 0 and 1, or on counts,
    say which kind they are: ``freq_weights``, ``sampling_weights`` or ``var_weights``. The other arguments
    are those of :func:`ols`, and ``data`` must be a table in memory.

    Examples
    --------
    >>> mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit().params.round(3).to_dict()
    {'Intercept': 18.866, 'wt': -8.083, 'hp': 0.036}
    """
    family = read_family(family)
    design = build_design(formula, data, family=type(family).__name__, rows=rows)
    return GLM(design, GLMFamily(Specification(family)))


@guided
def ridge(formula: str, data: Any, **rows: Any) -> Ridge:
    """A ridge model: slopes from (R + kI)^-1, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> round(mc.ridge("y ~ .", hald).fit(k="gcv").k, 4)
    0.0269
    """
    return Ridge(build_design(formula, data, rows=rows))


@guided
def pcr(formula: str, data: Any, **rows: Any) -> PCR:
    """A regression on principal components, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> round(mc.pcr("y ~ .", hald).fit(omit=1).rsquared, 3)
    0.982
    """
    return PCR(build_design(formula, data, rows=rows))


@guided
def sparse_pcr(formula: str, data: Any, **rows: Any) -> SparsePCR:
    """A regression on sparse components, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> mc.sparse_pcr("y ~ .", hald).fit(2, penalty=0.5).n_components
    2
    """
    return SparsePCR(build_design(formula, data, rows=rows))


@guided
def pls(formula: str, data: Any, **rows: Any) -> PLS:
    """Partial least squares, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> round(mc.pls("y ~ .", hald).fit(2).rsquared, 3)
    0.982
    """
    return PLS(build_design(formula, data, rows=rows))


@guided
def lasso(formula: str, data: Any, **rows: Any) -> Lasso:
    """The lasso or the elastic net, in original units. The arguments are those of :func:`ols`.

    Examples
    --------
    >>> mc.lasso("y ~ .", hald).fit(0.5).kept
    ['x1', 'x2', 'x4']
    """
    return Lasso(build_design(formula, data, rows=rows))


@guided
def wrap(result: Any) -> Any:
    """A statsmodels OLS, WLS, GLM, Logit, Probit or Poisson fit, solved again with mcdiag's methods attached.

    It keeps the rows, the columns and the covariance. A fit that they would not reproduce is refused.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> mc.wrap(smf.ols("y ~ x1 + x2", hald).fit(cov_type="HC3")).diagnose().verdict
    'none'
    """
    return as_own(result)
