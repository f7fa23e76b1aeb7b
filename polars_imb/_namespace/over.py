"""Over-samplers: they keep every row and add new ones."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

from polars_imb._features.column_roles import CategoryRule, DistanceName, Scale
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Counts, Resampling, estimator_with, feature_options, grow
from polars_imb._samplers.over.adasyn import adasyn
from polars_imb._samplers.over.borderline_smote import borderline_smote
from polars_imb._samplers.over.kmeans_smote import kmeans_smote
from polars_imb._samplers.over.random_over import random_over
from polars_imb._samplers.over.rose import rose
from polars_imb._samplers.over.smote import smote
from polars_imb._samplers.over.svm_smote import svm_smote
from polars_imb._utils.columns import Columns
from polars_imb._utils.validation import check_choice, check_float, check_int


class OverSamplers(Resampling[FrameT, TableT]):
    @documented
    def random_over(
        self,
        target: str,
        *,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Add copies of rows, drawn uniformly from their class.

        Examples
        --------
        >>> payments.imb.random_over("fraud", seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 70     ┆ till ┆ true  │
        │ 70     ┆ till ┆ true  │
        │ 70     ┆ till ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(random_over)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), None, by, seed, provenance)

    @documented
    def smote(
        self,
        target: str,
        *,
        k: int = 5,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Add rows between rows of one class and their neighbours (SMOTE: Chawla et al., 2002).

        All columns of a new row lie the same fraction of the way from its base row to the neighbour,
        and base rows are used evenly. Whole numbers are rounded, and flags and categories are the nearer parent's.

        Parameters
        ----------
        k
            The number of neighbours in its class that a row may move towards. It shrinks for a smaller class.

        Examples
        --------
        >>> payments.imb.smote("fraud", seed=0, provenance=True).tail(3)
        shape: (3, 6)
        ┌────────┬──────┬───────┬────────────┬─────────┬──────────────┐
        │ amount ┆ shop ┆ fraud ┆ imb_origin ┆ imb_row ┆ imb_neighbor │
        │ ---    ┆ ---  ┆ ---   ┆ ---        ┆ ---     ┆ ---          │
        │ i64    ┆ str  ┆ bool  ┆ enum       ┆ u32     ┆ u32          │
        ╞════════╪══════╪═══════╪════════════╪═════════╪══════════════╡
        │ 62     ┆ web  ┆ true  ┆ synthetic  ┆ 6       ┆ 7            │
        │ 79     ┆ till ┆ true  ┆ synthetic  ┆ 7       ┆ 8            │
        │ 84     ┆ web  ┆ true  ┆ synthetic  ┆ 8       ┆ 6            │
        └────────┴──────┴───────┴────────────┴─────────┴──────────────┘
        """
        algorithm = partial(smote, k=check_int("k", k))
        measure = feature_options(features, categorical, scale, metric, categories)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)

    @documented
    def borderline_smote(
        self,
        target: str,
        *,
        k: int = 5,
        m: int = 10,
        variant: Literal[1, 2] = 1,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Apply SMOTE from the rows at the border of their class (Han, Wang and Mao, 2005).

        Base rows are the danger rows of `with_regions`. A class with none gets plain SMOTE, with a warning.

        Parameters
        ----------
        k
            The number of neighbours in its class that a row may move towards. It shrinks for a smaller class.
        m
            The number of neighbours, of any class, that decide whether a row is safe, in danger or noise.
        variant
            With 2, a base row may also step towards its nearest row of another class, less than halfway.

        Examples
        --------
        >>> payments.imb.borderline_smote("fraud", m=4, seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 62     ┆ web  ┆ true  │
        │ 79     ┆ till ┆ true  │
        │ 84     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        variant = check_choice("variant", variant, (1, 2))
        algorithm = partial(borderline_smote, k=check_int("k", k), m=check_int("m", m), variant=variant)
        measure = feature_options(features, categorical, scale, metric, categories)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)

    @documented
    def adasyn(
        self,
        target: str,
        *,
        k: int = 5,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Apply SMOTE most where other classes are near (ADASYN: He et al., 2008).

        A row's share of the new rows follows the share of other classes among its k neighbours.
        A class with no other class nearby gets plain SMOTE, with a warning.

        Parameters
        ----------
        k
            The number of neighbours that set a row's share, and of those in its class that it may move towards.

        Examples
        --------
        >>> payments.imb.adasyn("fraud", seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 62     ┆ web  ┆ true  │
        │ 79     ┆ till ┆ true  │
        │ 84     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(adasyn, k=check_int("k", k))
        measure = feature_options(features, categorical, scale, metric, categories)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)

    @documented
    def svm_smote(
        self,
        target: str,
        *,
        k: int = 5,
        m: int = 10,
        estimator: Any = None,
        clip: bool = True,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Apply SMOTE from the support vectors of a class (Nguyen, Cooper and Kamei, 2011).

        A safe support vector steps away from its neighbour, which widens the class; any other steps
        towards it. So new values may leave the segment between the parents.

        Parameters
        ----------
        k
            The number of neighbours in its class that a row may move towards. It shrinks for a smaller class.
        m
            The number of neighbours, of any class, that decide whether a row is safe, in danger or noise.
        estimator
            A scikit-learn SVM that has `support_` once fitted, for one class against the rest. By default
            `SVC()`.

        Examples
        --------
        >>> payments.imb.svm_smote("fraud", seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 62     ┆ web  ┆ true  │
        │ 79     ┆ till ┆ true  │
        │ 84     ┆ web  ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(
            svm_smote, k=check_int("k", k), m=check_int("m", m), estimator=estimator_with("fit", estimator)
        )
        measure = feature_options(features, categorical, scale, metric, categories, clip=clip)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)

    @documented
    def kmeans_smote(
        self,
        target: str,
        *,
        k: int = 5,
        clusters: int = 8,
        max_ratio: float = 1.0,
        density_exponent: float | None = None,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Apply SMOTE inside the k-means clusters that a class dominates (Douzas, Bacao and Last, 2018).

        Sparse clusters get the most rows. A class that dominates none gets plain SMOTE, with a warning.

        Parameters
        ----------
        k
            The number of neighbours in its class that a row may move towards. It shrinks for a smaller class.
        clusters
            The number of clusters among all rows. A very rare class needs many before it dominates one.
        max_ratio
            A cluster is used if it has two rows of the class and (other rows + 1) / (rows of the class + 1)
            is below this.
        density_exponent
            A cluster's sparsity is the mean distance between the class's rows to this power, over their
            number. By default the number of features.

        Examples
        --------
        >>> payments.imb.kmeans_smote("fraud", clusters=3, seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 63     ┆ till ┆ true  │
        │ 57     ┆ web  ┆ true  │
        │ 68     ┆ till ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(
            kmeans_smote,
            k=check_int("k", k),
            clusters=check_int("clusters", clusters),
            max_ratio=check_float("max_ratio", max_ratio, 0, strict=True),
            density_exponent=None if density_exponent is None else check_float("density_exponent", density_exponent, 0),
        )
        measure = feature_options(features, categorical, scale, metric, categories)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)

    @documented
    def rose(
        self,
        target: str,
        *,
        shrinkage: float = 1.0,
        clip: bool = True,
        ratio: float = 1.0,
        counts: Counts | None = None,
        min_count: int | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Add copies of rows with Gaussian noise (the smoothed bootstrap: Menardi and Torelli, 2014).

        Categories, flags and nulls stay those of the base row.

        Parameters
        ----------
        shrinkage
            A factor on the width of the noise, which follows each feature's spread in the class. 0 gives
            copies.

        Examples
        --------
        >>> payments.imb.rose("fraud", shrinkage=0.5, seed=0).tail(3)
        shape: (3, 3)
        ┌────────┬──────┬───────┐
        │ amount ┆ shop ┆ fraud │
        │ ---    ┆ ---  ┆ ---   │
        │ i64    ┆ str  ┆ bool  │
        ╞════════╪══════╪═══════╡
        │ 78     ┆ till ┆ true  │
        │ 71     ┆ till ┆ true  │
        │ 73     ┆ till ┆ true  │
        └────────┴──────┴───────┘
        """
        algorithm = partial(rose, shrinkage=check_float("shrinkage", shrinkage, 0, 1e6))
        measure = feature_options(features, categorical, clip=clip)
        return self._resample(algorithm, target, grow(ratio, counts, min_count), measure, by, seed, provenance)
