"""A formula applied to data: what every model starts from."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.core.inference.sandwich import Covariance
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Mask, triangle
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Mixing
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.structure import FREQUENCY, RowStructure
from mcdiag.data.alignment import RowLabels, lined_up
from mcdiag.data.batch import Roles, RowCounts
from mcdiag.data.tables import Table
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.precision import SinglePrecision, rounding_of
from mcdiag.design.overview import overview
from mcdiag.design.predictors import Fact, Predictors
from mcdiag.design.privacy import without_captured_rows
from mcdiag.design.sources.source import MixedSource, NoRows, Source, nearest
from mcdiag.design.structure import RowSets, row_sets
from mcdiag.errors import DataError, FormulaError
from mcdiag.formula.terms import Formula


class Step:
    """A change to a design, as a request that holds no rows.

    The same object is tried by the advice, printed as code, and replayed in every fold and draw.
    """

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


class FullFit(Protocol):
    """What a design needs of the fit that terms were first left out of."""

    @property
    def design(self) -> "Design": ...

    def refit(self, design: "Design") -> "FullFit": ...

    def without_rows(self) -> "FullFit": ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Design(Predictors):
    layout: Encoder
    counts: RowCounts
    weighting: str | None = None
    has_fitted_weights: bool = False  # as the working design of a GLM has
    notes: tuple[str, ...] = ()
    structure: RowStructure = field(default_factory=RowStructure)  # in a fold or a draw, still the whole design's
    covariance: Covariance = field(default_factory=Covariance)
    history: tuple[Entry, ...] = ()
    full_fit: FullFit | None = None
    df_of_copies: int = 0  # in a bootstrap's draw, what the repeats that its weights stand for would add

    @property
    def encoder(self) -> Encoder:
        return self.layout

    @property
    def formula(self) -> Formula:
        return self.layout.formula

    @property
    def row_sets(self) -> RowSets | None:
        """The sets of rows that count as independent, unless each row does."""
        return row_sets(self.structure, self.covariance) if self.source.has_rows else None

    @property
    def has_equal_weights(self) -> bool:
        """Whether every observation weighs the same, as the copies of repeated rows do."""
        is_repeated = self.structure.weight_kind == FREQUENCY and self.formula.family is None
        return self.weighting is None or is_repeated

    @property
    def roles(self) -> Roles:
        return Roles(self.structure.unit_column, self.structure.time_column, tuple(self.structure.cluster_columns))

    def facts(self) -> list[Fact]:
        facts = overview(self.encoder, self.counts, self.structure, self.weighting, self.notes)
        if self.effects is not None:
            facts.insert(2, ("Effects", self.effects.described()))
        if self.full_fit is not None or self.last_choice:
            facts.insert(1, ("Made by", "".join(entry.code for entry in self.history)))
        return facts

    def missing_counts(self) -> "pd.Series[int]":
        names = list(dict.fromkeys([*self.formula.columns, *self.counts.missing]))
        return pd.Series(np.array([self.counts.missing.get(name, 0) for name in names], dtype=int), names)

    def per_row(self, values: Any, name: str, as_statsmodels: bool = False) -> "pd.Series[Any]":
        """A user's value for each row of the table, or for each row used, on the rows used."""
        return lined_up(
            values, self.source.base.labels or RowLabels(pd.RangeIndex(self.counts.used)), name, as_statsmodels
        )

    def with_covariance(self, covariance: Covariance, structure: RowStructure | None = None) -> "Design":
        """The same design, which keeps all that it has worked out."""
        twin = copy.copy(self)
        vars(twin).update(covariance=covariance, structure=structure or self.structure)
        return twin

    def inference(self, estimate: Estimate, mixing: Mixing | None = None) -> Inference:
        """With the design's type of covariance, for a fit to its columns or to a ``mixing`` of them."""
        covariance = self.covariance
        structure = self.structure
        rows = None
        if covariance.needs_rows:
            rows = self.rows(f"A covariance of the type {covariance.name!r}")
            rows = rows if mixing is None else mixing.rows(rows)
            structure = structure if (part := self.source.part) is None else structure.on(part)
        return covariance.inference(estimate, rows, structure, self.groupings)

    def mixed(self, encoder: Encoder, mixing: Mixing) -> "Design":
        """A design whose columns are made from these, with no return to the rows."""
        moments = mixing.moments(self.about_means)
        source = MixedSource(self.source, mixing)
        effects = None if self.effects is None else self.effects.mixed(mixing)
        return replace(self, layout=encoder, about_means=moments, effects=effects, source=source, history=())

    def after(self, step: Step, encoder: Encoder, mixing: Mixing) -> "Design":
        """The same, as a step in its history."""
        return self.followed_by(step, self.mixed(encoder, mixing), mixing)

    def followed_by(self, step: Step, new: "Design", mixing: Mixing | None = None) -> "Design":
        """``new``, which the step made. Without a ``mixing`` that gives its columns, it cannot be replayed."""
        return replace(new, history=(*self.history, Entry.of(step, self, mixing)))

    @property
    def last_choice(self) -> str:
        """The label of the latest step in which the data had a say; empty if there is none."""
        return next((entry.label for entry in reversed(self.history) if entry.label), "")

    @property
    def selected(self) -> bool:
        return any(entry.is_selection for entry in self.history)

    @property
    def is_replayable(self) -> bool:
        return all(entry.replay is not None for entry in self._since_a_choice())

    def _since_a_choice(self) -> list[Entry]:
        return list(itertools.dropwhile(lambda entry: not entry.label, self.history))

    def lineage(self) -> tuple["Design", list[Replay]]:
        """The design before the data had a say, and every step since."""
        entries = self._since_a_choice()
        replays = [entry.replay for entry in entries if entry.replay is not None]
        if not self.is_replayable:
            if isinstance(self.source, NoRows):
                self.rows("Making a fit's choices again")
            later = next(entry.code for entry in entries if entry.replay is None)
            raise DataError(
                f"{later} came after {entries[0].code}, which therefore cannot be made again on other rows. Make "
                "that change first or, to take the terms as given, fit the formula afresh."
            )
        return (replays[0].parent if replays else self), replays

    def replayed(self, replays: Sequence[Replay]) -> Iterator[tuple["Design", Mixing]]:
        """The design after each step, taken on these rows, and the mixing that it chose here."""
        design = self
        for replay in replays:
            design = replay.step.applied(design)
            again = design.history[-1].replay
            assert again is not None
            yield design, again.mixing

    def columns_for(self, encoder: Encoder) -> Mixing:
        """The choice of these columns that another encoder asks for."""
        places = {name: j for j, name in enumerate(self.layout.names)}
        return Mixing(np.array([*(places[name] for name in encoder.names), -1]))

    def with_terms(self, chosen: Mask) -> tuple[Encoder, Mixing]:
        """The encoder for some of the terms, which include all that they build on, and the choice of their columns."""
        terms = tuple(itertools.compress(self.formula.terms, chosen))
        encoder = self.encoder.for_formula(replace(self.formula, terms=terms))
        return encoder, self.columns_for(encoder)

    def subset(self, chosen: Mask) -> "Design":
        return self.mixed(*self.with_terms(chosen))

    def respecified(self, formula: Formula, data: Table | None = None) -> "Design":
        """Another formula on the same rows. Where they are not held, the moments serve if they have the columns."""
        known = formula.response == self.formula.response and set(formula.variables) <= set(self.formula.variables)
        if data is None and known and not self.source.has_rows:
            encoder = self.encoder.for_formula(formula)
            if set(encoder.names) <= set(self.layout.names):
                return self.mixed(encoder, self.columns_for(encoder))
        return rebuilt_from(self.source, self, formula, data)

    def with_columns_of(self, other: "Design") -> "Design":
        """What was said about these rows, with the columns of another design on the same ones."""
        return replace(self, layout=other.layout, about_means=other.about_means, source=other.source, history=())

    def without_rows(self) -> "Design":
        """A wide design's root is its rows but for one reflection, so that is made a triangle too."""
        return replace(
            self,
            layout=without_captured_rows(self.encoder, self.about_means.row_count),
            about_means=replace(self.about_means, root=triangle(self.about_means.root)),
            effects=None if self.effects is None else self.effects.without_rows(),
            source=NoRows(self.formula.columns),
            structure=self.structure.without_rows(),
            history=tuple(entry.without_rows() for entry in self.history),
            full_fit=None if self.full_fit is None else self.full_fit.without_rows(),
        )


