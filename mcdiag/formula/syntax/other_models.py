"""Recognising the formulas of models that other libraries fit."""

from mcdiag.formula.names import Names
from mcdiag.formula.syntax.tokens import Token, change_of_depth, pointing
from mcdiag.slips import ELSEWHERE


def refuse_other_models(tokens: list[Token], text: str, names: Names) -> None:
    depth, outer = 0, set[str]()
    for i, token in enumerate(tokens[:-1]):
        if kind := _asked_for(tokens[max(i - 1, 0) : i], tokens[i : i + 3], depth, outer, names):
            raise pointing(ELSEWHERE[kind].advice, text, token.start, token.stop)
        if not depth:
            outer.add(token.text)
        depth += change_of_depth(token)


def _asked_for(before: list[Token], ahead: list[Token], depth: int, outer: set[str], names: Names) -> str | None:
    """The kind of model that the first token ``ahead`` asks for. ``outer`` has those so far outside any bracket."""
    first, second, last = ahead[0].text, ahead[1].text, ahead[-1].text
    if first == "~" and "~" in outer and (depth or "|" in outer):
        is_negation = before[0].kind == "op" and before[0].text not in (")", "]")
        return None if is_negation else "instruments"
    if not before and second == "(" and first in ("Surv", "c"):
        return "survival" if first == "Surv" else "responses"
    if not depth and first == "(" and second in ("0", "1") and last in ("|", "||"):
        return "mixed"
    if "~" in outer and not depth and second == "[" and _is_column(first, names):
        return "slopes" if last == "[" or _is_column(last, names) else None
    return None


def _is_column(name: str, names: Names) -> bool:
    return names.header.find(name) is not None
