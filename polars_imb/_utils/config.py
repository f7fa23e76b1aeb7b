"""Settings that decide how work is done, never what comes out."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self

from polars_imb._utils.errors import ImbalanceError

_UNITS = {"B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KIB": 2**10, "MIB": 2**20, "GIB": 2**30}

# Global rather than per thread, as in `pl.Config`: lazy samplers run on Polars' threads.
_chosen: dict[str, Any] = {}
_active: list[Config] = []  # in the order of their making
_lock = threading.Lock()
_of_client: ContextVar[Settings | None] = ContextVar("of_client", default=None)


@dataclass(frozen=True)
class Settings:
    memory_budget: int = 64 * 10**6
    temp_dir: str | None = None
    progress: bool | None = None

    def refreshed(self) -> Settings:
        """These settings, overridden by whatever `Config` has in force now."""
        return _of_client.get() or (replace(self, **_chosen) if _chosen else self)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Apply a client's settings to one task on a worker."""
        token = _of_client.set(self)
        try:
            yield
        finally:
            _of_client.reset(token)


class Config:
    """
    Set the memory budget, the temporary folder and progress bars.

    As with `pl.Config`, the settings apply at once; used in a `with` block, they end with it.
    A lazy query keeps the settings it was built under, unless others are in force when it runs.
    No setting changes a result.

    Parameters
    ----------
    memory_budget
        Bytes, or text such as `"2GB"`: how much of its lazy input a sampler keeps in memory before
        it moves on to a temporary file. 64 MB by default.
    temp_dir
        The folder for temporary files. By default, that of `tempfile.gettempdir()`.
    progress
        Work that passes two seconds shows a progress bar on a terminal or in a notebook.
        `False` never shows one, and `True` shows it even where standard error is redirected.

    Examples
    --------
    >>> with polars_imb.Config(memory_budget="1GB", progress=False):
    ...     payments.lazy().imb.random_over("fraud").collect().height
    12
    """

    def __init__(
        self,
        *,
        memory_budget: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> None:
        given = {
            "memory_budget": None if memory_budget is None else _bytes(memory_budget),
            "temp_dir": None if temp_dir is None else _folder(temp_dir),
            "progress": progress,
        }
        self._given = {name: value for name, value in given.items() if value is not None}
        self.__enter__()

    def __enter__(self) -> Self:
        global _chosen
        with _lock:
            if self not in _active[-1:]:
                _active.append(self)
            self._thread, _chosen = threading.get_ident(), _chosen | self._given
        return self

    def __exit__(self, *error: object) -> None:
        """Undo this, and whatever the same thread has set since. The blocks of other threads may end in any order."""
        global _chosen
        with _lock:
            first = _active.index(self) if self in _active else len(_active)
            _active[first:] = [later for later in _active[first:] if later._thread != self._thread]
            _chosen = {name: value for config in _active for name, value in config._given.items()}


def _bytes(size: int | str) -> int:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMG]I?B|B)?", str(size).strip().upper())
    if parts is None:
        raise ImbalanceError(f"`memory_budget` must be a number of bytes or text such as '2GB', got {size!r}")
    return int(float(parts[1]) * _UNITS[parts[2] or "B"])


def _folder(path: str | os.PathLike[str]) -> str:
    if not os.path.isdir(path):
        raise ImbalanceError(f"`temp_dir` must be an existing folder, got {os.fspath(path)!r}")
    return os.path.abspath(path)
