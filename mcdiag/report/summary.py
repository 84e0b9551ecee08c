"""The printed face of every result."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mcdiag.arguments import whole
from mcdiag.report import markup, text
from mcdiag.report.as_html import Html
from mcdiag.report.as_latex import Latex
from mcdiag.report.blocks import Block, Text
from mcdiag.report.numbers import DIGITS
from mcdiag.slips import Guided


class Summary(Guided):
    """What ``summary()`` returns: ``print()`` gives text, and a notebook shows HTML.

    Every form says the same things. ``tables`` holds the numbers unrounded.

    Examples
    --------
    >>> summary = mc.vif("y ~ x1 + x2", hald).summary()
    >>> summary.as_markdown().splitlines()[0]
    '### Variance Inflation Factors'
    >>> summary.tables[1]["VIF"].round(3).tolist()
    [1.055, 1.055]
    """

    def __init__(
        self, title: str, blocks: Sequence[Block], digits: int | None = None, width: int | None = None
    ) -> None:
        self._title, self._blocks = title, blocks
        self._digits = DIGITS if digits is None else whole("digits", digits, 1, 17)
        self._width = None if width is None else whole("width", width, 40, 1000)

    @property
    def blocks(self) -> Sequence[Block]:
        """:meta private:"""
        return self._blocks

    @property
    def tables(self) -> list[pd.DataFrame]:
        """The block of facts, then each table, as DataFrames."""
        return [block.to_frame() for block in self._blocks if not isinstance(block, Text)]

    def as_text(self) -> str:
        """Plain text, in a fixed-width layout."""
        return text.render(self._title, self._blocks, self._digits, self._width)

    def as_html(self) -> str:
        """An HTML fragment that takes its colours from the page."""
        return Html().render(self._title, self._blocks, self._digits)

    def as_latex(self) -> str:
        """A LaTeX fragment that needs no package."""
        return Latex().render(self._title, self._blocks, self._digits)

    def as_markdown(self) -> str:
        """Markdown with pipe tables."""
        return markup.Markdown().render(self._title, self._blocks, self._digits)

    def as_csv(self) -> str:
        """Comma-separated blocks, with an empty line between them."""
        return markup.Csv().render(self._title, self._blocks, self._digits)

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()


class Result(Guided):
    """Anything with a summary, which it shows when it is printed or left as a cell's last line."""

    def summary(self, *args: Any, **kwargs: Any) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
