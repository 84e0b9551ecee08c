"""Sparse principal components, by the elastic-net method of Zou, Hastie and Tibshirani (2006).

Each round solves one lasso problem for each component: minimise b'Gb - 2c'b + penalty |b|_1.
From one round to the next the active set seldom changes, so the last one is tried first and
checked against the optimality conditions. The lasso path is walked only when that fails.

A round of a small problem costs far less than the calls that make it. So the problems of a cross-validation,
one for each fold and penalty, take their rounds together, and each leaves the stack when it has settled.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice

import numpy as np

from mcdiag.core.linalg import TIE, TINY, Array, Indices, Mask, lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Basis
from mcdiag.core.solve.rank import solve
from mcdiag.core.solve.spectrum import Spectrum, leading_signs
from mcdiag.core.sparse.lars import LassoStack, gram_segment, lasso_knots
from mcdiag.core.threads import single_blas_thread

RIDGE = 1e-6
MOST_ROUNDS = 200
_STACK_CELLS = 500_000  # in the Gram matrices of all the lassos that are solved side by side


@dataclass(frozen=True, eq=False)
class Sparsity:
    """``levels`` holds each component's penalty or, with ``by_count``, its number of nonzero loadings."""

    levels: Array
    by_count: bool
    tol: float


@dataclass(frozen=True, eq=False)
class SparseComponents:
    """Loadings of unit length (or all zero, for an empty component), and how the iteration ended."""

    sparsity: Sparsity
    loadings: Array
    rounds: int
    converged: bool


def sparse_components(spectrum: Spectrum, sparsity: Sparsity) -> SparseComponents:
    """There are no more of them than the predictors' rank."""
    return _side_by_side([(spectrum, sparsity)])[0]


