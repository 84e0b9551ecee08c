"""What every fitted model has, whatever its estimator."""

import copy
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.design.design import Design
from mcdiag.design.new_rows import NewRows
from mcdiag.remedies.bootstrap import Bootstrap
from mcdiag.remedies.draws import Resampled
from mcdiag.report.summary import Result


class FitResults(Result):
    """A subclass implements the ``Fit`` protocol."""

    if TYPE_CHECKING:

        @property
        def design(self) -> Design: ...

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    @property
    def missing_counts(self) -> "pd.Series[int]":
        """For each column, in how many of the dropped rows it was missing."""
        return self.design.missing_counts()

    def bootstrap(self, n: int = 1000, seed: int = 0) -> Bootstrap:
        """Draw the rows with replacement ``n`` times, and each time fit again and make every data-driven choice again.

        Clusters are drawn whole; without them, so are the groups of the first fixed effect. A HAC fit draws blocks of
        ``maxlags + 1`` consecutive rows or periods. A coefficient whose ``same_sign`` is well below 1, or a term whose
        ``selected`` is far from both 0 and 1, is one that the data do not settle.

        Examples
        --------
        >>> frame = mc.ols("y ~ x1 + x2", hald).fit().bootstrap().to_frame()
        >>> frame["same_sign"].round(2).tolist()
        [1.0, 1.0, 1.0]
        """
        return Bootstrap(cast("Resampled", self), n, seed)

    def _make_own_tests(self) -> None:
        """Before the rows go, as CR2 needs them for each test's degrees of freedom."""
        if self.design.covariance.kind == "cr2" and self.design.source.has_rows:
            self.summary()

    def remove_data(self) -> None:
        """A subclass replaces whatever holds rows, and does not alter it, since a copy of the fit may share it."""
        raise NotImplementedError

    def without_rows(self) -> Self:
        """:meta private:"""
        twin = copy.copy(self)
        twin.remove_data()
        return twin

    def limiting_params(self) -> Array:
        """:meta private:"""
        return np.asarray(cast("Resampled", self).params, dtype=float)

    def not_estimable(self) -> list[str]:
        """The coefficients that an exact dependence leaves arbitrary. Shrinkage leaves none.

        :meta private:
        """
        return []

    def cannot_predict(self, rows: Array) -> Mask:
        """The rows of X whose prediction would depend on such a coefficient.

        :meta private:
        """
        return np.zeros(len(rows), dtype=bool)

    def _gaps(self, rows: NewRows) -> Array:
        """0 for each row, or NaN with a warning for one that cannot be predicted."""
        return np.zeros(len(rows.matrix))
