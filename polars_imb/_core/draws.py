"""Random under-sampling, which needs to know only how many rows each class has."""

from __future__ import annotations

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, spans, starts


def random_under(count: int, keep: int, rng: np.random.Generator, *, with_replacement: bool = False) -> Ints:
    """The rows to keep, as ascending ranks within their class, drawn uniformly."""
    if keep == count:
        return np.arange(count)
    if with_replacement:
        return np.sort(rng.integers(count, size=keep))
    if count <= constants.UNDER_SAMPLE_ROWS:
        return np.sort(rng.choice(count, keep, replace=False, shuffle=False))
    # NumPy may list the whole class to choose from it, so go through a large one in stretches.
    sizes = np.array([span.stop - span.start for span in spans(count, constants.UNDER_SAMPLE_ROWS)])
    shares = zip(starts(sizes).tolist(), sizes.tolist(), _shares(sizes, keep, rng).tolist(), strict=True)
    return np.concatenate([start + random_under(size, share, rng) for start, size, share in shares])


def _shares(sizes: Ints, keep: int, rng: np.random.Generator) -> Ints:
    """How many of a uniform sample fall in each stretch: toss a coin for every row, then mend the total."""
    shares = rng.binomial(sizes, keep / sizes.sum())
    surplus = int(shares.sum()) - keep
    pool = shares if surplus > 0 else sizes - shares
    changed = np.searchsorted(starts(pool), rng.choice(pool.sum(), abs(surplus), replace=False), side="right") - 1
    mended: Ints = shares - np.sign(surplus) * np.bincount(changed, minlength=len(sizes))
    return mended
