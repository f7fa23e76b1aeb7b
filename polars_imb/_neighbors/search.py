"""A search over rows that come in many blocks, which need never be held together."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import NO_ROW, Neighbors
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.progress import steps


class Block(Protocol):
    def load(self) -> Index: ...


class Queries(NamedTuple):
    points: Floats
    prefer: Ints | None
    radius: Floats | None


class _Improvements(NamedTuple):
    """The queries that have neighbours in a block within their radius, how many, and those neighbours end to end."""

    which: Ints
    filled: Ints
    values: Neighbors


Mapper: TypeAlias = Callable[..., Iterator[list[_Improvements]]]


def search_blocks(blocks: Sequence[Block], queries: Queries, found: Neighbors, run: Mapper, at_once: int) -> None:
    """
    Fill `found`, which starts empty, with the nearest rows of all blocks by their positions.

    Blocks go by in waves that grow. Each wave knows how near a row must be to matter, and so
    prunes more and sends back less than the one before.
    """
    done, k = 0, found.row.shape[1]
    while done < len(blocks):
        wave = blocks[done : done + max(at_once, 3 * done)]
        asked = queries if queries.radius is None else queries._replace(radius=single_above(queries.radius))
        for improvements in steps(run(_search_block, wave, asked, k), "searching", len(wave)):
            for which, filled, values in improvements:
                nearer = Neighbors.empty(len(which), k, found.code.dtype)
                for column, of_slots in zip(nearer, values, strict=True):
                    column[np.arange(k) < filled[:, None]] = of_slots
                prefer = None if queries.prefer is None else queries.prefer[which]
                found.put(which, found.of(which).merged(nearer, prefer))
        done += len(wave)
        farthest = found.distance[:, -1]
        queries = queries._replace(radius=farthest if queries.radius is None else np.minimum(farthest, queries.radius))


def single_above(radius: Floats) -> Floats:
    """A radius only prunes, so it may travel as the next float32."""
    with np.errstate(over="ignore"):
        single = radius.astype(np.float32)
        return np.where(single < radius, np.nextafter(single, np.float32(np.inf)), single).astype(np.float64)


def _search_block(block: Block, queries: Queries, k: int) -> list[_Improvements]:
    index, improvements = block.load(), []
    for span in spans(len(queries.points), tuning.QUERY_ROWS) if len(index.rows) else ():
        prefer = None if queries.prefer is None else queries.prefer[span]
        radius = None if queries.radius is None else queries.radius[span]
        found = index.kneighbors(queries.points[span], k, prefer, radius)
        within = (found.row != NO_ROW) & (found.distance <= (np.inf if radius is None else radius[:, None]))
        which = np.flatnonzero(within[:, 0])
        values = Neighbors(index.rows.position[found.row[within]], found.code[within], found.distance[within])
        improvements.append(_Improvements(span.start + which, within[which].sum(axis=1, dtype=np.uint16), values))
    return improvements