def for_each_penalty(
    spectra: Iterable[Spectrum], sparsities: Sequence[Sparsity]
) -> Iterator[tuple[Spectrum, SparseComponents]]:
    """The components of each spectrum under each sparsity in turn. These differ only in their penalties."""
    count = len(sparsities[0].levels)
    problems = ((spectrum, sparsity) for spectrum in spectra for sparsity in sparsities)
    for (width, _), alike in groupby(problems, lambda pair: (pair[0].moments.width, min(pair[0].rank, count))):
        while stack := list(islice(alike, max(_STACK_CELLS // (count * width**2), 1))):
            for (spectrum, _), found in zip(stack, _side_by_side(stack), strict=True):
                yield spectrum, found


def score_moments(moments: Moments, loadings: Array) -> Moments:
    """The moments of [scores, y], the scores being those of predictors with variance 1."""
    root = np.column_stack([(moments.root[:, :-1] / moments.deviations[:-1]) @ loadings, moments.root[:, -1]])
    means = np.append(np.zeros(loadings.shape[1]), moments.means[-1])
    return replace(moments, means=means, root=root, stored_rounding=None)


def score_basis(spectrum: Spectrum, loadings: Array) -> tuple[Basis, Indices, Array]:
    """The basis that spans the scores ZB, which components are in it, and the inverse of their triangle."""
    moments = spectrum.moments
    solution = solve(score_moments(moments, loadings))
    sizes = lengths(moments.unit[:, :-1] @ loadings)
    inverse = solution.directions / np.where(sizes > 0, sizes, 1.0)[:, None]
    return Basis(moments, loadings @ inverse, solution.effects, solution.remainder), solution.kept, inverse


def adjusted_variances(spectrum: Spectrum, loadings: Array) -> Array:
    """diag(chol(B'RB))^2: the variance that each component adds to those before it."""
    _, kept, inverse = score_basis(spectrum, loadings)
    variances = np.zeros(loadings.shape[1])
    variances[kept] = np.diag(inverse[kept]) ** -2.0
    return variances


def penalty_grid(spectrum: Spectrum, count: int) -> Array:
    """Penalties, largest first, from just short of emptying the last component down to none."""
    emptying = 2 * (spectrum.eigenvalues[:count] * np.abs(spectrum.loadings[:, :count]).max(axis=0)).min()
    return np.append(emptying * np.geomspace(0.9, 0.01, 9), 0.0)


def _side_by_side(problems: Sequence[tuple[Spectrum, Sparsity]]) -> list[SparseComponents]:
    """Problems of one shape, as one stack. Only a single problem may go by count."""
    spectrum, first = problems[0]
    count = min(len(first.levels), spectrum.rank)
    if not count:
        return [SparseComponents(sparsity, np.zeros((spectrum.moments.width, 0)), 0, True) for _, sparsity in problems]
    correlations = np.array([spectrum.moments.correlations for spectrum, _ in problems])
    start = np.array([spectrum.loadings[:, :count].T for spectrum, _ in problems])
    levels = np.array([sparsity.levels[:count] for _, sparsity in problems])
    grams = correlations + RIDGE * np.eye(spectrum.moments.width)
    with single_blas_thread(grams[0].size):
        if first.by_count:
            for warm in (True, False):
                solvers = [_ByCount(grams[0], level, warm) for level in levels[0]]
                ends = _alternate(correlations, start, partial(_one_by_one, solvers), first.tol)
                if all(solver.is_confirmed() for solver in solvers):
                    break
        else:
            ends = _alternate(correlations, start, LassoStack(grams, levels / 2).solve, first.tol)
    return [
        SparseComponents(sparsity, unit.T * leading_signs(unit.T) + 0.0, int(rounds), bool(converged))
        for (_, sparsity), unit, rounds, converged in zip(problems, *ends, strict=True)
    ]


def _alternate(
    correlations: Array, axes: Array, lassos: Callable[[Array, Indices], Array], tol: float
) -> tuple[Array, Indices, Mask]:
    """For each problem: its loadings (in rows), the rounds that it took, and whether it settled."""
    loadings, rounds = np.full(axes.shape, np.inf), np.full(len(axes), MOST_ROUNDS)
    converged, going = np.zeros(len(axes), dtype=bool), np.arange(len(axes))
    for done in range(MOST_ROUNDS + 1):
        b = lassos(axes @ correlations, going)
        old, new = loadings[going], b / np.maximum(np.sqrt(np.einsum("ijk,ijk->ij", b, b)), TINY)[..., None]
        loadings[going] = new
        settled = ((np.abs(new - old) <= tol).all(axis=2) | (np.abs(new + old) <= tol).all(axis=2)).all(axis=1)
        if settled.any():
            rounds[going[settled]], converged[going[settled]] = done, True
            going, correlations, b = going[~settled], correlations[~settled], b[~settled]
            if not len(going):
                break
        left, _, right = np.linalg.svd((b @ correlations).swapaxes(1, 2), full_matrices=False)
        axes = (left @ right).swapaxes(1, 2)
    return loadings, rounds, converged


def _one_by_one(solvers: Sequence["_ByCount"], targets: Array, _: Indices) -> Array:
    return np.array([[solver.solve(c) for solver, c in zip(solvers, targets[0], strict=True)]])


class _ByCount:
    """Stops at the first knot with ``count`` nonzero entries.

    A guess proves only that it is such a knot. A path that has dropped a column may have
    several, so guesses are not made after a drop, and the last is confirmed by a walk.
    """

    def __init__(self, gram: Array, count: float, warm: bool) -> None:
        self.gram, self.count, self.warm = gram, int(count), warm
        self.signs: Array | None = None
        self.guessed_for: Array | None = None

    def solve(self, c: Array) -> Array:
        b = None if self.signs is None else self._from_guess(c, self.signs)
        self.guessed_for = None if b is None else c
        return self._walk(c) if b is None else b

    def is_confirmed(self) -> bool:
        guess = self.signs
        return self.guessed_for is None or bool((np.sign(self._walk(self.guessed_for)) == guess).all())

    def _walk(self, c: Array) -> Array:
        if not c.any():
            return np.zeros_like(c)
        for knot, b in enumerate(lasso_knots(self.gram, c), 1):  # noqa: B007
            if np.count_nonzero(b) >= self.count:
                break
        self.signs = np.sign(b) if self.warm and knot == self.count else None
        return b

    def _from_guess(self, c: Array, signs: Array) -> Array | None:
        """On the guessed segment b = u - t v. Lower t until another column's pull reaches it."""
        active, u, v, pull, drift = gram_segment(self.gram, c, signs)
        pull, drift = pull[signs == 0], drift[signs == 0]
        t = (np.abs(pull) / np.maximum(1 - np.sign(pull) * drift, TINY)).max(initial=0.0)
        b = np.zeros_like(c)
        b[active] = u - t * v
        optimal = (b[active] * signs[active] > 0).all() and (np.abs(pull + t * drift) <= t * (1 + TIE)).all()
        return b if optimal else None
