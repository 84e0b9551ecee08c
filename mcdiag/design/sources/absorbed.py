"""Designs with fixed effects: the plain design, with the effects taken out of every column.

Only each row's groups are held, besides what the plain design holds. So chunks take the same steps as a table.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.core.blocks import map_blocks, stack_blocks
from mcdiag.core.linalg import Array, Mask, ratio
from mcdiag.core.moments.absorption import ABSORBED_ROUNDING, Groupings, group_sums, without_unvarying
from mcdiag.core.moments.moments import ARITHMETIC_ROUNDING, Moments, merge
from mcdiag.core.resampling.folds import merge_by_fold
from mcdiag.core.rows import Labels, Rows
from mcdiag.core.structure import FREQUENCY
from mcdiag.data.batch import Batch, Learnt, Request, RowCounts
from mcdiag.data.chunks import Chunks
from mcdiag.data.groups import Groups, OutsideLevels
from mcdiag.data.passes import Passes
from mcdiag.data.tables import Table
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, Origin, rebuilt_from, require_rows
from mcdiag.design.effects import Effects, as_absorbed
from mcdiag.design.encoding.glm_rows import response_ends
from mcdiag.design.sources.chunked import PASS_A_FUNCTION, design_in_chunks, encoder_for_chunks
from mcdiag.design.sources.in_memory import design_in_memory
from mcdiag.design.sources.repeats import DrawSource
from mcdiag.design.sources.source import DerivedSource, FoldSource, MixedSource, Source
from mcdiag.errors import DataError
from mcdiag.formula.terms import Formula
from mcdiag.wording import listing

_BLOCKS_AT_ONCE = 4  # a reduction has fixed costs, which a single block is too short to bear


@dataclass(frozen=True, eq=False)
class AbsorbedSource(DerivedSource, Origin):
    """The ``parent``'s rows, less their effects."""

    groupings: Groupings
    effects: Effects

    def split(self, labels: Labels, count: int) -> list[Moments]:
        if self.has_rows:
            return self._rows.split(labels, count)
        per_row = np.column_stack([self.groupings.codes, labels])
        return self.parent.reduced(
            functools.partial(_by_fold, _for_workers(self.effects), count), merge_by_fold, per_row
        )

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        return absorbed_design(rebuilt_from(self.parent, design, formula, data), self.groupings, self.effects.levels)

    @cached_property
    def _rows(self) -> Rows:
        raw, codes = self.parent.rows(), self.groupings.codes
        matrix = stack_blocks(lambda part: self.effects.absorbed_from(raw.matrix[part], codes[part]), *raw.matrix.shape)
        return replace(raw, values=np.asfortranarray(matrix), find_absorbed_leverage=self.groupings.leverage)


