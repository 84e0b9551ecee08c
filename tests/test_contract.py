"""What every kind of fit must do, on every kind of rows, and a record of what each one gives.

The record guards against unintended change, and does not show that a number is right. After an intended change, renew
it with ``python -m tests.test_contract`` and read the difference.
"""

import json
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import mcdiag as mc
from tests.made_up import mixed

RECORD = Path(__file__).parent / "reference" / "contract.json"

# For each kind of rows, the end of the formula and the model's arguments.
ROWS = {
    "plain": ("", {}),
    "weights": ("", {"weights": "w"}),
    "clusters": ("", {"cluster": "firm"}),
    "effects": (" | firm", {}),
}
# For each kind of fit, its response and how it is made from the ordinary fit. Least squares with weights is WLS.
FITS = {
    "ols": ("y", lambda fit: fit),
    "restricted": ("y", lambda fit: fit.restrict("a + b = 0")),
    "ridge": ("y", lambda fit: fit.ridge()),
    "pcr": ("y", lambda fit: fit.pcr(cv=3)),
    "sparse_pcr": ("y", lambda fit: fit.sparse_pcr(2, penalty=0.3)),
    "pls": ("y", lambda fit: fit.pls(cv=3)),
    "lasso": ("y", lambda fit: fit.lasso(cv=3)),
    "elastic_net": ("y", lambda fit: fit.lasso(0.05, l1_ratio=0.5)),
    "reduced": ("y", lambda fit: fit.select("p", keep=["a"]).results),
    "binomial": ("success", lambda fit: fit),
    "poisson": ("events", lambda fit: fit),
    "glm_ridge": ("events", lambda fit: fit.ridge()),
    "glm_pcr": ("success", lambda fit: fit.pcr(cv=3)),
    "glm_ridge_keep": ("success", lambda fit: fit.ridge(0.05, keep=["a"])),
    "glm_sparse_pcr": ("events", lambda fit: fit.sparse_pcr(2, penalty=0.3)),
    "firth": ("success", lambda fit: fit.firth()),
    "bounded": ("y", lambda fit: fit.restrict("a >= 1, c <= 5")),
    "ridge_toward": ("y", lambda fit: fit.ridge(0.1, toward={"a": 1}, bounds={"c": (None, 0)})),
    "quasi": ("overdispersed", lambda fit: fit),
    "glm_restricted": ("events", lambda fit: fit.restrict("a + b = 0")),
    "glm_lasso": ("success", lambda fit: fit.lasso(0.02, keep=["a"])),
    "glm_reduced": ("events", lambda fit: fit.select("p", keep=["a"]).results),
}
FAMILIES = {"success": "binomial", "events": "poisson", "overdispersed": "quasipoisson"}
CASES = [f"{kind}-{rows}" for kind in FITS for rows in ROWS if (kind, rows) != ("firth", "effects")]
TUNED = ("k", "n_components", "penalty")
FORMS = ("as_text", "as_html", "as_latex", "as_markdown", "as_csv")


def table(rows=96, seed=0):
    """Twelve firms, with an index that is not the rows' positions."""
    data = mixed(rows, seed).assign(firm=np.resize(list("ABCDEFGHIJKL"), rows))
    data["success"] = (data.y + data.a + np.sin(np.arange(rows)) > -3.5).astype(int)
    data["events"] = np.floor(np.exp(data.y / 3 + 2))
    data["overdispersed"] = 3 * data.events
    return data.set_axis(1000 - 3 * np.arange(rows))


DATA, NEW = table(), table(3, seed=1)


def make(case):
    kind, rows = case.split("-")
    (response, remedy), (effects, options) = FITS[kind], ROWS[rows]
    formula = f"{response} ~ a + b + c + h{effects}"
    if response not in FAMILIES:
        return remedy(mc.ols(formula, DATA, **options).fit())
    options = {"var_weights": "w"} if rows == "weights" else options
    return remedy(mc.glm(formula, DATA, FAMILIES[response], **options).fit())


fitted = cache(make)


def numbers(frame):
    frame = frame.select_dtypes(["number", "bool"]).astype(float)
    return {str(name): column.tolist() for name, column in frame.items()}


