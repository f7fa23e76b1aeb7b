"""Batches of row positions in which every class is equally likely."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, grouping, members


class _Cycle:
    """Some values, shuffled anew each time that all have been used."""

    def __init__(self, values: Ints, rng: np.random.Generator) -> None:
        self._values, self._rng, self._left = values, rng, values[:0]

    def take(self, count: int) -> Ints:
        if (short := count - len(self._left)) > 0:
            rounds = np.tile(self._values, (-(-short // len(self._values)), 1))
            self._left = np.append(self._left, self._rng.permuted(rounds, axis=1, out=rounds))
        taken, self._left = self._left[:count], self._left[count:]
        return taken


def balanced_positions(codes: Ints, classes: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield the positions of many batches at a time, end to end and without end."""
    turns, rows = _Cycle(np.arange(classes), rng), [_Cycle(own, rng) for own in members(codes, classes)]
    # Enough are drawn at once that the loop over the classes costs little for each batch.
    batches = max(1, max(constants.BATCH_ROWS, constants.BATCH_ROWS_PER_CLASS * classes) // size)
    while True:
        chosen = rng.permuted(turns.take(batches * size).reshape(batches, size), axis=1).ravel()
        positions = np.empty(len(chosen), np.int64)
        counts = np.bincount(chosen, minlength=classes).tolist()
        positions[grouping(chosen, classes)] = np.concatenate(
            [own.take(n) for own, n in zip(rows, counts, strict=True)]
        )
        yield positions
