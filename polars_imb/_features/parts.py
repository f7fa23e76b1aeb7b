"""The features of a frame or a group, in parts that are loaded one at a time wherever the work runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from polars_imb._execution.executor import Executor
from polars_imb._features.encoder import Encoder
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats, Ints, spans, starts
from polars_imb._utils.progress import steps

R = TypeVar("R")

_PARTS_PER_TASK = 16  # a task may share a part with the next, which then reads it again
_HEAD_ROWS = 1024


class Chunk(Protocol):
    """A part that has been loaded."""

    @property
    def position(self) -> Ints: ...

    @property
    def code(self) -> Ints: ...

    def positions_of(self, which: Ints) -> Ints: ...

    def raw(self, which: Ints | slice, *, categories: bool = True) -> Floats:
        """A new matrix for some of the rows (see `Encoder`)."""


class Part(Protocol):
    @property
    def start(self) -> int:
        """No row of the part has a lower position, and no row of an earlier part has this one or a higher."""

    @property
    def height(self) -> int: ...

    def load(self) -> Chunk: ...


@dataclass(frozen=True)
class RawRows:
    """A part that is in memory as a raw matrix, with this many `numeric` columns."""

    position: Ints
    code: Ints
    matrix: Floats
    numeric: int
    start = 0

    @property
    def height(self) -> int:
        return len(self.position)

    def load(self) -> RawRows:
        return self

    def positions_of(self, which: Ints) -> Ints:
        return self.position[which]

    def raw(self, which: Ints | slice, *, categories: bool = True) -> Floats:
        return self.matrix[which, : None if categories else self.numeric].copy()


class _Stretch(NamedTuple):
    """Some consecutive parts, and the rows that are wanted of them, counted from the first."""

    parts: Sequence[Part]
    rows: slice


class FeatureRows:
    def __init__(self, parts: Sequence[Part], encoder: Encoder, executor: Executor) -> None:
        self.parts, self.encoder, self.executor = parts, encoder, executor
        self.height = sum(part.height for part in parts)

    def map(self, stage: str, function: Callable[..., R], items: Sequence[Any], *shared: Any) -> Iterable[R]:
        results = self.executor.map(function, items, *shared)
        return results if len(items) == 1 else steps(results, stage, len(items))

    def map_blocks(self, stage: str, function: Callable[..., R], *shared: Any, categories: bool = False) -> Iterator[R]:
        """
        Yield `function(raw, codes, *shared)` for blocks that do not depend on how the rows are cut into parts.

        A float sum depends on its cuts. Codes are given only with categories.
        """
        size = max(constants.MIN_MOMENT_ROWS, constants.MOMENT_CELLS // max(self.encoder.width, 4))
        for results in self.map(stage, _map_blocks, self._stretches(size), size, categories, function, shared):
            yield from results

    def distinct_columns(self) -> tuple[int, ...]:
        """The categorical columns in which no two rows share a level."""
        columns = np.arange(len(self.encoder.units), self.encoder.width)
        for head in self.map("looking for ids", _head, self.parts[:1], columns) if len(columns) else ():
            columns = columns[_all_differ(head)]
            if len(head) == self.height:
                return tuple(columns.tolist())
        return tuple(column for column in columns.tolist() if self._differs_throughout(column))

    def _differs_throughout(self, column: int) -> bool:
        shares = -(-self.height // tuning.HASHED_ROWS)  # so that only a few million codes are held at a time
        for share in range(shares):
            codes = np.concatenate(list(self.map("looking for ids", _codes, self.parts, column, share, shares)))
            if not _all_differ(codes):
                return False
        return True

    def _stretches(self, size: int) -> list[_Stretch]:
        if self.height <= size:
            return [_Stretch(self.parts, slice(0, self.height))]
        tasks = max(2 * self.executor.workers, len(self.parts) // _PARTS_PER_TASK)
        firsts = starts(np.array([part.height for part in self.parts]))
        stretches = []
        for span in spans(self.height, size * -(-self.height // (size * tasks))):
            first, last = (firsts.searchsorted([span.start, span.stop - 1], side="right") - 1).tolist()
            offset = int(firsts[first])
            stretches.append(_Stretch(self.parts[first : last + 1], slice(span.start - offset, span.stop - offset)))
        return stretches


def _map_blocks(
    stretch: _Stretch, size: int, categories: bool, function: Callable[..., R], shared: tuple[Any, ...]
) -> list[R]:
    results: list[R] = []
    pieces: list[tuple[Floats, Ints | None]] = []
    done, offset = stretch.rows.start, 0
    for part in stretch.parts:
        chunk = part.load()
        while done < min(offset + part.height, stretch.rows.stop):
            block_end = min(done + size - (done - stretch.rows.start) % size, stretch.rows.stop)
            span = slice(done - offset, min(block_end - offset, part.height))
            pieces.append((chunk.raw(span, categories=categories), chunk.code[span] if categories else None))
            done = offset + span.stop
            if done == block_end:
                results.append(function(*(_joined(column) for column in zip(*pieces, strict=True)), *shared))
                pieces = []
        offset += part.height
    return results


def _joined(pieces: tuple[Any, ...]) -> Any:
    return pieces[0] if len(pieces) == 1 or pieces[0] is None else np.concatenate(pieces)


def _head(part: Part, columns: Ints) -> Floats:
    return part.load().raw(slice(_HEAD_ROWS))[:, columns]


def _codes(part: Part, column: int, share: int, shares: int) -> Floats:
    codes = part.load().raw(slice(None))[:, column]
    return codes.compress((codes * shares).astype(np.int64) == share)


def _all_differ(codes: Floats) -> Any:
    ranked = np.sort(codes, axis=0)
    return (ranked[1:] != ranked[:-1]).all(axis=0)
