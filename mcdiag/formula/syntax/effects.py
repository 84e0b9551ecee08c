"""Reading the fixed effects of a formula: ``| firm + state:year``."""

from mcdiag.formula.names import Names
from mcdiag.formula.syntax.tokens import Token, pointing
from mcdiag.formula.syntax.translate import translate

_CROSSES = (":", "^")
_FORM = (
    "After '|' come the plain names of columns to absorb, joined by '+', or crossed by ':' or '^'. "
    "Compute any other grouping as a column first. For 'or', use I(a | b)."
)


def read_effects(tokens: list[Token], text: str, names: Names) -> tuple[tuple[str, ...], ...]:
    """``tokens`` run from the ``|`` to the end. Each effect is given once, however its columns are ordered."""
    effects: list[list[str]] = []
    for i in range(0, len(tokens) - 1, 2):
        joint, token = tokens[i], tokens[i + 1]
        if i and joint.text not in ("+", *_CROSSES):
            raise pointing(_FORM, text, joint.start, joint.stop)
        is_plain = token.kind in ("name", "quoted") and token.text != "." and tokens[i + 2].text != "("
        if not is_plain or not isinstance(column := translate([token], text, names), str):
            raise pointing(_FORM, text, token.start, token.stop)
        if joint.text in _CROSSES:
            effects[-1].append(column)
        else:
            effects.append([column])
    distinct: dict[frozenset[str], tuple[str, ...]] = {}
    for columns in effects:
        distinct.setdefault(frozenset(columns), tuple(dict.fromkeys(columns)))
    return tuple(distinct.values())
