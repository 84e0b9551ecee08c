"""Changing a fit's formula."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdiag.core.linalg import TIE
from mcdiag.data.tables import Table
from mcdiag.design.code import call
from mcdiag.design.design import Design, Step
from mcdiag.errors import DataError
from mcdiag.formula.header import Header
from mcdiag.formula.names import Names, caller_scope
from mcdiag.formula.syntax.parser import parse, require_text
from mcdiag.formula.terms import Formula, Term, typed_term
from mcdiag.wording import listing


@dataclass(frozen=True)
class Update(Step):
    """``text`` is a formula in which ``.`` is what was there before."""

    text: str

    @property
    def code(self) -> str:
        return call(".update", self.text)

    def applied(self, design: Design, data: Any = None) -> Design:
        table = None if data is None else Table(data)
        formula = self._formula(design, table)
        new = design.respecified(formula, table)
        if formula.response != design.formula.response:
            new = replace(new, full_fit=None)
        if not _has_only_old_columns(design, new):
            return design.followed_by(self, new)
        left_out = tuple(term for term in design.formula.terms if term not in formula.terms)
        return design.followed_by(LeaveOut(left_out), new, design.columns_for(new.encoder))

    def _formula(self, design: Design, table: Table | None) -> Formula:
        require_text(self.text)
        held = design.source.base.table()
        own, extra = held.header.names, []
        if table is not None:
            same = {table.header.find(name) for name in own}
            extra = [name for position, name in enumerate(table.header.names) if position not in same]
        names = Names(Header([*own, *extra]), caller_scope(), len(held.index), derived=design.formula.derived)
        names.partial = table is None and design.source.has_rows
        names.timeline = design.roles.timeline
        for name in design.formula.columns:
            names.column(name)
        return parse(self.text, names, old=design.formula)


@dataclass(frozen=True)
class LeaveOut(Step):
    """In a fold, an earlier selection may have left some of the ``terms`` out already."""

    terms: tuple[Term, ...]

    @property
    def code(self) -> str:
        return call(".update", " - ".join([". ~ .", *map(typed_term, self.terms)]))

    def applied(self, design: Design) -> Design:
        labels = {typed_term(term) for term in self.terms}
        staying = tuple(term for term in design.formula.terms if typed_term(term) not in labels)
        encoder = design.encoder.for_formula(replace(design.formula, terms=staying))
        if not set(encoder.names) <= set(design.layout.names):
            raise DataError(f"A term that was kept builds on {listing(sorted(labels))}, which cannot then be left out.")
        return design.after(self, encoder, design.columns_for(encoder))


def _has_only_old_columns(old: Design, new: Design) -> bool:
    """By name and by value, since ``data`` or a constant of the user's may have changed."""
    if not only_drops_terms(old.formula, new.formula) or not set(new.layout.names) <= set(old.layout.names):
        return False
    before, after = old.columns_for(new.encoder).moments(old.about_means), new.about_means
    return np.allclose([before.lengths, before.raw_lengths], [after.lengths, after.raw_lengths], rtol=TIE, atol=0)


def only_drops_terms(old: Formula, new: Formula) -> bool:
    is_alike = (new.response, new.intercept, new.offsets) == (old.response, old.intercept, old.offsets)
    return is_alike and set(new.terms) <= set(old.terms)
