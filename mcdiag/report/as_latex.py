"""A summary as LaTeX."""

import itertools
import re
from collections.abc import Iterable, Sequence

from mcdiag.report.alignment import at_the_point, missing_characters, spaced
from mcdiag.report.blocks import STRONG, Column, Item, PrintedTable, panels
from mcdiag.report.markup import Markup
from mcdiag.report.numbers import Interval

_POWER = re.compile(r"e([-+]\d+)")


class Latex(Markup):
    """Needs no package."""

    ROWS_ON_A_PAGE, CHARACTERS_ON_A_LINE = 36, 74  # of a standard article, in small type
    CHARACTERS_ON_A_TIGHT_LINE = 82
    SPECIAL = str.maketrans(
        {character: "\\" + character for character in "&%$#_{}"}
        | {character: f"{{{character}}}" for character in "[]*"}
        | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\`{}"}
        | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}'}
    )

    def escape(self, text: str) -> str:
        return re.sub(r"-(?=-)", "-{}", text.translate(self.SPECIAL))

    def heading(self, text: str, level: int) -> str:
        return rf"\{'sub' * level}section*{{{self.escape(text)}}}"

    def paragraph(self, text: str) -> str:
        return rf"\noindent {self.escape(text)}"

    def bullets(self, items: list[Item]) -> str:
        points = (self.escape(item.text) + "".join(map(self._code, item.lines)) for item in items)
        return "\n".join([r"\begin{itemize}", *(rf"\item {point}" for point in points), r"\end{itemize}"])

    def strong(self, escaped: str) -> str:
        return rf"\textbf{{{escaped}}}"

    def verdict(self, level: str, first: str, rest: list[str]) -> str:
        return rf"\noindent {super().verdict(level, first, rest)}"

    def pairs(self, rows: Sequence[Sequence[str]]) -> str:
        return _tabular("lrlr", [_row(map(self.escape, row)) for row in rows])

    def table(self, table: PrintedTable, digits: int) -> str:
        """A tabular cannot break, so a table that would run off the page goes on in further ones."""
        texts = [column.cells(digits) for column in table.columns]
        columns = [self._cells(column, cells, table.sas) for column, cells in zip(table.columns, texts, strict=True)]
        sizes = [_size(header, cells) for header, cells in zip(table.headers, texts, strict=True)]
        count, rule = len(texts[0]), table.first_measure
        starts = list(range(0, count if rule is None else rule, self.ROWS_ON_A_PAGE)) or [0]
        tabulars = []
        is_tight = len(panels(sizes, 3, self.CHARACTERS_ON_A_LINE)) > 1
        for panel in panels(sizes, 2, self.CHARACTERS_ON_A_TIGHT_LINE):
            for start, stop in itertools.pairwise([*starts, count]):
                lines = self._head(table, panel)
                for i in range(start, stop):
                    if i == rule:
                        lines.append(r"\hline")
                    lines.append(_row(columns[j][i] for j in panel))
                tabulars.append(_tabular("".join(_alignment(table.columns[j]) for j in panel), lines, is_tight))
        return "\n".join(tabulars)

    def _head(self, table: PrintedTable, panel: list[int]) -> list[str]:
        headers, spanned = table.headers, sum(j >= table.spanned for j in panel)
        lines = [_row(self.escape(headers[j]) for j in panel), r"\hline"]
        if not table.spanner or not spanned:
            return lines
        spanner, others = rf"\multicolumn{{{spanned}}}{{c}}{{{self.escape(table.spanner)}}}", len(panel) - spanned
        return [_row([*[""] * others, spanner]), rf"\cline{{{others + 1}-{len(panel)}}}", *lines]

    def _cells(self, column: Column, texts: list[str], sas: bool) -> list[str]:
        """Numbers are set from the left, after a blank that brings their points into line."""
        parts = [at_the_point(text) if column.has_numbers else None for text in texts]
        blanks = missing_characters(
            [part[0] if part and text != "inf" else None for text, part in zip(texts, parts, strict=True)]
        )
        cells = []
        for value, text, part, mark, blank in zip(column.values, texts, parts, column.marks(), blanks, strict=True):
            if isinstance(value, Interval):
                cells.append(_number(text, False, sas))
            elif part is None:
                cells.append(self.strong(self.escape(text)) if mark >= STRONG else self.escape(text))
            else:
                cells.append(_phantom(blank) + _number(text, mark >= STRONG, sas))
        return cells

    def _code(self, code: str) -> str:
        return rf"\\ \texttt{{{self.escape(code)}}}"


def _number(text: str, is_strong: bool, sas: bool) -> str:
    """With a true minus sign, a power of ten, and raised stars."""
    number = text.rstrip("*")
    stars = text[len(number) :]
    if is_strong:  # this series of bold is no wider than ordinary type, so the points stay in line
        number = re.sub(r"[\d.]+", r"\\mbox{\\fontseries{b}\\selectfont \g<0>}", number, count=1)
    if not sas:
        number = _POWER.sub(lambda found: rf" \times 10^{{{int(found[1])}}}", number)
    number = re.sub(r"[eE][-+]?\d+", r"\\mbox{\g<0>}", number).replace("inf", r"\infty").replace("<", "{<}")
    return f"${number}{{}}^{{{stars}}}$" if stars else f"${number}$"


def _phantom(missing: str) -> str:
    symbols = "".join(sorted(missing)).replace("<", "{<}")  # sorted, a minus sign is not spaced as a subtraction
    return rf"\phantom{{${symbols}$}}" if missing else ""


def _size(header: str, cells: list[str]) -> int:
    """A column's width in characters, once its points are in line."""
    as_wide = spaced([_POWER.sub(r"0000\g<0>", cell) for cell in cells])  # a power of ten is set wider than e-05
    for_minus = 2 if any(cell.startswith("-") for cell in cells) else 0  # it is wide, and a bracket is not set under it
    return max([len(header), *(len(cell) + for_minus for cell in as_wide)])


def _alignment(column: Column) -> str:
    return "l" if column.has_numbers else column.align[0]


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(aligns: str, lines: list[str], is_tight: bool = False) -> str:
    size = r"\footnotesize\setlength{\tabcolsep}{3.5pt}" if is_tight else r"\small"
    opening = [rf"\begin{{center}}{size}", rf"\begin{{tabular}}{{{aligns}}}", r"\hline"]
    return "\n".join([*opening, *lines, r"\hline", r"\end{tabular}", r"\end{center}"])
