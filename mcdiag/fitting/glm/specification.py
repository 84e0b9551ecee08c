"""What a GLM needs beside its design, and the likelihood that they make."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.glm.absorbed_scoring import AbsorbedScoring
from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.glm.scoring import Scoring
from mcdiag.core.glm.separation import Separation
from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design, refuse_effects
from mcdiag.fitting.glm.effects import absorbed_scoring, likelihood_of, response_rows


@dataclass(frozen=True, eq=False)
class Specification:
    """What a GLM needs beside its design. A wrapped fit brings vectors that no formula names."""

    family: Any
    observed: bool = False  # whether errors come from the observed information, as in statsmodels' Probit
    offset: Array | None = None
    exposure: Array | None = None
    trials: Array | None = None

    @property
    def offset_arguments(self) -> list[str]:
        """Those of ``predict`` that new rows need."""
        return [name for name, values in (("offset", self.offset), ("exposure", self.exposure)) if values is not None]

    @property
    def has_vectors(self) -> bool:
        return bool(self.offset_arguments) or self.trials is not None

    def likelihood(self, design: Design) -> Likelihood:
        rows = response_rows(design)
        if design.effects is not None:
            return likelihood_of(self.family, rows)
        count = len(rows.matrix)
        offset = self.offset_of(design)
        if self.exposure is not None:
            offset = offset + np.log(_on_rows_of(design, self.exposure))
        return Likelihood(
            self.family, rows.matrix[:, -1], np.ones(count) if rows.weights is None else rows.weights, offset
        )

    def offset_of(self, design: Design) -> Array:
        """The formula's and a wrapped fit's, without the exposure."""
        rows = response_rows(design)
        offset = np.zeros(len(rows.matrix)) if rows.offset is None else rows.offset
        return offset if self.offset is None else offset + _on_rows_of(design, self.offset)

    def trials_of(self, design: Design) -> Array | None:
        """Those of a pair of counts or, for a share, its ``weights``."""
        rows = response_rows(design)
        if self.trials is not None:
            return _on_rows_of(design, self.trials)
        is_share = design.formula.is_binomial and design.structure.weight_kind == "weights"
        return rows.weights if is_share and rows.trials is None else rows.trials

    def weights_of(self, design: Design) -> dict[str, Array]:
        """statsmodels' two kinds, neither of which counts the trials."""
        rows, trials = response_rows(design), self.trials_of(design)
        copies = np.ones(len(rows.matrix)) if rows.copies is None else rows.copies
        weights = copies if rows.weights is None else rows.weights
        return {"var_weights": weights / copies / (1.0 if trials is None else trials), "freq_weights": copies}

    def maximiser(self, design: Design, basis: Basis) -> Scoring | AbsorbedScoring:
        if design.effects is None:
            return self.scoring(design, basis)
        return absorbed_scoring(design, basis, self.likelihood(design))

    def scoring(self, design: Design, basis: Basis) -> Scoring:
        refuse_effects(design, "This kind of fit")
        x = design.rows("A GLM").predictors
        return Scoring(stack_blocks(lambda part: basis.scores(x[part]), *x.shape), self.likelihood(design))

    def separation(self, design: Design, eta: Array) -> Separation:
        likelihood = self.likelihood(design)
        return Separation(design.as_fitted, design.rows().matrix, likelihood.weights, likelihood.at_the_edge(eta))

    def without_rows(self) -> "Specification":
        offset, exposure, trials = (
            None if v is None else np.zeros(0) for v in (self.offset, self.exposure, self.trials)
        )
        return replace(self, offset=offset, exposure=exposure, trials=trials)


def _on_rows_of(design: Design, values: Array) -> Array:
    part = design.source.part
    return values if part is None else values[part]
