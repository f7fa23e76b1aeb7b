"""Each of our methods, with imbalanced-learn's counterpart on all cores."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from imblearn import over_sampling as over
from imblearn import under_sampling as under
from sklearn.neighbors import NearestNeighbors


@dataclass(frozen=True)
class Pairing:
    method: str
    baseline: Any
    options: dict[str, Any] = field(default_factory=dict)
    same_rows: bool = False  # unscaled and without ties, both must keep the same rows


def _neighbors(k: int) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=k + 1, n_jobs=-1)


_SEED = {"seed": 0}
_SMOTE = {"k_neighbors": _neighbors(5), "random_state": 0}
_ALL = {"n_jobs": -1, "random_state": 0}

PAIRINGS = {
    "random_under": Pairing("random_under", under.RandomUnderSampler(random_state=0), _SEED),
    "random_over": Pairing("random_over", over.RandomOverSampler(random_state=0), _SEED),
    "smote": Pairing("smote", over.SMOTE(**_SMOTE), _SEED),
    "borderline_smote": Pairing("borderline_smote", over.BorderlineSMOTE(m_neighbors=_neighbors(10), **_SMOTE), _SEED),
    "adasyn": Pairing("adasyn", over.ADASYN(n_neighbors=_neighbors(5), random_state=0), _SEED),
    "tomek_links": Pairing("tomek_links", under.TomekLinks(n_jobs=-1), same_rows=True),
    "edited_nn": Pairing("edited_nn", under.EditedNearestNeighbours(n_jobs=-1), same_rows=True),
    "condensed_nn": Pairing("condensed_nn", under.CondensedNearestNeighbour(**_ALL), _SEED),
    "one_sided_selection": Pairing("one_sided_selection", under.OneSidedSelection(**_ALL), _SEED),
    "edited_nn, repeated": Pairing(
        "edited_nn", under.RepeatedEditedNearestNeighbours(n_jobs=-1), {"repeat": True}, same_rows=True
    ),
    "all_knn": Pairing("all_knn", under.AllKNN(n_jobs=-1), same_rows=True),
    "neighborhood_cleaning": Pairing("neighborhood_cleaning", under.NeighbourhoodCleaningRule(n_jobs=-1)),
    **{
        f"near_miss {version}": Pairing(
            "near_miss", under.NearMiss(version=version, n_jobs=-1), {"version": version}, same_rows=version < 3
        )
        for version in (1, 2, 3)
    },
    "svm_smote": Pairing("svm_smote", over.SVMSMOTE(m_neighbors=_neighbors(10), **_SMOTE), _SEED),
    # By default the baseline refuses data on which no cluster is led by the rare class, so both get a bar of 1%.
    "kmeans_smote": Pairing(
        "kmeans_smote", over.KMeansSMOTE(cluster_balance_threshold=0.01, **_SMOTE), {"max_ratio": 99, **_SEED}
    ),
    "rose": Pairing("rose", over.RandomOverSampler(shrinkage=1, random_state=0), _SEED),
    "instance_hardness": Pairing("instance_hardness", under.InstanceHardnessThreshold(**_ALL), _SEED),
    "cluster_centroids": Pairing("cluster_centroids", under.ClusterCentroids(random_state=0), _SEED),
}
