"""The options of PROC REG's MODEL statement, and what each adds to the listing."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mcdiag.arguments import choice, number, several
from mcdiag.errors import McdiagError
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.sas import formats
from mcdiag.report.sas.formats import refuse_digits

MOST_LISTED = 200  # coefficients

# Both are in the order of the listing.
COLUMN_HEADINGS = {
    "ss1": "Type I SS",
    "ss2": "Type II SS",
    "stb": "Standardized\nEstimate",
    "scorr1": "Squared\nSemi-partial\nCorr Type I",
    "pcorr1": "Squared\nPartial\nCorr Type I",
    "scorr2": "Squared\nSemi-partial\nCorr Type II",
    "pcorr2": "Squared\nPartial\nCorr Type II",
}
MATRIX_TITLES = {
    "xpx": "Model Crossproducts X'X X'Y Y'Y",
    "i": "X'X Inverse, Parameter Estimates, and SSE",
    "covb": "Covariance of Estimates",
    "corrb": "Correlation of Estimates",
}
BY_DEFAULT = ("vif", "tol", "collin", "collinoint")
BY_ROW = ("p", "r", "clm", "cli", "influence")
WITH_ALPHA = ("clb", "clm", "cli")
OPTIONS = (*COLUMN_HEADINGS, "clb", *MATRIX_TITLES, *BY_DEFAULT, *BY_ROW, "dw")


@dataclass(frozen=True)
class Options:
    """The names asked for, in lower case; the ``alpha`` of any confidence limits; and hypotheses by their labels."""

    names: frozenset[str]
    alpha: float
    tests: Mapping[str, str]
    are_default: bool  # if so, what this fit cannot give is left out, and not refused

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def columns(self, values: Mapping[str, Any]) -> list[Column]:
        """The columns asked for, from the values of each."""
        return [Column(head, values[name], formats.general) for name, head in COLUMN_HEADINGS.items() if name in self]


def read_options(
    style: str, typed: Any, test: Any, alpha: float | None, digits: int | None, offered: Sequence[str]
) -> Options:
    """From text as it stands after the slash of a MODEL statement, or from a list of names."""
    if (typed is not None or test is not None) and style != "sas":
        raise McdiagError('options and test are those of SAS\'s listing. Add style="sas".')
    if (typed is not None or test is not None) and not offered:
        raise McdiagError("This fit's listing takes no options and no test. Leave them out.")
    words = [word for part in several(typed) for word in re.findall(r"[^\s,/;]+", str(part))]
    if typed is None:
        words = [name for name in BY_DEFAULT if name in offered]
    if any(word.casefold().startswith("alpha") for word in words):
        raise McdiagError('alpha is an argument of its own, as in summary(style="sas", options="clb", alpha=0.1).')
    names = frozenset(choice("Each option", word, offered) for word in words)
    if style == "sas":
        refuse_digits(digits)
    if style == "sas" and alpha is not None and names.isdisjoint(WITH_ALPHA):
        raise McdiagError('With style="sas", alpha sets the confidence limits. Add options="clb", or leave it out.')
    return Options(names, 0.05 if alpha is None else number("alpha", alpha, 0, 1), _labelled(test), typed is None)


def _labelled(test: Any) -> dict[str, str]:
    """Each text is one TEST statement. As in SAS, those with no label are numbered."""
    texts = [] if test is None else several(test)
    tests = dict(test) if isinstance(test, Mapping) else dict(enumerate(texts, 1))
    if not all(isinstance(text, str) for text in tests.values()):
        raise McdiagError('test takes a hypothesis such as "a = b = 0", a list of them, or a dict with their labels.')
    return {str(label): text for label, text in tests.items()}


def require_listable(options: Options, count: int) -> None:
    """A matrix cannot be cut down to some of its rows, as the other tables are."""
    if count > MOST_LISTED and options.names & MATRIX_TITLES.keys():
        raise McdiagError(
            f"The listing prints a matrix for at most {MOST_LISTED} coefficients, and there are {count:,}. "
            "Use cov_params() or corr_params() for the numbers."
        )


def matrix_table(option: str, matrix: pd.DataFrame, names: Collection[str]) -> PrintedTable:
    style = formats.correlation if option == "corrb" else formats.best
    columns = [Column("Variable", list(names), numbers.plain, left=True, width=8)]
    columns += [Column(name, values, style, width=12) for name, values in zip(names, matrix.to_numpy().T, strict=True)]
    return PrintedTable(MATRIX_TITLES[option], columns, sas=True)
