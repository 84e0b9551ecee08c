"""Which terms build on which, in another library's fit, where only their labels are known."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcdiag.core.linalg import Indices

_COLON_OUTSIDE_CALLS = re.compile(r":(?![^(]*\))")
_POWER = re.compile(r"I\((.+?)(?:\*\*|\^)(\d+)\)|np\.power\((.+),(\d+)\)")


def hierarchy_in_labels(labels: Sequence[str]) -> Indices:
    """Pairs of a term and one that divides it, as ``a`` does both ``a:b`` and ``I(a ** 2)``."""
    powers = [powers_in_label(label) for label in labels]
    compound = [term for term, own in enumerate(powers) if own.total() > 1]
    pairs = [(term, part) for term in compound for part, other in enumerate(powers) if other < powers[term]]
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)


def powers_in_label(label: str) -> Counter[str]:
    powers: Counter[str] = Counter()
    for variable in _COLON_OUTSIDE_CALLS.split(label.replace(" ", "")):
        match = _POWER.fullmatch(variable)
        base, exponent = (variable, "1") if match is None else filter(None, match.groups())
        powers[base] += max(int(exponent), 1)
    return powers
