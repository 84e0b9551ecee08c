"""The predictors of anything that a diagnostic accepts. A table or a formula loads no model and no adapter."""

from typing import Any, cast

from mcdiag.adapters.kinds import is_outside_fit
from mcdiag.arguments import require_known
from mcdiag.design.build import build_design
from mcdiag.design.predictors import Predictors
from mcdiag.design.row_options import ROW_OPTIONS
from mcdiag.errors import McdiagError
from mcdiag.slips import Guided


def predictors_from(source: Any, data: Any, rows: dict[str, Any]) -> Predictors:
    require_known(rows, [name for name in ROW_OPTIONS if name != "cluster"])
    return read_source(source, data, rows)


def read_source(source: Any, data: Any, rows: dict[str, Any]) -> Predictors:
    if isinstance(source, str):
        if data is None:
            raise McdiagError("A formula needs data: pass the table as the second argument.")
        return build_design(source, data, rows=rows)
    if data is not None or (rows and not is_table(source)):
        raise McdiagError("data goes with a formula, and a fit keeps its own rows. Pass the table or the fit alone.")
    if is_table(source):
        return build_design("~ .", source, rows=rows)
    if not isinstance(source, Guided):
        from mcdiag.adapters.registry import predictors_of

        return predictors_of(source)
    if not hasattr(type(source), "predictors"):
        raise McdiagError("This is a result made from a fit. Pass the fit itself, or its formula and data.")
    return cast("Predictors", cast("Any", source).predictors)


def is_table(source: Any) -> bool:
    return not isinstance(source, Guided) and not is_outside_fit(source)
