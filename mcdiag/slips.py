"""Messages that turn a beginner's slip into the right call.

Python's own name our internal classes and offer no way on. Nothing here makes a wrong call work.
"""

import difflib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

from mcdiag.arguments import TRACED, SeveralValuesError, nearest
from mcdiag.errors import ArgumentTypeError, NoSuchResultError
from mcdiag.wording import listing

P = ParamSpec("P")
T = TypeVar("T")

# What R, SAS and scikit-learn call a thing, under mcdiag's name for it.
ATTRIBUTES = {
    "params": ("coef", "coefs", "coef_", "coefficients", "intercept_", "beta"),
    "resid": ("residuals", "resids"),
    "resid_response": ("residuals", "resids"),
    "fittedvalues": ("fitted", "fitted_values", "yhat"),
    "bse": ("se", "stderr", "std_err"),
    "conf_int": ("confint",),
    "cov_params": ("vcov",),
    "rsquared": ("r2", "r_squared", "score"),
    "rmse": ("sigma",),
    "equivalents": ("alpha", "alpha_", "lam", "lambda_"),
    "penalty": ("alpha", "alpha_", "lam", "lambda_"),
    "select": ("step", "stepwise", "stepaic"),
    "subsets": ("regsubsets", "leaps"),
}
ARGUMENTS = {
    "k": ("alpha", "lam", "lambda_", "lambd", "penalty"),
    "penalty": ("alpha", "lam", "lambda_", "lambd", "k"),
    "n_components": ("ncomp", "n_comp", "k"),
    "cv": ("folds", "nfolds"),
    "seed": ("random_state",),
}
FUNCTIONS = {
    "mc.ols(formula, data).fit()": ("lm", "reg", "fit", "linearregression"),
    "mc.ols(formula, data, weights=...).fit()": ("wls",),
    'mc.glm(formula, data, family="binomial").fit()': ("logit",),
    'mc.ols(formula, data).fit().select("aic")': ("step", "stepwise", "stepaic"),
    "mc.ols(formula, data).fit().subsets()": ("regsubsets", "leaps", "subsets"),
    "mc.vif(formula, data)": ("variance_inflation_factor",),
    'mc.datasets.load("hald")': ("load", "data", "load_dataset"),
}


class Elsewhere(NamedTuple):
    """What mcdiag leaves to other libraries, and the names by which people ask for it, without their underscores."""

    advice: str
    names: str
    arguments: str = ""


ELSEWHERE = {
    "instruments": Elsewhere(
        "For instrumental variables, use linearmodels' IV2SLS or pyfixest's feols, and pass that fit to mc.diagnose().",
        "iv ivreg ivregress iv2sls tsls twosls ivgmm liml",
        "iv instrument instruments",
    ),
    "survival": Elsewhere(
        "For survival models, use lifelines' CoxPHFitter, and pass that fit to mc.diagnose().",
        "cox coxph coxphfitter phreg surv survreg survival",
        "durationcol eventcol",
    ),
    "mixed": Elsewhere(
        "There are no random effects: use statsmodels' mixedlm, and pass that fit to mc.diagnose(). Fixed effects go "
        "last, as in y ~ x | firm.",
        "lmer glmer lme mixed mixedlm randomeffects",
        "random reformula vcformula",
    ),
    "responses": Elsewhere(
        "Fit one response at a time. For several together, use statsmodels' MANOVA or scikit-learn's PLSRegression.",
        "manova mlm multivariate multivariateols mgaussian pls2 sur",
    ),
    "slopes": Elsewhere(
        "To absorb varying slopes, use R's fixest. Here, write them as a term before any '|', such as C(g):x.",
        "",
    ),
    "group lasso": Elsewhere(
        "For the group lasso, use skglm's GroupLasso. fit.select() also keeps or drops whole terms.",
        "grouplasso grplasso gglasso grpreg",
    ),
    "reading": Elsewhere(
        "To read a file, use pandas, as in pandas.read_csv(path), and pass the table.",
        "read readcsv readexcel readtable readsas readstata readspss readparquet loadcsv",
    ),
    "saving": Elsewhere(
        "To save a result, use Python's pickle; or pandas for its table, as in .to_frame().to_csv(path).",
        "save saverds readrds dump export write writecsv tocsv toexcel tojson topickle readpickle savemodel loadmodel",
    ),
}


