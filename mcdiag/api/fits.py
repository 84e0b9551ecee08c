"""What the public functions that refit or test make of the fits and formulas that they accept."""

from dataclasses import replace
from typing import Any

from mcdiag.adapters.kinds import is_outside_fit, kind_of_fit
from mcdiag.adapters.statsmodels_weighted import GENERALISED, LEAST_SQUARES
from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.api.sources import is_table, read_source
from mcdiag.arguments import require_known
from mcdiag.core.search.selection import FROM_EMPTY, SCREENS
from mcdiag.design.code import literal
from mcdiag.design.design import Design, require_response
from mcdiag.design.predictors import Predictors
from mcdiag.design.row_options import ROW_OPTIONS
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.models.glm.results import GLMResults
from mcdiag.models.glm.wrapping import diagnosis_of_outside_glm, wrapped_glm
from mcdiag.models.ols.arrays import LazyModel
from mcdiag.models.ols.model import model_for
from mcdiag.models.ols.results import OLSResults
from mcdiag.models.ols.wrapping import wrapped
from mcdiag.remedies.selection.result import Selection
from mcdiag.remedies.selection.selector import CRITERIA, Selector, read_rules
from mcdiag.results.restricted import RestrictedResults
from mcdiag.results.results import Results
from mcdiag.slips import Guided


def as_own(result: Any) -> OLSResults | GLMResults:
    """One of statsmodels' fits, as mcdiag's."""
    if isinstance(result, OLSResults | GLMResults):
        return result
    if isinstance(result, Guided):
        raise McdiagError("This is mcdiag's own, and wrap is for statsmodels' fits. Leave wrap out.")
    return wrapped_glm(result) if kind_of_fit(result) in GENERALISED else wrapped(result)


def as_fit(result: Any) -> Fit:
    result = result.results if isinstance(result, Selection) else result
    if isinstance(result, Fit | Results):
        return result if isinstance(result, Fit) else result.underlying
    if isinstance(result, Guided) or not is_outside_fit(result):
        raise McdiagError("Give fitted models as separate arguments, as in mc.compare(fit, fit.ridge()).")
    return as_own(result).underlying


def selection_of(source: Any, data: Any, options: dict[str, Any], rows: dict[str, Any]) -> Selection:
    """``options`` are those of a fit's ``select``."""
    require_known(rows, (*ROW_OPTIONS, *options))
    if isinstance(data, str) and data in CRITERIA:
        raise McdiagError(f'The second argument is the data for a formula. Write criterion="{data}".')
    if data is None and not rows and (fit := _selectable(source, options["criterion"])) is not None:
        return fit.select(**options)
    predictors = read_source(source, data, rows)
    rules = read_rules(predictors.layout.terms, **options)
    has_response = isinstance(predictors, Design) and predictors.formula.response is not None
    if isinstance(predictors, Design) and has_response and isinstance(source, str | LazyModel | Selection):
        if rules.criterion not in SCREENS:
            _require_room(require_response(predictors), rules)
        return Selection(predictors, Selector(rules), _least_squares_fit)
    is_model = has_response or not (isinstance(source, str | Selection) or is_table(source))
    if rules.criterion not in SCREENS:
        lack = "this kind of model is not fitted again here" if is_model else "there is no response"
        raise McdiagError(
            f'criterion={rules.criterion!r} compares fits, and {lack}. Use "vif" or "correlation", or select from '
            "a fit of mc.ols or mc.glm."
        )
    _refuse_cluster(rows)
    if is_model and not has_response and isinstance(predictors, Design):
        predictors = _without_formula(predictors)
    return Selection(predictors, Selector(rules), None, is_model)


def _selectable(source: Any, criterion: str) -> OLSResults | GLMResults | None:
    """One of mcdiag's fits for the source, if it can be one. A screen can do without."""
    source = getattr(source, "results", None) if isinstance(source, Selection) else source
    if isinstance(source, OLSResults | GLMResults):
        return source
    if kind_of_fit(source) not in (*LEAST_SQUARES, *GENERALISED) or hasattr(source, "fit"):
        return None
    try:
        return as_own(source)
    except McdiagError:
        if criterion not in SCREENS:
            raise
        return None


def _refuse_cluster(rows: dict[str, Any]) -> None:
    if "cluster" in rows:
        raise McdiagError("cluster applies to the errors of a fit, and there is no response. Leave it out.")


def _require_room(design: Design, rules: Rules) -> None:
    if rules.direction not in FROM_EMPTY and not design.has_error_df:
        raise DataError(
            f"direction={rules.direction!r} starts from the fit of all the terms, and there are too few rows for it. "
            'Use direction="forward", or criterion="vif".'
        )


def _least_squares_fit(design: Design) -> OLSResults:
    """Of the terms that a selection kept. It remembers the fit of them all, if there are rows enough for one."""
    selection = design.history[-1].replay
    if design.full_fit is None and selection is not None and selection.parent.has_error_df:
        design = replace(design, full_fit=model_for(selection.parent).quiet_fit().underlying)
    return model_for(design).fit()


def _without_formula(design: Design) -> Predictors:
    """The formula made for another library's columns does not say how they are related, as their labels do."""
    return Predictors(
        layout=design.layout, about_means=design.about_means, effects=design.effects, given_facts=tuple(design.facts())
    )


def diagnosis_of(source: Any, data: Any, question: Question, rows: dict[str, Any]) -> Diagnosis:
    require_known(rows, ROW_OPTIONS)
    if isinstance(source, Results) and source.underlying.estimator.is_shrunken:
        raise McdiagError("A diagnosis describes least squares, not a shrunken fit. Pass its formula and data.")
    if isinstance(source, RestrictedResults) and data is None and not rows:
        return source.diagnose(question.expected_signs, focus=question.focus)
    if data is None and not rows and (found := _with_tests(source)) is not None:
        fit, setup = found
        return Diagnosis.of(fit.underlying, question, UserCode("fit", setup))
    if data is None and not rows and kind_of_fit(source) in GENERALISED:
        return diagnosis_of_outside_glm(source, question)
    predictors, user_code = read_source(source, data, rows), _user_code(source, rows)
    if isinstance(predictors, Design) and predictors.formula.response is not None:
        if predictors.has_error_df and not predictors.as_fitted.constant[-1]:
            return Diagnosis.of(model_for(predictors).quiet_fit().underlying, question, user_code)
    else:
        _refuse_cluster(rows)
    return Diagnosis(predictors, None, question, user_code)


def _with_tests(source: Any) -> tuple[OLSResults | GLMResults, str] | None:
    """One of mcdiag's fits for the source if it can be one, and the line of code that makes it."""
    if isinstance(source, Selection):
        return (source.results, "fit = fit.results") if hasattr(source, "results") else None
    if isinstance(source, OLSResults | GLMResults):
        return source, ""
    return (wrapped(source), "fit = mc.wrap(fit)") if kind_of_fit(source) in LEAST_SQUARES else None


def _user_code(source: Any, rows: dict[str, Any]) -> UserCode:
    """The arguments that were given, as the calls in a diagnosis repeat them."""
    typed = {name: literal(value) for name, value in rows.items() if isinstance(value, str) or name == "cluster"}
    options = "".join(f", {name}={typed.get(name, name)}" for name, value in rows.items() if value is not None)
    if isinstance(source, str):
        arguments = f"{literal(source)}, data{options}"
        return UserCode(arguments, f"fit = mc.ols({arguments}).fit()")
    if isinstance(source, LazyModel):
        return UserCode("fit", "fit = fit.fit()")
    return UserCode(f"data{options}" if is_table(source) else "fit", None)
