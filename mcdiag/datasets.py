"""Data to learn on: the bundled textbook sets, and made-up ones whose truth is known."""

import functools
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import choice, number, several, whole
from mcdiag.core.collinearity.exact_sample import correlation_for, with_correlations
from mcdiag.core.linalg import TIE, Array
from mcdiag.errors import McdiagError
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable
from mcdiag.report.summary import Result, Summary
from mcdiag.slips import guided

__all__ = ["Card", "catalog", "describe", "load", "make"]

LARGEST_VIF = 1e10  # beyond it, a correlation has too few digits to give the VIF

_INSTALLED = Path(__file__).parent / "_data"
_FOLDER = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parent.parent / "datasets"


@dataclass(frozen=True, repr=False)
class Card(Result):
    """A data set's origin, units and licence status, and its textbook model.

    The model is ``formula``, on the rows up to the label ``last``. ``nobs`` is set for a
    correlation matrix.

    Examples
    --------
    >>> mc.datasets.describe("french_imports").last
    1959
    """

    name: str
    title: str
    origin: str
    licence: str
    formula: str
    units: dict[str, str]
    index: str | None = None
    last: int | None = None
    nobs: int | None = None

    def to_frame(self) -> pd.DataFrame:
        """The columns and their units."""
        return pd.DataFrame({"units": self.units})

    def summary(self, *, digits: int | None = None) -> Summary:
        """The card."""
        model = self.formula if self.last is None else f"{self.formula}, on the rows to {self.last}"
        facts = [("Data", self.title), ("Origin", self.origin), ("Licence", self.licence), ("Model", model)]
        columns = [
            Column("column", list(self.units), numbers.plain, left=True),
            Column("units", list(self.units.values()), numbers.plain, left=True),
        ]
        return Summary(self.name, [Facts(facts), PrintedTable("", columns)], digits)


def describe(name: str) -> Card:
    """The card of a bundled set.

    Examples
    --------
    >>> mc.datasets.describe("hald").formula
    'y ~ x1 + x2 + x3 + x4'
    """
    name = choice("name", name, list(_cards()))
    card = _cards()[name]
    return Card(name, **{**card, "units": dict(card["units"])})


def load(name: str) -> pd.DataFrame:
    """A new copy of a bundled set. Row labels are in the index, so that ``y ~ .`` works.

    Rows without labels count from 1, as they do in the textbooks.

    Examples
    --------
    >>> mc.datasets.load("hald").shape
    (13, 5)
    """
    card = describe(name)
    table = pd.read_csv(_FOLDER / f"{card.name}.csv", index_col=card.index)
    return table if card.index else table.set_axis(pd.RangeIndex(1, len(table) + 1))


def catalog() -> pd.DataFrame:
    """A row for each bundled set: its size, title and textbook formula.

    Examples
    --------
    >>> len(mc.datasets.catalog())
    13
    """
    rows = [(*load(name).shape, card["title"], card["formula"]) for name, card in _cards().items()]
    return pd.DataFrame(rows, pd.Index(list(_cards()), name="name"), ["rows", "columns", "title", "formula"])


@guided
def make(
    nobs: int, params: Any, *, vif: float | None = None, corr: Any = None, sigma: float = 1, seed: int = 0
) -> pd.DataFrame:
    """A made-up table: ``x1``, ``x2``, ... and ``y = params[0] x1 + params[1] x2 + ... + error``.

    Each predictor has mean 0 and standard deviation 1, and the true intercept is 0. The sample's own correlations are
    exactly those asked for; by default, 0. With a seed for each student, an exercise has its own data and key.

    Parameters
    ----------
    params : list of float
        The true slopes, one for each predictor.
    vif : float
        The VIF of every predictor, which equal positive correlations give.
    corr : float or matrix
        In place of ``vif``: the correlation of every pair, or the whole matrix.
    sigma : float
        The standard deviation of the normal errors. One seed gives the same errors for any ``vif`` or ``corr``.

    Examples
    --------
    >>> data = mc.datasets.make(30, [1, 2, 0], vif=25)
    >>> mc.vif("y ~ .", data).round(6).to_dict()
    {'x1': 25.0, 'x2': 25.0, 'x3': 25.0}
    """
    if isinstance(params, dict) or np.isscalar(params) or not 0 < len(given := several(params)) <= limits.DECOMPOSED:
        raise McdiagError(f"params must list the true slopes, such as [1, 2, 0], and at most {limits.DECOMPOSED:,}.")
    slopes = np.array([number("Each of params", value, -math.inf) for value in given])
    width = len(slopes)
    nobs = whole("nobs", nobs, width + 1, limits.REPEATED_CELLS // (width + 1))
    if not np.isfinite([*slopes, number("sigma", sigma)]).all():
        raise McdiagError("params and sigma must be finite.")
    correlations = _correlations(width, vif, corr)
    generator = np.random.default_rng(whole("seed", seed))
    x = with_correlations(generator.standard_normal((nobs, width)), correlations)
    table = pd.DataFrame(x, pd.RangeIndex(1, nobs + 1), [f"x{j + 1}" for j in range(width)])
    return table.assign(y=x @ slopes + sigma * generator.standard_normal(nobs))


def _correlations(width: int, vif: float | None, corr: Any) -> Array:
    if vif is not None and corr is not None:
        raise McdiagError("vif is a way to choose the correlations. Give it or corr, not both.")
    if width == 1 and (vif not in (None, 1) or isinstance(corr, int | float)):
        raise McdiagError("One predictor has no other to be correlated with. Give params a second slope.")
    if vif is not None and width > 1:
        corr = correlation_for(number("vif", vif, 1, LARGEST_VIF), width)
    if corr is None:
        return np.eye(width)
    if np.isscalar(corr):
        return np.where(np.eye(width), 1.0, number("corr", corr, -1 / (width - 1), 1))
    rows = [several(row) for row in several(np.asarray(corr) if isinstance(corr, pd.DataFrame) else corr)]
    if [len(row) for row in rows] != [width] * width:
        raise McdiagError(f"corr must be one number, or have {width} rows and columns: one for each of params.")
    matrix = np.array([[number("Each entry of corr", value, -1 - TIE, 1 + TIE) for value in row] for row in rows])
    if max(np.abs(matrix - matrix.T).max(), np.abs(np.diag(matrix) - 1).max()) > TIE:
        raise McdiagError("corr must be symmetric, with 1 on its diagonal.")
    if np.linalg.eigvalsh(matrix)[0] < -TIE:
        raise McdiagError("No data can have all these correlations at once. Move some of them nearer to 0.")
    return matrix


@functools.cache
def _cards() -> dict[str, Any]:
    return tomllib.loads((_FOLDER / "cards.toml").read_text(encoding="utf-8"))
