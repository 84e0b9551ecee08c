"""Covariance types. statsmodels' own estimators run on the orthonormal basis, where they lose no digits."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.covtype import descriptions
from statsmodels.regression import linear_model

from mcdiag.core.estimate import Estimate
from mcdiag.core.inference import Inference
from mcdiag.core.robust import heteroscedastic_meat, orthonormal_rows
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError

HETEROSCEDASTIC = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}  # the power of 1 - h
_CLASSICAL = "Standard Errors assume that the covariance matrix of the errors is correctly specified."


def infer(
    design: Design, estimate: Estimate, cov_type: str, options: dict[str, Any], use_t: bool | None
) -> tuple[Inference, dict[str, Any]]:
    """The inference for one covariance type, and statsmodels' ``cov_kwds`` for it."""
    options = dict(options)
    use_t = options.pop("use_t", None) if use_t is None else use_t
    use_t = cov_type == "nonrobust" if use_t is None else bool(use_t)
    if not isinstance(cov_type, str):
        raise McdiagError(f"cov_type must be text such as 'HC3' or 'cluster', not {cov_type!r}.")
    if options and (cov_type == "nonrobust" or cov_type.upper() in HETEROSCEDASTIC):
        raise McdiagError(f"cov_type={cov_type!r} takes no cov_kwds, but got {next(iter(options))!r}.")
    if cov_type == "nonrobust":
        return Inference(estimate, use_t=use_t), {"description": _CLASSICAL}
    size = estimate.factor.lengths[-1]
    if cov_type in ("fixed scale", "fixed_scale"):
        scale = options.get("scale", 1.0)
        meat = np.eye(len(estimate.coordinates)) * (scale / size / size)
        return Inference(estimate, meat, use_t=use_t), {"description": descriptions["fixed_scale"], "scale": scale}
    rows = design.rows(f"cov_type={cov_type!r}")
    residuals = estimate.residuals(rows.matrix) * rows.root_weights() / size
    if (kind := cov_type.upper()) in HETEROSCEDASTIC:
        meat = heteroscedastic_meat(estimate.basis, rows, residuals, HETEROSCEDASTIC[kind])
        meat *= estimate.factor.nobs / estimate.df_resid if kind == "HC1" else 1.0
        return Inference(estimate, meat, use_t=use_t), {"description": descriptions[kind], "use_t": use_t}
    for name in {"groups", "time"} & options.keys():
        values = options[name]
        if np.ndim(values) == 2:
            values = values if isinstance(values, list | tuple) else [c for _, c in pd.DataFrame(values).items()]
        else:
            values = [values]
        options[name] = _as_codes(np.column_stack([design.per_row(c, name, True) for c in values]).squeeze(), name)
    q = orthonormal_rows(estimate.basis, rows)
    model = linear_model.OLS(residuals, q, hasconst=False)
    model.rank = q.shape[1]
    try:
        fit = linear_model.OLSResults(model, np.zeros(model.rank), np.eye(model.rank), 1.0, cov_type, options, use_t)
    except KeyError as error:
        raise McdiagError(f"cov_type={cov_type!r} needs cov_kwds={{{error}: ...}}.") from error
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise McdiagError(
            f"cov_type={cov_type!r} cannot be used: {error}. Types include HC0 to HC3, HAC and cluster."
        ) from error
    return Inference(estimate, fit.cov_params_default, getattr(fit, "df_resid_inference", None), use_t), fit.cov_kwds


def _as_codes(labels: np.ndarray, name: str) -> np.ndarray:
    """Labels of any type as whole numbers in the same order."""
    if pd.isna(labels).any():
        raise DataError(f"{name} is missing in some of the rows used. Fill it in, or drop those rows.")
    if labels.dtype.kind in "iu" and name == "time":
        return labels.copy()
    return np.column_stack(
        [pd.factorize(column, sort=True)[0] for column in labels.reshape(len(labels), -1).T]
    ).squeeze()
