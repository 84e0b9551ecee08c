"""Text that is probably not meant as categories: numbers, dates, row labels and slips of spelling."""

import datetime
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mcdiag.errors import DataError
from mcdiag.formula.spelling import canonical, folded, gist
from mcdiag.formula.syntax.tokens import quote

_DIGITS = r"(?:\d[\d.,'\u2019\s]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"['(<>~=]?\s*[-+\u2212\u2013]?\s*[$€£¥]?\s*-?{_DIGITS}\s*[%$€£¥)*-]?").fullmatch
_WITH_UNIT = re.compile(rf"[-+\u2212]?{_DIGITS}\s*\D{{1,12}}|[A-Z]{{3}}\s{_DIGITS}").fullmatch
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\3\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
    r"|\d\d? [A-Za-z]{3,9} \d{4})([ T].*)?"
).fullmatch
_EDGE = r"[$€£¥]?\s*\d[\d.,]*\s*[kKmM%]?"
_BAND = re.compile(
    rf"(?i)(?:(?:[<>≤≥]=?|under|over|below|above|up to|less than|more than)\s*{_EDGE}"
    rf"|{_EDGE}\s*(?:[-+]|plus|(?:or|and|&)?\s*(?:more|over|above|older|less|fewer|under)|(?:[-\u2013]|to)\s*{_EDGE}))"
    r"(?:\s*[^\W\d]+)?"
).fullmatch
_MOST_READ, _MOST_COUNTS = 2000, 30
# pandas takes a cell of spaces for text, so each remedy deals with those too.
_STRIPPED = "column.astype('string').str.strip()"
_TO_NUMERIC = f"pd.to_numeric({_STRIPPED})"
_SKIP_SPACES = "skipinitialspace=True"
is_placeholder = re.compile(r"(?i)[.?*\u2013\u2014-]+|n[./]?a\.?|#.*[!?]|#n/a|nan|null|missing").fullmatch


def refuse_disguised(name: str, counts: Mapping[Any, int], may_be_factor: bool = False) -> None:
    """Raise if these values, with their counts, are numbers or dates. Only a term by itself ``may_be_factor``."""
    if (problem := disguise(name, counts)) is not None:
        repeats = len(counts) < sum(counts.values())
        on_purpose = f" To treat it as categories, write C({quote(name)})." if may_be_factor and repeats else ""
        raise DataError(f"{name!r} holds {problem}{on_purpose}")


def refuse_row_labels(name: str, counts: Mapping[Any, int]) -> None:
    if len(counts) == sum(counts.values()) > 2:
        raise DataError(
            f"{name!r} holds text with a different value in every row, such as {str(next(iter(counts)))!r}, so it "
            "cannot be a predictor. Leave it out or, if it labels the rows, make it the index."
        )


def disguise(name: str, counts: Mapping[Any, int]) -> str | None:
    """What the values really are, with the remedy; None if they are categories."""
    texts = Counter[str]()
    for value, count in itertools.islice(counts.items(), _MOST_READ):
        texts[str(value).strip()] += count
    first = next(iter(counts))
    half = texts.total() / 2
    if isinstance(first, datetime.time):
        return f"times of day, such as {str(first)!r}. Convert it to a number, such as hours since midnight."
    if is_time(first):
        return f"dates or times, such as {str(first)!r}. For a number of days, write as.numeric({quote(name)})."
    if sum(count for text, count in texts.items() if _DATE(text)) > half:
        return (
            f"dates stored as text, such as {str(first)!r}. Convert it with pd.to_datetime({_STRIPPED}), adding "
            f"dayfirst=True if the day comes first. Then, for a number of days, write as.numeric({quote(name)})."
        )
    if _are_bands(texts):
        return None
    units = {re.sub(_DIGITS, "", text).strip(" +-") for text in texts if _WITH_UNIT(text) and not _NUMBER(text)}
    has_one_unit = len(texts) > 12 and len(units) == 1  # with several, they are more likely codes, such as 136A
    numbers = {text: None for text in texts if _NUMBER(text) or (has_one_unit and _WITH_UNIT(text))}
    others = [text for text in texts if text not in numbers]
    if numbers and (sum(texts[text] for text in numbers) > half or all(map(is_placeholder, others))):
        return _mixed_with_text(name, others, texts) if others else _disguised_numbers(list(numbers))
    return None


