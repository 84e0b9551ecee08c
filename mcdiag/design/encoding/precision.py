"""Recognising values that were once float32, whatever type they have now, and what that means for the design."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.moments.moments import SINGLE_ROUNDING, STORED_ROUNDING
from mcdiag.data.column_blocks import ColumnBlocks
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.observed import Levels
from mcdiag.formula.expression import Variable, columns_of

_FIRST_LOOK, _MOST_READ = 4, 1024  # rows
_EXACT_WHOLE_NUMBERS = 2**24  # up to here float32 holds them all
_LAST_BITS = 0b1111


@dataclass(frozen=True)
class SinglePrecision:
    """Columns whose values float32 could all hold; and those of them that use its last bits, and so were rounded."""

    possible: frozenset[str] = frozenset()
    rounded: frozenset[str] = frozenset()

    def merge(self, other: "SinglePrecision") -> "SinglePrecision":
        possible = self.possible & other.possible
        return SinglePrecision(possible, (self.rounded | other.rounded) & possible)


def single_precision(columns: ColumnBlocks) -> SinglePrecision:
    possible, rounded = list[str](), list[str]()
    with np.errstate(all="ignore"):
        for names, block in columns.blocks:
            if block.dtype.kind != "f":
                possible += names
                continue
            candidates = np.flatnonzero(_fit_in_single(block[:_FIRST_LOOK]))
            if len(candidates):
                sample = block[:: max(len(block) // _MOST_READ, 1), candidates]
                fits = _fit_in_single(sample)
                possible += [names[j] for j in candidates[fits]]
                rounded += [names[j] for j in candidates[fits & _use_last_bits(sample)]]
    return SinglePrecision(frozenset(possible), frozenset(rounded))


def rounding_of(encoder: Encoder, precision: SinglePrecision) -> Array | None:
    """The relative rounding of each column of [X, y]; None if all are doubles.

    Powers and products of one rounded column are exact functions of it, and rounding cannot be what
    tells them apart. So a column's rounding counts only if one product of numbers reads it.
    """
    if not precision.rounded:
        return None
    formula = encoder.formula
    products = [frozenset(v for v in term if not isinstance(encoder.kinds.get(v), Levels)) for term in formula.terms]
    readers: dict[str, set[frozenset[Variable]]] = defaultdict(set)
    for product in products:
        for variable in product:
            for name in columns_of(variable):
                readers[name].add(product)
    rounding = np.full(len(encoder.names) + 1, STORED_ROUNDING)
    for term, product in enumerate(products):
        names = [name for variable in product if variable not in encoder.kinds for name in columns_of(variable)]
        if any(name in precision.rounded and len(readers[name]) == 1 for name in names):
            rounding[encoder.starts[term] : encoder.starts[term + 1]] = SINGLE_ROUNDING
    return rounding


def _fit_in_single(values: np.ndarray) -> Mask:
    """To within the 15 digits that a text file keeps."""
    return np.asarray(~(np.abs(values.astype(np.float32) - values) > STORED_ROUNDING * np.abs(values)).any(axis=0))


def _use_last_bits(values: np.ndarray) -> Mask:
    singles = values.astype(np.float32)
    may_be_rounded = np.isfinite(singles) & ((singles % 1 != 0) | (np.abs(singles) > _EXACT_WHOLE_NUMBERS))
    return np.asarray((may_be_rounded & (singles.view(np.uint32) & _LAST_BITS != 0)).any(axis=0))
