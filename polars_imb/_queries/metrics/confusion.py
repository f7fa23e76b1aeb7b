"""The confusion table, and the figures for each class."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.metrics.intervals import Intervals, Replicates, with_bounds
from polars_imb._queries.metrics.outcomes import Cells, Outcomes
from polars_imb._queries.tables import AnyFrame, as_series, then
from polars_imb._utils import constants
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError

REPORTED = ("precision", "recall", "specificity", "f1", "gmean")


def confusion(frame: AnyFrame, outcomes: Outcomes, groups: Groups) -> Frame:
    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table, sizes = groups.sort(table)
        cells = outcomes.read(table, sizes)
        classes = len(cells.labels)
        if (height := len(sizes) * classes**2) > constants.MAX_CONFUSION_CELLS:
            raise _too_many_cells(outcomes, classes, len(sizes))
        counts = np.bincount((cells.group * classes + cells.actual) * classes + cells.predicted, cells.count, height)
        _, actual, predicted = np.indices((len(sizes), classes, classes), np.uint32).reshape(3, height)
        columns = [cells.labels.gather(actual).alias("actual"), cells.labels.gather(predicted).alias("predicted")]
        return groups.result(
            table, sizes, classes**2, [*columns, pl.Series("count", counts, outcomes.amounts.count_dtype)]
        )

    dtype = outcomes.labels.dtype
    schema = groups.schema({"actual": dtype, "predicted": dtype, "count": outcomes.amounts.count_dtype})
    return then(outcomes.summed(frame, groups), finish, schema)


def report(table: Frame, outcomes: Outcomes, groups: Groups, intervals: Intervals | None) -> Frame:
    """The table has the sums of the outcomes, or for intervals their rows."""
    schema = groups.schema(
        {"class": outcomes.labels.dtype, "support": outcomes.amounts.count_dtype, **with_bounds(REPORTED, intervals)}
    )

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table, sizes = groups.sort(table)
        cells = outcomes.read(table, sizes)
        group, code, rates = cells.per_class()
        figures = rates.named(*REPORTED)
        if intervals is not None and table.height:
            figures = intervals.around(figures, table, sizes, None, partial(_replicates, cells))
        elif intervals is not None:
            return pl.DataFrame(schema=schema)
        columns = [
            cells.labels.gather(code).alias("class"),
            pl.Series("support", rates.positives, outcomes.amounts.count_dtype),
        ]
        return groups.result(table, sizes, np.bincount(group, minlength=len(sizes)), [*columns, *as_series(figures)])

    return then(table, finish, schema)


def _replicates(cells: Cells, rows: slice, bootstrap: Bootstrap) -> Replicates:
    of_group = cells[rows]
    codes = np.union1d(of_group.actual, of_group.predicted)
    _, code, rates = bootstrap.of_decisions(of_group, 0.5, 0.5).per_class()
    reported = np.isin(code, codes)
    figures = {name: values[reported].reshape(-1, len(codes)) for name, values in rates.named(*REPORTED).items()}
    return Replicates(figures, bootstrap.units_holding(of_group.actual, len(cells.labels))[codes])


def _too_many_cells(outcomes: Outcomes, classes: int, groups: int) -> ImbalanceError:
    where = f" in each of {groups:,} groups" if groups > 1 else ""
    return ImbalanceError(
        f"{outcomes.target.name!r} and {outcomes.prediction.name!r} have {classes:,} labels, and a confusion table of "
        f"those{where} would pass the limit of {constants.MAX_CONFUSION_CELLS:,} cells; "
        "one of the columns may be an id, or else use `report`"
    )
