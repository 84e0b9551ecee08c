"""What a fit is, to all that is done with fits. It says what it has, so that nothing need ask what kind it is."""

from collections.abc import Hashable
from typing import Protocol, runtime_checkable

import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.rows import Rows
from mcdiag.design.design import Design


@runtime_checkable
class Fit(Protocol):
    @property
    def design(self) -> Design: ...

    @property
    def label(self) -> str:
        """Its name in a comparison."""

    @property
    def params(self) -> "pd.Series[float]": ...

    @property
    def std_params(self) -> "pd.Series[float]": ...

    @property
    def is_shrunken(self) -> bool:
        """If so it is biased, has no tests, and gives every column a coefficient however few the rows."""

    @property
    def is_plain(self) -> bool:
        """Whether it is least squares or maximum likelihood, with nothing added."""

    @property
    def is_perfect(self) -> bool:
        """Whether its errors measure only rounding."""

    @property
    def converged(self) -> bool:
        """False if the predictors separate the response."""

    @property
    def aliased(self) -> list[str]:
        """The columns that were set to 0 because others reproduce them."""

    @property
    def kind_of_loss(self) -> Hashable:
        """Only losses of one kind compare."""

    def measures(self) -> dict[str, float]:
        """How it does on its own rows."""

    def paper_rows(self) -> dict[str, float | str]:
        """What it adds below the coefficients in a journal's table."""

    def refit(self, design: Design) -> "Fit":
        """The same request on other rows, with every choice that the data made, made again.

        It warns of nothing, and refuses only where there is no answer at all.
        """

    def loss(self, held_out: Design) -> float:
        """The total loss on other rows of the same columns."""

    def require_testable(self, name: str) -> None:
        """Refuse if a test table cannot give all that its predictions need."""

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        """The weighted squared error or the deviance of each test row, given its linear predictor."""

    def without_rows(self) -> "Fit": ...

    def not_estimable(self) -> list[str]:
        """The coefficients that an exact dependence leaves arbitrary."""

    def fixed_params(self) -> list[str]:
        """The coefficients that restrictions leave no choice in."""

    def cannot_predict(self, rows: Array) -> Mask:
        """The rows of X whose prediction would depend on a coefficient that is not estimable."""


def is_least_squares(fit: Fit) -> bool:
    """If so, the design's moments give it with no results object, and closed forms leave out a row."""
    return fit.is_plain and fit.design.formula.family is None