def elsewhere(name: str) -> str | None:
    """The advice for a function, method or family that belongs to another library."""
    return next((each.advice for each in ELSEWHERE.values() if _bare(name) in each.names.split()), None)


def _bare(name: str) -> str:
    return name.casefold().replace("_", "")


# What serves a GLM in place of something that only least squares has.
IN_A_GLM = {
    "press": "mc.compare(fit, cv=10)",
    "extra_ss": ".anova()",
    "crossproducts": ".corr() or .cov_params()",
    "get_robustcov_results": "the model's .fit(cov_type=...)",
    "fvalue": ".wald_test()",
    "f_pvalue": ".wald_test()",
}
STATSMODELS_OLS = "statsmodels.regression.linear_model"  # whose results lend their members to ours


class UnknownArgumentError(ArgumentTypeError):
    """``known`` has the names that the functions it reached do take."""

    known: list[str]


def guided(function: Callable[P, T]) -> Callable[P, T]:
    """If one such function hands its arguments on to another, the message is about the one that the user called."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except SeveralValuesError as error:
            if hasattr(_returned_by(function), "trace"):
                error.offer(f".{function.__name__}({error.values[-1]}).trace({error.values})")
            raise
        except TypeError as error:
            known = list(dict.fromkeys([*_parameters(function), *getattr(error, "known", ())]))
            unknown = next((name for name in kwargs if name not in known), None)
            is_handed_on = inspect.getfullargspec(function).varkw is not None
            if unknown is None or (is_handed_on and not isinstance(error, UnknownArgumentError)):
                raise
            advice = _right_argument(function, known, unknown, kwargs[unknown])
            slip = UnknownArgumentError(f"{_name_of(function)}() has no argument {unknown!r}. {advice}")
            slip.known = known
            raise slip from None

    return call


class Guided:
    """Explains a missing attribute, and a wrong call of a method that shrinks, whose amount every library renames."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_") and set(TRACED) & set(_parameters(member)):
                setattr(cls, name, guided(member))

    def __dir__(self) -> list[str]:
        return [name for name in {*dir(type(self)), *super().__dir__()} if _is_for_users(type(self), name)]

    if not TYPE_CHECKING:  # or a type checker would allow any name

        def __getattr__(self, name: str) -> Any:
            return missing_attribute(self, name)


def _is_for_users(kind: type, name: str) -> bool:
    """Not if its class lists it as ``_internal``, or its docstring, which it may inherit, marks it as private."""
    if name in getattr(kind, "_internal", ()):
        return False
    members = [vars(base)[name] for base in kind.__mro__ if name in vars(base)]
    functions = [getattr(member, "fget", getattr(member, "func", member)) for member in members]
    if not functions or not inspect.isfunction(functions[0]):
        return True
    doc = next((function.__doc__ for function in functions if function.__doc__), "")
    return ":meta private:" not in doc


