"""The library's exception and warning, and the wording they share."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1])
_warned: ContextVar[set[str] | None] = ContextVar("warned", default=None)


class ImbalanceError(ValueError):
    """The data or an option does not allow what was asked for."""


class TooManyClassesError(ImbalanceError):
    """A target has so many classes of one row that it cannot be a column of labels."""


class ImbalanceWarning(UserWarning):
    """The result may not be what you expect, as when a method had to fall back to a simpler one."""


@contextmanager
def warning_once(topics: set[str]) -> Iterator[None]:
    """For one batch of many. `topics` are those that have had their warning, and is added to."""
    token = _warned.set(topics)
    try:
        yield
    finally:
        _warned.reset(token)


def warn(message: str, topic: str | None = None) -> None:
    """Issue an `ImbalanceWarning` that points at the user's line."""
    if topic is not None and (topics := _warned.get()) is not None:
        if topic in topics:
            return
        topics.add(topic)
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ImbalanceWarning, stacklevel=level)


def listing(values: Iterable[object], most: int = 10) -> str:
    """Quote the first few values, and count the rest."""
    quoted = [repr(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def plural(count: int, noun: str) -> str:
    """Write "1 null" or "2 nulls"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
