"""The printed table of coefficients, which every fit makes from the columns of its ``to_frame()``."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.diagnostics.vif import vif_column
from mcdiag.fitting.tuning import Curve
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Column, PrintedTable, label_column
from mcdiag.results.summaries.notes import covariance_notes


def arrays_of(frame: pd.DataFrame) -> dict[str, Array]:
    return {str(name): column.to_numpy() for name, column in frame.items()}


def tested_table(
    design: Design,
    values: Mapping[str, Array],
    alpha: float,
    use_t: bool,
    notes: Sequence[str],
    names: Sequence[str] = (),
    remarks: Sequence[str] = (),
) -> PrintedTable:
    """``names`` replace the coefficients' own. ``remarks`` has a word for each, if any has one."""
    columns = _columns(values, names or design.layout.param_names, alpha, "t" if use_t else "z")
    if remarks:
        columns.append(Column("", remarks, numbers.plain, left=True))
    table = PrintedTable("", columns, notes)
    return table.cut(values["vif"], "the largest VIFs", "to_frame()", dummies=design.layout.in_wide_terms())


def shrunken_table(
    design: Design, values: Mapping[str, Array], inference: Inference | None, notes: Iterable[str], curve: Curve | None
) -> PrintedTable:
    """The ``values`` have ``std_estimate``, and may have the coefficients of ``ols``."""
    if inference is None:
        bias = ["The estimates are biased, and no formula gives their standard errors. bootstrap() estimates those."]
    else:
        bias = [
            "The estimates are biased, and the standard errors leave that out, so there are no p-values or intervals.",
            *covariance_notes(design, inference, design.layout.param_names),
        ]
    table = PrintedTable(
        "", _columns(values, design.layout.param_names), [*bias, *notes, *([] if curve is None else [curve.note])]
    )
    sizes, dummies = np.abs(values["std_estimate"]), design.layout.in_wide_terms()
    return table.cut(sizes, "the largest standardised coefficients", "to_frame()", MOST_COEFFICIENTS, dummies)


def _columns(values: Mapping[str, Array], names: Sequence[str], alpha: float = 0.05, letter: str = "t") -> list[Column]:
    """Those that there are, under statsmodels' headers. The full model's have a table of their own."""
    headers = {
        "estimate": "coef",
        "se": "std err",
        "t": letter,
        "p": f"P>|{letter}|",
        "lower": f"[{alpha / 2:g}",
        "upper": f"{1 - alpha / 2:g}]",
        "std_estimate": "std coef",
        "vif": "VIF",
        "ols": "OLS coef",
    }
    columns = [label_column(names)]
    for name in (name for name in headers if name in values):
        header, column = headers[name], values[name]
        style = numbers.p_value if name == "p" else numbers.significant
        columns.append(vif_column(header, column) if name == "vif" else Column(header, column, style))
    return columns
