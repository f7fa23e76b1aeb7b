"""
Writes partitions as the numbered parts of a folder, which reads as a result only once it is whole.

Until the end, the first part is a note that no Parquet reader accepts. In a local folder the parts wait in a hidden
folder within it, and a run that fails removes what it made. Polars cannot remove objects, so there the note stays.
"""

from __future__ import annotations

import itertools
import os
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from polars_imb._execution.executor import Executor
from polars_imb._execution.files import is_remote, located
from polars_imb._execution.partitions import MemoryPartition, Partition
from polars_imb._utils import unstable
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb.distributed._parquet import ParquetFiles

_NOTE = "This folder is incomplete: the run that writes it has not finished, or has failed."
_FIRST_PART = "part-00000.parquet"  # which sorts first among longer numbers too


class Sink:
    """A new or empty folder that is outside the input."""

    def __init__(
        self, folder: str | Path, inputs: ParquetFiles, storage_options: dict[str, Any] | None, options: dict[str, Any]
    ) -> None:
        self._given, self._folder, self._inputs = str(folder), located(folder).rstrip("/") or "/", inputs
        self._storage_options = storage_options if is_remote(self._folder) else None
        self._options = {**options, "storage_options": self._storage_options}
        for source in [inputs.paths] if isinstance(inputs.paths, str | Path) else inputs.paths:
            if _would_read(located(source), self._folder):
                raise ImbalanceError(
                    f"cannot write into {self._given!r}, which is within the input {str(source)!r}; write elsewhere"
                )
        self._check_empty()

    def write(self, plan: Callable[[], Sequence[Partition]], schema: Schema, executor: Executor) -> None:
        """A local folder is claimed before the partitions are planned, so that one that is not writable fails soon."""
        remote = is_remote(self._folder)
        with nullcontext(self._folder) if remote else _staged(Path(self._folder)) as place:
            first, *others = plan() or [MemoryPartition(pl.DataFrame(schema=schema))]
            if remote:
                self._check_empty()  # another run may have begun while this one planned
                pl.LazyFrame({_NOTE: []}).sink_csv(f"{place}/{_FIRST_PART}", storage_options=self._storage_options)
            digits = max(5, len(str(len(others))))
            parts = [(part, f"{place}/part-{number:0{digits}}.parquet") for number, part in enumerate(others, 1)]
            self._write_all(parts, schema, executor)
            self._inputs.check_objects(executor)
            self._write_all([(first, f"{place}/{_FIRST_PART}")], schema, executor)

    def _write_all(self, parts: list[tuple[Partition, str]], schema: Schema, executor: Executor) -> None:
        deque(steps(executor.map(_write, parts, list(schema), self._options), "writing", len(parts)), maxlen=0)

    def _check_empty(self) -> None:
        if is_remote(self._folder):
            taken = unstable.holds_objects(self._folder, self._storage_options)
        else:
            folder = Path(self._folder)
            taken = folder.exists() and (not folder.is_dir() or any(_contents(folder)))
        if taken:
            raise ImbalanceError(
                f"cannot write into {self._given!r}, which is not an empty folder; remove it, or write elsewhere"
            )


def _contents(folder: Path) -> Iterator[Path]:
    """A freshly mounted disk counts as empty."""
    return (path for path in folder.iterdir() if path.name != "lost+found")


@contextmanager
def _staged(folder: Path) -> Iterator[str]:
    """Give a place for the parts, and move them into the folder at the end. The folder itself is never replaced."""
    with ExitStack() as undo:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, missing)
        with (folder / _FIRST_PART).open("x") as note:  # which fails if another run has the folder
            undo.callback(os.remove, note.name)
            note.write(_NOTE)
        staging = folder / f".{uuid.uuid4().hex[:8]}.incomplete"
        staging.mkdir()
        # It is renamed first, so that late tasks cannot write there.
        undo.callback(lambda: shutil.rmtree(staging.rename(staging.with_suffix(".failed"))))
        yield str(staging)
        for part in sorted(staging.iterdir(), reverse=True)[:-1]:
            undo.callback(os.remove, part.rename(folder / part.name))
        (staging / _FIRST_PART).replace(folder / _FIRST_PART)
        undo.pop_all()
    staging.rmdir()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _write(part: tuple[Partition, str], columns: list[str], options: dict[str, Any]) -> None:
    part[0].read(columns).write_parquet(part[1], **options)


def _would_read(source: str, folder: str) -> bool:
    """Whether scanning the source again would take in the result."""
    pattern, part = (
        PurePosixPath(path if is_remote(path) else Path(path).resolve().as_posix())
        for path in (source, f"{folder}/{_FIRST_PART}")
    )
    root = PurePosixPath(*itertools.takewhile(lambda name: name != "**", pattern.parts))
    return any(
        place == root or (len(place.parts) == len(root.parts) and place.match(str(root)))
        for place in (part, *part.parents)
    )
