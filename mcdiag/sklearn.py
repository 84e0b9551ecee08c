"""VIF elimination as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mcdiag.arguments import number, position, several, whole
from mcdiag.core.linalg import Mask
from mcdiag.data.tables import Table
from mcdiag.design.build import build_design
from mcdiag.diagnostics.screening import search_terms
from mcdiag.locking import one_thread_at_a_time
from mcdiag.remedies.selection.selector import in_order, read_rules

__all__ = ["VIFSelector"]


class VIFSelector(SelectorMixin, BaseEstimator):
    """Remove the feature with the largest VIF until none is above ``threshold``. It ignores y.

    A column of ones is the intercept, and stays.

    Parameters
    ----------
    threshold : float
        The largest VIF allowed.
    keep : sequence of str or int
        Names or positions of features that must stay.
    prefer : sequence of str or int
        If given, features are taken in this order and then in their own, and each is admitted if no
        VIF would be above ``threshold``.

    Attributes
    ----------
    removals_ : DataFrame
        Each removed ``feature``, in order, with its ``vif`` when it left or, with ``prefer``, the largest
        VIF that admitting it would have given.
    support_ : ndarray of bool
        Which features stay.

    Examples
    --------
    >>> from mcdiag.sklearn import VIFSelector
    >>> VIFSelector().fit(hald.drop(columns="y")).get_feature_names_out().tolist()
    ['x1', 'x2', 'x3']
    >>> VIFSelector(prefer=["x4"]).fit(hald.drop(columns="y")).get_feature_names_out().tolist()
    ['x1', 'x3', 'x4']
    """

    def __init__(
        self, threshold: float = 10.0, keep: Sequence[str | int] = (), prefer: Sequence[str | int] = ()
    ) -> None:
        self.threshold = threshold
        self.keep = keep
        self.prefer = prefer

    @one_thread_at_a_time()
    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Find the features to remove."""
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        width = values.shape[1]
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(width)]))
        design = build_design("~ .", values, scope={})
        terms = design.layout.terms
        columns = Table(values).header.locate(terms)
        term_at = dict(zip(columns, terms, strict=True))
        keep = [term_at[j] for j in _positions("keep", several(self.keep), names) if j in term_at]
        prefer = [term_at[j] for j in _positions("prefer", in_order(self.prefer), names) if j in term_at]
        rules = read_rules(terms, "vif", None, number("threshold", self.threshold, 1), keep, prefer)
        self.support_ = np.ones(width, dtype=bool)
        self.support_[columns], steps = search_terms(design, rules)
        removed = [
            (names[columns[step.term]], step.value) for step in steps if step.term is not None and not step.added
        ]
        self.removals_ = pd.DataFrame(removed, columns=["feature", "vif"])
        return self

    @one_thread_at_a_time()
    def transform(self, X: Any) -> Any:  # noqa: N803
        """The features that stay."""
        return super().transform(X)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


def _positions(argument: str, features: list[Any], names: list[str]) -> list[int]:
    return [
        position(feature, names, "feature") if isinstance(feature, str) else whole(argument, feature, 0, len(names) - 1)
        for feature in features
    ]
