"""The features of a frame or a group, in parts that are loaded one at a time wherever the work runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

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

    def numbers(self, which: slice) -> list[NDArray[Any]]:
        """The numeric columns of that matrix, in as many pieces as it takes not to copy them."""


Reader: TypeAlias = Callable[[Chunk, slice], list[NDArray[Any]]]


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

    def numbers(self, which: slice) -> list[NDArray[Any]]:
        return [self.matrix[which, : self.numeric]]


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

    def map_blocks(
        self, stage: str, read: Reader, function: Callable[..., R], *shared: Any, rows: int | None = None
    ) -> Iterator[R]:
        """
        Yield `function(arrays, *shared)` for what is `read` from each block of this many `rows`.

        A float sum depends on its cuts, so the blocks do not depend on how the rows are cut into parts.
        """
        size = max(constants.MIN_MOMENT_ROWS, rows or constants.MOMENT_CELLS // max(self.encoder.width, 4))
        for results in self.map(stage, _map_blocks, self._stretches(size), size, read, function, shared):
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


def raw_numbers(chunk: Chunk, span: slice) -> list[NDArray[Any]]:
    return [chunk.raw(span, categories=False)]


def _map_blocks(
    stretch: _Stretch, size: int, read: Reader, function: Callable[..., R], shared: tuple[Any, ...]
) -> list[R]:
    results: list[R] = []
    pieces: list[list[NDArray[Any]]] = []
    done, offset = stretch.rows.start, 0
    for part in stretch.parts:
        chunk = part.load()
        while done < min(offset + part.height, stretch.rows.stop):
            block_end = min(done + size - (done - stretch.rows.start) % size, stretch.rows.stop)
            span = slice(done - offset, min(block_end - offset, part.height))
            pieces.append(read(chunk, span))
            done = offset + span.stop
            if done == block_end:
                arrays = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
                results.append(function(arrays, *shared))
                pieces = []
        offset += part.height
    return results


def _head(part: Part, columns: Ints) -> Floats:
    return part.load().raw(slice(_HEAD_ROWS))[:, columns]


def _codes(part: Part, column: int, share: int, shares: int) -> Floats:
    codes = part.load().raw(slice(None))[:, column]
    return codes.compress((codes * shares).astype(np.int64) == share)


def _all_differ(codes: Floats) -> Any:
    ranked = np.sort(codes, axis=0)
    return (ranked[1:] != ranked[:-1]).all(axis=0)
