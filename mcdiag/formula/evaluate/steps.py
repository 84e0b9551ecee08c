"""Breaking an expression into steps, each of which treats rows and missing values in one known way.

``ifelse(a > mean(a), log(b), c.shift(1))`` becomes::

    CHOICE          ifelse(_x0, _x1, _x2)
      BY_ROW          _compare("gt", _c0, _x0)
        STATISTIC       mean(_c0)
      BY_ROW          log(_c1)
      ACROSS_ROWS     _c2.shift(1)

The rule of each step is decided here, from the code alone. ``evaluation`` carries them out.
"""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.formula.evaluate import operators
from mcdiag.formula.evaluate.tracing import AnyColumn, pandas_works_by_row, works_by_row
from mcdiag.formula.library import functions
from mcdiag.formula.library.lags import is_lag
from mcdiag.formula.library.transforms import least_width, stateful, without_learning
from mcdiag.formula.syntax.calls import OPERATORS, OWN_SCOPE, OperatorsAsCalls
from mcdiag.formula.syntax.tree import column_slot, function_called, uses_columns
from mcdiag.wording import counted

NAN = "nan"  # stands for any spelling of a missing value


class Rule(Enum):
    CONSTANT = auto()  # the same in every row
    BY_ROW = auto()  # each row's result comes from that row
    LOGIC = auto()  # & and |, for which one known side can be enough
    CHOICE = auto()  # a test and two branches, of which only the one taken must be known
    LEARNS = auto()  # a transform that learns from the rows used, and then works by row
    STATISTIC = auto()  # one value from the rows used
    ACROSS_ROWS = auto()  # anything else: it sees every row of the table, in order


@dataclass(frozen=True)
class ColumnInput:
    """``widened`` takes float32 to float64, for arithmetic. Comparisons and users' code see it as stored."""

    name: str
    widened: bool


@dataclass(frozen=True, eq=False)
class Step:
    """``code`` calls ``function``, as ``_function``, or a method. It refers to ``inputs`` by their keys."""

    rule: Rule
    code: CodeType
    function: Any
    inputs: dict[str, "Step | ColumnInput"]
    mentions: frozenset[str]  # the libraries' functions, methods and options that the formula names in it
    is_users: bool  # it runs a function of the user's, which is given the gaps and decides what is missing
    number: int
    picks_by_position: bool = False  # as x.iloc[0] does
    least_width: int = 1  # how many columns it is known to give

    @property
    def rescues(self) -> bool:
        """Whether a row in which an input is missing may still get a value."""
        if self.is_users or self.mentions & _HANDLE_GAPS or any(n.startswith("nan") for n in self.mentions - {NAN}):
            return True
        return NAN in self.mentions and (self.rule is Rule.ACROSS_ROWS or "replace" in self.mentions)

    @property
    def may_change_gaps(self) -> bool:
        """Whether its result, and not its inputs alone, says which rows are missing."""
        return self.rule is Rule.ACROSS_ROWS or self.rescues or not self.mentions.isdisjoint(_MAKE_GAPS)

    @property
    def may_shift(self) -> bool:
        """Whether it may give a row the value of another, and not read its own."""
        return bool(self.mentions & {"lag", "shift"}) or (self.is_users and self.rule is Rule.ACROSS_ROWS)

    @property
    def is_ours(self) -> bool:
        return isinstance(self.function, np.ufunc) or _is_one_of(self.function, _OURS)

    @property
    def is_lag(self) -> bool:
        """Whether it is our lag() or diff()."""
        return is_lag(self.function)

    def walk(self) -> Iterator["Step"]:
        yield self
        for operand in self.inputs.values():
            if isinstance(operand, Step):
                yield from operand.walk()


_OURS = (*OPERATORS.values(), *functions.ALL, np.where)
_LIBRARIES = ("builtins", "math", "mcdiag", "numpy", "pandas", "patsy", "scipy")
_SEE_STORED_VALUES = (operators.compare, operators.among, *functions.CATEGORICAL)

_HANDLE_GAPS = frozenset(
    """among bfill combine_first diff ewm expanding ffill fill_value fillna fmax fmin interpolate is_na isfinite isin
    isna isnan isnull lag na_rm notna notnull pct_change roll rolling shift transform""".split()  # noqa: SIM905
)
_MAKE_GAPS = frozenset({NAN, "Cut", "replace", "to_datetime", "to_numeric"})
_STATISTICS = frozenset(
    """average count describe kurt max mean median min nanmax nanmean nanmedian nanmin nanpercentile nanquantile
    nanstd nansum nanvar nunique percentile ptp quantile sem skew std sum var""".split()  # noqa: SIM905
)
# These give no value for each row, but an object to call the next method on.
_LINKS = frozenset({"cat", "dt", "ewm", "expanding", "groupby", "iloc", "loc", "resample", "rolling", "str"})

