"""Designs from a correlation matrix, as exercises often give one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import whole
from mcdiag.core.linalg import Array, triangle
from mcdiag.core.moments.moments import STORED_ROUNDING, Moments
from mcdiag.core.rows import Labels, Rows
from mcdiag.data.batch import RowCounts
from mcdiag.data.checks.layout import refuse_unsplit_lines
from mcdiag.data.tables import Table
from mcdiag.design.design import Design, Origin, checked_moments
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.sources.source import TableSource
from mcdiag.errors import DataError
from mcdiag.formula.terms import Formula, typed_term
from mcdiag.slips import guided

NEGATIVE_BY_ROUNDING = 1e-10  # an eigenvalue
ENTRY_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationSource(TableSource, Origin):
    """Correlations, means and standard deviations that stand in for a table. See :func:`from_correlation`."""

    names: list[str]
    moments: Moments
    has_std: bool

    def __repr__(self) -> str:
        return f"<correlations of {len(self.names)} variables on {self.moments.nobs:,} rows>"

    def rebuilt(self, design: Design, formula: Formula, data: Table | None) -> Design:
        if data is not None:
            raise DataError("This fit came from a correlation matrix, so it has no rows to match with data.")
        return design.with_columns_of(self.design(formula))

    def design(self, formula: Formula) -> Design:
        needs_rows = [typed_term(term) for term in formula.terms if len(term) > 1] + list(formula.expressions)
        needs_rows += [f"The fixed effect {name}" for name in formula.effect_names]
        if needs_rows:
            raise self._no_rows(str(needs_rows[0]))
        encoder = Encoder.of_numbers(formula)
        *others, last = self.table().header.locate(formula.columns) or [0]
        moments = checked_moments(encoder, self.moments.take(others, last))
        note = "The data are a correlation matrix" + ("." if self.has_std else "; units are standard deviations.")
        if formula.response is not None and not moments.has_means:
            note += " Without the means, the intercept is not known."
        counts = RowCounts(moments.nobs, moments.nobs)
        return Design(layout=encoder, about_means=moments, source=self, counts=counts, notes=(note,))

    def adapted(self, new: Table) -> Table:
        self.moments.require_means("Placing new rows among the data")
        return new

    def rows(self, purpose: str = "This") -> Rows:
        raise self._no_rows(purpose)

    def split(self, labels: Labels, count: int) -> list[Moments]:
        raise self._no_rows("Cross-validation", " Give the number of components, the penalty or k yourself.")

    def _no_rows(self, purpose: str, remedy: str = "") -> DataError:
        return DataError(f"{purpose} needs individual rows, which a correlation matrix does not have.{remedy}")


@guided
def from_correlation(corr: Any, nobs: int, mean: Any = None, std: Any = None) -> CorrelationSource:
    """Use a correlation matrix as the data of any model or diagnostic.

    Parameters
    ----------
    corr : DataFrame
        Labelled by variable. One triangle may be left empty.
    nobs : int
        The number of rows behind it.
    mean, std : Series, dict or sequence, optional
        Without ``std`` (divisor n - 1), coefficients are per standard deviation. Without
        ``mean`` the intercept is NaN, and predictions and uncentred COLLIN are refused.

    Examples
    --------
    >>> moments = mc.from_correlation(hald.corr(), nobs=13)
    >>> mc.vif("y ~ .", moments).to_frame()["vif"].round(1).tolist()
    [38.5, 254.4, 46.9, 282.5]
    """
    nobs = whole("nobs", nobs, 2)
    names, matrix = _matrix(corr)
    eigenvalues, vectors = np.linalg.eigh(matrix)
    if eigenvalues[0] < -NEGATIVE_BY_ROUNDING:
        raise DataError(
            f"No data have these correlations: the matrix has the negative eigenvalue {eigenvalues[0]:.2g}. "
            "Check it for a typing error, or give more decimals. Pairwise correlations can contradict each other "
            "too, and then only complete rows will do."
        )
    real = eigenvalues > STORED_ROUNDING * len(names)
    if real.sum() >= nobs:
        raise DataError(f"{nobs} rows cannot give {real.sum()} independent variables. Check nobs.")
    if mean is not None and std is None:
        raise DataError("The means can be used only with the standard deviations. Pass std= too.")
    means, deviations = _each(mean, names, "mean", 0.0), _each(std, names, "std", 1.0)
    if (deviations <= 0).any():
        raise DataError(f"std must be positive, but is {deviations.min()} for {names[int(deviations.argmin())]!r}.")
    root = triangle((vectors[:, real] * np.sqrt(eigenvalues[real])).T) * deviations * np.sqrt(nobs - 1)
    moments = Moments(nobs, float(nobs), 0.0, means, root, has_means=mean is not None)
    return CorrelationSource(names, moments, std is not None)


def _matrix(corr: Any) -> tuple[list[str], Array]:
    table = Table(corr)
    refuse_unsplit_lines(table)
    names, labels = table.header.names, [str(label) for label in table.index]
    if len(names) != len(labels) or not names:
        raise DataError(
            f"corr must be square, but has {len(labels)} rows and {len(names)} columns. "
            "If its first column holds the names, read it with index_col=0."
        )
    order = list(range(len(names)))
    if sorted(labels) == sorted(names):
        order = [labels.index(name) for name in names]
    try:
        matrix = np.column_stack([table.column(j).to_numpy(dtype=float, na_value=np.nan) for j in range(len(names))])
    except (TypeError, ValueError) as error:
        raise DataError(f"corr must hold only numbers: {error}.") from error
    matrix = np.where(np.isnan(matrix[order]), matrix[order].T, matrix[order])
    for problem, wrong in [
        ("is missing or beyond 1", ~(np.abs(matrix) <= 1 + ENTRY_ROUNDING)),
        ("is not 1", np.diag(np.abs(np.diag(matrix) - 1) > ENTRY_ROUNDING)),
        ("differs between the two triangles", np.abs(np.nan_to_num(matrix) - np.nan_to_num(matrix.T)) > ENTRY_ROUNDING),
    ]:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise DataError(f"corr is not a correlation matrix: the entry for {names[i]!r} and {names[j]!r} {problem}.")
    return names, (matrix + matrix.T) / 2


def _each(values: Any, names: list[str], what: str, default: float) -> Array:
    if values is None:
        return np.full(len(names), default)
    if isinstance(values, dict | pd.Series):
        values = pd.Series(values).rename(str).reindex(names)
    result = np.asarray(pd.to_numeric(np.ravel(values), errors="coerce"), dtype=float)
    if len(result) != len(names) or not np.isfinite(result).all():
        raise DataError(f"{what} must give a finite number for each of the {len(names)} variables.")
    return result
