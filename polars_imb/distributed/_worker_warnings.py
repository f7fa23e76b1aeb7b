"""Records the warnings of a worker's tasks, for the client to raise again under its own filters."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from polars_imb._utils.threads import SharedContext

_records: dict[int, list[Any]] = {}  # by the thread of each running task


def _record(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any) -> None:
    """A warning from another thread, such as one of Polars', may belong to any running task."""
    running = dict(_records)
    thread = threading.get_ident()
    for record in [running[thread]] if thread in running else running.values():
        record.append((str(message), category, filename, lineno))


@SharedContext
@contextmanager
def _recording() -> Iterator[None]:
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = _record
        yield


@contextmanager
def recorded_warnings() -> Iterator[list[Any]]:
    """Give a list that fills with the message, category, file and line of each warning."""
    thread = threading.get_ident()
    _records[thread] = []
    try:
        with _recording():
            yield _records[thread]
    finally:
        del _records[thread]
