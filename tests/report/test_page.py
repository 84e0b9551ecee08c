"""A fit's report, as one HTML file."""

import base64
import re

import matplotlib.pyplot as plt
import pytest

import mcdiag as mc
from tests.made_up import noise


@pytest.fixture
def table():
    data = noise("abcy", 90)
    return data.assign(b=data.a + data.b / 5)


def test_a_report_is_one_file_that_needs_no_other(hald, tmp_path):
    fit, open_figures = mc.ols("y ~ .", hald).fit(), plt.get_fignums()
    path = fit.report(str(tmp_path / "hald.html"))
    text = path.read_text(encoding="utf-8")
    assert list(tmp_path.iterdir()) == [path] and plt.get_fignums() == open_figures
    assert re.findall("<h2>(.*?)</h2>", text) == ["Answer", "The fit", "Why", "What to do", "Remedies compared"]
    sources = re.findall('(?:src|href)="(.*?)"', text)
    assert [base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] for source in sources] == [b"PNG"] * 3
    assert text.count("The collinearity is severe") == 1
    for error in mc.compare(fit, fit.select(), fit.ridge(), fit.pcr(), cv=10).criteria["cv_rmse"]:
        assert f">{error:.3f}<" in text


def test_names_stay_text_in_a_report(table, tmp_path):
    named = table[["a", "b", "y"]].set_axis(["<b>a", "$b$ é", "</title><script>"], axis=1)
    text = mc.ols("`</title><script>` ~ .", named).fit().report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script>" not in text and "<b>" not in text and "&lt;b&gt;a" in text and "é" in text


def test_a_report_answers_the_question_asked(table, tmp_path):
    fit = mc.ols("y ~ a + b + c", table).fit()
    text = fit.report(tmp_path / "r.html", focus="c").read_text(encoding="utf-8")
    assert "does little to c" in text and "Remedies compared" not in text


def test_a_report_never_replaces_a_file_of_another_kind(hald, tmp_path):
    fit = mc.ols("y ~ .", hald).fit()
    for path, message in ((tmp_path / "data.csv", "ends in .html"), (tmp_path / "no" / "r.html", "no folder")):
        with pytest.raises(mc.McdiagError, match=message):
            fit.report(path)
    assert not list(tmp_path.iterdir())
