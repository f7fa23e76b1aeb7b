"""
The classes of each row's nearest neighbours, mostly without finding the neighbours.

A row's witnesses are any k other rows of its class that are nearer than every row of another class. They prove
that its k nearest neighbours are all of its class, and go on proving it until one of them is removed.
"""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import NO_ROW, Rows, without_own
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints, spans


def neighbors_or_witnesses(index: Index, subjects: Ints, k: int, *, own_class_first: bool) -> Ints:
    """For some rows of an index, which has more than k: their k nearest neighbours, or else k witnesses."""
    rows = index.rows
    found = np.full((len(subjects), k), NO_ROW)
    subject_codes = rows.code[subjects]
    asked = np.bincount(subject_codes) if len(subjects) > tuning.PREFILTER_ROWS else np.empty(0)
    for code in np.flatnonzero(asked > len(rows) // 4):
        of_class, others = np.flatnonzero(subject_codes == code), rows[rows.code != code]
        witnesses = index.witnesses(subjects[of_class], k, Index(index.distance, others)) if len(others) else None
        if witnesses is not None:
            found[of_class] = witnesses
    doubtful = np.flatnonzero(found[:, -1] == NO_ROW)
    if len(doubtful):
        places = subjects[doubtful]
        nearest = index.kneighbors(
            rows.points.take(places, axis=0), k + 1, rows.code[places] if own_class_first else None
        )
        found[doubtful] = without_own(nearest.row, places)
    return found


def doubtful_rows(block: Index, code: int, others: Index, k: int) -> Rows:
    """The rows of a class that do not have k more of it in their block, each no farther than all the `others`."""
    every = np.flatnonzero(block.rows.code == code)
    if len(block.rows) <= k:
        return block.rows[every]
    doubtful = [every[:0]]
    for span in spans(len(every), tuning.QUERY_ROWS):
        witnesses = block.witnesses(every[span], k, others)
        places = every[span] if witnesses is None else every[span][witnesses[:, -1] == NO_ROW]
        if len(places):
            rows = block.rows[places]
            nearest, rival = block.own_neighbors(rows, k, own_class_first=True), others.kneighbors(rows.points, 1)
            cleared = (nearest.code == code).all(axis=1) & (nearest.distance[:, -1] <= rival.distance[:, 0])
            doubtful.append(places[~cleared])
    return block.rows[np.concatenate(doubtful)]
