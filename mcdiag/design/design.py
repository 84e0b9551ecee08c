"""A formula applied to data: all that models and diagnostics start from."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.estimate import Estimate
from mcdiag.core.inference import Inference
from mcdiag.core.inflation import inflation, owners
from mcdiag.core.linalg import Array, Indices, triangle
from mcdiag.core.moments import Moments
from mcdiag.core.rank import Solution, solve
from mcdiag.core.robust import Covariance
from mcdiag.core.sample import Labels, Mixing, Rows, Sample
from mcdiag.data.alignment import RowLabels, lined_up
from mcdiag.data.batch import RowCounts
from mcdiag.data.tables import Table
from mcdiag.design.encoder import Encoder
from mcdiag.design.precision import SinglePrecision, rounding_of
from mcdiag.design.privacy import without_captured_rows
from mcdiag.errors import DataError
from mcdiag.formula.terms import Formula


class Source:
    """Where a design's rows came from, and what is still known of them. By default, only the columns' names."""

    names: list[str]
    labels: RowLabels | None = None  # if the rows are held
    by_position = False  # whether new rows with no names are design columns

    @property
    def index(self) -> pd.Index | None:
        """The labels of the rows used, if the rows are held."""
        return None if self.labels is None else self.labels.used

    def whole_columns(self, columns: list[str]) -> pd.DataFrame | None:
        """Some columns on every row of the table, if they are held so."""
        return None

    def table(self, columns: list[str] | None = None) -> Table:
        """The original columns on the rows used."""
        return Table.of_names(self.names)

    def rebuilt(self, design: "Design", formula: Formula, data: Table | None) -> "Design":
        """Another formula on the same rows."""
        raise NotImplementedError

    def adapted(self, new: Table) -> Table:
        """New rows, with the columns that the encoder reads."""
        return new


@dataclass(frozen=True, eq=False)
class Origin:
    """How a design came from ``parent``. If the data had a say, ``choose`` decides again on other rows."""

    parent: "Design"
    mixing: Mixing
    choose: Callable[["Design"], "Design"]
    label: str


@dataclass(frozen=True, eq=False)
class Predictors:
    """The columns as collinearity sees them: centred if a constant is in their span.

    In ``0 + g + x`` the dummies of g carry the constant, and the first is left out so that the
    rest can be centred. ``columns`` and ``term_numbers`` are positions in the design.
    """

    solution: Solution
    columns: Indices
    term_numbers: Indices
    starts: Indices
    carriers: Indices

    @cached_property
    def inflation(self) -> Array:
        return inflation(self.solution, self.starts)


@dataclass(frozen=True, eq=False)
class Design:
    encoder: Encoder
    sample: Sample
    source: Source
    counts: RowCounts
    weighting: str | None = None
    notes: tuple[str, ...] = ()
    has_means: bool = True
    covariance: Covariance = field(default_factory=Covariance)
    origin: Origin | None = None
    selected: bool = False  # its terms, or those it was made from, were chosen with the response's help

    @property
    def formula(self) -> Formula:
        return self.encoder.formula

    @property
    def moments(self) -> Moments:
        """Centred if the model has an intercept."""
        return self.sample.moments if self.formula.intercept else self.sample.moments.uncentred

    @cached_property
    def solution(self) -> Solution:
        return solve(self.moments)

    @property
    def has_constant(self) -> bool:
        return self.predictors.solution.moments.centred

    @cached_property
    def predictors(self) -> Predictors:
        starts, width = self.encoder.starts, self.moments.width
        columns, carriers = np.arange(width), np.arange(0)
        if not self.formula.intercept:
            ones_last = solve(self.sample.moments.with_ones().take([*(self.solution.kept + 1), 0]))
            if len(ones_last.aliased) and self.solution.rank < self.moments.nobs:
                carriers = self.solution.kept[ones_last.relations[-1].others]
        if not len(carriers):
            return Predictors(self.solution, columns, np.arange(len(starts) - 1), starts, carriers)
        columns = np.delete(columns, carriers[0])
        terms, sizes = np.unique(owners(starts)[columns], return_counts=True)
        return Predictors(solve(self.sample.moments.take(columns)), columns, terms, np.cumsum([0, *sizes]), carriers)

    @property
    def constant_coordinates(self) -> Array | None:
        """The direction of a column of ones in the OLS basis, if it is in the span."""
        if self.formula.intercept:
            return np.append(1.0, np.zeros(self.solution.rank))
        return self.solution.scores(self.sample.moments.means[None, :-1])[0] if self.has_constant else None

    def with_covariance(self, covariance: Covariance) -> "Design":
        """The same design, which keeps all that it has worked out."""
        twin = copy.copy(self)
        vars(twin)["covariance"] = covariance
        return twin

    def inference(self, estimate: Estimate) -> Inference:
        """For a fit to this design, with the design's type of covariance."""
        covariance = self.covariance
        rows = self.rows(f"A covariance of the type {covariance.name!r}") if covariance.needs_rows else None
        return covariance.inference(estimate, rows)

    def rows(self, purpose: str) -> Rows:
        return self.sample.reader.rows(purpose)

    def row_labels(self, purpose: str) -> pd.Index:
        self.rows(purpose)
        assert self.source.index is not None
        return self.source.index

    def per_row(self, values: Any, name: str, as_statsmodels: bool = False) -> "pd.Series[Any]":
        """A user's value for each row of the table, or for each row used, on the rows used."""
        return lined_up(values, self.source.labels or RowLabels(pd.RangeIndex(self.counts.used)), name, as_statsmodels)

    def derived(
        self, encoder: Encoder, mixing: Mixing, choose: Callable[["Design"], "Design"] | None = None, label: str = ""
    ) -> "Design":
        """A design whose columns are made from these, with no return to the rows."""
        origin = None if choose is None else Origin(self, mixing, choose, label)
        return replace(self, encoder=encoder, sample=self.sample.mixed(mixing), origin=origin)

    def columns_for(self, encoder: Encoder) -> Mixing:
        """The choice of these columns that another encoder asks for."""
        places = {name: j for j, name in enumerate(self.encoder.names)}
        return Mixing(np.array([*(places[name] for name in encoder.names), -1]))

    def without_rows(self) -> "Design":
        """A wide design's root is its rows but for one reflection, so that is made a triangle too."""
        removed, moments = NoRows(self.formula.columns), self.sample.moments
        return replace(
            self,
            encoder=without_captured_rows(self.encoder, moments.nobs),
            sample=Sample(replace(moments, root=triangle(moments.root)), removed),
            source=removed,
            covariance=self.covariance.without_rows(),
            origin=None,
        )

    def respecified(self, formula: Formula, data: Table | None = None) -> "Design":
        """Another formula on the same rows. Where they are not held, the moments serve if they have the columns."""
        known = formula.response == self.formula.response and set(formula.variables) <= set(self.formula.variables)
        if data is None and known and self.source.index is None:
            encoder = self.encoder.for_formula(formula)
            if set(encoder.names) <= set(self.encoder.names):
                return self.derived(encoder, self.columns_for(encoder))
        return self.source.rebuilt(self, formula, data)


