"""A table's column names, and finding the one that a user means."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from mcdiag.arguments import nearest
from mcdiag.errors import DataError
from mcdiag.formula.spelling import folded
from mcdiag.formula.syntax.tokens import in_backticks, quote
from mcdiag.wording import listing

is_unnamed = re.compile(r"(Unnamed: \d+|_duplicated_\d+|\s*)").fullmatch
SEPARATORS = (";", "\t", ",", "|", " ")


def separator_advice(header: str, separator: str) -> str:
    sep = "sep=r'\\s+', or sep=' ' if it has empty fields" if separator == " " else f"sep={separator!r}"
    skip = ", skiprows=1" if header.lower().startswith("sep=") else ""
    return (
        f"The header reads {header[:60]!r}, so the file was read with the wrong separator. Read it with "
        f"{sep}{skip} (and decimal=',' if it has decimal commas)."
    )


def is_intercept_name(name: str) -> bool:
    """Whether it is what statsmodels, R, SAS or Stata calls the column of ones."""
    return folded(name) in ("const", "intercept", "(intercept)", "_cons")


class Header:
    def __init__(self, names: Sequence[object], in_index: Sequence[object] = ()) -> None:
        self._in_index = in_index  # the names of the index's levels
        self.is_text = all(isinstance(name, str) for name in names[:50])  # as the names read from a file are
        self.labels = names  # as the table has them
        self.names = [name if type(name) is str else str(name) for name in names]
        self.positions = dict(zip(self.names, range(len(self.names)), strict=True))
        self.repeated = set[str]()
        if len(self.positions) < len(self.names):
            self.repeated = {name for name, count in Counter(self.names).items() if count > 1}

    def find(self, name: str) -> int | None:
        """The column of that name or else, as in SAS, the only one that differs in case and outer spaces."""
        if name in self.repeated:
            raise DataError(f"The table has more than one column named {name!r}. Drop or rename all but one.")
        if name in self.positions:
            return self.positions[name]
        matches = self._folded.get(folded(name), [])
        return matches[0] if len(matches) == 1 else None

    def locate(self, names: list[str]) -> list[int]:
        """The positions of columns that a fit needs."""
        exact = {} if self.repeated else self.positions
        positions = [exact[name] if name in exact else self._require(name) for name in names]
        if len(set(positions)) < len(set(names)):
            twice = Counter(positions).most_common(1)[0][0]
            pair = listing(repr(name) for name, at in zip(names, positions, strict=True) if at == twice)
            raise DataError(f"The model needs both {pair}, but the table has only {self.names[twice]!r}.")
        return positions

    def why_absent(self, name: str) -> str:
        """The likely cause of an unknown name, with its remedy."""
        if name in self._in_index:
            return "It is in the table's index. Pass the table with .reset_index() after it."
        misread = self._wrong_separator(name) or self._wrong_first_line(name)
        return misread or self._nearly_named(name) or nearest(name, self.names)

    def _wrong_separator(self, name: str) -> str | None:
        for separator in SEPARATORS:
            joined = [other for other in self.names if separator in other.strip()]
            if not joined or (separator == " " and len(self.names) > 1):
                continue
            fields = [folded(field.strip("\"'")) for other in joined for field in other.split(separator)]
            is_announced = len(self.names) == 1 and joined[0].lower().startswith("sep=")
            if folded(name) in fields or is_announced:
                return separator_advice(joined[0], separator)
        return None

    def _wrong_first_line(self, name: str) -> str | None:
        if len(self.names) == 1 and self.names[0] != name:
            return (
                f"The table has one column, {self.names[0][:60]!r}. If the file has more, it was read with the wrong "
                "separator (pass sep=) or has a title above the header (pass skiprows=)."
            )
        unnamed = sum(bool(is_unnamed(other)) for other in self.names)
        if unnamed and 2 * unnamed >= len(self.names):
            return (
                f"{unnamed} of the columns are 'Unnamed', so the file probably has a title or an empty row above "
                "the header. Read it with skiprows= the number of lines to skip."
            )
        if self.names and all(re.fullmatch(r"[-+]?[\d.]+", other) for other in self.names[1:] or self.names):
            return "The column names are numbers, so the file may have no header. Read it with names=[...]."
        return None

    def _nearly_named(self, name: str) -> str | None:
        if matches := self._folded.get(folded(name)):
            return f"It could be {listing((quote(self.names[i]) for i in matches), 'or')}; type one exactly."
        if longer := [other for other in self.names if re.match(rf"{re.escape(name)}\W", other)]:
            return f"Did you mean {in_backticks(longer[0])}? A name with spaces or symbols goes in backticks."
        return None

    def _require(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise DataError(f"The table has no column {name!r}, which the model needs. {self.why_absent(name)}")
        return found

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        matches: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            matches.setdefault(folded(name), []).append(position)
        return matches
