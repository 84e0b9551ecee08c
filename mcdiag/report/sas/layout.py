"""Tables set as in a PROC REG listing."""

import textwrap
from dataclasses import replace

from mcdiag.report.blocks import Facts, PrintedTable, one_line, panels

WIDEST = 92  # characters that a notebook shows in a narrow window
_HEADING_LINES = 3


def natural_width(table: PrintedTable, digits: int) -> int:
    return _span([len(column[0]) for column in _columns(table, digits)], 4)


def squeezed(table: PrintedTable, digits: int) -> PrintedTable:
    """With columns narrower than SAS's, if that keeps it on the default page in one panel."""
    tight = replace(table, columns=[replace(column, width=0) for column in table.columns])
    own, least = (_span([len(column[0]) for column in _columns(each, digits)], 2) for each in (table, tight))
    return tight if least <= WIDEST < own else table


def table_lines(table: PrintedTable, digits: int, width: int) -> list[str]:
    """The table centred in ``width``, in as many panels as it needs."""
    columns = _columns(table, digits)
    sizes = [len(column[0]) for column in columns]
    spanned = list(range(table.spanned, len(columns))) if table.spanner else []
    lines: list[str] = []
    for panel in _panels(sizes, spanned, width):
        gap = next((gap for gap in (4, 3) if _span([sizes[j] for j in panel], gap) <= width), 2)
        rows = [(" " * gap).join(cells) for cells in zip(*(columns[j] for j in panel), strict=True)]
        if under := [sizes[j] for j in panel if j in spanned]:
            _write_spanner(rows, table.spanner, _span(under, gap))
        body = [*(row for row in rows[:_HEADING_LINES] if row.strip()), ""]
        for i, row in enumerate(rows[_HEADING_LINES:]):
            body += ["-" * len(row), row] if i in table.ruled else [row]
        if lines:
            lines += ["", ""]
        lines += [*_centred([table.title], width), "", *_centred(body, width)]
    return lines


def facts_lines(facts: Facts, digits: int, width: int) -> list[str]:
    """Counts in one column; the Root MSE block in two, its first three facts on the left."""
    cells = facts.cells(digits)
    left, right = (cells[:3], cells[3:]) if len(cells) == 5 else (cells, [])
    room = max((len(name) for name, _ in left), default=0)
    rows = [f"{name:<{room}}    {value:>11}" for name, value in left]
    for i, (name, value) in enumerate(right):
        rows[i] += f"    {name:<8}    {value:>6}"
    wrapped = (line for name, text in facts.wide for line in textwrap.wrap(f"{name}: {one_line(text)}", width))
    heading = [line.center(width).rstrip() for line in wrapped]
    return [*heading, "", *_centred(rows, width)] if heading and rows else [*heading, *_centred(rows, width)]


def _write_spanner(rows: list[str], words: str, room: int) -> None:
    """Over the last columns: between dashes or, where those do not fit, on two lines."""
    dashes = room - len(words)
    lines = ["-" * (dashes - dashes // 2) + words + "-" * (dashes // 2)]
    if dashes < 0:
        lines = textwrap.wrap(words, room + 1)[1 - _HEADING_LINES :]
    for i, line in enumerate(lines, _HEADING_LINES - 1 - len(lines)):
        rows[i] = rows[i][: -len(line)] + line


def _panels(sizes: list[int], spanned: list[int], width: int) -> list[list[int]]:
    """The last spanned column, such as an upper limit, has the one before it for company if the page has room."""
    found = panels(sizes, 2, width)
    is_alone = len(spanned) > 1 and found[-1] == [0, spanned[-1]] and len(found) > 1
    if is_alone and len(found[-2]) > 2 and _span([sizes[j] for j in (0, *spanned[-2:])], 2) <= width:
        found[-1].insert(1, found[-2].pop())
    return found


def _columns(table: PrintedTable, digits: int) -> list[list[str]]:
    """Each as lines of equal width: those of its heading, then its cells."""
    columns = []
    for position, column in enumerate(table.columns):
        spanned = bool(table.spanner) and position >= table.spanned
        heading = [column.header] if spanned else str(column.header).rsplit("\n", _HEADING_LINES - 1)
        lines = [*[""] * (_HEADING_LINES - len(heading)), *map(one_line, heading), *column.cells(digits)]
        width = max(column.width, *map(len, lines))
        columns.append([line.ljust(width) if column.left else line.rjust(width) for line in lines])
    return columns


def _span(sizes: list[int], gap: int) -> int:
    return sum(sizes) + gap * (len(sizes) - 1)


def _centred(lines: list[str], width: int) -> list[str]:
    margin = " " * ((width - max(map(len, lines), default=0)) // 2)
    return [(margin + line).rstrip() for line in lines]
