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
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from mcdiag.formula import functions, operators
from mcdiag.formula.syntax import call_of, column_slot, name_in, uses_columns
from mcdiag.formula.tracing import AnyColumn, pandas_works_by_row, works_by_row
from mcdiag.formula.transforms import stateful, without_learning
from mcdiag.wording import counted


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
    mentions: frozenset[str]  # the names of the functions and methods that it runs
    number: int

    @property
    def sees_gaps(self) -> bool:
        """Whether it is handed the missing values, and its result says which rows are missing afterwards."""
        return not self.mentions.isdisjoint(_HANDLE_GAPS)

    @property
    def is_ours(self) -> bool:
        return isinstance(self.function, np.ufunc) or _is_one_of(self.function, _OURS)

    def walk(self) -> Iterator["Step"]:
        yield self
        for operand in self.inputs.values():
            if isinstance(operand, Step):
                yield from operand.walk()


OPERATORS = {
    f"_{function.__name__}": function
    for function in (
        operators.arithmetic,
        operators.signed,
        operators.power,
        operators.compare,
        operators.among,
        operators.both,
        operators.either,
        operators.negation,
    )
}
_OURS = (*OPERATORS.values(), *functions.ALL, np.where)
_SEE_STORED_VALUES = (operators.compare, operators.among, *functions.CATEGORICAL)

_HANDLE_GAPS = frozenset(
    """NA among bfill combine_first cut diff ewm expanding ffill fillna fmax fmin interpolate isfinite isin isna isnan
    isnull na na_rm nan nan_to_num notna notnull pct_change replace roll rolling shift to_datetime to_numeric
    transform""".split()  # noqa: SIM905
)
_STATISTICS = frozenset(
    """average count kurt max mean median min nanmax nanmean nanmedian nanmin nanpercentile nanquantile nanstd nansum
    nanvar nunique percentile ptp quantile sem skew std sum var""".split()  # noqa: SIM905
)
# These give no value for each row, but an object to call the next method on.
_LINKS = frozenset({"cat", "dt", "ewm", "expanding", "groupby", "iloc", "loc", "resample", "rolling", "str"})

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
}
_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_OWN_SCOPE = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_CONTAINERS = ast.List | ast.Tuple | ast.Dict | ast.Starred | ast.keyword | ast.Slice
_MOST_JOINED = 100


def plan(tree: ast.expr, columns: tuple[str, ...], scope: dict[str, Any]) -> "Step | ColumnInput":
    return _Planner(columns, scope).plan(_OperatorsAsCalls().visit(copy.deepcopy(tree)), widened=True)


class _OperatorsAsCalls(ast.NodeTransformer):
    """After this every operation is a call, an attribute or a subscript."""

    def visit(self, node: ast.AST) -> Any:
        """A lambda or a comprehension works on single values, and stays plain Python."""
        return node if isinstance(node, _OWN_SCOPE) else super().visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            return call_of("_power", node.left, node.right)
        if type(node.op) in _ARITHMETIC and uses_columns(node):
            return call_of("_arithmetic", ast.Constant(_ARITHMETIC[type(node.op)]), node.left, node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not | ast.Invert):
            return call_of("_negation", node.operand)
        if uses_columns(node):
            return call_of("_signed", ast.Constant("neg" if isinstance(node.op, ast.USub) else "pos"), node.operand)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if len(node.values) > _MOST_JOINED:
            raise SyntaxError(f"it joins more than {_MOST_JOINED} conditions")
        name = "_both" if isinstance(node.op, ast.And) else "_either"
        joined: ast.expr = functools.reduce(functools.partial(call_of, name), map(self.visit, node.values))
        return joined

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if not uses_columns(node):
            return node
        if len(node.ops) > 1:
            raise SyntaxError("it chains comparisons; join them with &, as in 0 < x & x < 5")
        operator, sides = type(node.ops[0]), (node.left, node.comparators[0])
        if operator in _COMPARISONS:
            return call_of("_compare", ast.Constant(_COMPARISONS[operator]), *sides)
        if operator in (ast.In, ast.NotIn):
            return call_of("_among", *sides) if operator is ast.In else call_of("_negation", call_of("_among", *sides))
        raise SyntaxError("'is' does not compare values; write == or, for a missing value, is.na()")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        """pandas' methods for comparing are held to the same rules as the operators."""
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and len(node.args) == 1 and not node.keywords:
            if node.func.attr in _COMPARISONS.values():
                return call_of("_compare", ast.Constant(node.func.attr), node.func.value, node.args[0])
            if node.func.attr == "isin":
                return call_of("_among", node.func.value, node.args[0])
        return node