@dataclass(frozen=True, eq=False)
class _Grouped:
    """The complete rows' groups in each effect."""

    groups: list[Groups]
    weights: Array | None
    counts: RowCounts

    @classmethod
    def of(cls, formula: Formula, batch: Batch) -> "_Grouped":
        return cls([Groups.of(batch, columns) for columns in formula.effects], batch.weights, batch.counts)

    @classmethod
    def joined(cls, parts: Sequence["_Grouped"]) -> "_Grouped":
        weights = [part.weights for part in parts if part.weights is not None]
        groups = [Groups.joined(each) for each in zip(*(part.groups for part in parts), strict=True)]
        return cls(groups, np.concatenate(weights) if weights else None, sum((p.counts for p in parts), RowCounts()))

    @property
    def codes(self) -> Labels:
        return np.array([groups.codes for groups in self.groups]).T

    def in_company(
        self, formula: Formula, weight_kind: str | None, ends: Sequence[Mask] = ()
    ) -> tuple["_Grouped", Mask, list[pd.Index]]:
        """Without the rows that their effects would fit exactly; which rows are left; and the levels that went."""
        require_rows(self.counts)
        kept, unvarying = without_unvarying(self.codes, ends, self.weights if weight_kind == FREQUENCY else None)
        if kept.all():
            return self, kept, []
        if unvarying and not kept.any():
            raise DataError(
                f"{formula.response} does not vary within the groups of {listing(formula.effect_names)}, so the "
                "effects would fit every row exactly. Use fewer or wider groups."
            )
        if not kept.any():
            raise DataError(
                f"Every row is alone in a group of {listing(formula.effect_names)}, or becomes so once such rows are "
                "dropped. The effects would fit them all exactly: use fewer or wider groups."
            )
        groups, gone = zip(*(each.on(kept) for each in self.groups), strict=True)
        counts = replace(
            self.counts, used=int(kept.sum()), singletons=int((~kept).sum()) - unvarying, unvarying=unvarying
        )
        return _Grouped(list(groups), None if self.weights is None else self.weights[kept], counts), kept, list(gone)

    def absorbed_from(self, plain: Design) -> Design:
        if plain.counts.used != self.counts.used:
            raise DataError(
                "The rows used changed once those alone in a group were dropped. Compute the formula's expressions "
                "as columns before the fit, and make sure that any chunks are the same on every pass."
            )
        groupings = Groupings(self.codes, self.weights)
        groupings.require_workable_weights()
        levels = [groups.levels for groups in self.groups]
        self.groups.clear()  # the codes are as large as a column each
        return absorbed_design(replace(plain, counts=self.counts), groupings, levels)


def absorbed_in_memory(formula: Formula, table: Table, request: Request, subset: Mask | None) -> Design:
    request = replace(request, groupings=formula.effect_columns)
    batch = Batch(table, request, subset)
    require_rows(batch.counts)
    ends = response_ends(formula, Variables(batch))
    grouped, kept, gone = _Grouped.of(formula, batch).in_company(formula, request.weight_kind, ends)
    if gone:
        subset = np.zeros(len(table.index), dtype=bool)
        subset[batch.is_used] = kept
    del batch
    plain = design_in_memory(formula, table, request, subset)
    if gone and ends and plain.counts.used == grouped.counts.used:
        is_zero = plain.rows().matrix[:, -1] == 0
        if not any(np.array_equal(is_zero, end[kept]) for end in ends):
            raise DataError(
                f"{formula.response} changed once the groups in which it does not vary were dropped, because it "
                "depends on the other rows. Compute it as a column before the fit."
            )
    grouped = replace(grouped, weights=plain.rows().weights)  # sampling weights are scaled on the rows that are left
    return grouped.absorbed_from(plain)


def absorbed_in_chunks(formula: Formula, chunks: Chunks, request: Request) -> Design:
    if chunks.once:
        raise DataError(f"Fixed effects take several passes, and an iterator can be read once. {PASS_A_FUNCTION}")
    request = replace(request, groupings=formula.effect_columns)
    reading = chunks.using(request.all_columns)
    learnt = encoder_for_chunks(formula, Passes(chunks, request)).learnt if formula.expressions else Learnt()
    job = functools.partial(_groups_of_chunk, formula, request, learnt)
    grouped, _, gone = reading.reduce(job, _Grouped.joined).in_company(formula, request.weight_kind)
    if gone:
        request = replace(request, subset=OutsideLevels(gone, request.subset))
    return grouped.absorbed_from(design_in_chunks(formula, chunks, request))


def rows_before_effects(source: Source) -> Rows:
    if isinstance(source, MixedSource):
        return source.mixing.rows(rows_before_effects(source.parent))
    if isinstance(source, FoldSource):
        return rows_before_effects(source.parent).take(np.flatnonzero(source.taken))
    assert isinstance(source, AbsorbedSource)
    return source.parent.rows()


def response_before_effects(source: Source) -> Rows:
    """The same, with no predictors."""
    if isinstance(source, MixedSource):
        return response_before_effects(source.parent)
    if isinstance(source, FoldSource):
        return response_before_effects(source.parent).take(np.flatnonzero(source.taken))
    rows = rows_before_effects(source)
    return replace(rows, values=rows.matrix[:, -1:])


