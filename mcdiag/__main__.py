"""``python -m mcdiag [dataset]``: the full analysis of a bundled set's textbook model."""

import argparse
from collections.abc import Iterator, Sequence

import mcdiag as mc


def analysis(name: str) -> Iterator[object]:
    card = mc.datasets.describe(name)
    data = mc.datasets.load(name).loc[: card.last]
    yield card
    if card.nobs is not None:
        moments = mc.from_correlation(data, card.nobs)
        yield from (mc.vif(moments), mc.collin(moments, center=True), mc.diagnose(moments), mc.pca(moments))
    elif data.shape[1] > len(data):
        ridge, pcr = mc.ridge(card.formula, data).fit(), mc.pcr(card.formula, data).fit()
        yield from (mc.diagnose(card.formula, data), ridge, pcr, mc.compare(ridge, pcr, cv=10))
    else:
        fit = mc.ols(card.formula, data).fit()
        ridge, pcr = fit.ridge(), fit.pcr()
        yield from (fit.summary(slim=True), fit.vif(), fit.collin(), fit.diagnose())
        yield from (ridge, pcr, mc.compare(fit, ridge, pcr, cv=10))


def main(arguments: Sequence[str] | None = None) -> None:
    names = list(mc.datasets.catalog().index)
    parser = argparse.ArgumentParser(prog="python -m mcdiag", description="Analyse a bundled set's textbook model.")
    parser.add_argument("dataset", nargs="?", default="hald", choices=names, metavar="dataset", help=", ".join(names))
    for result in analysis(parser.parse_args(arguments).dataset):
        print(result, end="\n\n\n")


if __name__ == "__main__":
    main()
