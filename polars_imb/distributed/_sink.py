"""
Writes partitions as the numbered parts of a new folder, which reads as a result only once it is whole.

Until the end, the first part is a note that no Parquet reader accepts. A local folder is also written under
another name, and removed if the run fails. Object storage cannot rename, so there the note is what guards it.
"""

from __future__ import annotations

import itertools
import shutil
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from polars_imb._execution.executor import Executor
from polars_imb._execution.files import is_remote
from polars_imb._execution.partitions import MemoryPartition, Partition
from polars_imb._utils import unstable
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb.distributed._parquet import ParquetFiles

_NOTE = "This folder is incomplete: the run that writes it has not finished, or has failed."


def check_target(folder: str, inputs: ParquetFiles, storage_options: dict[str, Any] | None) -> None:
    for source in [inputs.paths] if isinstance(inputs.paths, str | Path) else inputs.paths:
        if _would_read(str(source), folder):
            raise ImbalanceError(
                f"cannot write into {folder!r}, which is within the input {str(source)!r}; write elsewhere"
            )
    if _is_taken(folder, storage_options):
        raise ImbalanceError(
            f"cannot write into {folder!r}, which is not an empty folder; remove it, or write elsewhere"
        )


def write_parts(
    partitions: Sequence[Partition], schema: Schema, folder: str, executor: Executor, options: dict[str, Any]
) -> None:
    partitions = partitions or [MemoryPartition(pl.DataFrame(schema=schema))]
    digits = max(5, len(str(len(partitions))))
    with nullcontext(folder) if is_remote(folder) else _staged(Path(folder)) as place:
        parts = [(part, f"{place}/part-{number:0{digits}}.parquet") for number, part in enumerate(partitions)]
        pl.LazyFrame({_NOTE: []}).sink_csv(parts[0][1], storage_options=options["storage_options"])
        for batch in (parts[1:], parts[:1]):
            deque(steps(executor.map(_write, batch, list(schema), options), "writing", len(batch)), maxlen=0)


@contextmanager
def _staged(folder: Path) -> Iterator[str]:
    folder = folder.resolve()
    staging = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}.incomplete")
    staging.mkdir(parents=True)
    try:
        yield str(staging)
        if folder.exists():
            folder.rmdir()  # which refuses if files have appeared since the check
        staging.rename(folder)
    except BaseException:
        shutil.rmtree(staging.rename(staging.with_suffix(".failed")))  # renamed, so that late tasks cannot write there
        raise


def _write(part: tuple[Partition, str], columns: list[str], options: dict[str, Any]) -> None:
    part[0].read(columns).write_parquet(part[1], **options)


def _would_read(source: str, folder: str) -> bool:
    """Whether scanning the source again would take in the result."""
    pattern, part = (
        PurePosixPath(path if is_remote(path) else Path(path).resolve().as_posix())
        for path in (source, f"{folder}/part-00000.parquet")
    )
    root = PurePosixPath(*itertools.takewhile(lambda name: name != "**", pattern.parts))
    return any(
        place == root or (len(place.parts) == len(root.parts) and place.match(str(root)))
        for place in (part, *part.parents)
    )


def _is_taken(folder: str, storage_options: dict[str, Any] | None) -> bool:
    if not is_remote(folder):
        return Path(folder).exists() and (not Path(folder).is_dir() or any(Path(folder).iterdir()))
    return unstable.holds_objects(folder, storage_options)
