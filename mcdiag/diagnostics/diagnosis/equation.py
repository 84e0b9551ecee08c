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
        left, right = (
            [parts[target]],
            [(-weight, text) for i, (weight, text) in enumerate(parts) if i != target],
        )
        right.sort(key=lambda part: part[0] < 0)
        right = [*level, *right] if right[0][0] < 0 < constant else [*right, *level]
    return f"{_sum(left)} = {_sum(right)}" + (f" +/- {in_prose(sd, 2)}" if sd else "")


def _sum(parts: list[tuple[float, str]]) -> str:
    shown = parts if len(parts) <= 12 else [*parts[:10], (1.0, f"({len(parts) - 10:,} more)")]
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in shown)
    return text[3:] if text.startswith(" +") else "-" + text[3:] if text else "0"
