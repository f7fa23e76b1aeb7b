"""Decision curves (Vickers and Elkin, 2006): true alerts, less false ones at the odds of the threshold."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import AnyFrame, Figures
from polars_imb._queries.thresholds.search import rates_at
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_float

_SCHEMA = dict.fromkeys(("threshold", "net_benefit", "flag_all"), pl.Float64())


def checked_thresholds(thresholds: float | Iterable[float] | None) -> Floats:
    if thresholds is None:
        return np.arange(1, 100) / 100
    given = thresholds if isinstance(thresholds, Iterable) else [thresholds]
    found = np.array([check_float("thresholds", threshold, 0, 1) for threshold in given])
    if not len(found) or found.max() == 1:
        raise ImbalanceError("`thresholds` must be one or more probabilities below 1, where the odds are finite")
    return found


def net_benefit(frame: AnyFrame, scored: Scored, groups: Groups, thresholds: Floats) -> Frame:
    def figures(rows: ScoredRows) -> Figures:
        scored.check_probabilities(rows, "net benefit")
        rates, odds = rates_at(*rows.sides(), scored.rounded(thresholds)), thresholds / (1 - thresholds)
        benefits = [rates.tp - rates.fp * odds, rates.positives - rates.negatives * odds]
        with np.errstate(invalid="ignore"):
            return dict(
                zip(_SCHEMA, [thresholds, *np.divide(benefits, rates.positives + rates.negatives)], strict=True)
            )

    return scored.tabulated(frame, groups, figures, _SCHEMA)
