"""Text that is probably not meant as categories: numbers, dates, row labels and slips of spelling."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from mcdiag.design.header import folded
from mcdiag.design.tokens import quote
from mcdiag.errors import DataError

_DIGITS = r"(?:\d[\d.,'\u2019\s]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"['(<>~=]?\s*[-+\u2212\u2013]?\s*[$€£¥]?\s*-?{_DIGITS}\s*[%$€£¥)*-]?").fullmatch
_WITH_UNIT = re.compile(rf"[-+\u2212]?{_DIGITS}\s*\D{{1,12}}|[A-Z]{{3}}\s{_DIGITS}").fullmatch
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\3\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
    r"|\d\d? [A-Za-z]{3,9} \d{4})([ T].*)?"
).fullmatch
_PLACEHOLDER = re.compile(r"(?i)[.?*\u2013\u2014-]+|n[./]?a\.?|#.*[!?]|#n/a|nan|null|missing").fullmatch


def refuse_disguised(name: str, counts: Mapping[Any, int]) -> None:
    """Raise if these values, with their counts, are numbers, dates or a label for each row."""
    on_purpose = f"To treat it as categories, write C({quote(name)})."
    total, sample = sum(counts.values()), dict(list(counts.items())[:2000])
    texts = {str(value).strip(): count for value, count in sample.items()}
    half = sum(sample.values()) / 2
    first = next(iter(counts))
    is_time = isinstance(first, datetime.date | datetime.time | datetime.timedelta) or type(first).__name__ == "Period"
    if is_time or sum(count for text, count in texts.items() if _DATE(text)) > half:
        raise DataError(
            f"{name!r} holds dates or times, such as {str(first)!r}. Convert them to a number, "
            f"such as days since the first. {on_purpose}"
        )
    numbers = [text for text in texts if _NUMBER(text) or (len(texts) > 12 and _WITH_UNIT(text))]
    others = [text for text in texts if text not in set(numbers)] if numbers else []
    if numbers and (sum(texts[text] for text in numbers) > half or all(map(_PLACEHOLDER, others))):
        raise DataError(f"{name!r} holds {_disguised_numbers(name, numbers, others, first)} {on_purpose}")
    if len(counts) == total > 2:
        raise DataError(
            f"{name!r} holds text with a different value in every row, such as {str(first)!r}, so it cannot be a "
            f"predictor. If it labels the rows, make it the index or leave it out: . - {quote(name)}. {on_purpose}"
        )


def same_level_twice(name: str, counts: Mapping[Any, int]) -> str | None:
    """Says which two levels differ only in case, spaces, a final period or Unicode form, if any do."""
    seen: dict[str, str] = {}
    for level in counts:
        if isinstance(level, str) and (other := seen.setdefault(_gist(level), level)) != level:
            show = ascii if unicodedata.normalize("NFC", other) == unicodedata.normalize("NFC", level) else repr
            return f"{name!r} has the levels {show(other)} and {show(level)}, which look like one typed two ways."
    return None


def refuse_near_misses(name: str, levels: Iterable[Any], texts: frozenset[str]) -> None:
    """Raise if a column is compared with text that one of its levels nearly is."""
    meant = {_gist(text): text for text in texts}
    for level in levels:
        if isinstance(level, str) and level not in texts and _gist(level) in meant:
            raise DataError(
                f"{name!r} is compared with {meant[_gist(level)]!r}, but holds {level!r}. Make them the same."
            )


def _gist(text: str) -> str:
    return "".join(folded(unicodedata.normalize("NFKC", text)).split()).removesuffix(".")


def _disguised_numbers(name: str, numbers: list[str], others: list[str], first: Any) -> str:
    if others:
        odd = others[0]
        if folded(odd) == folded(name):
            return f"numbers, and its own header {odd!r} again. Remove the repeated header row."
        if odd == str(first).strip() and not _PLACEHOLDER(odd):
            return f"numbers below the text {odd!r}. If that is a row of units, read the file with skiprows=[1]."
        return (
            f"numbers mixed with text such as {odd!r}. If that marks a missing value, read it with na_values=[{odd!r}]."
        )
    odd = next((text for text in numbers if not re.fullmatch(r"[-+]?[\d]*\.?\d*(?:[eE][-+]?\d+)?", text)), "")
    if not odd:
        return (
            f"numbers stored as text, such as {numbers[0]!r}. Convert it with pd.to_numeric or, if a row of units "
            "made it text, read the file with skiprows=[1]."
        )
    if re.fullmatch(r"-?[\d.,]*,[\d.]+", odd):
        return (
            f"text such as {odd!r}. If the file uses decimal commas, read it with decimal=','; "
            "if the comma marks thousands, with thousands=','."
        )
    return f"numbers stored as text, such as {odd!r}. Remove the symbols, and convert it with pd.to_numeric."
