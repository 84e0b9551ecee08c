"""Reading what the rows are from a table, and which sets of them count as independent."""

from dataclasses import dataclass

import numpy as np

from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.linalg import Indices
from mcdiag.core.moments.absorption import is_nested
from mcdiag.core.structure import Grouping, RowStructure
from mcdiag.data.batch import Batch
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.vector import Vector
from mcdiag.formula.library.periods import period_numbers, ranks_of, require_one_row_each
from mcdiag.locking import one_thread_at_a_time

FEWEST_SETS = 5  # fewer can be drawn in at most 35 ways


@dataclass(frozen=True, eq=False)
class RowSets:
    """Rows whose errors may be correlated are in one set or, if the sets ``are_in_order``, in neighbouring ones."""

    groups: Grouping
    word: str  # for one set
    are_in_order: bool = False

    @property
    def noun(self) -> str:
        return self.groups.named(f"{self.word}s")


def row_sets(structure: RowStructure, covariance: Covariance) -> RowSets | None:
    """What folds and draws keep whole. None if each row stands alone."""
    if structure.clusters:
        return RowSets(widest(structure.clusters) or structure.clusters[0], "cluster")
    if structure.time is None:
        return None
    unit, time = structure.unit, structure.time
    if unit is not None and unit.count >= FEWEST_SETS and covariance.kind != "hac-groupsum":
        return RowSets(unit, "unit")
    is_position = time.column is None and time.count == len(time.codes)
    return RowSets(time, "row" if is_position else "period", are_in_order=True)


def widest(clusterings: tuple[Grouping, ...]) -> Grouping | None:
    """The one in which the others are nested, if there is one."""
    for outer in clusterings:
        if all(inner is outer or is_nested(inner.codes, outer.codes) for inner in clusterings):
            return outer
    return None


@one_thread_at_a_time()
def read_structure(batch: Batch) -> RowStructure:
    roles = batch.request.roles
    clusters = tuple(require_two(_grouping(batch, name), repr(name)) for name in roles.clusters)
    if roles.time is None:
        return RowStructure(clusters=clusters)
    unit = None if roles.unit is None else _grouping(batch, roles.unit)
    structure = RowStructure(unit, Grouping(_periods(batch, roles.time), roles.time), clusters)
    require_one_row_each(structure.clock(0), *(batch.kept(batch.table.named(name)) for name in roles.timeline))
    return structure


def require_two(groups: Grouping, name: str) -> Grouping:
    if groups.codes.min() == groups.codes.max():
        raise DataError(f"{name} has only one value in the rows used, and this covariance needs at least two.")
    return groups


def _grouping(batch: Batch, name: str) -> Grouping:
    codes, labels = batch.stored.groups(name, batch.keep)
    return Grouping(codes, name, ranks_of(labels))


def _periods(batch: Batch, name: str) -> Indices:
    """They are numbered on every row of the table, so that a period with no row in use leaves a gap."""
    times = batch.stored.vector(name)
    numbers: Indices = Vector(period_numbers(times.values), times.status).at(batch.keep).values
    return np.asarray(numbers - numbers.min())
