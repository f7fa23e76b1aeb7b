"""Random draws. Each stream has a key, so what it draws depends neither on the others nor on where it runs."""

from __future__ import annotations

import hashlib
from typing import Any, TypeAlias

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, spans, starts

Key: TypeAlias = tuple[Any, ...]


class _KeyedSeed(np.random.bit_generator.ISeedSequence):
    """A digest is mixed well already. NumPy's own mixing would be most of the time of a small group."""

    def __init__(self, key: Key) -> None:
        self._hash = hashlib.shake_128(repr(key).encode())

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        words = np.dtype(dtype).newbyteorder("<")
        return np.frombuffer(self._hash.digest(n_words * words.itemsize), words).astype(dtype)


def generator(*key: Any) -> np.random.Generator:
    """The stream for a key of plain Python values, whose text is the same in every process."""
    return np.random.Generator(np.random.PCG64(_KeyedSeed(key)))  # type: ignore[arg-type]


def sample_ranks(count: int, keep: int, rng: np.random.Generator, *, with_replacement: bool = False) -> Ints:
    """The rows to keep, as ascending ranks within their class, drawn uniformly."""
    if keep == count:
        return np.arange(count)
    if with_replacement:
        return np.sort(rng.integers(count, size=keep))
    if count <= constants.UNDER_SAMPLE_ROWS:
        return np.sort(
            rng.choice(count, keep, replace=False, shuffle=False)
            if count > constants.SHUFFLED_ROWS
            else rng.permutation(count)[:keep]
        )
    # NumPy may list the whole class to choose from it, so go through a large one in stretches.
    sizes = np.array([span.stop - span.start for span in spans(count, constants.UNDER_SAMPLE_ROWS)])
    shares = zip(starts(sizes).tolist(), sizes.tolist(), _shares(sizes, keep, rng).tolist(), strict=True)
    return np.concatenate([start + sample_ranks(size, share, rng) for start, size, share in shares])


def _shares(sizes: Ints, keep: int, rng: np.random.Generator) -> Ints:
    """How many of a uniform sample fall in each stretch: toss a coin for every row, then mend the total."""
    shares = rng.binomial(sizes, keep / sizes.sum())
    surplus = int(shares.sum()) - keep
    pool = shares if surplus > 0 else sizes - shares
    changed = np.searchsorted(starts(pool), rng.choice(pool.sum(), abs(surplus), replace=False), side="right") - 1
    corrections = np.bincount(changed, minlength=len(sizes))
    return shares - corrections if surplus > 0 else shares + corrections
