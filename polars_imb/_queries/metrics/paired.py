"""Several scores of the same rows, each against the first in the same replicates."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.metrics.intervals import Intervals, Replicates, cluster_input, with_bounds
from polars_imb._queries.metrics.score_columns import Ranked, ScoreColumns
from polars_imb._queries.metrics.summary import class_numbers, no_rows
from polars_imb._queries.tables import as_series, then
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame


def compare_scores(
    frame: Frame, target: str, scores: Mapping[str, ScoreColumns], groups: Groups, intervals: Intervals
) -> Frame:
    first, *_ = each = list(scores.values())
    lines = pl.DataFrame(
        [(name, metric) for name in scores for metric in first.metrics], ["score", "metric"], orient="row"
    )
    schema = groups.schema({**lines.schema, "value": pl.Float64(), **with_bounds(["diff"], intervals)})

    def differences(figures: list[dict[str, Floats]]) -> tuple[Floats, Floats]:
        """The values and their differences, with a column for each line."""
        values = np.array([list(of_score.values()) for of_score in figures])
        return values.reshape(lines.height, -1).T, (values - values[0]).reshape(lines.height, -1).T

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return no_rows(target, groups, schema)
        table, sizes = groups.sort(table)
        ranked = [Ranked(score, table.with_columns(**of_score[place]), sizes) for place, score in enumerate(each)]

        def replicates(rows: slice, bootstrap: Bootstrap) -> Replicates:
            # The rows have the same weights under each score. The prior's do not, as one may miss what another finds.
            # So each score gets half of them, and a difference has as many as a single figure does.
            figures = [ranking.replicates(rows, bootstrap, prior_share=0.5) for ranking in ranked]
            return Replicates({"diff": differences(figures)[1]})

        values, diffs = differences([ranking.figures for ranking in ranked])
        bounded = intervals.around({"diff": diffs.ravel()}, table, sizes, class_numbers(table), replicates)
        columns = [*pl.concat([lines] * len(sizes)), *as_series({"value": values.ravel(), **bounded})]
        return groups.result(table, sizes, lines.height, columns)

    # A Struct of probabilities has several inputs.
    of_score = [
        {key: f"{place} {key}" for key in score.inputs if key.startswith("score")} for place, score in enumerate(each)
    ]
    columns = {
        name: score.inputs[key] for score, names in zip(each, of_score, strict=True) for key, name in names.items()
    }
    return then(frame.select(**groups.columns, **first.inputs, **columns, **cluster_input(intervals)), finish, schema)
