"""A linear relation, written as a reader would."""

import math

from mcdiag.core.linalg import Array
from mcdiag.wording import in_prose

Part = tuple[float, str]  # a signed value, and the text for its size


def equation(names: list[str], weights: Array, target: int, constant: float, sd: float) -> str:
    digits = math.ceil(math.log10(max(3 * abs(constant) / sd, 11))) if sd else 7
    level = [(constant, in_prose(abs(constant), digits))] if abs(constant) > 0.2 * sd else []
    return _sides(names, weights, target, level, exact=not sd) + (f" +/- {in_prose(sd, 2)}" if sd else "")


def equation_up_to_a_constant(names: list[str], weights: Array, target: int, exact: bool) -> str:
    """For a relation whose constant and spread are not known."""
    return _sides(names, weights, target, [(1.0, "constant")], exact) + ("" if exact else ", nearly")


def _sides(names: list[str], weights: Array, target: int, level: list[Part], exact: bool) -> str:
    """A total if the weights are all near 1, and otherwise solved for ``target``."""
    parts = [
        (weight, f"{abs(weight):.{7 if exact else 15}g} {name}".removeprefix("1 "))
        for name, weight in zip(names, weights, strict=True)
    ]
    if 0.5 < weights.min() <= weights.max() < 2:
        return f"{_sum(parts)} = {_sum(level)}"
    others = [(-weight, text) for i, (weight, text) in enumerate(parts) if i != target]
    others.sort(key=lambda part: part[0] < 0)
    level_goes_first = others[0][0] < 0 and any(value > 0 for value, _ in level)
    return f"{_sum([parts[target]])} = {_sum([*level, *others] if level_goes_first else [*others, *level])}"


def _sum(parts: list[Part]) -> str:
    shown = parts if len(parts) <= 12 else [*parts[:10], (1.0, f"({len(parts) - 10:,} more)")]
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in shown)
    if not text:
        return "0"
    return text.removeprefix(" + ") if text.startswith(" +") else "-" + text.removeprefix(" - ")
