"""Predictors known only through the covariance V of their slopes. R is V^-1 scaled to a unit diagonal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.inference.first_stage import WEAK
from mcdiag.core.inference.information import Root, require_invertible, root_of_inverse
from mcdiag.core.linalg import Array, triangle
from mcdiag.core.moments.moments import STORED_ROUNDING, Moments
from mcdiag.design.layout import Layout
from mcdiag.design.predictors import Fact, Predictors
from mcdiag.errors import DataError, McdiagError
from mcdiag.formula.header import is_intercept_name
from mcdiag.slips import guided
from mcdiag.wording import agreeing, counted, in_prose, listing

MANY_ROWS = 10**6  # stands in for an unknown count, so that no equation is put down to chance
ASYMMETRY = 1e-6  # between the two triangles, as a correlation
_IMPLIED = (
    "Correlations and equations are those that this covariance implies. They describe the columns as the fit weights "
    "or transforms them, and may differ from those in the data."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Estimates(Predictors):
    """The root of the moments is one of V^-1. It has no means, and its scale is not that of the rows."""

    def __repr__(self) -> str:
        return f"<covariance of {counted(len(self.layout.names), 'slope')}>"


def estimates(
    root: Root,
    names: Sequence[str],
    terms: Sequence[str],
    nobs: int | None,
    facts: Iterable[Fact],
    first_stage: Mapping[str, float] | None = None,
) -> Estimates:
    """``terms`` has the term of each column. The columns are put in the order of their terms."""
    if not len(names):
        raise DataError("This model has no predictors.")
    owners, labels = pd.factorize(np.array(terms, dtype=object))
    order = np.argsort(owners, kind="stable")
    layout = Layout([names[j] for j in order], list(labels), np.cumsum([0, *np.bincount(owners)]), "Intercept")
    count = MANY_ROWS if nobs is None else max(nobs, len(names) + 1)  # a row may inform several equations
    matrix = triangle(root.matrix[:, order])
    moments = Moments(
        count,
        float(count),
        0.0,
        np.zeros(len(names) + 1),
        np.column_stack([matrix, np.zeros(len(matrix))]),
        stored_rounding=np.append(root.rounding[order], STORED_ROUNDING),
        has_means=False,
    )
    first_stage = first_stage or {}
    facts = (*facts, *_what_the_figures_are(first_stage))
    return Estimates(layout=layout, about_means=moments, given_facts=facts, first_stage=first_stage)


def _what_the_figures_are(first_stage: Mapping[str, float]) -> list[Fact]:
    if not first_stage:
        return [("Figures", _IMPLIED)]
    names = listing(first_stage)
    figures = (
        f"The fit is instrumented, so every figure uses the first stage's fitted values of {names}, and not "
        f"{agreeing(first_stage, 'the column', 'the columns')} in the data. The implied correlations also "
        "allow for any weights or fixed effects."
    )
    strengths = listing(f"{in_prose(statistic)} for {name}" for name, statistic in first_stage.items())
    return [
        ("Figures", figures),
        ("Instruments", f"The first-stage F is {strengths}. Below {WEAK:g} they count as weak."),
    ]


@guided
def from_covariance(cov: pd.DataFrame, terms: Mapping[str, Sequence[str]] | None = None) -> Estimates:
    """Use the covariance V of any model's slopes as the source of a diagnostic.

    R is V^-1 scaled to a unit diagonal, as in R's car. The result goes to ``vif``, ``pca``,
    ``diagnose`` and ``collin(center=True)``.

    Parameters
    ----------
    cov : DataFrame
        Labelled by coefficient. It should be the model-based covariance, not a sandwich, of a model
        with a constant. A row called Intercept, (Intercept), const or _cons is left out. Leave
        out thresholds and scale parameters yourself.
    terms : dict, optional
        Maps a term to its columns, which then share a generalised VIF. Any other column is a term of its own.

    Examples
    --------
    >>> cov = mc.ols("y ~ .", hald).fit().cov_params()
    >>> mc.vif(mc.from_covariance(cov)).to_frame()["vif"].round(1).tolist()
    [38.5, 254.4, 46.9, 282.5]
    >>> mc.vif(mc.from_covariance(cov, {"silicates": ["x2", "x4"]})).to_frame()["df"].to_dict()
    {'x1': 1, 'silicates': 2, 'x3': 1}
    """
    labels, matrix = _labelled_matrix(cov)
    slopes = [j for j, label in enumerate(labels) if not is_intercept_name(label)]
    if not slopes:
        raise DataError("cov has no slopes, only an intercept.")
    require_invertible(matrix)
    names = [labels[j] for j in slopes]
    facts = [("Source", f"the covariance of {counted(len(names), 'slope')}")]
    if intercepts := [label for label in labels if label not in names]:
        facts.append(("Left out", f"{listing(intercepts)}, as the intercept"))
    return estimates(root_of_inverse(matrix[np.ix_(slopes, slopes)]), names, _term_of_each(names, terms), None, facts)


def _labelled_matrix(cov: Any) -> tuple[list[str], Array]:
    if not isinstance(cov, pd.DataFrame):
        raise McdiagError(
            f"cov must be a DataFrame labelled by coefficient, not {type(cov).__name__}. "
            "For an array, pass pd.DataFrame(cov, index=names, columns=names)."
        )
    if cov.index.nlevels > 1 or cov.columns.nlevels > 1:
        raise DataError("cov has several levels of labels. Pass one part of the model, as cov.loc[part, part].")
    names, rows = [str(name) for name in cov.columns], [str(name) for name in cov.index]
    if not names or sorted(rows) != sorted(names) or len(set(names)) < len(names):
        raise DataError(
            "cov must be square, with each coefficient's name once among its rows and once among its columns. "
            "If its first column holds the names, read it with index_col=0."
        )
    try:
        matrix = cov.to_numpy(dtype=float, na_value=np.nan)[[rows.index(name) for name in names]]
    except (TypeError, ValueError) as error:
        raise DataError(f"cov must hold only numbers: {error}.") from error
    _refuse_entries(~np.isfinite(matrix), names, "is missing or infinite")
    _refuse_entries(np.diag(np.diag(matrix) <= 0), names, "is not positive")
    errors = np.sqrt(np.diag(matrix))
    _refuse_entries(abs(matrix - matrix.T) > ASYMMETRY * np.outer(errors, errors), names, "differs between triangles")
    return names, matrix


def _refuse_entries(wrong: Any, names: list[str], problem: str) -> None:
    if wrong.any():
        i, j = np.argwhere(wrong)[0]
        raise DataError(f"cov is not a covariance matrix: the entry for {names[i]!r} and {names[j]!r} {problem}.")


def _term_of_each(names: list[str], terms: Any) -> list[str]:
    if terms is None:
        return names
    if not isinstance(terms, Mapping):
        raise McdiagError("terms must map each term to its columns, such as {'g': ['g[T.b]', 'g[T.c]']}.")
    term_of: dict[str, str] = {}
    for term, given in terms.items():
        columns = [str(column) for column in given] if pd.api.types.is_list_like(given) else [str(given)]
        if not columns:
            raise McdiagError(f"The term {term!r} has no columns. Give it some, or leave it out of terms.")
        for column in columns:
            if column not in names:
                raise McdiagError(f"The term {term!r} names {column!r}, but the slopes in cov are {listing(names)}.")
            if column in term_of:
                raise McdiagError(f"{column!r} is in terms twice. A column belongs to one term.")
            term_of[column] = str(term)
    if clashes := [name for name in names if name not in term_of and name in term_of.values()]:
        raise McdiagError(f"The term {clashes[0]!r} has the name of a column that is not in it. Rename the term.")
    return [term_of.get(name, name) for name in names]
