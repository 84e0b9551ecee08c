"""How a design was made from the one that the user specified.

Each step is a request that holds no rows. The same object is tried by the advice, printed as code, and replayed in
every fold and draw.
"""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from mcdiag.core.rows import Mixing

if TYPE_CHECKING:
    from mcdiag.design.design import Design


class Step:
    is_selection: ClassVar[bool] = False

    @property
    def code(self) -> str:
        """The call on a fit that takes this step, such as ``.center()``."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        """Its name in a comparison, if the data have a say in what it does."""
        return ""

    def applied(self, design: "Design") -> "Design":
        raise NotImplementedError


class Replay(NamedTuple):
    """A step that made its columns from the ``parent``'s by a ``mixing``, and so can be taken on any of their rows."""

    step: Step
    parent: "Design"
    mixing: Mixing


@dataclass(frozen=True, eq=False)
class Entry:
    """A step that was taken."""

    code: str
    label: str
    is_selection: bool
    replay: Replay | None

    @classmethod
    def of(cls, step: Step, parent: "Design", mixing: Mixing | None) -> "Entry":
        return cls(step.code, step.label, step.is_selection, None if mixing is None else Replay(step, parent, mixing))

    def without_rows(self) -> "Entry":
        return replace(self, replay=None)


def literal(value: object) -> str:
    """As it is typed, with double quotes."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list | tuple) else str(value)


def call(name: str, /, *arguments: object, **options: object) -> str:
    """``name(...)``, with those options that are given."""
    named = (f"{option}={literal(value)}" for option, value in options.items() if value is not None)
    return f"{name}({', '.join([*map(literal, arguments), *named])})"
