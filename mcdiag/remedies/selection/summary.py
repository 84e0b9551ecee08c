"""What a selection prints: the answer first, then the reasons."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mcdiag.core.search.selection import FROM_EMPTY, SCREENS
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.screening import Rules, term_bases
from mcdiag.diagnostics.vif import largest_vif, marking_vifs
from mcdiag.formula.powers import uncentred_atoms
from mcdiag.locking import one_thread_at_a_time
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable, Text, frame_columns, label_column
from mcdiag.wording import counted, in_prose, listing

MOST_NAMED, MOST_ROWS = 40, 30
POORLY_EXPLAINED = 0.5  # an R-squared on the terms kept
_NAMES = {"vif": "VIF", "aic": "AIC", "bic": "BIC", "cp": "C(p)"}


class Outcome(Protocol):
    """What the summary reads of a selection."""

    criterion: str
    direction: str
    kept: list[str]
    dropped: list[str]

    @property
    def predictors(self) -> Predictors: ...
    @property
    def results(self) -> Any: ...
    @property
    def steps(self) -> pd.DataFrame: ...
    @property
    def representation(self) -> pd.DataFrame: ...


@one_thread_at_a_time()
def selection_blocks(
    selection: Outcome,
    predictors: Predictors,
    narrowed: Predictors,
    rules: Rules,
    misfit: str | None,
    can_refit: bool,
) -> list[Block]:
    """``narrowed`` has the terms kept. ``misfit`` names what is measured after each step, if a response is fitted."""
    blocks: list[Block] = [
        Text("", [" ".join(_answer(selection, predictors, narrowed, rules, can_refit))]),
        Facts([*predictors.facts(), *_rule_facts(rules), *_centring_facts(predictors, rules)]),
        _steps(selection, rules, misfit),
    ]
    if selection.dropped:
        blocks.append(_dropped(selection, predictors))
    if notes := list(_notes(selection, predictors, misfit)):
        blocks.append(Text("", notes))
    return blocks


def _answer(
    selection: Outcome, predictors: Predictors, narrowed: Predictors, rules: Rules, can_refit: bool
) -> Iterator[str]:
    kept, left_out = selection.kept, set(selection.dropped)
    dropped = [term for term in predictors.layout.terms if term in left_out]
    if not dropped:
        yield f"Keep every term: {listing(kept, most=MOST_NAMED)}." if kept else "There are no terms to choose from."
    elif not kept:
        yield f"Keep none of the terms. Leave out {listing(dropped)}."
    else:
        yield f"Keep {len(kept):,} of the {len(kept) + len(dropped):,} terms: {listing(kept, most=MOST_NAMED)}."
        yield f"Leave out {listing(dropped) if len(dropped) <= 8 else f'the other {len(dropped):,}'}."
    if len(kept) < 2:
        return
    judged = rules.judged(selection.predictors, narrowed)
    form = "" if judged is selection.predictors else ", in the centred form,"
    largest = {"vif": largest_vif(judged)}
    if rules.criterion == "correlation":
        every = np.ones(len(kept), dtype=bool)
        largest["correlation"] = np.triu(term_bases(rules.judged(narrowed)).correlations(every, every), 1).max()
        yield f"The largest correlation among those kept{form} is {in_prose(largest['correlation'])}."
    if largest["vif"] == np.inf:
        yield "Some of those kept reproduce each other exactly."
    else:
        yield f"The largest VIF among those kept{form} is {in_prose(largest['vif'])}."
    if largest.get(rules.criterion, -np.inf) > rules.threshold:
        name = _NAMES.get(rules.criterion, rules.criterion)
        yield f"A {name} above {in_prose(rules.threshold)} remains in terms that must stay or that others build on."
    if form:
        yield from _as_written(selection, narrowed, largest["vif"], can_refit)


def _as_written(selection: Outcome, narrowed: Predictors, centred: float, can_refit: bool) -> Iterator[str]:
    """What a table of the chosen model's VIFs will show, and how to centre it if that can be done."""
    written = in_prose(largest_vif(selection.predictors))
    if written == in_prose(centred):
        return
    yield f"The terms stay as you wrote them, and in that form the largest VIF is {written}."
    if not isinstance(narrowed, Design):
        return
    atoms = uncentred_atoms(narrowed.formula, narrowed.encoder.kinds, narrowed.has_constant)
    if not atoms or any(atoms.values()):
        return
    if can_refit:
        yield "To fit them centred, call .results.center()."
    else:
        yield f"To centre them, write {listing(f'center({atom})' for atom in atoms)} throughout the formula."


def _centring_facts(predictors: Predictors, rules: Rules) -> Iterator[tuple[str, str]]:
    if rules.judged(predictors) is not predictors:
        yield (
            "Centred form",
            "Powers and products are judged with their variables centred, if their lower terms are in the model. "
            "The tables below describe that form.",
        )


def _rule_facts(rules: Rules) -> Iterator[tuple[str, str]]:
    yield "Method", _method(rules)
    if rules.keep:
        yield "Must stay", listing(rules.keep)
    if rules.prefer:
        yield "Preferred", listing(rules.prefer)


