"""The confusion table, and the figures for each class."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.tables import AnyFrame, as_series, then
from polars_imb._utils import constants
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError

_REPORTED = ("precision", "recall", "specificity", "f1", "gmean")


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
        return groups.result(table, sizes, classes**2, [*columns, pl.Series("count", counts, outcomes.count_dtype)])

    dtype = outcomes.labels.dtype
    schema = groups.schema({"actual": dtype, "predicted": dtype, "count": outcomes.count_dtype})
    return then(outcomes.summed(frame, groups), finish, schema)


def report(frame: AnyFrame, outcomes: Outcomes, groups: Groups) -> Frame:
    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table, sizes = groups.sort(table)
        cells = outcomes.read(table, sizes)
        group, code, rates = cells.per_class()
        columns = [
            cells.labels.gather(code).alias("class"),
            pl.Series("support", rates.positives, outcomes.count_dtype),
        ]
        lines = np.bincount(group, minlength=len(sizes))
        return groups.result(table, sizes, lines, [*columns, *as_series(rates.named(*_REPORTED))])

    schema = {"class": outcomes.labels.dtype, "support": outcomes.count_dtype, **dict.fromkeys(_REPORTED, pl.Float64())}
    return then(outcomes.summed(frame, groups), finish, groups.schema(schema))


def _too_many_cells(outcomes: Outcomes, classes: int, groups: int) -> ImbalanceError:
    where = f" in each of {groups:,} groups" if groups > 1 else ""
    return ImbalanceError(
        f"{outcomes.target.name!r} and {outcomes.prediction.name!r} have {classes:,} labels, and a confusion table of "
        f"those{where} would pass the limit of {constants.MAX_CONFUSION_CELLS:,} cells; "
        "one of the columns may be an id, or else use `report`"
    )
