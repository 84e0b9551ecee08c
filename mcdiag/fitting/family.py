"""What a family is: a loss, and the way to its minimum in any basis."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from mcdiag.core.linalg import Array, Mask
from mcdiag.core.resampling.bootstrap import QuickDraws, Units
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.rows import Rows
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.stepwise import Step
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure
from mcdiag.diagnostics.screening import Rules
from mcdiag.fitting.path import Path, SolvedPath
from mcdiag.fitting.refitted_terms import FitTerms
from mcdiag.fitting.solved import Solved

Solve = Callable[[Design], Solved]
Penalty = Callable[[Array], float]  # of the slopes
Sampler = Callable[[np.random.Generator], Array]  # of a response for every row


class Family(Protocol):
    """Least squares, or a GLM's likelihood.

    An estimator asks for a fit by a basis, and by the share f of each direction that least squares would keep. That
    is a penalty of 1 / f - 1 on its squared coordinate, which any loss can take. Params that are handed over in rows
    start with an intercept, which is 0 if the model has none.
    """

    is_linear: ClassVar[bool]  # if so the moments alone give its fits, and its weights do not depend on them
    is_in_sas: ClassVar[bool]  # whether PROC REG can make its fits
    error: ClassVar[str]  # what the loss on other rows is called: "rmse" or "deviance"
    criterion: ClassVar[str]  # the estimated error of a fit: "C(p)" or "AIC"

    @property
    def has_firth_fit(self) -> bool: ...

    @property
    def name(self) -> str | None:
        """As a formula records it, which for least squares is None."""

    @property
    def kind_of_loss(self) -> Hashable:
        """Only losses of one kind compare."""

    @property
    def link(self) -> str:
        """Only coefficients on the scale of one link compare."""

    @property
    def has_sigma(self) -> bool:
        """Whether the response has a spread of its own, which its mean does not fix."""

    @property
    def what_is_random(self) -> str:
        """What a simulation draws, such as "normal errors"."""

    def maximum(self, design: Design, near: Solved | None = None) -> Solved:
        """The fit with no penalty. It may start from one that is ``near``: to the same rows, with other columns."""

    def in_basis(self, design: Design, basis: Basis, shares: Array) -> Solved: ...

    def along(self, design: Design, basis: Basis, shares: Array) -> Array:
        """The params for each row of ``shares``."""

    def path(self, design: Design, basis: Basis, shares: Array) -> Path:
        """The same fits, with all that a trace shows."""

    def by_least_squares(self, design: Design, solve: Solve, penalty: Penalty | None = None) -> Solved:
        """The minimum of the loss plus any ``penalty``, for a fit that no basis describes.

        ``solve`` minimises the same with the sum of squares as the loss, under any constraints. The design that it
        is given has these columns, but may have another response and other weights.
        """

    def draws(self, design: Design, units: Units) -> QuickDraws | None:
        """The fit with no penalty for many draws of the design's own rows at once, if there is a way."""

    def sampler(self, design: Design, eta: Array, sigma: float) -> Sampler:
        """Independent responses about a linear predictor, which has no offset. ``sigma`` is the root of the scale."""

    def effects_of(self, solved: Solved) -> Array | float:
        """What fixed effects add to each row's linear predictor, so far as that changes the slopes that are found."""

    def losses(self, held_out: Design, params: Array) -> Array:
        """The total loss on other rows of the same columns, for each row of ``params``."""

    def errors(self, losses: Losses) -> tuple[Array, Array]:
        """The ``error`` of each fit, and its standard error."""

    def require_testable(self, name: str) -> None:
        """Refuse if a test table cannot give all that predictions need."""

    def row_losses(self, rows: Rows, eta: Array) -> Array:
        """The loss in each test row, given its linear predictor without the offset."""

    def offsets(self, design: Design, new: NewRows | None, offset: Any, exposure: Any) -> Array | float:
        """What is added to the linear predictor of each of the ``new`` rows, or else of the design's own."""

    def mean(self, eta: Array) -> Array: ...

    def standardising(self, design: Design) -> Array:
        """What each slope is multiplied by to standardise it."""

    def fitted_quantity(self, design: Design) -> str:
        """What the linear predictor is, in words."""

    def measures(self, solved: Solved) -> dict[str, float]:
        """How a fit does on its own rows."""

    def paper_rows(self, solved: Solved) -> dict[str, float | str]:
        """The same, below the coefficients in a journal's table."""

    def code(self, formula: str, rows: str, covariance: Sequence[Any]) -> str:
        """The call that makes its plain fit to ``data``, with the ``rows``' options and any cov_type and cov_kwds."""

    def importance(self, solved: Solved, players: Players) -> Measure:
        """What the terms of a plain fit share out."""

    def select(self, design: Design, rules: Rules, fit_terms: FitTerms) -> tuple[Mask, list[Step]]:
        """Which terms are chosen, and how, where no test needs a robust covariance."""

    def best_subsets(self, design: Design, hierarchy: Hierarchy, best: int, max_size: int) -> list[list[Mask]]:
        """For each number of terms from 0, the ``best`` subsets."""

    def scores(self, design: Design, subsets: Sequence[Mask]) -> list[dict[str, Any]]:
        """The criteria of the fit to each, with its ``rank``."""


def path_of(family: Family, fits: Sequence[Solved], **more: Sequence[float] | Array) -> SolvedPath:
    """Fits to one design, with the family's measures and any ``more`` as their criteria."""
    design, measures = fits[0].design, [family.measures(fit) for fit in fits]
    criteria = {name: [each[name] for each in measures] for name in measures[0]}
    return SolvedPath(design, fits, family.standardising(design), criteria | more)
