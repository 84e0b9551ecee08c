"""The tables of F tests that several of PROC REG's listings share."""

import math
from collections.abc import Sequence

from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.sas import formats


def analysis_of_variance(
    df: Sequence[float], squares: Sequence[float], f: float, p: float, is_corrected: bool
) -> PrintedTable:
    """``df`` and ``squares`` are the model's and the error's."""
    total = "Corrected Total" if is_corrected else "Uncorrected Total"
    means = [each / count if count else math.nan for each, count in zip(squares, df, strict=True)]
    columns = [
        Column("Source", ["Model", "Error", total], numbers.plain, left=True, width=17),
        Column("DF", [*df, sum(df)], numbers.count, width=6),
        Column("Sum of\nSquares", [*squares, sum(squares)], formats.general),
        Column("Mean\nSquare", [*means, None], _or_blank(formats.general)),
        *_test_columns(f, p, 3),
    ]
    return PrintedTable("Analysis of Variance", columns, sas=True)


def mean_squares(title: str, df: Sequence[float], squares: Sequence[float], f: float, p: float) -> PrintedTable:
    """That of a TEST statement."""
    columns = [
        Column("Source", ["Numerator", "Denominator"], numbers.plain, left=True),
        Column("DF", df, numbers.count, width=6),
        Column("Mean\nSquare", squares, formats.general),
        *_test_columns(f, p, 2),
    ]
    return PrintedTable(title, columns, sas=True)


def _test_columns(f: float, p: float, rows: int) -> list[Column]:
    blanks = [None] * (rows - 1)
    return [
        Column("F Value", [f, *blanks], _or_blank(formats.fixed(2)), width=7),
        Column("Pr > F", [p, *blanks], _or_blank(formats.p_value), width=6),
    ]


def _or_blank(style: numbers.Style) -> numbers.Style:
    return lambda value, digits: "" if value is None else style(value, digits)
