"""Ridge and PCR fits as the rows of SAS's OUTEST= data set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcdiag.core.estimate import Estimate
from mcdiag.core.linalg import Array, lengths
from mcdiag.design.design import Design
from mcdiag.models.base import has_ols
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable

MOST_COLUMNS = 40
NO_SPARSE_OUTEST = "SAS's OUTEST= rows describe ordinary components, not sparse ones. Use to_frame() or summary()."


def outest_table(design: Design, ridge: bool, fits: Sequence[tuple[float, Estimate]]) -> pd.DataFrame:
    """``fits`` pairs each k, or number of components, with its estimate.

    SAS divides a ridge fit's ssr by OLS's degrees of freedom, whatever k is.
    """
    kinds, rows, nan = [], [], np.nan
    ols = Estimate.least_squares(design.solution) if has_ols(design) else None
    if ols is not None:
        kinds += ["PARMS", "SEB"]
        rows += [np.r_[nan, nan, ols.rmse, ols.params], np.r_[nan, nan, ols.rmse, _errors(design, ols, ols.rmse)]]
    for value, fit in fits:
        setting = (value, nan) if ridge else (nan, design.moments.width - value)
        rmse = fit.rmse if not ridge else nan if ols is None else fit.rmse_on(ols.df_resid)
        kinds += [("RIDGE" if ridge else "IPC") + suffix for suffix in ("VIF", "", "SEB", "STB")]
        rows += [
            np.r_[setting, nan, nan, fit.basis.vif(fit.shares)],
            np.r_[setting, rmse, fit.params],
            np.r_[setting, rmse, _errors(design, fit, rmse)],
            np.r_[setting, rmse, 0.0, fit.std_params],
        ]
    table = pd.DataFrame(np.array(rows), columns=["_RIDGE_", "_PCOMIT_", "_RMSE_", *design.encoder.param_names])
    table.insert(0, "_TYPE_", kinds, allow_duplicates=True)
    return table


def _errors(design: Design, fit: Estimate, rmse: float) -> Array:
    if design.covariance.kind == "nonrobust":
        return rmse * lengths(fit.cov_root.T)
    return design.inference(fit).errors(fit.cov_root)


def outest_listing(table: pd.DataFrame) -> PrintedTable:
    columns = [Column("_TYPE_", table.iloc[:, 0].tolist(), numbers.plain, left=True, width=8)]
    for j, name in enumerate(table.columns[1:MOST_COLUMNS], 1):
        columns.append(Column(name, table.iloc[:, j].to_numpy(), numbers.count if j == 2 else numbers.sas, width=8))
    notes = [f"Showing {MOST_COLUMNS} of {table.shape[1]:,} columns. outest() has them all."] * (
        table.shape[1] > MOST_COLUMNS
    )
    return PrintedTable("Parameter Estimates (OUTEST=)", columns, notes, sas=True)
