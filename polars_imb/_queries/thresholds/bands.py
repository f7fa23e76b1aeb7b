"""Two thresholds: rows are cleared below one, flagged from the other, and reviewed between them."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import guarded, refuse
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import as_series, then
from polars_imb._queries.thresholds.decisions import reaches
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_float

_BANDS = pl.Enum(["clear", "review", "flag"])


class Band:
    """The highest threshold that has the recall, and the lowest that has the precision. They share the error."""

    def __init__(self, min_recall: float, min_precision: float, confidence: float | None) -> None:
        if confidence is not None:
            confidence = (1 + check_float("confidence", confidence, 0, 1, strict=True)) / 2
        self.low = Objective("specificity", min_recall=check_float("min_recall", min_recall), confidence=confidence)
        self.high = Objective(
            "recall", min_precision=check_float("min_precision", min_precision), confidence=confidence
        )

    def find(self, table: pl.DataFrame, scored: Scored) -> tuple[float, float]:
        low, high = self.low.find(table, scored), self.high.find(table, scored)
        if low > high:
            raise ImbalanceError(
                f"the limits cross: the recall holds up to {low:.4g}, and the precision from {high:.4g} on, so no row "
                "needs a review; give both limits to `best_threshold`, or raise one"
            )
        return low, high

    def by_group(self, table: Frame, scored: Scored, groups: Groups) -> Frame:
        def finish(table: pl.DataFrame) -> pl.DataFrame:
            table, sizes = groups.sort(table)
            low, high = (side.of_groups(scored, table, sizes, whole=True).to_numpy() for side in (self.low, self.high))
            uncrossed = {"low": np.where(low <= high, low, np.nan), "high": np.where(low <= high, high, np.nan)}
            return groups.result(table, sizes, 1, as_series(uncrossed))

        return then(table, finish, groups.schema({"low": pl.Float64(), "high": pl.Float64()}))


def band_of(score: Column, low: float | pl.Expr, high: float | pl.Expr) -> pl.Expr:
    place = reaches(score, low).cast(pl.UInt8) + reaches(score, high).cast(pl.UInt8)
    band = pl.coalesce(pl.when(place == code).then(pl.lit(name, _BANDS)) for code, name in enumerate(_BANDS.categories))
    if isinstance(low, pl.Expr) or isinstance(high, pl.Expr):
        ends = [end if isinstance(end, pl.Expr) else pl.lit(end) for end in (low, high)]
        return guarded(band, [refuse(ends[0] > ends[1], _crossed, *ends)])
    if low > high:
        raise _crossed(low, high)
    return band


def _crossed(low: float, high: float) -> ImbalanceError:
    return ImbalanceError(f"the limits cross: `low` is {low:g}, and `high` only {high:g}")
