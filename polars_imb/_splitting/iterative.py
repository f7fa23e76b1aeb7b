"""Iterative stratification: Sechidis, Tsoumakas and Vlahavas, 2011."""

from __future__ import annotations

import math

import numpy as np

from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._splitting.split import rows_to_test
from polars_imb._utils.arrays import Mask

_RESIZING_STEPS = 20


def iterative_split(sets: LabelSets, fraction: float, rng: np.random.Generator) -> Mask:
    """
    Mark the test rows.

    The label with the fewest unplaced rows goes first, and each of those to the side that lacks the label most.
    Only the number that goes to each side follows from that rule, so a label's rows are placed at once.
    """
    height, rows_by_label = sets.matrix.shape[0], sets.rows_by_label()
    placed, tested = np.zeros(height, bool), np.zeros(height, bool)
    # A side's lack is what it should have, less what it has. Only the test side's lead in that matters.
    unplaced, lead = sets.counts, (2 * fraction - 1) * sets.counts
    rows_placed = rows_tested = 0
    while unplaced.any():
        label = int(np.where(unplaced > 0, unplaced, height + 1).argmin())
        rows = rng.permutation(rows_by_label[label][~placed[rows_by_label[label]]])
        ideal = (len(rows) + lead[label]) / 2
        lacks_rows = rows_tested < fraction * rows_placed
        count = int(np.clip(math.floor(ideal + 0.5) if lacks_rows else math.ceil(ideal - 0.5), 0, len(rows)))
        placed[rows], tested[rows[:count]] = True, True
        to_test, to_train = sets[rows[:count]].counts, sets[rows[count:]].counts
        unplaced, lead = unplaced - to_test - to_train, lead - to_test + to_train
        rows_placed, rows_tested = rows_placed + len(rows), rows_tested + count
    wanted = rows_to_test(height, fraction)
    tested[rng.permutation(np.flatnonzero(~placed))[: max(0, wanted - rows_tested)]] = True
    _resize(sets, tested, wanted, fraction, rng)
    return tested


def _resize(sets: LabelSets, tested: Mask, wanted: int, fraction: float, rng: np.random.Generator) -> None:
    """Reach the size asked for, by moving the rows that do the labels' shares the least harm."""
    totals, step = sets.counts, math.ceil(abs(wanted - int(tested.sum())) / _RESIZING_STEPS)
    while short := wanted - int(tested.sum()):
        surplus = sets.matrix.T @ tested.astype(np.int32) - fraction * totals
        harm = sets.matrix @ ((2 * np.sign(short) * surplus + 1) / np.square(totals))
        movable = rng.permutation(np.flatnonzero(tested == (short < 0)))
        tested[movable[np.argsort(harm[movable], kind="stable")[: min(step, abs(short))]]] = short > 0
