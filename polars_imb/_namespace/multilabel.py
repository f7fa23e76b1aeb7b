"""Samplers for a list of labels in each row. One row serves several labels, so their counts cannot be exact."""

from __future__ import annotations

from functools import partial

from polars_imb._engine.strategy import Droppable
from polars_imb._engine.targets.label_sets import Multilabel
from polars_imb._features.column_roles import CategoryRule, DistanceName, Scale
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Resampling, feature_options
from polars_imb._samplers.multilabel.multilabel_over import multilabel_over
from polars_imb._samplers.multilabel.multilabel_smote import multilabel_smote
from polars_imb._samplers.multilabel.multilabel_under import multilabel_under
from polars_imb._utils.columns import Columns, list_label_dtype
from polars_imb._utils.validation import check_float, check_int


class MultilabelSamplers(Resampling[FrameT, TableT]):
    @documented
    def multilabel_over(
        self,
        target: str,
        fraction: float = 0.25,
        *,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Add copies of random rows of each minority label in turn (ML-ROS: Charte et al., 2015).

        A minority label's `ratio` in `class_counts` is above the mean of all labels.
        Its rows are copied until its ratio has fallen to that mean.

        Parameters
        ----------
        target
            A List column of labels.
        fraction
            The most rows to add, as a share of the input rows.

        Examples
        --------
        >>> articles.imb.multilabel_over("topics", seed=0).tail(3)
        shape: (3, 2)
        ┌───────┬────────────────────┐
        │ words ┆ topics             │
        │ ---   ┆ ---                │
        │ i64   ┆ list[str]          │
        ╞═══════╪════════════════════╡
        │ 1200  ┆ ["chess", "sport"] │
        │ 1200  ┆ ["chess", "sport"] │
        │ 1200  ┆ ["chess", "sport"] │
        └───────┴────────────────────┘
        """
        list_label_dtype(self._schema, target)
        algorithm = partial(multilabel_over, fraction=check_float("fraction", fraction, 0))
        return self._resample(algorithm, target, Droppable(), None, by, seed, provenance, kind=Multilabel())

    @documented
    def multilabel_under(
        self,
        target: str,
        fraction: float = 0.25,
        *,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Drop random rows that have no minority label (ML-RUS: Charte et al., 2015).

        Parameters
        ----------
        target
            A List column of labels.
        fraction
            The share of all rows to drop.

        Examples
        --------
        >>> articles.height, articles.imb.multilabel_under("topics", seed=0).height
        (8, 6)
        """
        list_label_dtype(self._schema, target)
        algorithm = partial(multilabel_under, fraction=check_float("fraction", fraction, 0, 1))
        return self._resample(algorithm, target, Droppable(), None, by, seed, provenance, kind=Multilabel())

    @documented
    def multilabel_smote(
        self,
        target: str,
        k: int = 5,
        *,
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
        Add a row for each row of each minority label, towards a neighbour with it (MLSMOTE: Charte et al., 2015).

        The new row has the labels that more than half of its base row and that row's k neighbours have.

        Parameters
        ----------
        target
            A List column of labels.
        k
            The number of neighbours with the same label. It shrinks for a label with fewer rows.

        Examples
        --------
        >>> articles.imb.multilabel_smote("topics", seed=0).tail(3)
        shape: (3, 2)
        ┌───────┬────────────────────┐
        │ words ┆ topics             │
        │ ---   ┆ ---                │
        │ i64   ┆ list[str]          │
        ╞═══════╪════════════════════╡
        │ 1200  ┆ ["chess", "sport"] │
        │ 1027  ┆ ["chess"]          │
        │ 971   ┆ ["chess"]          │
        └───────┴────────────────────┘
        """
        list_label_dtype(self._schema, target)
        algorithm = partial(multilabel_smote, k=check_int("k", k))
        measure = feature_options(features, categorical, scale, metric, categories)
        return self._resample(algorithm, target, Droppable(), measure, by, seed, provenance, kind=Multilabel())
