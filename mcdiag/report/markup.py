"""What the marked-up forms share, and Markdown and CSV. Users' text is escaped, so that it stays text."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tabulate import tabulate

from mcdiag.report.blocks import STRONG, Block, Column, Facts, Item, PrintedTable, one_line


class Markup:
    """One walk over the blocks; each form says how to write a heading, a table, a paragraph and a list."""

    def render(self, title: str, blocks: Sequence[Block], digits: int) -> str:
        return self.document([self.heading(one_line(title), 1), *self.parts(blocks, digits)])

    def parts(self, blocks: Sequence[Block], digits: int) -> Iterator[str]:
        for block in blocks:
            if isinstance(block, Facts):
                yield from self.facts(block, digits)
                continue
            if block.title:
                yield self.heading(one_line(block.title), 2)
            if isinstance(block, PrintedTable):
                yield self.table(block, digits)
                yield from (self.note(one_line(note)) for note in block.notes)
                continue
            paragraphs = [one_line(paragraph) for paragraph in block.paragraphs]
            if block.verdict:
                first, *rest = re.split(r"(?<=\.) ", paragraphs.pop(0), maxsplit=1)
                yield self.verdict(block.verdict, first, rest)
            yield from map(self.paragraph, paragraphs)
            if block.items:
                yield self.bullets([replace(item, text=one_line(item.text)) for item in block.items])

    def facts(self, facts: Facts, digits: int) -> Iterator[str]:
        yield from (self.paragraph(f"{name}: {one_line(text)}") for name, text in facts.wide)
        if cells := facts.cells(digits):
            middle = (len(cells) + 1) // 2
            pairs = itertools.zip_longest(cells[:middle], cells[middle:], fillvalue=("", ""))
            yield self.pairs([(*left, *right) for left, right in pairs])

    def document(self, parts: list[str]) -> str:
        return "\n\n".join(parts) + "\n"

    def escape(self, text: str) -> str:
        raise NotImplementedError

    def heading(self, text: str, level: int) -> str:
        raise NotImplementedError

    def paragraph(self, text: str) -> str:
        return self.escape(text)

    def note(self, text: str) -> str:
        return self.paragraph(text)

    def strong(self, escaped: str) -> str:
        raise NotImplementedError

    def verdict(self, level: str, first: str, rest: list[str]) -> str:
        """A paragraph whose ``first`` sentence stands out."""
        return " ".join([self.strong(self.escape(first)), *map(self.escape, rest)])

    def bullets(self, items: list[Item]) -> str:
        raise NotImplementedError

    def pairs(self, rows: Sequence[Sequence[str]]) -> str:
        """Each row is a name and its value, twice."""
        raise NotImplementedError

    def table(self, table: PrintedTable, digits: int) -> str:
        raise NotImplementedError


def spanner_in_words(table: PrintedTable) -> str:
    """For a form that has no spanning headers."""
    return f"{table.spanner}: the columns from {table.headers[table.spanned]} on."


class Markdown(Markup):
    def escape(self, text: str) -> str:
        text = re.sub(r"[\\`*\[\]<>|$~^&#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
        return re.sub(r"(?<=\w):(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", text)

    def heading(self, text: str, level: int) -> str:
        return f"{'#' * (level + 2)} {self.escape(text)}"

    def paragraph(self, text: str) -> str:
        return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", self.escape(text.lstrip()))

    def bullets(self, items: list[Item]) -> str:
        return "\n".join(f"- {self.paragraph(item.text)}{''.join(map(self._code, item.lines))}" for item in items)

    def strong(self, escaped: str) -> str:
        return f"**{escaped}**"

    def pairs(self, rows: Sequence[Sequence[str]]) -> str:
        return self._grid([""] * 4, [[*map(self.escape, row)] for row in rows], ["left", "right"] * 2)

    def table(self, table: PrintedTable, digits: int) -> str:
        rows = list(zip(*(self._cells(column, digits) for column in table.columns), strict=True))
        grid = self._grid([*map(self.escape, table.headers)], rows, [column.align for column in table.columns])
        return f"{grid}\n\n{self.paragraph(spanner_in_words(table))}" if table.spanner else grid

    def _cells(self, column: Column, digits: int) -> list[str]:
        marked = zip(map(self.escape, column.cells(digits)), column.marks(), strict=True)
        return [self.strong(cell) if mark >= STRONG else cell for cell, mark in marked]

    def _grid(self, headers: Sequence[str], rows: Sequence[Sequence[str]], aligns: list[str]) -> str:
        return tabulate(rows, headers, tablefmt="pipe", colalign=aligns if rows else None, disable_numparse=True)

    def _code(self, code: str) -> str:
        fence = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
        return f"  \n  {fence} {code} {fence}"


class Csv(Markup):
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def escape(self, text: str) -> str:
        risky = text.lstrip()[:1] in ("=", "+", "-", "@") and not re.fullmatch(r"-[\d.]+([eE][-+]?\d+)?\**", text)
        return "'" + text if risky else text

    def heading(self, text: str, level: int) -> str:
        return self.paragraph(text)

    def paragraph(self, text: str) -> str:
        return self._lines([[text]])

    def verdict(self, level: str, first: str, rest: list[str]) -> str:
        return self.paragraph(" ".join([first, *rest]))

    def bullets(self, items: list[Item]) -> str:
        return self._lines([item.text, *item.lines] for item in items)

    def facts(self, facts: Facts, digits: int) -> Iterator[str]:
        yield self._lines([*((name, one_line(text)) for name, text in facts.wide), *facts.cells(digits)])

    def table(self, table: PrintedTable, digits: int) -> str:
        """A spreadsheet reads (0.5) as -0.5, so a journal's standard errors go in square brackets."""
        rows = [list(row) for row in zip(*(column.cells(digits) for column in table.columns), strict=True)]
        for row in rows[: table.first_measure or 0]:
            row[1:] = [cell.replace("(", "[").replace(")", "]") for cell in row[1:]]
        lines = self._lines([table.headers, *rows])
        return f"{lines}\n\n{self.paragraph(spanner_in_words(table))}" if table.spanner else lines

    def _lines(self, rows: Iterable[Sequence[str]]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(map(self.escape, row) for row in rows)
        return buffer.getvalue().rstrip("\n")
