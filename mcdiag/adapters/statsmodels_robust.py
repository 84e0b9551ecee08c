"""statsmodels' RLM and QuantReg. With errors that share one distribution, V is a multiple of (X'X)^-1."""

from typing import Any

from mcdiag.adapters.kinds import require_plain_results
from mcdiag.adapters.statsmodels_design import design_from_formula_model
from mcdiag.design.design import Design


def unweighted(result: Any) -> Design:
    require_plain_results(result, "RLMResults", "QuantRegResults")
    return design_from_formula_model(result.model, None, response=False, reread=True)


ADAPTERS = {"statsmodels.RLM": unweighted, "statsmodels.QuantReg": unweighted}
