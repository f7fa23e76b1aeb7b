"""
Limits how many lazy sources run at once.

A source holds some of Polars' 512 blocking threads while it waits for the query beneath it, which needs
more of them. Hundreds of sources that start together, as in `collect_all`, would take them all and deadlock.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from polars_imb._utils import tuning

_WAIT_SECONDS = 0.05


class Admission:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._admitted = self._working = self._steps = 0

    def enter(self) -> bool:
        """Wait a moment for a place. If the admitted sources all stand still, the query needs this one first."""
        with self._changed:
            steps = self._steps
            free = self._changed.wait_for(lambda: self._admitted < tuning.OPEN_SOURCES, _WAIT_SECONDS)
            if not free and (self._working or self._steps != steps):
                return False
            self._admitted += 1
            self._steps += 1
            return True

    @contextmanager
    def leaving(self) -> Iterator[None]:
        """Give the place up at the end of the block."""
        try:
            yield
        finally:
            with self._changed:
                self._admitted -= 1
                self._changed.notify()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._changed:
            self._working += 1
        try:
            yield
        finally:
            with self._changed:
                self._working -= 1
                self._steps += 1


@cache
def admission(depth: int) -> Admission:
    """Sources with this many others beneath them take turns among themselves, so none waits for its own input."""
    return Admission()
