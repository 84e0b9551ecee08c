"""The numbers on fitted models and traces, against NumPy, statsmodels and refitting."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import mcdiag as mc
from tests.made_up import conditioned, mixed

FORMULA = "y ~ a + b + c + g"


def shrunken(table, k=0.0, count=None):
    """Ridge or PCR of ``y`` on the other columns, in dense matrices."""
    x, y = table.drop(columns="y").to_numpy(dtype=float), table.y.to_numpy()
    centred, rows = x - x.mean(axis=0), len(y)
    lengths = np.linalg.norm(centred, axis=0)
    z = centred / lengths
    values, vectors = np.linalg.eigh(z.T @ z)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    to_unit = vectors / (values + k) @ vectors.T @ z.T
    to_slopes, hat = to_unit / lengths[:, None], z @ to_unit + 1 / rows
    to_params = np.vstack([1 / rows - x.mean(axis=0) @ to_slopes, to_slopes])
    resid, left = y - hat @ y, np.eye(rows) - hat
    rmse = np.sqrt(resid @ resid / np.trace(left @ left))
    return {
        "params": to_params @ y,
        "std_params": to_slopes @ y * x.std(axis=0) / y.std(),
        "bse": rmse * np.linalg.norm(to_params, axis=1),
        "vif": (to_unit**2).sum(axis=1),
        "rmse": rmse,
        "ssr": resid @ resid,
        "rsquared": 1 - resid @ resid / (rows * y.var()),
        "edf": np.trace(hat) - 1,
    }


def held_out(table, labels, fit_to):
    """The cross-validated RMSE and its standard error, for folds of one size. ``fit_to`` gives coefficients."""
    losses = []
    for fold in np.unique(labels):
        params, rows = np.asarray(fit_to(table[labels != fold])), table[labels == fold]
        losses.append(np.mean((rows.y - params[0] - rows.drop(columns="y").to_numpy() @ params[1:]) ** 2))
    rmse = np.sqrt(np.mean(losses))
    return rmse, np.std(losses, ddof=1) / np.sqrt(len(losses)) / (2 * rmse)


@pytest.mark.parametrize(
    ("model", "name", "values"), [(mc.ridge, "k", [0, 0.01, 0.5]), (mc.pcr, "count", [1, 2, 3, 4])]
)
def test_each_row_of_a_trace_is_that_fit(hald, model, name, values):
    trace, expected = model("y ~ .", hald).trace(values), [shrunken(hald, **{name: value}) for value in values]
    for table in ("params", "std_params", "bse", "vif"):
        assert_allclose(getattr(trace, table), [fit[table] for fit in expected], err_msg=table)
    for column in ("rmse", "rsquared", "edf"):
        assert_allclose(trace.criteria[column], [fit[column] for fit in expected], err_msg=column)


def test_pcr_with_one_se_takes_the_fewest_components_near_the_best():
    table, labels = conditioned(40, 4, 30, seed=0), np.arange(40) % 5
    curve = np.array([held_out(table, labels, lambda d, m=m: shrunken(d, count=m)["params"]) for m in range(5)])
    best = curve[:, 0].argmin()
    fewest = np.flatnonzero(curve[:, 0] <= curve[best].sum())[0]
    model = mc.pcr("y ~ .", table)
    fit = model.fit(cv=labels, one_se=True)
    assert fit.n_components == fewest < best == model.fit(cv=labels).n_components
    assert_allclose(fit.cv_table, curve)
    assert_allclose(fit.params, shrunken(table, count=fewest)["params"])


def test_ridge_with_one_se_takes_the_largest_k_near_the_best():
    table, labels = conditioned(40, 4, 30), np.arange(40) % 5
    model = mc.ridge("y ~ .", table)
    best, fit = model.fit("cv", cv=labels), model.fit("cv", cv=labels, one_se=True)
    at_best, at_chosen, beyond = (
        held_out(table, labels, lambda d, k=k: shrunken(d, k)["params"]) for k in (best.k, fit.k, fit.k * 1.01)
    )
    assert fit.k > best.k and beyond[0] > sum(at_best) == pytest.approx(at_chosen[0])
    assert_allclose(fit.cv_table.loc[fit.k], at_chosen)


def test_sparse_pcr_with_one_se_takes_the_largest_penalty_near_the_best(cars):
    table, labels = cars[["disp", "hp", "wt", "qsec"]].assign(y=cars.mpg), np.arange(32) % 4
    model = mc.sparse_pcr("y ~ .", table)
    best, fit = model.fit(2, cv=labels), model.fit(2, cv=labels, one_se=True)
    curve = fit.cv_table
    at_best = held_out(table, labels, lambda d: mc.sparse_pcr("y ~ .", d).fit(2, penalty=best.penalty).params)
    assert_allclose(curve.loc[best.penalty], at_best)
    assert fit.penalty == curve.index[curve.cv_rmse <= sum(at_best)].max() > best.penalty


@pytest.mark.parametrize("count", [1, 3, 4])
def test_outest_counts_the_components_omitted(hald, count):
    model, ols, expected = mc.pcr("y ~ .", hald), shrunken(hald), shrunken(hald, count=count)
    for table in (model.fit(count).outest(), model.trace([count]).outest()):
        assert table["_TYPE_"].tolist() == ["PARMS", "SEB", "IPCVIF", "IPC", "IPCSEB", "IPCSTB"]
        assert_array_equal(table["_PCOMIT_"], [np.nan] * 2 + [4 - count] * 4)
        assert table["_RIDGE_"].isna().all()
        assert_allclose(table["_RMSE_"], [ols["rmse"]] * 2 + [np.nan] + [expected["rmse"]] * 3)
        rows = [[np.nan, *expected["vif"]], expected["params"], expected["bse"], [0, *expected["std_params"]]]
        assert_allclose(table.iloc[:, 4:], [ols["params"], ols["bse"], *rows])


def test_outest_gives_ridge_the_degrees_of_freedom_of_ols(hald):
    table, expected = mc.ridge("y ~ .", hald).fit(0.05).outest()[2:], shrunken(hald, 0.05)
    rmse = np.sqrt(expected["ssr"] / 8)
    assert_allclose(table.iloc[:, 1:4], [[0.05, np.nan, np.nan]] + [[0.05, np.nan, rmse]] * 3)
    bse = expected["bse"] * rmse / expected["rmse"]
    rows = [[np.nan, *expected["vif"]], expected["params"], bse, [0, *expected["std_params"]]]
    assert_allclose(table.iloc[:, 4:], rows)


@pytest.mark.parametrize("weights", [None, "w"])
def test_influence_equals_refitting_without_each_row(weights):
    data = mixed(30)
    model = mc.ols(FORMULA, data, weights=weights)
    roots = np.sqrt(data.w.to_numpy()) if weights else np.ones(30)
    x, y, influence = model.exog * roots[:, None], data.y.to_numpy() * roots, model.fit().get_influence()
    params, scales, determinants, factors = [], [], [], []
    for i in range(30):
        rest = np.delete(x, i, axis=0)
        solution, (ssr,), *_ = np.linalg.lstsq(rest, np.delete(y, i), rcond=None)
        inverse = np.linalg.inv(rest.T @ rest)
        params.append(solution)
        scales.append(ssr / 23)
        determinants.append(np.linalg.det(ssr / 23 * inverse))
        factors.append(x[i] @ inverse @ x[i])
    assert influence.k_vars == 6
    assert_allclose(influence.params_not_obsi, params)
    assert_allclose(influence.dfbeta, np.linalg.lstsq(x, y, rcond=None)[0] - params, atol=1e-10)
    assert_allclose(influence.sigma2_not_obsi, scales)
    assert_allclose(influence.det_cov_params_not_obsi, determinants)
    assert_allclose(influence.hat_diag_factor, factors)
    studentized = (y - (x * params).sum(axis=1)) / np.sqrt(np.multiply(scales, np.add(factors, 1)))
    assert_allclose(influence.get_resid_studentized_external(np.sqrt(scales)), studentized)


@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ a + b + c - 1"])
def test_sums_of_squares_and_tests_equal_statsmodels(formula):
    data, smaller = mixed(), formula.replace(" + c", "")
    ours, theirs = mc.ols(formula, data, weights="w").fit(), smf.wls(formula, data, weights=data.w).fit()
    for name in ("centered_tss", "uncentered_tss", "ess", "llf", "wresid", "eigenvals", "k_constant"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    tests = [fit.wald_test("a = 1, b = c", scalar=True) for fit in (ours, theirs)]
    assert_allclose(*([test.statistic, test.pvalue] for test in tests))
    # statsmodels' LM test fails on a fit to pandas objects
    full, restricted = (sm.WLS(theirs.model.endog, theirs.model.exog[:, :end], data.w).fit() for end in (None, -1))
    assert_allclose(ours.compare_lm_test(mc.ols(smaller, data, weights="w").fit()), full.compare_lm_test(restricted))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("from_candidates", [False, True])
def test_suggested_rows_have_the_leverage_and_vifs_of_the_enlarged_data(weights, from_candidates):
    data, names = mixed(30), list("abc")
    candidates = mixed(20, seed=1)[names] * [2, 1, 1] if from_candidates else None
    found = mc.ols("y ~ a + b + c", data, weights=weights).fit().suggest_rows(3, candidates=candidates)
    w = np.append(data.w, [data.w.mean()] * 3) if weights else np.ones(33)
    x = np.vstack([data[names], found.rows[names]])
    q = np.linalg.qr(np.sqrt(w)[:, None] * np.column_stack([np.ones(33), x]))[0]
    assert_allclose(found.leverage, (q[30:] ** 2).sum(axis=1))
    for column, rows in {"before": 30, "after": 33}.items():
        covariance = np.cov(x[:rows].T, aweights=w[:rows])
        assert_allclose(found.vif[column], np.diag(covariance) * np.diag(np.linalg.inv(covariance)))
