"""Where new observations would break the collinearity."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import position, several, whole
from mcdiag.core.collinearity.d_optimal import exchange, whitened
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.moments import merge
from mcdiag.core.moments.reduction import reduce_rows
from mcdiag.data.tables import Table
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import encode_new
from mcdiag.design.encoding.observed import Levels
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.vif import marking_vifs, term_inflation
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.expression import columns_of
from mcdiag.progress import track
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable, frame_columns, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary

MOST_SHOWN = 30
STARTS, GRID, MOST_ROUNDS, MOST_CELLS = 2000, 11, 30, 4_000_000


class SuggestedRows(HoldsRows):
    """New ``rows`` that raise det X'X the most, their ``leverage``, and the ``vif`` before and after.

    They are found by an exchange search, so they are a very good set and not provably the best.

    Examples
    --------
    >>> suggestion = mc.ols("y ~ .", hald).fit().suggest_rows(4)
    >>> suggestion.rows.shape
    (4, 4)
    >>> bool(suggestion.vif["after"].max() < 5)
    True
    """

    def __init__(self, design: Design, n: int, bounds: Mapping[str, Any] | None, candidates: Any) -> None:
        self._design, count = design, whole("n", n, 1, limits.SUGGESTED_ROWS)
        if not design.as_fitted.width:
            raise DataError("The model has no predictors, so one row is as good as another.")
        if lagged := design.encoder.reading_other_rows():
            raise DataError(f"{lagged[0]} depends on other rows, so a new row cannot be chosen on its own.")
        if candidates is None:
            self.rows = _search(design, count, _choices(design, bounds or {}))
        elif bounds is not None:
            raise McdiagError("Give bounds or candidates, not both.")
        else:
            self.rows = _pick(design, count, candidates)
        matrix, moments = encode_new(design, self.rows).matrix, design.about_means
        weight = moments.mean_weight
        added = reduce_rows(matrix, np.full(count, weight)).with_zero_response()
        after = replace(design, about_means=merge([moments, added]))
        self.leverage = pd.Series(weight * after.solution.leverage(matrix), self.rows.index, name="leverage")
        columns = {}
        for name, each in {"before": design, "after": after}.items():
            terms, _, vifs = term_inflation(each, worst=True)
            columns[name] = pd.Series(vifs, [design.encoder.terms[term] for term in terms])
        self.vif = pd.DataFrame(columns)

    def to_frame(self) -> pd.DataFrame:
        """The same as ``rows``."""
        return self.rows.copy()

    def summary(self, *, digits: int | None = None) -> Summary:
        """The rows with their leverage, and the VIFs before and after."""
        shown = self.rows.iloc[:, :MOST_SHOWN]
        columns = [
            Column("", shown.index, numbers.plain),
            *(Column(name, values.tolist(), numbers.by_type) for name, values in shown.items()),
        ]
        notes = [
            "Each leverage is the row's own once all these rows are added. Rows that break the pattern weigh heavily "
            "in the fit, so they must be possible in practice, and the model must still hold there."
        ]
        if self.rows.shape[1] > MOST_SHOWN:
            notes.append(f"Showing {MOST_SHOWN} of {self.rows.shape[1]:,} variables.")
        rows = PrintedTable("Rows to collect", [*columns, Column("leverage", self.leverage.to_numpy())], notes)
        vif = PrintedTable(
            "VIF", [label_column(self.vif.index), *marking_vifs(frame_columns(self.vif), *self.vif.columns)]
        )
        vif = vif.cut(self.vif.iloc[:, 0], "the largest VIFs", "vif", MOST_SHOWN)
        return Summary(
            "Suggested Rows",
            [Facts(self._design.facts()), rows.cut(self.leverage, "the highest leverage", "rows"), vif],
            digits,
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The VIFs before and after."""
        return pictures.dots(self.vif, "VIF", ax, log=True)


