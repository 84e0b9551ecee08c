"""When two pieces of text are the same one."""

import unicodedata
from typing import Any


def canonical(level: Any) -> Any:
    """A level apart from its outer spaces, its kind of space and its Unicode form, which no reader can see."""
    return unicodedata.normalize("NFC", level).replace("\xa0", " ").strip() if isinstance(level, str) else level


def folded(name: str) -> str:
    """A name apart from its case, outer spaces and Unicode form."""
    return str(canonical(name)).casefold()


def gist(text: str) -> str:
    """What is left without case, spaces and a final period. Two levels that share it are probably one."""
    return "".join(folded(unicodedata.normalize("NFKC", text)).split()).removesuffix(".")
