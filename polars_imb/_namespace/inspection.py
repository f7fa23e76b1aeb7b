"""Looking at the classes."""

from __future__ import annotations

from functools import partial

import polars as pl

from polars_imb._engine.strategy import Droppable
from polars_imb._features.column_roles import DistanceName, Scale
from polars_imb._features.selection import assign_roles
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Resampling, feature_options
from polars_imb._queries.counts import class_counts, class_ratio
from polars_imb._samplers._regions import REGIONS, with_regions
from polars_imb._utils.columns import Columns, dtype_of
from polars_imb._utils.validation import check_int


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
    def column_roles(self, target: str, features: Columns | None = None, categorical: Columns | None = None) -> TableT:
        """
        Say what a sampler makes of each column, from the schema alone: `column, role`.

        A "number" or a "category" counts in distances. An "identifier" is left out for its name, and a
        "carried" column for any other reason; a new row copies both from its base row.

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
        Add `imb_region`, an Enum that says how far each row is among other classes.

        A row is "safe" if under half of its m neighbours are of another class, "noise" if all are,
        and otherwise in "danger".

        Parameters
        ----------
        m
            The neighbours that are looked at.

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
