"""Cluster centroids: Lin, Tsai, Hu and Jhang, 2017."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan, SampleBatch, SynthesisPlan
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.rows import Rows
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.estimators import kmeans

Prototypes: TypeAlias = Literal["centroids", "nearest"]

_MOST_CHOICES = 256


@dataclass(frozen=True)
class Centroids(SynthesisPlan):
    """One row from each parent, moved by its own line of `shift`."""

    shift: Floats

    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch:
        return SampleBatch(np.arange(rows.start, rows.stop), shift=self.shift[rows])


def cluster_centroids(dataset: Dataset, keeps: Ints, *, prototypes: Prototypes) -> Plan:
    """Replace a class by the centroids of its k-means clusters, or by the rows nearest to them."""
    kept, plans = {}, []
    for code, class_rows in dataset.by_class(keeps < dataset.counts):
        matrix = dataset.distance.design_matrix(class_rows.points)
        cluster = kmeans(matrix, keeps[code], dataset.rng(code)).labels_
        # Duplicate rows can leave clusters empty. The others then take turns to stand in for them.
        chosen = np.resize(np.unique(cluster), keeps[code])
        bases = _distinct_nearest(dataset, matrix, _means(matrix, cluster, chosen))
        kept[code] = class_rows.position[bases if prototypes == "nearest" else bases[:0]]
        if prototypes == "centroids":
            numbers = class_rows.points[:, : len(dataset.distance.weights)]
            shift = _means(numbers, cluster, chosen) - numbers[bases]
            plans.append(Centroids(class_rows.position[bases], len(bases), dataset.key(code), shift))
    return Plan.keeping(kept, plans)


def _means(values: Floats, cluster: Ints, chosen: Ints) -> Floats:
    """The chosen clusters' means, taken about a member so that a constant stays exactly what it was."""
    origin = np.zeros((cluster.max() + 1, values.shape[1]))
    origin[cluster] = values
    sums = np.zeros_like(origin)
    np.add.at(sums, cluster, values - origin[cluster])
    means: Floats = origin[chosen] + sums[chosen] / np.bincount(cluster)[chosen, None]
    return means


def _distinct_nearest(dataset: Dataset, matrix: Floats, centres: Floats) -> Ints:
    """A different row for each centre: its nearest, unless another centre has taken that."""
    euclidean = Distance(np.ones(matrix.shape[1]))
    free = Rows(np.arange(len(matrix)), np.zeros(len(matrix), np.uint8), matrix)
    chosen, waiting, k = np.full(len(centres), -1), np.arange(len(centres)), 1
    while len(waiting):
        for wishes in free.position[dataset.index(free, euclidean).kneighbors(centres[waiting], k).row.T]:
            eligible = np.flatnonzero((chosen[waiting] < 0) & ~np.isin(wishes, chosen))
            rows, first = np.unique(wishes[eligible], return_index=True)
            chosen[waiting[eligible[first]]] = rows
        free, waiting = free.without(chosen), waiting[chosen[waiting] < 0]
        k = min(4 * k, _MOST_CHOICES)
    return chosen
