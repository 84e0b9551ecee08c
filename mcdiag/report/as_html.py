"""A summary as HTML."""

import html
from collections.abc import Sequence

from mcdiag.report.alignment import at_the_point, missing_characters
from mcdiag.report.blocks import ALARMING, MUTED, STRONG, Column, Item, PrintedTable
from mcdiag.report.markup import Markup

LONGEST_UNBROKEN = 30  # characters of a label; a longer one may wrap
LONGEST_UNBROKEN_HEADING = 12
_CLASSES = {MUTED: "muted", STRONG: "marked", ALARMING: "alarming"}
_BLANKS = {"0": "\u2007", ".": "\u2008"}  # as wide as a digit and as a point

# Text takes the page's colour and tints are translucent, so that both light and dark pages suit.
_RULES = {
    "p,ul": "margin:.3em 0;max-width:52em;text-align:left",
    "h3,h4": "margin:.9em 0 .3em",
    ".scroll": "overflow-x:auto",
    "table": "border-collapse:collapse;margin:.5em 0;color:inherit;font-variant-numeric:tabular-nums;"
    "border-top:1px solid;border-bottom:1px solid;table-layout:auto;width:auto",
    "th,td": "padding:.15em .6em;max-width:none",
    "th": "white-space:normal;vertical-align:bottom",
    "th[data-wraps]": "overflow-wrap:anywhere;min-width:3em",
    "td": "white-space:nowrap",
    "td[data-wraps]": "white-space:normal;overflow-wrap:anywhere;min-width:14em",
    "p.wide": "max-width:none;word-break:break-all",
    "thead,th[colspan].spanner": "border-bottom:1px solid",
    "tbody tr": "background:none",
    ".striped tbody tr:nth-child(even)": "background:rgba(128,128,128,.09)",
    ".facts td:nth-child(3)": "padding-left:2em",
    "tr.ruled": "border-top:1px solid",
    "td::before": "content:attr(data-before);visibility:hidden",
    "td::after": "content:attr(data-after);visibility:hidden",
    ".muted": "opacity:.62",
    ".note": "opacity:.8;font-size:.93em",
    ".marked": "background:rgba(66,140,230,.2)",
    ".alarming": "background:rgba(230,80,50,.22)",
    ".verdict": "padding:.4em .7em;border-left:4px solid rgb(230,80,50);background:rgba(230,80,50,.12)",
    ".verdict.moderate": "border-color:rgb(225,160,0);background:rgba(225,160,0,.13)",
    ".verdict.none": "border-color:rgb(66,140,230);background:rgba(66,140,230,.11)",
    "code": "display:inline-block;margin:.2em 0 .4em;padding:.15em .5em;color:inherit;"
    "background:rgba(128,128,128,.15);border-radius:3px",
}
# The class is doubled to outrank Jupyter's rules for tables.
_STYLE = ".mcdiag{line-height:1.4}" + "".join(
    ",".join(f".mcdiag.mcdiag {selector}" for selector in selectors.split(",")) + f"{{{rule}}}"
    for selectors, rule in _RULES.items()
)


