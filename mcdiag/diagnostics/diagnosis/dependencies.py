"""Dependencies among the predictors, as equations in their own units."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcdiag.core.collinearity.inflation import MODERATE, owners
from mcdiag.core.collinearity.relations import find_relations
from mcdiag.core.inference.wald import LEVEL, FTest, Inference
from mcdiag.core.linalg import Array, Indices, lengths
from mcdiag.core.moments.moments import SINGLE_ROUNDING, Moments
from mcdiag.core.solve.rank import Relation, solve
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.design.sources.from_covariance import Estimates
from mcdiag.diagnostics.diagnosis.causes import IN_WORDS, UNCENTRED, Causes, Sum, are_dummies, overlapping
from mcdiag.diagnostics.diagnosis.equation import Member, equation, equation_up_to_a_constant
from mcdiag.errors import warn
from mcdiag.report.blocks import Item
from mcdiag.wording import agreeing, degrees, in_prose, listing, percent, probability, set_to_zero

NEARLY_AS_TIGHT, ROUNDED_AS_TIGHT = 1.5, 1.1  # how much wider an equation may be, solved for another column or rounded
SINGLE_DIGITS = 5  # that an exact relation among float32 columns can be trusted to
NEAR_CONSTANT = 1e-5  # a standard deviation, as a share of the mean
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five"}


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
    _response: str  # empty if the joint test is not worth printing
    _has_others: bool  # whether the joint test holds other terms fixed
    _of_whole_terms: str | None  # what it says, if it involves a factor or another term of several columns
    _spoken: list[str]  # the columns, as a sentence names them
    _determined: list[str]  # the columns with a high VIF; the others only help to determine them
    _alike: list[str]  # the terms that share a variable, if that is the cause

    @property
    def coefficients(self) -> "pd.Series[float]":
        """In original units, indexed by design column."""
        return pd.Series(self._weights, self.columns, copy=True)

    @property
    def remarks(self) -> str:
        """What it means, its cause and the joint test, in words."""
        count = _NUMBERS.get(len(self.columns), f"{len(self.columns):,}")
        return " ".join([self._meaning(f"These {count} predictors"), *self._cause_in_words(), *self._test_in_words()])

    def item(self) -> Item:
        """:meta private:"""
        return Item(self.remarks, self.equation if self._reads_well else "", wraps=True)

    @staticmethod
    def explained(found: list["Dependency"]) -> tuple[list[str], list[Item]]:
        """Sentences about all of them, and a point for each kind, so that what several share is said once.

        :meta private:
        """
        if len(found) == 1:
            return [], [found[0].item()]
        kinds: dict[str, list[Dependency]] = {}
        for each in found:
            text = " ".join([each._meaning("In each of these equations, the predictors"), *each._cause_in_words()])
            kinds.setdefault(text if each._reads_well else each.remarks, []).append(each)
        items = []
        for text, (first, *others) in kinds.items():
            if not first._reads_well:
                items.append(first.item())
                continue
            if not others:
                text = " ".join([first._meaning(listing(first._spoken)), *first._cause_in_words()])
            items.append(Item(text, first.line_in_brief(), wraps=True, more=[each.line_in_brief() for each in others]))
        tested = [each for each in found if each._reads_well and each.line_in_brief() != each.equation]
        if not tested:
            return [], items
        question = f"whether the terms of an equation together help to explain {tested[0]._response}"
        return [f"A joint test asks {question}, once the other terms are in the model."], items

    def __repr__(self) -> str:
        return f"{self.item().code}\n{self.remarks}".lstrip()

    @property
    def _helpers(self) -> list[str]:
        if self.exact or len(self.columns) < 3 or not self._determined:
            return []
        return [name for name in self._spoken if name not in self._determined]

    @property
    def _reads_well(self) -> bool:
        return self._of_whole_terms is None or (self.exact and len(self.columns) == len(self.terms))

    @property
    def _test(self) -> FTest | None:
        """The joint test, if it is worth printing."""
        is_joint = len(self.terms) > 1 and self.f_test is not None and self.f_test.df_num > 0
        return self.f_test if is_joint and self._response else None

    def _meaning(self, all_of_them: str) -> str:
        if self._of_whole_terms:
            return self._of_whole_terms
        if len(self.columns) == 1:
            return f"{self._spoken[0]} {'has no variation of its own' if self.exact else 'hardly varies'}."
        if self._helpers and len(self._determined) == 1:
            return f"{listing(self._helpers)} nearly determine {self._determined[0]}."
        if self._helpers:
            return f"{listing(self._determined)} nearly determine each other, with help from {listing(self._helpers)}."
        return f"{all_of_them} {'exactly' if self.exact else 'nearly'} determine each other."

    def _cause_in_words(self) -> list[str]:
        if 0 < len(self._alike) < len(self.terms):
            return [f"That is because {listing(self._alike)} are built from the same variable."]
        return [IN_WORDS[self.cause]] if self.cause in IN_WORDS else []

    def _test_in_words(self) -> list[str]:
        if self._test is None:
            return []
        is_plain = self._of_whole_terms is None and not self._helpers and len(self._alike) in (0, len(self.terms))
        return [_joint_test(self._test, "they" if is_plain else listing(self.terms), self._response, self._has_others)]

    def line_in_brief(self) -> str:
        """The equation, and its test.

        :meta private:
        """
        if self._test is None or self._test.is_beyond_covariance:
            return self.equation
        return f"{self.equation} (joint test: {probability(self._test.pvalue)})"


def _joint_test(test: FTest, subject: str, response: str, has_others: bool) -> str:
    if test.is_beyond_covariance:
        return "These terms cannot be tested together with this type of standard error."
    finding = "help to explain" if test.pvalue < LEVEL else "add little to explaining"
    statistic = f"F({test.df_num}, {degrees(test.df_denom)}) = {in_prose(test.fvalue)}"
    given = ", once the other terms are in the model" if has_others else ""
    return f"Together {subject} {finding} {response}{given} ({statistic}, {probability(test.pvalue)})."


def worth_showing(dependencies: list[Dependency], inflated: Collection[str]) -> list[Dependency]:
    """One for each set of terms, if it involves one of the ``inflated`` ones."""
    first_of_each: dict[tuple[str, ...], Dependency] = {}
    for dependency in dependencies:
        if any(term in inflated for term in dependency.terms):
            first_of_each.setdefault(tuple(dependency.terms), dependency)
    return list(first_of_each.values())


def find_dependencies(predictors: Predictors, inference: Inference | None, most: int) -> list[Dependency]:
    """Exact ones first, then up to ``most`` near ones, tightest first."""
    view, causes = predictors.for_collinearity, Causes(predictors)
    moments = view.solution.moments
    return [describe(causes, moments, view.columns, found, inference) for found in _relations(predictors, most)]


def dependency_weights(predictors: Predictors) -> Array:
    """A row for every dependency, with its coefficients on the columns of ``for_collinearity``."""
    moments = predictors.for_collinearity.solution.moments
    relations = _relations(predictors, predictors.as_fitted.width)
    weights = np.zeros((len(relations), moments.width))
    for row, relation in zip(weights, relations, strict=True):
        written = _as_written(moments, _for_a_measurement(moments, relation))[0]
        row[written.columns] = written.weights
    return weights


def _relations(predictors: Predictors, most: int) -> list[Relation]:
    view = predictors.for_collinearity
    moments = view.solution.moments
    relations = find_relations(view.solution, owners(view.starts), most)
    taken = {int(j) for relation in relations for j in relation.columns}
    flat = np.flatnonzero(moments.lengths[:-1] < NEAR_CONSTANT * moments.raw_lengths[:-1])
    return relations + [Relation(int(j), flat[:0], np.zeros(0), 1.0) for j in flat if j not in taken]


def exact_equations(predictors: Predictors) -> list[str]:
    """An equation for each aliased column."""
    moments, columns = predictors.as_fitted, np.arange(predictors.as_fitted.width)
    causes = Causes(predictors)
    return [describe(causes, moments, columns, relation, None).equation for relation in predictors.solution.relations]


def warn_of_aliasing(predictors: Predictors) -> None:
    if aliased := [predictors.layout.names[j] for j in predictors.solution.aliased]:
        warn(
            f"Exact dependence: {listing(exact_equations(predictors), most=5)}. The {set_to_zero(aliased)}. "
            "Remove one column of each equation."
        )


def describe(
    causes: Causes, moments: Moments, places: Indices, relation: Relation, inference: Inference | None
) -> Dependency:
    """``places`` are the design positions of the columns of ``moments``."""
    predictors, relation = causes.predictors, _for_a_measurement(moments, relation)
    written, sd = _as_written(moments, relation)
    layout = predictors.layout
    local = written.columns
    weights = written.weights
    constant = written.constant
    terms = np.unique(layout.owners[places[local]])
    names = [layout.names[j] for j in places[local]]
    spoken = [predictors.spoken(name) for name in names]
    target = int(np.flatnonzero(local == relation.target)[0])
    sizes = np.abs(weights) * moments.lengths[local]
    members = list(map(Member, spoken, map(layout.term_of, places[local]), weights.tolist(), sizes.tolist()))
    if isinstance(predictors, Estimates) and relation.gap:
        sd = np.nan
    if predictors.has_means:
        text = equation(members, target, constant, sd)
    else:
        constant = np.nan
        text = equation_up_to_a_constant(members, target, exact=not relation.gap)
    cause, labels = causes.of(replace(written, constant=constant), terms), [layout.terms[term] for term in terms]
    alike = overlapping(predictors, labels) if isinstance(predictors, Design) and cause == UNCENTRED else []
    vifs = causes.vifs[places[local]] if relation.gap else np.full(len(names), np.inf)
    return Dependency(
        terms=labels,
        columns=names,
        _weights=weights,
        constant=constant,
        sd=sd,
        exact=not relation.gap,
        cause=cause,
        equation=_within_effects(predictors, places[local], text),
        f_test=None if inference is None else inference.joint(layout.columns_of(terms)),
        _response=_tested_response(predictors, inference),
        _has_others=len(terms) < len(layout.terms),
        _of_whole_terms=_of_whole_terms(predictors, moments, places, relation),
        _spoken=spoken,
        _determined=[name for name, vif in zip(spoken, vifs, strict=True) if vif >= MODERATE],
        _alike=alike,
    )


def _as_written(moments: Moments, relation: Relation) -> tuple[Sum, float]:
    """In original units, with no more digits than the data can tell, and its standard deviation."""
    slopes, constant = relation.in_original_units(moments)
    order = np.argsort(relation.columns)
    columns = relation.columns[order]
    weights = np.append(-slopes, 1.0)[order]
    sd = 0.0
    if relation.gap:
        weights, sd = _simplest(moments, columns, weights)
        constant = float(weights @ moments.means[columns])
    elif relation.rounding(moments) >= SINGLE_ROUNDING:
        weights = np.array([float(f"{weight:.{SINGLE_DIGITS}g}") for weight in weights])
        constant = float(f"{constant:.{SINGLE_DIGITS}g}")
    return Sum(moments, columns, weights, constant, exact=not relation.gap), sd


def _tested_response(predictors: Predictors, inference: Inference | None) -> str:
    has_error = inference is not None and not inference.is_perfect
    return str(predictors.formula.response) if has_error and isinstance(predictors, Design) else ""


def _of_whole_terms(predictors: Predictors, moments: Moments, places: Indices, relation: Relation) -> str | None:
    """A factor is spoken of as one thing: how much it explains, with all its columns."""
    layout, columns = predictors.layout, relation.columns
    term_of, alone = layout.owners[places], layout.stands_alone[places]
    if alone[columns].all() or len(columns) == 1:
        return None
    # The subject is from the term with the fewest columns: the target if it can be, and otherwise the heaviest.
    widths = np.bincount(term_of)[term_of[columns]]
    subject = int(columns[np.lexsort((-np.append(np.abs(relation.weights), np.inf), widths))[0]])
    others = np.setdiff1d(term_of[columns], [term_of[subject]])
    if not len(others):
        return f"Some columns of {layout.term_of(places[subject])} exactly determine each other."
    explaining, own = np.flatnonzero(np.isin(term_of, others)), np.flatnonzero(term_of == term_of[subject])
    who = listing(predictors.spoken(layout.terms[term]) for term in others)
    what = predictors.spoken(layout.term_of(places[subject]))
    if not relation.gap:
        is_whole = solve(moments.take(np.append(explaining, own))).rank == solve(moments.take(explaining)).rank
        return f"{who} exactly {agreeing(others, 'determines', 'determine')} {what if is_whole else f'part of {what}'}."
    if not alone[subject]:
        return f"{who} nearly {agreeing(others, 'determines', 'determine')} part of {what}."
    share = 1 - solve(moments.take(explaining, response=subject)).remainder ** 2
    return f"{who} {agreeing(others, 'explains', 'explain')} {percent(share)} of the variance of {what}."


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
    root = moments.root[:, columns]
    widest = ROUNDED_AS_TIGHT * lengths(root @ weights[:, None])[0]
    for digits in range(2, 18):  # with 17, nothing is rounded
        rounded = np.array([float(f"{weight:.{digits}g}") for weight in weights.tolist()])
        if (spread := lengths(root @ rounded[:, None])[0]) <= widest:
            break
    return rounded, float(spread * moments.deviations[columns[0]] / moments.lengths[columns[0]])
