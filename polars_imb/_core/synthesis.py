"""Turns broods into frames of new rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from polars_imb._core import provenance
from polars_imb._core.cells import Categories, Limits, Numbers
from polars_imb._core.plan import SampleBatch, SynthesisPlan
from polars_imb._execution.spool import Spool
from polars_imb._features.encoder import Encoder
from polars_imb._features.layout import Layout
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Ints, spans
from polars_imb._utils.threads import in_waves


def new_rows(layout: Layout, spool: Spool, broods: Sequence[SynthesisPlan]) -> Iterator[pl.DataFrame]:
    """Features are made from the parents. Every other column is the base row's."""
    positions = np.concatenate([brood.parents for brood in broods])
    parents = spool.take(positions)
    if layout.begins_provenance:
        parents = provenance.begin(layout, parents, positions)
    numbers, width, origins = [], 0, Encoder(layout, spool.column).origins
    for feature in layout.numeric:
        columns, origin = slice(width, width + feature.width), origins.get(feature.key, 0)
        numbers.append(Numbers(feature, parents[feature.key], columns, origin, clip=layout.feature_options.clip))
        width += feature.width
    widest = max((feature.width for feature in layout.numeric), default=1)
    voters = _voters(broods) if layout.categorical and layout.votes else None
    voted = [Categories(parents[feature.key], voters) for feature in layout.categorical]
    moments = [brood.moments for brood in broods if brood.moments is not None]
    limits = Limits._make(np.array([getattr(own, field) for own in moments]) for field in Limits._fields)
    brood_of = np.repeat(np.arange(len(broods)), [len(brood.parents) for brood in broods])
    makers: list[Numbers | Categories] = [*numbers, *voted]
    keys, made = parents.columns, {maker.key for maker in makers}
    carried = parents[[key for key in keys if key not in made]]

    def make(births: SampleBatch) -> pl.DataFrame:
        lines = brood_of[births.base] if layout.by else slice(1)
        own = Limits._make(table[lines] for table in limits)
        columns = [*carried[births.base], *(maker.cells(births, own) for maker in makers)]
        found = {column.name: column for column in columns}
        return provenance.mark(layout, pl.DataFrame([found[key] for key in keys]), births, parents)

    size = min(tuning.COLUMN_CELLS // widest, tuning.BATCH_CELLS // max(1, width))
    batches = _batches(broods, min(constants.DRAW_ROWS, max(tuning.MIN_BATCH_ROWS, size)))
    return in_waves(make, batches, "making rows") if makers else map(make, batches)  # Polars threads its own gathers


def _batches(broods: Sequence[SynthesisPlan], size: int) -> Iterator[SampleBatch]:
    """The births of all broods, counted within all their parents, in batches near one size."""
    waiting: list[SampleBatch] = []
    held = offset = 0
    for brood in broods:
        for births in brood.births:
            if offset:
                neighbor = None if births.neighbor is None else births.neighbor + offset
                births = births._replace(base=births.base + offset, neighbor=neighbor)
            waiting.append(births)
            if (held := held + len(births.base)) >= size:
                yield from _recut(waiting, size)
                waiting, held = [], 0
        offset += len(brood.parents)
    if waiting:
        yield from _recut(waiting, size)


def _recut(batches: list[SampleBatch], size: int) -> Iterator[SampleBatch]:
    fields = [
        parts[0] if parts[0] is None or len(parts) == 1 else np.concatenate(parts)
        for parts in zip(*batches, strict=True)
    ]
    for span in spans(len(fields[0]), size):
        yield SampleBatch._make(None if field is None else field[span] for field in fields)


def _voters(broods: Sequence[SynthesisPlan]) -> Ints | None:
    """For each parent, itself and then the parents that vote with it. None if the broods hold no votes."""
    seats = max(0 if brood.voters is None else brood.voters.shape[1] for brood in broods)
    if not seats:
        return None
    voters = np.full((sum(len(brood.parents) for brood in broods), 1 + seats), -1)
    voters[:, 0] = np.arange(len(voters))
    offset = 0
    for brood in broods:
        assert brood.voters is not None
        count, own = brood.voters.shape
        voters[offset : offset + count, 1 : 1 + own] = np.where(brood.voters < 0, -1, brood.voters + offset)
        offset += len(brood.parents)
    return voters
