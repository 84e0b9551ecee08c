"""A summary as HTML, LaTeX, Markdown or CSV. Users' text is escaped, so that it stays text."""

import csv
import html
import io
import itertools
import re
from collections.abc import Iterator, Sequence

from mcdiag.report.blocks import Block, Facts, Item, PrintedTable, one_line
from mcdiag.report.text import grid


class Markup:
    """One walk over the blocks; each form says how to write a heading, a table, a paragraph and a list."""

    def render(self, title: str, blocks: Sequence[Block], digits: int) -> str:
        return self.document([self.heading(one_line(title), 1), *self._parts(blocks, digits)])

    def _parts(self, blocks: Sequence[Block], digits: int) -> Iterator[str]:
        for block in blocks:
            if isinstance(block, Facts):
                yield from self.facts(block, digits)
                continue
            if block.title:
                yield self.heading(one_line(block.title), 2)
            if isinstance(block, PrintedTable):
                yield self.table(*block.cells(digits), [column.left for column in block.columns])
                spanned = (
                    [f"{block.spanner}: the columns from {block.columns[block.spanned].header} on."]
                    if block.spanner
                    else []
                )
                yield from (self.paragraph(one_line(note)) for note in [*spanned, *block.notes])
            else:
                yield from (self.paragraph(one_line(paragraph)) for paragraph in block.paragraphs)
                if block.items:
                    yield self.bullets([Item(one_line(item.text), one_line(item.code)) for item in block.items])

    def facts(self, facts: Facts, digits: int) -> Iterator[str]:
        yield from (self.paragraph(f"{name}: {one_line(text)}") for name, text in facts.wide)
        if cells := facts.cells(digits):
            middle = (len(cells) + 1) // 2
            pairs = itertools.zip_longest(cells[:middle], cells[middle:], fillvalue=("", ""))
            yield self.table([], [(*left, *right) for left, right in pairs], [True, False] * 2)

    def document(self, parts: list[str]) -> str:
        return "\n\n".join(parts) + "\n"

    def escape(self, text: str) -> str:
        raise NotImplementedError

    def heading(self, text: str, level: int) -> str:
        raise NotImplementedError

    def paragraph(self, text: str) -> str:
        return self.escape(text)

    def bullets(self, items: list[Item]) -> str:
        raise NotImplementedError

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool]) -> str:
        raise NotImplementedError

    def _grid(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool], form: str) -> str:
        return grid([*map(self.escape, headers)], [[*map(self.escape, row)] for row in rows], left, form)


class Html(Markup):
    """Colours come from the page, so that it reads on light and dark backgrounds."""

    STYLE = (
        ".mcdiag{line-height:1.4}"
        ".mcdiag p,.mcdiag ul{margin:.25em 0;max-width:52em}"
        ".mcdiag h3,.mcdiag h4{margin:.9em 0 .3em}"
        ".mcdiag .scroll{overflow-x:auto}"
        ".mcdiag table{border-collapse:collapse;margin:.5em 0;color:inherit;font-variant-numeric:tabular-nums;"
        "border-top:1px solid;border-bottom:1px solid;table-layout:auto;width:auto}"
        ".mcdiag th,.mcdiag td{padding:.15em .7em;text-align:left;white-space:nowrap}"
        ".mcdiag thead{border-bottom:1px solid}"
        ".mcdiag tbody tr:nth-child(even){background:rgba(128,128,128,.1)}"
        ".mcdiag code{display:block;width:fit-content;margin:.2em 0 .4em;padding:.15em .5em;color:inherit;"
        "background:rgba(128,128,128,.15);border-radius:3px}"
    )

    def document(self, parts: list[str]) -> str:
        body = "\n".join(parts)
        return f'<div class="mcdiag tex2jax_ignore mathjax_ignore">\n<style>{self.STYLE}</style>\n{body}\n</div>'

    def escape(self, text: str) -> str:
        # Jupyter looks for mathematics between dollar signs within one element.
        return html.escape(text).replace("$", "<span>$</span>")

    def heading(self, text: str, level: int) -> str:
        return f"<h{level + 2}>{self.escape(text)}</h{level + 2}>"

    def paragraph(self, text: str) -> str:
        return f"<p>{self.escape(text)}</p>"

    def bullets(self, items: list[Item]) -> str:
        points = (self.escape(item.text) + self._code(item.code) for item in items)
        return "<ul>" + "".join(f"<li>{point}</li>" for point in points) + "</ul>"

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool]) -> str:
        table = re.sub(r" +(?=</t[dh]>)|(?<=;\">) +", "", self._grid(headers, rows, left, "unsafehtml"))
        return f'<div class="scroll">{table}</div>'

    def _code(self, code: str) -> str:
        return f"<code>{self.escape(code)}</code>" if code else ""


class Latex(Markup):
    """Needs no package."""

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
        points = (self.escape(item.text) + self._code(item.code) for item in items)
        return "\n".join([r"\begin{itemize}", *(rf"\item {point}" for point in points), r"\end{itemize}"])

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool]) -> str:
        return "\n".join([r"\begin{center}\small", self._grid(headers, rows, left, "latex_raw"), r"\end{center}"])

    def _code(self, code: str) -> str:
        return rf"\\ \texttt{{{self.escape(code)}}}" if code else ""


class Markdown(Markup):
    def escape(self, text: str) -> str:
        text = re.sub(r"[\\`*\[\]<>|$~^&#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
        return re.sub(r"(?<=\w):(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", text)

    def heading(self, text: str, level: int) -> str:
        return f"{'#' * (level + 2)} {self.escape(text)}"

    def paragraph(self, text: str) -> str:
        return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", self.escape(text.lstrip()))

    def bullets(self, items: list[Item]) -> str:
        return "\n".join(f"- {self.paragraph(item.text)}{self._code(item.code)}" for item in items)

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool]) -> str:
        return self._grid(headers or [""] * len(left), rows, left, "pipe")

    def _code(self, code: str) -> str:
        fence = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
        return f"  \n  {fence} {code} {fence}" if code else ""


class Csv(Markup):
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def escape(self, text: str) -> str:
        risky = text.lstrip()[:1] in ("=", "+", "-", "@") and not re.fullmatch(r"-[\d.]+([eE][-+]?\d+)?", text)
        return "'" + text if risky else text

    def heading(self, text: str, level: int) -> str:
        return self.paragraph(text)

    def paragraph(self, text: str) -> str:
        return self.table([], [[text]], [])

    def bullets(self, items: list[Item]) -> str:
        return self.table([], [[item.text, item.code] if item.code else [item.text] for item in items], [])

    def facts(self, facts: Facts, digits: int) -> Iterator[str]:
        yield self.table([], facts.all_cells(digits), [])

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], left: list[bool]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(map(self.escape, row) for row in [headers, *rows] if row)
        return buffer.getvalue().rstrip("\n")