def observed(case):
    """The labels and the text, which must match exactly, and the tables of numbers."""
    fit = fitted(case)
    frame = fit.to_frame()
    tables = {
        "frame": numbers(frame),
        "predict": {"mean": fit.predict(NEW).tolist()},
        "tuned": {name: [float(getattr(fit, name))] for name in TUNED if getattr(fit, name, None) is not None},
    }
    with suppress(AttributeError, mc.McdiagError):  # the record shows which fits have them
        tables["intervals"] = numbers(fit.get_prediction(NEW).summary_frame())
    return {
        "labels": [list(frame.index), list(frame.columns)],
        "summary": fit.summary(digits=3).as_text().splitlines(),
        "tables": tables,
    }


@cache
def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


def renew():
    """One line for each case, with ten significant digits."""
    lines = []
    for case in CASES:
        rounded = json.loads(json.dumps(observed(case)), parse_float=lambda text: float(f"{float(text):.10g}"))
        lines.append(f'"{case}":{json.dumps(rounded, separators=(",", ":"))}')
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


@pytest.mark.parametrize("case", CASES)
class TestEveryFit:
    def test_params_are_the_first_column_of_its_frame(self, case):
        fit = fitted(case)
        assert_series_equal(fit.params, fit.to_frame().iloc[:, 0], check_names=False)
        assert np.isfinite(fit.params).all()

    def test_it_predicts_its_fitted_values_and_leaves_its_residuals(self, case):
        fit, response = fitted(case), FITS[case.split("-")[0]][0]
        assert_series_equal(fit.predict(DATA), fit.fittedvalues, check_names=False, rtol=1e-9)
        assert_series_equal(fit.resid_response, DATA[response] - fit.fittedvalues, check_names=False, rtol=1e-9)
        weights = DATA.w.to_numpy() if case.endswith("weights") else 1.0
        if response in FAMILIES:
            assert_allclose(fit.deviance, fit.family.deviance(DATA[response], fit.fittedvalues, weights))
        else:
            assert_allclose(fit.ssr, (weights * fit.resid**2).sum())

    def test_pickling_keeps_its_summary_and_predictions(self, case):
        fit = fitted(case)
        twin = pickle.loads(pickle.dumps(fit))
        assert str(twin) == str(fit)
        assert_frame_equal(twin.to_frame(), fit.to_frame())
        assert_series_equal(twin.predict(NEW), fit.predict(NEW))

    def test_it_can_be_cross_validated(self, case):
        fit = fitted(case)
        comparison = mc.compare(fit, names=["it"], cv=2)
        assert_allclose(comparison.params["it"][fit.params.index], fit.params)
        (error,) = comparison.criteria.filter(regex="^cv_(rmse|deviance)$").loc["it"]
        assert 0 < error < np.inf

    def test_it_can_be_bootstrapped(self, case):
        fit = fitted(case)
        draws = fit.bootstrap(3).draws
        assert len(draws) == 3 and set(fit.params.index) <= set(draws)
        assert np.isfinite(draws.to_numpy()).all() and not draws.duplicated().any()

    def test_its_summary_has_every_form(self, case):
        fit = fitted(case)
        assert str(fit) == fit.summary().as_text()
        for summary in (fit.summary(), fit.summary(style="paper")):
            assert all(isinstance(each, pd.DataFrame) for each in summary.tables)
            for form in FORMS:
                assert "Intercept" in getattr(summary, form)() or case.endswith("effects"), form

    def test_it_gives_what_was_recorded(self, case):
        found, expected = observed(case), recorded()[case]
        rtol = 1e-5 if "ridge" in case else 1e-7  # k is at a flat minimum, which rounding moves in the seventh digit
        assert found["labels"] == expected["labels"]
        assert found["tables"].keys() == expected["tables"].keys()
        for title, columns in expected["tables"].items():
            assert list(found["tables"][title]) == list(columns), title
            for name, values in columns.items():
                assert_allclose(found["tables"][title][name], values, rtol=rtol, atol=1e-12, err_msg=f"{title} {name}")
        assert found["summary"] == expected["summary"]


if __name__ == "__main__":
    renew()
