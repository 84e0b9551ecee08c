"""What PLS and the lasso share: the response shapes the fit, so no formula gives its errors."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments
from mcdiag.core.threads import single_blas_thread
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation
from mcdiag.errors import NoSuchResultError
from mcdiag.models.shrinkage.shrunken import ShrunkenResults


def refuse_errors(what: str) -> NoReturn:
    raise NoSuchResultError(
        f"PLS and the lasso are not linear in y, so there is no formula for {what}. "
        "A fit's bootstrap() gives standard errors and intervals."
    )


def refuse_vif() -> NoReturn:
    raise NoSuchResultError(
        "PLS and the lasso are not linear in y, so their coefficients have no VIFs. A fit's bootstrap() shows how "
        "far they move, and mc.vif(fit) gives the VIFs of the predictors themselves."
    )


class NonlinearResults(ShrunkenResults):
    @property
    def bse(self) -> NoReturn:
        """:meta private:"""
        refuse_errors("bse")

    def cov_params(self) -> NoReturn:
        """:meta private:"""
        refuse_errors("cov_params()")

    def get_prediction(self, *args: Any, **options: Any) -> NoReturn:
        """:meta private:"""
        raise NoSuchResultError(
            "PLS and the lasso are not linear in y, so there is no formula for a prediction's error. Use predict() "
            "for the predictions, and mc.compare(fit, cv=10) for their typical error."
        )

    def vif(self, *args: Any, **options: Any) -> NoReturn:
        """:meta private:"""
        refuse_vif()

    def _best(self, validation: CrossValidation, name: str, tried: np.ndarray, fits: Callable[[Moments], Array]) -> int:
        """Which of the values ``tried``, simplest first, to take. ``fits`` gives a row of params for each."""

        def loss(training: Design, held_out: Design) -> Array:
            return held_out.about_means.squared_errors(fits(training.as_fitted).T)

        with single_blas_thread(self.design.as_fitted.root.size):
            return self._tune(name, tried, validation.losses(loss)).place

    def _caveats(self) -> Iterator[str]:
        yield "The estimates are biased, and no formula gives their standard errors. bootstrap() estimates those."
