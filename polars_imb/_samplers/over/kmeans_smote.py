"""K-means SMOTE: Douzas, Bacao and Last, 2018."""

from __future__ import annotations

import math

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._neighbors.distance import Distance
from polars_imb._samplers.over._common import NeighborGraph, plain_smote
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, apportion, members, spans
from polars_imb._utils.estimators import kmeans
from polars_imb._utils.threads import in_parallel


def kmeans_smote(
    dataset: Dataset, needs: Ints, *, k: int, clusters: int, max_ratio: float, density_exponent: float | None
) -> Plan:
    """Cluster all rows, and apply SMOTE inside the clusters that a class leads, most where it is sparse."""
    if not needs.any():
        return Plan()
    rows = dataset.rows()
    clusters = min(clusters, len(rows))
    cluster = kmeans(dataset.distance.design_matrix(rows.points), clusters, dataset.rng()).labels_
    sizes = np.bincount(cluster, minlength=clusters)
    exponent = rows.points.shape[1] if density_exponent is None else density_exponent
    plans = []
    for code in np.flatnonzero(needs).tolist():
        class_rows = rows[rows.code == code]
        in_clusters = zip(sizes, members(cluster[rows.code == code], clusters), strict=True)
        led = [class_rows[places] for size, places in in_clusters if _leads(len(places), size, max_ratio)]
        if not led:
            reason = "leads no cluster (see `clusters` and `max_ratio`)"
            plans.append(plain_smote(dataset, class_rows, needs[code], k, reason))
            continue
        spread = np.array([_mean_distance(dataset.distance, cluster.points) for cluster in led])
        relative = spread / spread.max() if spread.any() else spread + 1  # so that no power overflows
        sparsity = relative**exponent / [len(cluster) for cluster in led]
        for number, count in enumerate(apportion(needs[code], sparsity).tolist()):
            plans.append(NeighborGraph.of(dataset, led[number], k).evenly(count, dataset.key(code, number)))
    return Plan(new_rows=plans)


def _leads(class_rows: int, cluster_rows: int, max_ratio: float) -> bool:
    return class_rows > 1 and (cluster_rows - class_rows + 1) / (class_rows + 1) < max_ratio


def _mean_distance(distance: Distance, points: Floats) -> float:
    """The mean distance between two rows, measured on an evenly spaced sample."""
    sample = points[:: math.ceil(len(points) / constants.CLUSTER_SAMPLE_ROWS)]

    def total(span: slice) -> float:
        return float(distance.true_length(distance.between(sample[span, None], sample)).sum())

    parts = spans(len(sample), max(1, constants.CLUSTER_SUM_CELLS // sample.size))
    to_themselves = float(distance.true_length(np.zeros(len(sample))).sum())
    totals = in_parallel(total, parts, "measuring clusters", blas=True)
    return (sum(totals) - to_themselves) / (len(sample) * (len(sample) - 1))
