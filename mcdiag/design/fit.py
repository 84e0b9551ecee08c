"""What a fit is, to all that is done with fits."""

from typing import Protocol, runtime_checkable

import pandas as pd

from mcdiag.core.linalg import Array, Mask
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

    def measures(self) -> dict[str, float]:
        """How it does on its own rows."""

    def refit(self, design: Design) -> "Fit":
        """The same request on other rows, with every choice that the data made, made again.

        It warns of nothing, and refuses only where there is no answer at all.
        """

    def loss(self, held_out: Design) -> float:
        """The total loss on other rows of the same columns."""

    def without_rows(self) -> "Fit": ...

    def not_estimable(self) -> list[str]:
        """The coefficients that an exact dependence leaves arbitrary."""

    def cannot_predict(self, rows: Array) -> Mask:
        """The rows of X whose prediction would depend on such a coefficient."""
