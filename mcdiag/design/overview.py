"""What every summary of a design says first: the formula, the rows and the coding."""

from mcdiag.core.structure import FREQUENCY, SAMPLING, RowStructure
from mcdiag.data.batch import RowCounts
from mcdiag.design.encoding.encoder import Encoder
from mcdiag.design.encoding.observed import Levels
from mcdiag.design.predictors import Fact
from mcdiag.wording import counted, listing

MOST_TERMS, MOST_REFERENCES, MOST_NOTES = 24, 20, 8
_MEANINGS: dict[str | None, str] = {FREQUENCY: ", which counts repeated rows", SAMPLING: ", as sampling weights"}


def overview(
    encoder: Encoder, counts: RowCounts, structure: RowStructure, weighting: str | None, notes: tuple[str, ...]
) -> list[Fact]:
    facts = [("Formula", encoder.formula.text(MOST_TERMS)), ("Rows", _rows(counts, weighting is not None))]
    if filled := [f"{counted(count, 'missing value')} by {name}" for name, count in counts.filled.items()]:
        facts.append(("Filled in", listing(filled)))
    if structure.time_column is not None:
        units = "one series" if structure.unit_column is None else f"units of {structure.unit_column}"
        facts.append(("Order", f"{units}, over periods of {structure.time_column}"))
    if weighting:
        facts.append(("Weights", weighting + _MEANINGS.get(structure.weight_kind, "")))
    if references := [f"{name} = {level}" for name, level in encoder.reference_levels().items()]:
        facts.append(("Reference", listing(references, most=MOST_REFERENCES)))
    merged = [
        f"In {name}, spellings of {listing(map(repr, levels))} that differ only in outer spaces or Unicode form "
        "are one level."
        for name, levels in encoder.merged_levels().items()
    ]
    if merged or notes:
        facts.append(("Note", " ".join([*merged, *notes][:MOST_NOTES])))
    return facts


def response_label(encoder: Encoder) -> str:
    """A factor is named with the level that is the success."""
    response = encoder.formula.response
    kind = encoder.kinds.get(response or "")
    return f"{response} = {kind.labels[1]}" if isinstance(kind, Levels) else str(response)


def _rows(counts: RowCounts, is_weighted: bool) -> str:
    dropped = []
    if counts.incomplete:
        most_first = sorted(counts.missing.items(), key=lambda item: (-item[1], item[0]))
        where = f" ({listing(f'{name}: {count:,}' for name, count in most_first)})" if most_first else ""
        dropped.append(f"{counts.incomplete:,} dropped for missing values{where}")
    if counts.singletons:
        dropped.append(f"{counts.singletons:,} dropped as alone in a group")
    if counts.unvarying:
        dropped.append(f"{counts.unvarying:,} dropped in groups whose response does not vary")
    if left_out := counts.read - counts.used - counts.incomplete - counts.singletons - counts.unvarying:
        dropped.append(f"{left_out:,} outside the subset{' or of weight 0' if is_weighted else ''}")
    return f"{counts.used:,} used, {', '.join(dropped) or 'none dropped'}"
