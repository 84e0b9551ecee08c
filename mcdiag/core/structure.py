"""What the rows are: which belong together, their order, and what their weights mean.

Folds, draws, covariances and lags all read this one record.
"""

from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.linalg import Indices

FREQUENCY, SAMPLING = "freq_weights", "sampling_weights"
WEIGHT_KINDS = ("weights", FREQUENCY, SAMPLING, "var_weights")  # each is the argument that gives them


@dataclass(frozen=True, eq=False)
class Grouping:
    """A code for each row used, from 0. ``column`` is the table's column that gave them, if one did."""

    codes: Indices
    column: str | None = None
    ranks: Indices | None = None  # of each group's label among them all

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def in_order_of_labels(self) -> Indices:
        return self.codes if self.ranks is None else self.ranks[self.codes]

    def named(self, noun: str) -> str:
        """``clusters of state``."""
        return noun if self.column is None else f"{noun} of {self.column}"


@dataclass(frozen=True, eq=False)
class RowStructure:
    """``time`` numbers the periods so that an absent one leaves a gap. With no ``unit``, the rows are one series."""

    unit: Grouping | None = None
    time: Grouping | None = None
    clusters: tuple[Grouping, ...] = ()
    weight_kind: str | None = None  # one of WEIGHT_KINDS
    weight_column: str | None = None

    @property
    def has_precisions(self) -> bool:
        """Whether a row's weight says how small its error is, and not how many it stands for."""
        return self.weight_kind not in (FREQUENCY, SAMPLING)

    @property
    def unit_column(self) -> str | None:
        return None if self.unit is None else self.unit.column

    @property
    def time_column(self) -> str | None:
        return None if self.time is None else self.time.column

    @property
    def cluster_columns(self) -> list[str]:
        return [clusters.column for clusters in self.clusters if clusters.column is not None]

    def as_declared(self) -> "RowStructure":
        """Without what a request for a covariance has added."""
        return replace(
            self,
            unit=self.unit if self.unit_column else None,
            time=self.time if self.time_column else None,
            clusters=self.clusters if self.cluster_columns else (),
        )

    def clock(self, reach: int) -> Indices:
        """Each row's period, on one scale that keeps different units more than ``reach`` apart."""
        assert self.time is not None
        if self.unit is None:
            return self.time.codes
        return self.unit.codes * (self.time.count + reach) + self.time.codes

    def on(self, positions: Indices) -> "RowStructure":
        """For some of the rows, in their order. Each further copy of a row is in a unit and a cluster of its own."""
        which_copy = np.arange(len(positions)) - np.searchsorted(positions, positions)

        def renumbered(groups: Grouping) -> Grouping:
            codes = np.unique(groups.codes[positions] + which_copy * groups.count, return_inverse=True)[1]
            return Grouping(codes, groups.column)

        clusters = tuple(map(renumbered, self.clusters))
        if self.time is None:
            return replace(self, clusters=clusters)
        unit = Grouping(which_copy) if self.unit is None else renumbered(self.unit)
        return replace(self, unit=unit, time=replace(self.time, codes=self.time.codes[positions]), clusters=clusters)

    def without_rows(self) -> "RowStructure":
        def emptied(groups: Grouping) -> Grouping:
            return Grouping(np.arange(0), groups.column)

        return replace(
            self,
            unit=None if self.unit is None else emptied(self.unit),
            time=None if self.time is None else emptied(self.time),
            clusters=tuple(map(emptied, self.clusters)),
        )
