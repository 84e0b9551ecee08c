"""The biased estimators, as methods of a least-squares fit."""

from typing import Any

from mcdiag.results.lasso import Lasso, LassoResults
from mcdiag.results.pcr import PCR, PCRResults
from mcdiag.results.pls import PLS, PLSResults
from mcdiag.results.results import FitResults
from mcdiag.results.ridge import Ridge, RidgeResults
from mcdiag.results.sparse_pcr import SparsePCR


class ShrinkingMethods(FitResults):
    def ridge(self, k: float | str | None = None, **options: Any) -> RidgeResults:
        """Ridge regression on the same design, with the arguments of :meth:`Ridge.fit`."""
        return Ridge(self.design).fit(k, **options)

    def pcr(self, n_components: int | None = None, **options: Any) -> PCRResults:
        """Principal components regression on the same design, with the arguments of :meth:`PCR.fit`."""
        return PCR(self.design).fit(n_components, **options)

    def sparse_pcr(self, n_components: int, **options: Any) -> PCRResults:
        """Regression on sparse components of the same design, with the arguments of :meth:`SparsePCR.fit`."""
        return SparsePCR(self.design).fit(n_components, **options)

    def pls(self, n_components: int | None = None, **options: Any) -> PLSResults:
        """Partial least squares on the same design, with the arguments of :meth:`PLS.fit`."""
        return PLS(self.design).fit(n_components, **options)

    def lasso(self, penalty: float | None = None, **options: Any) -> LassoResults:
        """The lasso or the elastic net on the same design, with the arguments of :meth:`Lasso.fit`."""
        return Lasso(self.design).fit(penalty, **options)
