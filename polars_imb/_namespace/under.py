"""Under-samplers: they cut classes down to an exact count."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, get_args

from polars_imb._engine.lineage import Lineage
from polars_imb._features.column_roles import ColumnRoles, DistanceName, Scale
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Counts, Resampling, estimator_with, feature_options, shrink
from polars_imb._samplers.under.cluster_centroids import Prototypes, cluster_centroids
from polars_imb._samplers.under.instance_hardness import instance_hardness
from polars_imb._samplers.under.near_miss import near_miss
from polars_imb._samplers.under.random_under import RandomUnder
from polars_imb._utils.columns import Columns
from polars_imb._utils.validation import check_choice, check_int, resolve_seed


class UnderSamplers(Resampling[FrameT, TableT]):
    @documented
    def random_under(
        self,
        target: str,
        *,
        with_replacement: bool = False,
        weights: bool = False,
        ratio: float = 1.0,
        counts: Counts | None = None,
        max_count: int | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Keep rows drawn uniformly from each class.

        A lazy query is read twice, the first time for its labels alone, and nothing is stored in between.

        Parameters
        ----------
        with_replacement
            Let a row be drawn more than once. Its copies follow the surviving rows.
        weights
            Add `imb_weight`: importance weights, with which each class weighs as much as it did before.

        Examples
        --------
        >>> payments.imb.random_under("fraud", seed=0)
        shape: (6, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 10     ┆ web  ┆ false │
        │ 12     ┆ web  ┆ false │
        │ 52     ┆ web  ┆ false │
        │ 55     ┆ web  ┆ true  │
        │ 70     ┆ till ┆ true  │
        │ 90     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        roles = ColumnRoles(self._schema, target, by, provenance=provenance, reweighs=True, weights=weights)
        lineage = Lineage(self._lineage)
        return self._run(
            RandomUnder(roles, shrink(ratio, counts, max_count), with_replacement, resolve_seed(seed), lineage), lineage
        )

    @documented
    def near_miss(
        self,
        target: str,
        *,
        version: Literal[1, 2, 3] = 1,
        k: int = 3,
        m: int = 3,
        ratio: float = 1.0,
        counts: Counts | None = None,
        max_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Keep rows by their distance to the smallest class (NearMiss: Mani and Zhang, 2003).

        Parameters
        ----------
        version
            1 keeps the rows closest to their k nearest rare rows, and 2 those closest to their k farthest.
            3 shortlists each rare row's m nearest rows and keeps those farthest from their k nearest rare
            rows; if the list is too short, version 1 picks the rest, with a warning.
        k
            The number of rare rows that a row's distance is averaged over.
        m
            The number of rows that each rare row puts on the shortlist, in version 3.

        Examples
        --------
        >>> payments.imb.near_miss("fraud")
        shape: (6, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 20     ┆ web  ┆ false │
        │ 30     ┆ till ┆ false │
        │ 52     ┆ web  ┆ false │
        │ 55     ┆ web  ┆ true  │
        │ 70     ┆ till ┆ true  │
        │ 90     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        version = check_choice("version", version, (1, 2, 3))
        algorithm = partial(near_miss, version=version, k=check_int("k", k), m=check_int("m", m))
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, shrink(ratio, counts, max_count), measure, by, provenance=provenance)

    @documented
    def instance_hardness(
        self,
        target: str,
        *,
        estimator: Any = None,
        cv: int = 5,
        ratio: float = 1.0,
        counts: Counts | None = None,
        max_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Keep the rows that a classifier finds easiest (Smith, Martinez and Giraud-Carrier, 2014).

        Rows are ranked by the out-of-fold probability of their own class. The seed breaks ties.

        Parameters
        ----------
        estimator
            A scikit-learn classifier with `predict_proba`. It is given scaled numbers and one-hot
            categories. By default `ExtraTreesClassifier(50)`, or for a frame or group of fewer than
            200 rows, a vote of up to 10 nearest neighbours, weighted by distance.
        cv
            The number of stratified folds.

        Examples
        --------
        >>> payments.imb.instance_hardness("fraud", seed=0)["fraud"].to_list()
        [False, False, False, True, True, True]
        """
        estimator = estimator_with("predict_proba", estimator)
        algorithm = partial(instance_hardness, estimator=estimator, cv=check_int("cv", cv, least=2))
        measure = feature_options(features, categorical, scale)
        return self._resample(algorithm, target, shrink(ratio, counts, max_count), measure, by, seed, provenance)

    @documented
    def cluster_centroids(
        self,
        target: str,
        *,
        prototypes: Prototypes = "centroids",
        ratio: float = 1.0,
        counts: Counts | None = None,
        max_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Replace each large class by one row for each of its k-means clusters (Lin et al., 2017).

        Parameters
        ----------
        prototypes
            "centroids" makes new rows at the means of the clusters, and takes their categories, flags and
            other columns from the nearest real row. "nearest" keeps those real rows as they are.

        Examples
        --------
        >>> payments.imb.cluster_centroids("fraud", seed=0).sort("amount")
        shape: (6, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 14     ┆ web  ┆ false │
        │ 23     ┆ till ┆ false │
        │ 52     ┆ web  ┆ false │
        │ 55     ┆ web  ┆ true  │
        │ 70     ┆ till ┆ true  │
        │ 90     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(cluster_centroids, prototypes=check_choice("prototypes", prototypes, get_args(Prototypes)))
        measure = feature_options(features, categorical, scale)
        return self._resample(algorithm, target, shrink(ratio, counts, max_count), measure, by, seed, provenance)
