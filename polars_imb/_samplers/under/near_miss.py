"""NearMiss: Mani and Zhang, 2003."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset, neighbor_count
from polars_imb._core.plan import Plan, dropping
from polars_imb._neighbors import Index, Rows, farthest, nearest
from polars_imb._utils.arrays import Floats, Ints


def near_miss(data: Dataset, keeps: Ints, *, version: int, k: int, m: int) -> Plan:
    """Keep the rows of each class that stand in a given relation to the smallest other class."""
    classes = dict(data.split(data.rows()))
    smallest, second = np.argsort(data.counts, kind="stable")[:2].tolist()
    dropped = []
    for label in np.flatnonzero(keeps < data.counts).tolist():
        class_rows, rare = classes[label], classes[second if label == smallest else smallest]
        neighbor_count("k", k, len(rare))
        if version == 3:
            ranking = _most_distant_guards(
                data, class_rows, rare, k, neighbor_count("m", m, len(class_rows)), keeps[label]
            )
        elif version == 2:
            ranking = _ascending(_total(data, farthest(data.metric, rare.points, class_rows.points, k)))
        else:
            ranking = _ascending(_to_nearest(data, class_rows, rare, k))
        dropped.append(class_rows.position[ranking[keeps[label] :]])
    return dropping(dropped)


def _most_distant_guards(data: Dataset, class_rows: Rows, rare: Rows, k: int, m: int, keep: int) -> Ints:
    """Shortlist each rare row's m nearest rows, and rank those farthest from the rare class first."""
    listed = np.zeros(len(class_rows), bool)
    listed[nearest(data.metric, [Index(data.metric, class_rows.renumbered())], rare.points, m).position] = True
    guards, rest = np.flatnonzero(listed), np.flatnonzero(~listed)
    guards = guards[_ascending(-_to_nearest(data, class_rows[guards], rare, k))]
    if len(guards) < keep:
        data.warn(int(class_rows.label[0]), "has too few rows on the shortlist, so version 1 picks the rest")
        rest = rest[_ascending(_to_nearest(data, class_rows[rest], rare, k))]
    return np.append(guards, rest)


def _to_nearest(data: Dataset, rows: Rows, rare: Rows, k: int) -> Floats:
    return _total(data, nearest(data.metric, [Index(data.metric, rare)], rows.points, k).distance)


def _total(data: Dataset, distances: Floats) -> Floats:
    total: Floats = data.metric.true_length(distances).sum(axis=1)
    return total


def _ascending(scores: Floats) -> Ints:
    return np.argsort(scores, kind="stable")
