"""Cluster centroids: Lin, Tsai, Hu and Jhang, 2017."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, SampleBatch, SynthesisPlan, dropping
from polars_imb._neighbors import Distance, Index, Rows, nearest
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.estimators import kmeans

Prototypes: TypeAlias = Literal["centroids", "nearest"]


def cluster_centroids(data: Dataset, keeps: Ints, *, prototypes: Prototypes) -> Plan:
    """Replace a class by the centroids of its k-means clusters, or by the rows nearest to them."""
    dropped, broods = [], []
    for label, class_rows in data.by_class(keeps < data.counts):
        matrix = data.metric.design_matrix(class_rows.points)
        cluster = kmeans(matrix, keeps[label], data.rng).labels_
        # Duplicate rows can leave clusters empty. The others then take turns to stand in for them.
        chosen = np.resize(np.unique(cluster), keeps[label])
        bases = _distinct_nearest(matrix, _means(matrix, cluster, chosen))
        if prototypes == "nearest":
            dropped.append(np.delete(class_rows.position, bases))
        else:
            numbers = class_rows.points[:, : len(data.metric.weights)]
            shift = _means(numbers, cluster, chosen) - numbers[bases]
            dropped.append(class_rows.position)
            broods.append(SynthesisPlan(class_rows.position[bases], [SampleBatch(np.arange(len(bases)), shift=shift)]))
    return dropping(dropped, broods)


def _means(values: Floats, cluster: Ints, chosen: Ints) -> Floats:
    """The chosen clusters' means, taken about a member so that a constant stays exactly what it was."""
    origin = np.zeros((cluster.max() + 1, values.shape[1]))
    origin[cluster] = values
    sums = np.zeros_like(origin)
    np.add.at(sums, cluster, values - origin[cluster])
    means: Floats = origin[chosen] + sums[chosen] / np.bincount(cluster)[chosen, None]
    return means


def _distinct_nearest(matrix: Floats, centres: Floats) -> Ints:
    """A different row for each centre: its nearest, unless another centre has taken that."""
    metric = Distance(np.ones(matrix.shape[1]))
    free = Rows(np.arange(len(matrix)), np.zeros(len(matrix), np.uint8), matrix)
    chosen, waiting, k = np.full(len(centres), -1), np.arange(len(centres)), 1
    while len(waiting):
        for wishes in nearest(metric, [Index(metric, free)], centres[waiting], k).position.T:
            eligible = np.flatnonzero((chosen[waiting] < 0) & ~np.isin(wishes, chosen))
            rows, first = np.unique(wishes[eligible], return_index=True)
            chosen[waiting[eligible[first]]] = rows
        free, waiting = free[~np.isin(free.position, chosen)], waiting[chosen[waiting] < 0]
        k = min(4 * k, 256)
    return chosen