_CONTAINERS = ast.List | ast.Tuple | ast.Dict | ast.Starred | ast.keyword | ast.Slice


def read_in_own_row(step: Step | ColumnInput) -> Iterator[str]:
    """The columns whose value in a row may go into that row's result, as it does not under a lag."""
    if isinstance(step, ColumnInput):
        yield step.name
    elif not step.may_shift:
        for operand in step.inputs.values():
            yield from read_in_own_row(operand)


def plan(tree: ast.expr, columns: tuple[str, ...], scope: dict[str, Any]) -> "Step | ColumnInput":
    return _Planner(columns, scope).plan(OperatorsAsCalls().visit(copy.deepcopy(tree)), widened=True)


class _Planner:
    def __init__(self, columns: tuple[str, ...], scope: dict[str, Any]) -> None:
        self.columns, self.scope = columns, {**scope, **OPERATORS}
        self.count = 0

    def plan(self, node: ast.expr, widened: bool) -> Step | ColumnInput:
        if (slot := column_slot(node)) is not None:
            return ColumnInput(self.columns[slot], widened)
        if not uses_columns(node):
            return self._step(Rule.CONSTANT, node, None, {})
        if isinstance(node, ast.Subscript) and function_called(node.value, self.scope) is functions.quantile:
            raise SyntaxError("R counts from 1 and Python from 0; name the probability, as in quantile(x, 0.25)")
        function = function_called(node, self.scope)
        if isinstance(node, ast.Call) and (guard := self._guard(node, function, widened)) is not None:
            return guard
        is_statistic = _is_statistic(node, function)
        is_numeric = is_statistic or isinstance(function, np.ufunc) or _is_one_of(function, _OURS)
        inputs: dict[str, Step | ColumnInput] = {}
        self._extract(node, inputs, widened and is_numeric and not _is_one_of(function, _SEE_STORED_VALUES))
        step = self._step(Rule.STATISTIC if is_statistic else Rule.ACROSS_ROWS, node, function, inputs)
        return step if is_statistic else self._narrowed(step)

    def _guard(self, call: ast.Call, function: Any, widened: bool) -> Step | None:
        """The step for logic or a choice. Each operand is an input, under a key that says which it is."""
        method = call.func.attr if isinstance(call.func, ast.Attribute) else None
        if _is_one_of(function, (operators.both, operators.either)):
            rule, keys = Rule.LOGIC, ["left", "right"]
        elif _is_one_of(function, (functions.ifelse, np.where)):
            rule, keys = Rule.CHOICE, ["test", "yes", "no"]
        elif method in ("where", "mask"):
            rule, keys = Rule.CHOICE, ["test", "other"]
        else:
            return None
        operands = dict(zip(keys, call.args, strict=False)) | {str(word.arg): word.value for word in call.keywords}
        if method is not None:
            operands.setdefault("other", ast.Constant(np.nan))
        is_plain = not any(isinstance(operand, ast.Lambda | ast.Starred) for operand in operands.values())
        if set(operands) != set(keys) or len(call.args) + len(call.keywords) > len(keys) or not is_plain:
            return None
        call = ast.Call(call.func, [ast.Name(key, ast.Load()) for key in keys], [])
        if isinstance(call.func, ast.Attribute):  # x.where(test, other) keeps x where true, and mask where false
            own, other = ("yes", "no") if method == "where" else ("no", "yes")
            operands = {"test": operands["test"], own: call.func.value, other: operands["other"]}
            call = ast.parse(f"{own}.{method}(test, {other})", mode="eval").body  # type: ignore[assignment]
        inputs = {key: self.plan(operand, widened) for key, operand in operands.items()}
        return self._step(rule, call, function, inputs)

    def _extract(self, node: ast.AST, inputs: dict[str, Step | ColumnInput], widened: bool) -> None:
        """Replace each of a node's operands that has a value for each row by its key in ``inputs``."""
        if isinstance(node, OWN_SCOPE):
            for inner in ast.walk(node):
                if (slot := column_slot(inner)) is not None:
                    inputs[f"_c{slot}"] = ColumnInput(self.columns[slot], False)
            return

        def replaced(child: Any, is_called: bool) -> Any:
            if not isinstance(child, ast.AST) or not uses_columns(child):
                return child
            if is_called or isinstance(child, _CONTAINERS | ast.Lambda | ast.GeneratorExp) or _is_link(child):
                self._extract(child, inputs, widened)
                return child
            assert isinstance(child, ast.expr)
            key = f"_x{len(inputs)}"
            inputs[key] = self.plan(child, widened)
            return ast.Name(key, ast.Load())

        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, field, [replaced(child, False) for child in value])
            else:
                setattr(node, field, replaced(value, field == "func" and isinstance(value, ast.Attribute)))

    def _step(self, rule: Rule, node: ast.expr, function: Any, inputs: dict[str, Step | ColumnInput]) -> Step:
        mentions = _mentions(node, self.scope)
        is_users = bool(inputs) and _runs_users_function(node, function, self.scope)
        if isinstance(node, ast.Call) and function is not None:
            _check_ufunc_call(node, function)
            node = ast.Call(ast.Name("_function", ast.Load()), node.args, node.keywords)
        self.count += 1
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "<formula>", "eval")
        return Step(rule, code, function, inputs, mentions, is_users, self.count, isinstance(node, ast.Subscript))

    def _narrowed(self, step: Step) -> Step:
        """The same step under a narrower rule than reading across rows, if its code shows that one holds."""
        if step.is_lag:
            return step
        function = step.function
        rule = step.rule
        width = 1
        stand_ins = {**self.scope, **{key: AnyColumn() for key in step.inputs}}

        def run(called: Any) -> Any:
            return eval(step.code, {**stand_ins, "_function": called})

        if function is operators.among:
            rule = Rule.BY_ROW if _lists_no_column(step) else rule
        elif stateful(function):
            fixed = _or_none(lambda: run(lambda *args, **kwargs: without_learning(function, args, kwargs)))
            widths = [operand.least_width for operand in step.inputs.values() if isinstance(operand, Step)]
            width = _or_none(lambda: run(lambda *args, **kwargs: least_width(step.function, args, kwargs, widths))) or 1
            function, rule = (function, Rule.LEARNS) if fixed is None else (fixed, Rule.BY_ROW)
        elif (
            _is_one_of(function, _OURS)
            or works_by_row(lambda: run(function))
            or (function is not None and _or_none(lambda: run(lambda *a, **k: pandas_works_by_row(function, a, k))))
        ):
            rule = Rule.BY_ROW
        return replace(step, rule=rule, function=function, least_width=width)


