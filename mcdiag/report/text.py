"""A summary as plain text."""

import itertools
import textwrap
import unicodedata
from collections.abc import Sequence

from mcdiag.report.alignment import spaced
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text, one_line, panels
from mcdiag.report.sas import layout

WIDTH = 78
WIDEST_TABLE = 118


def render(title: str, blocks: Sequence[Block], digits: int, width: int | None) -> str:
    listings = [block for block in blocks if isinstance(block, PrintedTable) and block.sas]
    page = width or min(max((layout.natural_width(table, digits) for table in listings), default=WIDTH), layout.WIDEST)
    prose = width or WIDTH
    as_listing = any(isinstance(block, Facts) and block.sas for block in blocks)
    parts = []
    for block in blocks:
        if isinstance(block, Facts):
            parts.append(layout.facts_lines(block, digits, page) if block.sas else _facts(block, digits, prose))
        elif isinstance(block, PrintedTable):
            block = layout.squeezed(block, digits) if block.sas and width is None else block
            lines = layout.table_lines(block, digits, page) if block.sas else _table(block, digits, prose)
            notes = [line for note in block.notes for line in _wrapped(note, prose)]
            parts.append([*lines, "", *notes] if notes and block.sas else [*lines, *notes])
        else:
            parts.append(_text(block, prose))
    body = ("\n\n\n" if as_listing else "\n\n").join("\n".join(lines) for lines in parts if lines)
    heading = one_line(title).center(page if as_listing else prose).rstrip()
    return f"{heading}\n{body}" if as_listing else f"{heading}\n{'=' * prose}\n{body}"


def _wrapped(text: str, width: int, first: str = "", rest: str = "") -> list[str]:
    text = one_line(text)
    if len(first + text) <= width:
        return [first + text]
    wrapper = textwrap.TextWrapper(width, first, rest, break_long_words=False, break_on_hyphens=False)
    unbroken = text.replace(" = ", "\0=\0").replace(" +/- ", "\0+/-\0")
    return [line.replace("\0", " ") for line in wrapper.wrap(unbroken)]


def _facts(facts: Facts, digits: int, width: int) -> list[str]:
    room = max((len(name) for name, _ in facts.wide), default=0) + 3
    lines = [line for name, text in facts.wide for line in _wrapped(text, width, f"{name}:".ljust(room), " " * room)]
    half = (width - 4) // 2
    cells = [f"{name}: {value:>{max(half - len(name) - 2, 0)}}" for name, value in facts.cells(digits)]
    middle = (len(cells) + 1) // 2
    pairs = itertools.zip_longest(cells[:middle], cells[middle:], fillvalue="")
    if lines and cells:
        lines.append("-" * width)
    return [*lines, *(f"{left}    {right}".rstrip() for left, right in pairs)]


def _table(table: PrintedTable, digits: int, width: int) -> list[str]:
    """A table much wider than the page goes on in panels that repeat its first column."""
    columns = [_column(column, digits) for column in table.columns]
    sizes = [_width(column[0]) for column in columns]
    lines: list[str] = []
    for panel in panels(sizes, 2, max(width, WIDEST_TABLE)):
        header, *rows = ("  ".join(row).rstrip() for row in zip(*(columns[j] for j in panel), strict=True))
        rule = "  ".join("-" * sizes[j] for j in panel)
        if table.first_measure is not None:
            rule = "-" * len(rule)
            rows = [*rows[: table.first_measure], rule, *rows[table.first_measure :], rule]
        if lines:
            lines.append("")
        lines += [header, rule, *rows]
    return [one_line(table.title), *lines] if table.title else lines


def _column(column: Column, digits: int) -> list[str]:
    """The header and the cells, all of one width."""
    header, cells = one_line(column.header), column.cells(digits)
    if column.has_numbers:
        cells = spaced(cells)
    size = max([_width(header) + 2, *map(_width, cells)])
    align = {"left": "<", "center": "^", "right": ">"}[column.align]
    return [f"{text:{align}{size + len(text) - _width(text)}}" for text in (header, *cells)]


def _width(text: str) -> int:
    """In a terminal, where an East Asian character takes two places and a combining accent none."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text if not unicodedata.combining(each)
    )


def _text(text: Text, width: int) -> list[str]:
    lines = [one_line(text.title), "-" * len(text.title)] if text.title else []
    for paragraph in text.paragraphs:
        lines += _wrapped(paragraph, width)
    for item in text.items:
        lines += _wrapped(item.text, width, "* ", "  ")
        for code in item.lines:
            lines += _wrapped(code, max(width, 100) if item.wraps else len(code) + 6, " " * 6, " " * 10)
    return lines