def is_time(value: Any) -> bool:
    return isinstance(value, datetime.date | datetime.time | datetime.timedelta | pd.Period)


def _are_bands(texts: Mapping[str, int]) -> bool:
    """Levels such as 18-65 and 3+, with at most a run of counts beside them. Measurements beside <5 are not."""
    plain = [text for text in texts if _NUMBER(text) and not _BAND(text)]
    if not any(map(_BAND, texts)) or not all(text.isdecimal() for text in plain) or len(plain) > _MOST_COUNTS:
        return False
    counts = [int(text) for text in plain]
    return not counts or max(counts) - min(counts) < 2 * len(counts)


def same_level_twice(name: str, levels: Iterable[Any]) -> str | None:
    """Says which two levels differ only in case, inner spaces or a final period, if any do."""
    seen: dict[str, str] = {}
    for level in map(canonical, levels):
        if isinstance(level, str) and (other := seen.setdefault(gist(level), level)) != level:
            return f"{name!r} has the levels {other!r} and {level!r}, which look like one typed two ways."
    return None


def _mixed_with_text(name: str, others: list[str], texts: Mapping[str, int]) -> str:
    odd = next((text for text in others if not is_placeholder(text)), None)
    if odd is None:
        return (
            f"numbers mixed with text such as {others[0]!r}. If that means missing, read it with "
            f"na_values={others}, {_SKIP_SPACES}."
        )
    if folded(odd) == folded(name):
        return (
            f"numbers, and its own header {odd!r} again. Remove the repeated header row, and convert each column of "
            f"numbers with {_TO_NUMERIC}."
        )
    if odd == next(iter(texts)) and texts[odd] == 1 and not re.search(r"\b\d|\d\d", odd):
        return f"numbers below the text {odd!r}. If that is a row of units, read the file with skiprows=[1]."
    return (
        f"numbers mixed with text such as {odd!r}. Replace that by the number that it stands for, or by NaN only "
        f"if it means missing, and convert the column with {_TO_NUMERIC}."
    )


def _disguised_numbers(numbers: list[str]) -> str:
    if limit := next((text for text in numbers if text[0] in "<>"), None):
        return (
            f"numbers stored as text, with limits such as {limit!r}. Replace each limit by the number that you "
            f"want for it, and convert the column with {_TO_NUMERIC}."
        )
    odd = [text for text in numbers if not re.fullmatch(r"[-+]?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?", text)]
    if not odd:
        return (
            f"numbers stored as text, such as {numbers[0]!r}. Convert it with {_TO_NUMERIC} or, if a row of units "
            "made it text, read the file with skiprows=[1]."
        )
    if symbolic := [text for text in odd if not re.fullmatch(r"[-+]?[0-9.,]*,[0-9.]+(?:[eE][-+]?[0-9]+)?", text)]:
        return (
            f"numbers stored as text, such as {symbolic[0]!r}. Remove the symbols, but give each negative number a "
            f"plain '-', and convert the column with {_TO_NUMERIC}."
        )
    return _with_commas(odd)


def _with_commas(numbers: list[str]) -> str:
    """Beside a point, the comma's place shows what it marks."""
    both = next((text for text in numbers if "." in text), None)
    if both is None:
        return (
            f"text such as {numbers[0]!r}. If the file uses decimal commas, read it with decimal=',', {_SKIP_SPACES}; "
            f"if the comma marks thousands, with thousands=',', {_SKIP_SPACES}."
        )
    marks = "thousands=','" if both.rindex(".") > both.rindex(",") else "decimal=',', thousands='.'"
    return f"text such as {both!r}. Read the file with {marks}, {_SKIP_SPACES}."
