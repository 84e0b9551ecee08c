"""Drawing a response from the truth, and making every fit again on it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.moments.reduction import LARGE
from mcdiag.core.structure import SAMPLING
from mcdiag.design.design import Design
from mcdiag.design.resampling.responses import NormalResponses, one_row_each, with_response
from mcdiag.design.sources.source import NoRows
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.remedies.comparison.same_rows import has_every_column
from mcdiag.remedies.refits import Refits, collected
from mcdiag.remedies.simulation.truth import Truth, before_a_step

Study = dict[int, Design | DataError]  # for each root, by its id


class Repeats(Refits):
    """One fit, in every study. ``truth`` names the coefficients that are recorded."""

    def __init__(self, fit: Fit, truth: Truth, alpha: float) -> None:
        super().__init__(fit)
        self.truth = truth.for_columns_of(self.root)
        self._places = self.truth.index.get_indexer(self.root.layout.param_names)  # type: ignore[arg-type]
        self._alpha = alpha

    def in_study(self, study: Study) -> Array:
        return self.attempt(lambda: self.found(study), (3, len(self.truth)))

    def found(self, study: Study) -> Array:
        """The estimates above their lower and upper limits. All three are 0 for a column that is not in the fit."""
        if isinstance(design := study[id(self.root)], DataError):
            raise design
        steps = []
        for chosen, mixing in design.replayed(self.replays):
            steps.append((design, mixing))
            design = chosen
        fit = self.fit.refit(design)
        values = np.full((3, len(fit.solved.params)), np.nan)
        values[0] = fit.solved.limiting_params
        if fit.has_tests:
            values[1:] = np.where(fit.solved.is_fixed, np.nan, fit.solved.limits(self._alpha).T)
        for parent, mixing in reversed(steps):
            values = before_a_step(values, parent, mixing)
        recorded = np.zeros((3, len(self.truth)))
        recorded[:, self._places] = values
        if not fit.has_tests:
            recorded[1:] = np.nan
        return recorded


def run(truth: Truth, repeats: Sequence[Repeats], count: int, seed: int) -> list[Array]:
    """For each fit, what was ``found`` in each study."""
    roots = list({id(each.root): each.root for each in repeats}.values())
    draw = _from_moments if _can_do_without_rows(truth, roots, repeats) else _from_rows
    studies = itertools.islice(draw(truth, roots, np.random.default_rng(seed)), count)
    answers = (np.hstack([each.in_study(study) for each in repeats]) for study in studies)
    ends, moments = np.cumsum([len(each.truth) for each in repeats]), truth.design.about_means
    values = collected(answers, (count, 3, int(ends[-1])), "studies", moments.nobs * len(moments.means))
    return np.split(values, ends[:-1], axis=2)


def _from_rows(truth: Truth, roots: list[Design], generator: np.random.Generator) -> Iterator[Study]:
    designs = {id(root): one_row_each(root) for root in roots}
    for design in designs.values():
        design.rows("simulate() of these fits")
    first = designs[id(truth.design)]
    sampler = truth.fit.family.sampler(first, truth.linear_predictor(first), truth.sigma)
    while True:
        y = sampler(generator)
        try:
            study: Study = {key: with_response(design, y) for key, design in designs.items()}
        except DataError as error:
            study = dict.fromkeys(designs, error)
        yield study


def _from_moments(truth: Truth, roots: list[Design], generator: np.random.Generator) -> Iterator[Study]:
    responses = NormalResponses(truth.design.about_means, truth.intercept, truth.slopes, truth.sigma)
    bare = {id(root): replace(root, source=NoRows(root.formula.columns), history=()) for root in roots}
    columns = {id(root): truth.design.columns_for(root.encoder) for root in roots}
    while True:
        moments = responses.draw(generator)
        yield {key: replace(root, about_means=columns[key].moments(moments)) for key, root in bare.items()}


def _can_do_without_rows(truth: Truth, roots: list[Design], repeats: Sequence[Repeats]) -> bool:
    """A study then takes no longer for having many. A small table keeps them, so that one seed gives one study."""
    design = truth.design
    if not all(each.fit.is_from_moments for each in repeats) or design.structure.weight_kind == SAMPLING:
        return False
    if not all(has_every_column(design, root) for root in roots):
        return False
    if not all(root.source.has_rows for root in roots):
        return True
    if design.about_means.nobs * design.about_means.width < LARGE:
        return False
    trial = next(_from_moments(truth, roots, np.random.default_rng(0)))
    try:
        for each in repeats:
            each.found(trial)
    except DataError:  # as when a fit is tuned by folds, or has robust errors
        return False
    return True
