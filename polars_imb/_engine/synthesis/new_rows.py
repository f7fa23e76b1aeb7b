"""New rows, as partitions of the result that are made whenever they are read."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_imb._engine.output import Output
from polars_imb._engine.plan import SampleBatch, SynthesisPlan
from polars_imb._engine.synthesis import provenance
from polars_imb._engine.synthesis.cells import Batch, Categories, LabelVote, Limits, Numbers
from polars_imb._execution.executor import Shared
from polars_imb._execution.table import Table
from polars_imb._features.column_roles import Feature
from polars_imb._features.encoder import Encoder
from polars_imb._features.moments import Moments
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Ints, ranges, spans, starts


def batch_rows(numeric: int) -> int:
    """The new rows that are drawn at once, among this many numeric columns."""
    return min(max(constants.DRAW_CELLS // max(1, numeric), constants.MIN_DRAW_ROWS), constants.MAX_DRAW_ROWS)


class Synthesis(Shared):
    """The parents of all new rows. Features are made from them, and every other column is the base row's."""

    def __init__(
        self, table: Table, output: Output, encoder: Encoder, plans: Sequence[SynthesisPlan], moments: Sequence[Moments]
    ) -> None:
        """Each plan comes with the moments of its group."""
        roles = output.roles
        self._output, self._plans = output, plans
        self._offsets = [0, *itertools.accumulate(len(plan.parents) for plan in plans)]
        self._size = batch_rows(len(encoder.units))
        # Rows of many columns come in short batches, and each partition costs a few calls for every column.
        self._height = max(self._size, min(tuning.NEW_PARTITION_ROWS, self._size * min(4, len(roles.numeric))))
        positions = np.concatenate([plan.parents for plan in plans])
        self._parents = table.take(positions, roles.table_keys)
        if roles.begins_provenance:
            self._parents = provenance.begin(roles, self._parents, positions)
        self._limits = Limits._make(
            np.array([getattr(of_plan, name) for of_plan in moments]) for name in Limits._fields
        )

        self._makers: list[Numbers | Categories | LabelVote] = []
        rows = min(self._height, sum(plan.count for plan in plans))
        for features, columns in _alike(roles.numeric, self._parents, encoder.origins, rows):
            origin = encoder.origins.get(features[0].key, 0)
            self._makers.append(Numbers(features, self._parents, columns, origin, clip=roles.options.clip))
        voters = self._voters() if roles.categorical and roles.votes else None
        self._makers += [Categories(self._parents[feature.key], voters) for feature in roles.categorical]
        if roles.derived:
            self._make_target(len(encoder.units))

    def partitions(self) -> Iterator[NewRows]:
        """Each has one batch, or several that are small."""
        batches: list[tuple[int, int]] = []
        height = 0
        for place, plan in enumerate(self._plans):
            for number, span in enumerate(spans(plan.count, self._size)):
                if height + span.stop - span.start > self._height:
                    yield NewRows(self, batches)
                    batches, height = [], 0
                batches.append((place, number))
                height += span.stop - span.start
        if batches:
            yield NewRows(self, batches)

    def rows(self, batches: list[tuple[int, int]], columns: Sequence[str]) -> pl.DataFrame:
        """Some columns of some batches, each named by the place of its plan and its number there."""
        draws, places = self._drawn(batches)
        batch = Batch(draws, Limits._make(table[places] for table in self._limits))
        wanted = {*columns, *self._output.inputs_for(columns)}
        keys = [key for key in self._parents.columns if key in wanted]
        makers = [maker for maker in self._makers if not wanted.isdisjoint(maker.keys)]
        found = {column.name: column for maker in makers for column in maker.cells(batch)}
        found |= {key: self._parents[key][batch.base_index] for key in keys if key not in found}
        rows = provenance.mark(self._output.roles, pl.DataFrame([found[key] for key in keys]), draws, self._parents)
        return self._output.finished(rows, columns)

    def _make_target(self, column: int) -> None:
        """Labels are voted on. A number is one more column after the features, kept within its parents' range."""
        roles = self._output.roles
        parents = self._parents[roles.key(roles.target)]
        if isinstance(parents.dtype, pl.List):
            if (voters := self._voters()) is not None:
                self._makers.append(LabelVote(parents, voters))
            return
        values, firsts = parents.to_physical().cast(pl.Float64).to_numpy(), self._offsets[:-1]
        of_target = (
            np.minimum.reduceat(values, firsts),
            np.maximum.reduceat(values, firsts),
            np.zeros(len(firsts), bool),
        )
        self._limits = Limits._make(np.column_stack(pair) for pair in zip(self._limits, of_target, strict=True))
        feature = Feature(roles.target, parents.name, parents.dtype, ())
        self._makers.append(Numbers([feature], self._parents, np.array([column]), 0, clip=True))

    def _drawn(self, batches: list[tuple[int, int]]) -> tuple[SampleBatch, Ints]:
        """The batches as one, counted within all the parents, with the plan of each row or one for all rows."""
        drawn = [self._plans[place].batch(number, self._size) for place, number in batches]
        places = np.array([place for place, _ in batches])
        batch = drawn[0]
        offsets: Any = self._offsets[places[0]]
        if len(drawn) > 1:
            sizes = [len(part.base) for part in drawn]
            batch = SampleBatch._make(
                None if field[0] is None else np.concatenate(field) for field in zip(*drawn, strict=True)
            )
            if places[0] != places[-1]:
                offsets = np.repeat([self._offsets[place] for place, _ in batches], sizes)
            limits_differ = places[0] != places[-1] and (self._output.roles.by or self._output.roles.derived)
            places = places.repeat(sizes) if limits_differ else places[:1]
        if len(self._plans) == 1:
            return batch, places
        neighbor = None if batch.neighbor is None else batch.neighbor + offsets
        return batch._replace(base=batch.base + offsets, neighbor=neighbor), places

    def _voters(self) -> Ints | None:
        """For each parent, itself and then the parents that vote with it. None if the plans hold no votes."""
        tables = [table for plan in self._plans if (table := plan.voters()) is not None]
        if not tables:
            return None
        voters = np.full((self._offsets[-1], 1 + max(table.shape[1] for table in tables)), -1)
        voters[:, 0] = np.arange(len(voters))
        for table, offset in zip(tables, self._offsets, strict=False):
            voters[offset : offset + len(table), 1 : 1 + table.shape[1]] = np.where(table < 0, -1, table + offset)
        return voters


def _alike(
    features: list[Feature], parents: pl.DataFrame, origins: dict[str, int], rows: int
) -> Iterator[tuple[list[Feature], Ints]]:
    """
    The features that are made together, with their places among the raw columns.

    A step on one short column is over before another thread has woken, so those of one dtype go a few at a time.
    Those with nulls take more steps, and go apart.
    """
    kinds = defaultdict[object, list[int]](list)
    for place, feature in enumerate(features):
        alone = feature.shape or feature.key in origins
        kinds[feature.key if alone else (feature.scalar, parents[feature.key].has_nulls())].append(place)
    widths = np.array([feature.width for feature in features], np.int64)
    firsts = starts(widths)
    for places in kinds.values():
        for span in spans(len(places), max(1, tuning.COLUMN_GROUP_CELLS // rows)):
            yield [features[place] for place in places[span]], ranges(firsts[places[span]], widths[places[span]])


@dataclass(frozen=True)
class NewRows:
    synthesis: Synthesis
    batches: list[tuple[int, int]]
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        return self.synthesis.rows(self.batches, columns)
