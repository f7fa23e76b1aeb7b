"""From one frame to several."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import polars as pl

from polars_imb._engine.lineage import with_lineage
from polars_imb._engine.targets.kinds import TargetKind
from polars_imb._engine.targets.label_sets import Multilabel
from polars_imb._engine.targets.numeric import Quantiles
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.under import UnderSamplers
from polars_imb._queries.tables import collected
from polars_imb._splitting.balanced_batches import BatchSampler, balanced_positions, batches_of
from polars_imb._splitting.by_time import TimeSplit
from polars_imb._splitting.folds import FoldSplit, fold_column
from polars_imb._splitting.split import Split
from polars_imb._splitting.stratified import StratifiedSplit
from polars_imb._splitting.time_axis import Gap, TimeAxis
from polars_imb._utils.columns import (
    Columns,
    Schema,
    col,
    dtype_of,
    label_dtype,
    list_label_dtype,
    number_dtype,
    unused_name,
)
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import classes_of
from polars_imb._utils.validation import check_float, check_int, resolve_seed

_BINS = 10


class Splitting(UnderSamplers[FrameT, TableT]):
    @documented
    def split(
        self,
        target: str,
        *,
        test_fraction: float = 0.2,
        bins: int | None = None,
        groups: Columns | None = None,
        time: str | None = None,
        gap: Gap | None = None,
        seed: int | None = None,
    ) -> tuple[FrameT, FrameT]:
        """
        Split into `(train, test)`, with the same share of each class in the test rows.

        The halves are disjoint and complete, and keep the input order. A class of two rows or more is on
        both sides; a single row goes to `train`, unless `test` would be too small without it.
        Split first, and resample `train` only: rows that a sampler has added are refused.
        Lazy halves raise if their query gives other rows on a later run.

        Parameters
        ----------
        target
            A column of classes, of numbers, or of lists of labels, which are split by iterative stratification.
        bins
            Stratify a numeric target by this many quantiles. One with fractions gets 10. So do whole numbers, if
            over a tenth of the rows, and 20 at least, have a value of their own. Otherwise they are classes.
        test_fraction
            The share of each class that goes to `test`.
        groups
            Columns whose groups, such as customers, stay whole on one side. Shares are then approximate,
            and a class that the groups keep on one side gets a warning. A row with a null key is a group of its own.
        time
            A column of dates, datetimes or numbers. The latest rows are then the test rows, whatever their
            classes, and equal times stay together. With `groups`, a test group's earlier rows are on neither side,
            and it is an error if that is over half of the earlier rows.

        Examples
        --------
        >>> train, test = payments.imb.split("fraud", test_fraction=1 / 3, seed=0)
        >>> train["fraud"].to_list(), test["fraud"].to_list()
        ([False, False, False, False, True, True], [False, False, True])
        """
        fraction = check_float("test_fraction", test_fraction, 0, 1, strict=True)
        side, axis = unused_name("imb_test", self._schema), TimeAxis.optional(self._schema, time, gap)
        sides, seed = pl.Series(side, range(3), pl.UInt8), resolve_seed(seed)

        def split_of(kind: TargetKind | None) -> Split:
            roles = ColumnRoles(self._schema, target, groups, added_column=sides, derived=kind is not None)
            if axis is None:
                return StratifiedSplit(roles, kind, fraction, seed, self._lineage, may_vary=self._may_vary)
            return TimeSplit(roles, kind, fraction, axis, self._lineage, may_vary=self._may_vary)

        train, test = self._halves(self._for_target(split_of, target, bins, fraction), side)
        return with_lineage(train, self._lineage), with_lineage(test, self._lineage)

    @documented
    def with_folds(self, target: str, n: int = 5, *, groups: Columns | None = None, seed: int | None = None) -> FrameT:
        """
        Add `imb_fold`, from 0 to n - 1, with the same share of each class in every fold.

        Rows are chosen as in `split`, and these are the folds of `compare` for the same seed.

        Parameters
        ----------
        target
            A column of classes, of numbers, or of lists of labels.
        n
            The number of folds.
        groups
            Columns whose groups stay whole in one fold. A row with a null key is a group of its own.

        Examples
        --------
        >>> payments.imb.with_folds("fraud", 3, seed=0).filter("fraud")["imb_fold"].sort().to_list()
        [0, 1, 2]
        """
        folds, seed = fold_column(check_int("n", n, least=2)), resolve_seed(seed)

        def split_of(kind: TargetKind | None) -> Split:
            roles = ColumnRoles(self._schema, target, groups, added_column=folds, derived=kind is not None)
            return FoldSplit(roles, kind, 1 / n, seed, self._lineage, may_vary=self._may_vary)

        return self._run(self._for_target(split_of, target, None, 1 / n), self._lineage)

    def _for_target(
        self, split_of: Callable[[TargetKind | None], Split], target: str, bins: int | None, fraction: float
    ) -> Split:
        split = split_of(_kind_of(self._schema, target, bins, fraction))
        if bins is None and self._schema[target].is_integer():
            split.as_amounts = cache(partial(split_of, _kind_of(self._schema, target, _BINS, fraction)))
        return split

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
        return [self.random_under(target, ratio=ratio, seed=subset_seed) for subset_seed in seeds.tolist()]

    @documented
    def balanced_batches(
        self, target: str, size: int = 256, n: int | None = None, seed: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """
        Give shuffled DataFrames in which the classes are equally likely, as for training a network. This collects.

        Every row of a class is used before any is repeated.

        Parameters
        ----------
        size
            The number of rows in each batch.
        n
            The number of batches. By default as many as cover the frame's height.

        Examples
        --------
        >>> [batch["fraud"].sum() for batch in payments.imb.balanced_batches("fraud", size=4, seed=0)]
        [2, 2, 2]
        """
        label_dtype(self._schema, target)
        size, rng = check_int("size", size), np.random.default_rng(resolve_seed(seed))
        count = None if n is None else check_int("n", n)
        rows = collected(self._require_local("balanced_batches")).rechunk()
        labels, codes = classes_of(target, rows[target])
        batches = batches_of(rows, balanced_positions(codes, len(labels), size, rng), size)
        return itertools.islice(batches, count or math.ceil(rows.height / size))

    @documented
    def batch_sampler(
        self,
        target: str,
        size: int = 256,
        *,
        n: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        seed: int | None = None,
    ) -> BatchSampler:
        """
        Give `balanced_batches` as lists of row positions, for `DataLoader(dataset, batch_sampler=...)` in PyTorch.

        Each pass draws the batches of the next epoch, unless `set_epoch(epoch)` names one. The result has `len()` and
        `batch_size`. This collects the target.

        Parameters
        ----------
        size
            The number of rows in each batch.
        n
            The number of batches for all ranks together. By default as many as cover the frame's height.
        rank
            This process's number in distributed training, from 0.
        world_size
            The number of processes. They take turns, and the first batches repeat until each has had as many.
        seed
            The same on every rank, and required if there are several.

        Examples
        --------
        >>> sampler = payments.imb.batch_sampler("fraud", 4, seed=0)
        >>> len(sampler), [payments["fraud"][rows].sum() for rows in sampler]
        (3, [2, 2, 2])
        """
        label_dtype(self._schema, target)
        size, count = check_int("size", size), None if n is None else check_int("n", n)
        if check_int("rank", rank, least=0) >= check_int("world_size", world_size):
            raise ImbalanceError(f"`rank` counts from 0, and must be below world_size={world_size}, got {rank}")
        if seed is None and world_size > 1:
            raise ImbalanceError("all ranks must draw the same batches, so give each the same `seed`")
        _, codes = classes_of(target, collected(self._require_local("batch_sampler").select(col(target))).to_series())
        return BatchSampler(codes, size, count or math.ceil(len(codes) / size), rank, world_size, resolve_seed(seed))


def _kind_of(schema: Schema, target: str, bins: int | None, fraction: float) -> TargetKind | None:
    dtype = dtype_of(schema, target)
    if bins is None and isinstance(dtype, pl.List):
        list_label_dtype(schema, target)
        return Multilabel()
    if bins is None and not (dtype.is_float() or dtype.is_decimal()):
        return None
    asked = number_dtype(schema, target).is_decimal() or bins is not None
    return Quantiles(_BINS if bins is None else check_int("bins", bins), 1 / min(fraction, 1 - fraction), asked)
