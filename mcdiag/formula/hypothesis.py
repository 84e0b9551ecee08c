"""Reading a linear hypothesis about the coefficients. The names are found here, and patsy does the algebra."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import patsy

from mcdiag.arguments import nearest
from mcdiag.core.linalg import Array
from mcdiag.errors import McdiagError
from mcdiag.formula.header import Header
from mcdiag.formula.syntax.tokens import QUOTED, in_backticks, without_backticks

Piece = tuple[str, str]  # its kind and its text

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPERATOR = r"[-+*/=,()]"
_COMPARISONS = {">=": 1, "\u2265": 1, "<=": -1, "\u2264": -1}
_is_number = re.compile(rf"\s*[-+]?{_NUMBER}\s*").fullmatch


def constraint_rows(typed: Any, names: list[str]) -> Array:
    """[R, q] of R b = q, from text, a list of texts, a dict or arrays."""
    if isinstance(typed, str):
        typed = [typed]
    if isinstance(typed, list) and typed and all(isinstance(text, str) for text in typed):
        return np.vstack([_read_text(text, names) for text in typed])
    if isinstance(typed, Mapping):
        return _rows({_key(key, names): value for key, value in typed.items()}, names)
    return _rows(typed, names)


def restriction_rows(typed: Any, names: list[str]) -> tuple[Array, Array]:
    """[R, q] of the equations R b = q, and of the inequalities R b >= q, which only text can give."""
    texts = [typed] if isinstance(typed, str) else typed
    none = np.zeros((0, len(names) + 1))
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return constraint_rows(typed, names), none
    equations, inequalities = [none], [none]
    for text in texts:
        pieces = _pieces(text, _names_in(text, names))
        if all(kind != "comparison" for kind, _ in pieces):
            equations.append(_read_text(text, names))
            continue
        for clause in _split(pieces, lambda piece: piece == ("operator", ",")):
            if any(kind == "comparison" for kind, _ in clause):
                inequalities += _inequalities(clause, names)
            else:
                equations.append(_read_text(_joined(clause), names))
    return np.vstack(equations), np.vstack(inequalities)


def as_typed(name: str, names: list[str]) -> str:
    """A coefficient in a hypothesis: in backticks if it could be read as a number, or as arithmetic in the others."""
    is_clear = name.strip() == name and not (_is_number(name) or _is_arithmetic(name, names) or "`" in name)
    return name if is_clear else in_backticks(name)


def _inequalities(clause: list[Piece], names: list[str]) -> Iterator[Array]:
    """One for each link of a chain such as ``0 <= a <= 1``."""
    signs = [text for kind, text in clause if kind == "comparison"]
    sides = _split(clause, lambda piece: piece[0] == "comparison")
    if ("operator", "=") in clause or not all(sides):
        raise McdiagError(f'{_joined(clause)!r} cannot be read. Write each restriction as in "a >= 0, b = c".')
    for sign, (left, right) in zip(signs, itertools.pairwise(sides), strict=True):
        if sign not in _COMPARISONS:
            raise McdiagError(
                f"A strict {sign} has no best fit, as a coefficient can come ever closer to the limit. Write {sign}=."
            )
        yield _COMPARISONS[sign] * _read_text(f"{_joined(left)} = {_joined(right)}", names)


def _split(pieces: list[Piece], is_divider: Callable[[Piece], bool]) -> list[list[Piece]]:
    ends = [-1, *(i for i, piece in enumerate(pieces) if is_divider(piece)), len(pieces)]
    return [pieces[start + 1 : end] for start, end in itertools.pairwise(ends)]


def _joined(pieces: list[Piece]) -> str:
    return " ".join(text for _, text in pieces)


def _names_in(text: str, names: list[str]) -> list[str]:
    lowered = text.lower()
    return [name for name in names if name.strip() and name.lower() in lowered and not _is_number(name)]


def _rows(typed: Any, names: list[str]) -> Array:
    try:
        constraint = patsy.DesignInfo(names).linear_constraint(typed)
    except (patsy.PatsyError, ValueError, IndexError) as error:
        raise McdiagError(f"The hypothesis cannot be read: {getattr(error, 'message', error)}.") from error
    return np.column_stack([constraint.coefs, constraint.constants])


def _key(key: Any, names: list[str]) -> Any:
    if isinstance(key, str):
        return key if key in names else names[_position(key, Header(names))]
    if str(key) in names:
        raise McdiagError(f"The key {key} could be a position or a name. Give the name as text, such as '{key}'.")
    return key


def _position(name: str, coefficients: Header) -> int:
    position = coefficients.find(name)
    if position is None:
        cause = nearest(name, coefficients.names)
        raise McdiagError(f"The hypothesis cannot be read: {name!r} is not a coefficient. {cause}")
    return position


def _read_text(text: str, names: list[str]) -> Array:
    """A number is never a name. A name that is also arithmetic, such as ``a-b``, must leave only one reading."""
    if not text.strip():
        raise McdiagError('The hypothesis is empty. Write one such as "x1 = x2".')
    bare = _names_in(text, names)
    compound = [name for name in bare if _is_arithmetic(name, bare)]
    plain = [name for name in bare if name not in compound]
    readings, errors = [], []
    for known in [bare, plain] if compound else [bare]:
        try:
            readings.append(_equations(_pieces(text, known), names))
        except McdiagError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if not np.array_equal(readings[0], readings[-1]):
        name = max(compound, key=len)
        parts = (in_backticks(piece) if kind == "name" else piece for kind, piece in _pieces(name, plain))
        raise McdiagError(
            f"{name} is the name of a coefficient, and also arithmetic. For the coefficient, write "
            f"{in_backticks(name)}. For the arithmetic, write {' '.join(parts)}."
        )
    return readings[0]


def _is_arithmetic(name: str, names: list[str]) -> bool:
    if not re.search(_OPERATOR, name):
        return False
    parts = [other for other in names if other != name and other.lower() in name.lower()]
    return all(kind not in ("unknown", "comparison") for kind, _ in _pieces(name, parts))


def _pieces(text: str, names: list[str]) -> list[tuple[str, str]]:
    """The kind and the text of each. A name must not stop inside a word or a number."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = (
        rf"(?P<quoted>{QUOTED})|(?P<name>(?:{known})(?![\w.]))|(?P<number>{_NUMBER})|(?P<operator>{_OPERATOR})"
        r"|(?P<comparison>[<>]=?|[\u2264\u2265])|(?P<unknown>[^-+*/=,<>\u2264\u2265\s]+)"
    )
    return [(str(match.lastgroup), match[0]) for match in re.finditer(pattern, text, re.IGNORECASE)]


def _equations(pieces: list[tuple[str, str]], names: list[str]) -> Array:
    """[R, q]. patsy is given b0, b1 and so on, which it cannot take for anything else."""
    coefficients = Header(names)
    positions, words = dict[str, int](), []
    for kind, piece in pieces:
        if kind == "comparison":
            raise McdiagError("A test takes equations. For one side, halve the p-value of t_test() on the equation.")
        if kind in ("number", "operator"):
            words.append(f"{piece}0" if piece.endswith(".") else piece)
        else:
            position = _position(without_backticks(piece) if kind == "quoted" else piece, coefficients)
            words.append(f"b{position}")
            positions[words[-1]] = position
    try:
        short = _rows(" ".join(words), list(positions) or ["b"])
    except McdiagError as error:
        if numbered := [piece for kind, piece in pieces if kind == "number" and piece in names]:
            advice = f"{numbered[0]} is read as a number. For the coefficient, write {in_backticks(numbered[0])}."
            raise McdiagError(f"{error} {advice}") from error
        raise
    rows = np.zeros((len(short), len(names) + 1))
    rows[:, [*positions.values(), -1]] = short
    return rows
