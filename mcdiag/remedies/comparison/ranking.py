"""Which of several fits predicts best, by name and in words."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from mcdiag.core.inference.paired_test import Lead
from mcdiag.core.inference.wald import LEVEL
from mcdiag.wording import agreeing, listing


class Ranking(NamedTuple):
    best: str | None
    tied: list[str]
    reading: list[str]


def ranked(names: list[str], lead: Lead | None, error: str, sets: str, count: int) -> Ranking:
    """``error`` names what was measured, on ``count`` of the ``sets``."""
    if lead is None:
        return Ranking(None, names, ["Every model gives some row a mean that the family cannot have."])
    best = names[lead.best]
    tied = [name for name in compress(names, lead.tied) if name != best]
    return Ranking(best, tied, [" ".join(_sentences(names, lead, error, sets, count))] if len(names) > 1 else [])


def _sentences(names: list[str], lead: Lead, error: str, sets: str, count: int) -> Iterator[str]:
    lowest, close, beaten = (list(compress(names, mask)) for mask in (lead.level, lead.tied & ~lead.level, ~lead.tied))
    yield f"{listing(lowest)} {agreeing(lowest, 'has', 'share')} the lowest {error}."
    if lead.level.all():
        return
    if count < 2:
        yield f"There are too few {sets} to say whether that is chance."
        return
    test = f"a paired test on the {count:,} {sets}, at the {LEVEL:.0%} level"
    if len(names) > 2:
        test += " for all pairs together"
    if beaten:
        yield f"The lead over {listing(beaten)} is more than chance ({test})."
    if close:
        yield f"The lead over {listing(close)} may be chance{'' if beaten else f' ({test})'}."
        yield "That does not show that they predict equally well: more rows might tell them apart."
