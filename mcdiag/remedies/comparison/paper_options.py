"""What the user asks of a journal's table: its scale, its brackets, its rows and their names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcdiag.arguments import flag, number, position, several
from mcdiag.core.inference.wald import LEVEL
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError


class Shown(NamedTuple):
    """The user's labels, under the model's own spelling; that of each coefficient with a row; and what was hidden."""

    labels: dict[str, str]
    rows: dict[str, str]
    hidden: list[str]


@dataclass(frozen=True)
class PaperOptions:
    exp: bool
    intervals: bool
    alpha: float
    labels: Mapping[str, str]
    hide: tuple[str, ...]
    caption: str | None

    def shown(self, designs: Iterable[Design]) -> Shown:
        """In order of appearance, with any intercept first. A term stands for all its columns."""
        layouts = [design.layout for design in designs]
        intercepts = [layout.intercept for layout in layouts if layout.intercept is not None]
        term_of = {name: name for name in intercepts}
        term_of |= {name: layout.term_of(j) for layout in layouts for j, name in enumerate(layout.names)}
        known = list(dict.fromkeys([*term_of, *term_of.values()]))
        hidden = list(dict.fromkeys(known[position(name, known, "coefficient or term")] for name in self.hide))
        prefixes = [term for name, term in term_of.items() if name.startswith(term)]
        responses = [str(layout.formula.response) for layout in layouts]
        nameable = list(dict.fromkeys([*term_of, *prefixes, *responses]))
        what = "coefficient, factor or response"
        labels = {nameable[position(name, nameable, what)]: text for name, text in self.labels.items()}
        rows = {name: _label(labels, name, term) for name, term in term_of.items() if not {name, term} & {*hidden}}
        if hidden and not rows:
            raise McdiagError("hide names every coefficient, which leaves no table. Leave some out of it.")
        return Shown(labels, rows, [_label(labels, name, term_of.get(name, name)) for name in hidden])


def _label(labels: Mapping[str, str], name: str, term: str) -> str:
    if name not in labels and term in labels and name.startswith(term):
        return labels[term] + name.removeprefix(term)
    return labels.get(name, name)


def read_paper_options(
    style: str, exp: Any, intervals: Any, labels: Any, hide: Any, caption: Any, alpha: float | None
) -> PaperOptions:
    """``exp`` is for the default style too, and the others only for a paper."""
    exp = flag("exp", exp)
    intervals = flag("intervals", intervals)
    if exp and style == "sas":
        raise McdiagError("PROC REG's listing has no ratios. Leave out exp, or style.")
    given = {"intervals": intervals or None, "labels": labels, "hide": hide, "caption": caption}
    for name, value in given.items():
        if value is not None and style != "paper":
            raise McdiagError(f'{name} is an option of the table for a paper. Write style="paper", or leave it out.')
    if style == "paper" and alpha is not None and not intervals:
        raise McdiagError("This table has no intervals, so it takes no alpha. Add intervals=True, or leave it out.")
    labels = {} if labels is None else labels
    if not isinstance(labels, Mapping) or not all(isinstance(text, str) for pair in labels.items() for text in pair):
        raise McdiagError('labels takes a dict of text, from names to what to print, as in {"wt": "Weight"}.')
    if caption is not None and (not isinstance(caption, str) or not caption.strip()):
        raise McdiagError(f"caption must be some text, not {caption!r}.")
    alpha = LEVEL if alpha is None else number("alpha", alpha, 0, 1)
    return PaperOptions(exp, intervals, alpha, labels, () if hide is None else tuple(several(hide)), caption)
