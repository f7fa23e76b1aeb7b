"""K-means SMOTE: Douzas, Bacao and Last, 2018."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._neighbors import Distance
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._samplers.over.smote import fall_back
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, apportion, members, spans
from polars_imb._utils.estimators import kmeans
from polars_imb._utils.threads import in_parallel


def kmeans_smote(
    data: Dataset, needs: Ints, *, k: int, clusters: int, max_ratio: float, density_exponent: float | None
) -> Plan:
    """Cluster all rows, and apply SMOTE inside the clusters that a class leads, most where it is sparse."""
    if not needs.any():
        return Plan()
    rows = data.rows()
    clusters = min(clusters, len(rows))
    cluster = kmeans(data.metric.design_matrix(rows.points), clusters, data.rng).labels_
    sizes = np.bincount(cluster, minlength=clusters)
    exponent = rows.points.shape[1] if density_exponent is None else density_exponent
    broods = []
    for label, class_rows in data.by_class(needs > 0):
        homes = [
            class_rows[own]
            for size, own in zip(sizes, members(cluster[class_rows.position], clusters), strict=True)
            if len(own) > 1 and (size - len(own) + 1) / (len(own) + 1) < max_ratio
        ]
        if not homes:
            broods.append(
                fall_back(data, class_rows, needs[label], k, "leads no cluster (see `clusters` and `max_ratio`)")
            )
            continue
        spread = np.array([_mean_distance(data.metric, home.points) for home in homes])
        relative = spread / spread.max() if spread.any() else spread + 1  # so that no power overflows
        sparsity = relative**exponent / [len(home) for home in homes]
        for home, count in zip(homes, apportion(needs[label], sparsity).tolist(), strict=True):
            broods.append(NeighborGraph.of(data, home, k).even_brood(count, data.rng))
    return Plan(broods=broods)


def _mean_distance(metric: Distance, points: Floats) -> float:
    """The mean distance between two rows, measured on an evenly spaced sample."""
    sample = points[:: -(-len(points) // constants.CLUSTER_SAMPLE_ROWS)]

    def total(span: slice) -> float:
        return float(metric.true_length(metric.between(sample[span, None], sample)).sum())

    parts = spans(len(sample), max(1, 2**17 // sample.size))
    to_themselves = float(metric.true_length(np.zeros(len(sample))).sum())
    return (sum(in_parallel(total, parts, "measuring clusters")) - to_themselves) / (len(sample) * (len(sample) - 1))
