"""Batches of rows in which every class is equally likely."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Ints, grouping, members, tally
from polars_imb._utils.validation import check_int


class _Cycle:
    """Some values, shuffled anew each time that all have been used."""

    def __init__(self, values: Ints, rng: np.random.Generator) -> None:
        self._values, self._rng, self._left = values, rng, values[:0]

    def take(self, count: int) -> Ints:
        if (short := count - len(self._left)) > 0:
            rounds = self._values[None].repeat(math.ceil(short / len(self._values)), axis=0)
            self._left = np.concatenate([self._left, self._rng.permuted(rounds, axis=1, out=rounds).ravel()])
        taken, self._left = self._left[:count], self._left[count:]
        return taken


def balanced_positions(codes: Ints, classes: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield the positions of many batches at a time, end to end and without end."""
    # In one round, of at least a batch, every class has as many turns.
    turns = _Cycle(np.arange(classes).repeat(math.ceil(size / classes)), rng)
    rows = [_Cycle(positions, rng) for positions in members(codes, classes)]
    # Enough are drawn at once that the loop over the classes costs little for each batch.
    batches = max(1, max(constants.BATCH_ROWS, constants.BATCH_ROWS_PER_CLASS * classes) // size)
    while True:
        chosen = turns.take(batches * size)
        positions, counts = np.empty(len(chosen), np.int64), tally(chosen, classes).tolist()
        positions[grouping(chosen, classes)] = np.concatenate(
            [cycle.take(n) for cycle, n in zip(rows, counts, strict=True)]
        )
        yield positions


class BatchSampler:
    """What `batch_sampler` gives: one rank's batches, as lists of row positions, for PyTorch's `DataLoader`."""

    def __init__(self, codes: Ints, size: int, batches: int, rank: int, world_size: int, seed: int) -> None:
        self._codes, self.batch_size, self._batches = codes, size, batches
        self._rank, self._world_size, self._seed, self._epoch = rank, world_size, seed, 0

    @property
    def sampler(self) -> BatchSampler:
        """Lightning and Accelerate call `batch_sampler.sampler.set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that of this epoch, as when training resumes."""
        self._epoch = check_int("epoch", epoch, least=0)

    def __len__(self) -> int:
        return math.ceil(self._batches / self._world_size)

    def __iter__(self) -> Iterator[list[int]]:
        # The epoch moves on only once a batch is taken, since a loader may make an iterator that it never uses.
        epoch, self._epoch = self._epoch, self._epoch + 1
        # Every rank draws all batches, and takes its turns. The first few come again, to give all ranks as many.
        dealt = itertools.chain.from_iterable(self._of_all_ranks(epoch) for _ in range(self._world_size))
        of_rank = itertools.islice(dealt, self._rank, len(self) * self._world_size, self._world_size)
        yield from (batch.tolist() for batch in of_rank)

    def _of_all_ranks(self, epoch: int) -> Iterator[Ints]:
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[epoch] if epoch else []))
        stretches = balanced_positions(self._codes, int(self._codes.max()) + 1, self.batch_size, rng)
        batches = (batch for stretch in stretches for batch in stretch.reshape(-1, self.batch_size))
        return itertools.islice(batches, self._batches)


def batches_of(rows: pl.DataFrame, stretches: Iterator[Ints], size: int) -> Iterator[pl.DataFrame]:
    """Narrow rows are gathered for several batches at once, as a gather has a fixed cost."""
    step = size * max(1, int(tuning.BATCH_BYTES * rows.height / max(1, size * rows.estimated_size())))
    for stretch in stretches:
        positions = pl.Series(stretch, dtype=pl.get_index_type())
        for start in range(0, len(positions), step):
            taken = rows[positions.slice(start, step)]
            yield from taken.iter_slices(size) if step > size else [taken]
