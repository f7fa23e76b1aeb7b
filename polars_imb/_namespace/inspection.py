"""Looking at the classes."""

from __future__ import annotations

from functools import partial
from typing import Any

import polars as pl

from polars_imb._engine.strategy import Droppable
from polars_imb._features.column_roles import DistanceName, Scale
from polars_imb._features.selection import assign_roles
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Resampling, feature_options
from polars_imb._queries.columns import Column
from polars_imb._queries.counts import class_counts, class_ratio
from polars_imb._queries.groups import Groups
from polars_imb._queries.prevalence import prevalence
from polars_imb._queries.scored import Scored
from polars_imb._samplers._regions import REGIONS, with_regions
from polars_imb._utils.columns import Columns, Frame, dtype_of, too_few_classes
from polars_imb._utils.validation import check_float, check_int


class Inspection(Resampling[FrameT, TableT]):
    @documented
    def class_counts(self, target: str, by: Columns | None = None) -> TableT:
        """
        Count the classes: `class, count, proportion, ratio`, largest first and then by label.

        `ratio` is the largest class's count over this one's. Null and NaN labels share a row, with a null ratio.
        In a List column each label counts the rows that have it, and `proportion` is their share of all rows.

        Examples
        --------
        >>> payments.imb.class_counts("fraud")
        shape: (2, 4)
        ┌───────┬───────┬────────────┬───────┐
        │ class ┆ count ┆ proportion ┆ ratio │
        │ ---   ┆ ---   ┆ ---        ┆ ---   │
        │ bool  ┆ u32   ┆ f64        ┆ f64   │
        ╞═══════╪═══════╪════════════╪═══════╡
        │ false ┆ 6     ┆ 0.666667   ┆ 1.0   │
        │ true  ┆ 3     ┆ 0.333333   ┆ 2.0   │
        └───────┴───────┴────────────┴───────┘
        """
        return self._table(class_counts(self._rows, target, by))

    @documented
    def ratio(self, target: str) -> float:
        """
        Divide the largest class's count by the smallest's. Null labels are not a class. This collects.

        Examples
        --------
        >>> payments.imb.ratio("fraud")
        2.0
        """
        return class_ratio(self._rows, target)

    @documented
    def prevalence(
        self,
        score: str,
        *,
        reference: Frame,
        target: str,
        confidence: float = 0.95,
        positive: Any = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Estimate the share of positive rows without labels: `prevalence, prevalence_low, prevalence_high, fits`.

        It assumes that each class scores as it did in the reference. If no mixture of the classes could have given
        these scores, `fits` is false and the other columns are null. If the scores do not tell the classes apart,
        the estimate is null and the interval runs from 0 to 1.

        Parameters
        ----------
        score
            The column of scores, here and in the reference. They need not be calibrated.
        reference
            Labelled rows with the same model's scores. The model must not have been trained on them. This collects it.
        target
            The reference's column of labels.
        confidence
            The level of the interval.

        Examples
        --------
        >>> known = pl.DataFrame({"score": [0.1] * 90 + [0.9] * 10, "fraud": [False] * 90 + [True] * 10})
        >>> today = pl.DataFrame({"score": [0.1] * 70 + [0.9] * 30})
        >>> today.imb.prevalence("score", reference=known, target="fraud").select("prevalence", "fits").row(0)
        (0.3, True)
        """
        if not isinstance(reference, pl.DataFrame | pl.LazyFrame):
            raise TypeError(f"`reference` must be a DataFrame or a LazyFrame, got {type(reference).__name__}")
        column, groups = Column.named(self._schema, score).of_class(positive), Groups(self._schema, by, score)
        level = check_float("confidence", confidence, 0, 1, strict=True)
        scored = Scored.named(reference.collect_schema(), target, score, None, positive)
        known = scored.rows_of(reference)
        if known.positive.all():
            raise too_few_classes(target, [scored.positive])
        return self._table(prevalence(self._rows, column, known, groups, level))

    @documented
    def column_roles(self, target: str, features: Columns | None = None, categorical: Columns | None = None) -> TableT:
        """
        Show how a sampler would use each column, from the schema alone: `column, role`.

        A "number" or a "category" counts in distances. An "identifier" is left out because of its name, and a
        "carried" column for any other reason. A new row copies both kinds from its base row.

        Examples
        --------
        >>> payments.with_row_index("payment_id").imb.column_roles("fraud")
        shape: (4, 2)
        ┌────────────┬────────────┐
        │ column     ┆ role       │
        │ ---        ┆ ---        │
        │ str        ┆ str        │
        ╞════════════╪════════════╡
        │ payment_id ┆ identifier │
        │ amount     ┆ number     │
        │ shop       ┆ category   │
        │ fraud      ┆ target     │
        └────────────┴────────────┘
        """
        dtype_of(self._schema, target)
        roles = assign_roles(self._schema, target, [], features, categorical)
        return self._table(pl.LazyFrame({"column": list(roles), "role": list(roles.values())}))

    @documented
    def with_regions(
        self,
        target: str,
        *,
        m: int = 10,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
    ) -> FrameT:
        """
        Add `imb_region`, an Enum that says how much each row is surrounded by other classes.

        A row is "safe" if under half of its m neighbours are of another class, "noise" if all are,
        and otherwise in "danger".

        Parameters
        ----------
        m
            The number of neighbours to look at.

        Examples
        --------
        >>> payments.imb.with_regions("fraud", m=2).tail(5)
        shape: (5, 4)
        ┌────────┬──────┬───────┬────────────┐
        │ amount ┆ shop ┆ fraud ┆ imb_region │
        │ ---    ┆ ---  ┆ ---   ┆ ---        │
        │ i64    ┆ str  ┆ bool  ┆ enum       │
        ╞════════╪══════╪═══════╪════════════╡
        │ 30     ┆ till ┆ false ┆ safe       │
        │ 52     ┆ web  ┆ false ┆ danger     │
        │ 55     ┆ web  ┆ true  ┆ danger     │
        │ 70     ┆ till ┆ true  ┆ danger     │
        │ 90     ┆ web  ┆ true  ┆ safe       │
        └────────┴──────┴───────┴────────────┘
        """
        algorithm = partial(with_regions, m=check_int("m", m))
        measure = feature_options(features, categorical, scale, metric)
        regions = pl.Series("imb_region", REGIONS, pl.Enum(REGIONS))
        return self._resample(algorithm, target, Droppable(), measure, by, added_column=regions)
