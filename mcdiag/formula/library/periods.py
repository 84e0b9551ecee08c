"""Numbering a panel's units and periods."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Indices
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import described
from mcdiag.formula.evaluate.vector import LARGEST_EXACT_FLOAT
from mcdiag.formula.spelling import canonical
from mcdiag.locking import one_thread_at_a_time

MOST_PERIODS = 2**31  # in a lag
SPARSEST = 2  # periods in the span for each that has a row. Codes such as 201912 and 20194 leave more empty
_SORTS_BY_DATE = re.compile(r"\D*(0+\D*|0000\D.*)")  # a label's shape: one number, or several with the year first


def group_codes(values: "pd.Series[Any]") -> tuple[Indices, pd.Index]:
    """Each row's group, numbered from 0 in order of appearance, and the groups' labels."""
    codes, labels = pd.factorize(values)
    if described(labels) != "text":
        return codes, pd.Index(np.asarray(labels)) if isinstance(labels, pd.CategoricalIndex) else labels
    merged, labels = pd.factorize(pd.Index([canonical(label) for label in labels.tolist()]))
    return merged[codes], labels


@one_thread_at_a_time()
def ranks_of(labels: pd.Index) -> Indices:
    """Each label's place once they are sorted."""
    return np.asarray(labels.factorize(sort=True)[0])


def period_numbers(times: "pd.Series[Any]") -> Indices:
    """From 0. Whole numbers step by their greatest common difference; other values by their order."""
    if isinstance(times.dtype, pd.CategoricalDtype) and times.dtype.ordered:
        return np.asarray(times.cat.codes, dtype=np.intp)
    codes, labels = group_codes(times)
    if described(labels) == "text":
        _require_sortable(labels.tolist(), str(times.name))
    ranks = ranks_of(labels)
    if not len(labels) or labels.dtype.kind not in "iuf":
        return ranks[codes]
    since_first = labels.to_numpy() - labels.min()
    if not (np.abs(since_first) < LARGEST_EXACT_FLOAT).all() or (labels.to_numpy() % 1).any():
        return ranks[codes]
    whole = since_first.astype(np.intp)
    numbers: Indices = whole // max(int(np.gcd.reduce(whole)), 1)
    if numbers.max() >= SPARSEST * len(labels):
        raise DataError(
            f"{times.name!r} spans {numbers.max() + 1:,} of its smallest step with only {len(labels):,} values, so its "
            'periods are not certain. To take its values in order as the periods, use .rank(method="dense"). If the '
            "gaps are real, make it an ordered Categorical with a category for every period."
        )
    return numbers[codes]


def require_one_row_each(slots: Indices, *columns: "pd.Series[Any]") -> None:
    """``slots`` has a number for each row's unit and period, which the ``columns`` label."""
    if (is_repeat := pd.Index(slots).duplicated()).any():
        row = int(is_repeat.argmax())
        where = " and ".join(f"{column.name} = {column.iloc[row]}" for column in columns)
        remedy = "name what tells them apart as unit=" if len(columns) == 1 else "give a unit that tells them apart"
        raise DataError(f"More than one row has {where}. Drop the repeats, or {remedy}.")


def _require_sortable(labels: list[Any], name: str) -> None:
    """Text sorts by date only if it all has one shape, such as 2019Q4 or 2020-01-31."""
    shapes = {re.sub(r"\d", "0", str(label)) for label in labels}
    if len(shapes) > 1 or not all(_SORTS_BY_DATE.fullmatch(shape) for shape in shapes):
        raise DataError(
            f"{name!r} holds text such as {labels[0]!r}, whose order in time is not certain. Convert it with "
            "pd.to_datetime, or make it numbers or an ordered Categorical."
        )