class Html(Markup):
    """Emphasis, alignment and spanning headers are in the markup itself, as some viewers remove every style."""

    def document(self, parts: list[str]) -> str:
        body = "\n".join(parts)
        return f'<div class="mcdiag tex2jax_ignore mathjax_ignore">\n<style>{_STYLE}</style>\n{body}\n</div>'

    def escape(self, text: str) -> str:
        # Jupyter looks for mathematics between dollar signs within one element.
        return html.escape(text).replace("$", "<span>$</span>")

    def heading(self, text: str, level: int) -> str:
        return f"<h{level + 2}>{self.escape(text)}</h{level + 2}>"

    def paragraph(self, text: str) -> str:
        is_mostly_long_names = sum(len(word) for word in text.split() if len(word) > LONGEST_UNBROKEN) > 0.8 * len(text)
        return ('<p class="wide">' if is_mostly_long_names else "<p>") + f"{self.escape(text)}</p>"

    def bullets(self, items: list[Item]) -> str:
        points = (self.escape(item.text) + "".join(map(self._code, item.lines)) for item in items)
        return "<ul>" + "".join(f"<li>{point}</li>" for point in points) + "</ul>"

    def note(self, text: str) -> str:
        return f'<p class="note">{self.escape(text)}</p>'

    def strong(self, escaped: str) -> str:
        return f"<strong>{escaped}</strong>"

    def verdict(self, level: str, first: str, rest: list[str]) -> str:
        return f'<p class="verdict {level}">{super().verdict(level, first, rest)}</p>'

    def pairs(self, rows: Sequence[Sequence[str]]) -> str:
        aligns = ["left", "right"] * 2
        cells = (
            [
                _cell("td", self.escape(text), align, wraps=len(text) > LONGEST_UNBROKEN)
                for text, align in zip(row, aligns, strict=True)
            ]
            for row in rows
        )
        return _table("striped facts", [], [_row(row) for row in cells])

    def table(self, table: PrintedTable, digits: int) -> str:
        headers = zip(table.headers, table.columns, strict=True)
        head = [_row([self._header(header, column.align) for header, column in headers])]
        if table.spanner:
            span = f' colspan="{len(table.columns) - table.spanned}" class="spanner"'
            spanner = _cell("th", self.escape(table.spanner), "center", span)
            head.insert(0, _row([f'<th colspan="{table.spanned}"></th>', spanner]))
        rows = zip(*(self._cells(column, digits) for column in table.columns), strict=True)
        ruled = {table.first_measure, *table.ruled}
        body = [_row(row, ' class="ruled"' if i in ruled else "") for i, row in enumerate(rows)]
        return _table("striped" if table.first_measure is None else "paper", head, body)

    def _header(self, text: str, align: str) -> str:
        is_long = any(len(word) > LONGEST_UNBROKEN_HEADING for word in text.split())
        return _cell("th", self.escape(text), align, " data-wraps" if is_long else "")

    def _cells(self, column: Column, digits: int) -> list[str]:
        texts = column.cells(digits)
        parts = [at_the_point(text) if column.has_numbers else None for text in texts]
        befores = missing_characters([part[0] if part and column.centred else None for part in parts])
        afters = missing_characters([part[1] if part else None for part in parts])
        cells = []
        for text, mark, before, after in zip(texts, column.marks(), befores, afters, strict=True):
            (left, unseen_left), (right, unseen_right) = _padding(before), _padding(after)
            given = {"class": _CLASSES.get(mark), "data-before": unseen_left, "data-after": unseen_right}
            attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in given.items() if value)
            content = self.strong(self.escape(text)) if mark >= STRONG else self.escape(text)
            wraps = column.left and len(text) > LONGEST_UNBROKEN
            cells.append(_cell("td", left + content + right, column.align, attributes, wraps))
        return cells

    def _code(self, code: str) -> str:
        return f"<br><code>{self.escape(code)}</code>"


def _padding(missing: str) -> tuple[str, str]:
    """Blanks for the digits and the point, which need no style, and the other characters for the style to hide."""
    blanks = "".join(_BLANKS.get(each, "") for each in missing)
    return blanks, "".join(each for each in missing if each not in _BLANKS)


def _cell(tag: str, content: str, align: str, attributes: str = "", wraps: bool = False) -> str:
    """The style overrides a notebook's own alignment, and the other attributes are for where styles are removed."""
    if tag == "td":
        attributes += " data-wraps" if wraps else " nowrap"
    return f'<{tag}{attributes} align="{align}" style="text-align:{align}">{content}</{tag}>'


def _row(cells: Sequence[str], attributes: str = "") -> str:
    return f"<tr{attributes}>{''.join(cells)}</tr>\n"


def _table(kind: str, head: list[str], body: list[str]) -> str:
    thead = f"<thead>\n{''.join(head)}</thead>\n" if head else ""
    return f'<div class="scroll"><table class="{kind}">\n{thead}<tbody>\n{"".join(body)}</tbody>\n</table></div>'
