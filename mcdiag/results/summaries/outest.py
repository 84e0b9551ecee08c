"""Ridge and PCR fits as the rows of SAS's OUTEST= data set."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, lengths
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design, refuse_effects
from mcdiag.errors import McdiagError
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.sas import formats

MOST_COLUMNS = 40


def require_outest(estimator: PathEstimator, family: Family) -> None:
    if not (estimator.is_in_sas and family.is_in_sas):
        raise McdiagError(
            "SAS's OUTEST= has rows only for a linear ridge that penalises every term, and for the largest components "
            "of the correlation matrix. Use to_frame()."
        )


def outest_table(design: Design, parameter: str, fits: Iterable[tuple[float, Estimate]]) -> pd.DataFrame:
    """``fits`` pairs each value of the parameter, ``"k"`` or ``"n_components"``, with its estimate."""
    refuse_effects(design, "SAS's OUTEST=")
    layout, nan = design.layout, np.nan
    ols = design.least_squares if design.has_error_df else None
    kinds, rows = [], []
    if ols is not None:
        kinds += ["PARMS", "SEB"]
        rows += [np.r_[nan, nan, ols.rmse, ols.params], np.r_[nan, nan, ols.rmse, _errors(design, ols, ols.rmse)]]
    for value, fit in fits:
        if parameter == "k":  # SAS divides a ridge fit's ssr by OLS's degrees of freedom, whatever k is
            prefix, setting, rmse = "RIDGE", (value, nan), nan if ols is None else fit.rmse_on(ols.df_resid)
        else:
            prefix, setting, rmse = "IPC", (nan, len(layout.names) - value), fit.rmse
        kinds += [prefix + suffix for suffix in ("VIF", "", "SEB", "STB")]
        rows += [
            np.r_[setting, nan, layout.per_param(fit.basis.vif(fit.shares))],
            np.r_[setting, rmse, fit.params],
            np.r_[setting, rmse, _errors(design, fit, rmse)],
            np.r_[setting, rmse, layout.per_param(fit.std_params, 0.0)],
        ]
    table = pd.DataFrame(np.array(rows), columns=["_RIDGE_", "_PCOMIT_", "_RMSE_", *layout.param_names])
    table.insert(0, "_TYPE_", kinds, allow_duplicates=True)
    return table


def outest_listing(table: pd.DataFrame) -> PrintedTable:
    columns = [Column("_TYPE_", table.iloc[:, 0].tolist(), numbers.plain, left=True, width=8)]
    for j, name in enumerate(table.columns[1:MOST_COLUMNS], 1):
        columns.append(Column(name, table.iloc[:, j].to_numpy(), numbers.count if j == 2 else formats.general, width=8))
    notes = []
    if table.shape[1] > MOST_COLUMNS:
        notes.append(f"Showing {MOST_COLUMNS} of {table.shape[1]:,} columns. outest() has them all.")
    return PrintedTable("Parameter Estimates (OUTEST=)", columns, notes, sas=True)


def _errors(design: Design, fit: Estimate, rmse: float) -> Array:
    if design.covariance.kind == "nonrobust":
        return rmse * lengths(fit.cov_root.T)
    return design.inference(fit).errors(fit.cov_root)
