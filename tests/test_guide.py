"""Each chapter of the guide has a formula, exercises with answers, and the one picture that its code draws.

``python -m tests.test_guide`` draws the pictures again, and the README's.
"""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tests.test_readme import block

DOCS = Path(__file__).parents[1] / "docs"
CHAPTERS = sorted(path for path in (DOCS / "guide").glob("*.rst") if path.stem != "answers")


def figure_of(code):
    plt.close("all")
    exec(code, {})
    (number,) = plt.get_fignums()
    return plt.figure(number)


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_is_whole(path):
    text = path.read_text(encoding="utf-8")
    assert figure_of(doctest.script_from_examples(text)).axes
    assert re.findall(r"image:: (.*)", text) == [f"{path.stem}.png"] and path.with_suffix(".png").exists()
    assert ".. math::" in text
    answers = (DOCS / "guide" / "answers.rst").read_text(encoding="utf-8").split("\nChapter ")[int(text[0])]
    exercises = re.findall(r"^(\d)\. ", text.partition("\nExercises\n")[2], re.MULTILINE)
    assert exercises == re.findall(r"^\*\*(\d)\.\*\*", answers, re.MULTILINE) != []


if __name__ == "__main__":
    figure_of(block("python")).savefig(DOCS / "ridge_trace.png", dpi=100)
    for chapter in CHAPTERS:
        code = doctest.script_from_examples(chapter.read_text(encoding="utf-8"))
        figure_of(code).savefig(chapter.with_suffix(".png"), dpi=100)
