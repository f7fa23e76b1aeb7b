"""NearMiss: Mani and Zhang, 2003."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_imb._engine.dataset import Dataset, neighbor_count
from polars_imb._engine.plan import Plan
from polars_imb._neighbors.farthest import farthest
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import Rows
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans


class _Ranked(NamedTuple):
    """Rows by their positions, lowest score first, and the earlier first among equals."""

    position: Ints
    score: Floats

    def first(self, count: int) -> _Ranked:
        if len(self.score) > count > 0:
            close = self.score <= np.partition(self.score, count - 1)[count - 1]
            position, score = self.position[close], self.score[close]
        else:
            position, score = self
        order = np.lexsort((position, score))[:count]
        return _Ranked(position[order], score[order])


def near_miss(dataset: Dataset, keeps: Ints, *, version: int, k: int, m: int) -> Plan:
    """Keep the rows of each class that stand in a given relation to the smallest other class."""
    smallest, second = np.argsort(dataset.counts, kind="stable")[:2].tolist()
    kept = {}
    for code in np.flatnonzero(keeps < dataset.counts).tolist():
        rare = dataset.rows(np.arange(len(keeps)) == (second if code == smallest else smallest))
        k_rare, keep = neighbor_count("k", k, len(rare)), int(keeps[code])
        if version == 3:
            kept[code] = _version_3(dataset, code, rare, k_rare, m, keep)
        else:
            kept[code] = _closest(dataset, code, rare, k_rare, keep, to_farthest=version == 2)
    return Plan.keeping(kept)


def _closest(dataset: Dataset, code: int, rare: Rows, k: int, keep: int, *, to_farthest: bool = False) -> Ints:
    """The rows of a class with the least mean distance to their k nearest rare rows, or their k farthest."""
    best = _Ranked(rare.position[:0], np.empty(0))
    for block in dataset.map_blocks(_closest_in_block, code, dataset.index(rare), k, keep, to_farthest):
        best = _Ranked._make(np.concatenate(both) for both in zip(best, block, strict=True)).first(keep)
    return best.position


def _closest_in_block(block: Index, code: int, rare: Index, k: int, keep: int, to_farthest: bool) -> _Ranked:
    rows = block.rows[block.rows.code == code]
    scores = [np.empty(0)]
    for span in spans(len(rows), tuning.QUERY_ROWS):
        points = rows.points[span]
        found = (
            farthest(rare.distance, rare.rows.points, points, k) if to_farthest else rare.kneighbors(points, k).distance
        )
        scores.append(rare.distance.true_length(found).sum(axis=1))
    return _Ranked(rows.position, np.concatenate(scores)).first(keep)


def _version_3(dataset: Dataset, code: int, rare: Rows, k: int, m: int, keep: int) -> Ints:
    """Shortlist each rare row's m nearest rows, and keep those farthest from the rare class."""
    m = neighbor_count("m", m, int(dataset.counts[code]))
    shortlist = dataset.take(np.unique(dataset.nearest_of_class(code, rare, m).row))
    scores = dataset.distance.true_length(dataset.nearest(rare, shortlist.points, k).distance).sum(axis=1)
    kept = _Ranked(shortlist.position, -scores).first(keep).position
    if len(kept) == keep:
        return kept
    dataset.warn(code, "has too few rows on the shortlist, so version 1 picks the rest")
    closest = _closest(dataset, code, rare, k, keep)
    return np.append(kept, closest[~np.isin(closest, kept)][: keep - len(kept)])
