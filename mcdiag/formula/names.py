"""What each name in a formula stands for: a column, the caller's object, or a built-in."""

import builtins
import math
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np
from patsy import EvalEnvironment

from mcdiag.errors import ArgumentTypeError, caller
from mcdiag.formula.expression import Expression
from mcdiag.formula.header import Header
from mcdiag.formula.library import functions
from mcdiag.wording import agreeing, listing

ABSENT: Any = object()
Scope = Mapping[str, Any]


def caller_scope() -> Scope:
    """The variables at the user's line."""
    frame = caller()[0]
    return ChainMap(frame.f_locals, frame.f_globals)


def given_scope(eval_env: Any) -> Scope:
    """The names in statsmodels' ``eval_env``: a dict, patsy's environment, a number of frames up, or -1 for none."""
    if isinstance(eval_env, EvalEnvironment):
        return cast("Scope", eval_env.namespace)
    if isinstance(eval_env, Mapping):
        return eval_env
    if type(eval_env) is not int or eval_env < -1:
        raise ArgumentTypeError(f"eval_env must be a dict of names, or a number of frames up, not {eval_env!r}.")
    frame = caller()[0]
    for _ in range(eval_env):
        frame = frame.f_back or frame
    return {} if eval_env == -1 else ChainMap(frame.f_locals, frame.f_globals)


class Dot(NamedTuple):
    """The positions of the columns that ``.`` does not stand for."""

    headless: Sequence[int] = ()
    saved_index: Sequence[int] = ()
    ones: Sequence[int] = ()


class Names:
    """The names that one formula can use. A column keeps the spelling it is first given.

    ``row_count`` tells a vector of the caller's from a constant, and ``dot`` is asked only if the formula has a ``.``.
    """

    def __init__(
        self,
        header: Header,
        scope: Scope,
        row_count: int,
        dot: Callable[[], Dot] = Dot,
        derived: Mapping[str, Expression] | None = None,
    ) -> None:
        self.header, self.scope, self.derived = header, scope, derived or {}
        self._row_count, self._dot = row_count, dot
        self._spellings: dict[int, str] = {}
        self._respelt: dict[str, str] = {}  # as typed, and as the table has it
        self._notes: list[str] = []
        self.ones: list[str] = []  # columns that '.' takes for the intercept
        self.passed_over: set[str] = set()  # all the columns that '.' leaves out
        self.timeline: list[str] = []  # the columns of the unit, if there is one, and of the time
        self.partial = False  # a fit's own columns, where another case may mean one that it did not keep

    @property
    def notes(self) -> list[str]:
        """What a summary should say of how the names were read."""
        if not self._respelt:
            return list(self._notes)
        name, column = next(iter(self._respelt.items()))
        note = f"{name} is the column {column!r}."
        if (count := len(self._respelt)) > 1:
            note = f"{count:,} names match their columns apart from case or spaces: for example, {note}"
        return [note, *self._notes]

    def column(self, name: str) -> str | None:
        position = self.header.find(name)
        if position is None or (self.partial and not self.is_column(name)):
            return None
        if position not in self._spellings and self.header.names[position] != name:
            self._respelt[name] = self.header.names[position]
        return self._spellings.setdefault(position, name)

    def is_column(self, name: str) -> bool:
        return name in self.header.positions

    def all_but(self, excluded: set[str]) -> list[str]:
        """What ``.`` stands for: not row numbers that were saved with the file, empty columns, or the intercept."""
        dot, names = self._dot(), self.header.names
        unwanted = {*dot.headless, *dot.saved_index}
        columns = [self._spelling(position) for position in range(len(names)) if position not in unwanted]
        if dot.headless:
            headless = listing(repr(names[j]) for j in dot.headless)
            self._notes.append(f"'.' leaves out {headless}, which {agreeing(dot.headless, 'has', 'have')} no header.")
        if labels := [repr(names[j]) for j in sorted(dot.saved_index)]:
            self._notes.append(f"'.' leaves out the row labels, {listing(labels)}.")
        self.ones = [name for name in map(self._spelling, dot.ones) if name not in excluded]
        if self.ones:
            self._notes.append(f"'.' takes the ones in {listing(map(repr, self.ones))} for the intercept.")
        self.passed_over.update((names[position] for position in unwanted), self.ones, excluded)
        return [name for name in columns if name not in self.passed_over]

    def _spelling(self, position: int) -> str:
        name = self.header.names[position]
        if name in self.header.repeated:
            self.header.find(name)
        if (trimmed := name.strip()) != name and self.header.find(trimmed) == position:
            name = trimmed
        return self._spellings.setdefault(position, name)

    def function(self, name: str) -> tuple[Any, bool]:
        """What a call of ``name`` runs, and whether only R spells it so. As in R, only functions count."""
        ours = functions.PATSY_FUNCTIONS.get(name) or functions.R_FUNCTIONS.get(name)
        theirs = self.scope.get(name)
        if callable(theirs):
            # A star import brings math's scalar functions, NumPy's unrelated poly() and patsy's own.
            home = (getattr(theirs, "__module__", None) or "numpy").partition(".")[0]
            if ours is None or home not in ("math", "numpy", "patsy", "builtins"):
                return theirs, False
            return ours, name not in functions.PATSY_FUNCTIONS and theirs is getattr(math, name, None)
        if ours is not None:
            return ours, name not in functions.PATSY_FUNCTIONS
        return getattr(builtins, name, ABSENT), False

    def constant(self, name: str) -> Any:
        """An object that outranks a column of another case: the caller's number, module or function, or a contrast."""
        value = self.scope.get(name, ABSENT)
        if value is not ABSENT and (np.isscalar(value) or callable(value) or isinstance(value, ModuleType)):
            return value
        return functions.CONTRASTS.get(name, ABSENT) if value is ABSENT else ABSENT

    def other(self, name: str) -> Any:
        for namespace in (self.scope, functions.MODULES, functions.R_CONSTANTS, vars(builtins)):
            if name in namespace:
                return namespace[name]
        return ABSENT

    def is_per_row(self, value: Any) -> bool:
        """Whether the caller's object is as long as the table, and so would be lined up with it by luck."""
        sized = isinstance(value, list | tuple | range) or (
            isinstance(getattr(value, "shape", None), tuple) and value.shape != ()
        )
        return sized and len(value) == self._row_count
