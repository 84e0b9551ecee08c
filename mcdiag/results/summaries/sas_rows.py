"""The parts of PROC REG's listing that go back to the rows: Durbin and Watson's D, and the output statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import ratio
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable
from mcdiag.report.sas import formats
from mcdiag.results.summaries.output import Output
from mcdiag.results.summaries.sas_options import BY_ROW, MOST_LISTED, Options

MOST_OBSERVATIONS = 1000
_THREE, _FOUR = formats.fixed(3), formats.fixed(4)
_PREDICTING = "p r clm cli"

# In the order of the listing: a column of the output, its heading and format, and the options that ask for it.
_COLUMNS = [
    ("observed", "Dependent\nVariable", _FOUR, _PREDICTING),
    ("predicted", "Predicted\nValue", _FOUR, _PREDICTING),
    ("se_mean", "Std Error\nMean Predict", _FOUR, "r clm cli"),
    ("mean_lower", "Lower {level}%\nCL Mean", _FOUR, "clm"),
    ("mean_upper", "Upper {level}%\nCL Mean", _FOUR, "clm"),
    ("obs_lower", "Lower {level}%\nCL Predict", _FOUR, "cli"),
    ("obs_upper", "Upper {level}%\nCL Predict", _FOUR, "cli"),
    ("residual", "Residual", _FOUR, f"{_PREDICTING} influence"),
    ("se_residual", "Std Error\nResidual", _THREE, "r"),
    ("student", "Student\nResidual", _THREE, "r"),
    ("cooks_d", "Cook's\nD", _THREE, "r"),
    ("rstudent", "RStudent", _FOUR, "influence"),
    ("leverage", "Hat Diag\nH", _FOUR, "influence"),
    ("cov_ratio", "Cov\nRatio", _FOUR, "influence"),
    ("dffits", "DFFITS", _FOUR, "influence"),
]


def row_blocks(fit: Fit, xname: Sequence[str], options: Options) -> Iterator[Block]:
    if options.names.isdisjoint([*BY_ROW, "dw"]):
        return
    output = Output(fit, options.alpha)
    if "dw" in options:
        yield _durbin_watson(output)
    if not options.names.isdisjoint(BY_ROW):
        yield _output_statistics(output, xname, options)
        yield _sums(output)


def _durbin_watson(output: Output) -> Facts:
    """Neighbours are those of the table or, given ``time``, of each unit's periods."""
    design, errors = output.fit.design, output.influence.residuals
    if design.about_means.repeats:
        raise DataError("Rows that freq_weights repeat have no order in time, so there is no D. Leave dw out.")
    structure, follows = design.structure, np.ones(len(errors) - 1, dtype=bool)
    if structure.time is not None:
        order = np.argsort(structure.clock(0))
        errors = errors[order]
        if structure.unit is not None:
            follows = np.diff(structure.unit.codes[order]) == 0
    earlier, later, ssr = errors[:-1][follows], errors[1:][follows], errors @ errors
    pairs: list[Any] = [
        ("Durbin-Watson D", float(ratio(((later - earlier) ** 2).sum(), ssr)), _THREE),
        ("Number of Observations", len(errors)),
        ("1st Order Autocorrelation", float(ratio(later @ earlier, ssr)), _THREE),
    ]
    return Facts([], pairs, sas=True)


def _output_statistics(output: Output, xname: Sequence[str], options: Options) -> PrintedTable:
    rows, level = output.of_the_table(), f"{100 * (1 - options.alpha):g}"
    columns = [Column("Obs", (rows.index + 1).tolist(), numbers.plain, width=4)]
    if not isinstance(labels := output.labels, pd.RangeIndex):
        columns.append(Column(str(labels.name or "ID"), labels[rows.index].tolist(), numbers.plain, left=True, width=4))
    for name, heading, style, wanted_by in _COLUMNS:
        if not options.names.isdisjoint(wanted_by.split()):
            columns.append(Column(heading.format(level=level), rows[name].to_numpy(), style, width=8))
    table = PrintedTable("Output Statistics", columns, sas=True)
    if "influence" in options and len(xname) > MOST_LISTED:
        table = replace(table, notes=[f"DFBETAS are listed for at most {MOST_LISTED} coefficients."])
    elif "influence" in options:
        found = output.influence.dfbetas(output.q, output.fit.solved.cov_root)
        dfbetas = pd.DataFrame(found, output.positions).reindex(rows.index).to_numpy()
        more = [Column(name, values, _FOUR, width=8) for name, values in zip(xname, dfbetas.T, strict=True)]
        table = replace(table, columns=[*columns, *more], spanner="DFBETAS", spanned=len(columns))
    what = "those with no response, and the largest Cook's D"
    return table.cut(rows["cooks_d"].to_numpy(), what, "output()", MOST_OBSERVATIONS)


def _sums(output: Output) -> Facts:
    rows, influence = output.fit.design.rows(), output.influence
    copies = 1.0 if rows.copies is None else rows.copies
    terms = rows.root_weights() ** 2 * output.residuals
    is_rounding = abs(terms.sum()) <= 1e-9 * np.abs(terms).sum()
    press = np.nan_to_num((influence.residuals / influence.rest) ** 2, nan=np.inf)
    pairs: list[Any] = [
        ("Sum of Residuals", 0.0 if is_rounding else float(terms.sum()), formats.general),
        ("Sum of Squared Residuals", output.fit.solved.misfit, formats.general),
        ("Predicted Residual SS (PRESS)", float((copies * press).sum()), formats.general),
    ]
    return Facts([], pairs, sas=True)