def _pick(design: Design, count: int, candidates: Any) -> pd.DataFrame:
    rows, table = encode_new(design, candidates), Table(candidates)
    if len(rows.matrix) < count:
        raise DataError(f"There are only {len(rows.matrix)} complete candidates for {count} rows. Each is used once.")
    picks = _settled(whitened(design.as_fitted, rows.matrix), count, repeat=False)
    picks = picks if rows.keep is None else np.flatnonzero(rows.keep)[picks]
    return table.to_frame().iloc[np.sort(picks)].copy()


def _settled(candidates: Array, count: int, repeat: bool) -> Indices:
    picks, moved = exchange(candidates, np.arange(0), count, repeat)
    for _ in track(range(MOST_ROUNDS), "rounds"):
        if moved:
            picks, moved = exchange(candidates, picks, count, repeat)
    return picks


def _search(design: Design, count: int, choices: dict[str, pd.Index]) -> pd.DataFrame:
    """Start from the best of many random rows, then change one variable of one row at a time."""
    sizes = np.array([len(values) for values in choices.values()])
    generator = np.random.default_rng(0)

    def frame(picks: np.ndarray) -> pd.DataFrame:
        columns = zip(choices.items(), np.ascontiguousarray(picks.T), strict=True)
        return pd.DataFrame({name: values.take(picked) for (name, values), picked in columns}, copy=False)

    def coordinates(picks: np.ndarray) -> Array:
        return whitened(design.as_fitted, encode_new(design, frame(picks)).matrix)

    pool = generator.integers(sizes, size=(STARTS, len(sizes))).astype(np.min_scalar_type(-sizes.max()))
    best = pool[_settled(coordinates(pool), count, repeat=True)]
    variable = np.repeat(np.arange(len(sizes)), sizes)
    value = np.concatenate([np.arange(size) for size in sizes])
    for _ in track(range(MOST_ROUNDS), "rounds"):
        distinct = np.unique(best, axis=0)
        moves = generator.permutation(len(distinct) * len(value))[: MOST_CELLS // max(design.as_fitted.width, count)]
        neighbours = distinct[moves // len(value)]
        neighbours[np.arange(len(moves)), variable[moves % len(value)]] = value[moves % len(value)]
        pool = np.vstack([best, neighbours])
        picks, moved = exchange(coordinates(pool), np.arange(count), count, repeat=True)
        best = pool[picks]
        if not moved:
            break
    return frame(best[np.lexsort(best.T[::-1])])


def _choices(design: Design, bounds: Mapping[str, Any]) -> dict[str, pd.Index]:
    """Each variable's possible values: its levels, the ends of its range, or a grid if it enters nonlinearly."""
    formula = design.encoder.without_response.formula
    design.rows("suggest_rows() without candidates")
    if not isinstance(bounds, Mapping):
        raise McdiagError("bounds must map variables to (low, high), such as {'x1': (0, 20)}.")
    given = {
        formula.columns[position(name, formula.columns, "variable")]: several(value) for name, value in bounds.items()
    }
    discrete = {name for v, kind in design.encoder.kinds.items() if isinstance(kind, Levels) for name in columns_of(v)}
    curved = {name for expression in formula.expressions for name in expression.columns}
    table, choices = design.source.base.table(formula.columns), {}
    for j, name in enumerate(formula.columns):
        column = table.column(j).dropna()
        if column.dtype.kind not in "fi" or (name in discrete and column.nunique() <= 50):
            if given.get(name) == []:
                raise McdiagError(f"The bounds of {name!r} must list at least one level.")
            choices[name] = pd.Index(given.get(name) or column.drop_duplicates())
            continue
        ends = given.get(name, [column.min(), column.max()])
        if (
            len(ends) != 2
            or not all(isinstance(end, int | float | np.number) for end in ends)
            or not -np.inf < ends[0] <= ends[1] < np.inf
        ):
            raise McdiagError(f"The bounds of {name!r} must be two numbers, (low, high), not {ends!r}.")
        grid = np.linspace(ends[0], ends[1], GRID if name in curved else 2)
        whole_numbers = column.dtype.kind == "i" and not np.any(np.array(ends) % 1)
        choices[name] = pd.Index(np.unique(grid.round().astype(np.int64) if whole_numbers else grid))
    return choices
