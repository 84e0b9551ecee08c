"""Which of a table's columns ``.`` stands for."""

from mcdiag.data.checks.layout import refuse_missing_header, refuse_unsplit_lines
from mcdiag.data.tables import Table
from mcdiag.errors import DataError
from mcdiag.formula.header import is_intercept_name, is_unnamed
from mcdiag.formula.names import Dot, Names, Scope

_ROW_NAMES_IN_R = ("rownames", "row.names", "rowname")  # as Rdatasets, merge and tibble head them


def names_of(table: Table, scope: Scope) -> Names:
    """What a formula may name: the table's columns, and the caller's objects."""
    return Names(table.header, scope, len(table.index), lambda: _dot(table))


def _dot(table: Table) -> Dot:
    refuse_unsplit_lines(table)
    refuse_missing_header(table)
    names = table.header.names
    headless = [j for j, name in enumerate(names) if name[:1] in " U_" and is_unnamed(name)]
    for position in headless:
        if position and table.column(position).notna().any():  # the first may be row numbers, saved with the file
            raise DataError(
                f"Column {position + 1} holds values but has no header ({names[position]!r}), so '.' is ambiguous. "
                "Name it or drop it; if a title stands above the header, read the file with skiprows=."
            )
    ones = [j for j, name in enumerate(names) if is_intercept_name(name) and table.holds_ones(j)]
    ones = ones or table.unnamed_ones()[:1]
    saved_index = [table.header.positions[name] for name in table.index_columns]
    if names and names[0].casefold() in _ROW_NAMES_IN_R:
        saved_index.append(0)
    return Dot(headless, saved_index, ones)