class NoRows(Source):
    """The source of a design that has only its moments."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def rows(self, purpose: str) -> NoReturn:
        raise DataError(f"{purpose} needs individual rows, which this fit does not hold.")

    def split(self, labels: Labels, count: int) -> NoReturn:
        self.rows("Cross-validation")

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> NoReturn:
        self.rows("A refit")


def checked_moments(encoder: Encoder, moments: Moments, precision: SinglePrecision | None = None) -> Moments:
    """The moments of a design, with a zero response if it has none, once their sizes are known to be workable."""
    with np.errstate(all="ignore"):
        bad = ~(moments.raw_lengths <= limits.MAGNITUDE) | (
            (moments.lengths < 1 / limits.MAGNITUDE) & ~moments.constant
        )
    if bad.any():
        name = [*encoder.names, str(encoder.formula.response)][int(bad.argmax())]
        raise DataError(
            f"The values of {name!r} are too large or too small to square (beyond about 1e150 or 1e-150). "
            "Change their units."
        )
    moments = moments if encoder.formula.response is not None else moments.with_zero_response()
    rounding = None if precision is None else rounding_of(encoder, precision)
    return moments if rounding is None else replace(moments, stored_rounding=rounding)


def require_rows(counts: RowCounts) -> None:
    if counts.used < 2:
        problem = "Too few rows: only one can be used." if counts.used else "No rows are left to use."
        raise DataError(problem + counts.shortage() if counts.read else "The table has no rows.")
