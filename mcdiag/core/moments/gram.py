"""The Gram matrix of a block of rows, without the products of zeros that a factor of many levels brings."""

import numpy as np

from mcdiag.core.linalg import Array, Mask

SPARSE_SHARE = 0.04  # of a column's values that are not zero
FEWEST_SPARSE = 64  # columns; with fewer, finding the zeros costs more than multiplying them


def sparse_columns(sample: Array) -> Mask:
    """Those that are mostly zero in a sample of rows, if there are enough of them to matter."""
    sparse = np.zeros(sample.shape[1], dtype=bool)
    if len(sparse) >= FEWEST_SPARSE:
        sparse = np.count_nonzero(sample, axis=0) <= SPARSE_SHARE * len(sample)
    return sparse if np.count_nonzero(sparse) >= FEWEST_SPARSE else np.zeros_like(sparse)


def gram_matrix(block: Array, sparse: Mask) -> Array:
    """``block.T @ block``, whichever columns are thought to be ``sparse``."""
    if not sparse.any():
        return block.T @ block
    from scipy.sparse import csr_array

    columns, dense = block.T, np.flatnonzero(~sparse)
    filled = columns != 0
    filled[dense] = False
    if np.count_nonzero(filled) > 2 * SPARSE_SHARE * filled.size:
        return block.T @ block
    places = np.divmod(np.flatnonzero(filled), len(block))
    thin, thick = csr_array((columns[places], places), shape=columns.shape), columns[dense]
    gram: Array = (thin @ thin.T).toarray()
    gram[:, dense] = thin @ thick.T
    gram[dense] = gram[:, dense].T
    gram[np.ix_(dense, dense)] = thick @ thick.T
    return gram
