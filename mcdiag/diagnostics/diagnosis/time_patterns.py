"""Recognising common trends and neighbouring lags."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array, Indices, Mask, lengths
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.dependencies import Dependency, find_dependencies

MOST_DEPENDENCIES = 100
TREND, LAGS = "common trend", "neighbouring lags"
TRENDING = 0.85  # a correlation with time
SMOOTH = 0.5  # the autocorrelation of what a dependency leaves, which rows that are merely sorted do not have
MOVING = 0.7  # the share of rows in which a series changes, as the settings of an experiment do not
JUMP = 2  # two in three neighbouring gaps between sorted draws differ by this factor or more
REPEATED = 0.6  # the share of rows in which a lag repeats its series; in a panel each unit's first does not
SAME_VALUE = 1e-9  # relatively, allowing for fixed effects that were taken out and put back
LONGEST_LAG, FEWEST_VALUES = 12, 8
ROWS_SEEN, GROUPS_SEEN, MOST_COLUMNS = 2000, 200, 40
_PURPOSE = "Looking for trends and lags"
_PERIOD = re.compile(r"(^|[\W_])(year|yr|time|date|month|period|quarter|trend|day|week)($|[\W_])|^t$", re.IGNORECASE)
_SHIFT = re.compile(r"\.shift\([^()]*\)")
_LAG = re.compile(r"lag\((.*?)(?:, (?:k ?= ?)?-?\d+)?\)")


def dependencies_of(predictors: Predictors, inference: Inference | None) -> list[Dependency]:
    """With lags and trends among the causes. They explain a near dependency better than a total does."""
    dependencies = find_dependencies(predictors, inference, MOST_DEPENDENCIES)
    open_causes = (None, "total of parts")
    unexplained = [found for found in dependencies if not found.exact and found.cause in open_causes]
    if not isinstance(predictors, Design) or not unexplained:
        return dependencies
    patterns = TimePatterns(predictors)
    causes = {id(found): patterns.cause(found) or found.cause for found in unexplained}
    return [replace(found, cause=causes.get(id(found), found.cause)) for found in dependencies]


def is_period(name: str) -> bool:
    return _PERIOD.search(name) is not None


def columns_named(design: Design, names: set[str]) -> Indices:
    return np.flatnonzero(np.array([name in names for name in design.layout.names]) & design.layout.stands_alone)


class TimePatterns:
    """How the columns of a design go with time. Each is looked at once, however many dependencies it is in."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._lags: dict[int, Indices] = {}

    def cause(self, dependency: Dependency) -> str | None:
        columns = columns_named(self._design, set(dependency.columns))
        if not 2 <= len(columns) <= MOST_COLUMNS:
            return None
        if any(np.isin(family, columns).sum() > 1 for family in self.lag_families(columns)):
            return LAGS
        return TREND if self._design.source.has_rows and self._share_a_trend(dependency, columns) else None

    def lag_families(self, columns: Indices) -> list[Indices]:
        """The series that these columns belong to, each with all its lags: by their code, or by their values."""
        series = self._series_by_code.copy()
        reached = columns[:MOST_COLUMNS].tolist() if self._design.source.has_rows else []
        for column in reached:  # which grows, since a lag's own lags belong too
            if len(lags := self._lags_or_leads(column)):
                series[np.isin(series, series[lags])] = series[column]
                reached += [lag for lag in lags.tolist() if lag not in reached]
        stands_alone = self._design.layout.stands_alone
        families = (np.flatnonzero((series == label) & stands_alone) for label in np.unique(series[columns]))
        return [family for family in families if len(family) > 1]

    def follow_the_rows(self, columns: Indices) -> bool:
        return bool(self._follows_the_rows[columns].sum() >= 2)

    @cached_property
    def _series_by_code(self) -> Indices:
        names = (_SHIFT.sub("", name) for name in self._design.layout.names)
        series = [found[1] if (found := _LAG.fullmatch(name)) else name for name in names]
        return np.asarray(pd.factorize(np.array(series))[0])

    @cached_property
    def _first_rows(self) -> Array:
        return _as_given(self._design, np.arange(min(self._design.about_means.row_count, ROWS_SEEN // 10)))

    @cached_property
    def _may_be_lagged(self) -> Mask:
        """The columns that take many values, and share enough of them with other cells to have a lag."""
        rows = self._first_rows
        order = np.argsort(rows, axis=None)
        values, recurs = rows.ravel()[order], np.zeros(rows.size, dtype=bool)
        ties = np.flatnonzero(np.isclose(values[1:], values[:-1], rtol=2 * SAME_VALUE, atol=0))
        recurs[order[ties]] = recurs[order[ties + 1]] = True
        varied = 1 + np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0) >= FEWEST_VALUES
        return np.asarray(varied & (recurs.reshape(rows.shape).sum(axis=0) >= REPEATED * (len(rows) - LONGEST_LAG)))

    def _lags_or_leads(self, column: int) -> Indices:
        if column not in self._lags:
            self._lags[column] = np.arange(0)
            if self._may_be_lagged[column]:
                self._lags[column] = _lags_or_leads(self._first_rows, column)
        return self._lags[column]

    @cached_property
    def _periods(self) -> list[int]:
        design, layout = self._design, self._design.layout
        if not (named := [j for j, name in enumerate(layout.names) if layout.stands_alone[j] and is_period(name)]):
            return []
        rows = _as_given(design, np.arange(min(design.about_means.row_count, ROWS_SEEN)))
        return [j for j in named if _is_whole(rows[:, j])]

    @cached_property
    def _follows_the_rows(self) -> Mask:
        positions, order = _order_of_rows(self._design)
        rows = self._design.rows(_PURPOSE).predictors[positions]
        keeps_moving = (np.diff(rows, axis=0) != 0).mean(axis=0) >= MOVING
        return np.asarray(keeps_moving & (np.abs(_correlations(order, rows)) >= TRENDING))

    def _share_a_trend(self, dependency: Dependency, columns: Indices) -> bool:
        """Two columns follow a column of periods, or else the order of the rows if that looks like time."""
        design, z = self._design, self._design.about_means.unit
        if any((np.abs(z[:, period] @ z[:, columns]) >= TRENDING).sum() >= 2 for period in self._periods):
            return True
        if not self.follow_the_rows(columns):
            return False
        rows = design.rows(_PURPOSE).predictors[np.ix_(_order_of_rows(design)[0], columns)]
        left = rows @ dependency.coefficients[[design.layout.names[j] for j in columns]].to_numpy()
        return _is_dated(design) or (autocorrelation(left) >= SMOOTH and not _is_sorted_by_one_of(design, columns))


def _lags_or_leads(rows: Array, column: int) -> Indices:
    own, related = rows[:, [column]], np.zeros(rows.shape[1], dtype=bool)
    for lag in range(1, min(LONGEST_LAG, len(rows) // 2) + 1):
        for later, earlier in ((rows[lag:], own[:-lag]), (own[lag:], rows[:-lag])):
            repeats = (np.abs(later - earlier) <= SAME_VALUE * np.abs(earlier)) & (own[lag:] != own[:-lag])
            related |= repeats.mean(axis=0) >= REPEATED
    return np.flatnonzero(related)


def _as_given(design: Design, positions: Indices) -> Array:
    """Some rows of X, with any fixed effects put back."""
    rows, effects = design.rows(_PURPOSE).predictors[positions], design.effects
    if effects is None or effects.groupings is None:
        return rows
    codes = effects.groupings.codes[positions].T
    taken = sum(values[column, :-1] for values, column in zip(effects.values, codes, strict=True))
    return np.asarray(rows + taken + effects.before.means[:-1])


def _is_sorted_by_one_of(design: Design, columns: Indices) -> bool:
    """The gaps between sorted draws jump about, where those of a series that only rises are much alike."""
    for values in design.rows(_PURPOSE).predictors[:ROWS_SEEN, columns].T:
        steps = np.diff(values)
        if (steps >= 0).all() or (steps <= 0).all():
            earlier, later = np.abs(steps[:-1]), np.abs(steps[1:])
            if (np.maximum(earlier, later) >= JUMP * np.minimum(earlier, later)).mean() > 0.5:
                return True
    return False


def autocorrelation(values: Array) -> float:
    return float(_correlations(values[1:], values[:-1, None])[0])


def _is_whole(values: Array) -> bool:
    """Periods are counted, or are evenly spaced, as a measured time is not."""
    gaps = np.diff(np.unique(values.round(6)))
    return len(gaps) >= 3 and bool(np.isclose(gaps, gaps.min(), rtol=0.05).mean() > 0.8)


def _order_of_rows(design: Design) -> tuple[Indices, Array]:
    """Some of the rows in order, and each one's period; or else its place in the table or in its effect's group."""
    if (time := design.structure.time) is not None and time.column is not None:
        positions = np.argsort(design.structure.clock(0))
        positions = positions[:: max(len(positions) // ROWS_SEEN, 1) if design.structure.unit is None else 1]
        return positions[: 10 * ROWS_SEEN], time.codes[positions[: 10 * ROWS_SEEN]].astype(float)
    count, groupings = design.about_means.row_count, design.groupings
    if groupings is None:
        positions = np.arange(0, count, max(count // ROWS_SEEN, 1))
        return positions, positions.astype(float)
    positions = np.flatnonzero(groupings.codes[:, 0] < GROUPS_SEEN)[: 10 * ROWS_SEEN]
    positions = positions[np.argsort(groupings.codes[positions, 0], kind="stable")]
    _, firsts, sizes = np.unique(groupings.codes[positions, 0], return_index=True, return_counts=True)
    return positions, np.arange(len(positions), dtype=float) - np.repeat(firsts + (sizes - 1) / 2, sizes)


def _is_dated(design: Design) -> bool:
    has_dates = isinstance(design.row_labels(_PURPOSE), pd.DatetimeIndex | pd.PeriodIndex)
    return has_dates or design.structure.time is not None or bool(design.encoder.reading_other_rows())


def _correlations(values: Array, columns: Array) -> Array:
    values, columns = values - values.mean(), columns - columns.mean(axis=0)
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(values @ columns / (np.linalg.norm(values) * lengths(columns))))
