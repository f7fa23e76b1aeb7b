"""Chooses the latest rows as the test rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_imb._engine.class_counts import ClassCounts
from polars_imb._engine.lineage import Lineage
from polars_imb._engine.targets.kinds import TargetKind
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._splitting.split import NEITHER, TEST, TRAIN, Split
from polars_imb._splitting.time_axis import NO_GROUP, TimeAxis, nearest_cut, returning_rows
from polars_imb._utils.arrays import Ints, Mask, sums, tally
from polars_imb._utils.errors import ImbalanceError, listing, warn


class TimeSplit(Split):
    def __init__(
        self,
        roles: ColumnRoles,
        kind: TargetKind | None,
        fraction: float,
        axis: TimeAxis,
        lineage: Lineage,
        *,
        may_vary: bool,
    ) -> None:
        super().__init__(roles, kind, fraction, lineage, may_vary=may_vary)
        self._axis = axis

    def _sides(self, table: Table, counts: ClassCounts, strata: Ints, target: Any) -> Ints:
        axis = self._axis
        times = np.concatenate(list(table.map("reading", _times, self.roles.key(axis.name), axis)))
        cut = nearest_cut(times, table.height - round(table.height * self._fraction))
        if cut is None:
            raise ImbalanceError(f"every row of {axis.name!r} has the same time, so none is later than another")
        sides = np.full(table.height, NEITHER, np.uint8)
        for side, rows in ((TEST, times >= cut), (TRAIN, times < axis.training_end(cut))):
            sides -= rows * np.uint8(NEITHER - side)  # without branches, which a masked write would mispredict
        if self.roles.by:
            group = counts.group_of[strata]
            group[counts.null_keys()[strata]] = NO_GROUP
            sides[returning_rows(group, sides == TRAIN, sides == TEST)] = NEITHER
        self._check_classes(counts, strata, sides, real=target is None)
        return sides

    def _check_classes(self, counts: ClassCounts, strata: Ints, sides: Ints, *, real: bool) -> None:
        cells = strata * np.min_scalar_type(3 * len(counts.counts)).type(3) + sides
        of_strata = tally(cells, 3 * len(counts.counts)).reshape(-1, 3)
        train, test, neither = (sums(counts.class_of, rows) for rows in of_strata.T)
        causes = [f"gap={self._axis.gap!r}"] if self._axis.gap else []
        causes += ["keeping the test rows' groups out"] if self.roles.by else []
        cause = " with ".join(causes) if neither.any() else f"the order of {self._axis.name!r}"
        if not train.any():
            raise ImbalanceError(f"{cause} leaves no training rows")
        if not real:
            return

        def named(marked: Mask) -> str:
            return f"class {listing(counts.labels[code] for code in np.flatnonzero(marked))} of {self.roles.target!r}"

        if np.count_nonzero(train) < 2:
            raise ImbalanceError(f"{cause} leaves no training rows of {named(train == 0)}")
        if (one_sided := (train == 0) | (test == 0)).any():
            warn(f"split: {named(one_sided)} is not both before and after the cut in {self._axis.name!r}")


def _times(part: Placed, key: str, axis: TimeAxis) -> NDArray[Any]:
    return axis.numbers(part.partition.read([key]).to_series())