def missing_attribute(owner: object, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    known = [other for other in dir(owner) if not other.startswith("_")]
    if name in known or hasattr(type(owner), name):
        return owner.__getattribute__(name)  # a property, which says itself why it has no value
    if "fit" in known and "summary" not in known:
        raise AttributeError(
            f"This model has no {name!r}. It is not fitted yet: call .fit() first, as in .fit().summary()."
        )
    if not _our_word(name, ATTRIBUTES, known) and (reason := elsewhere(name) or _of_other_fits(owner, name)):
        raise NoSuchResultError(f"This result has no {name!r}. {reason}")
    raise AttributeError(f"This result has no {name!r}. {_in_its_place(owner, name, known)}")


def missing_function(name: str, known: Collection[str]) -> AttributeError:
    call = _our_word(name, FUNCTIONS, FUNCTIONS)
    return AttributeError(
        f"mcdiag has no {name!r}. {f'Write {call}.' if call else elsewhere(name) or nearest(name, known)}"
    )


def _in_its_place(owner: object, name: str, known: list[str]) -> str:
    if name == "fit":
        return "It needs no fitting. Leave out .fit()."
    for word, theirs in ATTRIBUTES.items():
        if name.casefold() in theirs and word in known and hasattr(owner, word):
            return f"Write .{word}."
    chosen = getattr(owner, "results", None) if "results" in known else None
    if chosen is not None and (ours := name if name in dir(chosen) else _our_word(name, ATTRIBUTES, dir(chosen))):
        return f"The chosen model is its .results, so write .results.{ours}."
    if close := difflib.get_close_matches(name[:100], known, n=1, cutoff=0.75):
        return f"Did you mean .{close[0]}?"
    return f"dir() lists what it has{', and to_frame() gives its table' if 'to_frame' in known else ''}."


def _of_other_fits(owner: Any, name: str) -> str | None:
    """Why a fit lacks a member that fits of another kind have, and where to find it. Their classes say which do."""
    kinds = [base for base in type(owner).__mro__ if base.__name__ == "Results"]
    for kind in kinds:
        kinds.extend(kind.__subclasses__())
    homes = {kind.__name__ for kind in kinds if hasattr(kind, name) and _is_for_users(kind, name)}
    if kinds and hasattr(getattr(sys.modules.get(STATSMODELS_OLS), "RegressionResults", None), name):
        homes.add("OLSResults")
    if not homes:
        return None
    is_linear = owner.underlying.family.is_linear
    if ("OLSResults" if is_linear else "GLMResults") in homes:
        return (
            "That is defined for a fit with no shrinkage or restriction. Use it on the fit that this one was made "
            f"from, or on mc.{'ols(formula, data)' if is_linear else 'glm(formula, data, family)'}.fit()."
        )
    if "OLSResults" in homes:
        instead = IN_A_GLM.get(name, ".deviance, .pearson_chi2 or .anova()")
        return f"That is defined for least squares, and this is a GLM. See {instead} instead."
    if "GLMResults" in homes:
        return "That is defined for a GLM, and this is a linear model. Fit one with mc.glm(formula, data, family)."
    methods = {word: each for kind in kinds for word, each in vars(kind).items() if inspect.isfunction(each)}
    makers = [f".{word}()" for word, each in methods.items() if getattr(_returned_by(each), "__name__", "") in homes]
    return f"It belongs to the result of {listing(makers, 'or')}." if makers else None


def _our_word(word: str, others: Mapping[str, tuple[str, ...]], known: Collection[str]) -> str | None:
    return next((ours for ours, theirs in others.items() if word.casefold() in theirs and ours in known), None)


def _right_argument(function: Callable[..., Any], known: list[str], name: str, value: Any) -> str:
    call, fit = _name_of(function), getattr(_returned_by(function), "fit", None)
    later = [] if fit is None else _parameters(fit)
    shown = repr(value) if isinstance(value, str | int | float) else "..."
    if name in later:
        return f"It goes in .fit(): write {call}(formula, data).fit({name}={shown})."
    if name == "family" and later:
        return f"Write mc.glm(formula, data, family={shown})."
    if ours := _our_word(name, ARGUMENTS, [*known, *later]):
        where = f"{call}(formula, data).fit" if ours in later else call
        if ours == "k":
            return f"The penalty is k: write {where}(k=...). Other libraries scale theirs differently; see its help()."
        return f"Write {where}({ours}={shown})."
    if name in ("group", "groups") and ("l1_ratio" in known or "l1_ratio" in later):
        return ELSEWHERE["group lasso"].advice
    advice = (each.advice for each in ELSEWHERE.values() if _bare(name) in each.arguments.split())
    return next(advice, None) or nearest(name, known)


def _name_of(function: Callable[..., Any]) -> str:
    return f".{function.__name__}" if "." in function.__qualname__ else f"mc.{function.__name__}"


def _parameters(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    named = (each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
    return [name for name in named if name != "self"]


def _returned_by(function: Callable[..., Any]) -> Any:
    annotation = function.__annotations__.get("return")
    if isinstance(annotation, str):
        return function.__globals__.get(annotation)
    return (*typing.get_args(annotation), annotation)[0]
