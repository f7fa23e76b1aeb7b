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
from polars_imb._utils.arrays import Ints, Mask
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
        sides[times >= cut], sides[times < axis.training_end(cut)] = TEST, TRAIN
        if self.roles.by:
            group = counts.group_of[strata]
            group[counts.null_keys()[strata]] = NO_GROUP
            sides[returning_rows(group, sides == TRAIN, sides == TEST)] = NEITHER
        self._check_classes(counts, counts.class_of[strata], sides, real=target is None)
        return sides

    def _check_classes(self, counts: ClassCounts, classes: Ints, sides: Ints, *, real: bool) -> None:
        train, test, neither = (np.bincount(classes[sides == side], minlength=len(counts.labels)) for side in range(3))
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