def _method(rules: Rules) -> str:
    name, limit = _NAMES.get(rules.criterion, rules.criterion), in_prose(rules.threshold)
    if rules.criterion in SCREENS:
        if rules.direction == "forward":
            return f"Add terms in order of preference, skipping any that would bring a {name} above {limit}."
        return f"Drop terms one at a time until no {name} is above {limit}."
    if rules.direction == "exhaustive":
        return f"Find the subset of the terms with the lowest {name}."
    start = "Start with all the terms"
    if rules.direction in FROM_EMPTY:
        start = "Start with the terms that must stay" if rules.keep else "Start with no terms"
    if rules.criterion != "p":
        move = {"backward": "drop", "forward": "add"}.get(rules.direction, "add or drop")
        return f"{start}, and {move} one at a time while that lowers the {name}."
    enter, stay = rules.levels or (rules.threshold, rules.threshold)
    add, drop = f"Add a term if its p-value is at most {in_prose(enter)}", f"its p-value is above {in_prose(stay)}"
    moves = {"backward": f"Drop a term if {drop}", "forward": add}.get(
        rules.direction, f"{add}, and drop one if {drop}"
    )
    return f"{start}. {moves}."


def _steps(selection: Outcome, rules: Rules, misfit: str | None) -> PrintedTable:
    steps, name = selection.steps, _NAMES.get(rules.criterion, rules.criterion)
    headers = ["action", "term", name] if misfit is None else ["action", "term", name, misfit]
    styles = {"action": numbers.plain, "term": numbers.plain, "p": numbers.p_value}
    columns = [Column("step", steps.index, numbers.plain), *frame_columns(steps.set_axis(headers, axis=1), styles)]
    if not rules.prefer:
        notes = []
        if rules.direction == "exhaustive":
            notes.append(f"No subset has a lower {name}. The steps only show the way to it from the full model.")
        return PrintedTable("", marking_vifs(columns, "VIF"), notes).cut(
            steps.index, "the last steps", "steps", MOST_ROWS
        )
    note = "Each VIF is the largest that there would be with the term admitted."
    if rules.criterion == "correlation":
        note = "Each correlation is the term's largest with those admitted."
    is_added = steps["action"] == "add"
    return PrintedTable("", marking_vifs(columns, "VIF"), [note]).cut(
        is_added, "the terms added come first", "steps", MOST_ROWS
    )


def _dropped(selection: Outcome, predictors: Predictors) -> PrintedTable:
    frame = selection.representation
    columns = [
        label_column(frame.index, "left out"),
        label_column([term or "" for term in frame["represented_by"]], "represented by"),
        Column("correlation", frame["correlation"].to_numpy()),
        Column("R-squared", frame["r_squared"].to_numpy()),
    ]
    note = (
        "A term is represented by the kept term most correlated with it. R-squared is the share of its variance "
        "that all the kept terms explain: near 1, little is lost without it."
    )
    if predictors.layout.has_wide_terms:
        note += " For a term of several columns, the correlation is the largest canonical correlation."
    if predictors.effects is not None:
        note += " Both are of the variation within the effects."
    elif not predictors.has_constant:
        note += " Both are uncentred, as the model has no constant."
    if len(constant := frame.index[frame["r_squared"].isna()]):
        where = "in the rows used" if predictors.effects is None else "once the effects are absorbed"
        note += f" Constant {where}: {listing(constant)}."
    table = PrintedTable("", columns, [note])
    return table.cut(-frame["r_squared"].fillna(1), "the terms least well explained", "representation", MOST_ROWS)


def _notes(selection: Outcome, predictors: Predictors, misfit: str | None) -> Iterator[str]:
    criterion = selection.criterion
    if predictors.first_stage and selection.dropped:
        yield "Leaving out a regressor does not cure weak instruments, and can make valid instruments invalid."
    if predictors.is_wide and criterion == "vif" and selection.direction == "backward":
        yield (
            f"With {counted(len(predictors.layout.names), 'column')} and {counted(predictors.as_fitted.nobs, 'row')}, "
            "every VIF starts infinite, so the terms most like others went first. Many other choices would do as "
            "well; prefer=[...] says which terms you would rather have."
        )
    if predictors.is_wide and criterion in ("aic", "bic"):
        yield (
            f"With more columns than rows, {_NAMES[criterion]} tends to add terms until the fit is nearly perfect, "
            "even to noise. Judge the result by cross-validation."
        )
    explained = selection.representation["r_squared"]
    if criterion in SCREENS and len(poor := explained[explained < POORLY_EXPLAINED].sort_values().index):
        yield (
            f"The kept terms explain less than half the variance of {listing(poor)}, so some information is lost. "
            "Name any term that you need in keep=[...]."
        )
    if misfit is None:
        yield "The choice ignores any response, so a dropped term may still be the better predictor of one."
        return
    try:
        results = selection.results
    except AttributeError as why:
        yield str(why)
        return
    yield f"Chosen: {results.design.formula.text(MOST_NAMED)}"
    yield (
        "The p-values of a model chosen from the same data are optimistic: they tend to be too small. The effect of "
        "a term that is left out moves into the coefficients that stay."
    )
    if criterion in SCREENS:
        name = _NAMES.get(criterion, criterion.capitalize())
        yield f"{name} ignores the response, so it can drop the best predictor: watch the {misfit}."
    elif results.cov_type != "nonrobust":
        if criterion == "p":
            yield f"Each p-value is from a Wald test with the fit's own {results.cov_type} covariance."
        else:
            yield (
                f"{_NAMES[criterion]} takes the errors to be independent and of equal variance, which the fit's "
                f'{results.cov_type} covariance does not. select("p") uses that covariance.'
            )
