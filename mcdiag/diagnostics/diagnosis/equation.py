"""A linear relation, written as a reader would."""

import math
from collections import Counter
from typing import NamedTuple

from mcdiag.wording import counted, in_prose

FEW_PARTS, MOST_PARTS = 12, 40  # up to the first all are shown, and past the second the smallest never are
SMALL_PART = 0.1  # of the largest
FEW_OF_A_TERM = 4  # more columns of one term are shown as one part

Part = tuple[float, str]  # a signed value, and the text for its size


class Member(NamedTuple):
    """A column of a relation. Its ``size`` is that of its ``weight`` in standard deviations."""

    name: str
    term: str
    weight: float
    size: float


def equation(members: list[Member], target: int, constant: float, sd: float) -> str:
    digits = math.ceil(math.log10(max(3 * abs(constant) / sd, 11))) if sd else 7
    level = [(constant, in_prose(abs(constant), digits))] if abs(constant) > 0.2 * sd else []
    return _sides(members, target, level, exact=not sd) + (f" +/- {in_prose(sd, 2)}" if sd else "")


def equation_up_to_a_constant(members: list[Member], target: int, exact: bool) -> str:
    """For a relation whose constant and spread are not known."""
    return _sides(members, target, [(1.0, "constant")], exact) + ("" if exact else ", nearly")


def _sides(members: list[Member], target: int, level: list[Part], exact: bool) -> str:
    """A total if the weights are all near 1, and otherwise solved for ``target``."""
    if all(0.5 < member.weight < 2 for member in members):
        return f"{signed_sum(_parts(members, exact))} = {signed_sum(level)}"
    moved = [member._replace(weight=-member.weight) for i, member in enumerate(members) if i != target]
    others = _parts(sorted(moved, key=lambda member: member.weight < 0), exact)
    level_goes_first = others[0][0] < 0 and any(value > 0 for value, _ in level)
    right = [*level, *others] if level_goes_first else [*others, *level]
    return f"{signed_sum(_parts([members[target]], exact))} = {signed_sum(right)}"


def _parts(members: list[Member], exact: bool) -> list[Part]:
    """A long sum has one part for each term of many columns, and one for all the columns that matter little."""
    many = {term: count for term, count in Counter(member.term for member in members).items() if count > FEW_OF_A_TERM}
    singles = [member for member in members if member.term not in many]
    shown = singles
    if len(singles) > FEW_PARTS:
        by_size = sorted(singles, key=lambda member: -member.size)
        large = {member.name for member in by_size[:MOST_PARTS] if member.size >= SMALL_PART * by_size[0].size}
        shown = [member for member in singles if member.name in large]
    digits = 7 if exact else 15
    parts = [(member.weight, f"{abs(member.weight):.{digits}g} {member.name}".removeprefix("1 ")) for member in shown]
    parts += [(1.0, f"({count:,} columns of {term})") for term, count in many.items()]
    if len(shown) < len(singles):
        parts.append((1.0, f"({counted(len(singles) - len(shown), 'more term')}, none larger)"))
    return parts


def signed_sum(parts: list[Part]) -> str:
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    if not text:
        return "0"
    return text.removeprefix(" + ") if text.startswith(" +") else "-" + text.removeprefix(" - ")
