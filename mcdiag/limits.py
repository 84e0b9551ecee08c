"""Sizes beyond which a request is refused before any memory is taken."""

from mcdiag.errors import DataError

COLUMNS = 50_000  # terms, and design columns
SQUARE = 10_000  # the side of any square matrix: the smaller of rows and columns
DECOMPOSED = 5_000  # columns for COLLIN and sparse PCA, which hold several square matrices
CELLS = 2_000_000_000  # rows times design columns held at once (16 GB)
REPEATED_CELLS = 200_000_000  # the same, where the rows that frequency weights stand for are written out
LEVELS = 5_000
LEVELS_FOR_LEVERAGE = 3_000  # of fixed effects, outside the largest
WEIGHT_RATIO = 1e9  # the largest over the smallest, with two or more fixed effects
CHARACTERS = 1_000_000  # in a formula
NESTING = 50  # brackets within brackets
OPERATORS = 200  # chained in one expression
INTERACTING_FACTORS = 10  # categorical variables in one term
DEGREE = 30  # of poly() and bs()
SPLINE_COLUMNS = 1_000
TRACE = 100_000  # values along a path
SUBSET_TERMS, SUBSET_COLUMNS = 50, 300  # that an exact search chooses among
GLM_SUBSET_TERMS = 20  # the same, where each subset must be fitted
UNBOUNDED_SUBSETS = 1_000_000  # to try one by one, where the full model fits perfectly and so gives no bound
BEST_SUBSETS = 1_000  # listed for each size
SUGGESTED_ROWS = 1_000
MAGNITUDE = 1e153  # a column's length; its square must be a float


def require_square(side: int, what: str, remedy: str) -> None:
    if side > SQUARE:
        raise DataError(f"{what} would have {side:,} rows and columns, past the limit of {SQUARE:,}. {remedy}")
