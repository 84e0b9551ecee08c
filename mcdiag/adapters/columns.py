"""Another library's design columns: which term each belongs to, and which of them make the constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcdiag.core.inference.information import Root, require_invertible, root_of_inverse
from mcdiag.core.linalg import Array, Indices, lengths
from mcdiag.core.moments.moments import STORED_ROUNDING
from mcdiag.errors import McdiagError

CONSTANT_ROUNDING = 1e-9  # in a sum of columns that is 1 in every row


@dataclass(frozen=True, eq=False)
class Slopes:
    """The columns beside the constant, centred. That changes no slope's variance, and saves digits.

    They are those at ``kept`` among the model's own. The model's columns times ``constant`` are 1
    in every row, unless it is None because the model absorbs the constant.
    """

    centred: Array
    names: list[str]
    terms: list[str]
    kept: Indices
    constant: Array | None

    @property
    def with_ones(self) -> Array:
        return np.column_stack([np.ones(len(self.centred)), self.centred])

    @property
    def after_ones(self) -> Indices:
        """The slopes' positions in ``with_ones``."""
        return np.arange(1, len(self.names) + 1)

    def root_from(self, covariance: Array) -> Root:
        """From the covariance of all the model's coefficients. A level that is left out becomes the reference."""
        require_invertible(covariance)
        identity = np.eye(len(covariance))
        contrasts = identity[self.kept]
        if self.constant is not None:
            (reference,) = np.delete(np.arange(len(covariance)), self.kept)
            contrasts -= np.outer(self.constant[self.kept] / self.constant[reference], identity[reference])
        return root_of_inverse(contrasts @ covariance @ contrasts.T)


def slopes_among(
    matrix: Any, names: Sequence[str], terms: Sequence[str], what: str, absorbs_constant: bool = False
) -> Slopes:
    """Leave out the column of ones, or the first of the columns that add up to one. ``what`` is for the error."""
    matrix = np.asarray(matrix, dtype=float)
    constant, kept = _constant_weights(matrix), np.arange(matrix.shape[1])
    if constant is not None:
        kept = np.delete(kept, np.flatnonzero(constant)[0])
    elif not absorbs_constant:
        raise no_constant(what)
    return Slopes(centred(matrix[:, kept]), [names[j] for j in kept], [terms[j] for j in kept], kept, constant)


def centred(matrix: Array) -> Array:
    """A column that varies only by rounding becomes exactly 0."""
    deviations = matrix - matrix[0]
    deviations -= deviations.mean(axis=0)
    return np.where(lengths(deviations) > STORED_ROUNDING * lengths(matrix), deviations, 0.0)


def no_constant(what: str) -> McdiagError:
    return McdiagError(
        f"{what} has no intercept, so its VIFs would measure the predictors' means as well as their collinearity. "
        "Fit it again with an intercept, or pass a formula and the data."
    )


def terms_in_spec(names: Sequence[str], spec: Any) -> list[str]:
    """By patsy's or formulaic's record of a formula. Without one, each column is a term."""
    slices = getattr(spec, "term_name_slices", None) or getattr(spec, "term_slices", {})
    term_of = {name: str(term) for term, columns in slices.items() for name in spec.column_names[columns]}
    return [term_of.get(name, name) for name in names]


def statsmodels_slopes(model: Any, absorbs_constant: bool = False, first_name: int = 0) -> Slopes:
    """Of ``model.exog``. Its names start at ``first_name`` in ``exog_names``, which has other parameters' too."""
    names = [str(name) for name in model.exog_names[first_name:][: model.exog.shape[1]]]
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    what = f"This {type(model).__name__} fit"
    return slopes_among(model.exog, names, terms_in_spec(names, spec), what, absorbs_constant)


def _constant_weights(matrix: Array) -> Array | None:
    stated = np.flatnonzero((matrix == matrix[0]).all(axis=0) & (matrix[0] != 0))
    if len(stated):
        return np.asarray(np.eye(matrix.shape[1])[stated[0]] / matrix[0, stated[0]])
    sizes = np.abs(matrix).max(axis=0)
    sizes[sizes == 0] = 1.0
    weights = np.linalg.lstsq(matrix / sizes, np.ones(len(matrix)), rcond=None)[0]
    if np.abs(matrix / sizes @ weights - 1).max() > CONSTANT_ROUNDING:
        return None
    return np.where(np.abs(weights) > CONSTANT_ROUNDING, weights / sizes, 0.0)