def group_codes(source: Source) -> Labels:
    """A column for each effect. A fold numbers its own groups."""
    if isinstance(source, MixedSource):
        return group_codes(source.parent)
    if isinstance(source, FoldSource):
        return Groupings(group_codes(source.parent), None).of_some(source.taken).codes
    assert isinstance(source, AbsorbedSource)
    return source.groupings.codes


def plain_rows(design: Design, purpose: str = "This") -> Rows:
    """With no effects taken out."""
    return design.rows(purpose) if design.effects is None else rows_before_effects(design.source)


def on_drawn_rows(design: Design, drawn: DrawSource, codes: Labels | None = None) -> Design:
    """The design's columns on some of its ``plain_rows``, with an effect for each column of any ``codes``.

    Those are the drawn rows' groups, and may skip numbers.
    """
    moments = replace(drawn.rows().moments(), stored_rounding=design.before_effects.stored_rounding)
    plain = replace(design, about_means=moments, source=drawn, effects=None, history=())
    if codes is None:
        return plain
    found, columns = zip(*(np.unique(column, return_inverse=True) for column in codes.T), strict=True)
    groupings = Groupings(np.array(columns).T, plain.rows().weights)
    return absorbed_design(plain, groupings, [pd.RangeIndex(len(levels)) for levels in found])


def _groups_of_chunk(formula: Formula, request: Request, learnt: Learnt, table: Table, _: None) -> _Grouped:
    return _Grouped.of(formula, Batch(table, request, learnt=learnt))


def absorbed_design(plain: Design, groupings: Groupings, levels: list[pd.Index]) -> Design:
    before, codes, source = plain.about_means, groupings.codes, plain.source
    sums = source.reduced(functools.partial(group_sums, groupings.sizes, before.means), _add_sums, codes)
    arithmetic = ARITHMETIC_ROUNDING if len(levels) == 1 else ABSORBED_ROUNDING
    rounding = before.rounding * before.raw_lengths + arithmetic * before.lengths
    effects = Effects(
        names=plain.formula.effect_names,
        levels=levels,
        components=groupings.components,
        undetermined=groupings.undetermined() if len(levels) > 2 else [],
        groupings=groupings,
        values=groupings.effects(sums, before.lengths),
        before=before,
        rounding=rounding * np.sqrt(before.nobs / before.weight),
        is_taken_whole=np.zeros(len(rounding), dtype=bool),
    )
    after = as_absorbed(source.reduced(functools.partial(_moments, _for_workers(effects)), merge, codes), groupings.df)
    is_gone = after.lengths <= rounding
    relative = np.where(is_gone, before.rounding, ratio(rounding, after.lengths))
    after = replace(after, root=after.root * ~is_gone, stored_rounding=relative)
    effects = replace(effects, is_taken_whole=is_gone)
    groupings.forget_work()
    return replace(plain, about_means=after, effects=effects, source=AbsorbedSource(source, groupings, effects))


def _for_workers(effects: Effects) -> Effects:
    """Only what it takes to absorb some rows."""
    return replace(effects, groupings=None, levels=[], components={}, undetermined=[])


def _add_sums(parts: Sequence[list[Array]]) -> list[Array]:
    return [functools.reduce(np.add, each) for each in zip(*parts, strict=True)]


def _moments(effects: Effects, rows: Rows, codes: Labels) -> Moments:
    def of_block(part: slice) -> Moments:
        return replace(rows.run(part), values=effects.absorbed_from(rows.matrix[part], codes[part])).moments()

    return merge(map_blocks(of_block, len(codes), rows.matrix.shape[1] // _BLOCKS_AT_ONCE + 1))


def _by_fold(effects: Effects, count: int, rows: Rows, codes_and_fold: Labels) -> list[Moments]:
    absorbed = replace(rows, values=effects.absorbed_from(rows.matrix, codes_and_fold[:, :-1]))
    return absorbed.split(codes_and_fold[:, -1], count)
