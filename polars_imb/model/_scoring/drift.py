"""How far new rows have moved from those that a `TunedClassifier` was fitted to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context

from polars_imb._execution.executor import Shared
from polars_imb._queries.groups import Groups
from polars_imb._queries.tables import AnyFrame, as_series, group_sums, then
from polars_imb._utils.arrays import Floats, Ints, run_numbers, starts, sums
from polars_imb._utils.columns import Columns, Frame, unnamed, unused_name
from polars_imb._utils.errors import ImbalanceError, warning_once
from polars_imb.model._inputs.levels import nan_as_null
from polars_imb.model._scoring.histograms import PROBABILITY, as_column
from polars_imb.model._scoring.model_input import ModelInput
from polars_imb.model._selection.tuned import TunedClassifier

_FIGURES = {"column": pl.String(), "psi": pl.Float64(), "null_rate": pl.Float64(), "unseen_rate": pl.Float64()}
_TOTALS = 3  # A column's first cells count its rows, its nulls and its unseen levels. Its histograms follow.


class Drift(Shared):
    """Turns each batch of rows into counts in numbered cells, which can be added up wherever the batches are."""

    def __init__(self, model: Any, frame: AnyFrame, features: Columns | None, groups: Groups) -> None:
        if not isinstance(model, TunedClassifier):
            raise ImbalanceError(f"`drift` needs a `TunedClassifier`, which keeps summaries of its rows; got {model!r}")
        self._input, self._groups, schema = ModelInput(model, frame, features), groups, frame.collect_schema()
        if not hasattr(model, "histograms_"):
            raise ImbalanceError(
                "this model was stored by an earlier release, without the summaries that `drift` needs; fit it again"
            )
        self._histograms, self._names = self._input.model.histograms_, [*model.input_spec_.features, PROBABILITY]
        bins = [len(self._histograms[name].counts) if name in self._histograms else 0 for name in self._names]
        self._sizes = _TOTALS + np.array(bins)
        self._keys = {key: unused_name(key, schema) for key in groups.keys}
        self.added = [column.alias(self._keys[key]) for key, column in groups.columns.items()]
        self._result = groups.schema(_FIGURES)
        keys = dict(zip(groups.keys, self._result.values(), strict=False))
        self.schema = {**keys, "cell": pl.Int64(), "count": pl.Float64()}

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """For rows with the `added` columns."""
        if rows.is_empty():
            return pl.DataFrame(schema=self.schema)
        keys = pl.DataFrame({key: rows[name] for key, name in self._keys.items()})
        group, firsts = _numbered(keys)
        # Unseen levels need no warning, as they are in the table.
        with warning_once(set(self._names)), config_context(**self._input.config):
            counts = np.hstack(list(self._counts(self._input(rows), group)))
        line, cell = np.nonzero(counts)
        found = pl.DataFrame({"cell": cell, "count": counts[line, cell]})
        return keys[firsts[line]].hstack(found) if keys.width else found

    def table(self, counts: AnyFrame) -> Frame:
        """From the counts of all batches."""
        keys = {name: pl.col(name) for name in [*self._groups.keys, "cell"]}
        return then(group_sums(counts, keys, {"count": pl.col("count")}), self._finish, self._result)

    def _counts(self, x: Any, group: Ints | None) -> Iterator[Floats]:
        """The cells of each column, with a line for each group."""
        spec, model = self._input.model.input_spec_, self._input.model
        features = spec.frame_of(x, spec.features) if spec.features else pl.DataFrame()
        for name in spec.features:
            given = nan_as_null(features[name])
            column = spec.comparable(given)
            is_null, is_lost = (unnamed(values).is_null().to_numpy() for values in (given, column))
            yield _totals(group, is_null, is_lost & ~is_null)
            if name in self._histograms:
                yield self._histograms[name].tally(unnamed(column), group)
        # The stored probabilities each came from one fold's model, and those spread more than the mean of all does.
        of_folds = model.scorer_.fold_scores(spec.transform(x))
        columns = [as_column(model.policy_.probabilities([scores])) for scores in of_folds]
        yield _totals(group, *np.zeros((2, len(columns[0])), bool))
        yield np.mean([self._histograms[PROBABILITY].tally(column, group) for column in columns], axis=0)

    def _finish(self, table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return self._groups.of_no_rows(self._result, "there are no rows to compare with the model's")
        table, sizes = self._groups.sort(table)
        counts = np.zeros((len(sizes), self._sizes.sum()))
        counts[run_numbers(sizes), table["cell"].to_numpy()] = table["count"].to_numpy()
        figures = np.full((3, len(sizes), len(self._names)), np.nan)
        for place, cells in enumerate(np.split(counts, starts(self._sizes)[1:], axis=1)):
            name, (rows, nulls, unseen) = self._names[place], cells[:, :_TOTALS].T
            if name in self._histograms:
                figures[0, :, place] = self._histograms[name].psi(cells[:, _TOTALS:])
            figures[1:, :, place] = nulls / rows, unseen / rows
        columns = as_series(dict(zip(list(_FIGURES)[1:], figures.reshape(3, -1), strict=True)))
        names = pl.Series("column", self._names * len(sizes))
        return self._groups.result(table, sizes, len(self._names), [names, *columns])


def _numbered(keys: pl.DataFrame) -> tuple[Ints | None, Ints]:
    """Each row's group, or None without keys; and a row of each group."""
    if not keys.width:
        return None, np.zeros(1, np.int64)
    group = keys.to_struct().rank("dense").to_numpy().astype(np.int64) - 1
    return group, np.unique(group, return_index=True)[1]


def _totals(group: Ints | None, *marked: Any) -> Floats:
    """Each group's rows, and how many of them each mask marks."""
    if group is None:
        return np.array([[len(marked[0]), *map(np.count_nonzero, marked)]], np.float64)
    return np.column_stack([sums(group, values) for values in (None, *marked)])
