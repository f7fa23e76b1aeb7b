"""How far new rows have moved from a reference: those that a `TunedClassifier` was fitted to, or a frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context

from polars_imb._execution.executor import Shared
from polars_imb._queries.amounts import Amounts, column_weights
from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.tables import AnyFrame, as_series, group_sums, then
from polars_imb._utils.arrays import Floats, Ints, renumbered, run_numbers, sums
from polars_imb._utils.columns import Columns, Frame, selected, unnamed, unused_name
from polars_imb._utils.errors import ImbalanceError, warning_once
from polars_imb.model._inputs.levels import is_unseen, nan_as_null
from polars_imb.model._scoring.histograms import PREDICTION, PROBABILITY, lines, probability_lines
from polars_imb.model._scoring.model_input import ModelInput
from polars_imb.model._scoring.reference import frame_histograms
from polars_imb.model._scoring.stability import FALSE_ALARMS, stability
from polars_imb.model._selection.outcomes import check_row_wise, cost_values
from polars_imb.model._selection.tuned import TunedClassifier

_SUMS = ("count", "squares")
_STATES = 3  # A value is ordinary, null or an unseen level.


class Drift(Shared):
    """
    Turns each batch of rows into counts, which can be added up wherever the batches are.

    Each column has a numbered line of counts for the states of its values, and then one for each of its histograms.
    """

    def __init__(
        self, reference: Any, frame: AnyFrame, features: Columns | None, weight: str | None, groups: Groups
    ) -> None:
        schema, self._groups, self._input = frame.collect_schema(), groups, None
        self._weight = Column.optional(schema, weight)
        if isinstance(reference, pl.DataFrame | pl.LazyFrame):
            shared = [name for name in reference.collect_schema() if name in schema and name != weight]
            names = shared if features is None else list(selected(schema, features))
            self._spec, histograms = frame_histograms(reference, names, weight, schema)
        elif isinstance(reference, TunedClassifier):
            self._input = ModelInput(reference, frame, features)
            if not hasattr(reference, "histograms_"):
                raise ImbalanceError(
                    "this model was stored by an old release, without the summaries that `drift` needs; fit it again"
                )
            check_row_wise(reference.policy_.varying_costs, schema)
            self._spec, names = reference.input_spec_, [*reference.input_spec_.features, PROBABILITY, PREDICTION]
            histograms = (weight is not None and reference.weighted_histograms_) or reference.histograms_
        else:
            raise ImbalanceError(f"`drift` needs a `TunedClassifier` or a frame as its reference; got {reference!r}")
        self._columns = [(name, histograms.get(name, [])) for name in names]
        self._keys = {key: unused_name(key, schema) for key in groups.keys}
        self.added = [column.alias(self._keys[key]) for key, column in groups.columns.items()]
        rates = dict.fromkeys(("psi", "null_rate", "unseen_rate"), pl.Float64())
        counted = {"count": Amounts(self._weight).count_dtype, "outside_rate": pl.Float64(), "drifted": pl.Boolean()}
        self._result = groups.schema({"column": pl.String(), **rates, **counted})
        keys = dict(zip(groups.keys, self._result.values(), strict=False))
        self.schema = {**keys, "line": pl.Int64(), "bin": pl.Int64(), **dict.fromkeys(_SUMS, pl.Float64())}

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """For rows with the `added` columns."""
        if rows.is_empty():
            return pl.DataFrame(schema=self.schema)
        keys = pl.DataFrame({key: rows[name] for key, name in self._keys.items()})
        group = keys.to_struct().rank("dense").to_numpy() - np.int64(1) if keys.width else np.zeros(rows.height, int)
        weights = None if self._weight is None else column_weights(rows, self._weight.name)
        settings = {} if self._input is None else self._input.config
        # Unseen levels need no warning, as they are in the table.
        with warning_once(set(self._spec.features)), config_context(**settings):
            found = [_tallied(line, bins, group, weights) for line, bins in enumerate(self._bins(rows))]
        own, *columns = map(np.concatenate, zip(*found, strict=True))
        counts = pl.DataFrame(columns, ["line", "bin", *_SUMS])
        return keys[np.unique(group, return_index=True)[1][own]].hstack(counts) if keys.width else counts

    def table(self, counts: AnyFrame) -> Frame:
        """From the counts of all batches."""
        keys = {name: pl.col(name) for name in [*self._groups.keys, "line", "bin"]}
        return then(group_sums(counts, keys, {name: pl.col(name) for name in _SUMS}), self._finish, self._result)

    def _bins(self, rows: pl.DataFrame) -> Iterator[list[Ints]]:
        """For each line, the bin of each row: once, or as each fold's model has it."""
        spec, x = self._spec, rows if self._input is None else self._input(rows)
        features = spec.frame_of(x, spec.features) if spec.features else pl.DataFrame()
        for name, histograms in self._columns[: len(spec.features)]:
            given = nan_as_null(features[name])
            column = spec.comparable(given)
            unseen = is_unseen(column, spec.enums[name]).to_numpy() if name in spec.levels else False
            yield [unnamed(given).is_null().to_numpy() + np.uint8(2) * unseen]
            yield from ([histogram.bins(line)] for histogram, line in zip(histograms, lines(column), strict=False))
        if self._input is None:
            return
        # Each stored probability came from one fold's model, and those spread more than the mean of all does.
        model, (_, of_probability), (_, of_prediction) = self._input.model, *self._columns[-2:]
        of_folds = [model.policy_.probabilities([scores]) for scores in model.scorer_.fold_scores(spec.transform(x))]
        ordinary: list[Ints] = [np.zeros(rows.height, np.uint8)]
        yield ordinary
        for histogram, *each in zip(of_probability, *map(probability_lines, of_folds), strict=True):
            yield [histogram.bins(line) for line in each]
        yield ordinary
        if of_prediction:
            costs = cost_values(rows, model.policy_.varying_costs)
            yield [model.policy_.decide(probabilities, costs) for probabilities in of_folds]

    def _finish(self, table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return self._groups.of_no_rows(self._result, "there are no rows to compare with the reference")
        table, sizes = self._groups.sort(table)
        numbered = table.select("line", "bin", *_SUMS, group=run_numbers(sizes))
        each_line = iter(numbered.sort("line").partition_by("line"))

        def next_line(bins: int) -> Floats:
            cells, counts = next(each_line), np.zeros((len(_SUMS), len(sizes), bins))
            counts[:, cells["group"].to_numpy(), cells["bin"].to_numpy()] = cells[_SUMS].to_numpy().T
            return counts

        tests = len(sizes) * sum(len(histogram.counts) for _, histograms in self._columns for histogram in histograms)
        figures = np.full((6, len(sizes), len(self._columns)), np.nan)
        for place, (_, histograms) in enumerate(self._columns):
            psi, null_rate, unseen_rate, count, outside_rate, drifted = figures[:, :, place]
            states = next_line(_STATES)[0]
            count[:] = states.sum(axis=1)
            with np.errstate(invalid="ignore"):
                null_rate[:], unseen_rate[:] = states[:, 1:].T / count
            if histograms:  # Of several, the one that has moved most counts.
                found = [stability(one, next_line(len(one.counts)), FALSE_ALARMS / tests) for one in histograms]
                psi[:], outside_rate[:], drifted[:] = np.where(count > 0, np.max(found, axis=0), np.nan)
        columns = as_series(dict(zip(list(self._result)[-6:], figures.reshape(6, -1), strict=True)))
        names = pl.Series("column", [name for name, _ in self._columns] * len(sizes), pl.String)
        values = [names, *(column.cast(self._result[column.name]) for column in columns)]
        return self._groups.result(table, sizes, len(self._columns), values)


def _tallied(line: int, versions: list[Ints], group: Ints, weights: Floats | None) -> tuple[Any, ...]:
    """The group, line, bin and `_SUMS` of each cell that has rows, as a mean over the versions of their bins."""
    size = max(int(bins.max()) for bins in versions) + 1
    cells, place = renumbered(np.concatenate([group * size + bins for bins in versions]))
    repeated = None if weights is None else np.tile(weights, len(versions))
    count = sums(place, repeated) / len(versions)
    squares = count if repeated is None else sums(place, repeated**2) / len(versions)
    return cells // size, np.full(len(cells), line), cells % size, count, squares
