"""The functions that advise, and that choose among terms and among fits."""

from collections.abc import Mapping, Sequence
from typing import Any

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.api.fits import as_fit, diagnosis_of, selection_of
from mcdiag.core.inference.wald import LEVEL
from mcdiag.remedies.comparison.compare import Comparison, labelled
from mcdiag.remedies.selection.result import Selection
from mcdiag.remedies.simulation.result import Simulation
from mcdiag.slips import guided


@guided
def diagnose(
    source: Any,
    data: Any = None,
    expected_signs: Mapping[str, Any] | None = None,
    *,
    focus: Sequence[str] | None = None,
    **rows: Any,
) -> Diagnosis:
    """A verdict, the equations behind it, remedies that were tried on these data, and the textbook signs.

    ``source``, ``data`` and ``rows`` are as in :func:`vif`, with ``cluster`` too. ``expected_signs`` maps columns to
    ``"+"`` or ``"-"``. With ``focus``, the verdict and the advice concern only the terms that it names. The suggested
    calls assume that your objects are named ``fit`` and ``data``.

    Examples
    --------
    >>> mc.diagnose("y ~ x1 + x2", hald).verdict
    'none'
    """
    return diagnosis_of(source, data, Question(expected_signs, focus), rows)


@guided
def select(
    source: Any,
    data: Any = None,
    criterion: str = "vif",
    *,
    direction: str | None = None,
    threshold: float | None = None,
    keep: Sequence[str] = (),
    prefer: Sequence[str] = (),
    enter: float | None = None,
    stay: float | None = None,
    **rows: Any,
) -> Selection:
    """Which terms to keep, and which of them stands for each one that is dropped.

    Parameters
    ----------
    source
        As in :func:`vif`, with ``data`` and ``rows``. A formula with a response is fitted by least
        squares, and takes ``cluster`` too.
    criterion : {"vif", "correlation", "p", "aic", "bic", "cp"}
        ``"vif"`` drops the term with the largest VIF. ``"correlation"`` drops, of the most correlated
        pair, the one with the larger mean correlation with the rest. Those two need no response.
    direction : {"backward", "forward", "both", "stepwise", "exhaustive"}, optional
        For the criteria that need a response. ``"backward"``, the default, and ``"both"`` start from all the terms;
        ``"forward"`` and ``"stepwise"`` from none. ``"both"`` and ``"stepwise"`` add and drop. ``"exhaustive"`` finds
        the subset with the least ``"aic"``, ``"bic"`` or ``"cp"``.
    threshold : float, optional
        The largest VIF (10), correlation (0.8) or p-value (0.05; stepwise, 0.15) allowed.
    keep : list of str
        Terms that must stay.
    prefer : list of str
        For ``"vif"`` and ``"correlation"``: take these terms in this order, then the rest in the model's,
        and admit each if the threshold still holds.
    enter, stay : float, optional
        For ``"p"``, in place of ``threshold``: the largest p-values with which a term may enter, and stay.

    Examples
    --------
    >>> table = hald.drop(columns="y")
    >>> mc.select(table).kept
    ['x1', 'x2', 'x3']
    >>> mc.select(table, prefer=["x4"]).represented_by.to_dict()
    {'x2': 'x4'}
    """
    options = {"criterion": criterion, "direction": direction, "threshold": threshold, "keep": keep, "prefer": prefer}
    return selection_of(source, data, options | {"enter": enter, "stay": stay}, rows)


@guided
def compare(
    *results: Any, names: Sequence[str] | None = None, cv: Any = None, seed: int | None = None, test: Any = None
) -> Comparison:
    """Coefficients side by side and, with ``cv`` or ``test``, prediction error on the same rows for every model.

    ``cv`` is a number of folds, ``"loo"``, a label for each row or a scikit-learn splitter. Every choice that the
    data made (k, the number of components, the terms selected) is made again inside each fold.
    ``test`` is a table that the fits did not see, with the response. It adds ``test_rmse``, or for GLMs
    ``test_deviance``.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> list(mc.compare(fit, fit.ridge(k="hkb"), fit.select("bic"), cv=10).params)
    ['ols', 'ridge hkb', 'select bic']
    >>> list(mc.compare(mc.ols("y ~ .", hald[:9]).fit(), test=hald[9:]).criteria)
    ['rmse', 'rsquared', 'max_vif', 'test_rmse']
    """
    return Comparison([as_fit(result) for result in results], names, cv, seed, test)


@guided
def simulate(
    *results: Any,
    params: Any = None,
    sigma: float | None = None,
    n: int = 1000,
    seed: int = 0,
    alpha: float = LEVEL,
    names: Sequence[str] | None = None,
) -> Simulation:
    """Repeat the study ``n`` times under a known truth, and see how far each fit lands from it.

    Each study keeps the first fit's predictors and draws a new response: with independent normal errors, or from a
    GLM's family. Every fit is then made again, with every choice that the data made.

    Parameters
    ----------
    results, names
        As in :func:`compare`. They share their rows, family and link.
    params
        The true coefficients of the first fit's formula: all of them, the slopes alone, or some by name. Any that
        are not given are that fit's own estimates.
    sigma
        The standard deviation of an error of weight 1, or the root of a GLM's dispersion. By default it is the first
        fit's own. Binomial and Poisson responses have none.
    alpha
        That of the intervals whose coverage is counted.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> table = mc.simulate(fit, fit.ridge(0.05), params={"x3": 0}).to_frame()
    >>> table.xs("x2", level="coefficient")[["bias", "sd"]].round(1).to_dict("index")
    {'ols': {'bias': 0.0, 'sd': 0.7}, 'ridge 0.05': {'bias': -0.2, 'sd': 0.0}}
    """
    return Simulation(labelled([as_fit(result) for result in results], names), params, sigma, n, seed, alpha)
