"""Cutting a formula into tokens, in R's spelling or Python's."""

import itertools
import re
import tokenize
from collections.abc import Sequence
from typing import NamedTuple

from mcdiag import limits
from mcdiag.errors import FormulaError
from mcdiag.formula.patsy_internals import pretty_untokenize

# What slides and PDFs put in place of operators.
TYPESET = {"\u223c": "~", "\u02dc": "~", "\u2212": "-", "\u2013": "-", "\u02c6": "^", "\u2217": "*"}
_LETTER = rf"[^\x00-\x40\x5b-\x5e\x60\x7b-\x7f\s{''.join(TYPESET)}\u2018\u2019\u201c\u201d]"
_NAME = rf"\.?{_LETTER}(?:{_LETTER}|[\d.])*"
QUOTED = r"`(?:[^`\\]|\\.)*`"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<string>[rRuU]?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'))
    | (?P<number>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<name>{_NAME})
    | (?P<quoted>{QUOTED})
    | (?P<op>%in%|%/%|%%|\*\*|//|<<|>>|[<>=!]=|&&|\|\||[-+*/:~^%<>=!&|@,.()\[\]{{}}{"".join(TYPESET)}])
    | (?P<other>\S))""",
    re.VERBOSE | re.DOTALL,
)
_IS_NAME = re.compile(_NAME).fullmatch
CLOSING = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    stop: int

    @property
    def name(self) -> str:
        """The name itself, without backticks."""
        return without_backticks(self.text) if self.kind == "quoted" else self.text


def quote(name: str) -> str:
    """A column's name as it must be typed in a formula."""
    return name if _IS_NAME(name) else in_backticks(name)


def in_backticks(name: str) -> str:
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


def without_backticks(quoted: str) -> str:
    return re.sub(r"\\([`\\])", r"\1", quoted[1:-1])


def pointing(message: str, formula: str, start: int, stop: int) -> FormulaError:
    """An error that shows the faulty part of the formula, with carets under it."""
    left = max(start - 50, 0)
    right = min(stop, start + 60) + 30
    before, after = "..." if left else "", "..." if formula[right:] else ""
    shown = before + re.sub(r"\s", " ", formula[left:right]) + after
    carets = " " * (len(before) + start - left) + "^" * min(max(stop - start, 1), 60)
    return FormulaError(f"{message}\n    {shown}\n    {carets}")


def change_of_depth(token: Token) -> int:
    if token.text in CLOSING:
        return 1
    return -1 if token.text in CLOSING.values() else 0


def read_tokens(formula: str) -> list[Token]:
    """The tokens, with balanced brackets, and one of kind ``end`` after them."""
    tokens, opened = [], []
    for match in _TOKEN.finditer(formula.rstrip()):
        kind = str(match.lastgroup)
        text = match[kind]
        token = Token(kind, TYPESET.get(text, text), *match.span(kind))
        tokens.append(token)
        problem = None
        if kind == "other":
            problem = _stray(text)
        elif text in CLOSING:
            opened.append(token)
            if len(opened) > limits.NESTING:
                problem = f"Brackets are nested more than {limits.NESTING} deep. Compute part of this as a column."
        elif text in (")", "]", "}") and (not opened or CLOSING[opened.pop().text] != text):
            problem = f"This {text!r} closes nothing that is open."
        if problem:
            raise pointing(problem, formula, token.start, token.stop)
    if opened:
        raise pointing(f"This {opened[-1].text!r} is never closed.", formula, opened[-1].start, opened[-1].stop)
    return [*tokens, Token("end", "", len(formula.rstrip()), len(formula))]


def typed_label(tokens: Sequence[Token], backticks: bool = False) -> str:
    """An expression as it was typed, with any run of white space as one space."""
    gaps = ["", *(" " if b.start > a.stop else "" for a, b in itertools.pairwise(tokens))]
    return "".join(gap + (token.text if backticks else token.name) for gap, token in zip(gaps, tokens, strict=True))


def patsy_label(tokens: Sequence[Token]) -> str:
    """An expression spaced as patsy names it."""
    pieces = []
    for token in tokens:
        if token.kind == "number":
            pieces.append((tokenize.NUMBER, token.text))
        elif token.kind == "name" and token.text.startswith("."):
            pieces += [(tokenize.OP, "."), (tokenize.NAME, token.text[1:])]
        else:
            pieces.append((tokenize.OP if token.kind == "op" else tokenize.NAME, token.text))
    return str(pretty_untokenize(pieces))


def _stray(character: str) -> str:
    if character in "\"'`":
        return f"This {character} is never closed."
    if character == "$":
        return "Write the column's name alone, without 'table$', and pass the table as data."
    if character in "\u2018\u2019\u201c\u201d":
        return "This is a curly quote. Type a straight one."
    return f"{character!r} has no meaning in a formula. If it is part of a column's name, put the name in backticks."
