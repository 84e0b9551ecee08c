"""Every public call on every kind of fit: it works, or is refused with its reason and what to use.

The manual's table of which do is written from the same run, by ``python -m tests.test_grid``.
"""

import inspect
import tempfile
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from tabulate import tabulate

import mcdiag as mc
from tests.test_contract import CASES, FITS, NEW, fitted

TABLE = Path(__file__).parents[1] / "docs" / "grid.inc"

# The kinds of fit under each heading of the table.
COLUMNS = {
    "OLS": ["ols", "reduced"],
    "GLM": ["binomial", "poisson", "quasi", "glm_reduced"],
    "Firth": ["firth"],
    "restricted": ["restricted", "glm_restricted"],
    "on a bound": ["bounded"],
    "ridge, PCR": ["ridge", "pcr", "sparse_pcr"],
    "in a GLM": ["glm_ridge", "glm_pcr", "glm_ridge_keep", "glm_sparse_pcr"],
    "PLS": ["pls"],
    "lasso": ["lasso", "elastic_net", "glm_lasso", "ridge_toward"],
}
# What a kind lacks beyond its column, as the manual says below the table.
EXCEPTIONS = {"quasi": {"firth"}, "glm_restricted": {"output"}, "sparse_pcr": {"outest"}}
NOT_WITH_EFFECTS = {"firth", "get_prediction", "outest", "output", "suggest_rows"}

WITHOUT_ARGUMENTS = """
    anova center collin conf_int corr corr_params cov_params crossproducts diagnose estimable extra_ss firth
    get_robustcov_results importance measures outest output pca plot plot_cv plot_partial safer safer_int select
    stability subsets summary to_frame trace vif wald_test_terms
"""
ARGUMENTS = {
    **dict.fromkeys(WITHOUT_ARGUMENTS.split(), ""),
    **dict.fromkeys(["extrapolation", "get_prediction", "predict", "transform"], "new"),
    **dict.fromkeys(["f_test", "restrict", "t_test", "wald_test"], "'a = c'"),
    **dict.fromkeys(["plot_ellipse", "plot_plane"], "'a', 'c'"),
    **dict.fromkeys(["combine", "plot_pairs"], "['a', 'c']"),
    **dict.fromkeys(["bootstrap", "pcr", "pls", "suggest_rows"], "2"),
    **dict.fromkeys(["sparse_pca", "sparse_pcr"], "2, penalty=0.3"),
    **dict.fromkeys(["lasso", "ridge"], "0.02"),
    "plot_residuals": "'fitted'",
    "report": "folder / 'report.html'",
    "update": "'. ~ . - c'",
}
SIGNS_OF_ADVICE = ("Use ", "use ", "See ", "Write ", "Call ", "call ", "Fit one", "bootstrap()", "belongs to")


@cache
def refusals(case):
    """The message for each call that does not work."""
    fit, found = fitted(case), {}
    for name, arguments in ARGUMENTS.items():
        if name == "pca" and isinstance(fit, mc.PCRResults):
            found[name] = "Use the attribute, which holds this fit's components."
            continue
        try:
            with tempfile.TemporaryDirectory() as folder:
                assert str(eval(f"fit.{name}({arguments})", {"fit": fit, "new": NEW, "folder": Path(folder)}))
        except mc.McdiagError as error:
            found[name] = str(error)
        plt.close("all")
    return found


def table():
    rows = {}
    for name in sorted(ARGUMENTS):
        marks = tuple("" if name in refusals(f"{kinds[0]}-plain") else "yes" for kinds in COLUMNS.values())
        rows.setdefault(marks, []).append(f"``{name}``")
    ordered = sorted(rows.items(), key=lambda row: (row[0].count(""), [not mark for mark in row[0]]))
    cells = [[", ".join(names), *marks] for marks, names in ordered]
    return tabulate(cells, ["call", *COLUMNS], "grid", maxcolwidths=[50] + [None] * len(COLUMNS)) + "\n"


def test_no_call_or_kind_of_fit_is_left_out():
    assert sorted(kind for kinds in COLUMNS.values() for kind in kinds) == sorted(FITS)
    for kind in FITS:
        fit = fitted(f"{kind}-plain")
        members = {name: getattr(type(fit), name, None) for name in dir(fit) if name[0] != "_"}
        ours = {name for name, each in members.items() if inspect.isfunction(each) and "mcdiag" in each.__module__}
        assert ours - {"remove_data"} <= set(ARGUMENTS)


@pytest.mark.parametrize("case", [case for case in CASES if case.endswith(("plain", "effects"))])
def test_each_call_works_or_says_what_to_use(case):
    kind, rows = case.split("-")
    first = next(kinds[0] for kinds in COLUMNS.values() if kind in kinds)
    expected = set(refusals(f"{first}-plain")) | EXCEPTIONS.get(kind, set())
    assert set(refusals(case)) == (expected | NOT_WITH_EFFECTS if rows == "effects" else expected)
    for name, message in refusals(case).items():
        assert any(sign in message for sign in SIGNS_OF_ADVICE), f"{name}: {message}"


def test_the_manual_has_the_table():
    assert TABLE.read_text(encoding="utf-8") == table()


if __name__ == "__main__":
    TABLE.write_text(table(), encoding="utf-8")
