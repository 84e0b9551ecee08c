"""The arguments that say which rows to use and what they are, which everything that takes a formula shares."""

from dataclasses import dataclass, fields
from typing import Any

from mcdiag.arguments import several
from mcdiag.core.structure import WEIGHT_KINDS
from mcdiag.data.batch import Roles
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.names import Names
from mcdiag.slips import guided
from mcdiag.wording import listing


@dataclass(frozen=True, eq=False)
class RowOptions:
    """As the user gave them; :func:`mcdiag.ols` describes each."""

    weights: Any = None
    freq_weights: Any = None
    sampling_weights: Any = None
    var_weights: Any = None
    subset: Any = None
    missing: str = "drop"
    cluster: Any = None
    unit: Any = None
    time: Any = None

    @property
    def weight_kind(self) -> str | None:
        """The argument that gave weights, if one did."""
        given = [kind for kind in WEIGHT_KINDS if getattr(self, kind) is not None]
        if len(given) > 1:
            raise McdiagError(f"Rows take one kind of weight, but {listing(given)} were given. Give one of them.")
        return given[0] if given else None

    def roles(self, names: Names) -> Roles:
        if self.unit is not None and self.time is None:
            raise McdiagError(
                "unit needs time, the column of periods. If the rows of a group have no order, use cluster instead."
            )
        is_list = isinstance(self.cluster, list | tuple)
        given = several(self.cluster) if is_list else [self.cluster] * (self.cluster is not None)
        clusters = tuple(column_named(names, "cluster", name) for name in given)
        if is_list and not 1 <= len(set(clusters)) == len(clusters) <= 2:
            raise McdiagError(f"cluster must name one column, or two different ones, not {self.cluster!r}.")
        unit = None if self.unit is None else column_named(names, "unit", self.unit)
        time = None if self.time is None else column_named(names, "time", self.time)
        if unit is not None and unit == time:
            raise McdiagError(f"unit and time are both {unit!r}. For one series, give time alone.")
        return Roles(unit, time, clusters)


ROW_OPTIONS = tuple(field.name for field in fields(RowOptions))
read_row_options = guided(RowOptions)


def column_named(names: Names, argument: str, name: Any) -> str:
    if not isinstance(name, str):
        raise McdiagError(f"{argument} must be the name of a column, not {type(name).__name__}.")
    column = names.column(name)
    if column is None:
        raise DataError(f"{argument}={name!r} is not a column. {names.header.why_absent(name)}")
    return column
