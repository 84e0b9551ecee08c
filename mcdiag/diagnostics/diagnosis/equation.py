"""A linear relation, written as a reader would."""

import math

from mcdiag.core.linalg import Array
from mcdiag.wording import in_prose


def equation(names: list[str], weights: Array, target: int, constant: float, sd: float) -> str:
    """A total if the weights are all near 1, and otherwise solved for ``target``."""
    parts = [
        (weight, f"{abs(weight):.{15 if sd else 7}g} {name}".removeprefix("1 "))
        for name, weight in zip(names, weights, strict=True)
    ]
    digits = math.ceil(math.log10(max(3 * abs(constant) / sd, 11))) if sd else 7
    level = [(constant, in_prose(abs(constant), digits))] if abs(constant) > 0.2 * sd else []
    if 0.5 < weights.min() <= weights.max() < 2:
        left, right = parts, level
    else:
        others = [(-weight, text) for i, (weight, text) in enumerate(parts) if i != target]
        others.sort(key=lambda part: part[0] < 0)
        starts_with_a_minus = others[0][0] < 0
        left, right = [parts[target]], [*level, *others] if starts_with_a_minus and constant > 0 else [*others, *level]
    return f"{_sum(left)} = {_sum(right)}" + (f" +/- {in_prose(sd, 2)}" if sd else "")


def _sum(parts: list[tuple[float, str]]) -> str:
    shown = parts if len(parts) <= 12 else [*parts[:10], (1.0, f"({len(parts) - 10:,} more)")]
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in shown)
    if not text:
        return "0"
    return text.removeprefix(" + ") if text.startswith(" +") else "-" + text.removeprefix(" - ")