def _mentions(node: ast.expr, scope: dict[str, Any]) -> frozenset[str]:
    """What a user calls their own function or constant says nothing of what it does, so those names do not count."""
    names = set[str]()
    for inner in ast.walk(node):
        value = scope.get(getattr(inner, "id", ""))
        if isinstance(inner, ast.Attribute):
            names.add(inner.attr)
        elif isinstance(inner, ast.keyword) and inner.arg:
            names.add(inner.arg)
        elif value is pd.NA or value is pd.NaT or (isinstance(value, float) and np.isnan(value)):
            names.add(NAN)
        elif callable(value) and not _is_users(value):
            names.add(getattr(value, "__name__", ""))
    if any(isinstance(inner, ast.Lambda) for inner in ast.walk(node)):
        names.discard("transform")  # what it does with gaps is then up to the lambda
    return frozenset(names)


def _runs_users_function(node: ast.expr, function: Any, scope: dict[str, Any]) -> bool:
    """On its inputs, as ``f(x)``, ``x.apply(f)`` and ``[f(v) for v in x]`` do, but not ``x > f(2)``."""
    if _is_one_of(function, _OURS) or stateful(function):
        return False
    parts = [part for inner in ast.walk(node) if isinstance(inner, OWN_SCOPE) for part in ast.walk(inner)]
    if isinstance(node, ast.Call):
        parts += [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
    return any(_is_users(scope.get(part.id)) for part in parts if isinstance(part, ast.Name))


def _is_users(value: Any) -> bool:
    home = str(getattr(value, "__module__", None)).partition(".")[0]
    return callable(value) and not isinstance(value, np.ufunc) and home not in _LIBRARIES


def _is_statistic(node: ast.expr, function: Any) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in ("shape", "size")
    if not isinstance(node, ast.Call) or any(keyword.arg == "axis" for keyword in node.keywords):
        return False
    if isinstance(node.func, ast.Attribute):
        return node.func.attr in _STATISTICS and not _is_link(node.func.value)
    name = getattr(function, "__name__", "")
    return _is_one_of(function, functions.STATISTICS) or (name in _STATISTICS and function is getattr(np, name, None))


def _is_link(node: ast.AST) -> bool:
    attribute = node.func if isinstance(node, ast.Call) else node
    return isinstance(attribute, ast.Attribute) and attribute.attr in _LINKS


def _lists_no_column(among: Step) -> bool:
    return all(isinstance(other, Step) and other.rule is Rule.STATISTIC for other in list(among.inputs.values())[1:])


def _check_ufunc_call(call: ast.Call, function: Any) -> None:
    """NumPy takes one argument too many as the place to write the result."""
    if not isinstance(function, np.ufunc):
        return
    if len(call.args) > function.nin or {"out", "where"} & {keyword.arg for keyword in call.keywords}:
        raise SyntaxError(f"{function.__name__} takes only {counted(function.nin, 'argument')}")


def _is_one_of(function: Any, known: tuple[Any, ...]) -> bool:
    return any(function is other for other in known)


def _or_none(attempt: Any) -> Any:
    """A fault in the arguments is reported when the expression is evaluated."""
    try:
        return attempt()
    except Exception:
        return None
