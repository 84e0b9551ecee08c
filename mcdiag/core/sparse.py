"""Sparse principal components, by the elastic-net method of Zou, Hastie and Tibshirani (2006).

Each round solves one lasso problem for each component: minimise b'Gb - 2c'b + penalty |b|_1.
From one round to the next the active set seldom changes, so the last one is tried first and
checked against the optimality conditions. The lasso path is walked only when that fails.
"""

from dataclasses import dataclass, replace

import numpy as np

from mcdiag.core.estimate import Basis
from mcdiag.core.lasso import lasso_knots
from mcdiag.core.linalg import TIE, TINY, Array, Indices, lengths
from mcdiag.core.moments import Moments
from mcdiag.core.rank import solve
from mcdiag.core.spectrum import Spectrum, leading_signs

RIDGE = 1e-6
MOST_ROUNDS = 200
MOST_CORRECTIONS = 40  # to a guess at the signs, before the path is walked instead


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
    levels, by_count, tol = sparsity.levels[: spectrum.rank], sparsity.by_count, sparsity.tol
    if not len(levels):
        return SparseComponents(sparsity, np.zeros((spectrum.moments.width, 0)), 0, True)
    correlations = spectrum.moments.correlations
    gram = correlations + RIDGE * np.eye(len(correlations))
    start = spectrum.loadings[:, : len(levels)]
    for warm in (True, False):
        solvers = [_ByCount(gram, level, warm) if by_count else _ByPenalty(gram, level) for level in levels]
        axes, previous = start, None
        for rounds in range(MOST_ROUNDS + 1):  # noqa: B007
            targets = (correlations @ axes).T
            b = np.column_stack([solver.solve(c) for solver, c in zip(solvers, targets, strict=True)])
            unit = b / np.maximum(lengths(b), TINY)
            converged = previous is not None and _movement(previous, unit) <= tol
            if converged:
                break
            left, _, right = np.linalg.svd(correlations @ b, full_matrices=False)
            axes, previous = left @ right, unit
        if all(solver.confirms(c) for solver, c in zip(solvers, targets, strict=True)):
            break
    return SparseComponents(sparsity, unit * leading_signs(unit) + 0.0, rounds, converged)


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


def _movement(old: Array, new: Array) -> float:
    return float(np.minimum(np.abs(new - old).max(axis=0), np.abs(new + old).max(axis=0)).max())


class _ByPenalty:
    def __init__(self, gram: Array, penalty: float) -> None:
        self.gram, self.bound = gram, penalty / 2
        self.signs: Array | None = None

    def solve(self, c: Array) -> Array:
        if not self.bound:
            return np.asarray(np.linalg.solve(self.gram, c))
        if np.abs(c).max() <= self.bound:
            return np.zeros_like(c)
        b = self._from_guess(c, np.sign(c) * (np.abs(c) > self.bound) if self.signs is None else self.signs)
        if b is None:
            *_, b = lasso_knots(self.gram, c, self.bound)
        self.signs = np.sign(b)
        return b

    def confirms(self, c: Array) -> bool:
        return True

    def _from_guess(self, c: Array, signs: Array) -> Array | None:
        """Correct a guess at the signs: drop columns of the wrong sign, or add the one pulled hardest."""
        for _ in range(MOST_CORRECTIONS):
            active = signs.nonzero()[0]
            rows = self.gram[active]
            b = np.zeros_like(c)
            b[active] = np.linalg.solve(rows[:, active], c[active] - self.bound * signs[active])
            if (wrong := b * signs < 0).any():
                signs = np.where(wrong, 0.0, signs)
                continue
            pull = c - b[active] @ rows
            pull[active] = 0.0
            strongest = np.abs(pull).argmax()
            if abs(pull[strongest]) <= self.bound:
                return b
            signs = signs.copy()
            signs[strongest] = np.sign(pull[strongest])
        return None


class _ByCount:
    """Stops at the first knot with ``count`` nonzero entries.

    A guess proves only that it is such a knot. A path that has dropped a column may have
    several, so guesses are not made after a drop, and the last is confirmed by a walk.
    """

    def __init__(self, gram: Array, count: float, warm: bool) -> None:
        self.gram, self.count, self.warm = gram, int(count), warm
        self.signs: Array | None = None
        self.guessed = False

    def solve(self, c: Array) -> Array:
        b = None if self.signs is None else self._from_guess(c, self.signs)
        self.guessed = b is not None
        return self._walk(c) if b is None else b

    def confirms(self, c: Array) -> bool:
        guess = self.signs
        return not self.guessed or bool((np.sign(self._walk(c)) == guess).all())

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
        active = signs.nonzero()[0]
        rows = self.gram[active]
        u, v = np.linalg.solve(rows[:, active], np.column_stack([c[active], signs[active]])).T
        pull, drift = (c - u @ rows)[signs == 0], (v @ rows)[signs == 0]
        t = (np.abs(pull) / np.maximum(1 - np.sign(pull) * drift, TINY)).max(initial=0.0)
        b = np.zeros_like(c)
        b[active] = u - t * v
        optimal = (b[active] * signs[active] > 0).all() and (np.abs(pull + t * drift) <= t * (1 + TIE)).all()
        return b if optimal else None
