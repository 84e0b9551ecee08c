"""Dependencies among the predictors, as equations in their own units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcdiag.core.inference import FTest, Inference
from mcdiag.core.inflation import owners
from mcdiag.core.linalg import Array, Indices, lengths
from mcdiag.core.moments import SINGLE_ROUNDING, Moments
from mcdiag.core.rank import Relation
from mcdiag.core.relations import find_relations
from mcdiag.design.estimates import Estimates
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.diagnosis.causes import Sum, are_dummies, cause
from mcdiag.diagnostics.diagnosis.equation import equation, equation_up_to_a_constant
from mcdiag.errors import warn
from mcdiag.wording import in_prose, listing, probability

NEARLY_AS_TIGHT, ROUNDED_AS_TIGHT = 1.5, 1.1  # how much wider an equation may be, solved for another column or rounded
SINGLE_DIGITS = 5  # that an exact relation among float32 columns can be trusted to
NEAR_CONSTANT = 1e-5  # a standard deviation, as a share of the mean


@dataclass(frozen=True, eq=False, repr=False)
class Dependency:
    """A relation among predictors: ``coefficients`` times their columns is close to ``constant``.

    The coefficients have no more digits than the data can tell, and ``sd`` says how close.
    ``f_test`` is the joint test of the ``terms``, which can matter together though none does alone.
    ``cause`` is None unless it is a known one. Where only the covariance of the slopes is known, ``constant``
    is NaN, and so is the ``sd`` of a near dependency.

    Examples
    --------
    >>> (total,) = mc.diagnose("y ~ .", hald).dependencies
    >>> total.equation
    'x1 + x2 + x3 + x4 = 97.4 +/- 1'
    >>> total.cause
    'total of parts'
    """

    terms: list[str]
    columns: list[str]
    _weights: Array
    constant: float
    sd: float
    exact: bool
    cause: str | None
    equation: str
    f_test: FTest | None

    @property
    def coefficients(self) -> "pd.Series[float]":
        """In original units, indexed by design column."""
        return pd.Series(self._weights, self.columns, copy=True)

    @property
    def remarks(self) -> str:
        """The cause and the joint test, in words."""
        kind = "Exact" if self.exact else "Near"
        text = f"{kind} dependence" + (f" ({self.cause})." if self.cause else ".")
        if (test := self.f_test) is not None and test.is_beyond_covariance:
            text += " This covariance cannot test these terms together."
        elif test is not None and test.df_num:
            text += (
                f" Joint test: F({test.df_num}, {test.df_denom:.0f}) = {in_prose(test.fvalue)}, "
                f"{probability(test.pvalue)}."
            )
        return text

    def __repr__(self) -> str:
        return f"{self.equation}\n{self.remarks}"


def find_dependencies(predictors: Predictors, inference: Inference | None, most: int) -> list[Dependency]:
    """Exact ones first, then up to ``most`` near ones, tightest first."""
    view = predictors.for_collinearity
    moments = view.solution.moments
    relations = find_relations(view.solution, owners(view.starts), most)
    taken = {int(j) for relation in relations for j in relation.columns}
    flat = np.flatnonzero(moments.lengths[:-1] < NEAR_CONSTANT * moments.raw_lengths[:-1])
    relations += [Relation(int(j), flat[:0], np.zeros(0), 1.0) for j in flat if j not in taken]
    return [describe(predictors, moments, view.columns, relation, inference) for relation in relations]


def exact_equations(predictors: Predictors) -> list[str]:
    """An equation for each aliased column."""
    moments, columns = predictors.as_fitted, np.arange(predictors.as_fitted.width)
    return [
        describe(predictors, moments, columns, relation, None).equation for relation in predictors.solution.relations
    ]


def warn_of_aliasing(predictors: Predictors) -> None:
    if aliased := [predictors.layout.names[j] for j in predictors.solution.aliased]:
        warn(
            f"Exact dependence: {listing(exact_equations(predictors), most=5)}. The coefficient of "
            f"{listing(aliased)} is set to 0. Remove one column of each equation."
        )


def describe(
    predictors: Predictors, moments: Moments, places: Indices, relation: Relation, inference: Inference | None
) -> Dependency:
    """``places`` are the design positions of the columns of ``moments``."""
    layout, relation = predictors.layout, _for_a_measurement(moments, relation)
    slopes, constant = relation.in_original_units(moments)
    order = np.argsort(relation.columns)
    local, weights = relation.columns[order], np.append(-slopes, 1.0)[order]
    term_of = layout.owners
    terms = np.unique(term_of[places[local]])
    names = [layout.names[j] for j in places[local]]
    sd = 0.0
    if relation.gap:
        weights, sd = _simplest(moments, local, weights)
        constant = float(weights @ moments.means[local])
    elif relation.rounding(moments) >= SINGLE_ROUNDING:
        weights = np.array([float(f"{weight:.{SINGLE_DIGITS}g}") for weight in weights])
        constant = float(f"{constant:.{SINGLE_DIGITS}g}")
    target = int(np.flatnonzero(local == relation.target)[0])
    if isinstance(predictors, Estimates):
        constant, sd = np.nan, np.nan if relation.gap else 0.0
        text = equation_up_to_a_constant(names, weights, target, exact=not relation.gap)
    else:
        text = equation(names, weights, target, constant, sd)
    return Dependency(
        terms=[layout.terms[term] for term in terms],
        columns=names,
        _weights=weights,
        constant=constant,
        sd=sd,
        exact=not relation.gap,
        cause=cause(predictors, Sum(moments, local, weights, constant, exact=not relation.gap), terms),
        equation=_within_effects(predictors, places[local], text),
        f_test=None if inference is None else inference.joint(np.flatnonzero(np.isin(term_of, terms))),
    )


def _within_effects(predictors: Predictors, columns: Indices, written: str) -> str:
    """With fixed effects, a relation holds only once they are taken out."""
    if predictors.effects is None:
        return written
    if len(columns) == 1:
        return f"{predictors.layout.names[columns[0]]} {predictors.effects.why_constant(int(columns[0]))}"
    return f"{written}, within {listing(predictors.effects.names)}"


def _for_a_measurement(moments: Moments, relation: Relation) -> Relation:
    """A near relation reads better solved for a measurement than for a dummy, if that is as tight."""
    measured = ~are_dummies(moments, relation.others)
    if not relation.gap or not measured.any() or not are_dummies(moments, relation.columns)[-1]:
        return relation
    target = int(relation.others[(np.abs(relation.weights) * measured).argmax()])
    solved = Relation.fit(moments, target, relation.columns[relation.columns != target])
    return solved if solved.gap < NEARLY_AS_TIGHT * relation.gap else relation


def _simplest(moments: Moments, columns: Indices, weights: Array) -> tuple[Array, float]:
    """The weights to as few digits as keep the equation nearly as tight, and its standard deviation then."""
    options = np.array([[float(f"{weight:.{digits}g}") for digits in range(2, 18)] for weight in weights])
    spreads = lengths(moments.root[:, columns] @ options)
    best = int(np.argmax(spreads <= ROUNDED_AS_TIGHT * spreads[-1]))
    return options[:, best], float(spreads[best] * moments.deviations[columns[0]] / moments.lengths[columns[0]])
