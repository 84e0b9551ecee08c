"""Every other public call at several shapes, as a multiple of the time to fit OLS at that shape.

python -m benchmarks.calls
"""

import pickle

import numpy as np
import pandas as pd
import polars as pl

import mcdiag as mc
from benchmarks.jobs import correlated
from benchmarks.timing import timed

SHAPES = [(40, 6), (3000, 250), (70_000, 23), (700_000, 23)]
CALLS = {
    "summary, text": lambda fit, data: str(fit.summary()),
    "summary, SAS": lambda fit, data: str(fit.summary(style="sas")),
    "summary, HTML": lambda fit, data: fit.summary().as_html(),
    "summary, LaTeX": lambda fit, data: fit.summary().as_latex(),
    "summary, Markdown": lambda fit, data: fit.summary().as_markdown(),
    "summary, CSV": lambda fit, data: fit.summary().as_csv(),
    "diagnose": lambda fit, data: str(fit.diagnose()),
    "stability": lambda fit, data: str(fit.stability()),
    "extrapolation": lambda fit, data: fit.extrapolation(data),
    "predict": lambda fit, data: fit.predict(data),
    "predict, one row": lambda fit, data: fit.predict(data.head(1)),
    "get_prediction": lambda fit, data: fit.get_prediction(data).se_mean,
    "HC3": lambda fit, data: fit.get_robustcov_results("HC3").bse,
    "cluster": lambda fit, data: fit.get_robustcov_results("cluster", groups=np.arange(len(data)) // 4).bse,
    "HAC": lambda fit, data: fit.get_robustcov_results("HAC", maxlags=4).bse,
    "Cook's distance": lambda fit, data: fit.get_influence().cooks_distance,
    "select, VIF": lambda fit, data: fit.select("vif", threshold=5),
    "select, p": lambda fit, data: fit.select("p"),
    "select, AIC both ways": lambda fit, data: fit.select("aic", direction="both"),
    "select, BIC forward": lambda fit, data: fit.select("bic", direction="forward"),
    "update": lambda fit, data: fit.update(". ~ . - x1 + I(x2^2)"),
    "combine": lambda fit, data: fit.combine(["x1", "x2"]),
    "suggest_rows": lambda fit, data: fit.suggest_rows(5),
    "ridge by CV": lambda fit, data: fit.ridge("cv"),
    "ridge trace": lambda fit, data: str(fit.ridge(1).model.trace()),
    "PCA scores": lambda fit, data: fit.pca().scores,
    "sparse PCR by CV": lambda fit, data: fit.sparse_pcr(2, tol=0.01),
    "compare, 10 folds": lambda fit, data: mc.compare(fit, fit.ridge(), fit.pcr(3), fit.select("bic"), cv=10),
    "compare, nested CV": lambda fit, data: mc.compare(fit.pcr(), cv=10),
    "pickle": lambda fit, data: pickle.dumps(fit),
}
INPUTS = {
    "fit, polars": pl.from_pandas,
    "fit, nullable": lambda data: data.astype("Float64"),
    "fit, row-major array": lambda data: pd.DataFrame(np.ascontiguousarray(data), columns=data.columns, copy=False),
    "fit, ten chunks": lambda data: [
        data[start : start + len(data) // 10] for start in range(0, len(data), len(data) // 10)
    ],
    "fit, exact dependence": lambda data: data.assign(x3=data.x1 + data.x2),
}


def seconds_at(rows, width):
    data = correlated(rows, width, seed=rows)
    fit = mc.ols("y ~ .", data).fit()
    seconds = {"fit": timed(lambda: mc.ols("y ~ .", data).fit(), 0.3)[0]}
    for name, convert in INPUTS.items():
        seconds[name] = timed(lambda table=convert(data): mc.vif("y ~ .", table), 0.1)[0]  # noqa: B008
    for name, call in CALLS.items():
        seconds[name] = timed(lambda call=call: call(fit, data), 0.1)[0]
    return pd.Series(seconds)


def main():
    mc.show_progress(False)
    seconds = pd.DataFrame({f"{rows:,} x {width}": seconds_at(rows, width) for rows, width in SHAPES})
    table = (seconds / seconds.loc["fit"]).round(1)
    table.loc["fit"] = (1000 * seconds.loc["fit"]).round(2)
    print(
        table.rename({"fit": "fit (ms)"})
        .assign(**{"10x rows": (seconds.iloc[:, 3] / seconds.iloc[:, 2]).round(1)})
        .to_string()
    )


if __name__ == "__main__":
    main()
