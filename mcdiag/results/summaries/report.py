"""What goes in a fit's report: the answer, the fit, why, what to do, and the remedies compared."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.errors import McdiagError
from mcdiag.remedies.comparison.compare import Comparison
from mcdiag.report.blocks import Block, Facts, Text
from mcdiag.report.page import Picture, page
from mcdiag.results.results import Results

FOLDS = 10
MOST_IN_A_HEAT_MAP = 1000

Remedies = Mapping[str, Callable[[], Results]]


def read_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise McdiagError('A report is a web page. Give the name of a file that ends in .html, such as "report.html".')
    file = Path(path).expanduser()
    if not file.parent.is_dir():
        raise McdiagError(f"There is no folder {str(file.parent)!r}. Make it first, or give another path.")
    return file


def report_of(results: Results, diagnosis: Diagnosis, remedies: Remedies) -> str:
    texts = {block.title: block for block in diagnosis.summary(details=True).blocks if isinstance(block, Text)}
    untitled = {title: [replace(text, title="")] for title, text in texts.items()}
    fit = [block for block in results.summary().blocks if not (isinstance(block, Text) and block.verdict)]
    is_collinear = diagnosis.verdict != "none"
    sections: dict[str, list[Block | Picture]] = {
        "Answer": [*untitled["Answer"]],
        "The fit": [*fit],
        "Why": [*untitled.get("Why", []), *_pictures(results, diagnosis), texts["Textbook signs"]],
        "What to do": [*untitled["What to do"]],
        "Remedies compared": list(_compared(results, diagnosis, remedies)) if is_collinear else [],
    }
    return page(f"Collinearity in the model for {results.design.formula.response}", sections)


def _pictures(results: Results, diagnosis: Diagnosis) -> Iterator[Picture]:
    if len(results.design.layout.terms) > 1:
        yield Picture(results.vif().plot, "The variance inflation factor of each term")
    if 1 < len(results.design.layout.names) <= MOST_IN_A_HEAT_MAP:
        yield Picture(diagnosis.plot, "The correlations of the predictors")


def _compared(results: Results, diagnosis: Diagnosis, remedies: Remedies) -> Iterator[Block | Picture]:
    """Each remedy makes its own choices. One that this fit does not allow is named, with the reason."""
    fits = [results.underlying]
    sentences = ["These are the textbook's remedies, each with its default settings. They are not recommendations."]
    if diagnosis.focus is not None:
        sentences.append("They can bias the coefficients that you asked about, so compare them only for prediction.")
    for name, remedy in remedies.items():
        try:
            fits.append(remedy().underlying)
        except McdiagError as error:
            sentences.append(f"{name} is left out. {error}")
    try:
        comparison = Comparison(fits, None, min(FOLDS, int(results.nobs)), None)
    except McdiagError as error:
        sentences.append(f"They could not be cross-validated. {error}")
        comparison = Comparison(fits, None, None, None)
    yield Text("", [" ".join(sentences)])
    yield from (block for block in comparison.summary().blocks if not isinstance(block, Facts))
    yield Picture(comparison.plot, "The standardised coefficients of each fit, and any prediction error")
