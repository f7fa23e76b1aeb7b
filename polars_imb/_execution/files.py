"""Paths as Polars reads them, and the check that a file is still the one that was scanned."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import unquote

from polars_imb._utils.errors import ImbalanceError

_FILE_SCHEME = re.compile(r"^file:(//)?")


def is_remote(path: str) -> bool:
    return "://" in path and not _FILE_SCHEME.match(path)


def located(path: str | Path, *, decoded: bool = False) -> str:
    """
    A path without `~` or `file:`, and absolute, since a worker may have another working folder.

    The paths that Polars reports are `decoded` already, though they may still start with `file:`.
    """
    path = str(path)
    if is_remote(path):
        return path
    if _FILE_SCHEME.match(path):
        path = _FILE_SCHEME.sub("", path if decoded else unquote(path))
        if path.startswith("/") and PurePath(path[1:]).drive:  # as in file:///C:/data, on Windows
            path = path[1:]
    return str(Path(os.path.expanduser(path)).absolute())


def file_changed(path: str) -> ImbalanceError:
    return ImbalanceError(f"{path} has changed since it was scanned, so its rows cannot be read again; scan it anew")


@dataclass(frozen=True)
class LocalFile:
    """One version of a file."""

    path: str
    size: int
    modified_nanoseconds: int

    @staticmethod
    def at(path: str) -> LocalFile:
        status = os.stat(path)
        return LocalFile(path, status.st_size, status.st_mtime_ns)


@contextmanager
def unchanged(files: Iterable[LocalFile]) -> Iterator[None]:
    """Check some files after reading them. A change also explains any error that the reading met."""
    try:
        yield
    finally:
        for file in files:
            if not os.path.exists(file.path) or LocalFile.at(file.path) != file:
                raise file_changed(file.path)