class _Planner:
    def __init__(self, columns: tuple[str, ...], scope: dict[str, Any]) -> None:
        self.columns, self.scope = columns, {**scope, **OPERATORS}
        self.count = 0

    def plan(self, node: ast.expr, widened: bool) -> Step | ColumnInput:
        if (slot := column_slot(node)) is not None:
            return ColumnInput(self.columns[slot], widened)
        if not uses_columns(node):
            return self._step(Rule.CONSTANT, node, None, {})
        function = self.scope.get(getattr(getattr(node, "func", None), "id", ""))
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
        if isinstance(node, _OWN_SCOPE):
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
        mentions = frozenset(self._mentions(node))
        if isinstance(node, ast.Call) and function is not None:
            _check_ufunc_call(node, function)
            node = ast.Call(ast.Name("_function", ast.Load()), node.args, node.keywords)
        self.count += 1
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "<formula>", "eval")
        return Step(rule, code, function, inputs, mentions, self.count)

    def _narrowed(self, step: Step) -> Step:
        """The same step under a narrower rule than reading across rows, if its code shows that one holds."""
        function, rule = step.function, step.rule
        stand_ins = {**self.scope, **{key: AnyColumn() for key in step.inputs}}

        def run(called: Any) -> Any:
            return eval(step.code, {**stand_ins, "_function": called})

        if function is operators.among:
            rule = Rule.BY_ROW if _lists_no_column(step) else rule
        elif stateful(function):
            fixed = _or_none(lambda: run(lambda *args, **kwargs: without_learning(function, args, kwargs)))
            function, rule = (function, Rule.LEARNS) if fixed is None else (fixed, Rule.BY_ROW)
        elif (
            _is_one_of(function, _OURS)
            or works_by_row(lambda: run(function))
            or (function is not None and _or_none(lambda: run(lambda *a, **k: pandas_works_by_row(function, a, k))))
        ):
            rule = Rule.BY_ROW
        return Step(rule, step.code, function, step.inputs, step.mentions, step.number)

    def _mentions(self, node: ast.expr) -> Iterator[str]:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Attribute):
                yield inner.attr
            elif isinstance(inner, ast.keyword) and inner.arg:
                yield inner.arg
            elif isinstance(inner, ast.Name):
                yield name_in(inner.id).rpartition(".")[2].lstrip("_")
                value = self.scope.get(inner.id)
                if not _is_one_of(value, _OURS):
                    yield from _names_in_code(value, set())


def _names_in_code(function: Any, seen: set[int]) -> Iterator[str]:
    """The names in a user's function, and in those of the same module that it calls."""
    function = function.func if isinstance(function, functools.partial) else function
    if not isinstance(function, FunctionType) or id(function) in seen:
        return
    seen.add(id(function))
    codes, called = [function.__code__], [cell.cell_contents for cell in function.__closure__ or ()]
    for code in codes:
        yield from code.co_names
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        called += [function.__globals__.get(name) for name in code.co_names]
    for other in called:
        if getattr(other, "__module__", None) == function.__module__:
            yield from _names_in_code(other, seen)


def _is_statistic(node: ast.expr, function: Any) -> bool:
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
