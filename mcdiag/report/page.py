"""A whole HTML page, which holds its own pictures."""

import base64
import html
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcdiag.report.as_html import Html
from mcdiag.report.blocks import Block, one_line
from mcdiag.report.numbers import DIGITS

DOTS_PER_INCH, PIXELS_PER_INCH = 160, 80  # in the file, and on the page
_STYLE = (
    "body{font-family:system-ui,sans-serif;max-width:58em;margin:2em auto;padding:0 1em;color:#222;background:#fff}"
    "h2{margin:1.5em 0 .4em;border-bottom:1px solid #ccc}img{max-width:100%;margin:.6em .6em 0 0;vertical-align:top}"
)


@dataclass(frozen=True)
class Picture:
    """``draw`` returns a Figure or an Axes, and the ``description`` is for those who cannot see it."""

    draw: Callable[[], Any]
    description: str


def page(title: str, sections: Mapping[str, Sequence[Block | Picture]]) -> str:
    title = html.escape(one_line(title))
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    body = Html().document([f"<h1>{title}</h1>", *_sections(sections)])
    return f'<!DOCTYPE html>\n<html lang="en">\n<head>{head}<style>{_STYLE}</style></head>\n{body}\n</html>\n'


def _sections(sections: Mapping[str, Sequence[Block | Picture]]) -> Iterator[str]:
    for heading, contents in sections.items():
        if contents:
            yield Html().heading(heading, 0)
        for each in contents:
            yield from [_image(each)] if isinstance(each, Picture) else Html().parts([each], DIGITS)


def _image(picture: Picture) -> str:
    import matplotlib.pyplot as plt

    png = io.BytesIO()
    with plt.ioff():
        figure = picture.draw().figure
    figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
    plt.close(figure)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img src="{source}" width="{PIXELS_PER_INCH * figure.get_figwidth():.0f}" alt="{picture.description}">'