class Origin(Source):
    """A source that can make new columns."""

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        """Another formula on the design's rows."""
        raise NotImplementedError


def rebuilt_from(source: Source, design: Design, formula: Formula, data: Table | None) -> Design:
    origin = nearest(Origin, source)
    if origin is None:
        raise DataError("A refit needs individual rows, which this fit does not hold.")
    return origin.rebuilt(design, formula, data)


def refuse_effects(design: Design, purpose: str) -> None:
    if design.effects is not None:
        raise DataError(f"{purpose} does not work with absorbed effects. Write them as C() terms, in place of the '|'.")


def require_formula(predictors: Predictors, purpose: str) -> Design:
    if not isinstance(predictors, Design):
        raise DataError(f"{purpose} needs the predictors' values, and only the covariance of the estimates is known.")
    return predictors


def require_response(design: Design) -> Design:
    response = design.formula.response
    if response is None:
        raise FormulaError(f"A model needs a response to the left of '~', as in 'y {design.formula.text(4)}'.")
    if design.effects is not None and design.effects.is_taken_whole[-1]:
        raise DataError(f"The response {response} {design.effects.why_constant(-1)}, so there is nothing to explain.")
    if design.as_fitted.constant[-1]:
        problem = f"The response {response} is constant in the rows used, so there is nothing to explain."
        raise DataError(problem + design.counts.shortage())
    return design


def require_rows(counts: RowCounts) -> None:
    if counts.used < 2:
        problem = "Too few rows: only one can be used." if counts.used else "No rows are left to use."
        raise DataError(problem + counts.shortage() if counts.read else "The table has no rows.")


def checked_moments(encoder: Encoder, moments: Moments, precision: SinglePrecision | None = None) -> Moments:
    """The moments of a design, with a zero response if it has none, once their sizes are known to be workable."""
    with np.errstate(all="ignore"):
        too_small = (moments.lengths < 1 / limits.MAGNITUDE) & ~moments.constant
        bad = too_small | ~(moments.raw_lengths <= limits.MAGNITUDE)
    if bad.any():
        name = [*encoder.names, str(encoder.formula.response)][int(bad.argmax())]
        raise DataError(
            f"The values of {name!r} are too large or too small to square (beyond about 1e150 or 1e-150). "
            "Change their units."
        )
    moments = moments if encoder.formula.response is not None else moments.with_zero_response()
    rounding = None if precision is None else rounding_of(encoder, precision)
    return moments if rounding is None else replace(moments, stored_rounding=rounding)
