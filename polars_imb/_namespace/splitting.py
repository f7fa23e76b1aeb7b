"""From one frame to several."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._core.split import Split
from polars_imb._core.stratified_split import StratifiedSplit
from polars_imb._core.time_axis import Gap, TimeAxis
from polars_imb._core.time_split import TimeSplit
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.under import UnderSamplers
from polars_imb._utils.columns import Columns, unused_name
from polars_imb._utils.validation import check_float, check_int, resolve_seed


class Splitting(UnderSamplers[FrameT, TableT]):
    @documented
    def split(
        self,
        target: str,
        *,
        test_fraction: float = 0.2,
        groups: Columns | None = None,
        time: str | None = None,
        gap: Gap | None = None,
        seed: int | None = None,
    ) -> tuple[FrameT, FrameT]:
        """
        Split into `(train, test)`, with the same share of each class in the test rows.

        The halves are disjoint and complete, and keep the input order. A class of two rows or more is on
        both sides; a single row goes to `train`. Split first, and resample `train` only: rows that a
        sampler has added are refused. Lazy halves raise if their query gives other rows on a later run.

        Parameters
        ----------
        test_fraction
            The share of each class that goes to `test`.
        groups
            Columns whose groups, such as customers, stay whole on one side. Shares are then approximate,
            and a class that the groups keep on one side gets a warning. A row with a null key is a group of its own.
        time
            A column of dates, datetimes or numbers. The latest rows are then the test rows, whatever their
            classes, and equal times stay together. With `groups`, a test group's earlier rows are on neither side.

        Examples
        --------
        >>> train, test = payments.imb.split("fraud", test_fraction=1 / 3, seed=0)
        >>> train["fraud"].to_list(), test["fraud"].to_list()
        ([False, False, False, False, True, True], [False, False, True])
        """
        side = unused_name("imb_test", self._schema)
        roles = ColumnRoles(self._schema, target, groups, grade=(side, pl.Series(range(3), dtype=pl.UInt8)))
        fraction = check_float("test_fraction", test_fraction, 0, 1, strict=True)
        job: Split
        if (axis := TimeAxis.optional(self._schema, time, gap)) is None:
            job = StratifiedSplit(roles, fraction, resolve_seed(seed), self._lineage, may_vary=self._may_vary)
        else:
            job = TimeSplit(roles, fraction, axis, self._lineage, may_vary=self._may_vary)
        return self._halves(job, side)

    @documented
    def balanced_subsets(
        self, target: str, *, n: int = 10, ratio: float = 1.0, seed: int | None = None
    ) -> list[FrameT]:
        """
        Draw independent under-samples, each as `random_under` does.

        Parameters
        ----------
        n
            The number of subsets.

        Examples
        --------
        >>> [subset.height for subset in payments.imb.balanced_subsets("fraud", n=3, seed=0)]
        [6, 6, 6]
        """
        seeds = np.random.default_rng(resolve_seed(seed)).integers(2**63, size=check_int("n", n))
        return [self.random_under(target, ratio=ratio, seed=own) for own in seeds.tolist()]
