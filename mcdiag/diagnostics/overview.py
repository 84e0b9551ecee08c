"""What every summary says first: the formula, the rows and the coding."""

from mcdiag.design.design import Design
from mcdiag.wording import listing


def overview(design: Design) -> list[tuple[str, str]]:
    facts = [("Formula", design.formula.text(most=24)), ("Rows", _rows(design))]
    if design.weighting:
        facts.append(("Weights", design.weighting))
    if references := design.encoder.reference_levels():
        facts.append(("Reference", listing((f"{name} = {level}" for name, level in references.items()), most=20)))
    merged = [
        f"In {name}, spellings of {listing(map(repr, levels))} that differ only in outer spaces or Unicode form "
        "are one level."
        for name, levels in design.encoder.merged_levels().items()
    ]
    if notes := [*merged, *design.notes]:
        facts.append(("Note", " ".join(notes[:8])))
    return facts


def _most_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]


def _rows(design: Design) -> str:
    counts = design.counts
    parts = [f"{counts.used:,} used"]
    if counts.incomplete:
        where = listing(f"{name}: {count:,}" for name, count in sorted(counts.missing.items(), key=_most_first))
        parts.append(f"{counts.incomplete:,} dropped for missing values" + f" ({where})" * bool(where))
    if left_out := counts.read - counts.used - counts.incomplete:
        parts.append(f"{left_out:,} outside the subset" + " or of weight 0" * bool(design.weighting))
    return ", ".join(parts if len(parts) > 1 else [*parts, "none dropped"])
