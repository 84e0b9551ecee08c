"""A new model of the user's table, for remedies that change the rows or the effects, which ``update`` keeps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.inference.sandwich import Covariance
from mcdiag.design.build import build_design
from mcdiag.design.code import literal
from mcdiag.design.covariance.request import with_default_covariance, with_requested_covariance
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.fitting.family import Family


@dataclass(frozen=True, eq=False)
class Afresh:
    """A ``family``'s plain fit of ``formula``, with the ``old`` design's rows and errors."""

    old: Design
    formula: str
    family: Family

    @property
    def code(self) -> str:
        options = "".join(f", {name}={literal(value)}" for name, value in self._row_options.items())
        return self.family.code(self.formula, options, self._covariance)

    def design(self) -> Design:
        """What the code gives, but for weights and clusters; or a refusal, if the fit does not say enough to tell."""
        old, structure, roles = self.old, self.old.structure, self.old.roles
        is_whole_table = old.counts.read == old.counts.used + old.counts.incomplete and not old.source.base.by_position
        has_named_weights = bool(old.weighting) == bool(structure.weight_column)
        is_named = has_named_weights and len(roles.clusters) == len(structure.clusters)
        is_as_written = old.effects is None and not old.formula.derived
        is_typed = all(isinstance(value, str | int | float) for value in old.covariance.keywords.values())
        if not (old.source.has_rows and is_whole_table and is_named and is_as_written and is_typed):
            raise DataError("This fit cannot be made again from its formula and table alone.")
        rows = {"unit": roles.unit, "time": roles.time}
        new = build_design(self.formula, self._table(), family=self.family.name, rows=rows)
        if self._covariance and not roles.clusters:
            return with_requested_covariance(new, old.covariance.name, old.covariance.keywords, None)
        return new

    @property
    def _row_options(self) -> dict[str, Any]:
        roles, structure = self.old.roles, self.old.structure
        cluster = roles.clusters[0] if len(roles.clusters) == 1 else roles.clusters
        options = {"unit": roles.unit, "time": roles.time, "cluster": cluster}
        options[str(structure.weight_kind)] = structure.weight_column
        return {name: value for name, value in options.items() if value}

    @property
    def _covariance(self) -> list[Any]:
        """The arguments of ``fit``, if its covariance is not the one that the rows call for."""
        own, plain = self.old.covariance, self.old.with_covariance(Covariance())
        if own.name == with_default_covariance(plain).covariance.name and not own.keywords:
            return []
        return [own.name, dict(own.keywords)] if own.keywords else [own.name]

    def _table(self) -> pd.DataFrame:
        """A row that was dropped stays as a gap."""
        source = self.old.source.base
        columns = list(dict.fromkeys([*self.old.formula.columns, *self.old.roles.timeline]))
        if (whole := source.whole_columns(columns)) is not None:
            return whole
        assert source.labels is not None and source.labels.keep is not None
        used = source.table(columns).to_frame().set_axis(np.flatnonzero(source.labels.keep))
        return used if self.old.roles.time else used.reindex(range(len(source.labels.keep)))
